"""Conceals whatever a user has, and tracks the emotion in each of its channels."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from concealnet import Concealer
from concealnet.dsp.pcm import MODEL_RATE, SAMPLE_RATES
from concealnet.emotion.model import EmotionModel
from concealnet.emotion.tracker import Reading
from concealnet.errors import InputError
from concealnet_data.audio.recording import Block, Recording, concealed
from concealnet_data.captures.magic import is_capture
from concealnet_data.progress import tqdm

from ..repair.folder import find_recordings
from ..repair.inputs import InputOptions, check_options_fit, check_options_fit_folder, open_recording, streams_of


@dataclass(frozen=True)
class Track:
    source: str
    channel: int  # from 1
    readings: list[Reading]
    stream: str = ""  # in a capture: its SSRC and addresses


@dataclass
class Tracking:
    """Gathers the tracks of one or more inputs. Where there are several, one that fails does not stop the rest."""

    model: EmotionModel
    concealer: Concealer
    options: InputOptions
    tracks: list[Track] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def add(self, path: Path, all_streams: bool) -> None:
        """An audio file, a capture's only stream or all of them, or every recording below a folder."""
        self.model.stream()  # A model that cannot listen fails once, not for each file.
        if path.is_dir():
            self._add_folder(path)
        elif all_streams:
            self._add_streams(path)
        else:
            with open_recording(path, self.options) as recording:
                self._add_recording(recording)

    def _add_folder(self, folder: Path) -> None:
        check_options_fit_folder(folder, self.options)
        for path in tqdm(find_recordings(folder, None), "Tracking", unit=" files", leave=False, disable=None):
            try:
                self.add(path, is_capture(path))
            except (InputError, OSError) as error:
                self.failures.append(str(error))

    def _add_streams(self, path: Path) -> None:
        from concealnet_data.captures.capture import open_capture  # Audio files start sooner without it.

        check_options_fit(path, self.options)
        with open_capture(path, self.options.payloads) as capture:
            for stream in capture.chosen(self.options.ssrc, self.options.whole_calls):
                try:
                    self._add_recording(capture.recording(stream))
                except InputError as error:
                    self.failures.append(str(error))

    def _add_recording(self, recording: Recording) -> None:
        rate, blocks = recording.sample_rate, concealed(recording, self.concealer).blocks
        if rate not in SAMPLE_RATES:
            rate, blocks = MODEL_RATE, _at_model_rate(blocks, rate, recording.channels)
        trackers = [self.model.stream(rate) for _ in range(recording.channels)]
        tracks = [
            Track(recording.name, index + 1, [], _stream_name(recording, index)) for index in range(recording.channels)
        ]
        seconds = recording.frames / recording.sample_rate
        with tqdm(None, "Tracking", seconds, False, unit="s", unit_scale=True, delay=1, disable=None) as bar:
            for audio, lost in blocks:
                for track, tracker, samples, flags in zip(tracks, trackers, audio.T, lost.T, strict=True):
                    track.readings.extend(tracker.process(samples / max(recording.peak, 1), flags))
                bar.update(len(audio) / rate)
        for track, tracker in zip(tracks, trackers, strict=True):
            track.readings.extend(tracker.flush())
        if not tracks[0].readings:
            logging.getLogger(__name__).warning("%s is too short for a reading", recording.name)
        self.tracks += tracks


def _stream_name(recording: Recording, channel: int) -> str:
    streams = [stream for stream in streams_of(recording.origin) if stream.get("channel", channel) == channel]
    return " + ".join("{ssrc} {source} -> {destination}".format_map(stream) for stream in streams)


def _at_model_rate(blocks: Iterator[Block], rate: int, channels: int) -> Iterator[Block]:
    """The flags go through the resampler as further channels, which keeps them in step."""
    import soxr

    resampler = soxr.ResampleStream(rate, MODEL_RATE, 2 * channels, "float64")

    def converted(columns: NDArray[np.float64], last: bool) -> Block:
        audio, lost = np.hsplit(resampler.resample_chunk(columns, last), 2)
        return Block(audio, lost > 0.5)

    for block in blocks:
        yield converted(np.hstack(block), last=False)
    yield converted(np.empty((0, 2 * channels)), last=True)
