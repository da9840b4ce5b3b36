import numpy as np
import pandas as pd
import pytest

from kerasimpute import Imputer, evaluate, impute
from kerasimpute.methods import cross_series
from kerasimpute.tables import ReadOptions, read_table


def stations(values, late=0):
    """`values[series, time]` in one table. Each series begins `late` rows after the one before."""
    times = pd.date_range("2024-01-01", periods=values.shape[1], freq="h")
    parts = [
        pd.DataFrame({"time": times, "site": f"s{at}", "level": row})[at * late :]
        for at, row in enumerate(values)
    ]
    return pd.concat(parts, ignore_index=True)


def driven(table):
    return cross_series.with_drivers(read_table(table, ReadOptions(series="site")).panel, ["level"])


@pytest.fixture
def related(wander):
    common = wander(600)
    return np.array([(at + 1) * (5 + common + 0.1 * wander(600)) for at in range(5)])


def test_a_station_is_filled_from_the_others_but_a_saved_model_fills_it_alone(related):
    truth = stations(related, late=7)
    table = truth.copy()
    table.loc[800:900, "level"] = np.nan
    table.loc[[1400, 1410], "level"] = 1e9  # a neighbour's faults must not be passed on
    imputer = Imputer(series="site").fit(table)
    together, alone = impute(table, series="site"), imputer.transform(table)
    errors = [(one["level"] - truth["level"])[800:900].pow(2).mean() for one in (together, alone)]
    assert errors[0] < errors[1] / 9
    assert together.columns.tolist() == table.columns.tolist()
    assert imputer.metadata_.columns == ("level",)


def test_a_driver_holds_nothing_of_its_own_series_changes(related, monkeypatch):
    monkeypatch.setattr(cross_series, "GROUP", 3)
    related[0, 300] += 3
    wider, names = driven(stations(related))
    assert wider.context == (names["level"],)
    assert abs(np.subtract(*wider.values[300]) - 3) < 0.5
    assert np.isfinite(wider.values).all()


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
