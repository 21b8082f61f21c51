"""ATen nodes to a Stridewise graph.

Each node runs on fake tensors of the real sizes and strides, which tells the dtype and the layout that eager would
give. Its rule then adds the Stridewise nodes. An op without a rule is decomposed, and the ops that this calls come
back here through the dispatcher.
"""

from __future__ import annotations

import contextlib
import dataclasses
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._dispatch.python import enable_python_dispatcher
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.fx import Node, map_arg
from torch.fx.node import map_aggregate
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from .._errors import Error
from .._graph import Graph, Value
from .builder import DTYPES, Builder, Defect, Unsupported
from .conversions import holds
from .decompositions import DECOMPOSITIONS, is_ours
from .layouts import with_eager_layouts
from .nodes import INDEXED_WRITES, aten, hints, is_item, is_view, may_write, operand
from .packing import Packing, packing_of, same_places
from .rules import RULES
from .scatters import SCATTERS
from .sizes import Sizes, spell

# What the graph format may refuse of a right rule: the user's dtypes and numbers, and sizes past its limits.
_BEYOND_THE_FORMAT = re.compile(r"does not take \w+;|cannot mix|outside the range of|no negative exponent")


class Description(NamedTuple):
    dtype: torch.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    device: torch.device
    offset: int = 0

    @staticmethod
    def of(tensor: Tensor, shape: tuple[Any, ...] | None) -> Description:
        """With a symbolic `shape`, the strides only keep their order. A plan is made for the real ones anyway."""
        if not shape or all(isinstance(size, int) for size in shape):
            layout = tuple(tensor.shape), tensor.stride()
            return Description(tensor.dtype, *layout, tensor.device, tensor.storage_offset())
        stored = [size if stride else 1 for size, stride in zip(shape, tensor.stride(), strict=True)]
        dense = Packing(Packing.of(tensor).order).strides(stored)
        strides = tuple(ours if real else 0 for ours, real in zip(dense, tensor.stride(), strict=True))
        return Description(tensor.dtype, shape, strides, tensor.device)


class _Launched(NamedTuple):
    """A number that is passed at launch, and the value that it has for now."""

    value: Value
    now: float


def can_translate(op: Any) -> bool:
    return op in RULES or op in DECOMPOSITIONS


def _listed(results: Any) -> list[Any]:
    return list(results) if isinstance(results, tuple | list) else [results]


def _check_numbers(op: Any, args: Any, kwargs: Any, result: Any) -> None:
    """Eager raises for some numbers that the result's dtype cannot hold, by op and by device. So it gets them all."""
    if not isinstance(result, Tensor):
        return
    for place, argument in enumerate(op._schema.arguments):
        number = args[place] if place < len(args) else kwargs.get(argument.name)
        # The operand of an arithmetic op is only ever rounded or wrapped.
        checked = "number" in str(argument.type) and argument.name not in ("self", "other")
        if checked and isinstance(number, int | float) and not holds(result.dtype, number):
            raise Unsupported(f"{result.dtype} cannot hold {number}, which PyTorch may refuse")


def _blame(error: Exception, ours: bool) -> Exception:
    """PyTorch's own code may refuse its arguments. Ours may only meet a limit of the graph format."""
    if isinstance(error, Error):
        beyond = error.code in ("limit", "overlap") or _BEYOND_THE_FORMAT.search(error.message)
        return (Unsupported if beyond else Defect)(error.message.splitlines()[0])
    text = f"{type(error).__name__}: {error}".splitlines()[0]
    return (Defect if ours else Unsupported)(text)


@contextlib.contextmanager
def _blaming(ours: bool) -> Iterator[None]:
    try:
        yield
    except (Unsupported, Defect):
        raise
    except Exception as error:
        raise _blame(error, ours) from error


class Translation(Builder):
    """A context manager, from which every failure comes out as `Unsupported` or as `Defect`."""

    def __init__(self, device: torch.device, indexes: bool = False, sizes: Sizes | None = None) -> None:
        super().__init__(device, sizes)
        self.indexes = indexes
        self.results: dict[Node, Any] = {}
        self.values: dict[int, tuple[Tensor, Value]] = {}  # by the fake tensor's id, which holding it keeps unique
        self.owners: set[Node] = set()  # those whose value is in `own_strides`, and is no other node's
        self.contexts = contextlib.ExitStack()

    def __enter__(self) -> Translation:
        self.contexts.enter_context(_disable_current_modes())
        self.contexts.enter_context(torch._C._DisableAutocast())
        self.contexts.enter_context(torch.no_grad())
        mode = FakeTensorMode(allow_fallback_kernels=False, shape_env=self.sizes and self.sizes.environment)
        self.contexts.enter_context(with_eager_layouts(mode))
        if self.sizes:  # only PyTorch's shape functions that are written in Python take symbols
            self.contexts.enter_context(enable_python_dispatcher())
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.contexts.close()
        if isinstance(error, Exception) and not isinstance(error, Unsupported | Defect):
            raise _blame(error, ours=True) from error

    def add_input(self, node: Node, given: Any, by_value: bool) -> None:
        self.prefix = name = self.unique(node.name)
        if by_value:
            dtype = "bool" if isinstance(given, bool) else "i64" if isinstance(given, int) else "f64"
            self.results[node] = _Launched(self.graph.input(name, dtype, scalar=True), given)
            return
        if not isinstance(given, Description):
            self.results[node] = given
            return
        dtype = DTYPES[given.dtype]
        if given.device == self.device:
            # The range only serves a replay, whose made-up indices must lie in bounds.
            bounds = (0, 1) if self.indexes and dtype in ("i32", "i64") else None
            offset = given.offset or None
            shape, strides = spell((given.shape, given.strides))
            value = self.graph.input(name, dtype, shape, strides=strides, offset=offset, range=bounds)
            self.input_names.add(name)
        else:
            scalar = self.graph.input(name, dtype, scalar=True)
            value = self.node("cast", scalar, dtype=dtype)
            self.host_scalars[value.name] = scalar
        fake = torch.empty_strided(given.shape, given.strides, dtype=given.dtype, device=given.device)
        self.results[node] = fake
        self.bind(fake, value)

    def give_up(self, node: Node) -> None:
        """Lets a scatter write over this input, which nothing outside the region reads again."""
        fake = self.results[node]
        self.own_strides[self.value_of(fake).name] = spell(fake.stride())
        self.owners.add(node)

    def add_carriers(self) -> None:
        for size in self.sizes.carried if self.sizes else ():
            self.graph.input(self.unique(f"size_{size}"), "bool", [0, size])

    def add_node(self, node: Node, escapes: bool) -> None:
        """A node that escapes is stored, in its packing or else as eager would. Other layouts mean nothing."""
        self.prefix, self.packing, self.spare = node.name, packing_of(node), None
        if node.target in INDEXED_WRITES and node.args[0] in self.owners and len(operand(node).users) == 1:
            self.spare = self.value_of(self.results[operand(node)]).name
        args, kwargs = map_arg((node.args, node.kwargs), self.results.__getitem__)
        if is_item(node):
            result = args[0][args[1]]
        else:
            op = aten.reshape.default if node.target in (aten.view.default, aten._unsafe_view.default) else node.target
            with _blaming(ours=False):
                result = self.apply(op, args, kwargs)
            _check_numbers(op, args, kwargs, result)
        self.results[node] = result
        if is_view(node) or may_write(node) or not isinstance(result, Tensor):
            return
        value = self.value_of(result)
        if self.packing:
            result = self.results[node] = self.packing.empty(result, result.shape)
            self.bind(result, value)
        if node.target in SCATTERS and self.own_strides.get(value.name) == spell(result.stride()):
            self.owners.add(node)  # it is stored already
        elif escapes:
            self.bind(result, self.store(value, result, self.packing))
        elif value.base in self.input_names:
            self.bind(result, self.node("clone", value))  # a later write to the input must not reach it

    def store(self, value: Value, fake: Tensor, packing: Packing | None) -> Value:
        if not packing or packing.multiple == 1:
            return self.node("restride", value, strides=fake.stride())
        # A kernel that writes the padding too saves clearing the whole storage first.
        axis = packing.order[-1]
        widths = [0, 0] * (fake.dim() - 1 - axis) + [0, packing.room(fake.shape)[axis] - fake.shape[axis]]
        padded = self.node("restride", self.node("pad", value, pad=widths), strides=fake.stride())
        return self.node("slice", padded, dim=axis, end=fake.shape[axis])

    def add_output(self, node: Node) -> tuple[Any, ...]:
        """Returns eager's strides."""
        fake = self.results[node]
        value = self.graph[self.value_of(fake).name]
        if not same_places(value.shape, value.strides, hints(fake.stride())):
            raise Unsupported(f"{node.name} has the strides {value.strides}, where eager has {fake.stride()}")
        self.graph.output(value)
        return fake.stride()

    def snapshot(self) -> tuple[Any, ...]:
        return self.graph.to_yaml(), dict(self.results), dict(self.values)

    def restore(self, snapshot: tuple[Any, ...]) -> None:
        text, self.results, self.values = snapshot
        self.graph = Graph.parse(text)

    def bind(self, fake: Tensor, value: Value) -> None:
        self.values[id(fake)] = fake, dataclasses.replace(value, shape=tuple(fake.shape)) if self.sizes else value

    def value_of(self, item: Any) -> Any:
        if isinstance(item, _Launched):
            return item.value
        if not isinstance(item, Tensor):
            return item
        if id(item) not in self.values:
            raise Unsupported("its decomposition makes a constant tensor")
        return self.values[id(item)][1]

    def apply(self, op: Any, args: Any, kwargs: Any) -> Any:
        plain = [item.now if isinstance(item, _Launched) else item for item in args]
        expected = op(*plain, **kwargs)
        with _blaming(ours=op in RULES or is_ours(DECOMPOSITIONS.get(op))):
            made = self.translate(op, expected, args, kwargs)
        with _blaming(ours=True):
            for fake, value in zip(_listed(expected), _listed(made), strict=True):
                if fake is None:
                    continue
                if value is None or (self.graph[value.name] if self.sizes else value).shape != hints(fake.shape):
                    raise Defect(f"the translation of {op} does not have eager's shape")
                self.bind(fake, self.cast(value, fake.dtype))
        return expected

    def translate(self, op: Any, expected: Any, args: Any, kwargs: Any) -> Any:
        if op in RULES:
            operands = [self.value_of(item) if isinstance(item, _Launched) else self.values_in(item) for item in args]
            return RULES[op](self, expected, *operands, **self.values_in(kwargs))
        with _Interception(self):
            parts = DECOMPOSITIONS.get(op, op.decompose)(*args, **kwargs)
        if parts is NotImplemented:
            raise Unsupported(f"it needs {op}, for which Stridewise has no rule")
        return self.values_in(parts)

    def values_in(self, items: Any) -> Any:
        return map_aggregate(items, self.value_of)


class _Interception(TorchDispatchMode):
    def __init__(self, translation: Translation) -> None:
        super().__init__()
        self.translation = translation

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if not any("Tensor" in str(result.type) for result in op._schema.returns):
            return op(*args, **kwargs)
        if op is aten.lift_fresh.default and not isinstance(args[0], FakeTensor) and not args[0].dim():
            with _disable_current_modes():
                number = args[0].item()
            op, args, kwargs = aten.scalar_tensor.default, (number,), {"dtype": args[0].dtype}
        if op._schema.is_mutable:
            return self.update(op, args, kwargs)
        return self.translation.apply(op, args, kwargs)

    def update(self, op: Any, args: Any, kwargs: Any) -> Any:
        """`x.add_(y)` on a temporary of a decomposition: from here on, `x` stands for `x + y`."""
        translation, target = self.translation, args[0]
        packet = getattr(aten, re.sub("_$", "", op.overloadpacket.__name__), None)
        pure = getattr(packet, op._overloadname, op)
        storage = target.untyped_storage()
        if pure is op or any(
            fake is not target and fake.untyped_storage() is storage for fake, _ in translation.values.values()
        ):
            raise Unsupported(f"it needs {op}, for which Stridewise has no rule")
        result = translation.apply(pure, args, kwargs)
        translation.bind(op(*args, **kwargs), translation.cast(translation.value_of(result), target.dtype))
        return target
