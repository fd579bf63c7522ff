"""Results that involve PyTorch. Our kernels make them where a tensor is no more than its memory."""

from typing import Any

import torch

from . import _native, _tensor, _torch_replay
from ._borrow import borrow, borrow_in_place, tensor_behind
from ._native import Lazy


def run(job: _native.Job, z: Lazy, sources: list[Any], out: Any) -> Any:
    name = job.name
    if needs_own_operations(z, sources, out):
        return _run_own_operations(job, z, sources, out)
    # The sources' addresses are read last, since getting the destination may run any code.
    dtype, target = z._tensor_dtype, None
    if out is not None:
        target = borrow_in_place(name, "out", out)
    elif dtype is not None:
        target = _tensor.allocate(dtype, job.is_fortran, z.shape)
    try:
        arrays = [
            _tensor.memory(name, x) if isinstance(x, torch.Tensor) else borrow(name, x)
            for x in sources
        ]
        result = job.run(z, arrays, target)
    finally:
        del target  # Unwritten, it may hold an old result, which a traceback must not show.
    if out is None:
        return result if dtype is None else result.base
    if (written := tensor_behind(out)) is not None:
        _tensor.mark_written(written)
    return out


def needs_own_operations(z: Lazy, sources: list[Any], out: Any) -> bool:
    tensors = [x for x in (*sources, out) if isinstance(x, torch.Tensor)]
    if out is None and any(map(_tensor.makes_own_results, tensors)):
        return True
    return z._has_operands or bool(
        any(map(_tensor.obstacle, tensors)) if tensors else _tensor.watcher()
    )


def _run_own_operations(job: _native.Job, z: Lazy, sources: list[Any], out: Any) -> Any:
    name = job.name
    if torch._C._is_tracing():
        raise BufferError(
            f"{name}: the tensor is being traced by torch.jit, which would take its sizes for "
            "constants; use torch.compile or torch.export"
        )
    if out is None:
        return _torch_replay.new_tensor(name, z, sources, job.is_fortran)
    if not isinstance(out, torch.Tensor):
        for tensor in sources:
            if isinstance(tensor, torch.Tensor):
                _tensor.check(name, tensor)
        raise BufferError(f"{name}: PyTorch must make this result itself, so out must be a tensor")
    _tensor.check_strided(name, out)
    return write(name, _torch_replay.new_tensor(name, z, sources, False), out)


def write(function: str, result: Any, out: Any) -> Any:
    """Copies with PyTorch's own `copy_`, which would convert and broadcast."""
    if out.dtype != result.dtype:
        raise TypeError(
            f"{function}: out has dtype {out.dtype}, but the result has {result.dtype}; "
            "only astype converts values"
        )
    if out.shape != result.shape:
        raise ValueError(
            f"{function}: out has shape {list(out.shape)}, but the result has {list(result.shape)}"
        )
    return out.copy_(result)
