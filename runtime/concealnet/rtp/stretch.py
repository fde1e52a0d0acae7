"""Makes a call shorter or longer without losing words: in its pauses, or else a pitch period at a time."""

import numpy as np

from ..dsp.pcm import Floats, Pcm

_MIN_PERIOD_SECONDS, _MAX_PERIOD_SECONDS = 0.0025, 0.015
WINDOW_SECONDS = 2 * _MAX_PERIOD_SECONDS  # the audio that it takes to find any period
_LONG_PERIOD_BONUS = 0.02  # of correlation: among a period's multiples, the longest does the most
_MIN_CORRELATION = 0.8
_SPLICE_SECONDS = 0.005
_QUIET_POWER = 0.003  # of recent speech
_POWER_HALF_LIFE_SECONDS = 2
_LARGE_ERROR_SECONDS = 0.05
_BRIEF_PAUSE_SECONDS, _PAUSE_SECONDS = 0.035, 0.115  # the quiet that a large and a small error wait for
_PATIENCE = 0.4  # seconds of error times seconds without a pause, before speech itself is stretched


class TimeStretcher:
    """Even a perfect splice upsets the rhythm of a phrase, so speech is stretched only when no pause comes."""

    def __init__(self, sample_rate: int) -> None:
        self._sample_rate = sample_rate
        self._speech_power = self._quiet_seconds = self._impatience = 0.0

    def rest(self, audio: Pcm, packets: int) -> None:
        """Takes one of so many `packets` that play as they are, because the delay is right."""
        self._quiet_seconds = self._impatience = 0.0
        self._is_quiet(audio.astype(np.float32), packets)

    def stretch(self, audio: Pcm, excess_seconds: float) -> Pcm:
        """Shorter by up to `excess_seconds`, or longer if that is negative; or as it is, to wait for a better place."""
        samples, rate, error = audio.astype(np.float32), self._sample_rate, abs(excess_seconds)
        self._quiet_seconds = self._quiet_seconds + len(audio) / rate if self._is_quiet(samples, 1) else 0
        self._impatience += error * len(audio) / rate / _PATIENCE
        if self._quiet_seconds >= (_BRIEF_PAUSE_SECONDS if error > _LARGE_ERROR_SECONDS else _PAUSE_SECONDS):
            self._quiet_seconds = _PAUSE_SECONDS  # Having begun, it finishes in this pause.
            period = max(min(round(error * rate), len(audio) - round(_SPLICE_SECONDS * rate)), 0)
        elif self._impatience >= 1:
            period, correlation = pitch_period(samples, rate, round(error * rate))
            if correlation < _MIN_CORRELATION and self._impatience < 2:  # Noise has no period to wait for.
                return audio
        else:
            return audio
        return accelerate(audio, period) if excess_seconds > 0 else expand(audio, period)

    def _is_quiet(self, samples: Floats, packets: int) -> bool:
        power = float(samples.dot(samples)) / max(len(samples), 1)
        decay = 0.5 ** (packets * len(samples) / self._sample_rate / _POWER_HALF_LIFE_SECONDS)
        self._speech_power = max(power, self._speech_power * decay)
        return power <= _QUIET_POWER * self._speech_power


def pitch_period(audio: Floats, sample_rate: int, most: int) -> tuple[int, float]:
    """The lag of up to `most` samples at which the start of `audio` best repeats, and the correlation there."""
    longest = min(round(_MAX_PERIOD_SECONDS * sample_rate), len(audio) // 2, most)
    shortest = max(round(_MIN_PERIOD_SECONDS * sample_rate), longest // 2)  # Shorter periods have a multiple above it.
    if longest < shortest:
        return 0, 0.0
    width = min(round(_MAX_PERIOD_SECONDS * sample_rate), len(audio) - longest)
    start, lagged = audio[:width], audio[shortest : longest + width]
    energy = np.concatenate([[0], np.cumsum(np.square(lagged, dtype=np.float64))])
    correlation = np.correlate(lagged, start) / np.sqrt((energy[width:] - energy[:-width]) * start.dot(start) + 1)
    padded = np.pad(correlation, 1, constant_values=-1)
    is_peak = (correlation >= padded[:-2]) & (correlation >= padded[2:])
    best = int(np.where(is_peak, correlation + np.linspace(0, _LONG_PERIOD_BONUS, len(correlation)), -1).argmax())
    return shortest + best, float(correlation[best])


def accelerate(audio: Pcm, period: int) -> Pcm:
    """Fades the first period into the second. Both ends stay as they are."""
    overlap = min(period, len(audio) - period)
    return np.concatenate([_cross_fade(audio[:overlap], audio[period : period + overlap]), audio[period + overlap :]])


def expand(audio: Pcm, period: int) -> Pcm:
    """Fades the second period back into the first, and plays on from there."""
    overlap = min(period, len(audio) - period)
    return np.concatenate([audio[:period], _cross_fade(audio[period:][:overlap], audio[:overlap]), audio[overlap:]])


def _cross_fade(old: Pcm, new: Pcm) -> Pcm:
    rising = np.linspace(0, 1, len(old), endpoint=False)
    faded: Pcm = np.rint(old * (1 - rising) + new * rising).astype(np.int16)
    return faded
