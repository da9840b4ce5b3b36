import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st
from keras import ops

from kerasimpute.models.sliding import masked_mse, slide


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(1, 12), st.integers(0, 3), st.integers(1, 9), st.sampled_from([0, 0.2, 1]))
@example(length=4, after=0, block=3, missing=1)  # eight windows, so the last block overlaps
def test_each_gappy_row_comes_from_its_own_window(length, after, block, missing):
    rng = np.random.default_rng(length)
    known = (rng.random((2, length, 3)) >= missing).astype("float32")
    values = rng.normal(size=known.shape).astype("float32")
    weights = rng.normal(size=(2 + 1 + after, 1)).astype("float32")

    def network(values, known):
        assert len(values) <= block
        return ops.sum((values + known) * weights, axis=1)

    padded = np.pad(values + known, [(0, 0), (2, after), (0, 0)])
    sums = sum(padded[:, at : at + length] * weight for at, weight in enumerate(weights))
    expected = np.where(known.all(axis=2, keepdims=True), values, sums)
    actual = slide(network, values, known, before=2, after=after, block=block)
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_the_error_counts_masked_cells_only():
    estimates, truth = np.array([1.0, 5.0, 3.0]), np.zeros(3)
    assert masked_mse(estimates, truth, np.array([1.0, 0.0, 1.0])) == 5
    assert masked_mse(estimates, truth, np.zeros(3)) == 0
