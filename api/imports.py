"""Fails if source files import each other in a circle.

A Rust file imports the file that defines each item it names, however many re-exports lie between
them. Declaring a module or re-exporting an item is no import, and tests are left out.
"""

import argparse
import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

# A file, a file that it imports, and the name that it takes from there.
Import = tuple[Path, Path, str]

COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?\*/|\bb?r(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.DOTALL
)
MODULE = re.compile(r"((?:#\[[^\]]*\]\s*)*)(?:pub(?:\([^)]*\))? )?\bmod (\w+)\s*([;{])")
USE = re.compile(r"(pub(?:\([^)]*\))? )?\buse ([^;]+);")
PATH = re.compile(r"(?<![\w.])(?<!::)\w+(?:::\w+)*")


@dataclass(eq=False)
class Module:
    file: Path
    parent: "Module | None"
    children: dict[str, "Module"] = field(default_factory=dict)
    # The path that each `use` gives a name to.
    aliases: dict[str, list[str]] = field(default_factory=dict)
    # The paths that the module's code names.
    named: list[list[str]] = field(default_factory=list)

    def file_defining(self, path: list[str], followed: tuple[object, ...] = ()) -> Path | None:
        """None if the path leads to a module. `followed` lists the aliases that led here."""
        if not path:
            return None
        first, *rest = path
        if first == "self" or (first == "crate" and not self.parent):
            return self.file_defining(rest, followed)
        if first in ("crate", "super") and self.parent:
            return self.parent.file_defining(path if first == "crate" else rest, followed)
        # A function may have the name of its module, as in `pub use zip::zip`.
        if first in self.children and (rest or first not in self.aliases):
            return self.children[first].file_defining(rest, followed)
        # A macro is exported by a `use` of its own name, so an alias may lead back to itself.
        if first in self.aliases and (self, first) not in followed:
            return self.file_defining(self.aliases[first] + rest, (*followed, (self, first)))
        return self.file

    def imports(self) -> Iterator[Import]:
        for path in self.named:
            if file := self.file_defining(path):
                yield self.file, file, "::".join(path)
        for child in self.children.values():
            yield from child.imports()


def used_paths(tree: str) -> Iterator[tuple[str, list[str]]]:
    """Each name that a `use` brings in, with its path."""
    prefixes: list[list[str]] = [[]]
    for text, opens, alias, closes in re.findall(r"([\w:*]+)(\{)?(?: as (\w+))?|(\})", tree):
        path = prefixes[-1] + [word for word in text.split("::") if word not in ("", "self")]
        if opens:
            prefixes.append(path)
        elif closes:
            prefixes.pop()
        else:
            yield alias or path[-1], path


def end_of_block(code: str, start: int) -> int:
    """The place of the brace that closes the block whose inside begins at `start`."""
    depth = 1
    for brace in re.compile("[{}]").finditer(code, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return brace.start()
    raise SystemExit("a module has no closing brace")


def read_module(file: Path, folder: Path, parent: Module | None, code: str | None = None) -> Module:
    """Reads a module whose children lie in `folder`. An inline one is given its `code`."""
    module = Module(file, parent)
    code = COMMENT_OR_LITERAL.sub("", file.read_text()) if code is None else code
    while found := MODULE.search(code):
        attributes, name, opening = found.groups()
        end = end_of_block(code, found.end()) + 1 if opening == "{" else found.end()
        inside, code = code[found.end() : end - 1], code[: found.start()] + code[end:]
        # Tests may import anything, and a module with a path of its own lies outside the crate.
        if re.search(r"cfg\((all\()?(doc)?test\b|#\[path\b", attributes):
            continue
        if opening == "{":
            module.children[name] = read_module(file, folder / name, module, inside)
        else:
            beside = folder / f"{name}.rs"
            own_file = beside if beside.exists() else folder / name / "mod.rs"
            module.children[name] = read_module(own_file, folder / name, module)
    for is_public, tree in USE.findall(code):
        for name, path in used_paths(tree):
            module.aliases[name] = path
            if not is_public:
                module.named.append(path)
    module.named += [path.split("::") for path in set(PATH.findall(USE.sub("", code)))]
    return module


def python_imports(package: Path) -> Iterator[Import]:
    """The imports within a package of one folder, those inside functions too."""
    for file in package.glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                for alias in node.names:
                    stem = node.module or alias.name
                    is_module = any(package.glob(f"{stem}.py*"))
                    yield file, package / f"{stem if is_module else '__init__'}.py", alias.name


def circular(imports: list[Import]) -> list[Import]:
    """The imports from which others lead back to the file that made them."""
    reach: defaultdict[Path, set[Path]] = defaultdict(set)
    for file, other, _ in imports:
        reach[file].add(other)
    for middle in list(reach):
        for reached in reach.values():
            if middle in reached:
                reached |= reach[middle]
    return [each for each in imports if each[0] != each[1] and each[0] in reach[each[1]]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "roots", nargs="+", type=Path, help="a crate's lib.rs or main.rs, or a package's folder"
    )
    imports: list[Import] = []
    for root in parser.parse_args().roots:
        is_crate = root.suffix == ".rs"
        imports += (
            read_module(root, root.parent, None).imports() if is_crate else python_imports(root)
        )
    names: defaultdict[str, set[str]] = defaultdict(set)
    for file, other, name in circular(imports):
        names[f"{file} takes from {other}"].add(name.split("::")[-1])
    lines = [f"{pair}: {', '.join(sorted(taken))}" for pair, taken in sorted(names.items())]
    if lines:
        raise SystemExit("\n  ".join(["These files import each other in a circle:", *lines]))
    print(f"No circle among {len({each[0] for each in imports})} files")


if __name__ == "__main__":
    main()
