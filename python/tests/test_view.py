"""Views, and pointer tables."""

import ctypes
import gc
import weakref

import numpy as np
import pytest
from arrays import arrays, assert_same, shapes
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices
from numpy.lib.stride_tricks import sliding_window_view

import restride

# Each operation, and NumPy's way to the same items, for shape (4, 1, 6).
OPERATIONS = {
    "crop": ((-1, 1, 3), lambda x: x[..., 1:4]),
    "subsample": ((2, 4), lambda x: x[..., ::4]),
    "flip": ((0,), lambda x: x[::-1]),
    "replicate": ((1, 3), lambda x: x.repeat(3, 1)),
    "swap_indices": ((0, -1), lambda x: x.swapaxes(0, 2)),
    "flip_indices": ((1, 2), lambda x: x.swapaxes(1, 2)),
    "select": (([0, 2], [3, 5]), lambda x: x[3, :, 5]),
    "diagonal": ((0, 2), lambda x: np.stack([x[r, :, r : r + 3] for r in range(4)], dtype=x.dtype)),
    "offset_diagonal": ((-1, 0, -1), lambda x: x.diagonal(-1, 0, -1)),
    "chop": ((2, 2, 1), lambda x: x.reshape(4, 3, 2)),
    "windows": ((2, 3, 2), lambda x: sliding_window_view(x, 3, 2)[:, :, ::2]),
    "permute": ((2, 0, -2), lambda x: x.transpose(2, 0, 1)),
    "transpose": ((), lambda x: x.T),
    "insert_axis": ((-1,), lambda x: x[..., None]),
    "remove_axis": ((1,), lambda x: x[:, 0]),
    "broadcast": (((2, 4, 5, 6),), lambda x: np.broadcast_to(x, (2, 4, 5, 6))),
    "reshape": ((2, 2, -1), lambda x: x.reshape(2, 2, 6)),
    "rearrange": (("a 1 b -> b a",), lambda x: x[:, 0].T),
}


def test_every_operation_is_listed():
    methods = {name for name, member in vars(restride.View).items() if callable(member)}
    assert {name for name in methods if not name.startswith("_")} == set(OPERATIONS)


@given(arrays((4, 1, 6)))
def test_operations_match_numpy_without_a_copy(x):
    for name, (arguments, model) in OPERATIONS.items():
        view = getattr(restride.view(x), name)(*arguments)
        array = np.asarray(view)
        assert np.may_share_memory(array, x), name
        assert (view.shape, view.strides, view.dtype) == (array.shape, array.strides, x.dtype)
        assert (view.ndim, view.size, len(view)) == (array.ndim, array.size, len(array))
        assert_same(array, model(x))
        assert_same(restride.copy(view), model(x))
        assert_same(restride.copy(getattr(restride.lazy(x), name)(*arguments)), model(x))


@pytest.mark.parametrize("start", [restride.view, restride.lazy])
def test_diagonals_at_the_edges(start):
    x = np.arange(12).reshape(3, 4)
    assert np.asarray(start(x)[:0, :0].diagonal(0, 1)).shape == (0, 0)
    assert np.asarray(start(x)[:0].diagonal(0, 1)).size == 0
    for offset in [*range(-4, 6), 2**62, -(2**63)]:
        assert_same(
            np.asarray(start(x).offset_diagonal(offset)), x.diagonal(np.clip(offset, -9, 9))
        )
    assert np.asarray(start(x)[:0, :0].offset_diagonal()).shape == (0,)


@given(shapes().flatmap(arrays), st.data())
def test_subscripts_match_numpy(x, data):
    key = data.draw(basic_indices(x.shape, allow_newaxis=True))
    viewed = np.asarray(restride.view(x)[key])
    assert_same(viewed.view(f"V{x.itemsize}"), x.view(f"V{x.itemsize}")[key])


def test_bounds_and_steps_of_any_size():
    view = restride.view(np.arange(5))
    assert np.asarray(view.subsample(0, 2**62)).tolist() == [0]
    assert np.asarray(view[-(10**30) : 10**30]).tolist() == [0, 1, 2, 3, 4]
    assert np.asarray(view[:: -(10**30)]).tolist() == [4]


def test_windows_over_a_flipped_view():
    windows = restride.view(np.arange(9).reshape(3, 3)).flip(1).windows(0, 2).windows(1, 2)
    assert np.asarray(windows[0, 0]).tolist() == [[2, 1], [5, 4]]


def test_a_view_is_writable_unless_it_overlaps_itself():
    x = np.zeros(4, int)
    windows = restride.view(x).windows(0, 2)
    assert not windows.writeable and not np.asarray(windows).flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        restride.copy(np.ones((3, 2), int), windows)
    restride.copy([7, 8], windows[1])
    np.asarray(windows[:, 0])[0] = 6
    assert x.tolist() == [6, 7, 8, 0]
    x.flags.writeable = False
    assert not restride.view(x).flip(0).writeable


def test_numpy_may_ask_for_a_copy_or_a_cast():
    x = np.arange(3)
    assert not np.may_share_memory(np.array(restride.view(x)), x)
    assert_same(np.asarray(restride.view(x), "f4"), x.astype("f4"))


@pytest.mark.parametrize(
    "hold", [restride.view, lambda x: np.asarray(restride.view(x).flip(0)), restride.pointer_table]
)
def test_the_array_lives_as_long_as_its_holder(hold):
    x = np.ones((2, 3))
    alive, holder = weakref.ref(x), hold(x)
    del x
    gc.collect()
    assert alive() is not None
    del holder
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda view: view.crop(1, 2, 2), IndexError, "crop: "),
        (lambda view: view.crop(1, -1, 2), ValueError, "skip -1 is negative"),
        (lambda view: view.flip(-3), np.exceptions.AxisError, "axis -3"),
        (lambda view: view.subsample(0, 0), ValueError, "subsample: "),
        (lambda view: view.transpose().reshape(6), ValueError, "copy"),
        (lambda view: view.broadcast(2**62, 2**62, 2, 3), OverflowError, "overflow"),
        (lambda view: view[2], IndexError, "2"),
        (lambda view: view[[0, 1]], TypeError, "not list"),
        (lambda view: view[True], TypeError, "not bool"),
        (lambda view: len(view[0, 0]), TypeError, "no axes"),
    ],
)
def test_a_bad_operation_is_named(call, error, cause):
    with pytest.raises(error, match=cause):
        call(restride.view(np.zeros((2, 3))))


def test_a_pointer_table_passes_through_ctypes():
    x = np.arange(48.0).reshape(2, 4, 6)[::-1, ::2, 1:4]
    rows = ctypes.POINTER(ctypes.POINTER(ctypes.POINTER(ctypes.c_double)))

    @ctypes.CFUNCTYPE(None, rows)
    def negate(a):
        for i, j, k in np.ndindex(x.shape):
            a[i][j][k] = -a[i][j][k]

    expected = -x
    negate(restride.pointer_table(x))
    assert_same(x, expected)


def test_pointer_tables_of_other_ranks_and_types():
    assert restride.pointer_table(np.array(7))[0] == 7
    assert list(restride.pointer_table(np.arange(3, dtype="i2"))) == [0, 1, 2]
    assert len(restride.pointer_table(np.empty((0, 3)))) == 0
    assert bytes(restride.pointer_table(np.array([[b"ab", b"cd"]]))[0][1]) == b"cd"


@pytest.mark.parametrize(
    ("x", "error", "cause"),
    [
        (np.zeros((2, 4))[:, ::2], ValueError, "last axis"),
        (np.zeros(17, "u1")[1:].view("f8"), ValueError, "aligned"),
        ([[1.0]], TypeError, "not list"),
    ],
)
def test_what_c_cannot_index_is_refused(x, error, cause):
    with pytest.raises(error, match=cause):
        restride.pointer_table(x)


def test_transpose_takes_axes_as_numpys_does():
    x = np.arange(24).reshape(2, 3, 4)
    for axes in [(2, 0, 1), ((2, 0, 1),)]:
        assert np.array_equal(restride.view(x).transpose(*axes), x.transpose(*axes))
