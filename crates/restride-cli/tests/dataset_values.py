"""Packing and gaps in small datasets, with what xarray must find."""

import numpy as np
import pytest
import safetensors.numpy
import zarr
from dataset_tools import (
    PACKING,
    both_versions,
    converted,
    folder,  # noqa: F401
    opened,
    refused,
    restride,
    save,
    weather,
    write,
)
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from xarray.testing import assert_identical

pytestmark = pytest.mark.filterwarnings("ignore")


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
