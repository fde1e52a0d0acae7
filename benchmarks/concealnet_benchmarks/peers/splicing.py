"""Puts a codec's concealment on equal terms with a concealer of PCM."""

import numpy as np

from ..harness.call import Call, Playout, System

_CROSS_FADE_MS = 10  # Shorter ones score lower, and longer ones no higher.


def spliced(codec: System, call: Call) -> Playout:
    """The codec's audio inside the gaps, and the original outside them, with a cross-fade on either side.

    So neither the coding counts against it, nor the decoder's wrong state after a gap.
    """
    from scipy.ndimage import distance_transform_cdt

    decoded = codec(call)
    if not call.lost.any():
        return Playout(call.audio, decoded.cpu_us)
    samples_from_a_gap = distance_transform_cdt(~call.lost_samples)
    original_share = np.minimum(samples_from_a_gap / (_CROSS_FADE_MS * call.sample_rate / 1000), 1)
    mixed = original_share * call.audio + (1 - original_share) * decoded.audio
    return Playout(np.rint(mixed).astype(np.int16), decoded.cpu_us)
