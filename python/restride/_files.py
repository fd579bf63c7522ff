"""What `convert` needs of Python: objects that can be sliced, and arguments in NumPy's forms."""

import operator
import os
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

Key = list[tuple[int, int, int]]

# An array of one of these seldom shares its items with an array of another.
_INDEPENDENT = {"h5py", "netCDF4", "numpy", "zarr"}


class Sliced:
    """A source or a target that is not a path."""

    def __init__(self, array: Any) -> None:
        if not (hasattr(array, "shape") and hasattr(array, "dtype")):
            raise TypeError(
                "convert: a source or a target is a path, or an object with shape, dtype and "
                f"slicing, not {type(array).__name__}"
            )
        self.array = array
        self.shape = tuple(map(operator.index, array.shape))
        self.dtype = self._true_dtype()
        self.chunks = self._chunks()
        self.has_warned = False

    def _true_dtype(self) -> np.dtype[Any]:
        """netCDF4 states the stored type of a variable, but gives and takes its scaled values."""
        is_decoded = any(
            hasattr(self.array, it) for it in ("scale_factor", "add_offset", "_Unsigned")
        )
        if isinstance(self.array.dtype, np.dtype | str | type) and not is_decoded:
            return np.dtype(self.array.dtype)
        corner = self.array[_subscript([(0, min(size, 1), 1) for size in self.shape])]
        return np.asarray(corner).dtype

    def _chunks(self) -> tuple[int, ...] | None:
        if hasattr(self.array, "chunking"):
            chunks = self.array.chunking()
        else:
            # A shard of zarr-python's is best read and written whole.
            chunks = getattr(self.array, "shards", None) or getattr(self.array, "chunks", None)
        if not isinstance(chunks, tuple | list):
            return None
        # Dask lists every chunk of each axis.
        return tuple(int(np.max(size)) for size in chunks)

    def read(self, key: Key) -> NDArray[np.uint8]:
        """The bytes of a slice, in C order."""
        part = self.array[_subscript(key)]
        if np.ma.is_masked(part) and not self.has_warned:
            self.has_warned = True
            message = "convert: the mask of a source is not kept, only the values under it"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        part = np.asarray(part)
        if part.shape != _shape(key):
            raise ValueError(f"convert: a slice has shape {part.shape}, not {_shape(key)}")
        if not np.can_cast(part.dtype, self.dtype, "equiv"):
            raise TypeError(f"convert: a slice has dtype {part.dtype}, not {self.dtype}")
        # As plain bytes, records keep their padding.
        items = part.astype(self.dtype, copy=False).view(f"V{self.dtype.itemsize}")
        return np.ascontiguousarray(items).reshape(-1).view(np.uint8)

    def write(self, key: Key, items: NDArray[np.uint8]) -> None:
        self.array[_subscript(key)] = items.view(self.dtype).reshape(_shape(key))


def _subscript(key: Key) -> Any:
    return (
        tuple(slice(start, stop, None if step == 1 else step) for start, stop, step in key) or ...
    )


def _shape(key: Key) -> tuple[int, ...]:
    return tuple(len(range(*entry)) for entry in key)


def _library(array: Any) -> str:
    return type(array).__module__.partition(".")[0]


def check_target(target: Any) -> None:
    """Refuses an object that would take the result and store it nowhere."""
    name = type(target).__name__
    if not hasattr(target, "__setitem__"):
        raise TypeError(f"convert: the target, a {name}, cannot be assigned to")
    # xarray tells only through `_in_memory` whether it has loaded a variable. One that it has not
    # is copied on the first write, and the file stays as it was.
    is_unloaded = _library(target) == "xarray" and not getattr(target, "_in_memory", True)
    graph = getattr(target, "__dask_graph__", lambda: None)()
    if is_unloaded or graph is not None:
        raise TypeError(
            f"convert: the target is a lazy {name}, so writing to it would store nothing: name "
            "its file or store, or pass an array of NumPy, h5py, netCDF4 or zarr"
        )
    if isinstance(target, np.memmap) and target.mode == "c":
        raise ValueError(
            "convert: the target is mapped with mode 'c', so its file would not change: use 'r+'"
        )


def _may_be_mapped(array: Any) -> bool:
    """Whether a NumPy array's memory may be a file's, since NumPy did not allocate it."""
    if not isinstance(array, np.ndarray):
        return False
    while isinstance(array.base, np.ndarray):
        array = array.base
    return not array.flags.owndata


def may_overlap(sources: list[Any], target: Any) -> bool:
    """Whether writing to `target` might change a source. In doubt, it might."""
    is_mapped = _may_be_mapped(target)

    def overlaps(source: Any) -> bool:
        if isinstance(source, str | bytes | os.PathLike):
            apart = _INDEPENDENT - {"zarr"} if os.path.isdir(source) else _INDEPENDENT
            return is_mapped or _library(target) not in apart
        if isinstance(source, np.ndarray) and isinstance(target, np.ndarray):
            return np.may_share_memory(source, target) or (is_mapped and _may_be_mapped(source))
        libraries = {_library(source), _library(target)}
        # A netCDF-4 file is an HDF5 file, and a mapped target may be either.
        return len(libraries & _INDEPENDENT) < 2 or libraries == {"h5py", "netCDF4"} or is_mapped

    return any(map(overlaps, sources))


def type_text(dtype: np.dtype[Any]) -> str:
    """The type as a .npy header has it, but by name where the header would lose that."""
    if dtype.type.__module__ == "ml_dtypes":
        return dtype.name
    return repr(np.lib.format.dtype_to_descr(dtype))


def indices(given: Any) -> list[int]:
    array = np.asarray(given)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise TypeError("take: convert takes its indices as a list of integers")
    return [int(index) for index in array.tolist()]


def border(pad_width: Any, mode: str, constant: Any) -> tuple[list[tuple[int, int]], str | None]:
    """A pair of widths for each axis or for all, and the constant as text."""
    widths = np.asarray(pad_width)
    if widths.dtype.kind not in "iu" or widths.ndim > 2 or widths.shape[-1:] > (2,):
        raise TypeError("pad: the widths are an integer, a pair, or a pair for each axis")
    if (widths < 0).any():
        raise ValueError(f"pad: the width {widths.min()} is negative")
    if constant is not None and (mode != "constant" or np.ndim(constant)):
        raise ValueError("pad: convert takes one constant, and only in the mode 'constant'")
    rows = np.atleast_2d(widths)
    pairs = [(int(row[0]), int(row[-1])) for row in rows]
    return pairs, None if constant is None else str(np.asarray(constant).item())
