"""What rechunk.py does in other processes.

zarr_peers.py write FOLDER DAYS NAME           makes a source
zarr_peers.py tensorstore|dask FOLDER JOB      does a job with that library
zarr_peers.py check FOLDER JOB                 fails if the result is wrong
"""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
from zarr_jobs import JOBS, MAP, MAP_CHUNKS, Job


def create_store(path: Path, shape: tuple[int, ...], chunks: Any, shards: Any = None) -> Any:
    import zarr

    zstd = zarr.codecs.ZstdCodec(level=1)
    return zarr.create_array(
        path, shape=shape, dtype="f4", chunks=chunks, shards=shards, compressors=zstd
    )


def open_array(path: Path) -> Any:
    if path.suffix == ".npy":
        return np.load(path, mmap_mode="r")
    import zarr

    return zarr.open_array(path, mode="r")


def create_npy(path: Path, shape: tuple[int, ...]) -> Any:
    return np.lib.format.open_memmap(path, "w+", "f4", shape)


def result_of(job: Job, source: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The shape of the result, and that of its chunks."""
    shape = tuple(source.shape[axis] for axis in job.axes)
    chunks = zip(job.chunks or shape, shape, strict=True)
    return shape, tuple(size if chunk == -1 else chunk for chunk, size in chunks)


def write(path: Path, days: int) -> None:
    """A smooth field with a season, and noise."""
    shape = (days, *MAP)
    array = (
        create_npy(path, shape) if path.suffix == ".npy" else create_store(path, shape, MAP_CHUNKS)
    )
    y, x = np.ogrid[-1.5 : 1.5 : MAP[0] * 1j, 0 : 6.28 : MAP[1] * 1j]
    climate = (250 + 50 * np.cos(y) + 5 * np.sin(3 * x)).astype("f4")
    noise = np.random.default_rng(0).standard_normal(climate.size + 101 * days, "f4")
    for day in range(days):
        weather = noise[101 * day :][: climate.size].reshape(MAP)
        array[day] = climate + weather + np.float32(10 * np.sin(day / 58))


def with_tensorstore(job: Job, source_path: Path, target_path: Path) -> None:
    import tensorstore

    # The benchmark syncs once at the end, which is faster than for each file.
    def spec(path: Path) -> dict[str, Any]:
        return {
            "driver": "zarr3",
            "kvstore": f"file://{path.resolve()}",
            "context": {"file_io_sync": False},
        }

    if source_path.suffix == ".npy":
        source = open_array(source_path)
    else:
        source = tensorstore.open(spec(source_path)).result()
    shape, chunks = result_of(job, source)
    if target_path.suffix == ".npy":
        tensorstore.array(create_npy(target_path, shape), copy=False, write=True).write(
            source.transpose(job.axes)
        ).result()
        return
    codecs: list[Any] = ["bytes", {"name": "zstd", "configuration": {"level": 1}}]
    if job.shards:
        codecs = [
            {"name": "sharding_indexed", "configuration": {"chunk_shape": chunks, "codecs": codecs}}
        ]
    grid = {"name": "regular", "configuration": {"chunk_shape": job.shards or chunks}}
    metadata = {"shape": shape, "data_type": "float32", "chunk_grid": grid, "codecs": codecs}
    target = tensorstore.open({**spec(target_path), "metadata": metadata}, create=True).result()
    # Through memory, each chunk of the source is decoded once, and none is copied a second time.
    items = source if isinstance(source, np.ndarray) else source.read().result()
    target.write(items.transpose(job.axes), can_reference_source_data_indefinitely=True).result()


def with_dask(job: Job, source_path: Path, target_path: Path) -> None:
    import dask.array

    source = open_array(source_path)
    shape, chunks = result_of(job, source)
    if target_path.suffix == ".npy":
        target = create_npy(target_path, shape)
        moved = dask.array.from_array(source, (16, *MAP), name=False).transpose(job.axes)
    elif job.shards:
        target = create_store(target_path, shape, chunks, job.shards)
        turned = source.transpose(job.axes)
        blocks = dask.array.empty(shape, dtype="f4", chunks=job.shards)

        def read(_: Any, block_info: Any) -> Any:
            return turned[tuple(slice(*ends) for ends in block_info[None]["array-location"])]

        moved = blocks.map_blocks(read, meta=np.empty((0, 0, 0), "f4"))
    else:
        target = create_store(target_path, shape, chunks)
        moved = dask.array.from_array(source, (16, *MAP), name=False).rechunk(
            (-1, 2 * chunks[1], -1)
        )
    dask.array.store(moved, target, lock=False, scheduler="threads", num_workers=os.cpu_count())


def check(job: Job, source_path: Path, target_path: Path) -> None:
    source, target = open_array(source_path), open_array(target_path)
    assert target.shape == result_of(job, source)[0]
    days = source.shape[0]
    for day, y, x in [(0, 0, 0), (days // 2, 350, 710), (days - 3, 690, 1410)]:
        box = (slice(day, day + 3), slice(y, y + 30), slice(x, x + 30))
        found = target[tuple(box[axis] for axis in job.axes)]
        assert np.array_equal(found, source[box].transpose(job.axes))


def main(action: str, folder: str, *rest: str) -> None:
    if action == "write":
        return write(Path(folder, rest[1]), int(rest[0]))
    job = JOBS[rest[0]]
    actions = {"tensorstore": with_tensorstore, "dask": with_dask, "check": check}
    actions[action](job, Path(folder, job.source), Path(folder, job.target))


if __name__ == "__main__":
    main(*sys.argv[1:])
