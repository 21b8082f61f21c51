"""Runs a graph file on PyTorch's own tensors through the shared library.

So a full-size result can be checked where it lies, with no copy and no file.
"""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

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


def described(tensors: Sequence[Tensor]) -> ctypes.Array[Described]:
    array = (Described * len(tensors))()
    for slot, t in zip(array, tensors, strict=True):
        sizes = c_int64 * t.dim()
        slot.storage = t.untyped_storage().data_ptr()
        slot.storage_bytes = t.untyped_storage().nbytes()
        slot.device = Device(DEVICE_KINDS[t.device.type], t.device.index or 0)
        slot.layout = Layout(DTYPES.index(t.dtype), t.dim(), sizes(*t.shape), sizes(*t.stride()), t.storage_offset())
    return array


def run_graph(library_path: Path, text: str, inputs: Sequence[Tensor], like: Sequence[Tensor]) -> list[Tensor]:
    """The outputs, each of which must own its storage and have the layout of its peer in `like`."""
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
    graph, plan = c_void_p(), c_void_p()
    try:
        call("sw_graph_parse", source, c_size_t(len(source)), byref(graph))
        call("sw_prepare", graph, given, len(given), None, byref(plan))
        call("sw_launch", plan, given, len(given), taken, len(taken), None)
        call("sw_synchronize", taken[0].device, None)
    finally:
        library.sw_plan_free(plan)
        library.sw_graph_free(graph)
    return outputs
