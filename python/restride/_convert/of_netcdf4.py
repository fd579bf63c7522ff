"""The variables and datasets of netCDF4, which are read as they are stored."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .model import Contents, Request, Source, Unreadable, item, within
from .of_any import chunks_of
from .packing import Packing
from .text import load_text

# A list of at most so many items is searched for gaps before it is given a marker.
_SHORT = 1 << 16


@contextmanager
def as_stored(variable: Any, masks: bool = False) -> Iterator[Any]:
    """Turns netCDF4's own decoding off for a while."""
    before = variable.mask, variable.scale, variable.chartostring

    def switch(mask: bool, scale: bool, chartostring: bool) -> None:
        variable.set_auto_mask(mask)
        variable.set_auto_scale(scale)
        variable.set_auto_chartostring(chartostring)

    switch(masks, False, False)
    try:
        yield variable
    finally:
        switch(*before)


def _attributes(node: Any) -> dict[str, Any]:
    return {name: node.getncattr(name) for name in node.ncattrs()}


def default_marker(variable: Any) -> Any:
    """What netCDF4 masks in a variable that has no `_FillValue`."""
    dtype = variable.dtype
    # Bytes have no number to spare, so theirs counts only where it is used for filling.
    if dtype.itemsize == 1 and variable.get_fill_value() is None:
        return None
    return item(sys.modules["netCDF4"].default_fillvals.get(dtype.str[1:]), dtype)


def outline(variable: Any) -> Source:
    def get(key: Any) -> Any:
        with as_stored(variable):
            return variable[key]

    is_ragged = type(variable.datatype).__name__ == "VLType"
    if is_ragged and variable.dtype is not str:
        raise Unreadable("its items are lists of any length")
    dtype = np.dtype(object if is_ragged else variable.dtype)
    if hasattr(variable.datatype, "enum_dict"):
        dtype = np.dtype(dtype, metadata={"enum": variable.datatype.enum_dict})
    source = Source(
        get,
        variable.shape,
        dtype,
        chunks_of(variable),
        dimensions=variable.dimensions,
        attributes=_attributes(variable),
    )
    source.fill = source.marker
    return source


def _describe(variable: Any, request: Request) -> Source:
    source = load_text(outline(variable), request)
    ignores_mask = not variable.mask or (request.is_unscaled and not request.keeps_attributes)
    if source.dtype.kind not in "iuf" or ignores_mask:
        return source
    source.has_mask = source.dtype.kind != "f"
    # Without its scaling, netCDF4 would compare such numbers with their limits by the wrong sign.
    if "_Unsigned" in source.attributes:
        return source

    def get_masked(key: Any) -> Any:
        with as_stored(variable, masks=True):
            return variable[key]

    # It also masks what was never written, and what lies outside the valid range.
    stated = {"missing_value": source.attributes.get("missing_value", [])}
    markers = Packing.stated(source.dtype, stated, source.marker).markers
    if markers:
        gap: Any = markers[0]
    elif variable.ndim <= 1 and variable.size <= _SHORT and not np.ma.is_masked(get_masked(...)):
        # xarray reads integers that have a marker as floats, which a coordinate should not become.
        return source
    else:
        gap = source.marker = np.nan if source.dtype.kind == "f" else default_marker(variable)
    if gap is None and any(name.startswith("valid_") for name in source.attributes):
        gap = source.marker = _outside(source)

    def get(key: Any) -> Any:
        part = get_masked(key)
        is_masked = np.ma.getmaskarray(part)
        if not is_masked.any():
            return np.ma.getdata(part)
        # A masked scalar is always a float64.
        items = np.ma.getdata(part).astype(source.dtype)
        items[is_masked] = gap
        return items

    if gap is not None:
        source.get, source.most_items = get, request.most_items
    return source


def _outside(source: Source) -> int | None:
    """An integer that is not in its valid range."""
    limits, attributes = np.iinfo(source.dtype), source.attributes
    ends = attributes.get("valid_min", limits.min), attributes.get("valid_max", limits.max)
    least, most = np.ravel(attributes.get("valid_range", ends))[[0, -1]]
    return limits.max if most < limits.max else limits.min if least > limits.min else None


def _labels(variable: Any) -> Iterator[tuple[str, Any]]:
    """Its coordinates, each from the nearest group that has one of that name."""
    listed = str(_attributes(variable).get("coordinates", "")).split()
    for name in [*variable.dimensions, *listed]:
        group = variable.group()
        while group is not None and name not in group.variables:
            group = group.parent
        if group is not None:
            yield name, group.variables[name]


def contents(node: Any, request: Request) -> Contents:
    if hasattr(type(node), "get_dims"):
        found = Contents.of_one(_describe(node, request))
        for name, label in _labels(node):
            found.add(name, _describe, label, request)
        return found
    found = Contents()
    variables: dict[str, Any] = {}

    def visit(group: Any, path: str) -> None:
        found.add_group(path, _attributes(group), request)
        variables.update({within(path, name): it for name, it in group.variables.items()})
        for name, inner in group.groups.items():
            visit(inner, within(path, name))

    visit(node, "")
    # A coordinate in a group around it still labels what is in it.
    known = set(map(id, variables.values()))
    for name, label in [it for variable in variables.values() for it in _labels(variable)]:
        if id(label) not in known:
            variables.setdefault(name, label)
    for name, variable in variables.items():
        found.add(name, _describe, variable, request)
    return found
