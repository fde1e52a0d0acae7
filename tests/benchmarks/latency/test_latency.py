"""What is counted and reported. How fast anything is, is for the benchmark itself to say."""

from dataclasses import replace

import numpy as np
import pytest

import concealnet
from backends import load_or_skip
from concealnet.errors import InputError
from concealnet_benchmarks.harness.call import Call
from concealnet_benchmarks.harness.timing import paced_times_us
from concealnet_benchmarks.latency.frames import Loop, Spread, in_frames, tight_loop
from concealnet_benchmarks.latency.measure import measure_latency
from concealnet_benchmarks.latency.table import format_latency


@pytest.fixture(scope="module")
def latency():
    return measure_latency("default", ["numpy"], seconds=1)


def test_frames_are_sorted_by_kind(pcm):
    frames = in_frames(Call(pcm[:1600], 16000, 25, np.array([0, 1, 0, 1], bool)))
    counts = {kind: spread.count for kind, spread in tight_loop(concealnet.load(), frames).frames.items()}
    assert counts == {"received": 8, "first_lost": 2, "later_lost": 6}


def test_a_slow_frame_makes_the_next_one_late(monkeypatch):
    now = [0.0]

    def wait(seconds):
        now[0] += seconds

    monkeypatch.setattr("time.perf_counter", lambda: now[0])
    monkeypatch.setattr("time.sleep", wait)
    took, ended = paced_times_us([lambda cost=cost: wait(cost / 1e6) for cost in (1, 25, 1, 1, 1)], period_us=10)
    assert took == pytest.approx([1, 25, 1, 1, 1])
    assert ended == pytest.approx([1, 25, 16, 7, 1])


def test_every_part_is_measured(latency):
    (variant,) = latency.variants
    assert (variant.backend, variant.tight.frame_count, variant.paced.frame_count) == ("numpy", 640, 160)
    assert list(variant.stream_overhead_us) == ["received", "first_lost", "later_lost"]
    assert variant.bare_call_us.keys() == {"onset", "stride"}
    assert (variant.deep_plc_packet_cpu is None) == ("opus-deep" in latency.missing)


@pytest.mark.parametrize(
    ("missed", "typical_us", "verdict"),
    [(1, 50, "keeps up"), (2, 9000, "does NOT keep up"), (2, 50, "other work that holds the core")],
)
def test_the_verdict(latency, missed, typical_us, verdict):
    paced = Loop({"received": Spread(100, typical_us, 9000, 9000)}, missed, typical_us)
    variant = replace(latency.variants[0], paced=paced, keeps_up=paced.keeps_up)
    text = format_latency(replace(latency, variants=[variant]))
    assert verdict in text
    assert ("other work" in text) == ("other work" in verdict)


def test_the_native_stream_is_timed_whole():
    load_or_skip("default", "native")
    latency = measure_latency("default", ["native"], seconds=1)
    assert latency.variants[0].stream_overhead_us == {}
    assert "first lost" in format_latency(latency)
    assert "native int8, push" in format_latency(latency)


def test_an_endless_run_is_refused():
    with pytest.raises(InputError, match="from 1 to 600 seconds"):
        measure_latency("default", seconds=float("inf"))
