"""Lazy Dask arrays whose chunks the kernels make. Dask does all of the scheduling."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from dask.utils import parse_bytes

from . import _native


class _Piece(NamedTuple):
    """One axis of a chunk of the result: some indices of a chunk of the input, `times` over."""

    block: int
    indices: slice
    times: int
    size: float  # NaN where Dask does not know it


def _copy(job: _native.Job, x: Any) -> Any:
    make = partial(_native.copy, order="F" if job.is_fortran else "C", threads=_threads(job))
    axes = tuple(range(x.ndim))
    return da.blockwise(make, axes, x, axes, meta=make(x._meta), token="restride-copy")


def _transpose(job: _native.Job, x: Any) -> Any:
    axes = _result_shape(job, tuple(range(x.ndim)))
    make = partial(_native.transpose, axes=axes, threads=_threads(job))
    return da.blockwise(
        make, axes, x, tuple(range(x.ndim)), meta=make(x._meta), token="restride-transpose"
    )


def _tile(job: _native.Job, x: Any) -> Any:
    reps = _result_shape(job, (1,) * x.ndim)
    return _enlarge(job, _native.tile, x[(None,) * (len(reps) - x.ndim)], reps, _tiled_axis)


def _stretch(job: _native.Job, x: Any) -> Any:
    return _enlarge(job, _native.stretch, x, _result_shape(job, (1,) * x.ndim), _stretched_axis)


BUILDERS: dict[str, Callable[[_native.Job, Any], Any]] = {
    "copy": _copy,
    "transpose": _transpose,
    "tile": _tile,
    "stretch": _stretch,
}


def _threads(job: _native.Job) -> int:
    """Dask already runs a task on each core."""
    return job.threads or 1


def _result_shape(job: _native.Job, shape: tuple[int, ...]) -> tuple[int, ...]:
    """Checks and spells out the job's argument now, by a run on items of no size."""
    result: tuple[int, ...] = job.run(np.empty(shape, "V0")).shape
    return result


def _enlarge(
    job: _native.Job,
    function: Callable[..., Any],
    x: Any,
    counts: tuple[int, ...],
    cut_axis: Callable[[tuple[Any, ...], int, int], list[_Piece]],
) -> Any:
    """A chunk grows only up to Dask's `array.chunk-size`. Past that, there are more chunks."""
    meta = _native.copy(x._meta)
    largest = math.prod(max(sizes) for sizes in x.chunks) * x.dtype.itemsize
    limit = parse_bytes(dask.config.get("array.chunk-size"))
    room = 1 if math.isnan(largest) else max(1, limit // max(1, largest))
    axes: list[list[_Piece]] = []
    for sizes, count in zip(reversed(x.chunks), reversed(counts), strict=True):
        if count == 0 or sum(sizes) == 0:
            pieces = [_Piece(0, slice(0), 0, 0)]
        else:
            pieces = cut_axis(sizes, count, min(count, room))
            if room > 1:
                room = max(1, room * max(sizes) // max(piece.size for piece in pieces))
        axes.insert(0, pieces)

    threads, x = _threads(job), _settled(x)
    name = f"restride-{job.name}-{tokenize(x, axes, threads)}"
    tasks = {}
    for index in itertools.product(*(range(len(pieces)) for pieces in axes)):
        chosen = [pieces[nth] for pieces, nth in zip(axes, index, strict=True)]
        make = partial(_make_chunk, function, chosen, threads)
        tasks[(name, *index)] = (make, (x.name, *(piece.block for piece in chosen)))
    chunks = tuple(tuple(piece.size for piece in pieces) for pieces in axes)
    return _assemble(name, tasks, x, chunks, meta)


def _settled(x: Any) -> Any:
    """`x` with the keys that its chunks will really have, which query planning decides late."""
    return x.optimize() if hasattr(x, "expr") else x


def _assemble(name: str, tasks: dict[Any, Any], x: Any, chunks: Any, meta: Any) -> Any:
    """The array whose chunks `tasks` make from those of `x`, which is settled."""
    if not hasattr(x, "expr"):
        graph = HighLevelGraph.from_collections(name, tasks, dependencies=[x])
        return da.Array(graph, name, chunks, meta=meta)
    from_graph, _ = x.__dask_postpersist__()
    return from_graph({**x.__dask_graph__(), **tasks}, meta, chunks, list(tasks), name)


def _make_chunk(
    function: Callable[..., Any], pieces: list[_Piece], threads: int, chunk: Any
) -> Any:
    part = chunk[tuple(piece.indices for piece in pieces)] if pieces else chunk
    return function(part, [piece.times for piece in pieces], threads=threads)


def _shares(total: int, most: int) -> Iterator[tuple[int, int]]:
    """The start and length of each share of `total`."""
    return ((start, min(most, total - start)) for start in range(0, total, most))


def _tiled_axis(sizes: tuple[Any, ...], count: int, growth: int) -> list[_Piece]:
    # A chunk can only hold several rounds if it spans the axis.
    return [
        _Piece(block, slice(None), times, size * times)
        for _, times in _shares(count, growth if len(sizes) == 1 else 1)
        for block, size in enumerate(sizes)
    ]


def _stretched_axis(sizes: tuple[Any, ...], factor: int, growth: int) -> list[_Piece]:
    if math.isnan(sum(sizes)):
        return [_Piece(n, slice(None), factor, size * factor) for n, size in enumerate(sizes)]
    longest = max(sizes) * growth
    return [
        _Piece(block, slice(start, start + length), times, length * times)
        for block, size in enumerate(sizes)
        for start, length in _shares(size, max(1, longest // factor))
        for _, times in _shares(factor, longest)
    ]
