"""A chain as PyTorch's own operations, which autograd, compilers and other devices all know."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from . import _native, _tensor
from ._borrow import SMALL_PART_BYTES, borrow
from ._dtypes import is_stand_in
from ._native import Lazy
from ._replay import PatternSteps, Replay, pattern_steps, resized
from ._torch_types import converted

# Below this, calling back into Python from autograd costs more than our kernels save.
_KERNEL_BYTES = 256 << 10

_ORDINARY = (torch.Tensor, torch.nn.Parameter)

# PyTorch cannot stack and copy every one of its other types.
_USUAL_DTYPES = {torch.bool, torch.uint8, torch.int32, torch.int64}
_USUAL_DTYPES |= {torch.float16, torch.bfloat16, torch.float32, torch.float64}


def new_tensor(function: str, z: Lazy, sources: list[Any], is_fortran: bool) -> Any:
    """The result of `z`, dense and in memory of its own."""
    steps = _Torch(function, sources)
    # Autocast would change the type of a join, or refuse one of the other 16-bit float.
    with torch._C._DisableAutocast():
        result = steps.run(z)
    if not is_fortran:
        return steps.own(result)
    backwards = tuple(reversed(range(result.ndim)))
    return steps.own(result.permute(backwards)).permute(backwards)


def rearrange_quickly(function: str, x: Any, pattern: _native.Pattern) -> Any:
    """A pattern on a tensor or a list of small ones, without the cost of building a chain.

    That is the step that models take most. It returns None if anything is unusual.
    """
    if torch._C._is_tracing():
        return None
    if type(x) in _ORDINARY:
        is_usual = x.layout is torch.strided and not (x.is_nested or x.is_quantized)
    elif is_usual := isinstance(x, list | tuple) and _are_small_and_alike(x):
        with torch._C._DisableAutocast():
            x = torch.stack(x)
    return _rearranged(x, _steps_of(function, pattern, x.shape)) if is_usual else None


def _are_small_and_alike(parts: Sequence[Any]) -> bool:
    first = parts[0]
    for part in parts:
        if type(part) not in _ORDINARY or part.layout is not torch.strided or part.is_nested:
            return False
        if part.dtype != first.dtype or part.shape != first.shape:
            return False
    return bool(first.nbytes <= SMALL_PART_BYTES and first.dtype in _USUAL_DTYPES)


def rearrange_with_symbols(function: str, x: Any, text: str, sizes: dict[str, Any]) -> Any:
    """A pattern under a compiler, where some `sizes` are symbols and are to stay so."""
    z = _tensor.as_lazy(function, x, hides_shape=True)
    pattern = _native.Pattern(text, {name: _tensor.example(size) for name, size in sizes.items()})
    # The sizes are listed in the order of the text: first those that split axes, then the new ones.
    names = list(pattern.sizes)
    inputs = [
        [(size if is_inferred else sizes[names.pop(0)], is_inferred) for size, is_inferred in axis]
        for axis in getattr(z, function)(pattern)._link[1]
    ]
    # No number in a pattern is 0, so that size marks the new axes that have names.
    marked = z.rearrange(_native.Pattern(pattern, dict.fromkeys(names, 0)))._link[2]
    outputs = [[-1 - sizes[names.pop(0)] if it == -1 else it for it in axis] for axis in marked]
    return _rearranged(x, pattern_steps(x.shape, inputs, outputs))


def _rearranged(x: Any, steps: PatternSteps) -> Any:
    split, order, repeated, merged = steps
    x = x if split is None else torch.reshape(x, split)
    x = x if order is None else torch.permute(x, order)
    x = _dense_copy(x if repeated is None else x.expand(size=repeated))
    return x if merged is None else torch.reshape(x, merged)


@lru_cache(maxsize=512)
def _steps_of(function: str, pattern: _native.Pattern, shape: tuple[int, ...]) -> PatternSteps:
    z = getattr(_native.lazy(np.broadcast_to(False, shape)), function)(pattern)
    return pattern_steps(shape, *z._link[1:])


def _dense_copy(x: Any) -> Any:
    """A dense copy. Our kernels make it if it is large, and only gradients stood in their way."""
    if type(x) in _ORDINARY and x.nbytes >= _KERNEL_BYTES and x.is_cpu:
        with torch.no_grad():
            is_readable = _tensor.obstacle(x) is None
        if is_readable:
            return _Copy.apply(x)
    return x.clone(memory_format=torch.contiguous_format)


class _Copy(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, x: Any) -> Any:
        return _native.copy(x, threads=torch.get_num_threads())

    @staticmethod
    def backward(context: Any, gradient: Any) -> Any:
        return gradient


class _Torch(Replay):
    def __init__(self, function: str, sources: list[Any]) -> None:
        self.function, self.sources = function, sources
        # Every join copies, so one copy anywhere means that the result shares no source's memory.
        self.has_copied = False

    def own(self, x: Any) -> Any:
        """The last array of a chain, dense and in memory of its own."""
        return x if self.has_copied and x.is_contiguous() else _dense_copy(x)

    def source(self, array: Any) -> Any:
        if isinstance(array, torch.Tensor):
            return array
        items = borrow(self.function, array)
        items = _native.astype(items, items.dtype.newbyteorder("="))
        dtype = _tensor.torch_dtype(self.function, items.dtype)
        if items.dtype.kind == "V":
            items = items.view(f"i{items.itemsize}")
        device = next((x.device for x in self.sources if isinstance(x, torch.Tensor)), "cpu")
        return torch.as_tensor(items, device=device).view(dtype)

    def index(self, x: Any, key: Sequence[Any]) -> Any:
        return x[tuple(key)]

    def flip(self, x: Any, axes: Sequence[int]) -> Any:
        self.has_copied = True
        return x.flip(axes)

    def permute(self, x: Any, axes: Sequence[int]) -> Any:
        return torch.permute(x, axes)

    def reshape(self, x: Any, shape: Sequence[int]) -> Any:
        # PyTorch's `reshape` would not say whether it copied.
        if len(shape) < x.ndim and not self.has_copied and not x.is_contiguous():
            x, self.has_copied = _dense_copy(x), True
        return torch.reshape(x, shape)

    def broadcast(self, x: Any, shape: Sequence[int]) -> Any:
        return x.expand(size=shape)

    def tile(self, x: Any, counts: Sequence[int]) -> Any:
        self.has_copied = True
        return x.repeat(counts)

    def stretch(self, x: Any, factors: Sequence[int]) -> Any:
        for axis, factor in enumerate(factors):
            if factor != 1:
                x, self.has_copied = x.repeat_interleave(factor, axis), True
        return x

    def take(self, x: Any, indices: Any, axis: int) -> Any:
        self.has_copied = True
        return x.index_select(axis, torch.as_tensor(indices, device=x.device))

    def concatenate(self, parts: Sequence[Any], axis: int) -> Any:
        self.has_copied = True
        return torch.cat(parts, axis)

    def border(self, x: Any, axis: int, width: int, item: Any) -> Any:
        shape = resized(x.shape, axis, width)
        if isinstance(item, torch.Tensor):
            return converted(item.to(x.device), x.dtype, None, None, False).expand(size=shape)
        if not any(item.tobytes()):
            return x.new_zeros(shape)
        return x.new_full(
            shape, (_native.astype(item, "f4") if is_stand_in(item.dtype) else item).item()
        )

    def astype(self, x: Any, z: Lazy, scale: Any, bias: Any, saturate: bool) -> Any:
        dtype = _tensor.torch_dtype(self.function, z._numpy_dtype.newbyteorder("="))
        result = converted(x, dtype, scale, bias, saturate)
        self.has_copied |= result is not x
        return result
