import json

import numpy as np
import pytest
import soundfile

import concealnet
from concealnet.dsp.concordance import ccc
from concealnet.emotion import Reading, mean_of_speech
from concealnet_benchmarks.emotion.calls import RatedCall, response_steps
from concealnet_cli.main import main
from rtp_calls import speech


def benchmark(capsys, data, *options):
    assert main(list(map(str, ["bench", "emotion", "--data", data, "--json", *options]))) == 0
    return json.loads(capsys.readouterr().out)


def test_the_benchmark_scores_each_clips_mean_of_speech(tmp_path, capsys):
    model, pieces = concealnet.load("emotion"), speech(6, 16000).reshape(6, -1)
    targets = np.random.default_rng(0).uniform(-0.5, 0.5, (6, 2)).round(3)
    lines = ["path,corpus,speaker,split,arousal,valence,labels"]
    for index, (piece, (arousal, valence)) in enumerate(zip(pieces, targets, strict=True)):
        soundfile.write(tmp_path / f"{index}.wav", piece, 16000)
        lines += [f"{index}.wav,rated,s{index // 2},test,{arousal},{valence},"]
    lines += ["./0.wav,acted,t,train,,,anger", "./1.wav,acted,t,train,,,neutral", "./2.wav,acted,t,train,,,boredom"]
    (tmp_path / "manifest.csv").write_text("\n".join(lines))
    scores = benchmark(capsys, tmp_path, "--neutral", tmp_path)["models"]["emotion"]
    estimates = np.array([mean_of_speech(model.track(piece)) for piece in pieces])
    assert scores["conditions"]["clean"]["ccc"] == pytest.approx(list(map(ccc, targets.T, estimates.T)), abs=1e-4)
    assert scores["conditions"]["loss 0.5,0.9: zero fill"] != scores["conditions"]["loss 0.5,0.9: concealed"]
    assert scores["other_corpora"]["acted"]["clips"] == 2
    assert scores["calls"]["ccc"]["clean"] != scores["calls"]["ccc"]["loss 0.5,0.9: concealed"]
    assert scores["sounds"]["neutral_mean"] == pytest.approx(estimates.mean(axis=0), abs=1e-4)
    assert scores["sounds"]["music_as_speech"] is None


def test_a_speech_reading_belongs_to_the_clip_that_holds_its_middle():
    call = RatedCall(np.zeros(0), np.array([0.45, 0.95, 1.2]), np.zeros((3, 2)))
    readings = [Reading(0.2 * step, step, 0, step != 4, 0) for step in range(1, 7)]
    assert [list(clip[:, 0]) for clip in call.by_clip(readings, 0.2)] == [[1, 2], [3, 5], [6]]


@pytest.mark.parametrize(("pace", "steps"), [(1, 1), (0.15, 5), (0.01, None)])
def test_the_response_is_the_first_reading_past_two_thirds_of_a_change(pace, steps):
    ratings = np.random.default_rng(0).uniform(-1, 1, (9, 2))
    covered = np.minimum(pace * np.arange(1, 9), 1)[:, None]
    readings = [old + covered * (new - old) for old, new in zip(np.roll(ratings, 1, axis=0), ratings, strict=True)]
    assert response_steps([RatedCall(np.zeros(0), np.arange(9.0), ratings)], [readings]) == steps


@pytest.mark.parametrize("length", ["0", "nan"])
def test_the_benchmark_refuses_an_impossible_packet(tmp_path, capsys, length):
    assert main(["bench", "emotion", "--data", str(tmp_path), "--packet-ms", length]) == 1
    assert "1 to 1000 ms" in capsys.readouterr().err
