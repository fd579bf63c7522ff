"""Files, against the same operations in memory."""

import errno
import os
import resource
import signal
import subprocess
import sys
import threading
import zipfile

import numpy as np
import pytest
from arrays import DTYPES, assert_same

import restride

VOLUME = np.arange(4 * 6 * 5, dtype=">u2").reshape(4, 6, 5)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("in.npy", VOLUME)
    (tmp_path / "out.npy").write_bytes(b"old")
    return tmp_path


def assert_untouched(folder):
    assert sorted(os.listdir(folder)) == ["in.npy", "out.npy"]
    assert (folder / "out.npy").read_bytes() == b"old"


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    ("operations", "expected"),
    [
        ([], VOLUME),
        ([("slice", np.s_[1:, None, ::-2, 3])], VOLUME[1:, None, ::-2, 3]),
        ([("permute", (-1, 0, 1)), ("flip", -1)], VOLUME.transpose(2, 0, 1)[..., ::-1]),
        ([("flip", -1), ["permute", [2, 0, 1]]], VOLUME[..., ::-1].transpose(2, 0, 1)),
        (["a b c -> c b a", ("reshape", (3, -1))], VOLUME.T.reshape(3, -1)),
        ([("tile", 2)], np.tile(VOLUME, 2)),
        ([("stretch", (1, 3, 1))], VOLUME.repeat(3, 1)),
        ([("stretch", 2)], VOLUME.repeat(2, 0).repeat(2, 1).repeat(2, 2)),
        ([("rebin", (2, 6, 10))], VOLUME[::2].repeat(2, 2)),
        ([restride.Pattern("a (b p) c -> a b p c", p=2)], VOLUME.reshape(4, 3, 2, 5)),
        ([("pattern", "a b c -> (a b c)")], VOLUME.ravel()),
        ([("pad", (1, 2), "reflect")], np.pad(VOLUME, (1, 2), "reflect")),
        (
            [("pad", [(0, 0), (1, 0), (2, 3)], {"constant_values": 7})],
            np.pad(VOLUME, [(0, 0), (1, 0), (2, 3)], constant_values=7),
        ),
        ([("roll", (1, -2), (0, 2))], np.roll(VOLUME, (1, -2), (0, 2))),
        ([("roll", 7), ("roll", 1, -1)], np.roll(np.roll(VOLUME, 7), 1, -1)),
        ([("take", np.array([2, 0], "u8"), 1)], VOLUME[:, [2, 0]]),
        ([("take", [-1, 9])], VOLUME.take([-1, 9])),
        ([("astype", "<u2")], VOLUME.astype("<u2")),
        (
            [("astype", float, {"scale": np.arange(6)[:, None], "bias": 0.5})],
            VOLUME * np.arange(6)[:, None] + 0.5,
        ),
        (
            [("astype", "i1", {"scale": np.reshape([1, 1, 1, 9], (4, 1, 1)), "saturate": True})],
            np.where(VOLUME < 90, VOLUME, 127).astype("i1"),
        ),
    ],
)
def test_operations_apply_from_left_to_right(operations, expected, order):
    assert restride.convert("in.npy", "out.npy", *operations, order=order) == expected.shape
    result = np.load("out.npy")
    assert_same(result, expected)
    assert result.flags[order]


@pytest.mark.parametrize("dtype", [*DTYPES, "<u8", int, np.dtype("u1,f8", align=True)], ids=str)
def test_a_raw_source_has_numpys_types(dtype, folder):
    data = np.random.default_rng(0).bytes(5 + 6 * np.dtype(dtype).itemsize)
    (folder / "in.raw").write_bytes(data)
    restride.convert("in.raw", "out.npy", dtype=dtype, shape=(2, -1), offset=5, input_order="F")
    result, items = np.load("out.npy", mmap_mode="r"), f"V{np.dtype(dtype).itemsize}"
    assert result.dtype == dtype
    assert_same(result.view(items), np.frombuffer(data, items, offset=5).reshape(3, 2).T)


def test_formats_and_kinds_of_path(folder):
    restride.convert(b"in.npy", folder / "é.RAW")
    restride.convert(folder / "in.npy", b"\xff", to="raw", temp_dir=folder)
    for name in ("é.RAW", os.fsdecode(b"\xff")):
        assert (folder / name).read_bytes() == VOLUME.tobytes()


@pytest.mark.parametrize("memory", ["1M", 1 << 20])
def test_in_place_and_larger_than_the_budget(memory):
    x, reports = np.arange(1 << 20, dtype="u4").reshape(1024, 1024), []
    np.save("in.npy", x)
    options = {"memory": memory, "threads": 2, "progress": lambda *state: reports.append(state)}
    restride.convert("in.npy", "in.npy", "a b -> b a", **options)
    assert_same(np.load("in.npy"), x.T)
    assert reports[0][0] == 0 and reports[-1][0] == reports[-1][1] > x.nbytes


def test_explain_writes_nothing(folder):
    assert "passes: 1" in restride.convert("in.npy", "out.npy", ("flip", 0), explain=True)
    assert_untouched(folder)


@pytest.mark.parametrize(
    ("operations", "options", "error", "cause"),
    [
        ([("flip", 3)], {}, np.exceptions.AxisError, "flip: .*axis 3"),
        ([("slice", 4)], {}, IndexError, "slice: "),
        ([("tile", -1)], {}, ValueError, "count -1 is negative"),
        ([("tile", 2**63 - 1)], {}, OverflowError, "overflow"),
        (["a b c -> a b"], {}, ValueError, "reduction"),
        ([("turn", 1)], {}, ValueError, "permute, .* slice, .* not .turn."),
        ([(2, 0, 1)], {}, TypeError, "a pair such as"),
        ([("flip", 0, 1)], {}, TypeError, "flip.* takes 1 positional"),
        ([("roll", (1, 2))], {}, ValueError, "several shifts need their axes"),
        ([("roll", (1, 2, 3), (0, 1))], {}, ValueError, "do not pair"),
        ([("pad", 1, {"fill": [1, 2, 3, 4, 5, 6, 7]})], {}, ValueError, "restride.open"),
        ([("pad", -1)], {}, ValueError, "negative"),
        ([("pad", 1, "constant", 0.5)], {}, TypeError, "`0.5` is not a value of >u2"),
        ([("take", [4], 0)], {}, IndexError, "take: "),
        ([("take", np.array([0.5]), 0)], {}, TypeError, "float64"),
        ([("astype", None)], {}, TypeError, "not None"),
        ([("astype", "U2")], {}, TypeError, "cannot become"),
        ([("flip", 0), ("stack", 0)], {}, ValueError, "comes first"),
        ([], {"chunks": 4}, ValueError, "only for Zarr"),
        ([], {"memory": 1000}, ValueError, "below the least"),
        ([("stretch", [2])], {}, ValueError, "a factor for each"),
        ([("flip", 0.5)], {}, TypeError, "flip: an axis .* must be an integer, not float"),
        ([], {"dtype": "u8", "shape": -1}, TypeError, "uint8 for one byte or uint64"),
        ([], {"memory": 1e9}, TypeError, "memory must be an integer, not float"),
        ([], {"memory": -1}, ValueError, "negative"),
        ([], {"memory": "lots"}, ValueError, "not a number of bytes"),
        ([], {"to": "tiff"}, ValueError, "npy or raw"),
        ([], {"threads": 0}, ValueError, "at least 1"),
        ([], {"dtype": "u1"}, TypeError, "both dtype and shape"),
        ([], {"offset": 4}, TypeError, "both dtype and shape"),
        ([], {"dtype": object, "shape": 1}, TypeError, "Python objects"),
        ([], {"dtype": "3u1", "shape": 1}, TypeError, "axes of its own"),
        ([], {"dtype": "u1", "shape": 7}, ValueError, "in.npy: this is a .npy file"),
        ([], {"progress": lambda done, total: 1 / 0}, ZeroDivisionError, "zero"),
    ],
)
def test_a_bad_call_is_named_and_loses_nothing(operations, options, error, cause, folder):
    with pytest.raises(error, match=cause):
        restride.convert("in.npy", "out.npy", *operations, **options)
    assert_untouched(folder)


def test_files_that_hold_no_plain_array():
    np.save("objects.npy", np.array([None]))
    np.savez("several.npz", VOLUME, VOLUME)
    with pytest.raises(TypeError, match="objects"):
        restride.convert("objects.npy", "out.npy")
    with pytest.raises(ValueError, match="`arr_0`, `arr_1`.*array=.*to='zarr'"):
        restride.convert("several.npz", "out.npy")


def test_the_systems_errors_are_os_errors(folder):
    with pytest.raises(FileNotFoundError) as caught:
        restride.convert("missing.npy", "out.npy")
    assert caught.value.filename == "missing.npy"
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
    try:
        with pytest.raises(OSError) as caught:
            restride.convert("in.npy", "out.npy")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG
    assert_untouched(folder)


def test_ctrl_c_at_the_last_moment_leaves_nothing_behind(folder):
    def interrupt_when_written(done, total):
        if done == total:
            signal.raise_signal(signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            restride.convert("in.npy", "out.npy", progress=interrupt_when_written)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert_untouched(folder)


def test_ctrl_c_ends_a_conversion_that_runs_no_python(folder):
    program = (
        "import restride, signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "restride.convert('-', 'out.npy', dtype='u1', shape=1 << 24)"
    )
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as child:
        # This is more than a pipe holds, so it returns only once the conversion is under way.
        child.stdin.write(bytes(1 << 22))
        child.stdin.flush()
        child.send_signal(signal.SIGINT)
        assert child.wait(timeout=600) == -signal.SIGINT
        assert child.stderr.read().endswith(b"KeyboardInterrupt\n")
    assert_untouched(folder)


def test_other_threads_run_meanwhile(folder):
    """The pipe is filled by a Python thread, which needs the GIL between any two rows."""
    rows = np.arange(1 << 18, dtype="u4").reshape(64, -1)
    os.mkfifo("pipe")

    def fill():
        with open("pipe", "wb") as pipe:
            pipe.writelines(rows)

    filler = threading.Thread(target=fill, daemon=True)
    filler.start()
    restride.convert("pipe", "out.npy", "a b -> b a", dtype="u4", shape=rows.shape)
    filler.join()
    assert_same(np.load("out.npy"), rows.T)


def test_a_list_of_sources_is_joined():
    np.savez("in.npz", VOLUME[::-1])
    sources, parts = ["in.npy", "in.npz", VOLUME[:, ::-1]], [VOLUME, VOLUME[::-1], VOLUME[:, ::-1]]
    for operations, expected in [
        ([], np.stack(parts)),
        ([("stack", -1), ("flip", 0)], np.stack(parts, -1)[::-1]),
        ([("concatenate", 1)], np.concatenate(parts, 1)),
    ]:
        assert restride.convert(sources, "out.npy", *operations) == expected.shape
        assert_same(np.load("out.npy"), expected.astype(">u2"))
    with pytest.raises(ValueError, match=r"source 1: its shape is \(6, 5\)"):
        restride.convert(["in.npy", VOLUME[0]], "out.npy")
    with pytest.raises(ValueError, match="no source"):
        restride.convert([], "out.npy")


def test_nothing_is_lost_in_silence(folder):
    (folder / "two.npy").write_bytes((folder / "in.npy").read_bytes() * 2)
    with pytest.raises(ValueError, match=r'several arrays.*\("stack", axis\).*ignore_rest=True'):
        restride.convert("two.npy", "out.npy")
    assert restride.convert("two.npy", "out.npy", ignore_rest=True) == VOLUME.shape
    assert restride.convert(["two.npy"], "out.npy") == (2, *VOLUME.shape)
    with pytest.raises(ValueError, match="a .png file cannot be written.* to="):
        restride.convert("in.npy", "out.png")

    (folder / "in.raw").write_bytes(b"headabcdeftail")
    raw = {"dtype": "u1", "shape": (2, 3), "offset": 4}
    with pytest.raises(ValueError, match="ignore_rest=True"):
        restride.convert("in.raw", "out.raw", **raw)
    with pytest.raises(ValueError, match="would lose 8 bytes.*overwrite=True"):
        restride.convert("in.raw", "in.raw", **raw, ignore_rest=True)
    restride.convert("in.raw", "in.raw", **raw, ignore_rest=True, overwrite=True)
    assert (folder / "in.raw").read_bytes() == b"abcdef"


def test_stores_and_files_of_several_arrays():
    np.savez("in.npz", weight=VOLUME, steps=[3])
    narrowing = ("astype", "bfloat16")
    options = {"chunks": (2, -1, 5), "shards": (4, 6, 5), "compress": "gzip"}
    assert restride.convert("in.npz", "out.zarr", narrowing, each="w*", **options) == {
        "weight": (4, 6, 5)
    }
    steps, weight = restride.info("out.zarr")
    assert (steps["name"], steps["shape"], weight["dtype"]) == ("steps", (1,), "bfloat16")
    assert (weight["chunks"], weight["shards"], weight["codecs"]) == (
        (2, 6, 5),
        (4, 6, 5),
        ["gzip"],
    )
    assert restride.show("out.zarr", np.s_[0, 0, :2], array="weight") == "[0.0 1.0]"
    restride.convert("out.zarr", "out.npz", ("astype", ">u2"), array="weight", compress=True)
    with np.load("out.npz") as archive:
        assert_same(archive["weight"], VOLUME)


def test_a_member_that_another_program_put_past_4_gib_is_read():
    with zipfile.ZipFile("far.npz", "w") as archive:
        archive.write("in.npy", "near.npy")
        # The hole that this leaves takes no room on the disk.
        archive.start_dir = 5 << 30
        archive.write("in.npy", "far.npy")
    assert os.path.getsize("far.npz") > 5 << 30
    restride.convert("far.npz", "out.npy", array="far")
    assert_same(np.load("out.npy"), VOLUME)


class Chunked:
    """Counts how often each chunk is touched, and how much is asked for at once."""

    def __init__(self, array, chunks):
        self.array, self.shape, self.dtype, self.chunks = array, array.shape, array.dtype, chunks
        self.touches, self.largest = np.zeros(-(-np.array(array.shape) // chunks), int), 0

    def note(self, key):
        assert threading.current_thread() is threading.main_thread()
        self.largest = max(self.largest, self.array[key].nbytes)
        along = zip(key, self.chunks, strict=True)
        self.touches[tuple(slice(k.start // size, -(-k.stop // size)) for k, size in along)] += 1

    def __getitem__(self, key):
        self.note(key)
        return self.array[key]

    def __setitem__(self, key, items):
        self.note(key)
        self.array[key] = items


def test_objects_are_read_and_written_along_their_chunks():
    x = np.arange(60 * 100 * 200, dtype="f4").reshape(60, 100, 200)
    source, target = Chunked(x, (1, 100, 200)), Chunked(np.zeros_like(x.T), (16, 16, 60))
    restride.convert(source, target, "t y x -> x y t", memory="2M")
    assert_same(target.array, x.T)
    for side in (source, target):
        assert (side.touches == 1).all() and side.largest < 1 << 20


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 4)])
def test_an_array_of_any_type_is_a_source_and_a_target(dtype, shape):
    data = np.random.default_rng(0).bytes(12 * np.dtype(dtype).itemsize)
    x, y = np.ndarray(shape, dtype, data).T, np.zeros(shape[::-1], dtype)
    restride.convert(x, "out.npy")
    restride.convert("out.npy", y)
    assert_same(y, x)


def test_a_target_may_be_its_own_source():
    x = np.arange(1 << 20, dtype="u4").reshape(1024, 1024)
    y, wrapped = x.copy(), Chunked(x.copy(), (32, 32))
    np.save("in.npy", x)
    mapped = np.load("in.npy", mmap_mode="r+")
    for source, target, result in [
        (y[:], y, y),
        (wrapped, wrapped.array, wrapped.array),
        ("in.npy", mapped, mapped),
    ]:
        restride.convert(source, target, "a b -> b a", memory="1M")
        assert np.array_equal(result, x.T)


def test_an_object_that_does_not_fit_or_fails_is_reported(folder):
    class Failing(Chunked):
        def __getitem__(self, key):
            raise ConnectionError("gone")

    class Lying(Chunked):
        def __getitem__(self, key):
            return self.array[key][1:]

    for source, target, error, cause in [
        (Failing(VOLUME, (1, 1, 1)), "out.npy", ConnectionError, "gone"),
        (Lying(VOLUME, (1, 1, 1)), "out.npy", ValueError, "a slice has shape"),
        (3, "out.npy", TypeError, "a path, or an object with shape"),
        (np.array([None]), "out.npy", TypeError, "objects"),
        ("in.npy", VOLUME.T.copy(), ValueError, r"the target has shape \(5, 6, 4\)"),
        ("in.npy", np.zeros(VOLUME.shape), TypeError, "holds float64.*astype"),
        ("in.npy", np.broadcast_to(VOLUME, VOLUME.shape), ValueError, "read-only"),
    ]:
        with pytest.raises(error, match=cause):
            restride.convert(source, target)
    assert_untouched(folder)


def test_a_hint_is_worded_for_python_and_leaves_names_alone(folder):
    (folder / "run--total.npy").write_bytes(b"\x93NUMPY")
    with pytest.raises(ValueError, match=r"run--total\.npy: the header"):
        restride.convert("run--total.npy", "out.npy")
    with pytest.raises(ValueError, match=r"memory='\d+M' would do"):
        restride.convert(np.zeros(1 << 22, "u1"), "out.zarr", chunks=-1, memory="1M")


@pytest.mark.parametrize("source", ["in.npy", "mapped"])
def test_a_target_may_be_a_plain_view_of_a_map_of_its_source(source):
    x = np.arange(1 << 20, dtype="u4").reshape(1024, 1024)
    np.save("in.npy", x)
    if source == "mapped":
        source = np.asarray(np.load("in.npy", mmap_mode="r"))
    target = np.asarray(np.load("in.npy", mmap_mode="r+"))
    restride.convert(source, target, "a b -> b a", memory="1M")
    assert np.array_equal(np.load("in.npy"), x.T)


@pytest.mark.dask
def test_a_target_that_would_store_nothing_is_refused():
    import dask.array
    import xarray
    from xarray.core.indexing import LazilyIndexedArray, NumpyIndexingAdapter

    zeros = np.zeros_like(VOLUME)
    unloaded = xarray.Variable(("z", "y", "x"), LazilyIndexedArray(NumpyIndexingAdapter(zeros)))
    for target in dask.array.from_array(zeros), xarray.DataArray(zeros).chunk(), unloaded:
        with pytest.raises(TypeError, match="lazy .* would store nothing"):
            restride.convert("in.npy", target)
    with pytest.raises(ValueError, match="mode 'c'"):
        restride.convert(VOLUME, np.load("in.npy", mmap_mode="c"))
    restride.convert("in.npy", xarray.DataArray(zeros))
    assert_same(zeros, VOLUME)


def test_a_join_refuses_what_a_glob_gets_wrong():
    names = ["z1.npy", "z10.npy", "z2.npy"]
    for name in names:
        np.save(name, [int(name[1:-4])])
    with pytest.raises(ValueError, match="z10.npy comes before z2.npy.*as_listed=True"):
        restride.convert(names, "all.npy", ("concatenate", 0))
    restride.convert(names, "all.npy", ("concatenate", 0), as_listed=True)
    with pytest.raises(ValueError, match="one of the inputs.*overwrite=True"):
        restride.convert(["all.npy", "z1.npy"], "all.npy", ("concatenate", 0))
    assert np.load("all.npy").tolist() == [1, 10, 2]


def test_a_second_array_in_a_pipe_leaves_the_target(folder):
    reader, writer = os.pipe()
    os.write(writer, (folder / "in.npy").read_bytes() * 2)
    with pytest.raises(ValueError, match="follows.*ignore_rest=True"):
        restride.convert(f"/dev/fd/{reader}", "out.npy")
    os.close(reader)
    os.close(writer)
    assert_untouched(folder)


@pytest.mark.parametrize("wrap", [lambda x: x, np.asarray, lambda x: np.asarray(memoryview(x))[:]])
def test_a_memory_map_of_the_target_is_its_only_copy(folder, wrap):
    np.save("big.npy", np.float32([1, 1e5]))
    mapped = wrap(np.load("big.npy", mmap_mode="r"))
    with pytest.raises(TypeError, match="too large.*saturate"):
        restride.convert(mapped, "big.npy", ("astype", "f2"))
    assert np.load("big.npy").tolist() == [1, 1e5]
    # Where the source lives on, the rules of types hold.
    for source, target in [(mapped, "out.npy"), (np.array(mapped), "big.npy")]:
        restride.convert(source, target, ("astype", "f2"))
        assert np.load(target).tolist() == [1, np.inf]


def test_names_in_code_page_437_stay_apart(folder):
    np.savez("old.npz", nameA=[1], nameB=[2])
    archive = (folder / "old.npz").read_bytes()
    archive = archive.replace(b"nameA", b"name\x82").replace(b"nameB", b"name\xfe")
    (folder / "old.npz").write_bytes(archive)
    before = {name: array.tolist() for name, array in np.load("old.npz").items()}
    restride.convert("old.npz", "old.npz", each="*")
    after = {name: array.tolist() for name, array in np.load("old.npz").items()}
    assert before == after == {"name\u00e9": [1], "name\u25a0": [2]}


@pytest.mark.parametrize(
    ("name", "dtype"), [("i8", "int64"), ("u8", "uint64"), ("F32", "float32"), ("BF16", "bfloat16")]
)
def test_astype_takes_the_names_of_numpy_and_of_safetensors(name, dtype):
    restride.convert("in.npy", "out.safetensors", ("astype", name))
    assert restride.info("out.safetensors")[0]["dtype"] == dtype


@pytest.mark.parametrize("names", [("a.npy", "a"), ("a/b.npy", "a\\b.npy")])
def test_two_members_never_become_one_array(names, folder):
    with zipfile.ZipFile("two.npz", "w") as archive:
        for name in names:
            archive.writestr(name, (folder / "in.npy").read_bytes())
    with pytest.raises(ValueError, match="would both be the array"):
        restride.convert("two.npz", "two.npz", each="*")


@pytest.mark.parametrize(
    "operation",
    [
        ("take", [[7, -9], [1, 2]], 1, {"mode": "wrap"}),
        ("take", 2, -1),
        ("repeat", [2, 0, 1, 1], 0),
        ("repeat", "... -> ... n", {"n": 2}),
        ("roll", 2**70, 1),
        ("pad", {-1: (2, 0)}, "edge"),
        ("pad", 1, {"constant_values": (3, 4)}),
        ("permute", 2, 0, 1),
        ("transpose",),
        ("reshape", 2, -1),
        ("rearrange", "(a b) ... -> b a ...", {"b": 2}),
        ("windows", 1, 3, {"stride": 2}),
        ("crop", 1, 2, 3),
        ("select", [0, 2], [1, 1]),
        ("offset_diagonal", 1),
    ],
    ids=str,
)
def test_a_tuple_is_the_method_of_its_name(operation):
    name, *given = operation
    named = given.pop() if len(given) > 1 and isinstance(given[-1], dict) else {}
    arrays = {"a": VOLUME, "b": VOLUME[:, 1:, 1:].astype("f4")}
    np.savez("two.npz", **arrays)
    restride.convert("two.npz", "out.npz", operation)
    for key, x in arrays.items():
        expected = restride.copy(getattr(restride.lazy(x), name)(*given, **named))
        assert_same(np.load("out.npz")[key], expected)


def test_a_methods_error_names_the_array():
    np.savez("two.npz", a=VOLUME, b=VOLUME[0])
    with pytest.raises(np.exceptions.AxisError, match="`b`"):
        restride.convert("two.npz", "out.npz", ("windows", 2, 1))
