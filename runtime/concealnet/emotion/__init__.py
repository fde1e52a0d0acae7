"""Tracks arousal and valence: emotion models, personal profiles, and their cells."""

from .end_to_end import EndToEnd
from .model import EmotionModel, mean_of_speech
from .profile import Profile
from .tracker import JoinedStream, Reading, Tracker

__all__ = ["EmotionModel", "EndToEnd", "JoinedStream", "Profile", "Reading", "Tracker", "mean_of_speech"]
