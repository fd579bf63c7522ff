"""Arguments of a step that need NumPy's rules or PyTorch's names: types, indices and constants."""

from typing import Any

import numpy as np

from . import _files, _native
from ._borrow import argument, borrow
from ._dtypes import SMALL_FLOATS, Dtype, from_name, is_small_float, is_stand_in, name_of
from ._kinds import is_instance, is_tensor

# The type of a result for NumPy, and for PyTorch if the result is a tensor.
Items = tuple[Dtype, Any]


def result_type(function: str, dtype: Any, gives_tensor: bool, z: object = None) -> Items:
    """The type that the caller asked for. One of PyTorch's makes the result a tensor."""
    if is_instance(dtype, "torch", "dtype"):
        from . import _tensor

        items = tensor_type(function, _tensor.numpy_dtype(dtype))
        if items[1] != dtype:
            raise TypeError(f"{function}: no values convert to {dtype}")
        return items
    if isinstance(dtype, str) and (size := SMALL_FLOATS.get(dtype)):
        if gives_tensor:
            dtype = from_name(dtype, size)
        elif _files.is_lazy_of_files(z):
            # It may only be written to another file, for which NumPy need not know its type.
            dtype = _files.dtype_of(dtype, "", size)
        else:
            dtype = _of_ml_dtypes(function, dtype)
    return tensor_type(function, np.dtype(dtype)) if gives_tensor else (np.dtype(dtype), None)


def _of_ml_dtypes(function: str, name: str) -> Any:
    try:
        import ml_dtypes
    except ImportError:
        raise TypeError(
            f"{function}: NumPy has no {name}; install ml_dtypes, or ask for torch.{name}"
        ) from None
    return getattr(ml_dtypes, name)


def tensor_type(function: str, dtype: Dtype) -> Items:
    """The type of a tensor whose items are those of NumPy's `dtype`."""
    from . import _tensor

    found = _tensor.torch_dtype(function, dtype)
    return _tensor.numpy_dtype(found), found


def readable(function: str, value: Any) -> tuple[Any, Any]:
    """Indices, counts, factors or constants in a form that NumPy reads, and their operand.

    A tensor whose values we cannot read is an operand: zeros take its place while the core checks
    the step, and PyTorch's own operations then run the step with the tensor.
    """
    if isinstance(value, np.integer):
        # NumPy would cast a scalar to its type of index, and so make a huge one negative.
        return np.asarray(value), None
    if isinstance(value, list | tuple) and any(map(is_tensor, value)):
        value = _native.stack(value)
    if not is_tensor(value):
        return argument(function, value), None
    from . import _tensor

    if function == "repeat":
        # The shape of the result depends on the counts, so they must be read now.
        return borrow(function, value.cpu()), None
    if _tensor.obstacle(value) is None:
        array = borrow(function, value)
        return _native.astype(array, "f8") if is_stand_in(array.dtype) else array, None
    dtype = "c16" if value.is_complex() else "f8" if value.is_floating_point() else "i8"
    # The copy keeps the values that the tensor has now, since a `Lazy` may run much later.
    return np.broadcast_to(np.zeros((), dtype), value.shape), value.clone()


def bring_within(indices: Any, z: _native.Lazy, axis: int | None, mode: str) -> Any:
    """The indices of `take`, an array or a tensor, wrapped or clipped to the size of the axis."""
    if mode not in ("wrap", "clip"):
        raise ValueError(f"take: the mode is 'raise', 'wrap' or 'clip', not {mode!r}")
    for tensor in filter(is_tensor, z._sources):
        # This tells a compiler that the graph holds only for the present sizes.
        list(map(int, tensor.shape))
    size = z.size if axis is None else z.shape[axis]
    if size == 0:
        return indices
    if is_tensor(indices):
        indices = indices.long()
    elif indices.dtype != np.uint64:
        indices = indices.astype(np.intp)
    return indices % size if mode == "wrap" else indices.clip(0, size - 1)


def pad_constants(values: Any, dtype: Dtype, rank: int) -> list[bytes]:
    """The item before and the item after each axis, converted as `numpy.pad` converts them."""
    values = np.asarray(values)
    try:
        sides = np.broadcast_to(values, (max(rank, 1), 2)).ravel()[: 2 * rank]
    except ValueError:
        raise ValueError(
            f"pad: constant_values of shape {list(values.shape)} do not broadcast to a pair for "
            f"each of {rank} axes"
        ) from None
    if is_small_float(dtype):
        return [_native.astype(value, dtype).tobytes() for value in sides.astype(np.float64)]
    if is_stand_in(dtype):
        if (sides != 0).any():
            raise TypeError(f"pad: the only constant for {name_of(dtype)} is 0")
        return []
    items = np.zeros((len(sides), 1), dtype)
    for item, value in zip(items, sides, strict=True):
        try:
            item[:] = value
        except (TypeError, ValueError, OverflowError) as error:
            if isinstance(error, OverflowError) and dtype.kind not in "Mm":
                raise
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"pad: the constant {value} is no {dtype}: {error}") from None
        if _has_wrapped(value, item):
            raise ValueError(f"pad: the constant {value} is outside the range of {dtype}")
    return [item.tobytes() for item in items]


def one_constant(function: str, value: Any, dtype: Dtype) -> bytes:
    """The item that pads the parts of a stack. No bytes stand for zeros."""
    value = argument(function, value)
    if np.ndim(value):
        raise ValueError(f"{function}: pad must be one value, not of shape {list(np.shape(value))}")
    return b"".join(pad_constants(value, dtype, 1)[:1])


def pad_with_channels(z: _native.Lazy, widths: list[tuple[int, int]], fill: Any) -> _native.Lazy:
    """`z` joined to borders that have a constant for each index of one axis."""
    fill = np.asarray(argument("pad", fill))
    shape = [size + sum(pair) for size, pair in zip(z.shape, widths, strict=True)]
    varying = [axis - fill.ndim for axis, size in enumerate(fill.shape) if size != 1]
    if fill.ndim > z.ndim or len(varying) > 1 or any(fill.size != shape[it] for it in varying):
        raise ValueError(
            f"pad: a fill of shape {list(fill.shape)} does not fit shape {shape}; it must "
            "broadcast against it, and vary along one axis at most"
        )
    if not varying or 0 in shape:
        return z.pad(widths, constant_values=fill.flat[0] if fill.size else 0)
    # The constants are borders of an empty slice, so they are of the same kind of array as `z`.
    nothing = z[(slice(0),) * z.ndim]
    items = [nothing.pad((0, 1), constant_values=value) for value in fill.flat]
    rest, borders = _native.Lazy.concatenate(items, varying[0]).broadcast(*shape), []
    for axis, (size, (before, after)) in enumerate(zip(z.shape, widths, strict=True)):
        if before or after:
            ends = rest.crop(axis, 0, before), rest.crop(axis, before + size, after)
            rest = rest.crop(axis, before, size)
            borders.append((axis, *ends))
    for axis, front, back in reversed(borders):
        z = _native.Lazy.concatenate([front, z, back], axis, dtype=z.dtype)
    return z


def _has_wrapped(value: Any, item: Any) -> bool:
    """Whether a date or a duration overflowed in a finer unit, of which NumPy may say nothing."""
    if not isinstance(value, np.datetime64 | np.timedelta64) or np.isnat(value):
        return False
    is_finer = value.dtype.kind == item.dtype.kind and np.can_cast(value.dtype, item.dtype)
    return bool(is_finer and item.astype(value.dtype)[0] != value)
