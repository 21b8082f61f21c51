"""A run of ATen nodes at run time: a Stridewise function for each set of sizes that arrives."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import fx

from .._arrays import Kind, Layout, Torch
from .._errors import Error
from .._function import Function
from .builder import Defect, Unsupported
from .nodes import SYMBOLIC, base_of, example, forgiving
from .report import FallbackWarning, RegionReport
from .rules import INDEXING, takes_by_value
from .translate import Description, Translation

# The compiler gave up and launched nothing. Any other error is about the arguments or the machine.
_DECLINED = ("unproved", "refuted", "limit", "overflow")


class _Traced(Torch):
    """AOTAutograd looks after gradients."""

    minds_gradients = False


_TRACED = _Traced()


class _RegionFunction(Function):
    def __init__(self, translation: Translation, strides: list[tuple[int, ...]], share_sizes: bool) -> None:
        super().__init__(translation.graph._lend(), {}, str(translation.device), share_sizes)
        self.eager_strides = strides

    def _kind(self, array_type: type | None) -> Kind:
        return _TRACED

    def _layouts(self, planned: list[Layout]) -> list[Layout]:
        # They differ only on axes that have no second element, from which PyTorch still guesses memory formats.
        return [layout._replace(strides=eager) for layout, eager in zip(planned, self.eager_strides, strict=True)]


class Region:
    def __init__(self, graph: fx.Graph, device: torch.device, report: RegionReport, folder: Path | None) -> None:
        self.graph, self.device, self.report, self.folder = graph, device, report, folder
        self.inputs = graph.find_nodes(op="placeholder")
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
        self.functions: dict[tuple[Any, ...], Callable[..., Any]] = {}

    def entry(self) -> Callable[..., Any]:
        """What the outer graph calls."""
        functions, numbers, resized = self.functions, self.numbers, self.resized
        dynamic = bool(numbers or resized)

        def call(*arguments: Any) -> Any:
            key = (*[arguments[at] for at in numbers], *[arguments[at].shape for at in resized]) if dynamic else ()
            function = functions.get(key) or self.specialize(key, arguments)
            try:
                return function(*arguments)
            except Error as error:
                if error.code not in _DECLINED:
                    error.message = f"{self.report.name}: {error.message}"
                    raise
                function = functions[key] = self.fall_back(str(error))
            return function(*arguments)

        call.__name__ = call.__qualname__ = self.report.name
        return call

    def specialize(self, key: tuple[Any, ...], arguments: Sequence[Any]) -> Callable[..., Any]:
        # Two threads may both translate. That is harmless, and a lock would stay taken in a forked child.
        try:
            function = self.translate(arguments)
        except (Unsupported, Defect) as refusal:
            function = self.fall_back(str(refusal))
        return self.functions.setdefault(key, function)

    def translate(self, arguments: Sequence[Any]) -> Callable[..., Any]:
        outputs = self.graph.output_node().args[0]
        escaping = set(map(base_of, outputs))
        described = [Description.of(each) if isinstance(each, torch.Tensor) else each for each in arguments]
        indexes = any(node.target in INDEXING for node in self.graph.nodes)
        with Translation(self.device, indexes) as translation:
            for node, argument in zip(self.inputs, described, strict=True):
                translation.add_input(node, argument, node in self.by_value)
            for node in self.graph.nodes:
                if node.op == "call_function":
                    translation.add_node(node, node in escaping)
            strides = [translation.add_output(node) for node in outputs]
        if self.folder:
            self.dump(self.folder, translation.graph.to_yaml())
        function = _RegionFunction(translation, strides, share_sizes=bool(self.numbers or self.resized))
        if not self.numbers:
            return function
        passed = [place for place in range(len(arguments)) if place not in self.numbers]
        return lambda *given: function(*[given[place] for place in passed])

    def dump(self, folder: Path, text: str) -> None:
        # Named by its content, so that sizes, ranks and runs that share the folder do not overwrite one another.
        path = folder / f"{self.report.name}_{hashlib.sha256(text.encode()).hexdigest()[:8]}.yaml"
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        self.report.files.append(path)

    def fall_back(self, reason: str) -> Callable[..., Any]:
        self.report.fallbacks.append(reason)
        warnings.warn(f"PyTorch runs {self.report.name}: {reason}", FallbackWarning, stacklevel=2)
        graph = fx.Graph()
        graph.output(graph.graph_copy(self.graph, {}))
        for node in graph.nodes:
            forgiving(node)
        return fx.GraphModule({}, graph).forward
