"""One decoder's place in its stream of payloads."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ...dsp.pcm import Pcm
from .codec import Codec, Decoder, StatefulDecoder


class Decoded(NamedTuple):
    payload: bytes
    audio: Pcm  # [samples, channels]
    is_pause: bool


class _Plain(StatefulDecoder):
    def __init__(self, decode: Decoder) -> None:
        self._decode = decode

    def __call__(self, payload: bytes) -> Pcm:
        return self._decode(payload)


class Decoding:
    """Decodes each payload once, even one that was looked at before its turn."""

    def __init__(self, codec: Codec) -> None:
        decoder = codec.new_decoder()
        self.decoder = decoder if isinstance(decoder, StatefulDecoder) else _Plain(decoder)
        self._codec = codec
        self._peeked: deque[Decoded] = deque()

    def decode(self, payload: bytes) -> Decoded | None:
        """None if the payload is bad."""
        while self._peeked:
            if (decoded := self._peeked.popleft()).payload == payload:
                return decoded
        return self._run(self.decoder, payload)

    def decode_fec(self, payload: bytes) -> Decoded | None:
        return self._run(self.decoder.decode_fec, payload)

    def has_peeked(self, payload: bytes) -> bool:
        return any(decoded.payload == payload for decoded in self._peeked)

    def peek(self, following: Iterable[bytes], samples: int) -> list[Pcm]:
        """The audio of the next payloads, until there are `samples` of it."""
        audio: list[Pcm] = []
        for index, payload in enumerate(following if samples > 0 else ()):
            if index == len(self._peeked):
                if (decoded := self._run(self.decoder, payload)) is None:
                    break
                self._peeked.append(decoded)
            audio.append(self._peeked[index].audio)
            if (samples := samples - len(audio[-1])) <= 0:
                break
        return audio

    def _run(self, decode: Callable[[bytes], Pcm], payload: bytes) -> Decoded | None:
        try:
            samples = decode(payload)
        except Exception:  # Each codec library has errors of its own, and no datagram may end a call.
            return None
        if not isinstance(samples, np.ndarray) or samples.dtype != np.int16:
            raise TypeError(f"the {self._codec.name} decoder must return a numpy array of int16")
        if not samples.size or samples.size % self._codec.channels:
            return None
        return Decoded(payload, samples.reshape(-1, self._codec.channels), self.decoder.is_paused)
