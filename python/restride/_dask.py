"""Lazy Dask arrays whose chunks the kernels make. Dask does all of the scheduling."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.array.core import normalize_chunks
from dask.array.reshape import reshape_rechunk
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from dask.utils import parse_bytes

from . import _native
from ._borrow import borrow
from ._dtypes import Array
from ._kinds import is_dask, is_masked
from ._replay import Replay, resized


class _Piece(NamedTuple):
    """One axis of a chunk of the result: some indices of a chunk of the input, `times` over."""

    block: int
    indices: slice
    times: int
    size: float  # NaN where Dask does not know it


def run(job: _native.Job, z: _native.Lazy) -> Any:
    if z._tensor_dtype is not None or z._has_operands:
        raise TypeError(f"{job.name}: one result cannot be both a Dask array and a tensor")
    dask_steps = _Dask(job)
    result = dask_steps.run(z)
    if result is dask_steps.last_made and not job.is_fortran:
        return result
    return dask_steps.each_chunk(result, _native.copy, order="F" if job.is_fortran else "C")


class _Dask(Replay):
    def __init__(self, job: _native.Job) -> None:
        self.name = job.name
        # Dask already runs a task on each core.
        self.threads = job.threads or 1
        # The last array whose chunks our kernels make, and which are therefore new and dense.
        self.last_made: Any = None

    def each_chunk(
        self, x: Any, function: Callable[..., Any], order_of_axes: Any = None, **keywords: Any
    ) -> Any:
        make, axes = partial(function, threads=self.threads, **keywords), tuple(range(x.ndim))
        self.last_made = da.blockwise(
            make, order_of_axes or axes, x, axes, meta=make(x._meta), token=f"restride-{self.name}"
        )
        return self.last_made

    def source(self, array: Any) -> Any:
        if is_dask(array):
            return array
        return da.from_array(array if is_masked(array) else borrow(self.name, array), asarray=False)

    def index(self, x: Any, key: Sequence[Any]) -> Any:
        # Dask mistakes some bounds that lie outside the axis, and None beside other entries.
        entries = [entry for entry in key if entry is not None]
        for axis, (entry, size) in enumerate(zip(entries, x.shape, strict=False)):
            if isinstance(entry, slice) and not math.isnan(size):
                kept = range(size)[entry]
                entries[axis] = slice(kept.start, max(kept.start, kept.stop), kept.step)
        axes = [entry and slice(None) for entry in key if not isinstance(entry, int)]
        return x[tuple(entries)][tuple(axes)]

    def permute(self, x: Any, axes: Sequence[int]) -> Any:
        return self.each_chunk(x, _native.transpose, tuple(axes), axes=tuple(axes))

    def reshape(self, x: Any, shape: Sequence[int]) -> Any:
        if x.size <= 1 or math.prod(x.numblocks) == 1:
            x, chunks = x.rechunk(-1), tuple((size,) for size in shape)
        elif min(map(min, x.chunks)) == 0:
            x = x.rechunk(tuple(tuple(filter(None, sizes)) for sizes in x.chunks))
            return self.reshape(x, shape)
        else:
            try:
                old, chunks, *_ = reshape_rechunk(x.shape, tuple(shape), x.chunks)
            except NotImplementedError:  # Dask can merge or split axes, but not both at once.
                return self.reshape(self.reshape(x, [x.size]), shape)
            # Query planning loses the keys of a rechunk in several stages, and this asks for one.
            x = x.rechunk(old, threshold=1 << 40 if hasattr(x, "expr") else None)
        x = _settled(x)
        name = f"restride-{self.name}-{tokenize(x, chunks, self.threads)}"
        # An empty array may have several chunks still, and any of them will do.
        tasks = {
            (name, *new): (partial(_reshaped, sizes, self.threads), (x.name, *old))
            for (new, sizes), (old, _) in zip(_blocks(chunks), _blocks(x.chunks), strict=False)
        }
        self.last_made = _assemble(name, tasks, x, chunks, _meta(x, len(shape)))
        return self.last_made

    def broadcast(self, x: Any, shape: Sequence[int]) -> Any:
        counts = [new if old == 1 else 1 for old, new in zip(x.shape, shape, strict=True)]
        return self.tile(x, counts)

    def tile(self, x: Any, counts: Sequence[int]) -> Any:
        self.last_made = _enlarge(self, _native.tile, x, counts, _tiled_axis)
        return self.last_made

    def stretch(self, x: Any, factors: Sequence[int]) -> Any:
        self.last_made = _enlarge(self, _native.stretch, x, factors, _stretched_axis)
        return self.last_made

    def take(self, x: Any, indices: Any, axis: int) -> Any:
        """Each chunk first gives up what a new chunk needs of it, so that no task holds many."""
        if not x.size or not len(indices):
            return self.reshape(self.reshape(x, [x.size])[:0], resized(x.shape, axis, len(indices)))
        x = _settled(x)
        name = f"restride-{self.name}-{tokenize(x, indices, axis, self.threads)}"
        starts, shares = (
            np.cumsum([0, *x.chunks[axis]]),
            list(_shares(len(indices), max(x.chunks[axis]))),
        )
        tasks: dict[Any, Any] = {}
        for new, (start, length) in enumerate(shares):
            wanted = indices[start : start + length]
            owners = np.searchsorted(starts, wanted, "right") - 1
            order = np.argsort(owners, kind="stable")
            olds, firsts = np.unique(owners[order], return_index=True)
            pickers = {
                old: partial(_taken, places - starts[old], axis, self.threads)
                for old, places in zip(
                    olds.tolist(), np.split(wanted[order], firsts[1:]), strict=True
                )
            }
            merge = partial(_taken, np.argsort(order), axis, self.threads)
            for block, _ in _blocks(resized(x.chunks, axis, (length,))):
                picks = {
                    (f"pick-{name}", new, *resized(block, axis, old)): (
                        pick,
                        (x.name, *resized(block, axis, old)),
                    )
                    for old, pick in pickers.items()
                }
                key = (name, *resized(block, axis, new))
                tasks |= (
                    {key: picks.popitem()[1]}
                    if len(picks) == 1
                    else {**picks, key: (merge, *picks)}
                )
        chunks = tuple(resized(x.chunks, axis, tuple(length for _, length in shares)))
        self.last_made = _assemble(name, tasks, x, chunks, _meta(x, x.ndim))
        return self.last_made

    def concatenate(self, parts: Sequence[Any], axis: int) -> Any:
        if not any(part.size for part in parts):
            # Dask never rechunks an empty array, and would join chunks that do not match.
            size = sum(part.shape[axis] for part in parts)
            return self.reshape(parts[0], resized(parts[0].shape, axis, size))
        # Dask would give swapped bytes their native order.
        return self.relabelled(da.concatenate(parts, axis), parts[0].dtype)

    def relabelled(self, x: Any, dtype: np.dtype[Any]) -> Any:
        if dtype.isnative and x.dtype == dtype:
            return x
        return self.each_chunk(x, _as_dtype, dtype=dtype)

    def border(self, x: Any, axis: int, width: int, item: Array) -> Any:
        chunks = tuple(
            resized(x.chunks, axis, normalize_chunks(max(1, *x.chunks[axis]), (width,))[0])
        )
        # Two like borders need two names, or the layer of the later would depend on itself.
        name = f"restride-{self.name}-{tokenize(x, item, chunks)}"
        tasks = {
            (name, *block): (partial(_native.tile, item, sizes, threads=self.threads),)
            for block, sizes in _blocks(chunks)
        }
        return _assemble(name, tasks, _settled(x), chunks, _meta(x, x.ndim))

    def astype(self, x: Any, z: _native.Lazy, scale: Any, bias: Any, saturate: bool) -> Any:
        axes, arguments = tuple(range(x.ndim)), []
        for factor in (scale, bias):
            if isinstance(factor, np.ndarray):
                axis = x.ndim - factor.ndim
                arguments += [da.from_array(factor.ravel(), (x.chunks[axis],)), (axis,)]
            else:
                arguments += [factor, None]
        ranks = np.ndim(scale), np.ndim(bias)
        make = partial(_converted, z.dtype, ranks, saturate, self.threads)
        meta = _native.astype(x._meta, z.dtype)
        self.last_made = da.blockwise(
            make, axes, x, axes, *arguments, meta=meta, token=f"restride-{self.name}"
        )
        return self.last_made


def _blocks(chunks: Any) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    """The index and the shape of each chunk, in C order."""
    indices = itertools.product(*(range(len(sizes)) for sizes in chunks))
    return zip(indices, itertools.product(*chunks), strict=True)


def _meta(x: Any, rank: int) -> Any:
    return np.zeros_like(x._meta, shape=(0,) * rank)


def _reshaped(shape: tuple[int, ...], threads: int, chunk: Any) -> Any:
    return _native.copy(_native.lazy(chunk).reshape(shape), threads=threads)


def _taken(indices: Array, axis: int, threads: int, *chunks: Any) -> Any:
    joined = chunks[0] if len(chunks) == 1 else _native.Lazy.concatenate(chunks, axis)
    dtype = chunks[0].dtype
    return _native.astype(_native.lazy(joined).take(indices, axis), dtype, threads=threads)


def _as_dtype(chunk: Any, dtype: np.dtype[Any], threads: int) -> Any:
    return np.asanyarray(chunk).astype(dtype, order="C")


def _converted(
    dtype: np.dtype[Any], ranks: Any, saturate: bool, threads: int, chunk: Any, *factors: Any
) -> Any:
    scale, bias = (
        factor.reshape(-1, *[1] * (rank - 1)) if rank else factor
        for factor, rank in zip(factors, ranks, strict=True)
    )
    return _native.astype(chunk, dtype, scale=scale, bias=bias, saturate=saturate, threads=threads)


def _enlarge(
    steps: _Dask,
    function: Callable[..., Any],
    x: Any,
    counts: Sequence[int],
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

    threads, x = steps.threads, _settled(x)
    name = f"restride-{steps.name}-{tokenize(x, function.__name__, axes, threads)}"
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
    keys = [key for key in tasks if key[0] == name]
    from_graph, _ = x.__dask_postpersist__()
    return from_graph({**x.__dask_graph__(), **tasks}, meta, chunks, keys, name)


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
