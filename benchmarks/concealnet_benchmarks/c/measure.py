"""Compiles a model's C library here, and times it in turns with deep PLC on the same losses."""

import ctypes
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from concealnet import Concealer
from concealnet.dsp.agreement import agreement_db
from concealnet.dsp.pcm import MODEL_RATE, Floats
from concealnet.errors import InputError
from concealnet.loading import load_as
from concealnet_data.audio.reading import bundled_speech, resample
from concealnet_data.simulation.markov import STANDARD_CHAINS
from concealnet_data.tables.traces import PACKET_MS
from concealnet_export.c.library import library_files
from concealnet_export.c.native import compile_shared, host_compiler

from ..harness.call import Call, Playout, UnavailableError, as_pcm
from ..harness.losses import Condition
from ..harness.playback import stream_steps, streamed
from ..harness.timing import Step, Timer, cpu_times_us
from ..peers.opus import Opus

PEER = "Opus deep PLC"
RATES = (MODEL_RATE, 8000, 48000)
SECONDS = (1, 600)
_ROUNDS = 5
_TURN_PACKETS = 25


@dataclass(frozen=True)
class System:
    sample_rate: int
    play: Callable[[Call, Timer], Playout]
    two_sided: bool = False


@dataclass(frozen=True)
class Cost:
    """CPU microseconds for a lost packet: the mean on each chain, and the worst on any."""

    hot_us: list[float]
    hot_worst_us: float
    paced_us: list[float] | None
    paced_worst_us: float | None


@dataclass(frozen=True)
class Report:
    vectors: str
    library_bytes: int
    stream_bytes: dict[int, int]  # by sample rate
    chains: list[str]
    costs: dict[str, Cost]
    agreement_db: dict[str, float]  # with numpy on concealed samples, on the worst chain
    notes: list[str]


def measure_c(model: str, libopus: Path | None, seconds: float, paced: bool) -> Report:
    if not SECONDS[0] <= seconds <= SECONDS[1]:
        raise InputError(f"seconds must be from {SECONDS[0]} to {SECONDS[1]}, not {seconds:g}")
    in_python, systems, notes = load_as(Concealer, model), dict[str, System](), []
    try:
        opus = Opus(libopus, deep=True)
        systems[PEER] = System(MODEL_RATE, opus)
    except UnavailableError as error:
        notes.append(f"No ratios: {error}")

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        files, path = library_files(model), Path(folder, "widest.so")
        library = _compiled(files, path)
        library_bytes, vectors = path.stat().st_size, library.concealnet_vectors().decode()
        systems |= {f"C, {rate // 1000} kHz": System(rate, partial(_in_c, library, False)) for rate in RATES}
        if vectors == "avx512":
            narrower = _compiled(files, Path(folder, "avx2.so"), "-DCONCEALNET_MAX_LANES=8")
            systems["C, AVX2 alone"] = System(MODEL_RATE, partial(_in_c, narrower, False))
    systems["C, both sides"] = System(MODEL_RATE, partial(_in_c, library, True), two_sided=True)
    systems[f"Python, {in_python.backend}"] = System(MODEL_RATE, partial(_in_python, in_python))

    calls = {rate: _calls(rate, seconds) for rate in RATES}
    costs = _costs(systems, calls, paced)
    exact = load_as(Concealer, model, "numpy")
    agreement = {
        name: min(_agreement_db(system, exact, call) for call in calls[system.sample_rate])
        for name, system in systems.items()
        if name != PEER
    }
    stream_bytes = {rate: library.concealnet_size(rate) for rate in sorted(RATES)}
    return Report(vectors, library_bytes, stream_bytes, list(map(str, STANDARD_CHAINS)), costs, agreement, notes)


def _compiled(files: dict[str, str], path: Path, *flags: str) -> ctypes.CDLL:
    compile_shared(files, path, [*host_compiler(), *flags])
    library = ctypes.CDLL(str(path))
    library.concealnet_vectors.restype, library.concealnet_create.restype = ctypes.c_char_p, ctypes.c_void_p
    return library


def _calls(sample_rate: int, seconds: float) -> list[Call]:
    """One for each chain, with the same losses at every rate, and at least one."""
    speech = as_pcm(resample(bundled_speech(), MODEL_RATE, sample_rate))
    audio = np.resize(speech, round(seconds * 1000 / PACKET_MS) * round(sample_rate * PACKET_MS / 1000))
    calls = [Condition(chain).call(audio, sample_rate, np.random.default_rng(0)) for chain in STANDARD_CHAINS]
    for call in calls:
        call.lost[len(call.lost) // 2] = True
    return calls


def _costs(systems: dict[str, System], calls: dict[int, list[Call]], paced: bool) -> dict[str, Cost]:
    """Hot, each packet counts with its median over the rounds, which leaves out interrupts."""

    def lost_times(system: System, timer: Timer) -> list[Floats]:
        return [np.asarray(system.play(call, timer).cpu_us)[call.lost] for call in calls[system.sample_rate]]

    rounds = [{name: lost_times(system, cpu_times_us) for name, system in systems.items()} for _ in range(_ROUNDS)]
    cold = _in_turns(lost_times, systems) if paced else {}
    costs = {}
    for name in systems:
        hot = [np.median(chain, 0) for chain in zip(*(times[name] for times in rounds), strict=True)]
        costs[name] = Cost(*_summary(hot), *(_summary(cold[name]) if paced else (None, None)))
    return costs


def _in_turns(times: Callable[[System, Timer], list[Floats]], systems: dict[str, System]) -> dict[str, list[Floats]]:
    """Paces all systems on one thread, a few packets of each in turn, so that a busy spell slows them alike."""
    with ThreadPoolExecutor(1) as pacer, ThreadPoolExecutor(len(systems)) as players:

        def timer(steps: Sequence[Step]) -> Floats:
            turns = (steps[start : start + _TURN_PACKETS] for start in range(0, len(steps), _TURN_PACKETS))
            return np.concatenate([pacer.submit(_paced, turn).result() for turn in turns])

        return dict(zip(systems, players.map(lambda system: times(system, timer), systems.values()), strict=True))


def _agreement_db(system: System, exact: Concealer, call: Call) -> float:
    expected, found = streamed(exact, call, next_packet=system.two_sided), system.play(call, cpu_times_us)
    return agreement_db([expected.audio[call.lost_samples]], [found.audio[call.lost_samples]])


def _summary(chains: Sequence[Floats]) -> tuple[list[float], float]:
    return [float(times.mean()) for times in chains], float(np.concatenate(chains).max())


def _paced(steps: Sequence[Step]) -> Floats:
    """Sleeps for a packet's length before each step, so that the caches go cold.

    An empty foreign call then warms the clock and ctypes, which would otherwise be timed as cold as well.
    """
    sleep, wake = partial(time.sleep, PACKET_MS / 1000), partial(ctypes.pythonapi.Py_IsInitialized)
    return cpu_times_us([each for step in steps for each in (sleep, wake, step)])[2::3]


def _in_c(library: ctypes.CDLL, two_sided: bool, call: Call, timer: Timer) -> Playout:
    stream, audio = ctypes.c_void_p(library.concealnet_create(call.sample_rate)), call.audio.copy()
    packets = [(ctypes.c_void_p(audio[start:].ctypes.data), stop - start) for start, stop, _ in call.packets]
    arrived = [packet if two_sided and not lost else (None, 0) for packet, lost in zip(packets, call.lost, strict=True)]
    steps = [
        partial(library.concealnet_conceal, stream, *packet, *following)
        if lost
        else partial(library.concealnet_process, stream, *packet)
        for packet, following, lost in zip(packets, [*arrived[1:], (None, 0)], call.lost, strict=True)
    ]
    times = timer(steps)
    library.concealnet_destroy(stream)
    return Playout(audio, times)


def _in_python(model: Concealer, call: Call, timer: Timer) -> Playout:
    out = np.empty_like(call.audio)
    return Playout(out, timer(stream_steps(model.stream(call.sample_rate), call, out)))
