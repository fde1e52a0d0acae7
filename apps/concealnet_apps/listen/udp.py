"""The socket that a call comes to."""

import select
import socket
import time
from collections import deque
from contextlib import ExitStack, suppress

from concealnet.errors import InputError

from .screen import Arrival

_MAX_DATAGRAM_BYTES = 65535
_SOCKET_BUFFER_BYTES = 1 << 22  # asked for; the system may give less
_MAX_WAITING_BYTES = 1 << 26
_BYTES_TO_HOLD_A_DATAGRAM = 300  # besides its own


def bind(host: str, port: int) -> socket.socket:
    if port not in range(1 << 16):
        raise InputError(f"a port is a number from 0 to 65535, not {port}")
    try:
        family, kind, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
        with ExitStack() as on_failure:
            udp = on_failure.enter_context(socket.socket(family, kind))
            udp.bind(address)
            on_failure.pop_all()
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot listen on {host} port {port}: {getattr(error, 'strerror', error)}") from None
    with suppress(OSError):
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _SOCKET_BUFFER_BYTES)
    udp.setblocking(False)
    return udp


class Inbox:
    """Empties the socket's small buffer into a large one, so that a burst waits instead of being lost."""

    def __init__(self, udp: socket.socket) -> None:
        self._udp = udp
        self._waiting: deque[Arrival] = deque()
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._waiting)

    def collect(self, timeout_seconds: float = 0) -> None:
        """Waits only if nothing is here yet."""
        if timeout_seconds > 0 and not self._waiting:
            select.select([self._udp], [], [], timeout_seconds)
        with suppress(BlockingIOError):
            while self._bytes < _MAX_WAITING_BYTES:
                datagram, address = self._udp.recvfrom(_MAX_DATAGRAM_BYTES)
                self._waiting.append(Arrival(datagram, address, time.monotonic()))
                self._bytes += len(datagram) + _BYTES_TO_HOLD_A_DATAGRAM

    def take(self) -> Arrival:
        arrival = self._waiting.popleft()
        self._bytes -= len(arrival.datagram) + _BYTES_TO_HOLD_A_DATAGRAM
        return arrival
