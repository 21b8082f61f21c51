"""Values of an ATen graph that depend on no input, and so can be looked at while it is compiled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch.fx import Graph, GraphModule, Node
from torch.utils._python_dispatch import _disable_current_modes

from .nodes import aten, is_item, is_op

Answer = TypeVar("Answer")


def _always_gives_the_same(node: Node) -> bool:
    if node.op == "get_attr":
        return all(user.target is aten.lift_fresh_copy.default for user in node.users)  # a literal
    if not is_op(node):
        return is_item(node)
    is_random = torch.Tag.nondeterministic_seeded in node.target.tags
    return node.target.namespace in ("aten", "prims") and not is_random and "empty" not in node.target.name()


def _constant_ancestors(node: Node) -> list[Node]:
    """The node and all that it is computed from, in the graph's order. Empty if it is not a constant."""
    found, unexplored = {node}, [node]
    while unexplored:
        each = unexplored.pop()
        if not _always_gives_the_same(each):
            return []
        unexplored += set(each.all_input_nodes) - found
        found.update(each.all_input_nodes)
    return sorted(found)


def constant_value(node: Node, ask: Callable[[Any], Answer]) -> Answer | None:
    """What `ask` says of the node's real value, or None if that is not a constant. The graph must be functional."""
    needed = _constant_ancestors(node)
    if not needed:
        return None
    graph = Graph()
    places: dict[Node, Node] = {}
    for each in needed:
        places[each] = graph.node_copy(each, places.__getitem__)
    graph.output(places[node])
    with _disable_current_modes(), torch._C._DisableAutocast(), torch.no_grad():
        return ask(GraphModule(node.graph.owning_module, graph)())
