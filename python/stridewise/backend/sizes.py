"""Named sizes for a region whose sizes change, so that one translation serves them all.

The translation runs on fake tensors with symbolic sizes. Each becomes a formula in the graph, and whatever a rule or
PyTorch asked about one becomes a condition. The translation holds for any sizes that meet those.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import sympy
import torch
from torch import SymInt, Tensor
from torch._dynamo.source import ConstantSource
from torch.fx.experimental.symbolic_shapes import SYMPY_INTERP, DimDynamic, ShapeEnv
from torch.fx.node import map_aggregate
from torch.utils._sympy import functions
from torch.utils._sympy.printers import PythonPrinter

from .nodes import SYMBOLIC


class Unknown:
    """A size that the graph knows and a rule does not. Going by its present value would be wrong for the next."""

    def _refuse(self, *_: object) -> Any:
        raise TypeError("a rule needs the value of a size that changes")

    __bool__ = __eq__ = __index__ = __str__ = _refuse


UNKNOWN: Any = Unknown()


def _formula(expression: sympy.Expr) -> str | None:
    """As a graph file spells it, if it can."""
    if expression.is_Integer or expression.is_Symbol:
        return f"({expression})" if expression.is_negative else str(expression)
    parts: Any = [_formula(each) for each in expression.args]
    if None in parts:
        return None
    if expression.is_Add or expression.is_Mul:
        return f"({('+' if expression.is_Add else '*').join(parts)})"
    if expression.is_Pow and expression.exp.is_Integer and expression.exp > 0:
        return f"({'*'.join(parts[:1] * int(expression.exp))})"
    if isinstance(expression, functions.FloorDiv):
        return f"floor({parts[0]}/{parts[1]})"
    if isinstance(expression, functions.Mod | functions.PythonMod | sympy.Mod):
        return f"({parts[0]}%{parts[1]})"
    if isinstance(expression, functions.Max | functions.Min | sympy.Max | sympy.Min):
        return f"{type(expression).__name__.lower()}({','.join(parts)})"
    return None


def _spell(item: Any) -> Any:
    """A symbolic number that has no formula is fixed at its value, which makes that a condition."""
    if isinstance(item, SymInt) and not item.node.expr.is_Integer:
        return _formula(item.node.expr) or int(item)
    return item.node.pytype(item) if isinstance(item, SYMBOLIC) else item


def spell(items: Any) -> Any:
    return map_aggregate(items, _spell)


@functools.lru_cache(maxsize=1024)
def _carrier(size: int, device: torch.device) -> Tensor:
    return torch.empty((0, size), dtype=torch.bool, device=device)


class Sizes:
    def __init__(self, traced: Sequence[Any], arguments: Sequence[Any]) -> None:
        """`traced` has each argument as the outer graph knows it, or None if its sizes are of no concern."""
        self.environment = ShapeEnv(duck_shape=False)
        self.named: dict[sympy.Expr, Any] = {}  # by the outer graph's expression
        self.sources: dict[str, str] = {}  # for each symbol, Python that reads it from `arguments`
        self.values: dict[str, int] = {}  # that each has for now
        self.conditions: list[str] = []
        self.carried: dict[str, int] = {}  # the symbols that no tensor has, and the arguments that they are

        places = [
            (size, f"arguments[{place}].shape[{axis}]", arguments[place].shape[axis], None)
            for place, value in enumerate(traced)
            if isinstance(value, Tensor)
            for axis, size in enumerate(value.shape)
        ] + [
            (value, f"arguments[{place}]", arguments[place], place)
            for place, value in enumerate(traced)
            if value is not None and not isinstance(value, Tensor)
        ]
        changing = [each for each in places if not isinstance(each[0], int | float)]
        for size, source, value, place in sorted(changing, key=lambda each: not each[0].node.expr.is_Symbol):
            self.name(size.node.expr, source, value, place)

    def name(self, expression: sympy.Expr, source: str, value: Any, place: int | None) -> None:
        if expression in self.named:
            return
        if type(value) is not int or value < 2:  # PyTorch's symbols assume that they are sizes of 2 or more
            self.named[expression] = value
            self.conditions.append(f"{source} == {value!r}")
            return
        known = {symbol: self.named.get(symbol) for symbol in expression.free_symbols}
        if None not in known.values():
            ours = {key: each.node.expr if isinstance(each, SymInt) else each for key, each in known.items()}
            derived = sympy.sympify(expression.xreplace(ours))
            self.named[expression] = self.environment.create_symintnode(derived, hint=value)
            return
        origin = ConstantSource(f"size{len(self.sources)}")
        symbol = self.environment.create_symbol(value, origin, DimDynamic.DYNAMIC)
        self.named[expression] = self.environment.create_symintnode(symbol, hint=value, source=origin)
        self.sources[str(symbol)], self.values[str(symbol)] = source, value
        if place is not None:
            self.carried[str(symbol)] = place

    def __getitem__(self, traced: Any) -> Any:
        """What stands here for one of the outer graph's sizes or numbers."""
        return traced if isinstance(traced, int | float) else self.named[traced.node.expr]

    def carriers(self, arguments: Sequence[Any], device: torch.device) -> list[Tensor]:
        """A graph reads its sizes from its inputs' shapes. So a number goes as a tensor with no elements."""
        return [_carrier(arguments[place], device) for place in self.carried.values()]

    def test(self) -> Callable[[Sequence[Any]], bool]:
        """Whether the translation holds for other arguments. Ask for it once the translation is finished."""
        tests = [f"({symbol} := {source}) >= 2" for symbol, source in self.sources.items()] + self.conditions
        tests += [f"({PythonPrinter().doprint(guard.expr)})" for guard in self.environment.guards]
        return eval(f"lambda arguments: {' and '.join(tests) or True}", dict(SYMPY_INTERP))
