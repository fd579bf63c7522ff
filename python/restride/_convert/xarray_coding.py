"""Undoes xarray's decoding, so that dates and packed values are stored as its own writers would.

An `encoding` outlives changes to the values, so it is followed only where it still holds them all.
"""

import math
import sys
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .masks import runs
from .model import Request, Source
from .packing import Misfit, Packing

# What a date takes while it is encoded, if it is one of cftime's.
_DATE_BYTES = 256
_UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
# The steps of a Dask graph that only read a file, or move its items.
_MOVES = ("open_dataset", "original", "getitem", "rechunk", "transpose")


def encode_times(source: Source, encoding: dict[str, Any], request: Request) -> None:
    """Makes numbers of dates or durations, with attributes for their units."""
    xarray, get = sys.modules["xarray"], source.get
    is_duration = source.dtype.kind == "m"
    coder = xarray.coders.CFTimedeltaCoder() if is_duration else xarray.coders.CFDatetimeCoder()

    def encode(times: Any, how: dict[str, Any]) -> tuple[NDArray[Any], dict[str, Any]]:
        times = np.asarray(times)
        # It says so when it takes finer units than those asked for, which is what we want.
        with warnings.catch_warnings(action="ignore"):
            coded = coder.encode(xarray.Variable("item", times.ravel(), encoding=dict(how)))
        return coded.values.reshape(times.shape), coded.attrs

    calendar = {"calendar": encoding["calendar"]} if "calendar" in encoding else {}
    if math.prod(source.shape) * _DATE_BYTES > request.room:
        # The same units must do for every slice, so they are the finest that its type has.
        unit = "us" if source.dtype.kind == "O" else np.datetime_data(source.dtype)[0]
        units = _UNITS[unit] + ("" if is_duration else " since 1970-01-01")
        source.most_items = max(request.room // _DATE_BYTES, 1024)
        how = {"units": units, "dtype": np.dtype(np.int64)}
        attributes = encode(source.corner(), how)[1]
        source.get, source.dtype = lambda key: encode(get(key), how)[0], np.dtype(np.int64)
    else:
        times = np.asarray(get(...))
        numbers, attributes = encode(times, calendar if times.dtype.kind == "O" else {})
        with suppress(ValueError, OverflowError), warnings.catch_warnings(action="ignore"):
            own = {it: encoding[it] for it in encoding if it in ("units", "calendar", "dtype")}
            coded, stated = encode(times, own)
            decoded = xarray.decode_cf(
                xarray.Dataset({"times": ("item", coded.ravel(), stated)}),
                decode_times=xarray.coders.CFDatetimeCoder(use_cftime=times.dtype.kind == "O"),
                decode_timedelta=is_duration,
            )
            if np.array_equal(decoded["times"], times.ravel(), equal_nan=times.dtype.kind != "O"):
                numbers, attributes = coded, stated
        source.hold(numbers, request)
    source.attributes.update(attributes)


def repack(source: Source, variable: Any) -> None:
    """Gives floats the packing and the marker that their `encoding` has, if those hold them."""
    encoding, get = variable.encoding, source.get
    stored = np.dtype(encoding.get("dtype", source.dtype))
    is_coded = any(
        encoding.get(it) is not None
        for it in ("scale_factor", "add_offset", "_FillValue", "missing_value")
    )
    # With such attributes it has not been decoded.
    is_raw = source.marker is not None or {"scale_factor", "add_offset"} & {*source.attributes}
    if source.dtype.kind != "f" or stored.kind not in "iuf" or is_raw or not is_coded:
        return
    packing = Packing.stated(stored, encoding, encoding.get("_FillValue"))
    if not packing.is_scaled and stored.kind == "f":
        packing.dtype = source.dtype
        if all(np.isnan(packing.markers)):
            source.marker = source.fill = np.nan
            return
    if not _holds_values(packing, variable):
        _unpack_limits(source.attributes, packing)
        return

    def get_packed(key: Any) -> NDArray[Any]:
        values = np.asarray(get(key))
        numbers, at = np.empty(values.size, packing.dtype), 0
        try:
            for run in runs(values):
                numbers[at : at + len(run)] = packing.pack_exactly(run)
                at += len(run)
        except Misfit as error:
            raise ValueError(
                f"convert: an array's encoding does not fit, since {error}: call drop_encoding()"
            ) from None
        return numbers.reshape(values.shape)

    source.get, source.dtype = get_packed, packing.dtype
    source.marker = source.fill = packing.markers[0] if packing.markers else None
    for name in {"scale_factor", "add_offset"} & {*encoding}:
        source.attributes[name] = encoding[name]
    if "missing_value" in encoding and packing.markers:
        source.attributes["missing_value"] = packing.markers[0]
    if packing.dtype.kind != stored.kind:
        for name in {"valid_range", "valid_min", "valid_max"} & {*source.attributes}:
            limits = np.asarray(source.attributes[name])
            if limits.dtype.kind in "iu":
                source.attributes[name] = limits.astype(packing.dtype)


def _holds_values(packing: Packing, variable: Any) -> bool:
    """Lazy values are not read to find out. They count as held if they are straight from a file."""
    if (graph := variable.__dask_graph__()) is not None:
        steps = [str(name) for name in getattr(graph, "layers", ["unknown"])]
        return all(step.startswith(_MOVES) for step in steps) and "open_dataset" in "".join(steps)
    if not variable._in_memory:
        return True
    try:
        for run in runs(variable.values):
            packing.pack_exactly(run)
    except Misfit:
        return False
    return True


def _unpack_limits(attributes: dict[str, Any], packing: Packing) -> None:
    """Limits that are integers are stored numbers, so they would now exclude the values."""
    if not packing.is_scaled:
        return
    names = ["valid_min", "valid_max", "valid_range"]
    new_names = names if packing.scale > 0 else ["valid_max", "valid_min", "valid_range"]
    limits = {}
    for name, new_name in zip(names, new_names, strict=True):
        if np.asarray(attributes.get(name)).dtype.kind in "iu":
            values = np.asarray(attributes.pop(name), float) * packing.scale + packing.offset
            limits[new_name] = np.sort(values) if values.ndim else values
    attributes.update(limits)
