import io
import uuid
from datetime import time

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from kerasimpute.errors import DataError
from kerasimpute.tables import Fills, ReadOptions, read_table

HOURS = pd.date_range("2024-10-27", periods=5, freq="h", tz="Europe/Berlin", name="when")


@pytest.fixture
def filled(linear):
    def filled(data, flags=False, added_rows=False, **options):
        table = read_table(data, ReadOptions(**options))
        return table.to_frame(linear(table), flags, added_rows)

    return filled


def test_everything_but_the_gaps_comes_back_as_given(filled):
    def frame(middle):
        return pd.DataFrame(
            {
                "single": np.array([1, middle, 3], "float32"),
                7: pd.array([1, middle, 3], "Int64"),
                "coded": np.array([1, middle or -9999, 3], "int16"),
                "mixed": [1.0, middle or "NA", 3.0],
                "text": ["1", str(middle or ""), "3"],
                "kind": pd.Categorical(["x", None, "y"]),
                "flag": [True, False, True],
                "lists": [[1], [], [2]],
            },
            index=["c", "c", "a"],
        ).astype({"mixed": object})

    given = frame(None)
    assert_frame_equal(filled(given), frame(2))
    assert_frame_equal(given, frame(None))


def test_floats_are_not_rounded(filled):
    assert filled(pd.DataFrame({"a": [0, np.nan, np.nan, 1]})).a[1] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    "index",
    [
        HOURS,
        pd.timedelta_range(0, periods=5, freq="10ms"),
        pd.period_range("2024-01", periods=5, freq="M"),
        pd.period_range("2024-01-01", periods=5, freq="W"),
        pd.Index(pd.date_range("2024-01-01", periods=5).date),
        pd.Index(HOURS, dtype=pd.ArrowDtype(pa.timestamp("ns", "Europe/Berlin"))),
        pd.Index(pd.date_range("2024-01-01", periods=5).date, dtype="date32[pyarrow]"),
        pd.CategoricalIndex(HOURS),
        pd.date_range("2024-01-01 00:00:00.000000123", periods=5, freq="250ns"),
        pd.Index([time(hour) for hour in range(5)], name="time"),
        pd.Index(range(5), name="step"),
        pd.MultiIndex.from_product([["A"], HOURS], names=["site", "when"]),
    ],
)
def test_absent_rows_count_as_time_and_are_shown_on_request(filled, index):
    whole = pd.DataFrame({"a": [0.5, 1.5, 2.5, 3.5, 4.5], "name": "x"}, index)
    given = whole.iloc[[0, 1, 2, 4]].copy()
    given.iloc[2, 0] = np.nan
    assert_frame_equal(filled(given), whole.iloc[[0, 1, 2, 4]])
    assert_frame_equal(filled(given, added_rows=True), whole, check_freq=False)


def test_time_and_series_may_be_columns(filled):
    whole = pd.DataFrame({"when": HOURS.repeat(2), "site": [1, 2] * 5, "a": np.arange(10) / 2})
    result = filled(whole.drop(5), flags=True, added_rows=True, series="site")
    assert_frame_equal(result, whole.assign(a_filled=whole.index == 5))


@pytest.mark.parametrize("shape", [(6,), (6, 1), (2, 3, 1)])
def test_an_array_comes_back_in_its_shape(filled, shape):
    result = filled(np.array([1, 2, np.nan, 4, 5, 6], "float32").reshape(shape))
    assert (result.shape, result.dtype) == (shape, "float32")
    assert result.flat[2] == (2 if len(shape) == 3 else 3)


def test_an_arrays_columns_are_a_models_by_position():
    assert read_table(np.ones((3, 2)), model_columns=("b", "a")).panel.columns == ("b", "a")
    with pytest.raises(DataError, match="2 columns, but the model has 1"):
        read_table(np.ones((3, 2)), model_columns=("a",))


@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame(),
        pd.DataFrame({"a": ["x"]}),
        np.empty((0, 2)),
        np.array([["x"]]),
        np.ones([1] * 4),
    ],
)
def test_what_is_no_table_is_refused(data):
    with pytest.raises(DataError):
        read_table(data)


CARRIED = {
    "id": pd.Series(2**60 + np.arange(6) ** 2),
    "serial id": pd.Series(2**63 + np.arange(6, dtype="uint64") ** 2),
    "huge id": pd.Series([10**30 + at**2 for at in range(6)]),
    "bins": pd.Series(pd.cut(np.arange(6), 3)),
    "spans": pd.Series(pd.interval_range(0.0, 6.0)),
    "ordered": pd.Series(pd.Categorical([*"zazaaz"], [*"zma"], ordered=True)),
    "sparse": pd.Series([0, 0, 1.5, 0, 0, 2.5], dtype=pd.SparseDtype(float, 0)),
    "sparse words": pd.Series([*"xxyzvw"], dtype=pd.SparseDtype(object, "x")),
    "complex": pd.Series(np.arange(6) * 1j),
    "objects": pd.Series([{"a": 1}, [2], (3,), object(), b"\xff", None]),
    "bytes": pd.Series([b"\xff", b"a"] * 3),
    "uuid": pd.Series([uuid.UUID(int=2**128 - 1 - at) for at in range(6)]),
    "arrow": pd.Series([*"uvwxyz"], dtype=pd.ArrowDtype(pa.large_string())),
    "lists": pd.Series([[1], []] * 3, dtype=pd.ArrowDtype(pa.list_(pa.int8()))),
    "wait": pd.Series(pd.to_timedelta([1, 5, 2, 7, 3, 3])),
    "quarter": pd.Series(pd.period_range("2020Q1", periods=2, freq="Q").repeat(3)),
}


@pytest.mark.parametrize("rows", [[0, 1, 2, 4, 5], [0] * 5])
@pytest.mark.parametrize("name", CARRIED)
def test_every_type_is_carried(filled, name, rows):
    index = pd.date_range("2024-01-01", periods=6, freq="h").delete(3)
    given = pd.DataFrame({"a": [0.5, None, 2.5, 4.5, 5.5]}, index)
    given[name] = CARRIED[name].iloc[rows].set_axis(index)
    assert_series_equal(filled(given)[name], given[name], check_exact=True)
    longer = filled(given, added_rows=True)
    assert longer["a"].tolist() == [at + 0.5 for at in range(6)]
    kept = longer[name].drop(longer.index[3])
    assert kept.tolist() == given[name].tolist()
    assert str(kept.dtype).lower() == str(given[name].dtype).lower()
    if isinstance(kept.dtype, pd.CategoricalDtype):
        assert kept.cat.categories.equals(given[name].cat.categories)


@pytest.mark.parametrize(
    "kind", ["int16", "Int64", "float16", "Sparse[float]", "Sparse[int]", "float[pyarrow]", "str"]
)
def test_a_reading_keeps_its_type_when_rows_are_added(filled, kind):
    whole = pd.DataFrame({"a": pd.Series([2, 4, 6, 8, 10]).astype(kind).array}, HOURS)
    assert_frame_equal(filled(whole.iloc[[0, 1, 2, 4]], added_rows=True), whole, check_freq=False)


def test_columns_on_two_levels_take_flags(filled):
    result = filled(pd.DataFrame({("mast", "a"): [1.5, None, 2.5]}), flags=True)
    assert result.columns.nlevels == 2
    assert result.to_numpy().tolist() == [[1.5, False], [2.0, True], [2.5, False]]


def test_arrows_views_are_carried(filled):
    words = pd.arrays.ArrowExtensionArray(pa.array([*"wxyz"], pa.string_view()))
    given = pd.DataFrame({"a": [0.5, 1.5, 2.5, 4.5], "word": words}, HOURS.delete(3))
    assert filled(given)["word"].dtype == words.dtype
    assert filled(given, added_rows=True)["word"].tolist() == [*"wxy", pd.NA, "z"]


@pytest.mark.parametrize(
    "cells",
    [
        pd.Categorical(["on"] * 3 + ["off"] * 3, ["on", "idle", "off"], ordered=True),
        pd.array(["on"] * 3 + ["off"] * 3, "str"),
        pd.array([True] * 3 + [False] * 3, "boolean"),
        np.array([True] * 3 + [False] * 3, object),
        pd.array([f"{share}%" for share in range(40, 52, 2)], "str"),
        np.array([4.5, 3.5, 2.5, 1.5, 0.5, "<0.05"], object),
    ],
)
def test_words_and_units_are_filled_in_their_own_type(filled, fill, cells):
    whole = pd.DataFrame({"a": np.arange(6) + 0.5, "b": cells})
    given = whole.assign(b=whole["b"].mask(whole.index == 1))
    assert_frame_equal(filled(given), whole)
    if "<0.05" not in list(cells):  # Parquet has no mixed columns
        result, expected = (io.BytesIO(at) for at in (fill(given.to_parquet()), whole.to_parquet()))
        assert_frame_equal(pd.read_parquet(result), pd.read_parquet(expected))


def test_a_models_absent_column_of_words_comes_as_words():
    options = ReadOptions(labels={"pump": ("off", "on")})
    table = read_table(pd.DataFrame({"a": [1.5, 2.5]}), options, ("a", "pump"))
    result = table.to_frame(Fills(np.array([[1.5, np.nan], [2.5, 1]])))
    assert_series_equal(result["pump"], pd.Series([None, "on"], name="pump", dtype="str"))


def test_a_part_of_a_second_time_is_written_even_if_it_never_changes(filled):
    times = pd.date_range("2024-02-01 22:00", periods=6, freq="h").delete(3)
    parts = {part: getattr(times, part) for part in ("year", "month", "day", "hour")}
    result = filled(pd.DataFrame({**parts, "level": 1.5, "time": times}), added_rows=True)
    assert result.iloc[3, :4].tolist() == [2024, 2, 2, 1]
