"""Brings audio to level 1 for the networks, and keeps what they predict from growing louder than what came before."""

from collections.abc import Sequence

import numpy as np

from ...dsp.pcm import INT16_SCALE
from ...nn.backends import Run
from ...nn.cell import FRAME_SAMPLES
from ...nn.ops import Array, Ops
from ..settings import SILENT_LEVEL

FULL_SCALE = INT16_SCALE - 1
_LIMITER_ATTACK_SAMPLES = 16
_LIMITER_RAMP = np.minimum(np.arange(1, FRAME_SAMPLES + 1, dtype=np.float32) / _LIMITER_ATTACK_SAMPLES, 1)[None]


def rms_level(ops: Ops, audio: Array) -> Array:
    """One for each row, and never zero."""
    return ops.sqrt(ops.energy(audio) * (1 / audio.shape[-1])) + SILENT_LEVEL


def levelled(ops: Ops, audio: Array) -> tuple[Array, Array]:
    """`audio` at level 1, and the gain that scales a prediction back. That is 0 for silence."""
    level = rms_level(ops, audio)
    return audio * (1 / level), level - SILENT_LEVEL


def updated_power(power: Array, received_energy: Array, received_samples: Array, level_update: float) -> Array:
    """The running mean square after one frame. Lost samples leave it alone."""
    return power + (received_energy - power * received_samples) * (level_update / FRAME_SAMPLES)


def levelled_step(
    ops: Ops,
    step: Run,
    frame: Array,
    received: Array,
    power: Array,
    state: Sequence[Array],
    level_update: float,
    quiet_level: float = SILENT_LEVEL,
) -> tuple[Array, Array, Sequence[Array]]:
    """What `StreamingPredictor` does for one frame, on a batch. `frame` is zero wherever `received` is.

    Returns what had been predicted for the frame, at the audio's own level, and the new power and state.
    """
    predicted = state[0] * ops.sqrt(power)
    power = updated_power(power, ops.sum(frame * frame), ops.sum(received), level_update)
    return predicted, power, step(frame / (ops.sqrt(power) + quiet_level), received, *state)[1:]


def saturated(ops: Ops, audio: Array) -> Array:
    return ops.maximum(ops.minimum(audio, np.float32(FULL_SCALE)), np.float32(-INT16_SCALE))


def peak_ceiling(ops: Ops, real: Array, max_overshoot: float) -> Array:
    """[batch, 1]: how high a concealment may peak next to the `real` audio."""
    return ops.sqrt(ops.max(real * real)) * max_overshoot


def clipped(ops: Ops, audio: Array, ceiling: Array) -> Array:
    return ops.maximum(ops.minimum(audio, ceiling), 0 - ceiling)


def limiter_ceiling(ops: Ops, history: Array) -> Array:
    """[batch, 1]: the energy of the loudest frame anywhere in `history`, and at least that of its mean frame."""
    running = ops.cumsum(history * history)
    loudest = ops.max(running[:, FRAME_SAMPLES:] - running[:, :-FRAME_SAMPLES])
    return ops.maximum(loudest, running[:, -1:] * (FRAME_SAMPLES / history.shape[-1])) + SILENT_LEVEL**2


def limited(ops: Ops, frame: Array, ceiling: Array, last_gain: Array) -> tuple[Array, Array]:
    """Holds the energy of a frame, or of part of one, below `ceiling`. Also returns the gain that it ends on."""
    gain = ops.sqrt(ceiling / ops.maximum(ops.energy(frame), ceiling))
    return frame * (last_gain + (gain - last_gain) * _LIMITER_RAMP[:, : frame.shape[-1]]), gain
