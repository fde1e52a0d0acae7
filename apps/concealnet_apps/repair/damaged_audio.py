"""Opens an audio file as a recording, with its gaps from a trace or from detection."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from concealnet.errors import InputError
from concealnet_data.audio.reading import open_audio
from concealnet_data.audio.recording import BLOCK_SAMPLES, Block, Encoding, Recording
from concealnet_data.audio.writing import is_exact, may_exceed_full_scale
from concealnet_data.tables.traces import Spans, lost_samples, lost_spans, read_trace, trace_beside

from .dropouts import with_dropouts


@contextmanager
def open_damaged_audio(path: Path, trace: Path | None, packet_ms: float) -> Iterator[Recording]:
    """Uses `trace`, else the trace beside the file, else finds the gaps itself."""
    if trace is None and trace_beside(path).is_file():
        trace = trace_beside(path)
    with open_audio(path) as file:
        rate, encoding = file.samplerate, Encoding(file.format, file.subtype, file.copy_metadata())
        peak, frames = _measure(path) if may_exceed_full_scale(encoding) else (1.0, file.frames)
        if trace:
            blocks = _with_trace(_blocks(file), lost_spans(read_trace(trace), frames, rate, packet_ms, trace))
            origin = {"gaps_from": "trace", "trace": str(trace)}
        else:
            if not is_exact(encoding):
                logging.getLogger(__name__).warning(
                    "%s: %s coding blurs silence, so most gaps can be found only with a trace", path, file.subtype
                )
            blocks, origin = with_dropouts(_blocks(file), rate), {"gaps_from": "detection"}
        yield Recording(str(path), rate, file.channels, frames, blocks, origin, encoding, peak)


def _blocks(file: soundfile.SoundFile) -> Iterator[NDArray[np.float64]]:
    file.seekable = lambda: False  # Or soundfile seeks after each read, which upsets the MP3 decoder.
    while len(block := file.read(BLOCK_SAMPLES // file.channels, "float64", always_2d=True)):
        yield block


def _measure(path: Path) -> tuple[float, int]:
    """The peak and the true length, which an MP3's header only estimates."""
    peak, frames = 0.0, 0
    with open_audio(path) as file:
        for block in _blocks(file):
            if not np.isfinite(block_peak := np.abs(block).max()):
                seconds = (frames + np.isfinite(block).all(axis=1).argmin()) / file.samplerate
                raise InputError(f"{path}: holds NaN or infinity at {seconds:.3f} s")
            peak, frames = max(peak, float(block_peak)), frames + len(block)
    return peak, frames


def _with_trace(blocks: Iterable[NDArray[np.float64]], spans: Spans) -> Iterator[Block]:
    start = 0
    for audio in blocks:
        yield Block(audio, np.broadcast_to(lost_samples(spans, start, start + len(audio))[:, None], audio.shape))
        start += len(audio)
