"""A `View` as a DLPack capsule."""

from typing import Any

from . import _native
from ._dtypes import Array, dlpack_type, is_stand_in, name_of


def to_dlpack(array: Array, stream: Any, version: Any, device: Any, copy: bool | None) -> object:
    """A capsule of the array, or of a copy if some consumer could not take the array as it lies."""
    lacked = dlpack_type(array.dtype)
    if lacked is None and is_stand_in(array.dtype):
        raise BufferError(f"view: DLPack has no type for {name_of(array.dtype)}")
    array = array if lacked is None else array.view(f"u{array.itemsize}")
    is_versioned = version is not None and version[0] >= 1
    hindrance = _hindrance(array, is_versioned)
    if hindrance and copy is False:
        raise BufferError(f"view: DLPack needs a copy, since {hindrance}")
    is_copied = bool(copy or hindrance)
    if is_copied:
        array = _native.astype(array, array.dtype.newbyteorder("="))
    given = {"stream": stream, "max_version": version, "dl_device": device}
    capsule = array.__dlpack__(
        **{name: value for name, value in given.items() if value is not None}
    )
    _native.relabel_capsule(capsule, lacked, is_copied)
    return capsule


def _hindrance(array: Array, is_versioned: bool) -> str | None:
    # A negative step makes PyTorch abort the process.
    if any(step < 0 or step % max(1, array.itemsize) for step in array.strides):
        return "a step is negative or no whole number of items"
    if not array.flags.aligned or not array.dtype.isnative:
        return "the items are misaligned or their bytes are swapped"
    if not array.flags.writeable and not is_versioned:
        return "the view is read-only, which a capsule with no version cannot say"
    return None
