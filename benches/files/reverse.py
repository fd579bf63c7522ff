"""Times the reversal of a volume's axes, file to file, beside `cp`."""

import sys
import tempfile
from pathlib import Path

import contest
import tables
import volume

PEERS = {"numpy": "NumPy's memory map", "dask": "Dask"}
COPY = "`cp`"


def main() -> None:
    parser = contest.parser(__doc__, gigabytes=1)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="(all)")
    arguments = parser.parse_args()
    side = round((arguments.gigabytes * 1e9 / 2) ** (1 / 3))
    contest.check_room(arguments.folder, 2 * volume.file_bytes(side))
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        source, target = Path(folder, "source.npy"), Path(folder, "target.npy")
        volume.write(source, side)
        files = [str(source), str(target)]
        reversal = ["--permute", "2,1,0", "--memory", f"{arguments.memory}M"]
        peer = [sys.executable, str(Path(__file__).with_name("peers.py"))]
        commands = {
            COPY: ["cp", "--reflink=never", *files],
            "restride": [arguments.restride, "convert", *files, *reversal],
            **{PEERS[name]: [*peer, name, *files] for name in arguments.peers},
        }

        def is_right(tool: str) -> bool:
            return tool == COPY or volume.is_reversed(source, target, side)

        runs = contest.take_turns(arguments, commands, source, target, is_right)
    title = f"Reversing the axes of {side} x {side} x {side} uint16"
    contest.print_runs(title, runs)
    contest.show("files", arguments, {title: runs}, tables.versions("NumPy", "Dask"))
    contest.print_targets(arguments, runs, [COPY], 2.0 if arguments.gigabytes >= 20 else 2.5)


if __name__ == "__main__":
    main()
