"""A TFLite file, opened for editing."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from concealnet.nn.ops import Array

Operator = Any  # the schema's OperatorT

OPERATOR_NAMES: dict[int, str] = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
_ALIGNMENT = 16
_TYPES = {name.lower(): code for name, code in vars(schema.TensorType).items() if name.isupper()}


class _AlignedBuffer(schema.BufferT):  # type: ignore[misc]
    """Runtimes read constants in place, which the schema's Python code does not align."""

    def Pack(self, builder: Any) -> Any:  # noqa: N802
        if self.data is not None:
            builder.Prep(_ALIGNMENT, len(self.data))
        return super().Pack(builder)


class Graph:
    """Tensors are known by their indices. `inputs` and `outputs` map the signature's names to those."""

    def __init__(self, content: bytes) -> None:
        self._model = schema.ModelT.InitFromPackedBuf(content)
        (self._graph,) = self._model.subgraphs
        (self._signature,) = self._model.signatureDefs
        self.operators: list[Operator] = self._graph.operators
        self.inputs: dict[str, int] = {one.name.decode(): one.tensorIndex for one in self._signature.inputs}
        self.outputs: dict[str, int] = {one.name.decode(): one.tensorIndex for one in self._signature.outputs}
        self.consumers: defaultdict[int, list[int]] = defaultdict(list)  # as opened
        for index, operator in enumerate(self.operators):
            for tensor in operator.inputs:
                self.consumers[tensor].append(index)

    def kind(self, operator: Operator) -> str:
        return OPERATOR_NAMES[self._model.operatorCodes[operator.opcodeIndex].builtinCode]

    def size(self, tensor: int) -> int:
        return int(np.prod(self._graph.tensors[tensor].shape))

    def shape(self, tensor: int) -> list[int]:
        return list(self._graph.tensors[tensor].shape)

    def is_float(self, tensor: int) -> bool:
        return tensor >= 0 and self._graph.tensors[tensor].type == _TYPES["float32"]

    def constant(self, tensor: int) -> Array | None:
        """The values of a float constant."""
        data = self._model.buffers[self._graph.tensors[tensor].buffer].data
        if data is None or not self.is_float(tensor):
            return None
        return np.frombuffer(data.tobytes(), np.float32).reshape(self.shape(tensor))

    def kernel(self, operator: Operator) -> Array | None:
        """[outputs, inputs], if the operator is a product with a constant float matrix."""
        return self.constant(operator.inputs[1]) if self.kind(operator) == "FULLY_CONNECTED" else None

    def add_tensor(
        self, like: int, dtype: Any, values: Array = None, scales: Sequence[float] = (), zero_point: int = 0
    ) -> int:
        """A tensor of another's shape. Several `scales` run along its first axis."""
        tensor = copy.copy(self._graph.tensors[like])
        tensor.name = b"%d" % len(self._graph.tensors)
        tensor.type, tensor.buffer, tensor.quantization = _TYPES[np.dtype(dtype).name], 0, None
        if len(scales):
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = np.array(scales, np.float32)
            tensor.quantization.zeroPoint = np.full(len(scales), zero_point, np.int64)
        if values is not None:
            tensor.buffer = len(self._model.buffers)
            self._model.buffers.append(schema.BufferT())
            self._model.buffers[-1].data = np.ravel(values).astype(dtype).view(np.uint8)
        self._graph.tensors.append(tensor)
        return len(self._graph.tensors) - 1

    def new_operator(self, kind: str, version: int, source: int, result: int) -> Operator:
        operator = schema.OperatorT()
        operator.inputs, operator.outputs = [source], [result]
        self.set_kind(operator, kind, version)
        return operator

    def flatten_output(self, operator: Operator, flat: int) -> Operator:
        """Makes a product write rows into `flat`. Returns the operator that gives them their former shape."""
        (result,), shape = operator.outputs, self.shape(operator.outputs[0])
        sizes = self.add_tensor(result, np.int32, shape)
        self._graph.tensors[sizes].shape = [len(shape)]
        self._graph.tensors[flat].shape = [self.size(result) // shape[-1], shape[-1]]
        self._graph.tensors[sizes].shapeSignature = self._graph.tensors[flat].shapeSignature = None
        operator.outputs, operator.builtinOptions.keepNumDims = [flat], False
        reshape = self.new_operator("RESHAPE", 1, flat, result)
        reshape.inputs.append(sizes)
        return reshape

    def set_kind(self, operator: Operator, kind: str, version: int) -> None:
        code = schema.OperatorCodeT()
        code.builtinCode, code.version = getattr(schema.BuiltinOperator, kind), version
        code.deprecatedBuiltinCode = min(code.builtinCode, schema.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES)
        known = [(other.builtinCode, other.version) for other in self._model.operatorCodes]
        operator.opcodeIndex = [*known, (code.builtinCode, version)].index((code.builtinCode, version))
        self._model.operatorCodes[len(known) :] = [code] if operator.opcodeIndex == len(known) else []

    def packed(self) -> bytes:
        """The file, less the tensors that nothing uses any more. The graph cannot be edited further."""
        graph, model = self._graph, self._model
        for side, ends in ((self._signature.inputs, self.inputs), (self._signature.outputs, self.outputs)):
            for one in side:
                graph.tensors[ends[one.name.decode()]].name = one.name
        used = {tensor for operator in self.operators for tensor in (*operator.inputs, *operator.outputs)}
        kept = sorted({*used, *self.inputs.values(), *self.outputs.values()} - {-1})
        moved = {-1: -1} | {tensor: place for place, tensor in enumerate(kept)}
        graph.tensors, graph.operators = [graph.tensors[tensor] for tensor in kept], self.operators
        for operator in self.operators:
            operator.inputs, operator.outputs = ([moved[t] for t in end] for end in (operator.inputs, operator.outputs))
        graph.inputs, graph.outputs = ([moved[t] for t in end.values()] for end in (self.inputs, self.outputs))
        for side, ends in ((self._signature.inputs, self.inputs), (self._signature.outputs, self.outputs)):
            for one in side:
                one.tensorIndex = moved[ends[one.name.decode()]]
        needed = {tensor.buffer for tensor in graph.tensors}
        for index, buffer in enumerate(model.buffers):
            model.buffers[index] = _AlignedBuffer()
            model.buffers[index].data = buffer.data if index in needed else None
        model.metadata = None  # It states the oldest runtime for the float graph.
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())
