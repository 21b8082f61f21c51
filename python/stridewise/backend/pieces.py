"""Ops that are traced in pieces.

Tracing ends with PyTorch's min-cut, which decides what the forward pass saves and what the backward pass computes
again. It sees only into the ops that it knows to be cheap, and so would save the whole result of any other.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import disable_proxy_modes_tracing
from torch.utils._pytree import tree_leaves

from .builder import DTYPES
from .decompositions import DECOMPOSITIONS
from .foreach import UNROLLINGS
from .nodes import aten, hints, inverse, overloads
from .packing import ROW_BYTES, Packing, same_places
from .variants import LAUNCH_BYTES, has_tensor_cores, misalignment_cost

# Losses and norms, whose results follow from a few statistics and an input that is saved anyway, and the activations
# that stand in the way of that.
_RECOMPUTABLE = overloads("""
    _log_softmax.default _log_softmax_backward_data.default nll_loss_forward.default nll_loss_backward.default
    native_layer_norm.default native_layer_norm_backward.default native_group_norm.default
    native_group_norm_backward.default _native_batch_norm_legit_functional.default native_batch_norm_backward.default
    _fused_rms_norm.default _fused_rms_norm_backward.default
    silu_backward.default mish.default mish_backward.default hardswish.default hardswish_backward.default
    hardtanh_backward.default leaky_relu_backward.default elu_backward.default
""")


def traced_in_pieces(trains: bool, keeps_calls: bool) -> dict[Any, Callable[..., Any]]:
    """AOTAutograd's table of decompositions."""
    recomputable = {op: functools.partial(_in_pieces, op) for op in _RECOMPUTABLE}
    return UNROLLINGS | (recomputable if trains else {}) | ({} if keeps_calls else _BIASES)


def _would_be_fused(*operands: Any) -> bool:
    """In PyTorch the pieces would be slower than the whole."""
    tensors = [leaf for leaf in tree_leaves(operands) if isinstance(leaf, Tensor)]
    return all(
        each.dtype in DTYPES
        and each.layout is torch.strided
        and each.device.type in ("cpu", "cuda")
        and all(hints(each.shape))
        for each in tensors
    )


def _like(result: Tensor | None, eager: Tensor | None) -> Tensor | None:
    """With the dtype and the strides of the whole op's result."""
    if result is None or eager is None:
        return None
    result = result.to(eager.dtype)
    if same_places(hints(eager.shape), hints(result.stride()), hints(eager.stride())):
        return result
    order = Packing.of(eager).order
    return result.permute(order).contiguous().permute(inverse(order))


def _in_pieces(op: Any, *args: Any, **kwargs: Any) -> Any:
    if not _would_be_fused(args):
        return NotImplemented
    with disable_proxy_modes_tracing():
        eager = op(*args, **kwargs)
    results = DECOMPOSITIONS[op](*args, **kwargs)
    return _like(results, eager) if isinstance(eager, Tensor) else tuple(map(_like, results, eager))


# ---- Biases, which the kernel that follows adds for nothing ----


def _convolution(x: Tensor, weight: Tensor, bias: Tensor | None, *settings: Any) -> Any:
    if bias is None or not _would_be_fused(x, weight, bias):
        return NotImplemented
    return aten.convolution.default(x, weight, None, *settings) + bias.reshape(-1, *[1] * (x.dim() - 2))


def _convolution_backward(gradient: Tensor, x: Tensor, weight: Tensor, bias_shape: Any, *rest: Any) -> Any:
    *settings, wanted = rest
    if not wanted[2] or not _would_be_fused(gradient, x, weight):
        return NotImplemented
    of_bias = gradient.sum([0, *range(2, gradient.dim())])
    if not any(wanted[:2]):
        return None, None, of_bias
    of_x, of_weight, _ = aten.convolution_backward.default(gradient, x, weight, None, *settings, [*wanted[:2], False])
    return of_x, of_weight, of_bias


def _biased_product(bias: Tensor, a: Tensor, b: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Any:
    """cuBLAS adds a bias only to rows that have no gaps. So rows that are worth padding get theirs from us."""
    if (beta, alpha) != (1, 1) or not _would_be_fused(bias, a, b) or not has_tensor_cores(aten.addmm.default, a):
        return NotImplemented
    rows, columns = hints((a.shape[0], b.shape[1]))
    copying = 2 * rows * columns * a.itemsize + LAUNCH_BYTES
    if columns * a.itemsize % ROW_BYTES == 0 or misalignment_cost(a, b) <= copying:
        return NotImplemented
    return torch.mm(a, b) + bias


_BIASES: dict[Any, Callable[..., Any]] = {
    aten.convolution.default: _convolution,
    aten.convolution_backward.default: _convolution_backward,
    aten.addmm.default: _biased_product,
}
