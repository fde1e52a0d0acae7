"""How loud a recording is over time, and whether a noise gate made its silences."""

import numpy as np

from .dips import SILENT_DB, Dips, Doubles

FRAME_MS = 10
_SPEECH_PERCENTILE, _SPEECH_RANGE_DB = 95, 40
_AUDIBLE_DB = SILENT_DB + 15  # Dither, and a codec's noise in silence, stay below it.
_RIPPLE_DB = 2  # of a steady sound's level
_MIN_SHUT_FRAMES = 4  # more than one packet of 20 ms touches
_QUIETER_DB = 6
_MAX_QUIETER_SHARE = 0.17  # A gate's hold time lets some quieter sound through.
# The mean rank of the level before a dip is 0.5 for loss. For a gate it grows with the share of time that is shut.
_GATE_RANKS_BY_SHUT_SHARE = (0, 0.2, 0.6), (0.12, 0.42, 0.6)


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
        return bool(quieter <= _MAX_QUIETER_SHARE * len(heard) and self.ranks(dips["before"]).mean() < gate_rank)

    def _outside(self, dips: Dips) -> Doubles:
        """The frames that no dip touches."""
        indices = np.arange(len(self.frames))
        begun, ended = (np.sort(dips[edge] // FRAME_MS) for edge in ("start", "stop"))
        frames: Doubles = self.frames[np.searchsorted(begun, indices, "right") == np.searchsorted(ended, indices)]
        return frames
