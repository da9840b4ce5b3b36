import numpy as np
import pandas as pd
import pytest

import kerasimpute
from kerasimpute.errors import DataError
from kerasimpute.pipeline import windows
from kerasimpute.pipeline.relations.balances import Balance

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def written(table, folder, draws=2, **settings):
    """The filled file, and then its draws, as they are read back."""
    table.to_csv(folder / "in.csv", index_label="time")
    result = kerasimpute.run(folder / "in.csv", method="linear", interval=0.9, **settings)
    paths = [folder / f"{number}.csv" for number in range(draws + 1)]
    result.save(paths[0], paths[1:])
    files = [pd.read_csv(path, index_col="time", parse_dates=True) for path in paths]
    for one in files:
        np.testing.assert_array_equal(one[list(table)].where(table.notna()), table)
    for name in table:
        filled = files[0].dropna(subset=name)
        assert filled[name].between(filled[f"{name}_lower"], filled[f"{name}_upper"]).all()
    return files


def in_order(table, suffix=""):
    low, mean, high = (table[name + suffix] for name in ("low", "mean", "high"))
    return ((low <= mean) & (mean <= high)).all()


def adds_up(table):
    misses = [table.a + table.b - table.ab, table.c + table.d - table.cd]
    return np.allclose([*misses, table.ab + table.cd - table.total], 0, atol=1e-9)


def test_orders_hold_in_files_intervals_and_draws(weather, with_gaps, tmp_path):
    gappy = with_gaps(weather, 0.3)
    files = written(gappy, tmp_path, relations=["low<=mean", "mean<=high"])
    assert all(map(in_order, files))
    assert in_order(files[0], "_lower")
    assert in_order(files[0], "_upper")
    assert not in_order(kerasimpute.impute(gappy, method="linear", relations="none"))


def test_nested_sums_hold_in_files_and_draws_and_no_part_is_negative(loads, with_gaps, tmp_path):
    for one in written(with_gaps(loads, 0.3), tmp_path):
        assert adds_up(one)
        assert (one[list(loads)] >= 0).all(axis=None)


def test_a_lone_gap_in_a_sum_is_exact(loads):
    gappy = loads.copy()
    gappy.iloc[100:140, 0] = np.nan
    result = kerasimpute.run(gappy, method="linear", interval=0.9)
    np.testing.assert_allclose(result.to_frame()[["a", "a_lower", "a_upper"]].T, [loads.a] * 3)
    assert "relation" in set(result.cells.outcome)


def test_totals_add_up(loads, with_gaps):
    assert adds_up(kerasimpute.totals(with_gaps(loads), by="day", method="linear"))


def test_a_miss_is_shared_by_variance_up_to_each_bound():
    balance = Balance(np.arange(3), np.ones(3), np.zeros(3, int), np.array([6.0]), 0)
    values, spread = np.zeros((3, 1)), np.array([1.0, 1, 2])
    free = balance.solved(values, spread, values - np.inf, values + np.inf)
    np.testing.assert_allclose(free[:, 0], [1, 1, 4])
    np.testing.assert_allclose(
        balance.solved(values, spread, values, values + 3)[:, 0], [1.5, 1.5, 3]
    )


def test_stated_bounds_overrule_a_relation(loads):
    loads.iloc[loads.a.argmax(), 0] = np.nan
    most = loads.a.max()
    assert kerasimpute.impute(loads, method="linear").a.max() > most
    assert kerasimpute.impute(loads, method="linear", bounds={"a": (0, most)}).a.max() == most


@pytest.mark.parametrize("window_cells", [50_000, 70])
@pytest.mark.parametrize("leads", [0, 1])
def test_amounts_add_up_to_their_register(
    meter, with_gaps, tmp_path, monkeypatch, window_cells, leads
):
    monkeypatch.setattr(windows, "WINDOW_CELLS", window_cells)
    meter["kwh"] = meter.kwh.shift(-leads).fillna(1)
    gappy = with_gaps(meter)
    gappy.iloc[400:520] = np.nan
    if window_cells > len(meter):  # an open end is exact only within one window
        gappy.iloc[:9, 1] = gappy.iloc[2:7, 0] = gappy.iloc[-9:, 1] = gappy.iloc[-7:-2, 0] = np.nan
    for one in written(gappy, tmp_path):
        rises = one.register.diff().shift(-leads).dropna()
        np.testing.assert_allclose(rises, one.kwh[rises.index], atol=1e-9)
        assert one.kwh.min() >= 0


def test_a_daily_register_scales_a_quiet_spell_and_makes_its_totals_exact(meter, tmp_path):
    meter.iloc[480:552, 0] = (meter.kwh[480:552] / 5).round(3)
    meter["register"] = (5000 + meter.kwh.cumsum()).round(3).where(meter.index.hour == 23)
    days = meter.kwh.resample("D").sum()
    meter.iloc[480:552, 0] = np.nan
    for one in written(meter, tmp_path):
        np.testing.assert_allclose(one.kwh.resample("D").sum(), days)
    totals = kerasimpute.totals(meter, by="day", sum="kwh", method="linear")
    np.testing.assert_allclose(totals[["kwh", "kwh_lower", "kwh_upper"]].T, [days] * 3)


@pytest.mark.parametrize("jump", [-5000, 90_000])
def test_a_new_meter_in_a_gap_does_not_scale_the_amounts(meter, jump):
    meter.iloc[500:, 1] += jump
    meter.iloc[495:505] = np.nan
    filled = kerasimpute.impute(meter, method="linear", relations="rise(register)=kwh")
    alone = kerasimpute.impute(meter, method="linear", relations="none")
    np.testing.assert_allclose(filled.kwh, alone.kwh)


def test_a_suspect_reading_binds_nothing(weather):
    weather.iloc[300] = [np.nan, -1e9, np.nan]
    assert kerasimpute.impute(weather, method="linear").low.iloc[300] > -20


def streamed(training, table, **settings):
    imputer = kerasimpute.Imputer(method="linear", **settings).fit(training)
    return pd.DataFrame(imputer.stream(table))


def test_live_rows_keep_stated_relations_at_once_and_find_others(weather, loads, with_gaps):
    relations = ["low<=mean", "mean<=high"]
    assert in_order(streamed(weather, with_gaps(weather[:60]), relations=relations))
    assert adds_up(streamed(loads, with_gaps(loads[:330], 0.04))[270:])


def test_live_rows_drop_a_relation_that_a_reading_breaks(loads):
    table = loads[["a", "b", "ab"]][:330].copy()
    table.iloc[310:, 2] += 3
    table.iloc[[300, 320], 0] = np.nan
    filled = streamed(loads[list(table)], table)
    assert filled.a.iloc[300] == pytest.approx(loads.a.iloc[300])
    assert filled.a.iloc[320] < loads.a.iloc[320] + 2


def test_live_rows_follow_a_register(meter):
    table = meter[:60].copy()
    table.iloc[20:25, 1] = table.iloc[40, 0] = np.nan
    filled = streamed(meter, table, relations="rise(register)=kwh")
    np.testing.assert_allclose(filled[list(meter)], meter[:60])


def test_a_stream_refuses_a_bad_relation_before_any_row(weather):
    imputer = kerasimpute.Imputer(method="linear").fit(weather).set_params(relations="low<=x")
    with pytest.raises(DataError, match="is no relation"):
        imputer.stream()


def test_tariffs_add_up_to_their_total_and_never_fall(meter, with_gaps, tmp_path):
    by_day = (meter.index.hour > 6) & (meter.index.hour < 22)
    table = pd.DataFrame({"day": meter.kwh * by_day, "night": meter.kwh * ~by_day}).cumsum() + 100
    gappy = with_gaps(table.assign(total=table.sum(axis=1)).round(3), 0.3)
    gappy.iloc[300:340, :2] = np.nan
    for one in written(gappy, tmp_path):
        np.testing.assert_allclose(one.day + one.night, one.total)
        assert (one[list(gappy)].diff()[1:] >= 0).all(axis=None)


def test_an_order_between_the_parts_of_a_sum_survives_rounding(hourly, rng, with_gaps, tmp_path):
    a, more, c = rng.poisson([4, 0.7, 3], (600, 3)).T
    for one in written(with_gaps(hourly(a=a, b=a + more, c=c, t=2 * a + more + c), 0.3), tmp_path):
        assert (one.a <= one.b).all()
        assert (one.a + one.b + one.c == one.t).all()


def test_a_value_that_the_user_gives_binds_the_other_fills(loads, tmp_path):
    loads.iloc[100:110, :2] = np.nan
    for one in written(loads, tmp_path, fill={"a": 0}):
        assert (one.a[100:110] == 0).all()
        assert adds_up(one)
