"""The constants of the stream around a concealer's graphs. A model's manifest holds them under "stream"."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from ..dsp.pcm import MODEL_RATE, Floats
from ..nn.cell import FRAME_SAMPLES

HISTORY_SAMPLES = 640  # what a gap is concealed from
MERGE_WINDOW_SAMPLES = 480  # how far back into a gap the audio after it is used
MERGE_SAMPLES = 640  # the merge sees those, and then the audio after the gap
MIN_FUTURE_SAMPLES = 64  # less audio after a gap is of no use
MIN_UNMERGED_FUTURE_SAMPLES = 160  # without a trained merge, less does harm
REVISION_SAMPLES = 80  # the least time between two looks at the audio after a gap
BLEND_SAMPLES = 32  # from one estimate of a gap into the next
SILENT_LEVEL = 1e-12  # keeps digital silence from being divided by zero


def at_rate(model_samples: int, sample_rate: int) -> int:
    return model_samples * sample_rate // MODEL_RATE


@dataclass(frozen=True)
class RevisionSchedule:
    """When the estimate of a gap is revised, as the audio after it arrives. Lengths are in samples."""

    merge_window: int = MERGE_WINDOW_SAMPLES
    least_future: int = MIN_FUTURE_SAMPLES
    least_interval: int = REVISION_SAMPLES
    blend: int = BLEND_SAMPLES

    def due(self, earliest: int, gap_end: int, delay: int | None) -> int:
        """The next revision's position, or `gap_end` if there is none. `delay` is None with the next packet in hand."""
        due = max(earliest, gap_end - self.merge_window)
        if delay is not None:
            due = max(due, gap_end - delay + self.least_future - 1)
        return due if due <= gap_end - self.blend else gap_end

    def interval(self, future_samples: int) -> int:
        """The more that is known after a gap, the less another few samples add."""
        return max(self.least_interval, future_samples // 2)

    def revisions(self, gap_samples: int, delay: int) -> Iterator[tuple[int, int]]:
        """(samples still to play, samples known after the gap) at each revision of a gap under look-ahead."""
        position = 0
        while (position := self.due(position, gap_samples, delay)) < gap_samples:
            known = position + delay + 1 - gap_samples
            yield gap_samples - position, known
            position += self.interval(known)


def rising_ramp(length: int) -> Floats:
    """A raised cosine from 0 to 1, both left out."""
    ramp: Floats = np.sin(np.arange(1, length + 1, dtype=np.float32) * np.float32(np.pi / 2 / (length + 1))) ** 2
    return ramp


@dataclass(frozen=True)
class StreamSettings:
    """Lengths are in samples at the model's rate."""

    cross_fade_samples: int = 80
    fade_start_samples: int = 1600
    fade_end_samples: int = 6400
    level_update: float = 0.25  # the newest frame's share in the running level of a cell without an onset entry
    max_overshoot: float | None = None  # a concealment's highest peak, as a multiple of that of the audio around it

    def __post_init__(self) -> None:
        if not all(isinstance(value, int) for name, value in asdict(self).items() if name.endswith("_samples")):
            raise ValueError("lengths must be whole numbers of samples")
        if not 1 <= self.cross_fade_samples <= MODEL_RATE // 200:
            raise ValueError("the cross-fade must last at most 5 ms")
        if not 0 <= self.fade_start_samples < self.fade_end_samples <= MODEL_RATE * 0.48:
            raise ValueError("the fade must start before it ends, and end within 480 ms")
        if not 0 < self.level_update <= 1:
            raise ValueError("level_update must lie above 0, up to 1")
        if self.max_overshoot is not None and not self.max_overshoot >= 1:
            raise ValueError("max_overshoot must be at least 1")

    @cached_property
    def fade(self) -> Floats:
        """The gain of each sample of a gap, with zeros for the frames that pass the fade's end."""
        falling = rising_ramp(self.fade_end_samples - self.fade_start_samples)[::-1]
        return np.concatenate(
            [np.ones(self.fade_start_samples), falling, np.zeros(8 * FRAME_SAMPLES)], dtype=np.float32
        )
