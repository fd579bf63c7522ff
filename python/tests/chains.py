"""Seeded random chains of every operation, each with its result by NumPy alone."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from restride import Lazy, lazy

MODES = ["constant", "edge", "reflect", "symmetric", "wrap"]


def converted(x, dtype, scale=None, bias=None, saturate=False):
    """The rules of conversion. Python's own numbers stand in where NumPy's casts are undefined."""
    dtype = np.dtype(dtype)
    with np.errstate(all="ignore"):
        if scale is not None or bias is not None:
            wide = [it for it in (x.dtype, dtype) if it.itemsize >= (4 if it.kind in "iu" else 8)]
            x = x.astype("f8" if wide else "f4")
            x = x if scale is None else x * np.asarray(scale, "f8").astype(x.dtype)
            x = np.asarray(x if bias is None else x + np.asarray(bias, "f8").astype(x.dtype))
        if saturate and dtype.kind in "fc" and x.dtype.kind != "b":
            most, result = np.finfo(dtype).max, np.array(x).astype(dtype)
            for part, old in [(result.real, x.real), (result.imag, x.imag)][
                : 1 + (dtype.kind == "c")
            ]:
                np.copyto(part, np.copysign(most, part), where=np.isinf(part) & np.isfinite(old))
            return result
        if dtype.kind not in "iu" or x.dtype.kind != "f" and not saturate:
            return x.astype(dtype)
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    whole = round if saturate else int
    values = [0 if it != it else whole(min(max(it, least), most)) for it in x.ravel().tolist()]
    return np.array(values, dtype).reshape(x.shape)


class Dice:
    """Draws steps. Each takes a `Lazy` and its value, and returns both after the step, or None."""

    def __init__(self, seed, dtypes, wrap=lambda x: x):
        """`wrap` turns each source into the kind of array on trial."""
        self.rng, self.dtypes, self.wrap = np.random.default_rng(seed), dtypes, wrap

    def below(self, limit):
        return int(self.rng.integers(limit))

    def pick(self, choices):
        return choices[self.below(len(choices))]

    def axis(self, x):
        return self.below(2 * x.ndim) - x.ndim

    def source(self, shape, dtype):
        order = self.rng.permutation(len(shape))
        x = self.rng.integers(0, 100, [shape[axis] for axis in order]).astype(dtype)
        x = np.asarray(x).transpose(np.argsort(order))
        return lazy(self.wrap(x)), x

    def chain(self, without=()):
        shape = [self.pick([1, 2, 3, 4, 5, 6, 9]) for _ in range(self.pick([0, 1, 2, 2, 3, 3, 4]))]
        z, x = self.source(shape, self.pick(self.dtypes))
        for _ in range(self.below(6) + 1):
            steps = FOR_ANY + (WITH_AXES * 2 if x.ndim else [])
            step = self.pick([step for step in steps if step not in without])
            z_after, x_after = step(self, z, x) or (z, x)
            x_after = np.asarray(x_after)
            if x_after.size <= 3000 and x_after.ndim <= 5 and (x_after.size or not self.below(4)):
                z, x = z_after, x_after
        return z, x

    def subscript(self, z, x):
        def entry(size):
            bounds = [self.pick([None, self.below(2 * size + 5) - size - 2]) for _ in range(2)]
            if size and not self.below(5):
                return self.below(2 * size) - size
            return slice(*bounds, self.pick([None, 1, 2, -1, -3]))

        key = [entry(size) for size in x.shape]
        at = self.below(len(key) + 1)
        key[at : at + self.below(2)] = [...]
        key.insert(self.below(len(key) + 1), self.pick([None, None, ...]))
        key = tuple(it for nth, it in enumerate(key) if it is not ... or nth == key.index(...))
        try:
            return z[key], x[key].astype(x.dtype)
        except IndexError:
            return None

    def permute(self, z, x):
        axes = self.rng.permutation(x.ndim).tolist()
        return z.permute(axes), x.transpose(axes)

    def reshape(self, z, x):
        size = self.pick([n for n in range(1, 13) if x.size % n == 0])
        shape = self.pick([(-1,), (size, -1), (-1, 1, size), (x.size // size, size)])
        return z.reshape(shape), x.reshape(shape)

    def tile(self, z, x):
        counts = [self.pick([1, 2, 3]) for _ in range(self.below(4))]
        return z.tile(counts), np.tile(x, counts)

    def stretch(self, z, x):
        factors = [self.pick([1, 1, 2, 3]) for _ in x.shape]
        for axis, factor in enumerate(factors):
            x = x.repeat(factor, axis)
        return z.stretch(factors), x

    def rebin(self, z, x):
        for axis, size in enumerate(x.shape):
            x = x.take(np.arange(0, size, 2), axis) if size % 2 == 0 else x.repeat(2, axis)
        return z.rebin(x.shape), x

    def pad(self, z, x):
        mode, widths = self.pick(MODES), [(self.below(3), self.pick([0, 1, 7])) for _ in x.shape]
        more = {}
        if mode == "constant" and x.dtype.kind != "V":
            each = self.rng.integers(0, 9, (x.ndim, 2))
            more = {"constant_values": self.pick([0, 7, (1, 2), each])}
        if x.size or mode == "constant":
            return z.pad(widths, mode, **more), np.pad(x, widths, mode, **more)

    def roll(self, z, x):
        axes = self.pick([None, self.axis(x), (self.axis(x), self.axis(x))]) if x.ndim else None
        shift = self.pick([self.below(30) - 15, (self.below(5), -self.below(5))])
        return z.roll(shift, axes), np.roll(x, shift, axes)

    def take(self, z, x):
        axis = self.pick([None, self.axis(x), self.axis(x)]) if x.ndim else None
        if size := x.size if axis is None else x.shape[axis]:
            indices = self.rng.integers(
                -size, size, self.pick([(), (1,), (5,), (5,), (2, 3), (0,)])
            )
            return z.take(indices, axis), np.asarray(x.take(indices, axis), x.dtype)

    def repeat(self, z, x):
        axis = self.pick([None, self.axis(x), self.axis(x)]) if x.ndim else None
        counts = self.pick([2, self.rng.integers(0, 3, x.size if axis is None else x.shape[axis])])
        return z.repeat(counts, axis=axis), x.repeat(counts, axis)

    def astype(self, z, x):
        def factor():
            axis = self.below(x.ndim) if x.ndim else 0
            shape = [*x.shape[axis : axis + 1], *[1] * (x.ndim - axis - 1)]
            return self.pick([None, None, 0.3, -2, self.rng.uniform(-3, 3, shape)])

        dtype = np.dtype(self.pick(self.dtypes))
        if x.dtype.kind not in "biuf" or dtype.kind not in "biuf":
            return z.astype(x.dtype.newbyteorder()), x.astype(x.dtype.newbyteorder())
        more = {"scale": factor(), "bias": factor(), "saturate": self.below(2) == 1}
        return z.astype(dtype, **more), converted(x, dtype, **more)

    def other_part(self, z, x, shape):
        if list(shape) == list(x.shape) and self.below(2):
            return z, x
        is_number = x.dtype.kind in "biuf"
        numbers = [dtype for dtype in self.dtypes if np.dtype(dtype).kind in "biuf"]
        return self.source(shape, self.pick([x.dtype, *numbers]) if is_number else x.dtype)

    def stack(self, z, x):
        parts = [(z, x)] + [self.other_part(z, x, x.shape) for _ in range(self.below(3))]
        axis = self.below(2 * x.ndim + 2) - x.ndim - 1
        return Lazy.stack([z for z, _ in parts], axis), np.stack([x for _, x in parts], axis)

    def concatenate(self, z, x):
        axis, shape = self.axis(x), list(x.shape)
        shape[axis] = self.pick([0, 1, 3, shape[axis]])
        lazies, values = zip(self.other_part(z, x, shape), (z, x), strict=True)
        axis = self.pick([axis, axis, None])
        return Lazy.concatenate(lazies, axis), np.concatenate(values, axis)

    def flip(self, z, x):
        axis = self.axis(x)
        return z.flip(axis), np.flip(x, axis)

    def pattern(self, z, x):
        if x.shape[-1] % 2 or not x.size:
            return z.repeat("a ... -> ... (a n)", n=2), np.moveaxis(x, 0, -1).repeat(2, -1)
        split = np.moveaxis(x.reshape(*x.shape[:-1], -1, 2), -1, 0)
        return z.rearrange("... (a b) -> b 1 (... a)", b=2), split.reshape(2, 1, -1)

    def view_operation(self, z, x):
        axis, other = self.below(x.ndim), self.below(x.ndim)
        size, before = x.shape[axis], (slice(None),) * axis
        if size == 0:
            return None
        length, offset = self.below(size) + 1, self.below(5) - 2
        choices = [
            lambda: (z.crop(axis, size - length, length), x[*before, size - length :]),
            lambda: (z.subsample(axis, length), x[*before, ::length]),
            lambda: (z.select([axis], [length - 1]), x[*before, length - 1, ...]),
            lambda: (z.swap_indices(axis, other), x.swapaxes(axis, other)),
            lambda: (z.insert_axis(axis).replicate(axis, 2), np.stack([x, x], axis, dtype=x.dtype)),
            lambda: (z.broadcast(2, *x.shape), np.broadcast_to(x, (2, *x.shape))),
            lambda: (
                z.windows(axis, length, 2),
                sliding_window_view(x, length, axis)[*before, ::2],
            ),
        ]
        if axis != other:
            choices += [
                lambda: (z.offset_diagonal(offset, axis, other), x.diagonal(offset, axis, other))
            ]
        if (piece := math.gcd(size, 6)) > 1:
            pieces = x.reshape(*x.shape[:axis], size // piece, piece, *x.shape[axis + 1 :])
            choices += [lambda: (z[None].chop(axis + 1, piece, 0), np.moveaxis(pieces, axis, 0))]
        return self.pick(choices)()


FOR_ANY = [Dice.subscript, Dice.reshape, Dice.tile, Dice.roll, Dice.take, Dice.repeat]
FOR_ANY += [Dice.astype, Dice.astype, Dice.stack]
WITH_AXES = [Dice.permute, Dice.stretch, Dice.rebin, Dice.pad, Dice.concatenate, Dice.flip]
WITH_AXES += [Dice.pattern, Dice.view_operation]
