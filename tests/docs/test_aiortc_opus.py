import re
from pathlib import Path

import aiortc.rtcrtpreceiver
import numpy as np

from aiortc_calls import lossy_call


def test_the_decoder_of_the_codecs_page_fills_a_real_calls_gaps(monkeypatch, tmp_path):
    page = (Path(__file__).parents[2] / "docs/codecs.md").read_text(encoding="utf-8")
    monkeypatch.setattr(aiortc.rtcrtpreceiver, "get_decoder", aiortc.rtcrtpreceiver.get_decoder)  # to undo the page's
    exec(re.search(r"## aiortc.*?```python\n(.*?)```", page, re.DOTALL)[1], {})
    frames, _ = lossy_call(monkeypatch, tmp_path, "opus")
    gaps = [frame.to_ndarray()[0, :-960] for frame in frames if frame.samples > 960]
    assert len(gaps) == 2
    assert [frame.pts for frame in frames[1:]] == np.cumsum([frame.samples for frame in frames[:-1]]).tolist()
    assert np.concatenate(gaps).std() > 0.2 * np.concatenate([frame.to_ndarray()[0] for frame in frames]).std()
