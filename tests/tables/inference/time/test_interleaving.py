import numpy as np
import pandas as pd
import pytest

from kerasimpute.errors import DataError

HOURS = pd.date_range("2024-05-01", periods=60, freq="h")


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


def walk(seed, level=0):
    return (level + np.random.default_rng(seed).normal(size=len(HOURS)).cumsum()).round(1)


def two_depths(name, lag, **more):
    parts = [
        pd.DataFrame({"time": HOURS + pd.Timedelta(lag) * at, name: depth, **more})
        for at, depth in enumerate([10, 50])
    ]
    return pd.concat([part.assign(value=walk(at, 100 * at)) for at, part in enumerate(parts)])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("value", ["aqi", "value"])
def test_a_remark_named_like_a_tag_leaves_a_table_wide(read, seed, value):
    words = np.random.default_rng(seed).choice(["O3", "PM10", "NO2"], 60)
    table = read(csv(time=HOURS, **{value: walk(seed)}, main_pollutant=words))
    assert (table.description.tag, table.description.added_rows) == ((), 0)
    np.testing.assert_array_equal(table.panel.values[:, 0], walk(seed))
    assert "give tag='main_pollutant'" in str(table.description.notes[-1])


def test_a_remark_is_judged_within_each_series(read):
    words = ["O3"] * 5 + ["NO2"] * 5
    aqi, cities = np.append(walk(0), walk(1, 90)), np.repeat(["A", "B"], 60)
    content = csv(time=[*HOURS] * 2, city=cities, aqi=aqi, pollutant=words * 12)
    np.testing.assert_array_equal(read(content, series="city").panel.values[:, 0], aqi)


@pytest.mark.parametrize(("dwell", "apart"), [(1, 0), (5, 100), (30, 100)])
def test_channels_that_are_read_in_turn_stay_long(read, dwell, apart):
    second = np.arange(60) // dwell % 2
    content = csv(time=HOURS, channel=np.where(second, "b", "a"), value=walk(0) + apart * second)
    assert read(content).panel.columns == ("a", "b")


def test_a_row_of_units_does_not_hide_long_form(read):
    content = csv(time=HOURS[:30].repeat(2), tag=["a", "b"] * 30, value=walk(0))
    assert read(content.replace("\n", "\n,,-\n", 1)).panel.columns == ("a", "b")


@pytest.mark.parametrize("order", ["time", "position"])
@pytest.mark.parametrize(("name", "lag"), [("depth", "2min"), ("depth", "30min"), ("z", "2min")])
def test_depths_at_their_own_times_are_never_mixed(read, name, lag, order):
    by = "time" if order == "time" else [name, "time"]
    long = two_depths(name, lag, parameter="temp").sort_values(by)
    panel = read(long.to_csv(index=False)).panel
    assert panel.columns == ("temp 10", "temp 50")
    np.testing.assert_array_equal(panel.values[:, 1][~np.isnan(panel.values[:, 1])], walk(1, 100))
    with pytest.raises(DataError, match=f"take turns.*series='{name}'"):
        read(long.drop(columns="parameter").to_csv(index=False))


@pytest.mark.parametrize("period", [2, 6])
def test_a_level_that_cycles_is_a_reading(read, period):
    content = csv(time=HOURS, level=np.arange(60) % period, flow=walk(0))
    assert read(content).panel.columns == ("level", "flow")


def test_a_shift_at_uneven_hours_is_no_series(read):
    days = pd.date_range("2024-05-01", periods=30).repeat(2)
    times = days + pd.to_timedelta([7, 14] * 30, "h")
    assert len(read(csv(time=times, shift=["early", "late"] * 30, a=walk(0))).panel.series) == 1


@pytest.mark.parametrize(("header", "tag"), [("time,a", ""), ("time,tag,value", "a,")])
def test_an_empty_row_in_the_hour_that_spring_skips_is_left(fill, header, tag):
    cells = ["1", "2", "", "", "4", "5"]
    rows = [f"2024-03-31 0{hour}:00,{tag}{cell}\n" for hour, cell in enumerate(cells)]
    content = header + "\n" + "".join(rows)
    filled = fill(content, timezone="Europe/Berlin", tag=("tag",) * bool(tag))
    assert filled == content.replace(f"03:00,{tag}", f"03:00,{tag}3")
