from dataclasses import replace

import numpy as np
import pytest

from concealnet.rtp.codecs import g711
from concealnet.rtp.packet import Packet
from concealnet_data.captures.encryption import looks_encrypted
from concealnet_data.captures.identification import identify_formats, is_stereo_opus
from concealnet_data.captures.payloads import STATIC_FORMATS, parse_mapping
from rtp_calls import encode_l16, speech
from speech_coders import amr_payloads, frames, g722_payloads, g729_payloads, gsm_payloads, opus_payloads, with_red

TALK = speech(1, 48000)


def packets(payloads, ticks, kind=111):
    return [Packet(kind, False, index, index * ticks, 1, payload, 0) for index, payload in enumerate(payloads)]


@pytest.mark.parametrize("count", [3, 25])
@pytest.mark.parametrize("packet_ms", [10, 20, 40])
@pytest.mark.parametrize("channels", [1, 2])
def test_opus_and_its_channels_need_no_sdp(count, packet_ms, channels):
    audio = TALK if channels == 1 else np.stack([TALK, TALK[::-1]], axis=1)
    sent = packets(opus_payloads(audio, 48000, packet_ms, bitrate=48000), 48 * packet_ms)[:count]
    found = identify_formats(sent, STATIC_FORMATS)[111]
    codec = (found.in_stereo() if is_stereo_opus(sent[-1], found) else found).codec()
    assert (codec.name, codec.sample_rate, codec.channels) == ("opus", 48000, channels)


def test_opus_from_someone_who_only_listens():
    room = np.concatenate([speech(1, 16000), np.random.default_rng(0).normal(0, 10, 160000).astype(np.int16)])
    every = packets(opus_payloads(room, 16000, dtx=True), 960)
    sent = [replace(each, arrival_seconds=each.sequence / 50) for each in every[100:] if len(each.payload) > 2]
    assert 3 < len(sent) < 40
    assert identify_formats([replace(each, sequence=at) for at, each in enumerate(sent)], {})[111].name == "OPUS"


@pytest.mark.parametrize(("rate", "header"), [(8000, b"\xf0"), (16000, b"\xf8")])
def test_amr_in_60_ms_packets_is_not_taken_for_opus(rate, header):
    sent = packets([header + bytes(96)] * 20, rate * 60 // 1000)
    assert not identify_formats([replace(each, arrival_seconds=each.sequence * 0.06) for each in sent], {})


@pytest.mark.parametrize("stated", [[], ["63=red/48000/2"], ["63=red/48000/2", "111=opus/48000/2"]])
def test_red_is_known_with_what_it_carries(stated):
    sent = packets(with_red(opus_payloads(TALK, 48000), 111, 960), 960, 63)
    assert identify_formats(sent, dict(map(parse_mapping, stated)))[63].title == "OPUS in RED"


def test_red_around_a_static_type():
    sent = packets(with_red(frames(g711.encode_ulaw(speech(1)), 160), 0, 160), 160, 121)
    assert identify_formats(sent, STATIC_FORMATS)[121].codec().sample_rate == 8000


@pytest.mark.parametrize("ticks", [120, 480, 960])
def test_pcm_silence_and_noise_are_not_taken_for_opus_or_red(ticks):
    rng = np.random.default_rng(0)
    for audio in (speech(4, 48000), speech(4, 48000) // 256, np.zeros(48000), np.full(48000, -2000)):
        for sample in frames(packets(map(encode_l16, frames(audio, ticks)), ticks), 3):
            assert not identify_formats(sample, {})
    for sample in frames(packets([rng.bytes(rng.integers(40, 90)) for _ in range(900)], ticks), 3):
        assert not identify_formats(sample, {})


@pytest.mark.parametrize(
    ("name", "ticks", "payloads"),
    [
        ("opus/48000/2", 960, lambda: opus_payloads(TALK, 48000, bitrate=64000)),
        ("G722/8000", 160, lambda: g722_payloads(speech(1, 16000))),
        ("G729/8000", 160, lambda: g729_payloads(speech(1))),
        ("GSM/8000", 160, lambda: gsm_payloads(speech(1))),
        ("AMR-WB/16000", 320, lambda: amr_payloads(speech(1, 16000), 16000, 8)),
        ("L24/48000", 480, lambda: [np.repeat(each, 3).astype("u1").tobytes() for each in frames(TALK, 480)]),
    ],
)
def test_srtp_is_told_from_each_codecs_own_bytes(name, ticks, payloads):
    rng, formats, plain = np.random.default_rng(0), dict([parse_mapping(f"111={name}")]), payloads()
    assert not any(looks_encrypted(packets(plain[:count], ticks), formats) for count in range(1, 51))
    assert looks_encrypted(packets([rng.bytes(len(each) + 10) for each in plain[:6]], ticks), formats)
