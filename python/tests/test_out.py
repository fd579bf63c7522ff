"""Writing into an existing array, which may overlap the source."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from arrays import arrays, assert_same, shapes
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import as_strided

import restride


def check_into(call, expected, data):
    """Every byte of the destination's buffer, so that its gaps are checked too."""
    out = data.draw(arrays(expected.shape, expected.dtype, writable=True))
    memory = np.frombuffer(out.base, "u1")
    first = out.ctypes.data - memory.ctypes.data
    model, whole_items = memory.copy(), f"V{out.itemsize}"
    np.ndarray(out.shape, whole_items, model, first, out.strides)[...] = expected.view(whole_items)
    assert call(out) is out
    assert_same(memory, model)


@given(arrays(), st.data())
def test_any_writable_layout(x, data):
    check_into(lambda out: restride.copy(x, out), x, data)


@given(shapes(min_rank=1, max_rank=3).flatmap(arrays), st.data())
def test_replicating_into_any_writable_layout(x, data):
    check_into(lambda out: restride.tile(x, 2, out=out), np.tile(x, 2), data)
    counts = np.arange(len(x)) % 3
    check_into(lambda out: restride.repeat(x, counts, 0, out=out), np.repeat(x, counts, 0), data)


@given(st.data())
def test_overlap_is_as_if_the_source_were_read_first(data):
    side = data.draw(st.sampled_from([2, 5, 40]))
    memory = np.arange(9 * side * side, dtype=data.draw(st.sampled_from(["u2", "f8"])))

    def window():
        def cut():
            start, step = data.draw(st.integers(0, side)), data.draw(st.integers(1, 2))
            return np.s_[start : start + step * side : step]

        cuts, flips, turned = (cut(), cut()), data.draw(st.booleans()), data.draw(st.booleans())

        def of(items):
            part = items.reshape(3 * side, -1)[cuts][:: -1 if flips else 1]
            return part.T if turned else part

        return of

    source, target, model = window(), window(), memory.copy()
    target(model)[...] = source(model).copy()
    restride.copy(source(memory), target(memory))
    assert_same(memory, model)


def test_the_first_five_onto_the_even_places():
    a = np.arange(10)
    restride.copy(a[:5], a[::2])
    assert a.tolist() == [0, 1, 1, 3, 2, 5, 3, 7, 4, 9]


def test_a_matrix_assigned_its_own_transpose():
    a = np.array([[1, 2], [3, 4]])
    assert restride.transpose(a, out=a).tolist() == [[1, 3], [2, 4]]


def test_enlarging_in_place():
    a = np.arange(6)
    assert restride.stretch(a[:3], 2, out=a).tolist() == [0, 0, 1, 1, 2, 2]
    assert restride.repeat(a[::2], [1, 3, 2], out=a).tolist() == [0, 1, 1, 1, 2, 2]


def test_counts_that_are_overwritten():
    counts = np.tile([2, 0], 500)
    restride.repeat(np.arange(1000), counts, out=counts)
    assert_same(counts, np.arange(0, 1000, 2).repeat(2))


@pytest.mark.parametrize("side", [2, 64])
def test_every_second_column(side):
    x, canvas = np.arange(side * side).reshape(side, side), np.full((side, 2 * side), -1)
    restride.transpose(x, out=canvas[:, ::2])
    assert_same(canvas[:, ::2], x.T)
    assert (canvas[:, 1::2] == -1).all()


def test_an_empty_destination_does_not_overlap_itself():
    out = as_strided(np.empty(0), (1, 0), (0, 0))
    assert restride.copy(np.empty((1, 0)), out) is out


@pytest.mark.parametrize("overlaps", [False, True])
def test_fields_left_out_of_a_record_are_untouched(overlaps):
    table = np.array([(1, 2, 3), (4, 5, 6)], [("a", "i2"), ("b", "i4"), ("c", "i8")])
    source = (table if overlaps else table.copy())[["a", "c"]]
    restride.copy(source[::-1], table[["a", "c"]])
    assert table.tolist() == [(4, 2, 6), (1, 5, 3)]


PADDED = np.dtype("u1,f8,u2,f4", align=True)
GAPPED = [
    PADDED,
    np.dtype([("many", PADDED, (5,)), ("one", "S3")], align=True),
    *(np.dtype({"names": ["a"], "formats": [f"S{n}"], "offsets": [2]}) for n in (3, 7, 17, 31, 40)),
]


def check_fields_only(call, expected, out):
    """NumPy's own assignment writes the gaps of some records, so the model goes field by field."""

    def assign(target, source):
        if target.dtype.names is None:
            target[...] = source
        for name in target.dtype.names or ():
            assign(target[name], source[name])

    memory = np.frombuffer(out.base, "u1")
    model = memory.copy()
    first = out.ctypes.data - memory.ctypes.data
    assign(np.ndarray(out.shape, out.dtype, model, first, out.strides), expected)
    assert call(out) is out
    assert_same(memory, model)


@given(shapes(max_rank=3), st.sampled_from(GAPPED), st.data())
def test_the_gaps_of_records_are_untouched(shape, dtype, data):
    x = data.draw(arrays(shape, dtype))
    for call, expected in [
        (lambda out: restride.transpose(x, out=out), x.T),
        (lambda out: restride.tile(x, 2, out=out), np.tile(x, 2)),
    ]:
        check_fields_only(call, expected, data.draw(arrays(expected.shape, dtype, writable=True)))


@pytest.mark.parametrize("count", [0, 1, 20, 85, 86, 700, 6001])
@pytest.mark.parametrize(
    "dtype", [*GAPPED, np.dtype([("many", PADDED, 100)]), np.dtype("u1,(99,)f8", align=True)]
)
def test_dense_records_keep_their_padding(dtype, count):
    rng = np.random.default_rng(0)
    x, table = (np.empty(count + 4, dtype) for _ in range(2))
    for array in x, table:
        array.view("u1")[:] = rng.integers(256, size=array.nbytes, dtype="u1")
    check_fields_only(lambda out: restride.copy(x[:count], out), x[:count], table[1:-3])
    shifted = table[:count]
    check_fields_only(lambda out: restride.copy(shifted, out), shifted.copy(), table[2:-2])
    with pytest.raises(ValueError, match="shape"):
        restride.copy(x, table[1:])
    table.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        restride.copy(x, table)


def test_threads_may_write_different_fields_of_one_table():
    """Either view looks like padded records, but its gaps are the other thread's field."""
    table = np.zeros(200_000, "u4,u4")

    def count_in(name):
        out = table[[name]]
        x = np.zeros(len(out), out.dtype)
        for number in range(1, 200):
            x[name] = number
            restride.copy(x, out)
            assert (table[name] == number).all()

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(count_in, table.dtype.names))


@pytest.mark.parametrize("shape", [(50_000, 2), (2, 1, 50_000)])
def test_many_records_with_gaps(shape):
    rng = np.random.default_rng(0)
    x, out = (np.ndarray(shape, PADDED, bytearray(rng.bytes(2_400_000))) for _ in range(2))
    check_fields_only(lambda out: restride.roll(x, 7, out=out), np.roll(x, 7), out)
    check_fields_only(lambda out: restride.roll(out, 7, out=out), np.roll(out, 7), out)


@pytest.mark.parametrize(
    "call",
    [
        lambda out: restride.copy(np.ones((2, 3)), out),
        lambda out: restride.astype(np.ones((2, 3), "u1"), "f8", out=out),
        lambda out: restride.stack([np.ones(3)] * 2, out=out),
        lambda out: restride.tile(np.ones(3), (2, 1), out=out),
        lambda out: restride.repeat(np.ones((2, 2)), [1, 2], 1, out=out),
    ],
)
@pytest.mark.parametrize(
    ("make", "error", "cause"),
    [
        (lambda memory: memory.reshape(3, 2), ValueError, "shape"),
        (lambda memory: memory.reshape(1, 2, 3), ValueError, "shape"),
        (lambda memory: memory.reshape(2, 3).view("i8"), TypeError, "dtype int64"),
        (lambda memory: memory.reshape(2, 3).view(">f8"), TypeError, "dtype >f8"),
        (lambda memory: np.broadcast_to(memory.reshape(2, 3), (2, 3)), ValueError, "read-only"),
        (lambda memory: as_strided(memory, (2, 3), (8, 8)), ValueError, "overlap|twice"),
        (lambda memory: as_strided(memory, (2, 3), (0, 8)), ValueError, "overlap|twice"),
        (lambda memory: as_strided(memory, (2, 3), (24, 4)), ValueError, "overlap|twice"),
        (lambda memory: memory.reshape(2, 3).tolist(), TypeError, "not list"),
    ],
)
def test_a_bad_destination_is_refused_before_a_byte_moves(call, make, error, cause):
    memory = np.zeros(6)
    with pytest.raises(error, match=cause):
        call(make(memory))
    assert not memory.any()
