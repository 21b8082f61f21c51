"""Chooses the layouts of a whole forward or backward graph.

The graph is described to the C library, with a `call` for each node that PyTorch runs, and the library chooses. Each
node that Stridewise takes then gets a packing, and a copy is inserted wherever no such node can absorb a change.
Whatever could tell the difference keeps its traced strides: the user's results, and each op that has no variants.
"""

from __future__ import annotations

import logging
import warnings
from collections.abc import Collection, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, Node

from .._graph import Choice, Value
from .builder import DTYPES, Defect, Unsupported
from .nodes import (
    SYMBOLIC,
    aten,
    base_of,
    example,
    hint,
    hints,
    is_bitcast,
    is_item,
    is_op,
    is_view,
    may_write,
    operand,
    readers_of,
    tensors_of,
)
from .packing import Packing, is_packed, packing_of, repack, same_places, set_packing
from .report import FallbackWarning
from .support import Reasons, is_taken, reads_strides
from .translate import Description, Translation, can_translate
from .variants import Variant, set_variant, variants_of

logger = logging.getLogger("stridewise")

_NO_CHOICE = [Variant({}, [])]


def _sees_storage(node: Node) -> bool:
    """Whether the op could tell a copy of an operand from the operand itself."""
    if not is_op(node):
        return node.op == "call_function" and not is_item(node)
    if is_bitcast(node):  # PyTorch takes one only of suitable strides
        return True
    if node.target.namespace not in ("aten", "prims") or (is_view(node) and not can_translate(node.target)):
        return True
    return (
        may_write(node) or reads_strides(node) or node.target in (aten.sym_stride.int, aten.sym_storage_offset.default)
    )


def saved_in_any_layout(forward: Graph, backward: Graph, results: int) -> set[str]:
    """The values that are only saved for the backward graph, and whose layout that cannot tell."""
    outputs = forward.output_node().args[0]
    exposed = [node for node in backward.nodes if node.op == "output" or _sees_storage(node)]
    fixed = {base_of(used).name for node in exposed for used in node.all_input_nodes}
    saved = set(outputs[results:]) - set(outputs[:results])
    return {node.name for node in saved if _can_be_copied(node) and node.name not in fixed}


def choose_layouts(
    graph: Graph, reasons: Reasons, given: Mapping[str, tuple[int, ...]], free: Collection[Node]
) -> dict[str, tuple[int, ...]]:
    """Changes the graph, and adds its copies to `reasons`.

    `given` has the strides of the inputs that will not have their traced ones. The outputs in `free` may have any, and
    the result has those that changed. Both go by the node's name, and are for the traced sizes.
    """
    variants = {node: found for node, reason in reasons.items() if reason and (found := variants_of(node))}
    devices = {tensors_of(node)[0].device for node, reason in reasons.items() if node in variants or not reason}
    if len(devices) != 1 or not (variants or given):
        return {}
    plan = _Plan(graph, reasons, variants, devices.pop())
    plan.pin(free)
    try:
        with plan.translation:
            plan.describe(given, free)
            plan.choices = plan.translation.graph.choose_layouts()[1]
    except Unsupported as refusal:
        logger.info("the layouts stay as they were traced: %s", refusal)
        return {}
    except Defect as defect:
        warnings.warn(f"the layouts stay as they were traced: {defect}", FallbackWarning, stacklevel=2)
        return {}
    changed = {node.name: plan.strides(node) for node in free if node in plan.values and not plan.is_as_traced(node)}
    plan.apply()
    return changed


def _results(call: Node) -> list[Node | None]:
    """The node that stands for each of a call's tensors, where one does."""
    value = example(call)
    if isinstance(value, Tensor):
        return [call]
    items = {user.args[1]: user for user in call.users}
    return [items.get(place) for place, each in enumerate(value) if each is not None]


class _Plan:
    def __init__(
        self, graph: Graph, reasons: Reasons, variants: dict[Node, list[Variant]], device: torch.device
    ) -> None:
        self.graph, self.reasons, self.variants = graph, reasons, variants
        self.translation = Translation(device)
        self.pinned: set[Node] = set()  # bases
        self.values: dict[Node, Value] = {}
        self.calls: dict[Node, Value] = {}
        self.choices: dict[str, Choice] = {}
        self.copies: dict[tuple[Node, Packing], Node] = {}

    def is_call(self, node: Node) -> bool:
        """Whether PyTorch runs the node, and it depends on more than its operands' sizes."""
        asks_a_size = node.target in (aten.sym_size.int, aten.sym_numel.default)
        return bool(self.reasons.get(node)) and not is_item(node) and not asks_a_size

    def pin(self, free: Collection[Node]) -> None:
        self.pinned = {base_of(node) for node in self.graph.output_node().all_input_nodes if node not in free}
        # Whoever runs these, since a region may yet fall back on PyTorch.
        self.pinned |= {base_of(operand(node)) for node in self.graph.nodes if is_bitcast(node) or reads_strides(node)}
        for node in filter(self.is_call, self.graph.nodes):
            for used in node.all_input_nodes:
                if _sees_storage(node) or is_view(node) or not _can_be_copied(used):
                    self.pinned.add(base_of(used))
        for node in self.pinned:
            if is_taken(node, self.reasons) and _can_be_copied(node):
                set_packing(node, Packing.of(example(node)))

    # ---- Describing the graph ----

    def describe(self, given: Mapping[str, tuple[int, ...]], free: Collection[Node]) -> None:
        translation = self.translation
        for node in self.graph.nodes:
            if is_taken(node, self.reasons):
                translation.add_node(node, escapes=True)
            elif node in self.variants:
                self.add_call(node, self.variants[node])
            elif node not in translation.results and node.op != "output":
                if self.is_call(node):
                    self.add_call(node, _NO_CHOICE)
                self.add_input(node, given.get(node.name) if node.op == "placeholder" else None)
            result = translation.results.get(node)
            if isinstance(result, Tensor) and result.device == translation.device:
                self.values[node] = translation.value_of(result)
        translation.graph.output(*(value for node, value in self.values.items() if node in self.pinned))
        if kept := [self.values[node] for node in free if node in self.values]:
            reader = {"operands": ["any"] * len(kept), "results": [[]]}
            translation.node("call", *kept, dtype="bool", shape=[], variants=[reader])

    def add_input(self, node: Node, strides: tuple[int, ...] | None) -> None:
        value = example(node)
        if isinstance(value, (*SYMBOLIC, int, float)):
            known = hint(value)
            self.translation.add_input(node, 1 if known is None else known, by_value=False)
        elif _can_be_described(value) and (value.device == self.translation.device or not value.dim()):
            layout = Description(value.dtype, hints(value.shape), strides or hints(value.stride()), value.device)
            self.translation.add_input(node, layout, by_value=False)

    def wanted(self, variant: Variant, used: Node) -> Packing | None:
        return variant.operands.get(used) or (Packing.of(example(used)) if _can_be_copied(used) else None)

    def add_call(self, node: Node, variants: list[Variant]) -> None:
        """The results of a call that has no choice are inputs of what follows, and so are not listed."""
        translation = self.translation
        operands = [used for used in node.all_input_nodes if used in self.values]
        tensors = tensors_of(node) if variants[0].results else []
        if not operands:
            return

        def strides(packing: Packing | None, tensor: Tensor) -> Any:
            return packing.strides(hints(tensor.shape)) if packing else "any"

        stated = [
            {
                "operands": [strides(self.wanted(variant, used), example(used)) for used in operands],
                "results": list(map(strides, variant.results, tensors)) or [[]],
                "cost": variant.cost,
            }
            for variant in variants
        ]
        keys = [{"dtype": DTYPES[each.dtype], "shape": hints(each.shape)} for each in tensors]
        translation.prefix = node.name
        first, *rest = keys or [{"dtype": "bool", "shape": []}]
        made = [translation.node("call", *map(self.values.get, operands), variants=stated, **first)]
        made += [translation.node("result", made[0], index=index, **each) for index, each in enumerate(rest, 1)]
        self.calls[node] = made[0]
        for result, value, tensor in zip(_results(node) if tensors else (), made, tensors, strict=False):
            if result:
                fake = torch.empty_strided(value.shape, value.strides, dtype=tensor.dtype, device=tensor.device)
                translation.results[result] = fake
                translation.bind(fake, value)

    # ---- Applying the choices ----

    def strides(self, node: Node) -> tuple[int, ...]:
        return self.choices[self.values[node].name].strides

    def is_as_traced(self, node: Node) -> bool:
        return same_places(self.values[node].shape, self.strides(node), hints(example(node).stride()))

    def apply(self) -> None:
        for node in self.values:
            if is_taken(node, self.reasons) and not (is_view(node) or may_write(node) or packing_of(node)):
                if _can_be_copied(node) and node not in self.pinned:
                    traced = self.is_as_traced(node)
                    set_packing(node, Packing.of(example(node), None if traced else self.strides(node)))
        chosen = {
            node: self.variants.get(node, _NO_CHOICE)[self.choices[value.name].variant or 0]
            for node, value in self.calls.items()
        }
        for node, variant in chosen.items():
            for used in node.all_input_nodes:
                wanted = self.wanted(variant, used) if used in self.values else None
                if wanted and not self.has(used, wanted):
                    node.replace_input_with(used, self.shared_copy(used, wanted, node))
        for node, variant in chosen.items():
            set_variant(node, variant)
            for result, packing in zip(_results(node) if variant.results else (), variant.results, strict=True):
                if result in self.pinned:
                    self.restore(result, packing)

    def has(self, node: Node, packing: Packing) -> bool:
        # A view that had to copy has no storage of its own in PyTorch's graph, where the choice could be kept.
        follows = self.values[node].base == self.values[base_of(node)].base if base_of(node) in self.values else True
        return follows and packing.gives(self.values[node].shape, self.strides(node))

    def restore(self, result: Node, made: Packing) -> None:
        """Gives a call's pinned result its traced strides again."""
        traced, readers = Packing.of(example(result)), list(result.users)
        shape = self.values[result].shape
        if made.strides(shape) == traced.strides(shape) or not readers:
            return
        if made.gives(shape, traced.strides(shape)):  # they differ only on axes of size 1
            with self.graph.inserting_after(result):
                restored = self.graph.call_function(repack, (result, *traced))
            restored.meta["val"] = example(result)
        else:
            restored = self.copy(result, traced, min(readers))
        for reader in readers:
            reader.replace_input_with(result, restored)

    def shared_copy(self, source: Node, packing: Packing, before: Node) -> Node:
        """One copy serves each call that wants it, and its transpose too, as a product's two gradients do."""
        if source.target is aten.t.default:
            flipped = packing._replace(order=tuple(len(packing.order) - 1 - axis for axis in packing.order))
            copy = self.shared_copy(operand(source), flipped, before)
            with self.graph.inserting_before(before):
                view = self.graph.node_copy(source, lambda _: copy)
            self.reasons[view] = None
            return view
        if (source, packing) not in self.copies or any(map(may_write, readers_of(base_of(source)))):
            self.copies[source, packing] = self.copy(source, packing, before)
        return self.copies[source, packing]

    def copy(self, source: Node, packing: Packing, before: Node) -> Node:
        with self.graph.inserting_before(before):
            copy = self.graph.call_function(aten.clone.default, (source,))
        copy.meta["val"] = example(source)
        set_packing(copy, packing)
        self.reasons[copy] = None
        return copy


def _can_be_described(value: Any) -> bool:
    if not isinstance(value, Tensor) or value.layout is not torch.strided or value.dtype not in DTYPES:
        return False
    return None not in hints((*value.shape, *value.stride()))


def _can_be_copied(node: Node) -> bool:
    """Whether a copy can have the node's traced strides."""
    return _can_be_described(example(node)) and is_packed(example(node))
