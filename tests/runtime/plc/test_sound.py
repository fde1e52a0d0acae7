"""What concealment sounds like, on speech and on everything else that a line carries."""

import numpy as np
import pytest

from concealnet.dsp.concordance import ccc
from concealnet.plc.concealer import play_through
from concealnet.plc.repairer import runs
from concealnet_data.audio.reading import resample
from concealnet_data.simulation.markov import MarkovLoss

TIME = np.arange(16000) / 16000


def tone(*hertz):
    return sum(np.sin(2 * np.pi * one * TIME + one) for one in hertz) * 0.5 / len(hertz)


def loudest(audio, window=320):
    return np.sqrt(np.convolve(np.square(audio, dtype=float), np.ones(window) / window, "valid").max())


@pytest.fixture(scope="module")
def sounds(speech):
    return {
        "speech": speech[:16000],
        "clipped": np.clip(speech[:16000] * 30, -1, 1),
        "very quiet": speech[:16000] * 1e-4,
        "hum": tone(50),
        "tone": tone(440),
        "whistle": tone(7000),
        "dtmf": tone(697, 1209),
        "chord": tone(262, 330, 392, 523),
        "square": np.sign(tone(200)),
        "offset": np.full(16000, 0.3),
        "clicks": (np.arange(16000) % 700 == 0) * 0.9,
        "noise": np.random.default_rng(0).uniform(-1, 1, 16000),
    }


@pytest.mark.parametrize("rate", [16000, 8000, 48000])
def test_a_long_gap_fades_out_and_is_never_louder(fastest, sounds, rate):
    for kind, sound in sounds.items():
        for end in (3000, 7777, 12345):
            before = resample(sound[:end].astype(np.float32), 16000, rate) if rate != 16000 else sound[:end]
            stream = fastest.stream(rate)
            stream.process(before)
            gap = stream.conceal(rate)
            assert np.abs(gap).max() <= 1, kind
            assert loudest(gap, rate // 50) <= 1.12 * loudest(before[-rate // 20 :], rate // 160), kind
            assert not gap[rate // 2 :].any(), kind


@pytest.mark.parametrize("rate", [16000, 44100])
def test_silence_stays_silent(model, rate):
    lost = MarkovLoss(0.5, 0.5).samples(8000, 320, np.random.default_rng(0))
    assert not model.repair(np.zeros(8000, np.float32), lost, rate).any()


@pytest.mark.parametrize("lookahead_ms", [0, 20])
@pytest.mark.parametrize("kind", ["hum", "tone", "dtmf", "chord", "offset"])
def test_smooth_sounds_get_no_click(default, sounds, kind, lookahead_ms):
    audio, lost = sounds[kind], np.arange(16000) % 1730 > 1409
    output = play_through(default.stream(lookahead_ms=lookahead_ms), audio, lost)
    assert np.abs(np.diff(output)).max() < 1.5 * np.abs(np.diff(audio)).max() + 0.04


@pytest.mark.parametrize("hertz", [100, 233, 440, 700])
def test_a_tone_carries_on_in_phase(default, hertz):
    audio, stream = tone(hertz), default.stream()
    stream.process(audio[:4000])
    assert ccc(audio[4000:4320], stream.conceal(320)) > 0.8


def test_speech_is_followed_and_both_sides_help(model, speech):
    lost = MarkovLoss(0.1, 0.8).samples(len(speech), 320, np.random.default_rng(0))
    live, late, offline = (
        ccc(speech[lost], play_through(model.stream(16000, ms), speech, lost)[lost]) for ms in (0, 20, 100)
    )
    assert 0.35 < live < min(late, offline)


def test_the_next_packet_helps_without_delay(fastest, speech):
    lost = MarkovLoss(0.1, 0.8).samples(len(speech), 320, np.random.default_rng(0))
    stream, output = fastest.stream(), np.empty_like(speech)
    for start, stop, is_lost in runs(lost):
        if is_lost:
            stream.conceal(stop - start, output[start:stop], next_packet=speech[stop : stop + 320])
        else:
            stream.process(speech[start:stop], output[start:stop])
    live = play_through(fastest.stream(), speech, lost)
    np.testing.assert_array_equal(output[~lost], speech[~lost])
    assert ccc(speech[lost], output[lost]) > ccc(speech[lost], live[lost]) + 0.1


@pytest.mark.parametrize("lookahead_ms", [0, 7, 40])
def test_a_promised_packet_that_never_comes_is_concealed_too(default, lookahead_ms):
    audio, stream = tone(200), default.stream(lookahead_ms=lookahead_ms)
    parts = [stream.process(audio[:4000]), stream.conceal(320, next_packet=audio[4320:4640]), stream.conceal(320)]
    output = np.concatenate([*parts, stream.process(audio[4640:6000]), stream.flush()])[stream.delay_samples :]
    assert ccc(audio[4000:4640], output[4000:4640]) > 0.8
    assert stream.stats.gaps == 1


@pytest.mark.parametrize("rate", [24000, 44100, 48000])
def test_the_band_above_8_khz_does_not_drop_out(default, rate):
    def high_level(audio):
        spectrum = np.abs(np.fft.rfft(audio * np.hanning(len(audio))))
        return np.linalg.norm(spectrum[np.fft.rfftfreq(len(audio), 1 / rate) > 9000])

    hiss = np.random.default_rng(0).normal(0, 0.05, rate // 2)
    lost = np.arange(len(hiss)) // (rate // 50) == 10
    for output in (play_through(default.stream(rate), hiss, lost), default.repair(hiss, lost, rate)):
        assert 0.5 < high_level(output[lost]) / high_level(hiss[lost]) < 1.4


def test_steady_noise_keeps_its_spectrum_through_a_long_gap(default):
    hiss = np.random.default_rng(0).normal(0, 0.05, 64000).astype(np.float32)
    lost = np.arange(len(hiss)) % 3200 >= 1920
    late = play_through(default.stream(), hiss, lost).reshape(-1, 3200)[:, -640:]
    bands = np.square(np.abs(np.fft.rfft(late)))[:, :320].reshape(-1, 8, 40).mean((0, 2))
    assert np.abs(10 * np.log10(bands / (640 * 0.05**2))).max() < 4


def test_steady_noise_does_not_flutter(default):
    hiss = np.random.default_rng(0).normal(0, 0.05, 128000).astype(np.float32)
    lost = np.arange(len(hiss)) % 3200 >= 1920
    gaps = play_through(default.stream(), hiss, lost).reshape(-1, 3200)[:, -1216:]
    levels_db = 10 * np.log10(np.square(gaps).reshape(len(gaps), -1, 64).mean((0, 2)))
    assert np.ptp(levels_db) < 3.5
