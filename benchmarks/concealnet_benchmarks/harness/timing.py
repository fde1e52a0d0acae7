"""Every reading of a clock in the benchmarks: of single calls, of blocks of code, and of whole processes."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from concealnet.dsp.pcm import Floats
from concealnet.errors import ConcealNetError
from concealnet_data.tables.traces import Flags

from .machine import megabytes_in, one_thread_environment

Step = Callable[[], object]
Timer = Callable[[Sequence[Step]], Floats]  # runs the steps, and gives each one's microseconds
_IDLE_STEPS: list[Step] = [int] * 25
# The child reports on itself, because the peak memory that its parent is told includes the parent's own.
_SELF_TIMED = """
import atexit, os, time
def report():
    status = open("/proc/self/status").read() if os.path.exists("/proc/self/status") else ""
    print("", time.process_time() - start, status, sep="\\0")
atexit.register(report)
start = 0
"""


class Stopwatch:
    """Adds up the process's CPU time, or the wall time, inside its `with` blocks."""

    def __init__(self, wall: bool = False) -> None:
        self._clock, self.seconds = time.perf_counter if wall else time.process_time, 0.0

    def __enter__(self) -> "Stopwatch":
        self._start = self._clock()
        return self

    def __exit__(self, *_: object) -> None:
        self.seconds += self._clock() - self._start


def process_cost(code: str, setup: str = "") -> tuple[float, float | None]:
    """CPU seconds and peak megabytes of a new interpreter. With a `setup`, the time starts after that has run."""
    script = _SELF_TIMED + (f"{setup}\nstart = time.process_time()\n" if setup else "") + code
    with one_thread_environment():
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise ConcealNetError(f"a timed process failed: {done.stderr.strip()}")
    _, seconds, status = done.stdout.split("\0")
    return float(seconds), megabytes_in(status, "VmHWM")


def cpu_times_us(steps: Sequence[Step]) -> Floats:
    """This thread's CPU time for each step, which other work on the machine hardly changes."""
    return _times_us(steps, time.thread_time_ns)


def wall_times_us(steps: Sequence[Step]) -> Floats:
    return _times_us(steps, time.perf_counter_ns)


def paced_times_us(steps: Sequence[Step], period_us: float) -> tuple[Floats, Floats]:
    """Starts a step each period, asleep in between. Returns what each took, and how long after its turn it ended."""
    took, ended = np.empty(len(steps)), np.empty(len(steps))
    origin = time.perf_counter()
    for index, step in enumerate(steps):
        turn = origin + (index + 1) * period_us / 1e6
        time.sleep(max(turn - time.perf_counter(), 0))
        start = time.perf_counter()
        step()
        end = time.perf_counter()
        took[index], ended[index] = end - start, end - turn
    return took * 1e6, ended * 1e6


def _times_us(steps: Sequence[Step], clock: Callable[[], int]) -> Floats:
    nanoseconds = []
    for step in (*_IDLE_STEPS, *steps):
        start = clock()
        step()
        nanoseconds.append(clock() - start)
    idle, busy = np.split(np.array(nanoseconds) / 1000, [len(_IDLE_STEPS)])
    times: Floats = np.maximum(busy - np.median(idle), 0)  # Reading the clock can cost as much as a received packet.
    return times


@dataclass(frozen=True)
class PacketCost:
    """Mean CPU time for a packet; None where there was no such packet, or it was not timed."""

    lost_us: float | None
    received_us: float | None

    @classmethod
    def of(cls, cpu_us: Floats, lost: Flags) -> "PacketCost":
        timed = ~np.isnan(cpu_us)
        kinds = cpu_us[timed & lost], cpu_us[timed & ~lost]
        return cls(*(float(times.mean()) if len(times) else None for times in kinds))
