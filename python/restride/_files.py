"""Lazy arrays whose sources are files: their types, and reading them into memory."""

import ast
from functools import lru_cache
from typing import Any

import numpy as np

from . import _native
from ._borrow import tensor_behind
from ._dtypes import Array, Dtype, from_name, is_stand_in, name_of


def are_among(sources: list[Any]) -> bool:
    """Whether any of the sources of a `Lazy` is in a file."""
    return _native.FileArray in map(type, sources)


def is_lazy_of_files(x: object) -> bool:
    return isinstance(x, _native.Lazy) and are_among(x._sources)


@lru_cache
def dtype_of(name: str, literal: str, size: int) -> Dtype:
    """The type that a file calls so. One that NumPy lacks is that of ml_dtypes, or a stand-in."""
    if not name.startswith(("bfloat16", "float8_")):
        stated: Dtype = np.lib.format.descr_to_dtype(ast.literal_eval(literal))
        return stated
    try:
        import ml_dtypes

        kind: type = getattr(ml_dtypes, name)
        return np.dtype(kind)
    except (ImportError, AttributeError):
        return from_name(name, size)


def read(job: _native.Job, z: _native.Lazy, sources: list[Any], out: Any) -> Any:
    """Makes the result of `z`, reading only what that needs."""
    dtype, tensor_dtype = z._numpy_dtype, z._tensor_dtype
    if out is not None and _can_fill(out, z, sources):
        _fill(job, z, out)
        return out
    if tensor_dtype is not None:
        from . import _tensor

        result = _tensor.allocate(tensor_dtype, job.is_fortran, z.shape, reuses=False)
    elif is_stand_in(dtype) and tensor_behind(out) is None:
        name = name_of(dtype)
        raise TypeError(
            f"{job.name}: NumPy has no {name}; install ml_dtypes, or convert the items with "
            f"astype, to float32 or to torch.{name}"
        )
    else:
        result = _empty(z.shape, dtype, job.is_fortran)
    if job.is_fortran:
        _fill(job, z.transpose(), result.T)
    else:
        _fill(job, z, result)
    if out is not None:
        return _native.copy(result, out, threads=job.threads)
    return result if tensor_dtype is None else result.base


def _empty(shape: tuple[int, ...], dtype: Dtype, is_fortran: bool) -> Array:
    try:
        return np.empty(shape, dtype, "F" if is_fortran else "C")
    except MemoryError:
        if _native.free_kept_memory():
            return _empty(shape, dtype, is_fortran)
        raise


def _fill(job: _native.Job, z: _native.Lazy, dense: Array) -> None:
    items = dense.reshape(-1).view(np.uint8) if dense.nbytes else np.empty(0, np.uint8)
    job.read_files(z, items)


def _can_fill(out: Any, z: _native.Lazy, sources: list[Any]) -> bool:
    """Whether `out` is just the result's bytes in a row, and cannot be one of its sources."""
    if (
        type(out) is not np.ndarray
        or out.dtype.names
        or set(map(type, sources)) != {_native.FileArray}
    ):
        return False
    owner = out if out.base is None else out.base
    is_allocated = isinstance(owner, np.ndarray) and owner.flags.owndata
    fits = (out.shape, out.dtype) == (z.shape, z._numpy_dtype)
    return bool(is_allocated and fits and out.flags.c_contiguous and out.flags.writeable)
