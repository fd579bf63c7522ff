"""Seeded random chains with results of 1 to 30 MB, beside the same steps in NumPy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from math import prod
from statistics import geometric_mean
from typing import Any

import numpy as np
from timing import Row, contest

import restride
from restride import Lazy

MIN_BYTES, MAX_BYTES = 1 << 20, 30 << 20
DTYPES = ["u1", "i2", "f4", "f8"]
MEAN_LEAD, WORST_RATIO = 2, 2


@dataclass(frozen=True)
class Step:
    text: str
    on_lazy: Callable[[Any], Any]
    on_array: Callable[[Any], Any]


def method(name: str, *arguments: Any) -> Step:
    """A step that is a method of `Lazy` and a function of NumPy's."""
    shown = [f"<{len(it)}>" if isinstance(it, np.ndarray) else repr(it) for it in arguments]
    return Step(
        f"{name}({', '.join(shown)})",
        lambda x: getattr(x, name)(*arguments),
        lambda x: getattr(np, name)(x, *arguments),
    )


def factors(random: np.random.Generator, count: int) -> tuple[int, ...]:
    """Some shape for `count` items, which seldom lines up with the last one."""
    shape = [1] * int(random.integers(1, 5))
    for prime in range(2, 2000):
        while count % prime == 0:
            shape[random.integers(len(shape))] *= prime
            count //= prime
    shape[random.integers(len(shape))] *= count
    return tuple(shape)


def random_step(random: np.random.Generator, shape: tuple[int, ...]) -> Step:
    axis = int(random.integers(len(shape)))
    size = shape[axis]
    match random.integers(11):
        case 0 | 1:
            return method("transpose", tuple(random.permutation(len(shape)).tolist()))
        case 2 | 3:
            return method("reshape", factors(random, prod(shape)))
        case 4:
            cut = slice(size // 5, None) if random.integers(2) else slice(None, None, -2)
            key = (slice(None),) * axis + (cut,)
            return Step(f"[{cut.start}::{cut.step} on {axis}]", lambda x: x[key], lambda x: x[key])
        case 5:
            widths = [tuple(random.integers(3, size=2).tolist()) for _ in shape]
            return method(
                "pad", widths, str(random.choice(["constant", "edge", "reflect", "wrap"]))
            )
        case 6:
            return method("roll", int(random.integers(size)), axis)
        case 7:
            return method(
                "take", random.integers(size, size=size // 2 + random.integers(size) + 1), axis
            )
        case 8:
            return method("repeat", random.integers(1, 3, size), axis)
        case 9:
            name = "stack" if len(shape) < 5 and random.integers(2) else "concatenate"
            return Step(
                f"{name} with its flip({axis})",
                lambda x: getattr(Lazy, name)([x, x.flip(axis)], axis),
                lambda x: getattr(np, name)([x, np.flip(x, axis)], axis),
            )
        case _:
            dtype = str(random.choice(DTYPES))
            return Step(f"astype({dtype})", lambda x: x.astype(dtype), lambda x: x.astype(dtype))


def random_chain(random: np.random.Generator) -> tuple[Any, list[Step]]:
    """A source and two to six steps, with every array on the way within the limits."""
    while True:
        dtype, rank = np.dtype(random.choice(DTYPES)), int(random.integers(1, 5))
        items = MIN_BYTES * (MAX_BYTES / MIN_BYTES) ** random.random() / dtype.itemsize
        shape = tuple(max(2, round(items**share)) for share in random.dirichlet([1.5] * rank))
        chain, steps = restride.lazy(np.broadcast_to(dtype.type(), shape)), []
        for _ in range(random.integers(2, 7)):
            step = random_step(random, chain.shape)
            longer = step.on_lazy(chain)
            if MIN_BYTES <= longer.size * longer.dtype.itemsize <= MAX_BYTES:
                chain = longer
                steps.append(step)
        if len(steps) >= 2:
            values = random.integers(100, size=9973).astype(dtype)
            return np.resize(values, shape), steps


def with_restride(source: Any, steps: list[Step]) -> Any:
    chain = reduce(lambda x, step: step.on_lazy(x), steps, restride.lazy(source))
    return restride.copy(chain, threads=1)


def with_numpy(source: Any, steps: list[Step]) -> Any:
    result = np.ascontiguousarray(reduce(lambda x, step: step.on_array(x), steps, source))
    return result.copy() if np.may_share_memory(result, source) else result


def compare(seed: int, count: int, rounds: int) -> Iterator[Row]:
    ratios = []
    for nth in range(count):
        source, steps = random_chain(np.random.default_rng([seed, nth]))
        calls = partial(with_restride, source, steps), partial(with_numpy, source, steps)
        ours, theirs = contest(*calls, rounds)
        ratios.append(ours / theirs)
        if ratios[-1] > WORST_RATIO:
            told = " ".join(step.text for step in steps)
            told = f"{theirs * 1e3:.1f} ms for {source.dtype} {source.shape} {told}"
            print(f"  {nth}: {ratios[-1]:.1f} times {told}", flush=True)
    lead, over = 1 / geometric_mean(ratios), sum(ratio > WORST_RATIO for ratio in ratios)
    print(
        f"  {'met' if lead >= MEAN_LEAD and not over else 'MISSED':<7}{count} random chains: a "
        f"mean lead of {lead:.2f}, target {MEAN_LEAD}; {over} take over {WORST_RATIO} times "
        f"NumPy's time, target 0; the worst takes {max(ratios):.1f} times"
    )
    yield Row(f"{count:,} random chains of seed {seed}: the mean", "NumPy", f"{lead:.2f}")
    yield Row("The least lead among them", "NumPy", f"{1 / max(ratios):.2f}")
