"""Plays a call through a ConcealNet model, in each of the ways that an app can use one."""

from functools import partial

import numpy as np

from concealnet import Concealer, Stream
from concealnet.dsp.pcm import Pcm, Samples
from concealnet.plc.repairer import runs

from .call import Call, Playout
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


def pushed(model: Concealer, call: Call) -> Playout:
    """Through `push`. A gap's packets share the time of the call that ends it.

    `push` never learns of a gap at either end of the call. The first stays silent; the last is concealed one-sided.
    """
    stream, pieces = model.stream(call.sample_rate), list[Samples]()

    def push(packet: Pcm, timestamp: int) -> None:
        pieces.append(stream.push(packet, timestamp))

    arrivals = [(start, stop) for start, stop, lost in call.packets if not lost]
    out, cpu_us = np.zeros_like(call.audio), np.full(len(call.lost), np.nan)
    cpu_us[~call.lost] = cpu_times_us([partial(push, call.audio[start:stop], start) for start, stop in arrivals])
    end = 0
    for piece, (_, end) in zip(pieces, arrivals, strict=True):
        out[end - len(piece) : end] = piece
    stream.conceal(len(out) - end, out[end:])
    for start, stop, lost in runs(call.lost):
        if lost and start > 0 and stop < len(call.lost):
            cpu_us[start:stop], cpu_us[stop] = cpu_us[stop] / (stop - start), np.nan
    return Playout(out, cpu_us)


def repaired(model: Concealer, call: Call) -> Playout:
    """Offline. The lost packets share the whole time."""
    damaged, lost = call.zero_filled, call.lost_samples
    with Stopwatch() as cpu:
        audio = model.repair(damaged, lost, call.sample_rate)
    return Playout(audio, np.where(call.lost, cpu.seconds * 1e6 / max(int(call.lost.sum()), 1), np.nan))
