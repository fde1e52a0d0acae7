import subprocess
import sys

import numpy as np
import pytest

from concealnet import InputError, MissingExtraError
from concealnet.rtp import ConcealingDecoder, Receiver, opus
from concealnet.rtp.codecs import libopus
from concealnet.rtp.codecs.libopus import MODE_CELT, MODE_HYBRID, MODE_SILK
from concealnet.rtp.codecs.opus_codec import OpusDecoder, configuration, has_fec
from rtp_calls import rtp, speech
from speech_coders import frames, opus_payloads, snr_after_gaps_db, snr_db

LOST = range(10, 190, 9)
MODES = {"silk": (16000, MODE_SILK), "hybrid": (48000, MODE_HYBRID), "celt": (48000, MODE_CELT)}


def plain_decode(payloads, rate, channels=1):
    decoder = libopus.Decoder(rate, channels)
    return np.concatenate([decoder.decode(payload) for payload in payloads])


def median_snr_db(reference, audio, size, indices):
    reference, audio = frames(reference, size), frames(audio, size)
    return np.median([snr_db(reference[index], audio[index]) for index in indices])


@pytest.mark.parametrize("packet_ms", [2.5, 10, 20, 40, 60, 120])
@pytest.mark.parametrize("name", MODES)
def test_every_mode_and_packet_length_keeps_its_time(receive, name, packet_ms):
    rate, mode = MODES[name]
    payloads, size = opus_payloads(speech(1.2, rate), rate, packet_ms, mode), int(rate * packet_ms) // 1000
    whole = plain_decode(payloads, rate)
    assert np.array_equal(receive(opus(rate), payloads)[0], whole)
    audio, synthesized = receive(opus(rate), payloads, {4, 6, 7})
    assert np.flatnonzero(synthesized[::size]).tolist() == [4, 6, 7]
    assert len(audio) == len(whole)
    assert snr_db(whole[-size:], audio[-size:]) > 10


@pytest.mark.parametrize("name", MODES)
def test_takes_up_the_state_that_a_true_estimate_leads_to(name):
    rate, mode = MODES[name]
    stale, mended = snr_after_gaps_db(opus(rate), opus_payloads(speech(4, rate), rate, mode=mode))
    assert mended > stale + 5


@pytest.mark.parametrize("bitrate", [6000, 9000])
def test_a_low_bit_rate_is_no_louder_after_a_gap(receive, bitrate):
    payloads = opus_payloads(speech(4, 16000) // 4, 16000, mode=MODE_SILK, bitrate=bitrate)
    assert np.abs(receive(opus(16000), payloads, LOST)[0]).max() < 1.5 * np.abs(plain_decode(payloads, 16000)).max()


def test_a_trial_on_a_copy_leaves_the_decoder_alone():
    payloads, decoder = opus_payloads(speech(1, 16000), 16000), OpusDecoder(16000, 1)
    audio = [(decoder.copy()(payloads[0]), decoder(payload))[1] for payload in payloads]
    assert np.array_equal(np.concatenate(audio), plain_decode(payloads, 16000))


@pytest.mark.parametrize(
    ("sound", "mode", "tries"), [("buzz", MODE_SILK, 3), ("hiss", MODE_SILK, 1), ("hiss", MODE_CELT, 2)]
)
def test_the_estimate_is_refined_where_the_next_packet_leans_on_it(receive, monkeypatch, sound, mode, tries):
    audio = np.arange(16000) % 100 * 80 - 4000 if sound == "buzz" else np.random.default_rng(0).normal(0, 2000, 16000)
    estimates, resync = [], OpusDecoder.resync
    monkeypatch.setattr(OpusDecoder, "resync", lambda *given: (estimates.append(given[1]), resync(*given)))
    receive(opus(16000), opus_payloads(audio.astype(np.int16), 16000, mode=mode), {5})
    assert len({estimate.tobytes() for estimate in estimates}) == len(estimates) == tries
    assert len({estimate[:320].tobytes() for estimate in estimates}) == 1


def test_a_gap_that_has_played_out_is_not_refined(default, monkeypatch):
    payloads, tries = opus_payloads(speech(0.2, 16000), 16000, mode=MODE_CELT), []
    monkeypatch.setattr(OpusDecoder, "resync", lambda *given: tries.append(given))
    decoder = ConcealingDecoder(default, opus(16000))
    decoder.decode(payloads[0])
    decoder.conceal(320)
    decoder.decode(payloads[2], 320)
    assert len(tries) == 1


@pytest.mark.parametrize("name", MODES)
def test_the_stand_in_packet_has_the_next_packets_mode_and_bandwidth(monkeypatch, name):
    """The request that forces a mode is private to libopus, and could go without notice."""
    rate, mode = MODES[name]
    next_payload, decoded = opus_payloads(speech(0.2, rate), rate, mode=mode)[-1], []
    decoder = OpusDecoder(48000, 1)
    monkeypatch.setattr(libopus.Decoder, "decode", lambda _, payload: decoded.append(configuration(payload)))
    decoder.resync(speech(1, 48000)[: decoder.resync_samples + decoder.lookahead_samples], 960, next_payload)
    assert decoded == [configuration(next_payload)] * 2
    assert decoded[0].mode == mode


@pytest.mark.parametrize(("rate", "packet_ms"), [(16000, 10), (16000, 20), (16000, 60), (48000, 20), (48000, 40)])
def test_fec_brings_back_the_last_frame_of_a_gap(receive, rate, packet_ms):
    payloads = opus_payloads(speech(4, rate), rate, packet_ms, fec=True, bitrate=40000)
    size, frame = rate * packet_ms // 1000, configuration(payloads[20]).frame_ticks * rate // 48000
    lost = [index for index in range(9, len(payloads) - 1, 9) if has_fec(payloads[index + 1])]
    audio, synthesized = receive(opus(rate), payloads, lost)
    assert len(lost) > 3
    assert synthesized.sum() == len(lost) * (size - frame)
    last_frames = (np.add(lost, 1) * size // frame) - 1
    assert median_snr_db(plain_decode(payloads, rate), audio, frame, last_frames) > (5 if size == frame else 1)


def test_packets_without_fec_are_not_taken_for_it():
    for mode in (MODE_SILK, MODE_HYBRID, MODE_CELT):
        assert not any(map(has_fec, opus_payloads(speech(2, 48000), 48000, mode=mode)))


def test_a_sender_that_changes_mode_in_a_gap(receive):
    encoder, payloads = libopus.Encoder(48000, 40000, fec=True), []
    for index, frame in enumerate(frames(speech(3, 48000), 960)):
        mode = [MODE_SILK, MODE_CELT, MODE_HYBRID, MODE_CELT, MODE_SILK][index // 30]
        encoder.set(libopus.SET_FORCE_MODE, mode)
        encoder.set(libopus.SET_BANDWIDTH, libopus.WIDEBAND if mode == MODE_SILK else libopus.FULLBAND)
        payloads.append(encoder.encode(frame))
    assert len({configuration(payload).mode for payload in payloads}) == 3
    audio, whole = receive(opus(), payloads, {30, 59, 60, 91, 120})[0], plain_decode(payloads, 48000)
    assert len(audio) == len(whole)
    assert np.abs(audio).max() < 1.5 * np.abs(whole).max()
    assert median_snr_db(whole, audio, 960, range(150)) > 30


@pytest.mark.parametrize("mode", [MODE_SILK, MODE_CELT])
def test_stereo_keeps_its_sides_through_a_gap_or_is_mixed_down(receive, mode):
    talk = speech(2, 48000)
    payloads = opus_payloads(np.stack([talk, talk // 8], axis=1), 48000, mode=mode, bitrate=64000)
    audio, synthesized = receive(opus(channels=2), payloads, LOST, mono=False)
    left, right = audio[synthesized].std(axis=0)
    assert left > 4 * right > 0
    mono = receive(opus(), payloads, LOST)[0]
    assert snr_db(audio.mean(axis=1)[~synthesized], mono[~synthesized]) > 10


@pytest.mark.parametrize("sends_dtx_packets", [True, False])
def test_dtx_is_a_pause_with_the_rooms_noise(default, sends_dtx_packets):
    room = np.random.default_rng(0).normal(0, 40, 48000).astype(np.int16)
    payloads = opus_payloads(np.concatenate([speech(1, 16000), room, speech(1, 16000)]), 16000, dtx=True)
    sent = [index for index, each in enumerate(payloads) if len(each) > 2 or len(payloads[index - 1]) > 2]
    sent = [index for index in sent if sends_dtx_packets or len(payloads[index]) > 2]
    decoder = ConcealingDecoder(default, opus(16000))
    audio = np.concatenate([decoder.push(payloads[index], 960 * index, number) for number, index in enumerate(sent)])
    unsent = np.delete(audio.reshape(-1, 320), sent, axis=0)
    assert len(audio) == 320 * len(payloads)
    assert len(unsent) > 30
    assert 5 < unsent.std() < 80 if sends_dtx_packets else not unsent.any()


def test_a_receiver_decodes_at_its_own_rate(default):
    payloads, receiver = opus_payloads(speech(1, 16000), 16000), Receiver(default, 16000, {111: opus()})
    played = []
    for index, payload in enumerate(payloads):
        receiver.push(rtp(index, 960 * index, payload, 111))
        played.append(receiver.pull(320))
    assert plain_decode(payloads, 16000)[8000:9000].tobytes() in np.concatenate(played).tobytes()


@pytest.mark.parametrize("arguments", [(44100,), (48000, 3)])
def test_refuses_what_opus_cannot_give(arguments):
    with pytest.raises(InputError, match="Opus decodes to"):
        opus(*arguments)


def test_falls_back_on_the_systems_libopus_and_names_what_is_missing(monkeypatch):
    assert "av.libs" in libopus._find_library() or ".dylibs" in libopus._find_library()
    monkeypatch.setattr(libopus, "find_spec", lambda _: None)
    monkeypatch.setattr("ctypes.util.find_library", {"opus": "libopus.so.0"}.get)
    assert libopus._find_library() == "libopus.so.0"
    monkeypatch.setattr("ctypes.util.find_library", lambda _: None)
    with pytest.raises(MissingExtraError, match="libopus0"):
        libopus._find_library()


def test_opus_does_not_import_pyav():
    code = "import sys, concealnet.rtp as c; c.opus().new_decoder(); c.g722(); assert 'av' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("rate", libopus.RATES)
@pytest.mark.parametrize("name", MODES)
def test_the_state_is_put_right_at_any_output_rate(name, rate):
    sent_rate, mode = MODES[name]
    stale, mended = snr_after_gaps_db(opus(rate), opus_payloads(speech(4, sent_rate), sent_rate, mode=mode))
    assert mended > stale + 5


@pytest.mark.parametrize("rate", libopus.RATES)
@pytest.mark.parametrize("channels", [1, 2])
def test_a_tone_in_celt_does_not_swell_at_any_output_rate(receive, rate, channels):
    tone = (8000 * np.sin(2 * np.pi * 1000 / 48000 * np.arange(48000))).astype(np.int16)
    payloads = opus_payloads(tone, 48000, mode=MODE_CELT, bitrate=64000, application=libopus.APPLICATION_AUDIO)
    assert np.abs(receive(opus(rate, channels), payloads, {25}, mono=False)[0][rate // 4 :]).max() < 1.5 * 8000


@pytest.mark.parametrize(
    ("sound", "rate", "settings", "most_db"),
    [
        ("noise", 8000, {"mode": MODE_HYBRID}, 3),
        ("chords", 48000, {"mode": MODE_HYBRID}, 5),
        ("dtmf", 48000, {"mode": MODE_SILK, "bitrate": 12000}, 5),
        ("chords", 48000, {"mode": MODE_CELT, "bitrate": 96000, "packet_ms": 2.5}, 5),
    ],
)
def test_sounds_other_than_speech_do_not_ring_after_a_gap(receive, sound, rate, settings, most_db):
    time = np.arange(96000) / 48000
    audio = {
        "noise": np.random.default_rng(0).normal(0, 3000, len(time)),
        "chords": 2000 * np.sin(2 * np.pi * np.outer([262, 330, 392, 1047], time)).sum(0) * np.exp(-3 * (time % 0.5)),
        "dtmf": 6000 * np.sin(2 * np.pi * np.outer([770, 1336], time)).sum(0) * (time % 0.2 < 0.1),
    }[sound]
    payloads = opus_payloads(audio.astype(np.int16), 48000, **settings)
    scale = len(payloads) // 100
    lost = {
        at for at in range(5 * scale, len(payloads) - 1) if at % (11 * scale) == 5 or at % (23 * scale) in (7, 8, 9)
    }
    sent, heard = (np.std(frames(receive(opus(rate), payloads, each)[0], rate // 50), 1).max() for each in ((), lost))
    assert 20 * np.log10(heard / sent) < most_db
