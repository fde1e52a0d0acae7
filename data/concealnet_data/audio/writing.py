"""Writes audio in blocks, in the sample format that it came in."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from concealnet.errors import InputError

from .containers import CONTAINER
from .metadata import keep_metadata
from .reading import native_name
from .recording import Encoding

# Sample formats that give back what was read from them, with the bits that hold one of their samples.
_INTEGER_BITS = {
    **dict.fromkeys(("PCM_S8", "PCM_U8", "DPCM_8"), 8),
    "DWVW_12": 12,
    **dict.fromkeys(("PCM_16", "ULAW", "ALAW", "ALAC_16", "DPCM_16", "DWVW_16"), 16),
    "ALAC_20": 20,
    **dict.fromkeys(("PCM_24", "ALAC_24", "DWVW_24"), 24),
    **dict.fromkeys(("PCM_32", "ALAC_32"), 32),
}
_FLOATS = ("FLOAT", "DOUBLE")
_PERCEPTUAL = ("VORBIS", "OPUS", "MPEG_LAYER_I", "MPEG_LAYER_II", "MPEG_LAYER_III", CONTAINER)
_PLAIN_SUBTYPES = ("PCM_U8", "PCM_S8", "PCM_16", "PCM_24", "PCM_32")
_FORMATS_BY_SUFFIX = {"aif": "AIFF", "aifc": "AIFF", "opus": "OGG", "oga": "OGG", "sph": "NIST", "snd": "AU"}
_LOSSY_FORMATS = ("OGG", "MP3")
_FORMATS_UP_TO_4_GB = ("WAV", "WAVEX", "AIFF")
_MAX_BYTES = (1 << 32) - (1 << 24)


def is_exact(encoding: Encoding) -> bool:
    """Whether samples survive being read and written again."""
    return encoding.subtype in _INTEGER_BITS or encoding.subtype in _FLOATS


def is_perceptual(encoding: Encoding) -> bool:
    return encoding.subtype in _PERCEPTUAL


def may_exceed_full_scale(encoding: Encoding) -> bool:
    return encoding.subtype in _FLOATS or is_perceptual(encoding)


def encoding_for(path: Path, source: Encoding, source_suffix: str = ".wav") -> Encoding:
    """What `path`'s suffix asks for, with `source`'s sample format, or else the smallest that holds its samples."""
    suffix = path.suffix.lower().removeprefix(".")
    same_kind = path.suffix.lower() == source_suffix.lower()
    name = _FORMATS_BY_SUFFIX.get(suffix, suffix.upper())
    if same_kind and source.format not in (*_LOSSY_FORMATS, CONTAINER):  # .wav, for one, stands for several formats.
        name = source.format
    if name not in soundfile.available_formats() or name == "RAW":
        raise InputError(
            f"{path}: its suffix names no audio format that can be written; use .wav or .flac, for example"
        )
    if name != source.format:
        source = replace(source, endian="FILE", source=None)
    if name in _LOSSY_FORMATS:
        logging.getLogger(__name__).warning("%s: a lossy format changes every sample; .wav keeps them exact", path)
        subtype = "OPUS" if suffix == "opus" else soundfile.default_subtype(name)
        return replace(source, format=name, subtype=source.subtype if same_kind and name == source.format else subtype)
    for subtype in _subtypes_that_hold(source):
        if soundfile.check_format(name, subtype):
            return replace(source, format=name, subtype=subtype)
    raise InputError(f"{path}: {name} cannot hold {source.subtype} samples unchanged; write a .wav instead")


def _subtypes_that_hold(source: Encoding) -> list[str]:
    if source.subtype in _FLOATS:
        return [source.subtype]
    if is_perceptual(source):
        return ["FLOAT", "PCM_24"]
    bits = _INTEGER_BITS.get(source.subtype, 16)  # ADPCM and GSM decode to 16 bits, and lose more if coded again.
    return [source.subtype] * is_exact(source) + [name for name in _PLAIN_SUBTYPES if _INTEGER_BITS[name] >= bits]


@contextmanager
def audio_writer(
    path: Path, sample_rate: int, channels: int, encoding: Encoding
) -> Iterator[Callable[[NDArray[np.float64]], None]]:
    """Yields a function that appends audio of full scale 1. The file is valid however the block ends."""

    def write(audio: NDArray[np.float64]) -> None:
        if encoding.format in _FORMATS_UP_TO_4_GB and path.stat().st_size > _MAX_BYTES:
            raise InputError(f"{path.name}: {encoding.format} holds 4 GB at most; write a .flac or .w64 instead")
        with _failures_named(path, encoding):
            file.write(_stored(audio, encoding.subtype))

    with _failures_named(path, encoding):
        file = soundfile.SoundFile(
            native_name(path), "w", sample_rate, channels, encoding.subtype, encoding.endian, encoding.format
        )
    with file:
        for name, text in encoding.tags.items():
            try:
                setattr(file, name, text)
            except soundfile.LibsndfileError:  # This format has no tags.
                break
        yield write
    _check_room(path)  # libsndfile does not say if the last of a FLAC, Ogg or MP3 file failed to be written.
    keep_metadata(path, encoding)


def _check_room(path: Path) -> None:
    """Raises the system's own error if `path` cannot grow."""
    with path.open("ab", buffering=0) as file:
        size = file.tell()
        file.write(b"\0")
        file.truncate(size)


@contextmanager
def _failures_named(path: Path, encoding: Encoding) -> Iterator[None]:
    try:
        yield
    except soundfile.LibsndfileError as error:
        _check_room(path)  # libsndfile calls a full disk "System error".
        raise InputError(f"{path.name} cannot be written as {encoding.subtype}: {error.error_string}") from None


def _stored(audio: NDArray[np.float64], subtype: str) -> NDArray[np.float64 | np.int32]:
    """Rounds here, because libsndfile scales floats one way when it reads and another when it writes."""
    if subtype not in _INTEGER_BITS:
        return audio
    bits = _INTEGER_BITS[subtype]
    steps = audio * 2.0 ** (bits - 1)
    np.rint(steps, out=steps).clip(-(2.0 ** (bits - 1)), 2.0 ** (bits - 1) - 1, out=steps)
    return steps.astype(np.int32) << (32 - bits)
