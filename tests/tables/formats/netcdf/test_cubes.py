import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import kerasimpute

pytestmark = pytest.mark.filterwarnings("ignore:numpy.ndarray size changed")


def cube(**sizes):
    """Straight lines along time, each at its own level, whole and with gaps."""
    levels = xr.DataArray(
        10.0 * np.arange(np.prod([*sizes.values()])).reshape([*sizes.values()]), dims=sizes
    )
    times = xr.DataArray(np.arange(8.0), {"when": pd.date_range("2024", periods=8)})
    whole = (levels + times + 0.5).astype("f4").rename("temp").assign_attrs(units="K")
    return whole, whole.where(~times.isin([2, 3]))


@pytest.mark.parametrize("sizes", [{"site": 3}, {"lat": 2, "lon": 3}, {"lat": 12, "lon": 11}])
@pytest.mark.parametrize("turn", [False, True])
def test_an_array_is_filled_along_its_time(sizes, turn):
    whole, gappy = (one.T if turn else one for one in cube(**sizes))
    empty = dict.fromkeys(sizes, 0)
    whole[empty] = gappy[empty] = np.nan
    filled = kerasimpute.impute(gappy, "linear")
    xr.testing.assert_identical(filled, whole)
    assert filled.dtype == "f4"
    assert gappy.isnull().sum() > whole.isnull().sum()


def test_a_dataset_keeps_all_else_and_gains_flags():
    whole, gappy = cube(site=2)
    data = xr.Dataset(
        {"temp": gappy, "rain": gappy[0], "height": ("site", [3, 4])}, attrs={"by": "us"}
    )
    filled = kerasimpute.Imputer("linear", flags=True, columns="temp").fit(data).transform(data)
    xr.testing.assert_identical(filled.drop_vars("temp_filled"), data.assign(temp=whole))
    assert (filled["temp_filled"] == gappy.isnull()).all()
    assert kerasimpute.describe(gappy, series="site").table.readings == ("temp",)


def test_the_time_may_have_to_be_named():
    whole, gappy = (one.drop_vars("when").rename(when="k") for one in cube(site=2))
    with pytest.raises(kerasimpute.DataError, match="time='k'"):
        kerasimpute.impute(gappy)
    xr.testing.assert_identical(kerasimpute.impute(gappy, "linear", time="k"), whole)


@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_a_netcdf_file_keeps_its_attributes_and_packing(tmp_path, format):
    whole, gappy = cube(site=2)
    packing = {
        "temp": {"dtype": "i2", "scale_factor": 0.5, "add_offset": 3.0, "_FillValue": -32768}
    }
    gappy.to_dataset().assign_attrs(title="mast").to_netcdf(
        tmp_path / "in.nc", format=format, encoding=packing
    )
    kerasimpute.impute(
        tmp_path / "in.nc", "linear", interval=0.9, flags=True, output=tmp_path / "out.nc"
    )
    with netCDF4.Dataset(tmp_path / "out.nc") as file:
        assert (file.title, file.data_model, file["temp"].dtype) == ("mast", format, "i2")
        assert (file["temp"].units, file["temp_lower"].units) == ("K", "K")
        np.testing.assert_array_equal(file["temp"][:], whole)
        np.testing.assert_array_equal(file["temp_filled"][:], gappy.isnull())
    xr.testing.assert_allclose(kerasimpute.impute(tmp_path / "in.nc", "linear")["temp"], whole)
