"""What was measured, and how it compares with a target."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

PLAIN_COPY = "plain copy"
SUBJECT = "restride"
# Stands for whichever peer is fastest on each workload.
BEST_PEER = "Best peer"


@dataclass(frozen=True)
class Record:
    name: str
    family: str
    title: str
    # The median time of each library's fastest call.
    seconds: dict[str, float]
    # How far restride raised the peak of resident memory, where that was measured.
    extra_bytes: int

    @property
    def best_peer(self) -> str:
        peers = self.seconds.keys() - {SUBJECT, PLAIN_COPY}
        return min(peers, key=self.seconds.__getitem__, default="")

    def cost(self, library: str) -> float | None:
        """Time over a plain copy's, if both were timed."""
        seconds = self.seconds.get(self.best_peer if library == BEST_PEER else library)
        return (
            seconds / self.seconds[PLAIN_COPY] if seconds and PLAIN_COPY in self.seconds else None
        )

    @property
    def lead(self) -> float | None:
        """How many times as fast as the best peer restride is."""
        return self.seconds[self.best_peer] / self.seconds[SUBJECT] if self.best_peer else None

    def __str__(self) -> str:
        costs = [f"{name} {cost:.2f}" for name in self._libraries() if (cost := self.cost(name))]
        lead = f"lead {self.lead:5.2f} over {self.best_peer}" if self.lead else ""
        costs += [f"{self.extra_bytes / 1e6:.2f} MB extra"] * (self.extra_bytes > 0)
        time = f"{self.seconds[SUBJECT] * 1e6:11.2f} µs"
        return f"{self.name:<26}{time}  {lead:<28}{', '.join(costs)}"

    def _libraries(self) -> list[str]:
        return sorted(self.seconds.keys() - {PLAIN_COPY}, reverse=True)


@dataclass(frozen=True)
class Run:
    conditions: str
    # Those of the peers.
    versions: dict[str, str]
    records: list[Record]

    def families(self) -> dict[str, list[Record]]:
        names = dict.fromkeys(record.family for record in self.records)
        return {name: [r for r in self.records if r.family == name] for name in names}


def costs(records: Sequence[Record], library: str) -> list[float]:
    return [cost for record in records if (cost := record.cost(library))]


def leads(records: Sequence[Record]) -> list[float]:
    return [record.lead for record in records if record.lead]


def mean_lead(records: Sequence[Record]) -> float:
    return geometric_mean(leads(records))


@dataclass(frozen=True)
class Target:
    """Bounds on the mean and on each of the cases that have one of these names or families."""

    names: tuple[str, ...]
    mean: float | None
    each: float
    # Whether it caps our time over a plain copy's. Otherwise it is the least lead.
    caps_cost: bool = False

    def print_verdict(self, records: Sequence[Record]) -> None:
        chosen = [r for r in records if not self.names or {r.name, r.family} & set(self.names)]
        found = costs(chosen, SUBJECT) if self.caps_cost else leads(chosen)
        if not found:
            return
        what, worst, sign = ("time", max, 1) if self.caps_cost else ("lead", min, -1)
        for label, measured, bound in [
            ("mean", geometric_mean(found), self.mean),
            ("worst", worst(found), self.each),
        ]:
            if bound:
                verdict = "met" if sign * measured <= sign * bound else "MISSED"
                cases = f"{', '.join(self.names) or 'all'} ({len(found)})"
                figure = f"the {label} {what} is {measured:.2f}"
                print(f"{verdict:<7}{cases}: {figure}, target {bound:.3g}")
