"""A bar chart of each family's speeds, as SVG."""

from html import escape
from statistics import geometric_mean

import tables

from .report import TITLES
from .results import BEST_PEER, SUBJECT, Run, costs, mean_lead

# OpenCV cannot do every workload, so it has no bar of its own. It counts towards the best peer.
BARS = {
    SUBJECT: "#d9480f",
    BEST_PEER: "#3b6ea5",
    "JAX": "#aeb6bf",
    "PyTorch": "#aeb6bf",
    "NumPy": "#aeb6bf",
}
INK, FAINT_INK = "#1f2328", "#59636e"

COLUMNS = 3
MARGIN, HEADER, FOOTER = 20, 92, 40
PANEL_WIDTH, PANEL_HEIGHT = 280, 164
LABEL_WIDTH, LONGEST_BAR = 66, 165
BAR_TOP, BAR_PITCH, BAR_HEIGHT = 30, 20, 14


def _text(x: float, y: float, words: str, style: str = "", colour: str = INK) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" fill="{colour}" {style}>{escape(words)}</text>'


def _count(workloads: int) -> str:
    return f"{workloads} workload{'s' * (workloads != 1)}"


def _panel(title: str, caption: str, speeds: dict[str, float], scale: float) -> list[str]:
    line, bottom = LABEL_WIDTH + scale, BAR_TOP + BAR_PITCH * len(BARS) - 2
    parts = [
        _text(0, 0, title, 'font-size="14" font-weight="bold"'),
        _text(0, 17, caption, colour=FAINT_INK),
        f'<path d="M{line:.1f} {BAR_TOP - 4}V{bottom}" stroke="{FAINT_INK}" '
        'stroke-dasharray="3 3"/>',
    ]
    for nth, (library, speed) in enumerate(speeds.items()):
        top, length = BAR_TOP + nth * BAR_PITCH, speed * scale
        weight = 'font-weight="bold"' * (library == SUBJECT)
        end = LABEL_WIDTH + length
        parts += [
            _text(LABEL_WIDTH - 6, top + 11, library, f'text-anchor="end" {weight}'),
            # This keeps the dashed line out of the number.
            f'<rect x="{end:.1f}" y="{top}" width="32" height="{BAR_HEIGHT}" fill="#fff"/>',
            f'<rect x="{LABEL_WIDTH}" y="{top}" width="{length:.1f}" height="{BAR_HEIGHT}" '
            f'fill="{BARS[library]}"/>',
            _text(end + 4, top + 11, f"{speed:.2f}", weight),
        ]
    return parts


def draw(run: Run) -> str:
    families = run.families()
    speeds = {
        family: {library: 1 / geometric_mean(costs(records, library)) for library in BARS}
        for family, records in families.items()
    }
    scale = LONGEST_BAR / max(1, *(max(each.values()) for each in speeds.values()))
    width = 2 * MARGIN + COLUMNS * PANEL_WIDTH
    height = HEADER + -(-len(families) // COLUMNS) * PANEL_HEIGHT + FOOTER - MARGIN
    headline = (
        f"restride is {mean_lead(run.records):.1f} times as fast as the best peer, "
        f"over {_count(len(run.records))}"
    )
    key = (
        "Speed of making a new array from Python; longer is faster. "
        "The dashed line is a plain copy on one thread, at 1."
    )
    peers = "Geometric means. The best peer is the fastest on each workload of " + ", ".join(
        f"{name} {version}" for name, version in run.versions.items()
    )
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'role="img" font-family="Helvetica, Arial, sans-serif" font-size="12">',
        f"<title>{headline}</title>",
        # A card of its own keeps the chart readable on light and dark pages.
        f'<rect x=".5" y=".5" width="{width - 1}" height="{height - 1}" rx="6" fill="#fff" '
        'stroke="#d1d9e0"/>',
        _text(MARGIN, 34, headline, 'font-size="18" font-weight="bold"'),
        _text(MARGIN, 55, key, 'font-size="13"', FAINT_INK),
    ]
    for nth, (family, records) in enumerate(families.items()):
        row, column = divmod(nth, COLUMNS)
        left, top = MARGIN + column * PANEL_WIDTH, HEADER + row * PANEL_HEIGHT
        caption = f"{_count(len(records))}, {mean_lead(records):.1f} times the best peer"
        parts.append(f'<g transform="translate({left} {top})">')
        parts += [*_panel(TITLES.get(family, family), caption, speeds[family], scale), "</g>"]
    parts.append(_text(MARGIN, height - 32, f"{peers}.", colour=FAINT_INK))
    parts.append(
        _text(MARGIN, height - 15, f"{tables.cpu_name()}, {run.conditions}.", colour=FAINT_INK)
    )
    return "\n".join([*parts, "</svg>\n"])
