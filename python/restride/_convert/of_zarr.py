"""The arrays and groups of zarr-python, on any store."""

import base64
import struct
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
    return found
