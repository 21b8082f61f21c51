"""The variables that tell a launch's threads apart.

Inductor leaves block sizes to its tuner, so they are variables too. `program_id(0) * XBLOCK + arange(0, XBLOCK)` is
then a product of unknowns. It becomes one `Position`, and most accesses no longer mention the block at all.
"""

from __future__ import annotations

from .terms import FALSE, Term, Variable, all_of, as_term, ceiling, in_order, product, substitute, total


class Block(Variable):
    """A power of two up to `most`. The tuner tries none above `hint`."""

    def __init__(self, name: str, most: int, hint: int) -> None:
        super().__init__(name, 1, most)
        self.choices = [1 << shift for shift in range(most.bit_length())]
        self.certain = FALSE
        self.plausible = self <= hint
        self.doubt = f"it would fail only with an {name} above {hint}, which the tuner is not known to try"


class Lane(Variable):
    """A place along one axis of a Triton tensor. Axes count from the last, as broadcasting aligns them."""

    def __init__(self, axis: int, extent: Term) -> None:
        super().__init__(f"lane {axis}", 0, extent.high - 1)
        self.axis, self.extent = axis, extent
        self.occurs = self.certain = self < extent


class Counter(Variable):
    """A program's number or a loop's trip. `count` of them, `step` apart, cover at least `span`."""

    def __init__(self, name: str, span: Term, step: Term, count: Term | None = None, is_loop: bool = False) -> None:
        count = ceiling(span, step) if count is None else count
        # A range of one value would be folded to 0, and the block's start with it.
        super().__init__(name, 0, max(count.high - 1, int(isinstance(step, Block))))
        self.span, self.step, self.count, self.is_loop = span, step, count, is_loop
        self.occurs = self.certain = self < count
        if isinstance(step, Block):
            self.reach = max(substitute(count, {step: as_term(size)}).high * size for size in step.choices)
            self.start = product(self, step, max(self.reach - 1, 1))


class Position(Variable):
    """`counter * step + lane`, for a lane that runs over the step."""

    def __init__(self, counter: Counter, lane: Lane) -> None:
        super().__init__("", 0, max(counter.reach - 1, 0))
        self.counter, self.lane = counter, lane
        self.occurs = self < counter.count * counter.step
        self.certain = self < counter.span


class Threads:
    """The variables of one launch, each made once."""

    def __init__(self) -> None:
        self.counters: list[Counter] = []  # the grid's, and those of the loops now open
        self._lanes: dict[tuple[int, Term], Lane] = {}
        self._positions: dict[tuple[Counter, Lane], Position] = {}

    def lane(self, axis: int, extent: Term) -> Lane:
        if (axis, extent) not in self._lanes:
            self._lanes[axis, extent] = Lane(axis, extent)
        return self._lanes[axis, extent]

    def position(self, counter: Counter, lane: Lane) -> Position:
        if (counter, lane) not in self._positions:
            self._positions[counter, lane] = Position(counter, lane)
        return self._positions[counter, lane]

    def fuse(self, term: Term) -> Term:
        """The term, with a position in place of a block's start and its lane."""
        for counter in self.counters:
            addends = term.addends()
            if not isinstance(counter.step, Block):
                continue
            factor = addends.get(counter.start)
            for lane, own in addends.items():
                if isinstance(lane, Lane) and lane.extent is counter.step and own == factor:
                    term += total([(self.position(counter, lane), own), (counter.start, -own), (lane, -own)])
                    break
        return term

    def move(self, variables: frozenset[Variable], axes: dict[int, int]) -> dict[Variable, Term]:
        """What each variable becomes when a tensor's axes go to new places."""
        moved: dict[Variable, Term] = {}
        for each in variables:
            lane = each.lane if isinstance(each, Position) else each
            if isinstance(lane, Lane):
                lane = self.lane(axes.get(lane.axis, lane.axis), lane.extent)
                moved[each] = self.position(each.counter, lane) if isinstance(each, Position) else lane
        return moved

    def coordinates(self, lanes: frozenset[Lane]) -> tuple[Variable, ...]:
        """Variables that take each combination of values once, as a statement runs on a tensor with these lanes."""
        left = in_order(lanes)
        found: list[Variable] = []
        for counter in self.counters:
            lane = next((lane for lane in left if (counter, lane) in self._positions), None)
            found.append(counter if lane is None else self._positions[counter, left.pop(left.index(lane))])
        return (*found, *left)


def counter_of(variable: Variable) -> Counter | None:
    return variable.counter if isinstance(variable, Position) else variable if isinstance(variable, Counter) else None


def links(variables: frozenset[Variable]) -> Term:
    """Ties each position to its counter and its lane, where one of those is used by itself as well."""
    positions = (each for each in in_order(variables) if isinstance(each, Position))
    return all_of(
        each.equals(each.counter.start + each.lane) for each in positions if {each.counter, each.lane} & variables
    )
