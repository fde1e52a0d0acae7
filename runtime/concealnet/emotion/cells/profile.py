"""A personal profile (Jing et al. 2018): lags, a fixed-lag denoiser and a linear regression, on features."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...descriptors.extractor import NARROWBAND_HZ, WIDEBAND_HZ
from ...nn.cell import NEXT, Cell, Entry, Weights
from ...nn.folder import build_cell
from ...nn.ops import Array, Ops
from ..adaptation import ChannelModel
from .layers import DIMENSIONS, prefixed, unprefixed

EMOTION = "emotion_"  # prefix of the weights of an emotion cell whose outputs serve as features
_MAX_SCORE = 4.0


def standard_scores(ops: Ops, features: Array, mean: Array, scale: Array) -> Array:
    """Clipped, because the denoiser would spread an outlier, such as a mute or a bang, over many readings."""
    return ops.minimum(ops.maximum((features - mean) / scale, -_MAX_SCORE), _MAX_SCORE)


def step(ops: Ops, weights: Weights, features: Array, history: Array) -> tuple[Array, Array]:
    """`filters` [steps, features, 2] holds each feature's denoising impulse response, shifted by that feature's lag."""
    recent = ops.concat([history, standard_scores(ops, features, weights["mean"], weights["scale"])])
    kernel = ops.reshape(weights["filters"] * weights["regression.kernel"], (-1, len(DIMENSIONS)))
    return recent @ kernel + weights["regression.bias"], recent[:, features.shape[-1] :]


def build(
    features: Sequence[str],
    history_steps: int,
    delay_steps: int,
    imported: bool,
    emotion: Mapping[str, Any] | None = None,
    channel: Mapping[str, Any] | None = None,
    bandwidth_hz: int = WIDEBAND_HZ,
) -> Cell:
    """The estimate is that of `delay_steps` ago. `emotion` has the `cell` and `config` of the entry point `listen`.

    The features are taken up to `bandwidth_hz`, and compensated by `channel`, a `ChannelModel`, before the graph.
    """
    if not (isinstance(delay_steps, int) and 0 <= delay_steps < history_steps - 1):
        raise ValueError("delay_steps must be a whole number within history_steps")
    if bandwidth_hz not in (NARROWBAND_HZ, WIDEBAND_HZ):
        raise ValueError(f"bandwidth_hz must be {NARROWBAND_HZ} or {WIDEBAND_HZ}")
    count, outputs = len(features), len(DIMENSIONS)
    if channel:
        ChannelModel.of(channel, count)
    weights = {
        "mean": (count,),
        "scale": (count,),
        "filters": (history_steps, count, outputs),
        "regression.kernel": (count, outputs),
        "regression.bias": (outputs,),
    }
    inputs = {"features": (count,), "history": ((history_steps - 1) * count,)}
    entries = {"step": Entry(step, inputs, ("emotion", NEXT + "history"))}
    if emotion:
        inner = build_cell(emotion["cell"], emotion["config"])
        listen = inner.entries["step"]
        weights |= prefixed(EMOTION, inner.weights)
        entries["listen"] = replace(
            listen, function=lambda ops, held, *tensors: listen.function(ops, unprefixed(EMOTION, held), *tensors)
        )
    return Cell(weights, entries)
