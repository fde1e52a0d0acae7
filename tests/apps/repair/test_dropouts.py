import numpy as np
import pytest

from concealnet.rtp.codecs import g711
from concealnet_apps.repair.dropouts import with_dropouts
from concealnet_data.audio.reading import bundled_speech
from concealnet_data.simulation.markov import MarkovLoss
from rtp_calls import speech

CODINGS = {
    "16-bit": lambda audio: audio,
    "mu-law": lambda audio: g711.decode_ulaw(g711.encode_ulaw(audio)),
    "A-law": lambda audio: g711.decode_alaw(g711.encode_alaw(audio)),
    "8-bit": lambda audio: np.rint(audio / 256) * 256,
}


def detected(audio, rate=8000, blocks=1):
    parts = np.array_split(audio[:, None] / 32768, blocks)
    return np.concatenate([block.lost[:, 0] for block in with_dropouts(parts, rate)])


@pytest.mark.parametrize("coding", ["16-bit", "mu-law", "A-law"])
@pytest.mark.parametrize("packet", [50, 80, 160, 480])
def test_finds_zeroed_packets(coding, packet):
    lost = np.arange(32000) // packet % 9 == 4
    lost[-500:] = False
    found = detected(CODINGS[coding](speech(4) * ~lost))
    loud = np.convolve(np.abs(speech(4)), np.ones(400) / 400, "same") > 300
    assert found[lost & loud].all()
    assert not found[np.convolve(lost, np.ones(17), "same") == 0].any()


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("gain", [1, 0.1, 0.003])
def test_clean_speech_has_no_gaps_however_quiet(coding, gain):
    assert not detected(CODINGS[coding](np.rint(bundled_speech() * 30000 * gain).astype(np.int16)), 16000).any()


def test_mute_lead_in_and_tail_are_left_alone():
    audio = speech(4)
    audio[:2400] = audio[12000:16000] = audio[-160:] = 0
    assert not detected(audio).any()


def test_a_pause_in_transmission_is_left_alone():
    room = np.random.default_rng(0).normal(0, 30, 800)
    assert not detected(np.concatenate([speech(1), room, np.zeros(2400), speech(1)[2400:]])).any()


def test_a_noise_gate_is_left_alone():
    fade = np.linspace(0, 1, 400) ** 2
    gate = np.concatenate([np.ones(3000), fade[::-1], np.zeros(400), fade, np.ones(3800)])
    assert not detected(np.rint(speech(1) * gate)).any()


def test_pauses_between_key_presses_are_left_alone():
    phase = np.arange(800) * 2 * np.pi / 8000
    press = np.rint(5000 * (np.cos(770 * phase) + np.cos(1336 * phase)))
    assert not detected(np.tile(np.concatenate([press, np.zeros(480)]), 4)).any()


@pytest.mark.parametrize("blocks", [3, 77])
def test_blocks_do_not_matter(blocks):
    audio = speech(20) * ~MarkovLoss(0.85, 0.9).samples(160000, 160, np.random.default_rng(0))
    assert detected(audio).any()
    assert np.array_equal(detected(audio, blocks=blocks), detected(audio))
