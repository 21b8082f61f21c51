"""Whether two threads of a launch store different values to one place."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

from .claims import Point, Undecided
from .kernel import Access
from .reals import Span
from .terms import TRUE, Data, Term, Variable, all_of, any_of, as_term, has_data, in_order, substitute, value_at
from .threads import Block, Lane, Position, counter_of
from .values import GATHERED, Value
from .witnesses import Fault, Question, Use, fault_at, question_of, search


def _is_varying_data(variable: Variable) -> bool:
    return isinstance(variable, Data) and not variable.uniform


class _Twin:
    """Rewrites terms for a second thread of the same launch."""

    def __init__(self) -> None:
        self.variables: dict[Variable, Variable] = {}

    def __call__(self, term: Term) -> Term:
        for each in in_order(term.variables):
            if each in self.variables or (isinstance(each, (Block, Data)) and not _is_varying_data(each)):
                continue
            twin = self.variables[each] = (Data if isinstance(each, Data) else Variable)(each.name, each.low, each.high)
            twin.occurs, twin.certain, twin.plausible = map(self, (each.occurs, each.certain, each.plausible))
            twin.doubt = each.doubt
        return substitute(term, self.variables)

    def differs(self, terms: Iterable[Term]) -> Term:
        return any_of(~each.equals(self(each)) for each in in_order(terms))

    def side_of(self, point: Point) -> Point:
        return {each: point.get(twin, twin.low) for each, twin in self.variables.items()}


def _is_program(variable: Variable) -> bool:
    counter = counter_of(variable)
    return counter is not None and not counter.is_loop


def _thread(access: Access) -> dict[object, Variable]:
    """What tells its threads apart: the program, and the place along each axis. A loop's trips follow one another."""
    found: dict[object, Variable] = {}
    for each in access.coordinates:
        lane = each.lane if isinstance(each, Position) else each
        key = counter_of(each) if _is_program(each) else None, lane.axis if isinstance(lane, Lane) else None
        if key != (None, None):
            found[key] = each
    return found


def _meeting(use: Use, other: Use, twin: _Twin) -> Question:
    """Where two different threads reach one address."""
    inputs = use.access.stored.inputs if use.access.stored else ()
    first, second = (question_of(each.access, each.access.mask, each.address, *inputs) for each in (use, other))
    own, others = _thread(use.access), _thread(other.access)
    apart = any_of(~own[key].equals(twin(others[key])) for key in own) if own.keys() == others.keys() else TRUE
    condition = all_of([first.condition, twin(second.condition), use.address.equals(twin(other.address)), apart])
    coordinates = (*first.coordinates, *(variable for each in second.coordinates for variable in twin(each).variables))
    # No bounds are given: even if indices from data are bounded, whether they repeat is up to the model.
    return Question(condition, TRUE, coordinates)


def _row_starts(launch: Sequence[Use]) -> list[Term]:
    """Where each load begins its row. Reductions over rows that begin at different places are taken to differ."""
    indices = (each.access.index for each in launch if each.access.kind == "load")
    return [
        substitute(index, {each: as_term(each.low) for each in index.variables if not _is_program(each)})
        for index in indices
    ]


def _known_number(stored: Value | None, point: Point) -> Span | None:
    """What is stored at the point, if it is computed from indices alone."""
    if stored is None or stored.fits:
        return None
    if stored.term is not None and not has_data(stored.term):
        return (value_at(stored.term, point),) * 2
    if stored.real is not None and not has_data(argument := stored.real.argument):
        with contextlib.suppress(ArithmeticError, ValueError):
            return stored.real.spans[value_at(argument, point) - argument.low]
    return None


def _race(use: Use, other: Use, launch: Sequence[Use]) -> Fault | None:
    twin = _Twin()
    question = _meeting(use, other, twin)
    try:
        if search(question) is None:
            return None
    except Undecided:
        if any(map(_is_varying_data, use.address.variables | other.address.variables)):
            raise Undecided("its indices come from data, and may repeat") from None
    stored = use.access.stored
    gathers = stored is not None and GATHERED in stored.inputs
    if stored is not None and stored is other.access.stored:
        inputs = [*(stored.inputs - {GATHERED}), *(_row_starts(launch) if gathers else ())]
        question = question._replace(condition=question.condition & twin.differs(inputs))
    point = search(question)
    if point is None and gathers:
        raise Undecided("several threads store a reduction's result to one place, and it may differ among them")
    if point is None:
        return None
    other_point = point | twin.side_of(point)
    number = _known_number(stored, point)
    if number is not None and number == _known_number(other.access.stored, other_point):
        if not any(each.access.stored and each.access.stored.inputs for each in (use, other)):
            return None
        raise Undecided("several threads store to one place, and the values that were compared are the same")
    fault, second = fault_at("race", "", use.access, point), fault_at("race", "", other.access, other_point)
    line = "" if other is use else f", on line {other.access.line},"
    return replace(
        fault,
        message=f"another thread{line} stores a different value to index {fault.index}",
        witness=fault.witness | {f"other {name}": value for name, value in second.witness.items()},
    )


def check_races(use: Use, launch: Sequence[Use]) -> Fault | None:
    for other in launch:
        kinds = {use.access.kind, other.access.kind}
        if other.tensor.storage is not use.tensor.storage or "load" in kinds or kinds == {"atomic"}:
            continue
        if "escape" in kinds or not other.same_elements:
            raise Undecided(f"line {other.access.line} may write to the same place")
        if fault := _race(use, other, launch):
            return fault
    return None
