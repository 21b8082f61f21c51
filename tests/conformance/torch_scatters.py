"""The scatter ops, in place, as PyTorch calls that take the points one after another."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def scatter(x: Tensor, index: Tensor, source: Tensor, dim: int, adds: bool) -> None:
    source = source if source.dim() else source.expand(index.shape)
    (x.scatter_add_ if adds else x.scatter_)(dim, index.long(), source)


def index_copy(x: Tensor, index: Tensor, source: Tensor, dim: int, adds: bool) -> None:
    source = source.expand(x.index_select(dim, index).shape)
    (x.index_add_ if adds else x.index_copy_)(dim, index.long(), source)


def index_put(x: Tensor, *operands: Tensor, dim: int = 0, adds: bool) -> None:
    *given, source = operands
    # PyTorch takes the points in the memory order of its operands.
    indices = [None] * (dim % x.dim()) + [index.contiguous() for index in torch.broadcast_tensors(*given)]
    source = source.expand(torch.ops.aten.index(x, indices).shape).contiguous()
    torch.ops.aten.index_put_(x, indices, source, adds)


WRITERS: dict[str, Callable[..., None]] = {
    "scatter": scatter, "scatter_add": scatter, "index_copy": index_copy, "index_add": index_copy,
    "index_put": index_put,
}  # fmt: skip
SCATTERS = [name + suffix for name in WRITERS for suffix in ("", "_")]


def accumulates(op: str, keys: dict[str, Any]) -> bool:
    return op in SCATTERS and ("_add" in op or keys.get("accumulate", False))


def run_scatter(op: str, operands: list[Any], keys: dict[str, Any]) -> Tensor:
    """A total of reals is rounded once."""
    x, *indices, source = operands
    adds = accumulates(op, keys)
    working = torch.float64 if adds and x.is_floating_point() else x.dtype
    source = torch.as_tensor(source, dtype=x.dtype).to(working, copy=True)
    result = x.to(working, copy=True, memory_format=torch.contiguous_format)
    WRITERS[op.rstrip("_")](result, *indices, source, dim=keys.get("dim", 0), adds=adds)
    return x.copy_(result) if op.endswith("_") else result.to(x.dtype)
