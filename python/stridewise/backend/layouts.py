"""Fake tensors with eager's strides.

PyTorch works out most fake results by running a decomposition, whose strides need not be those of the op's real
kernel. Tracing decides from them whether `contiguous` and `reshape` copy, and a region stores its results in them, so
both get the corrections here. tests/python/test_strides.py holds them against the real kernels.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._prims_common import compute_elementwise_output_strides, is_contiguous_or_false, suggest_memory_format
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.fx import GraphModule
from torch.fx.experimental.symbolic_shapes import has_free_unbacked_symbols

from .nodes import overloads

# From the fake result and the op's arguments to the result in its real layout. Of several results, it is the first.
Correction = Callable[..., Tensor]
_CORRECTIONS: dict[Any, dict[str, Correction]] = {}  # by op, then by type of device


def with_eager_layouts(mode: FakeTensorMode) -> FakeTensorMode:
    """Changes the mode itself. A subclass would not do, since ops with subgraphs find their rules by its exact type."""
    mode.dispatch = functools.partial(_dispatch, mode)
    return mode


def _dispatch(mode: FakeTensorMode, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
    results = type(mode).dispatch(mode, op, types, args, kwargs or {})
    if op not in _CORRECTIONS:
        return results
    first, *rest = results if isinstance(results, tuple) else (results,)
    correct = _CORRECTIONS[op].get(first.device.type) if isinstance(first, Tensor) else None
    # Sizes that depend on the data stay with PyTorch, and cannot be compared.
    if not correct or first.layout is not torch.strided or has_free_unbacked_symbols(first):
        return results
    with mode:
        first = correct(first, *args)
        # Statistics and the gradients of parameters are row-major.
        return (first, *map(_row_major, rest)) if isinstance(results, tuple) else first


def _corrects(names: str, devices: str = "cpu cuda") -> Callable[[Correction], Correction]:
    def register(function: Correction) -> Correction:
        for op in overloads(names):
            _CORRECTIONS.setdefault(op, {}).update(dict.fromkeys(devices.split(), function))
        return function

    return register


def _in_format(result: Tensor, memory_format: torch.memory_format) -> Tensor:
    return torch.empty_like(result, memory_format=memory_format)


@_corrects("""
    pow.Scalar glu_backward mse_loss_backward nll_loss2d_forward _log_softmax_backward_data native_layer_norm_backward
    reflection_pad1d_backward replication_pad1d_backward
""")
@_corrects("pixel_unshuffle _fused_rms_norm_backward reflection_pad2d_backward reflection_pad3d_backward", "cuda")
@_corrects("replication_pad2d_backward replication_pad3d_backward", "cuda")
def _row_major(result: Any, *_: Any) -> Any:
    return None if result is None else _in_format(result, torch.contiguous_format)


@_corrects("""
    floor_divide div.Tensor_mode div.Scalar_mode logical_and logical_or logical_xor
    elu_backward hardsigmoid_backward hardswish_backward hardtanh_backward softplus_backward
""")
def _pointwise(result: Tensor, *arguments: Any) -> Tensor:
    operands = [each.expand(result.shape) for each in arguments if isinstance(each, Tensor)]
    return result.new_empty_strided(result.shape, compute_elementwise_output_strides(*operands))


@_corrects("reflection_pad2d reflection_pad3d replication_pad2d replication_pad3d", "cpu")
def _pad(result: Tensor, x: Tensor, widths: Sequence[int]) -> Tensor:
    return _in_format(result, suggest_memory_format(x))


@_corrects("reflection_pad2d_backward reflection_pad3d_backward", "cpu")
@_corrects("replication_pad2d_backward replication_pad3d_backward", "cpu")
def _pad_backward(result: Tensor, gradient: Tensor, x: Tensor, widths: Sequence[int]) -> Tensor:
    return _pad(result, x, widths)


@_corrects("roll", "cpu")
def _roll(result: Tensor, x: Tensor, shifts: Sequence[int], dims: Sequence[int] = ()) -> Tensor:
    """A join of two slices for each axis."""
    for shift, dim in zip(shifts, dims if x.dim() and x.numel() else (), strict=False):
        start = -shift % x.shape[dim]
        result = x = torch.cat([x.narrow(dim, start, x.shape[dim] - start), x.narrow(dim, 0, start)], dim)
    return result


def _channels_last(tensor: Tensor) -> torch.memory_format | None:
    """The channels-last format in which it is dense, if there is one."""
    memory_format = {4: torch.channels_last, 5: torch.channels_last_3d}.get(tensor.dim())
    return memory_format if memory_format and tensor.is_contiguous(memory_format=memory_format) else None


def _norm_format(*tensors: Tensor) -> torch.memory_format:
    """The format that they all are dense in, or else the one that the last is nearest to."""
    formats = {torch.contiguous_format if each.is_contiguous() else _channels_last(each) for each in tensors}
    return (len(formats) == 1 and formats.pop()) or suggest_memory_format(tensors[-1])


_BATCH_NORMS = """
    native_batch_norm _native_batch_norm_legit.default _native_batch_norm_legit.no_stats
    _native_batch_norm_legit_functional _native_batch_norm_legit_no_training
"""
_corrects(_BATCH_NORMS, "cpu")(lambda result, x, *_: _in_format(result, _norm_format(x)))
_corrects("native_batch_norm_backward", "cpu")(lambda result, grad, x, *_: _in_format(result, _norm_format(grad, x)))


@_corrects("native_batch_norm_backward", "cuda")
def _batch_norm_backward(result: Tensor, grad: Tensor, x: Tensor, *rest: Any) -> Tensor:
    training = rest[5]
    return _in_format(result, suggest_memory_format(x)) if training and _channels_last(x) else _row_major(result)


@_corrects("index.Tensor _unsafe_index")
def _index(result: Tensor, x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    """A pointwise op on the indices, and on x with stride 0 where they select."""
    given = {axis: index for axis, index in enumerate(indices) if index is not None}
    if any(index.dtype in (torch.bool, torch.uint8) for index in given.values()):
        return result
    axes, kept = list(given), [stride for axis, stride in enumerate(x.stride()) if axis not in given]
    first = axes[0] if axes[-1] - axes[0] + 1 == len(axes) else 0
    end = first + result.dim() - len(kept)
    selected = result.new_empty_strided(result.shape, [*kept[:first], *[0] * (end - first), *kept[first:]])
    spread = [index.expand(result.shape[first:end]) for index in given.values()]
    if x.is_cuda and any(index.stride() != spread[0].stride() for index in spread):
        spread = [index.contiguous() for index in spread]
    shape = [*[1] * first, *result.shape[first:end], *[1] * (result.dim() - end)]
    return _pointwise(result, selected, *(index.reshape(shape) for index in spread))


# ---- Calls that tracing replaces before a fake tensor is asked ----

# Tracing puts the op that makes a new, row-major tensor in place of each of these.
_IN_PLACE = "masked_fill_ masked_scatter_ index_copy_ index_add_ scatter_ scatter_add_ tril_ triu_ cumsum_".split()


def _update(method: str, target: Tensor, /, *args: Any, **kwargs: Any) -> Tensor:
    return target.copy_(getattr(target, method.removesuffix("_"))(*args, **kwargs))


def _interpolate(
    input: Tensor, size: Any = None, scale_factor: Any = None, mode: str = "nearest", *args: Any, **kwargs: Any
) -> Tensor:
    """It is traced as indexing, whose layout is put right only for images."""
    result = torch.nn.functional.interpolate(input, size, scale_factor, mode, *args, **kwargs)
    if input.dim() == 4 or not mode.startswith("nearest"):
        return result
    return result.contiguous(memory_format=suggest_memory_format(input))


def keep_layouts(module: GraphModule) -> None:
    """Rewrites such calls in Dynamo's graph, so that their results keep eager's strides."""
    examples = {node: node.meta.get("example_value") for node in module.graph.nodes}
    strided = {
        node: each for node, each in examples.items() if isinstance(each, FakeTensor) and each.layout is torch.strided
    }
    # An input keeps its layout whatever is written to it.
    given = {id(each.untyped_storage()) for node, each in strided.items() if node.op == "placeholder"}
    for node, example in strided.items():
        if node.target is torch.nn.functional.interpolate:
            node.target = _interpolate
        elif node.op == "call_method" and node.target in _IN_PLACE and id(example.untyped_storage()) not in given:
            if not is_contiguous_or_false(example):
                node.op, node.target, node.args = "call_function", _update, (node.target, *node.args)
    module.recompile()
