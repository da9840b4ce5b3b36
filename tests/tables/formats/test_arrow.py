from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kerasimpute

WHOLE = pl.DataFrame(
    {
        "time": pl.datetime_range(
            datetime(2024, 5, 1), datetime(2024, 5, 1, 5), "1h", eager=True, time_zone="Europe/Oslo"
        ),
        "site": pl.Series(["A"] * 6, dtype=pl.Enum(["B", "A"])),
        "note": "mast",
        "level": pl.Series([1.5, 2.5, 3.5, 4.5, 5.5, 6.5], dtype=pl.Float32),
        "people": pl.Series([10, 20, 30, 40, 50, 60], dtype=pl.Int16),
    }
)
GAPPY = WHOLE.with_columns(
    pl.col("level").replace(2.5, float("nan")), pl.col("people").replace(30, None)
)


@pytest.mark.parametrize("kind", [pl.DataFrame.clone, pl.DataFrame.lazy, pl.DataFrame.to_arrow])
def test_a_frame_comes_back_in_its_own_library_and_types(kind):
    for filled in (
        kerasimpute.impute(kind(GAPPY), "linear"),
        kerasimpute.Imputer("linear", add_rows=True)
        .fit(kind(GAPPY))
        .transform(kind(GAPPY[[0, 1, 2, 3, 5]])),
    ):
        assert type(filled) is type(kind(GAPPY))
        assert_frame_equal(
            pl.LazyFrame(filled) if kind is pl.DataFrame.to_arrow else filled.lazy(), WHOLE.lazy()
        )


def test_long_form_a_series_and_a_new_step():
    long = WHOLE.unpivot(["level", "people"], index="time")
    assert_frame_equal(kerasimpute.impute(long.filter(pl.col("value") != 30), "linear"), long)
    assert kerasimpute.impute(GAPPY["people"], "linear").equals(WHOLE["people"])
    assert kerasimpute.impute(long, "linear", resample="2h")["people"].to_list() == [15, 35, 55]


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Santiago", "+01:00"])
def test_days_added_across_a_change_of_clocks_keep_their_hour(zone):
    days = pd.date_range("2024-03-10 06:00", periods=40, freq="D", tz=zone, name="time")
    frame = pd.DataFrame({"a": np.sin(np.arange(40))}, days).drop(days[20:30])
    filled = kerasimpute.impute(frame, method="linear", add_rows=True)
    assert filled.index.tolist() == days.tolist()
