"""Whether a target shares its items with a source."""

import mmap
import os
from typing import Any

import numpy as np

from .model import library

# An array of one of these seldom shares its items with an array of another.
_INDEPENDENT = {"h5py", "netCDF4", "numpy", "zarr"}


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
            return is_mapped or library(target) not in apart
        if isinstance(source, np.ndarray) and isinstance(target, np.ndarray):
            return np.may_share_memory(source, target) or (is_mapped and _may_be_mapped(source))
        libraries = {library(source), library(target)}
        # A netCDF-4 file is an HDF5 file, and a mapped target may be either.
        return len(libraries & _INDEPENDENT) < 2 or libraries == {"h5py", "netCDF4"} or is_mapped

    return any(map(overlaps, sources))


def may_replace(sources: list[Any], target: Any) -> bool:
    """Whether an object among the sources might have its items at the path `target`."""
    if not os.path.exists(target):
        return False

    def is_within(path: Any) -> bool:
        if not isinstance(path, str | bytes | os.PathLike) or not os.path.exists(path):
            return True
        inner, outer = (os.path.realpath(os.fsdecode(it)) for it in (path, target))
        return os.path.samefile(inner, outer) or inner.startswith(os.path.join(outer, ""))

    def lies_there(source: Any) -> bool:
        while isinstance(source, np.ndarray | memoryview):
            if isinstance(source, np.memmap) and isinstance(source.base, mmap.mmap):
                return is_within(source.filename)
            source = source.base if isinstance(source, np.ndarray) else source.obj
        # A path is compared later, and NumPy's own memory has no base.
        if source is None or isinstance(source, str | bytes | bytearray | os.PathLike):
            return False
        match library(source):
            case "h5py" if hasattr(source, "file"):
                return is_within(source.file.filename)
            case "zarr" if hasattr(source, "store_path"):
                root = getattr(source.store, "root", None)
                return is_within(root and os.path.join(root, source.path))
        return True

    return any(map(lies_there, sources))
