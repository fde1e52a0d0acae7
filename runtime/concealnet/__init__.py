"""Hides lost packets in live speech. Start with `concealnet.load()`."""

from importlib import import_module
from typing import TYPE_CHECKING

from .errors import ConcealNetError, InputError, MissingExtraError, ModelError
from .loading import load
from .plc.concealer import Concealer
from .plc.stream import Stream

__version__ = "0.2.0"
__all__ = [
    "ConcealNetError",
    "Concealer",
    "EmotionModel",
    "InputError",
    "JoinedStream",
    "MissingExtraError",
    "ModelError",
    "Profile",
    "Reading",
    "Stream",
    "Tracker",
    "load",
    "rtp",
]

if TYPE_CHECKING:
    from . import rtp
    from .emotion import EmotionModel, JoinedStream, Profile, Reading, Tracker
else:

    def __getattr__(name):
        """Imports RTP and emotion at their first use, because most apps have neither."""
        if name in ("descriptors", "emotion", "rtp"):
            return import_module(f".{name}", __name__)
        if name in __all__:
            return getattr(import_module(".emotion", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
