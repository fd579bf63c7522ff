"""What a Zarr store keeps through a conversion, as zarr-python, TensorStore and xarray see it."""

import json
from pathlib import Path

import ml_dtypes
import netCDF4
import numcodecs
import numpy as np
import pytest
import tensorstore
import xarray
import zarr
from against_peers import VOLUME, assert_same, folder, in_tensorstore, restride  # noqa: F401
from zarr.codecs import BloscCodec, Crc32cCodec, GzipCodec, ShardingCodec, ZstdCodec

pytestmark = pytest.mark.filterwarnings("ignore")
ITEMS = (VOLUME * 300 - 15000).astype("<i2")
WORDS = np.array([["", "a", "é" * 40], ["日本語", "a\0b", "🙂"], ["", "", ""]], dtype="T")


def document(path):
    name = next(name for name in ("zarr.json", ".zarray") if Path(path, name).exists())
    return json.loads(Path(path, name).read_text())


def of_numcodecs(name, **settings):
    return {"name": f"numcodecs.{name}", "configuration": settings}


def check_only_the_chunks_change(keys):
    restride("convert in.zarr out.zarr --chunks 2,5,7")
    assert {key: document("out.zarr")[key] for key in keys} == {
        key: document("in.zarr")[key] for key in keys
    }
    assert zarr.open_array("out.zarr").chunks == (2, 5, 7)
    assert_same(zarr.open_array("out.zarr")[...], ITEMS)
    other = 5 - document("in.zarr")["zarr_format"]
    for dtype in ("int16", "int64", "float32"):
        restride(f"convert in.zarr {dtype}.zarr --zarr-version {other} --astype {dtype}")
        assert_same(zarr.open_array(f"{dtype}.zarr")[...], ITEMS.astype(dtype))


@pytest.mark.parametrize(
    "filters, compressor",
    [
        (None, None),
        (None, numcodecs.Blosc("zstd", 3, numcodecs.Blosc.BITSHUFFLE)),
        (None, numcodecs.Blosc("blosclz", 9, numcodecs.Blosc.AUTOSHUFFLE, 256)),
        (None, numcodecs.Blosc("lz4hc", 1, numcodecs.Blosc.NOSHUFFLE)),
        (None, numcodecs.LZ4(2)),
        (None, numcodecs.GZip(2)),
        (None, numcodecs.Zstd(7)),
        ([numcodecs.Shuffle(2)], numcodecs.Zlib(4)),
        ([numcodecs.Delta("<i2"), numcodecs.Shuffle(2)], None),
    ],
    ids=str,
)
def test_version_2_keeps_its_codecs_and_separator(filters, compressor):
    keys = {"name": "v2", "separator": "/"}
    codecs = {"filters": filters, "compressors": compressor, "chunk_key_encoding": keys}
    zarr.create_array("in.zarr", data=ITEMS, chunks=(3, 4, 5), zarr_format=2, **codecs)
    check_only_the_chunks_change(["zarr_format", "filters", "compressor", "dimension_separator"])


@pytest.mark.parametrize(
    "filters, compressors, keys",
    [
        ([], [ZstdCodec()], {"name": "default", "separator": "."}),
        ([], [GzipCodec(level=1), Crc32cCodec()], {"name": "v2", "separator": "."}),
        ([], [BloscCodec(cname="zlib", shuffle="bitshuffle")], None),
        (
            [of_numcodecs("delta", dtype="<i2", astype="<i2")],
            [of_numcodecs("shuffle", elementsize=2), of_numcodecs("zlib", level=3)],
            None,
        ),
    ],
)
def test_version_3_keeps_its_codecs_and_keys(filters, compressors, keys):
    codecs = {"filters": filters, "compressors": compressors, "chunk_key_encoding": keys}
    zarr.create_array("in.zarr", data=ITEMS, chunks=(3, 4, 5), **codecs)
    check_only_the_chunks_change(["zarr_format", "codecs", "chunk_key_encoding"])


@pytest.mark.parametrize("location", ["start", "end"])
@pytest.mark.parametrize("index", [["bytes"], ["bytes", "crc32c"]])
def test_a_shards_index_keeps_its_place_and_its_checksum(location, index):
    index = [{"name": name} for name in index]
    shards = ShardingCodec(chunk_shape=(2, 2, 3), index_codecs=index, index_location=location)
    zarr.create_array("in.zarr", data=ITEMS, chunks=(4, 4, 6), serializer=shards, compressors=None)
    restride("convert in.zarr out.zarr --flip 0")
    assert document("out.zarr")["codecs"] == document("in.zarr")["codecs"]
    assert_same(zarr.open_array("out.zarr")[...], ITEMS[::-1])
    assert_same(in_tensorstore("out.zarr", 3).read().result(), ITEMS[::-1])


@pytest.mark.parametrize("mode", ["nczarr", "zarr"])
@pytest.mark.parametrize("dtype, marker", [("i2", -1), ("f4", -9.5), ("f8", np.nan)])
def test_netcdf_finds_its_shuffled_items_and_its_gaps_again(dtype, marker, mode):
    def opened(name, access):
        return netCDF4.Dataset(f"file://{Path.cwd()}/{name}#mode={mode},file", access)

    items = np.ma.masked_greater(ITEMS, 10000)
    with opened("in.zarr", "w") as dataset:
        axes = [dataset.createDimension(*axis) for axis in zip("zyx", ITEMS.shape, strict=True)]
        options = {"zlib": True, "shuffle": True, "fill_value": marker}
        dataset.createVariable("v", dtype, axes, **options)[:] = items
    restride("convert in.zarr out.zarr --each v --chunks 4")
    with opened("out.zarr", "r") as dataset:
        assert dataset["v"][:].tolist() == items.tolist()
    found = xarray.open_zarr("out.zarr", consolidated=False).v.values
    np.testing.assert_array_equal(found, items.astype("f8").filled(np.nan))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("types", [("<f4", "<f4"), ("<f8", "<f4"), ("<i4", "i1"), (">u2", ">u2")])
def test_differences_are_summed_as_in_numcodecs_and_nothing_more_is_lost(types, order):
    data, filters = (VOLUME / 7).astype(types[0]), [numcodecs.Delta(*types)]
    options = {"chunks": (3, 4, 5), "zarr_format": 2, "filters": filters, "order": order}
    expected = zarr.create_array("in.zarr", data=data, **options)[...]
    restride(f"convert in.zarr out.zarr --chunks 7,3,2 --order {order.lower()}")
    assert_same(zarr.open_array("out.zarr")[...], expected)


@pytest.mark.parametrize("source", [{"zarr_format": 2, "order": "F"}, {}, {"shards": (2, 4)}])
@pytest.mark.parametrize(
    "options",
    [
        "",
        "--zarr-version 2 --order f",
        "--zarr-version 3 --compress blosc",
        "--shards 2 --chunks 1",
    ],
)
def test_text_of_any_length_stays_so(source, options):
    zarr.create_array("in.zarr", shape=(3, 3), dtype=str, chunks=(2, 2), **source)[...] = WORDS
    restride(f"convert in.zarr out.zarr --flip 1 {options}")
    found = zarr.open_array("out.zarr")[...]
    assert found.dtype == WORDS.dtype and found.tolist() == WORDS[:, ::-1].tolist()


@pytest.mark.parametrize("source_version", [2, 3])
@pytest.mark.parametrize("version", [2, 3])
def test_markers_text_and_consolidated_metadata_reach_xarray(source_version, version):
    dataset = xarray.Dataset(
        {
            "floats": ("x", [0, np.nan, 2], {"a": [1, {"b": None}]}),
            "counts": ("x", [0, 0, 7]),
            "waves": ("x", [1j, np.nan, 0]),
        },
        coords={"x": np.array(["one", "", "trois é"], object)},
        attrs={"title": "é"},
    )
    tree = xarray.DataTree.from_dict({"/": dataset, "/a/b": xarray.Dataset({"v": ("y", [1, 2])})})
    tree.to_zarr("in.zarr", zarr_format=source_version, consolidated=True)
    restride(
        f"convert in.zarr out.zarr --each '*' --each '!a/*' --chunks 2 --zarr-version {version}"
    )
    found, source = (
        xarray.open_datatree(path, engine="zarr", consolidated=True).load()
        for path in ("out.zarr", "in.zarr")
    )
    xarray.testing.assert_identical(found, source)
    assert np.isnan(found.floats.encoding["_FillValue"])
    assert "_FillValue" not in found.counts.encoding

    def arrays(use_consolidated):
        group = zarr.open_group("out.zarr", mode="r", use_consolidated=use_consolidated)
        members = group.members(max_depth=None)
        return {name: repr(it.metadata) for name, it in members if isinstance(it, zarr.Array)}

    assert arrays(True) == arrays(False) and len(arrays(True)) == 5


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("fill", [np.nan, 1.0, 2**-6, 3.5])
@pytest.mark.parametrize(
    "name",
    ["e3m4", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"],
)
def test_an_8_bit_float_keeps_tensorstores_fill_value(name, fill, version):
    fill = np.array(fill).astype(getattr(ml_dtypes, f"float8_{name}"))
    spec = {"driver": {2: "zarr", 3: "zarr3"}[version], "kvstore": f"file://{Path.cwd()}/in.zarr"}
    dtype = getattr(tensorstore, f"float8_{name}")
    source = tensorstore.open(spec, create=True, dtype=dtype, shape=[2], fill_value=fill).result()
    restride("convert in.zarr out.raw")
    assert Path("out.raw").read_bytes() == source.read().result().tobytes()
    restride(f"convert in.zarr out.zarr --zarr-version {5 - version} --compress none")
    found = in_tensorstore("out.zarr", 5 - version).read().result()
    assert found.tobytes() == source.read().result().tobytes()


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2"])
def test_every_float16_narrows_to_8_bits_and_back(name):
    halves = np.arange(1 << 16, dtype="u2").view("f2")
    halves = halves[~np.isnan(halves)]
    with np.errstate(all="ignore"):
        expected = halves.astype(getattr(ml_dtypes, name))
    np.save("in.npy", halves)
    restride(f"convert in.npy out.zarr --astype {name}")
    store = tensorstore.open({"driver": "zarr3", "kvstore": f"file://{Path('out.zarr').resolve()}"})
    found = store.result().read().result()
    assert (found.dtype, found.tobytes()) == (expected.dtype, expected.tobytes())
    restride("convert out.zarr back.npy --astype float32")
    np.testing.assert_array_equal(np.load("back.npy"), expected.astype("f4"))
