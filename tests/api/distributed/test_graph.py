from dataclasses import dataclass

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kerasimpute import DataError, Imputer
from kerasimpute.core.metadata import Metadata
from kerasimpute.core.predictor import Predictor
from kerasimpute.pipeline import windows


@dataclass
class Touchy(Predictor):
    """Every fill depends on every row and time seen, so any misplaced window shows."""

    metadata: Metadata
    learns = False  # or the straight line would take over

    def infer(self, readings, clock=None):
        total = np.nansum(readings, axis=1, keepdims=True) + np.zeros_like(readings)
        total += 0 if clock is None else clock[..., None] % 1001
        return {"filled": total, "spread": np.abs(total)}


@pytest.fixture(autouse=True)
def small_windows(monkeypatch):
    monkeypatch.setattr(windows, "WINDOW_CELLS", 1)
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        yield


def table(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    frame = frame.mask(rng.random(frame.shape) < 0.2).assign(note="x")
    frame.loc[100:450, "a"] = np.nan
    frame.loc[20:22, "b"] = -9999
    return frame.assign(time=pd.bdate_range("2020-01-01", periods=rows)).drop(
        range(190, 205), errors="ignore"
    )


def sites():
    parts = [table(rows, rows).assign(site=f"s{rows}") for rows in (30, 600, 5, 31, 90)]
    return pd.concat(parts, ignore_index=True)


def fitted(frame, **settings):
    imputer = Imputer("linear", **settings).fit(frame)
    imputer.model_ = Touchy(imputer.model_.metadata)
    return imputer


@pytest.mark.parametrize(
    ("frame", "settings"),
    [
        (table(), {}),
        (table().drop(columns="time"), {"max_gap": 300, "edges": False}),
        (table().set_index("time"), {"flags": True, "interval": 0.9}),
        (table()[::-1], {"columns": "a"}),
        (sites(), {"series": "site"}),
        (sites().sort_values("time"), {"series": "site", "max_gap": "20d"}),
    ],
    ids=["weekdays", "no time", "time index", "newest first", "series", "interleaved"],
)
@pytest.mark.parametrize("partitions", [1, 7])
def test_the_result_equals_the_single_process_one(frame, settings, partitions):
    imputer = fitted(frame, **settings)
    lazy = imputer.transform(dd.from_pandas(frame, partitions, sort=False))
    expected = imputer.transform(frame)
    pd.testing.assert_frame_equal(lazy.compute(), expected, check_exact=True, check_freq=False)
    pd.testing.assert_series_equal(lazy.dtypes, expected.dtypes)
    assert lazy.npartitions == partitions


def test_empty_partitions_are_kept():
    frame = table()
    parts = dd.from_pandas(frame, 6)
    imputer = fitted(frame)
    lazy = imputer.transform(parts[parts["time"] > "2021"])
    pd.testing.assert_frame_equal(lazy.compute(), imputer.transform(frame[frame["time"] > "2021"]))
    with pytest.raises(DataError, match="no rows"):
        imputer.transform(parts[parts["time"] > "2099"])


def hourly(**columns):
    frame = pd.DataFrame(columns)
    return frame.assign(time=pd.date_range("2024", periods=len(frame), freq="h"))


def test_a_code_that_stands_once_in_each_partition_stops_as_in_one_table():
    frame = hourly(a=[12.5, 13.1, 99.9, 12.8, np.nan] * 4)
    imputer = fitted(frame.replace(99.9, 13.0))
    with pytest.raises(DataError, match=r"4 times in a \(first at row 2") as whole:
        imputer.transform(frame)
    with pytest.raises(DataError) as parts:
        imputer.transform(dd.from_pandas(frame, 4))
    assert str(parts.value) == str(whole.value)


def test_a_reading_that_looks_like_a_code_in_one_partition_is_kept():
    frame = hourly(a=[1.0, 2, 9999, np.nan, 9800, 9900, np.nan, 10100])
    imputer = fitted(frame)
    filled = imputer.transform(dd.from_pandas(frame, chunksize=4)).compute()
    assert filled["a"][2] == 9999
    pd.testing.assert_frame_equal(filled, imputer.transform(frame))


def test_words_mean_the_same_in_every_partition():
    frame = hourly(status=["run"] * 4 + ["stop", None, "stop", "stop"] + ["run"] * 4)
    imputer = Imputer("last").fit(frame)
    frame["status"] = ["wash"] * 4 + ["idle"] * 4 + [None, None, "idle", "run"]
    filled = imputer.transform(dd.from_pandas(frame, 3)).compute()
    assert filled["status"][8:10].tolist() == ["idle", "idle"]


def test_fills_cross_no_ids_and_only_identical_rows_may_repeat():
    frame = hourly(a=[1.0, 2, 3, np.nan, 900, 901, 902, 903], site=[*"AAAABBBB"])
    imputer = fitted(frame.drop(columns="site"))
    with pytest.raises(DataError, match="series='site'"):
        imputer.transform(dd.from_pandas(frame, 2))
    twice = pd.concat([frame, frame[-1:].assign(a=5.0)], ignore_index=True).drop(columns="site")
    with pytest.raises(DataError, match="same time"):
        imputer.transform(dd.from_pandas(twice, 2))


def test_another_step_is_refused():
    frame = table()
    hourly = frame.assign(time=pd.date_range("2020", periods=len(frame), freq="h"))
    with pytest.raises(DataError, match="1 hour"):
        fitted(frame).transform(dd.from_pandas(hourly, 3))


def test_a_folder_keeps_its_names_and_is_filled_as_one_table(tmp_path):
    frame = sites()
    names = {}
    for site, rows in frame.groupby("site"):
        for number, start in enumerate(range(0, len(rows), 50)):
            name = f"site={site}/part.{number}.parquet"
            names[name] = rows[start : start + 50].drop(columns="site")
            (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            names[name].to_parquet(tmp_path / "in" / name)
    imputer = fitted(frame, series="site")

    with pytest.warns(UserWarning, match="also lacks 15 rows"):
        counts = imputer.fill_folder(tmp_path / "in", tmp_path / "out")

    expected = imputer.transform(frame).drop(columns="site")
    for name, rows in names.items():
        written = pd.read_parquet(tmp_path / "out" / name, partitioning=None)
        pd.testing.assert_frame_equal(written, expected.loc[rows.index])
    assert counts.filled["a"] == frame["a"].isna().sum()


def test_a_folder_keeps_its_types(tmp_path):
    (tmp_path / "in").mkdir()
    counts = pa.table(
        {"a": pa.array([1, None, 3], pa.int16()), "tag": pa.array([2**62 + 1, None, 1])}
    )
    pq.write_table(counts, tmp_path / "in/1.parquet")
    pq.write_table(counts[:0], tmp_path / "in/2.parquet")
    Imputer().fit(pd.DataFrame({"a": [0.0, 5]})).fill_folder(tmp_path / "in", tmp_path / "out")
    assert pq.read_table(tmp_path / "out") == counts.set_column(
        0, "a", pa.array([1, 2, 3], pa.int16())
    )


def test_a_folder_is_never_overwritten_or_left_half_written(tmp_path):
    imputer, source = fitted(table()), tmp_path / "in"
    source.mkdir()
    with pytest.raises(DataError, match="holds no"):
        imputer.fill_folder(source, tmp_path / "out")
    table().to_parquet(source / "1.parquet")
    with pytest.raises(DataError, match="in the way"):
        imputer.fill_folder(source, source)
    imputer.model_.infer = lambda *_: 1 / 0
    with pytest.raises(ZeroDivisionError):
        imputer.fill_folder(source, tmp_path / "out")
    (source / "2.parquet").write_text("torn")
    with pytest.raises(DataError, match=r"2\.parquet"):
        imputer.fill_folder(source, tmp_path / "out")
    assert list(tmp_path.iterdir()) == [source]
