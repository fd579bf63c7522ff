"""netCDF files, real and random, beside netCDF4 and xarray."""

from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray
from against_peers import RESTRIDE, folder, restride, run  # noqa: F401
from science_hdf5 import (
    MANIFEST,
    NUMBERS,
    SCIENCE,
    SEEDS,
    as_json,
    assert_equal,
    described,
    documents,
    items,
    pick,
    read,
    read_all,
    some_attributes,
    succeed,
)

pytestmark = pytest.mark.filterwarnings("ignore")
NETCDF_FILES = sorted({entry["path"] for entry in MANIFEST if entry["format"] == "netcdf"})


def variables_of(group):
    for name, variable in group.variables.items():
        yield f"{group.path}/{name}".lstrip("/"), variable
    for child in group.groups.values():
        yield from variables_of(child)


def groups_of(group):
    yield group.path.lstrip("/") or ".", group
    for child in group.groups.values():
        yield from groups_of(child)


def padded(variable, values):
    """netCDF4 misplaces the items of a variable that is short on another axis than its first."""
    default = "" if variable.dtype is str else netCDF4.default_fillvals[variable.dtype.str[1:]]
    whole = np.full(variable.shape, getattr(variable, "_FillValue", default), values.dtype)
    whole[tuple(map(slice, values.shape))] = values[()]
    return whole


def flags_of(members):
    """The attributes that keep the names of an enumeration. HDF5 lists those by their letters."""
    names = sorted(members or {})
    flags = {"flag_values": [members[it] for it in names], "flag_meanings": " ".join(names)}
    return {key: as_json(value) for key, value in flags.items() if names}


def check_against_netcdf4(path, written=()):
    arrays, nodes = read_all(path), documents(path)
    assert {array["format"] for array in described(path).values()} == {"netcdf"}
    with netCDF4.Dataset(path) as file:
        file.set_auto_maskandscale(False)
        file.set_auto_chartostring(False)
        variables = dict(variables_of(file))
        assert sorted(arrays) == sorted(variables)
        for name, variable in variables.items():
            expected = padded(variable, written[name]) if name in written else variable[...]
            assert_equal(arrays[name], expected, name)
            assert tuple(nodes[name][1] or ()) == variable.dimensions, name
        for name, node in [*variables.items(), *groups_of(file)]:
            expected = {key: as_json(node.getncattr(key)) for key in node.ncattrs()}
            # A store has its own place for the marker of gaps, where xarray is asked about it.
            expected.pop("_FillValue", None)
            expected |= flags_of(getattr(getattr(node, "datatype", None), "enum_dict", None))
            assert nodes[name][0] == expected, name


@pytest.mark.parametrize("path", NETCDF_FILES)
def test_other_projects_netcdf_files_agree_with_netcdf4(path):
    check_against_netcdf4(SCIENCE / path)


def attributes_of(node):
    # In a store, xarray hides those that may be NCZarr's.
    kept = {key: it for key, it in node.attrs.items() if not key.lower().startswith("_nc")}
    return {key: as_json(value) for key, value in kept.items()}


def check_against_xarray(path, *options):
    succeed("convert", path, "whole.zarr", "--overwrite", *options)
    with netCDF4.Dataset(path) as file:
        groups = [name.strip(".") or None for name, _ in groups_of(file)]
    for group in groups:
        # The times of some files cannot be decoded, but their units are compared.
        settings = {"group": group, "decode_times": False, "decode_timedelta": False}
        with xarray.open_dataset(path, engine="netcdf4", **settings) as expected:
            found = xarray.open_dataset("whole.zarr", engine="zarr", **settings)
            assert set(found.coords) == set(expected.coords)
            assert set(found.variables) == set(expected.variables)
            for name, ours, theirs in [
                (".", found, expected),
                *((name, found.variables[name], it) for name, it in expected.variables.items()),
            ]:
                noted = np.dtype(theirs.encoding.get("dtype")).metadata or {}
                flags = flags_of(noted.get("enum"))
                assert attributes_of(ours) == attributes_of(theirs) | flags, name
            for name, theirs in expected.variables.items():
                ours = found.variables[name]
                assert ours.dims == theirs.dims, name
                if "scale_factor" in theirs.encoding or "add_offset" in theirs.encoding:
                    # JSON has no float32, so xarray unpacks a store with more digits.
                    reach = np.nanmax(np.abs(theirs.values), initial=0)
                    np.testing.assert_allclose(ours, theirs, 0, reach * 1e-6, err_msg=name)
                else:
                    assert ours.equals(theirs), name


@pytest.mark.parametrize("options", [[], ["--zarr-version", 2]], ids=["default", "2"])
@pytest.mark.parametrize("path", NETCDF_FILES)
def test_xarray_finds_the_same_dataset_in_the_store(path, options):
    check_against_xarray(SCIENCE / path, *options)


@pytest.mark.parametrize("marker", [None, b" "])
@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_xarray_finds_the_same_characters(kind, marker):
    with netCDF4.Dataset("in.nc", "w", format=kind) as file:
        axes = [file.createDimension("station"), file.createDimension("letters", 6)]
        for name in ("station", "raw", "decoded"):
            variable = file.createVariable(name, "S1", axes, fill_value=marker)
            variable[:] = np.array([b"Oslo", b"", "Köln".encode()], "S6").view("S1").reshape(3, 6)
        file["decoded"].setncattr("_Encoding", "utf-8")
        file.createVariable("flag", "S1", axes[:1], fill_value=marker)[:2] = [b"1", b"4"]
        file.createVariable("height", "f4", axes[:1])[:] = [1, 2, 3]
    check_against_xarray("in.nc")


def fill_netcdf(rng, group, dimensions, types, depth):
    """Yields the name of each variable that is written, with its items."""
    is_hdf5, is_classic = group.data_model.startswith("NETCDF4"), group.data_model != "NETCDF4"
    dimensions = dict(dimensions)
    for nth in range(rng.integers(1, 5)):
        is_unlimited = rng.random() < 0.5 and not (is_classic and nth > 0)
        name, size = f"d{depth}{nth}", int(rng.integers(1, 9))
        group.createDimension(name, None if is_unlimited else size)
        dimensions[name] = size, is_unlimited
    numbers = [it for it in types if it in NUMBERS]
    group.setncatts(some_attributes(rng, numbers))
    names = [f"v{nth}" for nth in range(pick(rng, [1, 2, 4, 12]))]
    names += [name for name in group.dimensions if rng.random() < 0.5]
    for name in names:
        axes = list(rng.permutation(list(dimensions))[: rng.integers(4)])
        if name in dimensions and rng.random() < 0.7:
            axes = [name] + [it for it in axes if it != name][: pick(rng, [0, 0, 1])]
        if is_classic:
            axes.sort(key=lambda axis: not dimensions[axis][1])
        dtype, settings = pick(rng, types), {}
        if dtype in NUMBERS and rng.random() < 0.5:
            settings["fill_value"] = 111
        if is_hdf5 and axes and dtype in NUMBERS and rng.random() < 0.7:
            settings |= {
                "compression": pick(rng, [None, "zlib", "zstd"]),
                "shuffle": rng.random() < 0.5,
                "fletcher32": rng.random() < 0.3,
                "chunksizes": [rng.integers(1, dimensions[axis][0] + 1) for axis in axes],
            }
        variable = group.createVariable(name, dtype, axes, **settings)
        variable.setncatts(some_attributes(rng, numbers))
        # The variables along an unlimited dimension are left with different lengths.
        shape = [
            rng.integers(1, size + 1) if grows else size
            for size, grows in map(dimensions.get, axes)
        ]
        if rng.random() < 0.9:
            values = items(rng, shape, object if dtype is str else dtype)
            variable[tuple(map(slice, shape)) or ...] = values[()] if dtype is str else values
            yield f"{group.path}/{name}".lstrip("/"), values
    for nth in range(0 if is_classic or depth == 2 else rng.integers(3)):
        yield from fill_netcdf(rng, group.createGroup(f"g{nth}"), dimensions, types, depth + 1)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "kind",
    ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4_CLASSIC", "NETCDF4"],
)
def test_random_files_of_netcdf4(kind, seed):
    types = {"NETCDF3_64BIT_DATA": [*NUMBERS, "S1"], "NETCDF4": [*NUMBERS, "S1", str]}
    types = types.get(kind, ["i1", "i2", "i4", "f4", "f8", "S1"])
    with netCDF4.Dataset("in.nc", "w", format=kind) as file:
        written = dict(fill_netcdf(np.random.default_rng([seed, len(kind)]), file, {}, types, 0))
    check_against_netcdf4("in.nc", written)


@pytest.mark.parametrize(
    "compression", ["blosc_lz", "blosc_lz4", "blosc_zlib", "blosc_zstd", "zstd"]
)
def test_the_compressors_that_netcdf_has_as_plugins(compression):
    values = np.arange(6000, dtype="i4").reshape(60, 100) // 7
    with netCDF4.Dataset("in.nc", "w") as file:
        axes = [
            file.createDimension(name, size) for name, size in zip("yx", values.shape, strict=True)
        ]
        file.createVariable("v", "i4", axes, compression, chunksizes=(25, 40))[...] = values
    assert compression.split("_")[0] in described("in.nc")["v"]["codecs"]
    assert_equal(read("in.nc", "v"), values)


@pytest.mark.parametrize("others", [0, 1])
def test_records_that_are_not_padded_or_not_counted(others):
    values = np.arange(21, dtype="i1").reshape(7, 3)
    with netCDF4.Dataset("in.nc", "w", format="NETCDF3_CLASSIC") as file:
        axes = [file.createDimension("time"), file.createDimension("x", 3)]
        for name in ["v", "w"][: 1 + others]:
            file.createVariable(name, "i1", axes)[:] = values
    assert_equal(read("in.nc", "v", "--permute", "1,0", "--flip", "1"), values.T[:, ::-1])
    whole = Path("in.nc").read_bytes()
    Path("stream.nc").write_bytes(whole[:4] + b"\xff" * 4 + whole[8:])
    assert_equal(read("stream.nc", "v")[:7], values)


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_what_was_never_written_is_a_gap_once_it_is_converted(kind):
    with netCDF4.Dataset("in.nc", "w", format=kind) as file:
        axes = [file.createDimension("x", 3)]
        for name, dtype in {"floats": "f4", "shorts": "i2", "packed": "i2", "longs": "i4"}.items():
            file.createVariable(name, dtype, axes)[:2] = [1, 2]
        file["packed"].scale_factor = 1 / 2
        file.createVariable("whole", "i2", axes)[:] = [1, 2, 3]

    def converted(name, options):
        restride(f"convert in.nc out.zarr --keep {name} {options} --overwrite")
        return xarray.open_zarr("out.zarr", consolidated=False)[name].values

    for name, scale in {"floats": 1, "shorts": 1, "packed": 1 / 2, "longs": 1}.items():
        expected = np.array([1, 2, np.nan]) * scale
        for options in ["--unpack", "--astype float64", "--astype float16", "--astype int8"]:
            np.testing.assert_array_equal(converted(name, options), expected, f"{name} {options}")
        if name in ("floats", "packed"):
            restride(f"convert in.nc out.npy --array {name}")
            np.testing.assert_array_equal(np.load("out.npy"), expected)
    assert read("in.nc", "shorts").tolist() == [1, 2, -32767]
    assert converted("whole", "--astype int32").dtype == "i4"
    assert converted("whole", "--unpack").dtype == "i2"
