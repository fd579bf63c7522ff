"""xarray's variables, arrays, datasets and trees, lazy or loaded, decoded or not."""

import math
from typing import Any

import numpy as np

from .masks import mark_masked
from .model import Contents, Request, Source, within
from .of_any import chunks_of
from .text import load_text
from .xarray_coding import encode_times, repack

# What xarray calls an array with no name when it saves one.
_NO_NAME = "__xarray_dataarray_variable__"
# These attributes name other arrays. With `decode_coords="all"`, xarray moves them to the encoding.
_LINKS = (
    *("bounds", "climatology", "grid_mapping", "cell_measures", "formula_terms", "geometry"),
    *("node_coordinates", "node_count", "part_node_count", "interior_ring"),
)


def outline(array: Any) -> Source:
    variable = getattr(array, "variable", array)
    chunks, stored = chunks_of(variable), variable.encoding.get("preferred_chunks", {})
    if chunks is None and stored and all(name in stored for name in variable.dims):
        chunks = tuple(int(np.max(stored[name])) for name in variable.dims)
    return Source(
        lambda key: variable[key].data,
        variable.shape,
        # Those of pandas are objects to NumPy.
        variable.dtype if isinstance(variable.dtype, np.dtype) else np.dtype(object),
        chunks,
        dimensions=tuple(map(str, variable.dims)),
        attributes={str(name): value for name, value in variable.attrs.items()},
    )


def _describe(variable: Any, encoding: dict[str, Any], request: Request) -> Source:
    source = outline(variable)
    is_wrapped = variable.chunks is not None
    mark_masked(source, variable.data if is_wrapped else None, request)
    source.fill, source.most_items = source.marker, request.most_items
    source.attributes.update({it: encoding[it] for it in _LINKS if encoding.get(it)})
    has_objects = source.dtype.kind == "O" and math.prod(source.shape) > 0
    is_cftime = has_objects and hasattr(source.corner().flat[0], "calendar")
    if is_cftime or (source.dtype.kind in "mM" and request.keeps_attributes):
        encode_times(source, encoding, request)
    elif request.keeps_attributes:
        repack(source, variable)
    return load_text(source, request)


def _add_dataset(found: Contents, path: str, dataset: Any, request: Request) -> None:
    variables = {**dataset.data_vars.variables, **dataset.coords.variables}
    encodings = {name: dict(variable.encoding) for name, variable in variables.items()}
    linked = set()
    for name, variable in variables.items():
        links = {it: str(encodings[name].get(it) or variable.attrs.get(it, "")) for it in _LINKS}
        linked.update(" ".join(links.values()).replace(":", " ").split())
        if links["bounds"] in variables:
            # The edges of cells are best counted from the same day as their middles.
            shared = {it: encodings[name][it] for it in {"units", "calendar"} & {*encodings[name]}}
            encodings[links["bounds"]] = shared | encodings[links["bounds"]]
    # A file tells a coordinate that is no index only by listing it.
    listed = [it for it in dataset.coords if variables[it].dims != (it,) and it not in linked]
    unlisted = set(listed)
    for name, variable in variables.items():
        full = within(path, str(name))
        if "/" in str(name):
            found.arrays[full] = "a slash in its name would make a group of it"
            continue
        found.add(full, _describe, variable, encodings[name], request)
        source = found.arrays[full]
        if isinstance(source, Source) and name in dataset.data_vars:
            own = [it for it in listed if set(variables[it].dims) <= set(variable.dims)]
            _list_coordinates(source.attributes, own)
            unlisted.difference_update(own)
    attributes = dict(dataset.attrs)
    _list_coordinates(attributes, [it for it in listed if it in unlisted])
    found.add_group(path, attributes, request)


def _list_coordinates(attributes: dict[str, Any], names: list[Any]) -> None:
    if names:
        before = str(attributes.get("coordinates") or "").split()
        attributes["coordinates"] = " ".join(dict.fromkeys([*before, *map(str, names)]))


def name_of(array: Any) -> str | None:
    """What a `DataArray` is called in a store."""
    if not hasattr(type(array), "to_dataset") or hasattr(type(array), "subtree"):
        return None
    is_taken = array.name in array.coords
    return _NO_NAME if array.name is None or is_taken else str(array.name)


def contents(thing: Any, request: Request, name: str | None) -> Contents:
    """With a `name`, a `DataArray` is a dataset of that array and its coordinates."""
    found = Contents()
    if hasattr(type(thing), "subtree"):
        for node in thing.subtree:
            # The coordinates that the root inherits lie outside what is converted.
            dataset = node.to_dataset(inherit=node is thing)
            _add_dataset(found, "" if node is thing else node.relative_to(thing), dataset, request)
    elif hasattr(type(thing), "data_vars"):
        _add_dataset(found, "", thing, request)
    elif name is None and not getattr(thing, "coords", None):
        variable = getattr(thing, "variable", thing)
        return Contents.of_one(_describe(variable, variable.encoding, request))
    else:
        dataset = thing.coords.to_dataset().assign({name or "": thing.variable})
        _add_dataset(found, "", dataset, request)
        found.is_array, found.is_taken_out = True, name is None
    return found
