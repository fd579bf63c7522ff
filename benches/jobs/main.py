"""Times the whole jobs in examples/python, each beside the best usual way. It needs Linux."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import files
import report
import training

import restride

BATCHES = {"photos": training.time_photos, "clips": training.time_clips}
JOBS = [*BATCHES, *files.JOBS]
# The shorter a run, the more of them it takes to outweigh the noise.
ROUNDS = {"photos": 5, "clips": 11, "files": 3}


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench-jobs", description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS, help="(all)")
    parser.add_argument("--rounds", type=int, help="timed turns (3 to 11, by the job)")
    parser.add_argument("--folder", default="target", help="a folder on the disk to use (target)")
    arguments = parser.parse_args()
    if not restride._native.IS_OPTIMISED:
        parser.error("restride is a debug build: run `make python-release`")

    rounds = {kind: arguments.rounds or usual for kind, usual in ROUNDS.items()}
    batches, outcomes = {}, {}
    with TemporaryDirectory(dir=arguments.folder) as folder:
        for name in arguments.jobs:
            if name in BATCHES:
                batches[name] = BATCHES[name](Path(folder), rounds[name])
                report.show_batches(f"jobs-{name}", batches[name], rounds[name])
            else:
                outcomes[name] = files.time_job(files.JOBS[name], Path(folder), rounds["files"])
    if outcomes:
        report.show_files(outcomes, rounds["files"])
    if set(arguments.jobs) == set(JOBS):
        report.show_summary(batches, outcomes)


if __name__ == "__main__":
    main()
