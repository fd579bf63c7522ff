"""A chain on a labelled array. Each step does to the coordinates what it does to the items."""

import operator
import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xarray

from . import _native, _packing
from ._coordinates import extended, refuse_other_coordinates
from ._kinds import is_labelled
from ._native import Lazy

# What an array's encoding says about its old shape.
_STORAGE = {"chunks", "chunksizes", "contiguous", "original_shape", "preferred_chunks", "shards"}

_NO_CONSTANT: Any = object()


@dataclass(frozen=True, eq=False, repr=False)
class LabelledLazy:
    """What `restride.lazy` gives for xarray's arrays: a `Lazy` whose axes have names and labels.

    It has those methods of `Lazy` that labels can follow. A name works wherever a number does.
    """

    _values: Lazy
    dims: tuple[Hashable, ...]
    _coordinates: Any  # A `Dataset` that holds nothing else.
    name: Hashable
    attrs: dict[Hashable, Any]
    _encoding: dict[Hashable, Any]
    _is_variable: bool

    @classmethod
    def of(cls, x: Any, values: Lazy) -> Self:
        """`values` with the labels of `x`, a `DataArray` or a `Variable`."""
        if len(set(x.dims)) < x.ndim:
            raise ValueError(f"the dimensions {x.dims} repeat a name; rename one, or pass x.data")
        encoding = {key: value for key, value in x.encoding.items() if key not in _STORAGE}
        if isinstance(x, xarray.Variable):
            return cls(values, x.dims, xarray.Dataset(), None, dict(x.attrs), encoding, True)
        return cls(values, x.dims, x.coords.to_dataset(), x.name, dict(x.attrs), encoding, False)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._values.shape

    @property
    def ndim(self) -> int:
        return self._values.ndim

    @property
    def size(self) -> int:
        return self._values.size

    @property
    def dtype(self) -> Any:
        return self._values.dtype

    def __len__(self) -> int:
        return len(self._values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self._values.__array__(dtype, copy)

    def __repr__(self) -> str:
        sizes = dict(zip(self.dims, self.shape, strict=True))
        return f"<restride.LabelledLazy sizes={sizes} dtype={self.dtype}>"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(Lazy, name):
            raise AttributeError(f"a LabelledLazy has no attribute {name!r}")

        def refuse(*arguments: Any, **keywords: Any) -> None:
            raise self._cannot_follow(name, "make new axes")

        return refuse

    def __getitem__(self, key: Any) -> Self:
        """As for a `Lazy`, or by a dict from dimensions to indices and slices."""
        if isinstance(key, Mapping):
            key = tuple(self._per_axis("slice", key, [slice(None)] * self.ndim))
        values, entries = self._values[key], list(key) if isinstance(key, tuple) else [key]
        if any(entry is None for entry in entries):
            raise self._cannot_follow("slice", "make new axes")
        at = next((nth for nth, entry in enumerate(entries) if entry is ...), len(entries))
        entries[at : at + 1] = [slice(None)] * (self.ndim - len(entries) + (at < len(entries)))
        chosen = {
            dim: entry if isinstance(entry, slice) else operator.index(entry)
            for dim, entry in zip(self.dims, entries, strict=True)
        }
        return self._picked(values, chosen)

    def flip(self, axis: Any) -> Self:
        return self[{self._axis("flip", axis): slice(None, None, -1)}]

    def crop(self, axis: Any, skip: int, keep: int) -> Self:
        axis = self._axis("crop", axis)
        return self._along(self._values.crop(axis, skip, keep), axis, lambda it: it[skip:][:keep])

    def subsample(self, axis: Any, stride: int) -> Self:
        axis = self._axis("subsample", axis)
        return self._along(self._values.subsample(axis, stride), axis, lambda it: it[::stride])

    def select(self, axes: Any, indices: Any) -> Self:
        axes = self._axes("select", axes)
        pairs = zip(axes, np.atleast_1d(indices).tolist(), strict=False)
        values = self._values.select(axes, indices)
        return self._picked(values, {self.dims[axis]: index for axis, index in pairs})

    def remove_axis(self, axis: Any) -> Self:
        axis = self._axis("remove_axis", axis)
        return self._picked(self._values.remove_axis(axis), {self.dims[axis]: 0})

    def permute(self, *axes: Any) -> Self:
        return self._in_order(axes[0] if len(axes) == 1 else axes)

    def transpose(self, *axes: Any) -> Self:
        return self.permute(*axes) if axes else self._in_order(None)

    def _in_order(self, axes: Any) -> Self:
        """The axes in this order, in which `...` stands for the others. None reverses them."""
        given = list(reversed(self.dims)) if axes is None else self._listed(axes)
        named = [self._axis("transpose", axis) for axis in given if axis is not ...]
        if len(named) < len(given):
            at = next(nth for nth, axis in enumerate(given) if axis is ...)
            named[at:at] = [axis for axis in range(self.ndim) if axis not in named]
        values, dims = self._values.permute(named), tuple(self.dims[axis] for axis in named)
        coordinates = self._coordinates.transpose(*dims, missing_dims="ignore")
        return replace(self, _values=values, dims=dims, _coordinates=coordinates)

    def swap_indices(self, first: Any, second: Any, count: int = 1) -> Self:
        axes = self._axes("swap_indices", (first, second))
        return self._reordered(lambda it: it.swap_indices(axes[0], axes[1], count))

    def flip_indices(self, first: Any, last: Any) -> Self:
        axes = self._axes("flip_indices", (first, last))
        return self._reordered(lambda it: it.flip_indices(axes[0], axes[1]))

    def rearrange(self, /, pattern: Any, *, sizes: Any = None, **named_sizes: Any) -> Self:
        """Only a pattern that reorders the axes. A dimension's name must be in its own place."""
        pattern = _native.Pattern(pattern, sizes, **named_sizes)
        _, inputs, outputs = self._values.rearrange(pattern)._link
        order = [place for group in outputs for place in group]
        is_one_each = all(len(group) == 1 for group in inputs + outputs)
        if not is_one_each or sorted(order) != list(range(self.ndim)):
            raise self._cannot_follow("rearrange", "split, merge, add or remove axes")
        words = re.findall(r"\.\.\.|…|[^\W\d]\w*", str(pattern).partition("->")[0])
        rest = next((nth for nth, word in enumerate(words) if not word.isidentifier()), len(words))
        for nth, word in enumerate(words):
            if word in self.dims and word != self.dims[nth if nth < rest else nth - len(words)]:
                raise ValueError(
                    f"rearrange: the pattern has {word!r} in another place than the dimensions "
                    f"{self.dims}; write it in their order"
                )
        return self._in_order(order)

    def tile(self, reps: Any) -> Self:
        values = self._values.tile(self._per_axis("tile", reps, [1] * self.ndim))
        if values.ndim > self.ndim:
            raise self._cannot_follow("tile", "make new axes")
        return self._resized(values, lambda it, axis: it.tile(values.shape[axis] // len(it)))

    def stretch(self, factors: Any) -> Self:
        values = self._values.stretch(self._per_axis("stretch", factors, [1] * self.ndim))
        return self._resized(values, lambda it, axis: it.stretch(values.shape[axis] // len(it)))

    def rebin(self, shape: Any) -> Self:
        values = self._values.rebin(self._per_axis("rebin", shape, list(self.shape)))
        return self._resized(values, lambda it, axis: it.rebin(values.shape[axis]))

    def repeat(self, /, repeats: Any, axis: Any = None, **sizes: Any) -> Self:
        if isinstance(repeats, str | _native.Pattern):
            return self.rearrange(repeats, **sizes, **({} if axis is None else {"axis": axis}))
        axis = self._axis_or_only("repeat", axis)
        if is_labelled(repeats):
            refuse_other_coordinates("repeat", "the array of counts", repeats, self._coordinates)
        values = self._values.repeat(repeats, axis=axis, **sizes)
        return self._along(values, axis, lambda it: it.repeat(repeats, axis=0))

    def roll(self, shift: Any, axis: Any = None) -> Self:
        """`shift` may also be a dict from dimensions to shifts."""
        if isinstance(shift, Mapping) and axis is None:
            shift, axis = list(shift.values()), list(shift)
        axes = [self._axis_or_only("roll", None)] if axis is None else self._axes("roll", axis)
        result = replace(self, _values=self._values.roll(shift, axes))
        for by, along in np.broadcast(*result._values._link[1:]):
            result = result._along(result._values, along, operator.methodcaller("roll", by))
        return result

    def take(self, indices: Any, axis: Any = None, *, mode: Any = "raise") -> Self:
        axis = self._axis_or_only("take", axis)
        values = self._values.take(indices, axis, mode=mode)
        if values.ndim > self.ndim:
            raise self._cannot_follow("take", "make new axes")
        return self._along(values, axis, lambda it: it.take(indices, 0, mode=mode))

    def pad(
        self,
        pad_width: Any,
        mode: Any = "constant",
        *,
        constant_values: Any = _NO_CONSTANT,
        reflect_type: Any = "even",
        fill: Any = None,
    ) -> Self:
        """A constant border continues the coordinates. Any other repeats them with the items."""
        if isinstance(pad_width, Mapping):
            pad_width = {self._axis("pad", axis): pair for axis, pair in pad_width.items()}
        if constant_values is _NO_CONSTANT:
            constant_values = (
                _packing.default_border(self.attrs) if mode == "constant" and fill is None else 0
            )
        values = self._values.pad(
            pad_width, mode, constant_values=constant_values, reflect_type=reflect_type, fill=fill
        )
        widths = self._values.pad(pad_width)._link[1]
        if mode == "constant":
            coordinates = extended(self._coordinates, dict(zip(self.dims, widths, strict=True)))
            return replace(self._with_new_values(values), _coordinates=coordinates)
        return self._resized(values, lambda it, axis: it.pad(widths[axis], mode))

    def astype(
        self, dtype: Any, *, scale: Any = None, bias: Any = None, saturate: bool = False
    ) -> Self:
        """A labelled factor goes by the name of its dimension."""
        plain = self._with_new_values(self._values)
        conversion = _packing.Conversion(dtype, self._factor(scale), self._factor(bias), saturate)
        values, attrs = _packing.converted(plain._values, plain.attrs, conversion)
        return replace(plain, _values=values, attrs=attrs)

    def _factor(self, factor: Any) -> Any:
        if not is_labelled(factor):
            return factor
        refuse_other_coordinates("astype", "a factor", factor, self._coordinates)
        return getattr(factor, "variable", factor).set_dims(self.dims).data

    def _with_new_values(self, values: Lazy) -> Self:
        """The encoding says how to store the old values, and would pack new ones wrongly."""
        attrs = _packing.without_encoding(self.attrs, self._encoding)
        return replace(self, _values=values, attrs=attrs, _encoding={})

    def _axis(self, function: str, axis: Any) -> int:
        """The number of an axis, from its name or its number."""
        if hasattr(axis, "__index__"):
            return int(np.lib.array_utils.normalize_axis_index(axis, self.ndim, function))
        if axis not in self.dims:
            raise ValueError(f"{function}: {axis!r} is none of the dimensions {self.dims}")
        return self.dims.index(axis)

    def _axis_or_only(self, function: str, axis: Any) -> int:
        if axis is None and self.ndim != 1:
            raise ValueError(
                f"{function}: with no axis the array is flattened, which its dimensions "
                f"{self.dims} cannot follow; give an axis, or pass x.data"
            )
        return self._axis(function, 0 if axis is None else axis)

    def _axes(self, function: str, axes: Any) -> list[int]:
        return [self._axis(function, axis) for axis in self._listed(axes)]

    @staticmethod
    def _listed(axes: Any) -> list[Any]:
        return list(axes) if isinstance(axes, Iterable) and not isinstance(axes, str) else [axes]

    def _per_axis(self, function: str, given: Any, defaults: list[Any]) -> Any:
        """An argument that has an entry for each axis, and may be a dict of only some."""
        if not isinstance(given, Mapping):
            return given
        entries = {self._axis(function, axis): entry for axis, entry in given.items()}
        return [entries.get(axis, default) for axis, default in enumerate(defaults)]

    def _picked(self, values: Lazy, chosen: dict[Hashable, Any]) -> Self:
        """`values`, with the labels at the `chosen` indices. One integer removes its dimension."""
        dims = tuple(dim for dim in self.dims if not isinstance(chosen.get(dim), int))
        coordinates = self._coordinates.isel(chosen, missing_dims="ignore")
        return replace(self, _values=values, dims=dims, _coordinates=coordinates)

    def _along(self, values: Lazy, axis: int, step: Callable[[Lazy], Lazy]) -> Self:
        """`values`, which `step` made along one axis. The same step on its indices tells how."""
        dim = self.dims[axis]
        if dim not in self._coordinates.dims and values.ndim == self.ndim:
            return replace(self, _values=values)
        indices = np.asarray(step(_native.lazy(np.arange(self.shape[axis]))))
        return self._picked(values, {dim: indices if indices.ndim else int(indices)})

    def _resized(self, values: Lazy, step: Callable[[Lazy, int], Lazy]) -> Self:
        """As `_along`, for each axis whose size has changed. `step` also gets its number."""
        coordinates = self._coordinates
        for axis, (dim, size) in enumerate(zip(self.dims, self.shape, strict=True)):
            if size != values.shape[axis] and dim in coordinates.dims:
                indices = np.asarray(step(_native.lazy(np.arange(size)), axis))
                coordinates = coordinates.isel({dim: indices})
        return replace(self, _values=values, _coordinates=coordinates)

    def _reordered(self, step: Callable[[Lazy], Lazy]) -> Self:
        """`step` reorders axes. An array whose sizes are the axes' numbers tells how."""
        return self._in_order(step(_native.lazy(False).broadcast(range(self.ndim))).shape)

    def _cannot_follow(self, function: str, what: str) -> ValueError:
        return ValueError(
            f"{function}: the dimensions {self.dims} and their coordinates cannot follow a step "
            f"that would {what}; pass x.data to go without labels"
        )
