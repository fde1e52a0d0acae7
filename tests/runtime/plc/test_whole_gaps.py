"""Gaps whose both sides are known."""

from itertools import pairwise

import numpy as np
import pytest

from concealnet.dsp.concordance import ccc
from concealnet.plc.concealer import play_through
from concealnet_data.audio.reading import resample
from concealnet_data.simulation.markov import MarkovLoss


def tone(rate, *hertz):
    time = np.arange(rate) / rate
    return sum(np.sin(2 * np.pi * one * time + one) for one in hertz) * 0.25 / len(hertz)


def level_db(audio):
    return 10 * np.log10(np.mean(np.square(audio)) + 1e-20)


def between(model, before, n, after, rate=16000):
    stream = model.stream(rate)
    stream.process(before)
    return stream.conceal(n, next_packet=after)


def gaps_of_20_ms(rate):
    return np.arange(rate) / rate % 0.1083 > 0.0883


def test_a_sound_that_stopped_does_not_carry_on_through_a_burst(default):
    buzz = tone(16000, 150, 300, 450, 600)
    stopped, going_on = (between(default, buzz[:4000], 2560, buzz[6560:6880] * gain) for gain in (0.001, 1))
    assert level_db(stopped[1000:1600]) < level_db(going_on[1000:1600]) - 3


@pytest.mark.parametrize("n", [320, 960])
def test_a_gliding_voice_is_followed_in_phase(default, n):
    turns = np.cumsum(np.linspace(120, 200, 8000)) / 16000
    voice = sum(np.sin(2 * np.pi * harmonic * turns) / harmonic for harmonic in range(1, 9)) * 0.2
    assert ccc(voice[4000 : 4000 + n], between(default, voice[:4000], n, voice[4000 + n :][:320])) > 0.85


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 44100, 48000])
def test_gaps_of_any_length_join_both_sides(default, rate):
    audio, start = tone(rate, 220, 440), rate // 10
    for n in [1, *np.geomspace(rate // 250, rate * 0.6, 14).astype(int)]:
        stream = default.stream(rate)
        after = audio[start + n :][: rate // 50]
        parts = stream.process(audio[:start]), stream.conceal(n, next_packet=after), stream.process(after)
        assert np.abs(np.diff(np.concatenate(parts))).max() < 1.6 * np.abs(np.diff(audio)).max(), n


@pytest.mark.parametrize("rate", [16000, 48000])
@pytest.mark.parametrize("way", ["live", "look-ahead", "repair"])
def test_nothing_peaks_far_above_the_real_audio(default, rate, way):
    sawtooth = (np.arange(rate) * 220 / rate % 1 - 0.5) / 2
    for sound in (tone(rate, 7900), tone(rate, 3400), sawtooth, np.sign(sawtooth) / 4, np.full(rate, 0.25)):
        if way == "repair":
            output = default.repair(sound, gaps_of_20_ms(rate), rate)
        else:
            output = play_through(default.stream(rate, 20 * (way == "look-ahead")), sound, gaps_of_20_ms(rate))
        assert np.abs(output).max() < 1.11 * np.abs(sound).max()


@pytest.mark.parametrize("rate", [8000, 16000, 48000])
def test_a_constant_offset_gets_no_tick(default, rate):
    offset, lost = np.full(rate, 0.25), gaps_of_20_ms(rate)
    for output in (default.repair(offset, lost, rate), play_through(default.stream(rate, 20), offset, lost)):
        assert np.abs(np.diff(output)).max() < 0.01


def test_the_high_band_goes_over_from_one_side_to_the_other(default):
    def level_around(audio, hertz):
        spectrum = np.fft.rfft(audio * np.hanning(len(audio)))
        return level_db(np.abs(spectrum[np.abs(np.fft.rfftfreq(len(audio), 1 / 48000) - hertz) < 500]))

    hiss = np.random.default_rng(0).normal(0, 0.02, 48000)
    hiss = resample(resample(hiss, 48000, 14000), 14000, 48000)
    before, after = hiss[:4800] + tone(48000, 10000)[:4800] / 10, hiss[9600:10560] + tone(48000, 14000)[:960] / 10
    first, last = np.split(between(default, before, 1920, after, 48000), 2)
    assert level_around(first, 10000) > level_around(first, 14000) + 3
    assert level_around(last, 14000) > level_around(last, 10000) + 3


def test_steady_noise_does_not_flutter(default):
    hiss = np.random.default_rng(0).normal(0, 0.05, 192000).astype(np.float32)
    lost = np.roll(np.arange(len(hiss)) % 3200 < 1280, 960)
    gaps = default.repair(hiss, lost)[lost].reshape(-1, 20, 64)
    levels_db = 10 * np.log10(np.square(gaps).mean((0, 2)) / 0.05**2)
    assert np.abs(levels_db[2:-2]).max() < 2
    assert -6 < levels_db.min() <= levels_db.max() < 2  # It dips at the edges.


@pytest.mark.parametrize("seed", range(4))
def test_how_a_recording_is_cut_into_blocks_changes_nothing(fastest, pcm, seed):
    rng, audio = np.random.default_rng(seed), pcm[:32000]
    lost = MarkovLoss(0.85, 0.6).samples(len(audio), 250, rng)
    lost[8000:14000] = True
    repairer, cuts = fastest.repairer(), np.sort(rng.integers(len(audio), size=60))
    parts = [repairer.feed(audio[a:b], lost[a:b]) for a, b in pairwise([0, *cuts, len(audio)])]
    assert [len(part) for part in parts] == np.diff([0, *cuts, len(audio)]).tolist()
    output = np.concatenate([*parts, repairer.flush()])[repairer.delay_samples :]
    np.testing.assert_array_equal(output, fastest.repair(audio, lost))
