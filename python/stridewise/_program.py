"""A compiled graph that is loaded nowhere. The classes mirror the structs of `stridewise.h`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, overload

from . import _core
from ._errors import Error
from ._function import Function, device_of

_TextFormat = Literal["cuda", "ptx", "graph", "body", "schedule", "nest", "code"]
_FORMATS = ("cuda", "ptx", "cubin", "graph", "body", "schedule", "nest", "code")  # as sw_format
_WHOLE_PROGRAM = -1


@dataclass(frozen=True)
class Argument:
    """An input or an output."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    storage_bytes: int
    view_of_input: int | None
    view_of_output: int | None
    written: bool
    scalar: bool
    positions: int = 0
    """If not 0, this scalar is a position, which must be at least 0 and below this number."""


@dataclass(frozen=True)
class Buffer:
    """`size` bytes that start `offset` into an argument's storage or, if both of those are None, the workspace."""

    name: str
    input: int | None
    output: int | None
    offset: int
    size: int
    phase: int
    """The proof assumes that it starts this many bytes past a multiple of `alignment`."""
    alignment: int
    written: bool


@dataclass(frozen=True)
class Parameter:
    """What a launch passes, by `kind`.

    pointer: `offset` bytes into buffer `index`. real, integer: scalar input `index`, as a double or an int64.
    status: a pointer to an int that records a bad index. bytes: `value`.
    """

    kind: str
    index: int
    offset: int
    value: bytes | None


@dataclass(frozen=True)
class Product:
    """C = op(A) op(B), column-major, as cublasGemmStridedBatchedEx takes it."""

    dtype: str
    transpose_a: bool
    transpose_b: bool
    batch: int
    m: int
    n: int
    k: int
    leading: tuple[int, int, int]
    batch_strides: tuple[int, int, int]


@dataclass(frozen=True)
class Proof:
    name: str
    claim: str
    obligations: int


@dataclass(frozen=True)
class Cost:
    """The reals are the cost model's predictions, and are 0 for a step that is not a kernel."""

    bytes_read: int
    bytes_written: int
    sectors_needed: float
    sectors_touched: float
    bank_conflict_ways: float
    instructions_per_element: float
    microseconds: float


@dataclass(frozen=True)
class Step:
    """A "kernel", a "product" for cuBLAS, or a "clear" of a buffer."""

    kind: str
    name: str
    parameters: tuple[Parameter, ...]
    product: Product | None
    module: int
    blocks: int
    threads: int
    dynamic_shared_bytes: int
    starts_early: bool
    shared_bytes: int
    index_bits: int
    proofs: tuple[Proof, ...]
    values: tuple[str, ...]
    schedules: tuple[str, ...]
    accesses: tuple[str, ...]
    cost: Cost


@dataclass(frozen=True)
class Fate:
    """What became of an input or a node: "input", "view", "write", "fused", "stored" or "unused"."""

    name: str
    role: str
    reason: str
    bad_index: int
    """What a status parameter gets if this node meets a bad index; 0 if it cannot."""


def _places(fields: dict[str, Any], *keys: str) -> dict[str, Any]:
    """Where C has -1 for no place, Python has None, which indexes nothing."""
    return fields | {key: None for key in keys if fields[key] < 0}


def _argument(fields: dict[str, Any]) -> Argument:
    layout = dict(zip(("dtype", "shape", "strides", "offset"), fields.pop("layout"), strict=True))
    return Argument(**_places(fields | layout, "view_of_input", "view_of_output"))


def _step(fields: dict[str, Any], names: list[str]) -> Step:
    parts: dict[str, Any] = {
        "parameters": tuple(Parameter(**each) for each in fields["parameters"]),
        "product": fields["product"] and Product(**fields["product"]),
        "proofs": tuple(Proof(**each) for each in fields["proofs"]),
        "values": tuple(names[handle] for handle in fields["values"]),
        "cost": Cost(**fields["cost"]),
    }
    return Step(**fields | parts)


class Program:
    """A graph that is fused and proved, from `Graph.program`. To run it, run its steps in order on one stream."""

    __module__ = "stridewise"

    def __init__(self, graph: _core.Graph, target: str, dims: Mapping[str, int], share_sizes: bool, tune: bool) -> None:
        self._device = target if target == "cpu" or target.startswith("cuda") else None
        options = tuple(dims.items()), device_of(self._device), share_sizes, tune, 0
        self._graph, self._program = graph, _core.Program(graph, None if self._device else target, options)
        parts = self._program.describe()
        self.target: str = parts["target"]
        self.architecture: int = parts["architecture"]
        self.inputs = tuple(map(_argument, parts["inputs"]))
        self.outputs = tuple(map(_argument, parts["outputs"]))
        self.buffers = tuple(Buffer(**_places(each, "input", "output")) for each in parts["buffers"])
        self.workspace_bytes: int = parts["workspace_bytes"]
        self.fates = {each["name"]: Fate(**each) for each in parts["fates"]}
        names = list(self.fates)
        self.steps = tuple(_step(each, names) for each in parts["steps"])
        self.schedule: str = parts["schedule"]
        self.retries: tuple[tuple[str, str], ...] = parts["retries"]
        self.needed_bytes: float = parts["needed_bytes"]
        self.moved_bytes: float = parts["moved_bytes"]
        self.eager_bytes: float = parts["eager_bytes"]

    def __repr__(self) -> str:
        return f"<stridewise.Program for {self.target}: {', '.join(step.name for step in self.steps)}>"

    @overload
    def emit(self, format: _TextFormat = ..., step: int | None = ...) -> str: ...
    @overload
    def emit(self, format: Literal["cubin"], step: int | None = ...) -> bytes: ...

    def emit(self, format: str = "cuda", step: int | None = None) -> str | bytes:
        """The code, or one of the compiler's levels. Of a step, the code is that of its kernel's whole module."""
        if format not in _FORMATS:
            raise Error(f"expected one of the formats {', '.join(_FORMATS)}, got {format!r}", "invalid_argument")
        if step is not None and step < 0:
            raise Error(f"there is no step {step}: they count from 0", "invalid_argument")
        emitted = self._program.emit(_WHOLE_PROGRAM if step is None else step, _FORMATS.index(format))
        return emitted if format == "cubin" else emitted.decode()

    def load(self, device: str | None = None) -> Function:
        """A callable that launches this very program, and so takes only the layouts of `inputs`.

        `device` is by default the target if that was a device, else the current GPU if one is usable, else "cpu".
        """
        offsets = [each.name for each in self.inputs if each.offset]
        return Function(self._graph, {}, device or self._device, False, loaded=(self._program, offsets))
