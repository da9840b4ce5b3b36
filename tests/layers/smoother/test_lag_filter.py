import numpy as np
import pytest

from kerasimpute.layers.smoother.lag_filter import LagFilter
from kerasimpute.statistics.structure import block_rows, lag_blocks


@pytest.mark.parametrize("size", [1, 7, 10, 16, 17])
def test_it_is_the_plain_sum_over_lags_and_has_its_transpose(size):
    rng = np.random.default_rng(size)
    lags, length = [0, *sorted(rng.choice(np.arange(1, 30), 5, False))], 7 * block_rows(size)
    kernel = rng.normal(size=(2, len(lags), size, size)).astype("float32")
    x, y = rng.normal(size=(2, 2, 3, length, size)).astype("float32")
    expected = sum(np.eye(length, k=-lag) @ x @ kernel[:, at, None] for at, lag in enumerate(lags))
    lag_filter = LagFilter(kernel, *lag_blocks(lags, size), length)
    np.testing.assert_allclose(
        lag_filter(x.reshape(6, -1, size)), expected.reshape(6, -1, size), atol=1e-4
    )
    assert np.vdot(x, lag_filter.transposed(y.reshape(6, -1, size))) == pytest.approx(
        np.vdot(expected, y), abs=1e-2
    )
