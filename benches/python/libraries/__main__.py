"""Times restride beside NumPy, PyTorch, JAX and OpenCV, each making a new array.

Results are checked first, contenders take turns, and the tables give medians. A full run draws the
README's chart, docs/speed.svg; a trial draws target/speed.svg. It needs Linux with glibc, whose
allocator it configures.
"""

import argparse
import os
from pathlib import Path

from . import chart, launch, results, tables, workloads
from .launch import ALLOCATORS, HEADLINE_ALLOCATOR
from .workloads import Workload

ROOT = Path(__file__).parents[3]
CORES = sorted(os.sched_getaffinity(0))


def make_parser() -> argparse.ArgumentParser:
    def names(text: str) -> list[str]:
        return text.split(",")

    parser = argparse.ArgumentParser(prog="make bench-python", description=__doc__)
    add = parser.add_argument
    default_file = ROOT / "benches/workloads.json"
    add("file", nargs="?", type=Path, default=default_file, help="a JSON list of workloads")
    add("-n", "--name", type=names, default=[], help="only names that contain one of these")
    add("-f", "--family", type=names, default=[], help="only these families")
    add("-t", "--threads", type=int, default=len(CORES), help="cores for each (default: all)")
    add("--allocator", choices=ALLOCATORS, help="only this one (default: both)")
    add("--rounds", type=int, help="timed turns (default: 5 for large results, 15 for others)")
    add("--chart", type=Path, help="draw the chart in this file")
    add("--json", type=Path, help="also write every measurement, with its call, to this file")
    add("--replay", type=Path, metavar="JSON", help="time nothing, and report what --json wrote")
    return parser


def choose_workloads(options: argparse.Namespace) -> list[Workload]:
    try:
        listed = workloads.load(options.file)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise SystemExit(f"error: cannot read workloads from {options.file}: {error!r}") from None
    for name in options.name:
        if not any(name in workload.name for workload in listed):
            raise SystemExit(f"error: no name contains {name!r}")
    for family in options.family:
        if not any(family == workload.family for workload in listed):
            raise SystemExit(f"error: no family is {family!r}")
    chosen = [
        workload
        for workload in listed
        if (not options.name or any(name in workload.name for name in options.name))
        and (not options.family or workload.family in options.family)
    ]
    if not chosen:
        raise SystemExit("error: no workload is left to run")
    return chosen


def default_chart(options: argparse.Namespace) -> Path:
    is_trial = (
        options.name
        or options.family
        or options.rounds
        or options.replay
        or options.threads < len(CORES)
        or options.allocator not in (None, HEADLINE_ALLOCATOR)
    )
    return ROOT / ("target" if is_trial else "docs") / "speed.svg"


def main() -> None:
    parser = make_parser()
    options = parser.parse_args()
    if not 1 <= options.threads <= len(CORES):
        parser.error(f"--threads must be from 1 to {len(CORES)}")
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")
    chart_file = options.chart or default_chart(options)
    for path in filter(None, (chart_file, options.json)):
        if not path.parent.is_dir():
            parser.error(f"there is no folder {path.parent}")

    if options.replay:
        try:
            runs = results.load(options.replay)
        except (OSError, TypeError, ValueError) as error:
            parser.error(f"cannot read measurements from {options.replay}: {error!r}")
    else:
        chosen = choose_workloads(options)
        # JAX has no setting for its threads, but counts the cores that it may use.
        os.sched_setaffinity(0, CORES[: options.threads])
        allocators = [options.allocator] if options.allocator else ALLOCATORS
        runs = [launch.run(each, chosen, options.threads, options.rounds) for each in allocators]
    if options.json:
        results.save(runs, options.json)

    for run in runs:
        tables.print_workloads(run)
        tables.print_means(run)
    tables.print_targets(runs)
    chart_file.write_text(chart.draw(runs[0]), encoding="utf-8")
    print(f"\nThe chart is in {os.path.relpath(chart_file)}.")


if __name__ == "__main__":
    main()
