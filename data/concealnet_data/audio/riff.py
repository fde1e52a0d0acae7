"""The chunks of a WAV file, which libsndfile reads past."""

import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from concealnet.errors import InputError

_MAX_SIZE = (1 << 32) - 1
_RF64_SIZES_AT = 20  # RF64 states the file's and the audio's size here, in its ds64 chunk, as 8 bytes each.
_MAX_CHUNKS = 10_000
_CHUNK_NAME = re.compile(rb"[\w ]{4}")
_TRAILING_TAGS = (b"ID3", b"TAG", b"APET")
_MAX_PADDING_BYTES = 4096  # More than this after the stated audio, and outside any chunk, is audio too.


class Chunk(NamedTuple):
    name: bytes
    start: int  # of its content
    size: int

    @property
    def end(self) -> int:
        return self.start + self.size + self.size % 2


def chunks(file: BinaryIO) -> Iterator[Chunk]:
    """As far as they are well formed, and none unless this is a WAV file."""
    file.seek(0)
    if (header := file.read(12))[:4] == b"RIFF" and header[8:] == b"WAVE":
        yield from _chunks_from(file, 12)


def _chunks_from(file: BinaryIO, position: int) -> Iterator[Chunk]:
    for _ in range(_MAX_CHUNKS):
        file.seek(position)
        if len(header := file.read(8)) < 8 or not _CHUNK_NAME.fullmatch(header[:4]):
            return
        yield (chunk := Chunk(header[:4], position + 8, int.from_bytes(header[4:], "little")))
        position = chunk.end


def info_texts(path: Path) -> list[bytes]:
    """The fields of the INFO list, undecoded."""
    with path.open("rb") as file:
        fields = [
            field
            for chunk in chunks(file)
            if chunk.name == b"LIST"
            for field in _chunks_from(file, chunk.start + 4)
            if field.end <= chunk.end
        ]
        return [content(file, field).partition(b"\0")[0] for field in fields]


def content(file: BinaryIO, chunk: Chunk) -> bytes:
    room = file.seek(0, os.SEEK_END) - chunk.start
    file.seek(chunk.start)
    return file.read(min(chunk.size, room))


def unfinished_data(path: Path) -> Chunk | None:
    """The audio of a WAV or RF64 file whose header states too little of it, as after its recorder was killed."""
    length = path.stat().st_size
    with path.open("rb") as file:
        data = _data_chunk(file)
        if not data or length - data.end <= (_MAX_PADDING_BYTES if data.size else 0):
            return None
        least_end = 0 if data.size else length - _MAX_PADDING_BYTES  # The first samples may look like a short chunk.
        for position in (data.end, data.start + data.size):  # Some writers do not pad an odd size.
            if any(least_end <= chunk.start + chunk.size <= length for chunk in _chunks_from(file, position)):
                return None
        file.seek(data.end)
        return None if file.read(4).startswith(_TRAILING_TAGS) else data._replace(size=length - data.start)


def _is_rf64(file: BinaryIO) -> bool:
    file.seek(0)
    return (header := file.read(16))[:4] == b"RF64" and header[8:] == b"WAVEds64"


def _data_chunk(file: BinaryIO) -> Chunk | None:
    is_rf64 = _is_rf64(file)
    data = next(
        (chunk for chunk in (_chunks_from(file, 12) if is_rf64 else chunks(file)) if chunk.name == b"data"), None
    )
    if data and is_rf64:
        file.seek(_RF64_SIZES_AT + 8)
        return data._replace(size=int.from_bytes(file.read(8), "little"))
    return data


def finish_header(path: Path) -> None:
    """Makes an unfinished WAV file's header state all of its audio. Any other file stays as it is."""
    if not (data := unfinished_data(path)):
        return
    with path.open("r+b") as file:
        if _is_rf64(file):
            file.seek(_RF64_SIZES_AT)
            file.write(struct.pack("<QQ", data.start + data.size - 8, data.size))
        elif data.end > _MAX_SIZE:
            raise InputError(f"{path.name} holds more than a WAV header can state; convert it to .w64 with ffmpeg")
        else:
            file.seek(data.start - 4)
            file.write(data.size.to_bytes(4, "little"))
            state_length(file)


def state_length(file: BinaryIO) -> None:
    size = file.seek(0, os.SEEK_END) - 8
    file.seek(4)
    file.write(size.to_bytes(4, "little"))
