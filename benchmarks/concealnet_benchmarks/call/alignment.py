"""Measures delay from the audio alone, so that every receiver is measured in the same way."""

import numpy as np
from scipy.signal import correlate

from concealnet.dsp.pcm import Floats, Pcm

_WINDOW_SECONDS = 0.25
_MAX_DELAY_SECONDS = 0.75
_SPEECH_POWER = 0.01  # of the mean; quieter windows may have been cut short
_MIN_CORRELATION = 0.5


def delays_seconds(sent: Pcm, played: Pcm, sample_rate: int) -> Floats:
    """How late each window of speech is played, in order. `played` starts when `sent` does, and runs on after it."""
    width, most = round(_WINDOW_SECONDS * sample_rate), round(_MAX_DELAY_SECONDS * sample_rate)
    windows = sent[: len(sent) // width * width].reshape(-1, width).astype(float)
    energies, heard = np.square(windows).sum(axis=1), np.pad(played.astype(float), (0, most))
    heard_energy = np.concatenate([[0], np.cumsum(np.square(heard))])
    heard_energy = heard_energy[width:] - heard_energy[:-width]
    delays = []
    for index in np.flatnonzero(energies > _SPEECH_POWER * energies.mean()):
        start = index * width
        products = correlate(heard[start : start + most + width - 1], windows[index], "valid")
        correlation = products / np.sqrt(energies[index] * heard_energy[start : start + most] + 1)
        if correlation.max() >= _MIN_CORRELATION:
            delays.append(correlation.argmax() / sample_rate)
    return np.array(delays)
