"""TFLite graphs of builtin ops, with float inputs, outputs and state."""

import contextlib
import io
import tempfile
from collections.abc import Iterator

import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema

from concealnet.errors import ConcealNetError
from concealnet.nn.cell import Entry, Weights
from concealnet.nn.ops import Array, Ops
from concealnet_training.tf_ops import TENSORFLOW

from .flatbuffer import Graph, Operator
from .tracing import is_quantizable, traced

# The operator versions that brought a product's asymmetric quantization of its input, and float16 constants.
_HYBRID_VERSION, _HALF_VERSION = 9, 3


def float32_graph(entry: Entry, weights: Weights, ops: Ops = TENSORFLOW) -> bytes:
    module = tf.Module()  # Without an owner, the converter drops the signature and its names.
    module.step = traced(entry, weights, ops)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([module.step.get_concrete_function()], module)
    with contextlib.redirect_stdout(io.StringIO()):
        content = bytes(converter.convert())
    if not schema.Model.GetRootAs(content).SignatureDefsLength():  # The only sign that its temporary file failed.
        raise ConcealNetError(f"TensorFlow could not save a graph; is there room in {tempfile.gettempdir()}?")
    return content


def learned_products(graph: Graph, weights: Weights) -> Iterator[tuple[int, Array, list[Operator]]]:
    """Each learned matrix: its tensor, its values, and the operators that multiply by it."""
    for tensor, consumers in graph.consumers.items():
        operators = [graph.operators[index] for index in consumers]
        products = [one for one in operators if graph.kernel(one) is not None and one.inputs[1] == tensor]
        if products and is_quantizable(values := graph.constant(tensor), weights):
            yield tensor, values, products


def int8_graph(float_graph: bytes, weights: Weights) -> bytes:
    """Dynamic int8: learned matrices are stored and multiplied as int8, while state stays float and cannot drift.

    The converter's own mode would quantize the Fourier constants too. One scale a matrix is what tflite-runtime
    2.14 loads.
    """
    graph = Graph(float_graph)
    for tensor, values, products in list(learned_products(graph, weights)):
        scale = float(np.abs(values).max()) / 127 or 1.0
        kernel = graph.add_tensor(tensor, np.int8, np.rint(values / scale), [scale])
        for operator in products:
            operator.inputs = [operator.inputs[0], kernel, *operator.inputs[2:]]
            operator.builtinOptions.asymmetricQuantizeInputs = True
            graph.set_kind(operator, "FULLY_CONNECTED", _HYBRID_VERSION)
    return graph.packed()


def float16_graph(float_graph: bytes, weights: Weights) -> bytes:
    """Learned matrices are stored as float16. The converter's own mode would round places and floors too."""
    graph = Graph(float_graph)
    for tensor, values, products in list(learned_products(graph, weights)):
        half, kernel = graph.add_tensor(tensor, np.float16, values), graph.add_tensor(tensor, np.float32)
        graph.operators.insert(0, graph.new_operator("DEQUANTIZE", _HALF_VERSION, half, kernel))
        for operator in products:
            operator.inputs = [operator.inputs[0], kernel, *operator.inputs[2:]]
    return graph.packed()
