"""The frames of a pcap or pcapng file."""

import logging
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import Any, Literal

import dpkt
from dpkt import pcap, pcapng

from concealnet.errors import InputError

from .magic import GZIP_DAMAGE, PCAPNG_MAGIC

Frame = tuple[float, int, bytes]  # when it was captured, its link type, and its bytes
_BLOCK_BYTES = range(12, 1 << 27)
_DAMAGE = (dpkt.UnpackError, ValueError, LookupError, MemoryError, *GZIP_DAMAGE)  # A bad length can ask for 4 GB.
_BLOCK_CLASSES: dict[tuple[int, str], Any] = {
    (pcapng.PCAPNG_BT_IDB, "big"): pcapng.InterfaceDescriptionBlock,
    (pcapng.PCAPNG_BT_IDB, "little"): pcapng.InterfaceDescriptionBlockLE,
    (pcapng.PCAPNG_BT_EPB, "big"): pcapng.EnhancedPacketBlock,
    (pcapng.PCAPNG_BT_EPB, "little"): pcapng.EnhancedPacketBlockLE,
}


def read_frames(path: Path, file: BufferedIOBase) -> Iterator[Frame]:
    """A capture that breaks off, as when its writer was killed, is read up to there."""
    is_pcapng = file.read(4) == PCAPNG_MAGIC
    file.seek(0)
    count = 0
    try:
        for frame in _pcapng_frames(file) if is_pcapng else _pcap_frames(file):
            count += 1
            yield frame
    except _DAMAGE:
        if not count:
            raise InputError(f"{path}: the capture is damaged or cut short before its first packet") from None
        logging.getLogger(__name__).warning("%s is damaged or cut short; using its first %d packets", path, count)


def _pcap_frames(file: BufferedIOBase) -> Iterator[Frame]:
    reader = pcap.Reader(file)
    link_type = reader.datalink() & 0xFFFF  # The upper bits describe the checksum.
    for seconds, frame in reader:
        yield float(seconds), link_type, frame


def _pcapng_frames(file: BufferedIOBase) -> Iterator[Frame]:
    """Block by block, because dpkt's reader gives every interface the link type and clock of the first."""
    order: Literal["big", "little"] = "little"
    interfaces: list[tuple[int, float]] = []
    while start := file.read(_BLOCK_BYTES.start):
        if start.startswith(PCAPNG_MAGIC):
            order, interfaces = "big" if start[8:] == pcapng.BYTE_ORDER_MAGIC.to_bytes(4) else "little", []
        kind, length = int.from_bytes(start[:4], order), int.from_bytes(start[4:8], order)
        if length not in _BLOCK_BYTES:
            raise ValueError("a block's length is impossible")
        data = start + file.read(length - len(start))
        if kind == pcapng.PCAPNG_BT_IDB:
            block = _BLOCK_CLASSES[kind, order](data)
            interfaces.append((block.linktype, _seconds_a_tick(block)))
        elif kind == pcapng.PCAPNG_BT_EPB:
            block = _BLOCK_CLASSES[kind, order](data)
            link_type, tick = interfaces[block.iface_id]
            yield (block.ts_high << 32 | block.ts_low) * tick, link_type, block.pkt_data


def _seconds_a_tick(interface: Any) -> float:
    code = next((option.data[0] for option in interface.opts if option.code == pcapng.PCAPNG_OPT_IF_TSRESOL), 6)
    return float((0.5 if code & 0x80 else 0.1) ** (code & 0x7F))
