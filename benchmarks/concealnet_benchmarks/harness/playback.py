"""Plays a call through a ConcealNet model, in each of the ways that an app can use one."""

from functools import partial

import numpy as np

from concealnet import Concealer, Stream

from .call import Call, Pcm, Playout
from .timing import Step, Stopwatch, cpu_times_us


def stream_steps(stream: Stream, call: Call, out: Pcm, next_packet: bool = False) -> list[Step]:
    """One call of `stream` for each packet. With `next_packet`, a loss is told the packet after it if that arrives."""
    stream.process(call.audio[:0])  # Sets the sample type, in case the first packet is lost.
    arrivals = [None if lost else call.audio[start:stop] for start, stop, lost in call.packets]
    return [
        partial(stream.conceal, stop - start, out[start:stop], following if next_packet else None)
        if packet is None
        else partial(stream.process, packet, out[start:stop])
        for (start, stop, _), packet, following in zip(call.packets, arrivals, [*arrivals[1:], None], strict=True)
    ]


def streamed(model: Concealer, call: Call, lookahead_ms: float = 0, next_packet: bool = False) -> Playout:
    stream = model.stream(call.sample_rate, lookahead_ms)
    out = np.zeros_like(call.audio)
    cpu_us = cpu_times_us(stream_steps(stream, call, out, next_packet))
    return Playout(np.concatenate([out, stream.flush()])[stream.delay_samples :], cpu_us)


def repaired(model: Concealer, call: Call) -> Playout:
    """Offline. The lost packets share the whole time."""
    damaged, lost = call.zero_filled, call.lost_samples
    with Stopwatch() as cpu:
        audio = model.repair(damaged, lost, call.sample_rate)
    return Playout(audio, np.where(call.lost, cpu.seconds * 1e6 / max(int(call.lost.sum()), 1), np.nan))
