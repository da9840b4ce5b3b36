import json

import numpy as np
import pandas as pd
import pytest

import kerasimpute
from kerasimpute import DataError

READ = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": pd.read_excel}


def save(table, name):
    suffix = name.partition(".")[2]
    getattr(table, "to_" + suffix.replace("xlsx", "excel"))(name, index=False)


@pytest.fixture
def nights(river):
    """Yesterday's table ends in a gap, which today's closes. One late reading has arrived."""
    today = river.copy()
    today.loc[[*range(20, 26), *range(80, 86), *range(196, 203)], "level"] = np.nan
    today.loc[[50, 220], "flow"] = np.nan
    yesterday = today[:200].copy()
    today.loc[83, "level"] = river.loc[83, "level"]
    return yesterday, today


@pytest.mark.parametrize("suffix", READ)
def test_earlier_fills_stand_until_their_gap_changes(nights, folder, command, suffix):
    data, out = f"in.{suffix}", f"out.{suffix}"
    job = ["impute", data, "-o", out, "--previous", out, "--interval", 0.9, "--reasons"]
    save(nights[0], data)
    assert "all fills are new" in command(*job)
    before = READ[suffix](out)
    save(nights[1], data)
    assert "Kept 7 earlier fills" in command(*job, "--record", "run.json")
    after = READ[suffix](out)
    pd.testing.assert_frame_equal(after[:79], before[:79])
    changed = pd.DataFrame(json.loads((folder / "run.json").read_text())["changed_fills"])
    assert changed["time"].tolist() == [
        *map(str, nights[1]["time"][[*range(80, 86), *range(196, 200)]])
    ]
    assert changed.index[changed["cause"] == "a reading arrived"].tolist() == [3]
    # The new fills are those of a run that never saw the earlier ones.
    fresh = kerasimpute.impute(data)
    np.testing.assert_allclose(after["level"][80:], fresh["level"][80:])
    first = (folder / out).read_bytes()
    command("impute", "--config", "run.json")
    assert (folder / out).read_bytes() == first


def test_a_fill_does_not_outlive_the_reading_that_steered_it(nights):
    earlier = kerasimpute.impute(nights[0], "linear", flags=True)
    log = pd.DataFrame([["level", "2024-03-02 02:00", "2024-03-02 02:00", ""]])
    log.columns = ["column", "start", "end", "reason"]
    changes = kerasimpute.run(nights[0], "linear", previous=earlier, exclude=log).changes
    assert changes["time"].tolist() == nights[0]["time"][20:26].tolist()


def test_fills_stand_in_a_window_that_has_moved_on(nights):
    earlier = kerasimpute.impute(nights[0], flags=True)
    filled = kerasimpute.impute(nights[0][22:], previous=earlier)
    pd.testing.assert_frame_equal(filled, earlier[22:])


@pytest.mark.parametrize("suffix", READ)
@pytest.mark.parametrize("long", [False, True])
def test_a_flagged_output_is_input_whose_fills_are_no_readings(nights, command, suffix, long):
    yesterday, today = (one.melt("time", var_name="tag") if long else one for one in nights)
    save(yesterday, f"in.{suffix}")
    options = ["--flags", "--interval", 0.9, "--reasons"]
    command("impute", f"in.{suffix}", "-o", f"one.{suffix}", *options)
    one = READ[suffix](f"one.{suffix}").astype({"time": "M8[us]"})
    appended = pd.concat([one, today[today["time"] > one["time"].max()]], ignore_index=True)
    save(appended, f"more.{suffix}")
    command("impute", f"more.{suffix}", "-o", f"two.{suffix}", *options)
    two = READ[suffix](f"two.{suffix}").astype({"time": "M8[us]"})
    pd.testing.assert_frame_equal(two[: len(one)], one, check_dtype=False)
    assert two.filter(like="_filled").astype(int).sum(axis=None) == 21
    assert kerasimpute.describe(f"two.{suffix}").gaps["missing"].tolist() == [19, 2]


def test_a_users_own_column_called_filled_is_a_reading(river):
    tank = river.rename(columns={"level": "tank"})
    tank.insert(2, "tank_filled", (tank["tank"] > 21).astype(int))
    tank.loc[5, "tank"] = np.nan
    result = kerasimpute.run(tank, "linear")
    assert result.counts.filled == {"tank": 1}
    assert result.to_frame()["tank_filled"].equals(tank["tank_filled"])


def test_an_output_without_flags_cannot_be_the_previous_one(nights):
    with pytest.raises(DataError, match="flags=True"):
        kerasimpute.impute(nights[1], "linear", previous=kerasimpute.impute(nights[0], "linear"))
