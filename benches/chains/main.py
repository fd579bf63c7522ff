"""Times chains on one thread, each beside the same steps in NumPy or PyTorch."""

import argparse

import on_files
import random_chains
import shattering

import restride

KINDS = ["shattering", "files", "random", "small"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench-chains", description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS, help="(all)")
    parser.add_argument("--rounds", type=int, default=5, help="timed turns (5)")
    parser.add_argument("--seed", type=int, default=1, help="of the random chains (1)")
    parser.add_argument("--count", type=int, default=2000, help="of the random chains (2000)")
    arguments = parser.parse_args()
    if not restride._native.IS_OPTIMISED:
        parser.error("restride is a debug build: run `make python-release`")

    if "shattering" in arguments.kinds:
        shattering.compare(arguments.rounds)
    if "files" in arguments.kinds:
        on_files.compare(arguments.rounds)
    if "random" in arguments.kinds:
        random_chains.compare(arguments.seed, arguments.count, arguments.rounds)
    if "small" in arguments.kinds:
        import small_parts  # Only this needs PyTorch.

        small_parts.compare(arguments.rounds)


if __name__ == "__main__":
    main()
