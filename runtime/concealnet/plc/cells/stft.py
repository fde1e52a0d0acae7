"""The default cell's short-time transform: windows of two frames, which overlap-add back to the signal."""

import numpy as np

from ...dsp.spectra import dft_matrix, hann, mel_triangles
from ...nn.cell import FRAME_SAMPLES

WINDOW = 2 * FRAME_SAMPLES
BINS = FRAME_SAMPLES
HANN = hann(WINDOW).astype(np.float32)
ANALYSIS = dft_matrix(np.sqrt(HANN), BINS) / np.float32(np.sqrt(BINS))
SYNTHESIS = np.ascontiguousarray(ANALYSIS.T)
BANDS = 24
TRIANGLES = mel_triangles(BANDS, BINS)

# With columns of zeros up to a multiple of 16, LiteRT picks a kernel that is twice as fast on few rows.
PADDED = 208
PADDED_ANALYSIS = np.pad(ANALYSIS, ((0, 0), (0, PADDED - WINDOW)))
PADDED_SYNTHESIS = np.pad(SYNTHESIS, (0, PADDED - WINDOW))
