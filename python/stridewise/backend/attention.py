"""Lets attention run in its fastest kernel.

PyTorch's fused kernels take only operands whose last axis has stride 1. Given any other, it multiplies in f32 and
stores every score. A fused kernel is two or three times faster again without a mask. Models leave out a mask that is
empty or causal once they have looked at it, which they cannot do while they are traced, so that is done here.

A call with dropout is left as it is, since another kernel may draw other random numbers.
"""

from __future__ import annotations

import enum
from typing import Any

import torch
from torch import Tensor
from torch._prims_common import is_contiguous_or_false
from torch._subclasses.fake_tensor import FakeTensor
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from .constants import constant_value
from .nodes import (
    arguments_of,
    aten,
    erase_unused,
    example,
    hints,
    insert_before,
    operand,
    overloads,
    set_argument,
)
from .packing import ROW_BYTES, Packing, in_order

# ---- Strides, in Dynamo's graph, since tracing chooses the kernel ----

_OPERANDS = ("query", "key", "value", "attn_mask")
_RESHAPES = ("transpose", "permute", "reshape", "flatten", "contiguous")  # methods that take any layout


def _traced(node: Any) -> Tensor | None:
    value = node.meta.get("example_value") if isinstance(node, Node) else None
    if not isinstance(value, FakeTensor) or value.layout is not torch.strided or value.is_nested:
        return None
    return None if None in hints((*value.shape, *value.stride())) else value


def _has_strided_rows(node: Any) -> bool:
    value = _traced(node)
    return value is not None and value.dim() > 1 and hints(value.stride())[-1] != 1 and hints(value.shape)[-1] > 1


def _after_reshaping(result: Node) -> Node:
    while len(result.users) == 1:
        user = next(iter(result.users))
        if user.op != "call_method" or user.target not in _RESHAPES or _traced(user) is None:
            break
        result = user
    return result


def _is_written(node: Node) -> bool:
    value = _traced(node)
    return value is not None and not value.is_inference() and value._version > 0


def _give_dense_rows(call: Node) -> None:
    given = dict(zip((*_OPERANDS, "dropout_p"), call.args, strict=False)) | call.kwargs
    strided = dict.fromkeys(given[name] for name in _OPERANDS if _has_strided_rows(given.get(name)))
    # Another kernel's result has other strides. They are put back late, where that often takes no copy.
    result = _after_reshaping(call)
    traced, readers = _traced(result), list(result.users)
    if not strided or given.get("dropout_p") or traced is None:
        return
    # Unlike the slow kernel, a fused one saves its operands and its result, so they must not change.
    if traced.requires_grad and any(map(_is_written, (*call.all_input_nodes, result))):
        return
    with call.graph.inserting_before(call):
        for used in strided:
            call.replace_input_with(used, call.graph.call_method("contiguous", (used,)))
    with call.graph.inserting_after(result):
        restored = call.graph.call_function(in_order, (result, Packing.of(traced).order))
    for reader in readers:
        reader.replace_input_with(result, restored)


def allow_fused_kernels(module: GraphModule) -> None:
    for inner in module.children():  # a checkpointed block, for one
        if isinstance(inner, GraphModule):
            allow_fused_kernels(inner)
    for call in module.graph.find_nodes(op="call_function", target=torch.nn.functional.scaled_dot_product_attention):
        _give_dense_rows(call)
    module.recompile()


# ---- Masks, in an ATen graph ----

_FUSED = overloads("""
    _scaled_dot_product_cudnn_attention _scaled_dot_product_cudnn_attention_backward
    _scaled_dot_product_efficient_attention _scaled_dot_product_efficient_attention_backward
    _scaled_dot_product_flash_attention_for_cpu _scaled_dot_product_flash_attention_for_cpu_backward
""")
_HIDDEN = torch.finfo(torch.float16).min  # what PyTorch adds to a score that cuDNN is to ignore


class _Mask(enum.Enum):
    EMPTY = enum.auto()
    CAUSAL = enum.auto()
    OTHER = enum.auto()


def _kind_of(mask: Tensor) -> _Mask:
    """The mask is what is added to the scores."""
    mask = mask[tuple(slice(1 if stride == 0 else None) for stride in mask.stride()[:-2])]
    if not mask.any():
        return _Mask.EMPTY
    # A mask of one row is broadcast. Where there are more keys than queries, kernels differ on what is causal.
    if mask.dim() < 2 or not mask.shape[-1] == mask.shape[-2] > 1:
        return _Mask.OTHER
    seen = mask.new_ones(mask.shape[-2:], dtype=torch.bool).tril()
    return _Mask.CAUSAL if torch.where(seen, mask == 0, mask <= _HIDDEN).all() else _Mask.OTHER


def drop_constant_masks(module: GraphModule) -> None:
    kinds: dict[Node, _Mask | None] = {}
    for call in [node for node in module.graph.nodes if node.target in _FUSED]:
        given = arguments_of(call)
        name = "attn_bias" if "attn_bias" in given else "attn_mask"
        mask = given.get(name)
        if mask is None or given.get("dropout_p"):
            continue
        if mask not in kinds:
            kinds[mask] = constant_value(mask, _kind_of)
        if kinds[mask] is _Mask.CAUSAL:
            set_argument(call, "is_causal", True)
        if kinds[mask] in (_Mask.EMPTY, _Mask.CAUSAL):
            set_argument(call, name, None)
            erase_unused(mask)
    module.recompile()


# ---- The gradient's strides, in a joint graph ----


def fix_gradient_strides(joint: GraphModule) -> None:
    """Keeps cuDNN from reading a gradient with the strides of another.

    PyTorch 2.11 caches the plan of a backward call by the bytes of its arguments, but leaves out the gradient's
    strides. The changes above can make a call look like one of eager's, which may have had others. So ours always have
    the heads inside, as most do anyway, and a dropout of -0.0 gives them plans of their own.
    """
    backward = aten._scaled_dot_product_cudnn_attention_backward.default
    for call in joint.graph.find_nodes(op="call_function", target=backward):
        if arguments_of(call)["dropout_p"]:
            continue
        set_argument(call, "dropout_p", -0.0)
        by_place = insert_before(call, aten.transpose.int, operand(call), 1, 2)
        if not is_contiguous_or_false(example(by_place)):
            copy = insert_before(call, aten.clone.default, by_place, memory_format=torch.contiguous_format)
            call.update_arg(0, insert_before(call, aten.transpose.int, copy, 1, 2))
        erase_unused(by_place)
    joint.recompile()


# ---- Heads that share their keys and values, in an ATen graph that has no backward pass ----

_VIEWS = (aten.view.default, aten._unsafe_view.default)
_GROUPING = overloads("_scaled_dot_product_cudnn_attention _scaled_dot_product_flash_attention_for_cpu")


def _before_repeating(heads: Node) -> Node | None:
    """The broadcast, of shape [batch, group, repeat, place, feature], that was copied to give these heads."""
    if heads.target not in _VIEWS or operand(heads).target is not aten.clone.default:
        return None
    source = operand(operand(heads))
    broadcast, repeated = example(source), example(heads)
    if broadcast.dim() != 5:
        return None
    *strides, last = broadcast.stride()
    needs = [strides[2] == 0, last == 1, *(broadcast.shape[axis] == repeated.shape[axis] for axis in (0, -2, -1))]
    needs += [each * broadcast.itemsize % ROW_BYTES == 0 for each in (*strides, broadcast.storage_offset())]
    # A broadcast along any other axis is more than the kernels take.
    needs += [(broadcast.shape[axis] == 1) | (strides[axis] > 0) for axis in (0, 1, 3)]
    return source if all(map(statically_known_true, needs)) else None


def group_heads(module: GraphModule) -> None:
    """These kernels take fewer heads of keys than of queries, which spares a copy of the whole cache at each token."""
    for call in [node for node in module.graph.nodes if node.target in _GROUPING]:
        repeated = call.args[1:3]
        sources = list(filter(None, map(_before_repeating, repeated)))
        if len(sources) == 2 and statically_known_true(example(sources[0]).shape[1] == example(sources[1]).shape[1]):
            for place, source in enumerate(sources, 1):
                call.update_arg(place, insert_before(call, aten.select.int, source, 2, 0))
            erase_unused(*repeated)
    module.recompile()
