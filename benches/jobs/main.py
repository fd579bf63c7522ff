"""Times the whole jobs in examples/, each beside the best usual way. It needs Linux."""

import argparse
import subprocess
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import files
import loaders

import restride

JOBS = ["loader", "weights", "maps", "sound"]
PEERS = ["torch", "safetensors", "xarray", "dask", "zarr"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench-jobs", description=__doc__)
    parser.add_argument("native", help="the native benchmark, built for release")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS, help="(all)")
    parser.add_argument("--rounds", type=int, default=5, help="timed turns (5)")
    parser.add_argument("--folder", default="target", help="a folder on the disk to use (target)")
    arguments = parser.parse_args()
    if not restride._native.IS_OPTIMISED:
        parser.error("restride is a debug build: run `make python-release`")

    print(", ".join(f"{name} {version(name)}" for name in PEERS), flush=True)
    if "loader" in arguments.jobs:
        loaders.compare(arguments.rounds)
    for name, job in [("weights", files.WEIGHTS), ("maps", files.MAPS)]:
        if name in arguments.jobs:
            with TemporaryDirectory(dir=arguments.folder) as folder:
                files.compare(job, Path(folder), arguments.rounds)
    if "sound" in arguments.jobs:
        subprocess.run([arguments.native, "sound"], check=True)


if __name__ == "__main__":
    main()
