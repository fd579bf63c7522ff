"""The operations of `convert`, as the steps that `convert/operations.rs` gives to a conversion.

A tuple calls the method of `Lazy` that has its name, so that alone reads its arguments. The call
comes while planning, on a stand-in with the shape of each array, or with just a named axis.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from .._native import Lazy, Pattern, new_source
from . import arguments

# Its kind, and then what that takes.
Step = tuple[Any, ...]
# Gives what an operation makes of a stand-in of this shape.
Method = Callable[[list[int]], Lazy]

# What only files have, and the argument of each.
_OF_FILES = {
    "select": "values",
    "sort": "axis",
    "wrap": "starts",
    "orient": "letters",
    "each": "globs",
    "stack": "axis",
    "concatenate": "axis",
}
_METHODS = {
    **{name: name for name in dir(Lazy) if name[0] != "_" and callable(getattr(Lazy, name))},
    **{"slice": "__getitem__", "pattern": "rearrange"},
}
# A tuple may give these by place, though the method takes some only by name.
_KEPT_ORDERS = [[0, 1], [0, -1], [-2, 1], [-2, -1]]
_LATER_PARAMETERS = {
    "astype": ("scale", "bias", "saturate", "axis"),
    "pad": ("mode", "constant_values"),
    "repeat": ("axis",),
    "roll": ("axis",),
    "take": ("axis",),
}
# These take a value for each axis, and so a dict for some.
_PER_AXIS = ("slice", "tile", "stretch", "rebin", "roll", "pad")


def steps(operations: Iterable[Any]) -> list[Step]:
    return [step for entry in operations for step in _steps(*_call(entry))]


def _call(entry: Any) -> tuple[str, list[Any], dict[str, Any]]:
    """The name of an operation, its arguments, and those that it has by name."""
    if isinstance(entry, str | Pattern):
        return ("unpack", [], {}) if entry == "unpack" else ("pattern", [entry], {})
    if not (isinstance(entry, tuple | list) and entry and isinstance(entry[0], str)):
        raise TypeError(
            "convert: an operation is a pattern, or a pair such as ('permute', (2, 0, 1)), "
            f"not {entry!r}"
        )
    name, *given = entry
    if name not in (known := {*_METHODS, *_OF_FILES, "unpack"}):
        raise ValueError(
            f"convert: an operation is one of {', '.join(sorted(known))}, not {name!r}"
        )
    named = given.pop() if len(given) > 1 and isinstance(given[-1], dict) else {}
    if later := _LATER_PARAMETERS.get(name):
        by_place = dict(zip(later, given[1:], strict=False))
        if not 0 < len(given) <= 1 + len(later) or by_place.keys() & named.keys():
            raise TypeError(f"convert: {name} takes one argument, and then {', '.join(later)}")
        given, named = given[:1], {k: v for k, v in (by_place | named).items() if v is not None}
    return name, given, named


def _steps(name: str, given: list[Any], named: dict[str, Any]) -> Iterator[Step]:
    first: Any = given[0] if given else None
    if name == "unpack":
        if given:
            raise TypeError("convert: unpack takes no argument")
        yield (name,)
    elif name in _OF_FILES and not (name == "select" and len(given) == 2):
        if len(given) != 1 or named:
            raise TypeError(f"convert: {name} takes {_OF_FILES[name]}")
        yield from _of_files(name, first)
    elif name == "roll" and "axis" not in named and np.ndim(first):
        # The command reads them as a shift for each axis, and NumPy as one of the flattened array.
        raise ValueError("roll: several shifts need their axes, as in ('roll', (1, 2), (0, 1))")
    elif name == "transpose" and all(type(it) is int for it in given) and given in _KEPT_ORDERS:
        raise ValueError(
            f"transpose: {tuple(given)} is ambiguous, since PyTorch swaps those axes and NumPy "
            "keeps their order; use ('swap_indices', 0, 1) or ('permute', (0, 1))"
        )
    elif name == "astype":
        yield _astype(first, named)
    elif name in ("permute", "transpose") and any(map(_is_name, axes := _axes_of(given))):
        yield "permute", ["..." if axis is ... else axis for axis in axes]
    elif name == "flip" and len(given) == 1 and not named:
        yield from (("along", name, [(axis, _method(name, 0))], None) for axis in _listed(first))
    else:
        constant = _constant(named) if name == "pad" else None
        if (along := _along_dimensions(name, given, named)) is not None:
            yield "along", name, along, constant
        else:
            yield "method", name, _method(name, *given, **named), constant


def _method(name: str, /, *given: Any, **named: Any) -> Method:
    def call(shape: list[int]) -> Lazy:
        result: Lazy = getattr(_stand_in(shape), _METHODS[name])(*given, **named)
        return result

    return call


def _stand_in(shape: Iterable[int]) -> Lazy:
    shape = list(shape)
    return new_source("convert", None, shape, [0] * len(shape), 1, (np.dtype("f8"), None))


def _along_dimensions(
    name: str, given: list[Any], named: dict[str, Any]
) -> list[tuple[Any, Method]] | None:
    """Each dimension that the operation names, with what it does to an array of just that."""
    first, axis = given[0] if given else None, named.get("axis")
    if name in _PER_AXIS and len(given) == 1 and isinstance(first, Mapping):
        if axis is not None:
            raise TypeError(f"{name}: a dict of values takes no axis")
        return [(key, _method(name, value, **named)) for key, value in first.items()]
    if name in ("crop", "subsample") and isinstance(first, str):
        return [(first, _method(name, 0, *given[1:], **named))]
    if name in ("take", "repeat") and isinstance(axis, str):
        return [(axis, _method(name, first, **(named | {"axis": 0})))]
    if name == "roll" and any(map(_is_name, axes := _listed(axis))):
        shifts = _listed(first)
        if len(shifts) not in (1, len(axes)):
            raise ValueError(f"roll: {len(shifts)} shifts do not fit {len(axes)} axes")
        pairs = zip(axes, shifts * len(axes), strict=False)
        return [(it, _method(name, shift, **(named | {"axis": 0}))) for it, shift in pairs]
    return None


def _constant(named: dict[str, Any]) -> str | None:
    """Takes out a single constant of `pad`, which is a value as a reader sees it."""
    value = named.get("constant_values")
    if value is None or np.ndim(value) or named.get("mode", "constant") != "constant":
        return None
    return arguments.constant(named.pop("constant_values"))


def _astype(dtype: Any, named: dict[str, Any]) -> Step:
    """The factors say all there is to know of the arrays' shapes, and a file has more types."""
    axis, factors = named.pop("axis", None), [named[it] for it in ("scale", "bias") if it in named]
    if axis is not None and not factors:
        raise TypeError("astype: an axis needs a scale or a bias that runs along it")
    shape = np.broadcast_shapes(*map(np.shape, factors))
    return "astype", dtype, _stand_in(shape).astype("f8", **named), axis


def _of_files(name: str, given: Any) -> Iterator[Step]:
    examples = {"select": "{'lat': slice(20, 80)}", "wrap": "{'lon': -180}"}
    if name in examples:
        if not isinstance(given, Mapping):
            raise TypeError(f"{name}: write a dict, as in ('{name}', {examples[name]})")
        for axis, value in given.items():
            yield name, axis, arguments.selection(value) if name == "select" else value
    elif name in ("sort", "each"):
        if name == "each" and not _listed(given):
            raise ValueError("each: the list of globs is empty")
        yield from ((name, it) for it in _listed(given))
    else:
        yield name, given


def _is_name(axis: Any) -> bool:
    return isinstance(axis, str) or axis is ...


def _listed(given: Any) -> list[Any]:
    is_one = isinstance(given, str) or getattr(given, "ndim", None) == 0
    return list(given) if isinstance(given, Iterable) and not is_one else [given]


def _axes_of(given: list[Any]) -> list[Any]:
    """From `f(2, 0, 1)` or `f((2, 0, 1))`."""
    return _listed(given[0]) if len(given) == 1 else given
