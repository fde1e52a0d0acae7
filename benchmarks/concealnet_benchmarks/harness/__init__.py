"""What every benchmark needs: clips, losses, playback, metrics, timing and tables."""

USUAL_METRICS = ("plcmos", "pesq", "stoi", "ccc", "ccc-lost")  # for any rate, and with nothing to download
