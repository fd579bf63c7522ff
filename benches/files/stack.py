"""Times the stacking of files of 1 MB along the last axis, beside `cat`."""

import random
import tempfile
from pathlib import Path

import contest
import volume

SIDE = 1000
CAT = "`cat`"


def is_stacked(frames: list[Path], target: Path) -> bool:
    """Compares the length, and the whole history of some pixels."""
    if target.stat().st_size != volume.HEADER_BYTES + SIDE**2 * len(frames):
        return False

    def read(path: Path, start: int, count: int) -> bytes:
        with path.open("rb", buffering=0) as file:
            file.seek(volume.HEADER_BYTES + start)
            return file.read(count)

    return all(
        read(target, pixel * len(frames), len(frames))
        == b"".join(read(it, pixel, 1) for it in frames)
        for pixel in (0, 333_333, 654_321, SIDE**2 - 1)
    )


def main() -> None:
    arguments = contest.parser(__doc__, gigabytes=1).parse_args()
    count = round(arguments.gigabytes * 1000)
    contest.check_room(arguments.folder, 2.1e6 * count)
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        source, target = Path(folder, "frames"), Path(folder, "series.npy")
        frames = [source / f"{number}.npy" for number in range(count)]
        source.mkdir()
        noise = random.Random(0).randbytes(SIDE**2 + count)
        for number, frame in enumerate(frames):
            frame.write_bytes(volume.header("|u1", (SIDE, SIDE)) + noise[number : number + SIDE**2])
        names = list(map(str, frames))
        options = ["--output", str(target), "--axis", "-1", "--memory", f"{arguments.memory}M"]
        commands = {
            CAT: ["sh", "-c", 'cat "$@" > "$0"', str(target), *names],
            "restride": [arguments.restride, "stack", *names, *options],
        }
        runs = contest.take_turns(
            arguments,
            commands,
            source,
            target,
            lambda tool: tool == CAT or is_stacked(frames, target),
        )
    title = f"Stacking {count:,} files of {SIDE} x {SIDE} uint8 along the last axis"
    contest.print_runs(title, runs)
    contest.show("stack", arguments, {title: runs})
    contest.print_targets(arguments, runs, [CAT], 2.5)


if __name__ == "__main__":
    main()
