"""The one type that the parts of a join get, by NumPy's rules, also for floats that it lacks."""

from functools import reduce
from typing import Any

import numpy as np

from . import _native
from ._arguments import Items, result_type, tensor_type
from ._dtypes import Dtype, differ_in_order_only, is_number, is_small_float, is_stand_in, name_of
from ._native import Lazy

_PYTHON_NUMBERS = (int, float, complex)


def unify(function: str, parts: list[Lazy], dtype: Any, casting: Any) -> tuple[list[Lazy], Items]:
    """The parts of `stack` or `concatenate`, ready to be converted, and the type of the result."""
    dtypes, gives_tensor = _distinct_dtypes(parts), _has_tensor(parts)
    if dtype is None:
        common = _common(function, dtypes)
        items = tensor_type(function, common) if gives_tensor else (common, None)
    else:
        items = result_type(function, dtype, gives_tensor)
        if items[0].kind in "SUMm":
            # NumPy fills in the length of a string, or the unit of a date, where that is left out.
            empties = [np.empty(0, it) for it in dtypes]
            items = np.concatenate(empties, dtype=items[0], casting="unsafe").dtype, None
    for old in dtypes:
        if not _can_cast(old, items[0], casting):
            raise TypeError(
                f"{function}: casting={casting!r} does not let {name_of(old)} become "
                f"{name_of(items[0])}"
            )
    return [_convertible(part, items[0]) for part in parts], items


def unify_list(function: str, parts: list[Lazy]) -> tuple[list[Lazy], Items]:
    """As `unify`, for a list that stands for its stack."""
    try:
        # `numpy.asarray` promotes in turn and `numpy.stack` all at once, which can differ.
        common = reduce(np.promote_types, [part._numpy_dtype for part in parts])
    except TypeError:
        common = _common(function, _distinct_dtypes(parts))
    items = tensor_type(function, common) if _has_tensor(parts) else (common, None)
    return [_convertible(part, common) for part in parts], items


def with_typed_numbers(
    function: str, parts: list[Lazy], given: list[Any], dtype: Any
) -> list[Lazy]:
    """The `parts` made of what was `given`, with each Python number in the type of the arrays.

    In `numpy.concatenate`, as in arithmetic, `2.0` beside float32 items is a float32.
    """
    arrays = [part for part, x in zip(parts, given, strict=True) if type(x) not in _PYTHON_NUMBERS]
    if len(arrays) == len(parts) or not arrays and dtype is None:
        return parts
    if dtype is None:
        wanted = _common(function, _distinct_dtypes(arrays))
    else:
        wanted, _ = result_type(function, dtype, _has_tensor(arrays))

    def typed(number: complex) -> Lazy:
        if is_small_float(wanted):
            is_complex = isinstance(number, complex)
            return _native.lazy(number).astype(np.complex64 if is_complex else wanted)
        if wanted.kind not in "biufcm":
            return _native.lazy(number)
        return _native.lazy(np.asarray(number, np.result_type(wanted, number)))

    pairs = zip(parts, given, strict=True)
    return [typed(x) if type(x) in _PYTHON_NUMBERS else part for part, x in pairs]


def _distinct_dtypes(parts: list[Lazy]) -> list[Dtype]:
    return list(dict.fromkeys(part._numpy_dtype for part in parts))


def _has_tensor(parts: list[Lazy]) -> bool:
    return any(part._tensor_dtype is not None for part in parts)


def _common(function: str, dtypes: list[Dtype]) -> Dtype:
    try:
        return np.result_type(*dtypes)
    except TypeError:
        small = list(filter(is_small_float, dtypes))
        if not small or not all(map(is_number, dtypes)):
            names = " and ".join(map(name_of, dtypes))
            raise TypeError(f"{function}: the dtypes {names} have no common type") from None
    for candidate in sorted(small, key=is_stand_in):
        if all(_can_cast(dtype, candidate, "safe") for dtype in dtypes):
            return candidate
    return np.result_type(np.float32, *[dtype for dtype in dtypes if not is_small_float(dtype)])


def _can_cast(old: Dtype, new: Dtype, casting: Any) -> bool:
    is_from, is_to = is_small_float(old), is_small_float(new)
    if not is_from and not is_to or name_of(old) == name_of(new):
        return np.can_cast(new if is_from else old, new, casting)
    if casting in ("no", "equiv"):
        return False
    # Each fits where float32 does. bfloat16 holds every number of one byte, and the others do not.
    if is_to and casting == "safe":
        return old.kind == "b" or is_number(old) and old.itemsize < new.itemsize
    return np.can_cast("f4" if is_from else old, "f4" if is_to else new, casting)


def _convertible(part: Lazy, dtype: Dtype) -> Lazy:
    """The part, converted now by NumPy if our kernels cannot do it, as for a shorter string."""
    old = part._numpy_dtype
    is_ours = is_number(old) and is_number(dtype) or differ_in_order_only(old, dtype)
    if is_ours or is_stand_in(old) or is_stand_in(dtype):
        return part
    converted: object = _native.copy(part).astype(dtype)
    return _native.lazy(converted)
