"""Times restride and a peer in turns, and prints the ratio beside its target."""

from collections.abc import Callable
from statistics import median
from timeit import Timer
from typing import Any, NamedTuple

import numpy as np

Call = Callable[[], Any]

# Quicker calls are repeated until a sample takes about this long.
SAMPLE_SECONDS = 1e-3


def contest(ours: Call, theirs: Call, rounds: int) -> tuple[float, float]:
    """The median seconds of each call, once they are known to agree."""
    mine, other = np.asarray(ours()), np.asarray(theirs())
    is_float = mine.dtype.kind == "f"
    agree = np.array_equal(mine, other) or (is_float and np.allclose(mine, other, atol=1e-5))
    if not agree or (mine.shape, mine.dtype) != (other.shape, other.dtype):
        raise SystemExit("restride and its peer disagree")
    del mine, other
    timers = [Timer(ours), Timer(theirs)]
    counts = [int(SAMPLE_SECONDS / timer.timeit(1)) + 1 for timer in timers]
    turns = [[t.timeit(n) / n for t, n in zip(timers, counts, strict=True)] for _ in range(rounds)]
    return median(turn[0] for turn in turns), median(turn[1] for turn in turns)


class Row(NamedTuple):
    """A row of the manual's table."""

    name: str
    peer: str
    lead: str


def report(name: str, seconds: tuple[float, float], peer: str, target: float) -> Row:
    ours, theirs = seconds
    verdict = "met" if ours <= target * theirs else "MISSED"
    print(
        f"  {verdict:<7}{name}: {ours * 1e6:,.1f} µs is {ours / theirs:.2f} times {peer}'s, "
        f"target {target:g}",
        flush=True,
    )
    return Row(name[0].upper() + name[1:], peer, f"{theirs / ours:.2f}")
