"""Starts the `restride` command.

It lies outside the package `restride`, whose import would spend time and memory on NumPy.
"""

import os
import signal
import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder


def main() -> int:
    package = os.path.join(os.path.dirname(os.path.dirname(__file__)), "restride")
    native = PathFinder.find_spec("_native", [package])
    if native is None or native.origin is None:
        raise ImportError(f"{package} lacks its compiled module")
    loader = ExtensionFileLoader("_command", native.origin)
    command = loader.create_module(ModuleSpec(loader.name, loader, origin=loader.path))
    loader.exec_module(command)
    # Python would only note a Ctrl-C, to act on it once the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    status: int = command.run(["restride", *sys.argv[1:]])
    return status
