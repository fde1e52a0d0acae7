"""A model's concealments at one sample rate: onward from one side of a gap, or merged from both."""

import numpy as np

from ..dsp.pcm import MODEL_RATE, Floats
from ..dsp.resampling import resampler
from ..nn.backends import Engine
from .extrapolation import Continuation, shaped
from .predictors import Follower, frames_after, level_of
from .rates import at_stream_rate, converted, history_at_model_rate
from .settings import (
    BLEND_SAMPLES,
    HISTORY_SAMPLES,
    MERGE_SAMPLES,
    MIN_FUTURE_SAMPLES,
    MIN_UNMERGED_FUTURE_SAMPLES,
    REACH_SAMPLES,
    REVISION_SAMPLES,
    SILENT_LEVEL,
    StreamSettings,
    rising_ramp,
)


class Synthesizer:
    """Keeps no state of a call. Lengths are in samples at `sample_rate`."""

    def __init__(self, engine: Engine, settings: StreamSettings, sample_rate: int) -> None:
        self._engine = engine
        self._settings = settings
        self._sample_rate = sample_rate
        self._resampled = sample_rate != MODEL_RATE
        margin = resampler(sample_rate, MODEL_RATE).margin if self._resampled else 0
        self.history_samples = self._scaled(HISTORY_SAMPLES) + margin
        self.reach_samples = self._scaled(REACH_SAMPLES)
        self.merge_samples = self._scaled(MERGE_SAMPLES)
        self.min_future_samples = self._scaled(
            MIN_FUTURE_SAMPLES if "merge" in engine.run else MIN_UNMERGED_FUTURE_SAMPLES
        )
        self.revision_samples = self._scaled(REVISION_SAMPLES)
        self.cross_fade = rising_ramp(self._scaled(settings.cross_fade_samples))
        self.blend = rising_ramp(self._scaled(BLEND_SAMPLES))

    def new_follower(self) -> Follower | None:
        """None where the state is derived from the history when a gap begins."""
        if self._resampled or "onset" in self._engine.run:
            return None
        return Follower(self._engine, self._settings.level_update)

    def continuation(self, history: Floats, follower: Follower | None = None, backward: bool = False) -> Continuation:
        settings = self._settings
        low_history = history_at_model_rate(history, self._sample_rate) if self._resampled else history
        if follower:
            frames = follower.frames()
        else:
            frames = frames_after(self._engine, low_history, settings.level_update, backward)
        low = shaped(frames, low_history, settings)
        if not self._resampled:
            return low
        return at_stream_rate(low, low_history, history, self._sample_rate, settings.fade_end_samples)

    def both_sides(self, playing: Floats, from_past: Floats, future: Floats, length: int, remaining: int) -> Floats:
        """A new estimate of `playing`, the `reach_samples` that end a gap of `length` samples.

        `from_past` starts with them and runs on past the gap, where `future` holds the real audio.
        """
        reach = self.reach_samples
        mirrored = np.zeros(self.history_samples, np.float32)
        mirrored[-len(future) :] = future[::-1]
        after = mirrored[::-1][: self.merge_samples - reach]
        before = self.continuation(mirrored, backward=True).read(0, reach)[::-1]
        signals = np.concatenate([playing, after, from_past, before, after]).reshape(3, -1)
        lengths = (length, remaining, len(future))
        if "merge" not in self._engine.run:
            return _handed_over(signals, reach, remaining)[:reach]
        if not self._resampled:
            return self._merged(signals, lengths)
        # Above the model's band the plain handover stays. Below, the trained merge corrects it.
        plain = _handed_over(signals, reach, remaining)
        low = np.stack([converted(signal, self._sample_rate, MODEL_RATE) for signal in (*signals, plain)])
        correction = np.zeros(MERGE_SAMPLES, np.float32)
        correction[:REACH_SAMPLES] = self._merged(low[:3], lengths) - low[3, :REACH_SAMPLES]
        return (plain + converted(correction, MODEL_RATE, self._sample_rate))[:reach]

    def _merged(self, signals: Floats, lengths: tuple[int, int, int]) -> Floats:
        level = level_of(signals.ravel())
        at_model_rate = np.array([[length * MODEL_RATE / self._sample_rate for length in lengths]], np.float32)
        merged: Floats = self._engine.run["merge"](signals[None] * (1 / level), at_model_rate)[0][0]
        return merged * (level - SILENT_LEVEL)

    def _scaled(self, model_samples: int) -> int:
        return model_samples * self._sample_rate // MODEL_RATE


def _handed_over(signals: Floats, reach: int, remaining: int) -> Floats:
    """Cross-fades what is playing into the future's continuation, over the rest of the gap."""
    plain: Floats = signals[0].copy()
    rest = slice(reach - remaining, reach)
    plain[rest] += (signals[2, rest] - plain[rest]) * rising_ramp(remaining)
    return plain
