"""Small datasets whose meaning is easily lost, each with what xarray or netCDF must find."""

import json
from pathlib import Path

import cftime
import netCDF4
import nibabel
import numpy as np
import pytest
import safetensors.numpy
import xarray
import zarr
from dataset_tools import opened, refused, restride, run, save, weather, write
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from xarray.testing import assert_identical

pytestmark = pytest.mark.filterwarnings("ignore")
both_versions = pytest.mark.parametrize("version", [2, 3])
PACKING = {"scale_factor": 0.01, "add_offset": 273.0, "_FillValue": -32767}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def converted(version, items, attributes, options):
    write("in.zarr", version, {"v": ("x", items, attributes)})
    restride(f"convert in.zarr out.zarr {options}")
    return opened().v


# Dimensions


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


# Values and gaps


@both_versions
@pytest.mark.parametrize(
    "items, attributes, options, values",
    [
        (np.array([0, 3, nan]), {}, "--astype int16", [0, 3, nan]),
        (np.array([0, 3, nan]), {}, "--astype uint8 --saturate", [0, 3, nan]),
        (np.array([0, 300.0]), {}, "--astype uint8 --saturate", [0, 255]),
        (
            np.array([-9999, 0, 7], "i2"),
            {"missing_value": -9999},
            "--astype uint8 --saturate",
            [nan, 0, 7],
        ),
        (
            np.array([-1, -2, 7], "i2"),
            {"missing_value": [-1, -2]},
            "--astype float32",
            [nan, nan, 7],
        ),
        (
            np.array([10, -126, -36], "i1"),
            {"_Unsigned": "true"},
            "--astype float32",
            [10, 130, 220],
        ),
        (np.array([10, -126], "i1"), {"_Unsigned": "true"}, "--flip x", [130, 10]),
        (np.array([10, -126], "i1"), {"_Unsigned": "true"}, "--astype int16", [10, 130]),
        (np.array([-32767, 700], "i2"), PACKING, "--astype float32", [nan, 280]),
        (np.array([-32767, 700], "i2"), PACKING, "--astype int32", [nan, 280]),
        (np.array([-32767, 700], "i2"), PACKING, "--astype '>i2'", [nan, 280]),
        (np.array([-32767, 700], "i2"), PACKING, "--unpack --astype float32 --bias -273", [nan, 7]),
        (np.array([700], "i2"), PACKING, "--pad 1", [nan, 280, nan]),
        (np.array([700], "i2"), PACKING, "--pad 0:1 --pad-value 300", [280, 300]),
        (np.array([700], "i2"), {"scale_factor": 0.5}, "--pad 0:1", [350, nan]),
        (np.array([9, 1], "i2"), {"_FillValue": 9}, "--pad 0:1 --pad-value nan", [nan, 1, nan]),
        (np.array([9, 1], "i2"), {"_FillValue": 9}, "--astype int32 --scale 9", [nan, 9]),
    ],
)
def test_a_gap_stays_a_gap_and_a_value_a_value(version, items, attributes, options, values):
    assert_allclose(converted(version, items, attributes, options), values, rtol=1e-6)


@pytest.mark.parametrize(
    "items, attributes, options, words",
    [
        (
            np.array([255, 100, 300], "i2"),
            {"_FillValue": 255},
            "--astype uint8 --saturate",
            ["255"],
        ),
        (np.array([-32768.0, nan]), {}, "--astype int16", ["-32768", "marks the gaps"]),
        (np.array([300, 1]), {}, "--astype uint8", ["--saturate"]),
        (np.array([700], "i2"), PACKING, "--astype float32 --scale 0.01 --bias 273", ["--unpack"]),
        (np.array([700], "i2"), PACKING, "--pad 1 --pad-value 1000", ["its packing"]),
    ],
)
def test_a_value_is_never_lost(items, attributes, options, words):
    write("in.zarr", 2, {"v": ("x", items, attributes)})
    refused(f"convert in.zarr out.zarr {options}", *words)


@both_versions
def test_a_target_with_no_attributes_gets_the_values(version):
    stored = np.array([-32767, 700, 2700], "i2")
    write("in.zarr", version, {"v": ("x", stored, PACKING)})
    restride("convert in.zarr out.npy")
    assert_allclose(np.load("out.npy"), [nan, 280, 300])
    assert "nan" in restride("show in.zarr")
    restride("convert in.zarr out.npy --unscaled")
    assert_array_equal(np.load("out.npy"), stored, strict=True)
    refused("convert in.zarr new.npy --astype float32 --scale 0.01", "--unpack")
    refused("convert in.zarr new.npy --astype int16", "gap")


def test_the_marker_is_the_one_that_xarray_finds():
    write("three.zarr", 3, {"v": ("x", [1, 7, 7])}, fill_value=7)
    restride("convert three.zarr out.zarr --zarr-version 2")
    assert_array_equal(opened().v, [1, 7, 7])
    items, marker = np.array([-9999, 1], "i2"), {"_FillValue": -9999}
    write("two.zarr", 2, {"v": ("x", items, marker)}, fill_value=None)
    zarr.open_array("two.zarr/v").attrs.update(marker)
    restride("convert two.zarr out.zarr --astype float32 --overwrite")
    assert_array_equal(opened().v, [nan, 1])


@pytest.mark.parametrize(
    "attributes, options, expected",
    [
        ({"valid_range": [-90, 60]}, "--astype float32 --bias 273", {"valid_range": [183, 333]}),
        ({"valid_min": 0, "note": [1]}, "--astype int16 --scale -2", {"valid_max": 0, "note": [1]}),
        (
            {"valid_range": [0, 50], "scale_factor": 0.5, "actual_range": [1.0, 2.0]},
            "--unpack",
            {"valid_range": [0, 25], "actual_range": [1, 2]},
        ),
        ({"valid_range": [0.5, 50.0], "scale_factor": 0.5}, "--unpack", {"valid_range": [0.5, 50]}),
    ],
)
def test_ranges_follow_the_values(attributes, options, expected):
    assert converted(3, np.array([2, 4], "i2"), attributes, options).attrs == expected


@pytest.mark.parametrize("each", ["", "--each '*'"])
def test_narrowing_floats_spares_coordinates_and_integers(each):
    source = weather(start="2023-01-01T00:00:07").astype("f8")
    source["count"] = ("time", [375272, 1, 2, 3])
    encoding = {"time": {"units": "seconds since 1970-01-01", "dtype": "f8"}}
    save(source, "in.zarr", 3, encoding=encoding)
    restride(f"convert in.zarr out.zarr {each} --astype float32")
    assert_identical(opened(), source)
    assert [opened()[it].dtype for it in ("temp", "lat", "count")] == ["f4", "f8", "i8"]
    restride("convert in.zarr out.zarr --overwrite --each lat --astype float32")
    assert opened().lat.dtype == "f4"


def test_a_model_loses_no_value_in_its_only_copy():
    model = {"counter": np.array([375272]), "weight": np.array([1, 2], "f4")}
    safetensors.numpy.save_file(model, "model.safetensors")
    restride("convert model.safetensors model.safetensors --each '*' --astype float16")
    found = safetensors.numpy.load_file("model.safetensors")
    assert (found["counter"].tolist(), found["weight"].dtype) == ([375272], "f2")
    safetensors.numpy.save_file({"weight": np.array([1e5, -np.inf], "f4")}, "model.safetensors")
    refused("convert model.safetensors model.safetensors --astype float16", "--saturate")
    refused("convert model.safetensors model.safetensors --astype int8", "--saturate")
    restride("convert model.safetensors model.safetensors --astype float16 --saturate")
    assert safetensors.numpy.load_file("model.safetensors")["weight"].tolist() == [65504, -np.inf]


def test_each_rule_has_its_own_operations():
    arrays = {name: np.arange(6, dtype="f4").reshape(2, 3) for name in ("h.a", "h.b", "c")}
    np.savez("in.npz", **arrays)
    rules = "--each h.a --permute 1,0 --each 'h.*' --astype float16 --drop c"
    restride(f"convert in.npz in.npz {rules} --rename 'h.*=layers.*'")
    found = {name: (it.shape, it.dtype) for name, it in np.load("in.npz").items()}
    assert found == {"layers.a": ((3, 2), "f2"), "layers.b": ((2, 3), "f2")}


# Joins


@both_versions
def test_inputs_are_aligned_by_name(version):
    items = np.arange(8.0).reshape(2, 2, 2)
    parts = [xarray.Dataset({"v": (dims, items)}) for dims in (("t", "y", "x"), ("t", "x", "y"))]
    save(parts[0], "a.zarr", version), save(parts[1], "b.zarr", version)
    restride("concatenate a.zarr b.zarr -o out.zarr --axis t")
    assert_identical(opened(), xarray.concat(parts, "t"))
    restride("stack a.zarr b.zarr -o out.zarr --axis member --overwrite")
    assert_identical(opened(), xarray.concat(parts, "member"))


@both_versions
def test_each_month_is_unpacked_by_its_own_factors_and_epoch(version):
    for month in range(1, 13):
        packing = {
            "dtype": "i2",
            "scale_factor": month / 100,
            "add_offset": month,
            "_FillValue": month,
        }
        part = weather(start=f"2023-{month:02}-01").where(lambda it: it != 5)
        save(part + 0.3, f"m{month:02}.zarr", version, encoding={"temp": packing})
    names = sorted(map(str, Path().glob("m*.zarr")))
    restride(f"concatenate {' '.join(names)} -o out.zarr --axis time")
    assert_identical(opened(), xarray.concat(map(opened, names), "time"))


@pytest.mark.parametrize(
    "second, stored, units",
    [
        ("days since 2023-02-01", [14, 45], "days since 2023-01-01"),
        ("hours since 2023-02-01 00:00:00 +1", [336, 757], "hours since 2023-01-01"),
    ],
)
def test_dates_are_brought_to_one_epoch(second, stored, units):
    for name, epoch in [("a.zarr", "days since 2023-01-01"), ("b.zarr", second)]:
        time = ("time", np.array([14], "i1"), {"units": epoch, "bounds": "edges"})
        write(name, 3, {"time": time, "edges": ("time nv", [[14, 15]]), "v": ("time", [0])})
    restride("concatenate a.zarr b.zarr -o out.zarr --axis time")
    found = opened(decode_times=False)
    assert (found.time.values.tolist(), found.time.units) == (stored, units)
    assert_identical(opened(), xarray.concat(map(opened, ["a.zarr", "b.zarr"]), "time"))


@pytest.mark.parametrize(
    "change, words",
    [
        (lambda it: it.isel(lat=[2, 1, 0]), ["b.zarr", "`lat`", "differ"]),
        (lambda it: it.assign(temp=it.temp.assign_attrs(units="degC")), ["`degC`", "`K`"]),
        (lambda it: it.convert_calendar("noleap"), ["calendar", "`noleap`"]),
        (lambda it: it.assign(wind=it.temp), ["`wind`", "--drop wind"]),
        (lambda it: it.assign(mask=it.mask + 1), ["`mask`", "differ"]),
        (lambda it: it.drop_vars("lon").rename(lon="x"), ["`lon`"]),
    ],
)
def test_inputs_that_disagree_are_refused(change, words):
    source = save(weather().assign(mask=(("lat", "lon"), np.eye(3, 4))), "a.zarr", 3)
    save(change(source), "b.zarr", 3)
    refused("concatenate a.zarr b.zarr -o out.zarr --axis time", *words)


def test_an_array_of_one_input_can_be_dropped():
    source = save(weather(), "a.zarr", 3)
    save(source.assign(wind=source.temp), "b.zarr", 3)
    refused("concatenate a.zarr b.zarr -o out.zarr --drop wind --drop rain", "`rain`")
    restride("concatenate a.zarr b.zarr -o out.zarr --drop wind")
    assert_identical(opened(), xarray.concat([source, source], "time"))


def test_a_stack_of_snapshots_gets_their_times():
    source = weather()
    for day in range(4):
        save(source.isel(time=day), f"day{day}.zarr", 3)
    restride("stack day0.zarr day1.zarr day2.zarr day3.zarr -o out.zarr --axis time")
    assert_identical(opened(), source)


def test_scans_are_joined_only_in_one_position():
    items = np.arange(8, dtype="i2").reshape(2, 2, 2)
    scan, sloped = nibabel.Nifti1Image(items, np.eye(4)), nibabel.Nifti1Image(items, np.eye(4))
    sloped.header.set_slope_inter(0.5, 1)
    for name, image in {"a": scan, "mirrored": scan.slicer[::-1], "sloped": sloped}.items():
        nibabel.save(image, f"{name}.nii")
    refused("stack a.nii mirrored.nii -o out.npy", "mirrored.nii", "elsewhere in space")
    restride("stack a.nii sloped.nii -o out.npy")
    assert_array_equal(np.load("out.npy"), [items, nibabel.load("sloped.nii").get_fdata()])


@both_versions
@pytest.mark.parametrize("days", [6, 7])
def test_adding_a_month_decodes_no_old_chunk(version, days):
    chunks = {"temp": {"chunks": (3, 3, 2)}}
    old = save(weather(days), "era.zarr", version, encoding=chunks)
    new = save(weather(3, start="2023-02-01"), "month.zarr", version, encoding=chunks)
    key = "temp/0.0.1" if version == 2 else "temp/c/0/0/1"
    first, whole = Path("era.zarr", key), Path("era.zarr", key).read_bytes()
    first.write_bytes(b"cannot be decoded")
    inode = first.stat().st_ino
    refused("concatenate era.zarr month.zarr -o era.zarr --axis time", "--overwrite")
    restride("concatenate era.zarr month.zarr -o era.zarr --axis time --overwrite")
    assert first.stat().st_ino == inode
    first.write_bytes(whole)
    assert_identical(opened("era.zarr"), xarray.concat([old, new], "time"))
    assert {it.stat().st_nlink for it in Path().rglob("*") if it.is_file()} == {1}


# What is not mentioned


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


# What xarray and netCDF store in ways of their own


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
