"""What every benchmark needs: clips, losses, playback, metrics, timing and tables."""
