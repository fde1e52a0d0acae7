import runpy
from pathlib import Path

import numpy as np
import pytest

from aiortc_calls import LOST_PACKETS, lossy_call

EXAMPLE = Path(__file__).parents[2] / "examples/aiortc_track.py"


@pytest.mark.parametrize("codec", ["opus", "G722", "PCMU"])
def test_the_track_fills_the_holes_that_aiortc_leaves(monkeypatch, tmp_path, codec):
    plain, concealed = lossy_call(monkeypatch, tmp_path, codec, runpy.run_path(EXAMPLE)["ConcealedTrack"])

    audio = np.concatenate([frame.to_ndarray()[0] for frame in concealed]).astype(float)
    assert len(audio) == plain[-1].pts + plain[-1].samples - plain[0].pts
    assert [frame.pts for frame in concealed[1:]] == np.cumsum([frame.samples for frame in concealed[:-1]]).tolist()
    holes = np.ones(len(audio), bool)
    for frame in plain:
        holes[frame.pts - plain[0].pts :][: frame.samples] = False
    assert holes.sum() >= len(LOST_PACKETS) * plain[0].sample_rate // 50
    assert audio[holes].std() > 0.2 * audio.std()
