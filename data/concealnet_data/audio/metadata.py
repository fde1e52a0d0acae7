"""Copies the source's metadata into a rewritten audio file. libsndfile keeps only a few tags."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import soundfile

from . import ogg, riff
from .recording import Encoding

_PLAIN_FORMATS = ("WAV", "WAVEX", "RF64", "W64", "AIFF", "CAF", "AU", "NIST")
_PLAIN_SUBTYPES = ("PCM_S8", "PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW")
_CODING_CHUNKS = (b"fmt ", b"fact", b"data")
_FLAC_STREAMINFO, _FLAC_SEEKTABLE, _FLAC_LAST_BLOCK = 0, 3, 0x80
_ID3V1_BYTES = 128
_COPY_BYTES = 1 << 20


def keep_metadata(path: Path, encoding: Encoding) -> None:
    """Rewrites `path`, which libsndfile has just written, with the metadata of `encoding.source`."""
    compressed = {"FLAC": _join_flac, "MP3": _join_mp3, "OGG": ogg.copy_with_comments}
    join = _join_plain if encoding.format in _PLAIN_FORMATS else compressed.get(encoding.format)
    if not encoding.source or not join:
        return
    with TemporaryDirectory(dir=path.parent) as folder:
        joined = Path(folder, path.name)
        with encoding.source.open("rb") as source, path.open("rb") as written, joined.open("wb") as output:
            join(source, written, output)
        joined.replace(path)


def _copy(file: BinaryIO, output: BinaryIO, start: int, stop: int | None = None) -> None:
    file.seek(start)
    if stop is None:
        shutil.copyfileobj(file, output, _COPY_BYTES)
    else:
        output.writelines(file.read(min(_COPY_BYTES, stop - at)) for at in range(start, stop, _COPY_BYTES))


def _join_plain(source: BinaryIO, written: BinaryIO, output: BinaryIO) -> None:
    """The source byte for byte, with the new samples in place of its own."""
    old, new = _sample_bytes(source), _sample_bytes(written)
    if old and new and old[1] - old[0] == new[1] - new[0]:
        _copy(source, output, 0, old[0])
        _copy(written, output, *new)
        _copy(source, output, old[1])
    elif kept := [chunk for chunk in riff.chunks(source) if chunk.name not in _CODING_CHUNKS]:
        # ADPCM and GSM come out as PCM, so the chunks that describe the coding are the new file's.
        output.write(b"RIFF\0\0\0\0WAVE")
        coding = [chunk for chunk in riff.chunks(written) if chunk.name in _CODING_CHUNKS]
        for file, chunks in ((written, coding), (source, kept)):
            for chunk in chunks:
                _copy(file, output, chunk.start - 8, chunk.end)
        riff.state_length(output)
    else:
        _copy(written, output, 0)


def _sample_bytes(file: BinaryIO) -> tuple[int, int] | None:
    """The byte range of uncompressed samples. libsndfile seeks to both ends, and its file descriptor tells where."""
    with Path(file.name).open("rb", buffering=0) as raw, soundfile.SoundFile(raw.fileno(), closefd=False) as audio:
        if audio.subtype not in _PLAIN_SUBTYPES:
            return None
        audio.seek(0)
        start = raw.tell()
        audio.seek(0, os.SEEK_END)
        return start, raw.tell()


def _id3v2_bytes(file: BinaryIO) -> int:
    """The length of the tag at a file's start. Its size has seven bits a byte, and leaves out header and footer."""
    file.seek(0)
    if (header := file.read(10))[:3] != b"ID3":
        return 0
    return sum(byte << 7 * place for place, byte in enumerate(header[:5:-1])) + (20 if header[5] & 0x10 else 10)


def _flac_blocks(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each metadata block's type and content. Leaves `file` at the first audio frame."""
    file.seek(_id3v2_bytes(file) + len(b"fLaC"))
    while header := file.read(4):
        yield header[0] & ~_FLAC_LAST_BLOCK, file.read(int.from_bytes(header[1:]))
        if header[0] & _FLAC_LAST_BLOCK:
            return


def _join_flac(source: BinaryIO, written: BinaryIO, output: BinaryIO) -> None:
    """The seek table goes, as it points into the old frames."""
    blocks = [block for block in _flac_blocks(written) if block[0] == _FLAC_STREAMINFO]
    blocks += [block for block in _flac_blocks(source) if block[0] not in (_FLAC_STREAMINFO, _FLAC_SEEKTABLE)]
    _copy(source, output, 0, _id3v2_bytes(source) + len(b"fLaC"))
    for number, (kind, content) in enumerate(blocks, 1):
        output.write(bytes([kind | _FLAC_LAST_BLOCK * (number == len(blocks))]) + len(content).to_bytes(3) + content)
    _copy(written, output, written.tell())


def _id3v1_start(file: BinaryIO) -> int:
    """Of the tag at a file's end, or the file's length if it has none."""
    length = file.seek(0, os.SEEK_END)
    file.seek(max(length - _ID3V1_BYTES, 0))
    return length - _ID3V1_BYTES if file.read(3) == b"TAG" else length


def _join_mp3(source: BinaryIO, written: BinaryIO, output: BinaryIO) -> None:
    _copy(source, output, 0, _id3v2_bytes(source))
    _copy(written, output, _id3v2_bytes(written), _id3v1_start(written))
    _copy(source, output, _id3v1_start(source))
