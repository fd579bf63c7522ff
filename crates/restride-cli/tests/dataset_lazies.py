"""What `convert` writes of opened files is what xarray, h5py and nibabel make of the same steps."""

import os

import h5py
import ml_dtypes
import nibabel
import numpy as np
import pytest
import safetensors.numpy
import tifffile
import xarray
import zarr
from dataset_objects import weather
from numpy.testing import assert_array_equal
from xarray.testing import assert_identical

import restride
from restride import Lazy

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def opened(path="in.nc", **more):
    """A dataset for xarray and for us."""
    weather(**more).to_netcdf(path)
    return xarray.load_dataset(path), restride.open(path)


def written(source, *operations, **keywords):
    restride.convert(source, "out.zarr", *operations, overwrite=True, **keywords)
    return xarray.load_dataset("out.zarr", engine="zarr", consolidated=False)


@pytest.mark.parametrize("seed", range(12))
def test_the_same_steps_on_every_array_agree_with_xarray(seed):
    rng, (expected, arrays) = np.random.default_rng(seed), opened()
    dims = {name: list(expected[name].dims) for name in arrays}
    for _ in range(3):
        dim = rng.choice([it for it in ("time", "lat", "lon") if it in expected.dims])
        size = expected.sizes[dim]
        indices, shift = rng.integers(0, size, 3), int(rng.integers(size))
        step, picked = [
            (lambda z, axis: z.flip(axis), np.arange(size)[::-1]),
            (lambda z, axis: z.subsample(axis, 2), np.arange(size)[::2]),
            (lambda z, axis, by=shift: z.roll(by, axis), np.roll(np.arange(size), shift)),
            (lambda z, axis, at=indices: z.take(at, axis), indices),
            (lambda z, axis, at=shift: z[(slice(None),) * axis + (at,)], shift),
            (lambda z, axis: Lazy.concatenate([z, z], axis), np.tile(np.arange(size), 2)),
        ][rng.integers(6)]
        expected = expected.isel({dim: picked})
        for name in [name for name in arrays if dim in dims[name]]:
            arrays[name] = step(arrays[name], dims[name].index(dim))
            dims[name] = list(expected[name].dims)
    assert_identical(written(arrays), expected)


def test_removing_and_renaming_keep_the_references_true():
    expected, arrays = opened()
    del arrays["area"], arrays["rain"]
    arrays["band"], arrays["y"] = arrays.pop("zone"), arrays.pop("lat")
    arrays.attrs["title"] = "less"
    expected = expected.drop_vars(["area", "rain"]).rename(zone="band", lat="y")
    assert_identical(written(arrays), expected.assign_attrs(title="less"))
    alone = written({"t": restride.open("in.nc")["heat"]})
    assert "coordinates" not in alone.t.encoding
    assert_array_equal(alone.t, expected.heat)


def test_arrays_of_xarray_go_in_with_their_meaning():
    expected, arrays = opened()
    expected["heat"] = (expected.heat - 273.15).assign_attrs(units="degC")
    expected["mean"] = expected.rain.mean("time")
    arrays["heat"], arrays["mean"] = expected.heat.variable, expected["mean"]
    assert_identical(written(arrays), expected)
    arrays["mean"] = expected["mean"].isel(lat=slice(None, None, -1))
    with pytest.raises(ValueError, match="share the dimension `lat`"):
        written(arrays)


def test_months_join_one_array_at_a_time():
    (first, arrays), (second, later) = opened(), opened("next.nc", start="2023-02-01")
    for name in "heat", "rain", "time", "time_bnds":
        arrays[name] = Lazy.concatenate([arrays[name], later[name]])
    same = {"data_vars": "minimal", "coords": "minimal", "compat": "override"}
    assert_identical(written(arrays), xarray.concat([first, second], "time", **same))


def test_a_coordinate_that_is_not_joined_must_be_true_of_every_part():
    expected, arrays = opened()
    heat = arrays["heat"]
    result = written({"both": Lazy.stack([heat[0], heat[1]]), "time": arrays["time"][0]})
    assert "coordinates" not in result.both.encoding
    expected.assign_coords(area=expected.area + 1).to_netcdf("other.nc")
    with pytest.raises(ValueError, match="`area`: its values differ"):
        written(Lazy.concatenate([heat, restride.open("other.nc")["heat"]]))


def test_groups_and_their_coordinates():
    outer = xarray.Dataset(coords={"x": [10, 20, 30]})
    inner = xarray.Dataset({"v": ("x", [1.0, 2.0, 3.0])}, attrs={"note": "inner"})
    xarray.DataTree.from_dict({"/": outer, "a": inner, "b": inner}).to_zarr("tree.zarr")
    arrays = restride.open("tree.zarr")
    arrays["a/v"] = arrays["a/v"].flip(0)
    with pytest.raises(ValueError, match="share the dimension `x`"):
        written(arrays)
    arrays["a/x"] = arrays["x"].flip(0)
    del arrays["b/v"]
    written(arrays)
    root = zarr.open_group("out.zarr")
    assert (sorted(root), dict(root["a"].attrs)) == (["a", "x"], {"note": "inner"})
    assert (root["a/x"][0], root["a/v"][0], root["x"][0]) == (30, 3.0, 10)
    arrays = restride.open("out.zarr")
    arrays["v"] = arrays.pop("a/v")
    with pytest.raises(ValueError, match="share the dimension `x`"):
        restride.convert(arrays, "moved.zarr")
    assert_array_equal(restride.open("tree.zarr/a")["x"], [10, 20, 30])


def test_a_square_matrix_changes_along_one_axis():
    with pytest.warns(UserWarning, match="Duplicate"):
        xarray.Dataset({"m": (("x", "x"), np.arange(9.0).reshape(3, 3))}).to_netcdf("in.nc")
    flipped = restride.open("in.nc")["m"].flip(0)
    assert_array_equal(flipped, np.arange(9.0).reshape(3, 3)[::-1])
    for source in {"m": flipped}, flipped:
        with pytest.raises(ValueError, match="dimension `x`"):
            restride.convert(source, "out.zarr")


def test_parts_of_hdf5_and_tiff_into_a_dataset_of_h5py():
    items = np.random.default_rng(0).integers(0, 1000, (6, 64, 64), "u2")
    tifffile.imwrite("in.tif", items, compression="zlib", tile=(16, 16), photometric="minisblack")
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("run/frames", data=items, chunks=(1, 32, 32), compression="gzip")
    parts = restride.open("in.h5")["run/frames"][:2], restride.open("in.tif")["image"][2:]
    with h5py.File("out.h5", "w") as file:
        restride.convert(Lazy.concatenate(parts), file.create_dataset("x", items.shape, "u2"))
        assert_array_equal(file["x"], items)


def test_a_scaled_scan_stays_packed_and_in_place():
    scan = nibabel.Nifti1Image(np.arange(60, dtype="i2").reshape(3, 4, 5), np.diag([2, 3, 4, 1]))
    scan.header.set_slope_inter(0.5, 10)
    nibabel.save(scan, "in.nii.gz")
    expected, z = nibabel.load("in.nii.gz").slicer[::-1, 1:], restride.open("in.nii.gz")["image"]
    assert_array_equal(z[::-1, 1:], expected.get_fdata())
    restride.convert(z[::-1, 1:], "out.nii")
    result = nibabel.load("out.nii")
    assert result.get_data_dtype() == "i2"
    assert_array_equal(result.get_fdata(), expected.get_fdata())
    assert_array_equal(result.affine, expected.affine)
    with pytest.raises(ValueError, match="its NIfTI header"):
        restride.convert(z, "in.nii.gz", to="npy")
    assert os.path.getsize("in.nii.gz") < 352


def test_small_floats_are_those_of_ml_dtypes():
    items = np.arange(6, dtype="f4").astype(ml_dtypes.bfloat16)
    safetensors.numpy.save_file({"w": items}, "in.safetensors")
    z = restride.open("in.safetensors")["w"]
    assert z.dtype == restride.copy(z).dtype == items.dtype
    restride.convert({"w": Lazy.stack([z, items]).astype("float8_e4m3fn")}, "out.safetensors")
    narrow = restride.copy(restride.open("out.safetensors")["w"])
    assert narrow.tobytes() == 2 * items.astype(ml_dtypes.float8_e4m3fn).tobytes()
