import numpy as np
import pytest

from kerasimpute.core.metadata import NORMAL_FACTOR
from kerasimpute.layers.calibration import Shrinkage, Spread
from kerasimpute.layers.time_ops import FAR


def in_rows(depth):
    return 2 * ((1 + FAR) ** depth - 1)


def test_only_the_channel_whose_offsets_were_right_keeps_them(residual_table):
    rng = np.random.default_rng(0)
    channel, depth, offset = rng.integers(2, size=20_000), *rng.random((2, 20_000))
    true_offset = offset * channel + rng.normal(0, 0.1, 20_000)
    shrinkage = Shrinkage(2, (0.3, 0.7))
    shrinkage.build()
    table = residual_table(
        true_offset - offset, baseline_residual=true_offset, column=channel, depth=in_rows(depth)
    )
    shrinkage.adapt(table)
    np.testing.assert_array_equal(shrinkage.kept, [[0, 1], [0, 1]])


def test_the_spread_covers_each_column_at_each_depth(monkeypatch, residual_table):
    monkeypatch.setattr("kerasimpute.layers.calibration.DRIFT", 0)
    rng = np.random.default_rng(0)
    column, depth, missing_share = rng.integers(2, size=40_000), *rng.random((2, 40_000))
    errors = np.abs(rng.normal(size=40_000)) * np.exp(2 * depth + missing_share - 2 * column)
    spread = Spread(2)
    spread.build()
    table = residual_table(errors, column=column, depth=in_rows(depth), missing_share=missing_share)
    spread.adapt(table)
    factors = np.asarray(spread(np.float32(depth)[:, None], np.float32(missing_share)))
    np.testing.assert_allclose(
        spread.half_widths(table) / NORMAL_FACTOR,
        factors[np.arange(40_000), column],
        rtol=1e-5,
    )
    covered = errors <= NORMAL_FACTOR * factors[np.arange(40_000), column]
    for part in (column == 0, column == 1, depth < 0.2, depth > 0.8, missing_share > 0.8):
        assert covered[part].mean() == pytest.approx(0.9, abs=0.015)
