"""The types and constants of a step, where NumPy's rules or PyTorch's names decide them."""

from functools import reduce
from typing import Any

import numpy as np

from . import _native
from ._dtypes import Dtype, differ_in_order_only, is_number, is_stand_in, name_of
from ._kinds import is_instance

# The type of a result for NumPy, and for PyTorch if the result is a tensor.
Items = tuple[Dtype, Any]


def resolve(dtype: Any, is_tensor: bool) -> Items:
    """The type that `astype` was asked for."""
    if is_instance(dtype, "torch", "dtype"):
        from . import _tensor

        items = _of_tensor("astype", _tensor.numpy_dtype(dtype))
        if items[1] != dtype:
            raise TypeError(f"astype: no values convert to {dtype}")
        return items
    if isinstance(dtype, str) and dtype == "bfloat16":
        dtype = [("bfloat16", "V2")] if is_tensor else _bfloat16_for_numpy()
    return _of_tensor("astype", np.dtype(dtype)) if is_tensor else (np.dtype(dtype), None)


def _bfloat16_for_numpy() -> Any:
    try:
        from ml_dtypes import bfloat16
    except ImportError:
        raise TypeError(
            "astype: NumPy has no bfloat16; install ml_dtypes, or ask for torch.bfloat16"
        ) from None
    return bfloat16


def _of_tensor(function: str, dtype: Dtype) -> Items:
    from . import _tensor

    found = _tensor.torch_dtype(function, dtype)
    return _tensor.numpy_dtype(found), found


def unify(
    function: str, parts: list[_native.Lazy], as_list: bool | None
) -> tuple[list[_native.Lazy], Items]:
    """The common type of parts, and the parts in types from which our kernels can reach it.

    For a list that stands for its stack, `as_list` says whether the result is a tensor.
    """
    common = _common(function, [part._numpy_dtype for part in parts], as_list is not None)
    has_tensor = any(part._tensor_dtype is not None for part in parts)
    items: Items = (common, None)
    if has_tensor and (as_list is not False or is_stand_in(common)):
        items = _of_tensor(function, common)

    def reachable(part: _native.Lazy) -> _native.Lazy:
        dtype = part._numpy_dtype
        if is_number(dtype) and is_number(common) or differ_in_order_only(dtype, common):
            return part
        return _native.lazy(_native.copy(part).astype(common))

    return list(map(reachable, parts)), items


def _common(function: str, dtypes: list[Dtype], is_list: bool) -> Dtype:
    distinct = list(dict.fromkeys(dtypes))
    try:
        # `numpy.asarray` promotes in turn and `numpy.stack` all at once, which can differ.
        return reduce(np.promote_types, dtypes) if is_list else np.result_type(*distinct)
    except TypeError:
        halves = [dtype for dtype in distinct if name_of(dtype) == "bfloat16"]
        if not halves or not all(map(is_number, distinct)):
            names = " and ".join(map(name_of, distinct))
            raise TypeError(f"{function}: the dtypes {names} have no common type") from None
    others = [dtype for dtype in distinct if dtype not in halves]
    if all(dtype.itemsize == 1 for dtype in others):
        return min(halves, key=is_stand_in)
    return np.result_type(np.float32, *others)


def pad_constants(values: Any, dtype: Dtype, rank: int) -> list[bytes]:
    """The item before and the item after each axis, converted as `numpy.pad` converts them."""
    values = np.asarray(0 if values is None else values)
    try:
        sides = np.broadcast_to(values, (max(rank, 1), 2)).ravel()[: 2 * rank]
    except ValueError:
        raise ValueError(
            f"pad: constant_values of shape {list(values.shape)} do not broadcast to a pair for "
            f"each of {rank} axes"
        ) from None
    if name_of(dtype) == "bfloat16":
        return [_native.astype(value, dtype).tobytes() for value in sides]
    if is_stand_in(dtype):
        if sides.any():
            raise TypeError(f"pad: the only constant for {name_of(dtype)} is 0")
        return []
    items = np.zeros((len(sides), 1), dtype)
    for item, value in zip(items, sides, strict=True):
        item[:] = value
    return [item.tobytes() for item in items]
