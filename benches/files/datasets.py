"""Times cutting a region from packed months beside xarray with Dask, and adding a month."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

import contest
import tables

HELPER = [sys.executable, "-W", "ignore", str(Path(__file__).with_name("dataset_peers.py"))]
SOURCES = {"region": "months", "append": "years.zarr"}


def is_right(folder: Path, job: str) -> bool:
    return subprocess.run([*HELPER, "check", folder, job]).returncode == 0


def region(arguments: argparse.Namespace, folder: Path) -> tuple[str, contest.Runs]:
    source, target = folder / SOURCES["region"], folder / "out.zarr"
    months = sorted(source.iterdir())
    ours = ["concatenate", *map(str, months), "--output", str(target)]
    ours += "--axis time --sort lat --wrap lon=-180 --select lat=20:80,lon=-60:60".split()
    commands = {
        "restride": [arguments.restride, *ours, "--memory", f"{arguments.memory}M"],
        "xarray with Dask": [*HELPER, "xarray", str(folder), "region"],
    }
    runs = contest.take_turns(
        arguments, commands, source, target, lambda _: is_right(folder, "region")
    )
    title = f"{len(months)} packed months of 125 MB, joined, sorted, wrapped and cut to a region"
    contest.print_runs(title, runs)
    contest.print_targets(arguments, runs, ["xarray with Dask"], 0.5)
    return title, runs


def append(arguments: argparse.Namespace, folder: Path) -> tuple[str, contest.Runs]:
    years, month, alone = (str(folder / f"{it}.zarr") for it in ("years", "month", "out"))
    restride, budget = arguments.restride, ["--memory", f"{arguments.memory}M"]
    join = ["concatenate", years, month, "--output", years, "--axis", "time", "--overwrite"]
    commands = {
        "restride": [restride, *join, *budget],
        # The least that a conversion can do: its chunk is copied.
        "restride copying that month": [restride, "convert", month, alone, *budget],
        "restride encoding it anew": [restride, "convert", month, alone, "--flip", "lat"],
    }
    runs: contest.Runs = {}
    for _ in range(arguments.repeats):
        for tool, command in commands.items():
            if not arguments.cached:
                contest.evict(Path(month))
            runs.setdefault(tool, []).append(contest.measure(command))
            shutil.rmtree(alone, ignore_errors=True)
        shorten = ["convert", years, years, "--slice", "time=:-30", "--overwrite"]
        if len(runs["restride"]) == 1 and not is_right(folder, "append"):
            sys.exit("the result of restride is wrong")
        subprocess.run([restride, *shorten], check=True)
    title = f"Adding a month to a store of {10 * round(8 * arguments.gigabytes)}"
    contest.print_runs(title, runs)
    for rival in list(commands)[1:]:
        contest.print_targets(arguments, runs, [rival], 2)
    return title, runs


def main() -> None:
    parser = contest.parser(__doc__, gigabytes=0.5)
    parser.add_argument("--jobs", nargs="+", choices=SOURCES, default=SOURCES, help="(all)")
    parser.add_argument("--keep", action="store_true", help="keep the sources, for the next run")
    arguments = parser.parse_args()
    contest.check_room(arguments.folder, 5e9 * arguments.gigabytes)
    jobs: dict[str, contest.Runs] = {}
    with contest.workplace(arguments, "datasets") as folder:
        for job in arguments.jobs:
            if not (folder / SOURCES[job]).exists():
                write = [*HELPER, "write", str(folder), job, str(arguments.gigabytes)]
                subprocess.run(write, check=True)
            title, runs = (append if job == "append" else region)(arguments, folder)
            jobs[title] = runs
    contest.show("datasets", arguments, jobs, tables.versions("xarray", "Dask", "zarr-python"))


if __name__ == "__main__":
    main()
