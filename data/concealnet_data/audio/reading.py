"""Reads audio files."""

import os
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from concealnet.dsp.pcm import MODEL_RATE, SAMPLE_RATES
from concealnet.errors import InputError

AUDIO_SUFFIXES = frozenset({".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf", ".w64", ".sph"})
MAX_HOURS = 48
_RATE_RANGE = range(SAMPLE_RATES[0] // 8, SAMPLE_RATES[-1] * 4 + 1)
_MAX_SAMPLES_A_SECOND = 64 * 48000  # over all channels; seconds of audio are held at a time


def native_name(path: Path) -> str | bytes:
    """For soundfile, which cannot encode a name that is not valid Unicode."""
    return str(path) if sys.platform == "win32" else os.fsencode(path)


@contextmanager
def open_audio(path: Path) -> Iterator[soundfile.SoundFile]:
    if not path.is_file():
        raise InputError(f"{path} is a folder, not an audio file" if path.is_dir() else f"{path}: no such file")
    if path.suffix.lower() == ".raw":
        raise InputError(f"{path}: raw audio has no header to give its rate and format; convert it to WAV first")
    try:
        with soundfile.SoundFile(native_name(path)) as file:
            _check_header(path, file.samplerate, file.channels)
            yield file
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path}: cannot be read as audio: {error.error_string}") from None


def _check_header(path: Path, rate: int, channels: int) -> None:
    if rate not in _RATE_RANGE:
        raise InputError(f"{path}: its rate of {rate} Hz lies outside {_RATE_RANGE[0]} to {_RATE_RANGE[-1]} Hz")
    if rate * channels > _MAX_SAMPLES_A_SECOND:
        raise InputError(f"{path}: {channels} channels are too many; {_MAX_SAMPLES_A_SECOND // rate} fit at {rate} Hz")


def stated_frames(path: Path, file: soundfile.SoundFile) -> int:
    """The header's length, for callers that plan by it. A FLAC file that was written to a pipe has none."""
    if file.frames > MAX_HOURS * 3600 * file.samplerate:
        raise InputError(f"{path}: its header gives no length, or one above {MAX_HOURS} hours; convert it, or split it")
    return int(file.frames)


def read_mono(
    path: Path, sample_rate: int = MODEL_RATE, start_seconds: float = 0.0, seconds: float | None = None
) -> NDArray[np.float32]:
    """A file, or a stretch of it, mixed to mono at `sample_rate`."""
    with open_audio(path) as file:
        start = round(start_seconds * file.samplerate)
        if not file.seekable():  # as GSM in WAV, which telephone exchanges record
            deque(file.blocks(file.samplerate, frames=start), maxlen=0)
        elif start:
            file.seek(start)
        frames = stated_frames(path, file) if seconds is None else round(seconds * file.samplerate)
        audio: NDArray[np.float32] = file.read(frames, "float32", always_2d=True).mean(axis=1)
        file_rate = file.samplerate
    if not np.isfinite(audio).all():
        raise InputError(f"{path}: holds NaN or infinity")
    return audio if file_rate == sample_rate else resample(audio, file_rate, sample_rate)


def resample(audio: NDArray[np.float32], rate_in: float, rate_out: float) -> NDArray[np.float32]:
    import soxr  # Absent on 32-bit Arm, where files at their own rate must still open.

    resampled: NDArray[np.float32] = soxr.resample(audio, rate_in, rate_out)
    return resampled


def find_audio(folder: Path, suffixes: frozenset[str] = AUDIO_SUFFIXES) -> list[Path]:
    """Every audio file below `folder`, hidden ones aside, in a fixed order."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def bundled_speech() -> NDArray[np.float32]:
    """A few seconds of synthetic speech at the model's rate."""
    with resources.as_file(resources.files(__package__) / "speech.flac") as path:
        return read_mono(path)
