"""Triton's values and its arithmetic, on terms.

A term is exact, and a kernel's integers are not. So each value carries the `Fit`s that make the two agree.
"""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from . import reals, terms
from .reals import Real
from .source import Unreadable
from .terms import FALSE, TRUE, Data, Term, Variable, as_term, has_data, substitute, where
from .threads import Lane, Threads

BOOL, LITERAL_INTEGER, LITERAL_REAL, UNKNOWN = "int1", "integer", "real", "unknown"

# Among a value's inputs, this stands for whatever a reduction or a loop gathered from other lanes.
GATHERED = Variable("gathered", 0, 1)


class Fit(NamedTuple):
    """Wherever `guard` holds, `term` must lie in the range of `dtype`. `node` computed it."""

    term: Term
    dtype: str
    guard: Term
    node: ast.AST


@dataclass(frozen=True, eq=False)
class Value:
    dtype: str
    term: Term | None = None  # of every integer and condition; of a pointer, its offset
    real: Real | None = None
    pointer: str = ""  # the parameter that it points into
    lanes: frozenset[Lane] = frozenset()
    inputs: frozenset[Term] = frozenset()  # Threads in which these agree hold the same value.
    fits: tuple[Fit, ...] = ()

    @property
    def integer(self) -> Term:
        if self.term is None or self.pointer:
            raise Unreadable("an integer is needed")
        return self.term

    def under(self, guard: Term) -> Value:
        """The value, for a use that ignores it where the guard fails."""
        return replace(self, fits=tuple(fit._replace(guard=guard & fit.guard) for fit in self.fits))


def integer_range(dtype: str) -> tuple[int, int] | None:
    found = re.fullmatch(r"(u?)int(\d\d?)", dtype)
    if not found:
        return None
    bits = int(found[2])
    return (0, 2**bits - 1) if found[1] or bits == 1 else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def lift(thing: Any) -> Value:
    """A number, or a block size, as a value. Triton gives it the type of what it meets."""
    if isinstance(thing, Value):
        return thing
    if isinstance(thing, float):
        return Value(LITERAL_REAL, real=reals.constant(thing))
    if isinstance(thing, (int, Term)):
        return Value(BOOL if isinstance(thing, bool) else LITERAL_INTEGER, as_term(thing))
    raise Unreadable("a number is needed")


def derived(dtype: str, term: Term | None, operands: Iterable[Value], real: Real | None = None) -> Value:
    """A result that each lane computes from the same lane of the operands. With no term, it is not followed."""
    operands = list(operands)
    inputs = frozenset().union(*(each.inputs for each in operands))
    followed = term is not None or real is not None
    fits = tuple(dict.fromkeys(fit for each in operands for fit in each.fits)) if followed else ()
    if term is None and (ends := integer_range(dtype)):
        term = Data("", *ends, uniform=not inputs)
    elif term is not None and not has_data(term):
        inputs = frozenset([term] if term.variables else [])
    return Value(
        dtype, term, real, lanes=frozenset().union(*(each.lanes for each in operands)), inputs=inputs, fits=fits
    )


def gathered(dtype: str, operands: Iterable[Value]) -> Value:
    """A result that may depend on any lane of the operands."""
    lanes = frozenset().union(*(each.lanes for each in operands))
    return derived(dtype, None, [Value(UNKNOWN, lanes=lanes, inputs=frozenset([GATHERED]))])


def fitted(value: Value, node: ast.AST) -> Value:
    ends = integer_range(value.dtype)
    if not ends or value.term is None or (ends[0] <= value.term.low and value.term.high <= ends[1]):
        return value
    return replace(value, fits=(*value.fits, Fit(value.term, value.dtype, TRUE, node)))


def _own_dtype(value: Value) -> str:
    if value.dtype == LITERAL_INTEGER:
        return "int32" if -(2**31) <= value.integer.low and value.integer.high < 2**31 else "int64"
    return "float32" if value.dtype == LITERAL_REAL else value.dtype


def settled(value: Value, node: ast.AST) -> Value:
    """A literal that is assigned to a name takes a type of its own."""
    return cast(value, _own_dtype(value), node)


def common_dtype(left: Value, right: Value) -> str:
    dtypes = {left.dtype, right.dtype}
    if UNKNOWN in dtypes or len(dtypes) == 1:
        return UNKNOWN if UNKNOWN in dtypes else left.dtype
    if dtypes == {LITERAL_INTEGER, LITERAL_REAL}:
        return LITERAL_REAL
    if floats := [each for each in dtypes if "float" in each]:
        return max(floats, key=lambda each: (each == "float64", each == "float32"))
    if LITERAL_REAL in dtypes:
        return "float32"
    if LITERAL_INTEGER in dtypes and BOOL not in dtypes:
        return (dtypes - {LITERAL_INTEGER}).pop()
    return max(_own_dtype(left), _own_dtype(right), key=lambda each: (integer_range(each) or (0, 0))[1])


def cast(value: Value, dtype: str, node: ast.AST) -> Value:
    if value.pointer:
        raise Unreadable("a pointer is cast")
    if dtype == value.dtype:
        return value
    if dtype == LITERAL_REAL:
        return lift(float(value.integer.low)) if value.integer.is_constant else derived("float32", None, [value])
    if not integer_range(dtype):
        real = value.real if value.term is None else reals.from_integer(value.term)
        return derived(dtype, None, [value], reals.converted(real, dtype))
    if dtype == BOOL:
        return derived(BOOL, None if value.term is None else ~value.term.equals(0), [value])
    term = reals.truncated(value.real) if value.real else value.term
    return fitted(derived(dtype, term, [value]), node)


def _toward_zero(operation: Callable[[Term, Term], Term]) -> Callable[[Term, Term], Term | None]:
    return lambda a, b: where(a >= 0, operation(a, b), -operation(-a, b)) if b.low > 0 else None


def _by_positive(operation: Callable[[Term, Term], Term]) -> Callable[[Term, Term], Term | None]:
    return lambda a, b: operation(a, b) if b.low > 0 else None


def _shift(operation: Callable[[Term, int], Term]) -> Callable[[Term, Term], Term | None]:
    return lambda a, b: operation(a, 1 << b.low) if b.is_constant and 0 <= b.low < 63 else None


def _low_bits(a: Term, b: Term) -> Term | None:
    return a % (b.low + 1) if b.is_constant and b.low >= 0 and b.low & (b.low + 1) == 0 else None


class Operation(NamedTuple):
    """What an operator does to integers, to reals and to conditions, where that is followed."""

    integers: Callable[[Term, Term], Term | None] | None = None
    reals: Callable[[float, float], float] | None = None
    conditions: Callable[[Term, Term], Term] | None = None


OPERATIONS = {
    "Add": Operation(operator.add, operator.add),
    "Sub": Operation(operator.sub, operator.sub),
    "Mult": Operation(operator.mul, operator.mul, operator.and_),
    "Div": Operation(None, operator.truediv),
    "FloorDiv": Operation(_toward_zero(operator.floordiv)),
    "Mod": Operation(_toward_zero(operator.mod)),
    "LShift": Operation(_shift(operator.mul)),
    "RShift": Operation(_shift(operator.floordiv)),
    "BitAnd": Operation(_low_bits, None, operator.and_),
    "BitOr": Operation(None, None, operator.or_),
    "BitXor": Operation(None, None, lambda a, b: (a & ~b) | (~a & b)),
    "minimum": Operation(terms.minimum, min, operator.and_),
    "maximum": Operation(terms.maximum, max, operator.or_),
    "div_floor_integer": Operation(_by_positive(operator.floordiv)),
    "remainder_integer": Operation(_by_positive(operator.mod)),
}
# Between literals, Python itself does the arithmetic.
LITERAL_OPERATIONS = {"FloorDiv": "div_floor_integer", "Mod": "remainder_integer"}

COMPARISONS: dict[str, Callable[[Term, Term], Term]] = {
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "Eq": Term.equals,
    "NotEq": lambda a, b: ~a.equals(b),
}


def _offset(name: str, left: Value, right: Value) -> Value:
    pointer, offset = (left, right) if left.pointer else (right, left)
    if offset.pointer or pointer.term is None or not (name == "Add" or (name == "Sub" and left.pointer)):
        raise Unreadable("a pointer is used as a number")
    if offset.term is None:
        offset = derived("int64", None, [offset])
    term = pointer.term + (offset.integer if name == "Add" else -offset.integer)
    return replace(derived(pointer.dtype, term, [pointer, offset]), pointer=pointer.pointer)


def binary(name: str, left: Value, right: Value, node: ast.AST, threads: Threads) -> Value:
    if left.pointer or right.pointer:
        return _offset(name, left, right)
    dtype = common_dtype(left, right)
    if name == "Div" and (dtype == LITERAL_INTEGER or integer_range(dtype)):
        dtype = LITERAL_REAL if dtype == LITERAL_INTEGER else "float32"
    left, right = cast(left, dtype, node), cast(right, dtype, node)
    if dtype == LITERAL_INTEGER:
        name = LITERAL_OPERATIONS.get(name, name)
    operation = OPERATIONS.get(name, Operation())
    if left.term is None or right.term is None:
        width = "float64" if dtype == LITERAL_REAL else dtype
        real = operation.reals and reals.combined(operation.reals, left.real, right.real, width)
        return derived(dtype, None, [left, right], real)
    rule = operation.conditions if dtype == BOOL else operation.integers
    term = rule(left.term, right.term) if rule else None
    if term is None:
        return derived("int64" if dtype == LITERAL_INTEGER else dtype, None, [left, right])
    if rule is _low_bits and left.fits:
        # A hash wraps on purpose. Its low bits are in range whatever it comes to.
        bits = Data("", 0, right.integer.high, uniform=not left.inputs)
        return replace(derived(dtype, bits, [left, right]), fits=right.fits)
    if rule is operator.and_ and not (left.fits and right.fits):
        left, right = left.under(right.integer), right.under(left.integer)
    return fitted(derived(dtype, threads.fuse(term) if name == "Add" else term, [left, right]), node)


def compare(name: str, left: Value, right: Value, node: ast.AST) -> Value:
    dtype = common_dtype(left, right)
    left, right = cast(left, dtype, node), cast(right, dtype, node)
    if left.term is None or right.term is None:
        return derived(BOOL, None, [left, right])
    return derived(BOOL, COMPARISONS[name](left.integer, right.integer), [left, right])


def select(condition: Value, left: Value, right: Value, node: ast.AST) -> Value:
    condition, dtype = cast(condition, BOOL, node), common_dtype(left, right)
    if dtype in (LITERAL_INTEGER, LITERAL_REAL):
        dtype = common_dtype(settled(left, node), settled(right, node))
    holds = condition.integer
    left, right = cast(left, dtype, node).under(holds), cast(right, dtype, node).under(~holds)
    if left.term is None or right.term is None:
        term = None
    elif dtype == BOOL:
        term = (holds & left.term) | (~holds & right.term)
    else:
        term = where(holds, left.term, right.term)
    return derived(dtype, term, [condition, left, right])


def negate(value: Value, node: ast.AST, threads: Threads) -> Value:
    return binary("Sub", lift(0), value, node, threads)


def invert(value: Value) -> Value:
    return derived(value.dtype, ~value.integer if value.dtype == BOOL else None, [value])


def magnitude(value: Value, node: ast.AST) -> Value:
    if value.term is None:
        return derived(value.dtype, None, [value])
    term = terms.maximum(terms.maximum(value.integer, -value.integer), FALSE)
    return fitted(derived(value.dtype, term, [value]), node)


def move_axes(value: Value, axes: dict[int, int], threads: Threads) -> Value:
    """The value after a subscript such as `[:, None]`."""
    if all(old == new for old, new in axes.items()) or not value.lanes:
        return value
    known = [*value.lanes, *value.inputs, *(each for fit in value.fits for each in (fit.term, fit.guard))]
    followed = value.real.argument if value.real else value.term
    moves = threads.move(frozenset().union(*(each.variables for each in [*known, followed or FALSE])), axes)
    moved = replace(
        value,
        term=value.term and substitute(value.term, moves),
        real=value.real and value.real.with_argument(substitute(value.real.argument, moves)),
        lanes=frozenset(threads.lane(axes.get(lane.axis, lane.axis), lane.extent) for lane in value.lanes),
        inputs=frozenset(substitute(each, moves) for each in value.inputs),
        fits=tuple(
            fit._replace(term=substitute(fit.term, moves), guard=substitute(fit.guard, moves)) for fit in value.fits
        ),
    )
    # Data does not say which lanes it depends on, so what it is along the new axis is a new unknown.
    varying = [each for each in (followed or FALSE).variables if isinstance(each, Data) and not each.uniform]
    return forgotten(moved, [moved]) if varying else moved


def forgotten(value: Value, operands: list[Value]) -> Value:
    """Any value of the same type, computed from the operands. A pointer keeps its buffer."""
    if not value.pointer:
        return derived(_own_dtype(value), None, operands)
    return replace(derived("int64", None, operands), dtype=value.dtype, pointer=value.pointer)
