"""The `Function` that runs a translated region."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from .._arrays import Kind, Layout, Torch
from .._function import Function
from .nodes import hints
from .packing import reinterpret
from .settings import Settings
from .translate import Translation

_MOST_PLANS = 256  # for each function whose sizes change


class _Traced(Torch):
    """AOTAutograd looks after gradients, views and versions, and `assumptions` after tangents."""

    minds_gradients = False

    def suspects(self, array_type: type | None) -> tuple[Callable[[Any], bool], ...]:
        return (torch.Tensor.is_neg,)

    def changed(self, array: Any) -> None:
        pass

    def view(self, base: Any, layout: Layout) -> Any:
        return reinterpret(base, layout.shape, layout.strides, layout.offset)


_TRACED = _Traced()


class _RegionFunction(Function):
    def __init__(self, translation: Translation, strides: list[tuple[Any, ...]], changes: bool, tune: bool) -> None:
        super().__init__(translation.graph._lend(), {}, str(translation.device), changes, tune, changes * _MOST_PLANS)
        self.eager_strides = list(map(hints, strides))
        self.eager_shapes = [value.shape for value in translation.graph.outputs]

    def _kind(self, array_type: type | None) -> Kind:
        return _TRACED

    def _layouts(self, planned: list[Layout]) -> list[Layout]:
        """PyTorch guesses memory formats from strides that reach no element too, so those are eager's."""
        layouts = []
        for layout, shape, eager in zip(planned, self.eager_shapes, self.eager_strides, strict=True):
            axes = zip(shape, layout.strides, eager, strict=True)
            strides = tuple(theirs if size == 1 or 0 in shape else ours for size, ours, theirs in axes)
            layouts.append(layout._replace(strides=strides) if layout.shape == shape else layout)
        return layouts


class Compiler:
    """A model's layers repeat, so regions that differ only in their names share one function, with its plans."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.functions: dict[Any, Function] = {}

    def function(self, translation: Translation, strides: list[tuple[Any, ...]], changes: bool) -> Function:
        """`strides` are those that eager gives the outputs."""
        key = translation.graph.digest(), translation.device, changes, *map(hints, strides)
        function = self.functions.get(key) or _RegionFunction(translation, strides, changes, self.settings.tune)
        if not translation.indexes:  # the message about a bad index names its node
            self.functions[key] = function
        return function
