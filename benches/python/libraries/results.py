"""What was measured."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

PLAIN_COPY = "plain copy"
SUBJECT = "restride"
PEERS = ("NumPy", "PyTorch", "JAX", "OpenCV")
# Stands for whichever peer is fastest on each workload.
BEST_PEER = "Best peer"


@dataclass(frozen=True)
class Timing:
    """A library's fastest spelling, with the medians for one call."""

    spelling: str
    seconds: float
    page_faults: float


@dataclass(frozen=True)
class Record:
    name: str
    family: str
    result_bytes: int
    timings: dict[str, Timing]

    @property
    def best_peer(self) -> str:
        return min(self.timings.keys() & PEERS, key=lambda peer: self.timings[peer].seconds)

    def cost(self, library: str) -> float | None:
        """Time over a plain copy's, if the library can do the job."""
        timing = self.timings.get(self.best_peer if library == BEST_PEER else library)
        return timing.seconds / self.timings[PLAIN_COPY].seconds if timing else None

    @property
    def lead(self) -> float:
        """How many times as fast as the best peer restride is."""
        return self.timings[self.best_peer].seconds / self.timings[SUBJECT].seconds


@dataclass(frozen=True)
class Run:
    """All workloads, with one allocator."""

    allocator: str
    threads: int
    hardware: str
    versions: dict[str, str]
    records: list[Record]

    @property
    def conditions(self) -> str:
        threads = "1 thread" if self.threads == 1 else f"{self.threads} threads"
        return f"{self.hardware}, {threads}, {self.allocator} allocator"

    def families(self) -> dict[str, list[Record]]:
        names = dict.fromkeys(record.family for record in self.records)
        return {name: [r for r in self.records if r.family == name] for name in names}


def costs(records: Sequence[Record], library: str) -> list[float]:
    return [cost for record in records if (cost := record.cost(library)) is not None]


def mean_lead(records: Sequence[Record]) -> float:
    return geometric_mean(record.lead for record in records)


def save(runs: Sequence[Run], path: Path) -> None:
    path.write_text(json.dumps([asdict(run) for run in runs], indent=1))


def load(path: Path) -> list[Run]:
    def record(timings: dict[str, Any], **fields: Any) -> Record:
        return Record(**fields, timings={name: Timing(**each) for name, each in timings.items()})

    def run(records: list[Any], **fields: Any) -> Run:
        return Run(**fields, records=[record(**each) for each in records])

    return [run(**each) for each in json.loads(path.read_bytes())]
