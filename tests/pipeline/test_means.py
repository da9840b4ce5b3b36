import numpy as np
import pandas as pd
import pytest

from kerasimpute import impute, run, totals
from kerasimpute.backtest.bias import is_skewed
from kerasimpute.backtest.masks.calibration import gap_folds
from kerasimpute.core import rows
from kerasimpute.core.profile import Profile


def showers(rng, length):
    """Spells of a few hours, whose hours are as often light as heavy."""
    wet = np.convolve(rng.random(length) < 0.025, np.ones(4), "same") > 0
    return (wet * (0.1 + rng.gamma(0.7, 3, length))).round(1)


def test_the_fills_of_a_skewed_column_of_any_name_keep_its_mean(hourly, wander, rng):
    truth = hourly(MT_001=np.exp(0.3 * wander(8000) + rng.normal(size=8000)))
    hidden = np.arange(8000) // 6 % 3 == 1
    filled = impute(truth.mask(hidden[:, None]), interval=0.9)[hidden]
    assert filled["MT_001"].mean() == pytest.approx(truth["MT_001"][~hidden].mean(), rel=0.04)
    inside = truth["MT_001"][hidden].between(filled["MT_001_lower"], filled["MT_001_upper"])
    assert 0.86 < inside.mean() < 0.94


def test_a_file_keeps_the_sum_of_its_rain_and_its_total_is_that_sum(hourly, rng, tmp_path):
    gappy = hourly(rain=showers(rng, 6000))
    hidden = np.arange(6000) // 48 % 4 == 1
    gappy[hidden] = np.nan
    gappy.to_csv(tmp_path / "in.csv")
    result = run(tmp_path / "in.csv", interval=0.9)
    result.save(tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv")
    assert written["rain"][hidden].mean() == pytest.approx(gappy["rain"].mean(), rel=0.15)
    assert written["rain"].sum() == pytest.approx(impute(gappy)["rain"].sum(), abs=0.051)
    assert written["rain"].sum() == pytest.approx(result.totals()["rain"].item())
    # Rounding a day's fills up must not lift its interval off a dry day.
    is_dry = totals(gappy, "day")["rain_lower"] < 1e-9
    assert result.totals("day")["rain_lower"][is_dry].abs().max() < 1e-9
    assert written["rain"].between(written["rain_lower"], written["rain_upper"]).all()


@pytest.mark.parametrize("chunk", [7, 10**6])
def test_the_carry_runs_through_chunks_but_not_into_another_series(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(rows, "CHUNK_CELLS", chunk)
    kwh = [0, 1, 0, *[None] * 12, 1, 0, 1, 0]  # the mean is 3/7
    days = pd.date_range("2024-01-01", periods=len(kwh))
    table = pd.DataFrame({"time": [*days] * 3, "site": np.repeat([*"abc"], 19), "kwh": kwh * 3})
    table.astype({"kwh": "Int64"}).to_csv(tmp_path / "in.csv", index=False)
    filled = impute(tmp_path / "in.csv", method="mean", series="site", kinds={"kwh": "amount"})
    by_site = filled["kwh"].to_numpy(float).reshape(3, -1)
    assert (by_site[:, 3:15] == [0, 1, 0, 1, 0, 1, 0, 0, 1, 0, 1, 0]).all()


@pytest.mark.parametrize("has_twin", [False, True])
def test_the_day_after_a_downpour_is_wet_only_if_another_gauge_says_so(hourly, rng, has_twin):
    rain = showers(rng, 4800)
    rain[2997:3000], rain[3000:3024], rain[3024] = [3, 8, 14], rng.uniform(2, 5, 24).round(1), 1
    table = hourly(rain=rain, **({"other": rain * rng.uniform(0.9, 1.1, 4800)} if has_twin else {}))
    table.iloc[3000:3024, 0] = np.nan
    day = impute(table)["rain"].iloc[3000:3024].sum()
    assert day == pytest.approx(rain[3000:3024].sum(), rel=0.2) if has_twin else 0 < day < 20


@pytest.mark.parametrize("seed", range(3))
def test_runs_that_an_ammeter_shows_do_not_make_up_for_those_that_it_missed(hourly, seed):
    rng = np.random.default_rng(seed)
    on = np.convolve(rng.random(4800) < 1 / 97, np.ones(8), "same") > 0
    load = on * rng.normal(50, 3, 4800)
    truth = hourly(load=load, amps=1.7 * load + on * rng.normal(size=4800))
    hidden = (rng.random((160, 2)) < 0.2).repeat(30, axis=0)
    shown = on & hidden[:, 0] & ~hidden[:, 1]
    fills = impute(truth.mask(hidden))["load"][shown]
    assert fills.mean() == pytest.approx(load[shown].mean(), rel=0.025)


def test_a_lone_spike_or_a_signed_tail_is_no_skew(rng):
    assert is_skewed(Profile(), rng.exponential(size=1000))
    assert not is_skewed(Profile(), np.append(rng.normal(20, 1, 1000), 200))
    assert not is_skewed(Profile(), rng.exponential(size=1000) - 1)


def test_each_fold_has_its_share_of_the_rows_in_gaps_of_the_given_lengths(rng):
    folds = gap_folds((1, 4000), np.array([2, 9]), 4, rng)[0]
    assert set(np.diff(np.flatnonzero(np.diff(folds)))) == {2, 9}
    assert np.bincount(folds) == pytest.approx(1000, rel=0.15)
