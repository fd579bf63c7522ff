"""Mappings of arrays as sources, and the arrays in memory that go with those of files."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._borrow import borrow
from .._dataset import UNTOUCHED, Dataset
from .._kinds import is_masked, is_tensor
from .._native import FileArray, Lazy, View
from .attributes import json_text
from .sources import describe_all


def contents(source: object) -> tuple[Any, list[tuple[str, Any]], str | None] | None:
    """For `convert`, if `source` is a mapping of arrays: its file, its arrays, and its attributes.

    An array is None where it is the file's own, and so are the attributes.
    """
    if isinstance(source, dict):
        source = Dataset(source)
    if not isinstance(source, Dataset):
        return None
    for name, array in source._arrays.items():
        if array is None or isinstance(array, Mapping | str | bytes | os.PathLike):
            raise TypeError(f"convert: {name!r} is a {type(array).__name__}, and no array")
    arrays = [(name, None if it is UNTOUCHED else it) for name, it in source._arrays.items()]
    text, file = json_text(source.attrs, True) or "{}", source._file
    # The file's own text keeps the spelling of its numbers.
    is_as_opened = file is not None and text == (
        json_text(json.loads(file.attributes), True) or "{}"
    )
    return file, arrays, None if is_as_opened else text


def objects_in(sources: list[Any]) -> list[Any]:
    """The sources, with each of our own replaced by the arrays in memory that it reads."""
    found = []
    for source in sources:
        arrays = source._arrays if isinstance(source, Dataset) else source
        for array in arrays.values() if isinstance(arrays, dict) else [source]:
            found += array._sources if isinstance(array, Lazy) else [array]
    return [it for it in found if it is not UNTOUCHED and not isinstance(it, FileArray)]


def describe(function: str, x: Any, keeps_attributes: bool, is_unscaled: bool, budget: int) -> Any:
    """An array that is in no file of ours, as `convert` takes a source."""
    if function == "convert" and is_tensor(x):
        # A file has no gradients to lose.
        x = x.detach()
    is_sliceable = hasattr(x, "shape") and hasattr(x, "dtype") and not isinstance(x, np.generic)
    is_bare = is_tensor(x) or isinstance(x, View) or function != "convert" and is_masked(x)
    if is_bare or not is_sliceable:
        x = borrow(function, x)
    return describe_all([x], None, keeps_attributes, is_unscaled, budget)[0]
