"""A run of ATen nodes at run time. It is translated when its tensors first arrive."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import fx
from torch._C._profiler import _RecordFunctionFast
from torch.autograd import profiler

from .._errors import Error
from .._function import Function
from .builder import Defect, Unsupported
from .functions import Compiler
from .nodes import INDEXED_WRITES, SYMBOLIC, aten, base_of, example, forgiving, operand
from .packing import packing_of, repack
from .report import FallbackWarning, RegionReport
from .reuse import reuse_inputs
from .rules import INDEXING, takes_by_value
from .scatters import SCATTERS, allows_any_order
from .sizes import Sizes
from .translate import Description, Translation

# The compiler gave up and launched nothing. Any other error is about the arguments or the machine.
_DECLINED = ("unproved", "refuted", "limit", "overflow")


class _Setting(NamedTuple):
    """What a translation depends on beside sizes, and Dynamo does not guard in every graph."""

    any_order: bool
    displaced: bool  # an operand of as_strided_scatter has an offset


class _Version(NamedTuple):
    """One way to run the region, and the arguments that it serves."""

    serves: Callable[[Sequence[Any]], bool]
    run: Callable[..., Any]
    setting: _Setting


def _scatters_into(user: fx.Node, node: fx.Node) -> bool:
    return user.target in INDEXED_WRITES and operand(user) is node


class Region:
    def __init__(
        self, graph: fx.Graph, dead: list[fx.Node], device: torch.device, report: RegionReport, compiler: Compiler
    ) -> None:
        """Nothing reads the memory of the `dead` inputs afterwards."""
        self.graph, self.dead, self.device, self.report, self.compiler = graph, dead, device, report, compiler
        self.inputs = graph.find_nodes(op="placeholder")
        self.indexes = any(node.target in INDEXING for node in graph.nodes)
        self.by_value = {
            node
            for node in self.inputs
            if isinstance(example(node), SYMBOLIC) and all(takes_by_value(user, node) for user in node.users)
        }
        # Numbers that the graph's text depends on, and tensors whose sizes change. Strides are the plans' concern.
        self.numbers, self.resized = [], []
        for place, node in enumerate(self.inputs):
            if not isinstance(example(node), torch.Tensor):
                if node not in self.by_value:
                    self.numbers.append(place)
            elif not all(isinstance(size, int) for size in example(node).shape):
                self.resized.append(place)
        self.changes = bool(self.numbers or self.resized)
        self.scatters = any(node.target in SCATTERS or node.target in INDEXED_WRITES.values() for node in graph.nodes)
        as_strided = graph.find_nodes(op="call_function", target=aten.as_strided_scatter.default)
        self.placed = [
            self.inputs.index(base) for node in as_strided if (base := base_of(operand(node))) in self.inputs
        ]
        self.versions: list[_Version] = []
        self.functions: list[Function] = []

    def entry(self) -> Callable[..., Any]:
        """What the outer graph calls."""
        versions, varies, name = self.versions, self.changes or self.scatters, self.report.name

        def call(*arguments: Any) -> Any:
            run = versions[0].run if versions and not varies else self.find(arguments)
            try:
                if not profiler._is_profiler_enabled:
                    return run(*arguments)
                with _RecordFunctionFast(f"stridewise::{name}"):
                    return run(*arguments)
            except Error as error:
                if error.code not in _DECLINED:
                    error.message = f"{name}: {error.message}"
                    raise
                versions.insert(0, self.fall_back(str(error), arguments))
            return call(*arguments)

        call.__name__ = call.__qualname__ = name
        return call

    def check_indices(self) -> None:
        try:
            for function in self.functions:
                function.check_indices()
        except Error as error:
            error.message = f"{self.report.name}: {error.message}"
            raise

    def setting(self, arguments: Sequence[Any]) -> _Setting:
        displaced = any(arguments[place].storage_offset() for place in self.placed)
        return _Setting(self.scatters and allows_any_order(self.device), displaced)

    def find(self, arguments: Sequence[Any]) -> Callable[..., Any]:
        setting = self.setting(arguments)
        for serves, run, its_setting in self.versions:
            if its_setting == setting and serves(arguments):
                return run
        # Two threads may both translate. That is harmless, and a lock would stay taken in a forked child.
        version = self.specialize(arguments)
        self.versions.append(version)
        return version.run

    def specialize(self, arguments: Sequence[Any]) -> _Version:
        if self.changes:
            traced = [None if node in self.by_value else example(node) for node in self.inputs]
            sizes = Sizes(traced, arguments)
            try:
                run = self.translate(arguments, sizes)
                return _Version(sizes.test(), run, self.setting(arguments))
            except (Unsupported, Defect):
                pass  # some of PyTorch's code takes only plain sizes, and any other trouble will come again
        try:
            return _Version(self.same_sizes(arguments), self.translate(arguments, None), self.setting(arguments))
        except (Unsupported, Defect) as refusal:
            return self.fall_back(str(refusal), arguments)

    def same_sizes(self, arguments: Sequence[Any]) -> Callable[[Sequence[Any]], bool]:
        def sizes(given: Sequence[Any]) -> list[Any]:
            return [given[place] for place in self.numbers] + [given[place].shape for place in self.resized]

        first = sizes(arguments)
        return lambda given: sizes(given) == first

    def describe(self, node: fx.Node, argument: Any, sizes: Sizes | None) -> Any:
        if not isinstance(argument, torch.Tensor):
            return sizes[example(node)] if sizes and node not in self.by_value else argument
        return Description.of(argument, tuple(sizes[size] for size in example(node).shape) if sizes else None)

    def translate(self, arguments: Sequence[Any], sizes: Sizes | None) -> Callable[..., Any]:
        if self.setting(arguments).displaced:
            raise Unsupported("as_strided_scatter counts from the start of a storage, where its operand no longer lies")
        outputs = self.graph.output_node().args[0]
        escaping = set(map(base_of, outputs))
        nodes = [node for node in self.graph.nodes if node.op == "call_function"]
        described = [self.describe(node, each, sizes) for node, each in zip(self.inputs, arguments, strict=True)]
        with Translation(self.device, self.indexes, sizes) as translation:
            for node, argument in zip(self.inputs, described, strict=True):
                translation.add_input(node, argument, node in self.by_value)
            translation.add_carriers()
            # A scatter that is the only reader of a dead input writes straight into it.
            spent = [node for node in self.dead if all(_scatters_into(user, node) for user in node.users)]
            for node in spent:
                translation.give_up(node)
            for node in nodes:
                translation.add_node(node, node in escaping)
            reuse_inputs(translation, nodes, outputs, [node for node in self.dead if node not in spent])
            strides = [translation.add_output(node) for node in outputs]
        if folder := self.compiler.settings.dump_dir:
            self.dump(folder, translation.graph.to_yaml())
        function = self.compiler.function(translation, strides, self.changes)
        self.functions.append(function)
        if not self.numbers:
            return function
        passed = [place for place in range(len(arguments)) if place not in self.numbers]
        carriers, device = sizes.carriers if sizes else lambda *_: (), self.device
        return lambda *given: function(*[given[place] for place in passed], *carriers(given, device))

    def dump(self, folder: Path, text: str) -> None:
        # Named by its content, so that sizes, ranks and runs that share the folder do not overwrite one another.
        path = folder / f"{self.report.name}_{hashlib.sha256(text.encode()).hexdigest()[:8]}.yaml"
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        self.report.files.append(path)

    def fall_back(self, reason: str, arguments: Sequence[Any]) -> _Version:
        self.report.fallbacks.append(reason)
        warnings.warn(f"PyTorch runs {self.report.name}: {reason}", FallbackWarning, stacklevel=2)
        graph = fx.Graph()
        places: dict[fx.Node, fx.Node] = {}
        for node in self.graph.nodes:
            places[node] = forgiving(graph.node_copy(node, places.__getitem__))
            if packing := packing_of(node):
                places[node] = graph.call_function(repack, (places[node], *packing))
        return _Version(self.same_sizes(arguments), fx.GraphModule({}, graph).forward, self.setting(arguments))
