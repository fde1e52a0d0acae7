"""Repairs every recording below a folder, on all cores."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, replace
from pathlib import Path

from concealnet.errors import ConcealNetError, InputError
from concealnet_data.audio.containers import CONTAINER_SUFFIXES
from concealnet_data.audio.reading import AUDIO_SUFFIXES, visible_files
from concealnet_data.audio.writing import is_exact
from concealnet_data.captures.magic import is_capture
from concealnet_data.progress import tqdm
from concealnet_data.tables.traces import trace_beside

from .damaged_audio import open_damaged_audio
from .inputs import check_options_fit_folder
from .report import Outcome
from .single import RepairOptions, Targets, load_concealer, repair_recording, repair_streams

_RARE_SUFFIXES = {".aifc", ".oga", ".rf64", ".bwf", ".nist", ".snd", ".voc"}
_SUFFIXES = AUDIO_SUFFIXES | _RARE_SUFFIXES | CONTAINER_SUFFIXES | {".pcap", ".pcapng", ".cap"}
_MAX_NAMED_SKIPS = 20
_interrupted = threading.Event()


@dataclass(frozen=True)
class _Job:
    path: Path
    folders: Targets
    options: RepairOptions


def repair_folder(folder: Path, targets: Targets, options: RepairOptions) -> Outcome:
    """Mirrors `folder` in `targets`. Files in lossy formats become <their name>.wav, to keep their samples exact."""
    check_options_fit_folder(folder, options.inputs)
    targets.check_are_folders()
    recordings, skipped = _sorted_files(folder, targets.audio)
    jobs = [
        _Job(path, _mirrored(targets, path.parent.relative_to(folder)), replace(options, progress=False))
        for path in recordings
    ]
    if targets.audio:
        load_concealer(options.model, options.backend)  # A bad model fails once, not for each file.
    outcomes: dict[Path, Outcome] = {}
    with tqdm(total=len(jobs), desc="Repairing", unit=" files", leave=False, disable=None) as bar:
        for job, outcome in _results(sorted(jobs, key=lambda job: -job.path.stat().st_size), _usable_cores()):
            outcomes[job.path] = outcome
            bar.update()
    whole = Outcome(skipped=skipped)
    for job in jobs:
        whole.extend(outcomes[job.path])
    return whole


def find_recordings(folder: Path, output: Path | None) -> list[Path]:
    """The audio files and captures below `folder`. Warns of the other files."""
    return _sorted_files(folder, output)[0]


def _sorted_files(folder: Path, output: Path | None) -> tuple[list[Path], list[Path]]:
    """The recordings, and the files that are neither those nor their traces."""
    files, source = visible_files(folder), folder.resolve()
    if output and (target := output.resolve()) != source and target.is_relative_to(source):
        # Earlier results are not inputs.
        files = [path for path in files if not (source / path.relative_to(folder)).is_relative_to(target)]
    recordings = [path for path in files if _is_recording(path)]
    inputs = {path.resolve() for path in recordings}
    if output and any((output / path.relative_to(folder)).resolve() in inputs for path in recordings):
        raise InputError(f"writing to {output} would replace recordings in {folder}; choose another folder")
    if skipped := sorted(set(files).difference(recordings, map(trace_beside, recordings))):
        names = [str(path.relative_to(folder)) for path in skipped[:_MAX_NAMED_SKIPS]]
        more = f" and {len(skipped) - len(names)} more" * (len(skipped) > len(names))
        logging.getLogger(__name__).warning("skipped, as no audio or capture by suffix: %s%s", ", ".join(names), more)
    if not recordings:
        raise InputError(f"{folder} holds no audio files or captures")
    return recordings, skipped


def _is_recording(path: Path) -> bool:
    """tcpdump goes on from call.pcap to call.pcap1, and may pack each as .gz."""
    return path.suffix.lower() in _SUFFIXES or (".pcap" in path.name.lower() and is_capture(path))


def _mirrored(targets: Targets, subfolder: Path) -> Targets:
    return Targets(targets.audio and targets.audio / subfolder, targets.labels and targets.labels / subfolder)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _results(jobs: list[_Job], workers: int) -> Iterator[tuple[_Job, Outcome]]:
    """If a worker process dies, the unfinished jobs are halved and retried until the file that killed it is found."""
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")  # The workers fill the cores already.
    unfinished = []
    pool = ProcessPoolExecutor(min(workers, len(jobs)), multiprocessing.get_context("spawn"), _start_worker)
    try:
        futures = {pool.submit(_repair, job): job for job in jobs}
        for future in as_completed(futures):
            try:
                yield futures[future], future.result()
            except BrokenProcessPool:
                unfinished.append(futures[future])
    finally:
        pool.shutdown(cancel_futures=True)
    if unfinished and len(jobs) == 1:
        yield jobs[0], _failure(jobs[0].path, "the process that was repairing it died")
    else:
        for half in filter(None, (unfinished[::2], unfinished[1::2])):
            yield from _results(half, workers)


def _start_worker() -> None:
    """Makes a worker stop at Ctrl-C, quietly and with its partial file removed, and end with its parent."""

    def interrupt(*_: object) -> None:
        _interrupted.set()
        sys.exit(128 + signal.SIGINT)

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, interrupt)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _repair(job: _Job) -> Outcome:
    path, inputs = job.path, job.options.inputs
    if _interrupted.is_set():  # The pool hands out jobs ahead of time, and those cannot be cancelled.
        return _failure(path, "interrupted")
    try:
        if is_capture(path):
            return repair_streams(path, job.folders, job.options)
        with open_damaged_audio(path, None, inputs.packet_ms) as recording:
            keeps_name = is_exact(recording.encoding) or path.suffix.lower() == ".wav"
            name = path.name if keeps_name else f"{path.name}.wav"
            if not keeps_name and path.with_name(name).exists():
                return _failure(path, f"its result would replace that of {name}; rename one of them")
            return Outcome([repair_recording(path, recording, job.folders.inside(name), job.options)])
    except ConcealNetError as error:
        return Outcome(failures=[(str(path), str(error))])
    except Exception as error:  # Whatever is wrong with one file, the rest go on.
        return _failure(path, f"{type(error).__name__}: {error}")


def _failure(path: Path, cause: str) -> Outcome:
    return Outcome(failures=[(str(path), f"{path}: {cause}")])
