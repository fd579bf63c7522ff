"""Lists the public items of each face, one to a line, and compares them with a release's.

Each line is something that a program may rely on, so an addition never changes a line.
"""

import argparse
import importlib
import inspect
import re
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

HERE = Path(__file__).parent


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def c_items(prefix: str) -> Iterator[str]:
    """The symbols, macros, constants, types and declarations of the library installed there."""
    for line in output_of(
        "nm", "-D", "--defined-only", f"{prefix}/lib/librestride.so"
    ).splitlines():
        yield f"symbol {line.split()[-1]}"
    include = Path(prefix, "include")
    for header in sorted(include.rglob("*.h")):
        # This drops the comments, and expands nothing.
        text = output_of("cc", "-fpreprocessed", "-dD", "-E", "-P", "-w", header)
        # The body of a macro that takes arguments may change, as a function's may.
        items = re.findall(r"^#define (?:\w+\(.*?\)|.*)", text, re.MULTILINE)
        text = re.sub(r'(?ms)^#[^\n]*|^extern "C" \{|^static inline.*?^\}|^\}\s*$', "", text)
        for declaration in re.findall(r"(?:[^;{]|\{[^}]*\})+;", text):
            # An enum may gain constants, but a struct may not gain fields.
            if enum := re.search(r"enum\s*\{(.*)\}(.*);", declaration, re.DOTALL):
                items += [f"enum {enum[2]} {each}" for each in enum[1].split(",") if each.strip()]
            else:
                items.append(declaration)
        yield from (f"{header.relative_to(include)}: {' '.join(item.split())}" for item in items)


def parameters(name: str, function: Callable[..., object]) -> Iterator[str]:
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            yield f"{name} takes argument {place}"
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"{name} calls argument {place} {parameter.name}"
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            yield f"{name} takes {parameter.name}="
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield f"{name} takes any {parameter.kind.description} arguments"
        if parameter.default is not parameter.empty:
            yield f"{name} has the default {parameter.name}={parameter.default!r}"


def python_items(package: str) -> Iterator[str]:
    """The names and signatures of the package, as this interpreter imports it."""
    module = importlib.import_module(package)
    for name in module.__all__:
        value = getattr(module, name)
        found = {name: value}
        if inspect.isclass(value):
            # Those that every class has say nothing of this class.
            members = set(dir(value)) - {*dir(object), "__module__"}
            public = (each for each in members if not re.fullmatch(r"_[^_].*", each))
            found |= {f"{name}.{each}": getattr(value, each) for each in public}
        for path, item in found.items():
            yield path
            if callable(item) and "__" not in path:
                yield from parameters(path, item)


def command_items(program: str, *subcommand: str) -> Iterator[str]:
    """The subcommands, and the flags of each, with whether they take a value."""
    text, name = output_of(program, *subcommand, "--help"), " ".join(["restride", *subcommand])
    yield name
    for short, flag, value in re.findall(r"(?m)^ {2,6}(?:(-\w), )?(--[\w-]+)( <)?", text):
        yield from (f"{name} {each}{' VALUE' * bool(value)}" for each in (short, flag) if each)
    for listed in re.findall(r"Commands:\n((?:.+\n)+)", text):
        for each in re.findall(r"(?m)^  (?!help)(\w+)", listed):
            yield from command_items(program, *subcommand, each)


def rust_items(folder: str | Path) -> Iterator[str]:
    """The lines that `make api` wrote there, without what changes when an item only moves."""
    text, current = (
        "".join((place / f"{crate}.txt").read_text() for crate in ("restride", "restride-file"))
        for place in (Path(folder), HERE)
    )
    # Another crate's types appear under the private modules that define them.
    text = re.sub(r"\brestride::(?:[a-z_]+::)+(?=[A-Z])", "restride::", text)
    # An item that the file crate re-exports from the library has its lines in the library's list.
    for name in re.findall(r"(?m)^pub use restride_file::(\w+)$", current):
        text = re.sub(rf"(?<!pub use )restride_file::{name}\b", f"restride::{name}", text)
    yield from text.splitlines()


FACES: dict[str, Callable[[str], Iterator[str]]] = {
    "rust": rust_items,
    "c": c_items,
    "python": python_items,
    "command": command_items,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("face", choices=FACES)
    parser.add_argument(
        "place", help="the listings' folder, the prefix, the package or the program"
    )
    parser.add_argument("--keeps", type=Path, help="fail if a line of this release's is missing")
    options = parser.parse_args()
    items = set(FACES[options.face](options.place))
    if not options.keeps:
        print(*sorted(items), sep="\n")
        return
    if options.face == "rust":
        released = list(rust_items(options.keeps))
    else:
        released = (options.keeps / f"{options.face}.txt").read_text().splitlines()
    if missing := [line for line in released if line not in items]:
        raise SystemExit("\n  ".join([f"These released {options.face} items are gone:", *missing]))
    print(f"{options.face}: all {len(released)} released lines are still there")


if __name__ == "__main__":
    main()
