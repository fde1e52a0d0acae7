"""Packet loss concealment: the stream, its gaps, and the concealers' cells."""
