"""Checks and times the calls. It runs in a process whose allocator and cores were chosen for it."""

import ctypes
import resource
import sys
import time
from dataclasses import dataclass, field
from statistics import median
from timeit import Timer

import numpy as np

from . import contenders, spellings
from .contenders import Call
from .results import PLAIN_COPY, Record, Timing
from .workloads import LARGE, Array, Workload

# Quicker calls are repeated until a sample takes about this long.
BATCH_SECONDS = 2e-3
LARGE_ROUNDS, SMALL_ROUNDS = 5, 15
# Idle workers of OpenMP and of XLA spin for a while, on cores that the next contender needs.
SETTLING_SECONDS = 0.015
# A spelling this many times slower than its library's best in all trials cannot be the fastest.
HOPELESS, TRIALS = 1.3, 2
# Room for a result and a peer's temporaries, in results.
HEADROOM = 4


@dataclass
class Entry:
    call: Call
    is_large: bool
    repeats: int = 1
    seconds: list[float] = field(default_factory=list)
    page_faults: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.timer = Timer(self.call.code, globals=self.call.names)

    def size_batch(self) -> None:
        while self.timer.timeit(self.repeats) < BATCH_SECONDS:
            self.repeats *= 2

    def take_turn(self, threads: int) -> None:
        if threads > 1:
            time.sleep(SETTLING_SECONDS)
        if not self.is_large:
            self.timer.timeit(self.repeats)
        faults = _page_faults()
        self.seconds.append(self.timer.timeit(self.repeats) / self.repeats)
        self.page_faults.append((_page_faults() - faults) / self.repeats)


def _page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


def check(call: Call, expected: Array) -> None:
    """The result must be new, dense and in C order, with the expected bytes."""
    result = np.from_dlpack(eval(call.code, call.names))
    if np.may_share_memory(result, np.from_dlpack(call.names["x"])):
        fault = "no new array"
    elif not result.flags.c_contiguous:
        fault = "a result that is not in C order"
    elif not np.array_equal(result.reshape(-1).view(np.uint8), expected.reshape(-1).view(np.uint8)):
        fault = "a wrong result"
    else:
        # The next call may be given this memory, and must not find the right answer in it.
        ctypes.memset(result.ctypes.data, 0, result.nbytes)
        return
    raise SystemExit(f"error: {call.library} gave {fault} for {call.spelling}")


def shortlist(ways: list[Entry]) -> list[Entry]:
    """Those of one library's spellings that may be its fastest, ready to take turns."""
    if not ways[0].is_large:
        # Short batches are too noisy to rule a spelling out, and all are cheap to keep.
        for way in ways:
            way.size_batch()
        return ways
    if len(ways) == 1:
        return ways
    trials = [min(way.timer.repeat(TRIALS, 1)) for way in ways]
    limit = HOPELESS * min(trials)
    return [way for way, seconds in zip(ways, trials, strict=True) if seconds <= limit]


def contest(workload: Workload, threads: int, rounds: int | None) -> Record:
    x = workload.source()
    expected = eval(spellings.for_numpy(workload)[0], {"np": np, "x": x})
    is_large = expected.nbytes >= LARGE
    plain = Call(PLAIN_COPY, "x.copy()", "x.copy()", {"x": expected})

    libraries: dict[str, list[Entry]] = {}
    for call in (plain, *contenders.calls(workload, x)):
        check(call, expected)
        libraries.setdefault(call.library, []).append(Entry(call, is_large))

    # An allocator that keeps its memory grows now, and not in somebody's turn.
    np.ones(HEADROOM * expected.nbytes, np.uint8)
    entries = [entry for ways in libraries.values() for entry in shortlist(ways)]

    for _ in range(rounds or (LARGE_ROUNDS if is_large else SMALL_ROUNDS)):
        for entry in entries:
            entry.take_turn(threads)

    timings: dict[str, Timing] = {}
    for entry in sorted(entries, key=lambda entry: median(entry.seconds)):
        timing = Timing(entry.call.spelling, median(entry.seconds), median(entry.page_faults))
        timings.setdefault(entry.call.library, timing)
    return Record(workload.name, workload.family, expected.nbytes, timings)


def measure(
    workloads: list[Workload], threads: int, rounds: int | None
) -> tuple[dict[str, str], list[Record]]:
    """The libraries' versions, and a record for each workload."""
    versions, records = contenders.set_up(), []
    for nth, workload in enumerate(workloads, 1):
        print(f"{nth}/{len(workloads)} {workload.name}", file=sys.stderr)
        records.append(contest(workload, threads, rounds))
    return versions, records
