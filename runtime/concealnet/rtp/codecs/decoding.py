"""One decoder's place in its stream of payloads."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from ...dsp.pcm import Pcm
from .codec import Codec, Decoder, StatefulDecoder

Result = TypeVar("Result")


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
        self._codec, self._decode = codec, decoder
        self._peeked: deque[Decoded] = deque()

    def decode(self, payload: bytes) -> Decoded | None:
        """None if the payload is bad."""
        while self._peeked:
            if (decoded := self._peeked.popleft()).payload == payload:
                return decoded
        return self._run(self._decode, payload)

    def cross_gap(
        self, payload: bytes, lost: int, estimate: Callable[[int, Pcm | None], Pcm]
    ) -> tuple[Pcm | None, int]:
        """Takes the decoder up to `payload`. Returns the gap's end if FEC has it, and the samples that will be wrong.

        `estimate` guesses at so many lost samples, with or without the audio after them.
        """
        decoder = self.decoder
        if isinstance(decoder, _Plain):
            return None, 0
        fec = _unless_bad(decoder.fec_samples, payload) or 0
        fec = fec if fec <= lost else 0
        if missing := lost - fec:
            guess = estimate(missing, None)
            if trial := decoder.copy():
                _unless_bad(trial.resync, guess, missing, payload)
                steps: list[Decoder] = [trial.decode_fec, trial] if fec else [trial]
                if future := [tried.audio for step in steps if (tried := self._run(step, payload))]:
                    guess = estimate(missing, np.concatenate(future)[decoder.lookahead_samples :])
            _unless_bad(decoder.resync, guess, missing, payload)
        copy = self._run(decoder.decode_fec, payload) if fec else None
        return copy and copy.audio, decoder.settling_samples if missing else 0

    def has_peeked(self, payload: bytes) -> bool:
        return any(decoded.payload == payload for decoded in self._peeked)

    def peek(self, following: Iterable[bytes], samples: int) -> list[Pcm]:
        """The audio of the next payloads, until there are `samples` of it."""
        audio: list[Pcm] = []
        for index, payload in enumerate(following if samples > 0 else ()):
            if index == len(self._peeked):
                if (decoded := self._run(self._decode, payload)) is None:
                    break
                self._peeked.append(decoded)
            audio.append(self._peeked[index].audio)
            if (samples := samples - len(audio[-1])) <= 0:
                break
        return audio

    def _run(self, decode: Decoder, payload: bytes) -> Decoded | None:
        if (samples := _unless_bad(decode, payload)) is None:
            return None
        if not isinstance(samples, np.ndarray) or samples.dtype != np.int16:
            raise TypeError(f"the {self._codec.name} decoder must return a numpy array of int16")
        if not samples.size or samples.size % self._codec.channels:
            return None
        return Decoded(payload, samples.reshape(-1, self._codec.channels), self.decoder.is_paused)


def _unless_bad(step: Callable[..., Result], *arguments: object) -> Result | None:
    try:
        return step(*arguments)
    except Exception:  # Each codec library has errors of its own, and no datagram may end a call.
        return None
