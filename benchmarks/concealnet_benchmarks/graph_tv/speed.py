"""What the denoiser, a fit and a profile's stream cost."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

import concealnet
from concealnet.dsp.pcm import MODEL_RATE
from concealnet.emotion.cells.layers import DIMENSIONS
from concealnet_data.simulation.degrade import Audio
from concealnet_data.tables.delimited import write_table
from concealnet_data.tables.labels import LABEL_SECONDS, Labels
from concealnet_training.emotion.profile import fit_profile
from concealnet_training.graph_tv import denoise, graph_shift

from ..emotion.speed import core_share
from ..harness.timing import Stopwatch

DENSE_FRAMES = 3000
FIT_SECONDS = 300
NEIGHBOURS, ALPHA = 20, 10.0
_BANDED_FRAMES = (DENSE_FRAMES, 10_000, 100_000, 1_000_000)


@dataclass(frozen=True)
class Speed:
    """Times are CPU seconds."""

    dense: float
    largest_difference: float
    banded: dict[int, float]  # by frames
    fit: float
    core_share: float


def _cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    with Stopwatch() as cpu:
        work(*arguments)
    return cpu.seconds


def measure_speed(audio: Audio, labels: Labels) -> Speed:
    """The track is repeated or cut to five minutes. The dense time leaves out building the matrix."""
    rng = np.random.default_rng(0)
    signal, variation = rng.standard_normal(DENSE_FRAMES), np.eye(DENSE_FRAMES) - graph_shift(DENSE_FRAMES, NEIGHBOURS)
    system = np.eye(DENSE_FRAMES) + ALPHA * variation.T @ variation
    with Stopwatch() as dense:
        solved = np.linalg.solve(system, signal)
    banded = {
        frames: min(_cpu_seconds(denoise, rng.standard_normal(frames), NEIGHBOURS, ALPHA) for _ in range(3))
        for frames in _BANDED_FRAMES
    }
    with TemporaryDirectory() as scratch:
        recording, table, model = (Path(scratch) / name for name in ("track.wav", "labels.csv", "profile"))
        soundfile.write(recording, np.resize(audio, FIT_SECONDS * MODEL_RATE), MODEL_RATE)
        times = np.arange(0, FIT_SECONDS, LABEL_SECONDS)
        columns = [np.interp(times % (len(audio) / MODEL_RATE), labels.times, column) for column in labels.values.T]
        with table.open("w", encoding="utf-8", newline="") as file:
            write_table(file, ("time", *DIMENSIONS), np.column_stack([times, *np.clip(columns, -1, 1)]).tolist())
        fit = _cpu_seconds(fit_profile, recording, table, model)
        share = core_share(concealnet.load(model), audio)
    return Speed(dense.seconds, float(np.abs(denoise(signal, NEIGHBOURS, ALPHA) - solved).max()), banded, fit, share)
