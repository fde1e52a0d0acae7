"""Places a sender's packets in time, for live playing and for recordings alike.

A packet has a sequence number, a timestamp and a time of arrival. Senders get the first two wrong after a hold, a
transfer or a restart, and the network only ever delays the third. So a hole is believed only if there was time for it,
and a packet that fits nowhere waits for the next one to show whether it is a stray or the start of a new run.
"""

from .history import HISTORY_PACKETS
from .placed import EPSILON_SECONDS, Hole, Placed, follows, split_hole
from .placing import MAX_MISORDER, Timeline

__all__ = ["EPSILON_SECONDS", "HISTORY_PACKETS", "MAX_MISORDER", "Hole", "Placed", "Timeline", "follows", "split_hole"]
