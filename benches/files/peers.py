"""Reverses the axes of a .npy volume with another tool: `peers.py numpy|dask SOURCE TARGET`."""

import itertools
import sys

import numpy as np

# Cubes that stay in the cache. One assignment of the whole transposed map is slower.
NUMPY_BLOCK = 128
DASK_CHUNK = 128


def with_numpy(source: np.ndarray, target: np.ndarray) -> None:
    starts = [range(0, size, NUMPY_BLOCK) for size in target.shape]
    for corner in itertools.product(*starts):
        block = tuple(slice(start, start + NUMPY_BLOCK) for start in corner)
        target[block] = source.T[block]


def with_dask(source: np.ndarray, target: np.ndarray) -> None:
    import dask.array

    class Lazy:
        """Given the map itself, `from_array` would first copy all of it into memory."""

        shape, dtype, ndim = source.shape, source.dtype, source.ndim

        def __getitem__(self, block: tuple[slice, ...]) -> np.ndarray:
            return source[block]

    chunked = dask.array.from_array(Lazy(), chunks=DASK_CHUNK, name=False)
    dask.array.store(chunked.T, target, lock=False, scheduler="threads")


def main(tool: str, source_path: str, target_path: str) -> None:
    source = np.load(source_path, mmap_mode="r")
    target = np.lib.format.open_memmap(target_path, "w+", source.dtype, source.shape[::-1])
    {"numpy": with_numpy, "dask": with_dask}[tool](source, target)
    target.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
