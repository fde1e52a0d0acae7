import csv
import io
import json

import numpy as np
import pytest
import soundfile
from scipy.ndimage import gaussian_filter1d
from scipy.signal import butter, sosfilt

import concealnet
from concealnet.dsp.concordance import ccc
from concealnet.emotion import mean_of_speech
from concealnet_cli.main import main
from concealnet_data.audio.reading import bundled_speech, resample
from concealnet_data.simulation.degrade import add_noise, telephone
from concealnet_training.emotion.profile import ProfileInputs, audio_features
from rated_speech import label_rows, voice, waves, write_recola, write_rows, write_voice

LAG = 2.4
UNSEEN = voice(30, seed=5)
UNSEEN_LABELS = waves(np.arange(75) * 0.4 + 0.2 - LAG, seed=5)


def run(*arguments):
    return main(list(map(str, arguments)))


def estimates(readings):
    return np.array([(reading.arousal, reading.valence) for reading in readings])


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profile")
    audio, labels = write_voice(folder / "a.wav", 90), write_rows(folder / "a.csv", label_rows(90, LAG))
    assert run("profile", "fit", audio, labels, "-o", folder / "model") == 0
    return folder


def test_a_profile_finds_the_lag_and_tracks_unseen_audio_at_any_rate(fitted):
    model = concealnet.load(fitted / "model")
    assert model.manifest["training"]["reaction_lag_seconds"] == [LAG, LAG]
    for rate in (16000, 48000):
        readings = model.track(resample(UNSEEN, 16000, rate), rate)
        assert min(map(ccc, estimates(readings)[10:].T, UNSEEN_LABELS[10:].T)) > 0.9
        assert all(reading.speech for reading in readings)


@pytest.mark.parametrize(
    ("audio", "rate"),
    [
        (UNSEEN / 4, 16000),
        (resample(UNSEEN, 16000, 8000), 8000),
        (telephone(UNSEEN, companded=True), 16000),
        (telephone(sosfilt(butter(4, 300, "highpass", fs=16000, output="sos"), UNSEEN).astype("f"), True), 16000),
        (add_noise(UNSEEN, np.random.default_rng(1).standard_normal(len(UNSEEN), np.float32), 25), 16000),
    ],
    ids=["quiet", "8 kHz", "G.711", "band-pass line", "noise"],
)
def test_a_profile_holds_across_level_line_and_noise(fitted, audio, rate):
    model = concealnet.load(fitted / "model")
    readings = model.track(audio, rate)
    np.testing.assert_allclose(mean_of_speech(readings), mean_of_speech(model.track(UNSEEN)), atol=0.1)
    # This voice's arousal is its level alone, which a new channel partly hides.
    assert min(map(ccc, estimates(readings)[10:].T, UNSEEN_LABELS[10:].T)) > 0.4


def test_a_sound_far_from_the_speaker_gives_no_readings_and_is_soon_forgotten(fitted, caplog):
    model, tone = concealnet.load(fitted / "model"), 0.3 * np.sin(2 * np.pi * 440 * np.arange(192000) / 16000)
    readings = model.track(np.r_[tone, UNSEEN])
    assert not any(reading.speech for reading in readings[:30])
    assert np.abs(estimates(readings[:30])).max() < 0.1
    assert caplog.text.count("far from what this profile was fitted on") == 1
    assert all(reading.speech for reading in readings[45:])
    assert min(map(ccc, estimates(readings)[55:].T, UNSEEN_LABELS[25:].T)) > 0.8


def test_readings_come_as_late_as_stated_whatever_the_chunking(tmp_path):
    noisy = voice(60) + np.random.default_rng(0).normal(0, 0.03, 960000).astype("f")
    soundfile.write(tmp_path / "a.wav", noisy, 16000, "FLOAT")
    labels = label_rows(60)
    assert run("profile", "fit", tmp_path / "a.wav", write_rows(tmp_path / "a.csv", labels), "-o", tmp_path / "m") == 0
    tracker, readings = concealnet.load(tmp_path / "m").stream(), []
    assert tracker.delay_seconds > 0
    for end, packet in enumerate(noisy.reshape(-1, 320), 1):
        for reading in tracker.process(packet):
            assert reading.time + tracker.delay_seconds == pytest.approx(end * 0.02)
            readings.append(reading)
    readings += tracker.flush()
    assert [reading.time for reading in readings] == pytest.approx(np.arange(1, 151) * 0.4)

    inputs = ProfileInputs.of(noisy, *audio_features(noisy))
    offline = inputs.fit(labels[:-1, 1:].round(4).reshape(150, 10, 2).mean(axis=1)).predict(inputs.compensated)
    assert min(map(ccc, estimates(readings).T, offline.T)) > 0.99


def test_the_emotion_command_takes_a_profile(fitted, tmp_path, capsys):
    soundfile.write(tmp_path / "b.wav", np.r_[UNSEEN[:64000], np.zeros(12800)], 16000)
    assert run("emotion", tmp_path / "b.wav", "--model", fitted / "model", "--json") == 0
    readings = json.loads(capsys.readouterr().out)["tracks"][0]["readings"]
    assert [reading["speech"] for reading in readings] == [True] * 10 + [False] * 2


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (label_rows(12), "too short: it labels 12"),
        (label_rows(90) * [1, 1, 0], "valence is constant"),
        (label_rows(90) * [1000, 1, 1], "misaligned with a.wav: its times run to 90000"),
        (label_rows(90, lag=-8), "misaligned: arousal runs 8 s ahead of the voice"),
        (label_rows(90, lag=20), "runs 20 s behind the voice"),
    ],
)
def test_unusable_labels_are_refused_with_the_cause(fitted, tmp_path, capsys, rows, cause):
    assert run("profile", "fit", fitted / "a.wav", write_rows(tmp_path / "a.csv", rows), "-o", tmp_path / "m") == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("seed", range(2))
def test_short_labels_are_not_refused_for_an_offset_that_fits_by_chance(tmp_path, seed):
    times, rng = np.arange(125) * 0.4, np.random.default_rng(seed)
    features, labels = (np.c_[times, gaussian_filter1d(rng.uniform(-1, 1, (125, n)), 4, axis=0)] for n in (6, 2))
    write_rows(tmp_path / "a.csv", features, "frameTime,a,b,c,d,e,f")
    assert run("profile", "fit", tmp_path / "a.csv", write_rows(tmp_path / "b.csv", labels), "-o", tmp_path / "m") == 0


def write_features(path, seconds, seed, scale=1):
    """As openSMILE's CSV and ARFF sinks write them, and as pandas saves what its Python package returns."""
    times = np.arange(seconds * 25) * 0.04
    values = waves(times, seed) * [30, 0.01] + [100 * scale, 0]
    cells = [(time, f"{first:e}", f"{second:e}") for time, (first, second) in zip(times, values, strict=True)]
    if path.suffix == ".arff":
        names = "".join(f"@attribute {name} numeric\n" for name in ("frameTime", "Loudness_sma3", "mfcc[1]"))
        lines = [
            f"@relation 'openSMILE_features'\n\n@attribute name string\n{names}@attribute class numeric\n\n@data\n"
        ]
        lines += [f"'un,known',{time:f},{first},{second},?" for time, first, second in cells]
    elif path.stem == "pandas":
        lines = ["file,start,end,mfcc[1],Loudness_sma3"]
        lines += [f"a.wav,0 days 00:{t // 60:02.0f}:{t % 60:09.6f},,{second},{first}" for t, first, second in cells]
    else:
        lines = ["name;frameTime;Loudness_sma3;mfcc[1]", *(f"'unknown';{time:f};{a};{b}" for time, a, b in cells)]
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize(("first", "second"), [("a.csv", "b.arff"), ("a.arff", "pandas.csv")])
def test_imported_features_work_offline_only(fitted, tmp_path, capsys, first, second):
    model, features = tmp_path / "model", write_features(tmp_path / first, 90, 0)
    assert run("profile", "fit", features, fitted / "a.csv", "-o", model) == 0
    capsys.readouterr()
    assert run("profile", "apply", model, write_features(tmp_path / second, 30, 5)) == 0
    table = np.array(list(csv.reader(io.StringIO(capsys.readouterr().out)))[1:], float)
    np.testing.assert_allclose(table[10:, 1:], UNSEEN_LABELS[10:], atol=0.03)
    assert run("profile", "apply", model, write_features(tmp_path / second, 30, 5, scale=10)) == 1
    assert "lie far from those" in capsys.readouterr().err
    assert run("emotion", fitted / "a.wav", "--model", model) == 1
    assert "imported features" in capsys.readouterr().err
    assert run("profile", "apply", fitted / "model", features) == 1
    assert "lacks features" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("--with-emotion",)])
def test_an_exported_profile_reads_alike_on_every_backend(fitted, tmp_path, options):
    # The emotion model does not take a buzz for speech.
    speech = np.resize(bundled_speech(), 90 * 16000) * 0.2 * 4 ** waves(np.arange(9000) / 100)[:, 0].repeat(160)
    soundfile.write(tmp_path / "a.wav", speech, 16000)
    assert run("profile", "fit", tmp_path / "a.wav", fitted / "a.csv", "-o", tmp_path / "a", *options) == 0
    heard = speech[480000:960000]
    assert run("export", tmp_path / "a", "--precision", "float32", "int8", "-o", tmp_path / "b") == 0
    expected = estimates(concealnet.load(tmp_path / "a").track(heard))
    for backend in ("litert", "onnx"):
        exact, int8 = (concealnet.load(tmp_path / "b", backend, name).track(heard) for name in ("float32", "int8"))
        np.testing.assert_allclose(estimates(exact), expected, atol=1e-3)
        assert min(map(ccc, estimates(int8).T, expected.T)) > 0.99


@pytest.mark.slow
def test_the_papers_experiments_run_on_a_recola_tree(tmp_path, capsys):
    data = write_recola(tmp_path / "recola", "gold", seconds=150, subjects=2)
    assert run("bench", "paper", "graph-tv", "--data", data, "-o", tmp_path / "plots.png") == 0
    text = capsys.readouterr().out
    assert "2 tracks, recorded" in text
    assert float(next(line for line in text.splitlines() if line.startswith("raw")).split()[5]) > 0.9
    assert (tmp_path / "plots.png").stat().st_size > 10000
