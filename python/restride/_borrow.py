"""Any input as a NumPy array, over the same memory where it has any."""

import sys
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._dtypes import Array
from ._kinds import is_dask, is_masked, is_tensor, is_unloaded

# DLPack's codes for ordinary memory, and for ordinary memory that CUDA or ROCm has pinned.
_HOST_DEVICES = (1, 3, 11)

# NumPy reads each of these as one item.
_SCALARS = (int, float, complex, str, bytes, np.generic)

_WAYS_TO_STAY_LAZY = (
    "to stay lazy, pass restride.lazy(x) for Dask arrays or a chunked xarray, "
    "or give transpose the names of the dimensions"
)


def borrow(function: str, x: Any, *, lasting: bool = False) -> Array:
    """The items of `x`. Only what has no memory of items, such as a list, is converted.

    An array that outlives the call must be `lasting`.
    """
    if type(x) is np.ndarray:
        return x
    shared = _share(function, x, lasting)
    return np.asarray(_unmasked(function, x)) if shared is None else shared


def borrow_in_place(function: str, role: str, x: Any, *, lasting: bool = False) -> Array:
    """The items of `x`, which must be in its own memory, since they may be written."""
    shared = _share(function, x, lasting)
    if shared is not None and (shared.flags.writeable or isinstance(x, (np.ndarray, _native.View))):
        return shared
    # An old DLPack capsule does not say that it may be written, but another protocol can.
    array = _own_memory(function, x)
    if array is not None:
        return array
    if shared is not None:
        return shared
    raise TypeError(
        f"{function}: {role} must be an array, a tensor or a buffer with memory of its own, "
        f"not {type(x).__name__}"
    )


def tensor_behind(x: object) -> Any:
    """The PyTorch tensor that `x` is or views, or None."""
    if isinstance(x, _native.View):
        return _native.viewed_tensor(x)
    return x if is_tensor(x) else None


def _share(function: str, x: Any, lasting: bool) -> Array | None:
    if isinstance(x, (np.ndarray, _native.View)):
        if is_masked(x):
            raise TypeError(
                f"{function}: this would lose the mask of a masked array; "
                "use its .data and .mask one at a time"
            )
        return np.asarray(x)
    if is_tensor(x):
        from . import _tensor

        return _tensor.borrow(function, x, lasting=lasting)
    if is_dask(x):
        raise TypeError(
            f"{function}: a Dask array has no memory to view or to write, and its result cannot go "
            "to out; compute it first, or use dask.array.store"
        )
    if hasattr(x, "__dlpack__") and not isinstance(x, np.generic):
        return _from_dlpack(function, x)
    return None


def _own_memory(function: str, x: Any) -> Array | None:
    """An array over the memory of `x`, or None if NumPy can only get a copy of its items.

    Some libraries ignore `copy=False`. So we ask twice: two copies would lie at two addresses.
    """
    if is_unloaded(x):
        return None
    try:
        first, second = (np.array(x, copy=False, subok=True) for _ in range(2))
    except (TypeError, ValueError):
        return None
    if first.size and first.ctypes.data != second.ctypes.data:
        return None
    return np.asarray(_unmasked(function, first))


def _unmasked(function: str, x: Any) -> Any:
    """`x` in a form that `numpy.asarray` takes, unless that would drop a mask, however deep."""
    if isinstance(x, _SCALARS):
        return x
    if isinstance(x, Sequence) and not _is_array_like(x):
        if sys.modules.keys().isdisjoint(("numpy.ma", "dask", "xarray", "torch")):
            return x
        if all(issubclass(kind, _SCALARS) or kind is np.ndarray for kind in set(map(type, x))):
            return x
        if any(map(is_masked, x)):
            raise _mask_error(function, "masked arrays in a list", "join them with numpy.ma.stack")
        return [_unmasked(function, entry) for entry in x]
    if is_tensor(x):
        from . import _tensor

        # PyTorch's own error would advise `.detach()`, which loses the gradients.
        _tensor.check(function, x)
    if is_unloaded(x):
        _warn(f"{function}: loading a lazy {type(x).__name__} whole; {_WAYS_TO_STAY_LAZY}")
    # Dask's `__array__` drops the mask.
    array = np.asanyarray(x.compute() if is_dask(x) else x)
    # Some readers of files give masked arrays even where nothing is masked.
    if is_masked(array) and np.count_nonzero(np.ma.getmask(array)):
        raise _mask_error(function, f"items from {type(x).__name__}", "make one masked array")
    return array


def _warn(message: str) -> None:
    """Warns at the user's line, however many of the package's frames lie between."""
    level = 1
    while sys._getframe(level - 1).f_globals.get("__package__") == __package__:
        level += 1
    warnings.warn(message, stacklevel=level)


def _is_array_like(x: object) -> bool:
    """Whether NumPy reads a sequence whole, and not entry by entry."""
    if type(x) in (list, tuple):
        return False
    if hasattr(x, "__array__") or hasattr(x, "__array_interface__"):
        return True
    try:
        memoryview(x).release()  # type: ignore[arg-type]
    except TypeError:
        return False
    return True


def _mask_error(function: str, what: str, remedy: str) -> TypeError:
    return TypeError(f"{function}: {what} would lose their masks; {remedy} first")


def _from_dlpack(function: str, x: Any) -> Array | None:
    """The items of `x`, or None where it is better to ask `numpy.asarray`."""
    has_other_way = hasattr(x, "__array__")
    device = _HOST_DEVICES[0]
    try:
        if hasattr(x, "__dlpack_device__"):
            device = x.__dlpack_device__()[0]
        if device not in _HOST_DEVICES:
            raise BufferError(
                f"{function}: the tensor is on a device of DLPack type {int(device)}; "
                "move it to the CPU first"
            )
        try:
            capsule = x.__dlpack__(max_version=(1, 1))
        except TypeError:  # The protocol's way to tell a producer from before version 1.
            capsule = x.__dlpack__()
        array = _native.from_capsule(function, capsule)
    except Exception:  # Each library refuses the types that DLPack lacks in its own way.
        if has_other_way and device in _HOST_DEVICES:
            return None
        raise
    # JAX, for one, gives NumPy a real bfloat16, which beats a record of raw bits.
    return None if has_other_way and array.dtype.names else array
