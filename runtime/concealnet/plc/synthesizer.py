"""A model's concealments at one sample rate: onward from one side of a gap, or merged from both."""

import numpy as np

from ..dsp.pcm import MODEL_RATE, Floats
from ..dsp.resampling import resampler
from ..nn.backends import Engine
from ..nn.ops import NUMPY
from .arithmetic.joins import blended, merge_input, merged
from .arithmetic.levels import clipped, peak_ceiling
from .arithmetic.rates import history_at_model_rate
from .extrapolation import Extrapolation, at_stream_rate, limited_and_faded
from .interpolation import MAX_GAP_SAMPLES, MIN_GAP_SAMPLES, interpolated
from .predictors import StreamingPredictor, frames_after
from .settings import (
    BLEND_SAMPLES,
    HISTORY_SAMPLES,
    MERGE_SAMPLES,
    MERGE_WINDOW_SAMPLES,
    MIN_FUTURE_SAMPLES,
    MIN_UNMERGED_FUTURE_SAMPLES,
    REVISION_SAMPLES,
    RevisionSchedule,
    StreamSettings,
    at_rate,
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
        self.history_samples = at_rate(HISTORY_SAMPLES, sample_rate) + margin
        self.merge_samples = at_rate(MERGE_SAMPLES, sample_rate)
        least_future = MIN_FUTURE_SAMPLES if "merge" in engine.run else MIN_UNMERGED_FUTURE_SAMPLES
        lengths = (MERGE_WINDOW_SAMPLES, least_future, REVISION_SAMPLES, BLEND_SAMPLES)
        self.schedule = RevisionSchedule(*(at_rate(length, sample_rate) for length in lengths))
        self.whole_gap_schedule = None
        if "gap_plan" in engine.run:
            lengths = (MAX_GAP_SAMPLES, MIN_FUTURE_SAMPLES, REVISION_SAMPLES, MIN_GAP_SAMPLES)
            self.whole_gap_schedule = RevisionSchedule(*(at_rate(length, sample_rate) for length in lengths))
        self.cross_fade = rising_ramp(at_rate(settings.cross_fade_samples, sample_rate))

    def new_predictor(self) -> StreamingPredictor | None:
        """None where the state is derived from the history when a gap begins."""
        if self._resampled or "onset" in self._engine.run:
            return None
        return StreamingPredictor(self._engine, self._settings.level_update)

    def extrapolation(
        self, history: Floats, predictor: StreamingPredictor | None = None, backward: bool = False
    ) -> Extrapolation:
        settings, history = self._settings, history[None]
        low_history = history_at_model_rate(NUMPY, history, self._sample_rate)
        if predictor:
            frames = predictor.frames()
        else:
            frames = frames_after(self._engine, low_history, settings.level_update, backward)
        audio = limited_and_faded(frames, low_history, settings)
        if self._resampled:
            audio = at_stream_rate(audio, low_history, history, self._sample_rate, settings.fade_end_samples)
        if settings.max_overshoot:
            audio.ceiling = peak_ceiling(NUMPY, history, settings.max_overshoot).item()
        return audio

    def without_overshoot(self, audio: Floats, past: Floats, future: Floats) -> Floats:
        if not self._settings.max_overshoot:
            return audio
        ceiling = peak_ceiling(NUMPY, np.concatenate([past, future]), self._settings.max_overshoot)
        held: Floats = clipped(NUMPY, audio, ceiling)
        return held

    def whole_gap(self, past: Floats, future: Floats, length: int, concealed_before: int) -> Floats:
        """The `length` samples between `past` and `future`. The past's last `concealed_before` were made up."""
        known = min(len(future), at_rate(HISTORY_SAMPLES, self._sample_rate))
        padded = np.zeros((1, self.history_samples), np.float32)
        padded[0, :known] = future[:known]
        lengths = (length, known, concealed_before)
        return interpolated(self._engine, past[None].astype(np.float32), padded, lengths, self._sample_rate)

    def both_sides(self, playing: Floats, from_past: Floats, future: Floats, length: int, remaining: int) -> Floats:
        """The last `remaining` samples of a gap of `length`, revised. `playing` is its merge window so far.

        `from_past` starts with that window and runs on past the gap, where `future` holds the real audio.
        """
        mirrored = np.zeros(self.history_samples, np.float32)
        mirrored[-len(future) :] = future[::-1]
        backward = self.extrapolation(mirrored, backward=True).read(0, len(playing))
        signals = merge_input(NUMPY, playing[None], from_past[None], backward[None], mirrored[None, ::-1])
        lengths = np.array([[length, remaining, len(future)]], np.float32)
        estimate = merged(NUMPY, self._engine.run.get("merge"), signals, lengths, self._sample_rate)
        revised: Floats = blended(NUMPY, playing[None], estimate, remaining, self._sample_rate)[0, -remaining:]
        return revised
