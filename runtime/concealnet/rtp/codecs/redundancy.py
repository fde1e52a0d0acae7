"""RFC 2198: payloads that carry earlier payloads again."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from ...errors import InputError
from .codec import Codec

_MORE_BLOCKS = 0x80
_HEADER_BYTES = 4


class Block(NamedTuple):
    payload_type: int
    ticks_back: int  # from the packet's timestamp
    data: bytes


def red(codec: Codec, payload_type: int) -> Codec:
    """Redundant audio around `codec`, whose own payload type is `payload_type`."""
    count_samples = codec.count_samples
    if count_samples is None or codec.red_primary_type is not None:
        raise InputError(f"RED cannot carry {codec.name}: it needs a codec with count_samples, and not RED again")

    def primary_samples(payload: bytes) -> int:
        blocks = split_blocks(payload)
        return count_samples(blocks[-1].data) if blocks and blocks[-1].payload_type == payload_type else 0

    return replace(
        codec,
        name="RED",
        count_samples=primary_samples,
        at_rate=lambda rate: red(codec.for_output(rate), payload_type),
        red_primary_type=payload_type,
    )


def split_blocks(payload: bytes) -> list[Block]:
    """The primary block is last. Empty if the payload is malformed."""
    last_header = 0
    while last_header < len(payload) and payload[last_header] & _MORE_BLOCKS:
        last_header += _HEADER_BYTES
    blocks, start = [], last_header + 1
    for at in range(0, last_header, _HEADER_BYTES):
        header = int.from_bytes(payload[at : at + _HEADER_BYTES])  # 1 bit, type (7), offset (14), length (10)
        stop = start + (header & 0x3FF)
        blocks.append(Block(header >> 24 & 0x7F, header >> 10 & 0x3FFF, payload[start:stop]))
        start = stop
    return [*blocks, Block(payload[last_header], 0, payload[start:])] if start <= len(payload) else []


def blocks_by_start(codec: Codec, payloads: Iterable[bytes]) -> dict[int, tuple[bytes, int]]:
    """What consecutive RED payloads hold: each block and its samples, by its start from the first payload's."""
    found: dict[int, tuple[bytes, int]] = {}
    position = 0
    for payload in payloads:
        if not (primary_samples := codec.samples_in(payload)):
            break
        for kind, ticks_back, data in reversed(split_blocks(payload)):
            if samples := codec.samples_in(bytes([kind]) + data):
                found.setdefault(position - ticks_back * codec.sample_rate // codec.ticks_a_second, (data, samples))
        position += primary_samples
    return found
