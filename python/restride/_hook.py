"""Importing one of our modules when, and only if, a module of another library has been imported."""

import sys
import warnings
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


def after_import(theirs: str, ours: str) -> None:
    if theirs in sys.modules:
        _import(ours, theirs)
    else:
        sys.meta_path.insert(0, _Watcher(theirs, ours))


def _import(ours: str, theirs: str) -> None:
    try:
        import_module(ours)
    except Exception as error:  # A version that we do not know must not break its own import.
        warnings.warn(f"restride cannot work with this {theirs}: {error!r}", stacklevel=1)


class _Watcher:
    """A finder that leaves every module to Python, but sees one of them finish loading."""

    def __init__(self, theirs: str, ours: str) -> None:
        self.theirs, self.ours = theirs, ours

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name == self.theirs else None
        if spec is not None and spec.loader is not None:
            load = spec.loader.exec_module

            def load_both(module: ModuleType) -> None:
                load(module)
                _import(self.ours, self.theirs)

            vars(spec.loader)["exec_module"] = load_both
        return spec
