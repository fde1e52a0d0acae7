import json

import numpy as np
import pytest

import concealnet
from concealnet.dsp.concordance import ccc
from concealnet.plc.predictors import StreamingPredictor
from concealnet_benchmarks.paper import wrapper
from concealnet_benchmarks.paper.published import CHAINS, PUBLISHED
from concealnet_cli.main import main
from concealnet_data.audio.reading import bundled_speech
from rated_speech import write_recola

SPEECH = bundled_speech()[:48000]
LOST = CHAINS[1].samples(len(SPEECH), 100, np.random.default_rng(0))


@pytest.fixture(scope="module")
def model():
    return concealnet.load("lstm", "numpy")


def test_the_wrapper_copies_what_arrived_and_never_reads_what_was_lost(model):
    for conceal in (wrapper.forward, wrapper.backward):
        clean, poisoned = conceal(model, [(SPEECH, LOST), (np.where(LOST, np.nan, SPEECH), LOST)])
        np.testing.assert_array_equal(clean[~LOST], SPEECH[~LOST])
        np.testing.assert_allclose(poisoned, clean, atol=1e-6)


def test_a_batch_changes_no_recording(model):
    short = SPEECH[8000:20050], LOST[:12050]
    for conceal in (wrapper.forward, wrapper.backward):
        np.testing.assert_allclose(conceal(model, [(SPEECH, LOST), short])[1], conceal(model, [short])[0], atol=1e-4)


def test_the_wrapper_predicts_what_the_stream_does_before_its_fades(model):
    lost = np.arange(len(SPEECH)) >= len(SPEECH) - 300
    predictor = StreamingPredictor(model.engine, model.settings.level_update)
    predictor.update(SPEECH[:-300])
    expected = np.concatenate([frame[0] for frame, _ in zip(predictor.frames(), range(3), strict=False)])
    assert expected.any()
    np.testing.assert_allclose(
        wrapper.forward(model, [(SPEECH, lost)])[0][-300:], expected, atol=np.abs(expected).max() / 100
    )


def test_both_directions_beat_either(model):
    ahead, back = (conceal(model, [(SPEECH, LOST)]) for conceal in (wrapper.forward, wrapper.backward))
    scores = [ccc(SPEECH, played) for (played,) in (wrapper.averaged(ahead, back), ahead, back)]
    assert scores[0] > max(scores[1:]) >= min(scores[1:]) > ccc(SPEECH, SPEECH * ~LOST)


def test_the_published_zero_fill_follows_from_each_chain():
    expected = [200 * (1 - chain.loss_rate) / (2 - chain.loss_rate) for chain in CHAINS]
    assert PUBLISHED["audio"]["zero"] == pytest.approx(expected, abs=0.7)


def test_the_tables_on_a_recola_tree(tmp_path, capsys):
    command = ["bench", "paper", "concealnet", "--data", str(write_recola(tmp_path, "gold", seconds=1.2))]
    assert main([*command, "--unstressed", "lstm", "--json"]) == 0
    results = json.loads(capsys.readouterr().out)
    ours = results["ours"]
    assert results["recordings"] == {"audio": 1, "emotion": 1}
    assert list(ours["audio"])[-2:] == ["default live", "default offline"]
    assert ours["valence"]["unstressed"] == ours["valence"]["forward"] != ours["valence"]["zero"]
    assert ours["audio"]["zero"][:5] == pytest.approx(
        [200 * (100 - p) / (200 - p) for p in results["lost_percent"][:5]], abs=12
    )

    assert main([*command, "--unstressed", "lstm", "--also"]) == 0
    text = capsys.readouterr().out
    assert all(part in text for part in ("Table 2", "Table 3: valence", "Table 4", "(98.5)", "(76.9)"))


def test_another_cell_has_no_bare_wrapper(rated_corpus, capsys):
    assert main(["bench", "paper", "concealnet", "--data", str(rated_corpus), "--model", "default"]) == 1
    assert "--also" in capsys.readouterr().err
