"""Markdown and the chart for the performance page."""

import math
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path

from measuring import Run

PAGE = Path(__file__).parent.parent / "docs/performance.md"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    first, *rest = ("| " + " | ".join(map(str, row)) + " |" for row in [header, *rows])
    return "\n".join([first, "|" + "---|" * len(header), *rest])


def share(results: Iterable[bool]) -> str:
    results = list(results)
    if not results:
        return "none asked"
    return f"{sum(results) / len(results):.0%} ({sum(results)} of {len(results)})"


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:,.{int(seconds < 100)}f} s"
    return f"{1000 * seconds:.{int(seconds < 0.01)}f} ms"


def times(run: Run) -> str:
    return f"{duration(run.seconds)} ({duration(run.cpu_seconds)})"


def ratios(run: Run, base: Run) -> str:
    return f"{run.seconds / base.seconds:.2f} ({run.cpu_seconds / base.cpu_seconds:.2f})"


def ratio_chart(ratios: Mapping[str, float]) -> str:
    """An SVG of bars on a logarithmic scale, which go left from 1 where kenning is the slower."""
    lengths = {label: math.log(ratio) for label, ratio in ratios.items()}
    least, most = min(0, *lengths.values()), max(0.7, *lengths.values())
    scale = 340 / (most - least)
    axis, height = 390 - least * scale, 28 * len(ratios) + 44
    shapes = []
    for row, (label, length) in enumerate(lengths.items()):
        top, end = 36 + 28 * row, axis + length * scale
        colour = "#2a7f62" if length >= 0 else "#c2492f"
        shapes += [
            f'<text x="380" y="{top + 15}" text-anchor="end">{escape(label)}</text>',
            f'<path d="M{axis:.0f} {top}H{end:.0f}v20H{axis:.0f}z" fill="{colour}"/>',
            f'<text x="{max(axis, end) + 6:.0f}" y="{top + 15}">{ratios[label]:.1f}×</text>',
        ]
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 790 {height}"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="395" y="20" text-anchor="middle" font-weight="bold">'
        "The peer's time over kenning's (logarithmic)</text>",
        *shapes,
        f'<path d="M{axis:.0f} 30V{height - 8}" stroke="black"/>',
        "</svg>\n",
    ])  # fmt: skip


def with_part(page: str, name: str, text: str, order: Sequence[str]) -> str:
    """The page with this benchmark's part replaced, or added in its place. The rest is kept."""
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    part = f"{opening}\n{text}\n{closing}"
    if opening in page:
        return page[: page.index(opening)] + part + page[page.index(closing) + len(closing) :]
    for later in order[order.index(name) + 1 :]:
        if (start := page.find(f"<!-- {later} -->")) >= 0:
            return f"{page[:start]}{part}\n\n{page[start:]}"
    return f"{page}\n{part}\n"
