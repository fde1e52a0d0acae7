"""What phones and meeting apps save, and libsndfile cannot read: M4A, MP4, WebM and their kin, through PyAV."""

import logging
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from concealnet.errors import InputError

from .limits import MAX_HOURS, check_header
from .recording import Encoding

CONTAINER = "CONTAINER"  # an Encoding's format and subtype, where libsndfile has no name for them
_MP4_SUFFIXES = {".m4a", ".m4b", ".m4v", ".mp4", ".mov", ".qta", ".3gp", ".3gpp", ".3ga"}
CONTAINER_SUFFIXES = frozenset({*_MP4_SUFFIXES, ".webm", ".weba", ".mkv", ".mka", ".aac", ".amr", ".awb"})
_DEMUXERS = "mov,matroska,aac,amr"  # FFmpeg's others include playlists, which would open further files and URLs.
_TAGS = {"title", "artist", "album", "comment", "copyright", "date", "genre"}
_FRAMES_A_WRITE = 1 << 15


def decode_container(path: Path, target: Path) -> Encoding:
    """Writes the first audio track to `target` as floats. Returns how `path` stores it."""
    if not find_spec("av"):  # It has no wheel for 32-bit Arm.
        raise InputError(f"{path}: cannot be read as audio: unknown format; M4A, MP4 and WebM need PyAV")
    import av

    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", options={"format_whitelist": _DEMUXERS}) as container,
        ):
            if not (tracks := container.streams.audio) or not tracks[0].codec_context:
                raise InputError(f"{path} has no audio track that can be decoded")
            if len(tracks) > 1:
                logging.getLogger(__name__).warning("%s has %d audio tracks; reading the first", path, len(tracks))
            _check_length(path, (container.duration or 0) / av.time_base)
            frames = _decoded(path, container.demux(tracks[0]))
            if not (first := next(frames, None)):
                raise InputError(f"{path} holds no audio")
            rate, channels = first.sample_rate, len(first.layout.channels)
            check_header(path, rate, channels)
            to_floats = av.AudioResampler("flt", first.layout, rate, _FRAMES_A_WRITE)
            with soundfile.SoundFile(target, "w", rate, channels, "FLOAT", format="RF64") as decoded:
                for frame in chain([first], frames, [None]):
                    for block in to_floats.resample(frame):
                        decoded.write(np.reshape(block.to_ndarray(), (-1, channels)))
                    _check_length(path, decoded.frames / rate)  # A browser's recording states no length.
            tags = {name.lower(): text for name, text in container.metadata.items() if name.lower() in _TAGS}
            return Encoding(CONTAINER, CONTAINER, tags, codec=tracks[0].codec_context.name)
    except InputError:
        raise
    except (av.FFmpegError, ValueError) as error:
        damage = f"it is damaged, or was not saved to its end ({getattr(error, 'strerror', error)})"
        cause = damage if path.suffix.lower() in CONTAINER_SUFFIXES else "unknown format"
        raise InputError(f"{path}: cannot be read as audio: {cause}") from None


def _check_length(path: Path, seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise InputError(f"{path} is longer than {MAX_HOURS} hours; split it")


def _decoded(path: Path, packets: Iterable[Any]) -> Iterator[Any]:
    """A packet that is damaged or cut off becomes a frame of silence, so that later audio keeps its time."""
    import av

    frame, damaged = None, 0
    for packet in packets:
        try:
            for frame in packet.decode():
                yield frame
        except av.FFmpegError:
            if frame is None:
                raise
            damaged += 1
            silence = av.AudioFrame(frame.format.name, frame.layout.name, frame.samples)
            silence.sample_rate = frame.sample_rate
            for plane in silence.planes:
                plane.update(bytes(plane.buffer_size))
            yield silence
    if damaged:
        logging.getLogger(__name__).warning("%s: %d packets cannot be decoded, and are read as silence", path, damaged)
