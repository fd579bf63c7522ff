"""TIFF files as sources, against tifffile, Pillow and xarray, and the files in $SHARED."""

import hashlib
import json
import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
import xarray
import zarr
from against_peers import RESTRIDE, assert_same, folder, restride, run  # noqa: F401
from PIL import Image
from science_hdf5 import peak_mebibytes, pick, succeed

pytestmark = pytest.mark.filterwarnings("ignore")
SCIENCE = Path(os.environ["SHARED"], "data/science")
MANIFEST = json.loads((SCIENCE / "manifest.json").read_text())
MANIFEST = [entry for entry in MANIFEST if entry["format"] == "tiff"]
SEEDS = range(int(os.environ.get("SEEDS", 60)))
NUMBERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]
CODECS = [None, "lzw", "zlib", "deflate", "packbits", "zstd"]


def read(path, *options):
    succeed("convert", path, "out.npy", "--unscaled", "--overwrite", *options)
    return np.load("out.npy")


def info(path, *options):
    return json.loads(succeed("info", "--json", path, *options))


def dataset(*arguments):
    restride("convert", arguments[0], "out.zarr", "--overwrite", *arguments[1:])
    return xarray.open_zarr("out.zarr", consolidated=False)


def refusal(*arguments):
    result = run(*arguments)
    assert result.returncode == 1, result.stderr
    return result.stderr


def names(axes):
    return ["page" if letter in "IQ" else letter.lower() for letter in axes]


def items(rng, shape, dtype):
    """Any bits, with enough runs that each compressor has something to do."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    runs = np.repeat(rng.integers(256, size=size, dtype="u1"), pick(rng, [1, 3, 200]))
    return runs[:size].view(dtype).reshape(shape)


def some_storage(rng, dtype):
    options = {"byteorder": pick(rng, "<>"), "bigtiff": rng.random() < 0.3}
    options["compression"] = pick(rng, CODECS)
    kind, size = np.dtype(dtype).kind, np.dtype(dtype).itemsize
    if options["compression"] and (kind == "f" or kind in "iu" and size < 8):
        options["predictor"] = rng.random() < 0.6
    if rng.random() < 0.4:
        options["tile"] = tuple(int(it) for it in 16 * rng.integers(1, 4, size=2))
    else:
        options["rowsperstrip"] = pick(rng, [1, 2, 7, 1000])
    return options


def assert_reads_as_tifffile(path, expected, rng):
    with tifffile.TiffFile(path) as file:
        series = file.series[0]
    expected = expected.reshape(series.shape)
    assert_same(read(path), expected)
    if series.kind != "shaped":
        assert info(path)["dims"] == names(series.axes)
    parts = [slice(int(rng.integers(it)), None, int(rng.integers(1, 4))) for it in series.shape]
    text = ",".join(f"{it.start}::{it.step}" for it in parts)
    assert_same(read(path, "--slice", text, "--memory", "2M"), expected[tuple(parts)])


@pytest.mark.parametrize("entry", MANIFEST, ids=lambda entry: entry["path"])
def test_another_projects_file_matches_the_manifest(entry):
    source = [SCIENCE / entry["path"], *(["--array", "series_0"] if "series" in entry else [])]
    with tifffile.TiffFile(source[0]) as file:
        is_jpeg = file.pages.first.compression == tifffile.COMPRESSION.JPEG
    if is_jpeg:
        assert entry["expect"] == "read or refuse"
        assert "JPEG" in refusal("convert", *source, "out.npy")
        return
    found = read(*source)
    assert (list(found.shape), found.dtype.name) == (entry["shape"], entry["dtype"])
    little = found.astype(found.dtype.newbyteorder("<"))
    assert hashlib.sha256(little.tobytes()).hexdigest() == entry["sha256"]
    assert info(*source)["dims"] == names(entry["axes"])
    succeed("convert", *source, "out.zarr")
    stored = zarr.open("out.zarr", mode="r")
    assert_same((stored["image"] if "coords" in info(*source) else stored)[...], found)


@pytest.mark.parametrize("seed", range(3 * len(SEEDS)))
def test_random_pages(seed):
    rng = np.random.default_rng(seed)
    dtype, samples = pick(rng, NUMBERS), pick(rng, [None, "contig", "separate"])
    shape = [int(it) for it in rng.integers(1, pick(rng, [4, 70, 70, 400]), size=2)]
    if samples:
        shape.insert(2 if samples == "contig" else 0, int(rng.integers(2, 6)))
    shape = [*(int(it) for it in rng.integers(1, 4, size=rng.integers(3))), *shape]
    data, metadata = items(rng, shape, dtype), pick(rng, [None, {}])
    options = {"photometric": "minisblack", "planarconfig": samples, "metadata": metadata}
    tifffile.imwrite("in.tif", data, **options, **some_storage(rng, dtype))
    assert_reads_as_tifffile("in.tif", data, rng)


@pytest.mark.parametrize("bits", [1, 2, 3, 4, 7, 10, 12, 14, 20])
@pytest.mark.parametrize("order", "<>")
def test_samples_that_fill_no_whole_item(bits, order):
    rng = np.random.default_rng(bits)
    dtype = bool if bits == 1 else np.min_scalar_type(2**bits - 1)
    data = rng.integers(2**bits, size=(2, 21, 19)).astype(dtype)
    more = {"compression": "packbits", "tile": (16, 16)} if bits == 1 else {"rowsperstrip": 4}
    tifffile.imwrite("in.tif", data, bitspersample=bits, byteorder=order, **more)
    # tifffile swaps the bytes of big-endian items before it packs them, which changes the numbers.
    assert_reads_as_tifffile("in.tif", data if order == "<" else tifffile.imread("in.tif"), rng)


@pytest.mark.parametrize("shape", [(), (9,), (1, 1), (5, 1), (1, 6, 7, 1), (2, 1, 3, 6, 7)])
@pytest.mark.parametrize("codec", [None, "zlib"])
def test_a_shape_that_tifffile_has_noted(shape, codec):
    data = items(np.random.default_rng(0), shape, "u2")
    tifffile.imwrite("in.tif", data, compression=codec)
    assert_same(read("in.tif"), data)


@pytest.mark.parametrize("codec", ["raw", "tiff_lzw", "tiff_adobe_deflate", "packbits"])
@pytest.mark.parametrize("mode", ["1", "L", "RGB", "I;16", "F"])
def test_a_file_that_libtiff_wrote(codec, mode):
    image = Image.fromarray(items(np.random.default_rng(1), (300, 401), "u1")).convert(mode)
    image.save("in.tif", compression=codec, save_all=True, append_images=[image])
    assert_same(read("in.tif"), tifffile.imread("in.tif"))


def test_tiles_with_depth_and_tiles_that_are_left_out():
    rng = np.random.default_rng(0)
    data = items(rng, (5, 20, 40), "i2")
    tifffile.imwrite("in.tif", data, volumetric=True, tile=(2, 16, 16), metadata=None)
    assert_reads_as_tifffile("in.tif", data, rng)
    tiles, nodata = iter([data[0, :16, :16], None]), [(42113, "s", 0, "-5")]
    tifffile.imwrite("in.tif", tiles, shape=(16, 32), dtype="i2", tile=(16, 16), extratags=nodata)
    assert_same(read("in.tif"), np.hstack([data[0, :16, :16], np.full((16, 16), -5, "i2")]))


@pytest.mark.parametrize("kind", ["imagej", "ome"])
@pytest.mark.parametrize("seed", SEEDS)
def test_random_stacks_and_their_coordinates(kind, seed):
    rng = np.random.default_rng(seed)
    axes = ("TZC" if kind == "imagej" else "".join(rng.permutation(list("TZC")))) + "YX"
    sizes = dict(zip(axes, rng.integers(1, [4, 4, 4, 40, 40]).tolist(), strict=True))
    is_rgb = rng.random() < 0.25
    if is_rgb:
        axes, sizes = axes + "S", {**sizes, "S": 3}
    data = items(rng, list(sizes.values()), "u1" if is_rgb else pick(rng, ["u1", "u2", "f4"]))
    steps = {name: pick(rng, [0.125, 0.5, 2.0]) for name in "tzyx"}
    channels, options = ["DAPI", "α-tubulin", "R&D"][: sizes["C"]], some_storage(rng, data.dtype)
    if kind == "imagej":
        metadata = {"unit": "\\u00B5m", "spacing": steps["z"], "finterval": steps["t"]}
        metadata["Labels"] = channels * sizes["T"] * sizes["Z"]
        if rng.random() < 0.4:
            options = {"truncate": True, "byteorder": options["byteorder"]}
        options["resolution"] = 1 / steps["x"], 1 / steps["y"]
    else:
        metadata = {f"PhysicalSize{name.upper()}": steps[name] for name in "zyx"}
        metadata |= {"TimeIncrement": steps["t"], "Channel": {"Name": channels}}
    options |= {kind: True, "photometric": "rgb" if is_rgb else "minisblack"}
    tifffile.imwrite("in.tif", data, metadata={"axes": axes, **metadata}, **options)
    assert_reads_as_tifffile("in.tif", data, rng)
    found = dataset("in.tif", "--flip", "x", "--zarr-version", pick(rng, [2, 3]))
    assert_same(found.image.values, np.flip(data, 4).reshape(found.image.shape))
    for name in set(found.dims) & set(steps):
        values = np.arange(sizes[name.upper()]) * steps[name]
        assert found[name].values.tolist() == values[:: -1 if name == "x" else 1].tolist()
        assert found[name].units == ("s" if name == "t" else "µm")
    if len(channels) > 1:
        assert found.c.values.tolist() == channels
        chosen = read("in.tif", "--select", f"c={channels[1]}")
        assert_same(chosen, data.take(1, axes.index("C")).reshape(chosen.shape))


def write_map(path, data, place, keys, **options):
    numbers = [1, 1, 0, len(keys), *(it for key in sorted(keys) for it in (key, 0, 1, keys[key]))]
    tags = [(tag, "d", len(values), values) for tag, values in place.items()]
    tags += [(34735, "H", len(numbers), numbers), (42113, "s", 0, "-99")]
    tifffile.imwrite(path, data, extratags=tags, metadata=None, **options)


@pytest.mark.parametrize("seed", SEEDS[:20])
def test_random_maps(seed):
    rng = np.random.default_rng(seed)
    data = rng.integers(-100, -90, size=(30, 20)).astype(pick(rng, ["i2", "f4"]))
    is_point, is_projected = rng.random(2) < 0.5
    keys = {1024: 1, 3072: 32633, 3076: 9001} if is_projected else {1024: 2, 2048: 4326}
    tied = {33550: (0.5, 0.25, 0), 33922: (2, 4, 0, 11, 49, 0)}
    matrix = {34264: (0.5, 0, 0, 10, 0, -0.25, 0, 50, 0, 0, 0, 0, 0, 0, 0, 1)}
    place, storage = pick(rng, [tied, matrix]), some_storage(rng, data.dtype)
    write_map("in.tif", data, place, {**keys, 1025: 1 + int(is_point)}, **storage)
    half = 0 if is_point else 0.5
    coords = {"y": 50 - 0.25 * (np.arange(30) + half), "x": 10 + 0.5 * (np.arange(20) + half)}
    whole = xarray.DataArray(np.where(data == -99, np.nan, data), coords)
    found = dataset("in.tif", "--select", "x=12:15", "--array", "height")
    xarray.testing.assert_equal(found.height.drop_vars("spatial_ref"), whole.sel(x=slice(12, 15)))
    assert found.height.grid_mapping == "spatial_ref"
    assert found.spatial_ref.epsg_code == f"EPSG:{32633 if is_projected else 4326}"
    assert found.x.units == ("m" if is_projected else "degrees_east")


def test_a_rotated_grid_is_refused_only_where_it_is_needed():
    data = np.arange(12, dtype="u1").reshape(3, 4)
    write_map("in.tif", data, {34264: (1, 0.5, 0, 10, 0.5, -1, 0, 50, *[0] * 7, 1)}, {1024: 1})
    assert_same(read("in.tif", "--flip", "x"), data[:, ::-1])
    assert "rotated" in refusal("convert", "in.tif", "out.zarr")
    assert "rotated" in refusal("convert", "in.tif", "out.npy", "--select", "x=10")
    assert_same(dataset("in.tif", "--drop", "x", "--drop", "y").image.values.astype("u1"), data)


def test_a_join_compares_the_grids():
    data = np.arange(12, dtype="f4").reshape(3, 4)
    for name, west in {"a": 10, "b": 10, "c": 14}.items():
        place = {33550: (1, 1, 0), 33922: (0, 0, 0, west, 50, 0)}
        write_map(f"{name}.tif", data, place, {1024: 2, 2048: 4326})
    restride("stack a.tif b.tif --output both.zarr --axis time")
    assert xarray.open_zarr("both.zarr", consolidated=False).image.dims == ("time", "y", "x")
    assert "differ" in refusal("stack", "a.tif", "c.tif", "--output", "out.npy")
    restride("stack a.tif c.tif --output out.npy --drop x")
    restride("concatenate a.tif c.tif --output wide.zarr --axis x")
    wide = xarray.open_zarr("wide.zarr", consolidated=False)
    assert wide.x.values.tolist() == (10.5 + np.arange(8)).tolist()


@pytest.mark.parametrize("codes", [{3072: 32634}, {3072: 32767, 3074: 16034}])
def test_maps_in_different_projections_are_not_stacked(codes):
    data, place = np.ones((3, 4), "u1"), {33550: (1, 1, 0), 33922: (0, 0, 0, 10, 50, 0)}
    write_map("a.tif", data, place, {1024: 1, **codes})
    write_map("b.tif", data, place, {1024: 1, **codes, max(codes): codes[max(codes)] + 1})
    assert "spatial_ref" in refusal("stack", "a.tif", "b.tif", "--output", "out.zarr")
    restride("stack a.tif a.tif --output out.zarr")


@pytest.mark.parametrize("metadata", [None, {}, {"PhysicalSizeX": 2.0}])
def test_several_series_without_their_levels(metadata):
    rng, is_ome = np.random.default_rng(0), bool(metadata)
    first, second = items(rng, (2, 32, 48), "u2"), items(rng, (9, 7), "f4")
    with tifffile.TiffWriter("in.tif", ome=is_ome) as file:
        file.write(first, metadata=metadata, subifds=1 if is_ome else None)
        file.write(first[:, ::2, ::2], subfiletype=1, metadata=metadata)
        file.write(second, metadata=metadata)
    assert [it["name"] for it in info("in.tif")["arrays"]] == ["series_0", "series_1"]
    assert_same(read("in.tif", "--array", "series_1"), second)
    restride("convert in.tif all.zarr")
    assert_same(zarr.open("all.zarr")["series_0/image" if is_ome else "series_0"][...], first)
    if is_ome:
        assert xarray.open_zarr("all.zarr", "series_1", consolidated=False).image.x[-1] == 12
        assert dataset("in.tif", "--array", "series_1").x.values[-1] == 12


def test_a_page_of_half_the_size_is_a_series_of_its_own():
    rng = np.random.default_rng(0)
    pages = [items(rng, shape, "u1") for shape in [(8, 12), (4, 6)]]
    for page in pages:
        tifffile.imwrite("in.tif", page, append=True, metadata=None)
    restride("convert in.tif all.npz")
    for found, page in zip(np.load("all.npz").values(), pages, strict=True):
        assert_same(found, page)


def test_an_image_in_a_sub_directory_is_left_out_only_when_asked():
    thumbnail = np.ones((2, 3), "u1")
    with tifffile.TiffWriter("in.tif") as file:
        file.write(thumbnail, subifds=1, subfiletype=1, metadata=None)
        file.write(np.ones((20, 30), "u1"), metadata=None)
    assert "sub-directories" in refusal("convert", "in.tif", "out.npy")
    assert_same(read("in.tif", "--ignore-rest"), thumbnail)


def test_palettes_and_orientations_are_kept_and_compared():
    data = np.arange(12, dtype="u1").reshape(3, 4)
    colours = np.arange(3 * 256, dtype="u2").reshape(3, 256)
    tifffile.imwrite("a.tif", data, colormap=colours)
    tifffile.imwrite("b.tif", data, colormap=colours[::-1])
    tifffile.imwrite("c.tif", data, photometric="miniswhite", extratags=[(274, "H", 1, 4)])
    tifffile.imwrite("d.tif", data, photometric="miniswhite")

    def attributes(line):
        restride(f"{line} out.zarr --overwrite")
        return dict(zarr.open("out.zarr").attrs)

    palette = {"tiff_photometric": 3, "tiff_colormap": colours.T.tolist()}
    assert attributes("stack a.tif a.tif --output") == palette
    assert attributes("convert --astype f4 --scale 0.5 a.tif") == {}
    assert attributes("convert c.tif") == {"tiff_photometric": 0, "tiff_orientation": 4}
    for pair, key in [("ab", "tiff_colormap"), ("cd", "tiff_orientation")]:
        join = ["stack", *(f"{it}.tif" for it in pair), "--output", "out.npy"]
        assert key in refusal(*join)
        succeed(*join, "--unscaled")


def test_gdals_scale_and_offset_are_a_packing():
    def write(*scales):
        item = '<Item name="{0}" sample="{1}" role="{0}">{2}</Item>'.format
        bands = [
            item("scale", nth, it) + item("offset", nth, -1) + item("unittype", nth, "K")
            for nth, it in enumerate(scales)
        ]
        xml = f"<GDALMetadata>{''.join(bands)}</GDALMetadata>"
        tags = [(42112, "s", 0, xml), (42113, "s", 0, "5")]
        tifffile.imwrite("in.tif", data, planarconfig="contig", extratags=tags, metadata=None)

    data = np.arange(24, dtype="i2").reshape(3, 4, 2)
    values = np.where(data == 5, np.nan, data * 0.5 - 1)
    write(0.5, "5e-1")
    restride("convert in.tif out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), values)
    restride("convert in.tif out.zarr")
    kept = {"scale_factor": 0.5, "add_offset": -1, "units": "K", "_FillValue": 5}
    assert dict(zarr.open("out.zarr").attrs) == kept
    write(0.5, 2)
    assert "--unscaled" in refusal("convert", "in.tif", "out.npy")
    assert_same(read("in.tif"), data)


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_files_of_one_channel_keep_its_name_in_a_stack(kind):
    names = ["DAPI", "α-tubulin"]
    for nth, name in enumerate(names):
        metadata = {"Channel": {"Name": name}} if kind == "ome" else {"Labels": [name]}
        tifffile.imwrite(
            f"{nth}.tif", np.full((3, 4), nth, "u1"), metadata=metadata, **{kind: True}
        )
    join = "stack 0.tif 1.tif --axis c --output"
    restride(f"{join} out.zarr")
    assert xarray.open_zarr("out.zarr", consolidated=False).image.c.values.tolist() == names
    restride(f"{join} out.ome.zarr")
    channels = zarr.open("out.ome.zarr").attrs["ome"]["omero"]["channels"]
    assert [it["label"] for it in channels] == names
    restride(f"{join} out.npy --select c=α-tubulin")
    assert_same(np.load("out.npy"), np.ones((3, 4), "u1"))
    # ImageJ's labels may as well number the planes.
    restride(f"stack 0.tif {int(kind == 'imagej')}.tif --axis z --output planes.ome.zarr")


def test_further_axes_of_ome():
    rng = np.random.default_rng(0)
    data = items(rng, (2, 3, 5, 6), "u1")
    tifffile.imwrite("in.ome.tif", data, photometric="minisblack", metadata={"axes": "THYX"})
    assert_same(read("in.ome.tif"), data)
    assert info("in.ome.tif")["dims"] == ["t", "lifetime", "y", "x"]


def test_more_planes_than_may_be_open():
    data = items(np.random.default_rng(0), (300, 6, 7), "u2")
    paths = [f"plane{nth:03}.tif" for nth in range(len(data))]
    for path, plane in zip(paths, data, strict=True):
        options = {"resolution": (2, 2), "metadata": {"unit": "um"}, "compression": "zlib"}
        tifffile.imwrite(path, plane, imagej=True, **options)
    subprocess.run(
        [RESTRIDE, "stack", *paths, "--output", "out.zarr", "--axis", "z"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)),
        check=True,
    )
    assert_same(zarr.open("out.zarr")["image"][...], data)


def test_an_imagej_stack_past_4_gib():
    shape, metadata = (1100, 2048, 2048), {"axes": "ZYX"}
    stack = tifffile.memmap("in.tif", shape=shape, dtype="u1", imagej=True, metadata=metadata)
    stack[-1, -1] = np.arange(2048) % 251
    stack.flush()
    assert len(tifffile.TiffFile("in.tif").pages) == 1
    assert_same(read("in.tif", "--slice", "-1,-1"), stack[-1, -1])


@pytest.mark.parametrize("codec", [None, "zlib", "lzw", "zstd"])
def test_one_huge_strip_keeps_the_budget(codec):
    data = np.add.outer(np.arange(6000), np.arange(8000) // 500).astype("u2")
    tifffile.imwrite("in.tif", data, compression=codec, rowsperstrip=len(data))
    assert peak_mebibytes("convert", "in.tif", "out.npy", "--flip", "y", "--memory", "8M") < 8 + 32
    assert_same(np.load("out.npy"), data[::-1])
