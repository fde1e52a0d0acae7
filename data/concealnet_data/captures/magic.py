"""Tells a capture from an audio file, without the packet parsers, which are slow to import."""

import gzip
import zlib
from io import BufferedIOBase
from pathlib import Path

PCAPNG_MAGIC = bytes.fromhex("0a0d0d0a")
GZIP_DAMAGE = (gzip.BadGzipFile, zlib.error, EOFError)
_GZIP_MAGIC = b"\x1f\x8b"
_PCAP_MAGICS = (0xA1B2C3D4, 0xA1B23C4D, 0xA1B2CD34)  # in microseconds, in nanoseconds, and with longer headers
_MAGICS = {
    PCAPNG_MAGIC,
    *(magic.to_bytes(4) for magic in _PCAP_MAGICS),
    *(magic.to_bytes(4, "little") for magic in _PCAP_MAGICS),
}


def is_capture(path: Path) -> bool:
    """By content, because the suffix is often wrong."""
    if not path.is_file():
        return False
    try:
        with open_unpacked(path) as file:
            return file.read(4) in _MAGICS
    except GZIP_DAMAGE:
        return False


def open_unpacked(path: Path) -> BufferedIOBase:
    """Wireshark and tcpdump can save a capture compressed with gzip."""
    with path.open("rb") as file:
        is_packed = file.read(2) == _GZIP_MAGIC
    return gzip.open(path) if is_packed else path.open("rb")
