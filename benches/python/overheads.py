"""What a call from Python costs in time and memory. It fails if a target is missed."""

import argparse
import multiprocessing
import re
import sys
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import einops
import numpy as np

import restride

ROUNDS = 15
SAMPLE_SECONDS = 0.01
THREADS = 2
BYTES_PER_THREAD = 2_000_000


class Race(NamedTuple):
    """Two expressions over `names` with the same value, and the most that our time may be."""

    title: str
    ours: str
    theirs: str
    names: dict[str, Any]
    most: float | None = 1.0


def small_races() -> Iterator[Race]:
    for dtype in ("uint8", "float32", "float64"):
        names = {"x": np.arange(64, dtype=dtype).reshape(8, 8).T}
        title = f"`copy` of a transposed 8x8 {dtype}"
        yield Race(title, "restride.copy(x)", "np.ascontiguousarray(x)", names)
    # A thread keeps its last 8 small plans. These calls never find theirs.
    names = {"all": [np.ones((8, 8 + gap))[:, :8].T for gap in range(16)]}
    ours, theirs = (
        f"[{copy}(x) for x in all]" for copy in ("restride.copy", "np.ascontiguousarray")
    )
    yield Race("`copy` of 16 such layouts in turn", ours, theirs, names, most=None)
    for shape, arguments in [
        ((8, 8, 3), "x, 'h w c -> c h w'"),
        ((2, 3, 8, 8), "x, 'b c (h p) (w q) -> b (h w) (p q c)', p=4, q=4"),
    ]:
        names = {"x": np.arange(np.prod(shape), dtype="f4").reshape(shape)}
        title = f"`rearrange({arguments})`, {shape} float32"
        theirs = f"np.ascontiguousarray(einops.rearrange({arguments}))"
        yield Race(title, f"restride.rearrange({arguments})", theirs, names, most=0.5)


def repeat_races() -> Iterator[Race]:
    rng = np.random.default_rng(0)
    for shape, dtype, axis, most_count in [
        ((16,), "float64", 0, 3),
        ((10_000,), "float64", 0, 3),
        ((2_000_000,), "uint8", 0, 3),
        ((2_000_000,), "float32", 0, 3),
        ((20_000,), "float64", 0, 200),
        ((500_000, 3), "uint8", 0, 3),
        ((2000, 1000), "float32", 0, 3),
        ((2000, 1000), "float32", 1, 3),
    ]:
        x = rng.integers(0, 100, shape).astype(dtype)
        names = {"x": x, "counts": rng.integers(0, most_count + 1, shape[axis]), "axis": axis}
        title = f"`repeat` of {shape} {dtype} on axis {axis}, counts 0 to {most_count}"
        ours = "restride.repeat(x, counts, axis)"
        yield Race(title, ours, "np.repeat(x, counts, axis)", names)


def best_seconds(race: Race) -> tuple[float, float]:
    """The two take turns, so that a slow spell of the machine meets both."""
    names = {"np": np, "einops": einops, "restride": restride, **race.names}
    np.testing.assert_array_equal(eval(race.ours, names), eval(race.theirs, names), strict=True)
    timers = [timeit.Timer(code, globals=names) for code in (race.ours, race.theirs)]
    calls = max(1, int(SAMPLE_SECONDS / min(timers[1].repeat(3, 1))))
    samples = [[timer.timeit(calls) / calls for timer in timers] for _ in range(ROUNDS)]
    ours, theirs = np.min(samples, axis=0)
    return ours, theirs


def report_times() -> bool:
    print("| Call | restride, µs | NumPy or einops, µs | Ratio | Target | Met |")
    print("|---|--:|--:|--:|--:|---|")
    verdicts = []
    for race in (*small_races(), *repeat_races()):
        ours, theirs = best_seconds(race)
        figures, verdict = f"{ours * 1e6:.2f} | {theirs * 1e6:.2f} | {ours / theirs:.2f}", "none |"
        if race.most is not None:
            verdicts.append(ours <= race.most * theirs)
            verdict = f"{race.most} | {'yes' if verdicts[-1] else 'NO'}"
        print(f"| {race.title} | {figures} | {verdict} |", flush=True)
    return all(verdicts)


# Each takes a 4096x4096 float32 array. The number is how many arrays of the result's size it needs.
MEMORY_CASES: dict[str, tuple[int, Callable[[Any], Callable[..., Any]]]] = {
    "`transpose`": (1, lambda x: partial(restride.transpose, x)),
    "`tile` of a flipped view": (1, lambda x: partial(restride.tile, x[::-1, ::-2], (2, 2))),
    "`rearrange` of a transposed view": (
        1,
        lambda x: partial(restride.rearrange, x.T, "(h p) (w q) -> (h w) (q p 2)", p=16, q=16),
    ),
    "`repeat` of a transposed view, a count per item": (
        1,
        lambda x: partial(restride.repeat, x.T, np.tile(np.uint8([0, 1, 3, 2]), x.size // 4)),
    ),
    "`transpose` into `out`": (0, lambda x: partial(restride.transpose, x, out=np.ones_like(x))),
    "`transpose` into itself": (1, lambda x: partial(restride.transpose, x, out=x)),
}


def resident_bytes(field: str) -> int:
    (kilobytes,) = re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024


def peak_and_result_bytes(title: str) -> tuple[int, int]:
    call = MEMORY_CASES[title][1](np.ones((4096, 4096), "f4"))
    Path("/proc/self/clear_refs").write_text("5")  # Linux then forgets the peak so far.
    before = resident_bytes("VmRSS")
    result = call(threads=THREADS)
    return resident_bytes("VmHWM") - before, result.nbytes


def report_memory() -> bool:
    print(f"| Call, on {THREADS} threads | Result, MB | Peak growth, MB | Target, MB | Met |")
    print("|---|--:|--:|--:|---|")
    verdicts, spawn = [], multiprocessing.get_context("spawn")
    # A new process for each, so that no memory freed by another case is there to be reused.
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        for title, (arrays, _) in MEMORY_CASES.items():
            peak, result = pool.submit(peak_and_result_bytes, title).result()
            most = arrays * result + THREADS * BYTES_PER_THREAD
            verdicts.append(peak <= most)
            figures = " | ".join(f"{count / 1e6:.1f}" for count in (result, peak, most))
            print(f"| {title} | {figures} | {'yes' if verdicts[-1] else 'NO'} |", flush=True)
    return all(verdicts)


def main() -> None:
    reports = {"time": report_times, "memory": report_memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=reports, help="print just one of the two tables")
    only = parser.parse_args().only
    if not restride._native.IS_OPTIMISED:
        sys.exit("restride is a build for debugging: run `make python-release` first")
    print(f"NumPy {np.__version__}, einops {einops.__version__}")
    verdicts = []
    for name in [only] if only else reports:
        print()
        verdicts.append(reports[name]())
    if not all(verdicts):
        sys.exit("a target was missed")


if __name__ == "__main__":
    main()
