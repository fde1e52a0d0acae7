"""Whole calls over simulated networks, through our receiver and through NetEQ."""

CODECS = ("l16", "pcmu", "g722", "opus", "opus-fec")
NETWORKS = ("lossy", "wifi", "mobile")
METRICS = ("plcmos", "pesq", "wer")
