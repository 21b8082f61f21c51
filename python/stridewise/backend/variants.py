"""The layouts in which cuDNN and cuBLAS can run a call, and what each costs them.

A cost counts the bytes that a copy could move in the time that is lost. The first variant gives its results the strides
that were traced.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx import Node, map_arg

from .nodes import SYMBOLIC, aten, example, hint, hints, tensors_of
from .packing import ROW_BYTES, Packing, is_packed, with_strides
from .products import Excess, aligned_product

LAUNCH_BYTES = 6_000_000  # as in the C library's model of layouts
_MULTIPLICATIONS_A_BYTE = 100  # that tensor cores do while a copy moves one
_MISALIGNED_SLOWDOWN = 3  # of their arithmetic


class Variant(NamedTuple):
    operands: dict[Node, Packing]
    """An operand that is not listed keeps its traced strides."""
    results: list[Packing]
    cost: int = 0
    target: Callable[..., Any] | None = None
    """What to call in place of the node's op."""


def variants_of(node: Node) -> list[Variant]:
    """Empty for a node whose layouts are not ours to choose."""
    if node.target not in _DESCRIBERS:
        return []
    tensors = [tensor for each in (node, *node.all_input_nodes) for tensor in tensors_of(each)]
    if not all(map(_has_known_elements, tensors)) or not has_tensor_cores(node.target, tensors[0]):
        return []
    return _DESCRIBERS[node.target](node)


def set_variant(node: Node, variant: Variant) -> None:
    node.meta["stridewise_variant"] = variant


def target_of(node: Node) -> Any:
    """What PyTorch is to call for the node."""
    variant = node.meta.get("stridewise_variant")
    return (variant and variant.target) or node.target


def has_tensor_cores(op: Any, tensor: Tensor) -> bool:
    """Only the kernels that use them mind these layouts. The cpu device follows suit, so that it tests the same."""
    if tensor.dtype is torch.float32 and tensor.is_cuda:
        setting = torch.backends.cudnn.conv if "convolution" in op.name() else torch.backends.cuda.matmul
        return setting.fp32_precision == "tf32"
    return tensor.dtype in (torch.float16, torch.bfloat16) and tensor.device.type in ("cpu", "cuda")


def _has_known_elements(tensor: Tensor) -> bool:
    return tensor.layout is torch.strided and all(hints(tensor.shape))


def bytes_of(tensor: Tensor) -> int:
    return math.prod(hints(tensor.shape)) * tensor.itemsize


def _traced(node: Node) -> list[Packing]:
    return [Packing.of(result) for result in tensors_of(node)]


# ---- Convolutions ----


def _results_given(node: Node, operands: dict[Node, Packing]) -> list[Tensor]:
    """PyTorch picks the library and the format by the operands' strides, so it is asked."""

    def stand_in(used: Node) -> Any:
        value = example(used)
        if isinstance(value, SYMBOLIC):
            return hint(value)
        return with_strides(value, operands.get(used, Packing.of(value)).strides(hints(value.shape)))

    with FakeTensorMode(), torch._dispatch.python.enable_python_dispatcher(), torch.no_grad():
        results = node.target(*map_arg(node.args, stand_in))
    return [each for each in (results if isinstance(results, tuple) else [results]) if each is not None]


def _convolution(node: Node) -> list[Variant]:
    """Tensor cores take channels last. Given channels first, cuDNN transposes every operand and result."""
    images = node.args[: 2 if node.target is aten.convolution.default else 3]
    rank = example(images[0]).dim()
    if rank not in (4, 5) or len(set(images)) < len(images):
        return []
    first, last = Packing(tuple(range(rank))), Packing((0, *range(2, rank), 1))

    def telling(tensors: Sequence[Tensor]) -> list[Tensor]:
        """Those that differ between the two formats, as the weights of a 1x1 convolution do not."""
        shaped = [each for each in tensors if each.dim() == rank]
        return [each for each in shaped if not last.gives(hints(each.shape), first.strides(hints(each.shape)))]

    def all_have(packing: Packing, tensors: Sequence[Tensor]) -> bool:
        return all(packing.gives(hints(each.shape), hints(each.stride())) for each in telling(tensors))

    traced, results = tensors_of(node), _results_given(node, dict.fromkeys(images, last))
    moved = telling([*map(example, images), *traced])
    if len(results) != len(traced) or not all_have(last, results) or not moved:
        return []
    if telling(traced) and all_have(last, traced):
        return [Variant(dict.fromkeys(images, last), _traced(node))]
    if not all_have(first, traced) or (not telling(traced) and not all_have(first, moved)):
        return []
    transposes = sum(2 * bytes_of(each) + LAUNCH_BYTES for each in moved)
    first_loses, last_loses = _depthwise_losses(node)
    return [
        Variant(dict.fromkeys(images, first), _traced(node), transposes + first_loses),
        Variant(dict.fromkeys(images, last), [Packing.of(each) for each in results], last_loses),
    ]


def _depthwise_losses(node: Node) -> tuple[int, int]:
    """Depthwise kernels are slow with channels first. With channels last, only f32 gradients of large windows are."""
    is_gradient = node.target is aten.convolution_backward.default
    x, weight = map(example, node.args[1:3] if is_gradient else node.args[:2])
    channels, *window = hints(weight.shape[1:])
    copy = 2 * bytes_of(x) if channels == 1 and hint(x.shape[1]) > 1 else 0
    return 4 * copy, 80 * copy if is_gradient and x.dtype is torch.float32 and math.prod(window) > 9 else 0


# ---- Matrix products ----


def _is_aligned(matrix: Tensor) -> bool:
    steps = [step for size, step in zip(hints(matrix.shape), hints(matrix.stride()), strict=True) if size > 1]
    return all(step == 1 or step * matrix.itemsize % ROW_BYTES == 0 for step in steps)


def misalignment_cost(a: Tensor, b: Tensor) -> int:
    """What `aligned_product` saves on `a @ b`, which takes the longer of its arithmetic and its traffic."""
    (*batch, rows, depth), columns = hints(a.shape), hint(b.shape[-1])
    excess, result = Excess.of(a, b), math.prod(batch) * rows * columns * a.itemsize
    if not any(excess) and _is_aligned(a) and _is_aligned(b):
        return 0
    arithmetic = math.prod(batch) * rows * depth * columns // _MULTIPLICATIONS_A_BYTE
    traffic = bytes_of(a) + bytes_of(b) + result
    moved_again = bytes_of(b), 2 * result, bytes_of(a)
    thin = sum(moved + LAUNCH_BYTES for left, moved in zip(excess, moved_again, strict=True) if left)
    return max(_MISALIGNED_SLOWDOWN * arithmetic - max(arithmetic, traffic) - thin, 0)


def _product(node: Node) -> list[Variant]:
    result, cost = example(node), misalignment_cost(*map(example, node.args))
    if not cost or not is_packed(result):
        return []
    operands = {each: Packing.of(example(each)).padded(result) for each in node.args if not _is_aligned(example(each))}
    rank = result.dim()
    if any(packing.order[-1] < rank - 2 for packing in operands.values()):
        return []  # PyTorch has to copy such an operand, and it chooses how
    padded = Packing(tuple(range(rank))).padded(result)
    return [Variant({}, _traced(node), cost), Variant(operands, [padded], target=aligned_product)]


_DESCRIBERS: dict[Any, Callable[[Node], list[Variant]]] = {
    aten.convolution.default: _convolution,
    aten.convolution_backward.default: _convolution,
    aten.mm.default: _product,
    aten.bmm.default: _product,
}
