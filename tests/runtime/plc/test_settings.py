from dataclasses import replace

import numpy as np
import pytest

import concealnet
from concealnet.plc.concealer import play_through
from concealnet.plc.settings import RevisionSchedule
from concealnet.plc.synthesizer import Synthesizer


@pytest.mark.parametrize(("gap", "delay"), [(100, 160), (320, 320), (1120, 480)])
def test_training_is_told_the_revisions_that_a_stream_makes(speech, monkeypatch, gap, delay):
    model, made = concealnet.load("lstm", "numpy"), []
    with_merge = replace(model, engine=replace(model.engine, run={**model.engine.run, "merge": None}))

    def both_sides(self, playing, from_past, future, length, remaining):
        made.append((remaining, len(future)))
        return playing[-remaining:]

    monkeypatch.setattr(Synthesizer, "both_sides", both_sides)
    places = np.arange(3000)
    play_through(with_merge.stream(lookahead_ms=delay / 16), speech[:3000], (places >= 800) & (places < 800 + gap))
    assert made
    assert made == list(RevisionSchedule().revisions(gap, delay))
