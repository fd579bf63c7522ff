"""What `convert` knows of an object, whichever library it is from."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .attributes import json_text

# A start, a stop and a step for each axis.
Key = list[tuple[int, int, int]]


@dataclass
class Request:
    """What a conversion wants of its sources."""

    # Whether the target can say what its numbers mean.
    keeps_attributes: bool
    # Whether the stored numbers are wanted, in place of the values.
    is_unscaled: bool
    # The bytes that may still be read ahead, as text and dates are.
    room: int
    # The most items to ask at once of a library that makes wider copies as it decodes them.
    most_items: int


@dataclass(eq=False)
class Source:
    """An array as a file would hold it: stored numbers, and attributes that say what they mean."""

    get: Callable[[Any], Any]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    chunks: tuple[int, ...] | None = None
    shards: tuple[int, ...] | None = None
    dimensions: tuple[str | None, ...] | None = None
    attributes: dict[str, Any] = field(default_factory=dict)
    # What a chunk that is not stored consists of.
    fill: Any = None
    # What stands for a gap.
    marker: Any = None
    # Whether its user sees a mask, and never the marker.
    has_mask: bool = False
    is_text: bool = False
    loaded_bytes: int = 0
    zarr_version: int | None = None
    attribute_text: str | None = None
    # A slice of more items is read in pieces.
    most_items: int | None = None

    def __post_init__(self) -> None:
        self.shape = tuple(map(operator.index, self.shape))
        if (names := _enumeration(self.dtype)) is not None:
            self._add_names(names)
        if self.dtype.metadata and not self.dtype.fields:
            self.dtype = np.dtype(self.dtype.str)
        stated = item(self.attributes.get("_FillValue"), self.dtype)
        if stated is not None:
            del self.attributes["_FillValue"]
            self.marker = stated if self.marker is None else self.marker

    def _add_names(self, names: dict[str, Any]) -> None:
        """Keeps the names of an enumeration as a file's are kept: as CF's flags if those can."""
        are_words = not self.dtype.fields and all(it.split() == [it] for it in names)
        if are_words and not self.attributes.keys() & {"flag_values", "flag_meanings"}:
            self.attributes |= {"flag_values": [*names.values()], "flag_meanings": " ".join(names)}
        else:
            self.attributes.setdefault("enumeration", names)

    @property
    def fill_bytes(self) -> bytes | None:
        return self._bytes(self.fill)

    @property
    def marker_bytes(self) -> bytes | None:
        return self._bytes(self.marker)

    def _bytes(self, value: Any) -> bytes | None:
        found = item(value, self.dtype)
        return None if found is None else found.tobytes()

    def settle(self, request: Request) -> None:
        """Fixes its attributes, once nothing more will change them."""
        self.attribute_text = json_text(self.attributes, request.keeps_attributes)

    def hold(self, items: NDArray[Any], request: Request) -> None:
        """Has it give these items, which have been read ahead."""
        self.get, self.dtype, self.loaded_bytes = items.__getitem__, items.dtype, items.nbytes
        request.room -= items.nbytes

    def corner(self) -> NDArray[Any]:
        """Its first item, or none if it is empty."""
        return np.asarray(self.get(subscript([(0, min(size, 1), 1) for size in self.shape])))

    def read(self, key: Key) -> NDArray[np.uint8]:
        """The bytes of a slice, in C order."""
        if self.most_items is None or math.prod(shape_of(key)) <= self.most_items:
            return self._read_piece(key)
        whole = np.empty(shape_of(key), f"V{self.dtype.itemsize}")
        pending = [(key, whole)]
        while pending:
            piece, place = pending.pop()
            cut = self._cut(piece) if place.size > self.most_items else None
            if cut is None:
                place[...] = self._read_piece(piece).view(whole.dtype).reshape(place.shape)
                continue
            axis, count = cut
            start, stop, step = piece[axis]
            halves = (start, start + count * step, step), (start + count * step, stop, step)
            for half, its_place in zip(halves, np.split(place, [count], axis), strict=True):
                pending.append(([*piece[:axis], half, *piece[axis + 1 :]], its_place))
        return whole.reshape(-1).view(np.uint8)

    def _cut(self, key: Key) -> tuple[int, int] | None:
        """An axis that crosses an edge between chunks, and how many indices come before that."""
        for axis, (start, stop, step) in enumerate(key):
            size = max(self.chunks[axis], 1) if self.chunks else 1
            first, last = start // size, range(start, stop, step)[-1] // size
            if first < last:
                return axis, len(range(start, (first + last + 1) // 2 * size, step))
        return None

    def _read_piece(self, key: Key) -> NDArray[np.uint8]:
        part = np.asarray(self.get(subscript(key)))
        if part.shape != shape_of(key):
            raise ValueError(f"convert: a slice has shape {part.shape}, not {shape_of(key)}")
        # A string by itself is no longer than its letters.
        is_short = not key and part.dtype.kind in "SU" and np.can_cast(part.dtype, self.dtype)
        if not (is_short or np.can_cast(part.dtype, self.dtype, "equiv")):
            raise TypeError(f"convert: a slice has dtype {part.dtype}, not {self.dtype}")
        # As plain bytes, records keep their padding.
        items = part.astype(self.dtype, copy=False).view(f"V{self.dtype.itemsize}")
        return np.ascontiguousarray(items).reshape(-1).view(np.uint8)


@dataclass
class Contents:
    """All that one object holds."""

    # Each by its full name, or else why it cannot be read.
    arrays: dict[str, Source | str] = field(default_factory=dict)
    # The full name of each, and its attributes as JSON.
    groups: list[tuple[str, str | None]] = field(default_factory=list)
    # Whether the object is its first array, which the others only label.
    is_array: bool = False
    # Whether those others are then left out of the result.
    is_taken_out: bool = False
    zarr_version: int | None = None
    is_consolidated: bool = False

    @classmethod
    def of_one(cls, source: Source) -> "Contents":
        return cls({"": source}, is_array=True, is_taken_out=True, zarr_version=source.zarr_version)

    def add(self, name: str, describe: Callable[..., Source], *arguments: Any) -> None:
        """An array that we cannot describe stands in the way only if it is needed."""
        try:
            self.arrays[name] = describe(*arguments)
        except Unreadable as error:
            self.arrays[name] = error.cause

    def add_group(self, name: str, attributes: dict[str, Any], request: Request) -> None:
        self.groups.append((name, json_text(attributes, request.keeps_attributes)))


class Unreadable(TypeError):
    """An array's items cannot be had as plain bytes."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"convert: {cause}")
        self.cause = cause


def _enumeration(dtype: np.dtype[Any]) -> dict[str, Any] | None:
    """Each name that h5py notes in a dtype with its number, or each field that has such names."""
    dtype = dtype.base
    if dtype.names:
        fields = {name: _enumeration(dtype[name]) for name in dtype.names}
        return {name: it for name, it in fields.items() if it} or None
    members = dtype.metadata and dtype.metadata.get("enum")
    return {name: int(number) for name, number in members.items()} if members else None


def library(thing: Any) -> str:
    """The package that its class is from, or the class that it is derived from."""
    names = [kind.__module__.partition(".")[0] for kind in type(thing).__mro__]
    return next((it for it in names if it in ("h5py", "netCDF4", "xarray", "zarr")), names[0])


def within(group: str, name: str) -> str:
    return f"{group}/{name}" if group else name


def subscript(key: Key) -> Any:
    return (
        tuple(slice(start, stop, None if step == 1 else step) for start, stop, step in key) or ...
    )


def shape_of(key: Key) -> tuple[int, ...]:
    return tuple(len(range(*entry)) for entry in key)


def item(value: Any, dtype: np.dtype[Any]) -> NDArray[Any] | None:
    """`value` as one item of this type, if it is one. A float may be rounded."""
    if value is None or dtype.kind in "OT":
        return None
    try:
        with np.errstate(all="ignore"):
            given = np.asarray(value).reshape(())
            found = given.astype(dtype)
    except (TypeError, ValueError, OverflowError):
        return None
    if dtype.kind in "biu":
        return found if found.item() == given.item() else None
    if dtype.kind == "f" and given.dtype.kind == "f" and np.isinf(found) != np.isinf(given):
        return None
    return found


def with_stated_sign(dtype: np.dtype[Any], attributes: dict[str, Any]) -> np.dtype[Any]:
    """The type of integers whose attribute `_Unsigned` may contradict their own."""
    kind = {"true": "u", "false": "i"}.get(str(attributes.get("_Unsigned")).lower())
    return np.dtype(dtype.str.replace(dtype.kind, kind)) if kind and dtype.kind in "iu" else dtype
