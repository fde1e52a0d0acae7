import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from concealnet.dsp.pcm import as_float32
from concealnet_benchmarks.harness import USUAL_METRICS, metrics
from concealnet_benchmarks.harness.call import Call, Playout, as_pcm
from concealnet_benchmarks.harness.intervals import estimate
from concealnet_benchmarks.harness.metrics import METRICS
from concealnet_benchmarks.harness.plcmos import Plcmos
from concealnet_benchmarks.harness.timing import PacketCost
from concealnet_benchmarks.peers.baselines import zero_fill
from concealnet_data.audio.reading import bundled_speech, resample


@pytest.mark.parametrize(("name", "best"), [("pesq", 4.644), ("stoi", 1), ("ccc", 1), ("ccc-lost", 1)])
def test_the_original_gets_the_top_score(lossy_call, name, best):
    assert METRICS[name].score(lossy_call, lossy_call.audio) == pytest.approx(best, abs=1e-3)


def test_narrow_band_pesq_has_its_own_scale(lossy_call):
    call = replace(lossy_call, audio=lossy_call.audio[::2], sample_rate=8000)
    assert METRICS["pesq"].score(call, call.audio) == pytest.approx(4.549, abs=1e-3)


@pytest.mark.parametrize("name", USUAL_METRICS)
def test_damage_lowers_a_score_and_silence_sent_has_none(lossy_call, name):
    score, silence = METRICS[name].score, np.zeros_like(lossy_call.audio)
    damaged = score(lossy_call, zero_fill(lossy_call.audio, lossy_call.lost_samples))
    assert score(lossy_call, lossy_call.audio) > damaged
    assert math.isfinite(score(lossy_call, silence))
    assert math.isnan(score(replace(lossy_call, audio=silence), silence))


def test_full_band_speech_is_scored_at_16_khz(lossy_call):
    wide = replace(lossy_call, audio=as_pcm(resample(as_float32(lossy_call.audio), 16000, 48000)), sample_rate=48000)
    expected = METRICS["pesq"].score(lossy_call, lossy_call.zero_filled)
    assert METRICS["pesq"].score(wide, wide.zero_filled) == pytest.approx(expected, abs=0.1)


def test_the_high_band_distance_hears_only_that_band_and_only_the_gaps():
    noise = np.random.default_rng(0).normal(0, 2000, 48000).astype(np.int16)
    call, score = Call(noise, 48000, 20, np.isin(np.arange(50), range(20, 30))), METRICS["high-band"].score
    hum = (4000 * np.sin(np.arange(48000) / 5)).astype(np.int16)
    assert score(call, noise // 2) == pytest.approx(6.02, abs=0.01)
    assert score(call, np.where(np.arange(48000) < 18000, 0, noise + hum)) == pytest.approx(0, abs=0.01)
    assert score(call, np.zeros_like(noise)) == pytest.approx(10 * np.log10(12 * 2000**2), abs=0.5)


def test_word_errors_are_counted_against_the_originals_transcript(monkeypatch, lossy_call):
    words = {32050: "a b c d", 3: "a x c", 4: "z " * 99, 5: ""}
    monkeypatch.setattr(metrics, "_transcript", lambda pcm, rate: words[len(pcm) // 2])
    shorter = [Playout(np.ones(length, np.int16), aligned=False) for length in (3, 4, 5)]
    assert [METRICS["wer"].of(lossy_call, playout) for playout in shorter] == [50, 100, 100]
    assert math.isnan(METRICS["pesq"].of(lossy_call, shorter[0]))


@pytest.mark.slow
def test_the_recogniser_hears_speech_and_misses_what_is_left_out():
    """It is downloaded at its first use."""
    call = Call(as_pcm(bundled_speech()[:128000]), 16000, 20, np.arange(400) >= 200)
    assert METRICS["wer"].score(call, call.audio // 2) < 15
    assert 30 < METRICS["wer"].score(call, call.audio[:64000]) < 70
    assert METRICS["wer"].score(call, call.audio[:0]) == 100


def test_the_cut_graph_gives_speechmos_its_own_score(pcm):
    audio, quick = as_float32(pcm[:16000]), Plcmos()
    from speechmos import plcmos  # Only now that onnxruntime's telemetry is off.

    np.random.seed(5)  # noqa: NPY002
    assert quick(audio, 5) == pytest.approx(plcmos.run(audio, 16000)["plcmos"], abs=1e-5)


@pytest.mark.parametrize("speakers", ["abcdef", "aaaaaa"])
def test_independent_clips_get_students_interval(speakers):
    values = np.array([0.1, 0.4, -0.2, 0.3, 0.9, 0.0])
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    result = estimate(values, list(speakers))
    assert (result.mean, result.half_width) == pytest.approx(((low + high) / 2, (high - low) / 2))


def test_more_of_the_same_speakers_does_not_narrow_the_interval():
    values = np.array([0.1, 0.4, -0.2])
    assert estimate(np.tile(values, 5), list("abc" * 5)).half_width == pytest.approx(
        estimate(values, list("abc")).half_width
    )
    assert estimate(values[:1], ["a"]).half_width is None


def test_costs_are_told_apart_by_the_packets_fate():
    lost = np.array([True, False, True, False])
    assert PacketCost.of(np.array([100.0, 2, 300, 4]), lost) == PacketCost(200, 3)
    assert PacketCost.of(np.array([5, np.nan, 5, np.nan]), lost) == PacketCost(5, None)
