"""One variant's scores and times, whatever kind of model it is."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from concealnet import Concealer
from concealnet.dsp.pcm import MODEL_RATE, Floats, Pcm
from concealnet.emotion.cells.layers import STEP_SAMPLES
from concealnet.emotion.end_to_end import EndToEnd
from concealnet.emotion.model import EmotionModel
from concealnet.emotion.tracker import Reading
from concealnet.errors import InputError
from concealnet.nn.cell import FRAME_SAMPLES
from concealnet.nn.model import Model
from concealnet.plc.concealer import play_through

from ..harness.call import Call, as_pcm
from ..harness.metrics import METRICS
from ..harness.playback import pushed, streamed
from ..harness.timing import cpu_times_us
from ..latency.frames import in_frames
from .streams import LongCall

_TIMED_SAMPLES = 60 * MODEL_RATE
_PESQ_SAMPLES = 8 * MODEL_RATE
_PESQ_EVERY = 30 * MODEL_RATE


@dataclass(frozen=True)
class Scorer:
    """A concealer's emotion scores are those of `emotion_model`, on its output."""

    speech: LongCall
    rated: LongCall | None
    emotion_model: EmotionModel | None

    def scores(self, model: Model) -> dict[str, float]:
        if isinstance(model, EmotionModel):
            assert self.rated
            return self.rated.emotion_scores(model.track(self.rated.call.audio), model.step_samples)
        scores = _audio_scores(self.speech.call, _played(model, self.speech.call)[0])
        if isinstance(model, Concealer):
            scores["two_sided_pesq"] = _pesq(self.speech.call, pushed(model, self.speech.call).audio)
        if self.rated and self.emotion_model:
            played, readings = _played(model, self.rated.call)
            step = STEP_SAMPLES if readings else self.emotion_model.step_samples
            scores |= self.rated.emotion_scores(readings or self.emotion_model.track(played), step)
        return scores

    def times_us(self, model: Model) -> Floats:
        """CPU time of each concealed frame of a concealer, and of each step of any other model."""
        call = in_frames(self.speech.call)
        audio, lost = call.audio[:_TIMED_SAMPLES], call.lost_samples[:_TIMED_SAMPLES]
        if isinstance(model, Concealer):
            frames = replace(call, audio=audio, lost=lost[::FRAME_SAMPLES])
            times_us = streamed(model, frames).cpu_us
            assert times_us is not None
            return times_us[frames.lost]
        if isinstance(model, EndToEnd):
            steps = zip(audio.reshape(-1, STEP_SAMPLES), lost.reshape(-1, STEP_SAMPLES), strict=True)
            return cpu_times_us([partial(model.run, *step) for step in steps])
        assert isinstance(model, EmotionModel)
        tracker = model.stream()
        return cpu_times_us([partial(tracker.process, step) for step in audio.reshape(-1, model.step_samples)])


def _played(model: Model, call: Call) -> tuple[Pcm, list[Reading]]:
    """An end-to-end model has readings of its own."""
    if isinstance(model, Concealer):
        return play_through(model.stream(), call.audio, call.lost_samples), []
    assert isinstance(model, EndToEnd)
    played, readings = model.run(call.zero_filled, call.lost_samples)
    return as_pcm(played), [Reading(0, arousal, valence, chance > 0.5, 0) for arousal, valence, chance in readings]


def _pesq(call: Call, played: Pcm) -> float:
    """PESQ is slow and takes only short clips, so it scores 8 s of every 30, from the call's end backwards."""
    windows = [slice(max(stop - _PESQ_SAMPLES, 0), stop) for stop in range(len(played), 0, -_PESQ_EVERY)]
    quality = [METRICS["pesq"].score(replace(call, audio=call.audio[window]), played[window]) for window in windows]
    return float(np.nanmean(quality))


def _audio_scores(call: Call, played: Pcm) -> dict[str, float]:
    scores = {
        "audio_ccc": METRICS["ccc"].score(call, played),
        "lost_ccc": METRICS["ccc-lost"].score(call, played),
        "pesq": _pesq(call, played),
    }
    if not np.isfinite(list(scores.values())).all():
        raise InputError("the call has too little speech or too little loss to score; give it more minutes")
    return scores
