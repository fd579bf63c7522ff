"""Times restride from Python beside its peers, after checking every result.

A row has restride's median time, its lead (the best peer's time over ours), and each library's time
over that of a plain copy on one thread. Means are geometric. It needs Linux with glibc.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import tables

import restride

from . import chart
from .contest import Contest, extra_bytes, fastest_calls
from .results import Record, Run
from .suites import ALLOCATORS, SUITES, Suite, of_file

PYTHON_PEERS = ["NumPy", "PyTorch", "JAX", "OpenCV", "einops", "fastremap"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench-python", description=__doc__)
    add = parser.add_argument
    add("set", nargs="?", default="workloads", help=f"{', '.join(SUITES)}, or a JSON file")
    add("names", nargs="*", help="only these families, and names that contain one of these")
    add("-t", "--threads", type=int, default=1, help="cores for each library (default: 1)")
    add("-r", "--rounds", type=int, help="timed turns (default: 4, and 15 for quick calls)")
    add("-c", "--calls", action="store_true", help="print each library's fastest call")
    add("--alone", action="store_true", help="time restride without its peers")
    add(
        "--allocator",
        choices=ALLOCATORS,
        help="only this one (default: each of the set's own). With memory-returning, "
        "our peak memory beyond the result is measured too",
    )
    add("--chart", help="draw the workloads' chart in this file")
    options = parser.parse_args()
    if not 1 <= options.threads <= len(os.sched_getaffinity(0)):
        parser.error(f"--threads must be from 1 to {len(os.sched_getaffinity(0))}")
    if options.set not in SUITES and not Path(options.set).is_file():
        parser.error(f"{options.set} is neither a file nor one of {', '.join(SUITES)}")
    if not restride._native.IS_OPTIMISED:
        parser.error("restride is a debug build: run `make python-release`")
    return options


def restart_with(allocator: str, threads: int) -> None:
    """glibc reads its settings only as a process starts, and JAX counts the cores it may use."""
    settings = ":".join(f"glibc.malloc.{k}={v}" for k, v in ALLOCATORS[allocator].items())
    wanted = {"GLIBC_TUNABLES": settings, "RESTRIDE_NUM_THREADS": str(threads)}
    wanted["RESTRIDE_REUSE_MEMORY"] = str(int(allocator == "default"))
    if not wanted.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, {**os.environ, **wanted})
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])


def run_with_each_allocator(suite: Suite) -> None:
    """What users get comes first, and is what a chart shows."""
    for nth, allocator in enumerate(suite.targets):
        arguments = [f"--allocator={allocator}", *["--chart="] * (nth > 0)]
        if status := subprocess.call([sys.executable, *sys.orig_argv[1:], *arguments]):
            raise SystemExit(status)


def choose_contests(suite: Suite, names: list[str]) -> list[Contest]:
    chosen = [
        contest
        for contest in suite.contests()
        if any(name == contest.family or name in contest.name for name in names or [""])
    ]
    if not chosen:
        raise SystemExit(f"error: nothing in this set matches {names}")
    return chosen


def measure(contest: Contest, options: argparse.Namespace) -> Record:
    calls = contest.calls(not options.alone)
    extra = extra_bytes(calls[0]) if options.allocator == "memory-returning" else 0
    fastest = fastest_calls(calls, options.threads, options.rounds)
    seconds = {library: call.seconds for library, call in fastest.items()}
    record = Record(contest.name, contest.family, contest.title, seconds, extra)
    print(record, flush=True)
    for call in fastest.values() if options.calls else ():
        print(f"    {call.library}: {call.spelling or call.code}")
    return record


def peer_versions(suite: Suite, records: list[Record]) -> dict[str, str]:
    ran = {library for record in records for library in record.seconds}
    # einops only calls the library whose array it is given.
    ran |= {"NumPy", "PyTorch"} if "einops" in ran else set()
    versions = {name: tables.version_of(name) for name in PYTHON_PEERS if name in ran}
    return versions | {name: ask() for name, ask in suite.c_libraries.items() if name in ran}


def main() -> None:
    options = parse_arguments()
    suite = SUITES.get(options.set) or of_file(Path(options.set), [], [])
    if options.allocator is None:
        return run_with_each_allocator(suite)
    restart_with(options.allocator, options.threads)
    threads = "one thread" if options.threads == 1 else f"{options.threads} threads"
    conditions = f"{threads}, with the {options.allocator} allocator"
    print(f"{tables.cpu_name()}, {conditions}")
    records = [measure(contest, options) for contest in choose_contests(suite, options.names)]
    run = Run(conditions, peer_versions(suite, records), records)
    is_first = options.allocator == next(iter(suite.targets))
    suite.show(options.set if is_first else f"{options.set}-{options.allocator}", run)
    for target in suite.targets.get(options.allocator, []):
        target.print_verdict(records)
    if options.chart:
        Path(options.chart).write_text(chart.draw(run), encoding="utf-8")


if __name__ == "__main__":
    main()
