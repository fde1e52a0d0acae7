"""Baselines, peers and models, as the benchmarks play them."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from concealnet.dsp.concordance import ccc
from concealnet.dsp.pcm import as_float32
from concealnet.errors import InputError
from concealnet_benchmarks.harness.call import Call, Playout, UnavailableError, as_pcm
from concealnet_benchmarks.peers.baselines import BASELINES
from concealnet_benchmarks.peers.opus import Opus
from concealnet_benchmarks.peers.spandsp import Spandsp
from concealnet_benchmarks.peers.splicing import spliced
from concealnet_benchmarks.quality import MODES
from concealnet_benchmarks.quality.systems import Lineup, load_systems
from concealnet_data.audio.reading import resample
from concealnet_data.tables.traces import packet_count

DEEP_LIBOPUS = os.environ.get("CONCEALNET_TEST_LIBOPUS")


def installed(peer):
    try:
        return peer()
    except UnavailableError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("drop", [30, 40, 70, 90]),
        ("zero", [0, 0, 30, 40, 0, 0, 70, 90, 0]),
        ("repeat", [0, 0, 30, 40, 30, 40, 70, 90, 70]),
        ("linear", [10, 20, 30, 40, 50, 60, 70, 90, 45]),
    ],
)
def test_baselines(name, expected):
    call = Call(np.array([1, 1, 30, 40, 1, 1, 70, 90, 1], np.int16), 2000, 1, np.array([1, 0, 1, 0, 1], bool))
    assert BASELINES[name](call).audio.tolist() == expected


@pytest.mark.parametrize(
    "name",
    [
        "zero",
        "repeat",
        "linear",
        "spandsp",
        "default",
        "default+20ms",
        "default+next",
        "default+push",
        "default+offline",
    ],
)
def test_a_system_stays_in_step_and_never_sees_lost_audio(lossy_call, name):
    systems = load_systems(Lineup())
    if name in systems.missing:
        pytest.skip(systems.missing[name])
    played = systems.play[name](lossy_call).audio
    clear = np.convolve(lossy_call.lost_samples, np.ones(161), "same") == 0
    np.testing.assert_array_equal(played[clear], lossy_call.audio[clear])
    other = replace(lossy_call, audio=np.where(lossy_call.lost_samples, np.int16(9999), lossy_call.audio))
    np.testing.assert_array_equal(systems.play[name](other).audio, played)


def test_only_two_sided_modes_use_what_follows_a_gap(lossy_call):
    flipped = lossy_call.audio.copy()
    flipped[3520:] //= -2
    unaffected = {
        name: np.array_equal(play(lossy_call).audio[:3520], play(replace(lossy_call, audio=flipped)).audio[:3520])
        for name, play in load_systems(Lineup(peers=())).play.items()
    }
    assert unaffected == {name: name == "default" for name in unaffected}
    assert len(unaffected) == len(MODES)


def test_spandsp_carries_a_tone_on():
    tone = (8000 * np.sin(2 * np.pi * np.arange(1600) / 50)).astype(np.int16)
    played = installed(Spandsp)(Call(tone, 8000, 10, np.arange(20) == 10)).audio
    assert ccc(tone[800:880], played[800:880]) > 0.95


@pytest.mark.parametrize("packet_ms", [10, 20, 30, 60])
def test_opus_loses_the_same_samples_as_the_others(pcm, packet_ms):
    opus, packets, size = installed(Opus), packet_count(len(pcm), 16000, packet_ms), packet_ms * 16
    whole = opus(Call(pcm, 16000, packet_ms, np.zeros(packets, bool)))
    assert ccc(pcm, whole.audio) > 0.98
    assert len(whole.cpu_us) == packets
    lossy = opus(Call(pcm, 16000, packet_ms, np.arange(packets) == 3200 // size))
    first_change = np.flatnonzero(lossy.audio != whole.audio)[0] - 3200 // size * size
    assert 0 <= first_change <= 16  # The decoder's own resampler holds back under a millisecond.


@pytest.mark.parametrize("rate", [16000, 48000])
def test_fec_recovers_a_gaps_last_frame_from_the_next_packet(pcm, rate):
    audio = as_pcm(resample(as_float32(pcm), 16000, rate))
    call = Call(audio, rate, 20, np.arange(101) % 5 == 3)
    plain, with_fec = (installed(partial(Opus, fec=fec))(call).audio[call.lost_samples] for fec in (False, True))
    assert ccc(audio[call.lost_samples], with_fec) > 0.9 > ccc(audio[call.lost_samples], plain) + 0.2


def test_splicing_keeps_a_codecs_gaps_and_nothing_else():
    call = Call(np.full(1600, 1600, np.int16), 16000, 20, np.arange(5) == 2)
    played = spliced(lambda call: Playout(np.zeros(1600, np.int16)), call).audio
    np.testing.assert_array_equal(played, np.interp(np.arange(1600), [480, 640, 959, 1119], [1600, 0, 0, 1600]))


def test_opus_says_what_it_cannot_carry(pcm):
    with pytest.raises(UnavailableError, match=r"6\.25 ms"):
        installed(Opus)(Call(pcm, 16000, 6.25, np.zeros(321, bool)))


def test_classic_concealment_never_passes_for_deep(lossy_call):
    classic = installed(Opus)(lossy_call).audio
    systems = load_systems(Lineup())
    if "opus-deep" in systems.play:
        assert not np.array_equal(systems.play["opus-deep"](lossy_call).audio, classic)
    else:
        assert "has no deep PLC" in systems.missing["opus-deep"]


@pytest.mark.skipif(not DEEP_LIBOPUS, reason="set CONCEALNET_TEST_LIBOPUS to a libopus that has deep PLC")
def test_deep_plc_differs_only_from_the_first_loss(lossy_call):
    classic, deep = (Opus(Path(DEEP_LIBOPUS), deep)(lossy_call).audio for deep in (False, True))
    assert 3200 <= np.flatnonzero(classic != deep)[0] < 3520


def test_a_wrong_library_path_is_the_users_mistake(tmp_path):
    with pytest.raises(InputError, match="cannot use libopus"):
        load_systems(Lineup(libopus=tmp_path / "libopus.so"))
