"""Telling which library an array is from, without importing any."""

import sys
from collections.abc import Iterable
from typing import Any

LABELLED = (("xarray", "DataArray"), ("xarray", "Variable"), ("restride._labelled", "LabelledLazy"))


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


def has_labels(x: object) -> bool:
    """Whether `x` is of xarray's or a `LabelledLazy`, or is a list that holds one, however deep."""
    return includes(kinds_in(x), LABELLED)


def kinds_in(x: object) -> set[type]:
    """The types of the entries of a list and of its lists, or else the type of `x`."""
    if not isinstance(x, (list, tuple)):
        return {type(x)}
    kinds = set(map(type, x))
    if lists := {kind for kind in kinds if issubclass(kind, (list, tuple))}:
        return (kinds - lists).union(*(kinds_in(entry) for entry in x if type(entry) in lists))
    return kinds


def includes(kinds: set[type], classes: Iterable[tuple[str, str]]) -> bool:
    """Whether one of `kinds` is one of `classes`, which are each a module and a name."""
    for module, name in classes:
        base = getattr(sys.modules.get(module), name, None)
        if base is not None and any(issubclass(kind, base) for kind in kinds):
            return True
    return False


def is_unloaded(x: Any) -> bool:
    """Whether `x` is a Dask array, or an xarray whose items are not in memory yet."""
    if is_labelled(x):
        return not getattr(x, "variable", x)._in_memory
    return hasattr(x, "__dask_graph__") and x.__dask_graph__() is not None
