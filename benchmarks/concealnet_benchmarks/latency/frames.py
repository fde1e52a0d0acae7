"""Times of single 6.25 ms frames."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from concealnet import Concealer
from concealnet.dsp.pcm import MODEL_RATE, Floats
from concealnet.nn.backends import Run
from concealnet.nn.cell import FRAME_SAMPLES
from concealnet.nn.ops import Array
from concealnet_data.tables.traces import Flags

from ..harness.call import Call
from ..harness.playback import stream_steps
from ..harness.timing import Step, Stopwatch, paced_times_us, wall_times_us

FRAME_US = FRAME_SAMPLES * 1e6 / MODEL_RATE
_MAX_LATE_SHARE = 0.01
_BARE_CALLS = 200


@dataclass(frozen=True)
class Spread:
    count: int
    p50_us: float
    p99_us: float
    max_us: float


@dataclass(frozen=True)
class Loop:
    frames: dict[str, Spread]  # received, first_lost and later_lost, where there were any
    missed_deadlines: int
    mean_us: float

    @property
    def frame_count(self) -> int:
        return sum(spread.count for spread in self.frames.values())

    @property
    def keeps_up(self) -> bool:
        return self.missed_deadlines <= _MAX_LATE_SHARE * self.frame_count


def in_frames(call: Call) -> Call:
    """The same audio with a packet for each frame. A frame is lost if its first sample is."""
    return Call(call.audio, MODEL_RATE, FRAME_US / 1000, call.lost_samples[::FRAME_SAMPLES])


def tight_loop(model: Concealer, frames: Call) -> Loop:
    took_us = wall_times_us(_steps(model, frames))
    return _loop(took_us, took_us, frames.lost)


def paced_loop(model: Concealer, frames: Call) -> Loop:
    """In real time, so caches go cold between frames. Waking late counts against the deadline too."""
    return _loop(*paced_times_us(_steps(model, frames), FRAME_US), frames.lost)


def graph_and_stream_us(model: Concealer, frames: Call) -> tuple[dict[str, float], dict[str, float]]:
    """The median bare call of each graph that a live stream uses, and the median that the stream adds to a frame.

    The stream's share is each frame's time less that of its own graph calls, because a difference between two separate
    runs would drown in their noise. It includes the cost of timing those calls.
    """
    bare_calls: dict[str, list[Step]] = defaultdict(list)
    in_graphs = Stopwatch(wall=True)

    def timed(name: str, run: Run, *inputs: Array) -> Sequence[Array]:
        with in_graphs:
            if len(bare_calls[name]) < _BARE_CALLS:
                bare_calls[name].append(partial(run, *inputs))
            return run(*inputs)

    runs = {name: partial(timed, name, run) for name, run in model.engine.run.items()}
    outside_us = []
    for step in _steps(replace(model, engine=replace(model.engine, run=runs)), frames):
        in_graphs.seconds = 0
        with Stopwatch(wall=True) as whole:
            step()
        outside_us.append((whole.seconds - in_graphs.seconds) * 1e6)
    return (
        {name: float(np.median(wall_times_us(calls))) for name, calls in bare_calls.items()},
        {kind: spread.p50_us for kind, spread in _spreads(np.array(outside_us), frames.lost).items()},
    )


def _steps(model: Concealer, frames: Call) -> list[Step]:
    return stream_steps(model.stream(), frames, np.zeros_like(frames.audio))


def _loop(took_us: Floats, ended_us: Floats, lost: Flags) -> Loop:
    return Loop(_spreads(took_us, lost), int(np.sum(ended_us > FRAME_US)), float(took_us.mean()))


def _spreads(times_us: Floats, lost: Flags) -> dict[str, Spread]:
    follows_loss = np.concatenate([[False], lost[:-1]])
    kinds = {"received": ~lost, "first_lost": lost & ~follows_loss, "later_lost": lost & follows_loss}
    return {
        kind: Spread(int(chosen.sum()), *np.percentile(times_us[chosen], [50, 99, 100]).tolist())
        for kind, chosen in kinds.items()
        if chosen.any()
    }
