"""A layout without its sizes, which is how a choice is kept on a node: it then serves whichever sizes arrive."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from .nodes import hints, inverse

ROW_BYTES = 16  # cuBLAS's fast kernels need each row to start at a multiple of this

# A view that autograd does not hear of, made without the dispatcher. The offset counts from the tensor's own.
reinterpret = torch._C._dynamo.guards._reinterpret_tensor


class Packing(NamedTuple):
    order: tuple[int, ...]
    """The axes, from the slowest in memory to the fastest."""
    multiple: int = 1
    """The fastest axis is padded to a multiple of this many elements."""

    @staticmethod
    def of(tensor: Tensor, strides: Sequence[int] | None = None) -> Packing:
        """The order of the tensor's strides, or of these others for it. It is padded if that explains their gaps."""
        shape, known = hints(tensor.shape), hints(tensor.stride() if strides is None else strides)
        dense = Packing(tuple(sorted(range(len(shape)), key=lambda axis: (-known[axis], shape[axis] == 1))))
        padded = dense.padded(tensor)
        return padded if not dense.gives(shape, known) and padded.gives(shape, known) else dense

    def padded(self, tensor: Tensor) -> Packing:
        return self._replace(multiple=max(ROW_BYTES // tensor.itemsize, 1))

    def room(self, shape: Sequence[Any]) -> list[Any]:
        """The shape with its padding."""
        sizes = list(shape)
        if self.multiple > 1 and sizes:
            sizes[self.order[-1]] = (sizes[self.order[-1]] + self.multiple - 1) // self.multiple * self.multiple
        return sizes

    def strides(self, shape: Sequence[Any]) -> tuple[Any, ...]:
        sizes, strides, step = self.room(shape), [1] * len(shape), 1
        for axis in reversed(self.order):
            strides[axis], step = step, step * sizes[axis]
        return tuple(strides)

    def gives(self, shape: Sequence[int], strides: Sequence[int]) -> bool:
        return same_places(shape, self.strides(shape), strides)

    def empty(self, like: Tensor, shape: Sequence[Any]) -> Tensor:
        return like.new_empty_strided(shape, self.strides(shape))


def same_places(shape: Sequence[int], one: Sequence[int], other: Sequence[int]) -> bool:
    """Whether the two sets of strides put each element in the same place."""
    return 0 in shape or all(size == 1 or a == b for size, a, b in zip(shape, one, other, strict=True))


def is_packed(tensor: Tensor) -> bool:
    """Whether a packing can give the tensor's strides: it has no overlap, and no gaps but padding."""
    return Packing.of(tensor).gives(hints(tensor.shape), hints(tensor.stride()))


def is_whole_storage(tensor: Tensor) -> bool:
    """Whether the traced tensor has each element of its storage once, at any sizes."""
    fills = statically_known_true(tensor.untyped_storage().nbytes() == tensor.numel() * tensor.itemsize)
    return fills and None not in hints(tensor.shape) and is_packed(tensor)


def packing_of(node: Node) -> Packing | None:
    """What was chosen for a node that Stridewise takes. Without one, it is stored as eager would store it."""
    return node.meta.get("stridewise_packing")


def set_packing(node: Node, packing: Packing | None) -> None:
    node.meta["stridewise_packing"] = packing


def in_order(tensor: Tensor, order: tuple[int, ...]) -> Tensor:
    """The tensor, dense in this order of its axes. Unlike `repack`, it can be traced."""
    return tensor.permute(order).contiguous().permute(inverse(order))


def repack(tensor: Tensor, order: tuple[int, ...], multiple: int) -> Tensor:
    """The tensor in exactly this packing's strides. It is copied only if its elements must move."""
    packing = Packing(order, multiple)
    if packing.gives(tensor.shape, tensor.stride()):
        return reinterpret(tensor, tensor.shape, packing.strides(tensor.shape), 0)
    return packing.empty(tensor, tensor.shape).copy_(tensor)


def with_strides(tensor: Tensor, strides: Sequence[int]) -> Tensor:
    """A new tensor of the present fake mode, at the sizes that this one was traced with."""
    return torch.empty_strided(hints(tensor.shape), strides, dtype=tensor.dtype, device=tensor.device)
