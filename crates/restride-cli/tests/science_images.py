"""OME-Zarr images that the command writes, as ome-zarr-models and zarr-python see them."""

import json
import os
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
import zarr
from dataset_tools import refused, restride
from numpy.testing import assert_allclose, assert_array_equal
from ome_zarr_models import open_ome_zarr

pytestmark = pytest.mark.filterwarnings("ignore")
both_versions = pytest.mark.parametrize("version", [2, 3])
SCIENCE = Path(os.environ["SHARED"]).absolute() / "data/science"
MANIFEST = json.loads((SCIENCE / "manifest.json").read_text())
VALID = [it["path"] for it in MANIFEST if it["format"] == "ome-zarr" and it["valid"]]
PIXELS = np.arange(3 * 2 * 32 * 48, dtype="u2").reshape(3, 2, 32, 48)
CHANNELS = ["DAPI", "GFP", "RFP"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Image:
    """A valid image, with each level's items, and the step and the origin of each of its axes."""

    def __init__(self, path="out.ome.zarr"):
        group = zarr.open_group(path, mode="r")
        open_ome_zarr(group)
        self.attributes = group.attrs.get("ome", dict(group.attrs))
        [scales] = self.attributes["multiscales"]
        self.axes = scales["axes"]
        self.names = [axis["name"] for axis in self.axes]
        self.arrays = [group[level["path"]] for level in scales["datasets"]]
        self.grids = [self.grid(level, scales) for level in scales["datasets"]]

    def grid(self, *owners):
        step, origin = np.ones(len(self.axes)), np.zeros(len(self.axes))
        for owner in owners:
            for it in owner.get("coordinateTransformations", []):
                scale = np.array(it.get("scale", 1))
                step, origin = step * scale, origin * scale + it.get("translation", 0)
        return step, origin

    def channels(self):
        return [it["label"] for it in self.attributes["omero"]["channels"]]


def sampled(group, items, names, depth, version, **more):
    """Each level takes every other item of the one before, so equal numbers share a place."""
    kinds = {name: "channel" if name == "c" else "space" for name in names}
    axes, levels = [{"name": name, "type": kind} for name, kind in kinds.items()], []
    for nth in range(depth):
        by = 2**nth
        extra = {"dimension_names": list(names)} if version == 3 else {}
        group.create_array(str(nth), data=items[..., ::by, ::by], **extra)
        scale = [1, 5, 0.5 * by, 0.25 * by][-len(names) :]
        transforms = [{"type": "scale", "scale": scale}]
        levels.append({"path": str(nth), "coordinateTransformations": transforms})
    stated = {"version": "0.4"} if version == 2 else {}
    describe(group, version, multiscales=[{"axes": axes, "datasets": levels, **stated}], **more)


def describe(group, version, **attributes):
    group.attrs.update(attributes if version == 2 else {"ome": {"version": "0.5", **attributes}})


def image(version):
    root = zarr.open_group("in.ome.zarr", mode="w", zarr_format=version)
    window = {"min": 0, "max": 9999, "start": 0, "end": 9999}
    channels = [{"label": it, "color": "00FF00", "window": window} for it in CHANNELS]
    sampled(root, PIXELS + 1, "czyx", 3, version, omero={"channels": channels})
    describe(root.create_group("labels"), version, labels=["cells"])
    cells = root["labels"].create_group("cells")
    sampled(cells, PIXELS[0] + 1, "zyx", 3, version, **{"image-label": {}})


def random_step(rng):
    name = rng.choice(list("zyx"))
    steps = [
        f"--flip {name}",
        f"--slice {name}=::{rng.choice([-2, 2, 3])}",
        f"--slice {name}=-{rng.integers(1, 20)}:",
        f"--pad {name}={rng.integers(5)}:{rng.integers(5)}",
        "--flip c",
        "--slice c=-2:",
        "--permute x,y",
        "--astype uint32",
    ]
    return rng.choice(steps)


@pytest.mark.parametrize("seed", range(40))
def test_each_pixel_keeps_its_place_and_its_channel(seed):
    rng = np.random.default_rng(seed)
    image(2 + seed % 2)
    steps = " ".join(random_step(rng) for _ in range(rng.integers(1, 4)))
    restride(f"convert in.ome.zarr out.ome.zarr {steps} --zarr-version {2 + seed // 2 % 2}")
    for new in [Image(), Image("out.ome.zarr/labels/cells")]:
        assert len(new.arrays) == 3
        for array, (step, origin) in zip(new.arrays, new.grids, strict=True):
            numbers = array[...].astype(int)
            here = np.argwhere(numbers)
            there = np.unravel_index(numbers[numbers > 0] - 1, PIXELS.shape)
            there = dict(zip("czyx", there, strict=True))
            for name, spacing in zip("zyx", [5, 0.5, 0.25], strict=True):
                axis = new.names.index(name)
                assert_allclose(origin[axis] + step[axis] * here[:, axis], there[name] * spacing)
            if "c" in new.names:
                assert_array_equal(
                    np.take(new.channels(), here[:, 0]), np.take(CHANNELS, there["c"])
                )


@both_versions
def test_the_levels_follow_the_finest(version):
    image(version)
    restride("convert in.ome.zarr out.ome.zarr --select c=GFP,y=4:11.5 --slice z=1,x=16:32")
    new = Image()
    assert (new.names, new.channels()) == (["y", "x"], ["GFP"])
    assert [it.shape for it in new.arrays] == [(16, 16), (8, 8), (4, 4)]
    assert_array_equal(new.arrays[1], PIXELS[1, 1, 8:24:2, 16:32:2] + 1)
    assert_array_equal(new.grids[2], [[2, 1], [4, 4]])
    assert new.arrays[0].metadata.zarr_format == version
    restride("convert in.ome.zarr in.ome.zarr --astype float32 --drop 2 --drop labels --overwrite")
    assert [it.dtype for it in Image("in.ome.zarr").arrays] == ["f4", "f4"]


@both_versions
def test_images_join(version):
    image(version)
    restride("stack in.ome.zarr in.ome.zarr --output out.ome.zarr --axis t --spacing t=2s")
    assert Image().axes[0] == {"name": "t", "type": "time", "unit": "second"}
    assert_array_equal(Image().grids[1][0], [2, 1, 5, 1, 0.5])
    restride("concatenate in.ome.zarr in.ome.zarr --output more.ome.zarr --axis c")
    assert Image("more.ome.zarr").channels() == 2 * CHANNELS
    refused("concatenate in.ome.zarr in.ome.zarr --output new.ome.zarr --axis y", "coarser level")


@pytest.mark.parametrize(
    "options, words",
    [
        ("--permute z,c,y,x", ["in that order"]),
        ("--slice z=0,y=0", ["two or three"]),
        ("--take x=0,1,5", ["uneven", "`x`"]),
        ("--pad c=1:0", ["omero"]),
        ("--astype float32 --scale 2", ["omero"]),
        ("--each labels --astype float32", ["label"]),
        ("--spacing w=1", ["no dimension `w`"]),
    ],
)
def test_what_would_leave_the_attributes_untrue_is_refused(options, words):
    image(3)
    refused(f"convert in.ome.zarr out.ome.zarr {options}", *words)


def halved(items):
    padded = np.pad(
        items, [(0, 0)] * (items.ndim - 2) + [(0, it % 2) for it in items.shape[-2:]], "edge"
    )
    return sum(padded[..., y::2, x::2] / 4 for y in (0, 1) for x in (0, 1))


@both_versions
@pytest.mark.parametrize("dtype", ["u1", ">i2", "f4"])
def test_a_pyramid_halves_by_the_mean(version, dtype):
    items = np.random.default_rng(0).integers(100, size=(301, 3, 530)).astype(dtype)
    np.save("in.npy", items)
    options = f"--dims y,c,x --spacing y=2nm,x=3nm --zarr-version {version} --memory 1M"
    restride(f"convert in.npy out.ome.zarr {options} --pyramid --chunks y=64,x=100")
    new = Image()
    assert [it.shape[1:] for it in new.arrays] == [(301, 530), (151, 265), (76, 133), (38, 67)]
    assert_array_equal(new.arrays[0], items.transpose(1, 0, 2))
    for finer, coarser in zip(new.arrays, new.arrays[1:], strict=False):
        means = halved(finer[...])
        assert_array_equal(coarser, means if dtype == "f4" else means.round())
    assert_array_equal(new.grids[2], [[1, 8, 12], [0, 3, 4.5]])
    assert new.axes[2] == {"name": "x", "type": "space", "unit": "nanometer"}


@both_versions
def test_a_pyramid_samples_labels(version):
    image(version)
    restride("convert in.ome.zarr out.ome.zarr --pyramid --chunks y=4,x=6")
    new, cells = Image(), Image("out.ome.zarr/labels/cells")
    assert len(new.arrays) == len(cells.arrays) == 4
    assert_array_equal(new.arrays[1], halved(PIXELS + 1).round())
    assert_array_equal(cells.arrays[3], PIXELS[0, :, ::8, ::8] + 1)
    assert_array_equal(cells.grids[3], [[5, 4, 2], [0, 0, 0]])


def test_a_tiff_file_keeps_its_spacing_and_its_channels():
    metadata = {"axes": "ZCYX", "Channel": {"Name": CHANNELS}}
    metadata |= {"PhysicalSizeZ": 5, "PhysicalSizeY": 0.1, "PhysicalSizeX": 0.325}
    tifffile.imwrite(
        "in.ome.tif", PIXELS.swapaxes(0, 1), photometric="minisblack", metadata=metadata
    )
    restride("convert in.ome.tif out.ome.zarr --select c=RFP,DAPI --slice y=10:")
    new = Image()
    assert (new.names, new.channels()) == (list("czyx"), ["RFP", "DAPI"])
    assert_array_equal(new.arrays[0], PIXELS[[2, 0], :, 10:])
    assert_array_equal(new.grids[0], [[1, 5, 0.1, 0.325], [0, 0, 1, 0]])
    assert new.axes[3]["unit"] == "micrometer"


def test_a_channel_keeps_its_colour():
    # Opaque blue, green and red, of which the last is negative as a signed number.
    channels = {"Name": CHANNELS, "Color": [65535, 16711935, -16776961]}
    metadata = {"axes": "CZYX", "Channel": channels}
    tifffile.imwrite("in.ome.tif", PIXELS, photometric="minisblack", metadata=metadata)
    restride("convert in.ome.tif out.ome.zarr --select c=RFP,DAPI,GFP")
    found = [it["color"] for it in Image().attributes["omero"]["channels"]]
    assert found == ["FF0000", "0000FF", "00FF00"]


@both_versions
def test_a_level_and_a_scan_keep_their_grids(version):
    image(version)
    restride("convert in.ome.zarr out.nii --array 1 --select c=GFP")
    scan = nibabel.load("out.nii")
    assert_array_equal(scan.dataobj, PIXELS[1, :, ::2, ::2].T + 1)
    assert_array_equal(scan.affine, np.diag([0.5, 1, 5, 1]))
    restride(f"convert out.nii out.ome.zarr --zarr-version {version}")
    assert_array_equal(Image().grids[0][0], [5, 1, 0.5])
    restride("convert out.ome.zarr back.nii --array 0 --permute x,y,z")
    assert_array_equal(nibabel.load("back.nii").affine, scan.affine)


def test_a_grid_outlasts_its_coordinates():
    metadata = {"axes": "ZYX", "spacing": 3, "unit": "um"}
    tifffile.imwrite("in.tif", PIXELS[0], imagej=True, resolution=(4, 2), metadata=metadata)
    restride("convert in.tif out.ome.zarr --slice z=1:2 --stretch y=2 --pad x=2 --pad-mode edge")
    assert_array_equal(Image().grids[0], [[3, 0.25, 0.25], [3, -0.125, -0.5]])


def test_a_spacing_keeps_a_coarse_label_on_its_image():
    image(3)
    cells = zarr.open_group("in.ome.zarr/labels/cells", mode="w")
    sampled(cells, PIXELS[0], "zyx", 4, 3, **{"image-label": {}})
    [scales] = cells.attrs["ome"]["multiscales"]
    scales["datasets"].pop(0)
    describe(cells, 3, multiscales=[scales], **{"image-label": {}})
    del cells["0"]
    restride("convert in.ome.zarr coarse.ome.zarr --drop 2 --slice x=4:")
    restride("convert coarse.ome.zarr out.ome.zarr --spacing x=0.25um")
    for path in ["", "/labels/cells"]:
        assert_array_equal(
            Image(f"out.ome.zarr{path}").grids, Image(f"coarse.ome.zarr{path}").grids
        )


def test_parts_join_only_on_one_grid():
    image(3)
    for name, part in {"a": ":8", "b": "8:", "late": "20:", "sparse": "8::2"}.items():
        restride(f"convert in.ome.zarr {name}.zarr --keep 0 --slice x={part}")
    restride("concatenate a.zarr b.zarr --output out.ome.zarr --axis x")
    assert_array_equal(Image().arrays[0], PIXELS + 1)
    for other in ["late", "sparse"]:
        refused(f"concatenate a.zarr {other}.zarr --output new.zarr --axis x", "do not go on")


def test_the_numbers_of_a_palette_are_not_averaged():
    tifffile.imwrite("in.tif", PIXELS[0, 0].astype("u1"), colormap=np.zeros((3, 256), "u2"))
    restride("convert in.tif out.ome.zarr --pyramid --chunks 32")
    assert_array_equal(Image().arrays[1], PIXELS[0, 0, ::2, ::2].astype("u1"))


def test_an_array_needs_names_to_be_an_image():
    np.save("in.npy", PIXELS)
    refused("convert in.npy out.ome.zarr", "--dims")
    refused("convert in.npy out.zarr --dims c,z,y,x --pyramid", ".ome.zarr")
    refused("convert in.npy out.ome.zarr --dims c,z,y,x --spacing z=0", "above 0")


@both_versions
@pytest.mark.parametrize("options", ["--chunks 16", "--flip x --slice y=::2", "--pyramid"])
@pytest.mark.parametrize("path", VALID)
def test_a_valid_store_stays_valid(path, options, version):
    has_xml = (SCIENCE / path / "OME").exists() and "flip" in options
    line = f"convert {SCIENCE / path} out.zarr {options} --zarr-version {version}"
    if has_xml:
        refused(line, "XML", "--drop OME")
    restride(line + " --drop OME" * has_xml)
    assert Path("out.zarr/OME").exists() == ((SCIENCE / path / "OME").exists() and not has_xml)
    root = zarr.open_group("out.zarr", mode="r")
    groups = [root, *(it for _, it in root.members(None) if isinstance(it, zarr.Group))]
    described = [
        it for it in groups if {"multiscales", "plate"} & set(it.attrs.get("ome", it.attrs))
    ]
    assert described
    for group in described:
        assert open_ome_zarr(group).ome_zarr_version == ["0.4", "0.5"][version - 2]


@pytest.mark.parametrize("spacing", ["z=2s", "t=2um", "x=2uum"])
def test_a_spacing_needs_a_unit_that_suits_its_axis(spacing):
    np.save("in.npy", np.zeros((2, 2, 3, 4), "u1"))
    restride("convert in.npy in.ome.zarr --dims t,z,y,x --spacing t=1day,z=1inch,y=2,x=3nm")
    for source in ["in.npy --dims t,z,y,x", "in.ome.zarr"]:
        refused(f"convert {source} out.ome.zarr --spacing {spacing}", "needs a unit of")
    refused(f"convert in.npy out.nii --dims t,z,y,x --spacing {spacing}", "has the units")
