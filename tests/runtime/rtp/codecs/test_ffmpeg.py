import numpy as np
import pytest

from concealnet import MissingExtraError
from concealnet.rtp import ConcealingDecoder, amr, amr_wb, g722, g729, gsm, ilbc, opus
from concealnet.rtp.codecs.ffmpeg import pyav
from concealnet.rtp.codecs.ffmpeg.g722 import G722Decoder
from rtp_calls import speech
from speech_coders import (
    amr_payloads,
    bandwidth_efficient,
    frames,
    g722_payloads,
    g729_payloads,
    gsm_payloads,
    opus_payloads,
    snr_after_gaps_db,
    snr_db,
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
ILBC_SILENCES = {
    160: "ffa6340001b00000000000000049ffffffffffffffffffffffffffffc0000d962c6c6c6c3636",
    240: "ffa63ffa6320006c0000000000000004d9b36310fffffffffffffffffffffffffffff00003658b0d8d86c6c363616361d876",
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


@pytest.mark.parametrize("name", [*CODERS, "opus"])
def test_audio_after_a_gap_is_not_much_louder_than_it_was_sent(receive, name):
    """Some gaps cut speech off, so the decoder's state is that of a louder sound. Unlimited, that gives up to 34 dB."""
    new_codec, encode = CODERS.get(name, (lambda: opus(16000), lambda audio: opus_payloads(audio, 16000)))
    codec, excesses = new_codec(), []
    rate, size = codec.sample_rate, codec.sample_rate // 50
    for gap, after_db in ((1, 0), (1, -30), (2, 0), (2, -20), (5, 0), (5, -30)):
        place = np.arange(300) % 15
        payloads = encode((speech(6, rate) * 10 ** (after_db / 20 * (place >= 5).repeat(size))).astype(np.int16))
        sent = receive(codec, payloads)[0]
        heard = receive(codec, payloads, set(np.flatnonzero((place >= 5) & (place < 5 + gap))))[0]
        for end in np.flatnonzero(place == 5 + gap) * size:
            excesses.append((heard[end : end + 2 * size].std() + 30) / (sent[end - size : end + 2 * size].std() + 30))
    assert 20 * np.log10(max(excesses)) < (11 if name == "g722" else 16)
    assert 20 * np.log10(np.median(excesses)) > -6


@pytest.mark.parametrize("name", CODERS)
def test_a_steady_tone_is_back_at_its_level_soon_after_a_gap(receive, name):
    codec = CODERS[name][0]()
    rate = codec.sample_rate
    payloads = CODERS[name][1]((8000 * np.sin(2 * np.pi * 440 / rate * np.arange(rate))).astype(np.int16))
    ratios = levels(receive(codec, payloads, {25})[0], rate) / levels(receive(codec, payloads)[0], rate)
    assert ratios[25:].min() > 0.2
    assert ratios[35:].min() > 0.8


@pytest.mark.parametrize("samples", ILBC_TONES)
def test_ilbc_spills_nothing_from_before_a_gap(receive, samples):
    payloads = [bytes.fromhex(ILBC_TONES[samples])] * 4 + [bytes.fromhex(ILBC_SILENCES[samples])] * 12
    assert np.abs(receive(ilbc(), payloads, range(4, 14))[0][14 * samples :]).max() < 1000


def test_g722_takes_up_the_state_that_a_true_estimate_leads_to(monkeypatch):
    resync = G722Decoder.resync
    monkeypatch.setattr(G722Decoder, "resync", lambda *given: (resync(*given), given[0]._other_guesses.clear()))
    stale, mended = snr_after_gaps_db(g722(), g722_payloads(speech(4, 16000)))
    assert mended > stale + 5


def test_g722s_mean_of_guesses_is_nearer_the_truth_than_the_estimates_state_alone(receive, monkeypatch):
    payloads, lost, resync = g722_payloads(speech(8, 16000)), range(8, 390, 7), G722Decoder.resync
    sent = receive(g722(), payloads)[0]
    of_three, synthesized = receive(g722(), payloads, lost)
    monkeypatch.setattr(G722Decoder, "resync", lambda *given: (resync(*given), given[0]._other_guesses.clear()))
    of_one = receive(g722(), payloads, lost)[0]
    assert snr_db(sent[~synthesized], of_three[~synthesized]) > snr_db(sent[~synthesized], of_one[~synthesized]) + 0.3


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


@pytest.mark.parametrize("name", ["g729", "gsm", "amr"])
def test_a_steady_tone_is_not_taken_for_an_echo(receive, name):
    codec, dips = CODERS[name][0](), []
    for hertz in (200, 350, 425, 440, 620, 1000, 1477, 2100):
        payloads = CODERS[name][1]((8000 * np.sin(2 * np.pi * hertz / 8000 * np.arange(8000))).astype(np.int16))
        sent = levels(receive(codec, payloads)[0], 8000)
        dips += [(levels(receive(codec, payloads, lost)[0], 8000) / sent)[24:].min() for lost in ({25}, {26}, {24, 25})]
    assert 20 * np.log10(np.median(dips)) > -3


@pytest.mark.parametrize("name", CODERS)
def test_a_tone_that_ends_in_a_gap_is_not_held(receive, name):
    codec = CODERS[name][0]()
    rate = codec.sample_rate
    tone = 8000 * np.sin(2 * np.pi * 440 / rate * np.arange(rate)) * (np.arange(rate) < 0.504 * rate)
    assert levels(receive(codec, CODERS[name][1](tone.astype(np.int16)), {25})[0], rate)[27:].max() < 200
