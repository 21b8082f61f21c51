"""A Stridewise graph under construction, in PyTorch's terms."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import torch

from .._arrays import DTYPE_NAMES
from .._graph import Graph, Value
from .conversions import f8e4m3_overflows, truncation, wrap
from .packing import Packing
from .sizes import UNKNOWN, Sizes, spell

DTYPES = {getattr(torch, name): ours for ours, name in DTYPE_NAMES.items()}
_TORCH_DTYPES = {ours: theirs for theirs, ours in DTYPES.items()}

_LAST_TO_ROUND_INTO_F8E4M3 = 464  # half a step past its largest value


class Unsupported(Exception):
    """Its text is the reason that a report gives."""


class Defect(Exception):
    """A rule has failed in a way that it did not foresee. That is a bug in Stridewise, and never a mere lack."""

    def __str__(self) -> str:
        return f"a bug in Stridewise, which we ask you to report: {self.args[0]}"


class Builder:
    """A graph whose nodes are named after the ATen node that they come from."""

    def __init__(self, device: torch.device, sizes: Sizes | None) -> None:
        """With `sizes`, a shape or a number may be symbolic."""
        self.device, self.sizes = device, sizes
        self.graph = Graph(**(sizes.values if sizes else {}))
        self.prefix = ""
        self.names = {"true", "false", "null", "None", *(sizes.values if sizes else ())}
        self.host_scalars: dict[str, Value] = {}  # a host tensor of rank 0 in a GPU's region, as a number
        self.input_names: set[str] = set()  # the bases that a write to an input changes
        self.own_strides: dict[str, Any] = {}  # of each value that is a whole storage, which the region may write
        # Of the ATen node that is being added: how it will be stored, and an operand that nothing else reads.
        self.packing: Packing | None = None
        self.spare: str | None = None

    def unique(self, stem: str) -> str:
        name, number = stem, 1
        while name in self.names:
            number += 1
            name = f"{stem}_{number}"
        self.names.add(name)
        return name

    def node(self, op: str, *operands: Any, **keys: Any) -> Value:
        stem = self.prefix if self.prefix.startswith(op) and self.prefix not in self.names else f"{self.prefix}_{op}"
        if not self.sizes:
            return self.graph.node(op, *operands, name=self.unique(stem), **keys)
        value = self.graph.node(op, *spell(operands), name=self.unique(stem), **spell(keys))
        return dataclasses.replace(value, shape=(UNKNOWN,) * len(value.shape))

    def cast(self, value: Any, dtype: torch.dtype) -> Value:
        """As eager converts on this device, which for values out of range is not as a graph's `cast` does."""
        if dtype not in DTYPES:
            raise Unsupported(f"Stridewise has no {dtype}")
        if is_tensor(value) and value.dtype == DTYPES[dtype]:
            return value
        if is_tensor(value) and is_real(value) and not dtype.is_floating_point and dtype is not torch.bool:
            return self.truncate(value, dtype)
        if isinstance(value, Value) and dtype is torch.float8_e4m3fn and f8e4m3_overflows(self.device):
            value = self.cast(value, torch.float32)
            overflows = self.node("gt", self.node("abs", value), _LAST_TO_ROUND_INTO_F8E4M3)
            value = self.node("where", overflows, math.nan, value)
        return self.node("cast", value, dtype=DTYPES[dtype])

    def truncate(self, value: Value, dtype: torch.dtype) -> Value:
        """A graph's `cast` saturates and takes NaN to 0. The cases in which eager does not are chosen afterwards."""
        eager = truncation(_TORCH_DTYPES[value.dtype], dtype, self.device)
        if not eager:
            raise Unsupported(f"Stridewise cannot convert to {dtype} as PyTorch does on {self.device}")
        value = value if value.dtype == "f64" else self.cast(value, torch.float32)
        result = self.cast(self.node("cast", value, dtype=DTYPES[eager.through]), dtype)
        limits = torch.iinfo(eager.through)
        for test, due, saturated in (
            (("lt", value, float(limits.min)), eager.below, limits.min),
            (("ge", value, float(limits.max + 1)), eager.above, limits.max),
            (("isnan", value), eager.nan, 0),
        ):
            if due != wrap(saturated, dtype):
                result = self.node("where", self.node(*test), due, result)
        return result

    def promote(self, operands: Sequence[Any], dtype: torch.dtype) -> list[Any]:
        """Numbers stay numbers."""
        return [self.cast(operand, dtype) if is_tensor(operand) else operand for operand in operands]

    def writable(self, value: Value, result: torch.Tensor) -> Value:
        """The same elements in a storage that an op may write, laid out as its `result` will be stored."""
        packing = self.packing
        applies = packing and packing.multiple == 1 and len(packing.order) == result.dim()
        strides = spell(packing.strides(result.shape) if packing and applies else result.stride())
        if value.name == self.spare and self.own_strides.get(value.name) == strides:
            return value
        copy = self.node("restride", value, strides=strides)
        self.own_strides[copy.name] = strides
        return dataclasses.replace(copy, shape=value.shape)

    def has_shape(self, value: Value, shape: Sequence[int]) -> bool:
        """Symbolic sizes are not compared, since that would tie the translation to the answer."""
        return all(isinstance(size, int) for size in (*value.shape, *shape)) and value.shape == tuple(shape)

    def reshape(self, value: Value, shape: Sequence[int]) -> Value:
        return value if self.has_shape(value, shape) else self.node("reshape", value, shape=shape)

    def expand(self, value: Value, shape: Sequence[int]) -> Value:
        return value if self.has_shape(value, shape) else self.node("expand", value, shape=shape)


def is_tensor(operand: Any) -> bool:
    return isinstance(operand, Value) and not operand.scalar


def is_real(operand: Any) -> bool:
    return _TORCH_DTYPES[operand.dtype].is_floating_point if isinstance(operand, Value) else isinstance(operand, float)
