"""The files that science.py converts, the same jobs in other tools, and the checks.

Each job imports only its own libraries, since the time includes that.
"""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray

FRAME, SLIDE, TILE = (1024, 1024), (8192, 8192), 1024


def exposures(count: int, shape: tuple[int, int]) -> Iterator[NDArray[np.uint16]]:
    """Counts of photons: a smooth field with noise."""
    rng = np.random.default_rng(0)
    rows, columns = (np.sin(np.arange(size, dtype="f4") / 90) for size in shape)
    field = (300 + 200 * np.outer(rows, columns)).astype("u2")
    for _ in range(count):
        yield field + rng.integers(32, size=shape, dtype="u2")


def write(folder: Path, job: str, gigabytes: float) -> None:
    if job == "netcdf":
        from dataset_peers import maps, steps

        shape = (721, round(950 * gigabytes))
        heat = {"zlib": True, "complevel": 1, "shuffle": True, "chunksizes": (1, *shape)}
        (folder / "months").mkdir()
        for month in np.datetime64("2023-01") + np.arange(12):
            part = maps(steps(month, 24), shape)
            part.to_netcdf(folder / f"months/{month}.nc", encoding={"heat": heat})
    elif job == "hdf5":
        import h5py

        count = round(480 * gigabytes)
        with h5py.File(folder / "run.h5", "w") as file:
            options = {"chunks": (1, *FRAME), "compression": 1, "shuffle": True}
            frames = file.create_dataset("frames", (count, *FRAME), "u2", **options)
            for number, frame in enumerate(exposures(count, FRAME)):
                frames[number] = frame
    else:
        import tifffile

        count, corners = round(8 * gigabytes), [range(0, size, 512) for size in SLIDE]
        planes = exposures(count, SLIDE)
        tiles = (it[y : y + 512, x : x + 512] for it in planes for y, x in product(*corners))
        tifffile.imwrite(
            folder / "slide.ome.tif",
            tiles,
            shape=(count, *SLIDE),
            dtype="u2",
            tile=(512, 512),
            bigtiff=True,
            compression="zlib",
            compressionargs={"level": 1},
            metadata={"axes": "CYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5},
        )


def halved(plane: NDArray[np.uint16]) -> NDArray[np.uint16]:
    rows = np.add(plane[::2], plane[1::2], dtype="u4")
    means: NDArray[np.uint16] = ((rows[:, ::2] + rows[:, 1::2] + 2) >> 2).astype("u2")
    return means


def pyramid(folder: Path) -> None:
    import tifffile

    group = zarr.open_group(folder / "out.ome.zarr", mode="w")
    with tifffile.TiffFile(folder / "slide.ome.tif") as file, ThreadPoolExecutor() as pool:
        count, sides = len(file.pages), [SLIDE[0] >> level for level in range(4)]
        levels = [
            group.create_array(str(nth), shape=(count, it, it), dtype="u2", chunks=(1, TILE, TILE))
            for nth, it in enumerate(sides)
        ]
        for number in range(count):
            plane, writes = file.asarray(key=number, maxworkers=2), []
            # A level is written while the next is made.
            for level in levels:
                plane = plane if level is levels[0] else halved(plane)
                writes.append(pool.submit(level.__setitem__, number, plane))
            for write in writes:
                write.result()


def source(folder: Path, job: str) -> Any:
    """The netCDF months or the HDF5 run, in tasks of many chunks, which are faster."""
    if job == "netcdf":
        import xarray

        return xarray.open_mfdataset(sorted(folder.glob("months/*")), chunks={"time": 16})
    import dask.array
    import h5py

    return dask.array.from_array(h5py.File(folder / "run.h5")["frames"], chunks=(16, -1, -1))


def peer(folder: Path, job: str) -> None:
    if job == "netcdf":
        year = source(folder, job).chunk(time=-1, lat=64, lon=-1).drop_encoding()
        chunks = (year.sizes["time"], 32, 32)
        year.to_zarr(folder / "out.zarr", encoding={"heat": {"chunks": chunks}})
    elif job == "hdf5":
        frames = source(folder, job).rechunk((-1, 64, -1))
        options = {"shape": frames.shape, "dtype": frames.dtype, "chunks": (len(frames), 32, 32)}
        frames.store(zarr.create_array(str(folder / "out.zarr"), **options), lock=False)
    else:
        pyramid(folder)


def is_right(folder: Path, job: str) -> bool:
    """Compares some of the items."""
    if job == "tiff":
        import tifffile

        plane = tifffile.imread(folder / "slide.ome.tif", key=1)
        finest, next_level = (zarr.open_array(folder / f"out.ome.zarr/{it}")[1] for it in "01")
        # A mean that ends in a half may be rounded either way.
        error = np.abs(np.asarray(next_level, "i4") - halved(plane)).max()
        return np.array_equal(np.asarray(finest), plane) and bool(error <= 1)
    some, expected = np.s_[3:6, 100:140], source(folder, job)
    found = zarr.open_array(folder / ("out.zarr/heat" if job == "netcdf" else "out.zarr"))
    expected = (expected.heat if job == "netcdf" else expected)[some]
    return np.array_equal(np.asarray(found[some]), expected)


if __name__ == "__main__":
    action, folder, job = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
    if action == "write":
        write(folder, job, float(sys.argv[4]))
    elif action == "peer":
        peer(folder, job)
    else:
        sys.exit(not is_right(folder, job))
