"""An adapter for each array library. None is imported until one of its arrays arrives."""

from __future__ import annotations

import functools
import math
import numbers
import operator
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from . import _core
from ._errors import Error

HOST = -1  # in place of a GPU's number

# Every library has these names, where it has the type.
DTYPE_NAMES = {
    "bool": "bool", "u8": "uint8", "i8": "int8", "i16": "int16", "i32": "int32", "i64": "int64", "f16": "float16",
    "bf16": "bfloat16", "f32": "float32", "f64": "float64", "f8e4m3": "float8_e4m3fn", "f8e5m2": "float8_e5m2",
    "u16": "uint16", "u32": "uint32", "u64": "uint64",
}  # fmt: skip


class Layout(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int

    @staticmethod
    def flat(dtype: str, count: int) -> Layout:
        return Layout(dtype, (count,), (1,), 0)

    def row_major_strides(self) -> tuple[int, ...]:
        return tuple(math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape)))

    def is_row_major(self) -> bool:
        axes = zip(self.shape, self.strides, self.row_major_strides(), strict=True)
        return all(size == 1 or stride == dense for size, stride, dense in axes)


class Kind(ABC):
    name: str
    mutable = True
    waits = False
    """Whether a call must wait for the GPU, because the library cannot be told of work on a stream."""
    exchange: object = None
    """DLPack's C exchange table, which is faster than `export` and `stream`."""
    export: Callable[[Any], object]
    resizable = False
    """Whether a storage can be freed or shrunk while its arrays live on. Each call then checks it."""

    def suspects(self, array_type: type | None) -> tuple[Callable[[Any], bool], ...]:
        """Tests, each true of an array that DLPack may not describe faithfully."""
        return ()

    def admit(self, array: Any, place: int) -> Any:
        """What stands in for a suspect array."""
        return array

    def stream(self, gpu: int) -> int:
        return 0

    def wait(self, gpu: int) -> None:
        """For the work that is queued on the current stream."""
        _core.synchronize(gpu, self.stream(gpu))

    def storage(self, array: Any) -> tuple[int, int] | None:
        """The address and the bytes of the allocation that holds the array, if known."""
        return None

    def changed(self, array: Any) -> None:  # noqa: B027 (most libraries need not know)
        """Is told that a graph is about to write to the array."""

    def can_allocate(self, layout: Layout, storage: int) -> bool:
        """Whether an array from `allocator` would span this storage."""
        return layout.offset == 0 and layout.is_row_major() and math.prod(layout.shape) == storage

    @abstractmethod
    def allocator(self, layout: Layout, gpu: int) -> Callable[[], Any]: ...

    @abstractmethod
    def view(self, base: Any, layout: Layout) -> Any:
        """The layout's offset counts from the first element of `base`."""

    def missing(self, dtype: str) -> Error:
        return Error(f"an output is of dtype {dtype}, which {self.name} does not provide here", "bad_data")


class NumPy(Kind):
    name = "NumPy"

    def __init__(self) -> None:
        import numpy

        self.numpy = numpy
        # Only DLPack 1 can lend a read-only array.
        versioned = numpy.lib.NumpyVersion(numpy.__version__) >= "2.1.0"
        self.export = operator.methodcaller("__dlpack__", **({"max_version": (1, 0)} if versioned else {}))

    def suspects(self, array_type: type | None) -> tuple[Callable[[Any], bool], ...]:
        # Importing numpy.ma here would take a lock, which another thread's fork would leave taken in the child.
        masked = getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())
        return (self.numpy.ma.is_masked,) if array_type and issubclass(array_type, masked) else ()

    def admit(self, array: Any, place: int) -> Any:
        message = f"input {place} has masked elements, and a graph knows no masks: pass `filled(value)` or `data`"
        raise Error(message, "invalid_argument")

    def storage(self, array: Any) -> tuple[int, int] | None:
        while isinstance(array.base, self.numpy.ndarray):
            array = array.base
        return (array.ctypes.data, array.nbytes) if array.flags.forc else None

    def allocator(self, layout: Layout, gpu: int) -> Callable[[], Any]:
        if gpu != HOST:
            raise Error("NumPy arrays are in host memory, and the function runs on a GPU", "wrong_device")
        if layout.dtype in ("bf16", "f8e4m3", "f8e5m2"):
            raise self.missing(layout.dtype)
        return functools.partial(self.numpy.empty, layout.shape, self.numpy.dtype(DTYPE_NAMES[layout.dtype]))

    def view(self, base: Any, layout: Layout) -> Any:
        as_strided, size = self.numpy.lib.stride_tricks.as_strided, base.itemsize
        first = as_strided(base, (2,), (layout.offset * size,))[1:]
        return as_strided(first, layout.shape, [stride * size for stride in layout.strides])


class Torch(Kind):
    name = "PyTorch"
    resizable = True
    minds_gradients = True

    def __init__(self) -> None:
        import torch

        self.torch = torch
        self.exchange = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
        self.export = torch.utils.dlpack.to_dlpack
        self.forward_ad = torch.autograd.forward_ad

    def suspects(self, array_type: type | None) -> tuple[Callable[[Any], bool], ...]:
        return (self.is_suspect,)

    def is_suspect(self, array: Any) -> bool:
        return (self.minds_gradients and array.requires_grad) or array.is_neg() or self.forward_ad._current_level >= 0

    def admit(self, array: Any, place: int) -> Any:
        if self.forward_ad.unpack_dual(array).tangent is not None:
            message = f"input {place} has a forward-mode tangent, and a graph carries none: pass its primal"
            raise Error(message, "invalid_argument")
        if self.minds_gradients and array.requires_grad and self.torch.is_grad_enabled():
            message = f"input {place} requires grad, and a graph records none: detach it, or use torch.compile"
            raise Error(message, "invalid_argument")
        return array.resolve_neg()

    def stream(self, gpu: int) -> int:
        return self.torch.cuda.current_stream(gpu).cuda_stream

    def wait(self, gpu: int) -> None:
        with self.torch.cuda.device(gpu):
            # Nothing runs during a capture, and a CUDA graph's owner keeps its memory.
            if not self.torch.cuda.is_current_stream_capturing():
                super().wait(gpu)

    def storage(self, array: Any) -> tuple[int, int] | None:
        storage = array.untyped_storage()
        try:
            return storage.data_ptr(), storage.nbytes()
        except RuntimeError:  # a subclass that wraps other tensors has a storage in name only
            return 0, 0

    def changed(self, array: Any) -> None:
        self.torch.autograd.graph.increment_version(array)

    def can_allocate(self, layout: Layout, storage: int) -> bool:
        if 0 in layout.shape:
            return storage == 0 and min(layout.strides) >= 0
        last = sum((size - 1) * stride for size, stride in zip(layout.shape, layout.strides, strict=True))
        return layout.offset == 0 and min(layout.strides, default=0) >= 0 and last + 1 == storage

    def allocator(self, layout: Layout, gpu: int) -> Callable[[], Any]:
        torch = self.torch
        dtype = getattr(torch, DTYPE_NAMES[layout.dtype])
        device = torch.device("cpu") if gpu == HOST else torch.device("cuda", gpu)
        # Inductor's allocators skip the dispatcher. The one for CUDA takes the current GPU, so it serves a lone one.
        direct = getattr(torch._C._dynamo.guards, f"_empty_strided_{device.type}", None)
        if direct and (gpu == HOST or torch.cuda.device_count() == 1):
            if gpu != HOST:
                torch.cuda.init()
            return functools.partial(direct, layout.shape, layout.strides, dtype)
        return functools.partial(torch.empty_strided, layout.shape, layout.strides, dtype=dtype, device=device)

    def view(self, base: Any, layout: Layout) -> Any:
        if layout.strides and min(layout.strides) < 0:
            raise Error(f"an output has the strides {list(layout.strides)}; PyTorch has no negative ones", "bad_data")
        return base.as_strided(layout.shape, layout.strides, base.storage_offset() + layout.offset)


class CuPy(Kind):
    name = "CuPy"

    def __init__(self) -> None:
        import cupy

        self.cupy = cupy
        self.export = operator.methodcaller("__dlpack__", stream=-1)  # no waiting: the launch is on CuPy's stream

    def stream(self, gpu: int) -> int:
        return self.cupy.cuda.get_current_stream(gpu).ptr

    def storage(self, array: Any) -> tuple[int, int] | None:
        base = array if array.base is None else array.base
        return (base.data.ptr, base.nbytes) if base.flags.forc else None

    def allocator(self, layout: Layout, gpu: int) -> Callable[[], Any]:
        if gpu == HOST:
            raise Error("CuPy arrays are on a GPU, and the function runs on the host", "wrong_device")
        try:
            dtype = self.cupy.dtype(DTYPE_NAMES[layout.dtype])
        except TypeError:
            raise self.missing(layout.dtype) from None

        def allocate() -> Any:
            with self.cupy.cuda.Device(gpu):
                return self.cupy.empty(layout.shape, dtype)

        return allocate

    def view(self, base: Any, layout: Layout) -> Any:
        if 0 in layout.shape:
            return self.allocator(layout, base.device.id)()
        strides = [stride * base.itemsize for stride in layout.strides]
        return self.cupy.ndarray(layout.shape, base.dtype, base.data + layout.offset * base.itemsize, strides)


class Jax(Kind):
    name = "JAX"
    mutable = False
    waits = True

    def __init__(self) -> None:
        import jax

        self.jax = jax
        self.export = lambda array: array.block_until_ready().__dlpack__()

    def allocator(self, layout: Layout, gpu: int) -> Callable[[], Any]:
        dtype = self.jax.numpy.dtype(DTYPE_NAMES[layout.dtype])
        if self.jax.dtypes.canonicalize_dtype(dtype) != dtype:
            raise self.missing(layout.dtype)
        if gpu == HOST:
            device = self.jax.local_devices(backend="cpu")[0]
        else:
            device = next(each for each in self.jax.local_devices(backend="gpu") if each.local_hardware_id == gpu)
        # The array is written before anything else has seen it.
        return functools.partial(self.jax.numpy.zeros, layout.shape, dtype, device=device)

    def view(self, base: Any, layout: Layout) -> Any:
        """JAX has no strides, so this is a copy."""
        return _gatherer(base.shape, layout)(base)[0]


@functools.cache
def _gatherer(shape: tuple[int, ...], layout: Layout) -> Callable[[Any], tuple[Any, ...]]:
    from ._graph import Graph

    graph = Graph()
    base = graph.input("base", layout.dtype, shape)
    view = graph.node("as_strided", base, shape=layout.shape, strides=layout.strides, offset=layout.offset)
    graph.output(graph.node("restride", view, strides=layout.row_major_strides()))
    return graph.compile()


@functools.cache
def _instance(kind: Callable[[], Kind]) -> Kind:
    return kind()


_LIBRARIES = (("numpy", "ndarray", NumPy), ("torch", "Tensor", Torch), ("cupy", "ndarray", CuPy), ("jax", "Array", Jax))


def number_type(given: type) -> type | None:
    """Which of Python's numbers this type stands for, if any."""
    if given is bool or ("numpy" in sys.modules and issubclass(given, sys.modules["numpy"].bool_)):
        return bool
    return int if issubclass(given, numbers.Integral) else float if issubclass(given, numbers.Real) else None


def kind_of(array_type: type | None) -> Kind:
    if array_type is None:
        return _instance(NumPy)
    for module, name, kind in _LIBRARIES:
        if module in sys.modules and issubclass(array_type, getattr(sys.modules[module], name)):
            if not hasattr(array_type, "_trace"):  # a tracer of jax.jit has no memory
                return _instance(kind)
    raise TypeError(f"expected a number or an array of NumPy, PyTorch, CuPy or JAX, got {array_type.__name__}")
