"""The example in docs/export.md is all that a port needs in order to get the stream's audio from the graphs."""

import re
from pathlib import Path

import numpy as np
import pytest

import concealnet
from concealnet.dsp.agreement import agreement_db
from concealnet_data.audio.reading import bundled_speech

PAGE = Path(__file__).parents[2] / "docs/export.md"
EXAMPLE = re.search(r"## Drive the graphs.*?```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[1]


@pytest.mark.parametrize("peak", [2000, 30000])
@pytest.mark.parametrize(("model", "result"), [("default", "concealed"), ("lstm", "predicted")])
def test_the_example_plays_what_the_stream_plays(model, result, peak):
    names = {"pcm": np.rint(bundled_speech()[:8000] * peak).astype(np.int16)}
    exec(EXAMPLE, names)
    stream = concealnet.load(model, "onnx").stream()
    stream.process(names["pcm"])
    assert agreement_db([stream.conceal(len(names[result]))], [names[result]]) > 30
