import numpy as np
import pytest

from concealnet import MissingExtraError
from concealnet.rtp.codecs import ConcealingDecoder, amr, amr_wb, g722, g729, gsm, ilbc
from concealnet.rtp.codecs.ffmpeg import pyav
from rtp_calls import speech
from speech_coders import (
    amr_payloads,
    bandwidth_efficient,
    frames,
    g722_payloads,
    g729_payloads,
    gsm_payloads,
    snr_after_gaps_db,
)

CODERS = {
    "g722": (g722, g722_payloads),
    "g729": (g729, g729_payloads),
    "gsm": (gsm, gsm_payloads),
    "amr": (amr, lambda audio: amr_payloads(audio, 8000, 7)),
    "amr-wb": (amr_wb, lambda audio: amr_payloads(audio, 16000, 2)),
}
ILBC_TONES = {  # A frame of 400 Hz with a peak of 8000, from WebRTC's encoder, by its samples.
    160: "5b759b2119b5fc00ff803ff007edee9ec0010ab52911b1aea4941182b4a91e35eb3cebebb4b8",
    240: "5b7735b75978ca02fc00ff003fe003dc50f0abdafa4940075ee9e40572bee79401b6b75ea786edceeee4747222256b75d4f6",
}


def levels(audio, rate):
    return np.std(frames(audio, rate // 50), axis=1)


@pytest.mark.parametrize("name", CODERS)
def test_decodes_another_makers_encoder_and_fills_its_gaps(receive, name):
    codec, lost = CODERS[name][0](), range(10, 90, 9)
    rate = codec.sample_rate
    talk = speech(2, rate)
    audio, synthesized = receive(codec, CODERS[name][1](talk), lost)
    assert np.flatnonzero(synthesized[:: rate // 50]).tolist() == list(lost)
    assert np.corrcoef(levels(talk, rate), levels(audio, rate))[0, 1] > 0.8
    assert 0.7 < audio.std() / talk.std() < 1.2
    assert audio[synthesized].std() > 0.4 * talk[synthesized].std()


def test_g722_takes_up_the_state_that_a_true_estimate_leads_to():
    payloads = g722_payloads(speech(4, 16000))
    stale, mended = snr_after_gaps_db(g722(), payloads)
    assert mended > stale + 5


@pytest.mark.parametrize(
    ("codec", "speech_bits"),
    [(amr, (95, 103, 118, 134, 148, 159, 204, 244)), (amr_wb, (132, 177, 253, 285, 317, 365, 397, 461, 477))],
)
def test_amr_in_either_packing_and_every_mode(receive, codec, speech_bits):
    rate = codec().sample_rate
    for mode, bits in enumerate(speech_bits):
        aligned = amr_payloads(speech(0.4, rate), rate, mode)
        audio = receive(codec(), aligned)[0]
        assert 0.6 < audio.std() / speech(0.4, rate).std() < 1.2
        assert np.array_equal(receive(codec(), [bandwidth_efficient(each, bits) for each in aligned])[0], audio)
        pairs = [bytes([0xF0, first[1] | 0x80, last[1]]) + first[2:] + last[2:] for first, last in frames(aligned, 2)]
        assert np.array_equal(receive(codec(), pairs)[0], audio)


@pytest.mark.parametrize(
    ("codec", "encode"),
    [(g729, lambda audio: g729_payloads(audio, True)), (amr, lambda audio: amr_payloads(audio, 8000, 7, True))],
)
def test_a_pause_that_the_codec_announces_is_silent(default, codec, encode):
    payloads = encode(np.concatenate([speech(1), np.zeros(8000, np.int16), speech(1)]))
    sent = [index for index, payload in enumerate(payloads) if payload not in (b"", b"\xf0\x7c")]
    decoder = ConcealingDecoder(default, codec())
    audio = np.concatenate([decoder.push(payloads[index], 160 * index) for index in sent])
    assert len(sent) < 125
    assert len(audio) == 24000
    assert not audio[12000:15500].any()
    assert audio[16000:].std() > 0.7 * speech(1).std()


@pytest.mark.parametrize("samples", ILBC_TONES)
def test_ilbc_of_either_length_starts_without_a_blast(receive, samples):
    audio = receive(ilbc(), [bytes.fromhex(ILBC_TONES[samples]) * 2] * 3)[0]
    assert len(audio) == 6 * samples
    assert 3000 < audio[:samples].std() < 7000
    assert np.abs(np.fft.rfft(audio)).argmax() * 8000 / len(audio) == 400


def test_says_what_to_install_without_pyav(monkeypatch):
    monkeypatch.setattr(pyav, "find_spec", lambda _: None)
    with pytest.raises(MissingExtraError, match=r"G\.729 needs the 'cli' extra"):
        g729()
