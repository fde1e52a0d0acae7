import numpy as np
import pytest

from concealnet.dsp.spectra import hann
from concealnet.nn.fourier import Transform
from concealnet.nn.ops import NUMPY


@pytest.mark.parametrize("length", [200, 320, 512, 1024])
def test_frames_overlap_add_back_to_the_signal(length):
    signal, hop = np.random.default_rng(0).standard_normal((1, 3 * length), np.float32), length // 2
    transform = Transform(np.sqrt(hann(length), dtype=np.float32), hop)
    frames = NUMPY.idft(NUMPY.dft(NUMPY.frames(signal, length, hop), transform), transform)
    np.testing.assert_allclose((frames[0, :-1, hop:] + frames[0, 1:, :hop]).ravel(), signal[0, hop:-hop], atol=1e-5)


@pytest.mark.parametrize("whole_bins", [False, True])
def test_long_transforms_equal_their_matrices(whole_bins):
    rng = np.random.default_rng(0)
    transform = Transform(rng.random(441, np.float32), 882, whole_bins=whole_bins)
    frames, spectra = (rng.standard_normal((2, 3, width), np.float32) for width in (441, 1764))
    np.testing.assert_allclose(NUMPY.dft(frames, transform), frames @ transform.analysis, atol=1e-5)
    np.testing.assert_allclose(NUMPY.idft(spectra, transform), spectra @ transform.synthesis, atol=1e-5)
