"""Reads audio files."""

import os
import shutil
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from numpy.typing import NDArray

from concealnet.dsp.pcm import MODEL_RATE
from concealnet.errors import InputError

from . import riff
from .containers import CONTAINER_SUFFIXES, decode_container
from .limits import MAX_HOURS, check_header
from .recording import BLOCK_SAMPLES, Encoding

AUDIO_SUFFIXES = frozenset({".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf", ".w64", ".sph"})
_UNKNOWN_FORMAT = 1  # libsndfile's error code
_MAX_HEADER_BYTES = 8192  # CAF pads its header to half of this.


class AudioFile(soundfile.SoundFile):  # type: ignore[misc]
    """An open file, and how the user's file stores it, which differs where this one is a decoded copy."""

    encoding: Encoding


def native_name(path: Path) -> str | bytes:
    """For soundfile, which cannot encode a name that is not valid Unicode."""
    return str(path) if sys.platform == "win32" else os.fsencode(path)


@contextmanager
def open_audio(path: Path) -> Iterator[AudioFile]:
    """A killed recorder's WAV, and what only FFmpeg decodes, are read through a temporary file."""
    if not path.is_file():
        raise InputError(f"{path} is a folder, not an audio file" if path.is_dir() else f"{path}: no such file")
    if path.suffix.lower() == ".raw":
        raise InputError(f"{path}: raw audio has no header to give its rate and format; convert it to WAV first")
    try:
        with ExitStack() as held:
            file = held.enter_context(_opened(path, lambda: Path(held.enter_context(TemporaryDirectory()), "copy.wav")))
            check_header(path, file.samplerate, file.channels)
            if file.format in ("AIFF", "CAF") and not file.frames and (size := path.stat().st_size) > _MAX_HEADER_BYTES:
                raise InputError(
                    f"{path} has {size} bytes, but its header states no audio, as if its recorder was killed; "
                    "import it as raw data in an audio editor"
                )
            yield file
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path}: cannot be read as audio: {error.error_string}") from None


def _opened(path: Path, temporary: Callable[[], Path]) -> AudioFile:
    if riff.unfinished_data(path):
        riff.finish_header(path := shutil.copyfile(path, temporary()))
    try:
        file = AudioFile(native_name(path))
    except soundfile.LibsndfileError as error:
        # Beside the ._ file that macOS leaves on a memory stick, an unknown format is called a bad resource fork.
        if error.code != _UNKNOWN_FORMAT and path.suffix.lower() not in CONTAINER_SUFFIXES:
            raise
        encoding = decode_container(path, decoded := temporary())
        file = AudioFile(native_name(decoded))
        file.encoding = encoding
    else:
        file.encoding = Encoding(file.format, file.subtype, _tags(path, file), file.endian, path)
    return file


def _tags(path: Path, file: AudioFile) -> dict[str, str]:
    """soundfile takes every tag for UTF-8, but Windows programs write a WAV's in cp1252."""
    tags = file.copy_metadata()
    fields = riff.info_texts(path) if tags else []
    garbled = {field.decode(errors="replace"): field.decode("cp1252", "replace") for field in fields}
    return {
        name: garbled.get(text, text) if "\N{REPLACEMENT CHARACTER}" in text else text for name, text in tags.items()
    }


def audio_blocks(file: AudioFile) -> Iterator[NDArray[np.float64]]:
    """The whole file from its start, as [frames, channels]."""
    with AudioFile(file.name) as fresh:  # Not all formats can seek.
        fresh.seekable = lambda: False  # Otherwise soundfile seeks after each read, which corrupts MP3.
        while len(block := fresh.read(BLOCK_SAMPLES // fresh.channels, "float64", always_2d=True)):
            yield block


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


def find_audio(folder: Path) -> list[Path]:
    """Every file below `folder` that libsndfile reads. Others, such as M4A, are decoded whole for each excerpt."""
    return [path for path in visible_files(folder) if path.suffix.lower() in AUDIO_SUFFIXES]


def visible_files(folder: Path) -> list[Path]:
    """Every file below `folder`, hidden ones aside, in a fixed order."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def bundled_speech() -> NDArray[np.float32]:
    """A few seconds of synthetic speech at the model's rate."""
    with resources.as_file(resources.files(__package__) / "speech.flac") as path:
        return read_mono(path)
