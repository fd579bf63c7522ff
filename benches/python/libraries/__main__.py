"""Times restride from Python beside its peers, after checking every result.

A row has restride's median time, its lead (the best peer's time over ours), and each library's time
over that of a plain copy on one thread. Means are geometric. It needs Linux with glibc.
"""

import argparse
import os
import subprocess
import sys
from functools import partial
from importlib.metadata import version
from pathlib import Path

import restride

from . import chart, libyuv, onednn, races, workloads
from .contest import Contest, extra_bytes, fastest_calls
from .results import SUBJECT, Record, Run, Target

BENCHES = Path(__file__).parents[2]
TARGETS = {
    "workloads": [Target((), 2.0, 0.95)],
    "fused": [
        Target((), 2.0, 0.95),
        Target(("convert",), 2.2, 1.0),
        Target(("cached_normalise", "cached_audio"), None, 2.0),
    ],
    "cliffs": [Target((), None, 0.91)],
    "calls": [Target(("copy", "repeat"), None, 1.0), Target(("rearrange",), None, 2.0)],
    "in-place": [Target(("in_place",), 6.0, 15.0, caps_cost=True)],
    "libyuv": [Target((), None, 0.95)],
    "onednn": [Target((), None, 1.2)],
}
# The targets of these sets are for the kernels alone. With the default allocator they have these.
DEFAULT_ALLOCATOR_TARGETS = {"workloads": [Target((), 3.2, 0.95)], "fused": []}
RACES = {"cliffs": races.cliffs, "calls": races.small_calls, "in-place": races.in_place}
RACES |= {"libyuv": libyuv.contests, "onednn": onednn.contests}
PACKAGES = {"NumPy": "numpy", "PyTorch": "torch", "JAX": "jax", "OpenCV": "opencv-python-headless"}
# glibc's settings. Page faults can take longer than the copy, so to time the kernels alone it keeps
# its memory. That needs one arena too: those of other threads, as JAX's, map each large block anew.
ALLOCATORS: dict[str, dict[str, int]] = {
    "default": {},
    "memory-keeping": {"mmap_max": 0, "trim_threshold": 1 << 40, "hugetlb": 1, "arena_max": 1},
    "memory-returning": {"mmap_threshold": 1 << 14, "trim_threshold": 0},
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench-python", description=__doc__)
    add = parser.add_argument
    add("set", nargs="?", default="workloads", help=f"{', '.join(TARGETS)}, or a JSON file")
    add("names", nargs="*", help="only these families, and names that contain one of these")
    add("-t", "--threads", type=int, default=1, help="cores for each library (default: 1)")
    add("-r", "--rounds", type=int, help="timed turns (default: 5, and 15 for quick calls)")
    add("-c", "--calls", action="store_true", help="print each library's fastest call")
    add("--alone", action="store_true", help="time restride without its peers")
    add("--memory", action="store_true", help="measure our peak memory beyond the result instead")
    add("--allocator", choices=ALLOCATORS, help="only this one (default: the first two in turn)")
    add("--chart", help="draw the workloads' chart in this file")
    options = parser.parse_args()
    if not 1 <= options.threads <= len(os.sched_getaffinity(0)):
        parser.error(f"--threads must be from 1 to {len(os.sched_getaffinity(0))}")
    if options.set not in TARGETS and not Path(options.set).is_file():
        parser.error(f"{options.set} is neither a file nor one of {', '.join(TARGETS)}")
    if not restride._native.IS_OPTIMISED:
        parser.error("restride is a debug build: run `make python-release`")
    if options.memory:
        options.allocator = "memory-returning"
    elif options.set in RACES:
        options.allocator = options.allocator or "default"
    return options


def restart_with(allocator: str, threads: int) -> None:
    """glibc reads its settings only as a process starts, and JAX counts the cores it may use."""
    settings = ":".join(f"glibc.malloc.{k}={v}" for k, v in ALLOCATORS[allocator].items())
    wanted = {"GLIBC_TUNABLES": settings, "RESTRIDE_NUM_THREADS": str(threads)}
    wanted["RESTRIDE_REUSE_MEMORY"] = str(int(allocator == "default"))
    if not wanted.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, {**os.environ, **wanted})
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])


def run_with_each_allocator() -> None:
    """What users get comes first, and is what a chart shows."""
    for heading, arguments in [
        ("As users meet it", ["--allocator=default"]),
        ("\nThe kernels' own figures", ["--allocator=memory-keeping", "--chart="]),
    ]:
        print(f"{heading}:", flush=True)
        if status := subprocess.call([sys.executable, *sys.orig_argv[1:], *arguments]):
            raise SystemExit(status)


def choose_contests(name: str, names: list[str]) -> list[Contest]:
    if name in RACES:
        contests = list(RACES[name]())
    else:
        # The peers take seconds to load, and count their cores as they do.
        from .contenders import calls

        listed = workloads.load(BENCHES / f"{name}.json" if name in TARGETS else Path(name))
        contests = [Contest(each.name, each.family, partial(calls, each)) for each in listed]
    chosen = [c for c in contests if any(n == c.family or n in c.name for n in names or [""])]
    if not chosen:
        raise SystemExit(f"error: nothing in {name} matches {names}")
    return chosen


def cpu_name() -> str:
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    fields = {key.strip(): value.strip() for key, _, value in lines}
    return f"{fields.get('model name', 'A CPU')} (family {fields.get('cpu family', 'unknown')})"


def main() -> None:
    options = parse_arguments()
    if options.allocator is None:
        return run_with_each_allocator()
    restart_with(options.allocator, options.threads)
    threads = f"{options.threads} thread{'s' * (options.threads > 1)}"
    conditions = f"{cpu_name()}, {threads}, {options.allocator} allocator"
    print(conditions)
    records = []
    for contest in choose_contests(options.set, options.names):
        if options.memory:
            extra = extra_bytes(contest.calls(False)[0])
            print(f"{contest.name:<26}{extra / 1e6:7.2f} MB", flush=True)
            continue
        fastest = fastest_calls(contest.calls(not options.alone), options.threads, options.rounds)
        seconds = {library: call.seconds for library, call in fastest.items()}
        records.append(Record(contest.name, contest.family, seconds))
        print(records[-1], flush=True)
        for call in fastest.values() if options.calls else ():
            print(f"    {call.library}: {call.spelling or call.code}")
        del fastest
    if not records:
        return

    packages = PACKAGES | {"einops": "einops", "fastremap": "fastremap"}
    ran = [name for name in packages if any(name in record.seconds for record in records)]
    versions = {SUBJECT: restride.__version__} | {name: version(packages[name]) for name in ran}
    run = Run(conditions, versions, records)
    run.print_means()
    print("\n" + ", ".join(f"{name} {number}" for name, number in versions.items()))
    targets = TARGETS | (DEFAULT_ALLOCATOR_TARGETS if options.allocator == "default" else {})
    for target in targets.get(options.set, []):
        target.print_verdict(records)
    if options.chart:
        Path(options.chart).write_text(chart.draw(run), encoding="utf-8")


if __name__ == "__main__":
    main()
