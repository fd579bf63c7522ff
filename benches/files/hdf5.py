"""Times turning a compressed HDF5 run of frames into a series for each pixel, beside Dask."""

import subprocess
import sys
import tempfile
from pathlib import Path

import contest
import tables

HELPER = [sys.executable, "-W", "ignore", str(Path(__file__).with_name("hdf5_peers.py"))]
PEER = "h5py with Dask"
FRAME_BYTES = 2 << 20


def main() -> None:
    arguments = contest.parser(__doc__, gigabytes=0.5).parse_args()
    count = round(arguments.gigabytes * 1e9 / FRAME_BYTES)
    contest.check_room(arguments.folder, 3e9 * arguments.gigabytes)
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        source, target = Path(folder, "run.h5"), Path(folder, "out.zarr")
        files = [str(source), str(target)]
        subprocess.run([*HELPER, "write", source, str(count)], check=True)
        options = ["--array", "frames", "--chunks", "-1,32,32", "--memory", f"{arguments.memory}M"]
        commands = {
            "restride": [arguments.restride, "convert", *files, *options],
            PEER: [*HELPER, "peer", *files],
        }

        def is_right(_: str) -> bool:
            return subprocess.run([*HELPER, "check", *files]).returncode == 0

        runs = contest.take_turns(arguments, commands, source, target, is_right)
    title = f"{count} frames of 1024 x 1024 uint16 in HDF5, to a series for each pixel"
    contest.print_runs(title, runs)
    contest.show("hdf5", arguments, {title: runs}, tables.versions("h5py", "Dask", "zarr-python"))
    contest.print_targets(arguments, runs, [PEER], 0.5)


if __name__ == "__main__":
    main()
