"""Arrays of every kind of item and layout, and the comparison that the tests share."""

import math

import numpy as np
from hypothesis import strategies as st

DTYPES = [
    np.dtype(code)
    for code in ["u1", "<i2", ">u2", "f4", ">f8", "c16", "<M8[25s]", "m8[ns]", "S3", "<U5", "V67"]
] + [np.dtype([("a", "u1"), ("λ", "<f8")]), np.dtype([("v", ">i2", (3,)), ("r", [("x", "S1")])])]


def shapes(min_rank=0, max_rank=4, min_size=0):
    """Mostly short axes, and now and then one longer than a vector."""
    size = st.sampled_from([size for size in [1, 2, 3, 4, 2, 3, 5, 17, 70, 0] if size >= min_size])
    fitting = st.lists(size, min_size=min_rank, max_size=max_rank).map(tuple)
    return fitting.filter(lambda shape: math.prod(max(size, 1) for size in shape) <= 6000)


@st.composite
def arrays(draw, shape=None, dtype=None, writable=False):
    """Random bytes under permuted, reversed, gapped, misaligned or replicated axes."""
    shape = draw(shapes()) if shape is None else shape
    dtype = draw(st.sampled_from(DTYPES)) if dtype is None else dtype
    strides, extent = [0] * len(shape), dtype.itemsize + draw(st.sampled_from([0, 0, 0, 1]))
    first = draw(st.sampled_from([0, 1, 8]))
    for axis in draw(st.permutations(range(len(shape)))):
        factor = draw(st.sampled_from([1, 1, 1, -1, 2, -2] + ([] if writable else [0])))
        strides[axis] = extent * factor
        first += max(0, shape[axis] - 1) * max(0, -strides[axis])
        extent *= max(1, shape[axis] * abs(factor))
    memory = bytearray(np.random.default_rng(draw(st.integers(0, 9))).bytes(extent + 8))
    array = np.ndarray(shape, dtype, memory, first, strides)
    array.flags.writeable = writable or draw(st.booleans())
    return array


def assert_same(actual, expected):
    """Bytes are compared, since random ones make NaNs."""
    expected = np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert actual.tobytes() == expected.tobytes()


def assert_new(actual, expected, source):
    assert type(actual) is np.ndarray
    assert actual.flags.c_contiguous and actual.flags.writeable and actual.flags.owndata
    assert not np.may_share_memory(actual, source)
    assert_same(actual, expected)
