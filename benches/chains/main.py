"""Times chains on one thread, each beside the same steps in NumPy or PyTorch."""

import argparse

import on_files
import random_chains
import shattering
import tables
from timing import Row

import restride

KINDS = ["shattering", "files", "random", "small"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench-chains", description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS, help="(all)")
    parser.add_argument("--rounds", type=int, default=5, help="timed turns (5)")
    parser.add_argument("--seed", type=int, default=1, help="of the random chains (1)")
    parser.add_argument("--count", type=int, default=200, help="of the random chains (200)")
    arguments = parser.parse_args()
    if not restride._native.IS_OPTIMISED:
        parser.error("restride is a debug build: run `make python-release`")

    rows: list[Row] = []
    if "shattering" in arguments.kinds:
        rows += shattering.compare(arguments.rounds)
    if "files" in arguments.kinds:
        rows += on_files.compare(arguments.rounds)
    if "random" in arguments.kinds:
        rows += random_chains.compare(arguments.seed, arguments.count, arguments.rounds)
    if "small" in arguments.kinds:
        import small_parts  # Only this needs PyTorch.

        rows += small_parts.compare(arguments.rounds)
    caption = f"One thread. Peers: {tables.versions('NumPy', 'PyTorch')}."
    tables.show("chains", ["Chain", "Compared with", "Lead"], rows, caption, text_columns=2)


if __name__ == "__main__":
    main()
