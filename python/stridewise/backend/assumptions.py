"""What tracing assumes of a graph's inputs, and Dynamo does not check again on later calls.

A trace follows a write into the inputs that overlapped its destination then, and no others. Nor does it carry
forward-mode tangents. A call that breaks either assumption runs the graph that Dynamo gave us, in eager.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.fx import Graph

from .report import FallbackWarning


def _is_plain(value: Any) -> bool:
    """Other subclasses may have no memory of their own."""
    return type(value) in (Tensor, torch.nn.Parameter) and value.layout is torch.strided and not value.is_nested


def _bytes_spanned(tensor: Tensor) -> int:
    last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return (last + 1) * tensor.itemsize if tensor.numel() else 0


def _storage_start(tensor: Tensor) -> int:
    return tensor.data_ptr() - tensor.storage_offset() * tensor.itemsize


class Overlaps:
    """Tells whether the written inputs overlap others just as they did in the examples."""

    def __init__(
        self, examples: Sequence[Any], written: Collection[int], resized: Collection[int], merged: bool
    ) -> None:
        """The sizes of the `resized` inputs change. If tracing `merged` some into one, it fixed offsets too."""
        self.places = [place for place, example in enumerate(examples) if _is_plain(example)]
        self.written, self.merged = [place in written for place in self.places], merged
        self.resized = [at for at, place in enumerate(self.places) if place in resized]
        tensors = [examples[place] for place in self.places]
        self.lengths = list(map(_bytes_spanned, tensors))
        self.traced: set[Any] | None = self.describe(tensors, list(map(Tensor.data_ptr, tensors)), self.lengths)
        # Tracing sees no overlap between two storages, as `from_numpy` can make.
        if any(_storage_start(tensors[one]) != _storage_start(tensors[other]) for one, other, *_ in self.traced):
            self.traced = None
        self.apart: tuple[list[int], list[int]] | None = None  # starts and lengths last seen to have no overlap

    def are_as_traced(self, arguments: Sequence[Any]) -> bool:
        tensors = [arguments[place] for place in self.places]
        starts, lengths = list(map(Tensor.data_ptr, tensors)), self.lengths.copy()
        for at in self.resized:
            lengths[at] = _bytes_spanned(tensors[at])
        found = set() if (starts, lengths) == self.apart else self.describe(tensors, starts, lengths)
        if not found:
            self.apart = starts, lengths
        return found == self.traced

    def describe(self, tensors: list[Tensor], starts: list[int], lengths: list[int]) -> set[Any]:
        """Each pair whose ranges of bytes meet, one of them written, with how they lie."""
        found, reach = set(), 0
        open_here: list[int] = []
        for one in sorted(range(len(starts)), key=starts.__getitem__):
            if starts[one] >= reach:
                open_here.clear()
            for other in open_here:
                distance = starts[one] - starts[other]
                if lengths[one] and distance < lengths[other] and (self.written[one] or self.written[other]):
                    pair = tensors[one], tensors[other]
                    layouts = [(each.shape, each.stride(), self.merged and each.storage_offset()) for each in pair]
                    found.add((one, other, distance, *layouts))
            open_here.append(one)
            reach = max(reach, starts[one] + lengths[one])
        return found


def _has_tangent(value: Any) -> bool:
    return isinstance(value, Tensor) and forward_ad.unpack_dual(value).tangent is not None


def checked(compiled: Callable[..., Any], eager: Callable[..., Any], overlaps: Overlaps | None) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        if forward_ad._current_level >= 0 and any(map(_has_tangent, arguments)):
            reason = "an input has a forward-mode tangent"
        elif overlaps and not overlaps.are_as_traced(arguments):
            reason = "an input that it writes overlaps another in a way that was not traced"
        else:
            return compiled(*arguments)
        warnings.warn(f"PyTorch runs this call of a compiled graph: {reason}", FallbackWarning, stacklevel=2)
        return eager(*arguments)

    return call


def overlaps_to_check(graph: Graph, examples: Sequence[Any], inputs: Sequence[Any]) -> Overlaps | None:
    """`inputs` is what AOTAutograd found out about each of its own, which are fewer if it merged some."""
    written: Collection[int] = {place for place, each in enumerate(inputs) if each.mutates_data}
    if not written or not any(map(_is_plain, examples)):
        return None
    merged = len(inputs) != len(examples)
    traced = [node.meta.get("example_value") for node in graph.find_nodes(op="placeholder")]
    resized = {place for place, each in enumerate(traced) if getattr(each, "_has_symbolic_sizes_strides", False)}
    return Overlaps(examples, range(len(examples)) if merged else written, resized, merged)
