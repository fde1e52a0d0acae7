"""Finds lost packets in a recording that has no trace, and tells them from its own silences."""
