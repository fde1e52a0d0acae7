"""How loud a recording is over time, and whether a noise gate or the rests of notes made its silences."""

import numpy as np

from concealnet_data.tables.traces import spans_of

from .dips import SILENT_DB, Dips, Doubles, Flags

FRAME_MS = 10
_SPEECH_PERCENTILE, _SPEECH_RANGE_DB = 95, 40
_AUDIBLE_DB = SILENT_DB + 15  # Dither, and a codec's noise in silence, stay below it.
_RIPPLE_DB = 2  # of a steady sound's level
_MIN_SHUT_FRAMES = 4  # more than one packet of 20 ms touches
_QUIETER_DB = 6
_MAX_QUIETER_SHARE = 0.17  # A gate's hold time lets some quieter sound through.
# The mean rank of the level before a dip is 0.5 for loss. For a gate it grows with the share of time that is shut.
_GATE_RANKS_BY_SHUT_SHARE = (0, 0.2, 0.6), (0.12, 0.42, 0.6)
_GATE_CHANCE = 0.005  # that loss would strike only sound as quiet as that before the dips
_NOTE_RANGE_DB = 18  # A codec's echo in the rests is quieter.
_NOTE_UNEVENNESS_DB = 1.5
_BEAT_FRAMES = 3  # The beats of a chord even out over these.


class Levels:
    """In dB, for each frame of FRAME_MS."""

    def __init__(self, frames: Doubles) -> None:
        self.frames = frames
        self.floor = float(np.percentile(frames, _SPEECH_PERCENTILE)) - _SPEECH_RANGE_DB
        self._sound = np.sort(frames[frames > max(self.floor, SILENT_DB)])

    def ranks(self, levels: Doubles) -> Doubles:
        """The share of the recording's sound that is no louder than each level."""
        return np.searchsorted(self._sound, levels + _RIPPLE_DB) / max(len(self._sound), 1)

    def has_silence_outside(self, dips: Dips) -> bool:
        return bool((self._outside(dips) < _AUDIBLE_DB).any())

    def is_gated(self, dips: Dips) -> bool:
        """Loss strikes at any level. A gate closes on the quietest sound there is, and leaves nothing below that."""
        outside = self._outside(dips)
        heard = outside[outside > _AUDIBLE_DB]
        quieter = np.count_nonzero(heard < np.median(dips["before"]) - _QUIETER_DB)
        if (shut := len(self.frames) - len(heard)) < _MIN_SHUT_FRAMES:
            return False
        gate_rank = np.interp(shut / len(self.frames), *_GATE_RANKS_BY_SHUT_SHARE)
        ranks = self.ranks(dips["before"])
        follow_quiet = ranks.mean() < gate_rank or ranks.max() < min(_GATE_CHANCE ** (1 / len(dips)), 0.5)
        return bool(quieter <= _MAX_QUIETER_SHARE * len(heard) and follow_quiet)

    def are_notes(self, dips: Dips, longest_ms: float) -> bool:
        """Whether every sound around the dips is short, and holds its level or decays evenly. Syllables do not."""
        sounding = self._untouched(dips) & (self.frames > self.floor + _SPEECH_RANGE_DB - _NOTE_RANGE_DB)
        runs = spans_of(sounding)
        sounds = [self.frames[start + 1 : stop - 1] for start, stop in runs if stop - start > 3]  # without their edges
        return len(sounds) > 1 and all(len(sound) * FRAME_MS <= longest_ms and _is_even(sound) for sound in sounds)

    def _outside(self, dips: Dips) -> Doubles:
        frames: Doubles = self.frames[self._untouched(dips)]
        return frames

    def _untouched(self, dips: Dips) -> Flags:
        """Which frames no dip touches."""
        indices = np.arange(len(self.frames))
        begun, ended = (np.sort(dips[edge] // FRAME_MS) for edge in ("start", "stop"))
        untouched: Flags = np.searchsorted(begun, indices, "right") == np.searchsorted(ended, indices)
        return untouched


def _is_even(levels: Doubles) -> bool:
    """Whether the levels follow a straight line."""
    unevenness = levels - np.polyval(np.polyfit(np.arange(len(levels)), levels, 1), np.arange(len(levels)))
    return bool(np.convolve(unevenness, np.ones(_BEAT_FRAMES) / _BEAT_FRAMES).std() <= _NOTE_UNEVENNESS_DB)
