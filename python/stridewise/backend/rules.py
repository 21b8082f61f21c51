"""ATen ops that are one Stridewise op, or nearly.

A rule takes the builder, the fake tensor that eager would give, and the op's arguments with values for tensors. Its
result is then cast to eager's dtype.
"""

from __future__ import annotations

import dataclasses
import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node

from .._graph import Value
from .builder import DTYPES, Builder, is_real, is_tensor
from .conversions import keeps_precision
from .nodes import INDEXED_WRITES, aten, is_at_a_position, overloads

Rule = Callable[..., Any]
RULES: dict[Any, Rule] = {}


def rule(names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(overloads(names), function))
        return function

    return register


def _keyed(names: str, op: str, *keys: str) -> None:
    """The arguments after the tensor are the Stridewise op's keys, in this order."""

    @rule(names)
    def direct(build: Builder, out: Tensor, x: Value, *args: Any, **kwargs: Any) -> Value:
        return build.node(op, x, **dict(zip(keys, args, strict=False)), **kwargs)


# ---- Views ----

_keyed("permute", "permute", "dims")
_keyed("unsqueeze", "unsqueeze", "dim")
_keyed("select.int", "select", "dim", "index")
_keyed("unfold", "unfold", "dim", "size", "step")


@rule("view.default _unsafe_view reshape squeeze alias detach prims::view_of prims::squeeze prims::split_dim")
def _reshape(build: Builder, out: Tensor, x: Value, *_: Any) -> Value:
    return build.reshape(x, out.shape)


@rule("expand")
def _expand(build: Builder, out: Tensor, x: Value, *_: Any, implicit: bool = False) -> Value:
    return build.expand(x, out.shape)


@rule("prims::broadcast_in_dim")
def _broadcast(build: Builder, out: Tensor, x: Value, shape: Sequence[int], axes: Sequence[int]) -> Value:
    sizes = dict(zip(axes, x.shape, strict=True))
    return build.expand(build.reshape(x, [sizes.get(axis, 1) for axis in range(len(shape))]), shape)


@rule("transpose.int t")
def _transpose(build: Builder, out: Tensor, x: Value, first: int = 0, second: int = -1) -> Value:
    return (
        x if not x.shape or (first - second) % len(x.shape) == 0 else build.node("transpose", x, dims=[first, second])
    )


@rule("slice.Tensor")
def _slice(
    build: Builder, out: Tensor, x: Value, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1
) -> Value:
    to_the_end = isinstance(end, int) and end >= sys.maxsize
    return build.node(
        "slice", x, dim=dim, start=start, end=None if to_the_end else end, step=None if step == 1 else step
    )


@rule("narrow.default")
def _narrow(build: Builder, out: Tensor, x: Value, dim: int, start: Any, length: int) -> Value:
    if isinstance(start, Value):
        return build.node("slice", x, dim=dim, start=start, size=length)
    start = start + x.shape[dim] if start < 0 else start
    return build.node("slice", x, dim=dim, start=start, end=start + length)


@rule("view.dtype")
def _bitcast(build: Builder, out: Tensor, x: Value, dtype: torch.dtype) -> Value:
    result = build.node("bitcast", x, dtype=DTYPES[dtype])
    if x.base in build.input_names:
        build.input_names.add(result.base)
    return result


@rule("diagonal.default")
def _diagonal(build: Builder, out: Tensor, x: Value, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Value:
    return build.node("diagonal", x, offset=offset, dims=[dim1, dim2])


@rule("split.Tensor split_with_sizes unsafe_split unsafe_split_with_sizes")
def _split(build: Builder, out: Sequence[Tensor], x: Value, sizes: Any, dim: int = 0) -> list[Value]:
    parts, start = [], 0
    for part in out:
        parts.append(build.node("slice", x, dim=dim, start=start, end=start + part.shape[dim]))
        start += part.shape[dim]
    return parts


@rule("unbind.int")
def _unbind(build: Builder, out: Sequence[Tensor], x: Value, dim: int = 0) -> list[Value]:
    return [build.node("select", x, dim=dim, index=index) for index in range(len(out))]


# ---- Copies and writes ----


@rule("clone _to_copy lift_fresh_copy prims::convert_element_type")
def _same_values(build: Builder, out: Tensor, x: Value, *_: Any, **__: Any) -> Value:
    """The dtype and the memory format are those of `out`, which the caller applies."""
    return x


@rule("copy.default")
def _copy(build: Builder, out: Tensor, old: Value, source: Value, non_blocking: bool = False) -> Value:
    return build.expand(build.cast(source, out.dtype), out.shape)


@rule("copy_.default")
def _write(build: Builder, out: Tensor, destination: Value, source: Value, non_blocking: bool = False) -> Value:
    build.node("copy_", destination, build.cast(source, out.dtype))
    return destination


def _scatter(view: Rule, build: Builder, out: Tensor, x: Value, source: Value, *args: Any, **kwargs: Any) -> Value:
    result = build.node("clone", x)
    build.node("copy_", view(build, out, result, *args, **kwargs), build.cast(source, out.dtype))
    return result


rule("diagonal_scatter")(functools.partial(_scatter, _diagonal))


@rule("slice_scatter")
def _slice_scatter(
    build: Builder,
    out: Tensor,
    x: Value,
    source: Value,
    dim: int = 0,
    start: Any = None,
    end: Any = None,
    step: int = 1,
) -> Value:
    if step != 1:
        return _scatter(_slice, build, out, x, source, dim, start, end, step)
    # A join fuses with what reads it, where a write would be stored first.
    size = x.shape[dim]
    start = 0 if start is None else max(start + size, 0) if start < 0 else min(start, size)
    end = start + source.shape[dim]
    parts = [_slice(build, out, x, dim, 0, start)] if start > 0 else []
    parts += [build.cast(source, out.dtype)] if end > start else []
    parts += [_slice(build, out, x, dim, end)] if end < size else []
    return build.node("cat", *parts, dim=dim) if parts else x


@rule("select_scatter")
def _select_scatter(build: Builder, out: Tensor, x: Value, source: Value, dim: int, index: int) -> Value:
    shape = list(source.shape)
    shape.insert(dim % len(x.shape), 1)
    row = dataclasses.replace(build.node("unsqueeze", source, dim=dim), shape=tuple(shape))
    return _slice_scatter(build, out, x, row, dim, index)


# ---- Pointwise ops ----


def _pointwise(op: str, build: Builder, out: Tensor, *operands: Any, **keys: Any) -> Value:
    return build.node(op, *build.promote(operands, out.dtype), **keys)


def _predicate(op: str, build: Builder, out: Tensor, *operands: Any) -> Value:
    if any(map(is_real, operands)) and not any(is_real(each) for each in operands if is_tensor(each)):
        # A real number beside integers has the default dtype, where in a graph it is f32.
        return build.node(op, *build.promote(operands, torch.get_default_dtype()))
    return build.node(op, *operands)


for _name in """neg abs sign reciprocal sqrt rsqrt exp exp2 expm1 log log2 log1p sin cos tan atan tanh sigmoid erf relu
        silu gelu floor ceil round.default trunc bitwise_not remainder fmod pow minimum maximum bitwise_and bitwise_or
        bitwise_xor bitwise_left_shift bitwise_right_shift""".split():
    rule(_name)(functools.partial(_pointwise, _name.partition(".")[0]))
rule("sgn")(functools.partial(_pointwise, "sign"))
rule("__lshift__")(functools.partial(_pointwise, "bitwise_left_shift"))
rule("__rshift__")(functools.partial(_pointwise, "bitwise_right_shift"))
for _name in "eq ne lt le gt ge isnan logical_not logical_and logical_or".split():
    rule(_name)(functools.partial(_predicate, _name))


def _computing(dtype: torch.dtype) -> torch.dtype:
    return torch.float32 if dtype in (torch.float16, torch.bfloat16) else dtype


def _on_host(build: Builder, operand: Any) -> Any:
    """The operand as a number, if it is one or a GPU's kernel would be given it as one. Else None."""
    return build.host_scalars.get(operand.name) if is_tensor(operand) else operand


def _operands(op: str, build: Builder, out: Tensor, a: Any, b: Any) -> list[Any]:
    """In the result's dtype, or both in f32 if eager keeps the precision of one."""
    if not out.is_floating_point():
        return build.promote((a, b), out.dtype)
    operands, widened = [], False
    for place, operand in enumerate((a, b)):
        number = _on_host(build, operand)
        if (number is not None or not operand.shape) and keeps_precision(op, place, build.device, number is not None):
            operands.append(operand if number is None else number)
            widened = True
        elif is_tensor(operand) or _computing(out.dtype) is not out.dtype:
            operands.append(build.cast(operand, out.dtype))
        else:
            operands.append(operand)
    if not any(map(is_tensor, operands)):  # two numbers would make an f32, whatever the result's dtype is
        operands[0] = build.cast(operands[0], _computing(out.dtype))
    return build.promote(operands, _computing(out.dtype) if widened else out.dtype)


def _arithmetic(op: str, build: Builder, out: Tensor, a: Any, b: Any, alpha: Any = 1) -> Value:
    a, b = _operands(op, build, out, a, b)
    if alpha == 1:
        return build.node(op, a, b)
    wide = _computing(out.dtype)
    alpha = build.cast(alpha, out.dtype if build.device.type == "cpu" else wide)
    scaled = build.node("mul", build.cast(b, wide), build.cast(alpha, wide))
    return build.node(op, build.cast(a, wide), scaled)


for _name in ("add", "sub", "mul"):
    rule(_name)(functools.partial(_arithmetic, _name))


@rule("rsub")
def _reverse_subtract(build: Builder, out: Tensor, a: Any, b: Any, alpha: Any = 1) -> Value:
    return _arithmetic("sub", build, out, b, a, alpha)


@rule("floor_divide")
def _floor_divide(build: Builder, out: Tensor, a: Any, b: Any) -> Value:
    a, b = _operands("floor_divide", build, out, a, b)
    if not (build.device.type == "cpu" and is_tensor(b) and b.dtype in ("f16", "bf16")):
        return build.node("floor_divide", a, b)
    # There eager rounds each of its steps to the narrow type, and a graph's floor_divide rounds once.
    node = build.node
    rest = node("fmod", a, b)
    crosses_zero = node("logical_and", rest, node("ne", node("lt", b, 0), node("lt", rest, 0)))
    near = node("sub", node("div", node("sub", a, rest), b), build.cast(crosses_zero, out.dtype))
    floor = node("floor", near)
    nearest = node("where", node("gt", node("sub", near, floor), 0.5), node("add", floor, 1), floor)
    return node("where", node("eq", b, 0), node("div", a, b), nearest)


@rule("div true_divide prims::div")
def _divide(build: Builder, out: Tensor, a: Any, b: Any, rounding_mode: str | None = None) -> Value:
    if rounding_mode == "floor":
        return _floor_divide(build, out, a, b)
    a, b = _operands("trunc_divide" if rounding_mode else "div", build, out, a, b)
    if not out.is_floating_point():
        return build.node("floor_divide", build.node("sub", a, build.node("fmod", a, b)), b)
    if build.device.type == "cuda" and not is_tensor(b):
        # There eager multiplies by the reciprocal of a number.
        wide = _computing(out.dtype)
        inverse = build.node("reciprocal", build.cast(b, wide if rounding_mode else torch.float64))
        quotient = build.node("mul", a, build.cast(inverse, wide))
    else:
        quotient = build.node("div", a, b)
    return build.node("trunc", quotient) if rounding_mode else quotient


@rule("where.self")
def _where(build: Builder, out: Tensor, condition: Value, a: Any, b: Any) -> Value:
    return build.node("where", build.cast(condition, torch.bool), build.cast(a, out.dtype), build.cast(b, out.dtype))


@rule("masked_fill")
def _masked_fill(build: Builder, out: Tensor, x: Value, mask: Value, value: Any) -> Value:
    return _where(build, out, mask, value, x)


@rule("clamp clamp_min")
def _clamp(build: Builder, out: Tensor, x: Value, min: Any = None, max: Any = None) -> Value:
    x = build.cast(x, out.dtype)
    for op, bound in (("maximum", min), ("minimum", max)):
        if bound is not None:
            x = _pointwise(op, build, out, x, bound)
    return x


@rule("clamp_max")
def _clamp_max(build: Builder, out: Tensor, x: Value, max: Any) -> Value:
    return _clamp(build, out, x, max=max)


# ---- Constants ----


def _filled(build: Builder, out: Tensor, value: Any) -> Value:
    if isinstance(value, Value):
        return build.expand(build.cast(value, out.dtype), out.shape)
    return build.node("full", shape=out.shape, value=value, dtype=DTYPES[out.dtype])


rule("zeros zeros_like new_zeros zero _efficientzerotensor")(lambda build, out, *_, **__: _filled(build, out, 0))
rule("empty.memory_format empty_like empty_strided empty_permuted new_empty new_empty_strided")(
    RULES[aten.zero.default]
)
rule("ones ones_like new_ones")(lambda build, out, *_, **__: _filled(build, out, 1))
rule("full full_like new_full fill scalar_tensor")(lambda build, out, *args, **_: _filled(build, out, args[-1]))


@rule("arange")
def _arange(build: Builder, out: Tensor, *bounds: Any, **_: Any) -> Value:
    start, step = bounds[0] if len(bounds) > 1 else 0, bounds[2] if len(bounds) > 2 else 1
    count = out.shape[0]
    if not out.is_floating_point() or (isinstance(start, int) and isinstance(step, int)):
        start, step = (each if isinstance(each, torch.SymInt) else int(each) for each in (start, step))
        return build.node("arange", start=start, end=start + count * step, step=step)
    return build.node("add", build.node("mul", build.node("arange", end=count, dtype="f64"), step), start)


# ---- Moves ----

_keyed("repeat", "repeat", "repeats")
_keyed("pixel_shuffle", "pixel_shuffle", "factor")
_keyed("pixel_unshuffle", "pixel_unshuffle", "factor")
_keyed("tril", "tril", "diagonal")
_keyed("triu", "triu", "diagonal")


@rule("flip")
def _flip(build: Builder, out: Tensor, x: Value, dims: Sequence[int]) -> Value:
    return build.node("flip", x, dims=dims) if dims else x


@rule("roll")
def _roll(build: Builder, out: Tensor, x: Value, shifts: Sequence[int], dims: Sequence[int] = ()) -> Value:
    return build.node("roll", x, shifts=shifts, dims=dims or None)


def _join(op: str, build: Builder, out: Tensor, parts: Sequence[Value], dim: int = 0) -> Value:
    return build.node(op, *build.promote(parts, out.dtype), dim=dim)


rule("cat.default")(functools.partial(_join, "cat"))
rule("stack")(functools.partial(_join, "stack"))


def _pad(mode: str, build: Builder, out: Tensor, x: Value, widths: Sequence[int], value: Any = None) -> Value:
    return build.node("pad", x, pad=widths, mode=mode, value=value) if widths else x


rule("constant_pad_nd")(functools.partial(_pad, "constant"))
rule("reflection_pad1d reflection_pad2d reflection_pad3d")(functools.partial(_pad, "reflect"))
rule("replication_pad1d replication_pad2d replication_pad3d")(functools.partial(_pad, "replicate"))


def _unpad(mode: str, build: Builder, out: Tensor, gradient: Value, x: Value, widths: Sequence[int]) -> Value:
    return build.node("pad_backward", gradient, pad=widths, mode=mode)


for _rank in (1, 2, 3):
    rule(f"reflection_pad{_rank}d_backward")(functools.partial(_unpad, "reflect"))
    rule(f"replication_pad{_rank}d_backward")(functools.partial(_unpad, "replicate"))


@rule("index_select.default")
def _index_select(build: Builder, out: Tensor, x: Value, dim: int, index: Value) -> Value:
    selected = build.node(
        "index_select", build.reshape(x, x.shape or [1]), build.reshape(index, index.shape or [1]), dim=dim
    )
    return build.reshape(selected, out.shape)


@rule("gather.default")
def _gather(build: Builder, out: Tensor, x: Value, dim: int, index: Value, sparse_grad: bool = False) -> Value:
    return build.node("gather", x, index, dim=dim) if out.numel() else _filled(build, out, 0)


# ---- Reductions ----


def _reduce(
    op: str, build: Builder, out: Tensor, x: Value, dim: Sequence[int] | None = None, keepdim: bool = False, **_: Any
) -> Value:
    return build.node(op, build.cast(x, out.dtype), dims=dim or None, keepdim=keepdim)


rule("sum.default sum.dim_IntList")(functools.partial(_reduce, "sum"))
rule("mean.default mean.dim")(functools.partial(_reduce, "mean"))
rule("amax max.default")(functools.partial(_reduce, "amax"))
rule("amin min.default")(functools.partial(_reduce, "amin"))


@rule("prod.default prod.dim_int")
def _product(build: Builder, out: Tensor, x: Value, dim: int | None = None, keepdim: bool = False, **_: Any) -> Value:
    return _reduce("prod", build, out, x, None if dim is None else [dim], keepdim)


def _place(op: str, build: Builder, out: Tensor, x: Value, dim: int | None = None, keepdim: bool = False) -> Value:
    return build.node(op, build.cast(x, torch.uint8) if x.dtype == "bool" else x, dim=dim, keepdim=keepdim)


def _extreme(name: str, build: Builder, out: Sequence[Tensor], x: Value, dim: int, keepdim: bool = False) -> Any:
    return _reduce(f"a{name}", build, out[0], x, [dim], keepdim), _place(f"arg{name}", build, out[1], x, dim, keepdim)


for _name in ("max", "min"):
    rule(f"arg{_name}")(functools.partial(_place, f"arg{_name}"))
    rule(f"{_name}.dim")(functools.partial(_extreme, _name))


@rule("_softmax")
def _softmax(build: Builder, out: Tensor, x: Value, dim: int, half_to_float: bool) -> Value:
    return build.node("softmax", build.cast(x, out.dtype), dim=dim)


@rule("cumsum.default")
def _cumsum(build: Builder, out: Tensor, x: Value, dim: int, **_: Any) -> Value:
    return build.node("cumsum", build.cast(x, out.dtype), dim=dim)


# ---- Pooling ----

_MAX_POOL = ("kernel_size", "stride", "padding", "dilation", "ceil_mode")
_AVG_POOL = ("kernel_size", "stride", "padding", "ceil_mode", "count_include_pad", "divisor_override")


def _window(rank: int, names: Sequence[str], args: Sequence[Any]) -> dict[str, Any]:
    """A graph counts the pooled axes by the kernel's sizes, of which ATen takes one for all."""
    keys = dict(zip(names, args, strict=False))
    kernel = list(keys["kernel_size"])
    return keys | {"kernel_size": kernel * (rank // len(kernel))}


def _max_pool(rank: int, build: Builder, out: Sequence[Tensor], x: Value, *args: Any) -> list[Value]:
    return [build.node(op, x, **_window(rank, _MAX_POOL, args)) for op in ("max_pool", "argmax_pool")]


def _max_pool_backward(rank: int, build: Builder, out: Tensor, gradient: Value, x: Value, *args: Any) -> Value:
    return build.node("max_pool_backward", gradient, args[-1], shape=x.shape, **_window(rank, _MAX_POOL, args))


def _avg_pool(rank: int, build: Builder, out: Tensor, x: Value, *args: Any) -> Value:
    return build.node("avg_pool", x, **_window(rank, _AVG_POOL, args))


def _avg_pool_backward(rank: int, build: Builder, out: Tensor, gradient: Value, x: Value, *args: Any) -> Value:
    return build.node("avg_pool_backward", gradient, shape=x.shape, **_window(rank, _AVG_POOL, args))


for _rank in (2, 3):  # tracing turns one axis into two
    rule(f"max_pool{_rank}d_with_indices")(functools.partial(_max_pool, _rank))
    rule(f"max_pool{_rank}d_with_indices_backward")(functools.partial(_max_pool_backward, _rank))
    rule(f"avg_pool{_rank}d")(functools.partial(_avg_pool, _rank))
    rule(f"avg_pool{_rank}d_backward")(functools.partial(_avg_pool_backward, _rank))


# ---- What callers must know of the rules ----

# The places of the arguments that may be a number passed at launch.
_BY_VALUE = {
    op: places
    for names, places in {
        "add sub rsub mul div true_divide floor_divide remainder fmod eq ne lt le gt ge": (0, 1),
        "clamp clamp_min clamp_max": (1, 2),
        "scalar_tensor": (0,),
        "full full_like fill": (1,),
        "scatter.value index_fill.int_Scalar": (3,),
        "new_full masked_fill": (2,),
    }.items()
    for op in overloads(names)
}

INDEXING = {
    *INDEXED_WRITES,
    *INDEXED_WRITES.values(),
    *overloads("index_select gather index embedding embedding_dense_backward"),
    *overloads("nll_loss_forward nll_loss_backward nll_loss2d_forward nll_loss2d_backward"),
}


def takes_by_value(node: Node, number: Node) -> bool:
    """Whether the node's every use of that symbolic number is one that needs no new kernel for a new value."""
    places = (2,) if is_at_a_position(node) else _BY_VALUE.get(node.target, ())
    others: list[Node] = []
    torch.fx.map_arg(([item for at, item in enumerate(node.args) if at not in places], node.kwargs), others.append)
    return number not in others
