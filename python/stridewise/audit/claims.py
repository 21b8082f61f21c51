"""Puts questions about terms to the C prover."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable

from .. import _core
from .._errors import Error
from .terms import FALSE, TRUE, Term, Variable, all_of, as_term, assuming, has_data, in_order, range_under, substitute
from .threads import Block

Point = dict[Variable, int]

WORK_CAP = 50_000_000  # a fraction of a second
LONGEST_TEXT = 200_000  # The text repeats a shared term, so it can be far longer than the term.


class Undecided(Exception):
    """Neither a proof nor a witness. The message is the reason."""


class _Speller:
    """Writes terms in the prover's syntax. Variables are numbered as they come up, so like claims read alike."""

    def __init__(self) -> None:
        self.variables: list[Variable] = []
        self.texts: dict[Term, str] = {}

    def number(self, term: Term) -> str:
        if term not in self.texts:
            self.texts[term] = self._spell(term)
            if len(self.texts[term]) > LONGEST_TEXT:
                raise Undecided("the expression is too large for the prover")
        return self.texts[term]

    def condition(self, term: Term) -> str:
        return self.number(term) if term.op in (">=0", "and", "not") else f"({self.number(term)} > 0)"

    def _sum(self, addends: Iterable[tuple[Term, int]], constant: int) -> str:
        parts = [self.number(term) if factor == 1 else f"{factor}*{self.number(term)}" for term, factor in addends]
        return f"({' + '.join([*parts, str(constant)] if constant or not parts else parts)})"

    def _comparison(self, term: Term) -> str:
        # With no negation, a variable that spans all of 64 bits can be compared without overflow.
        addends = term.addends().items()
        left = self._sum([(each, factor) for each, factor in addends if factor > 0], 0)
        right = [(each, -factor) for each, factor in addends if factor < 0]
        if left == "(0)":
            return f"({term.constant} >= {self._sum(right, 0)})"
        return f"({left} >= {self._sum(right, -term.constant)})"

    def _spell(self, term: Term) -> str:
        if isinstance(term, Variable):
            self.variables.append(term)
            return f"v{len(self.variables)}"
        match term.op, term.operands:
            case "sum", _:
                return self._sum(term.addends().items(), term.constant)
            case ">=0", [operand]:
                return self._comparison(operand)
            case "not", [operand]:
                return f"(not {self.condition(operand)})"
            case "and", operands:
                return f"({' and '.join(map(self.condition, operands))})"
            case "where", [choice, left, right]:
                return f"where({self.condition(choice)}, {self.number(left)}, {self.number(right)})"
            case "min" | "max", [left, right]:
                return f"{term.op}({self.number(left)}, {self.number(right)})"
        return f"({term.op.join(map(self.number, term.operands))})"


# A model launches the same kernel on the same layouts in each of its layers.
_prove = functools.lru_cache(maxsize=4096)(_core.prove)


def _ask(condition: Term, index: Term, size: int) -> Point | None:
    if has_data(condition) or has_data(index):
        # Data spans 64 bits, and its bounds are asserted under a mask. The prover needs them as the variable's range.
        index = assuming(condition, index)
        condition = all_of(assuming(condition, each) for each in condition.conjuncts())
    if condition is FALSE:
        return None
    speller = _Speller()
    texts = f"+{speller.number(index)}", speller.condition(condition)  # The sign makes a condition a number.
    ranges = tuple((speller.number(each), *range_under(condition, each)) for each in speller.variables)
    try:
        _, _, witness, _, part_at_fault = _prove(texts[0], size, texts[1:], ranges, WORK_CAP, 64, False)
    except (Error, OverflowError) as error:
        limited = isinstance(error, Error) and error.code in ("unproved", "limit")
        raise Undecided("the prover reached its limit" if limited else "a part may not fit 64 bits") from error
    if part_at_fault:
        raise Undecided("a part may not fit 64 bits")
    return None if witness is None else dict(zip(speller.variables, witness, strict=True))


def find_point(condition: Term, index: Term = FALSE, size: int = 0) -> Point | None:
    """A point where the condition holds and the index is outside [0, size), as far outside as can be found."""
    block = next((each for each in in_order(condition.variables | index.variables) if isinstance(each, Block)), None)
    if block is None:
        return _ask(condition, index, size)
    # A product by a block is linear for each of its few sizes.
    for choice in block.choices:
        values = {block: as_term(choice)}
        if (point := find_point(substitute(condition, values), substitute(index, values), size)) is not None:
            return point | {block: choice}
    return None


def closure(variables: Iterable[Variable], condition_of: Callable[[Variable], Term]) -> Term:
    """The condition of each variable, and of each variable that those conditions bring in."""
    found = in_order(variables)
    for variable in found:
        found += in_order(condition_of(variable).variables.difference(found))
    return all_of([TRUE, *map(condition_of, found)])
