"""Replaces the nodes that Stridewise takes by calls of regions.

PyTorch's nodes keep their order. Stridewise's wait, in connected groups, until a PyTorch node needs one of them or
has a side effect, so each group grows as large as it can and no cycle can form. A view of a finished value belongs to
no group: it is repeated in every region that reads it, and made in PyTorch only if PyTorch reads it.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any

import torch
from torch.fx import Graph, Node

from .._errors import Error
from .effects import has_side_effect
from .functions import Compiler
from .nodes import (
    SYMBOLIC,
    base_of,
    example,
    forgiving,
    is_at_a_position,
    is_bitcast,
    is_item,
    is_view,
    may_write,
    operand,
    readers_of,
    same_count,
    tensors_of,
)
from .packing import packing_of
from .region import Region
from .report import GraphReport, LeftNode, RegionReport
from .settings import Settings
from .support import VIEW, Reasons, is_taken, reads_strides
from .variants import target_of


def partition(graph: Graph, reasons: Reasons, report: GraphReport, settings: Settings) -> tuple[Graph, list[Region]]:
    work = _Partition(graph, reasons, report, settings)
    return work.run(), work.regions


def _counts(node: Node) -> bool:
    return node.op == "call_function" and not is_item(node) and bool(tensors_of(node))


def _fills_storage(node: Node, base: Node) -> bool:
    """Whether the node has every element of its base, and that has no padding between them."""
    packing = packing_of(base)
    padded = packing.multiple > 1 if packing else target_of(base) is not base.target
    return not padded and same_count(example(node), example(base))


def _can_be_returned(node: Node) -> bool:
    """A graph's output has a fixed offset, and shares its storage with no other dtype."""
    while is_view(node):
        if is_bitcast(node) or is_at_a_position(node):
            return False
        node = operand(node)
    return True


class _Partition:
    def __init__(self, graph: Graph, reasons: Reasons, report: GraphReport, settings: Settings) -> None:
        self.graph, self.reasons, self.report, self.compiler = graph, reasons, report, Compiler(settings)
        self.regions: list[Region] = []
        self.result = Graph()
        self.finished: dict[Node, Node] = {}  # to its place in the result
        self.groups: dict[Node, list[Node]] = {}  # each waiting node's
        self.views: set[Node] = set()
        self.seen: set[Node] = set()
        self.write_waits = False

    def run(self) -> Graph:
        for node in self.graph.nodes:
            if node in self.seen:
                continue
            if is_taken(node, self.reasons):
                # The items of a tuple go with it, so that no tuple has to leave a region.
                for member in (node, *filter(is_item, node.users)):
                    self.take(member)
            else:
                self.leave(node)
        taken = {name for region in self.report.regions for name in region.nodes}
        for node in self.graph.nodes:
            if node in self.finished and node in self.reasons and _counts(node) and node.name not in taken:
                reason = self.reasons[node] or VIEW
                self.report.left.append(LeftNode(node.name, str(node.target), reason.text, reason.by_design))
        return self.result

    def take(self, node: Node) -> None:
        self.seen.add(node)
        if is_view(node) and operand(node) not in self.groups:
            self.views.add(node)
            return
        self.write_waits |= may_write(node)
        group = [node]
        for used in node.all_input_nodes:
            other = self.groups.get(used, group)
            if other is not group:
                group, smaller = (other, group) if len(other) >= len(group) else (group, other)
                group += smaller
                self.groups.update(dict.fromkeys(smaller, group))
        self.groups[node] = group

    def leave(self, node: Node) -> None:
        self.seen.add(node)
        # Edges do not show what must come before or after a write, or any other side effect.
        orders = may_write(node) or has_side_effect(node)
        may_read = not all(isinstance(example(used), SYMBOLIC) for used in node.all_input_nodes)
        if node.op == "output" or orders or (self.write_waits and may_read):
            self.launch(self.groups)
        elif any(used in self.groups for used in node.all_input_nodes):
            # A group that can grow no further goes too: waiting would only keep its inputs alive.
            groups = {id(group): group for group in self.groups.values()}.values()
            needed = {id(self.groups[used]) for used in node.all_input_nodes if used in self.groups}
            self.launch(
                member for group in groups if id(group) in needed or not self.can_grow(group) for member in group
            )
        if may_write(node):
            # It may give its operand another shape or storage, which a view made earlier does not follow.
            for view in sorted(self.views):
                if any(user not in self.seen for user in view.users):
                    self.fetch(view)
            self.views -= self.finished.keys()
        self.copy(node)

    def can_grow(self, group: list[Node]) -> bool:
        return any(user not in self.seen and is_taken(user, self.reasons) for member in group for user in member.users)

    def fetch(self, node: Node) -> Node:
        """The node's value for PyTorch. One that is not finished yet is a view of one that is."""
        chain, link = [], node
        while link not in self.finished:
            chain.append(link)
            link = operand(link)
        for view in reversed(chain):
            self.copy(view)
        return self.finished[node]

    def copy(self, node: Node) -> None:
        for used in node.all_input_nodes:
            self.fetch(used)
        if reads_strides(node):
            traced = tuple(stride if isinstance(stride, int) else None for stride in example(operand(node)).stride())
            self.result.call_function(expect_strides, (self.finished[operand(node)], traced, operand(node).name))
        copied = self.result.node_copy(node, self.finished.__getitem__)
        copied.target = target_of(node)
        self.finished[node] = forgiving(copied)

    def launch(self, waiting: Iterable[Node]) -> None:
        by_device: dict[torch.device, set[Node]] = {}
        for node in waiting:
            by_device.setdefault(tensors_of(node)[0].device, set()).add(node)
        for device, members in by_device.items():
            self.add_region(device, self.without_loose_views(members))
            for node in members:
                del self.groups[node]
        self.write_waits = False

    def without_loose_views(self, members: set[Node]) -> set[Node]:
        """The region returns the base of a view that it cannot return, and the view is made afterwards."""
        kept = set(members)
        for node in sorted(members, reverse=True):
            if not kept.issuperset(node.users) and not _can_be_returned(node):
                kept.remove(node)
                self.views.add(node)
        return kept

    def keeps_nothing(self, node: Node) -> bool:
        """Whether the node is known to keep no hold on its operands' memory or its results', once it has run."""
        reason = self.reasons.get(operand(node) if is_item(node) else node, VIEW)
        return not may_write(node) and (not reason or reason.is_library_call)

    def dies_in(self, members: set[Node], base: Node, device: torch.device) -> bool:
        """Whether the graph owns this memory, and has read it for the last time once the members have run."""
        if not isinstance(example(base), torch.Tensor) or example(base).device != device:
            return False
        return self.keeps_nothing(base) and all(
            self.keeps_nothing(reader) and (reader in members or self.has_run(reader)) for reader in readers_of(base)
        )

    def has_run(self, node: Node) -> bool:
        return node in self.seen and node not in self.groups if is_taken(node, self.reasons) else node in self.finished

    def add_region(self, device: torch.device, members: set[Node]) -> None:
        outputs = [node for node in sorted(members) if not members.issuperset(node.users)]
        if not outputs and not any(map(may_write, members)):
            return
        nodes, unexplored = set(members), list(members)
        while unexplored:
            views = self.views.intersection(unexplored.pop().all_input_nodes) - nodes
            nodes |= views
            unexplored += views
        ordered = sorted(nodes)
        inputs = list(dict.fromkeys(used for node in ordered for used in node.all_input_nodes if used not in nodes))

        graph, places = Graph(), {}
        for node in inputs:
            places[node] = graph.placeholder(node.name)
            places[node].meta["val"] = example(node)
        for node in ordered:
            places[node] = graph.node_copy(node, places.__getitem__)
        graph.output(tuple(places[node] for node in outputs))

        name = f"{self.report.name}_region{len(self.report.regions)}"
        report = RegionReport(name, [node.name for node in ordered if _counts(node)])
        self.report.regions.append(report)
        bases = [base_of(node) for node in inputs]
        dead = [
            places[node]
            for node, base in zip(inputs, bases, strict=True)
            if bases.count(base) == 1 and self.dies_in(members, base, device) and _fills_storage(node, base)
        ]
        region = Region(graph, dead, device, report, self.compiler)
        self.regions.append(region)
        call = self.result.call_function(region.entry(), tuple(map(self.fetch, inputs)))
        for place, node in enumerate(outputs):
            self.finished[node] = self.result.call_function(operator.getitem, (call, place))
            self.finished[node].meta["val"] = example(node)


def expect_strides(tensor: torch.Tensor, traced: tuple[Any, ...], name: str) -> None:
    """as_strided's arguments may have been worked out from the traced strides, so those must be the real ones."""
    axes = zip(tensor.shape, tensor.stride(), traced, strict=True)
    if tensor.numel() and any(size > 1 and expected not in (None, stride) for size, stride, expected in axes):
        message = (
            f"as_strided reads {name}, which was traced with strides {list(traced)} and has {list(tensor.stride())}"
        )
        raise Error(message, "layout_mismatch", name)
