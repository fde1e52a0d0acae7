import numpy as np
import tensorflow as tf

from concealnet_export.integer.micro_ops import MICRO


def test_where_follows_its_comparison_and_by_mask_its_mask():
    x, mask = tf.constant([[-2.0, 0.2, 0.4, 3.0]]), tf.constant([[1.0, 0.0, 0.0, 1.0]])
    np.testing.assert_array_equal(MICRO.where(x > 0.3, x * 0 + 1, x * 0), [[0, 0, 1, 1]])
    np.testing.assert_array_equal(MICRO.by_mask(mask, x, x * 0), [[-2, 0, 0, 3]])
