"""A mask, as the marker that a file would have in its place."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .model import Request, Source, Unreadable, item

_ITEMS_AT_ONCE = 1 << 15


def runs(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """All the items in C order, in flat pieces that are small enough to compute with."""
    for start in range(0, array.size, _ITEMS_AT_ONCE):
        span = slice(start, start + _ITEMS_AT_ONCE)
        yield array.reshape(-1)[span] if array.flags.c_contiguous else array.flat[span]


def mark_masked(source: Source, array: Any, request: Request) -> Source:
    """Has the slices of `source`, which are those of `array`, hold a gap for each masked item."""
    get, dtype = source.get, source.dtype
    ignores_mask = request.is_unscaled and not request.keeps_attributes
    # A Dask array has a sample of what its chunks are.
    sample = getattr(array, "_meta", array)
    is_masked = isinstance(sample, np.ma.MaskedArray) and (sample is not array or _has_gap(array))
    if is_masked and not ignores_mask:
        if dtype.kind in "iuf" and source.marker is None:
            source.marker = _free_marker(sample)
        elif dtype.kind not in "iufcmM" and sample is array:
            raise _no_gaps(dtype)
        source.has_mask, source.most_items = dtype.kind in "iu", request.most_items
    # A marker that the array states itself is a gap, masked or not.
    must_be_free = is_masked and not hasattr(array, "attrs")
    gap = source.marker
    if gap is None:
        gap = {"f": np.nan, "c": np.nan, "m": "NaT", "M": "NaT"}.get(dtype.kind)

    def get_marked(key: Any) -> Any:
        part = get(key)
        part = part.compute() if hasattr(part, "__dask_graph__") else part
        if hasattr(part, "unmasked"):
            raise TypeError(f"convert: a {type(part).__name__} has its own mask: use numpy.ma")
        if not isinstance(part, np.ma.MaskedArray) or ignores_mask:
            return part
        if must_be_free and source.marker is not None and _holds(part, source.marker):
            raise ValueError(
                f"convert: {source.marker} is to mark the masked items, but is a value too: give "
                "the array another fill_value"
            )
        if not _has_gap(part):
            return part
        if gap is None:
            raise _no_gaps(dtype)
        return np.where(np.ma.getmaskarray(part), np.asarray(gap, dtype), part.data)

    source.get = get_marked
    return source


def _no_gaps(dtype: np.dtype[Any]) -> Unreadable:
    return Unreadable(f"it has masked items, for which {dtype} has no marker: fill them")


def _has_gap(array: Any) -> bool:
    mask = np.asarray(np.ma.getmask(array))
    # The mask of records has a flag for each field.
    return bool((mask.ravel().view(bool) if mask.dtype.names else mask).any())


def _holds(array: Any, marker: NDArray[Any]) -> bool:
    """Whether an item that is not masked has this value."""
    mask = np.broadcast_to(np.ma.getmask(array), array.shape)
    pieces = zip(runs(array.data), runs(mask), strict=True)
    return any(((items == marker) & ~is_masked).any() for items, is_masked in pieces)


def _free_marker(array: Any) -> NDArray[Any]:
    """A number that no value has: its user's `fill_value`, or else an end of its type."""
    dtype, usual = array.dtype, np.ma.default_fill_value(array)
    # NumPy's own is 999999 or 1e20, cut down to the type.
    with np.errstate(all="ignore"):
        is_chosen = array.fill_value not in (usual, np.asarray(usual).astype(dtype))
    choices = [array.fill_value] if is_chosen else []
    if dtype.kind == "f":
        choices.append(np.nan)
    else:
        limits = np.iinfo(dtype)
        for inwards in range(8):
            ends = [limits.min + inwards, limits.max - inwards]
            choices += ends if dtype.kind == "i" else ends[::-1]
    for choice in choices:
        marker = item(choice, dtype)
        if marker is not None and not _holds(array, marker):
            return marker
    raise Unreadable("its values leave none free to mark the masked items: give it a fill_value")
