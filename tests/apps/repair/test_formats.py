"""Files as phones, field recorders and killed programs leave them."""

import gzip
import struct
import subprocess
import wave

import av
import numpy as np
import pytest
import soundfile

from rtp_calls import call, on_port, speech, write_capture

RATE = 16000
GAP = slice(4800, 5120)
LABELS = "0.3\t0.32\n"


def damaged(channels=1, rate=RATE):
    audio = np.repeat(speech(1, rate)[:, None], channels, axis=1)
    audio[GAP.start * rate // RATE : GAP.stop * rate // RATE] = 0
    return audio


def ffmpeg(tmp_path, name, *options, rate=RATE, channels=1):
    soundfile.write(tmp_path / ".source.wav", damaged(channels, rate), rate)
    subprocess.run(["ffmpeg", "-v", "error", "-i", tmp_path / ".source.wav", *options, tmp_path / name], check=True)
    return tmp_path / name


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


def wav(*chunks):
    return chunk(b"RIFF", b"WAVE" + b"".join(chunks))


def pcm_format():
    return chunk(b"fmt ", struct.pack("<HHIIHH", 1, 1, RATE, 2 * RATE, 2, 16))


@pytest.fixture
def mend(tmp_path, repair):
    """Repairs the one gap, and returns the new file."""

    def run(source, suffix=None):
        (tmp_path / "gap.txt").write_text(LABELS)
        result = tmp_path / f"mended{suffix or source.suffix}"
        assert repair(source, "-o", result, "--lost", tmp_path / "gap.txt")["gaps"] == 1
        return result

    return run


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.m4a", []),
        ("a.m4a", ["-c:a", "alac"]),
        ("a.mp4", ["-f", "lavfi", "-i", "color=size=32x32:duration=1", "-c:v", "mpeg4"]),
        ("a.webm", ["-c:a", "libopus"]),
        ("from-a-browser.wav", ["-c:a", "libopus", "-f", "webm", "-live", "1"]),
    ],
)
def test_what_phones_and_meeting_apps_save_is_read_in_step(tmp_path, mend, name, options):
    source = ffmpeg(tmp_path, name, *options, "-metadata", "title=Zoë", rate=48000, channels=2)
    with soundfile.SoundFile(mend(source, ".wav")) as file:
        assert (file.samplerate, file.channels, file.title) == (48000, 2, "Zoë")
        assert 48000 <= file.frames < 49024
        assert np.corrcoef(file.read(48000)[:, 1], speech(1, 48000))[0, 1] > 0.95


def test_a_video_without_sound_and_a_playlist_are_refused(tmp_path, refusal):
    video = ffmpeg(tmp_path, "a.mp4", "-f", "lavfi", "-i", "color=size=32x32:duration=1", "-c:v", "mpeg4", "-an")
    assert "no audio track" in refusal(video, "--dry-run")
    (tmp_path / "list.m4a").write_text(f"ffconcat version 1.0\nfile {ffmpeg(tmp_path, 'b.m4a').name}\n")
    assert "cannot be read as audio" in refusal(tmp_path / "list.m4a", "--dry-run")


def test_a_folder_from_a_mac_is_read_whole(tmp_path, repair):
    names = ["a.m4a", "a.qta", "a.weba"]
    for name, muxer in zip(names, ["ipod", "mov", "webm"], strict=True):
        ffmpeg(tmp_path, name, "-f", muxer)
        (tmp_path / f"._{name}").write_bytes(b"\0\5\26\7\0\2\0\0Mac OS X".ljust(4096, b"\0"))
    assert [report["input"] for report in repair(tmp_path, "--dry-run")["repaired"]] == [
        str(tmp_path / name) for name in names
    ]


def test_an_m4a_without_its_end_is_called_damaged(tmp_path, refusal):
    source = ffmpeg(tmp_path, "a.m4a")
    source.write_bytes(source.read_bytes()[:3000])
    assert "was not saved to its end" in refusal(source, "--dry-run")


def test_a_stated_length_past_the_limit_is_refused_before_decoding(tmp_path, refusal):
    source = ffmpeg(tmp_path, "a.mka", "-af", "asetpts=PTS*400000", "-c:a", "pcm_s16le")
    assert "longer than 48 hours" in refusal(source, "--dry-run")


def test_no_gaps_in_amr_does_not_pass_for_a_clean_file(tmp_path, repair, caplog):
    (tmp_path / "a.amr").write_bytes(b"#!AMR\n" + 50 * b"\x3c".ljust(32, b"\0"))
    assert repair(tmp_path / "a.amr", "--dry-run")["seconds"] == 1
    assert "AMR blurs gaps" in caplog.text


def test_a_folder_run_takes_rotated_and_packed_captures(tmp_path, repair):
    rotated = write_capture(tmp_path / "a.pcap1", on_port(call(speech(1))))
    (tmp_path / "a.pcap.gz").write_bytes(gzip.compress(rotated.read_bytes()))
    (tmp_path / "a.pcap.txt").write_text("notes")
    outcome = repair(tmp_path, "--dry-run")
    assert (len(outcome["repaired"]), outcome["skipped"]) == (2, [str(tmp_path / "a.pcap.txt")])


def test_a_folder_run_says_what_it_skipped(tmp_path, repair, caplog):
    ffmpeg(tmp_path, "memo.m4a")
    (tmp_path / "memo_is_lost.txt").write_text(LABELS)
    (tmp_path / "old.wma").touch()
    outcome = repair(tmp_path, "-o", tmp_path / "out")
    assert [report["output"] for report in outcome["repaired"]] == [str(tmp_path / "out/memo.m4a.wav")]
    assert outcome["skipped"] == [str(tmp_path / "old.wma")]
    assert "old.wma" in caplog.text


@pytest.mark.parametrize("audio", [damaged(), speech(1, RATE)], ids=["damaged", "whole"])
@pytest.mark.parametrize(("riff_size", "data_size"), [(0, 0), (36, 0), (8, 0), (4036, 4000)])
def test_a_killed_recorders_file_is_read_whole(tmp_path, repair, audio, riff_size, data_size):
    header = b"RIFF" + struct.pack("<I", riff_size) + b"WAVE" + pcm_format() + b"data" + struct.pack("<I", data_size)
    (tmp_path / "a.wav").write_bytes(header + audio.tobytes())
    assert repair(tmp_path / "a.wav", "-o", tmp_path / "b.wav")["seconds"] == 1
    with wave.open(str(tmp_path / "b.wav")) as file:
        assert file.readframes(RATE)[2 * GAP.stop + 200 :] == audio.tobytes()[2 * GAP.stop + 200 :]


def test_a_killed_recorders_rf64_is_read_whole(tmp_path, mend):
    source = ffmpeg(tmp_path, "a.wav", "-rf64", "always")
    content = source.read_bytes()
    source.write_bytes(content[:20] + bytes(24) + content[44:])
    assert np.array_equal(soundfile.read(mend(source), dtype="int16")[0][6000:], damaged()[6000:, 0])


def test_unfinished_audio_that_starts_like_a_chunk_is_read(tmp_path, repair):
    (tmp_path / "a.wav").write_bytes(wav(pcm_format(), chunk(b"data", b"")) + chunk(b"0000", b"") + bytes(2 * RATE - 8))
    assert repair(tmp_path / "a.wav", "--dry-run")["seconds"] == 1


@pytest.mark.parametrize("suffix", [".aiff", ".caf"])
def test_other_unfinished_files_are_not_called_empty(tmp_path, refusal, suffix):
    with soundfile.SoundFile(tmp_path / f"open{suffix}", "w", RATE, 1) as file:
        file.write(damaged())
        (tmp_path / f"killed{suffix}").write_bytes((tmp_path / f"open{suffix}").read_bytes())
    assert "its header states no audio" in refusal(tmp_path / f"killed{suffix}", "--dry-run")


def test_an_m4a_is_read_past_damage_and_up_to_a_cut(tmp_path, mend, caplog):
    source = ffmpeg(tmp_path, "a.m4a", "-movflags", "frag_keyframe+empty_moov")
    whole = soundfile.read(mend(source, ".wav"))[0]
    with av.open(source) as file:
        starts = [packet.pos for packet in file.demux() if packet.size]
    content = bytearray(source.read_bytes()[: starts[14] + 20])
    content[starts[2] : starts[3]] = bytes(starts[3] - starts[2])
    source.write_bytes(content)
    assert np.corrcoef(soundfile.read(mend(source, ".flac"))[0][8000:14000], whole[8000:14000])[0, 1] > 0.95
    assert "2 packets cannot be decoded" in caplog.text


def test_tags_after_no_audio_are_not_audio(tmp_path, repair):
    (tmp_path / "a.wav").write_bytes(wav(pcm_format(), chunk(b"data", b""), chunk(b"iXML", bytes(9000))))
    assert repair(tmp_path / "a.wav", "--dry-run")["seconds"] == 0


def assert_only_the_gap_differs(source, result, frame_bytes):
    before, after = (np.fromfile(path, np.uint8) for path in (source, result))
    changed = np.flatnonzero(before != after)
    assert 300 * frame_bytes < np.ptp(changed) <= (320 + 80) * frame_bytes


EXTRAS = (
    chunk(b"bext", b"Take 3".ljust(603, b"\0")),
    chunk(b"iXML", b"<BWFXML/>"),
    chunk(b"cue ", struct.pack("<III4sIII", 1, 1, 800, b"data", 0, 0, 800)),
    chunk(b"LIST", b"INFO" + chunk(b"INAM", "Café\0".encode("cp1252")) + chunk(b"IENG", b"Ada\0")),
)


def test_a_wav_keeps_every_chunk_and_its_channel_mask(tmp_path, mend):
    pcm = bytes.fromhex("0100000000001000800000aa00389b71")
    surround = struct.pack("<HHIIHHHHI", 0xFFFE, 6, RATE, 12 * RATE, 12, 16, 22, 16, 0x60F) + pcm
    content = wav(EXTRAS[0], chunk(b"fmt ", surround), EXTRAS[1], chunk(b"data", damaged(6).tobytes()), *EXTRAS[2:])
    (tmp_path / "a.wav").write_bytes(content)
    assert_only_the_gap_differs(tmp_path / "a.wav", mend(tmp_path / "a.wav"), 12)
    with soundfile.SoundFile(mend(tmp_path / "a.wav", ".flac")) as file:
        assert file.title == "Café"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.wav", ["-rf64", "always", "-write_bext", "1"]),
        ("a.w64", []),
        ("a.aiff", ["-write_id3v2", "1"]),
        ("a.aiff", ["-c:a", "pcm_s16le"]),
        ("a.caf", ["-c:a", "pcm_s16le"]),
        ("a.au", []),
    ],
)
def test_other_uncompressed_files_change_only_in_the_gap(tmp_path, mend, name, options):
    source = ffmpeg(tmp_path, name, *options, "-metadata", "title=Zoë")
    assert_only_the_gap_differs(source, mend(source), 2)


def test_adpcm_keeps_its_chunks_as_pcm(tmp_path, mend):
    soundfile.write(tmp_path / "a.wav", damaged(), RATE, "IMA_ADPCM")
    (tmp_path / "a.wav").write_bytes(wav((tmp_path / "a.wav").read_bytes()[12:], *EXTRAS))
    result = mend(tmp_path / "a.wav")
    assert result.read_bytes().endswith(b"".join(EXTRAS))
    assert np.array_equal(soundfile.read(result)[0][:4800], soundfile.read(tmp_path / "a.wav")[0][:4800])


@pytest.mark.parametrize("name", ["a.flac", "a.mp3", "a.ogg", "a.opus"])
def test_compressed_files_keep_every_tag(tmp_path, mend, name):
    def described(path):
        with av.open(path) as file:
            tags = file.metadata | file.streams.audio[0].metadata
            return {name: text for name, text in tags.items() if name != "encoder"}, len(file.streams)

    cover = ["-f", "lavfi", "-i", "color=size=8x8:rate=1:duration=1", "-c:v", "png", "-disposition:v", "attached_pic"]
    tags = ["-metadata", "title=Zoë", "-metadata", "CALL_ID=17", "-metadata", "lyrics=" + "la " * 30000]
    source = ffmpeg(tmp_path, name, *cover * (name in ("a.flac", "a.mp3")), *tags)
    result = mend(source)
    assert described(result) == described(source)
    assert described(result)[0]["CALL_ID"] == "17"
    assert len(soundfile.read(result)[0]) == len(soundfile.read(source)[0])
    assert np.corrcoef(soundfile.read(result)[0][:RATE], speech(1, RATE))[0, 1] > 0.95


@pytest.mark.parametrize("gap", [slice(0), GAP])
def test_the_labels_that_it_writes_give_the_same_repair(tmp_path, repair, gap):
    audio = np.stack([speech(1, RATE)] * 2, axis=1)
    audio[gap, 1] = 0
    soundfile.write(tmp_path / "a.wav", audio, RATE)
    first = repair(tmp_path / "a.wav", "-o", tmp_path / "b.wav", "--labels", tmp_path / "gaps.txt")
    second = repair(tmp_path / "a.wav", "-o", tmp_path / "c.wav", "--lost", tmp_path / "gaps.txt")
    assert first["spans"] == second["spans"]
    assert second["gaps"] == (gap == GAP)
    assert (tmp_path / "b.wav").read_bytes() == (tmp_path / "c.wav").read_bytes()
