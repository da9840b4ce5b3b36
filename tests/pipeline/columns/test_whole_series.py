import numpy as np
import pandas as pd
import pytest

from kerasimpute import describe, impute
from kerasimpute.columns import digest, judging
from kerasimpute.columns.faults import Fault
from kerasimpute.columns.judging import judged
from kerasimpute.core.panel import Panel
from kerasimpute.core.profile import Kind
from kerasimpute.core.rules import Rules
from kerasimpute.core.sampling import take_blocks

_ = np.nan


def panel_of(values, starts=(0,)):
    columns = tuple("abcd"[: values.shape[1]])
    return Panel(columns, values, np.array([*starts, len(values)]), range(len(starts)))


@pytest.fixture
def small_chunks(monkeypatch):
    def shrink(rows=500):
        monkeypatch.setattr(digest, "CHUNK_CELLS", 1)
        monkeypatch.setattr(digest, "FEWEST_CHUNK_ROWS", rows)

    return shrink


@pytest.mark.parametrize("length", [30, 1200, 5700])
def test_a_stuck_run_of_any_length_is_found_whole(rng, small_chunks, length):
    small_chunks()
    values = rng.normal(10, 1, (6000, 2))
    values[490 - length // 20 :][:length, 0] = 10.5
    values[485:500:4, 0] = _
    faults = judged(panel_of(values), Rules()).faults
    np.testing.assert_array_equal(faults, (values == 10.5) * Fault.STUCK)


@pytest.mark.parametrize("seed", range(8))
def test_faults_do_not_depend_on_where_the_chunks_end(small_chunks, seed):
    rng = np.random.default_rng(seed)
    values = np.column_stack([rng.normal(10, 1, (4000, 2)), 500 + rng.random(4000).cumsum()])
    expected = np.zeros(values.shape, np.int8)
    edges = rng.permutation(np.arange(500, 4000, 500)) + rng.integers(-2, 2, 7)
    for start, (column, length, value, fault) in zip(
        edges,
        [
            (0, 2, 200, Fault.OUTLIER),
            (0, 90, 9.5, Fault.STUCK),
            (1, 300, 1e9, Fault.OUTLIER),
            (2, 40, 0, Fault.OUTLIER),
        ],
        strict=False,
    ):
        values[start : start + length, column] = value
        expected[start : start + length, column] = fault
    np.testing.assert_array_equal(judged(panel_of(values), Rules()).faults, expected)
    small_chunks()
    np.testing.assert_array_equal(judged(panel_of(values), Rules()).faults, expected)


def test_a_short_series_is_judged_by_its_column_unless_it_is_just_large(rng):
    values = rng.normal(10, 1, (1000, 1))
    values[7], values[20:25] = 9000, values[20:25] * 900
    faults = judged(panel_of(values, starts=range(0, 1000, 5)), Rules()).faults
    assert np.flatnonzero(faults).tolist() == [7]


def test_kinds_follow_the_readings_that_a_sample_missed(rng, monkeypatch):
    monkeypatch.setattr(judging, "sample_panel", lambda panel: take_blocks(panel, [range(1000)]))
    rows = np.arange(2000)
    switch, rise, noise = rows // 50 % 2, rng.random(2000).cumsum(), rng.normal(0, 1, 2000)
    late = rows >= 1500
    values = [
        np.where(late, noise, switch),
        np.where(late, rise[1500] + noise, rise),
        np.where(late, 4, switch),
        rise,
    ]
    profiles = judged(panel_of(np.column_stack(values)), Rules()).profiles
    kinds = [Kind.QUANTITY, Kind.QUANTITY, Kind.STATE, Kind.COUNTER]
    assert [profile.kind for profile in profiles] == kinds
    assert profiles[0].limits.low == -np.inf
    assert profiles[2].levels == (0, 1, 4)
    assert not profiles[2].limits.binary


@pytest.mark.parametrize("long_form", [False, True])
def test_a_censored_cell_is_never_suspect(rng, long_form):
    times = pd.date_range("2024-01-01", periods=200, freq="h")
    table = pd.DataFrame({"time": times, "a": rng.uniform(2, 3, 200).round(2).astype(str)})
    table["b"] = rng.uniform(2, 3, 200).round(2).astype(str)
    table.loc[[50, 90], "a"] = "<0.05", "0.5"
    settings = {"bounds": {"a": (1, 5)}}
    if long_form:
        table = table.melt("time", var_name="sensor")
        settings |= {"tag": "sensor", "value": "value"}
    assert describe(table, **settings).columns["out_of_bounds"]["a"] == 1


@pytest.fixture
def minutes(rng):
    setpoint = rng.choice([16.5, 18.5, 21], 60).repeat(47)
    times = pd.date_range("2024-01-01", periods=len(setpoint), freq="min")
    return pd.DataFrame({"setpoint": setpoint, "temp": rng.normal(20, 0.3, len(times))}, times)


def test_a_resampled_setpoint_keeps_its_values_in_its_gaps_too(minutes):
    minutes.iloc[600:1300, 0] = _
    filled = impute(minutes, "linear", resample="4h")
    assert set(filled["setpoint"]) <= {16.5, 18.5, 21}


@pytest.mark.parametrize("value", [1e9, 900])
def test_a_suspect_reading_is_left_out_of_its_step_and_reported(minutes, value):
    minutes.iloc[100, 1] = value
    assert impute(minutes, "linear", resample="1h")["temp"].max() < 21
    assert "left out of the steps: temp (1)" in str(describe(minutes, resample="1h"))


def test_a_pause_in_interpolated_readings_is_valid(rng):
    hourly = rng.normal(0, 1, 300).cumsum()
    hourly[100:103], hourly[103] = hourly[99] + 0.1, hourly[99] + 0.2
    values = np.interp(np.arange(1794) / 6, np.arange(300), hourly)
    assert judged(panel_of(values[:, None]), Rules()).faults is None
