import tracemalloc

import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d

from concealnet_apps.repair.detection.recording import detect_gaps
from concealnet_benchmarks.detection.codings import CODINGS
from concealnet_benchmarks.detection.sounds import SOUNDS, gated
from concealnet_benchmarks.harness.call import UnavailableError, as_pcm
from concealnet_data.audio.reading import bundled_speech
from concealnet_data.simulation.markov import MarkovLoss
from concealnet_data.tables.traces import lost_samples
from rtp_calls import speech

EXACT = ["16-bit, 16 kHz", "mu-law, 8 kHz", "A-law, 8 kHz"]
BLURRED = [name for name in CODINGS if name.startswith(("resampled", "dithered", "MP3", "AAC", "Opus"))]


def detected(audio, coding=None, rate=8000, blocks=1):
    """One flag for each sample of `audio`."""
    rate, store = CODINGS[coding] if coding else (rate, lambda audio, rate: (audio / 32768, rate))
    stored, stored_rate = store(audio, rate)
    (spans,) = detect_gaps(np.array_split(stored[:, None].astype(float), blocks), stored_rate, 1)
    return lost_samples(np.rint(spans * rate / stored_rate).astype(int), 0, len(audio))


def loud(audio, rate):
    return uniform_filter1d(np.abs(audio).astype(float), rate // 20) > 300


def near(lost, samples):
    return np.convolve(lost, np.ones(2 * samples + 1), "same") > 0


def random_loss(audio, packet, chain=(0.5, 0.9), seed=0):
    lost = MarkovLoss(*chain).samples(len(audio), packet, np.random.default_rng(seed))
    lost[-3 * packet :] = False
    return lost


@pytest.mark.parametrize("coding", EXACT)
@pytest.mark.parametrize("packet_ms", [6.25, 10, 20, 25, 60])
def test_finds_zeroed_packets_however_regular(coding, packet_ms):
    rate = CODINGS[coding][0]
    audio = speech(4, rate)
    lost = np.arange(len(audio)) // round(packet_ms * rate / 1000) % 9 == 4
    lost[-len(lost) // 10 :] = False
    found = detected(audio * ~lost, coding)
    assert found[lost & loud(audio, rate)].all()
    assert not found[~near(lost, rate // 1000)].any()


@pytest.mark.parametrize("coding", BLURRED)
def test_finds_loss_that_was_blurred_afterwards(coding):
    rate = CODINGS[coding][0]
    audio = speech(8, rate)
    lost = random_loss(audio, rate // 50)
    found = detected(audio * ~lost, coding)
    assert found[lost & loud(audio, rate)].mean() > 0.85
    assert found[~near(lost, rate // 500)].mean() < 0.01


@pytest.mark.parametrize("coding", ["16-bit, 16 kHz", "resampled, 16 to 44.1 kHz", "dithered"])
@pytest.mark.parametrize("starts", [[4800], [4800, 9011, 23456, 31003]], ids=["one", "off the grid"])
def test_finds_a_few_gaps_by_their_length(coding, starts):
    audio = speech(3, 16000)
    lost = lost_samples(np.add.outer(starts, [0, 320]), 0, len(audio))
    found = detected(audio * ~lost, coding)
    assert found[lost & loud(audio, 16000)].all()
    assert not found[~near(lost, 32)].any()


def test_finds_dropouts_of_any_length_in_a_recording_that_has_no_other_silence():
    lost = lost_samples(np.array([[4400, 4537], [6100, 6411], [8000, 8203], [20500, 20591]]), 0, 32000)
    assert np.array_equal(detected(speech(4) * ~lost), lost)


def test_finds_random_loss_in_a_steady_tone():
    tone = as_pcm(np.sin(0.3 * np.arange(32000)) / 2)
    lost = random_loss(tone, 160, (0.1, 0.9))
    assert detected(tone * ~lost)[lost].mean() > 0.9


@pytest.mark.parametrize("kind", SOUNDS)
@pytest.mark.parametrize("coding", ["16-bit, 16 kHz", "A-law, 8 kHz", "resampled, 16 to 44.1 kHz"])
def test_sounds_with_silences_of_their_own_are_left_alone(kind, coding):
    rng = np.random.default_rng(0)
    for _ in range(4):
        try:
            audio = as_pcm(SOUNDS[kind](CODINGS[coding][0], rng))
        except UnavailableError as error:
            pytest.skip(str(error))
        assert not detected(audio, coding).any()


def phrase(pitches, note_ms, rest_ms, decay=0):
    time = np.arange(8 * note_ms) / 8000
    notes = (sum(np.sin(2 * np.pi * hz * time) for hz in chord) * np.exp(-decay * time) for chord in pitches)
    return as_pcm(np.concatenate([np.pad(note / 8, (0, 8 * rest_ms)) for note in notes]))


@pytest.mark.parametrize(
    ("audio", "coding"),
    [
        (phrase([(110 * np.arange(1, 8)) * step for step in (1, 1.5, 1.26)], 220, 20, decay=4), None),
        (phrase([(131 * np.arange(1, 8)) * step for step in (1, 1.12)], 160, 40), None),
        (phrase([(697, 1209), (852, 1477), (770, 1336)], 100, 80), "AAC, 16 kHz, 32 kbit/s"),
        (phrase([(1000,)] * 2, 80, 20), None),
    ],
    ids=["three notes", "two notes", "three keys", "two beeps"],
)
def test_a_phrase_too_short_to_show_a_cadence_is_left_alone(audio, coding):
    assert not detected(audio.repeat(2) if coding else audio, coding).any()


@pytest.mark.parametrize("seed", [123, 146, 148])
def test_notes_that_only_their_equal_rests_and_attacks_give_away_are_left_alone(seed):
    assert not detected(as_pcm(SOUNDS["staccato notes"](8000, np.random.default_rng(seed)))).any()


def test_two_noisy_keys_between_words_are_left_alone():
    keys = phrase([(697, 1209), (852, 1477)], 100, 40)[:-320]
    keys = keys + np.random.default_rng(0).normal(0, 130, len(keys)) * (keys != 0)
    assert not detected(np.concatenate([speech(1), keys, speech(1)])).any()


def test_a_prompt_that_plays_in_a_loop_is_left_alone():
    prompt = np.pad(speech(4), (0, 4000))
    prompt[lost_samples(np.array([[4480, 4880], [12000, 12330], [20500, 21030]]), 0, len(prompt))] = 0
    assert not detected(prompt).any()
    assert not detected(np.tile(prompt, 12)).any()


def test_a_few_gaps_in_equally_loud_speech_are_no_notes():
    audio = np.concatenate([speech(1), speech(1.3), speech(1)])
    lost = lost_samples(np.add.outer([4480, 12480, 22880], [0, 160]), 0, len(audio))
    assert detected(audio * ~lost)[lost].all()


def test_finds_gaps_that_a_codec_has_shortened():
    audio = speech(8, 16000)
    lost = random_loss(audio, 640)
    echo = np.roll(~lost, -100) & (np.arange(len(audio)) // 16000 % 3 == 0)
    assert detected(audio * (~lost | echo), "dithered")[lost & loud(audio, 16000)].mean() > 0.95


def test_a_gate_that_shuts_only_in_the_quietest_noise_is_left_alone():
    audio = np.pad(speech(4), (8000, 0)) + np.random.default_rng(0).normal(0, 200, 40000)
    shut = 160 * np.array([[3, 4], [8, 10], [14, 15], [19, 22], [27, 28], [33, 35]])
    audio[lost_samples(shut, 0, len(audio))] = 0
    audio[-800:] = 0
    assert not detected(audio).any()


def test_a_fast_noise_gate_is_left_alone():
    rng = np.random.default_rng(0)
    for _ in range(30):
        audio = as_pcm(gated(speech(4) / 32768, 8000, rng))
        assert not detected(audio).any()


@pytest.mark.parametrize("kind", ["espeak-ng", "call-progress tones", "DTMF"])
def test_loss_in_a_call_does_not_make_its_other_silences_gaps(kind):
    other = as_pcm(SOUNDS[kind](8000, np.random.default_rng(1)))[: 3 * 8000 // 160 * 160]
    lost = random_loss(speech(8), 160)
    found = detected(np.concatenate([speech(8) * ~lost, other]))
    assert found[: len(lost)][lost & loud(speech(8), 8000)].mean() > 0.95
    assert not found[len(lost) :].any()


@pytest.mark.parametrize("coding", [*EXACT, "MP3, 16 kHz, 32 kbit/s"])
@pytest.mark.parametrize("gain", [1, 0.1, 0.003])
def test_clean_speech_has_no_gaps_however_quiet(coding, gain):
    assert not detected(np.rint(bundled_speech() * 30000 * gain).astype(np.int16), coding).any()


def test_mute_lead_in_and_tail_are_left_alone():
    audio = speech(4)
    audio[:2400] = audio[12000:16000] = audio[-160:] = 0
    assert not detected(audio).any()


def test_a_pause_in_transmission_is_left_alone():
    room = np.random.default_rng(0).normal(0, 30, 800)
    assert not detected(np.concatenate([speech(1), room, np.zeros(2400), speech(1)[2400:]])).any()


@pytest.mark.parametrize("blocks", [3, 77])
def test_blocks_do_not_matter(blocks):
    audio = speech(20.2) * ~random_loss(speech(20.2), 160, (0.85, 0.9))
    assert detected(audio).any()
    assert np.array_equal(detected(audio, blocks=blocks), detected(audio))


@pytest.mark.parametrize("rate", [1000, 8000, 11025, 192000])
def test_any_audio_gives_ordered_gaps_within_it(rate):
    rng = np.random.default_rng(0)
    for frames in [0, 1, 9, *rng.integers(rate // 200, rate // 2, 25)]:
        gains = np.repeat(rng.choice([0, 0, 1e-4, 1, 1e6], 50), rng.choice([1, 4, 10, 20]) * rate // 1000)
        audio = rng.normal(size=(frames, 2)) * np.resize(gains, frames)[:, None]
        for spans in detect_gaps([audio], rate, 2):
            assert (np.diff([-1, *spans.ravel(), frames + 1]) > 0).all()


def test_a_long_recording_is_judged_in_sections_of_bounded_memory(monkeypatch):
    monkeypatch.setattr("concealnet_apps.repair.detection.recording._SECTION_WINDOWS", 5)
    minute, peaks = speech(60, 8000) / 32768, []
    lost = random_loss(minute, 160)
    blocks = np.split((minute * ~lost)[:, None], 60)
    for minutes in (2, 6):
        tracemalloc.start()
        (spans,) = detect_gaps(blocks * minutes, 8000, 1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        last = lost_samples(spans, (minutes - 1) * len(lost), minutes * len(lost))
        assert last[lost & loud(minute * 32768, 8000)].mean() > 0.99
    assert peaks[1] < 1.2 * peaks[0]
