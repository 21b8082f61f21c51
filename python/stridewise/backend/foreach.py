"""The `_foreach_` ops, traced as one op for each tensor. A region then fuses them, and shares launches among them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from .builder import DTYPES
from .nodes import aten, overloads

_SAME_NAME = """
    abs add atan ceil clamp_max clamp_min copy cos div erf exp expm1 floor lerp log log1p log2 max mul neg pow
    reciprocal round rsqrt sigmoid sign sin sqrt sub tan tanh trunc zero
"""
_ON_ONE_TENSOR: dict[str, Callable[..., Tensor]] = {name: getattr(aten, name) for name in _SAME_NAME.split()} | {
    "maximum": aten.clamp_min,
    "minimum": aten.clamp_max,
    "norm": lambda x, ord=2, dtype=None: aten.linalg_vector_norm(x, ord, dtype=dtype),
    "addcmul": lambda x, a, b, value=1: aten.addcmul(x, a, b, value=value),
    "addcdiv": lambda x, a, b, value=1: aten.addcdiv(x, a, b, value=value),
}
# These take their numbers from a tensor on the host, which tracing cannot read.
_LEFT_WHOLE = overloads("_foreach_addcmul.Tensor _foreach_addcdiv.Tensor")


def _unroll(name: str, *args: Any, **kwargs: Any) -> Any:
    tensors = [leaf for leaf in tree_leaves(args) if isinstance(leaf, Tensor)]
    if any(tensor.dtype not in DTYPES or tensor.layout is not torch.strided for tensor in tensors):
        return NotImplemented  # PyTorch would run the pieces, and more slowly than the whole
    count = next(len(each) for each in args if isinstance(each, list | tuple))
    columns = [each if isinstance(each, list | tuple) else [each] * count for each in args]
    return [_ON_ONE_TENSOR[name](*row, **kwargs) for row in zip(*columns, strict=True)]


UNROLLINGS: dict[Any, Callable[..., Any]] = {
    op: functools.partial(_unroll, name)
    for name in _ON_ONE_TENSOR
    for op in overloads(f"_foreach_{name}")
    if op not in _LEFT_WHOLE
}
