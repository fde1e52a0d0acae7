"""Measures how level, line, microphone, room and noise move one speaker's features."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import linalg, signal

from concealnet.descriptors.extractor import BLOCK_SAMPLES
from concealnet.dsp.pcm import MODEL_RATE
from concealnet.emotion.adaptation import ChannelModel
from concealnet_data.simulation.degrade import Audio, add_noise, landline, reverberate, telephone
from concealnet_data.simulation.microphone import phone_response
from concealnet_data.tables.labels import Doubles
from concealnet_data.tables.traces import Flags

from ..pepm import Scaler

_EXCERPTS, _EXCERPT_BLOCKS = 4, 10
_GAIN = 0.25
_NOISES = ((0.0, 15), (0.9, 10), (0.99, 5))  # (pole of a low-pass filter, SNR in dB): from hiss to rumble
_ROOM_SECONDS, _ROOM_DECAY_SECONDS, _ROOM_GAIN = 0.5, 0.07, 0.05
_UNSEEN_WEIGHT = 4.0  # of offsets in other directions than the simulated ones, where each of those has 1
_SHRINKAGE = 0.1  # of the speech's covariance, which a few minutes estimate poorly


def _through_channels(audio: Audio) -> Iterator[Audio]:
    rng = np.random.default_rng(0)
    yield audio * np.float32(_GAIN)
    yield telephone(audio, companded=True)
    yield landline(audio)
    yield reverberate(audio, phone_response())
    for pole, snr_db in _NOISES:
        yield add_noise(audio, signal.lfilter([1], [1, -pole], rng.standard_normal(len(audio))), snr_db)
    times = np.arange(0, _ROOM_SECONDS, 1 / MODEL_RATE)
    tail = _ROOM_GAIN * rng.standard_normal(len(times)) * np.exp(-times / _ROOM_DECAY_SECONDS)
    yield reverberate(audio, np.r_[1, tail])


def fit_channel(audio: Audio, features: Doubles, speech: Flags, extract: Callable[[Audio], Doubles]) -> ChannelModel:
    """`features` [blocks, features] are what `extract` gives for `audio`."""
    starts = np.flatnonzero(speech)[np.arange(_EXCERPTS) * speech.sum() // _EXCERPTS]
    blocks = (starts[:, None] + np.arange(_EXCERPT_BLOCKS)).ravel() % len(speech)
    excerpt = audio[: len(speech) * BLOCK_SAMPLES].reshape(-1, BLOCK_SAMPLES)[blocks].ravel()
    clean, *changed = (extract(one)[speech[blocks]].mean(axis=0) for one in (excerpt, *_through_channels(excerpt)))

    scaler, shifts = Scaler.of(features[speech]), np.subtract(changed, clean)
    offsets, scores = shifts / scaler.scale, (features[speech] - scaler.mean) / scaler.scale
    of_speech = (1 - _SHRINKAGE) * scores.T @ scores / len(scores) + _SHRINKAGE * np.eye(len(clean))
    directions = offsets / (np.linalg.norm(offsets, axis=1, keepdims=True) + 1e-9)
    of_channel = directions.T @ directions + _UNSEEN_WEIGHT * np.diag(np.square(directions).mean(axis=0))
    # In this basis the speech is white, and the components of a channel's offset are independent.
    powers, basis = linalg.eigh(of_channel, of_speech)
    pauses = features if speech.all() else features[~speech]
    return ChannelModel(
        scaler.mean,
        scaler.scale,
        pauses.mean(axis=0),
        pauses.std(axis=0),
        shifts,
        basis / scaler.scale[:, None],
        powers.clip(0) / powers.sum(),
    )
