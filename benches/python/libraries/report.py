"""The tables of the manual."""

from collections.abc import Sequence
from statistics import geometric_mean

import tables

from .results import BEST_PEER, SUBJECT, Record, Run, costs, leads

TITLES = {
    "transpose": "Transposes",
    "channels": "Channels",
    "blocks": "Blocks and crops",
    "replicate": "Tiles and stretches",
    "cached": "Arrays that fit in cache",
    "tiny": "Tiny arrays",
    "convert": "Conversions",
    "compose": "Pads, rolls, takes and joins",
    "pipeline": "Pipelines of both",
    "strided_out": "A destination with gaps",
    "sparse_source": "Every fifth to sixteenth item of a source",
    "shift": "A shift within one array",
    "fill": "A fill",
    "stretch": "Each item 100 times",
    "counts": "A repeat by counts",
    "rare_counts": "A repeat whose counts are mostly 0",
    "counts_out": "A repeat by counts into a crop or a flip",
    "records": "Padded records into `out`",
    "permute": "Permutations",
    "permute_convert": "Permutations that convert between floats and bytes",
    "halves": "Transposes of 16-bit floats, with or without conversion",
    "split": "Splitting 2 to 4 channels",
    "merge": "Merging 2 to 4 channels",
    "mirror": "Mirroring 1 to 4 channels",
    "turn": "Transposing and rotating",
    "add_alpha": "Adding alpha",
    "drop_alpha": "Dropping alpha",
    "reorder": "Reversing the channels",
    "copy": "`copy` of a transposed 8x8 array",
    "new_layouts": "The same, for 64 layouts in turn",
    "tiny_out": "`copy` of 1 to 200 items into `out`",
    "astype": "`astype` of an 8x8 array",
    "pad": "`pad` of an 8x8 array",
    "rearrange": "`rearrange` of an array of 192 or 384 items",
    "rearrange_tensor": "The same, of a tensor",
    "rearrange_gradients": "The same, with gradients",
    "rearrange_list": "`rearrange` of a list of two 8x8 tensors",
}


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"


def _mean(values: Sequence[float]) -> str:
    return _number(geometric_mean(values) if values else None)


def _span(values: Sequence[float]) -> str:
    ends = (min(values), max(values)) if values else ()
    return "-".join(dict.fromkeys(map(_number, ends)))


def _lead_cells(records: Sequence[Record]) -> list[str]:
    return [_mean(leads(records)), _number(min(leads(records), default=None))]


def _titled(run: Run) -> dict[str, list[Record]]:
    return {TITLES.get(family, family): records for family, records in run.families().items()}


def _caption(run: Run) -> str:
    peers = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    return f"{run.conditions.capitalize()}." + (f" Peers: {peers}." if peers else "")


def show_libraries(name: str, run: Run) -> None:
    timed = [it for it in (SUBJECT, *run.versions, BEST_PEER) if costs(run.records, it)]
    rows = [
        [title, len(its), *(_mean(costs(its, library)) for library in timed), *_lead_cells(its)]
        for title, its in {**_titled(run), "All": run.records}.items()
    ]
    tables.show(name, ["Family", "Cases", *timed, "Lead", "Least lead"], rows, _caption(run))


def show_leads(name: str, run: Run) -> None:
    rows = [[title, len(its), *_lead_cells(its)] for title, its in _titled(run).items()]
    tables.show(name, ["Family", "Cases", "Lead", "Least lead"], rows, _caption(run))


def show_pixels(name: str, run: Run) -> None:
    def cells(records: list[Record], size: str) -> list[str]:
        return _lead_cells([record for record in records if record.name.endswith(size)])

    header = ["Family", "Lead at 720p", "Least", "Lead at 100 MB", "Least"]
    rows = [
        [title, *cells(its, "720p"), *cells(its, "large")] for title, its in _titled(run).items()
    ]
    tables.show(name, header, rows, _caption(run))


def show_calls(name: str, run: Run) -> None:
    rows = [
        [title, its[0].best_peer, _span([r.seconds[SUBJECT] * 1e6 for r in its]), _span(leads(its))]
        for title, its in _titled(run).items()
    ]
    header = ["Call", "Compared with", "restride, µs", "Times as fast"]
    tables.show(name, header, rows, _caption(run), text_columns=2)


def show_in_place(name: str, run: Run) -> None:
    def row(record: Record) -> list[str]:
        times = [_number(record.cost(library)) for library in (SUBJECT, BEST_PEER)]
        return [record.title, *times, f"{record.extra_bytes / 1e6:.1f}"]

    header = ["Array, and the new order of its axes", SUBJECT, "fastremap", "Extra memory, MB"]
    tables.show(name, header, map(row, run.records), _caption(run))
