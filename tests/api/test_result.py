import os

import numpy as np
import pandas as pd
import pytest

import kerasimpute
from kerasimpute import DataError


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    times = pd.date_range("2024-01-01", periods=60, freq="h", name="time")
    table = pd.DataFrame({"level": np.arange(60) % 7 + np.arange(60) / 100}, times)
    table.to_csv("o.csv")
    table.iloc[[3, 20, 21, 22]], table.iloc[40] = np.nan, 1e9
    table.drop(times[10]).to_csv("a.csv")
    os.link("a.csv", "link.csv")
    (tmp_path / "in").mkdir()
    table.to_csv("in/a.csv")
    return lambda: {path: path.read_bytes() for path in tmp_path.rglob("*.csv")}


def test_each_cell_has_a_reason_and_an_outcome(files):
    result = kerasimpute.run("a.csv", "linear", max_gap=2, clean=True, kinds={"level": "quantity"})
    cells = result.cells
    assert cells["time"].dt.hour.tolist() == [3, 10, 20, 21, 22, 16]
    assert cells["reason"].tolist() == ["gap", "absent row", "gap", "gap", "gap", "outlier"]
    assert cells["outcome"].tolist() == ["method"] * 2 + ["long gap"] * 3 + ["method"]
    np.testing.assert_allclose(cells["value"], [3.03, 3.1, np.nan, np.nan, np.nan, 5.4])
    assert cells["reading"].dropna().tolist() == [1e9]
    assert (cells["lower"] < cells["upper"]).tolist() == cells["value"].notna().tolist()
    assert result.columns.loc["level"].tolist() == ["quantity", 3, 3, 1, 1]
    assert "Refilled 1 suspect reading: level 1." in repr(result)
    assert "level_lower" not in result.to_frame()
    assert result.evaluation.hidden_cells > 0
    errors = result.backtest.loc["level"]
    assert errors["rmse"] == errors["line_rmse"] > 0


def test_a_refill_that_equals_its_reading_is_still_flagged():
    walk = np.random.default_rng(0).normal(size=301).cumsum().round(3)
    walk[99], walk[100:131], walk[131] = 0.25, 1.25, 2.25
    result = kerasimpute.run(pd.DataFrame({"level": walk}), "linear", clean=True)
    assert result.to_frame()["level_filled"].sum() == result.counts.refilled["level"] == 31


@pytest.mark.parametrize(
    "job",
    [
        lambda: kerasimpute.evaluate("a.csv", "linear", report="a.csv"),
        lambda: kerasimpute.evaluate("a.csv", "linear", others="o.csv", report="o.csv"),
        lambda: kerasimpute.evaluate("in", "linear", report="in/a.csv"),
        lambda: kerasimpute.impute("a.csv", "linear", others="o.csv", output="o.csv"),
        lambda: kerasimpute.impute("a.csv", "linear", output="link.csv"),
        lambda: kerasimpute.impute("in", "linear", others="a.csv", output="."),
        lambda: kerasimpute.run("a.csv", "linear").save("a.csv"),
        lambda: kerasimpute.run("a.csv", "linear").report("./a.csv"),
    ],
)
def test_python_overwrites_no_input(files, job):
    before = files()
    with pytest.raises(DataError, match="overwritten"):
        job()
    assert files() == before


def test_an_effort_that_changes_nothing_is_said(files):
    with pytest.warns(UserWarning, match="effort=0.5 changes nothing"):
        kerasimpute.impute("a.csv", effort=0.5)
