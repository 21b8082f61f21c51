"""Replaying a compiled graph, through the trees of CUDA graphs that PyTorch keeps for Inductor.

They share one pool of memory among all graphs, copy in the inputs that may move, and record again for each new set of
sizes. A warm call of a region only launches kernels, so it can be captured like any op.
"""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch._dynamo.backends.cudagraphs import find_input_mutations, get_stack_traces
from torch._inductor.cudagraph_utils import get_placeholder_info
from torch._inductor.utils import count_tangents, get_first_incompatible_cudagraph_node
from torch.fx import GraphModule, Node

from .effects import has_side_effect
from .nodes import example, is_op
from .region import Region

logger = logging.getLogger("stridewise")

Boxed = Callable[[list[Any]], Any]


def reset() -> None:
    if trees := sys.modules.get("torch._inductor.cudagraph_trees"):
        trees.reset_cudagraph_trees()


def _modules(module: GraphModule) -> Iterator[GraphModule]:
    return (each for each in module.modules() if isinstance(each, GraphModule))


def _needs_the_host(node: Node) -> bool:
    """A branch or a loop waits for its condition, and a replay would skip a side effect."""
    if isinstance(node.target, torch._ops.HigherOrderOperator):
        return node.target.name() in ("cond", "while_loop", "while_loop_stack_output", "with_effects")
    return has_side_effect(node) and is_op(node) and "c10d" not in node.target.namespace


def _devices(module: GraphModule) -> set[torch.device]:
    values = (example(node) for each in _modules(module) for node in each.graph.nodes)
    return {value.device for value in values if isinstance(value, torch.Tensor) and not value.is_meta}


def obstacle(module: GraphModule) -> str | None:
    """Why the graph cannot be replayed, if it cannot."""
    devices = _devices(module)
    if [device.type for device in devices] != ["cuda"]:
        return f"its tensors are on {', '.join(sorted(map(str, devices))) or 'no device'}, and not on one GPU"
    for each in _modules(module):
        node = get_first_incompatible_cudagraph_node(each) or next(filter(_needs_the_host, each.graph.nodes), None)
        if node:
            return f"{node.name} needs the host"
    return None


class Replayer:
    """Serves one forward graph and its backward graph."""

    def __init__(self) -> None:
        self.gpu: int | None = None  # on which the forward graph is replayed

    def forward(self, module: GraphModule, run: Boxed, regions: Sequence[Region], trains: bool) -> Boxed:
        if reason := obstacle(module):
            logger.warning("a compiled graph runs without CUDA graphs: %s", reason)
            return run
        self.gpu = _devices(module).pop().index
        static = torch._guards.TracingContext.get().fw_metadata.static_input_indices
        return self.replayed(module, run, regions, static, is_backward=False, is_inference=not trains)

    def backward(self, module: GraphModule, run: Boxed, regions: Sequence[Region]) -> Boxed:
        if self.gpu is None:
            return run
        if not (reason := obstacle(module)):
            saved = range(count_tangents(module))  # which the forward graph always leaves in the same places
            return self.replayed(module, run, regions, saved, is_backward=True, is_inference=False)
        logger.warning("a backward graph runs without CUDA graphs: %s", reason)

        def announced(inputs: list[Any]) -> Any:
            """Until it hears of the backward pass, PyTorch keeps the forward pass's results alive."""
            from torch._inductor.cudagraph_trees import get_manager

            if manager := get_manager(self.gpu, create_if_none_exists=False):
                manager.set_to_running_backward()
            return run(inputs)

        return announced

    def replayed(
        self, module: GraphModule, run: Boxed, regions: Sequence[Region], static: Sequence[int], **stage: bool
    ) -> Boxed:
        from torch._inductor.cudagraph_trees import cudagraphify_impl

        constants = (getattr(module, node.target) for node in module.graph.find_nodes(op="get_attr"))
        facts = {
            "device_index": self.gpu,
            "stack_traces": get_stack_traces(module),
            "constants": tuple(each for each in constants if isinstance(each, torch.Tensor)),
            "placeholders": tuple(get_placeholder_info(module.graph)),
            "mutated_input_idxs": tuple(sorted(find_input_mutations(module.graph))),
        }
        indexing = [region for region in regions if region.indexes]
        replay: Boxed | None = None

        def call(inputs: list[Any]) -> Any:
            nonlocal replay
            # A replay calls no region, and it is a region's next call that would report a bad index.
            for region in indexing:
                region.check_indices()
            # PyTorch has to see real inputs, to tell which of them are sizes.
            replay = replay or cudagraphify_impl(run, inputs, list(static), **facts, **stage)
            return replay(inputs)

        return call
