import numpy as np
import pytest

from concealnet import InputError, rtp
from concealnet.rtp import PCMA, PCMU, Codec, ConcealingDecoder, StatefulDecoder, l16, l24, opus, red
from concealnet.rtp.codecs import g711
from rtp_calls import encode_l16, speech
from speech_coders import frames, g722_payloads, opus_payloads, with_red

TALK = speech(1, 16000)
L16_PAYLOADS = [encode_l16(frame) for frame in frames(TALK, 320)]


def opus_with_fec():
    return opus_payloads(TALK, 16000, fec=True)


SENDERS = {
    "l16": lambda: (l16(16000), L16_PAYLOADS),
    "g722": lambda: (rtp.g722(), g722_payloads(TALK)),
    "opus": lambda: (opus(16000), opus_with_fec()),
    "stereo opus": lambda: (opus(16000, 2), opus_payloads(np.stack([TALK, -TALK], axis=1), 16000)),
    "red": lambda: (red(opus(16000), 111), with_red(opus_with_fec(), 111, 960, (3, 1))),
}


def test_a_plain_codec_sounds_as_a_stream_does(default, receive):
    stream = default.stream()
    before = stream.process(TALK[:3200])
    expected = [before, stream.conceal(640, next_packet=TALK[3840:4480]), stream.process(TALK[3840:])]
    assert np.array_equal(receive(l16(16000), L16_PAYLOADS, {10, 11})[0], np.concatenate(expected))


def test_l24_keeps_its_upper_bits(receive):
    samples = np.array([0x123456, -0x123456, 0x7FFFFF, -0x800000])
    payload = b"".join(int(sample).to_bytes(3, signed=True) for sample in samples)
    assert receive(l24(48000, 2), [payload], mono=False)[0].tolist() == (samples >> 8).reshape(2, 2).tolist()


def test_a_stateful_decoder_gets_the_estimate_and_then_the_next_payload(default, receive):
    calls = []

    class Mine(StatefulDecoder):
        resync_samples, lookahead_samples, settling_samples = 400, 20, 48

        def __call__(self, payload):
            calls.append(payload)
            return np.frombuffer(payload, ">i2").astype(np.int16)

        def resync(self, estimate, lost, next_payload):
            calls.append((estimate, lost, next_payload))

    codec = Codec("mine", 16000, Mine, count_samples=lambda payload: len(payload) // 2)
    audio = receive(codec, L16_PAYLOADS, {10})[0]
    estimate, lost, next_payload = calls.pop(10)
    stream = default.stream()
    stream.process(TALK[:3200])
    assert np.array_equal(estimate, np.concatenate([TALK[3120:3200], stream.conceal(340)]))
    assert (lost, next_payload) == (320, L16_PAYLOADS[11])
    assert calls == L16_PAYLOADS[:10] + L16_PAYLOADS[11:]
    assert np.flatnonzero(audio != TALK)[-1] in range(3560, 3568)


def test_an_estimate_goes_on_from_what_was_played_for_an_earlier_gap(receive):
    estimates = []

    class Mine(StatefulDecoder):
        resync_samples = 1280

        def __call__(self, payload):
            return np.frombuffer(payload, ">i2").astype(np.int16)

        def resync(self, estimate, lost, next_payload):
            estimates.append(estimate)

    audio = receive(Codec("mine", 16000, Mine, count_samples=lambda _: 320), L16_PAYLOADS, {10, 12})[0]
    assert np.array_equal(estimates[1][:960], audio[2880:3840])


def test_a_gap_that_has_played_out_ends_in_the_streams_cross_fade(default):
    class Slow(StatefulDecoder):
        settling_samples = 48

        def __call__(self, payload):
            return np.frombuffer(payload, ">i2").astype(np.int16)

    played = []
    for codec in (l16(16000), Codec("slow", 16000, Slow)):
        decoder = ConcealingDecoder(default, codec)
        decoder.decode(L16_PAYLOADS[20])
        decoder.conceal(320)
        played.append(decoder.decode(L16_PAYLOADS[22], 320)[0].audio)
    assert np.array_equal(*played)


@pytest.mark.parametrize("name", SENDERS)
def test_a_late_payload_decodes_as_if_on_time(default, receive, name):
    codec, payloads = SENDERS[name]()
    decoder = ConcealingDecoder(default, codec)
    for payload in payloads[:20]:
        decoder.decode(payload)
    decoder.conceal(500)
    rest = np.concatenate([piece.audio for payload in payloads[20:] for piece in decoder.decode(payload)])
    assert np.array_equal(rest[80:], receive(codec, payloads)[0][6480:])


@pytest.mark.parametrize("name", SENDERS)
@pytest.mark.parametrize("mono", [True, False])
def test_any_order_of_calls_gives_the_lengths_asked_for(default, name, mono):
    (codec, payloads), rng = SENDERS[name](), np.random.default_rng(0)
    decoder = ConcealingDecoder(default, codec, mono)
    for _ in range(150):
        index, (n, lost, fill) = rng.integers(45), rng.choice([0, 0, 1, 100, 320, 640, 1000, 9000], 3).tolist()
        assert len(rng.choice([decoder.conceal, decoder.pause])(n)) == n
        pieces = decoder.decode(payloads[index], lost, fill, payloads[index + 1 : index + rng.integers(4)])
        assert sum(len(piece.audio) for piece in pieces) == fill + 320
        assert all(piece.audio.dtype == np.int16 and piece.audio.ndim == 2 - mono for piece in pieces)
        assert not pieces[-1].synthesized


@pytest.mark.parametrize("name", ["opus", "g722", "g729", "gsm", "ilbc", "amr", "amr_wb", "red"])
def test_no_payload_ends_a_call(default, name):
    codec, rng = red(opus(8000), 0) if name == "red" else getattr(rtp, name)(), np.random.default_rng(0)
    decoder, decoded = ConcealingDecoder(default, codec), 0
    for _ in range(600):
        payload = rng.choice([0, 0xF0, rng.integers(256)]).item().to_bytes() + rng.bytes(rng.integers(64))
        payload, lost = payload[: rng.choice([0, 2, 10, 33, 38, 64, 64])], 160 * (rng.random() < 0.1)
        if pieces := decoder.decode(payload, lost, lost, [rng.bytes(20)]):
            assert sum(len(piece.audio) for piece in pieces) == lost + codec.samples_in(payload)
            decoded += 1
    assert decoded


def test_without_a_model_gaps_are_silent_and_flagged(receive):
    audio, synthesized = receive(l16(16000), L16_PAYLOADS, {10}, model=None)
    assert np.array_equal(audio, TALK * ~synthesized)
    assert synthesized.sum() == 320


def test_the_codec_may_change_but_not_its_rate(default):
    decoder = ConcealingDecoder(default, PCMU)
    assert np.array_equal(decoder.decode(b"\x12\x34", codec=PCMA)[0].audio, g711.decode_alaw(b"\x12\x34"))
    with pytest.raises(InputError, match="rate or channels"):
        decoder.decode(b"\x12\x34", codec=l16(16000))


@pytest.mark.parametrize("name", SENDERS)
def test_push_finds_loss_by_timestamps_and_drops_what_repeats(default, name):
    codec, payloads = SENDERS[name]()
    ticks, lost = codec.ticks_a_second // 50, {10, 20, 21}
    order = [*(index for index in range(30) if index not in lost), 29, 21, *range(30, 50)]
    pushed, plain = ConcealingDecoder(default, codec), ConcealingDecoder(default, codec)
    audio = [pushed.push(payloads[index], (2**32 - 5000 + index * ticks) % 2**32) for index in order]
    expected = [
        piece.audio
        for index in sorted(set(order) - lost)
        for piece in plain.decode(payloads[index], {11: 320, 22: 640}.get(index, 0))
    ]
    assert np.array_equal(np.concatenate(audio), np.concatenate(expected))


def test_push_conceals_a_bad_payload_and_leaves_a_pause_silent(default):
    decoder = ConcealingDecoder(default, l16(16000))
    decoder.push(L16_PAYLOADS[20], 0, 65535)
    assert not len(decoder.push(b"odd", 320, 0))
    assert decoder.push(L16_PAYLOADS[22], 640, 1)[:320].std() > 100
    paused = decoder.push(L16_PAYLOADS[23], 8960, 2)
    assert (len(paused), paused[:8000].any()) == (8320, False)
    assert len(decoder.push(L16_PAYLOADS[24], 2**30, 3)) == 320


@pytest.mark.parametrize("step", [0, 1, 20, 320])
def test_push_refuses_timestamps_that_do_not_count_rtps_clock(default, step):
    decoder = ConcealingDecoder(default, opus(16000))
    with pytest.raises(InputError, match="must count 48000 a second"):
        [decoder.push(payload, index * step) for index, payload in enumerate(opus_with_fec())]


def test_push_goes_on_after_a_stray_timestamp(default):
    decoder = ConcealingDecoder(default, l16(16000))
    audio = [decoder.push(payload, 320 * index + 14400 * (index == 10)) for index, payload in enumerate(L16_PAYLOADS)]
    assert np.array_equal(np.concatenate(audio[13:]), TALK[13 * 320 :])


@pytest.mark.parametrize("call", [lambda d: d.conceal(-1), lambda d: d.pause(2**40), lambda d: d.decode(b"a", -1)])
def test_impossible_lengths_are_refused(default, call):
    with pytest.raises(InputError):
        call(ConcealingDecoder(default, PCMU))
