"""Masked arrays, whose masks go through the same chain as their items."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._borrow import borrow
from ._dtypes import Array, Dtype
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
    fill_value = _fill_value(like, data.dtype)
    return np.ma.MaskedArray(data, mask=mask, fill_value=fill_value, hard_mask=like.hardmask)


def _fill_value(like: Any, dtype: Dtype) -> Any:
    """The fill value of `like` as NumPy's `astype` converts it, or None for the type's default."""
    value = like._fill_value
    if value is None or like.dtype == dtype:
        return copy.copy(value)
    with np.errstate(all="ignore"):
        empty: Any = np.ma.MaskedArray(np.zeros(0, like.dtype), fill_value=value)
        return empty.astype(dtype).fill_value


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
