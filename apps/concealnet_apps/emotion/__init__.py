"""Emotion readings of recordings and live calls: taking them, and writing them down."""
