"""The cells' array operations in TensorFlow, for training and for tracing."""

import numpy as np
import tensorflow as tf

from concealnet.dsp.spectra import rows_times
from concealnet.nn.ops import CORRELATION_HOP, Array, Ops


def _take(rows: Array, places: Array) -> Array:
    indices = tf.cast(places, tf.int32)
    batch, length = rows.shape
    if batch > 1:
        indices += np.arange(0, batch * length, length, dtype=np.int32).reshape(-1, *[1] * (len(places.shape) - 1))
    return tf.gather(tf.reshape(rows, [-1]), indices)


def _frames(rows: Array, length: int, hop: int) -> Array:
    """As slices of whole hops, which every exported runtime copies far faster than it gathers."""
    batch, samples = rows.shape
    count, hops = (samples - length) // hop + 1, -(-length // hop)
    needed = (count + hops - 1) * hop
    if count < hops:
        return tf.reshape(tf.concat([rows[:, i * hop : i * hop + length] for i in range(count)], 1), [batch, count, -1])
    if needed != samples:
        rows = rows[:, :needed] if needed < samples else tf.pad(rows, [[0, 0], [0, needed - samples]])
    blocks = tf.reshape(rows, [batch, -1, hop])
    widths = [min(hop, length - index * hop) for index in range(hops)]
    return tf.concat([blocks[:, index : index + count, :width] for index, width in enumerate(widths)], -1)


def _correlate(rows: Array, templates: Array) -> Array:
    """Hopped rows times shifted templates: one matrix product, with little copying."""
    hop = CORRELATION_HOP
    batch, length = templates.shape
    lags = rows.shape[1] - length + 1
    hopped = _frames(tf.pad(rows, [[0, 0], [0, -lags % hop + 1]]), length + hop, hop)
    # Rows read one sample shorter than they were written come out shifted by one more each.
    repeated = tf.tile(tf.pad(templates, [[0, 0], [0, hop + 1]]), [1, hop])
    shifted = tf.reshape(repeated[:, : hop * (length + hop)], [batch, hop, length + hop])
    return tf.reshape(tf.matmul(hopped, shifted, transpose_b=True), [batch, -1])[:, :lags]


TENSORFLOW: Ops = Ops(
    tanh=tf.tanh,
    sigmoid=tf.sigmoid,
    relu=tf.nn.relu,
    exp=tf.exp,
    log=tf.math.log,
    sqrt=tf.sqrt,
    sin=tf.sin,
    floor=tf.floor,
    minimum=tf.minimum,
    maximum=tf.maximum,
    where=tf.where,
    by_mask=lambda mask, ones, zeros: tf.where(mask > 0.5, ones, zeros),
    sum=lambda x: tf.reduce_sum(x, -1, keepdims=True),
    energy=lambda x: tf.reduce_sum(x * x, -1, keepdims=True),
    max=lambda x: tf.reduce_max(x, -1, keepdims=True),
    cumsum=lambda x: tf.cumsum(x, len(x.shape) - 1),
    argmax=lambda x: tf.cast(tf.argmax(x, -1, tf.int32), tf.float32)[..., None],
    concat=lambda parts: tf.concat(parts, -1),
    reshape=tf.reshape,
    transpose=tf.transpose,
    take=_take,
    frames=_frames,
    correlate=_correlate,
    dft=lambda frames, transform: rows_times(TENSORFLOW, frames, transform.analysis),
    idft=lambda spectra, transform: rows_times(TENSORFLOW, spectra, transform.synthesis),
)
