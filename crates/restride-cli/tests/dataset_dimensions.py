"""Steps along the dimensions of small datasets, with what xarray must find."""

import json
from pathlib import Path

import cftime
import netCDF4
import numpy as np
import pytest
import xarray
import zarr
from dataset_tools import (
    PACKING,
    both_versions,
    folder,  # noqa: F401
    opened,
    refused,
    restride,
    save,
    weather,
    write,
)
from numpy.testing import assert_array_equal
from xarray.testing import assert_identical

from restride import convert

pytestmark = pytest.mark.filterwarnings("ignore")


@both_versions
@pytest.mark.parametrize(
    "options, step",
    [
        ("--each temp --flip 1", lambda it: it.isel(lat=[2, 1, 0])),
        ("--flip lat", lambda it: it.isel(lat=[2, 1, 0])),
        ("--flip -1", lambda it: it.isel(lon=[3, 2, 1, 0])),
        ("--each temp --slice :,:,:2", lambda it: it.isel(lon=[0, 1])),
        ("--slice time=1,lat=::2", lambda it: it.isel(time=1, lat=[0, 2])),
        ("--roll lon=1", lambda it: it.roll(lon=1, roll_coords=True)),
        ("--take lat=2,0,lon=1", lambda it: it.isel(lat=[2, 0], lon=[1])),
        ("--permute lat,lon,time", lambda it: it.transpose("lat", "lon", "time")),
        ("--permute ...,time", lambda it: it.transpose(..., "time")),
        ("--pattern 'time lat lon -> lon time lat'", lambda it: it.transpose("lon", ...)),
        ("--stretch lat=2", lambda it: it.isel(lat=[0, 0, 1, 1, 2, 2])),
        ("--sort lat", lambda it: it.sortby("lat")),
        ("--select lat=20:50", lambda it: it.sel(lat=slice(50, 20))),
        ("--select lat=50:20,lon=90", lambda it: it.sel(lat=slice(50, 20), lon=90)),
        ("--select lon=180,0,lat=30:", lambda it: it.sel(lon=[180, 0], lat=[60, 50])),
        ("--select time=2023-01-02:2023-01-03", lambda it: it.isel(time=[1, 2])),
        ("--select time=2023-01-02T00:01:2023-01-04T00:00", lambda it: it.isel(time=[2, 3])),
        ("--select time=2023-01-02", lambda it: it.isel(time=1)),
        ("--select time=2023-01", lambda it: it),
        ("--wrap lon=-180", lambda it: it.assign_coords(lon=[0.0, 90, -180, -90]).sortby("lon")),
        (
            "--rename lat=y --rename temp=t --flip lat",
            lambda it: it.isel(lat=[2, 1, 0]).rename(lat="y", temp="t"),
        ),
        ("--drop lat --chunks time=1", lambda it: it.drop_vars("lat")),
    ],
)
def test_coordinates_follow_their_dimension(version, options, step):
    source = save(weather(), "in.zarr", version)
    restride(f"convert in.zarr out.zarr {options}")
    assert_identical(opened(), step(source))


@pytest.mark.parametrize(
    "options, words",
    [
        ("--each '*' --flip -1", ["by name"]),
        ("--pad lat=1", ["`lat`", "uneven", "--drop lat"]),
        ("--each temp --reshape 4,-1", ["`lat`", "--drop lat"]),
        ("--pattern 'lon lat time -> time lat lon'", ["`lon`", "another place"]),
        ("--flip level", ["`level`", "`time`", "`lat`", "`lon`"]),
        ("--chunks level=1", ["`level`", "`lat`, `lon`, `time`"]),
        ("--keep wind", ["`wind`", "`temp`"]),
        ("--select lat=70:80", ["no value", "60", "20"]),
        ("--select time=2023-02-30", ["no day"]),
        ("--select lon=-100:100", ["--wrap lon=-100"]),
        ("--select lon=260:100", ["--wrap lon=260"]),
        ("--rename lat=lon", ["both be called `lon`"]),
        ("--each temp --flip lat --each lat", ["--each goes before"]),
    ],
)
def test_what_cannot_keep_its_meaning_is_refused(options, words):
    save(weather(), "in.zarr", 3)
    refused(f"convert in.zarr out.zarr {options}", *words)
    refused(f"convert in.zarr out.zarr {options} --explain", *words)


def test_an_even_coordinate_runs_on_into_a_border():
    source = save(weather(), "in.zarr", 3)
    restride("convert in.zarr out.zarr --each temp --slice :,1: --pad 0,0:1,0 --pad lat=1")
    assert_array_equal(opened().lat, [80, 50, 20, -10, -40])
    assert_array_equal(opened().temp.sel(lat=[50, 20]), source.temp[:, 1:])


def test_dropping_the_coordinates_frees_a_reshape():
    source = save(weather(), "in.zarr", 2)
    restride("convert in.zarr out.zarr --reshape 4,-1 --drop lat --drop lon")
    assert_array_equal(opened().temp, source.temp.values.reshape(4, -1))
    assert_identical(opened().time, source.time)


@both_versions
def test_a_dimension_reaches_parent_and_child_groups(version):
    write("in.zarr", version, {"x": ("x", [1, 2, 3])})
    write("in.zarr/run", version, {"v": ("x", [10, 20, 30])})
    write("in.zarr/other", version, {"w": ("x", [4, 5, 6])})
    write("in.zarr/apart", version, {"x": ("x", [7, 8, 9]), "u": ("x", [0, 1, 2])})
    restride("convert in.zarr out.zarr --each run/v --flip 0")
    found = zarr.open_group("out.zarr")
    expected = {"x": [3, 2, 1], "run/v": [30, 20, 10], "other/w": [6, 5, 4], "apart/u": [0, 1, 2]}
    assert {name: found[name][:].tolist() for name in expected} == expected


@both_versions
def test_a_target_must_fit_the_group_around_it(version):
    save(weather(), "u.zarr", version)
    refused("convert u.zarr/temp u.zarr/crop --slice :,:2", "`lat`", "size 2", "--each")
    refused("convert u.zarr/temp u.zarr/temp --flip lat --overwrite", "`lat`", "--each")
    restride("convert u.zarr/temp u.zarr/turned --permute lon,lat,time")
    assert_array_equal(opened("u.zarr").turned, weather().temp.T)


@pytest.mark.parametrize(
    "options", ["--permute 1,0", "--permute col,row --slice col=1: --rename v=w"]
)
def test_netcdf_reads_its_own_store(options):
    def url(name):
        return f"file://{Path(name).resolve()}#mode=nczarr,file"

    items = np.arange(6, dtype="i2").reshape(2, 3)
    with netCDF4.Dataset(url("in.zarr"), "w") as file:
        file.createDimension("row", 2), file.createDimension("col", 3)
        file.createVariable("v", "i2", ("row", "col"), fill_value=4)[:] = items
        file.createGroup("g").createVariable("c", "f4", ("col",))[:] = [7, 8, 9]
    restride(f"convert in.zarr out.zarr --each v {options}")
    name, first = ("w", 1) if "rename" in options else ("v", 0)
    with netCDF4.Dataset(url("out.zarr")) as file:
        assert file[name].dimensions == ("col", "row")
        assert file[name][:].tolist() == np.ma.masked_equal(items, 4).T[first:].tolist()
        assert file["g/c"][:].tolist() == [7, 8, 9][first:]


def test_keep_brings_all_that_labels_an_array():
    source = weather().assign_coords(height=2.0, mask=(("lat", "lon"), np.eye(3, 4)))
    source["wind"] = ("level", [1.0, 2.0])
    source["lat_bnds"] = (("lat", "nv"), [[65.0, 55], [55, 35], [35, 5]])
    source["crs"] = ((), 0, {"GeoTransform": "0 90 0 65 0 -10"})
    source.lat.attrs["bounds"], source.temp.attrs["grid_mapping"] = "lat_bnds", "crs"
    save(source.assign_coords(level=[1, 2]), "in.zarr", 3)
    restride("convert in.zarr out.zarr --keep temp")
    assert_identical(opened(), source.drop_vars("wind"))
    restride(
        "convert in.zarr out.zarr --overwrite --drop mask --rename '*_bnds=*_edges' --flip lat"
    )
    found = opened(decode_coords=False)
    assert (found.temp.attrs["coordinates"], found.lat.attrs["bounds"]) == ("height", "lat_edges")
    assert found.crs.attrs.get("GeoTransform") is None


def test_dims_names_a_bare_array_and_info_shows_the_meaning():
    np.save("in.npy", np.arange(6).reshape(2, 3))
    restride("convert in.npy out.zarr --dims y,x --flip x --chunks y=1")
    found = zarr.open_array("out.zarr")
    assert (found.metadata.dimension_names, found.chunks) == (("y", "x"), (1, 3))
    assert restride("show out.zarr --slice y=0") == "[2 1 0]\n"
    save(weather(), "in.zarr", 2, encoding={"temp": {"dtype": "i2", **PACKING}})
    text = restride("info in.zarr")
    for part in ["time=4, lat=3", "from 2023-01-01 to 2023-01-04", "from 60 to 20", "scale 0.01"]:
        assert part in text
    temp = json.loads(restride("info in.zarr --array temp --json"))
    assert (temp["dims"], temp["gap_markers"]) == (["time", "lat", "lon"], ["-32767"])


@pytest.mark.parametrize("calendar", ["standard", "proleptic_gregorian", "noleap", "360_day"])
def test_dates_follow_their_calendar(calendar):
    units, hours = "hours since 1500-02-27 06:00", np.arange(0, 24 * 365 * 200, 997)
    attributes = {"units": units, "calendar": calendar}
    write("in.zarr", 3, {"time": ("time", hours, attributes), "v": ("time", hours)})
    restride("convert in.zarr out.zarr --select time=1580-03-02:1604-02")
    dates = cftime.num2date(hours, units, calendar)
    is_within = [(1580, 3, 2) <= (it.year, it.month, it.day) <= (1604, 2, 30) for it in dates]
    assert_array_equal(opened().v, hours[is_within])


def test_another_calendar_is_refused_only_where_it_matters():
    for name, year in [("a.zarr", 2000), ("b.zarr", 2001)]:
        attributes = {"units": f"days since {year}-01-01", "calendar": "julian"}
        write(name, 3, {"time": ("time", [1, 0], attributes), "v": ("time", [5, 6])})
    refused("convert a.zarr out.zarr --select time=2000", "`julian`")
    refused("concatenate a.zarr b.zarr -o out.zarr", "`julian`")
    restride("concatenate a.zarr a.zarr -o out.zarr --sort time")
    assert_array_equal(opened().v, [6, 6, 5, 5])


@both_versions
def test_text_follows_its_dimension_and_selects(version):
    def stations(names, path):
        labels = np.array(names, dtype=object)
        return save(xarray.Dataset({"v": ("c", range(len(names)))}, {"c": labels}), path, version)

    parts = [stations(["DAPI", "a:b", "GFP"], "a.zarr"), stations(["größer als"], "b.zarr")]
    restride("concatenate a.zarr b.zarr -o out.zarr --axis c --flip c")
    assert_identical(opened(), xarray.concat(parts, "c").isel(c=slice(None, None, -1)))
    for label, values in [("GFP", 2), ("a:b", 1), ("GFP,DAPI", [2, 0]), ("a:b:GFP", [1, 2])]:
        restride(f"convert a.zarr out.zarr --overwrite --select c={label}")
        assert opened().v.values.tolist() == values
    refused("convert a.zarr new.zarr --select c=RFP", "`DAPI`, `a:b`, `GFP`")


@both_versions
def test_a_group_as_the_source_has_the_coordinates_around_it(version):
    edges = [[0, 2], [2, 4], [4, 6]]
    outer = {"x": ("x", [1, 3, 5], {"bounds": "edges"}), "edges": ("x side", edges)}
    write("in.zarr", version, outer | {"other": ("x", [7, 8, 9])})
    write("in.zarr/run", version, {"height": ("x", [4, 5, 6])})
    write("in.zarr/run/a", version, {"v": ("x", [10, 30, 50], {"coordinates": "height"})})
    restride("convert in.zarr/run/a same.zarr")
    assert sorted(opened("same.zarr").variables) == ["edges", "height", "v", "x"]
    restride("convert in.zarr/run/a file.zarr --select x=2:6 --flip x")
    steps = ("select", {"x": slice(2, 6)}), ("flip", "x")
    convert(zarr.open_group("in.zarr")["run/a"], "object.zarr", *steps)
    for store in ("file.zarr", "object.zarr"):
        found = {name: it.values.tolist() for name, it in opened(store).variables.items()}
        assert found == {"v": [50, 30], "x": [5, 3], "height": [6, 5], "edges": edges[:0:-1]}
    # Where it stays in their sight, it needs no copies of them.
    restride("convert in.zarr/run/a in.zarr/run/a --chunks 1 --overwrite")
    assert list(zarr.open_group("in.zarr/run/a")) == ["v"]
