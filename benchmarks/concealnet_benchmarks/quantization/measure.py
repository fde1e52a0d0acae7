"""Measures every export of some models against the float weights on numpy."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from concealnet import Concealer
from concealnet.emotion.model import EmotionModel
from concealnet.errors import InputError
from concealnet.loading import assemble, load_as
from concealnet.nn.backends import GRAPH_FORMATS, PRECISIONS, graphs_in, native, open_engine, precisions_in
from concealnet.nn.folder import WEIGHTS_FILE, ModelFolder, open_folder, shipped_names
from concealnet_data.progress import tqdm
from concealnet_export.bounds import BOUNDS, within_bounds

from ..harness.clips import held_out_clips
from ..harness.losses import Condition
from ..harness.machine import describe_machine
from .scoring import Scorer
from .streams import LongCall


@dataclass(frozen=True)
class Variant:
    backend: str
    precision: str
    size_bytes: int  # of all its graphs, or of the native library
    p50_us: float
    p99_us: float
    scores: dict[str, float]
    losses: dict[str, float]  # the float score less this one's
    within_bounds: bool
    picked_by_auto: bool


@dataclass(frozen=True)
class ModelReport:
    timed: str  # what the times are for
    variants: list[Variant]  # the float reference first


@dataclass(frozen=True)
class Report:
    machine: str
    minutes: float
    loss: str
    bounds: dict[str, float]
    models: dict[str, ModelReport]


def measure_quantization(
    names: Sequence[str], data: Path, emotion_data: Path | None, minutes: float, condition: Condition, seed: int
) -> Report:
    """A folder's graphs are measured as they are. A shipped model, which has only two, is exported first."""
    folders = {name: open_folder(name) for name in names}
    emotion_names = [name for name, folder in folders.items() if folder.manifest["kind"] in ("emotion", "profile")]
    clips, rated_clips = held_out_clips(data, emotion_data, minutes)
    if emotion_names and not rated_clips:
        raise InputError(f"scoring {emotion_names[0]} needs a rated corpus: give --emotion-data")
    speech = LongCall.of(clips, minutes, condition, seed)
    scorer = Scorer(speech, None, None)
    if rated_clips:
        rated = LongCall.of(rated_clips, minutes, condition, seed)
        scorer = Scorer(speech, rated, load_as(EmotionModel, "emotion", "numpy"))
    for name in folders.keys() & shipped_names():
        folders[name] = _exported(name, emotion_data if emotion_data and name in emotion_names else data)
    models = {name: _measure(name, folder, scorer) for name, folder in folders.items()}
    return Report(
        describe_machine(), minutes, f"{condition.loss} on {condition.packet_ms:g} ms packets", BOUNDS, models
    )


def _exported(name: str, data: Path) -> ModelFolder:
    from concealnet_export.exporter import exported_folder  # Loads TensorFlow.

    return exported_folder(name, PRECISIONS, data)


def _measure(name: str, folder: ModelFolder, scorer: Scorer) -> ModelReport:
    held = [
        (backend, precision) for backend in ("native", *GRAPH_FORMATS) for precision in precisions_in(folder, backend)
    ]
    auto, variants = open_engine(folder), list[Variant]()
    for backend, precision in tqdm([("numpy", "float32"), *held], name, unit="variant", leave=False, disable=None):
        model = assemble(folder.manifest, open_engine(folder, backend, precision))
        scores = scorer.scores(model)
        losses = {
            key: reference - scores[key] for key, reference in (variants[0].scores if variants else scores).items()
        }
        p50_us, p99_us = np.percentile(scorer.times_us(model), [50, 99]).tolist()
        picked = (backend, precision) == (auto.backend, auto.precision)
        size = _size_bytes(folder, backend, precision)
        variants.append(
            Variant(backend, precision, size, p50_us, p99_us, scores, losses, within_bounds(losses), picked)
        )
    return ModelReport("concealed 6.25 ms frame" if isinstance(model, Concealer) else "reading", variants)


def _size_bytes(folder: ModelFolder, backend: str, precision: str) -> int:
    if backend == "native":
        return (native.LIBRARIES / native.library_name(folder)).stat().st_size
    if backend == "numpy":
        return len(folder.files[WEIGHTS_FILE])
    return sum(map(len, graphs_in(folder, backend, precision).values()))
