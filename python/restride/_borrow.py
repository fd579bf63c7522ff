"""Any input as a NumPy array over the same memory."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native

Array = NDArray[Any]

# Turns a new array into the kind of array that the input was.
Restore = Callable[[Array], Any]

# DLPack's codes for ordinary memory, and for ordinary memory that CUDA or ROCm has pinned.
_HOST_DEVICES = (1, 3, 11)


def is_instance(x: object, module: str, name: str) -> bool:
    """Whether `x` is of an optional library's class, which this never imports."""
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(x, kind)


def is_masked(x: object) -> bool:
    return is_instance(x, "numpy.ma", "MaskedArray")


def is_dask(x: object) -> bool:
    return is_instance(x, "dask.array", "Array")


def is_tensor(x: object) -> bool:
    return is_instance(x, "torch", "Tensor")


def borrow(function: str, x: Any) -> tuple[Array, Restore]:
    """The items of `x`. Only what has no memory of items, such as a list, is converted."""
    shared = _share(function, x)
    if shared is not None:
        return shared
    array = np.asarray(x)
    if "numpy.ma" in sys.modules and _holds_masked(x):
        raise TypeError(
            f"{function}: masked arrays in a list would lose their masks; "
            "join them with numpy.ma.stack first"
        )
    return array, _unchanged


def borrow_in_place(function: str, role: str, x: Any) -> Array:
    """The items of `x`, which must be in memory already, since they may be written."""
    shared = _share(function, x)
    if shared is not None:
        return shared[0]
    try:
        return np.asarray(x, copy=False)
    except ValueError:
        raise TypeError(
            f"{function}: {role} must be an array, a tensor or a buffer, not {type(x).__name__}"
        ) from None


def _share(function: str, x: Any) -> tuple[Array, Restore] | None:
    if isinstance(x, _native.View):
        return _native.open_view(x)
    if isinstance(x, np.ndarray):
        if is_masked(x):
            raise TypeError(
                f"{function}: this would lose the mask of a masked array; "
                "use its .data and .mask one at a time"
            )
        return np.asarray(x), _unchanged
    if is_tensor(x):
        _check_tensor(function, x)
        return _from_dlpack(function, x), partial(_to_tensor, x.dtype)
    if is_dask(x):
        raise TypeError(
            f"{function}: only copy, transpose, tile and stretch take a Dask array, and not with "
            "out=; use map_blocks, or compute it first"
        )
    if hasattr(x, "__dlpack__"):
        _check_device(function, x)
        array = _from_dlpack(function, x)
        # JAX, for one, gives NumPy a real bfloat16, which beats a record of raw bits.
        if array.dtype.names is None or not hasattr(x, "__array__"):
            return array, _unchanged
    return None


def _unchanged(array: Array) -> Array:
    return array


def _holds_masked(x: object) -> bool:
    if not isinstance(x, list | tuple):
        return False
    kinds = set(map(type, x))
    if any(issubclass(kind, np.ma.MaskedArray) for kind in kinds):
        return True
    return any(issubclass(kind, list | tuple) for kind in kinds) and any(map(_holds_masked, x))


def _check_device(function: str, x: Any) -> None:
    device = x.__dlpack_device__()[0] if hasattr(x, "__dlpack_device__") else _HOST_DEVICES[0]
    if device not in _HOST_DEVICES:
        raise BufferError(
            f"{function}: the tensor is on a device of DLPack type {int(device)}; "
            "move it to the CPU first"
        )


def _from_dlpack(function: str, x: Any) -> Array:
    try:
        capsule = x.__dlpack__(max_version=(1, 1))
    except TypeError:  # The protocol's way to tell a producer from before version 1.
        capsule = x.__dlpack__()
    return _native.from_capsule(function, capsule)


def _check_tensor(function: str, tensor: Any) -> None:
    """Refuses a tensor whose bytes are out of reach, or are not all there is to it."""
    import torch

    if not tensor.is_cpu:
        fault = f"is on the device '{tensor.device}'; move it to the CPU first"
    elif tensor.requires_grad:
        fault = "requires gradients, which a copy here cannot pass back; call .detach() first"
    elif tensor.is_conj():
        fault = "is conjugated lazily, so its memory holds other values; call .resolve_conj() first"
    elif tensor.is_neg():
        fault = "is negated lazily, so its memory holds other values; call .resolve_neg() first"
    elif tensor.is_quantized:
        fault = "is quantized, so its memory holds other values; call .dequantize() first"
    elif tensor.is_nested:
        fault = "is nested, so it has no one shape; call .unbind() first"
    elif tensor.layout != torch.strided:
        fault = f"has the layout {tensor.layout}; call .to_dense() first"
    elif type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        fault = f"is a {type(tensor).__name__}, whose memory need not hold its values"
    else:
        return
    raise BufferError(f"{function}: the tensor {fault}")


def _to_tensor(dtype: Any, array: Array) -> Any:
    import torch

    if array.dtype.names is None:
        return torch.from_numpy(array)
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(dtype)
