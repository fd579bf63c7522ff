"""The command against the libraries of each format, and on other projects' files in $SHARED."""

import gzip
import hashlib
import json
import os
import shlex
import subprocess
import zipfile
from pathlib import Path

import ml_dtypes
import nibabel
import numpy as np
import pytest
import safetensors
import safetensors.numpy
import tensorstore
import xarray
import zarr
from PIL import Image

RESTRIDE = os.environ["RESTRIDE"]
FORMATS = Path(os.environ["SHARED"], "data/formats")
MANIFEST = json.loads((FORMATS / "manifest.json").read_text())
VOLUME = np.random.default_rng(0).integers(1, 100, (7, 10, 12))

# zarr-python warns of types that only it and we have, and xarray of a store with no summary.
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return subprocess.run([RESTRIDE, *map(str, arguments)], capture_output=True, text=True)


def restride(line, *more):
    result = run(*shlex.split(line), *more)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def assert_same(found, expected):
    found, native = np.asarray(found), expected.dtype.newbyteorder("=")
    assert (found.shape, found.dtype.newbyteorder("=")) == (expected.shape, native)
    assert found.astype(native).tobytes() == expected.astype(native).tobytes()


def in_tensorstore(path, version, **more):
    driver = {2: "zarr", 3: "zarr3"}[version]
    return tensorstore.open(
        {"driver": driver, "kvstore": f"file://{Path(path).resolve()}", **more}
    ).result()


def text_in(path, name):
    store = zarr.storage.ZipStore(path, mode="r") if path.is_file() else path
    return zarr.open_array(store, path=name or "", mode="r")[...]


@pytest.mark.parametrize("entry", MANIFEST, ids=lambda entry: f"{entry['path']}:{entry['array']}")
def test_another_projects_file_matches_the_manifest(entry):
    source = [FORMATS / entry["path"], "--unscaled"]
    source += [] if entry["array"] is None else ["--array", entry["array"]]
    result = run("convert", *source, "out.npy")
    if str(entry["dtype"]).startswith("float8"):
        assert result.returncode == 1 and "its type would be lost" in result.stderr
        info = json.loads(restride("info --json", *source))
        assert (info["shape"], info["dtype"]) == (entry["shape"], entry["dtype"])
        restride("convert", *source, "out.raw")
        assert hashlib.sha256(Path("out.raw").read_bytes()).hexdigest() == entry["sha256"]
        return
    if entry["dtype"] == "StringDType128":
        # The manifest has no checksum for text of any length.
        assert (result.returncode, result.stderr) == (0, "")
        assert np.load("out.npy").tolist() == text_in(source[0], entry["array"]).tolist()
        return
    if entry["expect"] == "refuse" or (result.returncode and entry["expect"] != "read"):
        assert result.returncode == 1 and not os.listdir()
        assert "not supported" in result.stderr or "Python objects" in result.stderr
        return
    assert (result.returncode, result.stderr) == (0, "")
    found, info = np.load("out.npy"), json.loads(restride("info --json", *source))
    assert list(found.shape) == info["shape"] == (entry["shape"] or list(found.shape))
    little = found.astype(found.dtype.newbyteorder("<"))
    if entry["sha256"]:
        assert hashlib.sha256(little.tobytes()).hexdigest() == entry["sha256"]
        assert entry["dtype"] in (None, info["dtype"], str(little.dtype), str(little.dtype.descr))


def test_info_lists_every_array_of_the_manifest():
    names = {}
    for entry in filter(lambda entry: entry["array"], MANIFEST):
        names.setdefault(entry["path"], set()).add(entry["array"])
    for path, expected in names.items():
        info = json.loads(restride("info --json", FORMATS / path))
        assert expected <= {array["name"] for array in info.get("arrays", [info])}


@pytest.mark.parametrize("compress", ["zstd", "zstd:19", "blosc", "gzip:1", "none"])
@pytest.mark.parametrize(
    "version, options",
    [
        (2, "--chunks 3,4,5"),
        (2, "--chunks 3,-1,5 --order f"),
        (3, ""),
        (3, "--chunks 3,4,5 --order f"),
        (3, "--chunks 2,3,5 --shards 4,-1,10"),
        (3, "--shards 4,4,4 --order f"),
    ],
)
def test_a_store_is_read_by_zarr_and_tensorstore(version, options, compress):
    expected = VOLUME.astype("<i2")
    expected[:4, :6] = 0
    np.save("in.npy", expected)
    restride(f"convert in.npy out.zarr --zarr-version {version} --compress {compress} {options}")
    assert_same(zarr.open_array("out.zarr")[...], expected)
    assert_same(in_tensorstore("out.zarr", version).read().result(), expected)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("shape", [(), (0, 3), (7, 10, 12)])
@pytest.mark.parametrize(
    "dtype",
    ["?", "u1", ">i4", "<u8", "f2", ">f8", "c8", "<U3", ">U2", "S4", "V3", "M8[ms]", "m8[25s]"],
)
def test_every_type_goes_to_zarr_and_comes_from_it(dtype, shape, version):
    values = np.resize(VOLUME, shape)
    expected = values.astype("S3").view("V3") if dtype == "V3" else values.astype(dtype)
    np.save("in.npy", expected)
    restride(f"convert in.npy ours.zarr --zarr-version {version} --chunks 4")
    assert_same(np.asarray(zarr.open_array("ours.zarr")[...], expected.dtype), expected)
    chunks = (5,) * len(shape)
    zarr.create_array("theirs.zarr", data=expected, chunks=chunks, zarr_format=version)
    restride("convert theirs.zarr out.npy")
    assert_same(np.load("out.npy"), expected)


def test_records_go_to_zarr_2_and_come_from_either_version():
    expected = VOLUME.astype([("a", "u1"), ("é", "<f8")])
    np.save("in.npy", expected)
    restride("convert in.npy ours.zarr --zarr-version 2")
    assert_same(zarr.open_array("ours.zarr")[...], expected)
    for version in (2, 3):
        zarr.create_array(f"{version}.zarr", data=expected, zarr_format=version)
        restride(f"convert {version}.zarr out.npy")
        assert_same(np.load("out.npy"), expected)


@pytest.mark.parametrize("location", ["start", "end"])
def test_a_transpose_before_shards_reads_as_in_tensorstore(location):
    inner = [
        {"name": "transpose", "configuration": {"order": [1, 0, 2]}},
        "bytes",
        "gzip",
        "crc32c",
    ]
    shards = {"chunk_shape": [2, 3, 2], "codecs": inner, "index_location": location}
    metadata = {
        "shape": VOLUME.shape,
        "data_type": "int64",
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [4, 6, 9]}},
        "codecs": [
            {"name": "transpose", "configuration": {"order": [1, 2, 0]}},
            {"name": "sharding_indexed", "configuration": shards},
        ],
    }
    in_tensorstore("in.zarr", 3, metadata=metadata, create=True).write(VOLUME).result()
    restride("convert in.zarr out.npy")
    assert_same(np.load("out.npy"), VOLUME)


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("prefix", ["", "a/in.zarr/"])
def test_a_zipped_store_of_shards_is_read(prefix, compression):
    zarr.create_array("in.zarr", data=VOLUME, chunks=(2, 5, 3), shards=(4, 10, 6))
    with zipfile.ZipFile("in.zip", "w", compression) as archive:
        for path in Path("in.zarr").rglob("*"):
            archive.write(path, prefix + str(path.relative_to("in.zarr")))
    restride("convert in.zip out.npy")
    assert_same(np.load("out.npy"), VOLUME)


@pytest.mark.parametrize("source_version", [2, 3])
@pytest.mark.parametrize("version", [2, 3])
def test_xarray_finds_the_same_dataset(source_version, version):
    heat = np.where(VOLUME > 90, np.nan, VOLUME / 4)
    axes = ("time", "y", "x")
    dataset = xarray.Dataset(
        {
            "heat": (axes, heat, {"units": "°C", "top": np.inf}),
            "packed": (axes, heat),
            "count": (axes, VOLUME % 3),
        },
        coords={"time": np.arange(7).astype("M8[D]").astype("M8[ns]"), "x": np.arange(12.0)},
        attrs={"title": "test"},
    )
    packed = {"dtype": "i2", "scale_factor": 0.25, "_FillValue": -1}
    dataset.to_zarr(
        "in.zarr",
        zarr_format=source_version,
        encoding={"heat": {"_FillValue": -999.0}, "packed": packed},
    )
    convert = f"convert in.zarr out.zarr --zarr-version {version} --overwrite"

    restride(f"{convert} --each '*' --chunks -1,2,3")
    xarray.testing.assert_identical(xarray.open_zarr("out.zarr").load(), dataset)
    assert zarr.open_array("out.zarr/heat").chunks == (7, 2, 3)

    restride(f"{convert} --each heat --permute 2,0,1 --astype float32")
    expected = dataset.assign(heat=dataset.heat.transpose("x", "time", "y").astype("f4"))
    xarray.testing.assert_identical(xarray.open_zarr("out.zarr").load(), expected)

    restride(f"{convert} --drop x --each heat --slice ::2 --pattern 't y x -> t (y x)'")
    assert xarray.open_zarr("out.zarr").heat.dims == ("time", "dim_1_120")


def test_a_model_is_narrowed_and_keeps_its_metadata():
    tensors = {
        "a.weight": VOLUME.astype("f4") / 7,
        "é/bias": np.arange(3, dtype="i1"),
        "steps": np.array(5),
    }
    safetensors.numpy.save_file(tensors, "model.safetensors", {"format": "np", "note": 'a "b"\n'})
    restride("convert model.safetensors model.safetensors --each *.weight --astype bfloat16")
    tensors["a.weight"] = tensors["a.weight"].astype(ml_dtypes.bfloat16)
    with safetensors.safe_open("model.safetensors", "numpy") as model:
        assert model.metadata() == {"format": "np", "note": 'a "b"\n'}
        assert sorted(model.keys()) == sorted(tensors)
        for name, expected in tensors.items():
            assert_same(model.get_tensor(name), expected)

    restride("convert model.safetensors weight.npy --array a.weight")
    np.save("expected.npy", tensors["a.weight"])
    assert Path("weight.npy").read_bytes() == Path("expected.npy").read_bytes()
    for version in (2, 3):
        restride(f"convert weight.npy {version}.zarr --zarr-version {version}")
        assert_same(in_tensorstore(f"{version}.zarr", version).read().result(), tensors["a.weight"])


def test_big_endian_items_become_little_in_safetensors():
    np.save("in.npy", VOLUME.astype(">i4"))
    restride("convert in.npy out.safetensors --array scan")
    assert_same(safetensors.numpy.load_file("out.safetensors")["scan"], VOLUME.astype("i4"))


@pytest.mark.parametrize(
    "option, method", [("", zipfile.ZIP_STORED), ("--compress", zipfile.ZIP_DEFLATED)]
)
def test_numpy_reads_an_archive(option, method):
    arrays = {
        "large": np.tile(VOLUME, 500),
        "é": np.asfortranarray(VOLUME),
        "none": np.zeros((0, 2)),
        "one": np.array("a"),
    }
    np.savez_compressed("in.npz", **arrays)
    restride(f"convert in.npz out.npz --each large --flip 1 {option}")
    arrays["large"] = arrays["large"][:, ::-1]
    with np.load("out.npz") as found:
        assert list(found) == list(arrays) and found.zip.testzip() is None
        assert {member.compress_type for member in found.zip.infolist()} == {method}
        for name, expected in arrays.items():
            assert_same(found[name], expected)
    restride("convert in.npz out.zarr --each one")
    assert xarray.open_zarr("out.zarr").large.shape == arrays["large"].shape


@pytest.mark.parametrize("image", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("name", ["in.nii", "in.nii.gz"])
def test_a_scaled_scan_has_nibabels_values(image, name):
    image(VOLUME / 7, np.eye(4), dtype="i2").to_filename(name)
    restride(f"convert {name} out.npy")
    assert_same(np.load("out.npy"), nibabel.load(name).get_fdata())


def test_pictures_are_scaled_to_their_range():
    plane = np.array([[-1, 0, np.nan], [np.inf, 4, 1.5]], ">f4")
    with gzip.open("plane.npy.gz", "wb") as file:
        np.save(file, plane[None])
    restride("show plane.npy.gz --picture out.png")
    assert np.array(Image.open("out.png")).tolist() == [[0, 51, 0], [255, 255, 128]]

    photograph = np.load(FORMATS.parent / "real/chelsea_uint8.npy")
    photograph[0, 0, :2] = 0, 255
    zarr.create_array(
        "planes.zarr", data=np.stack([photograph.transpose(2, 0, 1)] * 2), chunks=(1, 1, 64, 64)
    )
    restride("show planes.zarr --slice 1 --picture out.png")
    assert_same(Image.open("out.png"), photograph)

    zarr.create_array("huge.zarr", shape=(1_000_000, 2000), dtype="u1", chunks=(1000, 2000))[:1] = 9
    restride("show huge.zarr --picture out.png")
    thinned = np.array(Image.open("out.png"))
    assert thinned.shape == (2045, 5) and thinned[0].all() and not thinned[1:].any()

    restride("show --slice :,:,0 --picture out.png", FORMATS / "nifti/nifti-rs/rgb/3D.nii")
    assert Image.open("out.png").mode == "RGB"
