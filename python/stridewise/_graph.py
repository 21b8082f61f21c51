"""Reading and building graphs."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from . import _core
from ._arrays import number_type
from ._function import INPUTS, NODES, OUTPUTS, Function
from ._program import Program


@dataclass(frozen=True)
class Value:
    """An input or a node, at the sizes that its graph had when it was asked for."""

    name: str
    op: str
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    base: str
    """The value that owns the storage. Two values alias if they share it."""
    scalar: bool


@dataclass(frozen=True)
class Choice:
    """What `Graph.choose_layouts` chose for an input or a node."""

    role: str
    """One of "pinned", "stored", "fused" and "view"."""
    strides: tuple[int, ...]
    """For a fused value, those to store it with, should the caller do so."""
    variant: int | None
    """Of a call, or of one of its results."""
    saved_bytes: float
    """By the cost model. It is negative where this value pays for a gain elsewhere."""


def _value(fields: _core._Value) -> Value:
    name, op, layout, base, scalar = fields
    return Value(name, op, *layout, base, scalar)


def _spell(item: Any) -> str:
    """As a graph file would have it."""
    if isinstance(item, Value):
        return item.name
    number = number_type(type(item))
    if number is bool:
        return "true" if item else "false"
    if number is int:
        return str(int(item))
    if number is float:
        real = float(item)
        return repr(real) if math.isfinite(real) else repr(real).replace("inf", ".inf").replace("nan", ".nan")
    if isinstance(item, list | tuple | range):
        return f"[{', '.join(map(_spell, item))}]"
    if isinstance(item, Mapping):
        return "{" + ", ".join(f"{key}: {_spell(value)}" for key, value in item.items()) + "}"
    # NumPy's and JAX's scalar types, which stand for dtypes. Python's `float` and `int` stay ambiguous.
    return item.__name__ if isinstance(item, type) else str(item)


def _pairs(attributes: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, item in attributes.items():
        if isinstance(item, Mapping):
            yield from _pairs(item, f"{prefix}{key}.")
        elif item is not None:
            yield prefix + key, _spell(item)


class Graph:
    """A graph under construction. Ops and their keys are those of a graph file, and each is checked as it is added.

    >>> graph = Graph(N=8)
    >>> x = graph.input("x", "f32", ["N", 3])
    >>> graph.output(graph.node("mul", graph.node("transpose", x, dims=[0, 1]), 0.5))
    >>> function = graph.compile()
    """

    def __init__(self, /, **dims: int) -> None:
        self._graph = _core.Graph()
        self._lent = False
        self._names: set[str] = set()
        for name, size in dims.items():
            self._graph.add_dim(name, size)

    @classmethod
    def load(cls, path: str | os.PathLike[str], /, **dims: int) -> Graph:
        """Reads a graph file. `dims` replace its named sizes' defaults."""
        return cls._adopt(_core.Graph(None, os.fsencode(path)), dims)

    @classmethod
    def parse(cls, text: str | bytes, /, **dims: int) -> Graph:
        """Reads the text of a graph file."""
        return cls._adopt(_core.Graph(text), dims)

    @classmethod
    def _adopt(cls, read: _core.Graph, dims: Mapping[str, int]) -> Graph:
        for name, size in dims.items():
            read.set_dim(name, size)
        graph = cls()
        graph._graph = read
        graph._names = {value.name for value in graph.inputs + graph.nodes}
        return graph

    def input(self, name: str, dtype: Any, shape: Any = (), **keys: Any) -> Value:
        """Adds an input. Other keys are `strides`, `offset`, `storage`, `range` and `scalar`."""
        return self._add(name, None, (), {"dtype": dtype, "shape": shape, **keys})

    def node(self, op: str, /, *operands: Value | str | float, name: str | None = None, **keys: Any) -> Value:
        """Adds a node. An operand is a value, a value's name, a number or an expression over the named sizes."""
        if name is None:
            numbered = (f"{op}_{number}" for number in itertools.count(len(self._names)))
            name = next(each for each in numbered if each not in self._names)
        return self._add(name, op, operands, keys)

    def output(self, *values: Value | str) -> None:
        for value in values:
            self._writable().add_output(_spell(value))

    def __getitem__(self, name: str) -> Value:
        return _value(self._graph.find(name))

    @property
    def inputs(self) -> tuple[Value, ...]:
        return tuple(map(_value, self._graph.values(INPUTS)))

    @property
    def nodes(self) -> tuple[Value, ...]:
        return tuple(map(_value, self._graph.values(NODES)))

    @property
    def outputs(self) -> tuple[Value, ...]:
        return tuple(map(_value, self._graph.values(OUTPUTS)))

    def to_yaml(self, *, layouts: bool = False) -> str:
        """The graph as a file; with `layouts`, every node states what it expects."""
        return self._graph.to_yaml(layouts)

    def choose_layouts(self) -> tuple[Graph, dict[str, Choice]]:
        """Picks a variant for each `call` and a layout for each stored value, so that the whole costs least.

        Returns a new graph with the choices written in, and each of this one's values' choice by its name.
        """
        chosen, choices = self._graph.choose_layouts()
        return self._adopt(chosen, {}), {
            name: Choice(role, strides, None if variant < 0 else variant, saved)
            for name, role, strides, variant, saved in choices
        }

    def compile(
        self,
        dims: Mapping[str, int] | None = None,
        *,
        device: str | None = None,
        share_sizes: bool = False,
        tune: bool = False,
        max_plans: int = 0,
    ) -> Function:
        """A callable for the graph as it is now. Kernels are proved and compiled when their layouts first arrive.

        `dims` fixes named sizes; the rest are inferred at each call. `device` is "cpu", "cuda:N" or "eager" (the
        reference interpreter), by default where the arrays are. `share_sizes` lets new sizes reuse compiled code.
        `tune` times the best few schedules on scratch data first, which may change the last bits of a sum.
        `max_plans`, unless it is 0, bounds the plans that are kept: those used least lately make room for new ones.
        """
        return Function(self._lend(), dims or {}, device, share_sizes, tune, max_plans)

    def program(
        self,
        target: str = "sm_90",
        dims: Mapping[str, int] | None = None,
        *,
        share_sizes: bool = False,
        tune: bool = False,
    ) -> Program:
        """Fuses and proves the graph for its declared layouts, and loads nothing.

        `target` is an architecture or a card such as "h200", and then no device is needed; or "cpu" or "cuda:N".
        """
        return Program(self._lend(), target, dims or {}, share_sizes, tune)

    def digest(self) -> bytes:
        """A key for a cache in memory: a hash of all that the graph states but the names of its values."""
        return self._graph.digest()

    def _lend(self) -> _core.Graph:
        self._lent = True
        return self._graph

    def _writable(self) -> _core.Graph:
        # A function borrows its graph, so changes go to a copy.
        if self._lent:
            self._graph, self._lent = _core.Graph(self.to_yaml()), False
        return self._graph

    def _add(self, name: str, op: str | None, operands: tuple[Any, ...], keys: Mapping[str, Any]) -> Value:
        self._writable().add_entry(name, op, tuple(map(_spell, operands)), tuple(_pairs(keys)))
        self._names.add(name)
        return self[name]


def load(path: str | os.PathLike[str], /, **dims: int) -> Function:
    """The graph file as a callable. `dims` fixes named sizes; the rest are inferred at each call."""
    return Graph.load(path, **dims).compile(dims)
