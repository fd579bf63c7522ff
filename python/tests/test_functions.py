"""The copying functions against NumPy."""

import itertools

import numpy as np
import pytest
from arrays import arrays, assert_new, assert_same
from hypothesis import given
from hypothesis import strategies as st

import restride

COUNTS = st.integers(0, 3)
MATRIX = np.arange(6).reshape(2, 3)


def stretched(x, factors):
    for axis, factor in enumerate(factors):
        x = np.repeat(x, factor, axis)
    return x


@given(arrays())
def test_copy(x):
    assert_new(restride.copy(x), x, x)
    columns = restride.copy(x, order="F")
    assert columns.flags.f_contiguous
    assert_same(columns, x)


def test_a_remembered_plan_serves_only_its_own_layout():
    """Any two of these in a row, some of which differ in just one thing that a plan depends on."""
    memory = np.arange(200, dtype="u1")
    calls = [
        (np.ndarray(shape, dtype, memory, first, strides), order)
        for shape in [(2, 3), (3, 3)]
        for dtype in ["u1", "u2", "i2"]
        for first, strides in [(0, (2, 8)), (50, (2, 8)), (50, (2, -8))]
        for order in "CF"
    ]
    for pair in itertools.product(calls, repeat=2):
        for x, order in pair * 2:
            result = restride.copy(x, order=order)
            assert result.flags[order]
            assert_same(result, x)


def test_a_remembered_plan_serves_only_its_own_operation():
    x = np.arange(16).reshape(4, 4)
    split = "(a b) c -> b a c"
    calls = [
        (lambda: restride.transpose(x), x.T),
        (lambda: restride.transpose(x, (0, 1)), x),
        (lambda: restride.tile(x, 2), np.tile(x, 2)),
        (lambda: restride.tile(x, (2, 2)), np.tile(x, (2, 2))),
        (lambda: restride.stretch(x, (2, 2)), stretched(x, (2, 2))),
        (lambda: restride.rebin(x, (2, 2)), x[::2, ::2]),
        (lambda: restride.repeat(x, 2), x.repeat(2)),
        (lambda: restride.repeat(x, 3), x.repeat(3)),
        (lambda: restride.repeat(x, 3, 0), x.repeat(3, 0)),
        (lambda: restride.rearrange(x, split, a=2), x.reshape(2, 2, 4).swapaxes(0, 1)),
        (lambda: restride.rearrange(x, split, a=4), x[None]),
        (lambda: restride.rearrange(x, split, b=4), x[:, None]),
        (lambda: restride.rearrange(x, "(a b) c -> a b c", a=2), x.reshape(2, 2, 4)),
    ]
    for pair in itertools.product(calls, repeat=2):
        for call, expected in pair * 2:
            assert_new(call(), expected, x)


def test_a_remembered_plan_serves_only_its_own_out():
    x, memory = np.arange(6).reshape(2, 3), np.zeros((4, 6), int)
    outs = [None, memory[:2, :3], memory[2:, 3:], memory[::-2, :3], memory[:3, :2].T, x[::-1]]
    for pair in itertools.product(outs, repeat=2):
        for out in pair * 2:
            expected = x.copy()
            assert_same(restride.copy(x, out), expected)
    out = np.zeros((2, 3), int)
    restride.copy(x, restride.copy(x, out))
    with pytest.raises(TypeError, match="dtype"):
        restride.copy(x, out.view(float))
    with pytest.raises(ValueError, match="shape"):
        restride.copy(x, out[:1])
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        restride.copy(x, out)


def test_a_remembered_plan_that_releases_the_gil_takes_new_data():
    for start in range(3):
        x = np.arange(start, start + 300 * 400, dtype=np.int32).reshape(300, 400)[::-1]
        assert np.array_equal(restride.transpose(x), x.T)


def test_a_remembered_plan_is_no_way_round_a_refusal():
    assert_same(restride.stretch(MATRIX, 2), restride.stretch(MATRIX, 2))
    with pytest.raises(ValueError, match="each of the 2 axes"):
        restride.stretch(MATRIX, [2])
    restride.copy(restride.copy(np.zeros(2, np.intp)))
    with pytest.raises(TypeError, match="Python objects"):
        restride.copy(np.zeros(2, object))


@given(arrays(), st.data())
def test_transpose(x, data):
    axes = data.draw(st.permutations(range(x.ndim)))
    axes = [axis - x.ndim * data.draw(st.booleans()) for axis in axes]
    assert_new(restride.transpose(x, axes), x.transpose(axes), x)
    assert_new(restride.transpose(x), x.T, x)


@given(arrays(), COUNTS | st.lists(COUNTS, max_size=5))
def test_tile(x, reps):
    assert_new(restride.tile(x, reps), np.tile(x, reps), x)


@given(arrays(), st.data())
def test_stretch(x, data):
    factors = [data.draw(COUNTS) for _ in x.shape]
    assert_new(restride.stretch(x, factors), stretched(x, factors), x)
    assert_new(restride.stretch(x, 2), stretched(x, [2] * x.ndim), x)


@given(arrays(), st.data())
def test_rebin(x, data):
    expected = x
    for axis, size in enumerate(x.shape):
        factor = data.draw(st.integers(1, 3))
        shrinks = size % factor == 0 and data.draw(st.booleans())
        indices = np.arange(0, size, factor) if shrinks else np.arange(size * factor) // factor
        expected = expected.take(indices, axis)
    assert_new(restride.rebin(x, expected.shape), expected, x)


@given(arrays(), st.data())
def test_repeat(x, data):
    rank = max(x.ndim, 1)
    axis = data.draw(st.none() | st.integers(-rank, rank - 1))
    length = x.size if axis is None or x.ndim == 0 else x.shape[axis]
    counts = np.random.default_rng(length).integers(0, data.draw(st.integers(1, 12)), length)
    narrow = counts.astype(data.draw(st.sampled_from(["?", "u1", "i2", ">i4", "u4"])))
    for repeats in (data.draw(COUNTS), counts, counts.tolist(), narrow[::-1]):
        assert_new(restride.repeat(x, repeats, axis), np.repeat(x, repeats, axis), x)


@pytest.mark.parametrize("largest", [1, 3, 4, 5, 9])
@pytest.mark.parametrize("width", [1, 2, 3, 4, 8, 16, 17, 40, 65])
def test_repeat_over_many_blocks_of_counts(width, largest):
    rng = np.random.default_rng(width)
    x, counts = rng.integers(0, 256, (3000, width), np.uint8), rng.integers(0, largest + 1, 3000)
    assert_same(restride.repeat(x, counts, 0), np.repeat(x, counts, 0))


@pytest.mark.parametrize(
    "repeats",
    [2, True, 2.0, np.int8(2), [2], (1, 2, 0), range(3), np.array(2), [True, False, True]]
    + [np.broadcast_to(2, 3), [1.0, 2.0, 0.0], memoryview(bytes([1, 0, 2]))],
    ids=repr,
)
def test_repeat_takes_numpys_forms_of_counts(repeats):
    assert_same(restride.repeat(MATRIX, repeats, axis=-1), np.repeat(MATRIX, repeats, axis=-1))


@pytest.mark.parametrize(
    "reps",
    [2, np.uint8(2), (), [2], (2, 1, 2), range(1, 3), np.array(2), np.array([2, 3]), (1, 1), 0],
    ids=repr,
)
def test_tile_takes_numpys_forms_of_counts(reps):
    assert_new(restride.tile(MATRIX, reps), np.tile(MATRIX, reps), MATRIX)


def test_a_permutation_is_not_its_inverse():
    result = restride.transpose(np.arange(24).reshape(1, 2, 3, 4), (3, 0, 1, 2))
    assert result.shape == (4, 1, 2, 3)
    assert result.ravel()[:8].tolist() == [0, 4, 8, 12, 16, 20, 1, 5]


@pytest.mark.parametrize("threads", [None, 1, 3])
def test_results_large_enough_for_threads(threads):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 1 << 32, (1201, 1103), np.uint32)
    assert_same(restride.transpose(x, threads=threads), x.T)
    assert_same(restride.stretch(x, (1, 3), threads=threads), np.repeat(x, 3, 1))
    counts = rng.integers(0, 4, 1201)
    assert_same(restride.repeat(x.T, counts, 1, threads=threads), np.repeat(x.T, counts, 1))


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: restride.copy(MATRIX, order="K"), ValueError, "copy: order is 'C' or 'F'"),
        (lambda: restride.copy(MATRIX, threads=0), ValueError, "threads must be at least 1"),
        (lambda: restride.transpose(MATRIX, (0, 2)), np.exceptions.AxisError, "axis 2"),
        (lambda: restride.transpose(MATRIX, (0, 0)), ValueError, "transpose: "),
        (lambda: restride.transpose(MATRIX, (0,)), ValueError, "transpose: "),
        (lambda: restride.tile(MATRIX, -1), ValueError, "tile: count -1 is negative"),
        (lambda: restride.tile(MATRIX, 1.5), TypeError, "integer"),
        (lambda: restride.tile(MATRIX, 2**63 - 1), OverflowError, "overflows"),
        (lambda: restride.tile(MATRIX, 2**63 - 1), ValueError, "overflows"),
        (lambda: restride.tile(MATRIX, 2**58), OverflowError, "overflows"),
        (lambda: restride.tile(MATRIX, 2**55), MemoryError, "allocate"),
        (lambda: restride.tile(MATRIX, range(2**60)), ValueError, "limit of 64 axes"),
        (lambda: restride.stretch(MATRIX, [2]), ValueError, "each of the 2 axes"),
        (lambda: restride.rebin(MATRIX, (2, 4)), ValueError, "neither a multiple nor a divisor"),
        (lambda: restride.repeat(MATRIX, -1), ValueError, "count -1 is negative"),
        (lambda: restride.repeat(MATRIX, [1, -2], 0), ValueError, "count -2 is negative"),
        (lambda: restride.repeat(MATRIX, [1, 2], 1), ValueError, "size 3.* not 2"),
        (lambda: restride.repeat(MATRIX, [[1, 2]], 0), ValueError, "one axis"),
        (lambda: restride.repeat(MATRIX, [2**62, 2**62], 0), OverflowError, "overflows"),
        (lambda: restride.repeat(MATRIX, [2**63 - 1, 2**63 - 1, 3], 1), OverflowError, "overflows"),
        (lambda: restride.repeat(MATRIX, np.int8([3, -1]), 0), ValueError, "-1 is negative"),
        (lambda: restride.repeat(MATRIX, np.ones(2), 0), TypeError, "cast"),
        (lambda: restride.repeat(MATRIX, 2, axis=2), np.exceptions.AxisError, "axis 2"),
    ],
)
def test_a_bad_argument_is_named(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


def test_explain_names_the_kernel_and_touches_nothing():
    x, out = np.ones((256, 256), np.float32), np.zeros((256, 256), np.float32)
    assert "transpose" in restride.explain(x.T, out)
    assert "transpose" not in restride.explain(x.T, order="F")
    assert not out.any()
