import tracemalloc

import numpy as np
import pytest
import soundfile

import concealnet
from concealnet_data.tables.traces import lost_samples, lost_spans
from rtp_calls import speech

TRACE = np.isin(np.arange(50), [15, 22, 23, 40])


def damaged(path, rate=8000, subtype=None, channels=1, gain=1.0, trace=TRACE, **options):
    """Writes audio that uses every bit, with `trace`'s packets zeroed and the trace beside it. Returns the flags."""
    frames = round(len(trace) * rate / 50)
    fine = np.random.default_rng(0).uniform(-1, 1, (frames, channels))
    audio = (speech(len(trace) / 50, rate)[:, None] + fine) * gain / 32768
    lost = lost_samples(lost_spans(trace, frames, rate), 0, frames)
    audio[lost] = 0
    path.parent.mkdir(exist_ok=True, parents=True)
    soundfile.write(path, audio, rate, subtype, **options)
    np.savetxt(path.with_name(f"{path.stem}_is_lost.txt"), trace, "%d")
    return lost


def decoded(path):
    """Without the seek of `soundfile.read`, after which an MP3 decodes a little differently."""
    with soundfile.SoundFile(path) as file:
        return file.read(file.frames, always_2d=True), file.samplerate


def assert_only_gaps_changed(source, result, lost):
    (before, rate), (after, new_rate) = decoded(source), decoded(result)
    assert (after.shape, new_rate) == (before.shape, rate)
    near = np.convolve(lost, np.ones(rate // 200 + 1))[: len(before)] > 0
    assert np.array_equal(after[: len(near)][~near], before[: len(near)][~near])
    assert (np.abs(after - before)[: len(lost)][lost].max(axis=0) > 0.005 * np.abs(before).max()).all()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *(
            ("a.wav", {"subtype": subtype})
            for subtype in ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "DOUBLE", "ULAW", "ALAW"]
        ),
        ("a.wav", {"subtype": "FLOAT", "gain": 3}),
        ("a.wav", {"subtype": "FLOAT", "gain": 32768}),
        ("a.WAV", {"subtype": "PCM_24", "format": "WAVEX", "channels": 6, "rate": 48000}),
        ("a.wav", {"format": "RF64", "rate": 44100, "channels": 2}),
        ("a.wav", {"rate": 6000}),
        ("a.wav", {"rate": 37800}),
        ("a.flac", {"subtype": "PCM_24", "rate": 22050}),
        ("a.aif", {"format": "AIFF", "subtype": "PCM_S8"}),
        ("a.caf", {"subtype": "ALAC_20"}),
        ("a.sph", {"format": "NIST"}),
    ],
)
def test_keeps_the_format_and_every_sample_away_from_a_gap(tmp_path, repair, name, options):
    source, result = tmp_path / name, tmp_path / "out" / name
    lost = damaged(source, **options)
    original = source.read_bytes()
    repair(source, "-o", result)
    assert_only_gaps_changed(source, result, lost)
    before, after = soundfile.info(source), soundfile.info(result)
    assert (after.format, after.subtype) == (before.format, before.subtype)
    assert source.read_bytes() == original


@pytest.mark.parametrize(("name", "subtype"), [("a.ogg", None), ("a.mp3", None), ("a.wav", "GSM610")])
def test_lossy_input_keeps_its_decoded_samples_in_a_wav(tmp_path, repair, name, subtype):
    lost = damaged(tmp_path / name, subtype=subtype)
    repair(tmp_path / name, "-o", tmp_path / "out.wav")
    assert_only_gaps_changed(tmp_path / name, tmp_path / "out.wav", lost)


@pytest.mark.parametrize("suffix", [".ogg", ".mp3"])
def test_lossy_output_keeps_the_length_and_says_what_it_cannot_keep(tmp_path, repair, caplog, suffix):
    damaged(tmp_path / f"a{suffix}")
    repair(tmp_path / f"a{suffix}", "-o", tmp_path / f"b{suffix}")
    assert len(soundfile.read(tmp_path / f"b{suffix}")[0]) == 8000
    assert "changes every sample" in caplog.text


def test_blocks_give_what_the_model_gives_whole(tmp_path, repair, monkeypatch):
    monkeypatch.setattr("concealnet_data.audio.reading.BLOCK_SAMPLES", 701)
    trace = TRACE | np.isin(np.arange(50), [0, 49])
    lost = damaged(tmp_path / "a.wav", 16000, trace=trace)
    report = repair(tmp_path / "a.wav", "-o", tmp_path / "b.wav")
    whole = concealnet.load().repair(soundfile.read(tmp_path / "a.wav", dtype="int16")[0], lost)
    assert np.abs(soundfile.read(tmp_path / "b.wav", dtype="int16")[0] - whole).max() <= 1
    spans = [[span["start_sample"], span["end_sample"]] for span in report["spans"]]
    assert spans == lost_spans(trace, 16000, 16000).tolist()


def test_a_dry_run_reports_and_writes_only_labels(tmp_path, repair):
    damaged(tmp_path / "a.wav")
    report = repair(tmp_path / "a.wav", "-o", tmp_path / "b.wav", "--dry-run", "--labels", tmp_path / "labels.txt")
    assert (report["gaps_from"], report["gaps"], report["synthesized_seconds"]) == ("trace", 3, 0.08)
    assert (tmp_path / "labels.txt").read_text().splitlines()[1] == "0.440000\t0.480000\tconcealed"
    assert not (tmp_path / "b.wav").exists()


def test_a_named_trace_wins_and_reads_as_people_save_it(tmp_path, repair):
    damaged(tmp_path / "a.wav")
    (tmp_path / "t.csv").write_bytes(b"\xef\xbb\xbflost\r\n\r\n" + b"0\r\n" * 30 + b"1\r\n" + b"0\r\n" * 19 + b"\r\n")
    (span,) = repair(tmp_path / "a.wav", "--lost", tmp_path / "t.csv", "--dry-run")["spans"]
    assert (span["start"], span["end"]) == (0.6, 0.62)


def test_without_a_trace_each_channel_has_its_own_gaps(tmp_path, repair):
    audio = np.stack([speech(1), speech(1)], axis=1)
    audio[2400:2560, 1] = 0
    soundfile.write(tmp_path / "a.wav", audio, 8000)
    report = repair(tmp_path / "a.wav", "-o", tmp_path / "b.wav")
    assert [(span["start"], span["end"], span["channels"]) for span in report["spans"]] == [(0.3, 0.32, [1])]
    assert np.array_equal(soundfile.read(tmp_path / "b.wav", dtype="int16")[0][:, 0], audio[:, 0])


@pytest.mark.parametrize("frames", [0, 3, 8000])
def test_a_file_without_gaps_is_copied_as_it_is(tmp_path, repair, frames):
    soundfile.write(tmp_path / "a.wav", speech(1)[:frames], 8000)
    assert repair(tmp_path / "a.wav", "-o", tmp_path / "b.wav")["gaps"] == 0
    assert (tmp_path / "b.wav").read_bytes() == (tmp_path / "a.wav").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.wav", "-o"),
        ("none.wav -o b.wav", "no such file"),
        ("long.txt -o b.wav", "cannot be read as audio"),
        ("a.wav -o a.wav --force", "is an input"),
        ("a.wav -o link.wav --force", "is an input"),
        ("a.wav -o b.wav --labels a_is_lost.txt --force", "is an input"),
        ("a.wav -o nan.wav", "exists already"),
        ("a.raw -o b.wav", "no header"),
        ("a.wav -o b.xyz", "no audio format"),
        ("a.wav -o b.flac", "cannot hold FLOAT"),
        ("a.wav -o b.wav --lost long.txt", "70 packets"),
        ("a.wav -o b.wav --ssrc 5", "not a pcap"),
        ("a.wav -o b --all", "not a pcap"),
        ("nan.wav -o b.wav", "NaN or infinity at 0.500 s"),
        (". -o . --force", "would replace"),
    ],
)
def test_mistakes_are_named_and_change_nothing(tmp_path, monkeypatch, refusal, arguments, cause):
    monkeypatch.chdir(tmp_path)
    damaged(tmp_path / "a.wav", subtype="FLOAT")
    (tmp_path / "link.wav").symlink_to("a.wav")
    (tmp_path / "a.raw").write_bytes(bytes(100))
    (tmp_path / "long.txt").write_text("0\n" * 70)
    soundfile.write("nan.wav", np.where(np.arange(8000) == 4000, np.nan, 0.1), 8000, "FLOAT")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cause in refusal(*arguments.split())
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_folder_is_mirrored_and_one_bad_file_stops_nothing(tmp_path, repair):
    lost = damaged(tmp_path / "a.wav")
    damaged(tmp_path / "deep" / "b.ogg")
    damaged(tmp_path / "out" / "earlier.wav")
    (tmp_path / "bad.wav").write_bytes(b"RIFF")
    outcome = repair(tmp_path, "-o", tmp_path / "out", "--labels", tmp_path / "labels", status=1)
    assert [failure["input"] for failure in outcome["failed"]] == [str(tmp_path / "bad.wav")]
    assert len(outcome["repaired"]) == 2
    assert_only_gaps_changed(tmp_path / "a.wav", tmp_path / "out" / "a.wav", lost)
    assert_only_gaps_changed(tmp_path / "deep" / "b.ogg", tmp_path / "out" / "deep" / "b.ogg.wav", lost)
    assert len((tmp_path / "labels" / "a.wav.labels.txt").read_text().splitlines()) == 3


def test_memory_does_not_grow_with_length(tmp_path, repair):
    peaks = []
    for seconds in (60, 240):
        audio = speech(seconds)
        audio[2400:2560] = 0
        soundfile.write(tmp_path / "a.wav", audio, 8000)
        tracemalloc.start()
        repair(tmp_path / "a.wav", "-o", tmp_path / "b.wav", "--force")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] * 1.1
