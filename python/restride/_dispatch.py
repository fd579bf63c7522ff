"""Calls whose arrays are not plain NumPy arrays. The compiled functions hand those over."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from . import _native
from ._borrow import Array, borrow, borrow_in_place, tensor_behind
from ._kinds import is_dask, is_masked


def run(job: _native.Job, x: Any, out: Any) -> Any:
    if out is None and is_masked(x):
        return _run_masked(job, x)
    if out is None and is_dask(x):
        from . import _dask

        if job.name in _dask.BUILDERS:
            return _dask.BUILDERS[job.name](job, x)
    source, tensor = borrow(job.name, x), tensor_behind(x if out is None else out)
    if tensor is not None:
        from . import _tensor

        _tensor.check(job.name, tensor)
    if out is None:
        if tensor is None:
            return job.run(source)
        shape = job.run(np.empty(source.shape, "V0")).shape
        return job.run(source, _tensor.allocate(tensor.dtype, job.is_fortran, shape)).base
    _run_into(job, source, borrow_in_place(job.name, "out", out))
    if tensor is not None:
        _tensor.mark_written(tensor)
    return out


def _run_masked(job: _native.Job, x: Any) -> Any:
    mask = np.ma.getmask(x)
    if mask is not np.ma.nomask:
        mask = job.run(np.asarray(mask))
    # Wrapping carries over the fill value and the hardness of the mask.
    like = np.ma.MaskedArray(x, subok=False)
    return np.ma.MaskedArray(like.__array_wrap__(job.run(np.asarray(x))), mask=mask)


def _run_into(job: _native.Job, source: Array, target: Array) -> None:
    """Writes only the fields of a record: in `table[["a", "c"]]`, the gap is the field `b`."""
    spans = _field_spans(target.dtype) if source.dtype == target.dtype else []
    has_gaps = spans not in ([], [(0, target.itemsize)])
    # A call that is going to be refused goes whole, so that no field is written first.
    if not has_gaps or not _native.new_view(target, None).writeable:
        job.run(source, target)
        return
    write: Callable[[Array, Array], object] = job.run
    if any(np.may_share_memory(read, target) for read in (source, job.counts)):
        # One pass could overwrite what the next reads.
        source, write = job.run(source), partial(_native.copy, threads=job.threads)
    for span in spans:
        write(_bytes_of(source, span), _bytes_of(target, span))


def _field_spans(dtype: np.dtype[Any]) -> list[tuple[int, int]]:
    """Where each run of bytes that belong to fields starts and ends, in order."""
    if dtype.subdtype is not None:
        inner, size = _field_spans(dtype.base), dtype.base.itemsize
        if inner in ([], [(0, size)]):
            return [(0, dtype.itemsize)] if inner else []
        placed = [(offset, inner) for offset in range(0, dtype.itemsize, size)]
    elif dtype.fields is not None:
        placed = [(field[1], _field_spans(field[0])) for field in dtype.fields.values()]
    else:
        return [(0, dtype.itemsize)] if dtype.itemsize else []
    spans: list[tuple[int, int]] = []
    for start, end in sorted((at + lo, at + hi) for at, inner in placed for lo, hi in inner):
        if spans and start <= spans[-1][1]:
            start, earlier_end = spans.pop()
            end = max(end, earlier_end)
        spans.append((start, end))
    return spans


def _bytes_of(records: Array, span: tuple[int, int]) -> Array:
    start, end = span
    part = np.dtype(
        {
            "names": ["part"],
            "formats": [f"V{end - start}"],
            "offsets": [start],
            "itemsize": records.itemsize,
        }
    )
    return records.view(part)["part"]
