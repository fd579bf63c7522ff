"""Inputs that are no plain NumPy arrays, as the start of a chain."""

import math
from typing import Any

import numpy as np

from . import _native
from ._borrow import borrow, tensor_behind
from ._dtypes import is_stand_in
from ._kinds import is_chunked_xarray, is_dask, is_instance, is_masked, is_tensor

# These functions return a `Lazy`, whose shape the caller can read.
_LAZY_FUNCTIONS = ("lazy", "Lazy.stack", "Lazy.concatenate")

# Copying a part this small takes less time than adding it to a chain.
SMALL_PART_BYTES = 2048

# These functions work on a Dask array whose sizes are unknown.
_SIZELESS_FUNCTIONS = ("astype", "copy", "explain", "stretch", "tile", "transpose")


def as_source(function: str, x: Any, keeps_kind: bool) -> Any:
    """`x` as a `Lazy` or a plain array.

    If the function `keeps_kind`, a list of tensors gives a tensor, and a list of Dask arrays or a
    lazy `DataArray` gives a Dask array. Otherwise they give a NumPy array.
    """
    if is_tensor(x):
        from . import _tensor

        return _tensor.as_lazy(function, x, hides_shape=function not in _LAZY_FUNCTIONS)
    if isinstance(x, (list, tuple)):
        return _from_list(function, x, keeps_kind)
    if is_masked(x):
        return _native.new_source(function, x, x.shape, x.strides, 1, (x.dtype, None))
    if (tensor := tensor_behind(x)) is not None:
        return _native.new_source(function, x, x.shape, x.strides, 1, (x.dtype, tensor.dtype))
    if is_dask(x):
        return _from_dask(function, x)
    if keeps_kind and is_chunked_xarray(x):
        return as_source(function, x.data, keeps_kind)
    if is_instance(x, "restride._compile", "Traced"):
        return as_source(function, x.tensor, keeps_kind)
    return borrow(function, x)


def _from_dask(function: str, x: Any) -> _native.Lazy:
    if math.isnan(sum(x.shape)) and function not in _SIZELESS_FUNCTIONS:
        raise ValueError(
            f"{function}: the Dask array has unknown sizes; call .compute_chunk_sizes() first"
        )
    shape = [1 if math.isnan(size) else size for size in x.shape]
    return _native.new_source(function, x, shape, [0] * x.ndim, 1, (x.dtype, None))


def _from_list(function: str, x: Any, keeps_kind: bool) -> Any:
    """A list of arrays stands for their stack, and any other list is as for `numpy.asarray`."""
    is_small = x and type(x[0]) is np.ndarray and x[0].nbytes <= SMALL_PART_BYTES
    if (
        is_small
        and function not in (*_LAZY_FUNCTIONS, "explain")
        and set(map(type, x)) == {np.ndarray}
    ):
        return np.asarray(x)
    arrays = _arrays_in(x, keeps_kind)
    if arrays is None:
        return borrow(function, x)
    gives_tensor = False
    if tensors := [part for part in arrays if _gives_tensor(part)]:
        from . import _tensor

        only_tensors = len(tensors) == len(arrays) and (keeps_kind or function == "rearrange")
        dtypes = {part.dtype for part in tensors}
        gives_tensor = only_tensors or any(
            is_stand_in(dtype if isinstance(dtype, np.dtype) else _tensor.numpy_dtype(dtype))
            for dtype in dtypes
        )
    return _native.stack_list(function, x, gives_tensor)


def _arrays_in(x: Any, takes_dask: bool) -> list[Any] | None:
    """The arrays in a list and in its lists, if it holds nothing else."""
    arrays = []
    for entry in x:
        if type(entry) is np.ndarray:
            arrays.append(entry)
        elif isinstance(entry, (list, tuple)):
            if (inner := _arrays_in(entry, takes_dask)) is None:
                return None
            arrays += inner
        elif _is_array(entry) or takes_dask and (is_dask(entry) or is_chunked_xarray(entry)):
            arrays.append(entry)
        else:
            return None
    return arrays or None


def _is_array(x: object) -> bool:
    is_ours = isinstance(x, (np.ndarray, _native.View, _native.Lazy))
    return is_ours and not is_masked(x) or is_tensor(x)


def _gives_tensor(x: object) -> bool:
    if type(x) is np.ndarray:
        return False
    return (x._tensor_dtype if isinstance(x, _native.Lazy) else tensor_behind(x)) is not None
