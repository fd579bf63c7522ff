"""Arguments in the forms of NumPy and its kin, as the numbers and the text that Rust takes."""

import datetime
from collections.abc import Iterable
from typing import Any

import numpy as np


def type_text(dtype: np.dtype[Any]) -> str:
    """The type as a .npy header has it, but by name where the header would lose that."""
    if dtype.type.__module__ == "ml_dtypes":
        return dtype.name
    return repr(np.lib.format.dtype_to_descr(dtype))


def constant(value: Any) -> str:
    """What a border holds."""
    return _time_text(_scalar(value)) or str(np.asarray(value).item())


def selection(given: Any) -> str | list[str] | tuple[str | None, str | None]:
    """One value of a coordinate, a list of them, or the two ends of a range."""
    if isinstance(given, slice):
        if given.step is not None:
            raise ValueError("select: a range of values takes no step: slice the result")
        first, last = (None if end is None else _label(end) for end in (given.start, given.stop))
        return first, last
    is_one = isinstance(given, str | bytes) or getattr(given, "ndim", None) == 0
    return list(map(_label, given)) if isinstance(given, Iterable) and not is_one else _label(given)


def _scalar(value: Any) -> Any:
    """What an array with no axes holds, and anything else as it is."""
    if np.ma.is_masked(value):
        raise ValueError("convert: a masked value is no argument")
    return np.asarray(value)[()] if getattr(value, "ndim", None) == 0 else value


def _label(given: Any) -> str:
    value = _scalar(given)
    if text := _time_text(value):
        return text
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, bool | np.bool_):
        raise TypeError("select: it takes a coordinate's values, not booleans: use take")
    if isinstance(value, str | int | float | np.integer | np.floating):
        return str(value)
    raise TypeError(f"select: a value is a number, a date or text, not {type(value).__name__}")


def _time_text(value: Any) -> str | None:
    """A date or a duration. An instant has all its digits, since fewer stand for a whole period."""
    if hasattr(value, "to_datetime64") or hasattr(value, "to_timedelta64"):
        # Those of pandas are finer than Python's.
        value = value.to_numpy()
    elif isinstance(value, datetime.timedelta):
        value = np.timedelta64(value)
    elif isinstance(value, datetime.datetime):
        offset = value.utcoffset() or datetime.timedelta()
        value = np.datetime64(value.replace(tzinfo=None) - offset)
    elif isinstance(value, datetime.date):
        return value.isoformat()
    elif hasattr(value, "calendar") and hasattr(value, "microsecond"):
        return f"{value.isoformat(timespec='microseconds')}000"
    if not isinstance(value, np.datetime64 | np.timedelta64):
        return None
    if np.isnat(value):
        return "NaT"
    unit, step = np.datetime_data(value.dtype)
    if isinstance(value, np.timedelta64):
        name = {"Y": "years", "M": "months", "generic": ""}.get(unit, unit)
        return f"{int(value.astype(np.int64)) * step} {name}".strip()
    text = str(value if unit in ("ms", "us", "ns", "ps", "fs", "as") else value.astype("M8[s]"))
    seconds, _, fraction = text.partition(".")
    return f"{seconds}.{fraction.ljust(9, '0')}"
