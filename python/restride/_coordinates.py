"""The coordinates of a join or of a constant border, which no map of one array's indices gives."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray

from . import _packing
from ._dtypes import Array


def refuse_other_coordinates(function: str, role: str, x: Any, coordinates: Any) -> None:
    """`x` is matched item by item, so it must agree with `coordinates` along each dimension."""
    for name, theirs in getattr(x, "coords", {}).items():
        ours = coordinates.variables.get(name)
        if ours is not None and theirs.ndim and not _are_equal(ours, theirs.variable):
            raise ValueError(
                f"{function}: {role} does not align with the result in the coordinate {name!r}; "
                "select the same labels, or pass its .data"
            )


def joined(function: str, parts: list[Any], dim: Hashable, is_new: bool) -> Any:
    """Coordinates along `dim` are joined, and so are a stack's single labels that differ."""
    along = []
    for name in dict.fromkeys(name for part in parts for name in part.variables):
        advice = f"make them agree, or use drop_vars({name!r})"
        if not all(name in part.variables for part in parts):
            raise ValueError(f"{function}: only some arrays have the coordinate {name!r}; {advice}")
        each = [part.variables[name] for part in parts]
        _packing.refuse_unlike(function, f"the coordinates {name!r}", [it.attrs for it in each])
        are_single = is_new and not any(it.ndim for it in each)
        if all(dim in it.dims for it in each) or are_single and name == dim:
            along.append(name)
        elif not all(_are_equal(each[0], it) for it in each[1:]):
            if not are_single:
                raise ValueError(f"{function}: the arrays differ in {name!r}; {advice}")
            along.append(name)
    if not along:
        return parts[0]
    return xarray.concat(parts, dim, data_vars="all", coords=along, compat="override", join="exact")


def extended(coordinates: Any, widths: dict[Hashable, tuple[int, int]]) -> Any:
    """Each coordinate along a padded dimension goes on at its even step."""
    longer = {}
    for name, variable in coordinates.variables.items():
        padded = [dim for dim in variable.dims if any(widths[dim])]
        if not padded:
            continue
        values = _continued(variable.values, *widths[padded[0]]) if variable.ndim == 1 else None
        if values is None:
            raise ValueError(
                f"pad: the coordinate {name!r} has no even step by which to go on into the "
                f"border; use drop_vars({name!r}), or pass x.data"
            )
        longer[name] = xarray.Variable(variable.dims, values, variable.attrs)
    return coordinates.drop_vars(list(longer)).assign_coords(longer)


def _are_equal(one: Any, other: Any) -> bool:
    return set(one.dims) == set(other.dims) and bool(one.equals(other.transpose(*one.dims)))


def _continued(values: Array, before: int, after: int) -> Array | None:
    count, kind = len(values), values.dtype.kind
    if count < 2 or kind not in "iufMm":
        return None
    places = np.arange(-before, count + after)
    if kind == "f":
        grid = float(values[0]) + places * ((float(values[-1]) - float(values[0])) / (count - 1))
        # Labels that were made by adding a step have each a few roundings.
        slack = max(4 * np.finfo(values.dtype).eps * abs(values).max(), 1e-9 * np.ptp(values))
        is_even = (abs(grid[before:][:count] - values) <= slack).all()
        grid = grid.astype(values.dtype)
        grid[before:][:count] = values
    else:
        # A narrow or an unsigned type might not hold the new labels.
        values = values.astype(np.int64) if kind in "iu" else values
        grid = values[0] + places * (values[1] - values[0])
        is_even = np.array_equal(grid[before:][:count], values)
    return np.asarray(grid) if is_even else None
