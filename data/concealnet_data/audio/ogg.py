"""Moves an Ogg stream's comments, its second packet, to another stream (RFC 3533)."""

import struct
import zlib
from collections.abc import Iterator
from itertools import chain, islice
from typing import BinaryIO, NamedTuple

_HEADER = struct.Struct("<4sxBqIIIB")  # "OggS", flags, granule position, serial, sequence, CRC, segments
_CONTINUED = 1
_FULL_SEGMENT = _SEGMENTS_A_PAGE = 255
_BITS_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class _Page(NamedTuple):
    flags: int
    granule: int
    serial: int
    segments: list[bytes]


def copy_with_comments(source: BinaryIO, written: BinaryIO, output: BinaryIO) -> None:
    """Copies `written` with the comments of `source`, if both have the same codec."""
    old, pages = _pages(source), _pages(written)
    first = next(pages)
    headers = _packets(pages, 2 if first.segments[0].startswith(b"\x01vorbis") else 1)  # Vorbis adds its codebooks.
    for comments in _packets(islice(old, 1, None), 1)[:1]:
        if comments[:7] == headers[0][:7]:
            headers[0] = comments
    paged = (page for packet in headers for page in _paged(packet, first.serial))
    output.writelines(_packed(page, sequence) for sequence, page in enumerate(chain([first], paged, pages)))


def _pages(file: BinaryIO) -> Iterator[_Page]:
    while len(header := file.read(_HEADER.size)) == _HEADER.size and header.startswith(b"OggS"):
        _, flags, granule, serial, _, _, count = _HEADER.unpack(header)
        yield _Page(flags, granule, serial, [file.read(size) for size in file.read(count)])


def _packets(pages: Iterator[_Page], count: int) -> list[bytes]:
    """Takes whole pages until `count` packets have ended."""
    packets, segments = [], []
    for page in pages:
        for segment in page.segments:
            segments.append(segment)
            if len(segment) < _FULL_SEGMENT:
                packets.append(b"".join(segments))
                segments.clear()
        if len(packets) >= count:
            break
    return packets


def _paged(packet: bytes, serial: int) -> Iterator[_Page]:
    segments = [packet[start : start + _FULL_SEGMENT] for start in range(0, len(packet) + 1, _FULL_SEGMENT)]
    for start in range(0, len(segments), _SEGMENTS_A_PAGE):
        granule = 0 if start + _SEGMENTS_A_PAGE >= len(segments) else -1  # -1: no packet ends here
        yield _Page(_CONTINUED * (start > 0), granule, serial, segments[start : start + _SEGMENTS_A_PAGE])


def _packed(page: _Page, sequence: int) -> bytes:
    def with_crc(crc: int) -> bytes:
        header = _HEADER.pack(b"OggS", page.flags, page.granule, page.serial, sequence, crc, len(page.segments))
        return header + bytes(map(len, page.segments)) + b"".join(page.segments)

    # Ogg's CRC is zlib's with the bits in the other order, and with neither end inverted.
    mirrored = zlib.crc32(with_crc(0).translate(_BITS_REVERSED), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return with_crc(int(f"{mirrored:032b}"[::-1], 2))
