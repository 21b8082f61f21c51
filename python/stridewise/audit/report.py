"""What an audit found, as values and as text."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from typing import Any

CAVEAT = "The audit knows which elements may be touched, and not which one was meant."


@dataclass(frozen=True)
class Finding:
    """A refuted access. `kind` is "out_of_bounds", "padding", "stale", "unwritten", "race" or "overflow"."""

    file: str
    kernel: str
    line: int
    kind: str
    buffer: str
    witness: dict[str, int]
    message: str
    access: str
    index: int
    source_ops: tuple[str, ...]
    launch_line: int
    layout_line: int
    allocation_line: int
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    implied_sizes: tuple[int, ...]
    implied_strides: tuple[int, ...]

    def __str__(self) -> str:
        reused = f", in memory from line {self.allocation_line}" if self.allocation_line != self.layout_line else ""
        rows = {
            "kernel": f"{self.kernel}, launched on line {self.launch_line}",
            "from": ", ".join(self.source_ops),
            "access": self.access,
            "buffer": f"{self.buffer}, laid out on line {self.layout_line}{reused}",
            "it has": f"strides {list(self.strides)} for sizes {list(self.sizes)}",
            "implied": self.implied_sizes
            and f"strides {list(self.implied_strides)} for sizes {list(self.implied_sizes)}",
            "witness": ", ".join(f"{name}={value}" for name, value in self.witness.items()),
        }
        heading = f"{self.file}:{self.line}: error[{self.kind}]: {self.buffer}: {self.message}"
        return "\n".join([heading, *(f"  {label:9}{text}" for label, text in rows.items() if text)])


@dataclass(frozen=True)
class Unknown:
    """An access that is neither proved nor refuted."""

    file: str
    kernel: str
    line: int
    reason: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: unknown: {self.reason}"


@dataclass
class Report:
    """`accesses` counts each load and store once for each launch. The lists have no repeats."""

    accesses: dict[str, int] = field(default_factory=lambda: {"proved": 0, "refuted": 0, "unknown": 0})
    findings: list[Finding] = field(default_factory=list)
    unknowns: list[Unknown] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Whether nothing was refuted. Some accesses may still be unknown."""
        return not self.findings

    def __str__(self) -> str:
        counts = ", ".join(f"{count} {verdict}" for verdict, count in self.accesses.items())
        blocks = ["\n".join(map(str, self.unknowns)), *map(str, self.findings), f"Accesses: {counts}. {CAVEAT}"]
        return "\n\n".join(filter(None, blocks))


def as_json(report: Report) -> dict[str, Any]:
    return {"ok": report.ok, **dataclasses.asdict(report)}
