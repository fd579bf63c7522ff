"""Python's `convert` keeps what the objects of other libraries mean."""

import collections
import os
import tracemalloc

import cftime
import dask.array
import h5py
import netCDF4
import nibabel
import numpy as np
import pandas
import pytest
import xarray
import zarr

import restride

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")

PACKING = {"dtype": "i2", "scale_factor": 0.25, "add_offset": 280.0, "_FillValue": -32767}
GAPPY = np.array([np.nan, 280, 300.25])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def weather(start="2023-01-01", calendar="standard"):
    time = xarray.date_range(start, periods=5, freq="12h", calendar=calendar)
    heat = 250 + np.arange(4 * 6 * 8).reshape(4, 6, 8) / 4
    heat[1, 2, 3] = np.nan
    data = xarray.Dataset(
        {
            "heat": (("time", "lat", "lon"), heat, {"units": "K"}),
            "rain": (("time", "lat", "lon"), heat.astype("f4") - 200),
            "land": (("lat", "lon"), np.arange(48, dtype="i4").reshape(6, 8) % 3),
            "time_bnds": (("time", "edge"), np.stack([time[:-1], time[1:]], 1)),
        },
        {
            "time": ("time", time[:-1], {"bounds": "time_bnds"}),
            "lat": np.linspace(75, -75, 6),
            "lon": ("lon", np.arange(0, 360, 45), {"units": "degrees_east"}),
            "zone": ("lat", np.array(["polar", "mild", "hot", "hot", "mild", "süd"], object)),
            "area": (("lat", "lon"), np.arange(48.0).reshape(6, 8)),
            "height": 2.0,
        },
        {"title": "weather"},
    )
    data.heat.encoding.update(PACKING)
    data.rain.encoding["_FillValue"] = -9999
    data.time.encoding.update(units=f"hours since {start}", dtype="i4")
    return data


def result(store="out.zarr", **options):
    return xarray.open_zarr(store, consolidated=False, chunks=None, **options).load()


def in_memory(data, **options):
    store = zarr.storage.MemoryStore()
    data.to_zarr(store, **{"consolidated": False, **options})
    return store


def saved(data):
    name = f"{len(os.listdir())}.nc"
    data.to_netcdf(name)
    return name


FORMS = {
    "built": lambda data: data,
    "lazy": lambda data: xarray.open_dataset(saved(data)),
    "loaded": lambda data: xarray.load_dataset(saved(data), decode_coords="all"),
    "raw": lambda data: xarray.open_dataset(saved(data), decode_cf=False),
    "dask": lambda data: xarray.open_dataset(saved(data), chunks={"time": 1}),
    "zarr 2": lambda data: zarr.open_group(in_memory(data, zarr_format=2), mode="r"),
    "zarr 3": lambda data: zarr.open_group(in_memory(data, zarr_format=3), mode="r"),
    "h5py": lambda data: h5py.File(saved(data)),
    "netCDF4": lambda data: netCDF4.Dataset(saved(data)),
}


@pytest.mark.parametrize("calendar", ["standard", "noleap"])
@pytest.mark.parametrize("form", FORMS)
def test_a_dataset_is_a_source_with_all_its_meaning(form, calendar):
    data = weather(calendar=calendar)
    chosen = {"time": slice(data.time.values[1], None), "lat": slice(-20, 80)}
    operations = ("sort", "lat"), ("select", chosen), ("permute", ("lon", ...))
    shapes = restride.convert(FORMS[form](data), "out.zarr", *operations)
    assert shapes["heat"] == (8, 3, 4)
    found = result()
    xarray.testing.assert_identical(found, data.sortby("lat").sel(chosen).transpose("lon", ...))
    assert {key: found.heat.encoding[key] for key in PACKING} == PACKING
    assert found.rain.encoding["_FillValue"] == -9999


@pytest.mark.parametrize("form", FORMS)
def test_datasets_are_joined_with_each_other_and_onto_a_store(form):
    months = [weather("2023-01-01"), weather("2023-02-01"), weather("2023-03-01")]
    months[1].heat.encoding.update(scale_factor=0.125, add_offset=200.0)
    turned = months[1].transpose("time", "lon", "lat", ...)
    *first, last = map(FORMS[form], [months[0], turned, months[2]])
    restride.convert(first, "out.zarr", ("concatenate", "time"))
    restride.convert(["out.zarr", last], "out.zarr", ("concatenate", "time"), overwrite=True)
    expected = xarray.concat(months, "time", "minimal", "minimal", "equals", join="exact")
    xarray.testing.assert_identical(result(), expected)


@pytest.mark.parametrize("form", FORMS)
def test_one_array_is_taken_out_of_a_dataset(form):
    data = weather()
    select = ("select", {"zone": "polar", "time": pandas.Timestamp("2023-01-01T12")})
    assert restride.convert(FORMS[form](data), "out.npy", select, array="heat") == (8,)
    assert np.array_equal(np.load("out.npy"), data.heat[1, 0])


def test_a_tree_is_a_source():
    data = weather()
    root = xarray.Dataset(coords={"lat": data.lat}, attrs={"title": "runs"})
    tree = xarray.DataTree.from_dict({"/": root, "/runs/a": data, "/runs/b": data[["land"]] + 1})
    restride.convert(tree, "out.zarr", ("flip", "lat"))
    found = xarray.open_datatree("out.zarr", engine="zarr", consolidated=False)
    xarray.testing.assert_identical(found, tree.isel(lat=slice(None, None, -1)))


@pytest.mark.parametrize("chunks", [None, {}])
def test_an_encoding_that_has_gone_stale_loses_no_value(chunks):
    months = [weather("2023-01-01"), weather("2023-02-01")]
    months[0].heat.attrs["valid_range"] = np.int16([-400, 400])
    months[1].heat[...] += 0.125
    months[1].heat.encoding["scale_factor"] = 0.125
    months[1]["time"] = months[1].time + np.timedelta64(5, "m")
    opened = [xarray.open_dataset(saved(it[["heat"]]), chunks=chunks) for it in months]
    joined = xarray.concat(opened, "time", data_vars="all")
    assert joined.heat.encoding["scale_factor"] == 0.25
    restride.convert(joined, "out.zarr")
    xarray.testing.assert_equal(result(), joined)
    assert result().heat.attrs["valid_range"] == [180, 380]


@pytest.mark.parametrize("memory", ["1M", "256M"])
@pytest.mark.parametrize("kind", ["dates", "durations", "cftime"])
def test_times_are_data_too(kind, memory):
    times = np.arange(3000) * np.timedelta64(90_000_001, "us")
    if kind == "cftime":
        times = cftime.num2date(np.arange(3000), "hours since 2000-01-01", "360_day")
    else:
        times[5] = "NaT"
        times = times + np.datetime64("2023") if kind == "dates" else times
    data = xarray.Dataset({"seen": ("event", times)})
    restride.convert(data, "out.zarr", ("flip", "event"), memory=memory)
    xarray.testing.assert_equal(result(), data.isel(event=slice(None, None, -1)))


def test_what_cannot_be_read_is_refused_until_it_is_dropped():
    data = weather().assign(odd=("lat", np.array([None] * 6)))
    with pytest.raises(TypeError, match="`odd`.*Python objects.*drop='odd'"):
        restride.convert(data, "out.zarr")
    with pytest.raises(TypeError, match="attribute 'model'"):
        restride.convert(weather().assign_attrs(model=object()), "out.zarr")
    with pytest.raises(TypeError, match="text must fit.*memory="):
        restride.convert(xarray.DataArray(np.full(9000, "a", object)), "out.zarr", memory="1M")
    assert os.listdir() == []
    restride.convert(data, "out.zarr", drop="odd")
    xarray.testing.assert_identical(result(), weather())


def test_a_data_array_brings_its_coordinates():
    heat, north = weather().heat, ("select", {"lat": slice(0, 90)})
    assert restride.convert(heat, "out.zarr", north) == (4, 3, 8)
    xarray.testing.assert_identical(result().heat, heat[:, :3])
    assert restride.convert(heat, "out.npy", north, "t y x -> (t y) x") == (12, 8)
    assert np.array_equal(np.load("out.npy"), heat[:, :3].values.reshape(12, 8), equal_nan=True)

    restride.convert(heat[:2], "grown.zarr")
    join = ("concatenate", "time")
    restride.convert(["grown.zarr", heat[2:]], "grown.zarr", join, overwrite=True)
    xarray.testing.assert_identical(result("grown.zarr").heat, heat)

    halves = [heat[:2].rename(None), heat[2:].transpose("lon", ...)]
    restride.convert(halves, "joined.zarr", ("concatenate", "time"))
    found = xarray.open_dataarray("joined.zarr", engine="zarr", consolidated=False)
    xarray.testing.assert_identical(found, heat.rename(None))


def lone_zarr():
    options = {"chunks": (2, 3), "fill_value": 7, "dimension_names": ("y", "x")}
    return zarr.create_array({}, data=np.ones((4, 6), "i2"), attributes={"units": "m"}, **options)


def lone_h5py():
    options = {"data": np.ones((4, 6), "i2"), "chunks": (2, 3), "fillvalue": 7}
    dataset = h5py.File("in.h5", "w").create_dataset("v", **options)
    dataset.attrs["units"] = "m"
    dataset.dims[0].label = "y"
    dataset.dims[1].attach_scale(dataset.file.create_dataset("x", data=np.arange(6)))
    return dataset


def lone_xarray():
    attributes = {"units": "m", "_FillValue": 7}
    return xarray.DataArray(np.ones((4, 6), "i2"), dims=("y", "x"), attrs=attributes).chunk(
        y=2, x=3
    )


@pytest.mark.parametrize("make", [lone_zarr, lone_h5py, lone_xarray])
def test_an_array_keeps_its_names_attributes_chunks_and_fill_value(make):
    restride.convert(make(), "out.zarr", ("permute", ("x", "y")))
    found = zarr.open_array("out.zarr")
    assert (found.metadata.dimension_names, found.attrs["units"]) == (("x", "y"), "m")
    assert (found.chunks, found.fill_value) == ((3, 2), 7)


@pytest.mark.parametrize("form", ["h5py", "netCDF4"])
def test_a_variable_is_selected_by_the_coordinates_in_its_file(form):
    data = weather()
    heat = FORMS[form](data)["heat"]
    assert restride.convert(heat, "out.npy", ("select", {"lat": 15, "time": "2023-01-01"})) == (
        2,
        8,
    )
    assert np.array_equal(np.load("out.npy"), data.heat[:2, 2], equal_nan=True)


def netcdf_variable(dtype="f4", size=3, name="x.nc", fill_value=None, **attributes):
    file = netCDF4.Dataset(name, "w")
    file.createDimension("a", size)
    variable = file.createVariable("v", dtype, "a", fill_value=fill_value)
    variable.setncatts(attributes)
    return variable


def decoded(store):
    restride.convert(store, "decoded.npy", "unpack")
    return np.load("decoded.npy")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"fill_value": -1},
        {"dtype": "i2"},
        {"dtype": "i2", "missing_value": np.int16(-1)},
        {"dtype": "i2", "scale_factor": 0.5},
        {"dtype": "i1", "_Unsigned": "true", "fill_value": -1},
    ],
    ids=str,
)
def test_the_gaps_of_a_netcdf4_variable_stay_gaps(options):
    variable = netcdf_variable(**options)
    variable[:] = np.ma.array([1, 2, 130], mask=[1, 0, 0])
    restride.convert(variable, "out.zarr")
    assert np.array_equal(decoded("out.zarr"), [np.nan, 2, 130], equal_nan=True)
    assert variable[:].tolist() == [None, 2, 130]


def test_what_netcdf4_masks_as_invalid_is_a_gap():
    variable = netcdf_variable(valid_max=np.float32(100))
    variable[:] = [1, 2, 130]
    restride.convert(variable, "out.npy")
    assert np.array_equal(np.load("out.npy"), [1, 2, np.nan], equal_nan=True)


@pytest.mark.parametrize("dtype", ["f4", "i2"])
@pytest.mark.parametrize("wrap", [lambda x: x, xarray.Variable])
def test_the_gaps_of_a_masked_dask_array_stay_gaps(dtype, wrap):
    masked = dask.array.ma.masked_less(dask.array.arange(3, dtype=dtype, chunks=2), 1)
    restride.convert(masked if wrap is not xarray.Variable else wrap("a", masked), "out.zarr")
    assert np.array_equal(decoded("out.zarr"), [np.nan, 1, 2], equal_nan=True)


def test_a_lazy_value_that_lands_on_the_marker_is_an_error():
    values = dask.array.from_array(np.uint8([0, 255]))
    with pytest.raises(ValueError, match="255 is to mark the masked items.*fill_value"):
        restride.convert(dask.array.ma.masked_less(values, 1), "out.zarr")


class Counting(zarr.storage.WrapperStore):
    reads = collections.Counter()  # noqa: RUF012

    async def get(self, key, *arguments, **options):
        self.reads[key] += 1
        return await super().get(key, *arguments, **options)


@pytest.mark.parametrize("form", ["zarr", "lazy", "dask"])
def test_lazy_data_is_read_once_within_the_budget(form):
    maps = np.arange(120 * 200 * 300, dtype="f4").reshape(120, 200, 300) % 1000
    data = xarray.Dataset({"v": (("t", "y", "x"), maps)})
    encoding = {"v": {"chunks": (12, 50, 100), **PACKING}}
    store = Counting(in_memory(data, encoding=encoding)).with_read_only(True)
    if form == "zarr":
        source = zarr.open_group(store, mode="r")
    else:
        source = xarray.open_zarr(store, consolidated=False, chunks={} if form == "dask" else None)
    Counting.reads.clear()
    tracemalloc.start()
    restride.convert(source, "out.zarr", chunks={"t": 1, "y": -1, "x": -1}, memory="8M")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    counts = [count for key, count in Counting.reads.items() if key.startswith("v/c/")]
    assert counts == [1] * 120
    assert peak < 8 << 20
    xarray.testing.assert_equal(result(), data)


def test_the_chunks_of_netcdf_are_seen():
    data = weather()
    data.rain.encoding["chunksizes"] = (2, 3, 4)
    for form in "netCDF4", "lazy":
        plan = restride.convert(FORMS[form](data)["rain"], "out.npy", explain=True)
        assert "chunks (2, 3, 4)" in plan


def test_nibabels_dataobj_gives_its_values():
    image = nibabel.Nifti1Image(np.arange(24, dtype="i2").reshape(2, 3, 4), np.eye(4))
    image.header.set_slope_inter(0.5, 3)
    nibabel.save(image, "scan.nii")
    scan = nibabel.load("scan.nii")
    restride.convert(scan.dataobj, "out.npy")
    assert np.array_equal(np.load("out.npy"), scan.get_fdata()) and scan.get_fdata()[0, 0, 1] == 3.5
    restride.convert(scan.dataobj, "out.npy", unscaled=True)
    assert np.array_equal(np.load("out.npy"), image.dataobj)


def test_h5py_datasets_are_joined_each_by_its_own_packing():
    with h5py.File("year.h5", "w") as file:
        for month in range(1, 13):
            dataset = file.create_dataset(f"{month:02}", data=np.int16([-1, 0, 100]))
            dataset.attrs.update(scale_factor=month / 8, add_offset=270.0 + month, _FillValue=-1)
        restride.convert(list(file.values()), "out.zarr")
    expected = [[np.nan, 270 + month, 270 + month * 13.5] for month in range(1, 13)]
    assert np.array_equal(decoded("out.zarr"), expected, equal_nan=True)


def test_netcdf4_variables_are_joined_in_one_epoch():
    months = [
        netcdf_variable("i4", 1, f"{month}.nc", units=f"days since 2023-{month}-01")
        for month in ("01", "02")
    ]
    for month in months:
        month[:] = 14
    restride.convert(months, "out.zarr", ("concatenate", "a"))
    assert zarr.open_array("out.zarr")[...].tolist() == [14, 45]


def make_target(library, attributes):
    """An array of three sevens with these attributes, and a function that decodes it."""
    attributes = dict(attributes)
    dtype = attributes.pop("dtype")
    if library == "netCDF4":
        array = netcdf_variable(dtype, fill_value=attributes.pop("_FillValue", None))
        array[:] = 7
        array.setncatts(attributes)
        return array, lambda: array[:].astype(float).filled(np.nan)
    if library == "h5py":
        array = h5py.File("x.h5", "w").create_dataset("v", data=np.full(3, 7, dtype))
    else:
        array = zarr.create_array({}, data=np.full(3, 7, dtype))
    array.attrs.update(attributes)
    return (
        array,
        lambda: xarray.decode_cf(xarray.Dataset({"v": ("a", array[:], attributes)})).v.data,
    )


@pytest.mark.parametrize("library", ["netCDF4", "h5py", "zarr"])
@pytest.mark.parametrize("attributes", [PACKING, {"dtype": "f8", "_FillValue": -9.0}], ids=str)
@pytest.mark.parametrize("source", ["floats", "masked", "packed"])
def test_a_target_shows_the_sources_values_and_gaps(library, attributes, source):
    masked = np.ma.masked_invalid(GAPPY)
    packed = netcdf_variable("i4", name="in.nc", fill_value=-1, scale_factor=0.125)
    packed[:] = np.ma.array(masked.filled(0), mask=masked.mask)
    sources = {"floats": GAPPY, "masked": dask.array.from_array(masked), "packed": packed}
    target, read = make_target(library, attributes)
    restride.convert(sources[source], target)
    assert np.array_equal(read(), GAPPY, equal_nan=True)


@pytest.mark.parametrize("attributes", [{"dtype": "f8"}, {"dtype": "i2", "scale_factor": 0.25}])
def test_a_netcdf4_target_with_no_marker_gets_one_that_xarray_knows_too(attributes):
    target, _ = make_target("netCDF4", attributes)
    restride.convert(np.ma.masked_invalid(GAPPY), target)
    assert target[:].tolist() == [None, 280, 300.25]
    target.group().close()
    assert np.array_equal(xarray.load_dataset("x.nc").v, GAPPY, equal_nan=True)


@pytest.mark.parametrize(
    ("library", "attributes", "source", "cause"),
    [
        ("netCDF4", PACKING, [280, 280, 1e9], "1000000000.0 lies outside"),
        ("zarr", PACKING, [280, 280, 280 - 32767 / 4], "stored as -32767, which marks gaps"),
        ("h5py", {"dtype": "i2", "scale_factor": 0.25}, GAPPY, "no _FillValue"),
        ("netCDF4", {"dtype": "f8", "valid_max": 100.0}, GAPPY, "valid range"),
        ("h5py", {"dtype": "f8", "units": "days since 2000-01-01"}, [1, 2, 3], "since 2023"),
    ],
)
def test_a_target_that_cannot_show_them_is_left_as_it_was(library, attributes, source, cause):
    target, read = make_target(library, attributes)
    before = read()
    values = dask.array.from_array(np.array(source, float), chunks=1)
    with pytest.raises(ValueError, match=cause):
        restride.convert(xarray.Variable("a", values, {"units": "days since 2023-01-01"}), target)
    assert np.array_equal(read(), before)


def test_a_target_with_its_dimensions_in_another_order_is_refused():
    source = xarray.DataArray(np.arange(4.0).reshape(2, 2), dims=("y", "x"))
    target = xarray.zeros_like(source.T).copy()
    with pytest.raises(ValueError, match="dimensions are .'x', 'y'.*permute"):
        restride.convert(source, target)
    restride.convert(source, target, ("permute", target.dims))
    xarray.testing.assert_identical(target, source.T)


def test_a_group_is_no_target():
    with pytest.raises(TypeError, match="a path, or one array .* not a Group"):
        restride.convert(weather(), zarr.group())


def test_scalars_text_and_booleans_are_kept():
    arrays = {
        "is_dry": ("site", [True, False]),
        "code": ("site", np.array([b"ab", b"c"])),
        "owner": "nobody",
        "founded": np.datetime64("2020-01-01", "ns"),
        "closed": ("site", np.array(["2021-05-01", "NaT"], "M8[ns]")),
        "nothing": ("empty", np.zeros(0)),
    }
    data = xarray.Dataset(arrays, {"site": pandas.Index(["p", "qq"])})
    restride.convert(data, "out.zarr", ("select", {"site": ["qq", "p"]}))
    xarray.testing.assert_identical(result(), data.sel(site=["qq", "p"]))
