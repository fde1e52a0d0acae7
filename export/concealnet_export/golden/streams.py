"""Short calls with one gap each, and how an output is compared with theirs. This needs numpy alone."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from concealnet.dsp.agreement import agreement_db
from concealnet.dsp.pcm import Pcm
from concealnet.nn.cell import FRAME_SAMPLES
from concealnet.nn.ops import Array
from concealnet.plc.concealer import Concealer

_PREFIX = "streams/"


@dataclass(frozen=True)
class GoldenStream:
    """Tests one part of the stream. Each row of an array is a take, which a new stream plays.

    A take receives `before`, conceals `gap_samples`, and receives `after`. `output` and `scored` start at the gap.
    """

    sample_rate: int
    two_sided: bool  # whether `after` is handed over with the gap, as the next packet
    by_level: bool  # compares each frame's level, where int8 arithmetic would shift the waveform
    needed_db: float  # of a quantized backend
    before: Pcm
    after: Pcm
    output: Pcm
    scored: NDArray[np.bool_]

    @property
    def gap_samples(self) -> int:
        return int(self.output.shape[1] - self.after.shape[1])

    def play(self, model: Concealer) -> Pcm:
        stream, takes = model.stream(self.sample_rate), []
        for before, after in zip(self.before, self.after, strict=True):
            stream.reset()
            stream.process(before)
            concealed = stream.conceal(self.gap_samples, next_packet=after if self.two_sided else None)
            takes.append(np.concatenate([concealed, stream.process(after)]))
        return np.array(takes, np.int16)

    def agreement_db(self, played: Pcm) -> float:
        """Of the median take, because a rounding error can make one take repeat another pitch cycle."""
        measure = frame_levels if self.by_level else lambda audio: audio
        takes = zip(self.output, played, self.scored, strict=True)
        return float(
            np.median([agreement_db([measure(ours[at])], [measure(theirs[at])]) for ours, theirs, at in takes])
        )


def frame_levels(pcm: Array) -> Array:
    """The RMS of each frame along the last axis."""
    return np.sqrt(np.mean(np.square(pcm.reshape(*pcm.shape[:-1], -1, FRAME_SAMPLES), dtype=np.float64), axis=-1))


def as_vectors(streams: Mapping[str, GoldenStream]) -> dict[str, Array]:
    return {
        f"{_PREFIX}{name}/{field}": np.asarray(value)
        for name, stream in streams.items()
        for field, value in vars(stream).items()
    }


def golden_streams(vectors: Mapping[str, Array]) -> dict[str, GoldenStream]:
    """By name. A folder that 0.1.0 exported has none."""
    names = dict.fromkeys(key.split("/")[1] for key in vectors if key.startswith(_PREFIX))
    stored = {name: [vectors[f"{_PREFIX}{name}/{field.name}"] for field in fields(GoldenStream)] for name in names}
    return {name: GoldenStream(*(one if one.ndim else one.item() for one in values)) for name, values in stored.items()}
