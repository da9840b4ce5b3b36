from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kerasimpute import DataError, Imputer, load
from kerasimpute.columns.bounded import beside_limit
from kerasimpute.pipeline import windows


def sampled(table, count, method="linear", **settings):
    return np.array(Imputer(method, **settings).fit(table).sample(table, count))


def test_a_deviation_beside_a_limit_keeps_the_mean(rng):
    room = np.array([0.05, 0.5, 2, 9])
    centre, deviation = beside_limit(room, np.ones(4))
    draws = np.maximum(centre + deviation * rng.normal(size=(400_000, 1)), 0)
    assert draws.mean(axis=0) == pytest.approx(room, rel=0.05)
    assert draws.std(axis=0)[1:] == pytest.approx(1, rel=0.03)


@pytest.mark.parametrize("smoothing", [1, 25])
def test_draws_are_as_rough_as_the_signal_and_meet_the_ends(hourly, wander, rng, smoothing):
    noise = np.convolve(rng.normal(size=3000), np.hanning(smoothing + 2), "same")
    table = hourly(a=wander(3000) * (smoothing == 1) + noise / noise.std())
    usual = table["a"].diff().std()
    table.iloc[1000:1200] = np.nan
    draws = sampled(table, 40, "pretrained")[..., 0]
    known = table["a"].notna()
    assert (draws[:, known] == table["a"][known].to_numpy()).all()
    assert np.diff(draws[:, 1000:1200]).std() == pytest.approx(usual, rel=0.3)
    assert np.abs(draws[:, [1000, 1199]] - draws[:, [999, 1200]]).mean() < 1.5 * usual


def test_columns_that_move_together_are_drawn_together(hourly, wander):
    common = wander(2000)
    table = hourly(a=common, b=0.1 * wander(2000) - common, c=wander(2000))
    table.iloc[900:1000] = np.nan
    alike = np.corrcoef(sampled(table, 200)[:, 950].T)
    assert alike[0, 1] < -0.9
    assert abs(alike[0, 2]) < 0.25


def test_draws_join_across_windows(hourly, rng, monkeypatch):
    monkeypatch.setattr(windows, "WINDOW_CELLS", 500)
    table = hourly(a=rng.normal(size=2000).cumsum())
    table.iloc[450:550] = np.nan
    steps = np.diff(sampled(table, 200)[:, 450:550, 0]).std(axis=0)
    assert steps[49] == pytest.approx(np.median(steps), rel=0.3)


@pytest.mark.parametrize("method", ["linear", "pretrained"])
def test_draws_keep_each_kind_and_limit(hourly, wander, rng, method):
    table = hourly(
        rain=(wander(1500) - 0.8).clip(0),
        meter=rng.gamma(2, size=1500).cumsum(),
        mode=np.repeat(rng.choice([0, 2, 8], 50), 30),
        heading=(80 * wander(1500)) % 360,
        share=50 + 15 * wander(1500).clip(-3, 3),
        fixed=7,
    )
    table.iloc[700:820] = np.nan
    draws = sampled(table, 20, method, circular="heading", bounds={"share": (4, 96)})
    rain, meter, mode, heading, share, fixed = draws.T
    assert rain.min() == 0
    assert np.diff(meter, axis=0).min() >= 0
    assert set(mode.ravel()) == {0, 2, 8}
    assert np.mean(np.diff(mode[700:820], axis=0) != 0) < 0.06
    assert 0 <= heading.min() <= heading.max() <= 360
    assert 4 <= share.min() <= share.max() <= 96
    assert (fixed == 7).all()
    assert all(column[760].std() > 0 for column in (meter, heading, share))


def test_the_seed_decides_and_gaps_that_stay_empty_do_so_in_draws(hourly, wander):
    table = hourly(a=wander(300))
    table.iloc[[50, 51, *range(100, 120)]] = np.nan
    first = sampled(table, 3, max_gap=5)
    np.testing.assert_array_equal(first[:2], sampled(table, 2, max_gap=5))
    assert len({*first[:, 50, 0], *sampled(table, 3, max_gap=5, seed=1)[:, 50, 0]}) == 6
    assert np.isnan(first[:, 100:120]).all()


@pytest.mark.parametrize("values", [[1, np.nan, 3], [np.nan, 2], [1, 2, 3], [1, 4, np.nan, 2, 8]])
def test_a_handful_of_rows_can_be_drawn(values):
    assert np.isfinite(sampled(pd.DataFrame({"a": values}), 2)).all()


@pytest.mark.parametrize("count", [0, 2.5, 10**6])
def test_a_bad_number_of_draws_is_refused(count):
    with pytest.raises(DataError, match="whole number from 1 to"):
        sampled(pd.DataFrame({"a": [1, np.nan, 3]}), count)


@pytest.mark.parametrize("name", ["1/ratai", "2/bridge", "3/cda", "3/pretrained"])
def test_saved_models_of_every_format_draw(name):
    path = Path(__file__).parents[1] / f"formats/{name}.onnx"
    readings = np.load(path.with_name("fills.npz"))["readings"][0]
    draws, gaps = np.array(load(path).sample(readings, 5)), np.isnan(readings)
    assert np.isfinite(draws).all()
    assert (draws[:, ~gaps] == readings[~gaps]).all()
    assert np.mean(np.ptp(draws[:, gaps], axis=0) > 0) > 0.5


def test_draws_of_a_skewed_column_keep_its_peaks_and_its_mean(hourly, wander, rng):
    truth = np.exp(0.4 * wander(4000) + 0.8 * rng.normal(size=4000))
    hidden = np.arange(4000) // 20 % 4 == 1
    draws = sampled(hourly(use=np.where(hidden, np.nan, truth)), 20, "pretrained")[:, hidden, 0]
    shares = [0.1, 0.5, 0.9, 0.99]
    assert np.quantile(draws, shares) == pytest.approx(np.quantile(truth, shares), rel=0.25)
    assert draws.mean() == pytest.approx(truth[~hidden].mean(), rel=0.04)


def test_a_river_is_not_drawn_far_below_its_lowest_level(hourly, wander):
    level = 30 + np.exp(1.2 * wander(4000))
    hidden = np.arange(4000) // 100 % 4 == 1
    draws = sampled(hourly(level=np.where(hidden, np.nan, level)), 50, "pretrained")[:, hidden, 0]
    assert draws.min() > 30 - 0.2 * (level.mean() - 30)


def test_a_drought_that_another_gauge_shows_is_drawn_below_the_record(hourly, wander, rng):
    rows = np.arange(4000)
    level = 30 + np.exp(0.8 * wander(4000))
    level -= (level - 29.5) * np.exp(-(((rows - 2100) / 70) ** 4))
    table = hourly(level=level + 0.02 * rng.normal(size=4000), other=level)
    table.iloc[2000:2200, 0] = np.nan
    low, middle, high = np.quantile(sampled(table, 50, "pretrained")[:, 2100, 0], [0.05, 0.5, 0.95])
    assert low < middle < high < table["level"].min()
    assert middle == pytest.approx(29.5, abs=0.2)


def test_series_that_are_out_together_are_drawn_together(hourly, wander):
    common, tables = wander(600), []
    for site in range(4):
        table = hourly(level=common + 0.2 * wander(600)).assign(site=f"s{site}")
        table.iloc[200:240, 0] = np.nan
        table.iloc[400 : 440 if site < 2 else 400, 0] = np.nan
        tables.append(table)
    table = pd.concat(tables)
    draws = Imputer(series="site").fit(table).sample(table, 100)
    levels = np.array([draw["level"] for draw in draws]).reshape(100, 4, 600)
    assert np.corrcoef(levels[:, :2, 220].T)[0, 1] > 0.85
    # What the two stations that are read show is not in doubt, so less is shared.
    assert 0 < np.corrcoef(levels[:, :2, 420].T)[0, 1] < 0.6
