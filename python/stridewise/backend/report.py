"""What ran in Stridewise, what stayed with PyTorch, and why."""

from __future__ import annotations

import contextlib
import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

logger = logging.getLogger("stridewise")


class FallbackWarning(UserWarning):
    """A region or a graph could not serve the tensors that arrived, or a rule has a bug, so PyTorch runs it."""


@dataclass(frozen=True)
class LeftNode:
    """A node that stays with PyTorch."""

    node: str
    op: str
    reason: str
    by_design: bool
    """False where Stridewise lacks something, rather than PyTorch being the right place."""


@dataclass
class RegionReport:
    """A run of nodes that is one Stridewise graph. The last two lists grow as it is called."""

    name: str
    nodes: list[str]
    files: list[Path] = field(default_factory=list)
    fallbacks: list[str] = field(default_factory=list)


@dataclass
class GraphReport:
    """A forward or a backward graph. Only ops on tensors count as nodes."""

    name: str
    regions: list[RegionReport] = field(default_factory=list)
    left: list[LeftNode] = field(default_factory=list)

    @property
    def taken(self) -> int:
        return len({node for region in self.regions if not region.fallbacks for node in region.nodes})

    @property
    def missed(self) -> int:
        """The nodes that PyTorch runs, other than by design."""
        offered = len({node for region in self.regions for node in region.nodes})
        return offered - self.taken + sum(not left.by_design for left in self.left)

    def __str__(self) -> str:
        lines = [f"{self.name}: {self.taken} nodes in {len(self.regions)} regions, {len(self.left)} left to PyTorch"]
        for (op, reason), count in Counter((left.op, left.reason) for left in self.left).most_common():
            lines.append(f"  {count:3} x {op}: {reason}")
        lines += [f"  {region.name} fell back: {reason}" for region in self.regions for reason in region.fallbacks]
        return "\n".join(lines)


@dataclass(eq=False)
class Report:
    graphs: list[GraphReport] = field(default_factory=list)

    @property
    def coverage(self) -> float:
        """The share of nodes that run in Stridewise, of those not left to PyTorch by design."""
        taken, missed = sum(graph.taken for graph in self.graphs), sum(graph.missed for graph in self.graphs)
        return taken / (taken + missed) if missed else 1.0

    def __str__(self) -> str:
        return "\n".join(map(str, self.graphs))


# Not per thread: autograd compiles a backward graph on a thread of its own.
_open: list[Report] = []


@contextlib.contextmanager
def record() -> Iterator[Report]:
    """Collects a report on each graph that is compiled meanwhile. A backward graph is compiled when first run."""
    report = Report()
    _open.append(report)
    try:
        yield report
    finally:
        _open.remove(report)


def publish(graph: GraphReport) -> None:
    logger.info("%s", graph)
    for report in tuple(_open):
        report.graphs.append(graph)
