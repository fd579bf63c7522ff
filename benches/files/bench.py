"""Times the reversal of a volume's axes, file to file, beside `cp`. It needs Linux.

Every time includes the sync of the result. The tools take turns, and the median is reported.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import volume

PEERS = {"numpy": "NumPy memory map", "dask": "Dask"}
COPY = "`cp` and `sync`"
# What the process may add to its budget.
PROCESS_MIB = 32


class Run(NamedTuple):
    seconds: float
    peak_mib: float


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("restride", help="the command, built for release")
    parser.add_argument("--gigabytes", type=float, default=2, help="the volume's size (2)")
    parser.add_argument("--memory", type=int, default=256, help="restride's budget in MiB (256)")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each tool (3)")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="(all)")
    parser.add_argument("--cached", action="store_true", help="leave the source in the page cache")
    parser.add_argument("--folder", default="target", help="a folder on the disk to use (target)")
    return parser.parse_args()


def commands(arguments: argparse.Namespace, source: Path, target: Path) -> dict[str, list[str]]:
    files = [str(source), str(target)]
    reversal = ["--permute", "2,1,0", "--memory", f"{arguments.memory}M"]
    peer = [sys.executable, str(Path(__file__).with_name("peers.py"))]
    return {
        COPY: ["sh", "-c", 'cp --reflink=never "$0" "$1" && sync "$1"', *files],
        "restride": [arguments.restride, "convert", *files, *reversal],
        **{PEERS[name]: [*peer, name, *files] for name in arguments.peers},
    }


def evict(path: Path) -> None:
    with path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure(command: list[str]) -> Run:
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"this failed: {command}")
    return Run(seconds, usage.ru_maxrss / 1024)


def contest(arguments: argparse.Namespace, folder: Path, side: int) -> dict[str, list[Run]]:
    source, target = folder / "source.npy", folder / "target.npy"
    volume.write(source, side)
    runs: dict[str, list[Run]] = {}
    for _ in range(arguments.repeats):
        for tool, command in commands(arguments, source, target).items():
            if not arguments.cached:
                evict(source)
            runs.setdefault(tool, []).append(measure(command))
            if tool != COPY and not volume.is_reversed(source, target, side):
                sys.exit(f"the result of {tool} is wrong")
            target.unlink()
    return runs


def median_seconds(runs: list[Run]) -> float:
    return statistics.median(run.seconds for run in runs)


def print_table(runs: dict[str, list[Run]]) -> None:
    print("| Tool | Seconds | Range | Time over `cp` | Peak resident MiB |")
    print("|---|--:|--:|--:|--:|")
    floor = median_seconds(runs[COPY])
    for tool, its_runs in runs.items():
        times = [run.seconds for run in its_runs]
        median = median_seconds(its_runs)
        # That of `cp` would be this script's own.
        peak = "" if tool == COPY else f"{max(run.peak_mib for run in its_runs):.0f}"
        spread = f"{min(times):.1f}-{max(times):.1f}"
        print(f"| {tool} | {median:.1f} | {spread} | {median / floor:.2f} | {peak} |")


def print_targets(runs: dict[str, list[Run]], memory_mib: int, most_ratio: float) -> None:
    ratio = median_seconds(runs["restride"]) / median_seconds(runs[COPY])
    peak = max(run.peak_mib for run in runs["restride"])
    print("\n| Target | At most | Measured | Met |")
    print("|---|--:|--:|---|")
    for name, most, measured in [
        ("Time over `cp`", most_ratio, ratio),
        ("Peak resident MiB", memory_mib + PROCESS_MIB, peak),
    ]:
        print(f"| {name} | {most} | {measured:.2f} | {'yes' if measured <= most else 'no'} |")


def main() -> None:
    arguments = read_arguments()
    side = round((arguments.gigabytes * 1e9 / 2) ** (1 / 3))
    needed = 2 * volume.file_bytes(side)
    if shutil.disk_usage(arguments.folder).free < needed:
        sys.exit(f"{arguments.folder} needs {needed} free bytes")
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        runs = contest(arguments, Path(folder), side)
    place = "in the page cache" if arguments.cached else "read from the disk"
    print(f"{side} x {side} x {side} uint16, {place}, --memory {arguments.memory}M\n")
    print_table(runs)
    print_targets(runs, arguments.memory, 2.0 if arguments.gigabytes >= 20 else 2.5)


if __name__ == "__main__":
    main()
