"""Opens whatever a user has, an audio file or a packet capture, as a recording."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from concealnet.errors import InputError
from concealnet_data.audio.recording import Recording
from concealnet_data.captures.magic import is_capture
from concealnet_data.tables.traces import PACKET_MS

from .damaged_audio import open_damaged_audio

if TYPE_CHECKING:
    from concealnet_data.captures.payloads import PayloadFormat


@dataclass(frozen=True)
class InputOptions:
    """The first two are for audio files, and the others for captures."""

    trace: Path | None = None
    packet_ms: float = PACKET_MS
    ssrc: int | None = None
    payloads: Mapping[int, "PayloadFormat"] = field(default_factory=dict)
    whole_calls: bool = False  # one recording for a call, with each direction on a channel


def streams_of(origin: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The summaries of the RTP streams in a recording: one, a call's, or none."""
    return [origin["stream"]] if "stream" in origin else list(origin.get("streams", []))


def check_options_fit_folder(folder: Path, options: InputOptions) -> None:
    if options.trace or options.ssrc is not None:
        raise InputError(f"--lost and --ssrc are for one file, but {folder} is a folder")


def check_options_fit(path: Path, options: InputOptions) -> None:
    if is_capture(path) and options.trace:
        raise InputError(f"{path} is a capture, whose sequence numbers say what was lost; leave out --lost")
    if not is_capture(path) and options.ssrc is not None:
        raise InputError(f"{path} is not a pcap or pcapng capture, so --ssrc picks nothing")
    if not is_capture(path) and options.whole_calls:
        raise InputError(f"{path} is not a pcap or pcapng capture, so --call joins nothing")


@contextmanager
def open_recording(path: Path, options: InputOptions) -> Iterator[Recording]:
    """An audio file, or the stream or call of a capture that `options` selects, with its gaps flagged."""
    check_options_fit(path, options)
    if is_capture(path):
        from concealnet_data.captures.capture import open_capture  # Audio files start sooner without it.

        with open_capture(path, options.payloads) as capture:
            yield capture.recording(capture.only(options.ssrc, options.whole_calls))
    else:
        with open_damaged_audio(path, options.trace, options.packet_ms) as recording:
            yield recording
