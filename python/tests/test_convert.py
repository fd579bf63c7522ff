"""Files, against the same operations in memory."""

import errno
import os
import resource
import signal
import subprocess
import sys
import threading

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
        ([("turn", 1)], {}, ValueError, "slice, permute, .* not .turn."),
        ([(2, 0, 1)], {}, TypeError, "a pair such as"),
        ([], {"memory": 1000}, ValueError, "below the least"),
        ([("stretch", [2])], {}, ValueError, "a factor for each"),
        ([("flip", (0, 1))], {}, TypeError, "flip: the axis must be an integer, not tuple"),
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
    np.savez("several.npz", VOLUME)
    with pytest.raises(TypeError, match="objects"):
        restride.convert("objects.npy", "out.npy")
    with pytest.raises(ValueError, match="zip archive"):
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
