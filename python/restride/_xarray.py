"""Calls on xarray's arrays. Each takes the array apart, adds a step, and builds a new one."""

from collections.abc import Hashable
from importlib.util import find_spec
from typing import Any

import xarray

from . import _dispatch, _native, _packing
from ._coordinates import joined, refuse_other_coordinates
from ._dtypes import is_number
from ._kinds import has_labels, is_labelled, is_unloaded
from ._labelled import LabelledLazy

# xarray's own name for the dimension that a stack adds.
_NEW_DIMENSION = "concat_dim"


def run(job: _native.Job, x: Any, out: Any, method: str, arguments: dict[str, Any]) -> Any:
    """The result of the function that has the name of this method of `LabelledLazy`."""
    if method == "_in_order" and out is None and _is_in_file(x):
        return x.transpose(*_names_in_order(x, **arguments))  # xarray reads it in the new order.
    z = labelled(job.name, x, stays_lazy=out is None)
    return finish(job, z if method == "copy" else getattr(z, method)(**arguments), out)


def labelled(function: str, x: Any, *, stays_lazy: bool = True) -> LabelledLazy:
    """`x` as the start of a chain. A list stands for its stack."""
    if isinstance(x, LabelledLazy):
        return x
    if isinstance(x, (list, tuple)):
        return join(function, x, 0, True, None, "same_kind")
    if stays_lazy and _is_in_file(x) and find_spec("dask"):
        x = x.chunk("auto")
    return LabelledLazy.of(x, _native.lazy(x.data))


def join(
    function: str, arrays: Any, axis: Any, is_stack: bool, dtype: Any, casting: Any
) -> LabelledLazy:
    """The parts are matched by the names of their dimensions, and keep the order of the first."""
    if not all(map(has_labels, arrays)):
        raise TypeError(
            f"{function}: only some of the arrays have labels; give all of them labels, or pass "
            "the .data of each"
        )
    parts = [labelled(function, x) for x in arrays]
    first = parts[0]
    for part in parts:
        if set(part.dims) != set(first.dims):
            raise ValueError(
                f"{function}: the dimensions {first.dims} and {part.dims} differ; rename them, or "
                "pass the .data of each array"
            )
    name, place = (_stacked_along if is_stack else _concatenated_along)(function, parts, axis)
    parts = [part if part.dims == first.dims else part.permute(first.dims) for part in parts]
    _packing.refuse_unlike(function, "the arrays", [part.attrs for part in parts])
    join_values = _native.Lazy.stack if is_stack else _native.Lazy.concatenate
    values = join_values([part._values for part in parts], place, dtype=dtype, casting=casting)
    if any(part.dtype != values.dtype for part in parts) and is_number(values._numpy_dtype):
        # The markers of gaps must be converted with the items.
        parts = [part.astype(values.dtype) for part in parts]
        values = join_values([part._values for part in parts], place, dtype=values.dtype)
    return LabelledLazy(
        values,
        (*first.dims[:place], name, *first.dims[place:]) if is_stack else first.dims,
        joined(function, [part._coordinates for part in parts], name, is_stack),
        first.name if all(part.name == first.name for part in parts) else None,
        _packing.in_common([_packing.without_encoding(it.attrs, it._encoding) for it in parts]),
        {},
        all(part._is_variable for part in parts),
    )


def finish(job: _native.Job, z: LabelledLazy, out: Any) -> Any:
    if out is not None:
        if is_labelled(out):
            _check_labels_of_out(job.name, z, out)
        return _dispatch.finish(job, z._values, out)
    if z._values._tensor_dtype is not None or z._values._has_operands:
        raise TypeError(f"{job.name}: the result is a tensor, which has no labels; pass x.data")
    result = xarray.Variable(z.dims, _dispatch.finish(job, z._values, None), z.attrs, z._encoding)
    if z._is_variable:
        return result
    array = xarray.DataArray(result, z._coordinates.coords)
    # Given no name, xarray would take that of a Dask array.
    array.name, array.encoding = z.name, result.encoding
    return array


def _is_in_file(x: Any) -> bool:
    return is_labelled(x) and x.chunks is None and is_unloaded(x)


def _names_in_order(x: Any, axes: Any) -> tuple[Hashable, ...]:
    return LabelledLazy.of(x, _native.lazy(False).broadcast(x.shape))._in_order(axes).dims


def _stacked_along(function: str, parts: list[LabelledLazy], axis: Any) -> tuple[Hashable, int]:
    """The name and the place of the new dimension."""
    dims = parts[0].dims
    if isinstance(axis, str):
        if axis in dims:
            raise ValueError(f"{function}: the arrays have a dimension {axis!r}; use concatenate")
        return axis, 0
    name = _NEW_DIMENSION
    while name in dims:
        name += "_"
    # The core checks the number.
    _native.Lazy.stack([parts[0]._values], axis)
    return name, range(len(dims) + 1)[axis]


def _concatenated_along(
    function: str, parts: list[LabelledLazy], axis: Any
) -> tuple[Hashable, int]:
    places = [part._axis_or_only(function, axis) for part in parts]
    names = list(dict.fromkeys(part.dims[at] for part, at in zip(parts, places, strict=True)))
    if len(names) > 1:
        raise ValueError(
            f"{function}: axis {axis} is {names[0]!r} in one array and {names[1]!r} in another; "
            "give its name"
        )
    return names[0], places[0]


def _check_labels_of_out(function: str, z: LabelledLazy, out: Any) -> None:
    """Only the items of `out` are written, so its labels must be the result's already."""
    if out.dims != z.dims:
        raise ValueError(f"{function}: out has dimensions {out.dims}, not {z.dims}")
    if out.shape == z.shape:
        refuse_other_coordinates(function, "out", out, z._coordinates)
    stated = {key: value for key, value in z.attrs.items() if key in out.attrs}
    _packing.refuse_unlike(function, "out and the result", [out.attrs, stated])
