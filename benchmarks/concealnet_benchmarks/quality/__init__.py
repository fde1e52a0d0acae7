"""Scores models beside baselines and peers, on the same speech and the same losses."""

MODES = ("live", "lookahead", "next-packet", "push", "offline")
NARROW_BAND_PEERS = ("drop", "zero", "repeat", "linear", "spandsp")
# Deep PLC on equal terms with a concealer of PCM, and what Opus can do once the next packet has come.
FAIR_PEERS = ("opus-deep-spliced", "opus-fec", "opus-fec-spliced")
REFERENCES = (*NARROW_BAND_PEERS, "opus", "opus-deep")  # by default, margins are over the last of these that runs
PEERS = (*REFERENCES, *FAIR_PEERS)
