"""The arrays and groups of zarr-python, on any store."""

import base64
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from .model import Contents, Request, Source
from .text import load_text


def outline(array: Any) -> Source:
    attributes, dtype = dict(array.attrs), np.dtype(array.dtype)
    version = array.metadata.zarr_format
    names = array.metadata.dimension_names if version == 3 else None
    listed = attributes.get("_ARRAY_DIMENSIONS")
    if isinstance(listed, list) and len(listed) == array.ndim:
        del attributes["_ARRAY_DIMENSIONS"]
        names = listed if names is None else names
    if dtype.kind in "fc" and "_FillValue" in attributes:
        attributes["_FillValue"] = _number(attributes["_FillValue"])
    return Source(
        array.__getitem__,
        array.shape,
        dtype,
        array.chunks,
        array.shards,
        None if names is None else tuple(names),
        attributes,
        array.fill_value,
        # In version 2, xarray takes the fill value for a gap.
        array.fill_value if version == 2 and names is not None else None,
        zarr_version=version,
    )


def _number(marker: Any) -> Any:
    """In version 3, xarray writes a float as the bytes of a float64."""
    if isinstance(marker, list) and len(marker) == 2:
        return complex(*map(_number, marker))
    with suppress(TypeError, ValueError, struct.error):
        return struct.unpack("<d", base64.b64decode(marker, validate=True))[0]
    return marker


def _describe(array: Any, request: Request) -> Source:
    return load_text(outline(array), request)


def contents(node: Any, request: Request) -> Contents:
    if hasattr(node, "shape"):
        return Contents.of_one(_describe(node, request))
    found = Contents(
        zarr_version=node.metadata.zarr_format,
        is_consolidated=node.metadata.consolidated_metadata is not None,
    )
    for name, member in [("", node), *sorted(node.members(max_depth=None), key=lambda it: it[0])]:
        if hasattr(member, "shape"):
            found.add(name, _describe, member, request)
        else:
            found.add_group(name, dict(member.attrs), request)
    outer = list(_groups_around(node))
    pending = list(found.arrays) if outer else []
    while pending:
        name = pending.pop()
        for label, size in _labels(found.arrays[name]):
            scopes = [
                "/".join([*name.split("/")[:nth], label]) for nth in range(name.count("/") + 1)
            ]
            if "/" in label or any(it in found.arrays for it in scopes):
                continue
            arrays = (it for it in (group.get(label) for group in outer) if hasattr(it, "shape"))
            if (array := next((it for it in arrays if size in (None, it.shape)), None)) is not None:
                found.add(label, _describe, array, request)
                pending.append(label)
    return found


def _groups_around(group: Any) -> Iterator[Any]:
    """The nearest comes first. Their coordinates still label what is in this one."""
    path, version = group.path, group.metadata.zarr_format
    while path:
        path = path.rpartition("/")[0]
        try:
            yield sys.modules["zarr"].open_group(
                group.store, path=path, mode="r", zarr_format=version
            )
        except FileNotFoundError:
            return


def _labels(source: Source | str) -> Iterator[tuple[str, tuple[int] | None]]:
    """The names of the arrays that would label it, each with its shape if it is an index."""
    if isinstance(source, Source):
        for name, size in zip(source.dimensions or (), source.shape, strict=False):
            if name:
                yield name, (size,)
        for key in ("coordinates", "bounds", "climatology", "grid_mapping", "formula_terms"):
            for word in str(source.attributes.get(key, "")).split():
                yield word.rstrip(":"), None
