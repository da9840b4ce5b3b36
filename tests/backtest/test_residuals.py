import numpy as np
import pytest

from kerasimpute.backtest.residuals import Residuals, residuals
from kerasimpute.core.gaps import gap_lengths, interpolate
from kerasimpute.core.panel import Panel
from kerasimpute.core.rules import Rules
from kerasimpute.methods.filling import FilledPanel
from kerasimpute.methods.fitting import learn


def one_column(values, shown, **options):
    truth, shown = np.array(values, float)[None, :, None], np.array(shown, bool)[None, :, None]
    return residuals(truth, shown, np.zeros_like(truth), 2.0, **options)


def test_a_table_worked_out_by_hand():
    table = one_column([0, 5, np.nan, 1, 8, 9], [1, 0, 0, 0, 1, 0])
    assert table.row.tolist() == [1, 3, 5]
    assert table.gap.tolist() == [0, 0, 1]
    assert table.gap_rows.tolist() == [3, 3, 1]
    assert table.enclosed.tolist() == [True, True, False]
    assert table.depth.tolist() == [1.5, 1.5, 2]
    assert table.residual.tolist() == [5, 1, 9]
    assert table.baseline_residual.tolist() == [3, -5, 1]
    assert table.standardised.tolist() == [2.5, 0.5, 4.5]


def test_angles_differ_the_short_way_round():
    table = one_column([340, 355, 20], [1, 0, 1], turns=np.array([360.0]))
    assert (table.residual[0], table.baseline_residual[0]) == (-5, -5)


def test_a_gap_stops_at_the_end_of_its_series():
    table = one_column([1, 2, 30, 40, 7], [1, 0, 0, 1, 0], edges=np.array([0, 2, 4, 5]))
    assert table.gap.tolist() == [0, 1, 2]
    assert table.gap_rows.tolist() == [1, 1, 1]
    np.testing.assert_array_equal(table.baseline_residual, [1, -10, np.nan])
    assert table.depth.tolist() == [2, 2, np.inf]


def test_without_looking_ahead_depth_grows_through_a_gap():
    assert one_column([0] * 4, [1, 0, 0, 1], looks_ahead=False).depth.tolist() == [2, 4]


@pytest.mark.parametrize("seed", range(5))
def test_any_mask_lists_each_hidden_reading_once_with_its_gap_and_line(seed):
    rng = np.random.default_rng(seed)
    truth = np.where(rng.random((3, 20, 4)) < 0.2, np.nan, rng.normal(size=(3, 20, 4)))
    shown = ~np.isnan(truth) & (rng.random(truth.shape) < seed / 4)
    line = interpolate(np.where(shown, truth, np.nan))
    table = residuals(truth, shown, line)
    assert len(table) == np.sum(~np.isnan(truth) & ~shown)
    np.testing.assert_allclose(table.residual, table.baseline_residual, atol=1e-12)
    np.testing.assert_array_equal(table.gap_rows, gap_lengths(shown)[table.cells])
    twice = Residuals.concatenate([table, table])
    assert twice.opens_gap.sum() == 2 * table.opens_gap.sum()


def test_a_backtest_gives_each_columns_errors_in_its_own_units():
    noise = np.random.default_rng(0).normal(size=(2000, 2)) * [1, 100]
    panel = Panel(("a", "b"), noise, np.array([0, 2000]), [None])
    errors = FilledPanel(panel, learn(panel, "mean", Rules()), Rules()).backtest
    assert [errors[name].rmse for name in "ab"] == pytest.approx([1, 100], rel=0.1)
    assert errors["b"].coverage == pytest.approx(0.9, abs=0.03)
    assert 0 < errors["a"].gaps < errors["a"].cells
