"""Runs a graph file on PyTorch's own tensors through the shared library.

So a full-size result can be checked where it lies, with no copy and no file.
"""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

if TYPE_CHECKING:
    from torch_graph import Input

DTYPES = [
    torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.float16,
    torch.bfloat16, torch.float32, torch.float64, torch.float8_e4m3fn, torch.float8_e5m2,
]  # fmt: skip
DEVICE_KINDS = {"cpu": 1, "cuda": 2}


class Device(ctypes.Structure):
    _fields_ = (("kind", c_int), ("index", c_int))


class Layout(ctypes.Structure):
    _fields_ = (
        ("dtype", c_int),
        ("rank", c_int),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("offset", c_int64),
    )


class Described(ctypes.Structure):
    _fields_ = (
        ("storage", c_void_p),
        ("storage_bytes", c_size_t),
        ("device", Device),
        ("layout", Layout),
    )


class PrepareOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("device", Device),
        ("dims", c_void_p),
        ("dim_count", c_int),
        ("share_sizes", c_int),
        ("tune", c_int),
        ("reserved", c_int),
    )


def described(tensors: Sequence[Tensor]) -> ctypes.Array[Described]:
    array = (Described * len(tensors))()
    for slot, t in zip(array, tensors, strict=True):
        sizes = c_int64 * t.dim()
        slot.storage = t.untyped_storage().data_ptr()
        slot.storage_bytes = t.untyped_storage().nbytes()
        slot.device = Device(DEVICE_KINDS[t.device.type], t.device.index or 0)
        slot.layout = Layout(DTYPES.index(t.dtype), t.dim(), sizes(*t.shape), sizes(*t.stride()), t.storage_offset())
    return array


def lay_out(tensor: Described, spec: Input) -> None:
    sizes = c_int64 * len(spec.shape)
    tensor.layout = Layout(tensor.layout.dtype, len(spec.shape), sizes(*spec.shape), sizes(*spec.strides), spec.offset)


def where_it_lies(output: Described, like: Tensor, owners: Sequence[Tensor]) -> Tensor:
    """A launch says which outputs are views of an input or of another output."""
    storage = next(t.untyped_storage() for t in owners if t.untyped_storage().data_ptr() == output.storage)
    strides = output.layout.strides[: like.dim()]
    return like.new_empty(0).set_(storage, output.layout.offset, like.shape, strides)


def run_graph(
    library_path: Path,
    text: str,
    inputs: Sequence[Tensor],
    like: Sequence[Tensor],
    tune: bool = False,
    declared: Sequence[Input] = (),
) -> list[Tensor]:
    """The outputs. Each that owns its storage must have the layout of its peer in `like`.

    Layouts that are `declared` replace the inputs' own, since PyTorch's cannot have negative strides.
    """
    library = ctypes.CDLL(str(library_path.resolve()))
    library.sw_error_message.restype = c_char_p

    def call(name: str, *arguments: Any) -> None:
        error = c_void_p()
        if getattr(library, name)(*arguments, byref(error)) != 0:
            message = library.sw_error_message(error).decode()
            library.sw_error_free(error)
            raise RuntimeError(message)

    # Every bit starts set, so that an element left unwritten cannot pass for a result.
    outputs = [torch.empty_like(t) for t in like]
    for t in outputs:
        t.untyped_storage().fill_(0xFF)
    given, taken, source = described(inputs), described(outputs), text.encode()
    for index, spec in enumerate(declared):
        lay_out(given[index], spec)
    graph, plan = c_void_p(), c_void_p()
    options = PrepareOptions(size=ctypes.sizeof(PrepareOptions), device=taken[0].device, tune=tune)
    try:
        call("sw_graph_parse", source, c_size_t(len(source)), byref(graph))
        call("sw_prepare", graph, given, len(given), byref(options), byref(plan))
        call("sw_launch", plan, given, len(given), taken, len(taken), None)
        call("sw_synchronize", taken[0].device, None)
        return [where_it_lies(output, t, [*inputs, *outputs]) for output, t in zip(taken, like, strict=True)]
    finally:
        library.sw_plan_free(plan)
        library.sw_graph_free(graph)
