"""Times three jobs on Zarr beside TensorStore, Dask and zarrs_tools, which have no memory cap."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

import contest
import tables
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


def run(arguments: argparse.Namespace, name: str, folder: Path, days: int) -> contest.Runs:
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
    contest.print_runs(job.title, runs)
    rivals = [tool for tool in runs if tool not in ("restride", PEERS["zarrs"])]
    contest.print_targets(arguments, runs, rivals, 1 / 1.3)
    if PEERS["zarrs"] in runs:
        contest.print_targets(arguments, runs, [PEERS["zarrs"]], 1)
    return runs


def peer_versions(peers: list[str]) -> str:
    versions = tables.versions("TensorStore", "Dask", "zarr-python")
    if "zarrs" not in peers:
        return versions
    words = subprocess.check_output(["zarrs_reencode", "--version"], text=True).split()
    return f"{versions}, zarrs_tools {words[1]}"


def main() -> None:
    parser = contest.parser(__doc__, gigabytes=0.605)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS, help="(all)")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="(all)")
    parser.add_argument(
        "--keep", action="store_true", help="keep the sources in the folder, for the next run"
    )
    arguments = parser.parse_args()
    if "zarrs" in arguments.peers and not shutil.which("zarrs_reencode"):
        sys.exit("run `cargo install zarrs_tools`, or leave zarrs out of --peers")
    days = round(arguments.gigabytes * 1e9 / 4 / MAP[0] / MAP[1])
    contest.check_room(arguments.folder, 3e9 * arguments.gigabytes)
    with contest.workplace(arguments, "maps") as folder:
        jobs = {JOBS[name].title: run(arguments, name, folder, days) for name in arguments.jobs}
    source = f"{days} x {MAP[0]} x {MAP[1]} float32, {arguments.gigabytes:.1f} GB"
    contest.show(
        "zarr", arguments, jobs, peer_versions(arguments.peers), f"The source is {source}."
    )


if __name__ == "__main__":
    main()
