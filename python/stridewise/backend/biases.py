"""Takes biases from cuDNN and cuBLAS, where the kernel of ours that follows adds them for nothing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.fx import GraphModule, Node

from .nodes import aten, example, insert_before, readers_of, replace
from .support import would_be_fused
from .translate import can_translate
from .variants import LAUNCH_BYTES, bytes_of, has_tensor_cores, misalignment_cost

# ---- A convolution's, which PyTorch adds in a pass of its own ----


def _convolution(x: Tensor, weight: Tensor, bias: Tensor | None, *settings: Any) -> Any:
    if bias is None or not would_be_fused(x, weight, bias):
        return NotImplemented
    return aten.convolution.default(x, weight, None, *settings) + bias.reshape(-1, *[1] * (x.dim() - 2))


def _convolution_backward(gradient: Tensor, x: Tensor, weight: Tensor, bias_shape: Any, *rest: Any) -> Any:
    *settings, wanted = rest
    if not wanted[2] or not would_be_fused(gradient, x, weight):
        return NotImplemented
    of_bias = gradient.sum([0, *range(2, gradient.dim())])
    if not any(wanted[:2]):
        return None, None, of_bias
    of_x, of_weight, _ = aten.convolution_backward.default(gradient, x, weight, None, *settings, [*wanted[:2], False])
    return of_x, of_weight, of_bias


WITHOUT_BIASES: dict[Any, Callable[..., Any]] = {
    aten.convolution.default: _convolution,
    aten.convolution_backward.default: _convolution_backward,
}


# ---- A product's, which slows cuBLAS's kernel, and rules out padded rows ----


def _is_better_apart(product: Node) -> bool:
    bias, a, b = map(example, product.args)
    if product.kwargs or not would_be_fused(bias, a, b) or not has_tensor_cores(product.target, a):
        return False
    if all(can_translate(reader.target) for reader in readers_of(product)):
        return True
    return misalignment_cost(a, b) > 2 * bytes_of(example(product)) + LAUNCH_BYTES  # the pass that it then takes


def split_biased_products(module: GraphModule) -> None:
    for product in filter(_is_better_apart, module.graph.find_nodes(op="call_function", target=aten.addmm.default)):
        bias, *factors = product.args
        plain = insert_before(product, aten.mm.default, *factors)
        replace(product, insert_before(product, aten.add.Tensor, plain, bias))
    module.recompile()
