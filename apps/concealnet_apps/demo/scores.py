"""Streams the demo's clip through loss, and scores and times it as the benchmarks do."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from concealnet import Concealer
from concealnet.dsp.pcm import MODEL_RATE, Pcm
from concealnet.errors import InputError
from concealnet.loading import load_as
from concealnet_benchmarks.harness import USUAL_METRICS
from concealnet_benchmarks.harness.call import Call, as_pcm
from concealnet_benchmarks.harness.machine import describe_machine
from concealnet_benchmarks.harness.metrics import MAX_SECONDS, METRICS, MIN_SECONDS
from concealnet_benchmarks.harness.playback import streamed
from concealnet_benchmarks.harness.tables import aligned, figure, microseconds
from concealnet_benchmarks.harness.timing import PacketCost
from concealnet_benchmarks.latency.frames import Spread, in_frames, tight_loop
from concealnet_data.audio.reading import bundled_speech, read_mono
from concealnet_data.corpora.corpus import duration_seconds
from concealnet_data.simulation.packet_loss import LossPattern

_LOOKAHEAD_MS = 20
DAMAGED, CONCEALED = "Damaged", "Concealed"
Takes = dict[str, tuple[str, Pcm]]  # a note and the audio, by title


@dataclass(frozen=True)
class Demo:
    source: str
    seconds: float
    model: str
    backend: str
    precision: str
    packet_ms: float
    packets: int
    lost_packets: int
    metrics: list[str]
    uninstalled: list[str]  # titles of the metrics that need another extra
    scores: dict[str, dict[str, float | None]]  # by take, then by metric
    cpu: PacketCost
    core_share: float
    frames: dict[str, Spread]


def score_demo(recording: Path | None, model_name: str, backend: str, loss: LossPattern) -> tuple[Demo, Call, Takes]:
    model = load_as(Concealer, model_name, backend)
    source, call = _call(recording, loss)
    ahead = streamed(model, call, _LOOKAHEAD_MS)  # First, so that the timed run finds everything loaded.
    live = streamed(model, call)
    takes = {
        DAMAGED: ("silence in each gap", call.zero_filled),
        CONCEALED: ("live, with no delay", live.audio),
        "With look-ahead": (f"live, {_LOOKAHEAD_MS} ms late", ahead.audio),
    }
    metrics = [name for name in USUAL_METRICS if METRICS[name].installed]
    seconds, cpu_us = len(call.audio) / MODEL_RATE, np.asarray(live.cpu_us)
    demo = Demo(
        source=source,
        seconds=seconds,
        model=model_name,
        backend=model.backend,
        precision=model.precision,
        packet_ms=call.packet_ms,
        packets=len(call.lost),
        lost_packets=int(call.lost.sum()),
        metrics=metrics,
        uninstalled=[METRICS[name].title for name in USUAL_METRICS if name not in metrics],
        cpu=PacketCost.of(cpu_us, call.lost),
        core_share=float(cpu_us.sum()) / 1e6 / seconds,
        frames=tight_loop(model, in_frames(call)).frames,
        scores={
            title: {name: _number(METRICS[name].score(call, audio)) for name in metrics}
            for title, (_, audio) in takes.items()
        },
    )
    return demo, call, takes


def page_values() -> dict[str, object]:
    """What a page needs to show the scores."""
    return {"machine": describe_machine(), "metrics": METRICS, "figure": figure, "microseconds": microseconds}


def format_demo(demo: Demo) -> str:
    rows = [["", *(METRICS[name].title for name in demo.metrics)]]
    for title, scores in demo.scores.items():
        rows.append([title, *(figure(scores[name], METRICS[name].decimals) for name in demo.metrics)])
    return (
        f"Lost {demo.lost_packets} of {demo.packets} packets in {demo.seconds:.1f} s of {demo.source}.\n"
        f"{aligned(rows)}\n"
        f"CPU time on {demo.backend} ({demo.precision}): {microseconds(demo.cpu.lost_us)} us for a lost packet, "
        f"{microseconds(demo.cpu.received_us)} us for a received one."
    )


def _call(recording: Path | None, loss: LossPattern) -> tuple[str, Call]:
    if recording is None:
        source, audio = "synthetic speech", bundled_speech()
    else:
        seconds = duration_seconds(recording)
        if seconds < MIN_SECONDS:
            raise InputError(f"{recording} lasts {seconds:.2f} s, but the demo needs {MIN_SECONDS} s or more")
        source = recording.name + (f" (the start of its {seconds:.0f} s)" if seconds > MAX_SECONDS else "")
        audio = read_mono(recording, seconds=MAX_SECONDS)
    return source, Call(as_pcm(audio), MODEL_RATE, loss.packet_ms, loss.packets(len(audio), MODEL_RATE))


def _number(score: float) -> float | None:
    return None if math.isnan(score) else score
