"""The limits on an audio file's rate, channels and length."""

from pathlib import Path

from concealnet.dsp.pcm import SAMPLE_RATES
from concealnet.errors import InputError

MAX_HOURS = 48
_RATE_RANGE = range(SAMPLE_RATES[0] // 8, SAMPLE_RATES[-1] * 4 + 1)
_MAX_SAMPLES_A_SECOND = 64 * 48000  # over all channels; seconds of audio are held at a time


def check_header(path: Path, rate: int, channels: int) -> None:
    if rate not in _RATE_RANGE:
        raise InputError(f"{path}: its rate of {rate} Hz lies outside {_RATE_RANGE[0]} to {_RATE_RANGE[-1]} Hz")
    if rate * channels > _MAX_SAMPLES_A_SECOND:
        raise InputError(f"{path}: {channels} channels are too many; {_MAX_SAMPLES_A_SECOND // rate} fit at {rate} Hz")
