"""Recordings joined into one long call, in which a drifting state would show."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from concealnet.descriptors.extractor import BLOCK_SAMPLES
from concealnet.dsp.pcm import MODEL_RATE
from concealnet.emotion.cells.layers import DIMENSIONS
from concealnet.emotion.tracker import Reading
from concealnet_data.audio.reading import read_mono
from concealnet_data.corpora.corpus import Clip
from concealnet_data.corpora.ratings import RatedClip

from ..emotion.scores import agreement, rated_pairs
from ..harness.call import Call, as_pcm
from ..harness.losses import Condition


@dataclass(frozen=True)
class LongCall:
    call: Call
    parts: Sequence[tuple[Clip, int, int]]  # each recording, with its first sample and the one after its last

    @classmethod
    def of(cls, clips: Sequence[Clip], minutes: float, condition: Condition, seed: int) -> "LongCall":
        """Recordings repeat if they are too few. Each is cut to whole steps of any emotion model."""
        length = max(round(minutes * 60 * MODEL_RATE / BLOCK_SAMPLES), 1) * BLOCK_SAMPLES
        audio, parts, start, turns = np.empty(length, np.int16), [], 0, cycle(clips)
        while start < length:
            pcm = as_pcm(read_mono((clip := next(turns)).path))
            stop = min(start + len(pcm) - len(pcm) % BLOCK_SAMPLES, length)
            audio[start:stop] = pcm[: stop - start]
            parts.append((clip, start, stop))
            start = stop
        return cls(condition.call(audio, MODEL_RATE, np.random.default_rng(seed)), parts)

    def emotion_scores(self, readings: list[Reading], step_samples: int) -> dict[str, float]:
        pairs = [
            rated_pairs(clip, readings[start // step_samples : stop // step_samples], step_samples)
            for clip, start, stop in self.parts
            if isinstance(clip, RatedClip)
        ]
        return {f"{name}_ccc": score for name, score in zip(DIMENSIONS, agreement(np.concatenate(pairs)), strict=True)}
