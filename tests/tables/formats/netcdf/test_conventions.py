"""What a NetCDF file declares is honoured, in the file and in the Dataset that xarray reads."""

import netCDF4
import numpy as np
import pytest
import xarray as xr

import kerasimpute
from kerasimpute import DataError
from kerasimpute.tables.formats.netcdf.file import NetcdfSource
from kerasimpute.tables.formats.netcdf.packing import Packing

pytestmark = pytest.mark.filterwarnings(
    "ignore:numpy.ndarray size changed", "ignore:Unable to decode time axis"
)

HOURS = {"units": "hours since 2020-01-01"}
GAP = np.nan


def put(file, name, dims, cells, kind="f8", options=None, **attributes):
    """Store these cells as they are."""
    cells, dims = np.array(cells, kind), dims.split()
    for dim, size in zip(dims, cells.shape, strict=True):
        if dim not in file.dimensions:
            file.createDimension(dim, size)
    fill = attributes.pop("_FillValue", None)
    variable = file.createVariable(name, kind, dims, fill_value=fill, **options or {})
    variable[...] = cells
    variable.setncatts(attributes)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "in.nc"


def series(path, cells, kind="f8", format="NETCDF4", times=None, clock=HOURS, **attributes):
    with netCDF4.Dataset(path, "w", format=format) as file:
        put(file, "time", "time", range(len(cells)) if times is None else times, **clock)
        put(file, "x", "time", cells, kind, **attributes)


def filled(path, name="x", **settings):
    """The variable as netCDF4 reads it from the output. The returned Dataset must agree."""
    result = kerasimpute.run(path, method="linear", **settings)
    result.save(path.with_name("out.nc"))
    with netCDF4.Dataset(path.with_name("out.nc")) as file:
        values = np.ma.filled(file[name][:].astype(float), np.nan)
    np.testing.assert_allclose(result.to_frame()[name.split("/")[-1]], values, rtol=1e-6)
    return values


def check_both(path, expected, **settings):
    np.testing.assert_allclose(filled(path, **settings), expected, rtol=1e-6)
    in_memory = kerasimpute.impute(xr.load_dataset(path), "linear", **settings)
    np.testing.assert_allclose(in_memory["x"], expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("kind", "code", "attributes"),
    [
        ("f4", -5, {"valid_min": np.float32(0)}),
        ("f8", 77, {"valid_max": 50.0}),
        ("i2", 77, {"valid_range": np.array([0, 50], "i2")}),
        ("i2", 77, {"valid_range": np.array([0, 50], "i2"), "scale_factor": 0.1}),
        ("i2", -32767, {"scale_factor": np.float32(0.01), "add_offset": np.float32(273.15)}),
        ("i4", -(2**31) + 1, {}),
        ("f4", 7.7, {"missing_value": np.float32(7.7)}),
        ("i1", -1, {"_Unsigned": "true", "_FillValue": -1}),
    ],
)
def test_cells_that_cf_calls_missing_are_gaps(path, kind, code, attributes):
    series(path, [9, 2, 4, code, 8, 3], kind, **attributes)
    scale, offset = attributes.get("scale_factor", 1), attributes.get("add_offset", 0)
    check_both(path, np.array([9, 2, 4, 6, 8, 3]) * scale + offset)


def test_a_valid_range_in_unpacked_units_hides_no_reading(path):
    series(path, [10, 30, 900, 50], "i2", add_offset=200.0, valid_range=np.array([150, 350], "f4"))
    data = kerasimpute.impute(path, "linear")
    np.testing.assert_array_equal(data["x"], [210, 230, 240, 250])


def test_a_valid_range_that_the_readings_contradict_is_refused():
    kelvin = xr.DataArray([GAP, *np.arange(20.0)], dims="time", attrs={"valid_min": 200.0})
    with pytest.raises(DataError, match="outside its valid range"):
        kerasimpute.impute(kelvin, "linear")


@pytest.mark.parametrize("seed", range(20))
def test_a_stored_fill_is_the_nearest_value_that_is_not_missing(seed):
    rng = np.random.default_rng(seed)
    low, codes = rng.integers(-20, 0, dtype="i2"), rng.integers(-20, 20, 8, "i2")
    attributes = {"missing_value": codes, "valid_min": low, "valid_max": np.int16(15)}
    packing = Packing(xr.DataArray(codes, attrs=attributes | {"scale_factor": 0.5}))
    fills, free = rng.uniform(-15, 15, 200), np.setdiff1d(np.arange(low, 16), codes)
    nearest = free[np.abs(2 * fills[:, None] - free).argmin(axis=1)]
    np.testing.assert_array_equal(packing.cells(fills), nearest)


@pytest.mark.parametrize("kind", ["i2", "f4"])
def test_a_fill_does_not_land_on_the_fill_value(path, kind):
    series(path, [-2, -1, 0, 1, 2], kind, _FillValue=0)
    assert 0 < abs(filled(path)[2]) <= 1


@pytest.mark.parametrize(
    "declared",
    [
        {"least_significant_digit": 0},
        {"options": {"significant_digits": 3, "quantize_mode": "GranularBitRound"}},
        {"options": {"significant_digits": 3}},
        {"options": {"endian": "big"}, "kind": ">f8"},
    ],
)
def test_only_the_filled_cells_change(path, declared):
    cells = np.random.default_rng(0).normal(280, 1, 40)
    cells[[5, 30]] = -999
    series(path, cells, _FillValue=-999, **declared)
    with netCDF4.Dataset(path) as file:
        given = file["x"][:].filled(np.nan)
    kerasimpute.impute(path, "linear", output=path.with_name("out.nc"))
    with netCDF4.Dataset(path.with_name("out.nc")) as file:
        assert np.flatnonzero(file["x"][:] != given).tolist() == [5, 30]
        assert file["x"][5] == pytest.approx((given[4] + given[6]) / 2, abs=0.13)


@pytest.mark.parametrize("format", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA", "NETCDF4"])
@pytest.mark.parametrize("lost", [1, 400])
def test_a_truncated_file_is_refused(path, format, lost):
    series(path, [1, GAP, *range(100)], format=format)
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.raises(DataError, match="cut short"):
        kerasimpute.impute(path, "linear")


def test_a_place_where_a_variable_is_never_read_stays_empty():
    air = xr.DataArray(np.random.default_rng(0).normal(size=(6, 8, 8)), dims=["time", "y", "x"])
    sea = air.where(air.y > 3)
    sea[2, 6, 6] = GAP
    result = kerasimpute.run(xr.Dataset({"air": air, "sea": sea}), method="mean", flags=True)
    data = result.to_frame()
    assert data["sea"][:, :4].isnull().all()
    assert data["sea_filled"].sum() == result.columns["filled"].sum() == 1
    assert kerasimpute.impute(data, "mean", every_blank=True)["sea"].notnull().all()
    times = {"time": xr.date_range("2020", periods=6, freq="h")}
    data = xr.Dataset({"air": air, "sea": sea}, times)
    assert kerasimpute.impute(data, "mean", resample="2h")["sea"].isna().sum() == 3 * 32


def test_a_folder_keeps_its_mask_and_refuses_a_drifting_calendar(tmp_path):
    air = xr.DataArray(np.random.default_rng(0).normal(size=(60, 8, 8)), dims=["time", "y", "x"])
    data = xr.Dataset({"air": air, "sea": air.where(air.y > 3)})
    data["sea"][2, 6, 6] = GAP
    for calendar in ("standard", "360_day"):
        data["time"] = xr.date_range("2020-02-01", periods=60, calendar=calendar)
        (tmp_path / calendar).mkdir()
        data.isel(time=slice(40)).to_netcdf(tmp_path / calendar / "a.nc")
        data.isel(time=slice(42, None)).to_netcdf(tmp_path / calendar / "b.nc")
    result = kerasimpute.run(tmp_path / "standard", method="linear")
    result.save(tmp_path / "out")
    assert result.columns["filled"].sum() == 1
    assert xr.load_dataset(tmp_path / "out/a.nc")["sea"].isnull().sum() == 40 * 32
    with pytest.raises(DataError, match="360_day is not supported across several files"):
        kerasimpute.run(tmp_path / "360_day", method="linear")


# Two stations with their own times. By row number, or across stations, the fills would differ.
TIMES = [0, 1, 2, 3, 50, 51, 0, 1, 2, 3]
STATIONS = [0] * 6 + [1] * 4
WHOLE = np.array([0, 1, 2, 3, 50, 50, 7, 7, 8, 9.0])
GAPPY = np.where(np.isin(np.arange(10), [3, 5, 6]), GAP, WHOLE)


def test_a_contiguous_ragged_array_is_filled_by_station(path):
    with netCDF4.Dataset(path, "w") as file:
        put(file, "t0", "obs", [*TIMES, GAP], standard_name="time", **HOURS)
        put(file, "x", "obs", [*GAPPY, GAP])
        put(file, "size", "station", [6, -1, 4], "i4", sample_dimension="obs", _FillValue=-1)
        put(
            file, "id", "station length", [[*"ab"], [*"cd"], [*"ef"]], "S1", cf_role="timeseries_id"
        )
    check_both(path, [*WHOLE, GAP])
    assert {*kerasimpute.run(path, method="linear").cells.iloc[:, 0]} == {"ab", "ef"}


@pytest.mark.parametrize(
    ("attributes", "settings"),
    [
        ({"instance_dimension": "station"}, {}),
        ({"cf_role": "timeseries_id"}, {}),
        ({}, {"series": "which"}),
    ],
)
def test_interleaved_samples_are_filled_by_station(path, attributes, settings):
    order = np.argsort(TIMES, kind="stable")
    with netCDF4.Dataset(path, "w") as file:
        put(file, "lat", "station", [50, 51])
        put(file, "time", "row", np.take(TIMES, order), **HOURS)
        put(file, "which", "row", np.take(STATIONS, order), "i4", **attributes)
        put(file, "x", "row", GAPPY[order])
    check_both(path, WHOLE[order], **settings)


@pytest.mark.parametrize("dims", ["station obs", "obs station"])
def test_an_incomplete_array_keeps_its_padding(path, dims):
    def padded(cells):
        rows = np.append(cells, [GAP, GAP]).reshape(2, 6)
        return rows if dims == "station obs" else rows.T

    with netCDF4.Dataset(path, "w") as file:
        put(file, "time", dims, np.nan_to_num(padded(TIMES), nan=-9), _FillValue=-9, **HOURS)
        put(file, "x", dims, padded(GAPPY), coordinates="time")
    check_both(path, padded(WHOLE))


@pytest.mark.parametrize("feature", ["point", "profile", "trajectoryProfile", "timeSeriesProfile"])
def test_other_geometries_are_refused_by_name(path, feature):
    with netCDF4.Dataset(path, "w") as file:
        file.featureType = feature
        put(file, "time", "cast", [0, 1], **HOURS)
        put(file, "z", "cast level", [[1, 2], [5, 9]], axis="Z")
        put(file, "x", "cast level", [[1, GAP], [3, 4]], coordinates="time z")
    with pytest.raises(DataError, match=f"{feature}.* not supported"):
        kerasimpute.impute(path, "linear")


@pytest.mark.parametrize("calendar", ["noleap", "all_leap", "360_day", "julian", "standard"])
@pytest.mark.parametrize("year", [1, 2003, 2004, 3000])
def test_a_calendar_keeps_its_own_steps(path, calendar, year):
    days = np.array([0, 1, 2, 3, 4, 5, 6, 100, 101.0])
    clock = {"units": f"days since {year:04}-02-26", "calendar": calendar}
    series(path, np.where(np.isin(days, [2, 3, 6]), GAP, days), times=days, clock=clock)
    np.testing.assert_allclose(filled(path, step="1d"), days)


@pytest.mark.parametrize(("calendar", "days"), [("360_day", [30] * 3), ("noleap", [31, 28, 31])])
def test_totals_go_by_the_months_of_the_calendar(calendar, days):
    times = xr.date_range("2004", periods=sum(days), calendar=calendar)
    data = xr.DataArray(np.sin(np.arange(len(times))), {"time": times}, name="x")
    totals = kerasimpute.totals(data, by="month", mean="x", method="linear")
    assert totals["rows"].tolist() == days
    np.testing.assert_allclose(totals["x"], data.groupby("time.month").mean())
    with pytest.raises(DataError, match=rf"resample.*{calendar}"):
        kerasimpute.impute(data, "linear", resample="7d")


@pytest.mark.filterwarnings("ignore:.*is not read as the time")
def test_an_undeclared_station_is_asked_about():
    data = xr.Dataset({"x": ("row", GAPPY), "site": ("row", [*"aaaaaabbbb"])})
    data["time"] = "row", np.array(TIMES, "M8[h]").astype("M8[s]")
    with pytest.raises(DataError, match="series='site'"):
        kerasimpute.impute(data, "linear")
    np.testing.assert_array_equal(kerasimpute.impute(data, "linear", series="site")["x"], WHOLE)
    assert kerasimpute.impute(data, "linear", time="none", series="none")["x"][3] == 26


def test_cftime_dates_in_memory_keep_their_steps():
    times = xr.date_range("2001-02-27", periods=30, calendar="360_day")[[0, 1, 2, 3, 4, 28, 29]]
    data = xr.DataArray([0, 1, GAP, 3, GAP, 28, 29], {"when": times})
    assert kerasimpute.impute(data, "linear").values.tolist() == [0, 1, 2, 3, 4, 28, 29]


@pytest.mark.parametrize(
    ("clock", "times"),
    [
        ({"units": "months since 1960-01-01"}, [0, 1, 2, 3, 6]),
        ({"units": "months since 1960-01-01", "calendar": "360"}, [0.5, 1.5, 2.5, 3.5, 6.5]),
        ({"units": "days since 1960-01-01", "calendar": "360_day"}, [15, 45, 75, 105, 195]),
    ],
)
def test_months_are_calendar_months(path, clock, times):
    series(path, [0, 1, 2, GAP, 6], times=times, clock=clock)
    assert filled(path).tolist() == [0, 1, 2, 3, 6]
    assert kerasimpute.describe(path).table.step == "P1M"


def test_a_calendar_without_dates_is_refused_by_name(path):
    series(path, [1, GAP, 3], clock=HOURS | {"calendar": "none"})
    with pytest.raises(DataError, match="calendar 'none'"):
        kerasimpute.impute(path, "linear")


def test_one_group_is_filled_along_an_inherited_time_and_several_are_refused(path):
    with netCDF4.Dataset(path, "w") as file:
        put(file, "time", "time", [0, 1, 2, 3, 6], **HOURS)
        file.createGroup("obs").createVariable("x", "f8", "time")[:] = [0, 1, 2, GAP, 6]
    assert filled(path, "obs/x").tolist() == [0, 1, 2, 3, 6]
    with netCDF4.Dataset(path, "r+") as file:
        file.createGroup("model").createVariable("x", "f8", "time")[:] = range(5)
    with pytest.raises(DataError, match=r"several groups .*/obs.*/model"):
        kerasimpute.impute(path, "linear")


@pytest.mark.parametrize("format", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_the_output_describes_its_changes_in_the_same_bytes_each_time(path, format):
    attributes = {"units": "K", "ancillary_variables": "error", "actual_range": [1.0, 2.0]}
    series(path, [1, 2, GAP, 4], format=format, **attributes)
    with netCDF4.Dataset(path, "r+") as file:
        file.history = "made"
        put(file, "error", "time", [0.1, 0.2, GAP, 0.1])
    for name in ("a.nc", "b.nc"):
        settings = {"flags": True, "interval": 0.9}
        kerasimpute.impute(path, "linear", output=path.with_name(name), **settings)
    assert path.with_name("a.nc").read_bytes() == path.with_name("b.nc").read_bytes()
    with netCDF4.Dataset(path.with_name("a.nc")) as file:
        assert file.history == f"made\nkerasimpute {kerasimpute.__version__}: cells filled: x 1"
        assert file["x"].ancillary_variables == "error x_filled x_lower x_upper"
        assert file["x"].actual_range.tolist() == [1, 3]
        assert file["x_filled"].flag_meanings == "not_filled filled"
        assert (file["x_upper"].units, file["x_upper"].long_name[:5]) == ("K", "upper")
        assert np.isnan(file["error"][2])


@pytest.fixture
def mixed(path):
    """A series, beside every kind of variable that is only carried."""
    series(path, [1, 2, GAP, 4])
    with netCDF4.Dataset(path, "r+") as file:
        put(file, "crs", "", 0, "i4", note="kept")
        more = file.createGroup("more")
        more.createVariable("words", str, "time")[:] = np.array(["a", "bb", "", "d"], object)
        more.createVariable("word", str)[...] = "one"
        more.createVariable("lists", file.createVLType("i4", "ints"), "time")[1] = np.ones(2, "i4")
        pair = file.createCompoundType(np.dtype([("a", "i1"), ("b", "f8")], align=True), "pair")
        more.createVariable("pairs", pair, "time")[:] = np.array([(1, GAP)] * 4, pair.dtype)
        more.setncattr("tags", ["a", "b"])
    return path


def test_all_kinds_of_variable_pass_the_check(mixed):
    assert filled(mixed).tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("damage", "place"),
    [
        (lambda file: file["x"].__setitem__(1, 2.0000001), r"x\[1\]"),
        (lambda file: file["more/words"].__setitem__(3, "e"), r"words\[3\]"),
        (lambda file: file["crs"].delncattr("note"), "attribute note of crs"),
        (lambda file: file.renameVariable("crs", "other"), "variable crs"),
    ],
)
def test_an_altered_output_is_not_written(mixed, monkeypatch, damage, place):
    fill = NetcdfSource._fill

    def faulty(self, variable, fills):
        fill(self, variable, fills)
        damage(variable.group())

    monkeypatch.setattr(NetcdfSource, "_fill", faulty)
    with pytest.raises(DataError, match=place):
        filled(mixed)
    assert [*mixed.parent.iterdir()] == [mixed]
