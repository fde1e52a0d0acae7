import numpy as np
import pytest

from concealnet.nn.ops import NUMPY
from concealnet.plc.cells.interpolator.postfilter import postfilter

HERTZ = np.arange(160) * 50
VOWEL = 0.1 + sum(height * np.exp(-(((HERTZ - hz) / 200) ** 2)) for hz, height in [(700, 5), (1800, 2), (3000, 0.1)])


def powers_after(magnitudes, from_edge):
    """Of the loops, and of the noise."""
    loops = np.concatenate([magnitudes, 0 * magnitudes], dtype=np.float32)[None, None]
    loop_gains, noise_gains = postfilter(NUMPY, loops, 0 * loops[..., :160], np.full((1, 1, 1), from_edge, np.float32))
    return (loop_gains[0, 0] * magnitudes) ** 2, noise_gains[0, 0] ** 2


def test_a_frame_at_an_edge_is_left_alone():
    loops, noise = powers_after(VOWEL, 0)
    np.testing.assert_allclose(loops, VOWEL**2, rtol=1e-5)
    assert not noise.any()


def test_inside_a_gap_formants_sharpen_and_the_treble_turns_to_noise_at_the_same_level():
    loops, noise = powers_after(VOWEL, 800)
    formant, valley = 700 // 50, 1250 // 50
    assert loops[formant] / loops[valley] > 2 * (VOWEL[formant] / VOWEL[valley]) ** 2
    assert noise[HERTZ > 2750].sum() > 10 * loops[HERTZ > 2750].sum()
    assert not noise[HERTZ < 1500].any()
    assert (loops + noise).sum() == pytest.approx((VOWEL**2).sum(), rel=1e-3)


def test_a_high_tone_stays_a_tone(default):
    tone = (0.3 * np.sin(2 * np.pi * 3200 * np.arange(8000) / 16000)).astype(np.float32)
    lost = np.arange(8000) // 1600 == 2
    powers = np.abs(np.fft.rfft(default.repair(tone, lost)[lost] * np.hanning(1600))) ** 2
    assert powers[np.abs(np.fft.rfftfreq(1600, 1 / 16000) - 3200) <= 60].sum() > 0.97 * powers.sum()
