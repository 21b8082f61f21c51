"""How eager turns one type into another, where devices and versions disagree.

A graph has one meaning everywhere, so the rules spell out eager's. tests/python/test_numbers.py holds them to it.
"""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import torch
from torch.utils._python_dispatch import _disable_current_modes


def holds(dtype: torch.dtype, number: float) -> bool:
    """Whether the number is in the dtype's range."""
    if dtype.is_floating_point:
        return not torch.finfo(dtype).max < abs(number) < math.inf
    return dtype is torch.bool or torch.iinfo(dtype).min <= number <= torch.iinfo(dtype).max


def keeps_precision(op: str, place: int, device: torch.device, on_host: bool) -> bool:
    """Whether a lone value beside f16 or bf16 tensors reaches the op as f32, and is not rounded to their dtype first.

    A lone value is a number or a tensor of rank 0. "trunc_divide" is `div` with that rounding.
    """
    divides = place == 1 and op in ("div", "trunc_divide", "floor_divide")
    if device.type == "cpu":
        return divides or (place == 1 and op == "mul")
    return on_host and (divides or op in ("add", "sub", "mul"))


def _convert(values: list[float], source: torch.dtype, target: torch.dtype, device: torch.device) -> list[float]:
    with _disable_current_modes():
        return torch.tensor(values, dtype=source, device=device).to(target).tolist()


@functools.cache
def f8e4m3_overflows(device: torch.device) -> bool:
    """Whether what is too large becomes NaN, as on PyTorch 2.11, and not the largest value."""
    return math.isnan(_convert([1e4], torch.float32, torch.float8_e4m3fn, device)[0])


class Truncation(NamedTuple):
    """A real becomes an integer of type `through`, which then wraps. The rest is for what that type cannot hold."""

    through: torch.dtype
    below: int
    above: int
    nan: int


def wrap(number: int, dtype: torch.dtype) -> int:
    limits = torch.iinfo(dtype)
    return (number - limits.min) % (1 << limits.bits) + limits.min


@functools.cache
def truncation(source: torch.dtype, target: torch.dtype, device: torch.device) -> Truncation | None:
    """C leaves this undefined, so it depends on the processor and on PyTorch's compiler. Eager is asked."""
    below, above, nan = map(int, _convert([-math.inf, math.inf, math.nan], source, target, device))
    # Past each type's limits, with low bits that tell wrapping from saturating.
    wanted = [factor * 2.0**bits for bits in (1, 7, 8, 15, 16, 31, 32, 63) for factor in (1.8311, -1.8311)]
    reals = _convert(wanted, source, torch.float64, device)
    integers = _convert(wanted, source, target, device)
    for through in (target, torch.int16, torch.int32, torch.int64):
        due = [wrap(int(real), target) if holds(through, real) else below if real < 0 else above for real in reals]
        if through.itemsize >= target.itemsize and due == integers:
            return Truncation(through, below, above, nan)
    return None
