import numpy as np
import tensorflow as tf

from kerasimpute.core.parallel import in_parallel
from kerasimpute.training.compiled import CELLS_AT_ONCE, compiled, in_pieces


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


def test_threads_leave_the_graph_optimiser_as_they_found_it():
    double = compiled(lambda x: 2 * x)
    doubled = in_parallel(double, np.arange(200.0).reshape(200, 1, 1))
    assert np.ravel(list(doubled)).tolist() == list(range(0, 400, 2))
    assert not tf.config.optimizer.get_experimental_options()["disable_meta_optimizer"]
