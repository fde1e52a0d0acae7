"""One C function, as it is being written: its statements, and the buffers that they work on."""

from collections.abc import Callable, Sequence
from itertools import count
from math import prod

import numpy as np

from concealnet.nn.cell import Shape
from concealnet.nn.ops import Array

from .expressions import (
    VECTOR_FLOATS,
    Apply,
    Buffer,
    Expression,
    Statement,
    View,
    assignment,
    for_each,
    loop_nest,
    whole,
)
from .memory import scratch_offsets
from .prefetch import Use, with_prefetches
from .tables import Tables

_LEAST_TRANSPOSED = 4  # rows and columns, for the kernel to be worth calling
_LEAST_PREFETCHED = 2048  # floats of scratch; a routine with less is too short to gain


class Function:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._uses: list[Use] = []
        self._statements: list[Statement] = []
        self._numbers = count()

    def temporary(self, shape: Shape) -> View:
        return whole(Buffer(f"t{next(self._numbers)}", prod(shape), in_scratch=True), shape)

    def stored(self, values: Array, is_read_whole: bool = True) -> str:
        """The address of a table that holds `values`."""
        address, offset = self._tables.add(values)
        if is_read_whole:
            self._uses.append(Use(len(self._statements), "&TABLES", offset, offset + values.nbytes))
        return address

    def table(self, values: Array, is_read_whole: bool = True) -> View:
        return whole(Buffer(self.stored(np.asarray(values, np.float32), is_read_whole), values.size), values.shape)

    def constant(self, values: Array) -> Expression:
        """Uniform values and straight lines need no table."""
        values = np.asarray(values, np.float32)
        flat = values.ravel()
        if (flat == flat[0]).all():
            return float(flat[0])
        start, step = float(flat[0]), (float(flat[-1]) - float(flat[0])) / (flat.size - 1)
        counting = np.arange(flat.size, dtype=np.int32)
        if flat.size < VECTOR_FLOATS or not np.allclose(flat, start + step * counting, 2e-7, 0):
            return self.table(values)
        if start.is_integer() and step.is_integer():
            return View(None, values.astype(np.int32))
        return Apply("add", (Apply("multiply", (View(None, counting.reshape(values.shape)), step)), start))

    def run(self, views: Sequence[View], text: Callable[..., str]) -> None:
        """Adds a kernel's call for each element of `views`, which say where its arrays start."""
        shape = np.broadcast_shapes(*(view.places.shape for view in views))
        views = [View(view.buffer, np.broadcast_to(view.places, shape)) for view in views]
        if loop_nest(views) is not None:
            self._statements.append(for_each(views, text))
        else:
            for index in range(shape[0]):
                self.run([view[index, ...] for view in views], text)

    def assign(self, target: View, expression: Expression) -> None:
        if isinstance(expression, View) and expression.lies_on(target):
            return
        if not target.places.size or self._transposed(target, expression):
            return
        statement = assignment(target, expression) or assignment(target, self.copied(expression, target.places.shape))
        assert statement
        self._statements.append(statement)

    def copied(self, expression: Expression, shape: Shape) -> View:
        target = self.temporary(shape)
        if isinstance(expression, View) and loop_nest([expression]) is None:
            # No loops visit these places, so they go in a table.
            source = View(expression.buffer, np.arange(expression.places.max() + 1))
            places = self.table(expression.places)
            expression = Apply("take", (places,), source) if expression.buffer else places
        self.assign(target, expression)
        return target

    def contiguous(self, expression: Expression, shape: Shape) -> View:
        if isinstance(expression, View) and expression.buffer and expression.is_contiguous():
            return expression
        return self.copied(expression, shape)

    def matrices(self, expression: Expression, shape: Shape) -> tuple[View, int]:
        """In memory, with contiguous rows that are evenly spaced within each matrix. Also returns that spacing."""
        if isinstance(expression, View) and expression.buffer and expression.stride(-1) == 1:
            spacing = expression.stride(-2)
            if spacing is not None:
                return expression, spacing
        return self.copied(expression, shape), shape[-1]

    def rows(self, expression: Expression, shape: Shape) -> tuple[View, int]:
        """The same, as one matrix."""
        if not isinstance(expression, View):
            expression = self.copied(expression, shape)
        flat = expression.places.reshape(-1, shape[-1])
        return self.matrices(View(expression.buffer, flat), flat.shape)

    @property
    def helpers(self) -> list[str]:
        return [statement.helper for statement in self._statements if statement.helper]

    def text(self, name: str, parameters: Sequence[Buffer]) -> tuple[str, int]:
        """The function's source, and how many floats of scratch it needs."""
        offsets, floats = scratch_offsets(self._statements)
        used = frozenset[Buffer]().union(*(statement.buffers for statement in self._statements))
        lines = [f"float *{buffer.name} = tensors[{i}];" for i, buffer in enumerate(parameters) if buffer in used]
        lines += [f"float *{buffer.name} = scratch + {offset};" for buffer, offset in offsets.items()]
        lines.append("(void)k, (void)scratch, (void)tensors;")
        if floats >= _LEAST_PREFETCHED:
            uses = [
                Use(time, "scratch", 4 * offsets[buffer], 4 * (offsets[buffer] + buffer.floats))
                for time, statement in enumerate(self._statements)
                for buffer in statement.buffers & offsets.keys()
            ]
            lines += with_prefetches(self._statements, uses + self._uses)
        else:
            lines += [statement.text for statement in self._statements]
        body = "".join(f"    {line}\n" for line in lines)
        return f"static void {name}(const Kernels *k, float *scratch, float *const *tensors) {{\n{body}}}\n", floats

    def _transposed(self, target: View, source: Expression) -> bool:
        """Copies with the kernel, if `source` has its last two axes swapped."""
        if not (isinstance(source, View) and source.buffer and source.places.ndim > 1):
            return False
        columns, rows = source.places.shape[-2:]
        source_row, target_row = source.stride(-1), target.stride(-2)
        if min(rows, columns) < _LEAST_TRANSPOSED or source.stride(-2) != 1 or source_row in (None, 0, 1):
            return False
        self.run(
            [target[..., 0, 0], source[..., 0, 0]],
            lambda out, x: f"k->transpose({out}, {target_row}, {x}, {source_row}, {rows}, {columns});",
        )
        return True
