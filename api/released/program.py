"""A Python program written against the first release. It is never edited, and must always pass.

It runs in an empty folder. With the argument `peers` it also needs PyTorch and Dask.
"""

import pickle
import sys
from pathlib import Path

import numpy as np

import restride


def same(found, expected):
    assert type(found) is type(expected), type(found)
    np.testing.assert_array_equal(found, expected, strict=True)


def raises(kind, function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except kind:
        return
    raise AssertionError(f"no {kind}")


x = np.arange(24, dtype=">i2").reshape(2, 3, 4)
same(restride.copy(x[::-1], None, threads=1), x[::-1])
assert restride.copy(x=x, order="F").flags.f_contiguous
same(restride.copy([x, x]), np.asarray([x, x]))
same(restride.copy([[1, 2.5]]), np.array([[1, 2.5]]))
same(restride.copy(3), np.array(3))
same(restride.copy(bytearray(b"ab")), np.array([97, 98], np.uint8))
same(restride.transpose(x), x.T)
same(restride.transpose(x, axes=(1, -1, 0)), x.transpose(1, 2, 0))
same(restride.tile(x, reps=(2, 1)), np.tile(x, (2, 1)))
same(restride.repeat(x, 2), x.repeat(2))
same(restride.repeat(x, repeats=[0, 2, 1], axis=1), x.repeat([0, 2, 1], 1))
same(restride.stretch(x[0], factors=2), x[0].repeat(2, 0).repeat(2, 1))
same(restride.rebin(x, shape=(2, 1, 2)), x[:, ::3, ::2])
same(restride.rearrange(x, "a b c -> c (a b)"), x.reshape(6, 4).T)
same(restride.rearrange(x[0, 0], "c -> c out", sizes={"out": 2}), x[0, 0, :, None].repeat(2, 1))
pattern = pickle.loads(pickle.dumps(restride.Pattern("a b (c p) -> p a b c", p=2)))
assert pattern.sizes == {"p": 2}
same(restride.rearrange(restride.rearrange(x, pattern), pattern.inverse(x.shape)), x)
for items in (["ab", "c"], [np.datetime64("2020-01-02")] * 2, np.ones(2, "u1,f8")):
    same(restride.tile(np.array(items), 2), np.tile(items, 2))
masked = restride.transpose(np.ma.masked_equal(x, 1))
assert type(masked) is np.ma.MaskedArray and masked.mask[1, 0, 0]

out = np.arange(10)
assert restride.copy(out[:5], out=out[::2]).base is out
same(out, np.array([0, 1, 1, 3, 2, 5, 3, 7, 4, 9]))
raises(TypeError, restride.copy, x, out=np.zeros(x.shape))
raises(ValueError, restride.transpose, x, out=x)
raises(TypeError, restride.copy, np.array([None]))
raises(np.exceptions.AxisError, restride.repeat, x, 2, 3)
raises(ValueError, restride.rearrange, x, "a b -> b a")

view = restride.view(x)
assert type(view) is restride.View and view.writeable and len(view) == 2
assert (view.shape, view.strides, view.ndim, view.size) == (x.shape, x.strides, 3, 24)
for found, expected in [
    (view[1, ::-1, None], x[1, ::-1, None]),
    (view.crop(2, 1, 2).subsample(1, 2).flip(0), x[::-1, ::2, 1:3]),
    (view.permute(2, 0, 1).transpose().swap_indices(0, 1).flip_indices(0, 1), x.swapaxes(0, 1)),
    (view.select([0, 1], [1, 2]).insert_axis(0).replicate(0, 2), x[[1, 1], 2]),
    (view[:1, 0].remove_axis(0).broadcast(2, 4), x[[0, 0], 0]),
    (view[0].diagonal(0, 1)[:, 0], x[0].diagonal()),
    (view.reshape(24, 1).chop(0, 4, 1), x.reshape(6, 4).T),
    (view[0, 0].windows(0, 3), np.lib.stride_tricks.sliding_window_view(x[0, 0], 3)),
    (view.rearrange("a b c -> (a b) c"), x.reshape(6, 4)),
]:
    assert np.shares_memory(np.asarray(found), x)
    same(restride.copy(found), expected)
assert restride.pointer_table(np.arange(6.0).reshape(2, 3))[1][2] == 5
assert type(restride.explain(x.T, threads=1)) is str and type(restride.__version__) is str

Path("x.raw").write_bytes(b"head" + x.tobytes())
raw = {"dtype": ">i2", "shape": (-1, 3, 4), "offset": 4, "input_order": "C"}
steps = [("slice", np.s_[:, ::2]), ("flip", 0), "a b c -> c a b", ("permute", (1, 0, 2))]
steps += [("reshape", (2, -1)), ("tile", (2, 1)), ("stretch", 2), ("rebin", (4, 8))]
assert restride.convert("x.raw", Path("y.npy"), *steps, memory="1M", order="F", **raw) == (4, 8)
expected = np.tile(x[::-1, ::2].transpose(0, 2, 1).reshape(2, 8), (2, 1))
same(np.load("y.npy"), expected)
restride.convert("y.npy", "y", to="raw", threads=1, temp_dir=".", progress=lambda done, total: None)
assert Path("y").read_bytes() == expected.tobytes()
assert type(restride.convert("y.npy", "z.npy", explain=True)) is str and not Path("z.npy").exists()
raises(OSError, restride.convert, "missing.npy", "z.npy")

if sys.argv[1:] == ["peers"]:
    import dask.array as da
    import torch

    t = torch.arange(6, dtype=torch.bfloat16).reshape(2, 3)
    for found in (
        restride.transpose(t),
        restride.copy(restride.view(t).transpose()),
        restride.rearrange(t, "h w -> w h"),
        restride.copy(t.T, out=torch.empty(3, 2, dtype=t.dtype)),
    ):
        assert type(found) is torch.Tensor and found.dtype == t.dtype and found.equal(t.T)
    same(restride.copy([t.float(), t.float()]), np.stack([t.float().numpy()] * 2))

    lazy = restride.tile(restride.transpose(restride.stretch(da.arange(3, chunks=2), 2)), 2)
    assert type(lazy) is da.Array
    same(lazy.compute(), np.tile(np.arange(3).repeat(2), 2))
