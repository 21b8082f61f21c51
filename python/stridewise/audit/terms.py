"""Integer expressions over bounded variables, in exact arithmetic. A condition is one that is worth 0 or 1.

Equal terms are one object. Each knows an interval that holds its value, and is simplified by it as it is built.
"""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

AnyTerm = TypeVar("AnyTerm", bound="Term")

_serials = itertools.count()
_known: weakref.WeakValueDictionary[tuple[object, ...], Term] = weakref.WeakValueDictionary()


class Term:
    """`op` applied to `operands`. A "sum" has a factor for each operand, and a constant."""

    def __init__(self, op: str, operands: tuple[Term, ...], low: int, high: int) -> None:
        self.op, self.operands, self.low, self.high = op, operands, low, high
        self.factors: tuple[int, ...] = ()
        self.constant = 0
        self.variables: frozenset[Variable] = frozenset().union(*(each.variables for each in operands))
        self.serial = next(_serials)  # Orders terms the same way in every run.

    @property
    def is_constant(self) -> bool:
        return self.low == self.high

    def addends(self) -> dict[Term, int]:
        """The factor of each term that this one adds up."""
        return dict(zip(self.operands, self.factors, strict=True)) if self.op == "sum" else {self: 1}

    def conjuncts(self) -> tuple[Term, ...]:
        return self.operands if self.op == "and" else (self,)

    def __add__(self, other: Term | int) -> Term:
        return total([(self, 1), (as_term(other), 1)])

    def __sub__(self, other: Term | int) -> Term:
        return total([(self, 1), (as_term(other), -1)])

    def __neg__(self) -> Term:
        return total([(self, -1)])

    def __mul__(self, other: Term | int) -> Term:
        return product(self, as_term(other))

    def __floordiv__(self, other: Term | int) -> Term:
        return quotient(self, as_term(other))

    def __mod__(self, other: Term | int) -> Term:
        return remainder(self, as_term(other))

    def __ge__(self, other: Term | int) -> Term:
        return not_negative(self - other)

    def __le__(self, other: Term | int) -> Term:
        return not_negative(as_term(other) - self)

    def __gt__(self, other: Term | int) -> Term:
        return ~(self <= other)

    def __lt__(self, other: Term | int) -> Term:
        return ~(self >= other)

    def __and__(self, other: Term) -> Term:
        return all_of([self, other])

    def __or__(self, other: Term) -> Term:
        return any_of([self, other])

    def __invert__(self) -> Term:
        return negation(self)

    def equals(self, other: Term | int) -> Term:
        return (self >= other) & (self <= other)


class Variable(Term):
    """Takes values from `low` to `high`, though perhaps not all of them.

    A proof may take the whole range. A witness must be a point that occurs, so three conditions say more:
    `occurs` is exact, `certain` implies it however the kernel is tuned, and where `plausible` fails a value is
    allowed but is not known ever to arise, for the reason in `doubt`.
    """

    def __init__(self, name: str, low: int, high: int) -> None:
        super().__init__("variable", (), low, high)
        self.variables = frozenset([self])
        self.name = name
        self.occurs = self.certain = self.plausible = TRUE
        self.doubt = ""


class Data(Variable):
    """An integer that is not followed, such as one from memory. If `uniform`, all threads see the same."""

    def __init__(self, name: str, low: int, high: int, uniform: bool = False) -> None:
        super().__init__(name, low, high)
        self.uniform = uniform
        self.plausible = FALSE


def has_data(term: Term) -> bool:
    return any(isinstance(variable, Data) for variable in term.variables)


def in_order(terms: Iterable[AnyTerm]) -> list[AnyTerm]:
    return sorted(terms, key=lambda term: term.serial)


def _intern(
    op: str, operands: tuple[Term, ...], low: int, high: int, factors: tuple[int, ...] = (), constant: int = 0
) -> Term:
    if low == high:
        op, operands, factors, constant = "sum", (), (), low
    key = op, operands, factors, constant
    term = _known.get(key)
    if term is None:
        term = _known[key] = Term(op, operands, low, high)
        term.factors, term.constant = factors, constant
    return term


def as_term(value: Term | int) -> Term:
    return value if isinstance(value, Term) else _intern("sum", (), int(value), int(value))


FALSE, TRUE = as_term(0), as_term(1)

# ---- Arithmetic ----


def total(addends: Iterable[tuple[Term, int]], constant: int = 0) -> Term:
    factors: dict[Term, int] = {}
    for term, factor in addends:
        constant += factor * (term.low if term.is_constant else term.constant)
        for each, inner in () if term.is_constant else term.addends().items():
            factors[each] = factors.get(each, 0) + factor * inner
    kept = tuple(in_order(each for each in factors if factors[each]))
    if len(kept) == 1 and factors[kept[0]] == 1 and not constant:
        return kept[0]
    ends = [sorted((factors[each] * each.low, factors[each] * each.high)) for each in kept]
    low, high = (constant + sum(end[side] for end in ends) for side in (0, 1))
    return _intern("sum", kept, low, high, tuple(factors[each] for each in kept), constant)


def product(left: Term, right: Term, most: int | None = None) -> Term:
    """`most` is a bound that the caller knows, and that the term keeps from then on."""
    if left.is_constant or right.is_constant:
        return total([(right, left.low) if left.is_constant else (left, right.low)])
    corners = [a * b for a in (left.low, left.high) for b in (right.low, right.high)]
    operands = (left, right) if left.serial <= right.serial else (right, left)
    return _intern("*", operands, min(corners), max(corners) if most is None else most)


def _split(term: Term, divisor: int) -> tuple[Term, Term]:
    """`whole` and `rest`, such that the term is `divisor * whole + rest`."""
    multiples = [(each, factor // divisor) for each, factor in term.addends().items() if factor % divisor == 0]
    whole = total(multiples, term.constant // divisor)
    return whole, term - whole * divisor


def quotient(dividend: Term, divisor: Term) -> Term:
    """Rounds down. The divisor is positive."""
    whole = FALSE
    if divisor.is_constant:
        whole, dividend = _split(dividend, divisor.low)
    corners = [a // b for a in (dividend.low, dividend.high) for b in (divisor.low, divisor.high)]
    return whole + _intern("//", (dividend, divisor), min(corners), max(corners))


def remainder(dividend: Term, divisor: Term) -> Term:
    """What `quotient` leaves."""
    if divisor.is_constant:
        dividend = _split(dividend, divisor.low)[1]
    whole = dividend // divisor
    return dividend - whole * divisor if whole.is_constant else _intern("%", (dividend, divisor), 0, divisor.high - 1)


def ceiling(dividend: Term, divisor: Term | int) -> Term:
    return (dividend - 1) // divisor + 1


def minimum(left: Term, right: Term) -> Term:
    if (ordered := left <= right).is_constant or (ordered := left < right).is_constant:
        return left if ordered is TRUE else right
    return _intern("min", (left, right), min(left.low, right.low), min(left.high, right.high))


def maximum(left: Term, right: Term) -> Term:
    if (ordered := left <= right).is_constant or (ordered := left < right).is_constant:
        return right if ordered is TRUE else left
    return _intern("max", (left, right), max(left.low, right.low), max(left.high, right.high))


def where(condition: Term, left: Term, right: Term) -> Term:
    if condition.is_constant or left is right:
        return left if condition.low else right
    return _intern("where", (condition, left, right), min(left.low, right.low), max(left.high, right.high))


# ---- Conditions ----


def not_negative(term: Term) -> Term:
    return _intern(">=0", (term,), int(term.low >= 0), int(term.high >= 0))


def negation(condition: Term) -> Term:
    if condition.op == ">=0":
        return not_negative(-condition.operands[0] - 1)
    if condition.op == "not":
        return condition.operands[0]
    return _intern("not", (condition,), 1 - condition.high, 1 - condition.low)


def all_of(conditions: Iterable[Term]) -> Term:
    """Keeps their order, since each is computed only where those before it hold."""
    kept = dict.fromkeys(each for condition in conditions for each in condition.conjuncts() if each is not TRUE)
    if FALSE in kept or not kept:
        return FALSE if kept else TRUE
    return next(iter(kept)) if len(kept) == 1 else _intern("and", tuple(kept), 0, 1)


def any_of(conditions: Iterable[Term]) -> Term:
    return ~all_of(~condition for condition in conditions)


# ---- Substitution ----

_BUILDERS: dict[str, Callable[..., Term]] = {
    "*": product,
    "//": quotient,
    "%": remainder,
    "min": minimum,
    "max": maximum,
    "where": where,
    ">=0": not_negative,
    "not": negation,
    "and": lambda *conditions: all_of(conditions),
}


def _rebuilt(term: Term, change: Callable[[Term], Term]) -> Term:
    operands = map(change, term.operands)
    if term.op == "sum":
        return total(zip(operands, term.factors, strict=True), term.constant)
    return term if isinstance(term, Variable) else _BUILDERS[term.op](*operands)


def substitute(term: Term, values: Mapping[Any, Term]) -> Term:
    """Puts each value in the place of its key, which is any term but a constant."""
    done = dict(values)
    affected = frozenset().union(*(each.variables for each in values))

    def visit(each: Term) -> Term:
        if each not in done:
            done[each] = each if each.variables.isdisjoint(affected) else _rebuilt(each, visit)
        return done[each]

    return visit(term)


def assuming(condition: Term, term: Term) -> Term:
    """A term that equals this one where the condition holds. A conjunct is simplified by the others, not by itself."""
    facts = dict.fromkeys((each for each in condition.conjuncts() if each.variables), TRUE)
    return _rebuilt(term, lambda operand: substitute(operand, facts))


def range_under(condition: Term, variable: Variable) -> tuple[int, int]:
    """The variable's range, less what the condition plainly rules out."""
    low, high = variable.low, variable.high
    for each in condition.conjuncts():
        if each.op == ">=0" and (addends := each.operands[0].addends()).keys() == {variable}:
            factor, constant = addends[variable], each.operands[0].constant
            if factor > 0:
                low = max(low, -(constant // factor))
            else:
                high = min(high, constant // -factor)
    return low, high


def value_at(term: Term, point: Mapping[Variable, int]) -> int:
    """A variable that the point leaves open takes its lowest value."""
    return substitute(term, {each: as_term(point.get(each, each.low)) for each in term.variables}).low
