"""What the wrapper's calls to PyTorch do to layouts and to memory."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .launches import Auditor, may_write, tensors_in
from .memory import Region, Storage, Tensor, element_bytes
from .source import Unreadable


class Opaque:
    """A value that is not known, such as a library's result before its layout is asserted."""


OPAQUE = Opaque()

ARITHMETIC: dict[str, Callable[..., Any]] = {
    "min": min,
    "max": max,
    "abs": abs,
    "int": int,
    "round": round,
    "float": float,
    "torch.sym_float": float,
    "math.floor": math.floor,
    "math.ceil": math.ceil,
    "math.trunc": math.trunc,
    "math.sqrt": math.sqrt,
}
ONLY_LOOKS = ("assert_alignment",)
RETURNS_ITS_OPERAND = ("copy_if_misaligned", "copy_misaligned_inputs")
OVERWRITES = re.compile(r"(copy|fill|zero|normal|uniform|bernoulli|random|exponential)_")
RESIZES = re.compile(r"(resize\w*|set|as_strided|t|transpose|u?n?squeeze)_")
EXPOSES = re.compile(r"\w+_|view\w*")  # It writes to an operand, or gives a view through which others may.
REDUCTIONS = ("sum", "prod", "amax", "amin")


def _counts(*lists: Any) -> None:
    if not all(isinstance(each, int) and 0 <= each < 2**63 for numbers in lists for each in numbers):
        raise Unreadable


def _contiguous(sizes: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(sizes[axis + 1 :]) for axis in range(len(sizes)))


def _view(tensor: Tensor, sizes: Any, strides: Any, offset: int = 0) -> Tensor:
    _counts(sizes, strides, [tensor.offset + offset])
    view = replace(tensor, sizes=sizes, strides=strides, offset=tensor.offset + offset)
    _counts([view.span])
    return view


def _overwrite(tensor: Tensor) -> Tensor:
    doubt = f"it may have been written through {tensor.name}, a view of an earlier buffer"
    tensor.storage.write(Region.anywhere(doubt) if tensor.is_stale else tensor.elements)
    return tensor


class Library:
    def __init__(self, auditor: Auditor) -> None:
        self.auditor = auditor
        self.storages: list[Storage] = []

    def allocate(self, line: int, sizes: Any, strides: Any, size_of_element: int | None) -> Tensor:
        tensor = _view(Tensor(Storage(0, size_of_element, line), (), (), line), sizes, strides)
        tensor.storage.size = tensor.span
        self.storages.append(tensor.storage)
        return tensor

    def settle(self, name: str, line: int, thing: Any, sizes: Any, strides: Any) -> Tensor | Opaque:
        """What a name stands for after `assert_size_stride`. A tensor from elsewhere is taken to be wholly written."""
        if isinstance(thing, Tensor) and not thing.provisional:
            triples = zip(sizes, strides, thing.strides, strict=True)
            if thing.sizes != sizes or any(size > 1 and asserted != own for size, asserted, own in triples):
                thing.storage.lost = f"the assertion on line {line} fails"
            return thing
        if OPAQUE in (*sizes, *strides):
            return OPAQUE
        known_bytes = thing.storage.element_bytes if isinstance(thing, Tensor) else None
        tensor = replace(self.allocate(line, sizes, strides, known_bytes), name=name)
        tensor.storage.is_foreign = True
        return _overwrite(tensor)

    def item(self, whole: Any, place: Any) -> Any:
        if not isinstance(whole, Tensor):
            return OPAQUE if whole is OPAQUE else whole[place]
        start, stop, _ = place.indices(whole.sizes[0])
        return _view(whole, (max(stop - start, 0), *whole.sizes[1:]), whole.strides, start * whole.strides[0])

    def method(self, name: str, line: int, tensor: Tensor, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        plain = tensor.strides == _contiguous(tensor.sizes)
        match name, [*arguments, *keywords.values()]:
            case "size" | "stride", axis:
                numbers = tensor.sizes if name == "size" else tensor.strides
                return numbers[axis[0]] if axis else numbers
            case "as_strided", [_, _] if not tensor.name:
                return tensor  # An allocation with room for padding, which kernels go on to fill.
            case "view", [*sizes] if plain and math.prod(sizes) == math.prod(tensor.sizes):
                return _view(tensor, tuple(sizes), _contiguous(tuple(sizes)))
            case "to", [str(dtype)] if plain:
                return self._result(name, line, tensor, tensor.sizes, element_bytes(dtype))
            case _, [0] if plain and name in REDUCTIONS:
                return self._result(name, line, tensor, tensor.sizes[1:], tensor.storage.element_bytes)
            case "item" | "clone", []:
                return OPAQUE
        if not name.endswith("_"):
            raise Unreadable
        return self.function(f"aten.{name}", line, [tensor, *arguments], keywords)

    def _result(
        self, name: str, line: int, operand: Tensor, sizes: tuple[int, ...], size_of_element: int | None
    ) -> Tensor:
        self.auditor.operand(name, operand, line, is_read=True)
        return _overwrite(self.allocate(line, sizes, _contiguous(sizes), size_of_element))

    def function(self, name: str, line: int, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        name = name.removeprefix("torch.ops.")
        match name, arguments:
            case _, [sizes, strides, *dtype] if re.fullmatch(r"(torch\.)?empty_strided\w*|rand_strided", name):
                tensor = self.allocate(line, sizes, strides, element_bytes(keywords.get("dtype", dtype and dtype[0])))
                return _overwrite(tensor) if name == "rand_strided" else tensor
            case "reinterpret_tensor", [tensor, *layout]:
                return OPAQUE if tensor is OPAQUE else _view(tensor, *layout)
            case "aten.view.dtype", [Tensor() as tensor, dtype] if element_bytes(dtype) == tensor.storage.element_bytes:
                return tensor
            case _ if name in ARITHMETIC:
                return OPAQUE if OPAQUE in arguments else ARITHMETIC[name](*arguments)
            case _ if name in RETURNS_ITS_OPERAND:
                return arguments[0]
            case _ if name in ONLY_LOOKS:
                return None
        self._library_call(name, line, arguments, keywords)
        return OPAQUE

    def _library_call(self, name: str, line: int, arguments: list[Any], keywords: dict[str, Any]) -> None:
        space, op = (*name.split("."), "")[:2]
        outputs = list(tensors_in(keywords.pop("out", None)))
        operands = list(tensors_in([arguments, list(keywords.values())]))
        # ATen's ops may take an operand for its shape alone, so only products and convolutions are known to read.
        # With a beta of 0, a product ignores its addend.
        for place, tensor in enumerate(operands):
            is_ignored = keywords.get("beta") == 0 and place == 0 and isinstance(arguments[0], Tensor)
            self.auditor.operand(name, tensor, line, is_read=space == "extern_kernels" and not is_ignored)
        for tensor in outputs:
            self.auditor.operand(name, tensor, line, is_read=False)
            _overwrite(tensor)
        if RESIZES.fullmatch(op):
            for tensor in operands[:1]:
                tensor.storage.lost = f"line {line} changes its size or its layout"
        elif space == "aten" and OVERWRITES.fullmatch(op) and isinstance(arguments[0], Tensor):
            _overwrite(arguments[0])
        elif space not in ("aten", "extern_kernels") or EXPOSES.fullmatch(op) or "out" in name.split(".")[-1]:
            may_write(operands, line)
