"""Recognises the pauses of tones and of notes, which may be as abrupt and as regular as packets."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .dips import Dips, Doubles, Flags, lengths_of, likeness, likeness_across
from .levels import Levels

_NEAR, _FAR = 3, 6  # neighbours on each side
_MOST = 0.65
# Prediction gains. Speech reaches 27 dB at one gap in a thousand, and coded tones may fall below 20.
_TONE_DB, _MAYBE_TONE_DB, _TONE_AMONG_TONES_DB, _NOISE_DB = 32, 24, 20, 2
_KEY_PAUSE_MS = 35  # DTMF pauses for 40 ms or more,
_TONE_PAUSE_MS = 90  # and call-progress tones for 100.
_SAME_MS = 1.5
_MIN_NOTE_MS = 56  # so that the spectra of its ends are of different audio
_MIN_EVEN_NOTES = 5  # Fewer gaps in speech may be as alike by chance.
_MAX_NOTE_MS, _MAX_BEEP_MS = 700, 100
# Likenesses of spectra. From one end of a stretch of speech to the other, the median stays below 0.8.
_SAME_SOUND, _SIMILAR_SOUND, _UNLIKE_SOUND, _NOTE_CHANGE = 0.92, 0.75, 0.2, 0.15
_SAME_DB, _DECAY_DB = 1.5, 12


def find_pauses(dips: Dips, levels: Levels) -> tuple[Flags, Flags]:
    """Which dips certainly are such pauses, and which may be. They must be in order, and must not overlap."""
    lengths, sounds = lengths_of(dips), np.append(dips["start"][1:] - dips["stop"][:-1], [np.nan])
    tones = (dips["tonality"] >= _TONE_DB) | (_local_median(dips["tonality"], _NEAR) >= _TONE_AMONG_TONES_DB)
    notes, same_rests = _among_notes(dips, sounds), _mostly(_repeats(lengths, _NEAR) >= 1)
    in_cadence = _mostly(np.where(np.isnan(sounds), np.nan, _repeats(sounds, _FAR) >= min(len(dips) // 3, 2)))
    certain = (tones | notes | _among_beats(dips)) & in_cadence
    certain |= tones & ((likeness_across(dips) < _SAME_SOUND) | (lengths >= _TONE_PAUSE_MS))
    possible = certain | np.where(
        tones | (dips["tonality"] >= _MAYBE_TONE_DB), lengths >= _KEY_PAUSE_MS, notes & same_rests
    )
    if len(dips) >= _MIN_EVEN_NOTES and np.ptp(lengths) <= 2 * _SAME_MS and np.ptp(dips["after"]) <= 2 * _SAME_DB:
        possible |= ~tones  # Equal rests and equal attacks, whatever the rhythm.
    if len(dips) <= _FAR:  # too few to show a cadence
        resumes = (likeness_across(dips) >= _SAME_SOUND) & (lengths < _KEY_PAUSE_MS)
        possible |= levels.are_notes(dips, _MAX_BEEP_MS if (resumes | _are_in_noise(dips)).all() else _MAX_NOTE_MS)
    return certain, possible | _mostly(possible)


def _among_notes(dips: Dips, sounds_ms: Doubles) -> Flags:
    """Whether the sounds between the dips keep their pitch, or all decay. Speech does neither."""
    from_end_to_end = np.append(likeness(dips["spectra"][:-1, 1], dips["spectra"][1:, 0]), [np.nan])
    steadiness = _local_median(np.where(sounds_ms >= _MIN_NOTE_MS, from_end_to_end, np.nan), _FAR)
    changes = steadiness - _local_median(likeness_across(dips), _FAR) >= _NOTE_CHANGE
    keep_pitch = steadiness >= np.where(changes, _SIMILAR_SOUND, _SAME_SOUND)
    attacks = dips["after"] - dips["before"]
    decay = (_local_median(attacks, _FAR, least=3) >= _DECAY_DB) & (np.nanmin(_around(attacks, _FAR), axis=1) > 0)
    notes: Flags = keep_pitch | decay
    return notes


def _among_beats(dips: Dips) -> Flags:
    """Whether the sounds start equally loud, or are bursts of noise."""
    equally_loud = _mostly(np.abs(np.diff(dips["after"], append=np.nan)) < _SAME_DB)
    return equally_loud | _mostly(_are_in_noise(dips))


def _are_in_noise(dips: Dips) -> Flags:
    in_noise: Flags = (likeness_across(dips) < _UNLIKE_SOUND) & (dips["tonality"] < _NOISE_DB)
    return in_noise


def _around(values: Doubles, reach: int) -> Doubles:
    """[values, 2 * reach + 1], with NaN past the ends."""
    return sliding_window_view(np.pad(values, reach, constant_values=np.nan), 2 * reach + 1)


def _repeats(ms: Doubles, reach: int) -> Doubles:
    """How many of each one's neighbours last as long."""
    counts: Doubles = (np.abs(_around(ms, reach) - ms[:, None]) <= _SAME_MS).sum(axis=1) - 1.0
    return counts


def _mostly(votes: Doubles | Flags) -> Flags:
    """Whether most neighbours, and two at least, vote 1. NaN abstains."""
    around = _around(votes.astype(float), _FAR)
    mostly: Flags = (around == 1).sum(axis=1) >= np.maximum(_MOST * np.isfinite(around).sum(axis=1), 2)
    return mostly


def _local_median(values: Doubles, reach: int, least: int = 2) -> Doubles:
    """The lower median of the neighbours within `reach`, or NaN if fewer than `least` are known."""
    around = np.sort(_around(values, reach))
    counts = np.isfinite(around).sum(axis=1)
    return np.where(counts >= least, around[np.arange(len(values)), (counts - 1) // 2], np.nan)
