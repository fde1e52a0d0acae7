"""One decoder's place in its stream of payloads."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from ...dsp.pcm import INT16, Pcm
from .codec import Codec, Decoder, StatefulDecoder, mixed_down

Result = TypeVar("Result")


class _Peeked(NamedTuple):
    payload: bytes
    audio: Pcm
    is_pause: bool


class _Plain(StatefulDecoder):
    def __init__(self, decode: Decoder) -> None:
        self._decode = decode

    def __call__(self, payload: bytes) -> Pcm:
        return self._decode(payload)


class Decoding:
    """Decodes each payload once, even one that was looked at before its turn.

    Audio is [samples], or [samples, channels] unless `mono`.
    """

    def __init__(self, codec: Codec, mono: bool) -> None:
        decoder = codec.new_decoder()
        self.decoder = decoder if isinstance(decoder, StatefulDecoder) else _Plain(decoder)
        self.is_pause = False  # what `decode` last gave is the codec's notice of a pause
        self._codec, self._decode, self._mono = codec, decoder, mono
        self._peeked: deque[_Peeked] = deque()

    def decode(self, payload: bytes) -> Pcm | None:
        """None if the payload is bad."""
        while self._peeked:
            peeked, audio, self.is_pause = self._peeked.popleft()
            if peeked == payload:
                return audio
        decoded = self._run(self._decode, payload)
        self.is_pause = self.decoder.is_paused
        return decoded

    def shaped(self, interleaved: Pcm) -> Pcm:
        if self._mono and self._codec.channels == interleaved.ndim == 1:
            return interleaved
        audio = interleaved.reshape(-1, self._codec.channels)
        return mixed_down(audio) if self._mono else audio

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
                if future := [tried for step in steps if (tried := self._run(step, payload)) is not None]:
                    guess = estimate(missing, np.concatenate(future)[decoder.lookahead_samples :])
            _unless_bad(decoder.resync, guess, missing, payload)
        copy = self._run(decoder.decode_fec, payload) if fec else None
        return copy, decoder.settling_samples if missing else 0

    def has_peeked(self, payload: bytes) -> bool:
        return bool(self._peeked) and any(each.payload == payload for each in self._peeked)

    def peek(self, following: Iterable[bytes], samples: int) -> list[Pcm]:
        """The audio of the next payloads, until there are `samples` of it."""
        audio: list[Pcm] = []
        for index, payload in enumerate(following if samples > 0 else ()):
            if index == len(self._peeked):
                if (decoded := self._run(self._decode, payload)) is None:
                    break
                self._peeked.append(_Peeked(payload, decoded, self.decoder.is_paused))
            audio.append(self._peeked[index].audio)
            if (samples := samples - len(audio[-1])) <= 0:
                break
        return audio

    def _run(self, decode: Decoder, payload: bytes) -> Pcm | None:
        if (samples := _unless_bad(decode, payload)) is None:
            return None
        if not isinstance(samples, np.ndarray) or samples.dtype != INT16:
            raise TypeError(f"the {self._codec.name} decoder must return a numpy array of int16")
        if not samples.size or samples.size % self._codec.channels:
            return None
        return self.shaped(samples)


def _unless_bad(step: Callable[..., Result], *arguments: object) -> Result | None:
    try:
        return step(*arguments)
    except Exception:  # Each codec library has errors of its own, and no datagram may end a call.
        return None
