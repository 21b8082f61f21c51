"""Stores a region's results over inputs that nothing reads again.

The graph just ends with a `copy_` into the input, which is lowered and proved like any write. Lowering does it in place
where each element is read before it is written, and else through a temporary. So the cost model is asked which it was.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from torch.fx import Node

from .._errors import Error
from .._graph import Graph
from .nodes import base_of, hints, inverse, is_view, same_count
from .packing import Packing
from .translate import Translation

_SMALLEST_BYTES = 1 << 20  # less is not worth a trial
_MOST_TRIALS = 4


def _dense_bytes(translation: Translation, node: Node) -> int:
    """0 for a tensor with gaps or overlap."""
    fake = translation.results[node]
    shape = hints(fake.shape)
    dense = Packing(Packing.of(fake).order).gives(shape, hints(fake.stride()))
    return math.prod(shape) * fake.itemsize if dense else 0


def _store_over(translation: Translation, result: Node, dead: Node, nodes: Sequence[Node]) -> None:
    fake, old = translation.results[result], translation.results[dead]
    order = Packing.of(fake).order
    translation.prefix = result.name
    place = translation.node("permute", translation.value_of(old), dims=Packing.of(old).order)
    place = translation.node("reshape", place, shape=[fake.shape[axis] for axis in order])
    place = translation.node("permute", place, dims=inverse(order))
    translation.node("copy_", place, translation.value_of(fake))
    translation.bind(fake, place)
    for node in nodes:
        if is_view(node) and base_of(node) is result:
            translation.add_node(node, escapes=False)


def _cost(translation: Translation, outputs: Sequence[Node]) -> tuple[float, float]:
    """Its steps, and their time. What cannot be compiled is refused later, if it stays."""
    graph = Graph.parse(translation.graph.to_yaml())
    graph.output(*(translation.value_of(translation.results[node]) for node in outputs))
    try:
        steps = graph.program(str(translation.device)).steps
    except Error:
        return math.inf, math.inf
    return len(steps), math.fsum(step.cost.microseconds for step in steps)


def reuse_inputs(
    translation: Translation, nodes: Sequence[Node], outputs: Sequence[Node], dead: Sequence[Node]
) -> None:
    """Call it after the region's `nodes` are added, and before its outputs are."""
    sizes = {node: _dense_bytes(translation, node) for node in (*dead, *map(base_of, outputs))}
    results = sorted((node for node in sizes if node.op != "placeholder"), key=lambda node: -sizes[node])
    fakes = translation.results
    pairs = [
        (result, old)
        for result in results
        for old in dead
        if min(sizes[result], sizes[old]) >= _SMALLEST_BYTES
        and fakes[result].dtype == fakes[old].dtype
        and same_count(fakes[result], fakes[old])
    ]
    if not pairs:
        return
    steps, microseconds = _cost(translation, outputs)
    for _ in range(_MOST_TRIALS):
        if not pairs:
            return
        result, old = pairs.pop(0)
        before = translation.snapshot()
        _store_over(translation, result, old, nodes)
        new_steps, new_microseconds = _cost(translation, outputs)
        if new_steps <= steps and new_microseconds <= 1.01 * microseconds:
            pairs = [pair for pair in pairs if pair[0] is not result and pair[1] is not old]
        else:
            translation.restore(before)
