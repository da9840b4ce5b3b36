import pickle

import numpy as np
import pandas as pd
import pytest

from kerasimpute import Imputer, evaluate, impute
from kerasimpute.columns.judging import judged
from kerasimpute.core.rules import Rules
from kerasimpute.methods.cross_series import groups, with_other_series
from kerasimpute.methods.cross_series.drivers import with_drivers
from kerasimpute.methods.cross_series.regression import Sample, fit_correction
from kerasimpute.methods.fitting import learn
from kerasimpute.tables import ReadOptions, read_table


def stations(values, late=0):
    """`values[series, time]` in one table. Each series begins `late` rows after the one before."""
    times = pd.date_range("2024-01-01", periods=values.shape[1], freq="h")
    parts = [
        pd.DataFrame({"time": times, "site": f"s{at}", "level": row})[at * late :]
        for at, row in enumerate(values)
    ]
    return pd.concat(parts, ignore_index=True)


def panel_of(table):
    return judged(read_table(table, ReadOptions(series="site")).panel, Rules())


def driven(table):
    return with_drivers(panel_of(table), ["level"])


def together_and_alone(table, **options):
    """The same model's fills of the whole table, and of each series by itself."""
    imputer = Imputer(series="site", **options).fit(table)
    alone = pd.concat(imputer.transform(one) for _, one in table.groupby("site"))
    return imputer.transform(table), alone


def squared_error(filled, truth, table):
    return (filled["level"] - truth["level"])[table["level"].isna()].pow(2).mean()


def with_gaps(values, rows=30):
    """Three gaps in each series, at times of its own."""
    gappy, rng = values.copy(), np.random.default_rng(0)
    for series in gappy:
        for start in rng.integers(len(series) - rows, size=3):
            series[start : start + rows] = np.nan
    return gappy


@pytest.fixture
def related(wander):
    common = wander(600)
    return np.array([(at + 1) * (5 + common + 0.1 * wander(600)) for at in range(5)])


def test_a_kept_model_fills_a_station_from_the_others_as_impute_does(related):
    truth = stations(related, late=7)
    table = truth.copy()
    table.loc[800:900, "level"] = np.nan
    table.loc[[1400, 1410], "level"] = 1e9  # a neighbour's faults must not be passed on
    together, alone = together_and_alone(table)
    pd.testing.assert_frame_equal(together, impute(table, series="site"))
    assert squared_error(together, truth, table) < squared_error(alone, truth, table) / 9
    assert together.columns.tolist() == table.columns.tolist()


def test_series_of_very_different_sizes_inform_each_other(related):
    sizes = 30.0 ** np.arange(5)[:, None]
    table = stations(with_gaps(related * sizes))
    errors = [
        np.mean((one["level"].to_numpy().reshape(5, -1) / sizes - related) ** 2)
        for one in together_and_alone(table)
    ]
    assert errors[0] < errors[1] / 9


def test_intervals_narrow_and_still_hold(wander):
    common = wander(1500)
    values = np.array([common + 0.2 * wander(1500) for _ in range(12)])
    truth, table = stations(values)["level"], stations(with_gaps(values))
    gaps = table["level"].isna()
    together, alone = (one.loc[gaps[gaps].index] for one in together_and_alone(table, interval=0.9))
    assert (
        0.82 < truth[gaps].between(together["level_lower"], together["level_upper"]).mean() < 0.98
    )
    widths = [(one["level_upper"] - one["level_lower"]).mean() for one in (together, alone)]
    assert widths[0] < widths[1] / 2


def test_an_outage_of_all_series_is_filled_as_by_the_model_alone(related):
    related[:, 200:240] = np.nan
    together, alone = together_and_alone(stations(related), interval=0.9)
    np.testing.assert_allclose(together["level"], alone["level"], rtol=1e-5)
    widths = [(one["level_upper"] - one["level_lower"]).sum() for one in (together, alone)]
    assert widths[0] > 0.7 * widths[1]


def test_a_stranger_in_a_network_is_not_filled_from_it(wander):
    common = wander(600)
    values = np.array([*(common + 0.1 * wander(600) for _ in range(8)), wander(600)])
    gappy = values.copy()
    gappy[-1] = with_gaps(values[-1:])
    truth, table = stations(values), stations(gappy)
    together, alone = (squared_error(one, truth, table) for one in together_and_alone(table))
    assert together < 1.2 * alone


def test_rain_stays_at_or_above_zero_and_dry_spells_stay_dry(wander):
    common = wander(1000)
    common = (common - np.quantile(common, 0.75)) / common.std()
    values = np.array([(common + 0.05 * wander(1000)).clip(0) for _ in range(5)])
    truth, table = stations(values), stations(with_gaps(values, 60))
    together, alone = together_and_alone(table)
    assert squared_error(together, truth, table) < squared_error(alone, truth, table) / 2
    assert together["level"].min() == 0
    dry = np.tile(~values.any(axis=0), 5)
    assert together["level"][dry].sum() <= alone["level"][dry].sum()


def test_the_stage_can_be_pickled(related):
    panel = panel_of(stations(with_gaps(related)))
    wider, stage = with_other_series(panel, learn(panel, "pretrained", Rules()))
    assert stage.informed == ("level",)
    inputs = wider.values[:600][None], wider.clock[:600][None]
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(stage)).fill(*inputs), stage.fill(*inputs)
    )


@pytest.mark.parametrize("slope", [0, 0.7])
def test_a_correction_is_fitted_only_where_it_helps(slope):
    estimate, noise = np.random.default_rng(0).normal(size=(2, 4000))
    ones, gap = np.ones(4000), np.arange(4000) // 10
    residual = slope * estimate + 0.3 * noise
    found = fit_correction(
        Sample(estimate[:, None], ones[:, None], ones, residual, ones, gap, gap % 4)
    )
    assert (found.weights.item() if found else 0) == pytest.approx(slope, rel=0.03)


def test_a_driver_holds_nothing_of_its_own_series_changes(related, monkeypatch):
    monkeypatch.setattr(groups, "GROUP_SERIES", 3)
    related[0, 300] += 3
    wider, names = driven(stations(related))
    assert wider.context == (names["level"],)
    assert abs(np.subtract(*wider.values[300]) - 3) < 0.5
    assert np.isfinite(wider.values).all()


def test_a_driver_is_made_of_valid_readings_only(related):
    related[1, 300] = related.max() + 10
    table = read_table(stations(related[:2]), ReadOptions(series="site"))
    panel = judged(table.panel, Rules(bounds={"level": (None, related[1, 300] - 5)}))
    assert np.flatnonzero(np.isnan(with_drivers(panel, ["level"])[0].values[:, 1])).tolist() == [
        300
    ]


@pytest.mark.parametrize("cycle", [0, 3])
def test_independent_series_get_no_driver(wander, cycle):
    daily = cycle * np.sin(np.arange(600) * np.pi / 12)
    assert driven(stations(np.array([daily + wander(600) for _ in range(30)])))[1] == {}


def test_series_without_dates_get_no_driver(related):
    assert driven(stations(related).drop(columns="time"))[1] == {}


def test_evaluate_scores_series_as_impute_fills_them(related):
    table = stations(related)
    table.loc[100:130, "level"] = np.nan
    assert evaluate(table, series="site").overall.loc["pretrained", "vs_linear"] < 0.4
