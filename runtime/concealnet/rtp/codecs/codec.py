"""What a codec is to the receiver: its rates, and how its payloads become samples."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...dsp.pcm import Pcm, check_rate
from ...errors import InputError

Decoder = Callable[[bytes], Pcm]


class StatefulDecoder(ABC):
    """A decoder that predicts each payload from those before, and so decodes wrongly after a loss.

    Override what the codec can do about that. At the end of a gap, `resync` gets the concealer's estimate of it, the
    next payload is decoded, and the gap is concealed from both sides. A payload that was only late decodes as usual.
    Audio is int16 with channels interleaved. Lengths count the samples of one channel.
    """

    resync_samples = 0  # of the estimate that `resync` wants, up to the gap's end
    lookahead_samples = 0  # of the estimate beyond the gap's end: the delay of an encoder
    settling_samples = 0  # decode wrongly after a gap all the same, and are concealed too
    is_paused = False  # the last payload said that the sender stops sending (DTX)

    @abstractmethod
    def __call__(self, payload: bytes) -> Pcm:
        """Decodes the next payload, or raises if it is bad."""

    def resync(self, estimate: Pcm, lost: int, next_payload: bytes) -> None:  # noqa: B027
        """Moves the state over `lost` samples, as if it had decoded `estimate`, the concealer's guess at them."""

    def copy(self) -> "StatefulDecoder | None":
        """A decoder in the same state, to try the next payload on. The last copy tried takes this one's place."""
        return None

    def refinements(self, payload: bytes) -> int:
        """Asked of a copy that has tried `payload`: how many more tries pay, each on an estimate from both sides."""
        return 1

    def fec_samples(self, payload: bytes) -> int:
        """How much of the audio right before `payload` it carries a copy of."""
        return 0

    def decode_fec(self, payload: bytes) -> Pcm:
        """That copy. `payload` itself is decoded next."""
        raise NotImplementedError

    def comfort_noise(self, n: int) -> Pcm | None:
        """`n` samples of the sender's background while `is_paused`; None for silence."""
        return None


@dataclass(frozen=True)
class Codec:
    """`new_decoder()` is called once for each sender, and returns a function or a `StatefulDecoder`.

    The decoder gets payloads in order, returns int16 samples with channels interleaved, and raises on a bad payload.
    `clock_rate` is that of the RTP timestamps, where it differs from `sample_rate`.
    """

    name: str
    sample_rate: int
    new_decoder: Callable[[], Decoder]
    clock_rate: int | None = None
    channels: int = 1
    count_samples: Callable[[bytes], int] | None = None  # in a payload, without decoding it; 0 for a bad one
    at_rate: "Callable[[int], Codec] | None" = None  # for a codec that can decode at several rates
    red_primary_type: int | None = None  # set by `red`

    def __post_init__(self) -> None:
        check_rate(self.sample_rate)
        if self.channels < 1 or self.ticks_a_second < 1:
            raise InputError(f"{self.name} needs at least one channel, and a clock rate above 0")

    @cached_property
    def ticks_a_second(self) -> int:
        return self.sample_rate if self.clock_rate is None else self.clock_rate

    def samples_in(self, payload: bytes) -> int | None:
        """None if the payload is bad, or if only decoding it can tell."""
        return (self.count_samples and self.count_samples(payload)) or None

    def for_output(self, sample_rate: int) -> "Codec":
        """This codec, decoding as near above `sample_rate` as it can."""
        return self.at_rate(sample_rate) if self.at_rate else self


def whole_frames(frame_bytes: int, frame_samples: int = 1) -> Callable[[bytes], int]:
    """`count_samples` for a codec whose frames have one size."""
    return lambda payload: 0 if len(payload) % frame_bytes else len(payload) // frame_bytes * frame_samples


def mixed_down(samples: Pcm) -> Pcm:
    """[samples, channels] -> [samples]"""
    mono: Pcm = samples[:, 0] if samples.shape[1] == 1 else np.rint(samples.mean(axis=1)).astype(np.int16)
    return mono
