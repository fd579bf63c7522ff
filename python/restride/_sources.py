"""Inputs that are no plain NumPy arrays, as the start of a chain."""

import math
from typing import Any

import numpy as np

from . import _native
from ._borrow import SCALARS, SMALL_PART_BYTES, borrow, check_bare, tensor_behind
from ._kinds import (
    LABELLED,
    has_labels,
    includes,
    is_dask,
    is_instance,
    is_masked,
    is_tensor,
    kinds_in,
)

# These functions return a `Lazy`, whose shape the caller can read.
_LAZY_FUNCTIONS = ("lazy", "Lazy.stack", "Lazy.concatenate")

# These functions work on a Dask array whose sizes are unknown.
_SIZELESS_FUNCTIONS = ("astype", "copy", "explain", "stretch", "tile", "transpose")

# With one of these in it, a list gives what `stack` would.
_DECISIVE = (
    ("torch", "Tensor"),
    ("dask.array", "Array"),
    ("restride._native", "Lazy"),
    ("restride._native", "View"),
    *LABELLED,
)
_MASKED = (("numpy.ma", "MaskedArray"),)


def as_source(function: str, x: Any) -> Any:
    """`x` as a `Lazy` or a plain array."""
    if is_tensor(x):
        from . import _tensor

        return _tensor.as_lazy(function, x, hides_shape=function not in _LAZY_FUNCTIONS)
    if isinstance(x, (list, tuple)):
        return _from_list(function, x)
    if is_masked(x):
        check_bare(function, x)
        return _native.new_source(function, x, x.shape, x.strides, 1, (x.dtype, None))
    if (tensor := tensor_behind(x)) is not None:
        return _native.new_source(function, x, x.shape, x.strides, 1, (x.dtype, tensor.dtype))
    if is_dask(x):
        return _from_dask(function, x)
    if has_labels(x):
        from . import _xarray

        # Only `explain` comes here, since the functions that give a result keep the labels.
        return _xarray.labelled(function, x)._values
    if is_instance(x, "restride._compile", "Traced"):
        return as_source(function, x.tensor)
    return borrow(function, x)


def _from_dask(function: str, x: Any) -> _native.Lazy:
    if math.isnan(sum(x.shape)) and function not in _SIZELESS_FUNCTIONS:
        raise ValueError(
            f"{function}: the Dask array has unknown sizes; call .compute_chunk_sizes() first"
        )
    shape = [1 if math.isnan(size) else size for size in x.shape]
    return _native.new_source(function, x, shape, [0] * x.ndim, 1, (x.dtype, None))


def _from_list(function: str, x: Any) -> Any:
    """A list of arrays stands for their stack, and any other list is as for `numpy.asarray`."""
    is_small = x and type(x[0]) is np.ndarray and x[0].nbytes <= SMALL_PART_BYTES
    if (
        is_small
        and function not in (*_LAZY_FUNCTIONS, "explain")
        and set(map(type, x)) == {np.ndarray}
    ):
        return np.asarray(x)
    kinds = kinds_in(x)
    if all(issubclass(kind, SCALARS) for kind in kinds):
        return np.asarray(x)
    are_arrays = all(issubclass(kind, np.ndarray) for kind in kinds)
    if includes(kinds, _DECISIVE) or are_arrays and not includes(kinds, _MASKED):
        return _native.stack_list(function, x)
    return borrow(function, x)
