"""Files as lazy arrays: their values, what is read for them, and the guards on writing them."""

import itertools
import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from arrays import assert_same
from chains import Dice

import restride
from restride import Lazy

SAMPLES = Path(__file__).parents[2] / "samples"
TABLE = np.arange(48, dtype="f4").reshape(6, 8)
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def only(path, **keywords):
    (array,) = restride.open(path, **keywords).values()
    return array


class InFiles(Dice):
    """Most of its sources lie in files, of each format in turn."""

    numbers = itertools.count()

    def source(self, shape, dtype):
        z, x = super().source(shape, dtype)
        name, way = f"source{next(self.numbers)}", self.below(6)
        if way == 0:
            return z, x
        if way == 1 and x.dtype.kind in "iuf" and x.dtype.isnative:
            dims = [f"{name}_{axis}" for axis in range(x.ndim)]
            restride.convert(x, f"{name}.zarr", chunks=[2] * x.ndim or None)
            return only(
                f"{name}.zarr", dims=dims if x.dtype.kind == "f" and self.names else None
            ), x
        if way in (2, 3):
            (np.savez if way == 2 else np.savez_compressed)(name, other=TABLE, x=x)
            return restride.open(f"{name}.npz")["x"], x
        np.save(name, x)
        return only(f"{name}.npy"), x

    names = False


@pytest.mark.parametrize("seed", range(8))
def test_random_chains_give_what_numpy_does(seed):
    dice = InFiles(seed, ["u1", "i2", ">i4", "f4", "f8", "?", "M8[s]", "S3", "i2,>f4"])
    for nth in range(40):
        z, x = dice.chain()
        assert (z.shape, z.dtype) == (x.shape, x.dtype)
        assert_same(restride.copy(z, order="CF"[nth % 2]), x)
        restride.convert({"z": z}, "result.npz", overwrite=True)
        assert_same(np.load("result.npz")["z"], x)


@pytest.mark.parametrize("seed", range(4))
def test_names_of_dimensions_change_no_value(seed):
    dice = InFiles(seed, ["f4", "f8"])
    dice.names = True
    for _ in range(40):
        z, x = dice.chain()
        assert_same(np.asarray(z), x)


@pytest.mark.parametrize("name", sorted(set(os.listdir(SAMPLES)) - {"make.py", "frames.npy"}))
def test_each_array_is_what_a_npy_file_would_hold(name):
    arrays = restride.open(SAMPLES / name)
    listed = [it["name"] for it in restride.info(SAMPLES / name)]
    for key, array in zip(arrays, listed, strict=False):
        restride.convert(SAMPLES / name, "expected.npy", array=array)
        expected = np.load("expected.npy")
        assert (arrays[key].shape, arrays[key].dtype) == (expected.shape, expected.dtype)
        assert_same(restride.copy(arrays[key]), expected)
        restride.convert(arrays[key], "written.npy")
        assert_same(np.load("written.npy"), expected)


def files_of(path):
    found = Path(path).rglob("*")
    return {it.relative_to(path): it.read_bytes() for it in found if it.is_file()}


@pytest.mark.parametrize("name", ["weather.nc", "run.h5", "map.tif", "cells.ome.tif", "image.npy"])
def test_an_untouched_dataset_converts_as_its_file_does(name):
    restride.convert(SAMPLES / name, "expected.zarr")
    restride.convert(restride.open(SAMPLES / name), "written.zarr")
    assert files_of("written.zarr") == files_of("expected.zarr")
    restride.convert(restride.open("written.zarr"), "again.zarr")
    assert files_of("again.zarr") == files_of("expected.zarr")


def test_every_function_takes_them_and_fills_out():
    np.save("table", TABLE)
    z = only("table.npy")
    assert_same(restride.transpose(z), TABLE.T)
    assert_same(restride.concatenate([z[:1], TABLE[1:].astype("f8")]), TABLE.astype("f8"))
    assert_same(restride.copy([z[0], z[1]]), TABLE[:2])
    assert_same(restride.take(TABLE, z[0].astype("i8")[:3]), TABLE[0, :3])
    assert "passes: 1" in restride.explain(z)
    for out in np.empty_like(TABLE), np.empty_like(TABLE, order="F"):
        assert restride.roll(z, 1, 0, out=out) is out
        assert_same(out, np.roll(TABLE, 1, 0))
    with pytest.raises(TypeError, match="dtype"):
        restride.copy(z, np.empty(TABLE.shape, "f8"))
    with pytest.raises(TypeError, match="mask"):
        restride.stack([z, np.ma.masked_less(TABLE, 3)])
    # It is read whole before the map of its own file is written.
    restride.copy(z[::-1], np.load("table.npy", "r+"))
    assert_same(np.load("table.npy"), TABLE[::-1])


def metadata(path):
    data = Path(path).read_bytes()
    return json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")]).get("__metadata__")


def test_splitting_and_fusing_keeps_the_metadata():
    restride.convert(
        restride.Dataset({"qk": TABLE, "b": [1, 2]}, {"format": "pt"}), "a.safetensors"
    )
    weights = restride.open("a.safetensors")
    fused = weights.pop("qk")
    weights["q"], weights["k"] = fused[:, :4].permute(1, 0), fused[:, 4:].astype("bfloat16")
    weights.attrs["step"] = "7"
    assert restride.convert(weights, "b.safetensors") == {"b": (2,), "q": (4, 6), "k": (6, 4)}
    assert metadata("b.safetensors") == {"format": "pt", "step": "7"}
    assert [it["dtype"] for it in restride.info("b.safetensors")][-1] == "bfloat16"
    parts = restride.open("b.safetensors")
    again = Lazy.concatenate([parts["q"].transpose(), parts["k"].astype("f4")], 1)
    assert restride.convert({"qk": again}, "c.safetensors") == {"qk": (6, 8)}
    assert metadata("c.safetensors") is None
    assert_same(restride.copy(only("c.safetensors")), TABLE)


def test_options_go_by_the_names_of_the_mapping():
    np.savez("in", a=TABLE, b=TABLE[0], c=TABLE[1])
    arrays = restride.open("in.npz")
    arrays["x"], arrays["b"], arrays["c"] = arrays.pop("a"), arrays["c"], arrays["b"]
    restride.convert(arrays, "out.npz", ("flip", 0), each="x", drop="c", rename={"x": "y"})
    result = np.load("out.npz")
    assert sorted(result) == ["b", "y"]
    assert_same(result["y"], TABLE[::-1])
    assert_same(result["b"], TABLE[1])
    assert restride.convert(arrays, "one.npy", array="x") == (6, 8)
    with pytest.raises(ValueError, match="no array matches `a`"):
        restride.convert(arrays, "other.npz", ("flip", 0), each="a")
    with pytest.raises(ValueError, match="when opening it"):
        restride.convert(arrays, "other.npz", unscaled=True)
    with pytest.raises(ValueError, match="no array to write"):
        restride.convert({}, "other.npz")


def test_arrays_that_change_places_take_their_own_chunks_along():
    restride.convert({"a": TABLE, "b": -TABLE, "c": TABLE}, "in.zarr")
    arrays = restride.open("in.zarr")
    arrays["a"], arrays["b"] = arrays["b"], arrays["a"]
    restride.convert(arrays, "out.zarr", ("flip", 0), each="c")
    assert_same(np.asarray(restride.open("out.zarr")["a"]), -TABLE)


def bytes_read():
    return int(Path("/proc/self/io").read_text().split()[1])


@on_linux
@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.safetensors", "a.zarr"])
def test_only_the_part_that_is_needed_is_read(name):
    large = np.random.default_rng(0).integers(0, 256, (2048, 4096), "u1")
    restride.convert(large, name, chunks=(16, -1) if name == "a.zarr" else None)
    restride.copy(only(name)[:1])
    before = bytes_read()
    z = only(name)
    assert bytes_read() - before < 250_000
    assert_same(restride.concatenate([z[1000:1010], z[-2:]]), large[[*range(1000, 1010), -2, -1]])
    assert bytes_read() - before < 600_000


WITHIN_BUDGET = """
import restride
def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) << 10
z = restride.open("large.npy")["arr_0"]
before = peak()
halves = restride.Lazy.concatenate([z[4096:], z[:4096]])
both = restride.Lazy.stack([halves, z.flip(1)])
restride.convert({"both": both, "part": z[:, ::2]}, "out.safetensors", memory="8M")
print(peak() - before)
"""


@on_linux
def test_a_mapping_is_written_within_the_budget():
    np.lib.format.open_memmap("large.npy", "w+", "u1", (8192, 8192))[5, 7] = 9
    grown = int(subprocess.check_output([sys.executable, "-c", WITHIN_BUDGET]))
    assert grown < 32 << 20
    both = restride.open("out.safetensors")["both"]
    assert restride.stack([both[0, 4101, 7], both[1, 5, -8], both[1, 5, 7]]).tolist() == [9, 9, 0]


@on_linux
def test_thousands_of_arrays_hold_no_file_and_read_each_header_once():
    restride.convert({f"layer.{nth}": np.full(4, nth) for nth in range(2000)}, "many.safetensors")
    for nth in range(50):
        np.save(str(nth), np.full(4, nth))
    descriptors, before = len(os.listdir("/proc/self/fd")), bytes_read()
    weights = restride.open("many.safetensors")
    weights["stack"] = Lazy.stack([only(f"{nth}.npy") for nth in range(50)])
    assert len(os.listdir("/proc/self/fd")) == descriptors
    assert sum(restride.copy(z[0]).sum() for z in weights.values()) == sum(range(2000))
    restride.convert({name: z[::-1] for name, z in weights.items()}, "out.safetensors")
    assert bytes_read() - before < 4 * os.path.getsize("many.safetensors")


def test_long_chains_and_deep_joins():
    np.save("row", TABLE[0])
    z = whole = row = only("row.npy")
    for _ in range(3000):
        z, whole = z.flip(0), Lazy.concatenate([whole, row])
    assert_same(restride.copy(z), TABLE[0])
    assert_same(restride.copy(whole), np.tile(TABLE[0], 3001))
    for _ in range(21):
        row = Lazy.concatenate([row[3:], row[:3]])
    with pytest.raises(ValueError, match="the parts of its joins"):
        restride.copy(row)


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.safetensors", "a.zarr"])
def test_a_file_that_has_changed_is_an_error(name):
    restride.convert(TABLE, name)
    arrays = restride.open(name)
    restride.convert(-TABLE, name, overwrite=True)
    with pytest.raises(OSError, match="changed.* since it was opened"):
        restride.copy(arrays["arr_0"][0])
    with pytest.raises(OSError, match="changed.* since it was opened"):
        restride.convert(arrays, "out.npy")
    assert not os.path.exists("out.npy")


def test_a_change_in_place_is_seen_even_if_its_time_is_put_back():
    np.save("a", TABLE)
    z, old = only("a.npy"), os.stat("a.npy")
    while os.stat("a.npy").st_ctime_ns == old.st_ctime_ns:
        np.save("a", -TABLE)
        os.utime("a.npy", ns=(old.st_atime_ns, old.st_mtime_ns))
    with pytest.raises(OSError, match="since it was opened"):
        restride.copy(z)


def test_a_chunk_that_has_gone_is_no_fill_value():
    restride.convert(TABLE, "a.zarr", chunks=(2, -1))
    z = only("a.zarr")
    os.remove("a.zarr/c/2/0")
    assert_same(restride.copy(z[:4]), TABLE[:4])
    with pytest.raises(OSError, match="since it was opened"):
        restride.copy(z[3:5])


def test_replacing_a_source():
    np.savez("in", a=TABLE, b=TABLE * 1e10)
    arrays = restride.open("in.npz")
    with pytest.raises(ValueError, match="would lose `b`"):
        restride.convert(arrays["a"], "in.npz")
    with pytest.raises(ValueError, match="one of the inputs"):
        restride.convert({"a": arrays["a"]}, "in.npz")
    narrow = arrays.copy()
    narrow["b"] = narrow["b"].astype("f2")
    with pytest.raises(TypeError, match="too large"):
        restride.convert(narrow, "in.npz")
    for _ in range(2):
        restride.convert(narrow, "other.npz")
    del arrays["b"]
    arrays["a"] = arrays["a"].flip(0)
    restride.convert(arrays, "in.npz")
    assert_same(restride.copy(only("in.npz")), TABLE[::-1])


def test_replacing_a_store_with_its_own_dataset():
    restride.convert({"a": TABLE, "g/b": -TABLE, "c": TABLE}, "in.zarr", chunks=(2, -1))
    Path("in.zarr/README").write_text("notes")
    arrays = restride.open("in.zarr")
    with pytest.raises(ValueError, match="would lose"):
        restride.convert(arrays["a"], "in.zarr", overwrite=True)
    arrays["a"], arrays["g/c"] = Lazy.concatenate([arrays["a"], arrays["g/b"]]), arrays.pop("c")
    restride.convert(arrays, "in.zarr", overwrite=True)
    arrays = restride.open("in.zarr")
    assert sorted(arrays) == ["a", "g/b", "g/c"] and Path("in.zarr/README").read_text() == "notes"
    assert_same(restride.copy(arrays["a"]), np.concatenate([TABLE, -TABLE]))
    assert_same(restride.copy(arrays["g/c"]), TABLE)


@pytest.mark.parametrize("names", [["../a"], ["/a"], ["a/"], ["a", "a/b"], [""], ["zarr.json"]])
def test_a_name_that_a_store_cannot_hold_is_refused(names):
    with pytest.raises(ValueError):
        restride.convert(dict.fromkeys(names, TABLE), "out.zarr")
    assert os.listdir() == []


def test_what_a_mapping_may_hold():
    masked = np.ma.masked_less(np.arange(4), 2)
    with pytest.raises(TypeError, match="masked items"):
        restride.convert({"m": masked}, "out.npz")
    restride.convert({"m": masked, "n": 3, "s": np.array(["a", "bc"])}, "out.npz", unscaled=True)
    arrays = restride.open("out.npz")
    assert [np.asarray(it).tolist() for it in arrays.values()] == [[0, 1, 2, 3], 3, ["a", "bc"]]
    for value in "out.npz", None, arrays:
        with pytest.raises(TypeError, match="no array"):
            restride.convert({"a": value}, "other.npz")
    with pytest.raises(TypeError, match="no array"):
        restride.copy(arrays)


def test_threads_forks_other_folders_and_pickling():
    np.savez("in", a=TABLE)
    arrays = restride.open("in.npz")
    os.chdir("..")
    with ThreadPoolExecutor(4) as pool:
        rows = pool.map(lambda nth: restride.copy(arrays["a"][nth % 6]), range(60))
        assert_same(np.stack(list(rows)), np.tile(TABLE, (10, 1)))
    if hasattr(os, "fork"):
        if not (child := os.fork()):
            try:
                os._exit(int(restride.copy(arrays["a"][2, 1])))
            finally:
                os._exit(1)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 17
    with pytest.raises(TypeError, match="open it in each process"):
        pickle.dumps(arrays)
    with pytest.raises(TypeError, match="cannot pickle"):
        pickle.dumps(arrays["a"])


def test_what_cannot_be_opened_or_read():
    with pytest.raises(FileNotFoundError):
        restride.open("missing.npy")
    with pytest.raises(ValueError, match="pipe"):
        restride.open("-")
    np.savez("in", a=TABLE, objects=np.array([None]))
    arrays = restride.open("in.npz")
    assert list(arrays) == ["a", "objects"] and "objects" in arrays
    with pytest.raises(TypeError, match="objects"):
        arrays["objects"]
    with pytest.raises(TypeError, match="objects"):
        restride.convert(arrays, "out.npz")
    del arrays["objects"]
    assert restride.convert(arrays, "out.npz") == {"a": (6, 8)}
    TABLE.tofile("table.raw")
    assert_same(np.asarray(only("table.raw", dtype="f4", shape=(-1, 8))), TABLE)
