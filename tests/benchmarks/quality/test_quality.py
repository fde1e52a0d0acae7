import json
import math

import numpy as np
import pytest
import soundfile

from concealnet.dsp.concordance import ccc
from concealnet.rtp.codecs.g711 import decode_ulaw, encode_ulaw
from concealnet_benchmarks.harness.clips import Line, Passage, choose_passages
from concealnet_benchmarks.harness.losses import Condition, all_conditions
from concealnet_benchmarks.harness.metrics import METRICS
from concealnet_benchmarks.quality.summary import summarize
from concealnet_benchmarks.quality.systems import Lineup, Systems
from concealnet_benchmarks.quality.table import format_summary
from concealnet_benchmarks.quality.trials import Plan, Trial
from concealnet_cli.main import build_parser, main
from concealnet_data.simulation.markov import STANDARD_CHAINS

CONDITION = Condition(STANDARD_CHAINS[1])


@pytest.fixture
def data(tmp_path, pcm):
    (tmp_path / "speech").mkdir()
    for name, audio in {"<b>ann.wav": pcm, "<b>bo.wav": pcm[::-1] // 2, "blip.wav": pcm[:999]}.items():
        soundfile.write(tmp_path / "speech" / name, audio, 16000)
    return tmp_path / "speech"


def bench(data, *options):
    return main(["bench", "quality", "--data", str(data), "--jobs", "1", *map(str, options)])


def test_a_run_gives_json_and_a_report(data, tmp_path, capsys):
    options = ["--peers", "zero", "opus", "--modes", "live", "--metrics", "ccc", "--packet-ms", 20, 6.25]
    assert bench(data, *options, "--json", "-o", tmp_path / "report.html") == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["clips"], len(summary["conditions"])) == (2, 6)
    short = summary["means"][1]
    assert (short["reference"], list(short["missing"])) == ("zero", ["opus"])

    calls = [Line().call(clip, Condition(chain, 6.25)) for clip in choose_passages(data) for chain in STANDARD_CHAINS]
    expected = np.mean([ccc(call.audio, call.audio * ~call.lost_samples) for call in calls])
    zero, model = short["systems"]["zero"], short["systems"]["default"]
    assert zero["scores"]["ccc"]["mean"] == pytest.approx(expected)
    assert model["margins"]["ccc"]["mean"] == pytest.approx(model["scores"]["ccc"]["mean"] - expected)
    assert model["cpu"]["lost_us"] is not None

    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("data:audio/flac") == 3
    assert "&lt;b&gt;" in page


def test_what_one_system_cannot_score_is_left_out_for_all(tmp_path):
    plan = Plan(Lineup(models=(), peers=("zero", "repeat")), (CONDITION,), ("pesq",), reference="zero")
    passages = [Passage(tmp_path, speaker, 0, 60) for speaker in "abc"]
    scores = [(1.0, 1.5), (3.0, 3.5), (4.0, math.nan)]
    trials = [[Trial(np.array([True, False]), {"zero": [zero], "repeat": [repeat]})] for zero, repeat in scores]
    summary = summarize(plan, passages, trials)
    assert summary.means[0].systems["zero"].scores["pesq"].mean == 2
    text = format_summary(summary)
    assert "+0.50 +-0.00" in text  # Paired: the clips differ far more than the systems do.
    assert "PESQ could score 2 of the 3 clips" in text


def test_models_get_margins_over_the_fair_peers_and_dropping_holes_costs_no_clip(tmp_path, monkeypatch):
    names = ["drop", "opus-deep", "opus-fec", "default"]
    monkeypatch.setattr("concealnet_benchmarks.quality.summary.load_systems", lambda _: Systems(dict.fromkeys(names)))
    passages = [Passage(tmp_path, speaker, 0, 60) for speaker in "ab"]
    trials = [[Trial(np.array([True]), dict(zip(names, [[math.nan], [2], [4], [3]], strict=True)))]] * 2
    (mean,) = summarize(Plan(Lineup(), (CONDITION,), ("pesq",)), passages, trials).means
    assert (mean.reference, mean.clips_scored, mean.systems["drop"].scores) == ("opus-deep", {"pesq": 2}, {})
    ours = mean.systems["default"]
    assert (ours.margins["pesq"].mean, ours.fair_margins["opus-fec"]["pesq"].mean) == (1, -1)


def test_a_full_band_run_scores_the_high_band(data, capsys):
    options = ["--full-band", "--peers", "drop", "zero", "--modes", "live", "--markov", "0.5,0.9", "--clips", 1]
    assert bench(data, *options, "--metrics", "high-band", "--json") == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["sample_rate"] == 48000
    assert "high-band" in summary["means"][0]["systems"]["default"]["margins"]


def test_clips_are_spread_over_speakers_and_long_ones_are_cut(tmp_path):
    for name, seconds in {"a/1.wav": 40, "a/2.wav": 2, "b/1.wav": 2, "c/1.wav": 2}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        soundfile.write(tmp_path / name, np.full(8000 * seconds, 0.1), 8000)
    assert {passage.speaker for passage in choose_passages(tmp_path, count=3)} == {"a", "b", "c"}
    assert sorted(passage.seconds for passage in choose_passages(tmp_path)) == pytest.approx([2] * 3 + [40 / 3] * 3)


def test_a_manifest_is_scored_on_its_test_split(data):
    (data / "manifest.csv").write_text("path,split\n<b>ann.wav,train\n<b>bo.wav,test\n")
    assert [passage.name for passage in choose_passages(data)] == ["<b>bo.wav"]
    assert [passage.name for passage in choose_passages(data, "train")] == ["<b>ann.wav"]


def test_noise_and_the_telephone_change_the_speech_but_not_the_losses(data):
    passage = choose_passages(data)[0]
    clean, noisy = Line().call(passage, CONDITION), Line().call(passage, Condition(CONDITION.loss, snr_db=20))
    assert 10 * np.log10(np.var(clean.audio) / np.var(noisy.audio - clean.audio)) == pytest.approx(20, abs=0.3)
    narrow = Line(narrow_band=True).call(passage, CONDITION)
    assert len(narrow.audio) == len(clean.audio) // 2
    np.testing.assert_array_equal(decode_ulaw(encode_ulaw(narrow.audio)), narrow.audio)
    assert clean.lost.tolist() == noisy.lost.tolist() == narrow.lost.tolist()
    assert clean.lost.tolist() != Line(seed=1).call(passage, CONDITION).lost.tolist()


def test_traces_replace_the_standard_chains(tmp_path):
    for name in ("a.txt", "b.txt"):
        (tmp_path / name).write_text("0\n1\n")
    conditions = all_conditions([], [tmp_path], [10, 60], [None])
    assert [(str(each.loss), each.packet_ms) for each in conditions] == [("a", 10), ("b", 10), ("a", 60), ("b", 60)]


def test_the_command_offers_every_metric():
    assert build_parser().parse_args(["bench", "quality", "--data", ".", "--metrics", *METRICS]).metrics == list(
        METRICS
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--reference", "nobody"], "'nobody' is not in this run"),
        (["--model", "nowhere"], "neither a model folder"),
        (["--lookahead-ms", 500], "lookahead_ms must be from"),
        (["--packet-ms", 0], "a packet must last"),
        (["--metrics", "high-band"], "needs --full-band"),
        (["--full-band", "--noise", "."], "white noise alone"),
        (["--split", "test"], "no recordings in its test split"),
        (["--narrow-band", "--peers", "zero", "opus", "--reference", "opus"], "the reference opus is missing"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(data, tmp_path, capsys, options, message):
    assert bench(data, *options, "-o", tmp_path / "report.html") == 1
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [data]
