"""The Python function that runs a partitioned graph, with as little time on the host as may be."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, GraphModule, Node

from .nodes import aten, example, is_op, operand, overloads, unsafe_reshape
from .packing import reinterpret, repack

# `torch.mm` goes straight to C++, where `torch.ops.aten.mm.default` first passes through Python and a generic parser.
_BINDINGS = {
    getattr(aten, name).default: getattr(torch, name)
    for name in """mm addmm bmm baddbmm convolution _scaled_dot_product_flash_attention
        _scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention""".split()
}
_PLAIN_VIEWS = {
    unsafe_reshape,
    repack,
    *overloads("reshape t transpose.int permute expand unsqueeze squeeze slice.Tensor select.int alias detach"),
}


def runnable(root: torch.nn.Module, graph: Graph, boxed: bool) -> GraphModule:
    """A boxed module takes a list, which it empties, so that each input can be freed after its last use."""
    for node in list(graph.nodes):
        if is_op(node):
            node.target = _BINDINGS.get(node.target, node.target)
        if _is_fixed_view(node):
            _shorten(node)
    if boxed:
        _box(graph)
    return GraphModule(root, graph)


def _take_all(inputs: list[Any]) -> list[Any]:
    taken = inputs.copy()
    inputs.clear()
    return taken


def _box(graph: Graph) -> None:
    placeholders = graph.find_nodes(op="placeholder")
    with graph.inserting_before(next(iter(graph.nodes))):
        taken = graph.call_function(_take_all, (graph.placeholder("boxed_inputs"),))
    for place, node in enumerate(placeholders):
        with graph.inserting_before(node):
            node.replace_all_uses_with(graph.call_function(operator.getitem, (taken, place)))
        graph.erase_node(node)


# ---- Views ----


def _is_fixed_view(node: Node) -> bool:
    """Whether only its operand's strides can change what the view is."""
    if node.op != "call_function" or node.target not in _PLAIN_VIEWS or len(node.all_input_nodes) != 1:
        return False
    viewed = example(operand(node))
    if viewed is None or viewed.layout is not torch.strided:
        return False
    return all(isinstance(number, int) for number in (*viewed.shape, *viewed.stride()))


def _shorten(node: Node) -> None:
    """The view becomes one call, together with those that were made only on the way to it."""
    steps, before = [(node.target, node.args[1:], node.kwargs)], operand(node)
    joins = before is node.prev and len(before.users) == 1 and "view_steps" in before.meta
    node.meta["view_steps"] = steps = before.meta["view_steps"] + steps if joins else steps
    node.target, node.args, node.kwargs = _viewer(steps), (operand(before) if joins else before,), {}
    if joins:
        node.graph.erase_node(before)


def _viewer(steps: Sequence[tuple[Any, ...]]) -> Callable[[Tensor], Tensor]:
    known: dict[tuple[int, ...], tuple[Any, ...]] = {}

    def view(tensor: Tensor) -> Tensor:
        if layout := known.get(tensor.stride()):
            return reinterpret(tensor, *layout)
        result = tensor
        for op, args, kwargs in steps:
            result = op(result, *args, **kwargs)
        if result.untyped_storage() is not tensor.untyped_storage():  # a reshape has had to copy
            return reinterpret(result, result.shape, result.stride(), 0)
        offset = result.storage_offset() - tensor.storage_offset()
        return reinterpret(tensor, *known.setdefault(tensor.stride(), (tuple(result.shape), result.stride(), offset)))

    return view
