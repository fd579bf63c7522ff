"""The jobs of rechunk.py, on a year of daily maps of float32. All chunks have zstd level 1."""

from typing import NamedTuple

MAP = (720, 1440)
MAP_CHUNKS = (1, *MAP)


class Job(NamedTuple):
    title: str
    source: str
    target: str
    axes: tuple[int, ...]
    # -1 is a whole axis.
    chunks: tuple[int, ...] | None = None
    shards: tuple[int, ...] | None = None


JOBS = {
    "series": Job("Maps to time series", "maps.zarr", "out.zarr", (0, 1, 2), (-1, 24, 24)),
    "shards": Job(
        ".npy to shards with the axes reversed",
        "maps.npy",
        "out.zarr",
        (2, 1, 0),
        (60, 60, 73),
        (360, 360, 365),
    ),
    "npy": Job("Zarr to a permuted .npy", "maps.zarr", "out.npy", (1, 2, 0)),
}
