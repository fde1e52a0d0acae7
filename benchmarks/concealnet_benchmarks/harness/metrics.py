"""Scores of played audio against what was sent. Higher is better, and NaN means that a clip cannot be scored."""

import math
import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec

from concealnet.dsp.concordance import ccc
from concealnet.dsp.pcm import MODEL_RATE, Floats, as_float32
from concealnet_data.audio.reading import resample

from .call import Call, Pcm

# PESQ and STOI need about a second of speech, and PESQ's C code overruns its tables on long recordings.
MIN_SECONDS, MAX_SECONDS = 1, 15


@dataclass(frozen=True)
class Metric:
    title: str
    meaning: str
    decimals: int
    score: Callable[[Call, Pcm], float]
    packages: tuple[str, ...] = ()

    @property
    def installed(self) -> bool:
        return all(find_spec(package) for package in self.packages)


@cache
def _plcmos_network() -> Callable[[Floats, int], float]:
    from .plcmos import Plcmos

    return Plcmos()


def _plcmos(call: Call, played: Pcm) -> float:
    if not call.audio.any():
        return math.nan
    audio = as_float32(played)
    if call.sample_rate != MODEL_RATE:
        audio = resample(audio, call.sample_rate, MODEL_RATE)
    return _plcmos_network()(audio, zlib.crc32(call.audio.tobytes()))  # Every system faces the same raters.


def _pesq(call: Call, played: Pcm) -> float:
    from pesq import PesqError, pesq

    if not call.audio.any():
        return math.nan
    if not played.any():
        return 1.0  # The bottom of the scale: PESQ cannot align silence, and leaving it out would reward it.
    mode = "wb" if call.sample_rate == MODEL_RATE else "nb"
    try:
        return float(pesq(call.sample_rate, as_float32(call.audio), as_float32(played), mode))
    except PesqError:  # No speech in what was sent.
        return math.nan


def _stoi(call: Call, played: Pcm) -> float:
    from pystoi import stoi

    with warnings.catch_warnings(record=True) as too_little_speech:
        warnings.simplefilter("ignore")
        warnings.filterwarnings("always", "Not enough STFT frames")
        score = stoi(as_float32(call.audio), as_float32(played), call.sample_rate)
    return math.nan if too_little_speech or not call.audio.any() else float(score)


def _ccc(sent: Pcm, played: Pcm) -> float:
    return ccc(sent, played) if sent.any() else math.nan


METRICS = {
    "plcmos": Metric(
        "PLCMOS", "predicted rating by listeners, 1 to 5", 2, _plcmos, ("speechmos", "onnx", "onnxruntime")
    ),
    "pesq": Metric("PESQ", "perceived quality against the original, 1 to 4.6", 2, _pesq, ("pesq",)),
    "stoi": Metric("STOI", "intelligibility, 0 to 1", 3, _stoi, ("pystoi",)),
    "ccc": Metric("CCC", "agreement with the original waveform, up to 1", 3, lambda call, out: _ccc(call.audio, out)),
    "ccc-lost": Metric(
        "CCC lost",
        "the same, inside the gaps alone",
        3,
        lambda call, out: _ccc(call.audio[call.lost_samples], out[call.lost_samples]),
    ),
}
