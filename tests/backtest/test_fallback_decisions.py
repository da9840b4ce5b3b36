from types import SimpleNamespace

import numpy as np
import pytest

from kerasimpute.backtest.fallback import _fallback, _widening

GAPS = 100


def lone_cells(residual_table, residual, **fields):
    return residual_table(residual, gap=np.arange(GAPS), gain=np.ones(GAPS), **fields)


@pytest.mark.parametrize(("error", "falls_back"), [(0.05, False), (30, True)])
def test_in_a_dry_spell_only_errors_that_matter_lose_to_the_line(residual_table, error, falls_back):
    columns = SimpleNamespace(fallback=np.zeros((2, 1), bool), states=False, learnt=True)
    table = lone_cells(residual_table, np.full(GAPS, error), baseline_residual=np.zeros(GAPS))
    assert _fallback(columns, table, line_mse=np.full((2, 1), 70.0**2))[0, 0] == falls_back


@pytest.mark.parametrize(("misses", "widening"), [(10, 1), (14, 1), (30, 3)])
def test_an_interval_is_widened_only_if_it_misses_more_than_by_chance(
    residual_table, misses, widening
):
    table = lone_cells(residual_table, np.where(np.arange(GAPS) < misses, 3.0, 0.5))
    assert _widening(table, np.zeros((2, 1), bool), factor=1)[0, 0] == widening


@pytest.mark.parametrize(("misses", "falls_back"), [(0, False), (3, True), (6, True)])
def test_a_tie_in_a_states_long_gaps_is_decided_by_its_short_ones(
    residual_table, misses, falls_back
):
    columns = SimpleNamespace(fallback=np.zeros((2, 1), bool), states=True, learnt=True)
    number = np.arange(GAPS)
    table = lone_cells(
        residual_table,
        1.0 * (number < misses),
        baseline_residual=1.0 * (number < 3),
        gap_rows=np.where(number < GAPS / 2, 1, 100),
    )
    assert (_fallback(columns, table, line_mse=np.zeros((2, 1))) == falls_back).all()
