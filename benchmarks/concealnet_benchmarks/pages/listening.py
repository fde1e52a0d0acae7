"""Players and close-ups of one call. Plots are SVG paths, in a box of WIDTH by HEIGHT with zero in the middle."""

import base64
import io
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import soundfile

from concealnet.dsp.pcm import Floats, as_float32
from concealnet.plc.concealer import runs

from ..call import Call, Pcm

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


def listening(call: Call, takes: Mapping[str, tuple[str, Pcm]]) -> Listening:
    """`takes` has a note and the audio under each title. All are drawn to the original's scale."""
    start, stop = _close_up_window(call)
    original = as_float32(call.audio)
    whole_scale, close_scale = (max(float(np.abs(part).max()), 1e-4) for part in (original, original[start:stop]))
    drawn = [
        Take(
            title,
            note,
            _data_uri(audio, call.sample_rate),
            _envelope(as_float32(audio) / whole_scale),
            svg_path(np.linspace(0, WIDTH, stop - start), as_float32(audio[start:stop]) / close_scale),
        )
        for title, (note, audio) in {"Original": ("as it was sent", call.audio), **takes}.items()
    ]
    return Listening(
        drawn,
        _bands(call, 0, len(call.audio)),
        _bands(call, start, stop),
        start / call.sample_rate,
        (stop - start) / call.sample_rate * 1000,
    )


def _close_up_window(call: Call) -> tuple[int, int]:
    """Around the gap that took the loudest speech, however well it was concealed."""
    audio, context = as_float32(call.audio), _CONTEXT_MS * call.sample_rate // 1000
    longest = _LONGEST_SHOWN_MS * call.sample_rate // 1000
    gaps = [(start, min(stop, start + longest)) for start, stop, lost in runs(call.lost_samples) if lost]
    start, stop = max(gaps, key=lambda gap: float(np.mean(audio[gap[0] : gap[1]] ** 2)), default=(0, longest))
    return max(start - context, 0), min(stop + context, len(audio))


def _bands(call: Call, start: int, stop: int) -> list[Band]:
    scale = WIDTH / (stop - start)
    return [
        (round(first * scale, 2), round((after - first) * scale, 2))
        for first, after, lost in runs(call.lost_samples[start:stop])
        if lost
    ]


def _envelope(audio: Floats) -> str:
    starts = np.linspace(0, len(audio), _ENVELOPE_POINTS, endpoint=False).astype(int)
    x = (np.arange(_ENVELOPE_POINTS) + 0.5) * WIDTH / _ENVELOPE_POINTS
    outline = np.concatenate([np.maximum.reduceat(audio, starts), np.minimum.reduceat(audio, starts)[::-1]])
    return svg_path(np.concatenate([x, x[::-1]]), outline) + "Z"


def svg_path(x: Floats, y: Floats) -> str:
    return "M" + " ".join(f"{left:.1f},{top:.1f}" for left, top in zip(x, HEIGHT * (0.5 - 0.46 * y), strict=True))


def _data_uri(audio: Pcm, sample_rate: int) -> str:
    content = io.BytesIO()
    soundfile.write(content, audio, sample_rate, "PCM_16", format="FLAC")
    return "data:audio/flac;base64," + base64.b64encode(content.getvalue()).decode()
