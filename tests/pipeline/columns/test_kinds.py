import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kerasimpute import Imputer, describe, impute
from kerasimpute.errors import DataError
from kerasimpute.pipeline import windows

_ = np.nan
RNG, ROWS = np.random.default_rng(0), np.arange(1200)
RAIN = (RNG.exponential(1, 1200) * (RNG.random(1200) < 0.15)).round(1)


def switching(values, dwell=20):
    return RNG.choice(values, 1200)[np.cumsum(RNG.random(1200) < 1 / dwell)]


@pytest.mark.parametrize(
    ("kind", "readings"),
    [
        ("counter", 5000 + RNG.random(1200).cumsum()),
        ("counter", RAIN.cumsum()),
        ("counter", RAIN.reshape(-1, 24).cumsum(axis=1).ravel()),
        ("counter", RNG.integers(1, 9, 1200).cumsum() % 1000),
        ("counter", np.where(ROWS % 300 == 7, 0, 5000 + ROWS)),
        ("counter", ROWS * 3 % 360),
        ("state", switching([0, 2, 4, 8])),
        ("state", switching([1, 2, 3, 4])),
        ("state", RNG.choice([0, 64, 192], 1200)),
        ("state", switching(np.arange(100, 900) / 10, 25)),
        ("state", [1, 1, 1, _, 5, 5, 5, 1]),
        ("angle", RNG.normal(0, 20, 1200).cumsum() % 360),
        ("quantity", RAIN),
        ("quantity", np.minimum(RAIN // 1, 3)),
        ("quantity", (20 + 3 * np.sin(ROWS / 40)).round()),
        ("quantity", RNG.poisson(2, 1200)),
        ("quantity", (ROWS * 3 % 356 + RNG.uniform(0, 4, 1200) * RNG.integers(0, 2, 1200))),
        ("quantity", switching([0, 1]) * RNG.normal(40, 1, 1200)),
    ],
)
def test_kinds_are_inferred(kind, readings):
    assert describe(pd.DataFrame({"a": readings}, dtype=float)).columns["kind"]["a"] == kind


def test_a_stated_kind_overrules():
    frame = pd.DataFrame({"a": [1.5, 2, _, _, 8, 3]})
    assert impute(frame, "linear", kinds={"a": "state"})["a"].tolist() == [1.5, 2, 2, 8, 8, 3]
    assert describe(frame, kinds={"a": "counter"}).columns["kind"]["a"] == "counter"
    with pytest.raises(DataError, match="counter"):
        impute(frame, kinds={"a": "meter"})


def test_a_counter_follows_its_driver_and_meets_the_next_reading(regression, hourly, rng):
    power = rng.uniform(1, 50, 600)
    truth = hourly(power=power, energy=1e5 + 1.1 * power.cumsum())
    gappy = truth.copy()
    gappy.iloc[300:340, 1] = gappy.iloc[:5, 1] = gappy.iloc[-5:, 1] = _
    pd.testing.assert_frame_equal(impute(gappy, regression), truth, atol=1e-6, rtol=0)

    imputer = Imputer(regression).fit(gappy).set_params(kinds={"energy": "quantity"})
    with pytest.raises(DataError, match=r"train it with kinds=.'energy': 'quantity'"):
        imputer.transform(gappy)


@settings(max_examples=10, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    holes=st.lists(st.tuples(st.integers(0, 299), st.integers(1, 120)), min_size=1, max_size=4),
    delay=st.sampled_from([None, 0, 5]),
)
def test_a_total_never_falls_across_windows_or_live(regression, monkeypatch, holes, delay):
    monkeypatch.setattr(windows, "WINDOW_CELLS", 1)
    frame = pd.DataFrame({"rain": RAIN[:300] + RAIN[300:600], "total": RAIN[:300].cumsum()})
    imputer = Imputer(regression, interval=0.9).fit(frame)
    for start, length in holes:
        frame.loc[start : start + length, "total"] = _
    filled = (
        imputer.transform(frame)
        if delay is None
        else pd.DataFrame(imputer.stream(frame, delay=delay))
    )
    started = filled[frame["total"].notna().cummax()]
    assert started["total"].between(started["total_lower"], started["total_upper"]).all()
    assert filled["total"].dropna().is_monotonic_increasing


def test_a_daily_total_starts_again_inside_a_gap(hourly):
    truth = hourly(today=np.arange(240) % 24 + 1)
    gappy = truth.copy()
    gappy.iloc[70:77] = _
    filled = impute(gappy, "linear")["today"]
    assert filled.iloc[69:78].tolist() == [22, 22, 22, 1, 2, 3, 4, 5, 6]


def test_a_rollover_inside_a_gap_is_no_slope():
    truth = np.arange(400.0) * 7 % 500
    gappy = np.where((np.arange(400) > 66) & (np.arange(400) < 76), _, truth)
    np.testing.assert_allclose(impute(gappy[:, None], "linear")[:, 0], truth, atol=3)


@pytest.mark.parametrize("method", ["linear", "last", "mean", "bridge"])
def test_a_state_takes_only_its_values_and_matches_the_last_one(regression, rng, method):
    truth = pd.DataFrame({"mode": switching([0.0, 2, 4, 8]), "noise": rng.normal(size=1200)})
    gappy = truth.mask((ROWS % 30 < 8)[:, None] & [True, False])
    filled = impute(gappy, method, interval=0.9)
    assert set(filled[["mode", "mode_lower", "mode_upper"]].to_numpy().ravel()) == {0, 2, 4, 8}
    right = (filled["mode"] == truth["mode"]).sum()
    assert right >= (gappy["mode"].ffill() == truth["mode"]).sum()


def test_a_sure_model_finds_a_switch_inside_a_gap(regression, rng):
    on = (ROWS // 10 % 2).astype(float)
    truth = pd.DataFrame({"on": on, "power": 40 * on + rng.normal(size=1200)})
    gappy = truth.copy()
    gappy.loc[105:125, "on"] = _
    pd.testing.assert_frame_equal(impute(gappy, regression), truth)


@pytest.mark.parametrize("method", ["linear", "pretrained"])
def test_a_direction_in_tens_of_degrees_is_filled_across_north(hourly, rng, method):
    frame = hourly(vane=np.ceil(rng.normal(0, 2, 600).cumsum() % 36))
    frame.iloc[300:305, 0] = [35, 36, np.nan, 2, 3]
    fill, lower, upper = impute(frame, method, interval=0.9).iloc[302]
    assert fill == pytest.approx(1, abs=0.5)
    assert 30 < lower <= 36
    assert 1 < upper < 6
