"""The cells' array operations, spelt so that Vela and TensorFlow Lite Micro accept them."""

from dataclasses import replace

import numpy as np
import tensorflow as tf

from concealnet.nn.ops import Array
from concealnet_training.tf_ops import TENSORFLOW

REPLACED_OPERATORS = frozenset({"GREATER", "ARG_MAX", "TILE"})
_STEEP = 1e30


def _by_mask(mask: Array, ones: Array, zeros: Array) -> Array:
    """An Ethos-U55 has no selection, and integers have no NaN that a product would let through."""
    return ones * mask + zeros * (1 - mask)


def _argmax(x: Array) -> Array:
    """Vela refuses a graph with ARG_MAX of floats, even to leave it on the CPU."""
    places = np.arange(x.shape[-1], dtype=np.float32)
    return 0.0 - TENSORFLOW.max((x - TENSORFLOW.max(x)) * _STEEP - places)


def _correlate(rows: Array, templates: Array) -> Array:
    """TensorFlow Lite Micro has no TILE. The spare lag keeps the converter from a rewrite that it gets wrong."""
    signal, filters = tf.transpose(tf.pad(rows, [[0, 0], [0, 1]])), tf.transpose(templates)
    products = tf.nn.depthwise_conv2d(signal[None, None], filters[None, :, :, None], [1, 1, 1, 1], "VALID")
    return tf.transpose(products[0, 0])[:, :-1]


MICRO = replace(TENSORFLOW, by_mask=_by_mask, argmax=_argmax, correlate=_correlate)
