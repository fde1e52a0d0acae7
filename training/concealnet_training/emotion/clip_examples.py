"""Excerpts of rated speech as an emotion cell's features, with their targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from concealnet.dsp.pcm import MODEL_RATE, Floats
from concealnet.emotion.cells.layers import STEP_SAMPLES, EmotionCell
from concealnet.nn.ops import NUMPY, Array
from concealnet_data.audio.reading import read_mono
from concealnet_data.corpora.ratings import EMOTION_POINTS, RatedClip
from concealnet_data.simulation.degrade import Audio, Surroundings
from concealnet_data.tables.labels import Labels

from .augmentation import Augmentation, coloured_noise

STEP_SECONDS = STEP_SAMPLES / MODEL_RATE
_SLICES = 16  # an excerpt starts at any of these within a step
_SLICE_SAMPLES = STEP_SAMPLES // _SLICES
_BLOCK_SAMPLES = 20 * STEP_SAMPLES
SPEECH_SHARE = 0.3  # of a step
_BACKGROUND_AND_PEAK_PERCENTILES, _ABOVE_BACKGROUND_DB, _SILENCE_DB = (8, 97), 6, -90
_ALWAYS_SPEECH_DB, _NEVER_SPEECH_DB = 4, 32  # below the peak
_NOISE_RECORDINGS = 256
_NOISE_LEVEL = 0.01


@dataclass(frozen=True)
class _Copy:
    """One degraded copy of a recording, slice by slice."""

    features: Floats  # [slices, ...]
    speech: Floats  # [slices]: 1 or 0
    stretch: float  # its length over the recording's


@cache
def decoded(clip: RatedClip) -> Floats:
    """Shared by a recipe's stages."""
    return read_mono(clip.path).astype(np.float16)


def speech_slices(clean: Audio) -> Floats:
    """Where a clean recording stands clear of its own background."""
    rises = np.diff(clean, prepend=clean[:1]).reshape(-1, _SLICE_SAMPLES)
    level = 10 * np.log10(np.square(rises).mean(axis=1) + 1e-12)
    background, peak = np.percentile(level, _BACKGROUND_AND_PEAK_PERCENTILES)
    clear = min(background + _ABOVE_BACKGROUND_DB, peak - _ALWAYS_SPEECH_DB)
    return np.asarray(level > max(clear, peak - _NEVER_SPEECH_DB, _SILENCE_DB), np.float32)


def emotion_shares(clip: RatedClip) -> Floats:
    """[2, emotions]: the listeners' votes and the acted emotion, or zeros where the corpus has none."""
    shares = np.zeros((2, len(EMOTION_POINTS)))
    if not isinstance(clip.rating, Labels):
        shares[0] = 0 if clip.vote_shares is None else clip.vote_shares
        shares[1] = [name == clip.columns.get("labels", "").lower() for name in EMOTION_POINTS]
    return shares


def features_of(cell: EmotionCell, audio: Audio, preceding: Audio | None = None) -> Floats:
    """[frames, features], in half precision, from the state that `preceding` leaves behind."""
    state = [np.zeros((1, *shape), np.float32) for shape in cell.front_end_state.values()]
    if preceding is not None:
        state = cell.front_end(NUMPY, preceding[None], state)[1]
    blocks = []
    for start in range(0, len(audio), _BLOCK_SAMPLES):
        features, state = cell.front_end(NUMPY, audio[None, start : start + _BLOCK_SAMPLES], state)
        blocks.append(features[0])
    return np.concatenate(blocks).astype(np.float16)


class ClipExamples:
    """Each of a recording's `copies` is made when it is first drawn, from a seed of its own, and then kept.

    The first copy is the recording as it is.
    """

    def __init__(
        self,
        clips: Sequence[RatedClip],
        cell: EmotionCell,
        steps: int,
        copies: int,
        augmentation: Augmentation,
        surroundings: Surroundings,
    ) -> None:
        self._clips, self._cell, self._steps, self._copies = clips, cell, steps, copies
        self._augmentation, self._surroundings = augmentation, surroundings
        self._ends = np.cumsum([max(1, round(clip.seconds / STEP_SECONDS / steps)) for clip in clips])
        self._copy, self._noise = cache(self._make_copy), cache(self._make_noise)

    def draw(self, rng: np.random.Generator, noise_share: float) -> list[Array]:
        """Features [frames, features]; for each step its target, and whether it is rated, speech and audio at all;
        and the listeners' and the actor's emotions, or zeros.

        A share `noise_share` of the excerpts has no speech at all.
        """
        index = int(np.searchsorted(self._ends, rng.random() * self._ends[-1]))
        clip, is_noise, slices = self._clips[index], rng.random() < noise_share, self._steps * _SLICES
        if is_noise:
            copy = self._noise(int(rng.integers(_NOISE_RECORDINGS)))
        else:
            copy = self._copy(index, int(rng.integers(self._copies)))
        start = int(rng.integers(max(len(copy.speech) - slices + 1, _SLICES)))
        if isinstance(clip.rating, Labels):
            start -= start % _SLICES
        features = np.zeros((slices, *copy.features.shape[1:]), np.float32)
        speech, length = np.zeros(slices, np.float32), len(copy.speech[start : start + slices])
        features[:length], speech[:length] = copy.features[start : start + slices], copy.speech[start : start + slices]
        is_speech = speech.reshape(-1, _SLICES).sum(axis=1) > SPEECH_SHARE * _SLICES
        is_audio = np.arange(self._steps) * _SLICES < length

        if isinstance(clip.rating, Labels):
            offset = start // _SLICES * STEP_SECONDS
            shifted = Labels(clip.path, clip.rating.times * copy.stretch - offset, clip.rating.values)
            target = np.median(shifted.blocks(STEP_SECONDS, self._steps), axis=1)
            is_rated = is_audio & ~np.isnan(target[:, 0]) & (not is_noise)
            target[~is_rated] = 0
        else:
            target, is_rated = np.tile(clip.rating, (self._steps, 1)), is_speech
        return [features.reshape(-1, features.shape[-1]), target, is_rated, is_speech, is_audio, emotion_shares(clip)]

    def _make_copy(self, index: int, copy: int) -> _Copy:
        rng, recording = np.random.default_rng([index, copy]), decoded(self._clips[index]).astype(np.float32)
        clean = self._augmentation.voice(recording, rng) if copy else recording
        stretch = len(clean) / max(len(recording), 1)
        clean = np.pad(clean, (0, max(STEP_SAMPLES - len(clean), 0)))
        clean = clean[: len(clean) - len(clean) % _SLICE_SAMPLES]
        speech = speech_slices(clean)
        audio = self._augmentation.channel(clean, speech, self._surroundings, rng) if copy else clean
        return _Copy(self._features(audio, mid_call=bool(copy) and rng.random() < 0.5), speech, stretch)

    def _make_noise(self, index: int) -> _Copy:
        rng, samples = np.random.default_rng(index), (self._steps + 1) * STEP_SAMPLES
        hiss = coloured_noise(samples, rng)
        hiss *= np.float32(_NOISE_LEVEL / hiss.std())
        noise = self._surroundings.with_noise(hiss / np.float32(100), -40, rng) if index % 3 else hiss
        silent = np.zeros(samples // _SLICE_SAMPLES, np.float32)
        audio = self._augmentation.channel(noise, silent, self._surroundings, rng)
        return _Copy(self._features(audio, mid_call=False), silent, 1.0)

    def _features(self, audio: Audio, mid_call: bool) -> Floats:
        """`mid_call` starts from the state that such audio leaves behind, as all but a call's first words do."""
        features = features_of(self._cell, audio, audio[-_BLOCK_SAMPLES:] if mid_call else None)
        return features.reshape(len(audio) // _SLICE_SAMPLES, -1, features.shape[-1])
