"""The memory that TensorFlow Lite Micro and the NPU's driver need for a compiled graph."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

_TYPE_NAMES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}
_PLAN_HEADER_WORDS = 3
_FAST_MEMORY_INPUT = 3  # of an NPU operator, after its commands, weights and scratch
# Upper bounds, from the interpreter's own count on a 64-bit machine. A 32-bit one needs less.
_BYTES_PER_GRAPH, _BYTES_PER_OPERATOR = 2560, 192


@dataclass(frozen=True)
class Memory:
    tensor_bytes: int  # of the arena, as Vela planned them; other graphs reuse these
    interpreter_bytes: int  # of the arena, for good; Vela's figures leave these out
    fast_bytes: int  # outside the arena, for the driver

    @classmethod
    def of(cls, model: Any, has_fast_memory: bool) -> "Memory":
        """`model` is the schema's ModelT, as Vela wrote it."""
        (graph,) = model.subgraphs
        sizes = list(map(_bytes, graph.tensors))
        plan = next(one for one in model.metadata if one.name == b"OfflineMemoryAllocation")
        offsets = model.buffers[plan.buffer].data.view(np.int32)[_PLAN_HEADER_WORDS:].tolist()

        def operand_bytes(kind: int, operands: slice) -> list[int]:
            operators = (one for one in graph.operators if model.operatorCodes[one.opcodeIndex].builtinCode == kind)
            return [sizes[tensor] for operator in operators for tensor in operator.inputs[operands]]

        transposed = operand_bytes(schema.BuiltinOperator.BATCH_MATMUL, slice(2))  # It keeps a copy of each operand.
        fast = operand_bytes(schema.BuiltinOperator.CUSTOM, slice(_FAST_MEMORY_INPUT, _FAST_MEMORY_INPUT + 1))
        return cls(
            max(offset + size for offset, size in zip(offsets, sizes, strict=True) if offset >= 0),
            _BYTES_PER_GRAPH + _BYTES_PER_OPERATOR * len(graph.operators) + sum(transposed),
            max(fast, default=0) if has_fast_memory else 0,
        )

    @classmethod
    def shared_by(cls, graphs: Collection["Memory"]) -> "Memory":
        return cls(
            max(one.tensor_bytes for one in graphs),
            sum(one.interpreter_bytes for one in graphs),
            max(one.fast_bytes for one in graphs),
        )

    @property
    def arena_bytes(self) -> int:
        return self.tensor_bytes + self.interpreter_bytes


def _bytes(tensor: Any) -> int:
    count = 1 if tensor.shape is None else int(np.prod(tensor.shape))
    return count * int(np.dtype(_TYPE_NAMES[tensor.type]).itemsize)
