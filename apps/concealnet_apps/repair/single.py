"""Repairs one audio file or one capture."""

import shutil
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from concealnet.errors import InputError
from concealnet.loading import load_as
from concealnet.plc.concealer import Concealer
from concealnet_data.audio.recording import Recording, concealed
from concealnet_data.audio.writing import audio_writer, encoding_for
from concealnet_data.outputs import check_apart, new_file
from concealnet_data.progress import tqdm
from concealnet_data.tables.traces import trace_beside

from .inputs import InputOptions, check_options_fit, open_recording
from .report import Outcome, Report, SpanLog


@dataclass(frozen=True)
class RepairOptions:
    inputs: InputOptions
    model: str = "default"
    backend: str = "auto"
    force: bool = False
    progress: bool = True


@dataclass(frozen=True)
class Targets:
    """Files for one recording, or folders for several. Without `audio`, the repair is a dry run."""

    audio: Path | None
    labels: Path | None = None

    def inside(self, name: Path | str) -> "Targets":
        return Targets(self.audio and self.audio / name, self.labels and self.labels / f"{name}.labels.txt")

    def check_are_folders(self) -> None:
        for folder in (self.audio, self.labels):
            if folder and folder.exists() and not folder.is_dir():
                raise InputError(f"{folder} is a file, but several recordings need a folder to go in")


@cache
def load_concealer(model: str, backend: str) -> Concealer:
    return load_as(Concealer, model, backend)


def repair_file(path: Path, targets: Targets, options: RepairOptions) -> Report:
    """An audio file, or a capture's only stream or call."""
    with open_recording(path, options.inputs) as recording:
        return repair_recording(path, recording, targets, options)


def repair_streams(path: Path, folders: Targets, options: RepairOptions) -> Outcome:
    """Every audio stream or call of a capture, each to <the capture's name>.<its label>.wav."""
    from concealnet_data.captures.capture import open_capture  # Audio files start sooner without it.

    check_options_fit(path, options.inputs)
    folders.check_are_folders()
    outcome, seen = Outcome(), Counter[str]()
    with open_capture(path, options.inputs.payloads, options.progress) as capture:
        for stream in capture.chosen(options.inputs.ssrc, options.inputs.whole_calls):
            seen[stream.label] += 1  # A relay sends a stream on under the same SSRC.
            label = stream.label + f"-{seen[stream.label]}" * (seen[stream.label] > 1)
            try:
                targets = folders.inside(f"{path.name}.{label}.wav")
                outcome.reports.append(repair_recording(path, capture.recording(stream), targets, options))
            except InputError as error:
                outcome.failures.append((str(path), str(error)))
    return outcome


def repair_recording(path: Path, recording: Recording, targets: Targets, options: RepairOptions) -> Report:
    if targets.audio and targets.labels and targets.audio.resolve() == targets.labels.resolve():
        raise InputError(f"{targets.audio} cannot take both the audio and the labels")
    check_apart(filter(None, (targets.audio, targets.labels)), [path, options.inputs.trace, trace_beside(path)])
    log, rate = SpanLog(recording.channels), recording.sample_rate
    is_audio_file = recording.origin["gaps_from"] != "rtp"
    with ExitStack() as outputs:
        staged_labels = targets.labels and outputs.enter_context(new_file(targets.labels, options.force))
        with ExitStack() as writing:
            write = None
            if targets.audio:
                staged = outputs.enter_context(new_file(targets.audio, options.force))
                encoding = encoding_for(targets.audio, recording.encoding, path.suffix if is_audio_file else ".wav")
                recording = concealed(recording, load_concealer(options.model, options.backend))
                write = writing.enter_context(audio_writer(staged, rate, recording.channels, encoding))
            bar = writing.enter_context(_progress_bar(recording, options.progress))
            for audio, lost in recording.blocks:
                log.add(lost)
                bar.update(len(audio) / rate)
                if write:
                    write(audio)
        report = Report(recording.name, targets.audio, rate, log.frames, recording.origin, log.spans())
        if write and not report.gaps and encoding.source and staged.suffix.lower() == path.suffix.lower():
            shutil.copyfile(encoding.source, staged)  # Spares a lossy file another coding.
        if staged_labels:
            with staged_labels.open("w", encoding="utf-8") as file:
                file.writelines(report.audacity_labels())
    return report


def _progress_bar(recording: Recording, shown: bool) -> "tqdm[None]":
    total = recording.frames / recording.sample_rate
    return tqdm(None, "Repairing", total, False, unit="s", unit_scale=True, delay=1, disable=None if shown else True)
