"""Ops with side effects, such as recording an event. Edges do not show what must come before or after them."""

from __future__ import annotations

import torch
from torch._dynamo.graph_bytecode_inputs import get_external_object_by_index
from torch.fx import Graph, Node

from .nodes import aten, is_op, may_write, operand, readers_of


def has_side_effect(node: Node) -> bool:
    """Other than a write to an operand. An assertion has none that a kernel could be on the wrong side of."""
    if node.op != "call_function" or (is_op(node) and may_write(node)):
        return False
    if is_op(node) and node.target.name().startswith(("aten::_assert", "aten::sym_constrain")):
        return False
    return node.target is meet_streams or may_write(node) or node.is_impure(impure_random=False)


def hoist_writes(graph: Graph) -> None:
    """Tracing puts the writes to inputs last. Each goes back before the side effects that came after it."""
    effects = list(filter(has_side_effect, graph.nodes))
    for write in graph.find_nodes(op="call_function", target=aten.copy_.default) if effects else ():
        ready = max([*write.all_input_nodes, *(reader for reader in readers_of(operand(write)) if reader < write)])
        crossed = next((effect for effect in effects if ready < effect < write), None)
        if crossed:
            crossed.prepend(write)


def meet_streams(numbers: list[int]) -> None:
    """Makes the current stream and these others wait for each other."""
    for stream in map(get_external_object_by_index, numbers):
        current = torch.accelerator.current_stream(stream.device)
        # In this order, the other stream joins a capture before the current one waits for it.
        stream.wait_stream(current)
        current.wait_stream(stream)


def stand_in_for_streams(graph: Graph) -> None:
    """Work under `with stream:` runs on the current stream. The two meet wherever that could be noticed."""
    numbers = sorted({node.meta.get("custom", {}).get("stream") for node in graph.nodes} - {None})
    if not numbers or not torch.accelerator.is_available():
        return
    effects = list(filter(has_side_effect, graph.nodes))
    first = next(node for node in graph.nodes if node.op != "placeholder")
    for node in {first, graph.output_node(), *effects, *(effect.next for effect in effects)}:
        with graph.inserting_before(node):
            graph.call_function(meet_streams, (numbers,))
