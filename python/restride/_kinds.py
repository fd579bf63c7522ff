"""Telling which library an array is from, without importing any."""

import sys
from typing import Any


def is_instance(x: object, module: str, name: str) -> bool:
    """Whether `x` is of an optional library's class."""
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(x, kind)


def is_masked(x: object) -> bool:
    return is_instance(x, "numpy.ma", "MaskedArray")


def is_dask(x: object) -> bool:
    return is_instance(x, "dask.array", "Array")


def is_tensor(x: object) -> bool:
    return is_instance(x, "torch", "Tensor")


def is_labelled(x: object) -> bool:
    return is_instance(x, "xarray", "DataArray") or is_instance(x, "xarray", "Variable")


def is_chunked_xarray(x: Any) -> bool:
    return is_labelled(x) and x.chunks is not None


def is_unloaded(x: Any) -> bool:
    """Whether `x` is a Dask array, or an xarray whose items are not in memory yet."""
    if is_labelled(x):
        return not getattr(x, "variable", x)._in_memory
    return hasattr(x, "__dask_graph__") and x.__dask_graph__() is not None
