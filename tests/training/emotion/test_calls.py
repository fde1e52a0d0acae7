import numpy as np
import pytest
import soundfile

import concealnet
from concealnet.dsp.concordance import ccc
from concealnet.nn.folder import build_cell
from concealnet.nn.ops import NUMPY
from concealnet_cli.main import main
from concealnet_data.audio.reading import bundled_speech
from concealnet_data.corpora.corpus import open_corpus
from concealnet_data.corpora.ratings import open_rated_corpus, rated_clips
from concealnet_data.simulation.degrade import Surroundings
from concealnet_training.emotion.augmentation import Augmentation
from concealnet_training.emotion.call_examples import CallExamples
from concealnet_training.emotion.losses import CallLoss, ccc_loss
from concealnet_training.emotion.scenes import Scenes
from rated_speech import label_rows, voice, write_recola, write_voice

CONFIG = {"channels": [16, 16, 16, 16], "dense_units": 16}
RECIPE = """
cell = "gated_voice"
config = { channels = [16, 16, 16, 16], dense_units = 16 }
[[stages]]
objective = "emotion_calls"
steps = 150
batch_size = 6
learning_rate = 0.005
anneal = true
[stages.options]
segment_seconds = 3
copies = 3
augment = { speed = 0.02, gain_db = 6, noise = 0.3, telephone = 0.3, loss = 0.3, equalize = 0.3, background = 0.3 }
loss = { mean_share = 0.3, neutral_bias = 0.01 }
neutral_share = 0.1
interruption_share = 0.25
mixup = 0.1
"""


def write_tones(folder):
    folder.mkdir()
    for hertz in (500, 900):
        soundfile.write(folder / f"{hertz}.wav", 0.2 * np.sin(2 * np.pi * hertz * np.arange(32000) / 16000), 16000)
    return folder


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """Rated clips whose valence tells their pitch, with a pause at each end."""
    folder, lines = tmp_path_factory.mktemp("rated"), ["path,speaker,split,arousal,valence"]
    for index, valence in enumerate([-0.5, 0.5] * 3):
        buzz = np.arange(20000) * (150 + 100 * valence) / 16000 % 1 - 0.5
        soundfile.write(folder / f"{index}.wav", np.pad(0.1 * buzz, 8000), 16000)
        lines.append(f"{index}.wav,s{index // 3},train,{index / 10},{valence}")
    (folder / "manifest.csv").write_text("\n".join(lines))
    neutral = tmp_path_factory.mktemp("neutral")
    soundfile.write(neutral / "a.wav", bundled_speech(), 16000)
    clips = rated_clips(open_rated_corpus(folder), "train"), open_corpus(neutral).clips, []
    scenes = Scenes(build_cell("gated_voice", CONFIG), *clips, Augmentation(), Surroundings(None, ()))
    return CallExamples(scenes, steps=40, copies=4, neutral_share=0.2, interruption_share=0.2, mixup=0)


def batch(examples, size):
    drawn = [examples.draw(np.random.default_rng(seed)) for seed in range(size)]
    targets = [examples.targets(pieces) for pieces in drawn]
    return np.array(list(map(examples.features, drawn))), targets[0]._make(map(np.array, zip(*targets, strict=True)))


def test_the_targets_of_a_spliced_call_stay_with_their_audio(examples):
    features, targets = batch(examples, 30)
    rated, steps = targets.is_rated[..., 0] > 0, np.median(features.reshape(30, 40, 16, -1), axis=2)
    assert 0.2 < rated.mean() < targets.is_speech.mean() < 0.8
    assert targets.is_neutral.any()
    assert not (targets.is_rated * targets.is_neutral).any()
    pitch_curve = steps[..., 37]  # falls as the pitch rises
    assert np.corrcoef(pitch_curve[rated], targets.ratings[rated][:, 1])[0, 1] < -0.85


def test_the_ccc_loss_is_one_less_the_ccc_of_the_weighted_readings():
    target, noise, weight = np.random.default_rng(0).standard_normal((3, 4, 50, 2))
    estimate, kept = target * 0.7 + noise + 0.2, weight[..., 0] > 0
    expected = 1 - np.mean(list(map(ccc, target[kept].T, estimate[kept].T)))
    assert ccc_loss(NUMPY, target, estimate, kept[..., None] * 1.0) == pytest.approx(expected, abs=1e-4)


def test_the_call_loss_is_zero_for_right_answers_and_counts_each_kind_of_wrong_one(examples):
    _, targets = batch(examples, 12)
    loss = CallLoss(mean_share=0.5, speech=2, neutral_bias=3)
    right = np.concatenate([targets.ratings, targets.is_speech * 40 - 20], axis=-1)
    assert loss(NUMPY, right, targets) == pytest.approx(0, abs=1e-3)
    assert loss(NUMPY, right + (1 - targets.is_speech) * [1, 1, 0], targets) == pytest.approx(0, abs=1e-3)
    assert loss(NUMPY, right * [0, 0, 1], targets) == pytest.approx(1, abs=1e-3)
    assert loss(NUMPY, right * [1, 1, 0], targets) == pytest.approx(2 * np.log(2), abs=1e-3)
    assert loss(NUMPY, right + targets.is_neutral * [0, 0.5, 0], targets) == pytest.approx(3 * 0.25, abs=1e-3)


@pytest.mark.slow
def test_training_on_calls_learns_the_labels_and_what_is_not_speech(tmp_path):
    (tmp_path / "small.toml").write_text(RECIPE)
    data = write_recola(tmp_path / "recola", "individual", seconds=20, subjects=4)
    neutral, music = write_voice(tmp_path / "calm/a.wav", 3, seed=7).parent, write_tones(tmp_path / "music")
    options = ["--data", data, "--neutral", neutral, "--music", music, "-o", tmp_path / "model"]
    assert main(["train", str(tmp_path / "small.toml"), *map(str, options)]) == 0
    model = concealnet.load(tmp_path / "model")
    readings = model.track(voice(20, seed=9))
    assert ccc(np.array([reading.valence for reading in readings]), label_rows(20, seed=9)[2::5, 2]) > 0.7
    assert np.mean([reading.speech for reading in readings]) > 0.8
    assert not any(reading.speech for reading in model.track(soundfile.read(music / "500.wav")[0]))
    assert len(model.manifest["training"]["data"]) == 3


def test_a_recipe_that_would_ignore_music_refuses_it(tmp_path, capsys):
    assert main(["train", "lstm", "--data", str(tmp_path), "--music", str(tmp_path), "-o", str(tmp_path / "a")]) == 1
    assert "no use for neutral speech or music" in capsys.readouterr().err
