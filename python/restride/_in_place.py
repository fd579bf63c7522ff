"""The one function that changes its input."""

from collections.abc import Iterable
from typing import Any, SupportsIndex

import numpy as np

from . import _native
from ._borrow import borrow_in_place, tensor_behind
from ._kinds import is_labelled

_NAME = "transpose_in_place"


def transpose_in_place(
    x: Any, axes: Iterable[SupportsIndex] | None = None, *, threads: int | None = None
) -> Any:
    """Reorder the axes of `x` within its own memory, and return a C-order array over that memory.

    The result has the values of `transpose(x, axes)`, with no second array. `x` must be writable,
    and dense in C or Fortran order. It keeps its shape and strides, so it and every other view of
    the memory then show the items in other places: use only the result. A tensor gives a tensor.

    >>> x = np.arange(6).reshape(2, 3)
    >>> x = restride.transpose_in_place(x)
    >>> x
    array([[0, 3],
           [1, 4],
           [2, 5]])
    """
    if is_labelled(x):
        raise TypeError(f"{_NAME}: the labels of the array would be left behind; pass x.data")
    array, tensor = borrow_in_place(_NAME, "x", x), tensor_behind(x)
    if _hides_fields(array):
        raise ValueError(f"{_NAME}: these are some fields of records, and the rest would move too")
    result = _native.permute_memory(array, axes, threads)
    if tensor is None:
        return result
    from . import _tensor

    _tensor.mark_written(tensor)
    if x is not tensor:
        return _tensor.over(result, tensor)
    steps = [stride // result.itemsize for stride in result.strides]
    return x.as_strided(result.shape, steps)


def _hides_fields(array: Any) -> bool:
    """Whether the array is a view of records that have other fields."""
    dtype, base = array.dtype, array.base
    has_gaps = dtype.names and sum(dtype[name].itemsize for name in dtype.names) < dtype.itemsize
    while has_gaps and isinstance(base, np.ndarray):
        if base.dtype.names and base.dtype != dtype:
            return True
        base = base.base
    return False
