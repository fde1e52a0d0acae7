import numpy as np
import pytest

from concealnet.rtp.stretch import accelerate, expand, pitch_period


@pytest.mark.parametrize(("stretch", "sign"), [(accelerate, -1), (expand, 1)])
@pytest.mark.parametrize("period", [45, 100, 230])
def test_periodic_audio_gains_or_loses_whole_periods(stretch, sign, period):
    cycle = np.random.default_rng(0).integers(-32768, 32768, period).astype(np.int16)
    audio = np.resize(cycle, 640)
    found, correlation = pitch_period(audio.astype(np.float32), 16000, 1000)
    assert (found, correlation) == (240 // period * period, pytest.approx(1, abs=1e-4))
    assert np.array_equal(stretch(audio, found), np.resize(cycle, 640 + sign * found))
