"""The ConcealNet paper's cell: stacked LSTMs that predict the next frame, inside the concealment wrapper."""

from collections.abc import Callable, Sequence
from functools import partial

from ...nn.cell import FRAME_SAMPLES, NEXT, Cell, Entry, Shape, Weights, dense, dense_shapes, lstm, lstm_shapes
from ...nn.ops import Array, Ops

ENTRY_DIRECTIONS = {"step": "forward", "backward_step": "backward"}


def generative_step(
    ops: Ops,
    weights: Weights,
    direction: str,
    frame: Array,
    state: Sequence[Array],
    dropout: Callable[[Array], Array] | None = None,
) -> tuple[Array, list[Array]]:
    """The recurrent cell R of Eq. 4 (Table 1): frame [batch, 100] and state -> the next frame and state."""
    x, next_state = frame, []
    for layer in range(len(state) // 2):
        x, memory = lstm(ops, weights, f"{direction}.lstm{layer}", x, state[2 * layer], state[2 * layer + 1])
        next_state += [x, memory]
        if dropout:
            x = dropout(x)
    x = ops.relu(dense(weights, direction + ".dense", x))
    return dense(weights, direction + ".output", x), next_state


def concealment_step(
    ops: Ops, weights: Weights, frame: Array, mask: Array, prediction: Array, *state: Array, direction: str
) -> tuple[Array, ...]:
    """The wrapper F_R of Eq. 3 to 6. `mask` is 1 for each received sample.

    Eq. 3 selects where the paper multiplies, so that whatever a lost sample holds cannot reach the state.
    """
    concealed = ops.by_mask(mask, frame, prediction)
    prediction, next_state = generative_step(ops, weights, direction, concealed, state)
    return concealed, prediction, *next_state


def build(lstm_units: Sequence[int], dense_units: int) -> Cell:
    frame = (FRAME_SAMPLES,)
    state: dict[str, Shape] = {"prediction": frame}
    for layer, units in enumerate(lstm_units):
        state |= {f"hidden{layer}": (units,), f"memory{layer}": (units,)}

    weights: dict[str, Shape] = {}
    entries = {}
    for entry, direction in ENTRY_DIRECTIONS.items():
        for layer, (inputs, units) in enumerate(zip([FRAME_SAMPLES, *lstm_units], lstm_units, strict=False)):
            weights |= lstm_shapes(f"{direction}.lstm{layer}", inputs, units)
        weights |= dense_shapes(direction + ".dense", lstm_units[-1], dense_units)
        weights |= dense_shapes(direction + ".output", dense_units, FRAME_SAMPLES)
        entries[entry] = Entry(
            partial(concealment_step, direction=direction),
            {"frame": frame, "mask": frame, **state},
            ("concealed", *(NEXT + name for name in state)),
        )
    return Cell(weights, entries)
