import numpy as np
import pandas as pd
import pytest

from kerasimpute import Imputer, evaluate, impute, totals
from kerasimpute.columns.judging import judged
from kerasimpute.core import rows as core_rows
from kerasimpute.core.gaps import runs
from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.panel import Panel
from kerasimpute.core.panel_gaps import find_gaps
from kerasimpute.core.rules import Rules

DAYS = pd.date_range("2018-01-01", "2021-12-31")
ROWS = np.arange(len(DAYS))
SUMMER = DAYS.month.isin([6, 7, 8])


@pytest.fixture
def station(rng):
    return pd.DataFrame(rng.normal(10, 1, (len(DAYS), 2)), DAYS, ["a", "b"])


def left(frame, column="b", edges=None, **fields):
    """The column's `Panel.blanks`."""
    edges = np.array(edges or [0, len(frame)])
    clock = frame.index.to_numpy("datetime64[s]").astype(float)
    panel = Panel(tuple(frame), frame.to_numpy(), edges, range(len(edges) - 1), clock, "P1D")
    panel = judged(Panel(**vars(panel) | fields), Rules())
    at = list(frame).index(column)
    return np.zeros(len(frame)) if panel.blanks is None else panel.blanks[:][:, at]


def test_marks_of_events_stay_blank_and_are_named_with_the_cure(station):
    station["b"] = np.where(ROWS % 17 == ROWS % 5, 1, np.nan)
    with pytest.warns(UserWarning, match="marks of events: b .*every_blank"):
        pd.testing.assert_frame_equal(impute(station, method="linear"), station)
    assert (impute(station, method="linear", every_blank=True).b == 1).all()


def test_a_constant_with_gaps_and_a_mark_in_a_sparse_table_are_filled(station, rng):
    assert not left(station.assign(b=np.where(rng.random(len(DAYS)) < 0.3, np.nan, 1))).any()
    assert not left(station.assign(b=1.0).mask(rng.random(station.shape) < 0.8)).any()


@pytest.mark.parametrize("spacing", [2, 7, 24])
@pytest.mark.parametrize("chunk_cells", [100, 1 << 19])
def test_only_the_due_rows_of_a_schedule_are_gaps(station, rng, monkeypatch, spacing, chunk_cells):
    monkeypatch.setattr(core_rows, "CHUNK_CELLS", chunk_cells)
    due = np.where(ROWS < 700, ROWS % spacing == 1, ROWS % spacing == 0)  # two series
    station["b"] = station.b.where(due & (rng.random(len(DAYS)) < 0.8))
    np.testing.assert_array_equal(left(station, edges=[0, 700, len(DAYS)]), ~due * Outcome.NOT_DUE)


def test_a_monthly_value_in_a_daily_table_is_due_once_a_month(station):
    station["b"] = station.b.where((DAYS.day == 1) & (DAYS != "2019-08-01"))
    gaps = DAYS[station.b.isna() & (left(station) == 0)]
    assert list(gaps[gaps.year < 2021]) == [pd.Timestamp("2019-08-01")]


def test_a_value_read_once_shares_the_schedule_of_its_report(station):
    report = station[:25].assign(b=station.b.where(ROWS % 6 == 2), c=station.b.where(ROWS == 8))
    assert (left(report, "c") == Outcome.NOT_DUE).sum() == 24
    assert not left(report.assign(c=report.c.shift()), "c").any()


def test_rows_added_for_a_finer_step_and_irregular_samples_are_filled(station, rng):
    assert not left(station.where(np.c_[ROWS % 4 == 0, ROWS % 4 == 0])).any()
    for share in (0.02, 0.1, 0.5):
        assert not left(station.assign(b=station.b.where(rng.random(len(DAYS)) < share))).any()


def test_a_season_that_is_never_read_is_left_but_a_missed_year_is_filled(station):
    missed = (DAYS > "2019-05-31") & (DAYS < "2020-09-01")
    station["b"] = station.b.mask(SUMMER | missed | (ROWS == 20))
    np.testing.assert_array_equal(left(station), SUMMER * Outcome.OFF_SEASON)


def test_summer_outages_are_filled_if_one_summer_was_read(station):
    assert not left(station.assign(b=station.b.mask(SUMMER & (DAYS.year > 2018)))).any()


@pytest.mark.parametrize(("floor", "is_left"), [(0, True), (50, False)])
def test_one_blank_season_is_left_only_if_the_readings_dwindle_into_it(station, floor, is_left):
    depth = 30 * np.cos(ROWS[:365] / 365 * 2 * np.pi)
    year = station[:365].assign(b=np.where(depth > 0.5, floor + depth, np.nan))
    assert left(year)[DAYS[:365].month == 7].all() == is_left


@pytest.mark.parametrize(
    ("read", "is_left"), [(ROWS < 500, True), (ROWS > 1000, True), (ROWS < 800, False)]
)
def test_an_edge_is_left_if_it_is_longer_than_the_record(station, read, is_left):
    closed = station.assign(b=station.b.where(read))
    np.testing.assert_array_equal(left(closed), ~read * is_left * Outcome.BEYOND_RECORD)
    assert not left(closed.assign(a=station.a / 3 + station.b)).any()  # a neighbour explains it


def test_a_saved_model_fills_a_sparse_table_and_remembers_the_marks(station):
    station["fog"] = np.where(ROWS % 17 == ROWS % 5, 1, np.nan)
    imputer = Imputer(method="linear").fit(station)
    for read in (ROWS % 7 == 0, ROWS < 100):
        with pytest.warns(UserWarning, match="marks of events"):
            filled = imputer.transform(station.assign(b=station.b.where(read), fog=np.nan))
        assert filled.b.notna().all()
        assert filled.fog.isna().all()


def test_hidden_readings_of_a_scheduled_column_are_scored(station):
    station["b"] = station.b.where(ROWS % 3 == 0)
    assert "b" in set(evaluate(station, methods=["linear"], rate=0.2).cells.column)


@pytest.mark.parametrize("chunk_cells", [3, 21, 1 << 19])
def test_gaps_are_found_whole_across_chunks_and_never_across_series(rng, monkeypatch, chunk_cells):
    monkeypatch.setattr(core_rows, "CHUNK_CELLS", chunk_cells)
    values, edges = np.where(rng.random((70, 3)) < 0.7, np.nan, 1), [0, 7, 7, 30, 31, 70]
    panel = Panel(tuple("abc"), values, np.array(edges), range(5))
    expected = [
        (column, first + start, length)
        for first, part in zip(edges, panel.split(values), strict=False)
        for column, start, length in zip(*runs(np.isnan(part)), strict=True)
        if length >= 2
    ]
    found = [gap for chunk in find_gaps(panel, shortest=2) for gap in zip(*chunk, strict=True)]
    assert sorted(found) == sorted(expected)


def test_totals_count_marks_due_values_and_the_whole_rise_of_a_weekly_register(station):
    weekly = ROWS % 7 == 4
    station = station.assign(
        b=station.b.where(weekly),
        fog=np.where(ROWS % 17 == ROWS % 5, 1, np.nan),
        meter=station.a.cumsum().where(weekly),
    )[4:1000]
    with pytest.warns(UserWarning):
        found = totals(station, sum=["b", "fog", "meter"], method="linear").iloc[0]
    assert (found.b, found.fog) == pytest.approx((station.b.sum(), station.fog.sum()))
    assert found.meter == pytest.approx(station.meter.max() - station.meter.min(), rel=0.01)


def test_marks_of_events_stay_blank_in_live_rows(station):
    station["fog"] = np.where(ROWS % 17 == ROWS % 5, 1, np.nan)
    rows = Imputer(method="linear").fit(station).stream(station[:20])
    np.testing.assert_array_equal(pd.DataFrame(rows).fog, station.fog[:20])
