"""Where a live call's audio goes."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from concealnet.dsp.pcm import Pcm
from concealnet.errors import InputError
from concealnet.rtp.codecs.concealing import Piece
from concealnet_data.audio.recording import Encoding
from concealnet_data.audio.writing import audio_writer, encoding_for
from concealnet_data.captures.timeline import as_block
from concealnet_data.outputs import new_file, rescue_partial

Consumer = Callable[[Pcm, NDArray[np.bool_]], None]  # takes played audio, and which samples of it were synthesized
Sink = Callable[[int], AbstractContextManager[Consumer]]  # opens a consumer, once the sample rate is known


@dataclass(frozen=True)
class FileSink:
    staged: Path
    encoding: Encoding

    @contextmanager
    def __call__(self, sample_rate: int, channels: int) -> Iterator[Callable[[Piece], None]]:
        """Opens the file. If it has been written before, that stays until this one is whole."""
        path = self.staged.parent / "again" / self.staged.name if self.staged.exists() else self.staged
        path.parent.mkdir(exist_ok=True)
        with audio_writer(path, sample_rate, channels, self.encoding) as write:
            yield lambda piece: write(as_block([piece], channels).audio)
        path.replace(self.staged)


@contextmanager
def file_sink(path: Path, force: bool) -> Iterator[FileSink]:
    """Fails now if `path` cannot be written. A call cannot be repeated, so a failure keeps what came before it."""
    encoding = encoding_for(path, Encoding())
    if rescued := rescue_partial(path):
        logging.getLogger(__name__).warning("an earlier recording was cut off; it is kept as %s", rescued)
    failure: BaseException | None = None
    with new_file(path, force) as staged:
        try:
            yield FileSink(staged, encoding)
        except BaseException as error:
            if not staged.exists():
                raise
            failure = error
    if failure:
        raise failure


@contextmanager
def pipe_sink(sample_rate: int) -> Iterator[Consumer]:
    """Little-endian 16-bit PCM on standard output."""

    def write(audio: Pcm, _: NDArray[np.bool_]) -> None:
        sys.stdout.buffer.write(audio.astype("<i2").tobytes())
        sys.stdout.buffer.flush()

    yield write


def speaker_sink(device: str | None) -> Sink:
    """Fails now if there is no such device. Its consumer blocks, so the device's clock paces the call."""
    try:
        import sounddevice
    except OSError as error:
        raise InputError(f"cannot play: {error}; install it (libportaudio2), or write a file with -o") from None
    chosen = int(device) if device and device.isdecimal() else device

    def refusal(error: Exception) -> InputError:
        outputs = [each for each in sounddevice.query_devices() if each["max_output_channels"]]
        listing = "".join(f"\n  {each['index']}: {each['name']}" for each in outputs)
        advice = f"use -o, or pick one with --device:{listing}" if outputs else "there is no output device, so use -o"
        return InputError(f"cannot play on the sound device: {error}; {advice}")

    @contextmanager
    def failures_named() -> Iterator[None]:
        try:
            yield
        except sounddevice.PortAudioError as error:
            raise refusal(error) from None

    @contextmanager
    def sink(sample_rate: int) -> Iterator[Consumer]:
        with failures_named(), sounddevice.OutputStream(sample_rate, device=chosen, channels=1, dtype="int16") as out:
            out.write(np.zeros(out.write_available, np.int16))  # Or filling the device would empty the jitter buffer.
            yield lambda audio, _: out.write(audio)

    with failures_named():
        try:
            sounddevice.query_devices(chosen, "output")
        except ValueError as error:
            raise refusal(error) from None
    return sink
