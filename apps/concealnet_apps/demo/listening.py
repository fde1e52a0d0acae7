"""Players and close-ups of one call. Plots are SVG paths, in a box of WIDTH by HEIGHT with zero in the middle."""

import base64
import io
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import soundfile

from concealnet.dsp.pcm import Floats, Samples, as_float32
from concealnet.plc.repairer import runs
from concealnet_data.tables.traces import Flags

WIDTH, HEIGHT = 1000, 100
_ENVELOPE_POINTS = 500
_CONTEXT_MS = 25
_LONGEST_SHOWN_MS = 60

Band = tuple[float, float]  # left edge and width


@dataclass(frozen=True)
class Take:
    title: str
    note: str
    source: str  # the audio, as a data URI
    envelope: str
    close_up: str


@dataclass(frozen=True)
class Listening:
    takes: list[Take]  # the original first
    gaps: list[Band]
    close_gaps: list[Band]
    close_start_seconds: float
    close_ms: float


def listening(sent: Samples, lost: Flags, sample_rate: int, takes: Mapping[str, tuple[str, Samples]]) -> Listening:
    """`lost` has a flag for each sample. `takes` has a note and the audio under each title."""
    original = as_float32(sent)
    start, stop = _close_up_window(original, lost, sample_rate)
    whole_scale, close_scale = (max(float(np.abs(part).max()), 1e-4) for part in (original, original[start:stop]))
    drawn = [
        Take(
            title,
            note,
            _data_uri(audio, sample_rate),
            _envelope(as_float32(audio) / whole_scale),
            svg_path(np.linspace(0, WIDTH, stop - start), as_float32(audio[start:stop]) / close_scale),
        )
        for title, (note, audio) in {"Original": ("as it was sent", sent), **takes}.items()
    ]
    close_ms = (stop - start) / sample_rate * 1000
    return Listening(drawn, _bands(lost), _bands(lost[start:stop]), start / sample_rate, close_ms)


def _close_up_window(audio: Floats, lost: Flags, sample_rate: int) -> tuple[int, int]:
    """Around the gap that took the loudest speech, however well it was concealed."""
    context, longest = _CONTEXT_MS * sample_rate // 1000, _LONGEST_SHOWN_MS * sample_rate // 1000
    gaps = [(start, min(stop, start + longest)) for start, stop, is_lost in runs(lost) if is_lost]
    start, stop = max(gaps, key=lambda gap: float(np.mean(audio[gap[0] : gap[1]] ** 2)), default=(0, longest))
    return max(start - context, 0), min(stop + context, len(audio))


def _bands(lost: Flags) -> list[Band]:
    scale = WIDTH / len(lost)
    return [(round(start * scale, 2), round((stop - start) * scale, 2)) for start, stop, gap in runs(lost) if gap]


def _envelope(audio: Floats) -> str:
    starts = np.linspace(0, len(audio), _ENVELOPE_POINTS, endpoint=False).astype(int)
    x = (np.arange(_ENVELOPE_POINTS) + 0.5) * WIDTH / _ENVELOPE_POINTS
    outline = np.concatenate([np.maximum.reduceat(audio, starts), np.minimum.reduceat(audio, starts)[::-1]])
    return svg_path(np.concatenate([x, x[::-1]]), outline) + "Z"


def svg_path(x: Floats, y: Floats) -> str:
    return "M" + " ".join(f"{left:.1f},{top:.1f}" for left, top in zip(x, HEIGHT * (0.5 - 0.46 * y), strict=True))


def _data_uri(audio: Samples, sample_rate: int) -> str:
    content = io.BytesIO()
    soundfile.write(content, audio, sample_rate, "PCM_16", format="FLAC")
    return "data:audio/flac;base64," + base64.b64encode(content.getvalue()).decode()
