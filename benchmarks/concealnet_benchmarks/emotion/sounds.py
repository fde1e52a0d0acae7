"""What a model makes of audio that holds no emotion: tones, music and calm speech."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from concealnet.dsp.pcm import MODEL_RATE, Floats
from concealnet.emotion.model import EmotionModel, mean_of_speech
from concealnet_data.audio.reading import read_mono, resample
from concealnet_data.corpora.corpus import list_clips
from concealnet_data.simulation.degrade import TELEPHONE_RATE, telephone

from .tones import line_tones

_SUMMARY_SAMPLES = 10 * MODEL_RATE  # of speech, and of ringing


@dataclass(frozen=True)
class SoundScores:
    """None where there was nothing to score."""

    tones_as_speech: float  # the share of the readings, as is the next
    music_as_speech: float | None
    moved_by_ringing: float | None  # a call's mean reading
    neutral_mean: list[float] | None  # arousal and valence


def _recordings(location: Path, split: str) -> Iterator[Floats]:
    """All of them, unless a manifest names some for `split`."""
    clips = list_clips(location)
    return (read_mono(clip.path) for clip in [clip for clip in clips if clip.split == split] or clips)


def _flagged_share(model: EmotionModel, recordings: Iterable[Floats]) -> float:
    """Each is heard as it is, and as G.711 in a stream at 8 kHz."""
    readings = []
    for audio in recordings:
        narrow = resample(telephone(audio.astype(np.float32), companded=True), MODEL_RATE, TELEPHONE_RATE)
        readings += model.track(audio) + model.track(narrow, TELEPHONE_RATE)
    return sum(reading.speech for reading in readings) / max(len(readings), 1)


def _moved_by_ringing(model: EmotionModel, speeches: Sequence[Floats]) -> float | None:
    """Ten seconds of ringing before ten of speech: the larger move of the two dimensions, averaged over the calls."""
    ringing = [tone[:_SUMMARY_SAMPLES] for name, tone in line_tones().items() if "ringing" in name]
    moves = []
    for index, speech in enumerate(audio[:_SUMMARY_SAMPLES] for audio in speeches):
        alone, rung = (
            mean_of_speech(model.track(one)) for one in (speech, np.r_[ringing[index % len(ringing)], speech])
        )
        if alone and rung:
            moves.append(np.abs(np.subtract(rung, alone)).max())
    return float(np.mean(moves)) if moves else None


def score_sounds(
    model: EmotionModel, speeches: Sequence[Floats], music: Path | None, neutral: Path | None, split: str
) -> SoundScores:
    calm = [mean_of_speech(model.track(audio)) for audio in _recordings(neutral, split)] if neutral else []
    return SoundScores(
        _flagged_share(model, line_tones().values()),
        _flagged_share(model, _recordings(music, split)) if music else None,
        _moved_by_ringing(model, speeches),
        np.mean([mean for mean in calm if mean], axis=0).tolist() if any(calm) else None,
    )
