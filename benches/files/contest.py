"""Timing whole commands in turn, and printing how they compare. It needs Linux.

NumPy is left out, since a child's peak memory is never reported as less than its parent's.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import tables

# What the process may add to its budget.
PROCESS_MIB = 32
# A peer that takes this many times as long as restride is run only once.
HOPELESS = 2


class Run(NamedTuple):
    seconds: float
    peak_mib: float


Runs = dict[str, list[Run]]


def parser(description: str | None, gigabytes: float) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("restride", help="the command, built for release")
    parser.add_argument("--gigabytes", type=float, default=gigabytes, help="the size (%(default)s)")
    parser.add_argument("--memory", type=int, default=256, help="restride's budget in MiB (256)")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each tool (3)")
    parser.add_argument("--cached", action="store_true", help="leave the source in the page cache")
    parser.add_argument("--folder", default="target", help="a folder on the disk to use (target)")
    return parser


def check_room(folder: str, needed: float) -> None:
    if shutil.disk_usage(folder).free < needed:
        sys.exit(f"{folder} needs {needed:.0f} free bytes")


def evict(source: Path) -> None:
    os.sync()
    for path in [source, *source.rglob("*")]:
        if path.is_file():
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure(command: list[str]) -> Run:
    """The time includes a sync, so that no tool leaves its writing to the next."""
    os.sync()
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    os.sync()
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"this failed: {command[:12]}")
    return Run(seconds, usage.ru_maxrss / 1024)


def take_turns(
    arguments: argparse.Namespace,
    commands: dict[str, list[str]],
    source: Path,
    target: Path,
    is_right: Callable[[str], bool],
) -> Runs:
    """`is_right` checks the result of the tool of that name."""
    runs: Runs = {}
    for nth in range(arguments.repeats):
        for tool, command in commands.items():
            is_peer = not tool.startswith("restride")
            if nth and is_peer and runs[tool][0].seconds > HOPELESS * slowest(runs["restride"]):
                continue
            if not arguments.cached:
                evict(source)
            runs.setdefault(tool, []).append(measure(command))
            if not is_right(tool):
                sys.exit(f"the result of {tool} is wrong")
            (shutil.rmtree if target.is_dir() else os.unlink)(target)
    return runs


def median_seconds(runs: list[Run]) -> float:
    return statistics.median(run.seconds for run in runs)


def slowest(runs: list[Run]) -> float:
    return max(run.seconds for run in runs)


def show(
    name: str, arguments: argparse.Namespace, jobs: dict[str, Runs], peers: str = "", note: str = ""
) -> None:
    """Prints the manual's table, with a row for each job and peer."""

    def cost(runs: list[Run]) -> str:
        return f"{median_seconds(runs):.2f} s, {max(run.peak_mib for run in runs):,.0f} MiB"

    rows = []
    for title, runs in jobs.items():
        ours = runs["restride"]
        others = [
            [tool, cost(its), f"{median_seconds(its) / median_seconds(ours):.2f}"]
            for tool, its in runs.items()
            if tool != "restride"
        ]
        for nth, (tool, theirs, lead) in enumerate(others or [["", "", ""]]):
            rows.append(["" if nth else title, tool, theirs, "" if nth else cost(ours), lead])
    place = "in the page cache" if arguments.cached else "read from the disk"
    caption = f"Medians of {arguments.repeats} runs on {len(os.sched_getaffinity(0))} cores, "
    caption += f"with `--memory {arguments.memory}M` and the sources {place}."
    caption += f" {note}" * bool(note) + f" Peers: {peers}." * bool(peers)
    header = ["Job", "Compared with", "That takes", "restride takes", "Times as fast"]
    tables.show(name, header, rows, caption, text_columns=2)


def print_runs(title: str, runs: Runs) -> None:
    print(f"\n{title}\n")
    print("| Tool | Seconds | Range | Peak resident MiB |")
    print("|---|--:|--:|--:|")
    for tool, its_runs in runs.items():
        times, peak = [run.seconds for run in its_runs], max(run.peak_mib for run in its_runs)
        spread = f"{min(times):.2f}-{max(times):.2f}"
        print(f"| {tool} | {median_seconds(its_runs):.2f} | {spread} | {peak:.0f} |")


def print_targets(
    arguments: argparse.Namespace, runs: Runs, rivals: list[str], most: float
) -> None:
    """restride may take `most` times as long as the fastest of `rivals`."""
    peak = max(run.peak_mib for run in runs["restride"])
    targets = [("Peak resident MiB", arguments.memory + PROCESS_MIB, peak)]
    if rivals:
        best = min(rivals, key=lambda rival: median_seconds(runs[rival]))
        ratio = median_seconds(runs["restride"]) / median_seconds(runs[best])
        targets.append((f"Time over {best}", most, ratio))
    print_verdicts(targets)


def print_verdicts(targets: list[tuple[str, float, float]]) -> None:
    """Each has a name, a limit and what was measured."""
    print("\n| Target | At most | Measured | Met |")
    print("|---|--:|--:|---|")
    for name, limit, measured in targets:
        verdict = "yes" if measured <= limit else "no"
        print(f"| {name} | {limit:.3g} | {measured:.2f} | {verdict} |", flush=True)


@contextmanager
def workplace(arguments: argparse.Namespace, name: str) -> Iterator[Path]:
    """A folder for sources and results, which stays for the next run with `--keep`."""
    with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
        kept = Path(arguments.folder, f"{name}-{arguments.gigabytes}")
        folder = kept if arguments.keep else Path(scratch)
        folder.mkdir(exist_ok=True)
        yield folder
