from dataclasses import replace

import numpy as np
import pytest

import concealnet
from concealnet_benchmarks.harness.call import Call
from concealnet_benchmarks.harness.playback import pushed


@pytest.mark.parametrize("lost", [range(3), range(597, 600), range(600), range(10, 590)])
def test_push_stays_aligned_past_gaps_that_it_does_not_fill(pcm, lost):
    call = Call(np.resize(pcm, 600 * 320), 16000, 20, np.isin(np.arange(600), lost))
    played = pushed(concealnet.load(), call).audio.reshape(600, 320)
    np.testing.assert_array_equal(played[~call.lost, 80:], call.audio.reshape(600, 320)[~call.lost, 80:])


def test_the_time_of_a_push_goes_to_the_gap_that_it_ends(lossy_call, monkeypatch):
    monkeypatch.setattr(
        "concealnet_benchmarks.harness.playback.cpu_times_us", lambda steps: [step() or 6 for step in steps]
    )
    call = replace(lossy_call, audio=lossy_call.audio[:2240], lost=np.array([1, 0, 1, 1, 0, 0, 1], bool))
    np.testing.assert_array_equal(pushed(concealnet.load(), call).cpu_us, [np.nan, 6, 3, 3, np.nan, 6, np.nan])
