"""An object of which we know only that it has a shape and a dtype, and can be sliced."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .masks import mark_masked
from .model import Request, Source
from .text import load_text


def outline(array: Any) -> Source:
    if not (hasattr(array, "shape") and hasattr(array, "dtype")):
        raise TypeError(
            "convert: a source or a target is a path, or an object with shape, dtype and "
            f"slicing, not {type(array).__name__}"
        )
    # Some state their stored type, but give scaled values. `slope` is nibabel's word.
    is_decoded = any(hasattr(array, it) for it in ("scale_factor", "add_offset", "slope"))
    attributes = getattr(array, "attrs", None)
    attributes = dict(attributes) if isinstance(attributes, Mapping) else {}
    if isinstance(array.dtype, np.dtype | str | type) and not is_decoded:
        dtype = np.dtype(array.dtype)
    else:
        dtype = Source(array.__getitem__, array.shape, np.dtype(object)).corner().dtype
    names = getattr(array, "dimensions", None) or getattr(array, "dims", None)
    has_names = isinstance(names, tuple | list) and all(isinstance(it, str) for it in names)
    return Source(
        lambda key: array[key],
        array.shape,
        dtype,
        chunks_of(array),
        dimensions=tuple(names or ()) if has_names else None,
        attributes=attributes,
    )


def describe(array: Any, request: Request) -> Source:
    if request.is_unscaled and hasattr(array, "get_unscaled") and hasattr(array, "file_like"):
        # nibabel's `dataobj`, without its slope and its intercept.
        layout = (array.shape, array.dtype, array.offset)
        array = type(array)(array.file_like, layout, order=array.order)
    return load_text(mark_masked(outline(array), array, request), request)


def chunks_of(array: Any) -> tuple[int, ...] | None:
    chunks = array.chunking() if hasattr(array, "chunking") else getattr(array, "chunks", None)
    if not isinstance(chunks, tuple | list):
        return None
    # Dask lists every chunk of each axis.
    return tuple(int(np.max(size)) for size in chunks)
