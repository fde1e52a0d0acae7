"""One gap in a stream, and the best estimate of its audio so far."""

import numpy as np

from ..dsp.pcm import Floats
from .extrapolation import Extrapolation
from .settings import RevisionSchedule
from .synthesizer import Synthesizer


class Gap:
    """Positions count samples on the stream's own timeline. `end` grows while the loss goes on.

    With look-ahead, the audio after a gap is learnt sample by sample while the gap plays, so the estimate of the
    gap's last stretch is revised as more is known.
    """

    __slots__ = (
        "_future_used",
        "_next_revision",
        "_revised",
        "_synthesizer",
        "end",
        "forward",
        "next_packet",
        "past",
        "start",
    )
    past: Floats
    forward: Extrapolation

    def __init__(self, start: int, synthesizer: Synthesizer) -> None:
        self.start = self.end = self._next_revision = start
        self.next_packet: Floats | None = None
        self._synthesizer = synthesizer
        self._revised: Floats | None = None
        self._future_used = 0

    def revision_due(self, position: int, delay_samples: int) -> int:
        """Where, from `position` on, the audio after the gap should next be looked at; `end` if nowhere."""
        delay = delay_samples if self.next_packet is None else None
        return self._schedule().due(max(position, self._next_revision), self.end, delay)

    def _schedule(self) -> RevisionSchedule:
        whole_gap = self._synthesizer.whole_gap_schedule
        return whole_gap if whole_gap and self.next_packet is not None else self._synthesizer.schedule

    def revise(self, position: int, played: Floats, future: Floats) -> None:
        """Estimates the rest of the gap from both sides. `played` is the history at `position`."""
        synthesizer, schedule = self._synthesizer, self._schedule()
        future = future[: synthesizer.history_samples]
        self._next_revision = position + schedule.interval(len(future))
        if len(future) <= self._future_used or len(future) < schedule.least_future:
            return
        self._future_used = len(future)
        if schedule is synthesizer.whole_gap_schedule:
            rest = synthesizer.whole_gap(played, future, self.end - position, position - self.start)
            self._revised = synthesizer.without_overshoot(rest, self.past, future)
            return
        length, window, remaining = self.end - self.start, schedule.merge_window, self.end - position
        ahead = self.forward.read(max(length - window, 0), length + synthesizer.merge_samples - window)
        from_past = np.concatenate([self.past, ahead])[-synthesizer.merge_samples :]
        if self._revised is None:
            self._revised = from_past[:window].copy()
        # The little that look-ahead knows of a large offset would look like a pulse, and give a tick.
        offset = _dominant_offset(self.past) if self.next_packet is None else 0.0
        rest = synthesizer.both_sides(self._revised - offset, from_past - offset, future - offset, length, remaining)
        self._revised[-remaining:] = synthesizer.without_overshoot(rest + offset, self.past, future)

    def read(self, start: int, stop: int) -> Floats:
        if self._revised is None:
            return self.forward.read(start - self.start, stop - self.start)
        offset = self.end - len(self._revised)
        return self._revised[start - offset : stop - offset]

    def overlap_tail(self) -> Floats | None:
        """What to cross-fade from after the gap. None if its end already joins the audio that follows."""
        if self._revised is not None:
            return None
        length = self.end - self.start
        return self.forward.read(length, length + len(self._synthesizer.cross_fade))


def _dominant_offset(audio: Floats) -> float:
    """The mean, if it holds most of the energy, and otherwise 0."""
    mean = float(audio.sum()) / len(audio)
    return mean if 2 * mean**2 * len(audio) > float(audio.dot(audio)) else 0.0
