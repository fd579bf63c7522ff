"""The functions that look at an array's memory and copy nothing."""

import ctypes
from typing import Any, Literal

import numpy as np

from . import _files, _native
from ._borrow import borrow, borrow_in_place
from ._dispatch import other_library
from ._kinds import is_tensor


def view(x: Any) -> _native.View:
    """A `View` of `x`, whose methods change the layout and copy nothing.

    It is the checked way to do what `as_strided` is used for. The view keeps `x` alive, and is
    read-only if `x` is or where it overlaps itself. `numpy.asarray` takes it without a copy.

    >>> windows = restride.view(np.arange(4)).windows(0, 3)
    >>> np.asarray(windows)
    array([[0, 1, 2],
           [1, 2, 3]])
    >>> windows.writeable
    False
    """
    if isinstance(x, _native.View):
        return x
    array = borrow("view", x, lasting=True)
    # The detached tensor shares the count of writes that autograd goes by.
    return _native.new_view(array, x.detach() if is_tensor(x) else None)


def explain(
    x: object, out: object = None, *, order: Literal["C", "F"] = "C", threads: int | None = None
) -> str:
    """What `copy` would do with the same arguments: its passes, kernels and threads.

    The text is for people to read, and may change between versions. No item is touched.

    >>> "kernel" in restride.explain(np.zeros((64, 64)).T)
    True
    """
    job, z = _native.prepare(x, order, threads)
    if _files.is_lazy_of_files(z):
        return str(job.read_files(z, None))
    if library := other_library(z, out):
        return f"{library} would run each step with its own operations."
    return job.explain(z, None if out is None else borrow_in_place("explain", "out", out))


def pointer_table(x: object) -> Any:
    """A ctypes array through which C indexes `x` as `a[i][j][k]`, without copying it.

    Pass it where a function takes `double ***`, `void *` or the like. It keeps `x` alive. The last
    axis must be contiguous and the items aligned. A dtype that C lacks appears as arrays of bytes.
    Nothing stops C from writing, so give a read-only array only to a function that reads.

    >>> table = restride.pointer_table(np.arange(6.0).reshape(2, 3)[::-1])
    >>> table[0][2]
    5.0
    """
    array = borrow_in_place("pointer_table", "x", x, lasting=True)
    address, pointers = _native.build_table(array)
    if not array.flags.aligned:
        raise ValueError("pointer_table: the items are not aligned as C needs; copy them first")
    entry = _item_ctype(array.dtype)
    for _ in array.shape[1:]:
        entry = ctypes.POINTER(entry)
    table = (entry * (len(array) if array.ndim else 1)).from_address(address)
    table._owners = (pointers, array)
    return table


def _item_ctype(dtype: np.dtype[Any]) -> Any:
    try:
        return np.ctypeslib.as_ctypes_type(dtype)
    except NotImplementedError:
        return ctypes.c_ubyte * dtype.itemsize
