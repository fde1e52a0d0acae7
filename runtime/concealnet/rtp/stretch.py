"""Makes speech shorter or longer by a pitch period, which keeps its pitch and its words."""

import numpy as np

from ..dsp.pcm import Floats, Pcm

_MIN_PERIOD_SECONDS, _MAX_PERIOD_SECONDS = 0.0025, 0.015
WINDOW_SECONDS = 2 * _MAX_PERIOD_SECONDS  # the audio that it takes to find any period
_QUIET_POWER = 0.003  # of recent speech
_POWER_HALF_LIFE_SECONDS = 2
_POWER_STRIDE = 4  # packets; measuring each would add a tenth to a receiver's work
_SHIFT_COST = 0.05  # even a perfect splice moves the speech in time
_PATIENCE = 0.1  # seconds of error times seconds waited, before the worst splice of the loudest speech is taken


class TimeStretcher:
    """Chooses where to stretch: in pauses at once, and in speech where the splice harms less than the wrong delay."""

    def __init__(self, sample_rate: int) -> None:
        self._sample_rate = sample_rate
        self._speech_power = self._urgency = 0.0
        self._rests = 0

    def rest(self, audio: Pcm) -> None:
        """Takes audio that plays as it is, because the delay is right."""
        self._urgency = 0.0
        if not self._rests % _POWER_STRIDE:
            self._relative_power(audio.astype(np.float32), _POWER_STRIDE)
        self._rests += 1

    def stretch(self, audio: Pcm, excess_seconds: float) -> Pcm:
        """Shorter by up to `excess_seconds`, or longer if that is negative; or as it is, to wait for a better place."""
        samples, rate = audio.astype(np.float32), self._sample_rate
        power, most = self._relative_power(samples, 1), round(abs(excess_seconds) * rate)
        self._urgency += abs(excess_seconds) * len(audio) / rate / _PATIENCE
        if power <= _QUIET_POWER:
            period = min(most, len(audio) * 3 // 4)
        else:
            period, correlation = pitch_period(samples, rate, most)
            if power**0.5 * (1 - correlation + _SHIFT_COST) > self._urgency:
                return audio
            self._urgency = 0.0
        return accelerate(audio, period) if excess_seconds > 0 else expand(audio, period)

    def _relative_power(self, samples: Floats, stride: int) -> float:
        power = float(samples.dot(samples)) / max(len(samples), 1)
        decay = 0.5 ** (stride * len(samples) / self._sample_rate / _POWER_HALF_LIFE_SECONDS)
        self._speech_power = max(power, self._speech_power * decay, 1.0)
        return power / self._speech_power


def pitch_period(audio: Floats, sample_rate: int, most: int) -> tuple[int, float]:
    """The lag of up to `most` samples at which the start of `audio` best repeats, and the correlation there."""
    longest = min(round(_MAX_PERIOD_SECONDS * sample_rate), len(audio) // 2, most)
    shortest = round(_MIN_PERIOD_SECONDS * sample_rate)
    if longest < shortest:
        return 0, 0.0
    width = min(round(_MAX_PERIOD_SECONDS * sample_rate), len(audio) - longest)
    start, lagged = audio[:width], audio[shortest : longest + width]
    energy = np.concatenate([[0], np.cumsum(np.square(lagged, dtype=np.float64))])
    correlation = np.correlate(lagged, start) / np.sqrt((energy[width:] - energy[:-width]) * start.dot(start) + 1)
    best = int(correlation.argmax())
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
    rising = np.arange(len(old)) / len(old)
    faded: Pcm = np.rint(old * (1 - rising) + new * rising).astype(np.int16)
    return faded
