"""The jobs of narrow_weights.py and time_series.py in examples/python, at full size."""

import os
import re
import shutil
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import NamedTuple

import narrow_weights
import time_series

Way = Callable[[Path, Path], None]


class Job(NamedTuple):
    title: str
    suffix: str
    write: Callable[[Path], None]
    ways: dict[str, Way]
    check: Way
    target: str


WEIGHTS = Job(
    "1 GB of weights, transposed and narrowed",
    ".safetensors",
    partial(narrow_weights.write_model, width=1024, layers=20),
    {"restride": narrow_weights.narrow, "PyTorch": narrow_weights.narrow_with_pytorch},
    narrow_weights.check_equal,
    "2 times as fast, in a quarter of the memory",
)
MAPS = Job(
    "A year of maps, 1.5 GB, to time series",
    ".zarr",
    partial(time_series.write_maps, rows=720),
    {"restride": time_series.to_series, "xarray": time_series.to_series_with_xarray},
    time_series.check_equal,
    "1.3 times as fast, within 256 MiB",
)


def resident_mib(name: str) -> float:
    (kibibytes,) = re.findall(rf"{name}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(kibibytes) / 1024


def measure(way: Way, source: Path, target: Path) -> tuple[float, float]:
    """The seconds until the result is on the disk, and how far the resident memory rose."""
    os.sync()
    Path("/proc/self/clear_refs").write_text("5")  # Linux then forgets the peak so far.
    before, start = resident_mib("VmRSS"), time.perf_counter()
    way(source, target)
    os.sync()
    return time.perf_counter() - start, resident_mib("VmHWM") - before


def write_alone(result: Path, target: Path) -> None:
    """As many bytes as the result has, which shows what the disk allows."""
    files = [it for it in (result, *result.rglob("*")) if it.is_file()]
    block = os.urandom(1 << 20)
    with target.open("wb", buffering=0) as file:
        for _ in range(sum(it.stat().st_size for it in files) // len(block)):
            file.write(block)


def compare(job: Job, folder: Path, rounds: int) -> None:
    source = folder / f"source{job.suffix}"
    targets = {name: folder / f"{name}{job.suffix}" for name in job.ways}
    job.write(source)
    runs: dict[str, list[tuple[float, float]]] = {name: [] for name in job.ways}
    floors = []
    for nth in range(rounds):
        for name, way in job.ways.items():
            # A new process has no freed memory to use again. Its imports are not timed.
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                runs[name].append(process.submit(measure, way, source, targets[name]).result())
        floors.append(measure(write_alone, targets["restride"], folder / "floor")[0])
        (folder / "floor").unlink()
        if nth == 0:
            job.check(*targets.values())
        for target in targets.values():
            (shutil.rmtree if target.is_dir() else os.unlink)(target)

    print(f"\n{job.title}\n\n| Way | Seconds | Range | Added MiB |\n|---|--:|--:|--:|")
    figures = []
    for name, its_runs in runs.items():
        times, peaks = zip(*its_runs, strict=True)
        figures.append((median(times), max(peaks)))
        spread = f"{min(times):.2f}-{max(times):.2f}"
        print(f"| {name} | {median(times):.2f} | {spread} | {max(peaks):.0f} |")
    spread = f"{min(floors):.2f}-{max(floors):.2f}"
    print(f"| Only writing that many bytes | {median(floors):.2f} | {spread} | |")
    (our_seconds, our_peak), (their_seconds, their_peak) = figures
    print(
        f"\nrestride is {their_seconds / our_seconds:.2f} times as fast, in "
        f"{our_peak / their_peak:.2f} of the memory. The target is {job.target}.",
        flush=True,
    )
