"""Starts a process for each allocator."""

import multiprocessing
import os
import platform
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from .results import Record, Run
from .workloads import Workload

# Page faults can take longer than the copy, so the headline is measured without them. One arena is
# needed as well: those of other threads, which JAX uses, map each large block anew regardless.
HEADLINE_ALLOCATOR = "memory-keeping"
ALLOCATORS: dict[str, dict[str, int]] = {
    HEADLINE_ALLOCATOR: {"mmap_max": 0, "trim_threshold": 1 << 40, "hugetlb": 1, "arena_max": 1},
    "default": {},
}


def _hardware() -> str:
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    fields = {key.strip(): value.strip() for key, _, value in lines}
    family = f" (family {fields['cpu family']})" if "cpu family" in fields else ""
    return fields.get("model name", platform.machine()) + family


def _measure(
    workloads: list[Workload], threads: int, rounds: int | None
) -> tuple[dict[str, str], list[Record]]:
    # Only the new process loads the libraries.
    from .measure import measure

    return measure(workloads, threads, rounds)


def run(allocator: str, workloads: list[Workload], threads: int, rounds: int | None) -> Run:
    """glibc reads its settings only as a process starts."""
    settings = (f"glibc.malloc.{name}={value}" for name, value in ALLOCATORS[allocator].items())
    os.environ["GLIBC_TUNABLES"] = ":".join(settings)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        versions, records = pool.submit(_measure, workloads, threads, rounds).result()
    return Run(allocator, threads, _hardware(), versions, records)
