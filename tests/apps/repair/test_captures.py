import contextlib
import gzip
import re
import shutil
import struct
import subprocess

import av
import dpkt
import numpy as np
import pytest
import soundfile

from concealnet import InputError
from concealnet_apps.repair.inputs import InputOptions, open_recording
from rtp_calls import LINKS, as_ulaw, call, encode_l16, ip_packet, on_port, rtp, speech, without, write_capture

EVENT = b"\x05\x0a\x01\x40"
needs_tshark = pytest.mark.skipif(not shutil.which("tshark"), reason="needs Debian's tshark")


def read(path, **options):
    """The decoded audio with silence in its gaps, its lost flags, and the recording."""
    with open_recording(path, InputOptions(**options)) as recording:
        audio, lost = map(np.concatenate, zip(*recording.blocks, strict=True))
    return (audio * 32768).squeeze(), lost[:, 0], recording


def sip(rtpmap, protocol="RTP/AVP", port=5004, seconds=-1):
    body = f"v=0\r\nc=IN IP4 192.0.2.2\r\nm=audio {port} {protocol} 97\r\na=rtpmap:{rtpmap}\r\n"
    return on_port([(seconds, b"INVITE sip:a@example.org SIP/2.0\r\n\r\n" + body.encode())], 5060)


def other_traffic():
    queries = [struct.pack("!6H", 0x8000 + index, 0x8180 + index % 2 * 3, 1, index % 2, 0, 0) for index in range(30)]
    noise = [b"\x80" + np.random.default_rng(index).bytes(60) for index in range(30)]
    return on_port([(index / 50, data) for index, data in enumerate(queries + noise)], 53)


def g722(audio):
    encoder = av.CodecContext.create("g722", "w")
    encoder.sample_rate, encoder.layout, encoder.format = 16000, "mono", "s16"
    frame = av.AudioFrame.from_ndarray(audio[None], "s16", "mono")
    frame.sample_rate = 16000
    coded = b"".join(map(bytes, encoder.encode(frame) + encoder.encode(None)))
    return call(coded, encode=bytes, kind=9)


def rough_call():
    packets = call(speech(2), sequence=65500, timestamp=2**32 - 4000)
    packets[50] = (packets[50][0] + 0.3, packets[50][1])
    return [*without(packets, {20, 35, 36, 37}), (1.5, packets[74][1])]


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize(("version", "writer"), [(4, dpkt.pcap.Writer), (6, dpkt.pcapng.Writer)])
def test_finds_the_call_on_every_link_among_other_traffic(tmp_path, link, version, writer):
    packets = on_port(rough_call(), version=version) + other_traffic()
    audio, lost, recording = read(write_capture(tmp_path / "call.wav", packets, link, writer))
    assert np.array_equal(np.flatnonzero(lost[::160]), [20, 35, 36, 37])
    assert np.array_equal(audio, as_ulaw(speech(2)) * ~lost)
    assert [recording.origin["stream"][name] for name in ("packets", "lost", "duplicates")] == [97, 3, 1]


@pytest.mark.parametrize("step", [0, 256])
def test_a_stream_whose_sequence_numbers_do_not_count_is_found(tmp_path, step):
    packets = [
        (at, data[:2] + (step * index % 2**16).to_bytes(2) + data[4:])
        for index, (at, data) in enumerate(call(speech(1)))
    ]
    audio, _, _ = read(write_capture(tmp_path / "a.pcap", on_port(packets) + other_traffic()))
    assert np.array_equal(audio, as_ulaw(speech(1)))


def test_captures_of_both_ends_may_be_merged_though_their_clocks_differ(tmp_path):
    audio, _, _ = read(write_capture(tmp_path / "a.pcap", on_port(call(speech(8)) + call(speech(8), start=2.5))))
    assert np.array_equal(audio, as_ulaw(speech(8)))


def test_packets_as_short_as_aes67s_are_found(tmp_path):
    original = speech(0.05, 48000)
    packets = sip("97 l16/48000") + on_port(call(original, 6, encode_l16, 48000, kind=97))
    assert np.array_equal(read(write_capture(tmp_path / "a.pcap", packets))[0], original)


@pytest.mark.parametrize("writer", [dpkt.pcap.Writer, dpkt.pcapng.Writer])
def test_a_capture_may_be_packed_with_gzip_and_cut_short(tmp_path, writer):
    packed = gzip.compress(write_capture(tmp_path / "a", on_port(call(speech(4))), writer=writer).read_bytes())
    (tmp_path / "whole.gz").write_bytes(packed)
    (tmp_path / "cut.gz").write_bytes(packed[:-2000])
    assert np.array_equal(read(tmp_path / "whole.gz")[0], as_ulaw(speech(4)))
    assert np.array_equal(read(tmp_path / "cut.gz")[0][:16000], as_ulaw(speech(2)))


def test_the_command_fills_the_gaps(tmp_path, repair):
    report = repair(write_capture(tmp_path / "a.pcap", on_port(rough_call())), "-o", tmp_path / "a.wav")
    audio, rate = soundfile.read(tmp_path / "a.wav", dtype="int16")
    assert [(span["start"], span["end"]) for span in report["spans"]] == [(0.4, 0.42), (0.7, 0.76)]
    assert (rate, len(audio)) == (8000, 16000)
    assert np.array_equal(audio[6120:], as_ulaw(speech(2))[6120:])
    assert audio[3200:3360].std() > 50


def test_g722_comes_out_at_16_khz(tmp_path):
    original = speech(1, 16000)
    audio, lost, recording = read(write_capture(tmp_path / "a.pcap", on_port(without(g722(original), {45}))))
    assert (recording.sample_rate, len(audio), lost.sum()) == (16000, 16000, 320)
    assert np.corrcoef(audio[22:14000], original[: 14000 - 22])[0, 1] > 0.99  # The codec's filters delay by 22.


def test_a_change_of_codec_keeps_the_time(tmp_path):
    packets = g722(speech(1, 16000)) + call(speech(1), sequence=50, timestamp=8000, start=1)
    audio, lost, recording = read(write_capture(tmp_path / "a.pcap", on_port(packets)))
    assert (recording.sample_rate, len(audio), lost.any()) == (16000, 32000, False)
    assert np.corrcoef(audio[16020::2], speech(1)[:-10])[0, 1] > 0.99


def test_sdp_or_the_user_says_what_a_dynamic_type_is(tmp_path, repair, refusal):
    original = speech(1, 16000)
    packets = on_port(call(original, 320, encode_l16, 16000, kind=97))
    earlier_call = sip("97 opus/48000/2", seconds=-60)
    audio, _, recording = read(write_capture(tmp_path / "a.pcap", earlier_call + sip("97 l16/16000") + packets))
    assert recording.sample_rate == 16000
    assert np.array_equal(audio, original)
    bare = write_capture(tmp_path / "b.pcap", packets)
    assert "--payload 97=" in refusal(bare, "--dry-run")
    assert repair(bare, "--dry-run", "--payload", "97=L16/16000")["seconds"] == 1


@pytest.mark.parametrize("version", [4, 6])
def test_fragmented_stereo_l16(tmp_path, version):
    original, packets = np.stack([speech(0.2, 44100), -speech(0.2, 44100)], axis=1), []
    for name, (seconds, data) in enumerate(call(original, 882, encode_l16, 44100, kind=10)):
        packet = ip_packet(data, version=version)
        udp = bytes(packet.data)
        for start in reversed(range(0, len(udp), 1400)):
            part, more = udp[start : start + 1400], start + 1400 < len(udp)
            if version == 4:
                packet.id, packet.offset, packet.mf, packet.data, packet.sum = name, start // 8, more, part, 1
                packet.len = 20 + len(part)
                packets.append((seconds, packet.pack_hdr() + part))
            else:
                packet.nxt, packet.plen = 44, 8 + len(part)
                packets.append((seconds, packet.pack_hdr() + struct.pack("!BxHI", 17, start | more, name) + part))
    assert np.array_equal(read(write_capture(tmp_path / "a.pcap", packets))[0], original)


@pytest.mark.parametrize(
    ("between", "missing", "lost_packets"),
    [
        ([], 0, []),
        ([], 1, [25]),
        ([(0.5, rtp(25, 4000, b"\x32", 13))], 0, []),
        ([(0.5 + index / 50, rtp(25 + index, 4000, EVENT, 101)) for index in (0, 1, 3)], 1, []),
    ],
)
def test_pauses_stay_silent_and_are_not_loss(tmp_path, between, missing, lost_packets):
    talk = speech(0.5)
    resumed = call(talk, sequence=25 + len(between) + missing, timestamp=12000, start=1.5)
    audio, lost, _ = read(write_capture(tmp_path / "a.pcap", on_port(call(talk) + between + resumed)))
    assert np.array_equal(audio, np.concatenate([as_ulaw(talk), np.zeros(8000), as_ulaw(talk)]))
    assert np.flatnonzero(lost[::160]).tolist() == lost_packets


@pytest.mark.parametrize("change", [{"sequence": 25, "timestamp": 2**30}, {"sequence": 40000, "timestamp": 3}])
def test_jumps_add_no_silence(tmp_path, change):
    packets = call(speech(1)[:4000]) + call(speech(1)[4000:], start=0.5, **change)
    assert np.array_equal(read(write_capture(tmp_path / "a.pcap", on_port(packets)))[0], as_ulaw(speech(1)))


def test_two_packets_are_a_stream(tmp_path):
    assert len(read(write_capture(tmp_path / "a.pcap", on_port(call(speech(0.04))) + other_traffic()))[0]) == 320


def test_several_streams_are_listed_picked_or_all_repaired(tmp_path, repair, refusal):
    packets = on_port(call(speech(1))) + on_port(call(speech(0.5), ssrc=0xAB), 6000)
    packets += on_port(call(bytes(8000), encode=lambda _: bytes(20), kind=4, ssrc=3), 7000)
    capture = write_capture(tmp_path / "a.pcap", packets)
    assert re.search(r"(?s)--ssrc.*0x00001234.*0x000000AB.*G723", refusal(capture, "-o", tmp_path / "a.wav"))
    assert repair(capture, "--ssrc", "0xAB", "--dry-run")["seconds"] == 0.5
    outcome = repair(capture, "--all", "-o", tmp_path / "out", status=1)
    assert "G723" in outcome["failed"][0]["error"]
    assert sorted(soundfile.info(path).duration for path in (tmp_path / "out").iterdir()) == [0.5, 1]


def _random(extra):
    rng = np.random.default_rng(0)
    return lambda audio: rng.bytes(len(audio) + extra)


@pytest.mark.parametrize(
    ("packets", "cause"),
    [
        (lambda: on_port(call(speech(0.06), encode=_random(10))), "encrypted"),
        (lambda: on_port(call(speech(1), encode=_random(0))), "encrypted"),
        (lambda: sip("97 opus/48000/2", "RTP/SAVP") + on_port(call(speech(1), kind=97)), "encrypted"),
        (lambda: sip("97 speex/16000") + on_port(call(speech(1), kind=97)), "SPEEX"),
        (lambda: on_port(call(speech(1), kind=3)), "should be GSM"),
        (lambda: on_port([(index / 50, rtp(index, 0, EVENT, 101)) for index in range(9)]), "DTMF"),
        (other_traffic, "no RTP stream"),
    ],
)
def test_what_cannot_be_decoded_is_refused_by_name(tmp_path, refusal, packets, cause):
    assert cause in refusal(write_capture(tmp_path / "a.pcap", packets()), "-o", tmp_path / "a.wav")
    assert not (tmp_path / "a.wav").exists()


def test_a_short_snapshot_length_is_named(tmp_path, refusal):
    assert "-s 0" in refusal(write_capture(tmp_path / "a.pcap", on_port(call(speech(1))), snapshot=96), "--dry-run")


@pytest.mark.parametrize("writer", [dpkt.pcap.Writer, dpkt.pcapng.Writer])
def test_a_capture_that_breaks_off_is_used_up_to_there(tmp_path, writer):
    path = write_capture(tmp_path / "a.pcap", on_port(call(speech(1))), writer=writer)
    path.write_bytes(path.read_bytes()[:-50])
    assert np.array_equal(read(path)[0], as_ulaw(speech(1))[:-160])


@pytest.mark.parametrize(("version", "writer"), [(4, dpkt.pcap.Writer), (6, dpkt.pcapng.Writer)])
def test_damaged_captures_give_audio_or_a_message(tmp_path, version, writer):
    packets = sip("97 L16/8000") + on_port(call(speech(0.1), 40), version=version)
    path, rng = write_capture(tmp_path / "a.pcap", packets, writer=writer), np.random.default_rng(0)
    original, readable = np.frombuffer(path.read_bytes(), np.uint8), 0
    for _ in range(300):
        data = original.copy()
        data[rng.integers(4, len(data), 12)] = rng.integers(256, size=12)
        path.write_bytes(data.tobytes())
        with contextlib.suppress(InputError), open_recording(path, InputOptions()) as recording:
            readable += np.isfinite(next(recording.blocks).audio).all()
    assert readable > 50


@pytest.mark.slow
@needs_tshark
def test_counts_agree_with_tshark_across_interfaces(tmp_path, repair):
    rng, files = np.random.default_rng(0), []
    for number, link in enumerate(LINKS):
        sent = call(speech(6), sequence=65400 + number * 5000, ssrc=number + 1)
        chosen = [sent[0], *(each for each in sent[1:-1] for _ in range(rng.choice(3, p=[0.1, 0.88, 0.02])))]
        arrived = [(seconds + rng.exponential(0.01) * bool(seconds), data) for seconds, data in chosen]
        packets = on_port([*arrived, (7, sent[-1][1])], 20000 + 2 * number, 4 + number % 2 * 2)
        files.append(write_capture(tmp_path / f"{link}.pcap", packets, link))
    merged = tmp_path / "all.pcapng"
    subprocess.run(["mergecap", "-w", merged, *files], check=True)
    command = ["tshark", "-r", merged, "-q", "-o", "rtp.heuristic_rtp:TRUE", "-z", "rtp,streams"]
    table = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    theirs = {ssrc: (int(n), int(lost)) for ssrc, n, lost in re.findall(r"(0x\w{8}) +g711U +(\d+) +(-?\d+)", table)}
    streams = [report["stream"] for report in repair(merged, "--all", "--dry-run")["repaired"]]
    assert {stream["ssrc"]: (stream["packets"], stream["lost"]) for stream in streams} == theirs
    assert len(theirs) == len(LINKS)
