"""Python's `convert` on the arrays of other libraries."""

import dask.array
import h5py
import ml_dtypes
import netCDF4
import numpy as np
import pytest
import xarray
import zarr

import restride

VOLUME = np.random.default_rng(0).integers(1, 100, (50, 80, 90)).astype("f4")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def make(request):
    """Makes an array of a library, of some shape and chunks."""

    def in_hdf5(name, shape, chunks):
        file = h5py.File(name, "w")
        request.addfinalizer(file.close)
        return file.create_dataset("x", shape, "f4", chunks=chunks)

    def in_netcdf(name, shape, chunks):
        file = netCDF4.Dataset(name, "w")
        request.addfinalizer(file.close)
        axes = [file.createDimension(*axis) for axis in zip("abc", shape, strict=True)]
        return file.createVariable("x", "f4", axes, chunksizes=chunks)

    def in_zarr(name, shape, chunks):
        return zarr.create_array(
            zarr.storage.MemoryStore(), shape=shape, dtype="f4", chunks=chunks or shape
        )

    return {"h5py": in_hdf5, "netCDF4": in_netcdf, "zarr": in_zarr}


@pytest.mark.parametrize("chunks", [None, (7, 20, 30)])
@pytest.mark.parametrize("target_library", ["h5py", "netCDF4", "zarr"])
@pytest.mark.parametrize("source_library", ["h5py", "netCDF4", "zarr"])
def test_each_library_is_read_and_written(source_library, target_library, chunks, make):
    expected = np.roll(VOLUME[:, ::-2], 5, 2).transpose(2, 0, 1)
    source = make[source_library]("in", VOLUME.shape, chunks)
    target = make[target_library]("out", expected.shape, chunks and (16, 16, 16))
    source[...] = VOLUME
    operations = ("slice", np.s_[:, ::-2]), ("roll", 5, 2), "t y x -> x t y"
    restride.convert(source, target, *operations, memory="1M")
    assert np.array_equal(target[...], expected)


def test_a_dataset_is_flipped_in_place(make):
    dataset = make["h5py"]("in", VOLUME.shape, (5, 40, 45))
    dataset[...] = VOLUME
    restride.convert(dataset, dataset.file["x"], ("flip", 0), memory="1M")
    assert np.array_equal(dataset[...], VOLUME[::-1])


def test_a_packed_variable_gives_its_scaled_values():
    with netCDF4.Dataset("in.nc", "w") as file:
        variable = file.createVariable("x", "i2", [file.createDimension("a", 3)])
        variable.scale_factor = 0.5
        restride.convert(np.array([1.5, 2, -3]), variable)
        restride.convert(variable, "out.npy")
    assert np.load("out.npy").tolist() == [1.5, 2, -3]


@pytest.mark.parametrize(
    "wrap", [xarray.DataArray, lambda x: dask.array.from_array(x, (20, 30, 90))]
)
def test_lazy_arrays_are_sources(wrap):
    restride.convert(wrap(VOLUME), "out.zarr", "a b c -> c b a")
    assert np.array_equal(zarr.open_array("out.zarr")[...], VOLUME.T)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e5m2", "float8_e4m3fn"])
def test_small_floats_keep_their_names(name):
    x = np.array([[1, -2, 0.5], [0.015625, 96, np.nan]]).astype(getattr(ml_dtypes, name))
    x.tofile("in.raw")
    restride.convert("in.raw", "out.raw", "a b -> b a", dtype=x.dtype.type, shape=x.shape)
    assert np.fromfile("out.raw", x.dtype).tobytes() == x.T.tobytes()
    restride.convert(x, "out.safetensors")
    assert restride.info("out.safetensors")[0]["dtype"] == name
    assert restride.show("out.safetensors").replace("[", "").replace("]", "").split() == list(
        map(str, x.astype("f4").flat)
    )
