import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pandas.testing import assert_frame_equal


def parquet(table):
    pq.write_table(table, out := io.BytesIO())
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
