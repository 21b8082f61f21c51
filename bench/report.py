"""Turn the JSON that compare.py wrote into a Markdown table and an SVG chart. Needs no GPU."""

from __future__ import annotations

import argparse
import json
import statistics
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

Row = dict[str, Any]

PEERS = ("eager", "inductor", "inductor_tuned", "xla")
TITLES = {
    "stridewise": "Stridewise",
    "eager": "eager",
    "inductor": "Inductor",
    "inductor_tuned": "Inductor tuned",
    "xla": "XLA",
}
# Each peer has a shape as well as a colour, and the colours can be told apart by the colour-blind.
MARKS = {
    "eager": ("#57606a", "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0"),
    "inductor": ("#e69f00", "M-4-4h8v8h-8z"),
    "inductor_tuned": ("#d55e00", "M0-5.5L5.5 0L0 5.5L-5.5 0z"),
    "xla": ("#0072b2", "M0-5L5 4H-5z"),
}
BAR_COLOUR = "#86d3b4"
LEFT, TOP, PLOT_WIDTH, ROW_HEIGHT = 160, 78, 560, 22


def passed(row: Row) -> bool:
    return bool(row["stridewise"].get("right")) and "error" not in row["stridewise"]


def figure(row: Row, name: str, key: str = "us") -> float | None:
    """None where it was not run or failed. A wrong result of ours has no time."""
    value: float | None = row.get(name, {}).get(key)
    return None if name == "stridewise" and not passed(row) else value


def efficiency(row: Row, name: str) -> float | None:
    us = figure(row, name)
    return float(row["floor_us"]) / us if us and row["floor_us"] else None


def best_peer_us(row: Row) -> float | None:
    return min((us for peer in PEERS if (us := figure(row, peer))), default=None)


def speedup(row: Row) -> float | None:
    ours, theirs = figure(row, "stridewise"), best_peer_us(row)
    return theirs / ours if ours and theirs else None


def worst_against_peers(ours: list[Row], compared: list[Row]) -> str:
    """Names the graph whose time in `ours`, as `stridewise bench` gives them, is worst beside its peers'."""
    ratios = {}
    for own, row in zip(ours, compared, strict=True):
        if not (theirs := best_peer_us(row)) or "us" not in own:
            return f"{row['graph']} failed, or all its peers did"
        ratios[row["graph"]] = own["us"] / theirs
    worst = max(ratios, key=ratios.__getitem__)
    return f"the worst, {worst}, takes {ratios[worst]:.3f} times as long as its best peer"


def summary(average: Callable[[list[float]], float], values: list[float | None]) -> float | None:
    """None unless every graph has a figure: an average of the rest would flatter."""
    known = [value for value in values if value is not None]
    return average(known) if len(known) == len(values) else None


def cell(value: float | None, digits: int = 0) -> str:
    return "n/a" if value is None else f"{value:.{digits}f}"


def contenders(rows: list[Row]) -> list[str]:
    return [name for name in TITLES if any(name in row for row in rows)]


def ranked(results: Row) -> list[Row]:
    return sorted(results["graphs"], key=lambda row: -(speedup(row) or 0))


def setting(results: Row) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in results["versions"].items())
    return f"{results['gpu']}, copy {results['copy_gbps'] / 1e3:.2f} TB/s; {versions}"


def table(results: Row) -> str:
    rows = ranked(results)
    names, mean = contenders(rows), statistics.geometric_mean
    heading = ["graph", "floor", *(TITLES[name] for name in names), "efficiency", "best peer / ours"]
    lines = [heading, ["---", *["--:"] * (len(heading) - 1)]]
    for row in rows:
        times = [cell(row["floor_us"]), *(cell(figure(row, name)) for name in names)]
        ratios = [cell(efficiency(row, "stridewise"), 2), cell(speedup(row), 2)]
        lines.append([row["graph"], *times, *ratios])
    means = [cell(summary(mean, [efficiency(row, name) for row in rows]), 2) for name in names]
    gain = cell(summary(mean, [speedup(row) for row in rows]), 2)
    lines.append(["**efficiency, geometric mean**", "", *means, "", gain])
    for key, title in (("first_call_ms", "cold"), ("cached_first_call_ms", "disk cache")):
        medians = [summary(statistics.median, [figure(r, name, key) for r in rows]) for name in names]
        cells = ["" if median is None else cell(median, int(median < 100)) for median in medians]
        lines.append([f"**first call, {title}, median ms**", "", *cells, "", ""])
    body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"{setting(results)}. `{results['command']}`. Microseconds.\n\n{body}"


def text(x: float, y: float, words: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {more}>{escape(words)}</text>'


def mark(peer: str, x: float, y: float) -> str:
    colour, path = MARKS[peer]
    return f'<path transform="translate({x:.1f} {y:.0f})" d="{path}" fill="{colour}" stroke="#fff"/>'


def bar(x: float, y: float, width: float) -> str:
    return f'<rect x="{x}" y="{y - 7:.0f}" width="{width:.1f}" height="14" fill="{BAR_COLOUR}"/>'


def chart(results: Row) -> str:
    rows = ranked(results)
    names = contenders(rows)
    most = max(1.0, *(efficiency(row, name) or 0 for row in rows for name in names))
    scale, bottom = PLOT_WIDTH / most, TOP + ROW_HEIGHT * len(rows)
    width, height = LEFT + PLOT_WIDTH + 56, bottom + 30
    title = "Speed as a share of a memory copy's (higher is better)"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="system-ui, sans-serif" font-size="12" fill="#1c2128" role="img">',
        f"<title>{title}</title>",
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        text(12, 22, title, 'font-size="15" font-weight="600"'),
        text(12, 40, setting(results), 'fill="#57606a"'),
    ]
    for k, name in enumerate(names):
        x = LEFT + 116 * k
        parts.append(bar(x, 60, 14) if name == "stridewise" else mark(name, x + 7, 60))
        parts.append(text(x + 20, 64, TITLES[name]))
    for tick in (0, 0.25, 0.5, 0.75, 1):
        at, colour = LEFT + scale * tick, "#57606a" if tick == 1 else "#d8dee4"
        parts.append(f'<path d="M{at:.1f} {TOP}V{bottom + 4}" stroke="{colour}"/>')
        parts.append(text(at, bottom + 18, f"{tick:g}", 'text-anchor="middle" fill="#57606a"'))
    for k, row in enumerate(rows):
        y, ours = TOP + ROW_HEIGHT * (k + 0.5), efficiency(row, "stridewise")
        parts.append(text(LEFT - 8, y + 4, row["graph"], 'text-anchor="end"'))
        parts.append(bar(LEFT, y, scale * (ours or 0)))
        parts += [mark(p, LEFT + scale * e, y) for p in PEERS if (e := efficiency(row, p))]
        parts.append(text(LEFT + PLOT_WIDTH + 14, y + 4, cell(ours, 2), 'font-weight="600"'))
    return "\n".join([*parts, "</svg>", ""])


def write(results: Row, table_path: Path | None, chart_path: Path | None) -> str:
    """Writes the files that are named, and gives the table."""
    if table_path:
        table_path.write_text(table(results))
    if chart_path:
        chart_path.write_text(chart(results))
    return table(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--table", type=Path, help="also write the table here")
    parser.add_argument("--chart", type=Path, help="write the chart here")
    options = parser.parse_args()
    print(write(json.loads(options.results.read_text()), options.table, options.chart), end="")


if __name__ == "__main__":
    main()
