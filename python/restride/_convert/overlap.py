"""Whether a target shares its items with a source."""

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
