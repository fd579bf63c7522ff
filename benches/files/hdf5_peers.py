"""What hdf5.py does in other processes: `write SOURCE FRAMES`, or `peer|check SOURCE TARGET`."""

import sys

import dask.array
import h5py
import numpy as np
import zarr

FRAME = (1024, 1024)


def write(source: str, count: int) -> None:
    """Counts of photons: a smooth field with noise."""
    rng = np.random.default_rng(0)
    rows, columns = (np.sin(np.arange(size, dtype="f4") / 90) for size in FRAME)
    field = (300 + 200 * np.outer(rows, columns)).astype("u2")
    with h5py.File(source, "w") as file:
        options = {"chunks": (1, *FRAME), "compression": 1, "shuffle": True}
        frames = file.create_dataset("frames", (count, *FRAME), "u2", **options)
        for number in range(count):
            frames[number] = field + rng.integers(32, size=FRAME, dtype="u2")


def with_dask(source: str, target: str) -> None:
    # Tasks of many chunks are faster than one for each.
    frames = dask.array.from_array(h5py.File(source)["frames"], chunks=(16, -1, -1))
    options = {"shape": frames.shape, "dtype": frames.dtype, "chunks": (len(frames), 32, 32)}
    frames.rechunk((-1, 64, -1)).store(zarr.create_array(target, **options), lock=False)


def is_right(source: str, target: str) -> bool:
    """Compares some of the items."""
    some = np.s_[3:6, 100:140]
    return np.array_equal(zarr.open_array(target)[some], h5py.File(source)["frames"][some])


if __name__ == "__main__":
    action, source, last = sys.argv[1:]
    if action == "write":
        write(source, int(last))
    elif action == "peer":
        with_dask(source, last)
    else:
        sys.exit(not is_right(source, last))
