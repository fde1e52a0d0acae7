"""Replays a model's golden vectors on this device, to show that each backend computes what was exported."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

import concealnet
from concealnet.dsp.agreement import agreement_db
from concealnet.emotion.model import EmotionModel
from concealnet.errors import MissingExtraError, ModelError
from concealnet.nn.backends import BACKENDS, GRAPH_FORMATS, graph_name, precisions_within_tolerance
from concealnet.nn.folder import GOLDEN_FILE, ModelFolder, open_folder
from concealnet.nn.model import Model
from concealnet.nn.ops import Array
from concealnet.plc.concealer import Concealer, play_through
from concealnet_export.golden.streams import GoldenStream, golden_streams

_FLOAT_DB = 40.0
# The manifest's figure is from a longer clip and another processor, whose int8 kernels round differently.
_INT8_SLACK_DB = 10.0
_INT8_FLOOR_DB = 10.0


@dataclass(frozen=True)
class Check:
    model: str
    backend: str
    precision: str
    agreement_db: dict[str, float]  # signal-to-error ratio, for each entry point and each golden stream
    needed_db: float  # A quantized backend's golden streams each state their own.
    failed: list[str]
    passed: bool

    def __str__(self) -> str:
        figures = "; ".join(f"{name} {value:.0f}" for name, value in self.agreement_db.items())
        verdict = "matches" if self.passed else "does NOT match"
        failures = "" if self.passed else f" in {'; '.join(self.failed)}"
        return f"{self.model} on {self.backend} {self.precision} {verdict} its golden vectors{failures} (dB: {figures})"


def check_model(location: str) -> Iterator[Check]:
    """One check for each precision that is within tolerance, on each backend that is installed."""
    folder = open_folder(location)
    golden = golden_vectors(folder)
    for backend in BACKENDS:
        for precision in precisions_within_tolerance(folder, backend):
            try:
                model = concealnet.load(location, backend, precision)
            except MissingExtraError:
                continue
            yield _check(location, model, golden, needed_db(folder, backend, precision))


def _check(location: str, model: Model, golden: Mapping[str, Array], least_db: float) -> Check:
    found = dict(_replays(model, golden))
    needed = dict.fromkeys(found, least_db)
    if isinstance(model, Concealer):
        for name, stream in golden_streams(golden).items():
            found[name] = stream.agreement_db(stream.play(model))
            needed[name] = stream_needed_db(stream, model.precision)
    failed = [name for name in found if found[name] < needed[name]]
    rounded = {name: round(decibels, 1) for name, decibels in found.items()}
    return Check(location, model.backend, model.precision, rounded, least_db, failed, not failed)


def golden_vectors(folder: ModelFolder) -> dict[str, Array]:
    if GOLDEN_FILE not in folder.files:
        raise ModelError(f"{folder.location} has no golden vectors; `concealnet export` writes them")
    with np.load(io.BytesIO(folder.files[GOLDEN_FILE]), allow_pickle=False) as archive:
        return dict(archive)


def _replays(model: Model, golden: Mapping[str, Array]) -> Iterator[tuple[str, float]]:
    for name, entry in model.engine.cell.entries.items():
        if f"{name}/out/{entry.outputs[0]}" in golden:
            outputs = model.engine.run[name](*(golden[f"{name}/in/{tensor}"] for tensor in entry.inputs))
            yield name, agreement_db([golden[f"{name}/out/{tensor}"] for tensor in entry.outputs], outputs)
    if isinstance(model, Concealer):
        lost = golden["stream/lost"]
        played = play_through(model.stream(), golden["stream/audio"], lost)
        yield "stream", agreement_db([golden["stream/output"][lost]], [played[lost]])
    elif isinstance(model, EmotionModel) and "stream/readings" in golden:
        readings = np.array([(reading.arousal, reading.valence) for reading in model.track(golden["stream/audio"])])
        yield "stream", agreement_db([golden["stream/readings"][:, :2]], [readings])


def stream_needed_db(stream: GoldenStream, precision: str) -> float:
    """8-bit activations move even a limited frame's level, so they are held only to the floor."""
    return {"float32": _FLOAT_DB, "full-int8": _INT8_FLOOR_DB}.get(precision, stream.needed_db)


def needed_db(folder: ModelFolder, backend: str, precision: str) -> float:
    if precision == "float32":
        return _FLOAT_DB
    # Export measures graphs alone, and for emotion it compares readings, of which a second holds too few.
    if backend not in GRAPH_FORMATS or folder.manifest["kind"] != "concealer":
        return _INT8_FLOOR_DB
    exported_db: float = folder.manifest["graphs"][graph_name(backend, precision)]["agreement_db"]
    return min(max(round(exported_db - _INT8_SLACK_DB, 1), _INT8_FLOOR_DB), _FLOAT_DB)
