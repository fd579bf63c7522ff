"""Dask arrays, in this process and on a cluster of two worker processes."""

import os
import subprocess
import sys

import numpy as np
import pytest
from arrays import assert_same, shapes
from chains import Dice
from hypothesis import given, settings
from hypothesis import strategies as st

import restride

pytestmark = pytest.mark.dask


@pytest.fixture(scope="module")
def dask():
    import dask.array

    return dask


@settings(max_examples=60)
@given(shapes(max_rank=3).filter(lambda shape: sum(shape) < 25), st.data())
def test_each_chunk_is_as_declared(dask, shape, data):
    x = np.arange(np.prod(shape, dtype=int), dtype="i2").reshape(shape)
    lazy = dask.array.from_array(x, [data.draw(st.integers(2, 6)) for _ in shape])
    counts = st.integers(0, 3)
    calls = [
        (restride.copy,),
        (restride.transpose,),
        (restride.transpose, data.draw(st.permutations(range(-x.ndim, 0)))),
        (restride.tile, data.draw(counts | st.lists(counts, max_size=4))),
        (restride.stretch, data.draw(counts | st.tuples(*[counts] * x.ndim))),
    ]
    for function, *arguments in calls:
        with dask.config.set({"array.chunk-size": data.draw(st.sampled_from(["64B", "1MiB"]))}):
            result = function(lazy, *arguments)
        expected = function(x, *arguments)
        assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
        (chunks,) = dask.compute(result.to_delayed().ravel().tolist(), scheduler="sync")
        cuts = dask.array.core.slices_from_chunks(result.chunks)
        for chunk, cut in zip(chunks, cuts, strict=True):
            assert chunk.flags.c_contiguous
            assert_same(chunk, expected[cut])


def check_random_chains(seeds):
    import dask.array

    def chunked(x):
        return dask.array.from_array(x, [1 + (size + x.ndim) % 4 for size in x.shape])

    for seed in seeds:
        dtypes = ["U2", ">m8[s]"] if seed % 8 == 0 else ["u1", ">i2", "f4", "f8"]
        z, expected = Dice(seed, dtypes, chunked).chain()
        result = restride.copy(z)
        assert (result.shape, result.dtype) == (expected.shape, expected.dtype), seed
        if np.prod(result.numblocks) < 200:
            values = np.asarray(result.compute(scheduler="sync"))
            assert_same(values.astype(expected.dtype), expected)


def test_random_chains_agree_with_numpy():
    check_random_chains(range(150))


def test_nothing_is_computed_until_asked(dask):
    def fail(chunk):
        raise RuntimeError("computed")

    lazy = dask.array.zeros((4, 4), chunks=2).map_blocks(fail, meta=np.empty((0, 0)))
    result = restride.copy(restride.stretch(restride.tile(restride.transpose(lazy), 2), 3))
    result = restride.pad(restride.rearrange(result, "(a b) c -> b (c a)", a=2), 1, "reflect")
    result = restride.take(restride.roll(restride.astype(result, "f4"), 5), [3, 1, 1], 0)
    result = restride.concatenate([restride.stack([result, result]), np.zeros((1, 3, 50))])
    assert result.shape == (3, 3, 50)
    with pytest.raises(RuntimeError, match="computed"):
        result.compute(scheduler="sync")


def test_enlarged_chunks_stay_within_the_limit(dask):
    lazy = dask.array.zeros((100, 100), dtype="u1", chunks=(50, 100))
    with dask.config.set({"array.chunk-size": "20kB"}):
        for result in (restride.stretch(lazy, (7, 9)), restride.tile(lazy, (7, 9))):
            assert 5000 < np.prod(result.chunksize) <= 20_000


def test_different_calls_do_not_share_keys(dask):
    lazy = dask.array.arange(4, chunks=2).reshape(2, 2)
    results = [restride.copy(lazy), restride.copy(lazy, order="F"), restride.transpose(lazy)]
    results += [restride.transpose(lazy, (0, 1)), restride.tile(lazy, 2), restride.tile(lazy, 3)]
    assert len({result.name for result in results}) == len(results)
    assert restride.tile(lazy, 2).name == results[4].name


def test_unknown_chunk_sizes_and_masks(dask):
    lazy = dask.array.arange(6, chunks=2)
    assert restride.stretch(lazy[lazy % 3 > 0], 2).compute().tolist() == [1, 1, 2, 2, 4, 4, 5, 5]
    assert restride.tile(lazy[lazy > 3], 2).compute().tolist() == [4, 5, 4, 5]
    masked = dask.array.ma.masked_equal(lazy[:3], 1)
    assert restride.tile(masked, 2).compute().tolist() == [0, None, 2] * 2


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda x: restride.transpose(x, (0, 2)), np.exceptions.AxisError, "axis 2"),
        (lambda x: restride.tile(x, -1), ValueError, "negative"),
        (lambda x: restride.copy(x.astype(object)), TypeError, "Python objects"),
        (lambda x: restride.copy(x, np.empty((2, 2))), TypeError, "Dask"),
        (lambda x: restride.copy(np.empty((2, 2)), x), TypeError, "Dask"),
        (lambda x: restride.take(x, [2], 0), IndexError, "2"),
        (lambda x: restride.roll(x[x[0] > 0], 1), ValueError, "unknown sizes"),
        (restride.view, TypeError, "Dask"),
    ],
)
def test_a_bad_call_fails_at_once(dask, call, error, cause):
    with pytest.raises(error, match=cause):
        call(dask.array.zeros((2, 2)))


def test_a_mask_is_not_lost_in_a_list(dask):
    masked = dask.array.ma.masked_equal(dask.array.arange(3, chunks=2), 1)
    for parts in ([masked, masked], [[masked]]):
        assert restride.copy(parts).compute().ravel().tolist()[:3] == [0, None, 2]
    assert restride.stack([masked, masked], 1).compute().tolist() == [[0, 0], [None] * 2, [2, 2]]
    result = restride.astype(restride.pad(restride.repeat(masked, "a -> (a 2)"), (1, 0)), "f4")
    assert result.compute().tolist() == [0, 0, 0, None, None, 2, 2]


def test_a_list_of_dask_arrays_stays_lazy(dask):
    parts = [dask.array.arange(2), dask.array.arange(2, 4)]
    for call in (restride.transpose, lambda x: restride.rearrange(x, "a b -> b a")):
        assert call(parts).compute().tolist() == [[0, 2], [1, 3]]
    assert restride.tile([parts[0], [4, 5]], 1).compute().tolist() == [[0, 1], [4, 5]]


@pytest.mark.parametrize("chunks", [((0,), (2, 1)), ((0, 0), (2, 1)), ((2, 1), (0,)), ((0,), (0,))])
@pytest.mark.parametrize("widths", [1, (0, 2), (3, 0), {1: (0, 2)}, {0: 3}])
def test_an_empty_array_is_padded_and_joined(dask, chunks, widths):
    x = np.zeros([sum(sizes) for sizes in chunks])
    lazy = dask.array.zeros(x.shape, chunks=chunks)
    expected = restride.pad(x, widths, constant_values=7)
    assert_same(restride.pad(lazy, widths, constant_values=7).compute(), expected)
    assert_same(restride.concatenate([lazy, x], 1).compute(), np.concatenate([x, x], 1))


def test_a_border_may_be_like_an_earlier_one(dask):
    widths, constants = [(0, 5), (3, 5)], {"constant_values": (1, 2)}
    result = restride.pad(dask.array.zeros((0, 5), chunks=1), widths, **constants)
    assert_same(result.compute(), np.pad(np.zeros((0, 5)), widths, **constants))


QUERIES = """
import dask.array as da, numpy as np, restride
assert da.array_expr_enabled()
x = np.arange(20).reshape(4, 5)
for call in [
    restride.copy,
    restride.transpose,
    lambda x: restride.tile(x, (2, 1, 3)),
    lambda x: restride.stretch(restride.tile(x, 2), (2, 3)),
]:
    result = call((da.from_array(x, (3, 2)) + 1).rechunk((2, 3)))
    assert np.array_equal((result - 1).compute(), call(x))

import test_dask
test_dask.check_random_chains(range(40))
"""


def test_with_query_planning():
    """Dask reads this setting once, on import."""
    environment = os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"}
    program = [sys.executable, "-W", "error", "-c", QUERIES]
    subprocess.run(program, cwd=os.path.dirname(__file__), env=environment, check=True)


def test_on_a_cluster(dask):
    from distributed import Client, LocalCluster

    x = np.arange(60 * 50 * 3, dtype=">u2").reshape(60, 50, 3)
    lazy = restride.transpose(dask.array.from_array(x, (25, 20, 3)), (2, 0, 1))
    lazy = restride.copy(restride.stretch(restride.tile(lazy, (2, 1)), (1, 1, 3)), order="F")
    lazy = restride.lazy(lazy).rearrange("c h w -> (h c) w").pad(1, constant_values=7)
    lazy = restride.astype(lazy, "f4", scale=np.arange(152))
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster, timeout=600) as client,
    ):
        held = client.persist(lazy)
        result = held.compute()
        assert any(client.has_what().values())
    rows = np.tile(x.transpose(0, 2, 1), (2, 1, 1)).repeat(3, 2).reshape(-1, 150)
    assert np.array_equal(result, np.pad(rows, 1, constant_values=7) * np.arange(152))
