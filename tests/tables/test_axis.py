import pandas as pd
import pytest

from kerasimpute.tables import ReadOptions, read_table

HOURS = pd.date_range("2024-03-30", periods=48, freq="h")


@pytest.mark.parametrize(
    ("times", "options", "label"),
    [
        (HOURS, {}, "no zone given"),
        (HOURS, {"timezone": "Asia/Tokyo"}, "Asia/Tokyo"),
        (HOURS.tz_localize("UTC"), {}, "UTC"),
        (HOURS.tz_localize("-03:30"), {}, "UTC-03:30"),
        (HOURS.tz_localize("UTC").tz_convert("Europe/Berlin"), {}, "UTC+01:00 or UTC+02:00"),
    ],
)
def test_dates_name_their_zone(times, options, label):
    frame = pd.DataFrame({"time": times.astype(str), "level": [1.5, 2.5, 0.5] * 16})
    assert read_table(frame, ReadOptions(**options)).time_axis().label == label


def test_numbers_are_the_tables_own_in_each_series_with_those_of_absent_rows():
    frame = pd.DataFrame({"site": [*"aaaabbb"], "day": [0, 2, 6, 8, 4, 6, 8], "level": 1.5})
    axis = read_table(frame, ReadOptions(series="site", time=("day",))).time_axis()
    assert (axis.label, axis.values[:].tolist()) == ("day", [0, 2, 4, 6, 8, 4, 6, 8])
