import numpy as np
import pytest
import tensorflow as tf

from kerasimpute.layers.loops import while_loop


@pytest.mark.parametrize("shape", [(1, 5, 3), (2, 1, 3), (2, 5, 1), (1, 1, 1), (2, 5, 3)])
def test_a_fixed_axis_of_one_survives_a_broadcast_against_a_free_axis(shape):
    @tf.function(input_signature=[tf.TensorSpec(shape), tf.TensorSpec([None] * 3)], autograph=False)
    def add_three_times(x, step):
        start = tf.constant(0), x
        return while_loop(lambda count, _: count < 3, lambda n, x: (n + 1, x + step), start)[1]

    ones = np.ones(shape, "float32")
    np.testing.assert_array_equal(add_three_times(ones, 2 * ones), 7 * ones)
