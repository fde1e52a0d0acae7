"""The loop that takes a call from a UDP socket to its live consumers and its recording."""

import math
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace

from concealnet.errors import InputError
from concealnet.plc.concealer import Concealer
from concealnet.rtp import PCMU, Receiver, ReceiverStats
from concealnet.rtp.codecs.concealing import Piece
from concealnet.rtp.receiver import MAX_DELAY_MS, MIN_DELAY_MS
from concealnet_data.captures.payloads import PayloadFormat

from .journal import Journal
from .recorder import Recorder, layout_for
from .screen import Arrival, Screen
from .sinks import Consumer, FileSink, Sink
from .udp import Inbox

_TICK_SECONDS = 0.01
_WAIT_SECONDS = 0.1
_STATUS_SECONDS = 0.5
_MAX_DATAGRAMS_A_TICK = 256  # so that a flood cannot stop the audio
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")


@dataclass(frozen=True)
class ListenOptions:
    sample_rate: int | None = None  # by default, the first codec's for live consumers, and the highest for a file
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
            f"{dropped} dropped; concealed {stats.concealed_ms / 1000:.2f} s"
        ) + f"; delay {stats.delay_ms:.0f} ms" * bool(stats.delay_ms)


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


class RtpServer:
    """Serves one call. Live consumers get it through a jitter buffer, and a file gets all that arrived."""

    def __init__(self, udp: socket.socket, model: Concealer, options: ListenOptions) -> None:
        self._model, self._options = model, options
        self._inbox, self._screen = Inbox(udp), Screen(options.payloads)
        self._receiver = self._new_receiver(options.sample_rate or PCMU.sample_rate)  # Bad options fail now.
        self._consumers: list[Consumer] = []
        self._recorder: Recorder | None = None
        self._write: Callable[[Piece], None] = lambda piece: None
        self._codecs_known = self._played = 0

    @property
    def status(self) -> CallStatus:
        """The live consumers' if there are any, and otherwise the recording's."""
        if self._recorder and not self._consumers:
            rate, seconds, stats = self._recorder.sample_rate, round(self._recorder.seconds, 6), self._recorder.stats
        else:
            rate = self._receiver.sample_rate
            seconds, stats = self._played / rate, self._receiver.stats
        return CallStatus(rate, seconds, replace(stats, discarded=stats.discarded + self._screen.withheld))

    def run(
        self, sinks: Sequence[Sink], file: FileSink | None, stop: threading.Event, show: Callable[[CallStatus], None]
    ) -> CallStatus:
        """Waits for a call and serves it, until `stop` is set or the call falls idle."""
        first_arrivals = self._wait_for_call(stop)
        rate, channels = layout_for(self._screen.codecs, self._options.sample_rate)
        self._receiver = self._new_receiver(rate)
        with ExitStack() as opened:
            if file:
                journal = Journal(opened.enter_context(tempfile.TemporaryFile(dir=file.staged.parent)))
                self._recorder = Recorder(self._model, rate, channels, journal)
                opened.callback(self._widen, self._recorder, file)
                self._write = opened.enter_context(file(rate, channels))
                opened.callback(self._record, self._recorder.advance())  # Even if a live consumer fails.
            self._consumers = [opened.enter_context(sink(rate)) for sink in sinks]
            self._hand_on(first_arrivals)
            self._serve(stop, show)
            self._inbox.collect()
            self._take(len(self._inbox))
            while self._consumers and (buffered_ms := self._receiver.stats.buffered_ms):
                self._play(min(buffered_ms / 1000, _TICK_SECONDS))
        return self.status

    def _widen(self, recorder: Recorder, file: FileSink) -> None:
        """Writes the file again if the call went on to a higher rate or more channels."""
        codecs = {kind: each for kind, each in self._screen.codecs.items() if kind in recorder.journal.payload_types}
        layout = layout_for(codecs, self._options.sample_rate)
        if codecs and layout != (recorder.sample_rate, recorder.channels):
            with file(*layout) as write:
                for piece in recorder.replay(codecs, *layout):
                    write(piece)

    def _new_receiver(self, sample_rate: int) -> Receiver:
        return Receiver(self._model, sample_rate, None, self._options.min_delay_ms, self._options.max_delay_ms)

    def _wait_for_call(self, stop: threading.Event) -> list[Arrival]:
        """The last datagrams up to the first that can be played."""
        screen, inbox, idle = self._screen, self._inbox, self._options.idle_seconds
        admitted: list[Arrival] = []
        heard_at, is_idle = math.inf, False
        while not screen.playable:
            has_sender = screen.withheld > 0 or len(admitted) > 1  # A lone datagram without audio may be a probe.
            is_idle = has_sender and idle is not None and time.monotonic() - heard_at >= idle
            is_over = is_idle or stop.is_set()
            inbox.collect(0 if is_over else _WAIT_SECONDS)
            for _ in range(len(inbox)):
                arrival = inbox.take()
                admitted, heard_at = admitted[-_MAX_DATAGRAMS_A_TICK:] + screen.admit(arrival), arrival.seconds
                if screen.playable:
                    return admitted
            if is_over:
                break
        if screen.refusals:
            raise InputError(f"nothing was played: {screen.refusals[0]}")
        if is_idle:
            raise InputError("nothing was played: the sender stopped before its packets showed a stream of RTP audio")
        return admitted

    def _serve(self, stop: threading.Event, show: Callable[[CallStatus], None]) -> None:
        started, rate, idle = time.monotonic(), self._receiver.sample_rate, self._options.idle_seconds
        heard_at, shown_at, received = 0.0, -math.inf, 0
        while not stop.is_set():
            next_tick = started + self._played / rate if self._consumers else time.monotonic() + _WAIT_SECONDS
            self._inbox.collect(0 if self._options.is_paced else next_tick - time.monotonic())
            self._take(_MAX_DATAGRAMS_A_TICK)
            if self._consumers and (self._options.is_paced or time.monotonic() >= next_tick):
                self._play(_TICK_SECONDS)
            status, now = self.status, self._played / rate if self._consumers else time.monotonic() - started
            if status.stats.received != received:
                heard_at, received = now, status.stats.received
            elif idle is not None and now - heard_at >= idle:
                return
            if now - shown_at >= _STATUS_SECONDS:
                shown_at = now
                show(status)

    def _take(self, most: int) -> None:
        for _ in range(min(most, len(self._inbox))):
            self._hand_on(self._screen.admit(self._inbox.take()))
        if self._recorder and not len(self._inbox):
            self._record(self._recorder.advance(time.monotonic()))

    def _hand_on(self, arrivals: list[Arrival]) -> None:
        if len(self._screen.playable) > self._codecs_known:
            codecs = dict(list(self._screen.codecs.items())[self._codecs_known :])
            self._codecs_known += len(codecs)
            for codec in codecs.values():
                codec.new_decoder()  # Loads its library now, rather than while the call plays.
            self._receiver.add_codecs(codecs)
            if self._recorder:
                self._recorder.add_codecs(codecs)
        for arrival in arrivals:
            if self._consumers:
                self._receiver.push(arrival.datagram, arrival.address)
            if self._recorder:
                self._record(self._recorder.add(arrival))

    def _record(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            self._write(piece)
            self._inbox.collect()  # Seconds of audio may become final at once.

    def _play(self, seconds: float) -> None:
        audio, synthesized = self._receiver.pull_flagged(max(round(seconds * self._receiver.sample_rate), 1))
        self._played += len(audio)
        for consume in self._consumers:
            consume(audio, synthesized)
