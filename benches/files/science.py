"""Times three jobs on the files of science, each beside the tools that people use for it."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import contest

HELPER = [sys.executable, "-W", "ignore", str(Path(__file__).with_name("science_peers.py"))]


class Job(NamedTuple):
    title: str
    source: str
    target: str
    options: str
    peer: str
    share: float
    """The most that restride may take of the peer's time."""


JOBS = {
    "netcdf": Job(
        "Twelve compressed netCDF months to time series",
        "months",
        "out.zarr",
        "--axis time --chunks time=-1,lat=32,lon=32",
        "xarray with Dask",
        1 / 2,
    ),
    "hdf5": Job(
        "A compressed HDF5 run to pixel series",
        "run.h5",
        "out.zarr",
        "--array frames --chunks -1,32,32",
        "h5py with Dask",
        1 / 2,
    ),
    "tiff": Job(
        "An OME-TIFF to a pyramid",
        "slide.ome.tif",
        "out.ome.zarr",
        "--pyramid",
        "tifffile with zarr-python",
        2 / 3,
    ),
}


def is_right(folder: Path, name: str) -> bool:
    return subprocess.run([*HELPER, "check", folder, name]).returncode == 0


def main() -> None:
    parser = contest.parser(__doc__, gigabytes=1)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS, help="(all)")
    parser.add_argument("--keep", action="store_true", help="keep the sources, for the next run")
    parser.add_argument("--alone", action="store_true", help="leave out the other tools")
    arguments = parser.parse_args()
    contest.check_room(arguments.folder, 3e9 * arguments.gigabytes)
    with contest.workplace(arguments, "science") as folder:
        for name in arguments.jobs:
            job = JOBS[name]
            source, target = folder / job.source, folder / job.target
            if not source.exists():
                write = [*HELPER, "write", str(folder), name, str(arguments.gigabytes)]
                subprocess.run(write, check=True)
            ours = ["convert", str(source), str(target)]
            if source.is_dir():
                ours = ["concatenate", *map(str, sorted(source.iterdir())), "--output", str(target)]
            ours += [*job.options.split(), "--memory", f"{arguments.memory}M"]
            peers = {} if arguments.alone else {job.peer: [*HELPER, "peer", str(folder), name]}
            commands = {"restride": [arguments.restride, *ours], **peers}

            def check(_: object, name: str = name) -> bool:
                return is_right(folder, name)

            runs = contest.take_turns(arguments, commands, source, target, check)
            contest.print_table(job.title, arguments, runs)
            contest.print_targets(arguments, runs, list(peers), job.share)


if __name__ == "__main__":
    main()
