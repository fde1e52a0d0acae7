"""The loop that feeds a receiver from a UDP socket, and its consumers by the clock."""

import math
import select
import signal
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from concealnet.errors import InputError
from concealnet.plc.concealer import Concealer
from concealnet.rtp import PCMU, Receiver, ReceiverStats
from concealnet.rtp.receiver import MAX_DELAY_MS, MIN_DELAY_MS
from concealnet_data.captures.payloads import PayloadFormat

from .screen import Screen
from .sinks import Consumer, Sink

_TICK_SECONDS = 0.01
_WAIT_SECONDS = 0.1
_STATUS_SECONDS = 0.5
_MAX_DATAGRAM_BYTES = 65535
_MAX_DATAGRAMS_A_TICK = 256  # so that a flood cannot stop the audio
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")


@dataclass(frozen=True)
class ListenOptions:
    sample_rate: int | None = None  # by default, the first stream's
    payloads: Mapping[int, PayloadFormat] = field(default_factory=dict)
    min_delay_ms: float = MIN_DELAY_MS
    max_delay_ms: float = MAX_DELAY_MS
    idle_seconds: float | None = None  # stops once a call has been silent for this long
    is_paced: bool = False  # a consumer blocks in real time, as a sound device does


@dataclass(frozen=True)
class CallStatus:
    sample_rate: int
    seconds: float
    stats: ReceiverStats

    def __str__(self) -> str:
        stats = self.stats
        sender = "no sender" if stats.ssrc is None else f"0x{stats.ssrc:08X}"
        dropped = stats.malformed + stats.unsupported + stats.discarded + stats.other_senders
        return (
            f"{sender} {self.seconds:.1f} s: {stats.received} packets, {stats.lost} lost, {stats.late} late, "
            f"{dropped} dropped; concealed {stats.concealed_ms / 1000:.2f} s; delay {stats.delay_ms:.0f} ms"
        )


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
    udp.setblocking(False)
    return udp


@contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """Turns Ctrl-C, SIGTERM and a closed terminal into a request to stop, so that files are finished properly."""
    stop = threading.Event()
    numbers = [getattr(signal, name) for name in _STOP_SIGNALS if hasattr(signal, name)]
    under_nohup = [number for number in numbers[2:] if signal.getsignal(number) == signal.SIG_IGN]
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers if number not in under_nohup}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class Listener:
    def __init__(self, udp: socket.socket, model: Concealer, options: ListenOptions) -> None:
        self._udp, self._model, self._options = udp, model, options
        self._screen = Screen(options.payloads)
        self._receiver = self._new_receiver(options.sample_rate or PCMU.sample_rate)
        self._before_call: deque[tuple[bytes, Hashable]] = deque(maxlen=_MAX_DATAGRAMS_A_TICK)
        self._played = 0

    @property
    def status(self) -> CallStatus:
        rate = self._receiver.sample_rate
        return CallStatus(rate, self._played / rate, self._receiver.stats)

    def run(self, sinks: Sequence[Sink], stop: threading.Event, show: Callable[[CallStatus], None]) -> CallStatus:
        """Waits for a call and plays it into `sinks`, until `stop` is set or the call falls idle."""
        while not stop.is_set() and self._screen.first_codec is None:
            if select.select([self._udp], [], [], _WAIT_SECONDS)[0]:
                self._receive()
        if self._screen.first_codec is None and self._screen.refusals:
            raise InputError(f"nothing was played: {self._screen.refusals[0]}")
        with ExitStack() as opened:
            consumers = [opened.enter_context(sink(self._receiver.sample_rate)) for sink in sinks]
            self._play(consumers, stop, show)
            while buffered_ms := self._receiver.stats.buffered_ms:
                self._hand_out(consumers, min(buffered_ms / 1000, _TICK_SECONDS))
        return self.status

    def _new_receiver(self, sample_rate: int) -> Receiver:
        options = self._options
        return Receiver(self._model, sample_rate, self._screen.codecs, options.min_delay_ms, options.max_delay_ms)

    def _receive(self) -> None:
        for _ in range(_MAX_DATAGRAMS_A_TICK):
            try:
                datagram, address = self._udp.recvfrom(_MAX_DATAGRAM_BYTES)
            except BlockingIOError:
                return
            was_waiting = self._screen.first_codec is None
            admitted = self._screen.admit(datagram, address)
            codec = self._screen.first_codec
            if was_waiting and codec and (self._options.sample_rate or codec.sample_rate) != self._receiver.sample_rate:
                self._receiver = self._new_receiver(codec.sample_rate)
                for early in self._before_call:
                    self._receiver.push(*early)
            for each in admitted:
                self._receiver.push(each, address)
                if codec is None:
                    self._before_call.append((each, address))

    def _play(self, consumers: list[Consumer], stop: threading.Event, show: Callable[[CallStatus], None]) -> None:
        started, rate = time.monotonic(), self._receiver.sample_rate
        heard_at, shown_at, received = 0.0, -math.inf, 0
        while not stop.is_set():
            self._receive()
            self._hand_out(consumers, _TICK_SECONDS)
            status = self.status
            if status.stats.received != received:
                heard_at, received = status.seconds, status.stats.received
            if self._options.idle_seconds is not None and status.seconds - heard_at >= self._options.idle_seconds:
                return
            if status.seconds - shown_at >= _STATUS_SECONDS:
                shown_at = status.seconds
                show(status)
            if not self._options.is_paced:
                time.sleep(max(started + self._played / rate - time.monotonic(), 0))
        self._receive()

    def _hand_out(self, consumers: list[Consumer], seconds: float) -> None:
        audio, synthesized = self._receiver.pull_flagged(max(round(seconds * self._receiver.sample_rate), 1))
        self._played += len(audio)
        for consume in consumers:
            consume(audio, synthesized)
