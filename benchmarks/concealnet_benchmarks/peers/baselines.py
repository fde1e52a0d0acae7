"""The simplest things to do about a gap. `lost` has one flag for each sample."""

import numpy as np

from concealnet.dsp.pcm import Samples
from concealnet_data.tables.traces import Flags

from ..harness.call import Call, Playout, System


def zero_fill(audio: Samples, lost: Flags) -> Samples:
    filled = audio.copy()
    filled[lost] = 0
    return filled


def linear_interpolation(audio: Samples, lost: Flags) -> Samples:
    """A straight line across each gap, so it needs the sample after the gap. Silence lies beyond both ends."""
    known = np.concatenate([[-1], np.flatnonzero(~lost), [len(audio)]])
    line = np.interp(np.flatnonzero(lost), known, np.pad(audio[~lost], 1))
    filled = audio.copy()
    filled[lost] = np.rint(line) if audio.dtype == np.int16 else line
    return filled


def repeat_packets(call: Call) -> Playout:
    """Plays the last packet that arrived in place of each lost one."""
    filled = call.audio.copy()
    last = np.zeros(1, np.int16)
    for start, stop, lost in call.packets:
        if lost:
            filled[start:stop] = np.resize(last, stop - start)
        else:
            last = filled[start:stop]
    return Playout(filled)


BASELINES: dict[str, System] = {
    "drop": lambda call: Playout(call.audio[~call.lost_samples], aligned=False),
    "zero": lambda call: Playout(call.zero_filled),
    "repeat": repeat_packets,
    "linear": lambda call: Playout(linear_interpolation(call.audio, call.lost_samples)),
}
