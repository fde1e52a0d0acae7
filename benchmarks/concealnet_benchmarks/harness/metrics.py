"""Scores of played audio against what was sent. NaN means that a clip cannot be scored."""

import math
import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.util import find_spec

import numpy as np

from concealnet.dsp.concordance import ccc
from concealnet.dsp.pcm import MODEL_RATE, Floats, Pcm, as_float32
from concealnet_data.audio.reading import resample

from .call import Call, Playout

# PESQ and STOI need about a second of speech, and PESQ's C code overruns its tables on long recordings.
MIN_SECONDS, MAX_SECONDS = 1, 15
_SHORTEST_PLCMOS_SECONDS = 0.5
_HIGH_BAND_EDGES_HZ = np.arange(8000, 16001, 1000)
_ROUNDING_NOISE_POWER = 1 / 12  # of 16-bit audio, in steps


@dataclass(frozen=True)
class Metric:
    title: str
    meaning: str
    decimals: int
    score: Callable[[Call, Pcm], float]
    packages: tuple[str, ...] = ()
    extra: str = "bench"  # which installs them
    needs_alignment: bool = True
    lower_is_better: bool = False

    @property
    def installed(self) -> bool:
        return all(find_spec(package) for package in self.packages)

    def of(self, call: Call, playout: Playout) -> float:
        return self.score(call, playout.audio) if playout.aligned or not self.needs_alignment else math.nan


def _at_rate(audio: Pcm, sample_rate: int, wanted: int = MODEL_RATE) -> Floats:
    return as_float32(audio) if sample_rate == wanted else resample(as_float32(audio), sample_rate, wanted)


@cache
def _plcmos_network() -> Callable[[Floats, int], float]:
    from .plcmos import Plcmos

    return Plcmos()


def _plcmos(call: Call, played: Pcm) -> float:
    if not call.audio.any() or len(played) < call.sample_rate * _SHORTEST_PLCMOS_SECONDS:
        return math.nan
    audio = _at_rate(played, call.sample_rate)
    return _plcmos_network()(audio, zlib.crc32(call.audio.tobytes()))  # Every system faces the same raters.


def _pesq(call: Call, played: Pcm) -> float:
    from pesq import PesqError, pesq

    if not call.audio.any():
        return math.nan
    if not played.any():
        return 1.0  # The bottom of the scale: PESQ cannot align silence, and leaving it out would reward it.
    rate = min(call.sample_rate, MODEL_RATE)
    sent, degraded = (_at_rate(audio, call.sample_rate, rate) for audio in (call.audio, played))
    try:
        return float(pesq(rate, sent, degraded, "wb" if rate == MODEL_RATE else "nb"))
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


@cache
def _recogniser() -> Callable[[Floats], list[str]]:
    from .recogniser import Recogniser

    return Recogniser()


@lru_cache(64)  # What was sent is the same for every system.
def _transcript(pcm: bytes, sample_rate: int) -> str:
    return " ".join(_recogniser()(_at_rate(np.frombuffer(pcm, np.int16), sample_rate)))


def _word_error_rate(call: Call, played: Pcm) -> float:
    """At most 100%, so that one transcript which repeats itself does not decide a mean."""
    from jiwer import wer

    if not call.audio.any() or not (said := _transcript(call.audio.tobytes(), call.sample_rate)):
        return math.nan
    return 100 * min(float(wer(said, _transcript(played.tobytes(), call.sample_rate))), 1)


def _high_band_distance(call: Call, played: Pcm) -> float:
    """The RMS difference between the levels of 1 kHz bands, as a mean over the 20 ms windows centred in a gap."""
    from scipy.signal import spectrogram

    if call.sample_rate < 2 * _HIGH_BAND_EDGES_HZ[-1] or not call.audio.any():
        return math.nan
    window, both = call.sample_rate // 50, np.array([call.audio, played], float)
    hertz, seconds, density = spectrogram(both, call.sample_rate, "hann", window, window // 2)
    edges, in_gap = (
        np.searchsorted(hertz, _HIGH_BAND_EDGES_HZ),
        call.lost_samples[(seconds * call.sample_rate).astype(int)],
    )
    power = np.add.reduceat(density[:, : edges[-1], in_gap], edges[:-1], axis=1) / np.diff(edges)[:, None]
    sent_db, played_db = 10 * np.log10(power * call.sample_rate / 2 + _ROUNDING_NOISE_POWER)
    return float(np.sqrt(np.mean((played_db - sent_db) ** 2, axis=0)).mean()) if in_gap.any() else math.nan


METRICS = {
    "plcmos": Metric(
        "PLCMOS",
        "predicted rating by listeners, 1 to 5",
        2,
        _plcmos,
        ("speechmos", "onnx", "onnxruntime"),
        needs_alignment=False,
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
    "high-band": Metric(
        "HB dB",
        "spectral distance from 8 to 16 kHz, inside the gaps",
        1,
        _high_band_distance,
        ("scipy",),
        lower_is_better=True,
    ),
    "wer": Metric(
        "WER %",
        "a recogniser's errors against its transcript of the original",
        1,
        _word_error_rate,
        ("huggingface_hub", "jiwer", "onnxruntime"),
        "wer",
        needs_alignment=False,
        lower_is_better=True,
    ),
}
