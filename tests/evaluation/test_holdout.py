from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kerasimpute.backtest.masks.evaluation import hide_at_random, hide_like_own_gaps
from kerasimpute.columns.judging import judged
from kerasimpute.core.gaps import runs
from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.rules import Rules


def hide(panel, longest=np.inf):
    return hide_like_own_gaps(panel, longest, np.random.default_rng(0))


def usual_length(mask, column):
    columns, _, lengths = runs(mask)
    return np.median(lengths[columns == column])


def with_gaps(*gaps, rows=6000, columns=3):
    values = np.ones((rows, columns))
    for column, first, length in gaps:
        for start in range(first, rows, 400):
            values[start : start + length, column] = np.nan
    return values


def test_each_column_gets_gaps_like_its_own_and_a_full_one_borrows(panel_of):
    holdout = hide(panel_of(with_gaps((0, 10, 2), (1, 100, 30))))
    assert [usual_length(holdout.hidden, column) for column in (0, 1)] == [2, 30]
    assert usual_length(holdout.hidden, 2) in (2, 16, 30)
    assert holdout.scored.mean(axis=0) == pytest.approx(0.1, abs=0.01)


def test_columns_that_fail_together_are_hidden_together(panel_of):
    hidden = hide(panel_of(with_gaps((0, 10, 8), (1, 10, 8), (2, 200, 8)))).hidden
    np.testing.assert_array_equal(hidden[:, 0], hidden[:, 1])
    assert hidden[hidden[:, 0], 2].mean() < 0.3


def test_a_shared_outage_is_scored_as_often_as_a_lone_gap(panel_of):
    shared = [(column, 10, 4) for column in range(6)]
    holdout = hide(panel_of(with_gaps(*shared, (0, 200, 4), columns=6)))
    assert holdout.hidden[holdout.scored[:, 0], 1].mean() == pytest.approx(0.5, abs=0.12)


def test_a_table_without_gaps_gets_the_stated_pattern(panel_of):
    holdout = hide(panel_of(with_gaps()))
    assert set(runs(holdout.hidden)[2]) == {1, 2, 3, 6, 12, 24}
    assert "1 to 24 rows" in holdout.pattern


def test_gaps_that_would_stay_empty_are_not_copied(panel_of):
    holdout = hide(panel_of(with_gaps((0, 10, 2), (0, 100, 30))), longest=6)
    assert runs(holdout.hidden)[2].max() == 2


def test_a_rate_hides_that_share_of_the_readings(panel_of):
    values = with_gaps((0, 0, 200))
    hidden = hide_at_random(panel_of(values), 0.3, np.random.default_rng(0)).hidden
    assert hidden.sum(axis=0).tolist() == [900, 1800, 1800]
    assert not np.isnan(values[hidden]).any()


@settings(derandomize=True, max_examples=40, deadline=None)
@given(arrays(bool, st.tuples(st.integers(1, 40), st.integers(1, 3))), st.sets(st.integers(1, 39)))
def test_only_readings_are_hidden_and_most_remain(panel_of, known, cuts):
    starts = [0, *sorted(cut for cut in cuts if cut < len(known))]
    holdout = hide(panel_of(np.where(known, 1.0, np.nan), starts))
    assert (holdout.scored <= holdout.hidden).all() and (holdout.hidden <= known).all()
    assert (holdout.hidden.sum(axis=0) <= known.sum(axis=0) / 2).all()


@pytest.mark.parametrize("outcome", [Outcome.NO_READINGS, Outcome.OFF_SEASON, Outcome.NOT_DUE])
def test_cells_that_are_meant_to_be_empty_are_not_copied_as_gaps(panel_of, outcome):
    values, blanks = np.ones((2000, 1)), np.zeros((2000, 1), np.int8)
    blanks[np.arange(2000) % 100 >= 70] = outcome
    values[blanks != 0] = values[10::200] = np.nan
    panel = replace(panel_of(values), blanks=blanks)
    hidden = hide_like_own_gaps(panel, np.inf, np.random.default_rng(0)).hidden[:, 0]
    assert hidden.sum() == 139 and not (hidden[2:] & hidden[1:-1] & hidden[:-2]).any()


def test_nights_that_are_never_read_are_not_copied_as_gaps(panel_of):
    hours = np.arange(2400)
    values = np.random.default_rng(0).normal(size=2400)
    values[(hours % 24 < 7) | (hours % 24 > 18) | (hours % 240 == 12)] = np.nan
    panel = judged(replace(panel_of(values), clock=hours * 3600.0, step="PT1H"), Rules())
    hidden = hide_like_own_gaps(panel, np.inf, np.random.default_rng(0)).hidden[:, 0]
    assert hidden.any() and not (hidden[2:] & hidden[1:-1] & hidden[:-2]).any()
