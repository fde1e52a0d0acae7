"""The ConcealNet paper's emotion model (its section 3.4), with causal padding so that it streams."""

from collections.abc import Sequence

from ...nn.cell import Cell, Shape, Weights, dense_shapes, lstm, lstm_shapes
from ...nn.ops import Array, Ops
from .layers import Dropout, causal_convolution, dense_rows, new_emotion_cell

KERNELS = (27, 14, 3)
POOLS = (40, 20, 4)
_LSTM_LAYERS = 2
_INPUT_GAIN = 16.0  # brings speech at a usual level near a spread of 1


def _samples(ops: Ops, audio: Array, state: Sequence[Array]) -> tuple[Array, list[Array]]:
    return ops.reshape(audio * _INPUT_GAIN, (*audio.shape, 1)), []


def _max_pool(ops: Ops, channels_first: Array, size: int) -> Array:
    """[batch, channels, time] -> [batch, time / size, channels]"""
    batch, channels, _ = channels_first.shape
    peaks = ops.max(ops.reshape(channels_first, (batch, channels, -1, size)))
    return ops.transpose(ops.reshape(peaks, (batch, channels, -1)), (0, 2, 1))


def _first_block(ops: Ops, weights: Weights, samples: Array, earlier: Array) -> tuple[Array, Array]:
    """Keeps time as the last axis until it is pooled: at the full rate, a transposition costs more than the product."""
    batch, length, _ = samples.shape
    joined = ops.concat([earlier, ops.reshape(samples, (batch, length))])
    kernel, pooled = ops.transpose(weights["convolution0.kernel"], (1, 0)), []
    for row in range(batch):  # One row at a time stays in the cache, and trains twice as fast.
        shifted = ops.concat([joined[row : row + 1, tap : tap + length] for tap in range(KERNELS[0])])
        filtered = ops.reshape(kernel @ ops.reshape(shifted, (-1, length)), (1, -1, length))
        pooled.append(ops.reshape(_max_pool(ops, filtered, POOLS[0]), (1, -1)))
    x = ops.reshape(ops.concat(pooled), (batch, length // POOLS[0], -1))
    return x + weights["convolution0.bias"], joined[:, length:]


def network(
    ops: Ops, weights: Weights, samples: Array, state: Sequence[Array], dropout: Dropout
) -> tuple[Array, list[Array]]:
    x, earlier = _first_block(ops, weights, samples, state[0])
    next_state = [earlier]
    for block in range(1, len(KERNELS)):
        x, earlier = causal_convolution(ops, weights, f"convolution{block}", ops.relu(x), state[block])
        x = _max_pool(ops, ops.transpose(x, (0, 2, 1)), POOLS[block])
        next_state.append(earlier)
    x, recurrent, sequence = dropout(ops.relu(x)), list(state[len(KERNELS) :]), []
    for step in range(x.shape[1]):
        hidden = x[:, step]
        for layer in range(_LSTM_LAYERS):
            own = slice(2 * layer, 2 * layer + 2)
            recurrent[own] = lstm(ops, weights, f"lstm{layer}", hidden, *recurrent[own])
            hidden = recurrent[own][0]
        sequence.append(hidden)
    x = ops.relu(dense_rows(ops, weights, "dense", ops.reshape(ops.concat(sequence), (*x.shape[:2], -1))))
    return dense_rows(ops, weights, "output", x), [*next_state, *recurrent]


def build(channels: int, lstm_units: int, dense_units: int) -> Cell:
    """The output layer has one unit more than the paper's, which flags speech."""
    weights: dict[str, Shape] = {}
    state: dict[str, Shape] = {}
    for block, kernel in enumerate(KERNELS):
        inputs = channels if block else 1
        weights |= dense_shapes(f"convolution{block}", kernel * inputs, channels)
        state[f"earlier{block}"] = ((kernel - 1) * inputs,)
    for layer in range(_LSTM_LAYERS):
        weights |= lstm_shapes(f"lstm{layer}", lstm_units if layer else channels, lstm_units)
        state |= {f"hidden{layer}": (lstm_units,), f"memory{layer}": (lstm_units,)}
    weights |= dense_shapes("dense", lstm_units, dense_units) | dense_shapes("output", dense_units, 3)
    return new_emotion_cell(weights, _samples, network, {}, state)
