"""ATen ops in terms of other ATen ops: PyTorch's own decompositions where they fuse well, and ours."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._decomp import decomposition_table
from torch._prims_common import ELEMENTWISE_TYPE_PROMOTION_KIND, elementwise_dtypes

from .builder import Unsupported
from .nodes import overloads

# Named one by one, since some of PyTorch's would turn a scan or a product into far more work than its own kernel.
_FROM_PYTORCH = """
    native_layer_norm native_layer_norm_backward native_group_norm_backward
    _fused_rms_norm _fused_rms_norm_backward _native_batch_norm_legit_functional
    _native_batch_norm_legit.no_stats native_batch_norm_backward
    _log_softmax _log_softmax_backward_data _softmax_backward_data _safe_softmax logsumexp linalg_vector_norm
    gelu_backward silu_backward sigmoid_backward tanh_backward native_dropout_backward
    leaky_relu leaky_relu_backward hardtanh hardsigmoid hardsigmoid_backward hardswish
    hardswish_backward elu elu_backward softplus softplus_backward mish mish_backward glu glu_backward
    logical_xor isinf isposinf isneginf nan_to_num
    mse_loss mse_loss_backward nll_loss_forward nll_loss_backward nll_loss2d_forward nll_loss2d_backward
    slice_backward select_backward diagonal_backward
    upsample_nearest1d upsample_nearest2d upsample_nearest3d upsample_nearest2d_backward
    _upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d
"""

Decomposition = Callable[..., Any]
DECOMPOSITIONS: dict[Any, Decomposition] = {
    op: decomposition_table[op] for op in overloads(_FROM_PYTORCH) if op in decomposition_table
}


def is_ours(decomposition: Decomposition | None) -> bool:
    return getattr(decomposition, "__module__", None) == __name__


def _decomposes(names: str) -> Callable[[Decomposition], Decomposition]:
    def register(function: Decomposition) -> Decomposition:
        DECOMPOSITIONS.update(dict.fromkeys(overloads(names), function))
        return function

    return register


# ---- Pointwise ops whose kernels round their operands otherwise than PyTorch's decompositions do ----


def _promoted(decompose: Decomposition, *operands: Any, **keys: Any) -> Tensor:
    """A tensor of rank 0 is rounded to the others' dtype, unless a GPU is given it from the host."""
    tensors = [each for each in operands if isinstance(each, Tensor)]
    dtype = elementwise_dtypes(*tensors, type_promotion_kind=ELEMENTWISE_TYPE_PROMOTION_KIND.DEFAULT)[1]
    on_gpu = any(each.is_cuda for each in tensors)
    rounded = [each.to(dtype) if isinstance(each, Tensor) and each.is_cuda == on_gpu else each for each in operands]
    return decompose(*rounded, **keys)


for _op in overloads("addcmul addcdiv lerp"):
    DECOMPOSITIONS[_op] = functools.partial(_promoted, decomposition_table[_op])


def _widened(x: Tensor) -> Tensor:
    """So that a number that it is compared with is not rounded to f16 or bf16."""
    return x.float() if x.dtype in (torch.float16, torch.bfloat16) else x


@_decomposes("threshold")
def _threshold(x: Tensor, threshold: float, value: float) -> Tensor:
    return x.masked_fill((_widened(x) if x.is_cpu else x) <= threshold, value)


@_decomposes("threshold_backward")
def _threshold_backward(gradient: Tensor, x: Tensor, threshold: float) -> Tensor:
    return torch.where((_widened(x) if x.is_cpu else x) <= threshold, 0, gradient)


@_decomposes("hardtanh_backward")
def _hardtanh_backward(gradient: Tensor, x: Tensor, low: float, high: float) -> Tensor:
    x = _widened(x)
    return torch.where((x <= low) | (x >= high), 0, gradient)


# ---- Reductions ----


_SHORT_ROW = 1 << 14  # elements that a block keeps at hand


def _centred(x: Tensor, axes: list[int], count: int) -> tuple[Tensor, Tensor]:
    """The deviations and the mean, exact for a constant row.

    A plain mean may overflow, and its rounding would pass for a spread.
    """
    if not x.numel() or not x.dim():
        mean = x.mean(axes, keepdim=True)
    elif count <= _SHORT_ROW and min(axis % x.dim() for axis in axes) == x.dim() - len(axes):
        mean = x.mean(axes, keepdim=True).clamp(x.amin(axes, keepdim=True), x.amax(axes, keepdim=True))
    else:
        # Each further reduction would read memory again, so here it is cheaper to count from the row's first element.
        first = x
        for axis in axes:
            first = first.narrow(axis, 0, 1)
        shifted = x - first
        rest = shifted.mean(axes, keepdim=True)
        return shifted - rest, first + rest  # in this form, fusion takes the mean and the variance in one pass
    return x - mean, mean


@_decomposes("var_mean.correction")
def _variance_and_mean(
    x: Tensor, dim: Sequence[int] | None = None, *, correction: float | None = None, keepdim: bool = False
) -> tuple[Tensor, Tensor]:
    """Two passes, which do not cancel as a mean of squares does. The compiler reads the row once."""
    axes = list(dim or range(x.dim()))
    x = x if x.dtype is torch.float64 else x.float()
    count = math.prod(x.shape[axis] for axis in axes) if x.dim() else 1
    centred, mean = _centred(x, axes, count)
    variance = (centred * centred).sum(axes, keepdim) / max(0, count - (1 if correction is None else correction))
    return variance, mean.reshape(variance.shape)


@_decomposes("var.correction")
def _variance(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    # On the host eager accumulates in f64, where the squares of an f32 cannot overflow.
    return _variance_and_mean(x.double() if x.is_cpu else x, *args, **kwargs)[0]


@_decomposes("std.correction")
def _deviation(*args: Any, **kwargs: Any) -> Tensor:
    return _variance(*args, **kwargs).sqrt()


@_decomposes("native_group_norm")
def _group_norm(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, batch: int, channels: int, area: int, groups: int, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    rows = x.reshape(batch, groups, channels // groups, area)  # which is a view of channels-last too
    variance, mean = torch.var_mean(_widened(rows), [2, 3], correction=0, keepdim=True)
    scale = (variance + eps).rsqrt()
    result = ((rows - mean) * scale).reshape(batch, channels, area)
    if weight is not None:
        result = result * weight.unsqueeze(1)
    if bias is not None:
        result = result + bias.unsqueeze(1)
    return result.reshape(x.shape), mean.reshape(batch, groups), scale.reshape(batch, groups)


@_decomposes("_native_batch_norm_legit_no_training")
def _frozen_batch_norm(x: Tensor, *parameters: Any) -> tuple[Tensor, Tensor, Tensor]:
    *tensors, momentum, eps = parameters
    return decomposition_table[torch.ops.aten.native_batch_norm.default](x, *tensors, False, momentum, eps)


@_decomposes("any.default any.dim any.dims")
def _any(x: Tensor, dim: int | Sequence[int] | None = None, keepdim: bool = False) -> Tensor:
    # Unlike in the other reductions, an empty list means no axis.
    return x != 0 if dim in ([], ()) else (x != 0).sum(dim, keepdim) != 0


@_decomposes("all.default all.dim all.dims")
def _all(x: Tensor, dim: int | Sequence[int] | None = None, keepdim: bool = False) -> Tensor:
    return ~_any(x == 0, dim, keepdim)


# ---- Indexing ----


@_decomposes("index.Tensor _unsafe_index")
def _index(x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    """The indexed axes are moved together and merged. A place is out of range wherever one of its indices is."""
    given = {axis: index for axis, index in enumerate(indices) if index is not None}
    if any(index.dtype not in (torch.int32, torch.int64) for index in given.values()):
        raise Unsupported("a mask selects a number of elements that depends on the data")
    axes = list(given)
    rest = [axis for axis in range(x.dim()) if axis not in given]
    # As in NumPy, the selection takes the place of adjacent axes, and else goes first.
    first = axes[0] if axes[-1] - axes[0] + 1 == len(axes) else 0
    order = rest[:first] + axes + rest[first:]
    before, after = [x.shape[axis] for axis in rest[:first]], [x.shape[axis] for axis in rest[first:]]

    wrapped = [torch.where(index < 0, index.long() + x.shape[axis], index) for axis, index in given.items()]
    places = wrapped[0]
    if len(axes) > 1:
        outside = (places < 0) | (places >= x.shape[axes[0]])
        for axis, index in zip(axes[1:], wrapped[1:], strict=True):
            places = places * x.shape[axis] + index
            outside = outside | (index < 0) | (index >= x.shape[axis])
        places = places.masked_fill(outside, -1)
    rows = x.permute(order).reshape(*before, math.prod(x.shape[axis] for axis in axes), *after)
    return rows.index_select(first, places.reshape(-1)).reshape([*before, *places.shape, *after])


@_decomposes("embedding")
def _embedding(weight: Tensor, indices: Tensor, *_: Any) -> Tensor:
    return weight.index_select(0, indices.reshape(-1)).reshape(*indices.shape, weight.shape[1])


@_decomposes("embedding_dense_backward")
def _embedding_backward(gradient: Tensor, indices: Tensor, count: int, padding: int, by_frequency: bool) -> Tensor:
    places = indices.reshape(-1)
    rows = gradient.reshape(places.shape[0], gradient.shape[-1])
    if by_frequency:
        uses = places.new_zeros(count).index_add(0, places, torch.ones_like(places))
        rows = rows / uses.index_select(0, places).unsqueeze(1)
    if padding >= 0:
        rows = rows.masked_fill((places == padding).unsqueeze(1), 0)
    return rows.new_zeros(count, rows.shape[1]).index_add(0, places, rows)
