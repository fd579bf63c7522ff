"""Running a chain with another library's operations, where our kernels cannot run it.

The core has checked every step. `Replay` turns each into a few simple ones, which a subclass gives
for its library.

Under a compiler a size may be a symbol, and the compiled graph is then good for any value of it. To
keep that so, sizes are read from the library's arrays and not from the chain. Where a step holds
only for the present size, `int(size)` tells the compiler.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._dtypes import Array
from ._native import Lazy


def resized(shape: Sequence[Any], axis: int, size: Any) -> list[Any]:
    return [*shape[:axis], size, *shape[axis + 1 :]]


class PatternSteps(NamedTuple):
    """A pattern as a reshape, a permutation, a broadcast and a reshape. None skips that step."""

    split: list[int] | None
    order: list[int] | None
    repeated: list[int] | None
    merged: list[int] | None


def pattern_steps(
    shape: Sequence[int], inputs: list[list[tuple[int, bool]]], outputs: list[list[int]]
) -> PatternSteps:
    """The steps of a pattern, from the core's description of it.

    A factor is one name or number of the pattern. `inputs` has the factors of each input axis: the
    size, and whether it follows from the size of the axis. `outputs` has those of each output axis:
    the place of a factor among all the inputs' factors, or `-1 - size` for a new one.
    """
    sizes = []
    for whole, factors in zip(shape, inputs, strict=True):
        given = math.prod([size for size, is_inferred in factors if not is_inferred])
        sizes += [whole // given if is_inferred else size for size, is_inferred in factors]
    split, order, merged = list(sizes), [], []
    for group in outputs:
        merged.append(1)
        for place in group:
            if place < 0:
                sizes.append(-1 - place)
                split.append(1)
            order.append(place if place >= 0 else len(sizes) - 1)
            merged[-1] *= sizes[order[-1]]
    repeated = [sizes[place] for place in order]
    return PatternSteps(
        None if split == list(shape) else split,
        None if order == sorted(order) else order,
        None if split == sizes else repeated,
        None if merged == repeated else merged,
    )


class Replay(ABC):
    """A subclass gives the public methods. Their axes are never negative, and a list of counts,
    factors or sizes has an entry for each axis.
    """

    @abstractmethod
    def source(self, array: Any) -> Any: ...

    @abstractmethod
    def index(self, x: Any, key: Sequence[Any]) -> Any:
        """`x[key]`, where the key has integers, None and slices that go forwards."""

    def flip(self, x: Any, axes: Sequence[int]) -> Any:
        return x[tuple(slice(None, None, -1 if axis in axes else None) for axis in range(x.ndim))]

    @abstractmethod
    def permute(self, x: Any, axes: Sequence[int]) -> Any: ...

    @abstractmethod
    def reshape(self, x: Any, shape: Sequence[int]) -> Any: ...

    @abstractmethod
    def broadcast(self, x: Any, shape: Sequence[int]) -> Any: ...

    @abstractmethod
    def tile(self, x: Any, counts: Sequence[int]) -> Any: ...

    @abstractmethod
    def stretch(self, x: Any, factors: Sequence[int]) -> Any: ...

    @abstractmethod
    def take(self, x: Any, indices: Any, axis: int) -> Any:
        """The indices have one axis, and none is negative."""

    @abstractmethod
    def concatenate(self, parts: Sequence[Any], axis: int) -> Any: ...

    @abstractmethod
    def border(self, x: Any, axis: int, width: int, item: Any) -> Any:
        """An array full of `item`, shaped as `x` but for its `width` along `axis`."""

    @abstractmethod
    def astype(self, x: Any, z: Lazy, scale: Any, bias: Any, saturate: bool) -> Any:
        """`x` with the dtype of `z`."""

    def run(self, whole: Lazy) -> Any:
        """The result of a chain. It does not recurse, since a chain can be very long."""
        results: dict[int, Any] = {}
        waiting = [whole]
        while waiting:
            z = waiting[-1]
            inputs = z._inputs
            if not isinstance(inputs[0], Lazy):
                results[id(waiting.pop())] = self.source(inputs[0])
            elif missing := [earlier for earlier in inputs if id(earlier) not in results]:
                waiting += missing
            elif id(waiting.pop()) not in results:
                name, *arguments = z._link
                arrays = [results[id(earlier)] for earlier in inputs]
                x = arrays if name in ("stack", "concatenate") else arrays[0]
                results[id(z)] = getattr(self, f"_{name}")(z, x, *arguments)
        return results[id(whole)]

    # Each of the rest is a link of a chain. It gets its `Lazy`, its input and its arguments.

    def _stack(self, z: Lazy, parts: list[Any], axis: int) -> Any:
        key = [*[slice(None)] * axis, None]
        return self.concatenate([self.index(part, key) for part in parts], axis)

    def _concatenate(self, z: Lazy, parts: list[Any], axis: int) -> Any:
        return self.concatenate(parts, axis)

    def _astype(self, z: Lazy, x: Any, scale: Any, bias: Any, saturate: bool) -> Any:
        pairs = zip((scale, bias), z._operands or (None, None), strict=True)
        scale, bias = (factor if tensor is None else tensor for factor, tensor in pairs)
        return self.astype(x, z, scale, bias, saturate)

    def _slice(self, z: Lazy, x: Any, key: list[Any]) -> Any:
        if ... in key:
            at, named = key.index(...), len(key) - 1 - key.count(None)
            key[at : at + 1] = [slice(None)] * (x.ndim - named)
        old_axis, new_axis, flipped = 0, 0, []
        for nth, entry in enumerate(key):
            step = (entry.step or 1) if isinstance(entry, slice) else 1
            if entry == slice(None, None, -1):
                key[nth] = slice(None)
            elif not 0 < step < 1 << 31:
                # The same indices, as a forward slice whose step no library overflows on.
                kept = range(int(x.shape[old_axis]))[entry][:: 1 if step > 0 else -1]
                key[nth] = (
                    slice(kept[0], kept[-1] + 1, min(kept.step, kept[-1] + 1)) if kept else slice(0)
                )
            if step < 0:
                flipped.append(new_axis)
            old_axis += entry is not None
            new_axis += not isinstance(entry, int)
        x = self.index(x, key)
        return self.flip(x, flipped) if flipped else x

    def _flip(self, z: Lazy, x: Any, axis: int) -> Any:
        return self.flip(x, [axis % x.ndim])

    def _permute(self, z: Lazy, x: Any, axes: list[int]) -> Any:
        return self.permute(x, [axis % x.ndim for axis in axes])

    def _reshape(self, z: Lazy, x: Any, shape: list[int]) -> Any:
        if -1 not in shape:
            _fixed(x.shape)
            return self.reshape(x, shape)
        rest = math.prod(x.shape) // -math.prod(shape)
        return self.reshape(x, resized(shape, shape.index(-1), rest))

    def _tile(self, z: Lazy, x: Any, counts: list[int]) -> Any:
        if len(counts) > x.ndim:
            x = self.index(x, [None] * (len(counts) - x.ndim))
        return self.tile(x, [1] * (x.ndim - len(counts)) + counts)

    def _stretch(self, z: Lazy, x: Any, factors: list[int]) -> Any:
        return self.stretch(x, factors)

    def _rebin(self, z: Lazy, x: Any, shape: list[int]) -> Any:
        sizes = list(zip(_fixed(x.shape), shape, strict=True))
        key = [slice(None, None, max(1, old // new)) if new else slice(0) for old, new in sizes]
        return self.stretch(self.index(x, key), [max(1, new // (old or 1)) for old, new in sizes])

    def _pattern(self, z: Lazy, x: Any, inputs: Any, outputs: Any) -> Any:
        split, order, repeated, merged = pattern_steps(x.shape, inputs, outputs)
        x = x if split is None else self.reshape(x, split)
        x = x if order is None else self.permute(x, order)
        x = x if repeated is None else self.broadcast(x, repeated)
        return x if merged is None else self.reshape(x, merged)

    def _roll(self, z: Lazy, x: Any, shifts: list[int], axes: list[int] | None) -> Any:
        if axes is None:
            return self.reshape(self._roll(z, self._flat(x), shifts, [0]), x.shape)
        for shift, axis in zip(
            *(it.tolist() for it in np.broadcast_arrays(shifts, axes)), strict=True
        ):
            axis %= x.ndim
            if x.shape[axis] and (cut := -shift % x.shape[axis]):
                halves = (slice(cut, None), slice(cut))
                x = self.concatenate([self._along(x, axis, half) for half in halves], axis)
        return x

    def _pad(self, z: Lazy, x: Any, widths: list[tuple[int, int]], mode: Any, item: bytes) -> Any:
        dtype = z._numpy_dtype
        constant = np.frombuffer(item, dtype).reshape(()) if item else np.zeros((), dtype)
        for axis, (before, after) in enumerate(widths):
            if not before and not after:
                continue
            if mode == "constant":
                items = (
                    [constant] * 2 if z._operands is None else z._operands.expand(x.ndim, 2)[axis]
                )
                sides = [
                    self.border(x, axis, before, items[0]),
                    self.border(x, axis, after, items[1]),
                ]
            else:
                size = int(x.shape[axis])
                places = _native.pad(np.arange(size), (before, after), mode)
                sides = [
                    self.take(x, it, axis) for it in (places[:before], places[before + size :])
                ]
            x = self.concatenate([sides[0], x, sides[1]], axis)
        return x

    def _take(self, z: Lazy, x: Any, indices: Any, axis: int | None) -> Any:
        x, axis = (self._flat(x), 0) if axis is None else (x, axis)
        if z._operands is not None:
            indices = z._operands.reshape(-1).long()
        elif indices.min(initial=0) < 0:
            int(x.shape[axis])  # A negative index fixes the size.
        else:
            return self.take(x, indices, axis)
        return self.take(x, indices + (indices < 0) * x.shape[axis], axis)

    def _repeat(self, z: Lazy, x: Any, counts: Array, axis: int | None) -> Any:
        x, axis = (self._flat(x), 0) if axis is None else (x, axis)
        if len(counts) == 1:
            return self.stretch(x, resized([1] * x.ndim, axis, int(counts[0])))
        return self.take(x, _native.repeat(np.arange(int(x.shape[axis])), counts), axis)

    def _view(self, z: Lazy, x: Any, shape: list[int], steps: list[int], base: int) -> Any:
        """Any other operation of a view, as a layout over the C-order positions of `x`.

        An axis of the result that walks one axis of `x` alone is a slice. The others, such as
        those of windows or a diagonal, are taken together from the axes that they walk.
        """
        old = _fixed(x.shape)
        if 0 in shape:
            return self.reshape(self.index(self._flat(x), [slice(0)]), shape)
        # `moves[new, old]` is how far one step along a new axis moves along an old one.
        start = np.array(np.unravel_index(base, old), int)
        moves = np.array([np.unravel_index(base + step, old) for step in steps], int)
        moves = moves.reshape(len(shape), len(old)) - start
        walks = moves != 0
        is_shared = (walks.sum(0) > 1) | walks[walks.sum(1) > 1].any(0)

        # First, each old axis that at most one new axis walks is sliced or indexed.
        key: list[Any] = [
            slice(None) if shared else at
            for shared, at in zip(is_shared, start.tolist(), strict=True)
        ]
        places = []
        for axis, place in np.argwhere((walks & ~is_shared).T).tolist():
            step = int(moves[place, axis])
            stop = key[axis] + step * shape[place]
            key[axis] = slice(key[axis], stop if stop >= 0 else None, step)
            places.append(place)
        last = is_shared[[not isinstance(entry, int) for entry in key]]
        x = self._slice(z, x, key)

        # Then the other old axes are merged into one, from which the items are taken.
        if is_shared.any():
            together = np.flatnonzero(walks[:, is_shared].any(1)).tolist()
            sizes, kept = [shape[place] for place in together], [shape[place] for place in places]
            offsets = moves[together][:, is_shared].T @ np.indices(sizes).reshape(len(sizes), -1)
            walked = np.array(old)[is_shared]
            indices = np.ravel_multi_index(tuple(offsets + start[is_shared, None]), tuple(walked))
            x = self.permute(x, np.argsort(last, kind="stable").tolist())
            x = self.take(self.reshape(x, [*kept, int(walked.prod())]), indices, len(kept))
            x, places = self.reshape(x, kept + sizes), places + together

        # Last, the new axes that walk nothing are added, and all are put in their order.
        missing = [place for place in range(len(shape)) if place not in places]
        x = self.index(x, [None] * len(missing))
        x = self.permute(x, np.argsort(missing + places).tolist())
        return x if list(x.shape) == shape else self.broadcast(x, shape)

    def _flat(self, x: Any) -> Any:
        return x if x.ndim == 1 else self.reshape(x, [math.prod(x.shape)])

    def _along(self, x: Any, axis: int, entry: slice) -> Any:
        return self.index(x, [*[slice(None)] * axis, entry])


def _fixed(shape: Sequence[Any]) -> list[int]:
    return [int(size) for size in shape]
