import io
import struct
from datetime import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

from kerasimpute.errors import DataError
from kerasimpute.tables import ReadOptions, read_table
from kerasimpute.tables.formats import parquet as parquet_format


def parquet(table, **options):
    pq.write_table(table, out := io.BytesIO(), **options)
    return out.getvalue()


def test_the_schema_and_the_other_cells_are_kept(fill):
    def table(middle):
        return pa.table(
            {
                "day": pa.array([1, 2, 3], pa.date32()),
                "single": pa.array([1, middle, 3], pa.float32()),
                "count": pa.array([1, middle or -9999, 3], pa.int16()),
                "money": [Decimal("1.00"), middle and Decimal(middle), Decimal("3.00")],
                "text": pa.array(["1", str(middle or "NA"), "3"], pa.large_string()),
                "site": pa.array(["x", None, "y"]).dictionary_encode(),
                "lists": [[1], [], None],
                "bytes": [b"\xff", b"", None],
            }
        )

    assert pq.read_table(io.BytesIO(fill(parquet(table(None))))).equals(table(2))


def test_absent_rows_and_flags_suit_pandas(fill):
    times = pd.date_range("2024-01-01", periods=5, freq="h", tz="UTC", name="time")
    whole = pd.DataFrame({"a": np.arange(5) / 2, "site": pd.Categorical(["x"] * 5)}, times)
    result = pd.read_parquet(io.BytesIO(fill(whole.drop(times[3]).to_parquet(), flags=True)))
    assert_frame_equal(result, whole.assign(a_filled=times == times[3]), check_freq=False)


def test_pandas_own_index_is_no_reading(read):
    frame = pd.DataFrame({"a": [1.5, None, 2.5]}, index=[4, 9, 70])
    assert read(frame.to_parquet()).panel.columns == ("a",)


def cycle(values, kind=None):
    return pa.array(values, kind).take(np.arange(6) % len(values))


UUIDS = cycle([bytes([255 - at]) * 16 for at in range(3)], pa.binary(16))
CARRIED = {
    "ordered": pa.array(pd.Categorical([*"zazaaz"], [*"zma"], ordered=True)),
    "id": cycle([2**60 + 1, 2**60 + 2, 2**60 + 7]),
    "uuid": pa.uuid().wrap_array(UUIDS),
    "fixed": UUIDS,
    "json": pa.json_().wrap_array(cycle(["{}", "[]"])),
    "view": pa.array([*"xyzxyz"], pa.string_view()),
    "bytes_view": pa.array([b"\xff", b"b"] * 3, pa.binary_view()),
    "views": pa.array([["x"], []] * 3, pa.list_(pa.string_view())),
    "large": cycle([b"\xff", b"b"], pa.large_binary()),
    "nothing": pa.nulls(6),
    "struct": cycle([{"x": 1, "y": [2.5]}, None]),
    "map": cycle([[("k", 1)], []], pa.map_(pa.string(), pa.int8())),
    "pair": cycle([[1, 2], [3, 4]], pa.list_(pa.int8(), 2)),
    "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((6, 2, 2))),
    "clock": cycle([1, 5], pa.time64("ns")),
    "wait": cycle([1, 5], pa.duration("ns")),
    "bins": pa.array(pd.interval_range(0, 6).array),
}


@pytest.mark.parametrize("rows", [[0, 1, 2, 3, 4, 5], [0, 1, 2, 4, 5], [0] * 6])
@pytest.mark.parametrize("name", CARRIED)
def test_every_type_is_carried(fill, name, rows):
    times = pd.date_range("2024-01-01", periods=6, freq="h")
    places = rows if any(rows) else [0, 1, 2, 4, 5, 6]
    cells = pa.concat_arrays([CARRIED[name][at : at + 1] for at in rows])
    values = pa.array([None if at == 1 else at + 0.5 for at in places])
    data = parquet(
        pa.table({"time": times[0] + pd.to_timedelta(places, "h"), "a": values, name: cells})
    )
    given, result = (pq.read_table(io.BytesIO(content)) for content in (data, fill(data)))
    assert result.schema.equals(given.schema, check_metadata=True)
    assert result["a"].to_pylist() == [at + 0.5 for at in range(places[-1] + 1)]
    carried = pa.concat_tables([result[at : at + 1] for at in places])[name]
    assert carried.equals(given[name])


def test_codecs_row_groups_and_metadata_are_kept(fill):
    table = pa.table({"step": [0, 1, 2, 4, 5], "a": [0.5, None, 2.5, 4.5, 5.5], "l": [[1]] * 5})
    table = table.cast(table.schema.set(0, pa.field("step", pa.int64(), False, {"unit": "s"})))
    codecs = {"step": "ZSTD", "a": "LZ4", "l.list.element": "GZIP"}
    with pq.ParquetWriter(out := io.BytesIO(), table.schema, compression=codecs) as writer:
        writer.write_table(table, row_group_size=3)
        writer.add_key_value_metadata({"site": "A"})
    given, result = (
        pq.ParquetFile(io.BytesIO(at)) for at in (out.getvalue(), fill(out.getvalue()))
    )
    assert result.schema_arrow.equals(given.schema_arrow, check_metadata=True)
    assert result.metadata.metadata[b"site"] == b"A"
    groups = [result.metadata.row_group(at) for at in range(result.num_row_groups)]
    assert [group.num_rows for group in groups] == [4, 2]
    assert [groups[1].column(at).compression for at in range(3)] == [*codecs.values()]


def test_pandas_reads_periods_and_large_integers_back(fill):
    months = pd.period_range("2024-01", periods=6, freq="M", name="month")
    whole = pd.DataFrame({"a": np.arange(6) + 0.5, "id": 2**60 + np.arange(6) ** 2}, months)
    whole["grade"] = pd.Categorical(["z", "a", "z", None, "z", "a"], [*"zma"], ordered=True)
    result = pd.read_parquet(io.BytesIO(fill(whole.drop(months[3]).to_parquet())))
    whole["id"] = whole["id"].astype("Int64").mask(months == months[3])
    assert_frame_equal(result, whole)


@pytest.mark.parametrize("seed", range(10))
def test_a_result_differs_only_in_gaps_and_added_rows(fill, seed):
    random = np.random.default_rng(seed)
    sites = pd.Categorical(["x", "y"] * 30, ["y", "w", "x"], ordered=True)
    whole = pd.DataFrame({"step": np.arange(60) // 2, "site": sites, "a": random.normal(size=60)})
    whole["note"] = random.choice([*"pqrstu"], 60)
    whole.loc[2:, "a"] = whole["a"][2:].mask(random.random(58) < 0.2)
    given = whole.drop(random.choice(np.arange(4, 56), 5, replace=False))
    data = given.to_parquet(index=False, row_group_size=int(random.integers(3, 40)))
    result = pd.read_parquet(io.BytesIO(fill(data, series="site")))
    result = result.sort_values(["step", "site"], ascending=[True, False], ignore_index=True)
    assert_frame_equal(result[["step", "site"]], whole[["step", "site"]])
    assert result["a"].notna().all()
    assert_frame_equal(result.loc[given.index].where(given.notna()), given)


def hourly(**columns):
    """A table with a gap and an absent row."""
    times = pa.array([datetime(2024, 1, 1, at) for at in (0, 1, 2, 4, 5)])
    return pa.table({"time": times, "a": [0.5, None, 2.5, 4.5, 5.5], **columns})


INT96 = {"use_deprecated_int96_timestamps": True, "store_schema": False}


@pytest.mark.parametrize("far", [datetime(9999, 12, 31, 23, 59, 59, 999999), datetime(1, 1, 1)])
@pytest.mark.parametrize("nest", [lambda date: date, lambda date: {"dates": [date]}])
def test_int96_dates_outside_the_range_of_nanoseconds_are_kept(fill, far, nest):
    dates = [nest(far), nest(datetime(2024, 5, 1)), None, nest(far), nest(far)]
    filled = fill(parquet(hourly(valid_to=dates), **INT96))
    result = pq.ParquetFile(io.BytesIO(filled), coerce_int96_timestamp_unit="us")
    assert result.read()["valid_to"].to_pylist() == [*dates[:3], None, *dates[3:]]
    assert result.schema.column(2).physical_type == "INT96"


def test_int96_with_a_negative_time_of_day_is_kept(fill):
    """Older Arrow stores noon on 1960-05-01 as twelve hours before the next day."""
    born = [datetime(1960, 5, 1, 12), *(datetime(2000, 1, day) for day in (9, 3, 7, 5))]
    data = parquet(hourly(born=born), compression="none", **INT96)
    noon, julian_day = 12 * 3600 * 10**9, 2437056
    usual = struct.pack("<qi", noon, julian_day)
    assert usual in data
    filled = fill(data.replace(usual, struct.pack("<qi", -noon, julian_day + 1)))
    assert pq.read_table(io.BytesIO(filled))["born"].drop_null().to_pylist() == born


def test_int96_nanoseconds_are_kept_or_refused_by_name(fill):
    stamps = pa.array([1, 22, 333, 4, 55], pa.timestamp("ns"))
    result = pq.read_table(io.BytesIO(fill(parquet(hourly(seen=stamps), **INT96))))
    assert result["seen"].drop_null().equals(pa.chunked_array([stamps]))
    both = hourly(seen=stamps, valid_to=[datetime(9999, 12, 31)] * 5)
    with pytest.raises(DataError, match=r"valid_to has a date outside .* seen has nanoseconds"):
        fill(parquet(both, **INT96))


@pytest.mark.parametrize(
    ("index", "expected"),
    [([0, 1, 2, 4, 5], [0, 1, 2, 3, 4, 5]), ([0, 1, 2, 3, 9], [0, 1, 2, 10, 3, 9])],
)
def test_added_rows_get_unused_numbers_in_a_stored_index(fill, index, expected):
    result = pd.read_parquet(io.BytesIO(fill(hourly().to_pandas().set_axis(index).to_parquet())))
    assert (result.index.tolist(), result.index.dtype) == (expected, np.int64)


def test_nan_in_a_carried_column_is_no_change(fill):
    lists = [[np.nan, 1.5], None, [], [None], [2.5]]
    result = pq.read_table(io.BytesIO(fill(parquet(hourly(lists=lists)))))
    assert str(result["lists"].to_pylist()) == str([*lists[:3], None, *lists[3:]])


def with_cell(name, row, value):
    def sabotage(batch):
        cells = batch[name].to_pylist()
        cells[row] = value
        column = batch.schema.get_field_index(name)
        return batch.set_column(column, name, pa.array(cells, batch[name].type))

    return sabotage


@pytest.mark.parametrize(
    ("sabotage", "place"),
    [
        (with_cell("a", 4, np.nextafter(4.5, 5)), "the column a"),
        (with_cell("a", 0, None), "the column a"),
        (with_cell("time", 5, datetime(2024, 1, 1, 6)), "the column time"),
        (with_cell("lists", 0, [1, 3]), "the column lists"),
        (lambda batch: batch[:-1], "its number of rows"),
        (lambda batch: batch.take([0, 1, 3, 2, 4, 5]), "the column time"),
    ],
)
def test_a_writer_that_changes_more_than_gaps_is_stopped(
    linear, monkeypatch, tmp_path, sabotage, place
):
    sound = parquet_format.patched_batch
    monkeypatch.setattr(parquet_format, "patched_batch", lambda *given: sabotage(sound(*given)))
    (folder := tmp_path / "in").mkdir()
    path, earlier = folder / "a.parquet", tmp_path / "out.parquet"
    path.write_bytes(parquet(hourly(lists=[[1, 2], [], None, [3], [4]])))
    earlier.write_bytes(b"earlier")
    table, several = (read_table(source, ReadOptions()) for source in (path, folder))
    stream, fills = io.BytesIO(), linear(table)
    for write in (
        lambda: table.save(fills, earlier),
        lambda: table.write(fills, stream),
        lambda: several.save(fills, tmp_path / "filled"),
    ):
        with pytest.raises(DataError, match=f"in {place}, so nothing was written"):
            write()
    assert (earlier.read_bytes(), stream.getvalue()) == (b"earlier", b"")
    assert sorted(tmp_path.iterdir()) == [folder, earlier]


def test_a_date_that_wraps_around_as_it_is_read_is_noticed(read, linear):
    table = read(
        parquet(hourly(valid_to=[datetime(9999, 12, at) for at in (1, 9, 3, 7, 5)]), **INT96)
    )
    table.source._unit = "ns"
    with table.source._file() as file:
        table.source._schema = file.schema_arrow
    with pytest.raises(DataError, match="nothing was written"):
        table.write(linear(table), io.BytesIO())
