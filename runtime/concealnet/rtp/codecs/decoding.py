"""One decoder's place in its stream of payloads."""

from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ...dsp.pcm import INT16, Pcm
from .codec import Codec, Decoder, StatefulDecoder, mixed_down

Estimator = Callable[[int, Pcm | None], Pcm]  # guesses at so many lost samples, with or without the audio after them


class AfterGap(NamedTuple):
    audio: Pcm  # what FEC has of the gap's end, and then the payload's own
    recovered: int  # its samples from FEC
    unsettled: int  # its first samples, which are wrong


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
    """Decodes each payload once, even one that was looked at before its turn. A bad payload gives None.

    Audio is [samples], or [samples, channels] unless `mono`. Each codec library has errors of its own, and no datagram
    may end a call, so whatever a decoder raises counts as a bad payload.
    """

    def __init__(self, codec: Codec, mono: bool) -> None:
        decoder = codec.new_decoder()
        self.decoder = decoder if isinstance(decoder, StatefulDecoder) else _Plain(decoder)
        self.is_pause = False  # the last payload was the codec's notice of a pause
        self._codec, self._decode, self._mono = codec, decoder, mono
        self._peeked: deque[_Peeked] = deque()

    def decode(self, payload: bytes) -> Pcm | None:
        while self._peeked:
            peeked, audio, self.is_pause = self._peeked.popleft()
            if peeked == payload:
                return audio
        decoded = self._run(self._decode, payload)
        self.is_pause = self.decoder.is_paused
        return decoded

    def decode_after(self, lost: int, fill: int, payload: bytes, estimate: Estimator) -> AfterGap | None:
        """Takes the decoder over `lost` samples, by FEC and by `estimate`, and decodes the payload.

        The first estimate is made from the past alone. A decoder that can be copied then tries again, on estimates
        that lead into what the last try decoded. That pays only while the `fill` still to be played has a part to
        conceal: a gap that has played out is best followed from the state of what was heard.
        """
        if not lost or isinstance(self.decoder, _Plain) or any(each.payload == payload for each in self._peeked):
            audio = self.decode(payload)
            return None if audio is None else AfterGap(audio, 0, 0)
        fec = 0
        with suppress(Exception):
            fec = self.decoder.fec_samples(payload)
        missing = lost - fec if fec <= lost else lost
        can_refine, future, refinements = missing > 0 and fill > lost - missing, None, 0
        while True:
            trial = self.decoder.copy() or self.decoder
            if missing:
                guess = estimate(missing, future)
                with suppress(Exception):
                    trial.resync(guess, missing, payload)
            copy = self._run(trial.decode_fec, payload) if missing < lost else None
            if (own := self._run(trial, payload)) is None:
                return None
            decoded = own if copy is None else np.concatenate([copy, own])
            if not can_refine or trial is self.decoder or refinements >= trial.refinements(payload):
                break
            future, refinements = decoded[trial.lookahead_samples :], refinements + 1
        self._peeked.clear()
        self.decoder, self._decode, self.is_pause = trial, trial, trial.is_paused
        return AfterGap(decoded, len(decoded) - len(own), trial.settling_samples if missing else 0)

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

    def shaped(self, interleaved: Pcm) -> Pcm:
        audio = interleaved.reshape(-1, self._codec.channels)
        return mixed_down(audio) if self._mono else audio

    def _run(self, decode: Decoder, payload: bytes) -> Pcm | None:
        try:
            samples = decode(payload)
        except Exception:
            return None
        if not isinstance(samples, np.ndarray) or samples.dtype != INT16:
            raise TypeError(f"the {self._codec.name} decoder must return a numpy array of int16")
        if not samples.size or samples.size % (channels := self._codec.channels):
            return None
        return samples if self._mono and channels == samples.ndim == 1 else self.shaped(samples)
