"""One entry point of a cell as a TensorFlow function with named inputs and outputs."""

from typing import Any

import numpy as np
import tensorflow as tf

from concealnet.nn.cell import Entry, Weights
from concealnet.nn.ops import Array, Ops
from concealnet_training.tf_ops import TENSORFLOW


def traced(entry: Entry, weights: Weights, ops: Ops = TENSORFLOW) -> Any:
    """A `tf.function` for a batch of one, with the weights as constants."""

    def step(*inputs: Array) -> dict[str, Array]:
        constants = {name: tf.constant(values) for name, values in weights.items()}
        outputs = entry.function(ops, constants, *inputs)
        return {name: tf.identity(tensor) for name, tensor in zip(entry.outputs, outputs, strict=True)}

    signature = [tf.TensorSpec((1, *shape), tf.float32, name) for name, shape in entry.inputs.items()]
    return tf.function(step, input_signature=signature, autograph=False)


def is_quantizable(values: Array, weights: Weights) -> bool:
    """Whether a graph's constant is a learned matrix. Fourier and filter constants need more than 8 bits."""
    return values.size >= 1024 and any(
        kernel.size == values.size and np.array_equal(np.sort(kernel, None), np.sort(values, None))
        for kernel in weights.values()
    )
