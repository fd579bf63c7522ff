"""The memory of PyTorch tensors. This module is imported when the first tensor comes."""

import math
import re
import sys
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import forward_ad

from . import _native
from ._dtypes import Array, from_name, name_of
from ._errors import SizeOverflowError
from ._pin import pin

_CPU = torch.device("cpu")
_EMPTY = torch._C._VariableFunctions.empty

# What a subclass such as `Parameter` has, so that its results are plain tensors.
_NO_TORCH_FUNCTION = torch.nn.Parameter.__torch_function__

# The example for a size that depends on values, as after `x[mask]`. It has many divisors, so that
# the usual steps pass the core's checks. PyTorch checks the real size when the graph runs.
_UNKNOWN_SIZE = 5040

_native.know_tensors(Tensor)


@cache
def numpy_dtype(dtype: Any) -> np.dtype[Any]:
    """The type that DLPack gives these items, or a record of their bits."""
    name = str(dtype).removeprefix("torch.")
    # PyTorch keeps each integer of under 8 bits in a byte of its own.
    return from_name(re.sub(r"int[1-7]$", "int8", name), dtype.itemsize)


_COMMON_DTYPES = """
    float32 int64 uint8 float16 bfloat16 float64 int32 int16 int8 bool complex64 complex128
""".split()

if hasattr(Tensor, "__dlpack_c_exchange_api__"):
    _native.know_plain_tensors(
        SimpleNamespace(
            tensor=Tensor,
            empty=torch._C._dynamo.guards._empty_strided_cpu,
            dtypes=[(getattr(torch, it), numpy_dtype(getattr(torch, it))) for it in _COMMON_DTYPES],
            watchers=[
                torch._C._is_tracing,
                torch._C._len_torch_dispatch_stack,
                torch._C._len_torch_function_stack,
                torch._C._are_functorch_transforms_active,
            ],
            forward_ad=forward_ad,
        ),
        torch.UntypedStorage,
    )

# Python calls back before PyTorch frees a storage only if the subclass holds the weak references.
if hasattr(torch.UntypedStorage, "_swap_data_ptr_") and not torch._C.StorageBase.__weakrefoffset__:
    _native.know_storages(
        SimpleNamespace(
            new=torch.UntypedStorage,
            swap=torch._C.StorageBase._swap_data_ptr_,
            use_count=torch._C._storage_Use_Count,
            free_weak_pointer=torch._C.StorageBase._free_weak_ref,
        )
    )


def torch_dtype(function: str, dtype: np.dtype[Any]) -> Any:
    found = getattr(torch, name_of(dtype), None)
    if not isinstance(found, torch.dtype):
        raise TypeError(f"{function}: a tensor cannot have the dtype {name_of(dtype)}")
    return found


def as_lazy(function: str, tensor: Any, *, hides_shape: bool) -> _native.Lazy:
    """The tensor as the source of a chain.

    Under a compiler its sizes may be symbols. If the caller never sees the chain's shape, the core
    checks the steps with example sizes, and the symbols stay free. Otherwise they become fixed.
    """
    check_strided(function, tensor)
    dtype, shape, steps = tensor.dtype, tensor.shape, tensor.stride()
    if type(tensor) is not Tensor and any(isinstance(size, torch.SymInt) for size in shape + steps):
        shape, steps = [example(size) if hides_shape else size for size in shape], [0] * len(shape)
    items = numpy_dtype(dtype)
    return _native.new_source(function, tensor, shape, steps, items.itemsize, (items, dtype))


def example(size: Any) -> Any:
    """The size that a symbol stood for when it was made. Asking for it does not fix it."""
    if not isinstance(size, torch.SymInt):
        return size
    return size.node.hint if size.node.has_hint() else _UNKNOWN_SIZE


def check_strided(function: str, tensor: Any) -> None:
    """Refuses a tensor that neither our kernels nor the ordinary operations of PyTorch take."""
    if tensor.is_quantized:
        fault = "is quantized, so its memory holds other values; call .dequantize() first"
    elif tensor.is_nested:
        fault = "is nested, so it has no one shape; call .unbind() first"
    elif tensor.layout is not torch.strided:
        fault = f"has the layout {tensor.layout}; call .to_dense() first"
    else:
        return
    raise BufferError(f"{function}: the tensor {fault}")


def obstacle(tensor: Any) -> str | None:
    """Why a tensor's bytes are out of reach, or are not all there is to it."""
    if not tensor.is_cpu:
        return f"is on the device '{tensor.device}'; move it to the CPU first"
    if tensor.requires_grad and torch.is_grad_enabled():
        return (
            "requires gradients, which its memory does not carry; "
            "pass it to restride.lazy or to a copying function, "
            "and use a tensor as out"
        )
    if tensor.is_conj():
        return "is conjugated lazily, so its memory holds other values; call .resolve_conj() first"
    if tensor.is_neg():
        return "is negated lazily, so its memory holds other values; call .resolve_neg() first"
    kind = type(tensor)
    if kind is not Tensor and kind.__torch_dispatch__ is not Tensor.__torch_dispatch__:
        return f"is a {kind.__name__}, whose memory need not hold its values"
    if forward_ad._current_level >= 0 and forward_ad.unpack_dual(tensor).tangent is not None:
        return "has a tangent for forward-mode gradients, which its memory does not carry"
    return watcher()


def makes_own_results(tensor: Any) -> bool:
    """Whether it is of a subclass that has a say in the results of PyTorch's operations."""
    kind = type(tensor)
    return kind is not Tensor and kind.__torch_function__ is not _NO_TORCH_FUNCTION


def watcher() -> str | None:
    """What is watching PyTorch's operations now, and so would miss a use of memory."""
    if torch._C._is_tracing() or torch._C._len_torch_dispatch_stack():
        return "is being traced, and a trace does not record the use of memory"
    if torch._C._are_functorch_transforms_active():
        return "is inside vmap or another transform, which does not see the use of memory"
    return None


def check(function: str, tensor: Any) -> None:
    check_strided(function, tensor)
    if fault := obstacle(tensor):
        raise BufferError(f"{function}: the tensor {fault}")


def borrow(function: str, tensor: Any, *, lasting: bool = False) -> Array:
    """An array over the tensor's memory. Unless it is `lasting`, it is good for one call."""
    check(function, tensor)
    return memory(function, tensor, lasting)


def plain_memory(tensor: Any) -> Array | None:
    """As `borrow`, but None in place of an error. The caller then builds a chain, which raises."""
    if obstacle(tensor) or tensor.is_quantized or makes_own_results(tensor):
        return None
    try:
        return memory("copy", tensor)
    except (BufferError, RuntimeError):
        return None


def memory(function: str, tensor: Any, lasting: bool = False) -> Array:
    """As `borrow`, for a tensor that has no obstacle."""
    storage = tensor.untyped_storage()
    # This comes before the pin, since it moves memory that a lazy clone shares.
    start, length = tensor.data_ptr() and storage.data_ptr(), storage.nbytes()
    return _native.from_storage(
        function,
        pin(tensor, storage) if lasting and start and length else storage,
        (start, length, tensor.storage_offset()),
        tensor.shape,
        tensor.stride(),
        numpy_dtype(tensor.dtype),
    )


def allocate(dtype: Any, is_fortran: bool, shape: tuple[int, ...], *, reuses: bool = True) -> Array:
    """An array whose base is a new tensor. Only memory from PyTorch can be resized later.

    If it `reuses` memory, it may hold an old result, so the caller fills it or drops it unseen.
    """
    try:
        tensor: Any = None if is_fortran else torch.empty(size=shape, dtype=dtype, device=_CPU)
        # Libraries such as DeepSpeed replace `torch.empty` with one that picks its own type.
        if not (_is_new(tensor, dtype, shape) and tensor.is_contiguous()):
            tensor = _empty_from_the_operator(dtype, is_fortran, shape)
    except RuntimeError as error:
        size = math.prod(shape) * dtype.itemsize
        if size > sys.maxsize:
            raise SizeOverflowError(
                f"a tensor of {size} bytes overflows the address space"
            ) from None
        if _native.free_kept_memory():
            return allocate(dtype, is_fortran, shape, reuses=reuses)
        raise MemoryError(f"cannot allocate {size} bytes for a tensor") from error
    # A wrapper or a mode that made the tensor may still hold it, or have chosen its memory.
    if reuses and torch.empty is _EMPTY and not torch._C._len_torch_function_stack():
        _native.renew_tensor(tensor, tensor.nbytes)
    storage = tensor.untyped_storage()
    place = storage.data_ptr(), storage.nbytes()
    return _native.from_new_tensor(tensor, place, shape, numpy_dtype(dtype), is_fortran)


def _is_new(tensor: Any, dtype: Any, shape: tuple[int, ...]) -> bool:
    """Whether `tensor` is as a new one of this type and shape should be, whatever its order."""
    return bool(
        type(tensor) is Tensor
        and tensor.dtype is dtype
        and tensor.is_cpu
        and tensor.shape == shape
        and not (tensor.storage_offset() or tensor.requires_grad)
    )


def _empty_from_the_operator(dtype: Any, is_fortran: bool, shape: tuple[int, ...]) -> Any:
    """A dense tensor, made out of sight of any wrapper or mode that changes PyTorch's functions."""
    order = list(range(len(shape)))[:: -1 if is_fortran else 1]
    with torch._C.DisableTorchFunction():
        tensor = torch.ops.aten.empty_permuted.default(shape, order, dtype=dtype, device=_CPU)
        if not (_is_new(tensor, dtype, shape) and tensor.permute(order).is_contiguous()):
            raise BufferError(f"PyTorch gave no dense tensor of {dtype} and shape {list(shape)}")
    return tensor


def over(array: Array, like: Any) -> Any:
    """A tensor of the type of `like`, over the memory of a dense array that it keeps alive."""
    if not array.size:
        return like.new_empty(array.shape)
    return torch.from_numpy(array.reshape(-1).view(np.uint8)).view(like.dtype).reshape(array.shape)


def mark_written(tensor: Any) -> None:
    """Autograd then notices if it had saved the old values."""
    if not tensor.is_inference():
        torch.autograd.graph.increment_version(tensor)
