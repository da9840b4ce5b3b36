import math
from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kerasimpute.core.gaps import gap_lengths, interpolate, runs
from kerasimpute.core.limits import wrap
from kerasimpute.core.metadata import Metadata
from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.panel import Panel
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.rules import Rules
from kerasimpute.errors import DataError, ModelError
from kerasimpute.methods.filling import FilledPanel
from kerasimpute.methods.fitting import learn
from kerasimpute.pipeline import windows

_ = np.nan


def panel_of(*series, step=None, **columns):
    """Series of `[time, column]`, or the named columns of one series."""
    series = [np.array(one, float).reshape(len(one), -1) for one in series]
    series = series or [np.array(list(columns.values()), float).T]
    names = tuple(columns or "abcdef"[: series[0].shape[1]])
    edges = np.cumsum([0, *map(len, series)])
    return Panel(names, np.concatenate(series), edges, range(len(series)), step=step)


def fill_panel(panel, predictor, rules, progress=None):
    return FilledPanel(panel, predictor, rules).fill(progress)


def fill(panel, method="linear", **rules):
    return fill_panel(panel, learn(panel, method, Rules(**rules)), Rules(**rules))


def filled(readings, **rules):
    return fill(panel_of(a=readings), "bridge", **rules)[0].values[:, 0]


@dataclass
class Guesser(Predictor):
    """Always says `guess ± spread`, and notes the shapes it is given."""

    metadata: Metadata
    guess: float
    spread: float = 1.0
    shapes: tuple = ()
    learns = False  # or the straight line would take over

    def infer(self, readings, clock=None):
        self.shapes += (readings.shape,)
        return {
            "filled": np.full_like(readings, self.guess),
            "spread": np.full_like(readings, self.spread),
        }


def guesser(panel, guess, spread=1.0, **rules):
    return Guesser(learn(panel, "linear", Rules(**rules)).metadata, guess, spread)


@pytest.fixture
def small_windows(monkeypatch):
    monkeypatch.setattr(windows, "WINDOW_CELLS", 1)


@pytest.mark.parametrize("max_gap", [2, "2", "2h", "179min"])
def test_a_longer_gap_stays_wholly_empty_and_is_counted(max_gap):
    fills, counts = fill(panel_of(a=[4, _, _, 7, _, _, _, 11], step="PT1H"), max_gap=max_gap)
    np.testing.assert_allclose(fills.values[:, 0], [4, 5, 6, 7, _, _, _, 11])
    assert (counts.filled, counts.empty) == ({"a": 2}, {"a": 3})
    assert (counts.long_gaps, counts.with_outcome(Outcome.LONG_GAP).total()) == (1, 3)


def test_edges_can_be_left_empty():
    fills, counts = fill(panel_of(a=[_, 1, _, 3, _, _]), edges=False, interval=0.9)
    np.testing.assert_allclose(fills.values[:, 0], [_, 1, 2, 3, _, _])
    assert np.array_equal(np.isnan(fills.lower), np.isnan(fills.values))
    assert (counts.with_outcome(Outcome.EDGE).total(), counts.long_gaps) == (3, 0)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    lengths=st.lists(st.sampled_from([1, 5, 67, 68, 69, 137, 400]), min_size=1, max_size=3),
    holes=st.lists(st.tuples(st.integers(0, 1), st.floats(0, 1), st.integers(1, 200)), max_size=8),
    max_gap=st.sampled_from([None, 0, 3, 70, 150]),
    edges=st.booleans(),
)
def test_windows_give_the_same_as_one_piece(lengths, holes, max_gap, edges):
    values = np.random.default_rng(0).normal(size=(sum(lengths), 2)).cumsum(axis=0)
    predictor = learn(panel_of(values), "linear", Rules())
    for column, place, length in holes:
        values[int(place * len(values)) :][:length, column] = _
    series = np.split(values, np.cumsum(lengths)[:-1])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(windows, "WINDOW_CELLS", 1)
        assert windows.window_rows(predictor.metadata) == 68
        fills, counts = fill_panel(panel_of(*series), predictor, Rules(max_gap, edges))

    expected, long_gaps = [], 0
    for one in series:
        known = ~np.isnan(one)
        inside = (known.cumsum(0) > 0) & (known[::-1].cumsum(0)[::-1] > 0) | edges
        too_long = (gap_lengths(known) > (math.inf if max_gap is None else max_gap)) & inside
        line = np.where(known.any(axis=0), interpolate(one), predictor.mean)
        expected.append(np.where(inside & ~too_long, line, _))
        long_gaps += len(runs(too_long)[0])
    np.testing.assert_allclose(fills.values, np.concatenate(expected), atol=1e-9)
    assert counts.long_gaps == long_gaps
    assert counts.empty.total() == np.isnan(fills.values).sum()
    assert counts.filled.total() + counts.empty.total() == np.isnan(values).sum()


def test_a_long_gap_never_shows_later_rows_to_a_model_that_does_not_look_ahead(small_windows):
    fills = fill(panel_of(a=[3, 5, *[_] * 300, 900, 901]), "last")[0]
    assert set(fills.values[2:-2, 0]) == {5}


def test_an_angle_takes_the_short_way_across_a_gap_of_many_windows(small_windows):
    fills = fill(panel_of(a=[350, *[_] * 399, 10]))[0].values[:, 0]
    np.testing.assert_allclose(wrap(fills), np.linspace(-10, 10, 401), atol=1e-9)


def test_the_model_sees_no_more_than_a_few_windows_of_rows():
    values = np.ones((400_000, 1))
    values[1000:390_000] = _
    model = guesser(panel_of(values), 1.0)
    fill_panel(panel_of(values), model, Rules())
    assert max(shape[1] for shape in model.shapes) < 3 * windows.WINDOW_CELLS


def test_equal_lengths_are_batched_and_none_is_padded():
    panel = panel_of(*([*range(length - 1, 0, -1), _] for length in (5, 24, 5, 53, 24, 5)))
    model = guesser(panel, 7.0)
    shares = []
    fills = fill_panel(panel, model, Rules(), shares.append)[0]
    assert sorted(model.shapes[-3:]) == [(1, 53, 1), (2, 24, 1), (3, 5, 1)]
    np.testing.assert_array_equal(fills.values, np.nan_to_num(panel.values, nan=7))
    assert shares == sorted(shares) and shares[-1] == 1


def test_each_row_gets_its_own_clock(small_windows):
    panel = replace(panel_of([1, *[_] * 299], [400, _]), clock=np.arange(302.0))
    model = guesser(panel, 0)
    model.infer = lambda readings, clock: {"filled": clock[..., None], "spread": readings}
    fills = fill_panel(panel, model, Rules(every_blank=True))[0].values[:, 0]
    assert fills.tolist() == [1, *range(1, 300), 400, 301]


def test_nothing_leaks_between_series():
    assert fill(panel_of([1, 2, _], [900, 901, 902]))[0].values[2, 0] == 2


@pytest.mark.parametrize(
    ("readings", "rules", "expected"),
    [
        ([2, 2, _, 2], {}, 2),
        ([350, _, 10], {}, 0),
        ([300, _, 80], {"circular": ("a",)}, 10),
        ([350, _, 10], {"bounds": {"a": (-math.inf, math.inf)}}, 180),
        ([170, _, -150], {"circular": ("a",)}, -170),
        ([0, 0, 1, _, 1], {}, 1),
        ([3, 1e9, _, 6, 4], {}, 5),
        ([3, _, 9], {"bounds": {"a": (None, 5)}}, 3),
        ([101325.123456, _, 101327.5], {}, 101326.311728),
    ],
)
def test_small_files_are_filled_sensibly(readings, rules, expected):
    np.testing.assert_allclose(
        filled(readings, **rules), np.nan_to_num(readings, nan=expected), 1e-12
    )


def test_a_column_with_no_reading_stays_in_place_and_empty():
    fills, counts = fill(panel_of(a=[_, _, _], b=[1, _, 3]))
    np.testing.assert_array_equal(fills.values, [[_, 1], [_, 2], [_, 3]])
    assert [*counts.with_outcome(Outcome.NO_READINGS)] == ["a"]


def test_context_columns_are_read_but_not_filled():
    fills, counts = fill(replace(panel_of(a=[1, _, 3], b=[1, _, 3]), context=("a",)), max_gap=5)
    np.testing.assert_array_equal(fills.values[1], [_, 2])
    assert (counts.filled, counts.empty) == ({"b": 1}, {})


def test_a_model_finds_its_columns_by_name():
    model = learn(panel_of(a=[1, 3], b=[10, 30]), "mean", Rules())
    assert fill_panel(panel_of(b=[_], a=[_]), model, Rules())[0].values.tolist() == [[20, 2]]
    with pytest.raises(DataError, match="absent: b"):
        fill_panel(panel_of(a=[_]), model, Rules())


@pytest.mark.parametrize(
    ("readings", "guess", "spread", "rules", "expected"),
    [
        ([5, 1, 0, _, 0], 0.5, 1, {}, (0, 0.5, 2.145)),
        ([5, 1, 0, _, 0], 9, 1, {"bounds": {"a": (None, 4)}}, (2.355, 4, 4)),
        ([5, 1, 0, _, 0], -3, 1, {}, (-4.645, -3, -1.355)),
        ([0, 1, 0, _, 0], 0, 0.2, {}, (0, 0, 1)),
        ([0, 1, 0, _, 0], 0, 0.4, {}, (0, 0, 1)),
        ([350, 5, 10, _, 1], 5, 10, {}, (348.551, 5, 21.449)),
        ([350, 5, 10, _, 1], 5, 200, {}, (0, 5, 360)),
    ],
    ids=["rain", "bounds", "limit gave way", "0 with blips", "unsure 0", "north", "any direction"],
)
def test_the_rules_bind_an_interval(readings, guess, spread, rules, expected):
    panel = panel_of(a=readings, other=range(5))
    fills = fill_panel(panel, guesser(panel, guess, spread), Rules(interval=0.9, **rules))[0]
    ends = np.dstack([fills.lower, fills.values, fills.upper])[:, 0]
    np.testing.assert_allclose(ends[3], expected, atol=1e-3)
    assert ends[0].tolist() == [readings[0]] * 3


def test_a_model_refuses_another_step():
    model = learn(panel_of(a=[1, 2], step="PT1H"), "linear", Rules())
    with pytest.raises(DataError, match=r"1 hour.*10 minutes"):
        fill_panel(panel_of(a=[1, _], step="PT10M"), model, Rules())


def test_a_trained_model_cannot_be_told_of_a_new_angle():
    panel = panel_of(a=[10, _, 20])
    with pytest.raises(DataError, match="train it with circular='a'"):
        fill_panel(panel, guesser(panel, 0), Rules(circular=("a",)))


def test_a_broken_model_is_an_error_and_no_silent_gap():
    panel = panel_of(a=[1, _, 3])
    with pytest.raises(ModelError, match="not a number"):
        fill_panel(panel, guesser(panel, _), Rules())
