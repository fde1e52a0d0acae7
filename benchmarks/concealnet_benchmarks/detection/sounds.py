"""Undamaged audio that is full of digital silence, drawn at random from each kind."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from concealnet.dsp.pcm import Floats

from .programs import audio_from

_SECONDS = 8
_SENTENCES = (
    "Please pick up the packet at gate two, and keep the ticket.",
    "Your appointment is at a quarter past eight on October the sixth.",
    "To check the status of a request, type its number, then press the hash key.",
    "Take the second exit, keep to the left, and stop at the top of the street.",
    "It is not a bad idea, but a backup copy took about a day to put back.",
    "Thank you for calling. All of our operators are busy, so please hold.",
)
_ESPEAK_VOICES = ("en-us", "en-gb", "en-gb-scotland", "de", "fr", "es", "it", "pl", "fi", "hi")
_ESPEAK_VARIANTS = ("m1", "m3", "m7", "f1", "f2", "f4", "klatt", "klatt2", "croak", "whisper")
_FLITE_VOICES = ("kal", "kal16", "awb", "rms", "slt")
# The frequencies in Hz, and the times in ms for which the tone is on and off in turn.
_CALL_PROGRESS = (
    ((480, 620), (500, 500)),  # North America: busy, reorder, stutter dial tone, off-hook warning
    ((480, 620), (250, 250)),
    ((350, 440), (100, 100)),
    ((1400, 2060, 2450, 2600), (100, 100)),
    ((400,), (375, 375)),  # United Kingdom: busy, congestion, ringing
    ((400,), (400, 350, 225, 525)),
    ((400, 450), (400, 200, 400, 2000)),
    ((425,), (240, 240)),  # Germany: congestion
    ((425,), (200, 200, 600, 1000)),  # Italy: dial tone
    ((425,), (200, 200, 200, 200, 200, 600)),  # Spain: congestion
    ((425,), (170, 170)),  # Spain: busy
    ((400, 425, 450), (400, 200, 400, 2000)),  # Australia: ringing
    ((450,), (350, 350)),  # China: busy
    ((400,), (125, 125)),  # Japan: second dial tone
    ((425,), (975, 60)),  # Brazil: exchange dial tone
)
_DTMF_ROWS_HZ, _DTMF_COLUMNS_HZ = (697, 770, 852, 941), (1209, 1336, 1477)


def _text(rng: Generator) -> str:
    return " ".join(rng.choice(_SENTENCES, rng.integers(1, 4), replace=False))


def espeak(rate: int, rng: Generator) -> Floats:
    voice = f"{rng.choice(_ESPEAK_VOICES)}+{rng.choice(_ESPEAK_VARIANTS)}"
    pace = ["-s", str(rng.integers(100, 280)), "-g", str(rng.choice([0, 0, 0, 2, 6]))]
    return audio_from(["espeak-ng", "-v", voice, *pace, _text(rng), "-w"], ".wav", rate)


def flite(rate: int, rng: Generator) -> Floats:
    return audio_from(["flite", "-voice", rng.choice(_FLITE_VOICES), "-t", _text(rng), "-o"], ".wav", rate)


def _tone(frequencies: Sequence[float], levels: Sequence[float], ms: float, rate: int) -> Floats:
    phases = np.outer(frequencies, np.arange(round(ms * rate / 1000))) * (2 * np.pi / rate)
    tone: Floats = np.asarray(levels) @ np.sin(phases) / (2 * sum(levels))
    return tone


def _keyed(frequencies: Sequence[float], times_ms: Sequence[float], rate: int) -> Floats:
    """One running oscillator, on and off in turn."""
    on = np.repeat(np.arange(len(times_ms)) % 2 == 0, np.rint(np.multiply(times_ms, rate / 1000)).astype(int))
    keyed: Floats = _tone(frequencies, [1] * len(frequencies), len(on) * 1000 / rate, rate) * on
    return keyed


def call_progress(rate: int, rng: Generator) -> Floats:
    frequencies, cadence = _CALL_PROGRESS[rng.integers(len(_CALL_PROGRESS))]
    return _keyed(frequencies, cadence * (1000 * _SECONDS // sum(cadence)), rate)


def morse(rate: int, rng: Generator) -> Floats:
    dots = np.column_stack([rng.choice([1, 3], 40), rng.choice([1, 1, 1, 3, 3, 7], 40)]).ravel()
    words_a_minute = rng.choice([12, 15, 18, 20, 25, 30, 40, 60])
    return _keyed([rng.uniform(500, 1000)], (dots * 1200 / words_a_minute).tolist(), rate)


def dtmf(rate: int, rng: Generator) -> Floats:
    """Up to 2% off pitch, with up to 8 dB of twist."""
    pitch, twist = rng.uniform(0.98, 1.02), 10 ** (rng.uniform(-8, 8) / 20)
    on_ms, off_ms = int(rng.choice([40, 50, 70, 100, 160])), int(rng.choice([40, 50, 60, 80, 100]))
    keys = [
        (rng.choice(_DTMF_ROWS_HZ) * pitch, rng.choice(_DTMF_COLUMNS_HZ) * pitch) for _ in range(rng.integers(2, 12))
    ]
    return np.concatenate([np.pad(_tone(key, [1, twist], on_ms, rate), (0, off_ms * rate // 1000)) for key in keys])


def staccato(rate: int, rng: Generator) -> Floats:
    """Notes or chords that are cut off, with overtones, and at times with decay or vibrato."""
    beat, rest = rng.choice([0.1, 0.12, 0.15, 0.2, 0.25, 0.3]), rng.choice([0.02, 0.03, 0.04, 0.05, 0.06])
    decay, vibrato, chord = rng.choice([0, 0, 4, 12]), rng.choice([0, 0, 0.01]), (0, 4, 7)[: rng.choice([1, 1, 3])]
    overtones, lowest, notes = np.arange(1, rng.integers(2, 9)), rng.choice([110, 220]), []
    for beats in rng.choice([1, 1, 1, 2], round(_SECONDS / beat / 1.25)):
        time = np.arange(round((beats * beat - rest) * rate)) / rate
        warped = time + vibrato * np.sin(2 * np.pi * 6 * time) / (2 * np.pi * 6)
        pitches = lowest * 2 ** (np.add(chord, rng.choice([0, 2, 4, 5, 7, 9, 11, 12])) / 12)
        note = sum(np.sin(2 * np.pi * pitch * number * warped) / number for pitch in pitches for number in overtones)
        notes.append(np.pad(note * np.exp(-decay * time) / (4 * len(chord)), (0, round(rest * rate))))
    return np.concatenate(notes)


def gated(speech: Floats, rate: int, rng: Generator) -> Floats:
    """Behind a gate that closes 15 to 40 dB below the loudest frame, at once or within 3 ms."""
    frame, hold = round(rng.choice([1, 5, 10, 20]) * rate / 1000), round(rng.choice([0, 0, 20, 50]) * rate / 1000)
    span, ramp = max(frame, rate // 200), max(round(rng.choice([0, 0, 1, 3]) * rate / 1000), 1)
    power = np.convolve(np.square(speech), np.ones(span))[span - 1 :: frame]
    is_open = np.repeat(power > power.max() * 10 ** (-rng.uniform(15, 40) / 10), frame)
    held = np.convolve(is_open, np.ones(hold + 1)) > 0
    return speech * np.convolve(held, np.ones(ramp) / ramp)[: len(speech)]


SOUNDS: dict[str, Callable[[int, Generator], Floats]] = {
    "espeak-ng": espeak,
    "Flite": flite,
    "call-progress tones": call_progress,
    "Morse": morse,
    "DTMF": dtmf,
    "staccato notes": staccato,
}
