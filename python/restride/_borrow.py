"""Any input as a NumPy array, over the same memory where it has any."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._dtypes import Array
from ._kinds import has_labels, is_dask, is_labelled, is_masked, is_tensor, is_unloaded

# DLPack's codes for ordinary memory, and for ordinary memory that CUDA or ROCm has pinned.
_HOST_DEVICES = (1, 3, 11)

# Copying a part this small takes less time than adding it to a chain.
SMALL_PART_BYTES = 2048

# NumPy reads each of these as one item.
SCALARS = (int, float, complex, str, bytes, np.generic)

# What an array of astropy's, pint's or the like has beside its items, and how to do without it.
_EXTRAS = {
    "unit": "bring the arrays to one unit, and pass the bare numbers, such as x.value",
    "units": "bring the arrays to one unit, and pass the bare numbers, such as x.magnitude",
    "mask": "pass a masked array of NumPy's, or the items and the mask one at a time",
}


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
    if is_labelled(x) and not is_unloaded(x):
        check_bare(function, x.data)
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


def check_bare(function: str, x: Any) -> None:
    """Refuses an array whose items mean something else without its unit, or its own kind of mask.

    A variable in a file may have an attribute `units` too, but it is no array to NumPy.
    """
    kind = type(x)
    if kind is np.ndarray or not hasattr(kind, "__array_function__"):
        return
    if is_masked(x) and x.baseclass is not np.ndarray:
        check_bare(function, x.view(x.baseclass))
    for name, remedy in _EXTRAS.items():
        # An array of records answers to the names of its fields too.
        is_own = hasattr(kind, name) or name in getattr(x, "__dict__", ())
        if is_own and not (name == "mask" and is_masked(x)) and getattr(x, name) is not None:
            raise TypeError(
                f"{function}: this would lose the {name} of a {kind.__name__}; {remedy}"
            )


def argument(function: str, value: Any) -> Any:
    """Indices, counts, factors or constants, unless `numpy.asarray` would change their meaning."""
    if isinstance(value, SCALARS):
        return value
    if isinstance(value, (list, tuple)):
        return [argument(function, entry) for entry in value]
    if is_labelled(value):
        value = value.data
    if is_dask(value):
        value = value.compute()
    check_bare(function, value)
    if is_masked(value) and np.count_nonzero(np.ma.getmask(value)):
        raise TypeError(
            f"{function}: an argument has masked entries, which have no value; use .filled() first"
        )
    return value


def _share(function: str, x: Any, lasting: bool) -> Array | None:
    check_bare(function, x)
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
    if is_unloaded(x) or not is_labelled(x) and has_labels(x):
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
    if isinstance(x, SCALARS):
        return x
    if isinstance(x, Sequence) and not _is_array_like(x):
        if all(issubclass(kind, SCALARS) or kind is np.ndarray for kind in set(map(type, x))):
            return x
        if any(map(is_masked, x)):
            raise _mask_error(function, "masked arrays in a list", "join them with numpy.ma.stack")
        return [_unmasked(function, entry) for entry in x]
    if is_tensor(x):
        from . import _tensor

        # PyTorch's own error would advise `.detach()`, which loses the gradients.
        _tensor.check(function, x)
    if has_labels(x):
        raise TypeError(f"{function}: this would lose the labels of the array; pass x.data")
    if is_dask(x):
        raise TypeError(f"{function}: Dask arrays stay lazy only in a list or a tuple")
    check_bare(function, x)
    array = np.asanyarray(x)
    check_bare(function, array)
    # Some readers of files give masked arrays even where nothing is masked.
    if is_masked(array) and np.count_nonzero(np.ma.getmask(array)):
        raise _mask_error(function, f"items from {type(x).__name__}", "make one masked array")
    return array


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
