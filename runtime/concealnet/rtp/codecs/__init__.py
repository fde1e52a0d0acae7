"""How payloads become samples."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from ...dsp.pcm import Pcm, check_rate
from ...errors import InputError
from .g711 import decode_alaw, decode_ulaw

Decoder = Callable[[bytes], Pcm]


@dataclass(frozen=True)
class Codec:
    """`new_decoder()` is called once for each sender, so a decoder may keep state.

    The decoder gets payloads in order, returns int16 samples with channels interleaved, and raises on a bad payload.
    `clock_rate` is that of the RTP timestamps, where it differs from `sample_rate`.
    """

    name: str
    sample_rate: int
    new_decoder: Callable[[], Decoder]
    clock_rate: int | None = None
    channels: int = 1

    def __post_init__(self) -> None:
        check_rate(self.sample_rate)
        if self.channels < 1 or self.ticks_a_second < 1:
            raise InputError(f"{self.name} needs at least one channel, and a clock rate above 0")

    @property
    def ticks_a_second(self) -> int:
        return self.sample_rate if self.clock_rate is None else self.clock_rate


def l16(sample_rate: int, channels: int = 1) -> Codec:
    """Big-endian 16-bit PCM."""
    return Codec("L16", sample_rate, lambda: _decode_l16, channels=channels)


def _decode_l16(payload: bytes) -> Pcm:
    return np.frombuffer(payload, ">i2").astype(np.int16)


PCMU = Codec("PCMU", 8000, lambda: decode_ulaw)
PCMA = Codec("PCMA", 8000, lambda: decode_alaw)
STATIC_CODECS: Mapping[int, Codec] = {0: PCMU, 8: PCMA, 10: l16(44100, 2), 11: l16(44100)}  # RFC 3551, table 4


class Decoders:
    """One sender's decoders, made as they are needed."""

    def __init__(self) -> None:
        self._decoders: dict[int, Decoder] = {}

    def decode(self, payload_type: int, codec: Codec, payload: bytes) -> Pcm | None:
        """[samples, channels], or None if the payload is bad."""
        if payload_type not in self._decoders:
            self._decoders[payload_type] = codec.new_decoder()
        try:
            samples = self._decoders[payload_type](payload)
        except Exception:  # Each codec library has errors of its own, and no datagram may end a call.
            return None
        if not isinstance(samples, np.ndarray) or samples.dtype != np.int16:
            raise TypeError(f"the {codec.name} decoder must return a numpy array of int16")
        return samples.reshape(-1, codec.channels) if samples.size and not samples.size % codec.channels else None


def mixed_down(samples: Pcm) -> Pcm:
    """[samples, channels] -> [samples]"""
    mono: Pcm = samples[:, 0] if samples.shape[1] == 1 else np.rint(samples.mean(axis=1)).astype(np.int16)
    return mono
