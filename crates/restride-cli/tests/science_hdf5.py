"""HDF5 files as sources, against h5py, and the HDF5 and netCDF files in $SHARED."""

import ctypes
import hashlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
from against_peers import RESTRIDE, folder, restride, run  # noqa: F401

from restride import convert

pytestmark = pytest.mark.filterwarnings("ignore")
SCIENCE = Path(os.environ["SHARED"], "data/science")
MANIFEST = json.loads((SCIENCE / "manifest.json").read_text())
MANIFEST = [entry for entry in MANIFEST if entry["format"] in ("hdf5", "netcdf")]
SEEDS = range(int(os.environ.get("SEEDS", 24)))
NUMBERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]
WORDS = ["", "a", "two words", "é" * 9, "日本語", "🙂", 'quote " and \\ and \n']
VERSIONS = ["earliest", "v108", "v110", "latest"]


def succeed(*arguments):
    """Unlike `restride`, this allows the warnings of `info`."""
    result = run(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def read(path, name, *options):
    succeed("convert", path, "out.npy", "--array", name, "--unscaled", "--overwrite", *options)
    return np.load("out.npy")


def read_all(path):
    succeed("convert", path, "all.npz", "--each", "*", "--unscaled", "--overwrite")
    return np.load("all.npz")


def described(path):
    found = json.loads(succeed("info", "--json", path))
    return {array["name"]: array for array in found.get("arrays", [found])}


def assert_equal(found, expected, name=""):
    expected = np.asarray(expected)
    if expected.dtype.kind in "OU":
        text = [it.decode() if isinstance(it, bytes) else it for it in expected.flat]
        expected = np.array(text, dtype=str).reshape(expected.shape)
        assert found.dtype.kind == "U", name
    elif expected.dtype.names:
        assert sorted(found.dtype.names) == sorted(expected.dtype.names), name
        for field in expected.dtype.names:
            assert_equal(found[field], expected[field], name)
        return
    else:
        assert found.dtype.newbyteorder("=") == expected.dtype.newbyteorder("="), name
    assert found.shape == expected.shape, name
    np.testing.assert_array_equal(found, expected, name)


def as_json(value):
    """What xarray writes for an attribute, where an array of one item stands for that item."""
    value = np.asarray(value)
    value = value.reshape(()) if value.size == 1 else value
    return json.dumps(value.tolist(), default=bytes.decode)


def documents(path):
    """The attributes, as JSON, and the dimension names of each node, once the file is a store."""
    succeed("convert", path, "all.zarr", "--each", "*", "--zarr-version", 2, "--overwrite")
    found = {}
    for node in [*Path("all.zarr").rglob(".zarray"), *Path("all.zarr").rglob(".zgroup")]:
        file = node.with_name(".zattrs")
        attributes = json.loads(file.read_text()) if file.exists() else {}
        names = attributes.pop("_ARRAY_DIMENSIONS", None)
        attributes = {key: json.dumps(value) for key, value in attributes.items()}
        found[str(node.parent.relative_to("all.zarr"))] = attributes, names
    return found


def items(rng, shape, dtype):
    dtype = np.dtype(dtype)
    if dtype.names:
        records = np.zeros(shape, dtype)
        for name in dtype.names:
            records[name] = items(rng, records[name].shape, dtype[name].base)
        return records
    if dtype.kind == "O":
        return np.array(WORDS, dtype)[rng.integers(len(WORDS), size=shape), ...]
    if dtype.kind == "c":
        return np.asarray(rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(dtype)
    return np.asarray(rng.integers(2 if dtype.kind == "b" else 100, size=shape)).astype(dtype)


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def some_box(rng, shape):
    return tuple(slice(*sorted(rng.integers(size + 1, size=2))) for size in shape)


def some_attributes(rng, types):
    def value():
        if rng.random() < 0.3:
            return pick(rng, WORDS)
        values = rng.random(pick(rng, [1, 1, 2, 5, 700])) * 100
        return values.astype(pick(rng, types))

    return {f"note {nth} é": value() for nth in range(pick(rng, [0, 1, 3, 40]))}


@pytest.mark.parametrize("entry", MANIFEST, ids=lambda it: f"{it['path']}:{it['array']}")
def test_other_projects_files_agree_with_their_manifest(entry):
    found = read(SCIENCE / entry["path"], entry["array"])
    assert (list(found.shape), found.dtype.name) == (entry["shape"], entry["dtype"])
    little = found.astype(found.dtype.newbyteorder("<"))
    assert hashlib.sha256(little.tobytes()).hexdigest() == entry["sha256"]


@pytest.mark.parametrize("path", sorted(SCIENCE.glob("hdf5/*/*")), ids=lambda path: path.name)
def test_the_text_and_records_in_other_projects_files(path):
    arrays = described(path)
    with h5py.File(path) as file:
        datasets = datasets_of(file)
        assert sorted(arrays) == sorted(datasets)
        for name, dataset in datasets.items():
            if "error" in arrays[name]:
                assert "sequences of any length" in arrays[name]["error"]
            elif dataset.dtype.kind not in "iuf":
                assert_equal(read(path, name), dataset[...], name)


RECORD = np.dtype([("a", "u1"), ("b c", ">f8"), ("it's", "S3"), ("grid", "<i2", (2, 3))])
TYPES = [
    *(order + number for order in "<>" for number in [*NUMBERS, "f2", "c8", "c16"]),
    *["?", "S1", "S5", h5py.string_dtype()] * 2,
    RECORD,
    np.dtype([("n", "u1"), ("text", h5py.string_dtype()), ("inner", RECORD)], align=True),
    np.dtype([("x", "u1"), ("y", "<i4"), ("inner", RECORD)], align=True),
]


def add_dataset(rng, group, name):
    shape = tuple(rng.integers(1, 12, size=rng.integers(5)))
    dtype, settings = np.dtype(pick(rng, TYPES)), {"track_order": rng.random() < 0.3}
    creation, is_text = h5py.h5p.create(h5py.h5p.DATASET_CREATE), dtype.hasobject
    if dtype.kind in "iuf" and rng.random() < 0.5:
        settings["fillvalue"] = 101
    if shape and rng.random() < 0.7:
        limits = [pick(rng, [size, size, size + 9, None]) for size in shape]
        settings["chunks"] = tuple(pick(rng, [size, rng.integers(1, size + 1)]) for size in shape)
        settings["maxshape"] = pick(rng, [shape, tuple(limits)])
        if rng.random() < 0.6:
            settings["compression"] = pick(rng, [None, "gzip", "lzf"])
            settings["shuffle"] = rng.random() < 0.5 and not is_text
            settings["fletcher32"] = rng.random() < 0.4 and not is_text
        elif rng.random() < 0.5:
            creation.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    elif np.prod(shape) * dtype.itemsize < 20_000 and rng.random() < 0.3:
        creation.set_layout(h5py.h5d.COMPACT)
    dataset = group.create_dataset(name, shape, dtype, dcpl=creation, **settings)
    for box in pick(rng, [[], [...], [...], [some_box(rng, shape), some_box(rng, shape)]]):
        values = items(rng, np.empty(shape)[box].shape, dtype)
        if values.size:
            dataset[box] = values
    if dataset.chunks and rng.random() < 0.3:
        dataset.resize([rng.integers((limit or 20) + 1) for limit in dataset.maxshape])
    return dataset


def datasets_of(file):
    found = {}
    file.visititems(
        lambda name, it: found.update({name: it} if isinstance(it, h5py.Dataset) else {})
    )
    return found


def create(path, version, **settings):
    return h5py.File(path, "w", libver=(version, "latest"), **settings)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("version", VERSIONS)
def test_random_files_of_h5py(version, seed):
    rng = np.random.default_rng([seed, VERSIONS.index(version)])
    with create("in.h5", version, userblock_size=pick(rng, [0, 0, 512, 4096])) as file:
        groups = [file]
        for nth in range(pick(rng, [3, 30])):
            if rng.random() < 0.1:
                groups.append(pick(rng, groups).create_group(f"g{nth}", rng.random() < 0.5))
            add_dataset(rng, pick(rng, groups), f"d{nth}")
    arrays = read_all("in.h5")
    with h5py.File("in.h5") as file:
        datasets = datasets_of(file)
        assert sorted(arrays) == sorted(datasets)
        for name, dataset in datasets.items():
            assert_equal(arrays[name], dataset[...], name)
        name = pick(rng, [name for name, it in datasets.items() if it.shape] or [None])
        if name:
            box = [
                slice(it.start, it.stop, rng.integers(1, 4))
                for it in some_box(rng, datasets[name].shape)
            ]
            text = ",".join(f"{it.start}:{it.stop}:{it.step}" for it in box)
            assert_equal(
                read("in.h5", name, "--slice", text), datasets[name][...][tuple(box)], name
            )


@pytest.mark.parametrize("compression", [None, "lzf"])
@pytest.mark.parametrize(
    "version, limits",
    [
        ("earliest", (None, None)),
        ("v110", (600, 500)),
        ("latest", (600, 500)),
        ("latest", (None, 500)),
        ("v110", (600, None)),
        ("latest", (None, None)),
    ],
    ids=str,
)
def test_indexes_that_are_deep_and_have_pages_missing(version, limits, compression):
    values = np.full((500, 450), -1, "i4")
    with create("in.h5", version) as file:
        settings = {"chunks": (1, 1), "maxshape": limits, "compression": compression}
        dataset = file.create_dataset("v", values.shape, "i4", fillvalue=-1, **settings)
        for box in [np.s_[470:, 380:], np.s_[:12], np.s_[::41, ::13], np.s_[290:295]]:
            dataset[box] = values[box] = np.arange(values.size).reshape(values.shape)[box]
        stored = dataset.id.get_storage_size()
    assert_equal(read("in.h5", "v", "--slice", "::2,::13"), values[::2, ::13])
    assert described("in.h5")["v"]["stored_bytes"] == stored


@pytest.mark.parametrize("version", VERSIONS)
def test_many_members_and_attributes(version):
    rng = np.random.default_rng(1)
    attributes = some_attributes(rng, NUMBERS) | {f"n{nth}": nth / 7 for nth in range(900)}
    attributes |= {
        "words": np.array(WORDS, h5py.string_dtype()),
        "fixed": np.array([b"ab", b"c"]),
        "truth": True,
        "table": np.arange(6, dtype=">f4").reshape(2, 3) / 3,
        "ends": [np.nan, np.inf, -np.inf, -0.0, 1e300, 5e-324],
        "widest": np.uint64(2**64 - 1),
        "none": np.zeros(0),
    }
    if version != "earliest":
        attributes["huge"] = np.arange(30_000)
    names = [f"{nth} {'long ' * 40}" for nth in range(4000)]
    with create("in.h5", version) as file:
        file.attrs.update(attributes)
        file["v"] = np.arange(3)
        file["v"].attrs.update(attributes)
    expected = {key: as_json(value) for key, value in attributes.items()}
    nodes = documents("in.h5")
    assert nodes["."][0] == nodes["v"][0] == expected
    with h5py.File("in.h5", "a", libver=(version, "latest")) as file:
        for nth, name in enumerate(names):
            file[name] = nth
        del file[names.pop(7)]
    assert sorted(described("in.h5")) == sorted([*names, "v"])
    assert read("in.h5", names[-1]) == 3999


def library():
    """The HDF5 that h5py is linked to, for the settings that h5py lacks."""
    return ctypes.CDLL(h5py.h5p.__file__)


@pytest.mark.parametrize("widths", [(8, 8), (4, 4), (4, 8), (8, 4)], ids=str)
@pytest.mark.parametrize("version", [h5py.h5f.LIBVER_EARLIEST, h5py.h5f.LIBVER_LATEST])
def test_shared_messages_and_narrow_addresses(version, widths):
    creation, access = h5py.h5p.create(h5py.h5p.FILE_CREATE), h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    creation.set_sizes(*widths)
    access.set_libver_bounds(version, h5py.h5f.LIBVER_LATEST)
    handle = ctypes.c_int64(creation.id)
    assert library().H5Pset_shared_mesg_nindexes(handle, 2) == 0
    for nth, kinds in enumerate([1 << 1 | 1 << 3, 1 << 5 | 1 << 11 | 1 << 12]):
        assert library().H5Pset_shared_mesg_index(handle, nth, kinds, 0) == 0
    values = np.arange(30, dtype="f4").reshape(5, 6)
    attributes = {f"n{nth}": "text" if nth else 2.5 for nth in range(12)}
    with h5py.File(h5py.h5f.create(b"in.h5", fcpl=creation, fapl=access)) as file:
        file["type"] = values.dtype
        for name, dtype in [("a", "f4"), ("b", "f4"), ("c", file["type"])]:
            settings = {"chunks": (2, 4), "compression": "gzip", "fillvalue": 3}
            file.create_dataset(name, data=values, dtype=dtype, **settings).attrs.update(attributes)
    arrays, nodes = read_all("in.h5"), documents("in.h5")
    for name in "abc":
        assert_equal(arrays[name], values)
        assert nodes[name][0] == {key: as_json(value) for key, value in attributes.items()}


def test_chunks_that_skip_their_filters():
    values = np.arange(70, dtype="i2").reshape(7, 10)
    with create("in.h5", "latest") as file:
        creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        creation.set_chunk((4, 4))
        creation.set_deflate(3)
        assert library().H5Pset_chunk_opts(ctypes.c_int64(creation.id), 2) == 0
        space = h5py.h5s.create_simple(values.shape)
        h5py.Dataset(h5py.h5d.create(file.id, b"edges", h5py.h5t.STD_I16LE, space, creation))[
            ...
        ] = values
        masked = file.create_dataset(
            "masked", data=values, chunks=(1, 10), shuffle=True, compression=1
        )
        masked.id.write_direct_chunk((2, 0), values[2].tobytes(), filter_mask=3)
    for name in ("edges", "masked"):
        assert_equal(read("in.h5", name), values)


@pytest.mark.parametrize("version", ["earliest", "latest"])
def test_rarer_types_read_as_in_h5py(version):
    with create("in.h5", version) as file:
        for name, padding in [("spaces", h5py.h5t.STR_SPACEPAD), ("ended", h5py.h5t.STR_NULLTERM)]:
            text = h5py.h5t.C_S1.copy()
            text.set_size(5)
            text.set_strpad(padding)
            dataset = h5py.h5d.create(file.id, name.encode(), text, h5py.h5s.create_simple((2,)))
            stored = [b"a b  ", b"     "] if name == "spaces" else [b"ab\0cd", b"\0abcd"]
            dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, np.array(stored), text)
        for name, chunks in [("grids", None), ("chunked grids", (3,))]:
            grids = file.create_dataset(name, (4,), ("<u2", (2, 3)), chunks=chunks)
            grids[...] = np.arange(24).reshape(4, 2, 3)
        file["colours"] = np.array([0, 7], h5py.enum_dtype({"red": 0, "blue": 7}, "u2"))
        file["dates"] = np.array(["2001-02-03"], "M8[s]").astype(h5py.opaque_dtype("M8[s]"))
        file["bytes"] = np.frombuffer(b"abcdef", "V3")
        file["long"] = np.array([1.5, 2], np.longdouble)
        file["much text"] = np.array(
            [f"{nth}" * (nth % 9) for nth in range(40_000)], object
        ).reshape(5, -1)
        file.create_dataset("unwritten text", (3,), h5py.string_dtype(), fillvalue="none")
        file["null"] = h5py.Empty("f4")
    arrays = read_all("in.h5")
    with h5py.File("in.h5") as file:
        for name, dataset in datasets_of(file).items():
            assert_equal(arrays[name], np.zeros(0, "f4") if name == "null" else dataset[...], name)


def test_the_names_of_an_enumeration_are_kept():
    words, phrases = {"blue": 7, "red": -1}, {"deep blue": 7, "red": -1}
    with h5py.File("in.h5", "w") as file:
        file["words"] = np.array([-1, 7], h5py.enum_dtype(words, ">i2"))
        file["phrases"] = np.array([-1, 7], h5py.enum_dtype(phrases, "i1"))
        file["records"] = np.zeros(2, [("size", "f4"), ("hue", h5py.enum_dtype(words, "i1"))])
    restride("convert in.h5 file.zarr --zarr-version 2")
    with h5py.File("in.h5") as file:
        convert(file, "object.zarr", zarr_version=2)
    for store in ("file.zarr", "object.zarr"):
        found = {it: json.loads(Path(store, it, ".zattrs").read_text()) for it in described(store)}
        flags = found["words"]["flag_meanings"].split(), found["words"]["flag_values"]
        assert dict(zip(*flags, strict=True)) == words
        assert found["phrases"]["enumeration"] == phrases
        assert found["records"]["enumeration"] == {"hue": words}


def test_a_scale_in_another_branch_follows_though_a_second_has_its_name():
    with h5py.File("in.h5", "w") as file:
        file["a/x"], file["b/x"], file["c/v"] = [0, 1, 2], [5, 6, 7], [50, 60, 70]
        file["a/x"].make_scale()
        file["b/x"].make_scale()
        file["c/v"].dims[0].attach_scale(file["b/x"])
    restride("convert in.h5 out.npz --each c/v --flip 0")
    found = np.load("out.npz")
    assert (found["b/x"].tolist(), found["c/v"].tolist()) == ([7, 6, 5], [70, 60, 50])


@pytest.mark.parametrize("version", ["earliest", "latest"])
def test_scales_and_labels_name_the_axes(version):
    with create("in.h5", version) as file:
        file["v"], file["x"], file["x in feet"] = (
            np.zeros((2, 3, 4)),
            np.arange(4),
            np.arange(4) * 3,
        )
        for name in ("x", "x in feet"):
            file[name].make_scale()
            file["v"].dims[2].attach_scale(file[name])
        file["v"].dims[0].label, file["v"].dims[1].label = "time", "y"
        file["v"].attrs["origin"] = file["x"].ref
    nodes = documents("in.h5")
    assert nodes["v"] == ({"origin": '"/x"'}, ["time", "y", "x"])
    assert nodes["x"] == nodes["x in feet"] == ({}, ["x"])


@pytest.mark.parametrize("version", ["earliest", "latest"])
def test_links_stay_within_the_file(version):
    with h5py.File("other.h5", "w") as file:
        file["v"] = [1]
    with create("in.h5", version) as file:
        file["a/v"] = np.arange(3)
        file["a/up"], file["same"], file["z"] = file["/"], file["a/v"], file["a"]
        for name, path in {
            "a/near": "v",
            "far": "/a/up/z/v",
            "lost": "/no",
            "self": "self",
        }.items():
            file[name] = h5py.SoftLink(path)
        file["out"], file["via"] = h5py.ExternalLink("other.h5", "v"), h5py.SoftLink("out")
    arrays = described("in.h5")
    assert sorted(arrays) == ["a/near", "a/v", "far", "out", "same", "via"]
    for name in ("a/near", "far", "same", "/z/up/a/v"):
        assert_equal(read("in.h5", name), np.arange(3))
    for name in ("out", "via"):
        assert "an external link, to `other.h5`, is not supported" in arrays[name]["error"]


def test_what_cannot_be_read_is_refused_by_name_and_only_if_needed():
    values = np.arange(400, dtype="i4")
    with create("in.h5", "latest") as file:
        file["plain"] = values
        file.create_dataset("szip", data=values, compression="szip")
        file.create_dataset("scaleoffset", data=values, scaleoffset=0)
        file.create_dataset("bitshuffle", (4,), "i4", compression=32008, allow_unknown_filter=True)
        file.create_dataset("external files", (4,), "i4", external=[("items.raw", 0, 16)])
        file.create_dataset("sequences", (4,), h5py.vlen_dtype("i4"))
        file.create_dataset("references", (4,), h5py.ref_dtype)
        layout = h5py.VirtualLayout(values.shape, "i4")
        layout[:] = h5py.VirtualSource(file["plain"])
        file.create_virtual_dataset("virtual", layout)
    assert_equal(read("in.h5", "plain"), values)
    refused = {name: it["error"] for name, it in described("in.h5").items() if name != "plain"}
    assert len(refused) == 7
    for name, error in refused.items():
        assert name in error.split(f"`{name}`", 1)[-1] and "not supported" in error
    result = run("convert", "in.h5", "all.zarr", "--each", "*")
    assert "not supported" in result.stderr and not Path("all.zarr").exists()


def peak_mebibytes(*arguments):
    """The command's own peak. A child's counts its parent's, so it needs a small parent."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    output = subprocess.check_output([sys.executable, "-S", "-c", script, RESTRIDE, *arguments])
    return int(output.split()[-1]) / 1024


@pytest.mark.parametrize("version", ["earliest", "latest"])
def test_a_million_chunks_keep_the_budget(version):
    values = np.arange(1_000_000, dtype="u4").reshape(1000, 1000)
    with create("in.h5", version) as file:
        dataset = file.create_dataset("v", values.shape, "u4", chunks=(1, 1), maxshape=(None, None))
        for row in range(len(values)):
            dataset[row] = values[row]
    assert peak_mebibytes("convert", "in.h5", "out.npy", "--memory", "16M") < 16 + 32
    assert_equal(np.load("out.npy"), values)


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_attributes_are_paid_from_the_budget(kind):
    with netCDF4.Dataset("in.nc", "w", format=kind) as file:
        for nth in range(30):
            file.createVariable(f"v{nth}", "i4").setncattr("history", "x" * 200_000)
    refusal = run("convert", "in.nc", "out.zarr", "--memory", "16M").stderr
    enough = int(re.search(r"--memory (\d+)M would do", refusal)[1])
    assert peak_mebibytes("convert", "in.nc", "out.zarr", "--memory", f"{enough}M") < enough + 32
