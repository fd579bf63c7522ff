"""The jobs of netcdf_months.py, pyramid.py and port_checkpoint.py, at full size."""

import multiprocessing
import os
import re
import shutil
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import contest
import netcdf_months
import port_checkpoint
import pyramid

Way = Callable[[Path, Path], None]


class Job(NamedTuple):
    title: str
    source: str
    target: str
    write: Callable[[Path], None]
    ours: Way
    peer: str
    usual: Way
    check: Way


class Outcome(NamedTuple):
    ours: contest.Run
    usual: contest.Run
    disk_seconds: float


def pyramid_job(title: str, codec: str) -> Job:
    return Job(
        title,
        "slide.ome.tif",
        "slide.ome.zarr",
        partial(pyramid.write_slide, channels=3, side=8192),
        partial(pyramid.convert, codec=codec),
        "tifffile, OpenCV and zarr-python",
        partial(pyramid.convert_with_tifffile, codec=codec),
        pyramid.check_equal,
    )


JOBS = {
    "months": Job(
        "Twelve netCDF months, 0.5 GB, to time series",
        "months",
        "series.zarr",
        partial(netcdf_months.write_months, rows=416),
        netcdf_months.convert,
        "xarray with Dask",
        netcdf_months.convert_with_xarray,
        netcdf_months.check_equal,
    ),
    "pyramid": pyramid_job("An OME-TIFF, 0.4 GB, to a pyramid with Blosc", "blosc"),
    "pyramid-zstd": pyramid_job("The same with zstd, which is the default", "zstd"),
    "checkpoint": Job(
        "A checkpoint, 1 GB, transposed, narrowed and renamed",
        "model",
        "ported",
        partial(port_checkpoint.write_model, width=1024, layers=32),
        port_checkpoint.convert,
        "PyTorch",
        port_checkpoint.convert_with_pytorch,
        port_checkpoint.check_equal,
    ),
}

# Each run is forked from one process that has made the imports, and has no freed memory to reuse.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["dask.array", "imagecodecs", "netCDF4", "netcdf_months", "port_checkpoint", "pyramid"]
)


def resident_mib(name: str) -> float:
    (kibibytes,) = re.findall(rf"{name}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(kibibytes) / 1024


def measure(way: Way, source: Path, target: Path) -> contest.Run:
    """The seconds from the disk to the disk, and how far the resident memory rose."""
    contest.evict(source)
    Path("/proc/self/clear_refs").write_text("5")  # Linux then forgets the peak so far.
    before, start = resident_mib("VmRSS"), time.perf_counter()
    way(source, target)
    os.sync()
    return contest.Run(time.perf_counter() - start, resident_mib("VmHWM") - before)


def measure_apart(way: Way, source: Path, target: Path) -> contest.Run:
    with ProcessPoolExecutor(1, PROCESSES) as process:
        return process.submit(measure, way, source, target).result()


def files_of(path: Path) -> list[Path]:
    return [it for it in (path, *path.rglob("*")) if it.is_file()]


def read_and_write(size: int, source: Path, target: Path) -> None:
    """Reads the source, and then writes `size` bytes."""
    block = bytearray(1 << 20)
    for path in files_of(source):
        with path.open("rb", buffering=0) as file:
            while file.readinto(block):
                pass
    with target.open("wb", buffering=0) as file:
        for _ in range(size // len(block)):
            file.write(block)


def time_job(job: Job, folder: Path, rounds: int) -> Outcome:
    source, results = folder / job.source, folder / "results"
    ours, usual = results / f"our-{job.target}", results / f"usual-{job.target}"
    if not source.exists():
        job.write(source)
    turns = []
    for nth in range(rounds):
        results.mkdir()
        runs = [measure_apart(job.ours, source, ours), measure_apart(job.usual, source, usual)]
        size = sum(it.stat().st_size for it in files_of(ours))
        turns.append([*runs, measure(partial(read_and_write, size), source, results / "bytes")])
        if nth == 0:
            job.check(ours, usual)
        shutil.rmtree(results)
    our_run, usual_run, disk = (
        contest.Run(median(run.seconds for run in runs), max(run.peak_mib for run in runs))
        for runs in zip(*turns, strict=True)
    )
    return Outcome(our_run, usual_run, disk.seconds)
