"""Chains between `.npy` files that would shatter in one pass, beside loading, NumPy and saving."""

import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from timing import Row, contest, report

import restride

TARGET = 1.5

Steps = list[tuple[Any, ...]]
OnArray = Callable[[Any], Any]


def cases() -> Iterator[tuple[str, Any, Steps, OnArray, str]]:
    """Each chain's name, its source, its steps, the same in NumPy, and its budget."""
    random = np.random.default_rng(0)
    samples = random.integers(1 << 16, size=24_000_000, dtype=np.uint16)
    rows, roll, picks = ("reshape", (-1, 4)), ("roll", 1, 0), [3, 0, 1]
    yield (
        "a roll on each side of a reshape",
        samples,
        [roll, rows, ("roll", 1, 1)],
        lambda x: np.roll(np.roll(x, 1).reshape(-1, 4), 1, 1),
        "1M",
    )
    yield (
        "a border, a reshape and a take",
        samples,
        [("pad", (1, 3)), rows, ("take", picks, 1)],
        lambda x: np.pad(x, (1, 3)).reshape(-1, 4).take(picks, 1),
        "1M",
    )
    yield (
        "a roll, a reshape and a border",
        samples,
        [roll, rows, ("pad", ((0, 0), (1, 1)))],
        lambda x: np.pad(np.roll(x, 1).reshape(-1, 4), ((0, 0), (1, 1))),
        "1M",
    )

    def turned(x: Any) -> Any:
        for _ in range(10):
            x = x.reshape(625, 1600).T
        return np.ascontiguousarray(x)

    turn: Steps = [("reshape", (625, 1600)), ("permute", (1, 0))]
    matrix = random.random((1000, 1000), np.float32)
    yield "ten reshapes and transposes", matrix, turn * 10, turned, "256M"
    few = random.integers(len(samples), size=100_000)
    yield "a sparse take", samples, [("take", few, 0)], lambda x: x.take(few), "256M"


def with_restride(source: Path, steps: Steps, memory: str) -> Any:
    target = source.with_name("ours.npy")
    restride.convert(source, target, *steps, memory=memory, threads=1, overwrite=True)
    return np.load(target, "r")


def with_numpy(source: Path, steps: OnArray) -> Any:
    target = source.with_name("theirs.npy")
    with target.open("wb") as file:
        np.save(file, steps(np.load(source)))
        file.flush()
        os.fsync(file.fileno())
    return np.load(target, "r")


def compare(rounds: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "source.npy")
        for name, array, steps, on_array, memory in cases():
            np.save(source, array)
            ours = partial(with_restride, source, steps, memory)
            times = contest(ours, partial(with_numpy, source, on_array), rounds)
            yield report(f"{name}, between files with `--memory {memory}`", times, "NumPy", TARGET)
