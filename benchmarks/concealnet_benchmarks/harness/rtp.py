"""A call as RTP: its datagrams, and a receiver's work on each."""

import struct
from collections.abc import Iterable, Iterator
from functools import partial

from concealnet.rtp import PCMU, Receiver
from concealnet.rtp.codecs.g711 import encode_ulaw

from .call import Call
from .timing import Step

L16_TYPE = 96


def datagrams(call: Call) -> Iterator[bytes | None]:
    """PCMU at its rate, and L16 at any other. None for each lost packet."""
    for index, (start, stop, lost) in enumerate(call.packets):
        audio = call.audio[start:stop]
        is_pcmu = call.sample_rate == PCMU.sample_rate
        kind, payload = (0, encode_ulaw(audio)) if is_pcmu else (L16_TYPE, audio.astype(">i2").tobytes())
        yield None if lost else struct.pack("!BBHII", 0x80, kind, index % 2**16, start, 1) + payload


def push_and_pull(receiver: Receiver, datagram: bytes | None, samples: int) -> None:
    if datagram:
        receiver.push(datagram)
    receiver.pull(samples)


def receiver_steps(receiver: Receiver, call: Call, sent: Iterable[bytes | None]) -> list[Step]:
    """One for each of `call`'s packets, which comes on time or not at all."""
    scale = receiver.sample_rate / call.sample_rate
    return [
        partial(push_and_pull, receiver, None if lost else datagram, round(stop * scale) - round(start * scale))
        for datagram, (start, stop, lost) in zip(sent, call.packets, strict=True)
    ]
