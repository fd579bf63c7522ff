"""Times two jobs on climate datasets beside xarray with Dask, and adding a month to ten years."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

import contest

HELPER = [sys.executable, "-W", "ignore", str(Path(__file__).with_name("dataset_peers.py"))]
SOURCES = {"series": "year.zarr", "region": "months", "append": "years.zarr"}
TITLES = {
    "series": "A year of daily float32 maps to time series",
    "region": "Twelve packed months, joined, sorted, wrapped and cut to a region",
}


def is_right(folder: Path, job: str) -> bool:
    return subprocess.run([*HELPER, "check", folder, job]).returncode == 0


def against_xarray(arguments: argparse.Namespace, job: str, folder: Path) -> None:
    source, target = folder / SOURCES[job], folder / "out.zarr"
    if job == "series":
        ours = ["convert", str(source), str(target), "--chunks", "time=-1,lat=32,lon=32"]
    else:
        ours = ["concatenate", *map(str, sorted(source.iterdir())), "--output", str(target)]
        ours += "--axis time --sort lat --wrap lon=-180 --select lat=20:80,lon=-60:60".split()
    commands = {
        "restride": [arguments.restride, *ours, "--memory", f"{arguments.memory}M"],
        "xarray with Dask": [*HELPER, "xarray", str(folder), job],
    }
    runs = contest.take_turns(arguments, commands, source, target, lambda _: is_right(folder, job))
    contest.print_table(TITLES[job], arguments, runs)
    contest.print_targets(arguments, runs, ["xarray with Dask"], 0.5)


def append(arguments: argparse.Namespace, folder: Path) -> None:
    years, month, alone = (str(folder / f"{it}.zarr") for it in ("years", "month", "out"))
    restride, budget = arguments.restride, ["--memory", f"{arguments.memory}M"]
    join = ["concatenate", years, month, "--output", years, "--axis", "time", "--overwrite"]
    commands = {
        "restride": [restride, *join, *budget],
        # The least that a conversion can do: its chunk is copied.
        "the month alone": [restride, "convert", month, alone, *budget],
        "the month alone, encoded anew": [restride, "convert", month, alone, "--flip", "lat"],
    }
    runs: contest.Runs = {}
    for _ in range(5 * arguments.repeats):
        for tool, command in commands.items():
            if not arguments.cached:
                contest.evict(Path(month))
            runs.setdefault(tool, []).append(contest.measure(command))
            shutil.rmtree(alone, ignore_errors=True)
        shorten = ["convert", years, years, "--slice", "time=:-30", "--overwrite"]
        if len(runs["restride"]) == 1 and not is_right(folder, "append"):
            sys.exit("the result of restride is wrong")
        subprocess.run([restride, *shorten], check=True)
    contest.print_table("Adding a month to ten years", arguments, runs, digits=3)
    for rival in list(commands)[1:]:
        contest.print_targets(arguments, runs, [rival], 2)


def main() -> None:
    parser = contest.parser(__doc__, gigabytes=1.5)
    parser.add_argument("--jobs", nargs="+", choices=SOURCES, default=SOURCES, help="(all)")
    parser.add_argument("--keep", action="store_true", help="keep the sources, for the next run")
    arguments = parser.parse_args()
    contest.check_room(arguments.folder, 5e9 * arguments.gigabytes)
    with contest.workplace(arguments, "datasets") as folder:
        for job in arguments.jobs:
            if not (folder / SOURCES[job]).exists():
                write = [*HELPER, "write", str(folder), job, str(arguments.gigabytes)]
                subprocess.run(write, check=True)
            if job == "append":
                append(arguments, folder)
            else:
                against_xarray(arguments, job, folder)


if __name__ == "__main__":
    main()
