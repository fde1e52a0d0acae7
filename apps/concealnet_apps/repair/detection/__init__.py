"""Finds lost packets in a recording that has no trace, and tells them from its own silences.

`dips` finds every stretch that might be a gap. `pauses` sets aside those of tones and notes, and `levels` recognises a
noise gate. `grid` fits a packet length and phase to the rest, and `losses` decides from all of that. `recording` runs
these steps on each channel, in sections of five to ten minutes.
"""
