"""The values of ops on u16, u32 and u64, which PyTorch stores but hardly computes with. NumPy gives them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy
import torch
from torch import Tensor

SIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}
NUMPY_NAMES = {
    "sub": "subtract", "mul": "multiply", "eq": "equal", "ne": "not_equal", "lt": "less", "le": "less_equal",
    "gt": "greater", "ge": "greater_equal", "bitwise_left_shift": "left_shift", "bitwise_right_shift": "right_shift",
}  # fmt: skip


def is_unsigned(operand: Any) -> bool:
    return isinstance(operand, Tensor) and operand.dtype in SIGNED


def as_signed(operand: Any) -> Any:
    return operand.view(SIGNED[operand.dtype]) if is_unsigned(operand) else operand


def unsigned_binary(op: str, operands: list[Any], signed_op: Callable[[str, list[Any]], Tensor]) -> Tensor:
    """The operands are of one dtype, or a number. The same op on signed integers gives the layout."""
    dtype = next(operand.dtype for operand in operands if is_unsigned(operand))
    if any(isinstance(operand, Tensor) and operand.dtype != dtype for operand in operands):
        raise TypeError("PyTorch promotes no unsigned dtype but u8")
    result = signed_op(op, [as_signed(operand) for operand in operands])
    with numpy.errstate(all="ignore"):
        values = getattr(numpy, NUMPY_NAMES.get(op, op))(*(o.numpy() if is_unsigned(o) else o for o in operands))
    result = result if result.dtype == torch.bool else result.view(dtype)
    return result.copy_(torch.from_numpy(numpy.asarray(values)))


def saturate(x: Tensor, dtype: torch.dtype) -> Tensor:
    """Reals as an unsigned dtype."""
    wide, most = x.double().nan_to_num(0).clamp(min=0).numpy(), torch.iinfo(dtype).max
    inside = numpy.where(wide >= most, 0, wide).astype(numpy.uint64)
    return x.to(dtype).copy_(torch.from_numpy(numpy.asarray(numpy.where(wide >= most, numpy.uint64(most), inside))))
