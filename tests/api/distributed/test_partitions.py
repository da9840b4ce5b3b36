import weakref
from dataclasses import dataclass

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import kerasimpute
from kerasimpute import DataError, Imputer
from kerasimpute.core.metadata import Metadata
from kerasimpute.core.predictor import Predictor
from kerasimpute.pipeline import windows
from kerasimpute.tables import source
from kerasimpute.tables.formats.partitions import PARTITIONS_AT_ONCE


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
    parts = dd.from_pandas(frame, partitions, sort=False)
    lazy = imputer.transform(parts)
    expected = imputer.transform(frame)
    pd.testing.assert_frame_equal(lazy.compute(), expected, check_exact=True, check_freq=False)
    pd.testing.assert_series_equal(lazy.dtypes, expected.dtypes)
    assert (lazy.npartitions, lazy.divisions) == (partitions, parts.divisions)


def long_form():
    frame = table(90).drop(columns="note").melt("time", var_name="tag").dropna()
    return frame.sort_values("time", ignore_index=True)


@pytest.mark.parametrize(
    ("frame", "settings"),
    [
        (table().assign(id=lambda rows: rows.index * 7919 % 1000), {"ignore": "id"}),
        (table().set_index("time"), {"flags": True}),
        (sites().astype({"site": "category"}), {"series": "site", "interval": 0.9}),
        (long_form(), {}),
    ],
    ids=["integers", "time index", "series", "long form"],
)
def test_absent_rows_are_added_as_in_one_table(frame, settings):
    imputer = fitted(frame, add_rows=True, **settings)
    lazy, expected = imputer.transform(dd.from_pandas(frame, 7)), imputer.transform(frame)
    assert len(expected) > len(frame)
    assert (lazy.npartitions, lazy.known_divisions) == (7, True)
    dd.assert_eq(lazy, expected, check_freq=False, sort_results=False)  # checks the divisions too


@pytest.mark.parametrize("seed", range(4))
def test_any_partitions_give_the_same_fills_counts_and_totals(seed, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_CELLS", 1)
    monkeypatch.setattr(source, "_MIN_CHUNK_ROWS", 150)
    frame, rng = table(seed=seed), np.random.default_rng(seed)
    cuts = [0, *np.sort(rng.integers(len(frame), size=5)), len(frame)]
    parts = dd.from_map(
        lambda span: frame.iloc[span], [*map(slice, cuts, cuts[1:])], meta=frame[:0]
    )
    ours, theirs = (kerasimpute.run(data, "linear") for data in (parts, frame))
    pd.testing.assert_frame_equal(ours.to_frame().compute(), theirs.to_frame())
    pd.testing.assert_frame_equal(ours.cells, theirs.cells)
    pd.testing.assert_frame_equal(ours.totals("year"), theirs.totals("year"))


def test_every_entry_takes_a_dask_frame():
    frame = table()
    parts = dd.from_pandas(frame, 3)
    for call in (
        lambda data: Imputer("linear").fit(data).transform(data),
        lambda data: Imputer("linear").fit(data).sample(data, 2)[1],
        lambda data: kerasimpute.impute(data, "linear"),
        lambda data: kerasimpute.impute(data, "linear", resample="7d"),
    ):
        pd.testing.assert_frame_equal(call(parts).compute(), call(frame))
    totals = [kerasimpute.totals(data, "year", method="linear") for data in (parts, frame)]
    pd.testing.assert_frame_equal(*totals)


def test_only_a_few_partitions_are_in_memory_at_once():
    frame, made, alive = table(), [], []

    def read(start):
        made.append(weakref.ref(rows := frame.iloc[start : start + 20].copy()))
        alive.append(sum(one() is not None for one in made))
        return rows

    parts = dd.from_map(read, range(0, len(frame), 20), meta=frame[:0], enforce_metadata=False)
    fitted(frame).transform(parts)
    assert 1 < max(alive) <= 2 * PARTITIONS_AT_ONCE < parts.npartitions


def test_a_partition_that_changes_is_refused_and_never_filled_in_the_wrong_rows(tmp_path):
    frame = table()
    frame.to_pickle(path := tmp_path / "rows")
    lazy = fitted(frame).transform(dd.from_map(pd.read_pickle, [path], meta=frame[:0]))
    frame[::-1].to_pickle(path)
    with pytest.raises(DataError, match="another order"):
        lazy.compute()


def test_a_partition_with_no_cell_in_a_column_takes_the_type_of_the_others():
    frame = hourly(a=pd.Series([None] * 4 + [1.5, 2.5, None, 4.5], dtype=object))
    filled = kerasimpute.impute(dd.from_pandas(frame, 2), "linear").compute()
    pd.testing.assert_frame_equal(filled, kerasimpute.impute(frame, "linear"))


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
            names[name].to_parquet(tmp_path / "in" / name, index=False)
    imputer = fitted(frame, series="site")

    counts = imputer.fill_folder(tmp_path / "in", tmp_path / "out")

    expected = imputer.set_params(add_rows=True).transform(frame)
    assert len(expected) == len(frame) + 15
    for site, rows in expected.groupby("site"):
        own = [tmp_path / "out" / name for name in names if name.startswith(f"site={site}/")]
        written = [pd.read_parquet(path, partitioning=None) for path in own]
        pd.testing.assert_frame_equal(
            pd.concat(written, ignore_index=True), rows.drop(columns="site").reset_index(drop=True)
        )
    assert counts.filled["a"] == frame["a"].isna().sum() + 15


def test_an_empty_file_gains_the_new_columns_too(tmp_path):
    (tmp_path / "in").mkdir()
    table()[:0].to_parquet(tmp_path / "in/0.parquet", index=False)
    table().to_parquet(tmp_path / "in/1.parquet", index=False)
    fitted(table(), flags=True).fill_folder(tmp_path / "in", tmp_path / "out")
    assert pd.read_parquet(tmp_path / "out")["a_filled"].sum() == table()["a"].isna().sum() + 15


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
    with pytest.raises(DataError, match="among the inputs"):
        imputer.fill_folder(source, source)
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/1.parquet").write_text("an earlier result")
    with pytest.raises(DataError, match="in the way"):
        imputer.fill_folder(source, tmp_path / "taken")
    assert (tmp_path / "taken/1.parquet").read_text() == "an earlier result"
    imputer.model_.infer = lambda *_: 1 / 0
    with pytest.raises(ZeroDivisionError):
        imputer.fill_folder(source, tmp_path / "out")
    (source / "2.parquet").write_text("torn")
    with pytest.raises(DataError, match=r"2\.parquet"):
        imputer.fill_folder(source, tmp_path / "out")
    assert sorted(tmp_path.iterdir()) == [source, tmp_path / "taken"]
