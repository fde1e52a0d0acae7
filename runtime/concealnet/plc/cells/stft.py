"""The default cell's short-time transform: windows of two frames, which overlap-add back to the signal."""

import numpy as np

from ...dsp.spectra import hann, mel_triangles
from ...nn.cell import FRAME_SAMPLES
from ...nn.fourier import Transform

WINDOW = 2 * FRAME_SAMPLES
BINS = FRAME_SAMPLES
HANN = hann(WINDOW).astype(np.float32)
STFT = Transform(np.sqrt(HANN), BINS)
BANDS = 24
TRIANGLES = mel_triangles(BANDS, BINS)

# With columns of zeros up to a multiple of 16, LiteRT picks a kernel that is twice as fast on few rows.
PADDED = 208
PADDED_STFT = Transform(STFT.window, BINS, PADDED - WINDOW)
