"""Matrix products whose rows are not a whole number of 16 bytes.

cuBLAS's fast kernels need that of both the stride and the length of a row. The choice of layouts pads the strides.
Here the lengths are cut down to a multiple, and the few elements that are left over get a thin product of their own.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from .nodes import hints
from .packing import ROW_BYTES, Packing


class Excess(NamedTuple):
    """How far each size of `a @ b` is past a multiple, where some matrix's rows have that length."""

    rows: int
    depth: int
    columns: int

    @staticmethod
    def of(a: Tensor, b: Tensor) -> Excess:
        multiple = ROW_BYTES // a.itemsize
        sizes = hints((*a.shape[-2:], b.shape[-1]))
        a_is_transposed, b_is_transposed = (hints(each.stride())[-1] != 1 for each in (a, b))
        are_lengths = a_is_transposed, not a_is_transposed or b_is_transposed, True
        # A size below one multiple would leave nothing for the fast kernel.
        excess = (size % multiple if size > multiple else 0 for size in sizes)
        return Excess(*(each * is_length for each, is_length in zip(excess, are_lengths, strict=True)))


def aligned_product(a: Tensor, b: Tensor) -> Tensor:
    """`a @ b`, with each row of the result padded. The rows of `a` and `b` are padded already."""
    multiply, add_product = (torch.mm, Tensor.addmm_) if a.dim() == 2 else (torch.bmm, Tensor.baddbmm_)
    whole = result = Packing(tuple(range(a.dim()))).padded(a).empty(a, (*a.shape[:-1], b.shape[-1]))
    rows, depth, columns = Excess.of(a, b)
    if columns:
        multiply(a, b[..., -columns:], out=result[..., -columns:])
        b, result = b[..., :-columns], result[..., :-columns]
    if rows:
        multiply(a[..., -rows:, :], b, out=result[..., -rows:, :])
        a, result = a[..., :-rows, :], result[..., :-rows, :]
    if depth:  # the thin part goes first, so that it is the one that is rounded twice
        multiply(a[..., -depth:], b[..., -depth:, :], out=result)
        add_product(result, a[..., :-depth], b[..., :-depth, :])
    else:
        multiply(a, b, out=result)
    return whole
