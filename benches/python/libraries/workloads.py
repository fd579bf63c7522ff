"""The two lists of workloads. The native benchmark reads the first too."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]
# A name, and then its arguments. Lists have become tuples.
Operation = tuple[Any, ...]
# Extends an expression, given its shape, by an operation.
Step = Callable[[str, Shape, Operation], str]

JOINS = ("stack", "concatenate")


def dtype_named(name: str) -> np.dtype[Any]:
    return np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)


@dataclass(frozen=True)
class Workload:
    """C-order sources, and the operations on each. With several, the last operation joins them."""

    name: str
    family: str
    dtype: np.dtype[Any]
    shape: Shape
    ops: tuple[Operation, ...]
    sources: int

    @property
    def converts(self) -> bool:
        return any(operation[0] == "astype" for operation in self.ops)

    def source(self) -> Any:
        """A random array, or a list of them. Floats lie between 0 and 1."""
        rng, shape = np.random.default_rng(0), (self.sources, *self.shape)
        if self.dtype.kind in "fc":
            part = np.empty(0, self.dtype).real.dtype
            count = np.prod(shape) * self.dtype.itemsize // part.itemsize
            items: Array = rng.random(count, np.float32).astype(part, copy=False)
        else:
            size = np.prod(shape) * self.dtype.itemsize
            items = rng.bit_generator.random_raw(size // 8 + 1).view(np.uint8)[:size]
        parts = items.view(self.dtype).reshape(shape)
        return [part.copy() for part in parts] if self.sources > 1 else parts[0]

    def arguments(self) -> dict[str, Any]:
        """The `indices` of a take, and the `scale`, `bias` and `dtype` of a conversion."""
        names: dict[str, Any] = {}
        shape = self.shape
        for operation in self.ops:
            match operation:
                case ("take", axis, count):
                    names["indices"] = np.random.default_rng(0).permutation(shape[axis])[:count]
                case ("astype", _, {"axis": axis} as settings):
                    along = (-1,) + (1,) * (len(shape) - 1 - axis)
                    for name in ("scale", "bias"):
                        names[name] = np.array(settings[name], np.float32).reshape(along)
                case ("astype", _, settings):
                    names |= {"scale": settings["scale"], "bias": settings["bias"]}
            if operation[0] == "astype":
                names["dtype"] = dtype_named(operation[1])
            shape = shape_after(shape, operation)
        return names

    def with_conversion_first(self) -> Self:
        """The same job with its conversion at the front, if that needs no more than moving it."""
        moves = all(op[0] != "pad" and "axis" not in settings_of(op) for op in self.ops)
        ops = sorted(self.ops, key=lambda operation: not (moves and operation[0] == "astype"))
        return replace(self, ops=tuple(ops))

    def spell(self, step: Step, start: str = "x") -> str:
        """An expression of the source `x`."""
        code, shape = start, self.shape
        for operation in self.ops:
            if operation[0] in JOINS:
                code = "x" if code == start else f"[{code} for x in x]"
            code, shape = step(code, shape, operation), shape_after(shape, operation)
        return code


def settings_of(operation: Operation) -> dict[str, Any]:
    """The factors of a conversion, and whether it saturates."""
    return operation[2] if operation[0] == "astype" and len(operation) > 2 else {}


def shape_after(shape: Shape, operation: Operation) -> Shape:
    """A join comes last, so nothing needs the shape after it."""
    sizes = list(shape)
    match operation:
        case ("permute", axes):
            sizes = [shape[axis] for axis in axes]
        case ("reshape", new):
            sizes = list(new)
        case ("tile" | "stretch", counts):
            sizes = [size * count for size, count in pair_up(shape, counts)]
        case ("subsample", axis, stride):
            sizes[axis] = -(-shape[axis] // stride)
        case ("crop", axis, _, count) | ("take", axis, count):
            sizes[axis] = count
        case ("pad", widths, _):
            sizes = [size + sum(pair) for size, pair in zip(shape, widths, strict=True)]
        case ("flip" | "roll" | "astype" | "stack" | "concatenate", *_):
            pass
        case _:
            raise ValueError(f"{list(operation)} is no operation")
    return tuple(sizes)


def pair_up(shape: Shape, counts: Shape) -> list[tuple[int, int]]:
    """Each size with its count. The shorter list gains leading ones, as in `numpy.tile`."""
    extra = len(counts) - len(shape)
    return list(zip((1,) * extra + shape, (1,) * -extra + counts, strict=True))


def load(path: Path) -> list[Workload]:
    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    return [
        Workload(
            entry["name"],
            entry["family"],
            dtype_named(entry["dtype"]),
            frozen(entry["shape"]),
            frozen(entry["ops"]),
            entry.get("sources", 1),
        )
        for entry in json.loads(path.read_bytes())
    ]
