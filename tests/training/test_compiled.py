import numpy as np
import tensorflow as tf

from kerasimpute.core.parallel import CELLS_AT_ONCE, in_parallel, in_pieces
from kerasimpute.training.compiled import compiled


def test_pieces_give_what_the_whole_would():
    x = np.random.default_rng(0).normal(size=(7, CELLS_AT_ONCE // 4, 2))
    sizes = []

    def work(a, b):
        sizes.append(len(a))
        return a + b, {"first": a[:, 0]}

    total, others = in_pieces(work, x, 2 * x)
    assert sorted(sizes) == [1, 2, 2, 2]
    np.testing.assert_array_equal(total, x + 2 * x)
    np.testing.assert_array_equal(others["first"], x[:, 0])


def test_running_a_graph_changes_no_option_of_the_process():
    before = tf.config.optimizer.get_experimental_options()
    seen = []

    def spy(x):
        seen.append(tf.config.optimizer.get_experimental_options())
        return 2 * x

    double = compiled(lambda x: tf.numpy_function(spy, [x], x.dtype))
    doubled = in_parallel(double, np.arange(20.0).reshape(20, 1, 1))
    assert np.ravel(list(doubled)).tolist() == list(range(0, 40, 2))
    assert seen == [before] * 20
