"""Questions about the nodes of an ATen graph, and small changes to them."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils._pytree import tree_leaves

aten = torch.ops.aten
SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)


def overloads(names: str) -> list[Any]:
    """The ops in "add.Tensor relu prims::sum". A bare name is all its overloads that write nothing."""
    found = []
    for word in names.split():
        namespace, _, rest = word.rpartition("::")
        name, _, overload = rest.partition(".")
        packet = getattr(getattr(torch.ops, namespace or "aten"), name)
        if overload:
            found.append(getattr(packet, overload))
            continue
        every = [getattr(packet, each) for each in packet.overloads()]
        found += [op for op in every if torch._C._dispatch_has_kernel(op.name()) and not op._schema.is_mutable]
    return found


# The ops that write at indices from the data, and the in-place form of each.
INDEXED_WRITES = {
    op: getattr(getattr(aten, f"{op.overloadpacket.__name__.removeprefix('_unsafe_')}_"), op._overloadname)
    for op in overloads("""
        scatter.src scatter.value scatter_add.default index_copy.default index_add.default index_fill.int_Scalar
        index_fill.int_Tensor index_put.default _unsafe_index_put.default
    """)
}


def example(node: Node) -> Any:
    """The fake tensor, symbol or tuple that tracing found for the node."""
    return node.meta.get("val")


def hint(number: Any) -> Any:
    """A symbolic number's value in the example that was traced, or None if it depends on the data."""
    return number.node.hint if isinstance(number, SYMBOLIC) else number


def hints(numbers: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(map(hint, numbers))


def inverse(order: Sequence[int]) -> list[int]:
    """The permutation that undoes this one."""
    return [order.index(axis) for axis in range(len(order))]


def same_count(one: torch.Tensor, other: torch.Tensor) -> bool:
    """Whether they have as many elements as each other at any sizes."""
    return statically_known_true(one.numel() == other.numel())


def tensors_of(node: Node) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(example(node)) if isinstance(leaf, torch.Tensor)]


def is_op(node: Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload)


def is_item(node: Node) -> bool:
    return node.target is operator.getitem


def operand(node: Node) -> Node:
    first = node.args[0]
    assert isinstance(first, Node)
    return first


def arguments_of(call: Node) -> dict[str, Any]:
    """By name. Those that are left at their defaults may be missing."""
    return dict(zip((each.name for each in call.target._schema.arguments), call.args, strict=False)) | call.kwargs


def is_view(node: Node) -> bool:
    """Whether the node shares the storage of its first operand, and does not write to it."""
    if is_item(node):
        return isinstance(node.args[0], Node) and is_view(operand(node))
    return is_op(node) and (node.target.is_view or node.target is aten._unsafe_view.default)


def is_bitcast(node: Node) -> bool:
    return node.target is aten.view.dtype


def is_at_a_position(node: Node) -> bool:
    """Whether the node is a view of a fixed size, whose start changes and is never negative."""
    if node.target not in (aten.select.int, aten.narrow.default) or not isinstance(node.args[2], Node):
        return False
    return statically_known_true(example(node.args[2]) >= 0)


def base_of(node: Node) -> Node:
    while is_view(node):
        node = operand(node)
    return node


def aliases_of(node: Node) -> list[Node]:
    """The node and every view made from it."""
    found = [node]
    for alias in found:
        found += [user for user in alias.users if is_view(user) and operand(user) is alias]
    return found


def readers_of(node: Node) -> list[Node]:
    """What reads or writes the node's elements, through any view."""
    return [user for alias in aliases_of(node) for user in alias.users if not is_view(user)]


def subgraphs_of(node: Node) -> list[Node]:
    return [used for used in node.all_input_nodes if used.op == "get_attr" and not tensors_of(used)]


def may_write(node: Node) -> bool:
    """Ops with subgraphs are not looked into."""
    return node.target._schema.is_mutable if is_op(node) else isinstance(node.target, torch._ops.HigherOrderOperator)


def set_argument(call: Node, name: str, value: Any) -> None:
    place = [each.name for each in call.target._schema.arguments].index(name)
    if place < len(call.args):
        call.update_arg(place, value)
    else:
        call.update_kwarg(name, value)


def replace(node: Node, replacement: Node) -> None:
    node.replace_all_uses_with(replacement)
    node.graph.erase_node(node)


def erase_unused(*nodes: Node) -> None:
    """Those of them that nothing reads, and whatever was computed only for those."""
    unexplored = set(nodes)
    while unexplored:
        node = unexplored.pop()
        if not node.users and not node.is_impure():
            unexplored.update(node.all_input_nodes)
            node.graph.erase_node(node)


def insert_before(node: Node, target: Any, *args: Any, **kwargs: Any) -> Node:
    """The new node does part of this one's work, so it has the same notes, such as whether to compute it again."""
    with node.graph.inserting_before(node):
        new = node.graph.call_function(target, args, kwargs)
    values, keywords = torch.fx.map_arg((args, kwargs), example)
    with tensors_of(node)[0].fake_mode, torch._dispatch.python.enable_python_dispatcher(), torch.no_grad():
        new.meta = node.meta | {"val": target(*values, **keywords)}
    return new


def forgiving(node: Node) -> Node:
    """A view that suited the traced strides may not suit the real ones, where eager's reshape would copy."""
    if node.target is aten.view.default:
        node.target = aten.reshape.default
    elif node.target is aten._unsafe_view.default:
        node.target = unsafe_reshape
    return node


def unsafe_reshape(tensor: torch.Tensor, shape: list[int]) -> torch.Tensor:
    """Autograd must not see the result as a view."""
    return aten._unsafe_view.default(tensor if tensor.is_contiguous() else tensor.reshape(shape), shape)
