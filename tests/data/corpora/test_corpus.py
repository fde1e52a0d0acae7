import json
from collections import defaultdict

import numpy as np
import pytest
import soundfile

from concealnet.errors import InputError
from concealnet_cli.main import main
from concealnet_data.corpora.corpus import open_corpus
from concealnet_data.corpora.excerpts import Excerpts
from concealnet_data.corpora.preparation import prepare


def record(path, level=0.5, samples=1600):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.full(samples, level), 16000)


def speakers_by_split(location):
    speakers = defaultdict(set)
    for clip in open_corpus(location).clips:
        speakers[clip.split].add(clip.speaker)
    return speakers


def librispeech(folder, **subsets):
    for subset, speakers in subsets.items():
        for speaker in speakers:
            for utterance in range(2):
                record(folder / "LibriSpeech" / f"{subset}-clean/{speaker}/7/{speaker}-7-000{utterance}.flac")
    return folder


def common_voice(language, **lists):
    for name, clips in lists.items():
        for _, clip in clips:
            record(language / "clips" / f"{clip}.mp3")
        rows = [f'{speaker}\t{clip}.mp3\t"Never closed\t{language.name}\n' for speaker, clip in clips]
        (language / f"{name}.tsv").write_text("client_id\tpath\tsentence\tlocale\n" + "".join(rows))


def test_a_plain_folder_holds_out_whole_speakers(tmp_path):
    for speaker in range(10):
        for take in range(2):
            record(tmp_path / "wavs" / f"s{speaker}" / f"{take}.wav")
    splits = speakers_by_split(tmp_path)
    assert (len(splits["train"]), len(splits["valid"])) == (9, 1)
    assert splits["train"] | splits["valid"] == {f"s{speaker}" for speaker in range(10)}


def test_a_manifest_from_a_spreadsheet(tmp_path):
    record(tmp_path / "x" / "a.wav", samples=96000)
    record(tmp_path / "b.wav")
    text = "My clips\r\nPath;Speaker;Split;Licence\r\nx\\a.wav;ann;Train;CC0\r\nb.wav;bo;Validation;\r\n"
    (tmp_path / "manifest.csv").write_text(text, encoding="utf-8-sig")
    assert speakers_by_split(tmp_path) == {"train": {"ann"}, "valid": {"bo"}}
    assert open_corpus(tmp_path).credits() == [{"corpus": "unnamed", "licence": "CC0", "minutes": 0.1}]
    with pytest.raises(InputError, match="no recordings in its test split"):
        open_corpus(tmp_path).split("test")


@pytest.mark.parametrize(("stored", "listed"), [("Zo\xeb", "Zoe\u0308"), ("Zoe\u0308", "Zo\xeb")])
def test_accents_match_however_they_are_composed(tmp_path, stored, listed):
    record(tmp_path / f"{stored}.wav")
    (tmp_path / "manifest.csv").write_text(f"path\n{listed}.wav\n", encoding="utf-8")
    assert open_corpus(tmp_path).clips[0].path.samefile(tmp_path / f"{stored}.wav")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a.wav,ann,train\na.wav,ann,test", "ann is in both train and test"),
        ("a.wav,ann,train\ngone.wav,bo,test", "line 3: .*gone.wav does not exist"),
        ("a.wav,ann,trian", "has split 'trian'"),
        (",ann,train", "line 2: path is empty"),
        ("", "holds no audio"),
    ],
)
def test_a_faulty_manifest_gets_its_cause(tmp_path, rows, message):
    record(tmp_path / "a.wav")
    (tmp_path / "manifest.csv").write_text("path,speaker,split\n" + rows)
    with pytest.raises(InputError, match=message):
        open_corpus(tmp_path)


def test_excerpts_run_on_into_other_recordings_in_proportion_to_their_length(tmp_path):
    record(tmp_path / "long.wav", 0.5, 300)
    record(tmp_path / "short.wav", -0.01, 100)
    excerpts = Excerpts(open_corpus(tmp_path).clips)
    rng = np.random.default_rng(0)
    assert np.mean([excerpts.draw(10, rng)[0] > 0 for _ in range(1000)]) == pytest.approx(0.75, abs=0.05)
    joined = excerpts.draw(9000, rng)
    assert (len(joined), set(joined.tolist())) == (9000, {-1, 1})


def test_librispeech_keeps_its_own_splits(tmp_path, capsys):
    download = librispeech(tmp_path / "download", train=[1, 2], dev=[3], test=[4])
    assert main(["data", "prepare", str(download), "-o", str(tmp_path / "prepared"), "--json"]) == 0
    assert [size["clips"] for size in json.loads(capsys.readouterr().out)["splits"]] == [4, 2, 2]
    assert speakers_by_split(tmp_path / "prepared") == {"train": {"ls1", "ls2"}, "valid": {"ls3"}, "test": {"ls4"}}


@pytest.mark.parametrize("subsets", [{"dev": range(10)}, {"train": range(10)}, {"train": range(9), "test": [9]}])
def test_splits_that_a_download_lacks_are_made(tmp_path, subsets):
    prepare([librispeech(tmp_path, **subsets)], tmp_path / "list.csv")
    splits = speakers_by_split(tmp_path / "list.csv")
    assert {split: len(speakers) for split, speakers in splits.items()} == {"train": 8, "valid": 1, "test": 1}
    assert "test" not in subsets or splits["test"] == {"ls9"}


def test_common_voice_keeps_a_speaker_in_one_split_across_lists_and_languages(tmp_path, caplog):
    everything = [("aa", "1"), ("aa", "2"), ("bb", "3"), ("bb", "4"), ("cc", "5")]
    common_voice(tmp_path / "cv" / "cy", validated=everything, dev=[("bb", "3")], test=[("cc", "5")])
    common_voice(tmp_path / "cv" / "en", validated=[("cc", "6")])
    (tmp_path / "cv" / "cy" / "clips" / "2.mp3").write_bytes(b"")
    prepared = prepare([tmp_path / "cv"], tmp_path)
    assert speakers_by_split(tmp_path) == {"train": {"cvaa"}, "valid": {"cvbb"}, "test": {"cvcc"}}
    assert ([size.clips for size in prepared.splits], prepared.skipped) == ([1, 2, 2], 1)
    assert "2.mp3" in caplog.text


def test_an_unknown_download_is_refused(tmp_path):
    record(tmp_path / "a.wav")
    with pytest.raises(InputError, match=r"none of .*LibriSpeech"):
        prepare([tmp_path], tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["a.wav"]


def test_a_plain_folder_leaves_out_and_names_what_cannot_be_trained_on(tmp_path, caplog):
    for name in ("Zoë 1.wav", "Zoë 2.flac"):
        record(tmp_path / name)
    record(tmp_path / "silent.wav", level=0.0)
    record(tmp_path / "empty.wav", samples=0)
    (tmp_path / "broken.wav").write_bytes(b"RIFF")
    soundfile.write(tmp_path / "cut.flac", np.random.default_rng(0).normal(0, 0.1, 48000), 16000)
    (tmp_path / "cut.flac").write_bytes((tmp_path / "cut.flac").read_bytes()[:40000])
    assert sorted(map(sorted, speakers_by_split(tmp_path).values())) == [["Zoë 1.wav"], ["Zoë 2.flac"]]
    for fault in ("silent.wav holds no sound", "empty.wav holds no", "broken.wav: cannot", "cut.flac is cut off"):
        assert fault in caplog.text


@pytest.mark.parametrize("short", "abc")
def test_a_scrap_of_audio_is_never_what_validates(tmp_path, short):
    for name in "abc":
        record(tmp_path / f"{name}.wav", samples=10 if name == short else 1600)
    assert [clip.seconds for clip in open_corpus(tmp_path).split("valid")] == [0.1]


def test_a_folder_that_cannot_be_trained_on_gets_its_cause(tmp_path):
    (tmp_path / "memo.m4a").touch()
    with pytest.raises(InputError, match=r"holds no audio .*\.flac"):
        open_corpus(tmp_path)
    record(tmp_path / "a.wav", level=0.0)
    with pytest.raises(InputError, match=r"a\.wav holds no sound"):
        open_corpus(tmp_path)
    record(tmp_path / "a.wav")
    with pytest.raises(InputError, match=r"train has 1\).*two speakers"):
        open_corpus(tmp_path).split("valid")
