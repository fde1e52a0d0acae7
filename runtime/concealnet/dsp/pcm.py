"""Checks and converts the samples that callers hand over."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError

Samples = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Pcm = NDArray[np.int16]

MODEL_RATE = 16000
SAMPLE_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000, 88200, 96000, 176400, 192000)
INT16, FLOAT32 = np.dtype(np.int16), np.dtype(np.float32)
INT16_SCALE = 32768.0
# Decoders and resamplers overshoot 1 a little; floats on the int16 scale overshoot by far.
MAX_FLOAT_PEAK = 4.0
MAX_CALL_SECONDS = 3600
_SAMPLE_TYPES: frozenset[object] = frozenset(map(np.dtype, (np.int16, np.float16, np.float32, np.float64)))


def check_rate(sample_rate: int) -> int:
    if isinstance(sample_rate, bool) or not isinstance(sample_rate, int | float | np.integer):
        raise TypeError(f"sample_rate must be a number of hertz, not {type(sample_rate).__name__}")
    if sample_rate not in SAMPLE_RATES:
        raise InputError(f"sample_rate {sample_rate} is not supported; use one of {', '.join(map(str, SAMPLE_RATES))}")
    return int(sample_rate)


def check_length(n: int, sample_rate: int, verb: str) -> None:
    """Raises unless a call may make an array of `n` samples."""
    if not 0 <= n <= MAX_CALL_SECONDS * sample_rate:
        raise InputError(
            f"cannot {verb} {n} samples; one call gives from 0 to {MAX_CALL_SECONDS * sample_rate}, an hour"
        )


def check_layout(samples: Samples, name: str = "audio") -> None:
    """Raises unless `samples` is a 1-D array of int16 or floats."""
    if not isinstance(samples, np.ndarray):
        raise TypeError(f"{name} must be a numpy array, not {type(samples).__name__}; for bytes, use np.frombuffer")
    if samples.dtype not in _SAMPLE_TYPES:
        raise TypeError(f"{name} must be int16 or floats in the machine's byte order, not {samples.dtype}")
    if samples.ndim != 1:
        raise InputError(f"{name} must be 1-D (mono), not of shape {samples.shape}; use one stream for each channel")


def check_samples(samples: Samples, name: str = "audio") -> None:
    """Raises unless `samples` is 1-D int16, or finite floats within about +-1."""
    if type(samples) is np.ndarray and samples.dtype is INT16 and samples.ndim == 1:  # the usual case, at least cost
        return
    check_layout(samples, name)
    # Energy bounds the peak, and costs a fifth as much to find. NaN fails both comparisons.
    if samples.dtype == INT16 or np.vdot(samples, samples) <= MAX_FLOAT_PEAK**2:
        return
    peak = np.abs(samples).max()
    if not np.isfinite(peak):
        raise InputError(f"{name} holds NaN or infinity")
    if peak > MAX_FLOAT_PEAK:
        raise InputError(f"float {name} must lie within about +-1, but peaks at {peak:g}; divide int16 values by 32768")


def check_out(out: Samples, length: int, dtype: np.dtype[Any] | None) -> None:
    """Raises unless `out` can take a result of this length and type. None allows any sample type."""
    if type(out) is not np.ndarray or out.dtype is not dtype or out.ndim != 1:
        check_layout(out, "out")
        if dtype is not None and out.dtype != dtype:
            raise TypeError(f"out must be {dtype} like the stream's audio, not {out.dtype}")
    if len(out) != length:
        raise InputError(f"out must hold {length} samples, not {len(out)}")
    if not out.flags.writeable:
        raise InputError("out is read-only")


def checked_flags(lost: NDArray[np.bool_], audio: Samples) -> NDArray[np.bool_]:
    """Raises unless `lost` has one bool for each sample."""
    lost = np.asarray(lost)
    if lost.dtype != np.bool_ and lost.size:
        raise TypeError(f"lost must hold bools (True = lost), not {lost.dtype}")
    if lost.shape != audio.shape:
        raise InputError(f"lost must have one flag for each of {len(audio)} samples, not shape {lost.shape}")
    return lost.astype(np.bool_, copy=False)


def store_as_float(samples: Samples, target: Floats) -> None:
    """Writes `samples` into `target` on the +-1 scale."""
    target[:] = samples
    if samples.dtype == INT16:
        target *= 1 / INT16_SCALE


def store_as_pcm(floats: Floats, target: Samples) -> None:
    """Writes +-1 floats into `target`, rounding and saturating if that is int16."""
    if target.dtype == INT16:
        floats = floats * INT16_SCALE
        np.minimum(np.rint(floats, out=floats), INT16_SCALE - 1, out=floats)
        np.maximum(floats, -INT16_SCALE, out=floats)
    target[:] = floats


def as_float32(samples: Samples) -> NDArray[np.float32]:
    floats = np.empty(len(samples), np.float32)
    store_as_float(samples, floats)
    return floats
