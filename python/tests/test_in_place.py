"""Transposing within an array's own memory."""

import numpy as np
import pytest
from arrays import arrays, assert_same
from hypothesis import given
from hypothesis import strategies as st

import restride


@given(arrays(), st.sampled_from("CF"), st.data())
def test_as_the_copy(source, order, data):
    axes = data.draw(st.none() | st.permutations(range(-source.ndim, 0)))
    x = source.copy(order)
    result = restride.transpose_in_place(x, axes)
    assert result.flags.c_contiguous and result.flags.writeable
    assert result.ctypes.data == x.ctypes.data
    assert_same(result, source.transpose(axes))


def test_the_memory_itself_is_reordered(tmp_path):
    x = np.memmap(tmp_path / "data", "u1", "w+", shape=(2, 3))
    x[:] = np.arange(6).reshape(2, 3)
    restride.transpose_in_place(x)
    assert list((tmp_path / "data").read_bytes()) == [0, 3, 1, 4, 2, 5]


def test_a_large_array_on_threads():
    source = np.arange(3 * 1009 * 997, dtype="u4").reshape(1009, 3, 997)
    assert_same(restride.transpose_in_place(source.copy(), threads=2), source.T)


@pytest.mark.parametrize(
    ("make", "axes", "error", "cause"),
    [
        (lambda x: x[:, ::2], None, ValueError, "neither C nor Fortran"),
        (lambda x: x[::-1], None, ValueError, "neither C nor Fortran"),
        (lambda x: np.broadcast_to(x, x.shape), None, ValueError, "read-only"),
        (lambda x: x, (0, 0), ValueError, "twice"),
        (lambda x: x, (0, 2), np.exceptions.AxisError, "axis 2"),
        (lambda x: x[["f0"]], None, ValueError, "some fields"),
        (np.ma.array, None, TypeError, "mask"),
        (restride.lazy, None, TypeError, "not Lazy"),
        (lambda x: x.tolist(), None, TypeError, "not list"),
    ],
)
def test_a_refusal_leaves_the_array_as_it_was(make, axes, error, cause):
    x = np.arange(6).reshape(2, 3).astype("i2,i2")
    with pytest.raises(error, match=cause):
        restride.transpose_in_place(make(x), axes)
    assert x["f1"].tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.torch
def test_a_tensor_gives_a_tensor():
    import torch

    x = torch.arange(7, dtype=torch.bfloat16)[1:].reshape(2, 3)
    version, result = x._version, restride.transpose_in_place(x)
    assert result.is_contiguous() and result.data_ptr() == x.data_ptr() and x._version > version
    assert (result.dtype, result.tolist()) == (x.dtype, [[1, 4], [2, 5], [3, 6]])
    with pytest.raises(BufferError, match="gradients"):
        restride.transpose_in_place(torch.ones(2, 3, requires_grad=True))
