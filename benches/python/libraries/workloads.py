"""Workloads, in the form that the native benchmarks read too."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from operator import index
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]
# A name, then whole numbers or one tuple of them.
Operation = tuple[Any, ...]

# Results of at least this many bytes come from memory and go to memory.
LARGE = 64_000_000


@dataclass(frozen=True)
class Workload:
    """A C-order source, and the operations that make the result from it."""

    name: str
    family: str
    dtype: np.dtype[Any]
    shape: Shape
    ops: tuple[Operation, ...]

    def source(self) -> Array:
        """Random items. Two bits of each byte are fixed so that every float is a normal number."""
        x = np.empty(self.shape, self.dtype)
        raw = x.reshape(-1).view(np.uint8)
        raw[:] = np.random.PCG64(0).random_raw(raw.size // 8 + 1).view(np.uint8)[: raw.size]
        raw &= 0xBF
        raw |= 0x20
        return x

    def spell(self, step: Callable[[str, Shape, Operation], str]) -> str:
        """An expression of `x`. `step` extends one, given its shape, by an operation."""
        code, shape = "x", self.shape
        for operation in self.ops:
            code, shape = step(code, shape, operation), shape_after(shape, operation)
        return code


def shape_after(shape: Shape, operation: Operation) -> Shape:
    sizes = list(shape)
    match operation:
        case ("permute", tuple(axes)):
            sizes = [shape[axis] for axis in axes]
        case ("reshape", tuple(new)):
            sizes = list(new)
        case ("tile" | "stretch", tuple(counts)):
            sizes = [size * count for size, count in pair_up(shape, counts)]
        case ("flip", int()):
            pass
        case ("subsample", int(axis), int(stride)):
            sizes[axis] = -(-shape[axis] // stride)
        case ("crop", int(axis), int(), int(keep)):
            sizes[axis] = keep
        case _:
            raise ValueError(f"{list(operation)} is no operation")
    return tuple(sizes)


def pair_up(shape: Shape, counts: Shape) -> list[tuple[int, int]]:
    """Each size with its count. The shorter list gains leading ones, as in `numpy.tile`."""
    extra = len(counts) - len(shape)
    return list(zip((1,) * extra + shape, (1,) * -extra + counts, strict=True))


def load(path: Path) -> list[Workload]:
    def operation(name: str, *arguments: Any) -> Operation:
        return (name, *(tuple(map(index, a)) if type(a) is list else index(a) for a in arguments))

    workloads = []
    for entry in json.loads(path.read_bytes()):
        name, dtype, shape = entry["name"], np.dtype(entry["dtype"]), tuple(entry["shape"])
        if "into" in entry or dtype.kind not in "iufc":
            raise ValueError(f"{name}: the peers can only make a new array of numbers")
        ops = tuple(operation(*call) for call in entry["ops"])
        workloads.append(Workload(name, entry["family"], dtype, shape, ops))
    return workloads
