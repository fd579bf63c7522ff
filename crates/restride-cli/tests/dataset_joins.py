"""Joins of small datasets, with what xarray must find."""

from pathlib import Path

import nibabel
import numpy as np
import pytest
import xarray
from dataset_tools import (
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

pytestmark = pytest.mark.filterwarnings("ignore")


@both_versions
def test_inputs_are_aligned_by_name(version):
    items = np.arange(8.0).reshape(2, 2, 2)
    parts = [xarray.Dataset({"v": (dims, items)}) for dims in (("t", "y", "x"), ("t", "x", "y"))]
    save(parts[0], "a.zarr", version), save(parts[1], "b.zarr", version)
    restride("concatenate a.zarr b.zarr -o out.zarr --axis t")
    assert_identical(opened(), xarray.concat(parts, "t"))
    restride("stack a.zarr b.zarr -o out.zarr --axis member --overwrite")
    assert_identical(opened(), xarray.concat(parts, "member"))


def test_a_stack_of_uneven_months_points_to_concatenate():
    for name, days in [("a.zarr", 31), ("b.zarr", 28)]:
        save(xarray.Dataset({it: ("time", np.zeros(days)) for it in "uv"}), name, 3)
    refused("stack a.zarr b.zarr -o out.zarr", "(28,)", "(31,)", "concatenate")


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
