"""Hides lost packets in live speech. Start with `concealnet.load()`."""

from importlib import import_module
from typing import TYPE_CHECKING

from .concealer import Concealer
from .errors import ConcealNetError, InputError, MissingExtraError, ModelError
from .loading import load
from .stream import Stream

__version__ = "0.1.0"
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
    from .emotion import EmotionModel
    from .profile import Profile
    from .tracker import JoinedStream, Reading, Tracker
else:
    _LATE = {"EmotionModel": ".emotion", "Profile": ".profile"}
    _LATE |= dict.fromkeys(("JoinedStream", "Reading", "Tracker"), ".tracker")

    def __getattr__(name):
        """Imports RTP and emotion at their first use, because most apps have neither."""
        if name == "rtp":
            return import_module(".rtp", __name__)
        if name not in _LATE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_LATE[name], __name__), name)
