"""Lazy chains, and lists that stand for their stacks."""

import gc
import tracemalloc
import weakref

import numpy as np
import pytest
from arrays import assert_new, assert_same
from chains import Dice

import restride
from restride import Lazy, lazy

NUMBERS = ["?", "u1", "i1", ">i2", "u2", "i4", "u4", "i8", "f2", "f4", ">f4", "f8"]
MATRIX = np.arange(6).reshape(2, 3)


@pytest.mark.parametrize("dtypes", [NUMBERS, ["u1"], ["U2", "S3", ">m8[s]", "c8"]], ids=len)
def test_random_chains_agree_with_numpy(dtypes):
    for seed in range(500):
        z, expected = Dice(seed, dtypes).chain()
        assert (z.shape, z.ndim, z.size) == (expected.shape, expected.ndim, expected.size), seed
        assert z.dtype == expected.dtype, seed
        assert_new(restride.copy(z), expected, None)
        canvas = np.zeros((*expected.shape[::-1], 2), expected.dtype)
        restride.copy(z, canvas[..., 1].T, threads=2)
        assert_same(canvas[..., 1].T, expected)
        assert not any(canvas[..., 0].tobytes()), seed


def test_a_mask_follows_its_items_through_any_chain():
    """The mask is of the even items, and no step here changes a value or adds an even one."""

    def mask(x):
        return np.ma.array(x, mask=x % 2 == 0)

    for seed in range(200):
        z, expected = Dice(seed, ["i4"], mask).chain(without=[Dice.astype, Dice.pad])
        result = restride.copy(z)
        assert_same(result.data, expected)
        assert_same(np.ma.getmaskarray(result), expected % 2 == 0)


def test_new_items_are_not_masked():
    x = np.ma.array([1, 2], mask=[0, 1], fill_value=-1)
    assert restride.pad(x, 1, constant_values=9).tolist() == [9, 1, None, 9]
    assert restride.concatenate([[0.5], x]).tolist() == [0.5, 1, None]
    assert restride.astype(x, "u1", scale=3).tolist() == [3, None]


def test_every_function_takes_a_lazy():
    z = lazy(MATRIX.T).transpose()
    for call in [
        restride.transpose,
        lambda x: restride.tile(x, 2),
        lambda x: restride.stretch(x, 2),
        lambda x: restride.rebin(x, (1, 6)),
        lambda x: restride.repeat(x, [1, 2], 0),
        lambda x: restride.rearrange([x, x], "n a b -> (b n) a"),
        lambda x: restride.astype(x, "f4"),
        lambda x: restride.pad(x, 1),
        lambda x: restride.roll(x, 1),
        lambda x: restride.take(x, [1]),
        lambda x: restride.stack([x, MATRIX]),
        lambda x: restride.concatenate(x),
        lambda x: np.array(restride.view(x)),
        np.array,
    ]:
        assert_new(call(z), call(MATRIX), MATRIX)
    assert lazy(z) is z and len(z) == 2
    assert restride.copy(z, order="F").flags.f_contiguous
    with pytest.raises(TypeError, match="memory of its own, not Lazy"):
        restride.copy(MATRIX, z)


def test_sources_are_read_late_and_arguments_at_once():
    for length in (3, 5000):
        x, indices, scale = np.zeros(length), np.arange(length), np.ones(length)
        z = lazy(x).take(indices).repeat(indices * 0 + 1).astype("f8", scale=scale)
        x[:], indices[:], scale[:] = np.arange(length), 0, 0
        assert_same(restride.copy(z), x)


def test_a_source_that_has_changed_its_layout_is_not_read():
    x = np.zeros(4)
    z = lazy(x)
    x.resize(2, refcheck=False)
    with pytest.raises(ValueError, match="changed its shape"):
        restride.copy(z)


def test_a_source_lives_as_long_as_its_chain():
    x = np.ones(2)
    alive, z = weakref.ref(x), Lazy.stack([lazy(x).flip(0)])
    del x
    assert restride.copy(z).tolist() == [[1, 1]]
    del z
    gc.collect()
    assert alive() is None


def test_long_and_wide_chains():
    z = lazy(MATRIX)
    for _ in range(100_000):
        z = z.flip(1)
    assert_same(restride.copy(z), MATRIX)
    z = lazy(np.arange(10_000).reshape(100, 100))
    for _ in range(50):
        z = z.roll((1, 3), (0, 1))
    assert_same(restride.copy(z), np.roll(np.arange(10_000).reshape(100, 100), (50, 150), (0, 1)))
    cube = np.ones([1] * 12, "u1")
    assert_same(restride.pad(cube, 1), np.pad(cube, 1))


def free_long_chains():
    for step in (lambda z: z.roll(1, 0), lambda z: Lazy.concatenate([z])):
        z = lazy(np.arange(3))
        for _ in range(100_000):
            z = step(z)
        last = weakref.ref(source := np.arange(3))
        z = Lazy.stack([z, source])
        del z, source
        assert last() is None


def test_a_long_chain_is_freed():
    free_long_chains()


@pytest.mark.producers
def test_a_long_chain_is_freed_on_the_other_python_too():
    """How deep Python lets the freeing of nested objects go depends on its version."""
    free_long_chains()


def test_only_what_the_result_needs_is_made():
    huge = lazy(MATRIX).tile((10**6, 10**6)).pad(5, "wrap").astype("f4").roll(7, 1)
    assert restride.copy(huge[5:7, 12:15]).tolist() == MATRIX.tolist()


def test_out_may_overlap_any_part():
    a = np.arange(8)
    assert restride.concatenate([a[4:], a[:4]], out=a).tolist() == [4, 5, 6, 7, 0, 1, 2, 3]
    assert restride.roll(a, 1, out=a).tolist() == [3, 4, 5, 6, 7, 0, 1, 2]
    assert restride.pad(a[:4], 2, "edge", out=a).tolist() == [3, 3, 3, 4, 5, 6, 6, 6]
    for length in (4, 5000):
        indices = np.arange(length)[::-1].copy()
        assert_same(restride.take(indices, indices, out=indices), np.arange(length))


def test_explain_counts_the_passes_and_touches_nothing():
    out = np.zeros((3, 4, 4), "f4")
    z = lazy(np.ones((2, 2, 3), "u1")).pad(((1, 1), (1, 1), (0, 0))).permute(2, 0, 1)
    assert "passes: 1" in restride.explain(z.astype("f4", scale=2), out)
    assert not out.any()


LISTS = [
    [MATRIX, MATRIX[::-1]],
    (MATRIX.astype(">i2"),),
    [MATRIX.astype(">i2")] * 2,
    [[MATRIX, MATRIX], (MATRIX, MATRIX.astype("f4"))],
    [MATRIX.astype(code) for code in ("u1", "i1", "f2")],
    [MATRIX.astype("U1"), MATRIX.astype("S4"), MATRIX],
    [MATRIX.astype("M8[s]"), MATRIX.astype("M8[D]")],
    [MATRIX.astype("g"), MATRIX],
    [np.ones(2, {"names": ["a"], "formats": ["u1"], "itemsize": 4})] * 2,
    [np.array(1), np.array(2.5)],
    [MATRIX[0], [7, 8, 9]],
    [restride.view(MATRIX), lazy(MATRIX)],
]


@pytest.mark.parametrize("parts", LISTS, ids=range(len(LISTS)))
def test_a_list_is_as_for_numpy(parts):
    expected = np.asarray(parts)
    for result in (restride.copy(parts), restride.copy(lazy(parts))):
        assert type(result) is np.ndarray
        np.testing.assert_array_equal(result, expected, strict=True)


def test_a_list_of_arrays_is_not_copied_first():
    frames, out = [np.full((200, 300), n, "f4") for n in range(8)], np.empty((300, 200, 8), "f4")
    tracemalloc.start()
    try:
        restride.rearrange(frames, "t h w -> w h t", out=out)
        assert tracemalloc.get_traced_memory()[1] < frames[0].nbytes
    finally:
        tracemalloc.stop()
    assert_same(out, np.array(frames).T)
    with pytest.raises(ValueError, match=r"\[3, 2\]"):
        restride.copy(lazy([MATRIX, MATRIX.T]))
