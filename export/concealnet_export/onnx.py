"""ONNX graphs, by way of tf2onnx."""

import logging
import tempfile
from pathlib import Path

import onnx
import tf2onnx

from concealnet.nn.backends.onnx import import_onnxruntime
from concealnet.nn.cell import Entry, Weights

from .tracing import is_quantizable, traced

OPSET = 17

# The quantizer advises a pre-processing step each time, which would only repeat what tf2onnx has done.
logging.getLogger().addFilter(lambda record: "run pre-processing before quantization" not in record.getMessage())


def float32_graph(entry: Entry, weights: Weights) -> bytes:
    function = traced(entry, weights)
    model, _ = tf2onnx.convert.from_function(function, function.input_signature, opset=OPSET)
    return bytes(model.SerializeToString())


def int8_graph(float_graph: bytes, weights: Weights) -> bytes:
    """Dynamic int8, of the learned matrices alone."""
    import_onnxruntime()
    from onnxruntime.quantization import quantize_dynamic

    model = onnx.load_from_string(float_graph)
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    learned = {name for name, values in constants.items() if is_quantizable(values, weights)}
    products = [node for node in model.graph.node if node.op_type in ("MatMul", "Gemm")]
    # The quantizer turns each Gemm into a MatMul with this suffix.
    fixed = [node.name + suffix for node in products if node.input[1] not in learned for suffix in ("", "_MatMul")]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "int8.onnx"
        # Seven bits a weight: x86 processors without VNNI saturate on eight.
        quantize_dynamic(model, path, ["MatMul"], per_channel=True, reduce_range=True, nodes_to_exclude=fixed)
        return path.read_bytes()
