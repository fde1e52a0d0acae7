"""A model whose one graph conceals and then tracks emotion."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..dsp.pcm import Floats, Samples, as_float32, check_samples, checked_flags
from ..nn.model import Model
from .cells.layers import STEP_SAMPLES


@dataclass(frozen=True, eq=False)
class EndToEnd(Model):
    """It works 200 ms at a time, so it suits analysis. For playback, join an emotion model to a concealer's stream."""

    def run(self, audio: Samples, lost: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """A recording at 16 kHz -> the concealed audio, and [steps, 3]: arousal, valence and the chance of speech.

        `lost` has one bool a sample, True where it was lost. Silence fills up the last step.
        """
        check_samples(audio)
        lost = checked_flags(lost, audio)
        padding = (0, -len(audio) % STEP_SAMPLES)
        steps = np.pad(as_float32(audio), padding).reshape(-1, 1, STEP_SAMPLES)
        masks = (~np.pad(lost, padding)).astype(np.float32).reshape(steps.shape)
        state, readings = self.engine.initial_state("step"), np.empty((len(steps), 3), np.float32)
        for step, mask, reading in zip(steps, masks, readings, strict=True):
            step[:], reading[None, :2], reading[None, 2:], *state = self.engine.run["step"](step, mask, *state)
        return steps.ravel()[: len(audio)], readings
