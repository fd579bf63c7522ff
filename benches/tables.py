"""Runs a benchmark, and puts the tables that it prints into the manual: `tables.py COMMAND...`.

A benchmark prints a table and its caption between two comments, as `show` does. One page has the
same two comments, and what lies between them is replaced. The caption gains the CPU's name.
"""

import platform
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).parents[1]
TABLE = re.compile(
    r"^<!-- table: (\S+) -->\n(.*?)^<!-- end of table -->$", re.DOTALL | re.MULTILINE
)
# The packages whose users know them by another name.
PACKAGES = {
    "OpenCV": "opencv-python-headless",
    "PyTorch": "torch",
    "zarr-python": "zarr",
}


def version_of(library: str) -> str:
    return version(PACKAGES.get(library, library))


def versions(*libraries: str) -> str:
    """The installed versions of Python libraries, as in "NumPy 2.4.6, PyTorch 2.16.0"."""
    return ", ".join(f"{name} {version_of(name)}" for name in libraries)


def cpu_name() -> str:
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    cpu = {key.strip(): value.strip() for key, _, value in (it.partition(":") for it in lines)}
    if "model name" not in cpu:
        return platform.machine()
    sets = [("avx512f", " with AVX-512"), ("avx2", " with AVX2")]
    widest = next((text for flag, text in sets if flag in cpu.get("flags", "").split()), "")
    return f"{cpu['model name']} (family {cpu.get('cpu family')}, model {cpu.get('model')}){widest}"


def _marked(name: str, text: str) -> str:
    return f"<!-- table: {name} -->\n{text}\n<!-- end of table -->"


def show(
    name: str,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    caption: str,
    text_columns: int = 1,
) -> None:
    """Prints a table. The columns after the first `text_columns` are aligned as numbers."""
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in [header, *rows]]
    lines.insert(1, "|" + "---|" * text_columns + "--:|" * (len(header) - text_columns))
    print("\n" + _marked(name, "\n".join([*lines, "", caption])) + "\n", flush=True)


def renew(pages: Sequence[Path], output: str) -> list[Path]:
    """Puts each table of `output` in its place, and gives the pages that held them."""
    renewed = []
    for table in TABLE.finditer(output):
        name, measured = table[1], f"{table[2].rstrip()} CPU: {cpu_name()}."
        places = [
            (page, old)
            for page in pages
            for old in TABLE.finditer(page.read_text(encoding="utf-8"))
            if old[1] == name
        ]
        if len(places) != 1:
            raise SystemExit(f"error: the manual has {len(places)} places for the table {name}")
        page, old = places[0]
        text = old.string[: old.start()] + _marked(name, measured) + old.string[old.end() :]
        page.write_text(text, encoding="utf-8")
        renewed.append(page)
    if not renewed:
        raise SystemExit("error: the benchmark printed no table")
    return renewed


def main(command: list[str]) -> None:
    if not command:
        raise SystemExit(__doc__)
    lines = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as benchmark:
        for line in benchmark.stdout or ():
            print(line, end="", flush=True)
            lines.append(line)
    if benchmark.returncode:
        raise SystemExit("error: the benchmark failed, so the manual is as it was")
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    for page in sorted(set(renew(pages, "".join(lines)))):
        print(f"Renewed {page.relative_to(ROOT)}")


if __name__ == "__main__":
    main(sys.argv[1:])
