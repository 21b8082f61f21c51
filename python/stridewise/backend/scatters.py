"""Rules for the ops that write at indices from the data.

Each has an in-place form, which `rewrite` uses on a graph's inputs. The other form writes into a copy of its operand.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._graph import Value
from .builder import Builder, Unsupported
from .nodes import INDEXED_WRITES, overloads
from .rules import RULES, rule

# The ops whose result is a storage that they have written into.
SCATTERS = {*INDEXED_WRITES, *overloads("embedding_dense_backward as_strided_scatter")}

# It takes the builder, the destination's dtype, the destination, and the op's other arguments.
Write = Callable[..., None]


def allows_any_order(device: torch.device) -> bool:
    """As PyTorch's kernels do. On the host they go through the indices in order."""
    return device.type == "cuda" and not torch.are_deterministic_algorithms_enabled()


def _in_place(write: Write, build: Builder, out: Tensor, x: Value, *args: Any, **kwargs: Any) -> Value:
    if out.numel():
        write(build, out.dtype, x, *args, **kwargs)
    return x


def _into_a_copy(write: Write, build: Builder, out: Tensor, x: Value, *args: Any, **kwargs: Any) -> Value:
    return _in_place(write, build, out, build.writable(x, out), *args, **kwargs)


def _writes(names: str) -> Callable[[Write], Write]:
    def register(write: Write) -> Write:
        for op in overloads(names):
            RULES[op] = functools.partial(_into_a_copy, write)
            RULES[INDEXED_WRITES[op]] = functools.partial(_in_place, write)
        return write

    return register


def _scatter(op: str, build: Builder, *operands: Value, **keys: Any) -> None:
    build.node(op, *operands, any_order=allows_any_order(build.device) or None, **keys)


@_writes("scatter.src scatter.value")
def _scatter_elements(build: Builder, dtype: torch.dtype, x: Value, dim: int, index: Value, source: Any) -> None:
    if 0 not in index.shape:  # an empty index may have any dtype
        _scatter("scatter_", build, x, index, build.cast(source, dtype), dim=dim)


@_writes("scatter_add.default")
def _add_elements(build: Builder, dtype: torch.dtype, x: Value, dim: int, index: Value, source: Value) -> None:
    if 0 not in index.shape:
        _scatter("scatter_add_", build, x, index, build.cast(source, dtype), dim=dim)


@_writes("index_copy.default index_fill.int_Scalar index_fill.int_Tensor")
def _copy_slices(build: Builder, dtype: torch.dtype, x: Value, dim: int, index: Value, source: Any) -> None:
    rows, source = build.reshape(x, x.shape or [1]), build.cast(source, dtype)
    if source.shape:
        _scatter("index_copy_", build, rows, index, source, dim=dim)
    else:  # index_fill takes negative indices too
        _scatter("index_put_", build, rows, index, source, dim=dim)


@_writes("index_add.default")
def _add_slices(
    build: Builder, dtype: torch.dtype, x: Value, dim: int, index: Value, source: Value, alpha: Any = 1
) -> None:
    source = build.cast(source, dtype)
    if alpha != 1:
        source = build.node("mul", source, build.cast(alpha, dtype))
    _scatter("index_add_", build, build.reshape(x, x.shape or [1]), index, source, dim=dim)


@_writes("index_put.default _unsafe_index_put.default")
def _put(
    build: Builder,
    dtype: torch.dtype,
    x: Value,
    indices: Sequence[Value | None],
    source: Value,
    accumulate: bool = False,
) -> None:
    given = {axis: index for axis, index in enumerate(indices) if index}
    if any(index.dtype in ("bool", "u8") for index in given.values()):
        raise Unsupported("a mask selects a number of elements that depends on the data")
    axes, rest = list(given), [axis for axis in range(len(x.shape)) if axis not in given]
    first = axes[0]
    if axes[-1] - first + 1 != len(axes):  # as in NumPy, the selection then goes first
        x, first = build.node("permute", x, dims=axes + rest), 0
    rank = len(rest) + max(len(index.shape) for index in given.values())
    if len(source.shape) > rank:
        source = build.reshape(source, source.shape[len(source.shape) - rank :])
    source = build.cast(source, dtype)
    _scatter("index_put_", build, x, *given.values(), source, dim=first, accumulate=accumulate or None)


@rule("index_put.default _unsafe_index_put.default")
def _index_put(
    build: Builder, out: Tensor, x: Value, indices: Sequence[Value | None], source: Value, accumulate: bool = False
) -> Value:
    """One value under a mask needs no scatter."""
    *skipped, mask = indices
    if not (mask and mask.dtype == "bool") or any(skipped) or accumulate or any(size != 1 for size in source.shape):
        return _into_a_copy(_put, build, out, x, indices, source, accumulate)
    trailing = [1] * (len(x.shape) - len(skipped) - len(mask.shape))
    value = build.cast(build.reshape(source, []), out.dtype)
    return build.node("where", build.reshape(mask, [*mask.shape, *trailing]), value, x)


@rule("scatter.value")
def _scatter_number(build: Builder, out: Tensor, x: Value, dim: int, index: Value, number: Any) -> Value:
    """One index for each row, as in a one-hot code or the gradient of a loss, is a comparison. That fuses."""
    axis = dim % max(out.dim(), 1)
    if not (out.dim() and out.numel() and index.shape == (*x.shape[:axis], 1, *x.shape[axis + 1 :])):
        return _into_a_copy(_scatter_elements, build, out, x, dim, index, number)
    # Going through a gather reports an index that is out of range. It loads 0, which is no element's number.
    numbers = build.node("arange", start=1, end=x.shape[axis] + 1)
    named = build.reshape(build.node("index_select", numbers, build.node("flatten", index), dim=0), index.shape)
    row = build.reshape(numbers, [x.shape[axis], *[1] * (out.dim() - axis - 1)])
    return build.node("where", build.node("eq", row, named), build.cast(number, out.dtype), x)


@rule("as_strided_scatter")
def _as_strided_scatter(
    build: Builder,
    out: Tensor,
    x: Value,
    source: Value,
    shape: Sequence[int],
    strides: Sequence[int],
    offset: int | None = None,
) -> Value:
    """`support` has seen that x was traced as a whole storage, and `rewrite` that its copy has the traced strides."""
    result = build.writable(x, out)
    view = build.node("as_strided", result, shape=shape, strides=strides, offset=offset)
    build.node("copy_", view, build.cast(source, out.dtype))
    return result
