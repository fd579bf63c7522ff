"""Telling which library an array is from, without importing any."""

import sys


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


def is_unloaded(x: object) -> bool:
    """Whether Dask has yet to compute the items of `x`, which may be an xarray."""
    return "dask" in sys.modules and bool(sys.modules["dask"].is_dask_collection(x))
