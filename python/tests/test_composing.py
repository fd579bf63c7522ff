"""Pad, roll, take, stack and concatenate take NumPy's arguments, and give NumPy's results."""

import numpy as np
import pytest
from arrays import arrays, assert_new, assert_same, shapes
from chains import MODES
from hypothesis import given
from hypothesis import strategies as st

import restride

MATRIX = np.arange(6).reshape(2, 3)


@given(shapes(min_rank=1, max_rank=3, min_size=1).flatmap(arrays), st.data())
def test_any_layout_and_type(x, data):
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    mode, width = data.draw(st.sampled_from(MODES)), data.draw(st.integers(0, 4))
    assert_new(restride.pad(x, (width, 1), mode), np.pad(x, (width, 1), mode), x)
    assert_new(restride.roll(x, width, axis), np.roll(x, width, axis), x)
    assert_new(restride.take(x, [0, -1, 0], axis), np.take(x, [0, -1, 0], axis), x)
    parts = [x, data.draw(arrays(x.shape, x.dtype))]
    assert_new(restride.stack(parts, axis), np.stack(parts, axis), x)
    assert_new(restride.concatenate(parts, axis), np.concatenate(parts, axis), x)


@pytest.mark.parametrize(
    "widths",
    [0, 2, np.int8(1), (1,), (1, 2), [[1, 2]], [[1], [2]], [(1, 2), (0, 3)], np.array([2, 1])]
    + [np.array(1), np.array([[1, 0], [2, 3]]), range(1, 3)],
    ids=repr,
)
def test_forms_of_widths_and_constants(widths):
    assert_same(restride.pad(MATRIX, widths), np.pad(MATRIX, widths))
    more = {"constant_values": widths}
    assert_same(restride.pad(MATRIX, (1, 2), **more), np.pad(MATRIX, (1, 2), **more))


def test_widths_by_axis():
    assert_same(restride.pad(MATRIX, {-1: (1, 2), 0: 3}), np.pad(MATRIX, [(3, 3), (1, 2)]))


@pytest.mark.parametrize(
    ("dtype", "value"),
    [("u1", -1), ("u1", 1.7), (">i2", -3), ("i8", 2**62 + 1), ("u8", 2**64 - 1), ("?", 2)]
    + [("f4", np.nan), ("f2", 0.1), ("f8", -0.0), ("c8", 1j), ("c8", 0.1), ("U2", "é"), ("S2", 0)]
    + [("M8[s]", np.datetime64("2020-01-01")), ("i2,f4", 3), ("f4", None), ("M8[s]", None)],
)
def test_a_constant_is_converted_as_in_numpy(dtype, value):
    x = np.zeros(1, dtype)
    assert_same(restride.pad(x, 1, constant_values=value), np.pad(x, 1, constant_values=value))


def test_a_border_wider_than_the_array():
    assert restride.pad([1, 2, 3], (1, 8), "reflect").tolist() == [2, 1, 2, 3] * 3
    assert restride.pad([5], 2, "reflect").tolist() == [5] * 5
    assert restride.pad([], 1).tolist() == [0, 0]
    assert restride.pad(5, 1).tolist() == 5
    with pytest.raises(ValueError, match="axis 0"):
        restride.pad([], 1, "reflect")


def test_unsigned_and_huge_shifts_and_indices():
    assert restride.roll([1, 2, 3], np.uint8(4)).tolist() == [3, 1, 2]
    assert restride.roll([1, 2, 3], np.uint64(2**64 - 2)).tolist() == [2, 3, 1]
    assert restride.roll([1, 2, 3], [3**50 + 1, -(2**63)], 0).tolist() == [2, 3, 1]
    assert restride.take([1, 2, 3], np.uint64([2, 0])).tolist() == [3, 1]


@pytest.mark.parametrize("length", [5, 3000])
@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", ">u2", "i4", "u4", "i8"])
def test_indices_and_counts_of_any_type(dtype, length):
    x, small = np.arange(length), np.random.default_rng(0).integers(0, 4, 2 * length).astype(dtype)
    for indices in (small[::-2], small.reshape(2, -1).T, small.tolist()):
        assert_same(restride.take(x, indices), x.take(indices))
    assert_same(restride.repeat(restride.lazy(x), small[::-2]), x.repeat(small[::-2]))


@pytest.mark.parametrize(
    "dtypes",
    [(">i2", "<i2"), ("u1", "i1", "f2"), ("i8", "u8"), ("?", "c8"), ("U1", "U3"), (">U1", "<U1")]
    + [("M8[s]", "M8[D]"), ("i4", "S2"), (">i2,>f4", "<i2,<f4"), ("i1,i1", "i1,f4")],
    ids=str,
)
def test_unlike_parts_take_numpys_common_type(dtypes):
    parts = [np.arange(nth, nth + 2).astype(dtype) for nth, dtype in enumerate(dtypes)]
    assert_same(restride.concatenate(parts), np.concatenate(parts))
    assert_same(restride.stack(iter(parts), -1), np.stack(parts, -1))


@pytest.mark.parametrize("casting", ["no", "equiv", "safe", "same_kind", "unsafe"])
@pytest.mark.parametrize("dtype", [None, "u1", "i2", ">i2", "f2", "f8", "U"])
def test_a_join_takes_numpys_dtype_and_casting(dtype, casting):
    more = {"dtype": dtype, "casting": casting}
    for dtypes in [("i2", "i2"), ("i2", ">i2"), ("u1", "f4")]:
        parts = [MATRIX.astype(it) for it in dtypes]
        for name in ("stack", "concatenate"):
            try:
                expected = getattr(np, name)(parts, 1, **more)
            except TypeError:
                with pytest.raises(TypeError, match=f"casting='{casting}' does not let"):
                    getattr(restride, name)(parts, 1, **more)
            else:
                assert_same(getattr(restride, name)(parts, 1, **more), expected)
                assert_same(np.asarray(getattr(restride.Lazy, name)(parts, 1, **more)), expected)


@pytest.mark.parametrize("number", [True, 2, 0.1, 1j, np.float64(0.1)], ids=repr)
@pytest.mark.parametrize("dtype", ["?", "u1", "f2", "f4", "c8"])
def test_a_python_number_is_joined_as_in_numpy(dtype, number):
    x = np.ones((), dtype)
    assert_same(restride.stack([x, number]), np.stack([x, number]))
    for more in ({}, {"dtype": "c16"}):
        expected = np.concatenate([number, x], None, **more)
        assert_same(restride.concatenate(iter([number, x]), None, **more), expected)


@pytest.mark.parametrize("mode", ["wrap", "clip"])
@pytest.mark.parametrize("indices", [7, [-7, -1, 0, 3, 6], np.int8([[-128], [127]]), [True], []])
def test_take_wraps_or_clips(indices, mode):
    for x, axis in [(MATRIX, None), (MATRIX, 0), (MATRIX, -1), (np.arange(300), 0)]:
        expected = np.take(x, indices, axis, mode=mode)
        assert_same(restride.take(x, indices, axis, None, mode), expected)
        assert_same(np.asarray(restride.lazy(x).take(indices, axis, mode=mode)), expected)


def test_out_may_come_by_position_as_in_numpy():
    out = np.empty((2, 3), int)
    assert restride.stack(MATRIX, 0, out) is restride.concatenate([MATRIX], 0, out) is out
    assert restride.take(MATRIX, [1, 0], 0, out).tolist() == MATRIX[::-1].tolist()


def test_a_number_too_large_for_an_index_is_reported_as_it_is():
    huge = np.uint64([2**63 + 5])
    for call, error in [
        (lambda: restride.take([1], huge), IndexError),
        (lambda: restride.take([1], huge.repeat(5000)), IndexError),
        (lambda: restride.lazy([1])[huge[0]], IndexError),
        (lambda: restride.view([1])[-int(huge[0])], IndexError),
        (lambda: restride.repeat(np.uint8([1]), huge), OverflowError),
        (lambda: restride.lazy(np.uint8([1])).repeat(huge), OverflowError),
    ]:
        with pytest.raises(error, match=str(huge[0])):
            call()
    assert restride.take(np.arange(10), huge, mode="wrap").tolist() == [(2**63 + 5) % 10]


def test_thousands_of_parts():
    frames = np.arange(3000 * 6, dtype="u2").reshape(3000, 2, 3)
    assert_same(restride.stack(list(frames), -1), frames.transpose(1, 2, 0))
    assert_same(restride.concatenate(frames, 1), np.concatenate(frames, 1))


def test_repeat_takes_a_pattern_whose_axes_have_any_names():
    sizes = {"x": 1, "repeats": 2, "axis": 3}
    assert restride.repeat(0, " -> x repeats axis", **sizes).shape == (1, 2, 3)
    assert restride.lazy(0).repeat(" -> x repeats axis", **sizes).shape == (1, 2, 3)
    assert restride.repeat([1], restride.Pattern("a -> a b", b=2)).tolist() == [[1, 1]]
    assert restride.repeat(x=[1], repeats=2, axis=0).tolist() == [1, 1]
    assert restride.lazy([1]).repeat(repeats=2).shape == (2,)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda **out: restride.pad(MATRIX, -1, **out), ValueError, "width -1 is negative"),
        (lambda **out: restride.pad(MATRIX, 1.5, **out), TypeError, "integer, not float"),
        (lambda **out: restride.pad(MATRIX, (1, 2, 3), **out), ValueError, "not 3 widths"),
        (lambda **out: restride.pad(MATRIX, [(1, 2)] * 3, **out), ValueError, "3 pairs .* 2 axes"),
        (lambda **out: restride.pad(MATRIX, {2: 1}, **out), np.exceptions.AxisError, "axis 2"),
        (lambda **out: restride.pad(MATRIX, 1, "mean", **out), ValueError, "mean"),
        (lambda **out: restride.pad(MATRIX, 2**62, **out), OverflowError, "overflow"),
        (lambda **out: restride.pad([1], 1, "edge", constant_values=1, **out), ValueError, "edge"),
        (lambda **out: restride.pad([1], 1, constant_values=np.nan, **out), ValueError, "NaN"),
        (lambda **out: restride.pad([1], 1, constant_values=[1] * 3, **out), ValueError, r"\[3\]"),
        (lambda **out: restride.pad([1], 1, constant_values=None, **out), TypeError, "None is no"),
        (
            lambda **out: restride.pad([1], 1, "reflect", reflect_type="odd", **out),
            ValueError,
            "odd",
        ),
        (lambda **out: restride.take([1], 0, mode="fill", **out), ValueError, "not 'fill'"),
        (lambda **out: restride.take([], 0, mode="wrap", **out), IndexError, "size 0"),
        (lambda **out: restride.stack([1], casting="any", **out), ValueError, "casting must be"),
        (lambda **out: restride.concatenate([np.uint8(1), 300], None, **out), OverflowError, "300"),
        (lambda **out: restride.roll(MATRIX, 1, 2, **out), np.exceptions.AxisError, "axis 2"),
        (lambda **out: restride.roll(MATRIX, (1, 2, 3), (0, 1), **out), ValueError, "do not pair"),
        (lambda **out: restride.take(MATRIX, [0, 1, 3], 1, **out), IndexError, "3 .* 3"),
        (lambda **out: restride.take(MATRIX, [0, 1, -4], 1, **out), IndexError, "-4"),
        (lambda **out: restride.take(MATRIX, np.uint64([2**64 - 1]), **out), IndexError, "range"),
        (lambda **out: restride.take(MATRIX, np.uint64(2**64 - 1), **out), IndexError, "range"),
        (lambda **out: restride.pad([b"a"], 1, constant_values="é", **out), ValueError, "é is no"),
        (lambda **out: restride.transpose(MATRIX, ("x", "y"), **out), TypeError, "DataArray"),
        (lambda **out: restride.tile(MATRIX, {"x": 1}, **out), TypeError, "dict of names"),
        (lambda **out: restride.lazy(MATRIX)[[0, 1]], TypeError, "use take"),
        (lambda **out: restride.take(np.empty((0, 2)), 1, 0, **out), IndexError, "1 .* 0"),
        (lambda **out: restride.take(MATRIX, np.ones(3), 1, **out), TypeError, "cast"),
        (lambda **out: restride.stack([], **out), ValueError, "stack: "),
        (lambda **out: restride.stack([[1, 2, 3], [4]], **out), ValueError, r"\[1\]"),
        (lambda **out: restride.stack([[1]], 2, **out), np.exceptions.AxisError, "axis 2"),
        (lambda **out: restride.concatenate([MATRIX, MATRIX.T], **out), ValueError, r"\[3, 2\]"),
        (lambda **out: restride.stack([1.0, np.datetime64(1, "s")], **out), TypeError, "common"),
        (lambda **out: restride.repeat(MATRIX, 2, axes=1, **out), TypeError, "`axes`"),
        (lambda **out: restride.repeat(MATRIX, **out), TypeError, "`repeats` is missing"),
    ],
)
def test_a_bad_argument_is_named_and_out_is_untouched(call, error, cause):
    out = np.full((2, 3), -1)
    with pytest.raises(error, match=cause):
        call(out=out)
    assert (out == -1).all()


@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 3)), min_size=1, max_size=40), st.data()
)
def test_a_stack_pads_its_parts_to_the_longest(sizes, data):
    parts = [np.arange(rows * columns).reshape(columns, rows).T for rows, columns in sizes]
    axis, longest = data.draw(st.integers(-3, 2)), np.max(sizes, axis=0)
    padded = [
        np.pad(it, [(0, more) for more in longest - it.shape], constant_values=-1) for it in parts
    ]
    assert_same(restride.stack(parts, axis, pad=-1), np.stack(padded, axis))


def test_the_padding_of_a_stack_has_the_common_type():
    assert restride.stack([[1, 2], [0.5]], pad=0.25).tolist() == [[1, 2], [0.5, 0.25]]
    assert restride.copy(restride.Lazy.stack([["a"], ["b", "c"]], pad="?")).tolist() == [
        ["a", "?"],
        ["b", "c"],
    ]
    with pytest.raises(ValueError, match="part 1 has 2 axes, but part 0 has 1"):
        restride.stack([[1], [[1]]], pad=0)
    with pytest.raises(ValueError, match="pad must be one value"):
        restride.stack([[1], [1, 2]], pad=[0, 1])


@given(shapes(min_rank=1, max_rank=3), st.sampled_from(["u1", ">i2", "f4"]), st.data())
def test_each_channel_may_have_its_own_constant(shape, dtype, data):
    x = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    widths = [data.draw(st.tuples(st.integers(0, 2), st.integers(0, 2))) for _ in shape]
    expected, axis = np.pad(x, widths), data.draw(st.integers(0, x.ndim - 1))
    fill = 100 + np.arange(expected.shape[axis]).reshape(-1, *[1] * (x.ndim - 1 - axis))
    np.copyto(
        expected, fill, "unsafe", where=np.pad(np.zeros(shape, bool), widths, constant_values=True)
    )
    assert_same(restride.pad(x, widths, fill=fill), expected)


def test_a_fill_that_does_not_fit_is_refused():
    with pytest.raises(ValueError, match=r"fill of shape \[3\] does not fit shape \[4, 5\]"):
        restride.pad(MATRIX, 1, fill=[1, 2, 3])
    with pytest.raises(ValueError, match="fill goes with the mode 'constant'"):
        restride.pad(MATRIX, 1, "edge", fill=1)


@pytest.mark.parametrize("dtype", ["i8", "i4", "u8"])
def test_a_lazy_keeps_a_long_list_as_it_was(dtype):
    x, indices = np.arange(3000.0), np.arange(3000, dtype=dtype)[::-1].copy()
    taken, repeated = restride.lazy(x).take(indices), restride.lazy(x).repeat(indices)
    expected = x[indices], x.repeat(indices.astype(int))
    indices[:] = 0
    assert_same(restride.copy(taken), expected[0])
    assert_same(restride.copy(repeated), expected[1])


def test_a_part_that_is_used_many_times_is_read_as_one_source():
    y = restride.lazy(MATRIX)
    for _ in range(20):
        y = restride.Lazy.concatenate([y[:, 1:], y[:, :1]], 1)
    mixed = restride.stack([y, np.ma.masked_less(MATRIX, 2), y[::-1]])
    assert mixed.tolist() == [
        [[2, 0, 1], [5, 3, 4]],
        [[None, None, 2], [3, 4, 5]],
        [[5, 3, 4], [2, 0, 1]],
    ]


@pytest.mark.parametrize("flips", range(26, 32))
def test_records_with_gaps_may_share_a_part(flips):
    table = np.zeros(70_000, "i4,i4,i4")
    table["f0"] = np.arange(len(table))
    part = restride.lazy(table[["f0", "f2"]])
    chain = restride.Lazy.concatenate([part, part], dtype=part.dtype)
    for _ in range(flips):
        chain = chain.flip(0)
    out = np.ones(2 * len(table), table.dtype)
    restride.copy(chain, out=out[["f0", "f2"]])
    assert (out["f0"] == np.tile(table["f0"], 2)[:: (-1) ** flips]).all() and out["f1"].all()


def passes(z):
    return int(restride.explain(z, threads=1).splitlines()[0].removeprefix("passes: "))


ROWS = np.random.default_rng(0).integers(900, size=700)
SLOW_TO_READ_THROUGH = {
    "an uneven reshape": lambda x: x.transpose().reshape(625, 144).transpose(),
    "rows of a transpose": lambda x: x.reshape(100, 900).transpose().take(ROWS, 0),
    "columns, then a transpose": lambda x: x.reshape(100, 900).take(ROWS, 1).transpose(),
    "items with gaps": lambda x: x.reshape(-1)[::-2].take(np.tile(ROWS * 50, 60)),
}


@pytest.mark.parametrize("steps", SLOW_TO_READ_THROUGH.values(), ids=SLOW_TO_READ_THROUGH)
def test_what_is_slow_to_read_through_is_stored(steps):
    x = np.arange(90_000, dtype="f4").reshape(300, 300)
    z = steps(restride.lazy(x))
    assert passes(z) == 2
    np.testing.assert_array_equal(restride.copy(z), steps(x))


def test_a_large_step_that_is_used_twice_is_done_once():
    x = np.arange(90_000, dtype="f4").reshape(300, 300)
    counts = np.arange(300) % 3
    y, expected = restride.lazy(x).repeat(counts, 1), x.repeat(counts, 1)
    z = restride.Lazy.stack([y, y[::-1]])
    assert passes(z) == 2
    np.testing.assert_array_equal(restride.copy(z), np.stack([expected, expected[::-1]]))


def test_a_usual_pipeline_takes_one_pass():
    image = restride.lazy(np.zeros((300, 400, 3), "u1")).pad([(8, 8), (8, 8), (0, 0)], "reflect")
    crops = [image[top : top + 224, top : top + 224].flip(1) for top in (0, 5, 50)]
    assert passes(restride.Lazy.stack(crops).permute(0, 3, 1, 2).astype("f4", scale=0.5)) == 1


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_narrow_factors_are_read_when_the_step_is_added(dtype):
    x, gains = np.arange(5000, dtype="i2"), np.linspace(0, 1, 5000, dtype="f4")
    z, expected = restride.lazy(x).astype(dtype, scale=gains), x.astype(dtype) * gains
    gains[:] = 0
    np.testing.assert_array_equal(restride.copy(z), expected)
