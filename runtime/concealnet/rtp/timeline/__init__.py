"""Places a sender's packets in time, for live playing and for recordings alike.

A packet has a sequence number, a timestamp and a time of arrival. Senders get the first two wrong after a hold, a
transfer or a restart, and the network only ever delays the third. So the three are weighed together:

- Loss: both counters skip, and that much time has passed, or the packets in between are still arriving.
- A pause: only the timestamps skip, and that much time has passed.
- A restart: a counter jumps or steps back, and the next packets go on from there. Nothing is missing.
- A stray: one packet fits nowhere. It is discarded.
- A duplicate: a number comes again with the same content. After 0.5 s of nothing else, the sender is playing it again.
- A reordered packet is put back, by up to 512 places.

Timestamps that count bytes or stand still are ignored, and so are sequence numbers that stand still. While a sender
runs faster than real time, or a capture has made-up times, the two counters decide alone about holes of up to 10 s.
A longer one needs time at the sender's own pace.
"""

from .history import HISTORY_PACKETS
from .placed import EPSILON_SECONDS, Hole, Placed, follows, split_hole
from .placing import Timeline

__all__ = ["EPSILON_SECONDS", "HISTORY_PACKETS", "Hole", "Placed", "Timeline", "follows", "split_hole"]
