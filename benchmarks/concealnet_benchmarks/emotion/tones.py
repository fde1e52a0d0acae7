"""Ringing, DTMF and fax signals, at the frequencies and cadences of their standards."""

from collections.abc import Sequence

import numpy as np
from scipy import signal

from concealnet.dsp.pcm import MODEL_RATE, Floats

_SECONDS = 12
_LEVEL = 0.1
# ITU-T E.180: (frequencies in Hz, then seconds on, off, on, ...).
_CALL_PROGRESS = {
    "North American ringing": ((440, 480), (2, 4)),
    "British ringing": ((400, 450), (0.4, 0.2, 0.4, 2)),
    "European ringing": ((425,), (1, 4)),
    "Japanese ringing": ((384, 400, 416), (1, 2)),
    "dial tone": ((350, 440), (_SECONDS,)),
    "busy tone": ((480, 620), (0.5, 0.5)),
}
_DTMF_ROWS, _DTMF_COLUMNS = (697, 770, 852, 941), (1209, 1336, 1477)


def _tone(hertz: Sequence[float], seconds: float) -> Floats:
    times = np.arange(round(seconds * MODEL_RATE)) / MODEL_RATE
    return np.asarray(np.sin(2 * np.pi * np.outer(hertz, times)).sum(axis=0) / np.sqrt(max(len(hertz), 1)))


def _cadence(hertz: Sequence[float], seconds: Sequence[float]) -> Floats:
    return np.concatenate([_tone(() if index % 2 else hertz, length) for index, length in enumerate(seconds)])


def _keys(on_seconds: float, off_seconds: float, rng: np.random.Generator) -> Floats:
    pairs = zip(rng.choice(_DTMF_ROWS, 40), rng.choice(_DTMF_COLUMNS, 40), strict=True)
    return np.concatenate([_cadence(pair, (on_seconds, off_seconds)) for pair in pairs])


def _fax_answer(rng: np.random.Generator) -> Floats:
    """T.30's answer tone, a V.21 handshake at 300 baud, and a page at V.29's 2,400 baud on 1,700 Hz."""
    bits = rng.integers(2, size=900)[np.arange(3 * MODEL_RATE) * 300 // MODEL_RATE]
    handshake = np.sin(2 * np.pi * np.cumsum(1850 - 200 * bits) / MODEL_RATE)
    page = signal.resample_poly(np.exp(1j * np.pi / 4 * rng.integers(8, size=6 * 2400)), MODEL_RATE, 2400)
    page = (page * np.exp(2j * np.pi * 1700 * np.arange(len(page)) / MODEL_RATE)).real
    return np.concatenate([_cadence((2100,), (3, 0.075)), handshake, page])


def line_tones() -> dict[str, Floats]:
    """Twelve seconds of each."""
    rng = np.random.default_rng(0)
    tones = {name: _cadence(*settings) for name, settings in _CALL_PROGRESS.items()}
    tones |= {"DTMF, dialled": _keys(0.07, 0.07, rng), "DTMF, by hand": _keys(0.2, 0.25, rng)}
    tones |= {"fax calling": _cadence((1100,), (0.5, 3)), "fax answering": _fax_answer(rng)}
    return {name: (_LEVEL * np.resize(one, _SECONDS * MODEL_RATE)).astype(np.float32) for name, one in tones.items()}
