import csv
import io

import dpkt
import numpy as np
import pytest
import soundfile

import concealnet
from concealnet.rtp import ConcealingDecoder, opus
from concealnet_cli.main import main
from rtp_calls import as_ulaw, call, rtp, speech, without, write_capture
from speech_coders import g722_payloads, opus_payloads, snr_db

ALICE, BOB = (1, 4000), (2, 5000)


def between(source, destination, packets):
    def in_ip(data):
        udp = dpkt.udp.UDP(sport=source[1], dport=destination[1], ulen=8 + len(data), data=data)
        hosts = {"src": bytes([192, 0, 2, source[0]]), "dst": bytes([192, 0, 2, destination[0]])}
        return bytes(dpkt.ip.IP(p=17, data=udp, **hosts))

    return [(seconds, in_ip(data)) for seconds, data in packets]


def timed(payloads, ticks, kind, start=0.0, **header):
    return [
        (start + index / 50, rtp(index, index * ticks, each, kind, **header)) for index, each in enumerate(payloads)
    ]


def two_way(first=ALICE, second=BOB, start=0.0, ssrc=1):
    forth = between(first, second, call(speech(1), start=start, ssrc=ssrc))
    return forth + between(second, first, call(-speech(1), start=start + 0.25, ssrc=ssrc + 1))


def test_an_opus_capture_without_sdp_is_repaired_as_the_decoder_would(tmp_path, repair):
    payloads = opus_payloads(speech(1, 48000), 48000)
    capture = write_capture(tmp_path / "a.pcap", between(ALICE, BOB, without(timed(payloads, 960, 111), {20, 21})))
    report = repair(capture, "-o", tmp_path / "a.wav")
    decoder = ConcealingDecoder(concealnet.load(), opus())
    expected = [
        piece.audio
        for index in sorted(set(range(50)) - {20, 21})
        for piece in decoder.decode(payloads[index], 1920 * (index == 22), following=payloads[index + 1 :])
    ]
    assert np.array_equal(soundfile.read(tmp_path / "a.wav", dtype="int16")[0], np.concatenate(expected))
    assert [(span["start"], span["end"]) for span in report["spans"]] == [(0.4, 0.44)]
    assert (report["stream"]["codec"], report["stream"]["start_time"]) == ("OPUS", "2023-11-14T22:13:20.000Z")


@pytest.mark.parametrize("later_route", [(ALICE, BOB), ((3, 4400), BOB), (ALICE, (2, 5002))])
def test_a_call_has_a_channel_for_each_direction_across_a_new_ssrc(tmp_path, repair, later_route):
    talk = as_ulaw(speech(20))
    packets = between(ALICE, BOB, call(talk[:16000], ssrc=1))
    packets += between(*later_route, call(talk[16000:], start=2.5, sequence=900, timestamp=77, ssrc=2))
    packets += between(BOB, ALICE, without(call(talk[:8000], start=1.0, ssrc=3), {10}))
    report = repair(write_capture(tmp_path / "a.pcap", packets), "--call", "-o", tmp_path / "a.wav")
    left, right = soundfile.read(tmp_path / "a.wav", dtype="int16")[0].T
    assert np.array_equal(left, np.concatenate([talk[:16000], np.zeros(4000), talk[16000:]]))
    assert np.array_equal(right[10000:], np.pad(talk[2000:8000], (0, len(left) - 16000)))
    assert not right[:8000].any()
    assert right[9600:9760].any()
    assert [(span["start"], span["channels"]) for span in report["spans"]] == [(1.2, [1])]
    assert [(each["channel"], each["start"]) for each in report["streams"]] == [(0, 0), (0, 2.5), (1, 1)]


@pytest.mark.parametrize("numbers_run_on", [True, False])
@pytest.mark.parametrize("turns", [[1, 2, 1], [1, 2, 1, 2, 3, 1]])
def test_senders_that_take_turns_are_not_faded_over_each_other(tmp_path, repair, turns, numbers_run_on):
    talk, packets = as_ulaw(speech(len(turns) / 2)), []
    for turn, (ssrc, audio) in enumerate(zip(turns, np.split(talk, len(turns)), strict=True)):
        sequence = 25 * (turn if numbers_run_on else turns[:turn].count(ssrc))
        packets += call(audio, start=turn / 2, sequence=sequence, timestamp=4000 * turn, ssrc=ssrc)
    report = repair(
        write_capture(tmp_path / "a.pcap", between(ALICE, BOB, packets)), "--call", "-o", tmp_path / "a.wav"
    )
    assert np.array_equal(soundfile.read(tmp_path / "a.wav", dtype="int16")[0], talk)
    assert not report["spans"]


def test_a_loss_is_concealed_while_another_sender_talks_on(tmp_path, repair):
    packets = without(call(speech(1), ssrc=1), range(20, 30)) + call(speech(1) // 8, ssrc=2)
    report = repair(write_capture(tmp_path / "a.pcap", between(ALICE, BOB, packets)), "--call", "--dry-run")
    assert [(span["start"], span["end"]) for span in report["spans"]] == [(0.4, 0.6)]


def test_directions_with_different_codecs_meet_at_the_higher_rate(tmp_path, repair):
    packets = between(ALICE, BOB, timed(g722_payloads(speech(2, 16000)), 160, 9))
    packets += between((2, 5010), (1, 4010), without(call(speech(1), start=0.5, ssrc=2), {25}))
    report = repair(write_capture(tmp_path / "a.pcap", packets), "--call", "-o", tmp_path / "a.wav")
    audio, rate = soundfile.read(tmp_path / "a.wav", dtype="int16")
    assert (rate, audio.shape) == (16000, (32000, 2))
    assert max(snr_db(speech(0.4), audio[8000 + delay :: 2, 1][:3200]) for delay in range(32)) > 20
    assert [(span["start"], span["end"]) for span in report["spans"]] == [(1, 1.02)]


def test_calls_between_the_same_hosts_stay_apart(tmp_path, repair, refusal):
    packets = two_way() + two_way((1, 4002), (2, 5002), start=0.1, ssrc=0x11) + two_way(start=7200, ssrc=0x21)
    capture = write_capture(tmp_path / "a.pcap", packets)
    assert "join them with --call" in refusal(capture, "--dry-run")
    assert "has 3 calls" in refusal(capture, "--call", "--dry-run")
    picked = repair(capture, "--call", "--ssrc", "0x12", "--dry-run")
    assert [each["ssrc"] for each in picked["streams"]] == ["0x00000011", "0x00000012"]
    repair(capture, "--call", "--all", "-o", tmp_path / "out")
    written = {path.name: soundfile.info(path).duration for path in (tmp_path / "out").iterdir()}
    assert written == {f"a.pcap.call-0x000000{first}.wav": 1.25 for first in ("01", "11", "21")}


def test_a_stream_seen_before_and_after_nat_is_heard_once(tmp_path, repair):
    packets = two_way() + between((9, 61000), BOB, call(speech(1), start=0.001, ssrc=1))
    repair(write_capture(tmp_path / "a.pcap", packets), "--call", "-o", tmp_path / "a.wav")
    assert np.array_equal(soundfile.read(tmp_path / "a.wav", dtype="int16")[0][:8000, 0], as_ulaw(speech(1)))


@pytest.mark.parametrize("option", ["--all", "--call"])
def test_emotion_names_each_tracks_stream(tmp_path, capsys, option):
    assert main(["emotion", str(write_capture(tmp_path / "a.pcap", two_way())), option]) == 0
    assert {row["stream"] for row in csv.DictReader(io.StringIO(capsys.readouterr().out))} == {
        "0x00000001 192.0.2.1:4000 -> 192.0.2.2:5000",
        "0x00000002 192.0.2.2:5000 -> 192.0.2.1:4000",
    }
