"""A phone's microphone, modelled rather than measured."""

import numpy as np
from scipy import signal

from concealnet.dsp.pcm import MODEL_RATE

from .degrade import Audio

_RESPONSE_SAMPLES = 512


def phone_response() -> Audio:
    """An impulse response that falls away below 250 Hz and above 7 kHz, with a 6 dB port resonance at 3.5 kHz."""
    band = signal.sosfilt(
        signal.butter(2, (250, 7000), "bandpass", fs=MODEL_RATE, output="sos"), signal.unit_impulse(_RESPONSE_SAMPLES)
    )
    return np.asarray(band + signal.lfilter(*signal.iirpeak(3500, 2, MODEL_RATE), band), np.float32)
