"""Streams and receivers, called from Python."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from concealnet import Concealer, Stream
from concealnet.dsp.pcm import MODEL_RATE, Floats, Pcm
from concealnet.errors import MissingExtraError, ModelError
from concealnet.loading import load_as
from concealnet.nn.backends import BACKENDS
from concealnet.rtp import PCMU, Codec, Receiver, l16
from concealnet_data.audio.reading import bundled_speech, resample
from concealnet_data.simulation.markov import MarkovLoss

from ..call.senders import SENDERS
from ..harness.call import Call, as_pcm
from ..harness.losses import Condition
from ..harness.machine import fresh_processes, resident_megabytes
from ..harness.playback import pushed, repaired, streamed
from ..harness.rtp import L16_TYPE, datagrams, push_and_pull, receiver_steps
from ..harness.timing import PacketCost, Stopwatch, cpu_times_us
from . import Figures, Size, Table

_ROUNDS = 3
_CROWD_SECONDS = 1  # for each call, at the least
_WEIGHED_CALLS = 200  # fewer fit in memory that the process holds already


@dataclass(frozen=True)
class Traffic:
    """The defaults are the usual call, which each row varies in one way."""

    sample_rate: int = MODEL_RATE
    packet_ms: float = 20
    loss: float = 0.1

    @property
    def chain(self) -> MarkovLoss:
        stay_lost = max(0.5, self.loss)
        return MarkovLoss(stay_lost, 1 - self.loss * (1 - stay_lost) / (1 - self.loss))

    def call(self, seconds: float) -> Call:
        audio = np.resize(_speech(self.sample_rate), round(seconds * self.sample_rate))
        return Condition(self.chain, self.packet_ms).call(audio, self.sample_rate, np.random.default_rng(0))


_VARIED = {
    **{f"{length:g} ms packets": Traffic(packet_ms=length) for length in (2.5, 10, 60, 120)},
    **{f"{share:.0%} loss": Traffic(loss=share) for share in (0, 0.3, 0.7)},
}
_TWO_SIDED = {"8 kHz": Traffic(8000), "48 kHz": Traffic(48000)} | {
    row: _VARIED[row] for row in ("2.5 ms packets", "120 ms packets", "70% loss")
}


@cache
def _speech(sample_rate: int) -> Pcm:
    return as_pcm(
        bundled_speech() if sample_rate == MODEL_RATE else resample(bundled_speech(), MODEL_RATE, sample_rate)
    )


def stream_table(name: str, backend: str, size: Size) -> Table:
    model, usual = load_as(Concealer, name, backend), Traffic().call(size.call_seconds)
    rows = {
        f"{each.backend}, {rate / 1000:g} kHz": (partial(streamed, each), Traffic(rate).call(size.call_seconds))
        for each in _on_each_backend(name)
        for rate in (8000, MODEL_RATE, 44100, 48000)
    }
    rows |= {row: (partial(streamed, model), traffic.call(size.call_seconds)) for row, traffic in _VARIED.items()}
    rows["next_packet"] = partial(streamed, model, next_packet=True), usual
    rows |= {f"{ms} ms look-ahead": (partial(streamed, model, lookahead_ms=ms), usual) for ms in (20, 100)}
    on_numpy, full_band = load_as(Concealer, name, "numpy"), Traffic(48000).call(size.call_seconds)
    rows["numpy, 48 kHz, next_packet"] = partial(streamed, on_numpy, next_packet=True), full_band
    rows["numpy, 48 kHz, 20 ms look-ahead"] = partial(streamed, on_numpy, lookahead_ms=20), full_band
    for way, two_sided in (("push", pushed), ("model.repair", repaired)):
        rows[way] = partial(two_sided, model), usual
        rows |= {
            f"{way}, {row}": (partial(two_sided, model), traffic.call(size.call_seconds))
            for row, traffic in _TWO_SIDED.items()
        }
    table = {}
    for row, (play, call) in rows.items():
        cpu_us = np.min([np.asarray(play(call).cpu_us) for _ in range(_ROUNDS)], axis=0)
        cost = PacketCost.of(cpu_us, call.lost)
        table[row] = {"received, us": cost.received_us, "lost, us": cost.lost_us, **_overall(cpu_us, size)}
    return table


def _on_each_backend(name: str) -> Iterator[Concealer]:
    for backend in BACKENDS:
        try:
            yield load_as(Concealer, name, backend)
        except (MissingExtraError, ModelError):  # Not installed, or the model has no graph for it.
            continue


def receiver_table(name: str, backend: str, size: Size) -> Table:
    """Each row has the rate of its traffic and the rate that is pulled."""
    model, telephone = load_as(Concealer, name, backend), PCMU.sample_rate
    rows = {"PCMU": (Traffic(telephone), telephone), "PCMU, played at 48 kHz": (Traffic(telephone), 48000)}
    rows |= {f"L16, {rate / 1000:g} kHz": (Traffic(rate), rate) for rate in (MODEL_RATE, 48000)}
    rows |= {f"PCMU, {row}": (replace(traffic, sample_rate=telephone), telephone) for row, traffic in _VARIED.items()}

    def figures(call: Call, sent: Sequence[bytes | None], rate: int, codecs: Mapping[int, Codec]) -> Figures:
        rounds = [cpu_times_us(receiver_steps(Receiver(model, rate, codecs), call, sent)) for _ in range(_ROUNDS)]
        cpu_us = np.min(rounds, 0)
        return {"mean, us": float(cpu_us.mean()), **_overall(cpu_us, size)}

    table = {}
    for row, (traffic, rate) in rows.items():
        call = traffic.call(size.call_seconds)
        table[row] = figures(call, list(datagrams(call)), rate, {L16_TYPE: l16(traffic.sample_rate)})
    for sender in (SENDERS[codec] for codec in ("g722", "opus", "opus-fec")):
        call, codecs = Traffic().call(size.call_seconds), {sender.sdp.payload_type: sender.new_codec()}
        table[sender.title] = figures(call, sender.datagrams(call.audio), call.sample_rate, codecs)
    return table


def _overall(cpu_us: Floats, size: Size) -> Figures:
    """Where a call's time is shared among packets, none of them is the worst."""
    worst_us = None if np.isnan(cpu_us).any() else float(cpu_us.max())
    total_us = float(np.nansum(cpu_us))
    return {"worst, us": worst_us, "x real time": size.call_seconds * 1e6 / total_us if total_us else None}


def crowd_table(name: str, backend: str, size: Size) -> Table:
    """Each row has a new process, so that memory which another freed is not used again."""
    table = {}
    for kind in ("streams", "receivers"):
        for count in size.stream_counts:
            with fresh_processes(1) as pool:
                table[f"{kind}: {count}"] = pool.submit(
                    _crowd, name, backend, kind == "receivers", count, size
                ).result()
    return table


def _crowd(name: str, backend: str, over_rtp: bool, count: int, size: Size) -> Figures:
    """Calls that share a model take turns on one thread, each with losses of its own."""
    model = load_as(Concealer, name, backend)
    traffic = Traffic(PCMU.sample_rate if over_rtp else MODEL_RATE)
    call_seconds = max(_CROWD_SECONDS, size.call_seconds / count)
    packets = int(call_seconds * 1000 / traffic.packet_ms)
    call = traffic.call(count * call_seconds)
    length = len(call.audio) // len(call.lost)
    sent = list(datagrams(call)) if over_rtp else [None if lost else call.audio[a:b] for a, b, lost in call.packets]
    play: Callable[..., None] = push_and_pull if over_rtp else _process_or_conceal

    def run(callers: int) -> list[Any]:
        players: list[Any] = [Receiver(model) if over_rtp else model.stream() for _ in range(callers)]
        for turn in range(packets):
            for index, player in enumerate(players):
                play(player, sent[index * packets + turn], length)
        return players

    run(1)
    before = resident_megabytes()
    with Stopwatch() as cpu:
        players = run(count)
    seconds, after = cpu.seconds, resident_megabytes()
    return {
        "mean, us": seconds * 1e6 / count / packets,
        "% of a core": 100 * seconds / call_seconds,
        "kB each": 1000 * (after - before) / len(players) if after and before and count >= _WEIGHED_CALLS else None,
    }


def _process_or_conceal(stream: Stream, packet: Pcm | None, samples: int) -> None:
    if packet is None:
        stream.conceal(samples)
    else:
        stream.process(packet)
