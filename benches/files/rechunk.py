"""Times three jobs on Zarr beside TensorStore, Dask and zarrs_tools, which have no memory cap."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import contest
from zarr_jobs import JOBS, MAP

PEERS = {"tensorstore": "TensorStore", "dask": "Dask", "zarrs": "zarrs_tools"}
HELPER = [sys.executable, str(Path(__file__).with_name("zarr_peers.py"))]


def commands(
    arguments: argparse.Namespace, name: str, folder: Path, days: int
) -> dict[str, list[str]]:
    job = JOBS[name]
    files = [str(folder / job.source), str(folder / job.target)]
    ours = [arguments.restride, "convert", *files, "--memory", f"{arguments.memory}M"]
    axes = None if job.axes == (0, 1, 2) else job.axes
    for option, sizes in [("--permute", axes), ("--chunks", job.chunks), ("--shards", job.shards)]:
        ours += [option, str(sizes)] if sizes else []
    found = {"restride": ours + (["--compress", "zstd:1"] if job.chunks else [])}
    for peer in arguments.peers:
        if peer != "zarrs":
            found[PEERS[peer]] = [*HELPER, peer, str(folder), name]
        # It reads and writes only Zarr. Its cache holds every decoded chunk.
        elif name == "series" and job.chunks:
            chunks = ",".join(map(str, (days, *job.chunks[1:])))
            found[PEERS[peer]] = [
                "zarrs_reencode",
                "--cache-chunks",
                str(days),
                "--chunk-shape",
                chunks,
                *files,
            ]
    return found


def run(arguments: argparse.Namespace, name: str, folder: Path, days: int) -> None:
    job = JOBS[name]
    if not (folder / job.source).exists():
        subprocess.run([*HELPER, "write", folder, str(days), job.source], check=True)
    runs = contest.take_turns(
        arguments,
        commands(arguments, name, folder, days),
        folder / job.source,
        folder / job.target,
        lambda _: subprocess.run([*HELPER, "check", folder, name]).returncode == 0,
    )
    contest.print_table(f"{job.title}, {days} x {MAP[0]} x {MAP[1]} float32", arguments, runs)
    contest.print_targets(arguments, runs, [tool for tool in runs if tool != "restride"], 1 / 1.3)


def main() -> None:
    parser = contest.parser(__doc__, gigabytes=1.514)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS, help="(all)")
    parser.add_argument(
        "--peers", nargs="*", choices=PEERS, default=list(PEERS)[:2], help="(all but zarrs)"
    )
    parser.add_argument(
        "--keep", action="store_true", help="keep the sources in the folder, for the next run"
    )
    arguments = parser.parse_args()
    if "zarrs" in arguments.peers and not shutil.which("zarrs_reencode"):
        sys.exit("run `cargo install zarrs_tools`, or leave zarrs out of --peers")
    days = round(arguments.gigabytes * 1e9 / 4 / MAP[0] / MAP[1])
    contest.check_room(arguments.folder, 3e9 * arguments.gigabytes)
    with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
        folder = Path(arguments.folder, f"maps-{days}") if arguments.keep else Path(scratch)
        folder.mkdir(exist_ok=True)
        for name in arguments.jobs:
            run(arguments, name, folder, days)


if __name__ == "__main__":
    main()
