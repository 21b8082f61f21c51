"""Changes to an ATen graph that come before its partition."""

from __future__ import annotations

import operator
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from .effects import hoist_writes
from .nodes import (
    INDEXED_WRITES,
    SYMBOLIC,
    arguments_of,
    aten,
    example,
    insert_before,
    is_item,
    is_view,
    operand,
    readers_of,
    replace,
)
from .packing import Packing, is_whole_storage, set_packing

# The view that each of these writes through.
_SCATTERS = {
    aten.slice_scatter.default: aten.slice.Tensor,
    aten.select_scatter.default: aten.select.int,
    aten.diagonal_scatter.default: aten.diagonal.default,
}


def rewrite(graph: Graph) -> None:
    symbols: dict[Any, Node] = {}
    for node in list(graph.nodes):
        value = example(node)
        if node.target is aten._assert_tensor_metadata.default:
            graph.erase_node(node)  # tracing has checked it
        elif isinstance(value, SYMBOLIC):
            # Asking a tensor for a size that is already at hand would cut a region in two.
            known = symbols.setdefault(value.node.expr, node)
            if known is not node and node.target is aten.sym_size.int:
                replace(node, known)
        elif is_item(node) and _is_absent(node):
            for user in list(node.users):
                user.args = torch.fx.map_arg(user.args, lambda used, absent=node: None if used is absent else used)
            graph.erase_node(node)
        elif node.target is aten.arange.start and isinstance(node.args[0], Node):
            _start_by_value(node)
        elif node.target is aten.as_strided_scatter.default and is_whole_storage(example(operand(node))):
            set_packing(node, Packing.of(example(operand(node))))  # which its strides and offset refer to
    for node in graph.find_nodes(op="call_function", target=aten.copy_.default):
        _update_in_place(node)
    for node in graph.find_nodes(op="call_function", target=aten.slice.Tensor):
        _slice_by_position(node)
    hoist_writes(graph)
    for node in graph.find_nodes(op="call_function", target=aten.copy_.default):
        node.replace_all_uses_with(operand(node))  # the same tensor, which a region then need not return


def drop_detaches(joint: GraphModule) -> None:
    """Autograd detaches each result that it keeps, and the min-cut would not compute anything again through that."""
    for node in joint.graph.find_nodes(op="call_function", target=aten.detach.default):
        if all(user.op != "output" for user in node.users):
            replace(node, operand(node))
    joint.recompile()


def _is_absent(item: Node) -> bool:
    results = example(operand(item))
    return isinstance(results, tuple | list) and results[item.args[1]] is None


def _start_by_value(node: Node) -> None:
    """arange(position, position + n) becomes arange(n) + position, which is one kernel for every position."""
    start, end = node.args
    if example(node).dtype is torch.int64 and isinstance(example(start), torch.SymInt):
        steps = insert_before(node, aten.arange.default, insert_before(node, operator.sub, end, start), **node.kwargs)
        replace(node, insert_before(node, aten.add.Tensor, steps, start))


def _slice_by_position(node: Node) -> None:
    """x[position : position + 3] becomes a `narrow`, which is one kernel for every position."""
    given = arguments_of(node)
    x, dim, start = operand(node), given.get("dim", 0), given.get("start")
    if isinstance(start, Node) and given.get("step", 1) == 1 and statically_known_true(example(start) >= 0):
        length = example(node).shape[dim]
        if isinstance(length, int) and length:
            replace(node, insert_before(node, aten.narrow.default, x, dim, start, length))


def _writes_by_index(node: Node) -> bool:
    """A mask is no index: writing under it is a `where`, and fuses."""
    indices = node.args[1] if node.target in INDEXED_WRITES else None
    masks = isinstance(indices, list | tuple) and any(each and example(each).itemsize == 1 for each in indices)
    return indices is not None and not masks


def _write_by_index(update: Node, destination: Node, before: Node) -> None:
    with update.graph.inserting_before(before):
        write = update.graph.call_function(
            INDEXED_WRITES[update.target], (destination, *update.args[1:]), update.kwargs
        )
    write.meta["val"] = example(destination)


def _update_in_place(write: Node) -> None:
    """Tracing turns `cache[i] = x` into a new cache that is copied over the old. This writes only `x` again."""
    destination = operand(write)
    updates: list[Node] = []
    version = write.args[1]
    while isinstance(version, Node) and (version.target in _SCATTERS or _writes_by_index(version)):
        updates.append(version)
        version = version.args[0]
    if destination.op != "placeholder" or version is not destination or not updates:
        return
    # A version that leaves the graph, or outlives the write, must not become the input itself.
    if any(reader > write for update in updates for reader in readers_of(update)):
        return
    for update in reversed(updates):
        if any(reader > update for reader in readers_of(destination) if reader is not write):
            return
        if update.target in _SCATTERS:
            _scatter_in_place(update, destination)
        else:
            _write_by_index(update, destination, update)
            replace(update, destination)
    replace(write, destination)


def _scatter_in_place(update: Node, destination: Node) -> None:
    """`a[i][j] = x` is a scatter of a scatter of a copy. The views are followed down to where `x` goes."""
    spent, window, source = [], destination, update
    while True:
        view, place = _SCATTERS[source.target], source.args[2:]
        outer, source = source, source.args[1]
        spent.append(outer)
        window = insert_before(update, view, window, *place, **outer.kwargs)
        if not (source.target in _SCATTERS and len(source.users) == 1 and _same_view(operand(source), window)):
            break
    if _writes_by_index(source) and len(source.users) == 1 and _same_view(operand(source), window):
        spent.append(source)
        _write_by_index(source, window, update)
    else:
        same_dtype = example(source).dtype == example(window).dtype
        if source.target is aten.copy.default and len(source.users) == 1 and same_dtype:
            spent.append(source)
            source = source.args[1]
        insert_before(update, aten.copy_.default, window, source)
    update.replace_all_uses_with(destination)
    for node in spent:
        node.graph.erase_node(node)


def _same_view(one: Node, other: Node) -> bool:
    while one is not other:
        if not is_view(one) or (one.target, one.args[1:], one.kwargs) != (other.target, other.args[1:], other.kwargs):
            return False
        one, other = operand(one), operand(other)
    return True
