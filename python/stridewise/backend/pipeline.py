"""The passes that each ATen graph goes through, and what a forward graph and its backward graph agree on."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import Graph, GraphModule

from .attention import drop_constant_masks, fix_gradient_strides, group_heads
from .biases import split_biased_products
from .choose import choose_layouts, saved_in_any_layout
from .cuda_graphs import Boxed, Replayer
from .effects import stand_in_for_streams
from .host import runnable
from .nodes import subgraphs_of
from .partition import partition
from .region import Region
from .report import GraphReport, publish
from .rewrite import drop_detaches, rewrite
from .settings import Settings
from .support import RUNS_SUBGRAPHS, reasons_to_leave

_numbers = itertools.count()


class Pipeline:
    """Its public methods are what AOTAutograd calls."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.number = settings, next(_numbers)
        self.replayer = Replayer() if settings.cuda_graphs else None
        self.free: Collection[str] = ()  # the saved values that the backward graph can take in any layout
        self.saved: dict[str, tuple[int, ...]] = {}  # the strides of those that the forward graph changed

    def _lighten_calls(self, module: GraphModule, trains: bool) -> None:
        """Before the cut, which then saves nothing for the work that the libraries are spared."""
        if self.settings.eager_layouts:
            return
        drop_constant_masks(module)
        split_biased_products(module)
        if trains:
            fix_gradient_strides(module)
        else:
            group_heads(module)

    def cut(self, joint: GraphModule, inputs: Any, **facts: Any) -> tuple[GraphModule, GraphModule]:
        drop_detaches(joint)
        self._lighten_calls(joint, trains=True)
        forward, backward = min_cut_rematerialization_partition(joint, inputs, **facts)
        self.free = saved_in_any_layout(forward.graph, backward.graph, facts["num_fwd_outputs"])
        return forward, backward

    def inference(self, module: GraphModule, examples: Sequence[Any]) -> Boxed:
        self._lighten_calls(module, trains=False)
        return self.forward(module, examples, trains=False)

    def forward(self, module: GraphModule, examples: Sequence[Any], trains: bool = True) -> Boxed:
        compilation = _Compilation(self.settings, f"forward{self.number}", module)
        stand_in_for_streams(compilation.graph)  # autograd looks after the streams of a backward pass
        self.saved = compilation.choose_layouts({}, self.free)
        run = compilation.finish(boxed=True).forward
        return _boxed(self.replayer.forward(module, run, compilation.regions, trains) if self.replayer else run)

    def backward(self, module: GraphModule, examples: Sequence[Any]) -> Boxed:
        compilation = _Compilation(self.settings, f"backward{self.number}", module)
        compilation.choose_layouts(self.saved, ())
        run = compilation.finish(boxed=True).forward
        return _boxed(self.replayer.backward(module, run, compilation.regions) if self.replayer else run)


def _boxed(run: Boxed) -> Boxed:
    def call(inputs: list[Any]) -> Any:
        return run(inputs)

    vars(call)["_boxed_call"] = True
    return call


class _Compilation:
    """Of one graph, which is copied: AOTAutograd keeps its module, and may compile it again."""

    def __init__(self, settings: Settings, name: str, module: GraphModule) -> None:
        self.settings, self.module, self.report = settings, module, GraphReport(name)
        self.graph = Graph()
        self.graph.output(self.graph.graph_copy(module.graph, {}))
        rewrite(self.graph)
        self.regions: list[Region] = []
        self.reasons = reasons_to_leave(self.graph)

    def choose_layouts(self, given: Mapping[str, tuple[int, ...]], free: Collection[str]) -> dict[str, tuple[int, ...]]:
        if self.settings.eager_layouts:
            return {}
        outputs = [node for node in self.graph.output_node().all_input_nodes if node.name in free]
        return choose_layouts(self.graph, self.reasons, given, outputs)

    def finish(self, boxed: bool) -> GraphModule:
        graph, regions = partition(self.graph, self.reasons, self.report, self.settings)
        self.regions += regions
        publish(self.report)
        compiled = runnable(self.module, graph, boxed)
        called = (subgraphs_of(node) for node in self.graph.nodes if node.target in RUNS_SUBGRAPHS)
        for name in dict.fromkeys(each.target for subgraphs in called for each in subgraphs):
            inner = _Compilation(self.settings, f"{self.report.name}_{name}", self.module.get_submodule(name))
            inner.choose_layouts({}, ())
            setattr(compiled, name, inner.finish(boxed=False))
            self.regions += inner.regions
        return compiled
