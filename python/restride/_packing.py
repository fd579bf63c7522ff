"""The attributes that tell a reader what a labelled array's items stand for.

An array that was opened undecoded is *packed* if it has a `scale_factor` or an `add_offset`, which
a reader applies. Its *gaps* are the items that equal a *marker*, such as its `_FillValue`.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._dtypes import Array, is_number, is_small_float, name_of
from ._kinds import is_dask
from ._native import Lazy

Attributes = dict[Hashable, Any]

_FACTORS = {"scale_factor": 1, "add_offset": 0}
_MARKERS = ("_FillValue", "missing_value")
_LIMITS = ("valid_range", "valid_min", "valid_max")
_MEANING = ("units", "calendar", "_Unsigned", *_FACTORS, *_MARKERS)

_DECODE = "decode first, as xarray.decode_cf does"


class Conversion(NamedTuple):
    """The arguments of `astype`."""

    dtype: Any
    scale: Any
    bias: Any
    saturate: bool

    def of(self, z: Lazy) -> Lazy:
        return z.astype(self.dtype, scale=self.scale, bias=self.bias, saturate=self.saturate)

    def of_numbers(self, numbers: Any) -> Array:
        """It is only for a conversion that does not vary along an axis."""
        scale, bias = (None if it is None else np.ravel(it) for it in (self.scale, self.bias))
        flat = self._replace(scale=scale, bias=bias).of(_native.lazy(np.ravel(numbers)))
        return np.asarray(flat).reshape(np.shape(numbers))

    @property
    def has_factors(self) -> bool:
        return self.scale is not None or self.bias is not None

    @property
    def varies(self) -> bool:
        return np.size(self.scale) > 1 or np.size(self.bias) > 1


def refuse_unlike(function: str, what: str, each: list[Attributes]) -> None:
    for key in _MEANING:
        values = [attrs.get(key) for attrs in each]
        for value in values[1:]:
            if not _are_equal(values[0], value):
                raise ValueError(
                    f"{function}: {what} differ in {key!r}, {values[0]} and {value}, so their "
                    "numbers mean different things; decode or convert them first, or pass .data"
                )


def in_common(each: list[Attributes]) -> Attributes:
    return {
        key: value
        for key, value in each[0].items()
        if all(key in attrs and _are_equal(value, attrs[key]) for attrs in each[1:])
    }


def without_encoding(attrs: Attributes, encoding: Attributes) -> Attributes:
    """The attributes that still hold without the encoding. Decoding leaves the limits packed."""
    return _without(attrs, _LIMITS) if _is_packed(encoding) else attrs


def default_border(attrs: Attributes) -> Any:
    """A stored 0 of packed data stands for some other value, so its border is a gap."""
    if not _is_packed(attrs):
        return 0
    for key in _MARKERS:
        if key in attrs:
            return np.ravel(attrs[key])[0]
    raise ValueError("pad: the array is packed and has no _FillValue; give constant_values")


def converted(z: Lazy, attrs: Attributes, conversion: Conversion) -> tuple[Lazy, Attributes]:
    """The items and the attributes after `astype`, for a reader to decode as before."""
    result = conversion.of(z)
    old, new = z._numpy_dtype, result._numpy_dtype
    is_unchanged = old == new and not conversion.has_factors
    if is_unchanged or not is_number(old) or result._tensor_dtype is not None:
        return result, attrs
    if old.kind in "iu" and (sign := str(attrs.get("_Unsigned")).lower()) in ("true", "false"):
        old = np.dtype(f"{'u' if sign == 'true' else 'i'}{old.itemsize}")
        stored = {key: attrs[key] for key in (*_MARKERS, *_LIMITS) if key in attrs}
        attrs = attrs | {key: np.asarray(it).astype(old)[()] for key, it in stored.items()}
        z, attrs = z.astype(old), _without(attrs, ("_Unsigned",))
    markers = {key: _marker(key, attrs[key], old, conversion) for key in _MARKERS if key in attrs}
    attrs = _with_limits(_unpacked(attrs, conversion), conversion, _is_packed(attrs)) | markers
    if old.kind == "f" and new.kind in "biu":
        z = _checked_for_nan(z)
    return conversion.of(z), attrs


def _unpacked(attrs: Attributes, conversion: Conversion) -> Attributes:
    """The attributes less those factors that the conversion applies."""
    if not conversion.has_factors or not _is_packed(attrs):
        return attrs
    scale, offset = (attrs.get(key, default) for key, default in _FACTORS.items())

    def is_close(given: Any, stated: Any) -> bool:
        # A factor that is stored as float32 is often typed as a decimal.
        return bool(np.allclose(given, stated, rtol=2**-23, atol=0))

    if is_close(1 if conversion.scale is None else conversion.scale, scale):
        if conversion.bias is None:
            return _without(attrs, ("scale_factor",))
        if is_close(conversion.bias, offset):
            return _without(attrs, tuple(_FACTORS))
    raise ValueError(
        f"astype: the array is packed, with scale_factor {scale} and add_offset {offset}, so "
        f"other factors would change what a reader decodes; give these two, or {_DECODE}"
    )


def _marker(key: str, marker: Any, old: np.dtype[Any], conversion: Conversion) -> Any:
    """The marker as it is converted, unless some value could be converted to the same."""
    marker = np.asarray(marker).astype(old)
    new = _native.lazy(marker).astype(conversion.dtype)._numpy_dtype
    is_float = new.kind in "fc" or is_small_float(new)
    if is_float and old.kind == "f" and np.isnan(marker).all():
        return np.asarray(_native.astype(marker, new))[()]
    if conversion.varies:
        raise ValueError(f"astype: the {key} cannot follow a factor that varies; {_DECODE}")
    result = conversion.of_numbers(marker)
    if old.kind in "iu":
        limits = np.iinfo(old)
        steps = [int(it) + step for it in marker.flat for step in (-1, 1)]
        near = np.array([it for it in steps if limits.min <= it <= limits.max], old)
        near = np.setdiff1d(near, marker)
        # Unless integers wrap, the order of the values is kept, and the neighbours tell for all.
        keeps_order = is_float or conversion.saturate or conversion.has_factors
        is_apart = keeps_order or new.kind in "iu" and new.itemsize >= old.itemsize
        is_apart &= not (conversion.of_numbers(near)[:, None] == result.ravel()).any()
    else:
        is_wide = is_float and new.itemsize >= min(old.itemsize, 4)
        is_apart = is_wide and bool(np.isfinite(result).all())
    if not is_apart:
        raise ValueError(
            f"astype: as {name_of(new)}, a value could not be told from the {key} {marker}; "
            f"choose a wider dtype, or {_DECODE}"
        )
    return result[()]


def _with_limits(attrs: Attributes, conversion: Conversion, was_packed: bool) -> Attributes:
    """The `actual_range` of packed data is that of its decoded values, which do not change."""
    keys = [key for key in (*_LIMITS, *([] if was_packed else ["actual_range"])) if key in attrs]
    rest = _without(attrs, tuple(keys))
    if conversion.varies:
        return rest
    is_reversed = conversion.scale is not None and np.ravel(conversion.scale)[0] < 0
    others = {"valid_min": "valid_max", "valid_max": "valid_min"} if is_reversed else {}
    for key in keys:
        limits = conversion._replace(saturate=True).of_numbers(attrs[key])
        rest[others.get(key, key)] = limits[::-1] if is_reversed and limits.ndim else limits[()]
    return rest


def _checked_for_nan(z: Lazy) -> Lazy:
    """`z`, unless it has a NaN, which is a gap to xarray. Dask raises when it comes to one."""
    items = z._inputs[0] if z._link == ("source",) else _native.copy(z)
    if is_dask(items):
        checked: object = items.map_blocks(_refuse_nan, meta=items._meta)
        return _native.lazy(checked)
    _refuse_nan(items)
    return z


def _refuse_nan(items: Any) -> Any:
    if items.size and np.isnan(items.min()):
        raise ValueError(
            "astype: the array has gaps, which no integer stands for; use fillna first"
        )
    return items


def _is_packed(attrs: Attributes) -> bool:
    return not attrs.keys().isdisjoint(_FACTORS)


def _without(attrs: Attributes, keys: tuple[str, ...]) -> Attributes:
    return {key: value for key, value in attrs.items() if key not in keys}


def _are_equal(one: Any, other: Any) -> bool:
    are_floats = all(isinstance(it, float | np.floating) for it in (one, other))
    return np.array_equal(one, other, equal_nan=are_floats)
