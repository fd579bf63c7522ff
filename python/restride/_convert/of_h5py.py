"""The datasets and groups of h5py. An axis is named by its dimension scale or its label."""

import sys
from typing import Any

import numpy as np

from .model import Contents, Request, Source, Unreadable, within
from .text import load_text

# These are how HDF5 and netCDF store dimensions, and no attributes of the user's.
_INTERNAL = {
    *("DIMENSION_LIST", "DIMENSION_LABELS", "REFERENCE_LIST"),
    *("_Netcdf4Dimid", "_Netcdf4Coordinates", "_NCProperties", "_nc3_strict"),
}


def _attributes(node: Any) -> dict[str, Any]:
    h5py = sys.modules["h5py"]

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.size == 1:
            value = value.flat[0]
        if isinstance(value, np.ndarray) and value.dtype.kind == "O":
            return list(map(plain, value))
        if isinstance(value, h5py.Reference):
            return node.file[value].name if value else None
        if isinstance(value, h5py.Empty):
            return "" if value.dtype.kind in "SO" else []
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    hidden = _INTERNAL | ({"CLASS", "NAME"} if getattr(node, "is_scale", False) else set())
    return {name: plain(node.attrs[name]) for name in node.attrs if name not in hidden}


def _base_name(dataset: Any) -> str:
    return str(dataset.name).rpartition("/")[2]


def _is_bare_dimension(dataset: Any) -> bool:
    return bool(dataset.is_scale) and "but not a netCDF variable" in str(dataset.attrs.get("NAME"))


def _scales(dataset: Any) -> list[list[Any]]:
    """The scales of each axis."""
    if dataset.is_scale and dataset.ndim == 1:
        return [[dataset]]
    return [
        [it for it in axis.values() if it.shape == (size,) or _is_bare_dimension(it)]
        for axis, size in zip(dataset.dims, dataset.shape, strict=True)
    ]


def outline(dataset: Any) -> Source:
    if dataset.shape is None:
        raise Unreadable("it is an empty dataset, with no shape")
    names = tuple(
        _base_name(scales[0]) if scales else axis.label or None
        for axis, scales in zip(dataset.dims, _scales(dataset), strict=True)
    )
    return Source(
        lambda key: dataset[key],
        dataset.shape,
        dataset.dtype,
        dataset.chunks,
        dimensions=names if any(names) else None,
        attributes=_attributes(dataset),
        fill=dataset.fillvalue if dataset.dtype.kind in "biufc" else None,
    )


def _describe(dataset: Any, request: Request) -> Source:
    return load_text(outline(dataset), request)


def contents(node: Any, request: Request) -> Contents:
    if hasattr(node, "shape"):
        found = Contents.of_one(_describe(node, request))
        for scales in _scales(node):
            if scales and not _is_bare_dimension(scales[0]):
                found.add(_base_name(scales[0]), _describe, scales[0], request)
        return found
    found = Contents()
    datasets: dict[str, Any] = {}

    def visit(group: Any, path: str, around: list[Any]) -> None:
        found.add_group(path, _attributes(group), request)
        for name in group:
            member, full = group.get(name), within(path, name)
            if member is None:
                found.arrays[full] = "it is a link that leads nowhere"
            elif hasattr(member, "keys"):
                # A link may lead back to a group around it.
                if member not in around:
                    visit(member, full, [*around, member])
            elif hasattr(member, "shape") and not _is_bare_dimension(member):
                datasets[full] = member

    visit(node, "", [node])
    # A scale outside the group still labels what is in it.
    known = set(datasets.values())
    axes = [axis for it in datasets.values() if it.shape is not None for axis in _scales(it)]
    for scale in (scale for axis in axes for scale in axis):
        if scale not in known and not _is_bare_dimension(scale):
            datasets.setdefault(_base_name(scale), scale)
    first_of = {other: axis[0] for axis in axes for other in axis[1:]}
    firsts = {axis[0] for axis in axes if len(axis) > 1}
    for name, dataset in datasets.items():
        found.add(name, _describe, dataset, request)
        # A further scale of an axis lies along the first, so that it follows the same changes.
        source = found.arrays[name]
        if dataset in first_of and dataset not in firsts and isinstance(source, Source):
            source.dimensions = (_base_name(first_of[dataset]),)
    return found
