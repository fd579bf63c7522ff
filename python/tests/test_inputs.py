"""What counts as an array."""

import array
import collections
import ctypes
import mmap
import subprocess
import sys

import numpy as np
import pytest
from arrays import assert_new, assert_same

import restride

CALLS = {
    "copy": restride.copy,
    "transpose": restride.transpose,
    "tile": lambda x, **more: restride.tile(x, 2, **more),
    "repeat": lambda x, **more: restride.repeat(x, [2, 0], 0, **more),
    "stretch": lambda x, **more: restride.stretch(x, 2, **more),
    "rebin": lambda x, **more: restride.rebin(x, (4, 1), **more),
    "rearrange": lambda x, **more: restride.rearrange(x, "a b -> (b a)", **more),
    "astype": lambda x, **more: restride.astype(x, x.dtype, **more),
    "pad": lambda x, **more: restride.pad(x, 2, "reflect", **more),
    "roll": lambda x, **more: restride.roll(x, 1, **more),
    "take": lambda x, **more: restride.take(x, [2, 0], 1, **more),
    "stack": lambda x, **more: restride.stack([x, x], 1, **more),
    "concatenate": lambda x, **more: restride.concatenate([x, x], **more),
}
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@pytest.mark.parametrize(
    "x", [3, 2.5, True, 1j, "text", b"bytes", np.float32(1), [], [[1, 2.5]], ("a", "bc"), range(3)]
)
def test_lists_and_scalars_are_as_in_numpy(x):
    assert_same(restride.tile(x, 2), np.tile(x, 2))
    assert_same(restride.repeat(x, 2), np.repeat(x, 2))
    assert_same(restride.copy(x), x)


def test_a_ragged_list_is_refused():
    with pytest.raises(ValueError, match="inhomogeneous"):
        restride.copy([[1], [2, 3]])


def test_sixty_four_axes():
    x = np.arange(1 << 12, dtype="u2").reshape([2] * 12 + [1] * 52)
    assert_new(restride.transpose(x), x.T, x)
    assert_same(restride.tile(x, [2] + [1] * 62 + [2]), np.concatenate([x.repeat(2, -1)] * 2))
    assert_same(restride.repeat(x, [1, 2], 3), np.repeat(x, [1, 2], 3))
    with pytest.raises(ValueError, match="64"):
        restride.rearrange(x, "... -> ... 1")


@pytest.mark.parametrize("dtype", ["V0", []])
def test_items_of_no_size(dtype):
    x = np.empty((2, 3), dtype)
    assert_same(restride.tile(x, 2), np.empty((2, 6), dtype))
    assert_same(restride.repeat(x, [1, 2], 0), np.empty((3, 3), dtype))


def test_a_field_of_a_record_is_read_in_place():
    table = np.zeros(50, [("flag", "u1"), ("value", "<f8")])
    table["value"] = np.arange(50)
    assert_same(restride.copy(table["value"][::-1]), np.arange(50.0)[::-1])


def test_a_source_is_never_made_dense_first():
    huge = np.broadcast_to(np.arange(2), (1 << 55, 2))
    assert restride.rebin(huge, (2, 2)).tolist() == [[0, 1], [0, 1]]


def test_buffers():
    assert_same(restride.tile(array.array("h", [1, 2]), 2), np.array([1, 2, 1, 2], "h"))
    assert restride.transpose(memoryview(b"abcdef").cast("B", (2, 3))).tobytes() == b"adbecf"
    assert restride.copy(memoryview(b"abcdef")[::-2]).tobytes() == b"fdb"
    for out in (bytearray(3), mmap.mmap(-1, 3)):
        assert restride.copy(memoryview(b"abc")[::-1], out) is out
        assert out[:] == b"cba"


def test_a_subclass_gives_an_ordinary_array(tmp_path):
    mapped = np.memmap(tmp_path / "data", "i4", "w+", shape=(2, 3))
    assert restride.copy(np.arange(6, dtype="i4").reshape(2, 3), mapped) is mapped
    assert_new(restride.transpose(mapped), np.array([[0, 3], [1, 4], [2, 5]], "i4"), mapped)


@pytest.mark.parametrize(
    "call", [*CALLS.values(), restride.view, restride.pointer_table, restride.lazy]
)
@pytest.mark.parametrize("dtype", [object, [("a", "i4"), ("b", [("c", object)])], "T"])
def test_items_that_hold_references_are_refused(call, dtype):
    with pytest.raises(TypeError, match="Python objects|text stored elsewhere"):
        call(np.zeros((2, 3), dtype))


@every_call
def test_a_masked_array_keeps_its_mask(call):
    x = np.ma.array([[1, 2, 3], [4, 5, 6]], mask=[[0, 1, 0], [0, 0, 1]], fill_value=-7)
    result = call(x.harden_mask())
    assert_same(result.data, call(x.data))
    assert_same(result.mask, call(x.mask))
    assert (result.fill_value, result.hardmask) == (-7, True)
    assert not np.may_share_memory(result.mask, x.mask)
    assert call(np.ma.array(x.data)).mask is np.ma.nomask


def test_a_converted_masked_array_keeps_its_fill_value():
    x = np.ma.array([1, 2], "i2", mask=[0, 1], fill_value=-7)
    for result in (restride.astype(x, "f4"), restride.concatenate([x, np.zeros(0)])):
        assert result.filled().tolist() == [1, -7]
    assert restride.astype(np.ma.array([1], mask=[1]), "f8").fill_value == 1e20


@pytest.mark.parametrize(
    "call",
    [
        lambda masked: restride.astype([1, 2], "f4", scale=masked),
        lambda masked: restride.astype([[1, 2]], "f4", bias=[masked]),
        lambda masked: restride.take([1, 2], masked),
        lambda masked: restride.repeat([1, 2], masked),
        lambda masked: restride.pad([1, 2], 1, constant_values=masked[1]),
    ],
)
def test_a_masked_argument_is_refused(call):
    with pytest.raises(TypeError, match="masked entries"):
        call(np.ma.array([1, 1], mask=[0, 1]))
    assert_same(call(np.ma.array([1, 1], mask=False)), call(np.array([1, 1])))


def test_a_date_is_padded_in_the_unit_of_the_array():
    x = np.array(["2000"], "M8[s]")
    result = restride.pad(x, (1, 0), constant_values=np.datetime64("2020", "ns"))
    assert_same(result, np.array(["2020", "2000"], "M8[s]"))
    with pytest.raises(ValueError, match="3000"):
        restride.pad(x.astype("M8[ns]"), 1, constant_values=np.datetime64("3000-01-01"))


def test_the_error_of_an_argument_is_not_dropped():
    class Broken:
        def __index__(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        restride.lazy([1])[Broken()]


def test_masked_records_and_scalars():
    records = np.ma.array([(1, 2.0), (3, 4.0)], "i4,f8", mask=[(0, 1), (1, 0)])
    assert restride.tile(records, 2).tolist() == [(1, None), (None, 4.0)] * 2
    assert restride.tile(np.ma.masked, 2).mask.tolist() == [True, True]


class Reader:
    """Gives NumPy what `read` returns, and ignores `copy=False`, as some libraries do."""

    def __init__(self, read):
        self.read = read

    def __array__(self, dtype=None, copy=None):
        return self.read()


@pytest.mark.parametrize(
    "call",
    [
        restride.view,
        restride.pointer_table,
        lambda masked: restride.copy(masked, np.zeros(2)),
        lambda masked: restride.copy(np.zeros(2), masked),
        lambda masked: restride.copy([[masked], [masked]]),
        lambda masked: restride.copy(collections.deque([masked, masked])),
        lambda masked: restride.copy([1.0, masked[1]]),
        lambda masked: restride.copy(Reader(lambda: masked)),
        lambda masked: restride.copy([Reader(lambda: masked)]),
        lambda masked: restride.copy(np.zeros(2), Reader(lambda: masked)),
    ],
)
def test_a_mask_is_never_dropped(call):
    with pytest.raises(TypeError, match="mask"):
        call(np.ma.array([1.0, 2.0], mask=[0, 1]))


def test_a_reader_that_masks_nothing_gives_an_array():
    assert_new(restride.copy(Reader(lambda: np.ma.array([1, 2], mask=False))), [1, 2], None)


def test_out_must_have_memory_of_its_own():
    memory = np.zeros(2)
    for call in (lambda out: restride.copy([1.0, 2.0], out), restride.pointer_table):
        with pytest.raises(TypeError, match="memory of its own, not Reader"):
            call(Reader(memory.copy))
    restride.copy([1.0, 2.0], Reader(lambda: memory))
    assert memory.tolist() == [1, 2]


@pytest.mark.parametrize("width", [1365, 1000])
def test_only_the_items_need_be_readable(width):
    """Each row ends at a page that cannot be read, and the longer ones begin just after one."""
    page, rows = mmap.PAGESIZE, 64
    memory = np.frombuffer(mmap.mmap(-1, 2 * page * rows), "u1").reshape(rows, 2 * page)
    memory[:] = np.random.default_rng(0).integers(0, 256, memory.shape)
    for row in memory:
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(row.ctypes.data + page), page, 0) == 0
    x = memory[:, page - 3 * width : page].reshape(rows, width, 3)
    for part in (x[..., ::-1], x[:, ::-1], x[..., 0], x[:, ::2], x.transpose(2, 0, 1), x.T):
        assert_same(restride.copy(part), part)
        assert_same(restride.stretch(part, 2)[(np.s_[::2],) * part.ndim], part)
        counts = np.arange(part.shape[-1]) % 3
        assert_same(restride.repeat(part, counts, -1), part.repeat(counts, -1))


def test_numpy_is_the_only_import():
    program = (
        "import sys, numpy; before = set(sys.modules); import restride; restride.tile([1], 2);"
        "new = {name.partition('.')[0] for name in set(sys.modules) - before};"
        "print(*new - sys.stdlib_module_names - {'numpy'})"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "restride\n"
