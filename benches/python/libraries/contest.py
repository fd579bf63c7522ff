"""Checks the calls that do one job, and then times them in turns or measures their memory."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from timeit import Timer
from typing import Any

import numpy as np

from .results import PLAIN_COPY, SUBJECT

# Quicker calls are repeated until a sample takes about this long.
BATCH_SECONDS = 1e-3
LARGE_ROUNDS, SMALL_ROUNDS = 4, 15
# Idle workers of OpenMP and of XLA spin for a while, on cores that the next contender needs.
SETTLING_SECONDS = 0.015
# A peer's slow call is timed no more once it has taken this many times as long as another peer's.
# The first figure is for its first run, which may be unlucky.
HOPELESS_AT_ONCE, HOPELESS, SLOW_SECONDS = 3, 1.7, 0.03
# One sample of a peer's call is enough if it is this long.
ENOUGH_SECONDS = 0.5


@dataclass
class Call:
    """An expression, and the values of the names in it."""

    library: str
    code: str
    names: dict[str, Any]
    # What the report shows, if the code only calls a compiled function.
    spelling: str = ""
    samples: list[float] = field(default_factory=list)
    checked_seconds: float = 0

    def run(self) -> Any:
        """The run whose result is checked."""
        start = time.perf_counter()
        result = eval(self.code, self.names)
        self.checked_seconds = time.perf_counter() - start
        return result

    @property
    def is_peer(self) -> bool:
        return self.library not in (SUBJECT, PLAIN_COPY)

    @property
    def seconds(self) -> float:
        return median(self.samples)


@dataclass(frozen=True)
class Contest:
    name: str
    family: str
    # Builds the inputs and gives the calls, each of them checked. It may be told to omit the peers.
    calls: Callable[[bool], list[Call]]
    # What a table calls it, if it has a row of its own.
    title: str = ""


def _limit(peer_seconds: list[float], factor: float) -> float:
    return min(max(SLOW_SECONDS, factor * min(peer_seconds, default=0)), ENOUGH_SECONDS)


def fastest_calls(calls: list[Call], threads: int, rounds: int | None) -> dict[str, Call]:
    """The fastest call of each library."""
    turns = []
    # A compiled function's first run includes compiling it.
    checked = [call for call in calls if call.is_peer and not call.spelling]
    limit = _limit([call.checked_seconds for call in checked], HOPELESS_AT_ONCE)
    for call in checked:
        call.samples = [call.checked_seconds] * (call.checked_seconds > limit)
    for call in [call for call in calls if not call.samples]:
        timer, repeats = Timer(call.code, globals=call.names), 1
        while (seconds := timer.timeit(repeats)) < BATCH_SECONDS:
            repeats *= 2
        call.samples.append(seconds / repeats)
        turns.append((call, timer, repeats))
    limit = _limit([call.seconds for call in calls if call.is_peer], HOPELESS)
    for nth in range(rounds or (LARGE_ROUNDS if turns[0][2] == 1 else SMALL_ROUNDS)):
        for call, timer, repeats in turns:
            best, most = min(call.samples), limit if nth else ENOUGH_SECONDS
            if call.is_peer and best > most:
                call.samples = [best]
                continue
            if threads > 1:
                time.sleep(SETTLING_SECONDS)
            if repeats > 1:
                timer.timeit(repeats // 2)
            call.samples.append(timer.timeit(repeats) / repeats)
    return {call.library: call for call in sorted(calls, key=lambda call: -call.seconds)}


def _resident_bytes(name: str) -> int:
    (kilobytes,) = re.findall(rf"{name}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024


def extra_bytes(call: Call) -> int:
    """How far the call raises the peak of resident memory, beyond a new result."""
    Path("/proc/self/clear_refs").write_text("5")  # Linux then forgets the peak so far.
    before = _resident_bytes("VmRSS")
    result = call.run()
    growth = _resident_bytes("VmHWM") - before
    inputs = [value for value in call.names.values() if isinstance(value, np.ndarray)]
    is_new = isinstance(result, np.ndarray) and not any(
        np.may_share_memory(result, value) for value in inputs
    )
    return max(0, growth - (result.nbytes if is_new else 0))
