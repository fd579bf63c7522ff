"""The functions that keep the labels of an xarray `DataArray` or `Variable`."""

from importlib.util import find_spec
from typing import Any

import xarray

from . import _native
from ._borrow import borrow
from ._kinds import is_instance, is_labelled, is_unloaded


def transpose(x: Any, names: Any, out: Any, threads: int | None) -> Any:
    turned = x.transpose(*([names] if isinstance(names, str) or names is ... else names))
    if out is None and x.chunks is None and is_unloaded(x):
        return turned  # It is still in its file, and xarray reads it in the new order.
    axes = x.get_axis_num(turned.dims)
    _check_order("transpose", out, turned.dims)
    data = _native.transpose(_items("transpose", x), axes, out=out, threads=threads)
    return turned.copy(deep=False, data=data) if out is None else out


def astype(
    x: Any, dtype: Any, scale: Any, bias: Any, saturate: bool, out: Any, threads: int | None
) -> Any:
    if out is None and is_instance(dtype, "torch", "dtype"):
        raise TypeError(f"astype: {dtype} gives a tensor, which has no labels; pass x.data")
    _check_order("astype", out, x.dims)
    if out is None and x.chunks is None and is_unloaded(x) and find_spec("dask"):
        x = x.chunk("auto")
    scale, bias = _by_position(scale, x), _by_position(bias, x)
    data = _native.astype(
        _items("astype", x),
        dtype,
        scale=scale,
        bias=bias,
        saturate=saturate,
        out=out,
        threads=threads,
    )
    if out is not None:
        return out
    result = x.copy(deep=False, data=data)
    # The encoding says how to store the old values, and would pack the new ones wrongly.
    result.encoding = {}
    return result


def _check_order(function: str, out: Any, dims: Any) -> None:
    """With equal sizes, an `out` whose dimensions are in another order would fit, and be wrong."""
    if is_labelled(out) and set(out.dims) == set(dims) and out.dims != dims:
        raise ValueError(f"{function}: out has dimensions {out.dims}, not {dims}")


def _items(function: str, x: Any) -> Any:
    return borrow(function, x) if x.chunks is None else x.data


def _by_position(factor: Any, x: Any) -> Any:
    """A labelled factor goes by the name of its dimension, and must have the same coordinates."""
    if not is_labelled(factor):
        return factor
    x, factor = xarray.align(
        xarray.DataArray(x), xarray.DataArray(factor), join="exact", copy=False
    )
    return factor.variable.set_dims(x.dims).values
