"""Times ports of a checkpoint of five shards, with a thousand tensors and with ten, beside `cp`.

A port transposes every second matrix, and renames all. NumPy is left out, since a child's peak
memory is never reported as less than its parent's.
"""

import json
import math
import random
import tempfile
from array import array
from pathlib import Path
from typing import BinaryIO

import contest
import volume

SHARDS = 5
INDEX = "model.safetensors.index.json"
PORT = ["--each", "*.up.weight", "--permute", "1,0", "--rename", "h.*=layers.*"]
NARROW = ["--each", "*", "--astype", "bfloat16"]


def write(folder: Path, count: int, gigabytes: float) -> None:
    """`count` matrices of float32, each four times as wide as high."""
    rows = round(math.sqrt(gigabytes * 1e9 / count / 16))
    size, chance = 16 * rows**2, random.Random(0)
    noise = array("f", (chance.gauss(0, 0.02) for _ in range(volume.PERIOD))).tobytes()
    names = [f"h.{nth // 2}.{('up', 'down')[nth % 2]}.weight" for nth in range(count)]
    homes = {}
    folder.mkdir(parents=True)
    for shard in range(SHARDS):
        own = names[shard * count // SHARDS : (shard + 1) * count // SHARDS]
        path = folder / f"model-{shard + 1:05}-of-{SHARDS:05}.safetensors"
        homes |= dict.fromkeys(own, path.name)
        matrix = {"dtype": "F32", "shape": [rows, 4 * rows]}
        entries = {
            name: matrix | {"data_offsets": [nth * size, (nth + 1) * size]}
            for nth, name in enumerate(own)
        }
        header = json.dumps(entries).encode()
        header += b" " * (-len(header) % 8)
        with path.open("wb") as file:
            end = file.write(len(header).to_bytes(8, "little") + header) + len(own) * size
            while left := end - file.tell():
                file.write(noise[:left])
    (folder / INDEX).write_text(json.dumps({"weight_map": homes}))
    (folder / "config.json").write_text('{"dtype": "float32"}')


def tensors(folder: Path) -> dict[str, tuple[Path, int, list[int]]]:
    """The file, the offset and the shape of each."""
    found = {}
    for shard in set(json.loads((folder / INDEX).read_text())["weight_map"].values()):
        with (folder / shard).open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            for name, entry in json.loads(file.read(length)).items():
                found[name] = folder / shard, 8 + length + entry["data_offsets"][0], entry["shape"]
    return found


def bits(file: BinaryIO, start: int, index: int, size: int) -> int:
    file.seek(start + index * size)
    return int.from_bytes(file.read(size), "little")


def is_ported(source: Path, target: Path, is_narrowed: bool) -> bool:
    """Compares the shape and three items of every tensor."""
    old, new = tensors(source), tensors(target)
    for name, (path, start, (rows, columns)) in old.items():
        new_path, new_start, shape = new["layers" + name.removeprefix("h")]
        is_turned = ".up." in name
        if shape != ([columns, rows] if is_turned else [rows, columns]):
            return False
        with path.open("rb", buffering=0) as before, new_path.open("rb", buffering=0) as after:
            for row, column in (0, 1), (rows // 3, columns // 2), (rows - 1, columns - 1):
                expected = bits(before, start, row * columns + column, 4)
                if is_narrowed:
                    expected = (expected + 0x7FFF + (expected >> 16 & 1)) >> 16
                index = column * rows + row if is_turned else row * columns + column
                if bits(after, new_start, index, 2 if is_narrowed else 4) != expected:
                    return False
    return len(old) == len(new)


def main() -> None:
    arguments = contest.parser(__doc__, gigabytes=1).parse_args()
    contest.check_room(arguments.folder, 3.1e9 * arguments.gigabytes)
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        sources, target = Path(folder, "sources"), Path(folder, "ported")
        many, few = sources / "many", sources / "few"
        write(many, 1000, arguments.gigabytes)
        write(few, 10, arguments.gigabytes)
        ports = {
            "restride": (many, []),
            "restride, also to bfloat16": (many, NARROW),
            "restride, with ten tensors": (few, []),
        }
        commands = {"`cp`": ["cp", "-r", "--reflink=never", str(many), str(target)]}
        convert = [arguments.restride, "convert", "--memory", f"{arguments.memory}M"]
        for tool, (source, more) in ports.items():
            commands[tool] = [*convert, str(source), str(target), *PORT, *more]

        def is_right(tool: str) -> bool:
            return tool not in ports or is_ported(ports[tool][0], target, NARROW == ports[tool][1])

        runs = contest.take_turns(arguments, commands, sources, target, is_right)
        sizes = {it: sum(file.stat().st_size for file in it.iterdir()) for it in (many, few)}
    seconds = {tool: contest.median_seconds(its) for tool, its in runs.items()}
    peak = max(run.peak_mib for tool in ports for run in runs[tool])
    for_each_byte = seconds["restride"] / sizes[many] * sizes[few]
    size = f"{sizes[many] / 1e9:.1f} GB in 1,000 tensors"
    contest.print_runs(size, runs)
    titles = [size, "The same, also narrowed to bfloat16", "As many bytes in 10 tensors"]
    jobs = {
        title: {"restride": runs[tool], "`cp`": runs["`cp`"]}
        for title, tool in zip(titles, ports, strict=True)
    }
    contest.show("checkpoint", arguments, jobs)
    contest.print_verdicts(
        [
            ("Peak resident MiB", arguments.memory + contest.PROCESS_MIB, peak),
            *((f"{tool}, over `cp`", 1.3, seconds[tool] / seconds["`cp`"]) for tool in ports),
            ("A thousand tensors over ten", 1, for_each_byte / seconds[list(ports)[-1]]),
        ]
    )


if __name__ == "__main__":
    main()
