"""How convolutions are traced.

PyTorch adds a bias in a pass of its own, and the kernel of ours that follows adds it for nothing. Only an image can
have its channels last, so a signal is traced as an image of one row.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from .nodes import aten
from .support import would_be_fused
from .variants import has_tensor_cores


def _is_better_as_image(x: Tensor, groups: int) -> bool:
    return x.dim() == 3 and groups == 1 and has_tensor_cores(aten.convolution.default, x)


def _for_an_image(settings: Sequence[Any]) -> tuple[Any, ...]:
    (stride,), (padding,), (dilation,), transposed, (output_padding,), groups = settings
    return [1, stride], [0, padding], [1, dilation], transposed, [0, output_padding], groups


def _convolution(x: Tensor, weight: Tensor, bias: Tensor | None, *settings: Any) -> Any:
    if not would_be_fused(x, weight, bias):
        return NotImplemented
    if _is_better_as_image(x, settings[-1]):
        images = x.contiguous().unsqueeze(2), weight.unsqueeze(2)  # as in eager
        result = aten.convolution.default(*images, None, *_for_an_image(settings)).squeeze(2)
    elif bias is not None:
        result = aten.convolution.default(x, weight, None, *settings)
    else:
        return NotImplemented
    return result if bias is None else result + bias.reshape(-1, *[1] * (x.dim() - 2))


def _convolution_backward(gradient: Tensor, x: Tensor, weight: Tensor, bias_shape: Any, *rest: Any) -> Any:
    *settings, (*wanted, wants_bias) = rest
    if not would_be_fused(gradient, x, weight) or not (wants_bias or _is_better_as_image(x, settings[-1])):
        return NotImplemented
    of_bias = gradient.sum([0, *range(2, gradient.dim())]) if wants_bias else None
    if not any(wanted):
        return None, None, of_bias
    if not _is_better_as_image(x, settings[-1]):
        found = aten.convolution_backward.default(gradient, x, weight, None, *settings, [*wanted, False])
        return *found[:2], of_bias
    images = [each.unsqueeze(2) for each in (gradient, x.contiguous(), weight)]
    found = aten.convolution_backward.default(*images, None, *_for_an_image(settings), [*wanted, False])
    return *(each.squeeze(2) if is_wanted else None for each, is_wanted in zip(found, wanted, strict=False)), of_bias


CONVOLUTIONS: dict[Any, Callable[..., Any]] = {
    aten.convolution.default: _convolution,
    aten.convolution_backward.default: _convolution_backward,
}
