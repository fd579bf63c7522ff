"""NIfTI files that the command writes, as nibabel sees them."""

import os
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from dataset_tools import refused, restride
from nibabel.orientations import axcodes2ornt, io_orientation, ornt_transform
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.filterwarnings("ignore")
SCANS = Path(os.environ["SHARED"]).absolute() / "data/formats/nifti/nibabel"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def oblique(rng):
    turn, _ = np.linalg.qr(rng.normal(size=(3, 3)))
    return nibabel.affines.from_matvec(turn * rng.uniform(0.5, 3, 3), rng.uniform(-90, 90, 3))


def scan(path, rng, shape=(6, 8, 4, 3)):
    """Each voxel holds its own number, from 1."""
    kind = [nibabel.Nifti1Image, nibabel.Nifti2Image][rng.integers(2)]
    image = kind(np.arange(1, 1 + np.prod(shape), dtype="i2").reshape(shape), oblique(rng))
    image.set_qform(oblique(rng), 1)
    image.header.set_xyzt_units("mm", "sec")
    image.header["pixdim"][4] = 2.5
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"a remark"))
    nibabel.save(image, path)
    return nibabel.load(path)


def random_step(rng):
    name = rng.choice(list("xyz"))
    letters = [rng.choice(list(pair)) for pair in rng.permutation(["LR", "PA", "IS"])]
    steps = [
        f"--flip {name}",
        f"--slice {name}=::{rng.choice([-2, -1, 2, 3])}",
        f"--slice {name}=-3:,t=-2:",
        f"--pad {name}={rng.integers(3)}:{rng.integers(3)}",
        f"--permute {','.join(rng.permutation(list('xyz')))}",
        f"--orient {''.join(letters)}",
        "--astype float32",
    ]
    return rng.choice(steps)


@pytest.mark.parametrize("seed", range(60))
def test_each_voxel_keeps_its_place(seed):
    rng = np.random.default_rng(seed)
    old, name = scan("in.nii", rng), rng.choice(["out.nii", "out.nii.gz"])
    first, second = (" ".join(random_step(rng) for _ in range(rng.integers(3))) for _ in "12")
    if seed % 3:
        restride(f"convert in.nii {name} {first} {second}")
    else:
        restride(f"convert in.nii half.zarr {first} --zarr-version {2 + seed % 2}")
        restride(f"convert half.zarr {name} {second}")
    new = nibabel.load(name)
    numbers = np.asarray(new.dataobj).astype(int)
    here = np.argwhere(numbers)
    there = np.transpose(np.unravel_index(numbers[numbers > 0] - 1, old.shape))
    for form in ["get_sform", "get_qform"]:
        places = [
            nibabel.affines.apply_affine(getattr(image, form)(), indices[:, :3])
            for image, indices in [(new, here), (old, there)]
        ]
        assert_allclose(*places, atol=2e-3)
    assert_allclose(new.header["toffset"] + here[:, 3] * new.header["pixdim"][4], there[:, 3] * 2.5)
    assert (type(new), new.header.get_xyzt_units()) == (type(old), ("mm", "sec"))
    assert new.header.extensions == old.header.extensions


@pytest.mark.parametrize("path", sorted(SCANS.iterdir()), ids=lambda it: it.name)
def test_a_real_scan_comes_back(path):
    restride(f"convert {path} out.nii")
    old, new = nibabel.load(path), nibabel.load("out.nii")
    assert_array_equal(new.dataobj, old.dataobj)
    assert new.get_data_dtype() == old.get_data_dtype().newbyteorder("<")
    if "dconn" in path.name:
        assert new.header.get_axis(0) == old.header.get_axis(0)
        refused(f"convert {path} flipped.nii --flip -1", "CIFTI")
    else:
        assert_allclose(new.affine, old.affine, atol=1e-4)
        assert new.header["descrip"] == old.header["descrip"]


@pytest.mark.parametrize("letters", ["RAS", "lps", "SAL"])
def test_orient_is_that_of_nibabel(letters):
    old = scan("in.nii", np.random.default_rng(1))
    restride(f"convert in.nii out.nii --orient {letters}")
    turn = ornt_transform(io_orientation(old.affine), axcodes2ornt(letters.upper()))
    expected, new = old.as_reoriented(turn), nibabel.load("out.nii")
    assert_array_equal(new.dataobj, expected.dataobj)
    assert_allclose(new.affine, expected.affine, atol=1e-4)


def test_a_slope_stays_where_it_can():
    image = nibabel.Nifti1Image(np.arange(8, dtype="i2").reshape(2, 2, 2), np.eye(4))
    image.header.set_slope_inter(0.5, 10)
    nibabel.save(image, "in.nii")
    values = nibabel.load("in.nii").get_fdata()
    for options, dtype, expected in [
        ("--flip x", "i2", values[::-1]),
        ("--astype uint8", "u1", values),
        ("--astype float32", "f4", values),
        ("--pad z=0:1", "f8", np.pad(values, [(0, 0), (0, 0), (0, 1)])),
    ]:
        restride(f"convert in.nii out.nii {options}")
        assert nibabel.load("out.nii").get_data_dtype() == dtype
        assert_array_equal(nibabel.load("out.nii").get_fdata(), expected)


@pytest.mark.parametrize("options", ["", "--saturate"])
def test_packed_numbers_are_never_clamped(options):
    image = nibabel.Nifti1Image(np.arange(0, 800, 100, "i2").reshape(2, 2, 2), np.eye(4))
    image.header.set_slope_inter(0.5, 10)
    nibabel.save(image, "in.nii")
    refused(f"convert in.nii out.nii --astype uint8 {options}", "packed number", "--unpack")
    restride("convert in.nii out.nii --unpack --astype uint8 --saturate")
    values = nibabel.load("in.nii").get_fdata()
    assert_array_equal(nibabel.load("out.nii").get_fdata(), values.clip(0, 255))


def test_volumes_stack_into_a_series():
    old = scan("in.nii", np.random.default_rng(2), (3, 4, 5))
    restride("stack in.nii in.nii --output out.nii.gz --axis t --spacing t=800ms")
    new = nibabel.load("out.nii.gz")
    assert_array_equal(new.dataobj, np.stack([old.dataobj] * 2, -1))
    assert_allclose(new.affine, old.affine, atol=1e-4)
    assert (new.header["pixdim"][4], new.header.get_xyzt_units()) == (800, ("mm", "msec"))


def test_a_slice_and_a_stretch_keep_their_places():
    old = scan("in.nii", np.random.default_rng(3), (3, 4, 5))
    restride("convert in.nii out.nii --slice y=2 --stretch x=2")
    new = nibabel.load("out.nii")
    assert_array_equal(new.dataobj, np.repeat(old.dataobj[:, 2], 2, 0))
    assert_allclose(new.affine @ [2.5, 3, 0, 1], old.affine @ [1, 2, 3, 1], atol=1e-4)


def test_a_stack_of_planes_becomes_a_scan():
    planes = np.arange(24, dtype="u2").reshape(2, 3, 4)
    metadata = {"axes": "ZYX", "spacing": 5, "unit": "um"}
    tifffile.imwrite("in.tif", planes, imagej=True, resolution=(4, 2), metadata=metadata)
    np.save("in.npy", planes)
    for options in ["in.tif out.nii", "in.npy out.nii --dims z,y,x --spacing z=5um,y=.5µm,x=.25um"]:
        restride(f"convert {options} --pad z=0:1 --slice z=1:,x=::2")
        new = nibabel.load("out.nii")
        assert_array_equal(new.dataobj[..., 0], planes[1, :, ::2].T)
        assert_allclose(new.affine, nibabel.affines.from_matvec(np.diag([0.5, 0.5, 5]), [0, 0, 5]))
        assert new.header.get_xyzt_units()[0] == "micron"


def test_time_is_the_fourth_axis():
    np.save("in.npy", np.zeros((4, 5, 6), "u1"))
    restride("convert in.npy a.nii --dims t,y,x --spacing t=2s,y=1mm,x=1mm")
    restride("stack a.nii a.nii --output out.nii --axis u --spacing t=2000ms --slice t=1:")
    header = nibabel.load("out.nii").header
    assert header.get_data_shape() == (6, 5, 1, 3, 2)
    assert (header["pixdim"][4], header["toffset"]) == (2000, 2000)
    restride("convert a.nii b.nii --spacing t=3s")
    refused("concatenate a.nii b.nii --output new.nii --axis t", "step in time")


@pytest.mark.parametrize(
    "options, words",
    [
        ("out.nii --roll x=1", ["evenly", "--drop affine"]),
        ("out.zarr --reshape -1", ["evenly", "--drop affine"]),
        ("out.nii --permute t,x,y,z", ["first three"]),
        ("out.nii --orient RAA", ["I or S"]),
        ("out.nii --astype float16", ["no datatype"]),
        ("out.nii --spacing x=2mm", ["of its own"]),
        ("out.nii --compress", [".nii.gz"]),
    ],
)
def test_what_a_header_cannot_say_is_refused(options, words):
    scan("in.nii", np.random.default_rng(4))
    refused(f"convert in.nii {options}", *words)
    restride("convert in.nii bare.zarr --reshape -1 --drop affine")
