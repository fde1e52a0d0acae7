import numpy as np
import pytest

from concealnet.errors import InputError
from concealnet_data.tables.audacity import label_line, read_labelled_gaps
from concealnet_data.tables.traces import lost_samples, read_trace


def gaps_of(tmp_path, content, channels=1):
    (tmp_path / "labels.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    gaps = read_labelled_gaps(tmp_path / "labels.txt", 3000, 1000, channels)
    return gaps and [spans.tolist() for spans in gaps]


@pytest.mark.parametrize(
    "content",
    [
        "0.440000\t0.480000\tconcealed\n1.500000\t2.000000\tconcealed\n",
        "0,440000\t0,480000\t\r\n1,500000\t2,000000\tlost, 2 packets\r\n",
        '1.5\t2\t"unclosed\n0.44\t0.48\tlost\n',
        "0.44\t0.48\tlost\n\\\t100.0\t3000.0\n1.5\t1.8\ta\n1.6\t2\tb\n1.7\t1.75\tc\n2.5\t2.5\ta point\n",
        'Start,End,Label\n"0.44","0.48","a"\n\n"1.5","2","b"\n',
        "0,44;0,48;Störung\n1,5;2;\n".encode("cp1252"),
        "0.44 0.48 a click\n1.5 2\n",
    ],
)
def test_labels_read_the_same_however_they_were_saved(tmp_path, content):
    assert gaps_of(tmp_path, content) == [[[440, 480], [1500, 2000]]]


def test_a_label_may_name_its_channels(tmp_path):
    assert gaps_of(tmp_path, label_line(0.1, 0.2, [1]) + label_line(1, 2), 2) == [
        [[1000, 2000]],
        [[100, 200], [1000, 2000]],
    ]


@pytest.mark.parametrize("content", ["", "\ufeff\r\n"])
def test_no_labels_are_no_gaps(tmp_path, content):
    assert gaps_of(tmp_path, content) == [[]]


@pytest.mark.parametrize("content", ["0\n1\n", "0\t0\n1\t1\n", "0,0\n1,0\n", "packet,ms,lost\n1,20,0\n", "0 1 1 0\n"])
def test_a_trace_is_not_taken_for_labels(tmp_path, content):
    assert gaps_of(tmp_path, content) is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0.1\t0.2\n0.5\t0.4\n", "line 2: a label must start"),
        ("440\t480\tin ms\n", "ends at 480 s, but the audio lasts 3.00 s"),
        ("0.1\t0.2\tch2\n", "is for ch2"),
        ("0.1\t0.2\n0.3\n", "line 2: expected a number"),
        ("#N/A\t0.2\n0.3\t0.4\n", "line 1: expected a number"),
    ],
)
def test_faulty_labels_get_their_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        gaps_of(tmp_path, content)


def test_any_labels_give_the_union_of_their_spans(tmp_path):
    rng = np.random.default_rng(0)
    for _ in range(30):
        labels = np.sort(rng.integers(0, 30, (rng.integers(1, 6), 2)) * 100)
        (spans,) = gaps_of(tmp_path, "".join(label_line(*label / 1000) for label in labels))
        expected = ((labels[:, :1] <= np.arange(3000)) & (np.arange(3000) < labels[:, 1:])).any(axis=0)
        assert np.array_equal(lost_samples(np.reshape(spans, (-1, 2)).astype(int), 0, 3000), expected)
        assert (np.diff(np.ravel(spans)) > 0).all()


def test_garbled_files_give_gaps_within_the_audio_or_an_error(tmp_path):
    rng, accepted = np.random.default_rng(0), 0
    pieces = [*'\t\n\r,;."\\-# \0', "0", "1", "1e308", "1e-320", "nan", "ch0", "ch1", "lost", "é", "9" * 5000, "²"]
    for _ in range(400):
        text = list(rng.choice([label_line(0.44, 0.48) + label_line(1.5, 2, [1]), "packet,lost\n1,0\n2,1\n"]))
        for place in rng.integers(len(text), size=rng.integers(1, 4)):
            text[place] = pieces[rng.integers(len(pieces))]
        try:
            gaps = gaps_of(tmp_path, "".join(text), 2)
            if gaps is None:
                assert read_trace(tmp_path / "labels.txt").dtype == bool
        except InputError:
            continue
        accepted += 1
        assert all(0 <= start < stop <= 3000 for spans in gaps or () for start, stop in spans)
    assert 40 < accepted < 360
