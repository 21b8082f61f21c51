"""Ops that are traced in pieces.

Tracing ends with PyTorch's min-cut, which decides what the forward pass saves and what the backward pass computes
again. It sees only into the ops that it knows to be cheap, and so would save the whole result of any other.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.fx.experimental.proxy_tensor import disable_proxy_modes_tracing

from .convolutions import CONVOLUTIONS
from .decompositions import DECOMPOSITIONS
from .foreach import UNROLLINGS
from .nodes import hints, overloads
from .packing import Packing, in_order, same_places
from .support import would_be_fused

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
    return UNROLLINGS | (recomputable if trains else {}) | ({} if keeps_calls else CONVOLUTIONS)


def _like(result: Tensor | None, eager: Tensor | None) -> Tensor | None:
    """With the dtype and the strides of the whole op's result."""
    if result is None or eager is None:
        return None
    result = result.to(eager.dtype)
    if same_places(hints(eager.shape), hints(result.stride()), hints(eager.stride())):
        return result
    return in_order(result, Packing.of(eager).order)


def _in_pieces(op: Any, *args: Any, **kwargs: Any) -> Any:
    if not would_be_fused(args):
        return NotImplemented
    with disable_proxy_modes_tracing():
        eager = op(*args, **kwargs)
    results = DECOMPOSITIONS[op](*args, **kwargs)
    return _like(results, eager) if isinstance(eager, Tensor) else tuple(map(_like, results, eager))
