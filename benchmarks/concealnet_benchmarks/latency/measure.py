"""Measures each backend and precision of a model, each in a process of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import concealnet
from concealnet import Concealer
from concealnet.dsp.pcm import MODEL_RATE, Pcm
from concealnet.errors import InputError, MissingExtraError, ModelError
from concealnet.loading import load_as
from concealnet.nn.backends import BACKENDS, open_engine, precisions_in
from concealnet.nn.backends.accelerator import Accelerator
from concealnet.nn.folder import open_folder
from concealnet_data.progress import tqdm
from concealnet_data.simulation.markov import STANDARD_CHAINS, MarkovLoss

from ..harness.call import Call, System, UnavailableError, as_pcm
from ..harness.losses import Condition
from ..harness.machine import describe_machine, fresh_processes, resident_megabytes
from ..harness.playback import pushed, streamed
from ..harness.timing import PacketCost, Stopwatch
from ..peers.opus import Opus
from .frames import Loop, graph_and_stream_us, in_frames, paced_loop, tight_loop

MAX_SECONDS = 600
_FRAME_LOSS = Condition(MarkovLoss(0.5, 0.9))
_TIGHT_REPEATS = 4  # times as much audio as the paced loop gets
_PACKET_ROUNDS = 2
_NO_GRAPH = "the model has no graph for it; `concealnet export` writes them"
_NO_LIBRARY = "only the shipped models have a library, if installed from a platform wheel or with a C compiler"


@dataclass(frozen=True)
class Variant:
    backend: str
    precision: str
    placement: dict[str, str]  # what an accelerator ran of each graph
    load_ms: float  # with the backend's import
    memory_mb: float | None  # what the backend, the model and one stream add
    tight: Loop
    paced: Loop
    keeps_up: bool
    bare_call_us: dict[str, float]  # by graph
    stream_overhead_us: dict[str, float]  # by kind of frame; empty where the stream is in C too
    packet_cpu: PacketCost  # for 20 ms packets
    push_packet_cpu: PacketCost  # the same through `push`, which conceals from both sides
    deep_plc_packet_cpu: PacketCost | None  # in the same process, in turns with the model


@dataclass(frozen=True)
class Latency:
    version: str
    machine: str
    model: str
    variants: list[Variant]
    missing: dict[str, str]


def check_seconds(seconds: float) -> None:
    if not 1 <= seconds <= MAX_SECONDS:
        raise InputError(f"the paced loop must last from 1 to {MAX_SECONDS} seconds, not {seconds:g}")


def measure_latency(
    model: str,
    backends: Sequence[str] = BACKENDS,
    seconds: float = 5,
    libopus: Path | None = None,
    accelerator: Accelerator | None = None,
) -> Latency:
    """`seconds` is how long the paced loop of each variant lasts. With an `accelerator`, only its backend is timed."""
    # Imported here, because a phone has no libsndfile and calls `measure_variant` alone.
    from concealnet_data.audio.reading import bundled_speech

    check_seconds(seconds)
    load_as(Concealer, model, "numpy")  # A wrong model fails now.
    if accelerator:
        if accelerator.backend not in backends:
            raise InputError(f"{accelerator.name} needs the {accelerator.backend} backend")
        backends = [accelerator.backend]
    folder, missing, variants = open_folder(model), {}, []
    try:
        Opus(libopus, deep=True)
    except UnavailableError as error:
        missing["opus-deep"] = str(error)
    measure = partial(measure_variant, model, as_pcm(bundled_speech()), seconds, "opus-deep" not in missing, libopus)
    for backend in tqdm(dict.fromkeys(backends), "Timing", unit="backend", leave=False, disable=None):
        precisions = precisions_in(folder, backend)
        if not precisions:
            missing[backend] = _NO_LIBRARY if backend == "native" else _NO_GRAPH
        for precision in precisions:
            try:
                with fresh_processes(1) as pool:
                    variants.append(pool.submit(measure, backend, precision, accelerator).result())
            except MissingExtraError as error:
                missing[backend] = str(error)
            except ModelError as error:
                if not accelerator:
                    raise
                missing[f"{backend} {precision}"] = str(error)  # Most accelerators take only some precisions.
    if not variants:
        raise InputError("; ".join(f"{name}: {reason}" for name, reason in missing.items() if name != "opus-deep"))
    return Latency(concealnet.__version__, describe_machine(), model, variants, missing)


def measure_variant(
    location: str,
    speech: Pcm,
    seconds: float,
    with_peer: bool,
    libopus: Path | None,
    backend: str,
    precision: str,
    accelerator: Accelerator | None = None,
) -> Variant:
    def frames(length_seconds: float) -> Call:
        audio = np.resize(speech, round(length_seconds * MODEL_RATE))
        return in_frames(_FRAME_LOSS.call(audio, MODEL_RATE, np.random.default_rng(0)))

    warm_up = frames(2)
    memory_before = resident_megabytes()
    with Stopwatch(wall=True) as loading:
        folder = open_folder(location)
        model = Concealer(folder.manifest, open_engine(folder, backend, precision, accelerator))
    tight_loop(model, warm_up)
    memory_after = resident_megabytes()

    long_call = frames(seconds * _TIGHT_REPEATS)
    tight, paced = tight_loop(model, long_call), paced_loop(model, frames(seconds))
    systems: dict[str, System] = {"model": partial(streamed, model), "push": partial(pushed, model)}
    costs = _packet_costs(systems | ({"peer": Opus(libopus, deep=True)} if with_peer else {}), speech)
    bare_call_us, stream_overhead_us = graph_and_stream_us(model, long_call)
    return Variant(
        backend,
        precision,
        {entry: str(placement) for entry, placement in model.placement.items()},
        loading.seconds * 1000,
        memory_after - memory_before if memory_after and memory_before else None,
        tight,
        paced,
        paced.keeps_up,
        bare_call_us,
        {} if backend == "native" else stream_overhead_us,
        costs["model"],
        costs["push"],
        costs.get("peer"),
    )


def _packet_costs(systems: Mapping[str, System], speech: Pcm) -> dict[str, PacketCost]:
    rng = np.random.default_rng(0)
    calls = [Condition(chain).call(speech, MODEL_RATE, rng) for chain in STANDARD_CHAINS * _PACKET_ROUNDS]
    times = [[play(call).cpu_us for play in systems.values()] for call in calls]
    lost = np.concatenate([call.lost for call in calls])
    return {
        name: PacketCost.of(np.concatenate(cpu_us), lost)
        for name, cpu_us in zip(systems, zip(*times, strict=True), strict=True)
    }
