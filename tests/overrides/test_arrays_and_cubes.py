"""The owner's settings on data that has no columns of text."""

import numpy as np
import pandas as pd
import pytest
import xarray

import kerasimpute

TIMES = pd.date_range("2024-05-01", periods=40, freq="h", name="time")
SETTINGS = {"flags": True, "reasons": True, "interval": 0.9, "gap_lengths": True}


def cube():
    temp = np.random.default_rng(0).normal(size=(2, 40)).cumsum(axis=1)
    temp[0, 10:13] = temp[1, 20:22] = np.nan
    return xarray.Dataset({"temp": (("depth", "time"), temp)}, {"time": TIMES, "depth": [1, 5]})


@pytest.fixture(params=["xarray", "NETCDF4", "NETCDF3_CLASSIC"])
def filled(request, tmp_path):
    """A function that fills a Dataset, in memory or through a file."""

    def fill(data, method, **settings):
        if request.param == "xarray":
            return kerasimpute.impute(data, method, **settings)
        data.to_netcdf(tmp_path / "in.nc", format=request.param)
        kerasimpute.impute(tmp_path / "in.nc", method, output=tmp_path / "out.nc", **settings)
        return xarray.load_dataset(tmp_path / "out.nc")

    return fill


def reasons_of(data):
    return np.array(data["temp_reason"].flag_meanings.split())[data["temp_reason"]]


def test_reasons_are_cf_flags(filled):
    log = pd.DataFrame([["temp 5", TIMES[3], TIMES[3], "iced up"]])
    log.columns = ["column", "start", "end", "reason"]
    reasons = reasons_of(filled(cube(), "linear", reasons=True, exclude=log))
    assert reasons[0, 9:11].tolist() == ["reading", "gap_filled_by_linear"]
    assert reasons[1, 3] == "excluded_iced_up_filled_by_linear"


def test_a_flagged_cube_keeps_its_fills_and_gains_new_ones(filled):
    first = filled(cube(), "last", **SETTINGS)
    later = first.copy(deep=True)
    later["temp"][1, 30] = np.nan
    second = filled(later, "linear", **SETTINGS)
    assert list(second) == list(first)
    xarray.testing.assert_equal(second["temp"][0], first["temp"][0])
    assert second["temp"].values[1, 30] == pytest.approx(first["temp"].values[1, [29, 31]].mean())
    assert second["temp_filled"].sum() == 6
    assert reasons_of(second)[[0, 1], [10, 30]].tolist() == [
        "gap_filled_by_last",
        "gap_filled_by_linear",
    ]


def test_a_cube_can_be_the_previous_output():
    first = kerasimpute.impute(cube(), "last", flags=True)
    xarray.testing.assert_equal(kerasimpute.impute(cube(), "linear", previous=first), first)


def test_what_cannot_be_given_back_is_refused():
    with pytest.raises(kerasimpute.DataError, match="reindex"):
        kerasimpute.impute(cube(), "linear", end="2024-05-04")
    with pytest.raises(kerasimpute.DataError, match="use a DataFrame"):
        kerasimpute.impute(cube()["temp"].values.T, "linear", reasons=True)


def test_a_frame_is_padded_without_being_asked_twice():
    frame = pd.DataFrame({"a": np.arange(40) / 7}, TIMES)
    assert len(kerasimpute.impute(frame, "linear", end="2024-05-02 23:00")) == 48
