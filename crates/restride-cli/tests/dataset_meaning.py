"""What a step does not mention, and what xarray and netCDF store in ways of their own."""

from pathlib import Path

import numpy as np
import pytest
import xarray
import zarr
from dataset_tools import (
    both_versions,
    folder,  # noqa: F401
    opened,
    refused,
    restride,
    run,
    save,
    weather,
    write,
)
from numpy import nan
from numpy.testing import assert_array_equal
from xarray.testing import assert_identical

pytestmark = pytest.mark.filterwarnings("ignore")


@both_versions
def test_what_cannot_be_read_is_carried_over_unless_it_must_change(version):
    save(weather().assign(odd=("lat", [1, 2, 3])), "in.zarr", version)
    document = Path("in.zarr/odd", ".zarray" if version == 2 else "zarr.json")
    document.write_text(document.read_text().replace('"zstd"', '"odd"').replace('"blosc"', '"odd"'))
    Path("in.zarr/README").write_text("mine")
    restride("convert in.zarr out.zarr --flip lon --chunks time=1")
    assert Path("out.zarr/odd", document.name).read_text() == document.read_text()
    assert Path("out.zarr/README").read_text() == "mine"
    refused("convert in.zarr new.zarr --flip lat", "`odd`", "--drop odd")


def test_the_attributes_of_ome_stay_true():
    levels = {"0": ("y x", np.ones((4, 4), "u1")), "1": ("y x", np.ones((2, 2), "u1"))}
    write("in.zarr", 3, levels, {"ome": {"version": "0.5", "multiscales": []}})
    restride("convert in.zarr out.zarr --chunks 2,2")
    assert zarr.open_array("out.zarr/1").metadata.dimension_names == ("y", "x")
    for options in ["--slice y=::2", "--permute x,y", "--drop 1", "--zarr-version 2"]:
        refused(f"convert in.zarr new.zarr {options}", "OME-Zarr")
    refused("convert in.zarr/0 in.zarr/0 --flip y --overwrite", "OME-Zarr")
    assert run("convert in.zarr new.npy --array 0 --flip y").returncode == 0


def test_a_chunk_is_no_larger_than_its_array():
    np.save("in.npy", np.ones((2, 3, 4)))
    restride("convert in.npy out.zarr --chunks 4096 --shards 8192")
    assert zarr.open_array("out.zarr").chunks == zarr.open_array("out.zarr").shards == (2, 3, 4)


def times(*values, kind="M8[ns]"):
    return xarray.Dataset({"when": ("n", np.array(values, kind))})


def test_a_missing_time_needs_no_marker():
    parts = [save(times(f"{year}-01-01", "NaT"), f"{year}.zarr", 3) for year in (2020, 2021)]
    restride("concatenate 2020.zarr 2021.zarr --output out.zarr --axis n")
    assert_identical(opened(), xarray.concat(parts, "n"))
    restride("convert out.zarr sorted.zarr --sort when --pad n=0:1")
    assert_array_equal(np.isnat(opened("sorted.zarr").when), [False, False, True, True, True])


def test_durations_join_and_are_selected_in_any_unit():
    parts = [times(24, 48, kind="m8[h]"), times(6, "NaT", kind="m8[h]")]
    parts = [save(it, f"{nth}.zarr", 3) for nth, it in enumerate(parts)]
    restride("concatenate 0.zarr 1.zarr --output out.zarr --axis n --select when=6h:1day")
    assert_array_equal(opened().when, np.array([24, 6], "m8[h]"))


def test_the_gregorian_calendars_join_where_they_agree():
    for name, calendar, days in [
        ("a", "standard", 730121),
        ("b", "proleptic_gregorian", 730120),
        ("old", "proleptic_gregorian", 5),
    ]:
        attributes = {"units": "days since 0001-01-01", "calendar": calendar}
        write(f"{name}.zarr", 3, {"time": ("time", [days], attributes)})
    restride("concatenate a.zarr b.zarr --output out.zarr --axis time")
    assert opened().time.dt.strftime("%Y-%m-%d").values.tolist() == ["2000-01-01", "2000-01-02"]
    refused("concatenate a.zarr old.zarr --output new.zarr --axis time", "1582")


def stations(path, names):
    dataset = xarray.Dataset(
        {"v": ("station", np.arange(len(names), dtype="f4")), "name": ("station", names)}
    )
    dataset.to_netcdf(path, format="NETCDF3_CLASSIC")
    return xarray.load_dataset(path)


def test_letters_stay_together():
    first, second = stations("a.nc", ["Oslo", "Bern"]), stations("b.nc", ["Washington, DC"])
    restride("concatenate a.nc b.nc --output out.zarr --axis station --sort name")
    assert_identical(opened(), xarray.concat([first, second], "station").sortby("name"))
    restride("convert out.zarr one.zarr --select 'name=Washington, DC'")
    assert opened("one.zarr").name.item() == "Washington, DC"
    restride("stack a.nc a.nc --output two.zarr --axis -1")
    assert opened("two.zarr").name.values.tolist() == [["Oslo"] * 2, ["Bern"] * 2]


def test_the_terms_of_a_formula_are_not_the_data():
    arrays = {
        "lev": ("lev", [1.0, 2.0], {"formula_terms": "ap: ap ps: ps"}),
        "ap": ("lev", [0.1, 0.2]),
        "ps": ("x", [1e5]),
        "ta": ("lev x", [[274.0], [275.0]]),
        "other": ("x", [1.0]),
    }
    write("in.zarr", 3, arrays)
    restride("convert in.zarr out.zarr --keep ta --astype float16 --bias -273")
    found = {name: it.values.tolist() for name, it in opened().items()}
    assert found == {"ap": [0.1, 0.2], "ps": [1e5], "ta": [[1], [2]]}
    restride("stack in.zarr in.zarr --output out.zarr --axis member --keep ta,other --overwrite")
    assert (opened().ap.dims, opened().other.dims) == (("lev",), ("member", "x"))


def test_arithmetic_reaches_what_a_reader_takes_for_floats():
    source = times(1, 2, kind="m8[D]").assign(v=("n", [1.0, 2]), q=("n", [3, nan]))
    source = source.assign(mask=("n", [True, False]))
    save(source, "in.zarr", 3, encoding={"q": {"dtype": "i2", "_FillValue": -1}})
    for to in ["float32", "int16"]:
        restride(f"convert in.zarr {to}.zarr --astype {to} --bias 100")
        assert_identical(opened(f"{to}.zarr"), source.assign(v=source.v + 100, q=source.q + 100))


def test_a_coordinate_stays_one_without_its_data():
    source = save(weather().assign_coords(day=("time", [1, 2, 3, 4])), "in.zarr", 3)
    restride("convert in.zarr out.zarr --drop temp --slice lat=1 --pad lon=1")
    expected = source.drop_vars("temp").isel(lat=1).assign_coords(lon=np.arange(-90.0, 361, 90))
    assert_identical(opened(), expected)


def test_longitudes_match_within_their_rounding():
    lon = np.array([350.1, 355.1, 359.8, 359.9], "f4")
    for dtype in ["f4", "f8"]:
        write(f"{dtype}.zarr", 3, {"lon": ("lon", lon.astype(dtype)), "v": ("lon", [0, 1, 2, 3])})
        for options, expected in [
            ("--wrap lon=359.9", [3, 0, 1, 2]),
            ("--select lon=350.1:359.8", [0, 1, 2]),
        ]:
            restride(f"convert {dtype}.zarr out.zarr --overwrite {options}")
            assert_array_equal(opened().v, expected)
    restride("convert f4.zarr out.zarr --overwrite --wrap lon=-180 --select lon=-0.1")
    assert opened().v == 3
    save(weather(), "in.zarr", 3)
    refused("convert in.zarr new.zarr --select lon=-180:180", "--wrap lon=-180")


@pytest.mark.parametrize("pair", ["h=x", "x=h", "z=x", "b/w=w", "b/w=a/w", "b=c/b"])
def test_a_new_name_must_leave_a_tree_whole(pair):
    write("in.zarr", 3, {"x": ("x", [1, 2, 3, 4]), "h": ("", 2)})
    write("in.zarr", 3, {"b/z": ("z", [1, 2]), "b/w": ("z", [1, 2]), "c/z": ("z", [1, 2, 3])})
    refused(f"convert in.zarr out.zarr --rename {pair}", "--rename")
