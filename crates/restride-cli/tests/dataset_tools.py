"""What the tests of datasets share: running the command, and stores as xarray sees them."""

import os
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
import xarray
import zarr

RESTRIDE = os.environ["RESTRIDE"]


def run(line):
    return subprocess.run([RESTRIDE, *shlex.split(line)], capture_output=True, text=True)


def restride(line):
    """It must succeed with no warning."""
    result = run(line)
    assert (result.returncode, result.stderr) == (0, ""), line
    return result.stdout


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(line, *words):
    """It must fail with these words, and change no file."""
    before, result = contents(), run(line)
    assert result.returncode in (1, 2), line
    assert all(word in result.stderr for word in words), result.stderr
    assert contents() == before


def opened(path="out.zarr", **more):
    return xarray.open_zarr(path, chunks=None, consolidated=False, **more).load()


def write(path, version, arrays, attributes=None, **shared):
    """A group. Each array is its dimensions, its stored items, and perhaps its attributes."""
    group = zarr.open_group(path, mode="a", zarr_format=version, attributes=attributes)
    for name, (dims, items, *more) in arrays.items():
        attributes, options = dict(*more), dict(shared)
        if version == 2:
            attributes["_ARRAY_DIMENSIONS"] = dims.split()
            options.setdefault("fill_value", attributes.pop("_FillValue", None))
        else:
            options["dimension_names"] = dims.split()
        group.create_array(name, data=np.asarray(items), attributes=attributes, **options)


def weather(days=4, start="2023-01-01"):
    time = np.datetime64(start, "ns") + np.arange(days) * np.timedelta64(1, "D")
    temp = np.arange(days * 3 * 4, dtype="f4").reshape(days, 3, 4)
    coordinates = {"time": time, "lat": [60.0, 50.0, 20.0], "lon": [0.0, 90.0, 180.0, 270.0]}
    return xarray.Dataset({"temp": (tuple(coordinates), temp, {"units": "K"})}, coordinates)


def save(dataset, path, version, **more):
    dataset.to_zarr(path, zarr_format=version, consolidated=False, **more)
    return dataset


both_versions = pytest.mark.parametrize("version", [2, 3])
PACKING = {"scale_factor": 0.01, "add_offset": 273.0, "_FillValue": -32767}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def converted(version, items, attributes, options):
    write("in.zarr", version, {"v": ("x", items, attributes)})
    restride(f"convert in.zarr out.zarr {options}")
    return opened().v
