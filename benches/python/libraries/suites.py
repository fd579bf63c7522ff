"""Each set of contests, with its allocators, its table and its targets."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from . import libyuv, onednn, races, report, workloads
from .contest import Contest
from .results import Run, Target

BENCHES = Path(__file__).parents[2]
# glibc's settings. Page faults can take longer than the copy, so to time the kernels alone it keeps
# its memory. That needs one arena too: those of other threads, as JAX's, map each large block anew.
ALLOCATORS: dict[str, dict[str, int]] = {
    "default": {},
    "memory-keeping": {"mmap_max": 0, "trim_threshold": 1 << 40, "hugetlb": 1, "arena_max": 1},
    "memory-returning": {"mmap_threshold": 1 << 14, "trim_threshold": 0},
}


@dataclass(frozen=True)
class Suite:
    contests: Callable[[], Iterable[Contest]]
    # Prints the table of that name.
    show: Callable[[str, Run], None]
    # The allocators with which it runs, in order, and the targets with each.
    targets: dict[str, list[Target]]
    # The versions of peers that are no Python packages.
    c_libraries: dict[str, Callable[[], str]] = field(default_factory=dict)


def listed(path: Path) -> Iterator[Contest]:
    # The peers take seconds to load, and count their cores as they do.
    from .contenders import calls

    for each in workloads.load(path):
        yield Contest(each.name, each.family, partial(calls, each))


def of_file(path: Path, default: list[Target], tuned: list[Target]) -> Suite:
    targets = {"default": default, "memory-keeping": tuned}
    return Suite(partial(listed, path), report.show_libraries, targets)


SUITES = {
    "workloads": of_file(
        BENCHES / "workloads.json", [Target((), 3.2, 0.95)], [Target((), 2.0, 0.95)]
    ),
    "fused": of_file(BENCHES / "fused.json", [], [Target((), 1.9, 0.95)]),
    "cliffs": Suite(
        races.cliffs,
        report.show_leads,
        {"default": [Target((), None, 0.91), Target(("records",), None, 1 / 1.1)]},
    ),
    "calls": Suite(
        races.small_calls,
        report.show_calls,
        {"default": [Target(("copy",), None, 1.0), Target(("rearrange",), None, 2.0)]},
    ),
    "in-place": Suite(
        races.in_place,
        report.show_in_place,
        {"memory-returning": [Target(("in_place",), 6.0, 15.0, caps_cost=True)]},
    ),
    "libyuv": Suite(
        libyuv.contests,
        report.show_pixels,
        {"default": [Target((), None, 0.95)]},
        {libyuv.NAME: libyuv.version},
    ),
    "onednn": Suite(
        onednn.contests,
        report.show_leads,
        {"default": [Target((), None, 1.2)]},
        {onednn.NAME: onednn.version},
    ),
}
