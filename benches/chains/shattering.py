"""Chains that break into tiny pieces if they are forced into one pass."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from timing import Call, Row, contest, report

import restride
from restride import Lazy, lazy

TARGET = 1.5


def cases() -> Iterator[tuple[str, Call, Call]]:
    """Each chain's name, its `Lazy`, and the same steps in NumPy."""
    random, n = np.random.default_rng(0), 1_000_000
    v, w = random.random((2, n), np.float32)
    a, b = random.random((2, 1000, 1000), np.float32)
    counts = random.integers(1, 3, n)
    p, double, repeats = (random.permutation(size) for size in (n, 2 * n, counts.sum()))
    columns, padded_columns = random.permutation(2000), random.permutation(1004)

    def with_shuffle(join: Any) -> Any:
        both = join([v, w])
        return join([both, both.take(double)])

    yield (
        "a shuffle, which is a `take` in a random order",
        lambda: lazy(v).take(p),
        lambda: v.take(p),
    )
    yield (
        "a join beside its own shuffle",
        lambda: with_shuffle(Lazy.concatenate),
        lambda: with_shuffle(np.concatenate),
    )
    yield (
        "windows of a repeat",
        lambda: lazy(v).repeat(counts).windows(0, 400, 160),
        lambda: sliding_window_view(v.repeat(counts), 400)[::160].copy(),
    )
    yield (
        "a shuffle of a repeat",
        lambda: lazy(v).repeat(counts).take(repeats),
        lambda: v.repeat(counts).take(repeats),
    )
    yield (
        "a shuffle of stacked pairs",
        lambda: Lazy.stack([v, w], 1).take(p, 0),
        lambda: np.stack([v, w], 1).take(p, 0),
    )
    yield (
        "shuffled columns of a join",
        lambda: Lazy.concatenate([a, b], 1).take(columns, 1),
        lambda: np.concatenate([a, b], 1).take(columns, 1),
    )
    yield (
        "shuffled columns of a padding",
        lambda: lazy(a).pad(2).take(padded_columns, 1),
        lambda: np.pad(a, 2).take(padded_columns, 1),
    )
    yield "two shuffles", lambda: lazy(v).take(p).take(p), lambda: v.take(p).take(p)
    yield "a repeat by counts", lambda: lazy(v).repeat(counts), lambda: v.repeat(counts)

    samples = random.integers(-1000, 1000, 4 * n, np.int16)
    gains = random.random(4 * n, np.float32)
    yield (
        "a scale for each sample",
        lambda: lazy(samples).astype("f4", scale=gains),
        lambda: samples.astype("f4") * gains,
    )
    table, by_row, by_column = samples.reshape(2000, 2000), gains[:2000, None], gains[-2000:]
    yield (
        "a scale by row and a bias by column",
        lambda: lazy(table).astype("f4", scale=by_row, bias=by_column),
        lambda: table.astype("f4") * by_row + by_column,
    )
    y = random.random((16, 3, 126, 206), np.float32)
    yield (
        "a roll of an uneven reshape",
        lambda: lazy(y.T).reshape(168, 4, 618, 3).roll(-1, 2),
        lambda: np.roll(y.T.reshape(168, 4, 618, 3), -1, 2),
    )

    parts = list(random.random((1000, 20), np.float32))

    def restacked(stack: Any) -> Any:
        joined = stack(parts)
        return stack([joined[nth] for nth in range(len(parts))])

    yield (
        "each of the 1,000 parts of a stack, stacked again",
        lambda: restacked(Lazy.stack),
        lambda: restacked(np.stack),
    )

    def turned(y: Any, join: Any) -> Any:
        for _ in range(20):
            y = join([y[:, 7:], y[:, :7]], 1)
        return y

    small = a[:24, :30].copy()
    yield (
        "twenty joins of two slices of a small array",
        lambda: turned(lazy(small), Lazy.concatenate),
        lambda: turned(small, np.concatenate),
    )


def compare(rounds: int) -> Iterator[Row]:
    for name, build, theirs in cases():

        def ours(build: Call = build) -> Any:
            return restride.copy(build(), threads=1)

        yield report(name, contest(ours, theirs, rounds), "NumPy", TARGET)
