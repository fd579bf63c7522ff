"""The results as Markdown."""

from collections.abc import Sequence
from statistics import geometric_mean, median

from .results import BEST_PEER, PEERS, PLAIN_COPY, SUBJECT, Record, Run, costs, mean_lead
from .workloads import LARGE

# The targets for restride's lead over the best peer of each workload.
LEAST_MEAN_LEAD = 1.5
LEAST_LEAD = 0.9


def _print_table(rows: Sequence[Sequence[str]], labels: int = 1) -> None:
    """The first row is the head. The first `labels` columns hold text, and the rest numbers."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * (width - 1) + ("-" if nth < labels else ":") for nth, width in enumerate(widths)]
    print()
    for row in (rows[0], rule, *rows[1:]):
        cells = enumerate(zip(row, widths, strict=True))
        print("|", " | ".join(c.ljust(w) if n < labels else c.rjust(w) for n, (c, w) in cells), "|")


def _mean_cost(records: Sequence[Record], library: str) -> str:
    """The geometric mean, and over how many workloads if that is not all of them."""
    found = costs(records, library)
    if not found:
        return "-"
    return f"{geometric_mean(found):.2f}" + f" ({len(found)})" * (len(found) < len(records))


def _format_seconds(seconds: float) -> str:
    return f"{seconds * 1e3:.1f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.2f} µs"


def print_workloads(run: Run) -> None:
    print(f"\n## {run.conditions}\n")
    print("Median time over that of a plain copy of the result on one thread. The lead is the best")
    print("peer's time over restride's.")
    libraries = (SUBJECT, *PEERS)
    for family, records in run.families().items():
        rows = [[family, BEST_PEER, "Plain copy", *libraries, "Lead"]]
        for record in records:
            plain = _format_seconds(record.timings[PLAIN_COPY].seconds)
            cells = [_mean_cost([record], library) for library in libraries]
            rows.append([record.name, record.best_peer, plain, *cells, f"{record.lead:.2f}"])
        _print_table(rows, labels=2)


def print_means(run: Run) -> None:
    large = [record for record in run.records if record.result_bytes >= LARGE]
    groups = {**run.families(), "all large": large, "all": run.records}
    libraries = (SUBJECT, BEST_PEER, *PEERS)
    rows = [["Geometric mean", "Workloads", *libraries, "Lead"]]
    for name, records in groups.items():
        if records:
            cells = [_mean_cost(records, library) for library in libraries]
            rows.append([name, str(len(records)), *cells, f"{mean_lead(records):.2f}"])
    _print_table(rows)

    if large:
        # These show whether the allocator did keep its memory, for every library.
        faults = {
            library: [r.timings[library].page_faults for r in large if library in r.timings]
            for library in (PLAIN_COPY, SUBJECT, *PEERS)
        }
        listed = ", ".join(f"{name} {median(each):.0f}" for name, each in faults.items() if each)
        print(f"\nMedian page faults for a large result: {listed}.")


def print_targets(runs: Sequence[Run]) -> None:
    def judge(measured: float, least: float) -> str:
        return f"{measured:.2f}, {'met' if measured >= least else 'MISSED'}"

    print("\n## Lead over the best peer of each workload")
    means = [f"Geometric mean, at least {LEAST_MEAN_LEAD}"]
    lowest = [f"Lowest, at least {LEAST_LEAD}"]
    for run in runs:
        worst = min(run.records, key=lambda record: record.lead)
        means.append(judge(mean_lead(run.records), LEAST_MEAN_LEAD))
        lowest.append(f"{judge(worst.lead, LEAST_LEAD)} ({worst.name})")
    head = ["Target", *(f"{run.allocator.capitalize()} allocator" for run in runs)]
    _print_table([head, means, lowest], labels=len(head))
    versions = ", ".join(f"{name} {version}" for name, version in runs[0].versions.items())
    print(f"\nVersions: {versions}.")
