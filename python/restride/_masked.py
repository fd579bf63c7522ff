"""Masked arrays, whose masks go through the same chain as their items."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._borrow import borrow
from ._dtypes import Array
from ._kinds import is_masked
from ._native import Lazy
from ._replay import Replay, resized


def run(job: _native.Job, z: Lazy) -> Any:
    sources = z._sources
    data = job.run(z, [np.asarray(x) if is_masked(x) else borrow(job.name, x) for x in sources])
    mask: Any = np.ma.nomask
    if any(np.ma.getmask(x) is not np.ma.nomask for x in sources):
        mask = job.run(_Masks().run(z))
    like = np.ma.MaskedArray(next(filter(is_masked, sources)), subok=False)
    # Wrapping carries over the fill value and the hardness of the mask.
    wrapped = like.__array_wrap__(data) if like.dtype == data.dtype else data
    return np.ma.MaskedArray(wrapped, mask=mask, hard_mask=like.hardmask)


class _Masks(Replay):
    """Builds the `Lazy` of the mask. A constant border is not masked."""

    def source(self, array: Any) -> Lazy:
        if np.ma.getmask(array) is not np.ma.nomask:
            return _native.lazy(np.asarray(array.mask))
        return _native.lazy(np.ma.make_mask_none((), array.dtype)).broadcast(array.shape)

    def index(self, x: Lazy, key: Sequence[Any]) -> Lazy:
        return x[tuple(key)]

    def permute(self, x: Lazy, axes: Sequence[int]) -> Lazy:
        return x.permute(axes)

    def reshape(self, x: Lazy, shape: Sequence[int]) -> Lazy:
        return x.reshape(shape)

    def broadcast(self, x: Lazy, shape: Sequence[int]) -> Lazy:
        return x.broadcast(shape)

    def tile(self, x: Lazy, counts: Sequence[int]) -> Lazy:
        return x.tile(counts)

    def stretch(self, x: Lazy, factors: Sequence[int]) -> Lazy:
        return x.stretch(factors)

    def take(self, x: Lazy, indices: Any, axis: int) -> Lazy:
        return x.take(indices, axis)

    def concatenate(self, parts: Sequence[Lazy], axis: int) -> Lazy:
        return Lazy.concatenate(parts, axis)

    def border(self, x: Lazy, axis: int, width: int, item: Array) -> Lazy:
        return _native.lazy(np.zeros((), x.dtype)).broadcast(resized(x.shape, axis, width))

    def astype(self, x: Lazy, z: Lazy, scale: Any, bias: Any, saturate: bool) -> Lazy:
        return x

    def _repeat(self, z: Lazy, x: Lazy, counts: Array, axis: int | None) -> Lazy:
        return x.repeat(counts, axis)
