"""The ConcealNet paper's whole network: its concealer for each frame of a step, then an emotion cell."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ...nn.cell import FRAME_SAMPLES, NEXT, Cell, Entry, Weights
from ...nn.folder import build_cell
from ...nn.ops import Array, Ops
from ...plc.arithmetic.levels import levelled_step
from .layers import STEP_SAMPLES, prefixed, unprefixed

CONCEALER, EMOTION = "concealer_", "emotion_"  # prefixes of the two parts' weights and state


def build(concealer: Mapping[str, Any], level_update: float, emotion_cell: str, emotion: Mapping[str, Any]) -> Cell:
    """`concealer` and `emotion` are the configurations of an `lstm` cell and of the emotion cell."""
    first, second = build_cell("lstm", concealer), build_cell(emotion_cell, emotion)
    conceal, track = first.entries["step"], second.entries["step"]

    def step(ops: Ops, weights: Weights, audio: Array, mask: Array, power: Array, *state: Array) -> tuple[Array, ...]:
        """Eq. 3 to 6 on audio divided by its running level, as in a stream but with no fades."""
        predict = partial(conceal.function, ops, unprefixed(CONCEALER, weights))
        concealer_state: Sequence[Array] = state[: len(conceal.state)]
        audio, frames = ops.by_mask(mask, audio, mask * 0.0), []
        for start in range(0, STEP_SAMPLES, FRAME_SAMPLES):
            frame, received = audio[:, start : start + FRAME_SAMPLES], mask[:, start : start + FRAME_SAMPLES]
            predicted, power, concealer_state = levelled_step(
                ops, predict, frame, received, power, concealer_state, level_update
            )
            frames.append(frame + (1.0 - received) * predicted)
        concealed = ops.minimum(ops.maximum(ops.concat(frames), -1.0), 1.0)
        tracked = track.function(ops, unprefixed(EMOTION, weights), concealed, *state[len(conceal.state) :])
        return concealed, *tracked[:2], power, *concealer_state, *tracked[2:]

    state = {
        "power": (1,),
        **{CONCEALER + name: conceal.inputs[name] for name in conceal.state},
        **{EMOTION + name: track.inputs[name] for name in track.state},
    }
    forward = {name: shape for name, shape in first.weights.items() if name.startswith("forward.")}
    inputs = {"audio": (STEP_SAMPLES,), "mask": (STEP_SAMPLES,), **state}
    entry = Entry(step, inputs, ("concealed", "emotion", "speech", *(NEXT + name for name in state)))
    return Cell(prefixed(CONCEALER, forward) | prefixed(EMOTION, second.weights), {"step": entry})
