"""Random signals of the kinds that a telephone line carries besides speech. None follows a standard's frequencies."""

import numpy as np
from scipy import signal

from concealnet.dsp.pcm import MODEL_RATE
from concealnet_data.simulation.degrade import Audio
from concealnet_data.tables.labels import Doubles

_PITCH_HZ = (250, 3000)
_BURST_SECONDS, _PAUSE_SECONDS = (0.04, 3.0), (0.02, 2.5)
# Cadences at the pace of syllables are the hardest to tell from speech.
_QUICK_SHARE, _QUICK_SECONDS = 0.4, (0.035, 0.3)
_BEAT_HZ = (10, 70)
_BAUD = (45, 1500)


def log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(low * (high / low) ** rng.random())


def _phase(hertz: Doubles) -> Doubles:
    return 2 * np.pi * np.cumsum(hertz) / MODEL_RATE


def _sines(times: Doubles, rng: np.random.Generator) -> Doubles:
    """One to three, as in dial tones and key presses."""
    hertz = [log_uniform(*_PITCH_HZ, rng) for _ in range(rng.integers(1, 4))]
    return np.asarray(rng.uniform(0.4, 1, len(hertz)) @ np.sin(2 * np.pi * np.outer(hertz, times)))


def _beating(times: Doubles, rng: np.random.Generator) -> Doubles:
    """A pair close together, or a modulated carrier, as in ringing. These come nearest to a voice's low harmonics."""
    carrier, beat = rng.uniform(250, 700), rng.uniform(*_BEAT_HZ)
    sidebands = (0.0, rng.uniform(0.5, 1)) if rng.random() < 0.6 else (0.5, 0.5)
    hertz = [carrier - beat, carrier + beat, carrier]
    return np.asarray([*sidebands, 1.0] @ np.sin(2 * np.pi * np.outer(hertz, times)))


def _buzz(times: Doubles, rng: np.random.Generator) -> Doubles:
    """A note with overtones, held or dying away, as in ringtones and hum."""
    pitch = log_uniform(50, 1500, rng)
    orders = np.arange(1, min(MODEL_RATE / 2 / pitch, 12), rng.integers(1, 3))
    note = orders ** -rng.uniform(0.5, 2.5) @ np.sin(2 * np.pi * np.outer(orders * pitch, times))
    return np.asarray(note * np.exp(-times * rng.choice([0, 3, 8])))


def _siren(times: Doubles, rng: np.random.Generator) -> Doubles:
    sweep = signal.sawtooth(2 * np.pi * log_uniform(0.2, 20, rng) * times, rng.random())
    return np.sin(_phase(rng.uniform(500, 2000) * 2 ** (sweep * rng.uniform(0.05, 0.7))))


def _modem(times: Doubles, rng: np.random.Generator) -> Doubles:
    """Frequency-shift or phase-shift keying, as in fax and caller ID."""
    symbol = (times * log_uniform(*_BAUD, rng)).astype(int)
    symbols, carrier = rng.integers(4, size=symbol[-1] + 1)[symbol], rng.uniform(900, 2200)
    if rng.random() < 0.5:
        return np.asarray(np.sin(_phase(carrier + symbols % 2 * log_uniform(100, 1000, rng))))
    return np.asarray(np.sin(2 * np.pi * (carrier * times + symbols / 4)))


_KINDS = (_sines, _sines, _sines, _beating, _beating, _buzz, _buzz, _siren, _modem, _modem)


def random_tones(samples: int, rng: np.random.Generator) -> Audio:
    """Bursts of one kind in a steady cadence, either all alike or each drawn anew."""
    kind, alike = _KINDS[rng.integers(len(_KINDS))], rng.random() < 0.5
    cadence = (_QUICK_SECONDS,) * 2 if rng.random() < _QUICK_SHARE else (_BURST_SECONDS, _PAUSE_SECONDS)
    burst, pause = (round(log_uniform(*seconds, rng) * MODEL_RATE) for seconds in cadence)
    times, pause = np.arange(burst) / MODEL_RATE, pause * (rng.random() < 0.8)
    count = 1 if alike else samples // (burst + pause) + 1
    bursts = [np.pad(kind(times, rng), (0, pause)) for _ in range(count)]
    return np.resize(np.concatenate(bursts), samples).astype(np.float32)
