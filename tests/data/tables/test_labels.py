import numpy as np
import pytest

from concealnet.errors import InputError
from concealnet_cli.main import main
from concealnet_data.corpora.ratings import open_rated_corpus
from concealnet_data.corpora.recola import gold_standard
from concealnet_data.tables.labels import read_labels
from rated_speech import label_rows, write_recola, write_rows, write_voice


@pytest.mark.parametrize(
    "text",
    [
        "time,arousal,valence\n0,0.1,-0.25\n0.5,0.2,1\n",
        "Time;Arousal;Valence\r\n0;0,1;-0,25\r\n0,5;0,2;1\r\n;;\r\n",
        "Ratings of session 4\n\n VALENCE , time , arousal , note\n1, 0.5, 0.2, late\n-0.25, 0, 0.1,\n",
        "time\tarousal\tvalence\n0\t0.1\t-0.25\n0.5\t0.2\t1\n",
    ],
)
def test_labels_read_alike_however_they_were_saved(tmp_path, text):
    (tmp_path / "a.csv").write_text(text, newline="")
    labels = read_labels(tmp_path / "a.csv")
    assert labels.times.tolist() == [0, 0.5]
    assert labels.values.tolist() == [[0.1, -0.25], [0.2, 1]]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("0,0.1,0.2", "too short"),
        ("0,5,0.2\n1,0,0", "line 2: arousal is 5"),
        ("0,0,0\n0,1,1", "time 0 is labelled more than once"),
        ("-2,0,0\n0,1,1", "before the start"),
        ("0,0,0\n1,,1", "line 3"),
    ],
)
def test_bad_labels_name_their_fault(tmp_path, rows, cause):
    (tmp_path / "a.csv").write_text(f"time,arousal,valence\n{rows}\n")
    with pytest.raises(InputError, match=cause):
        read_labels(tmp_path / "a.csv")


def test_blocks_hold_the_labels_of_their_own_time_and_nothing_in_a_long_gap(tmp_path):
    times = np.r_[0:2:0.04, 30:32:0.04]
    labels = read_labels(write_rows(tmp_path / "a.csv", np.column_stack([times, times / 100, -times / 100])))
    pooled = np.median(labels.blocks(0.2, 170), axis=1)
    np.testing.assert_allclose(pooled[[3, 152]], [[0.0068, -0.0068], [0.3048, -0.3048]])
    assert np.isnan(pooled[12:148]).all()
    assert np.isnan(pooled[162:]).all()


@pytest.mark.parametrize("layout", ["public", "gold", "individual", "centred"])
def test_each_recola_layout_gives_the_gold_standard(tmp_path, layout):
    clips = sorted(open_rated_corpus(write_recola(tmp_path, layout)).clips, key=lambda clip: clip.speaker)
    assert len(clips) == 3
    for seed, clip in enumerate(clips):
        np.testing.assert_allclose(clip.rating.values, label_rows(4, seed=seed)[:, 1:], atol=2e-4)
    assert {"train", "valid"} <= {clip.split for clip in clips}


def test_a_splits_file_picks_and_places_the_subjects(tmp_path):
    (write_recola(tmp_path, "public") / "splits.csv").write_text("Speaker;Split\np16;Dev\nP18;train\n")
    assert {clip.speaker: clip.split for clip in open_rated_corpus(tmp_path).clips} == {"P16": "valid", "P18": "train"}
    (tmp_path / "RECOLA-Audio-recordings/P18.wav").unlink()
    with pytest.raises(InputError, match="no recording of P18"):
        open_rated_corpus(tmp_path)


def test_raters_who_disagree_or_never_move_do_not_count():
    truth, rng = np.sin(np.arange(500) / 20), np.random.default_rng(0)
    raters = np.column_stack([*(truth + rng.normal(0, 0.05, (4, 500))), -truth, np.zeros(500)])
    assert np.abs(gold_standard(raters) - truth).max() < 0.1


def test_labels_are_found_beside_recordings_and_must_fit_them(tmp_path):
    for name in "ab":
        write_voice(tmp_path / f"{name}.wav", 2)
    with pytest.raises(InputError, match="no emotion labels"):
        open_rated_corpus(tmp_path)
    write_rows(tmp_path / "a.csv", label_rows(2))
    assert [clip.path.name for clip in open_rated_corpus(tmp_path).clips] == ["a.wav"]
    write_rows(tmp_path / "b.csv", label_rows(2) * [1000, 1, 1])
    with pytest.raises(InputError, match=r"b\.csv is misaligned"):
        open_rated_corpus(tmp_path)


def test_crema_d_is_rated_by_the_votes_on_its_voices(tmp_path):
    names = [f"{actor}_DFA_ANG_XX" for actor in (1001, 1002, 1003)]
    for path in [*(f"crema/AudioWAV/{name}.wav" for name in names), "emodb/wav/03a01Fa.wav"]:
        write_voice(tmp_path / path, 0.5)
    rows = [
        f'"{kind}0000{i}",{votes},"{name}"'
        for kind, votes in ((1, "3,0,0,0,1,0"), (2, "0,0,0,9,0,0"))
        for i, name in enumerate(names)
    ]
    (tmp_path / "crema/tabulatedVotes.csv").write_text("\n".join(['"","A","D","F","H","N","S","fileName"', *rows]))
    assert main(["data", "prepare", str(tmp_path / "crema"), str(tmp_path / "emodb"), "-o", str(tmp_path)]) == 0
    np.testing.assert_allclose([clip.rating for clip in open_rated_corpus(tmp_path).clips], [[0.4425, -0.3825]] * 3)
    assert "emodb03" in (tmp_path / "manifest.csv").read_text()


@pytest.mark.parametrize("unlabelled", "abc")
def test_the_speakers_that_validate_are_drawn_from_the_labelled_ones(tmp_path, unlabelled):
    for name in "abc":
        write_voice(tmp_path / f"{name}.wav", 0.5)
        if name != unlabelled:
            write_rows(tmp_path / f"{name}.csv", label_rows(0.4))
    assert sorted(clip.split for clip in open_rated_corpus(tmp_path).clips) == ["train", "valid"]


def test_a_manifest_from_windows_names_its_labels(tmp_path):
    write_voice(tmp_path / "a.wav", 1)
    write_rows(tmp_path / "labels/a.csv", label_rows(1))
    (tmp_path / "manifest.csv").write_text("path;annotations\na.wav;labels\\a.csv\n")
    assert open_rated_corpus(tmp_path).clips[0].rating.source == tmp_path / "labels/a.csv"
