"""What Triton's functions, and Inductor's helpers, do to values. Any other gives a result that is not followed."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from . import reals, values
from .source import dotted_name
from .terms import Data, where
from .values import UNKNOWN, Value, lift

if TYPE_CHECKING:
    from .kernel import Interpreter

# Each lane of the result depends on that lane of the operands alone.
ELEMENTWISE = re.compile(r"(libdevice|tl_math|tl\.math)\.\w+|tl\.(fma|exp2?|log2?|r?sqrt(_rn)?|sigmoid|div_rn|randn?)")
ROUNDINGS: dict[str, Callable[[float], float]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "nearbyint": round,
}
# Results that can serve as indices. It is enough to know that they are integers.
INTEGER_RESULTS = ("triton_helpers.bucketize_binary_search", "triton_helpers.randint64", "tl.argmax", "tl.argmin")
SAME_KIND_RESULTS = re.compile(
    r"tl\.(sum|max|min|cumsum|associative_scan|reduce)|triton_helpers\.(\w+_with_index|max2|min2|select_one)"
)


class Rules:
    """A method for each function. Its parameters have Triton's names, since a kernel may give them by keyword."""

    def __init__(self, interpreter: Interpreter, node: ast.Call) -> None:
        self.interpreter, self.node = interpreter, node

    def load(self, pointer: Value, mask: Any = None, other: Any = None, **hints: Any) -> Value:
        mask = self.interpreter.access("load", self.node, pointer, mask)
        loaded = values.derived(pointer.dtype, None, [pointer, mask, lift(other or 0)])
        if loaded.term and (ends := self.interpreter.ranges.get(pointer.pointer)):
            known = Data("", *ends, uniform=not loaded.inputs)
            known.doubt = "it depends on which integers an earlier kernel stored"
            loaded = replace(loaded, term=where(mask.integer, known, loaded.term), fits=mask.fits)
        return loaded

    def store(self, pointer: Value, value: Value, mask: Any = None, **hints: Any) -> None:
        self.interpreter.access("store", self.node, pointer, mask, values.cast(value, pointer.dtype, self.node))

    def atomic(self, pointer: Value, val: Value, mask: Any = None, **hints: Any) -> Value:
        self.interpreter.access("atomic", self.node, pointer, mask)
        return values.gathered(pointer.dtype, [pointer])

    def program_id(self, axis: Value) -> Value:
        return values.derived("int32", self.interpreter.grid.program_ids[axis.integer.low], [])

    def num_programs(self, axis: Value) -> Value:
        return values.derived("int32", self.interpreter.grid.program_counts[axis.integer.low], [])

    def arange(self, start: Value, end: Value) -> Value:
        lanes = self.interpreter.lanes_of([lift(end.integer - start.integer)])
        return replace(values.derived("int32", sum(lanes, start.integer), []), lanes=lanes)

    def broadcast_to(self, value: Value, *shape: Any) -> Value:
        lanes = self.interpreter.lanes_of(shape if isinstance(shape[0], Value) else shape[0])
        return replace(value, lanes=value.lanes | lanes)

    def full(self, shape: Any, value: Value, dtype: str) -> Value:
        return self.broadcast_to(self.cast(value, dtype), shape)

    def zeros(self, shape: Any, dtype: str) -> Value:
        return self.full(shape, lift(0), dtype)

    def cast(self, value: Value, dtype: str, bitcast: Value | None = None, **rounding: Any) -> Value:
        if rounding or (bitcast and bitcast.integer.high):
            return values.derived(dtype, None, [values.cast(value, value.dtype, self.node)])
        return values.cast(value, dtype, self.node)

    def where(self, condition: Value, x: Value, y: Value) -> Value:
        return values.select(condition, x, y, self.node)

    def abs(self, x: Value) -> Value:
        return values.magnitude(x, self.node)

    def cdiv(self, x: Value, div: Value) -> Value:
        binary = self.interpreter.binary
        return binary("FloorDiv", binary("Add", x, binary("Sub", div, 1, self.node), self.node), div, self.node)

    def hint(self, value: Value, amount: Any) -> Value:
        return value

    def number(self, value: Value | str) -> Value:
        return lift(float(value)) if isinstance(value, str) else values.cast(value, "float32", self.node)


def _operation(name: str) -> Callable[..., Value]:
    return lambda rules, x, y, **hints: rules.interpreter.binary(name, x, y, rules.node)


RULES: dict[str, Callable[..., Any]] = {
    **{f"tl.{name}": getattr(Rules, name) for name in ("load", "store", "program_id", "num_programs", "arange")},
    **{f"tl.{name}": getattr(Rules, name) for name in ("broadcast_to", "full", "zeros", "cast", "where", "cdiv")},
    **{f"tl.atomic_{name}": Rules.atomic for name in ("add", "max", "min", "and", "or", "xor", "xchg")},
    **dict.fromkeys(["tl.abs", "tl_math.abs"], Rules.abs),
    **dict.fromkeys(["tl.multiple_of", "tl.max_contiguous"], Rules.hint),
    **dict.fromkeys(["min", "tl.minimum", "triton_helpers.minimum"], _operation("minimum")),
    **dict.fromkeys(["max", "tl.maximum", "triton_helpers.maximum"], _operation("maximum")),
    **{f"triton_helpers.{name}": _operation(name) for name in ("div_floor_integer", "remainder_integer")},
    "float": Rules.number,
    ".to": Rules.cast,
    ".broadcast_to": Rules.broadcast_to,
}


def _flatten(things: Any) -> Iterator[Value]:
    for thing in things:
        if isinstance(thing, tuple):
            yield from _flatten(thing)
        elif isinstance(thing, Value):
            yield thing


def _unfollowed_result(name: str, arguments: list[Any], operands: list[Value]) -> Any:
    if ELEMENTWISE.fullmatch(name):
        rounding, first = ROUNDINGS.get(name.rpartition(".")[2]), operands[0]
        if rounding and first.real:
            return values.derived(first.dtype, None, [first], reals.rising(first.real, rounding))
        return values.derived(UNKNOWN, None, operands)
    if name in INTEGER_RESULTS:
        return values.gathered("int64", operands)
    if not SAME_KIND_RESULTS.fullmatch(name):
        return values.gathered(UNKNOWN, operands)
    if name.endswith("_with_index"):
        return values.gathered(UNKNOWN, operands), values.gathered("int64", operands)
    several = isinstance(arguments[0], tuple)
    # A sum may be wider than its operand, and the widest type has room for every value.
    dtypes = ["int64" if each.term else UNKNOWN for each in (arguments[0] if several else arguments[:1])]
    results = tuple(values.gathered(dtype, operands) for dtype in dtypes)
    return results if several else results[0]


def call(interpreter: Interpreter, node: ast.Call) -> Any:
    name, arguments = dotted_name(node.func), []
    if isinstance(node.func, ast.Attribute) and (not name or name.partition(".")[0] in interpreter.names):
        name, arguments = f".{node.func.attr}", [interpreter.evaluate(node.func.value)]
    arguments += map(interpreter.evaluate, node.args)
    keywords = {str(each.arg): interpreter.evaluate(each.value) for each in node.keywords}
    operands = list(_flatten([*arguments, *keywords.values()]))
    if name in RULES and not (name == ".to" and operands[0].pointer):
        return RULES[name](Rules(interpreter, node), *arguments, **keywords)
    pointers = {each.pointer: each for each in operands if each.pointer}
    for pointer in pointers.values():
        interpreter.access("escape", node, pointer)
    result = _unfollowed_result(name, arguments, operands)
    if len(pointers) == 1 and name in (".to", "tl.make_block_ptr", "tl.advance"):
        return values.forgotten(pointers.popitem()[1], [result])
    return result
