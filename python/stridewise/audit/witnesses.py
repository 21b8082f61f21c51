"""Looks for a point at which an access goes wrong, and takes care that the point really occurs."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from typing import NamedTuple

from .claims import Point, Undecided, closure, find_point
from .kernel import Access
from .memory import Region, Tensor
from .terms import FALSE, TRUE, Data, Term, Variable, all_of, in_order, value_at
from .threads import Block, links


@dataclass(frozen=True)
class Fault:
    kind: str
    message: str
    index: int
    witness: dict[str, int]


@dataclass(eq=False)
class Use:
    """An access, with the tensor that its pointer was given. The kernel takes an element to be `pointer_bytes` long."""

    access: Access
    tensor: Tensor
    pointer_bytes: int | None = None

    def __post_init__(self) -> None:
        access = self.access
        self.address = access.index + self.tensor.offset
        doubt = f"it may or may not have been written by line {access.line}"
        exact = access.kind != "escape" and self.same_elements and not self.tensor.is_stale
        self.region = Region(self.address, access.mask, access.coordinates, doubt) if exact else Region.anywhere(doubt)
        if exact and (stored := access.stored) and not stored.fits:
            self.region.value = stored.term

    @property
    def same_elements(self) -> bool:
        return self.pointer_bytes in (None, self.tensor.storage.element_bytes)


class Question(NamedTuple):
    """`condition` holds where something goes wrong. Data may take any value that `bounds` allows it."""

    condition: Term
    bounds: Term
    coordinates: tuple[Variable, ...]


def question_of(access: Access, condition: Term, *involved: Term) -> Question:
    """Adds what is known of the variables in the condition, and in the `involved` terms."""
    variables = condition.variables.union(*(each.variables for each in involved))
    # Only data is taken to meet its assertion. Anything else is computed, and must be shown to be right.
    data = {each for each in variables if isinstance(each, Data)}
    relevant = [each for each in access.assertions if data & each.condition.variables]
    assumed, bounds = all_of(each.condition for each in relevant), all_of(each.bounds for each in relevant)
    tied = links(variables | assumed.variables | set(access.coordinates))
    return Question(all_of([assumed, condition, tied]), bounds, access.coordinates)


def _plausible(variable: Variable, bounds: Term) -> Term:
    return TRUE if isinstance(variable, Data) and variable in bounds.variables else variable.plausible


def _doubt(variable: Variable) -> Undecided:
    subject = f"`{variable.name}`" if variable.name else "a value"
    return Undecided(variable.doubt or f"it depends on {subject} from data, which no device_assert bounds")


def search(question: Question, index: Term = FALSE, size: int = 0) -> Point | None:
    """As `find_point`, but for a point that really occurs. Raises `Undecided` if there may be one, and none is sure."""
    condition, bounds = question.condition, question.bounds
    with contextlib.suppress(Undecided):  # What follows knows more.
        if find_point(condition, index, size) is None:
            return None
    variables = condition.variables | index.variables | set(question.coordinates)
    occurs = closure(variables, lambda each: each.occurs)
    plausible = {each: _plausible(each, bounds) for each in in_order(variables | occurs.variables)}
    # A witness that needs no particular block is the plainer one, and the quicker to find.
    for known in closure(variables, lambda each: each.certain), occurs:
        involved = variables | known.variables
        narrowed = all_of([bounds, condition, known, *(plausible[each] for each in plausible if each in involved)])
        if (point := find_point(narrowed, index, size)) is not None:
            return point
    try:
        point = find_point(condition & occurs, index, size)
    except Undecided as error:
        raise next((_doubt(each) for each in plausible if plausible[each] is FALSE), error) from None
    if point is None:
        return None
    doubted = [each for each in plausible if not value_at(plausible[each], point)]
    raise _doubt(min(doubted, key=lambda each: isinstance(each, Block))) if doubted else Undecided("it depends on data")


def fault_at(kind: str, message: str, access: Access, point: Point) -> Fault:
    witness = {name: value_at(term, point) for name, term in access.names.items()}
    relevant = access.index.variables | access.mask.variables
    for variable in in_order(point):
        if variable.name and (variable in relevant or isinstance(variable, Block)):
            witness.setdefault(variable.name, point[variable])
    return Fault(kind, message, value_at(access.index, point), witness)
