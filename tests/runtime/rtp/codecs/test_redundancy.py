import numpy as np
import pytest

from concealnet import InputError
from concealnet.rtp import PCMU, Codec, ConcealingDecoder, opus, red
from concealnet.rtp.codecs import g711
from concealnet.rtp.codecs.redundancy import split_blocks
from rtp_calls import speech
from speech_coders import frames, opus_payloads, with_red


@pytest.mark.parametrize(
    ("distances", "lost", "concealed"),
    [
        ((1,), {10, 20}, []),
        ((1,), {10, 11, 12}, [10, 11]),
        ((2, 1), {10, 11, 20}, []),
        ((2,), {10, 20, 21}, []),
        ((2,), {10, 11, 12, 14}, [10, 12]),
    ],
)
def test_copies_take_the_place_of_lost_packets(receive, distances, lost, concealed):
    for codec, payloads, ticks in (
        (PCMU, frames(g711.encode_ulaw(speech(1)), 160), 160),
        (opus(16000), opus_payloads(speech(1, 16000), 16000), 960),
    ):
        audio, synthesized = receive(red(codec, 111), with_red(payloads, 111, ticks, distances), lost)
        assert np.flatnonzero(synthesized[:: codec.sample_rate // 50]).tolist() == concealed
        whole = receive(codec, payloads)[0]
        assert len(audio) == len(whole)
        assert np.array_equal(audio, whole) == (not concealed)


def test_a_copy_that_comes_when_part_of_its_gap_has_played(default):
    payloads = frames(g711.encode_ulaw(speech(0.2)), 160)
    packets, decoder = with_red(payloads, 0, 160), ConcealingDecoder(default, red(PCMU, 0))
    decoder.decode(packets[0])
    decoder.conceal(60)
    audio = np.concatenate([piece.audio for piece in decoder.decode(packets[2], lost=160)])
    assert np.array_equal(audio[40:], g711.decode_ulaw(payloads[1] + payloads[2])[100:])


def test_opus_inside_and_outside_red_shares_its_decoder(default, receive):
    payloads, decoder = opus_payloads(speech(0.4, 48000), 48000), ConcealingDecoder(default, opus())
    pieces = [
        decoder.decode(wrapped, codec=red(opus(), 111)) if index % 2 else decoder.decode(plain)
        for index, (plain, wrapped) in enumerate(zip(payloads, with_red(payloads, 111, 960), strict=True))
    ]
    assert np.array_equal(np.concatenate([each[0].audio for each in pieces]), receive(opus(), payloads)[0])


def test_copies_in_another_codec_are_left_alone(receive):
    packets = [b"\x88" + each[1:] for each in with_red(frames(g711.encode_ulaw(speech(0.2)), 160), 0, 160)[1:]]
    assert receive(red(PCMU, 0), packets, {4})[1].sum() == 160


def test_blocks_account_for_every_byte_of_any_payload():
    rng, valid = np.random.default_rng(0), 0
    for _ in range(5000):
        payload = rng.choice([0, 1, 3, 0x80, 0xEF, 0xFF], rng.integers(24)).astype(np.uint8).tobytes()
        if blocks := split_blocks(payload):
            assert sum(4 + len(block.data) for block in blocks) - 3 == len(payload)
            valid += len(blocks) > 1
    assert valid > 50


def test_needs_a_codec_that_can_count():
    with pytest.raises(InputError, match="count_samples"):
        red(Codec("mine", 8000, lambda: g711.decode_ulaw), 96)
