"""Buffers, and which of their elements hold something."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from .claims import Undecided, closure, find_point
from .terms import (
    FALSE,
    TRUE,
    Data,
    Term,
    Variable,
    all_of,
    as_term,
    has_data,
    in_order,
    range_under,
    substitute,
    total,
    value_at,
)

NAMED_ELEMENT_BYTES = {"bool": 1, "half": 2, "float": 4, "int": 4, "double": 8, "long": 8}


def element_bytes(dtype: Any) -> int | None:
    """Of a type as PyTorch or Triton names it, such as "float32" or "*fp32"."""
    bits = re.search(r"\d+", dtype) if isinstance(dtype, str) else None
    return max(int(bits[0]) // 8, 1) if bits else NAMED_ELEMENT_BYTES.get(dtype)


class Axis(NamedTuple):
    digit: Variable
    stride: int

    @property
    def size(self) -> int:
        return self.digit.high + 1


class Box(NamedTuple):
    """The addresses `start + sum(stride * digit)` at which `condition` holds.

    `rest` is what a region's index has besides: 0, if the index is linear in the digits.
    """

    start: Term
    axes: list[Axis]
    condition: Term
    rest: Term


def _subterms(term: Term) -> list[Term]:
    """Each once, after its operands."""
    seen, pending = {term}, [term]
    for each in pending:
        pending += [operand for operand in each.operands if operand not in seen]
        seen.update(each.operands)
    return in_order(seen)


def _next_cut(index: Term, free: frozenset[Variable]) -> tuple[Variable, int] | None:
    """A variable, and where to cut it into two digits so that a quotient or a remainder needs less of it."""
    for term in _subterms(index):
        if term.op in ("//", "%") and term.operands[1].is_constant:
            divisor = term.operands[1].low
            for each, factor in sorted(term.operands[0].addends().items(), key=lambda pair: -pair[1]):
                if isinstance(each, Variable) and each in free and 0 < factor < divisor and divisor % factor == 0:
                    if divisor // factor <= each.high:
                        return each, divisor // factor
    return None


def _narrowed(variable: Variable, condition: Term) -> Term:
    """The variable, in terms of one that starts at 0 and has no values that the condition plainly rules out."""
    low, high = range_under(condition, variable)
    return Variable("", 0, max(high - low, 0)) + low


def _merged(axes: list[Axis], condition: Term) -> list[Axis]:
    """Joins axes that run into each other, as those of a dense tensor do. The largest stride comes first."""
    merged: list[Axis] = []
    for axis in sorted(axes, key=lambda axis: axis.stride):
        if merged and condition.variables.isdisjoint([axis.digit, merged[-1].digit]):
            steps, left = divmod(axis.stride, merged[-1].stride)
            if not left and steps <= merged[-1].size:
                inner = merged.pop()
                axis = Axis(Variable("", 0, inner.digit.high + steps * axis.digit.high), inner.stride)
        merged.append(axis)
    return merged[::-1]


def as_box(index: Term, condition: Term, fixed: frozenset[Variable] = frozenset()) -> Box:
    """Cuts variables into digits until the index is linear in them. Those in `fixed` are left as they are."""
    values = {each: _narrowed(each, condition) for each in in_order((index.variables | condition.variables) - fixed)}
    index, condition = substitute(index, values), substitute(condition, values)
    while cut := _next_cut(index, index.variables - fixed):
        variable, size = cut
        joined = Variable("", 0, variable.high // size) * size + Variable("", 0, size - 1)
        index, condition = (substitute(each, {variable: joined}) for each in (index, condition))
        condition &= joined <= variable.high
    backward = [each for each, factor in index.addends().items() if isinstance(each, Variable) and factor < 0]
    flips = {each: as_term(each.high) - each for each in backward if each not in fixed}
    index, condition = substitute(index, flips), substitute(condition, flips)
    addends = index.addends().items()
    start = total([(each, factor) for each, factor in addends if each.variables <= fixed], index.constant)
    axes = [Axis(each, factor) for each, factor in addends if isinstance(each, Variable) and each not in fixed]
    # A digit that the index lacks needs only some value that meets the condition. The lowest is tried.
    condition = substitute(condition, dict.fromkeys(condition.variables - index.variables - fixed, FALSE))
    return Box(start, axes, condition, index - start - total(axes))


@dataclass(eq=False)
class Region:
    """The addresses that `index` takes where `mask` holds. `doubt` says why they might not be known exactly."""

    index: Term
    mask: Term = TRUE
    coordinates: tuple[Variable, ...] = ()
    doubt: str = ""
    value: Term | None = None  # what was stored there, if that is an integer that is followed

    def __post_init__(self) -> None:
        self._box = functools.cache(self._find_box)

    @staticmethod
    def anywhere(doubt: str) -> Region:
        return Region(Data("", 0, 2**63 - 1), doubt=doubt)

    def _find_box(self, fixed: frozenset[Variable]) -> Box | None:
        variables = self.index.variables | self.mask.variables | set(self.coordinates)
        condition = self.mask & closure(variables - fixed, lambda each: TRUE if each in fixed else each.certain)
        if has_data(self.index) or has_data(condition):
            return None
        box = as_box(self.index, condition, fixed)
        return box._replace(axes=_merged(box.axes, box.condition)) if box.rest is FALSE else None

    def surely_holds(self, address: Term, fixed: frozenset[Variable] = frozenset()) -> Term:
        """A condition that implies the address is in the region. It takes the digits off the address, largest first."""
        box = self._box(fixed)
        if box is None:
            return FALSE
        rest, digits = address - box.start, {}
        conditions = [rest >= 0]
        for digit, stride in box.axes:
            digits[digit], rest = rest // stride, rest % stride
            conditions.append(digits[digit] <= digit.high)
        return all_of([*conditions, rest <= 0, substitute(box.condition, digits)])

    @functools.cached_property
    def value_range(self) -> tuple[int, int] | None:
        """Interpolation keeps its indices in a buffer, and a later kernel uses them with no assertion."""
        if self.value is None:
            return None
        mask = all_of([self.mask, *(each.occurs for each in in_order(self.value.variables) if isinstance(each, Data))])
        try:
            # Nothing is inside [0, 0), and the prover looks for the extreme. The second call proves that it found it.
            highest = find_point(mask, self.value, 0)
            high = 0 if highest is None else value_at(self.value, highest)
            return (0, high) if high >= 0 and find_point(mask, self.value, high + 1) is None else None
        except Undecided:
            return None

    def may_hold(self, address: int) -> bool:
        variables = self.index.variables | self.mask.variables | set(self.coordinates)
        reached = self.mask & self.index.equals(address)
        return all(find_point(each) is not None for each in (reached, reached & closure(variables, lambda v: v.occurs)))


@dataclass(eq=False)
class Storage:
    """One allocation, of `size` elements. When its memory is reused, what it held moves to `inherited`."""

    size: int
    element_bytes: int | None
    line: int
    written: tuple[Region, ...] = ()
    inherited: tuple[Region, ...] = ()
    reuses: tuple[int, ...] = ()  # the lines that handed it to a new buffer
    is_foreign: bool = False  # An input or a library's result may be part of a larger allocation.
    lost: str = ""  # why nothing is known of it any more

    def write(self, region: Region) -> None:
        self.written, self.inherited = (*self.written, region), ()

    def reuse(self, line: int, since: int) -> None:
        """A kernel that works in place may get its operand through several names, all made from line `since` on."""
        is_passed_on = bool(self.reuses) and since <= self.reuses[-1] < line
        self.written, self.inherited = (), self.written or (self.inherited if is_passed_on else ())
        self.reuses += (line,)

    def join(self, outcomes: list[Storage], doubt: str) -> None:
        """Keeps what its copies, from the ends of several branches, agree on."""
        written = [each.written for each in outcomes]
        self.written = tuple(region for region in written[0] if all(region in each for each in written))
        if any(each != self.written for each in written):
            self.written += (Region.anywhere(doubt),)
        self.inherited, self.reuses = (), outcomes[0].reuses
        if any(each.reuses != self.reuses for each in outcomes):
            self.lost = doubt

    def value_range(self) -> tuple[int, int] | None:
        """Bounds on the integers that it holds, if kernels computed them all from indices."""
        ranges = [region.value_range for region in self.written]
        known = [each for each in ranges if each]
        if self.lost or not known or len(known) < len(ranges):
            return None
        return min(low for low, _ in known), max(high for _, high in known)


@dataclass(frozen=True)
class Tensor:
    """`line` gave it its layout. That is `provisional` if it is only the file's example of an input."""

    storage: Storage
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    line: int
    offset: int = 0
    name: str = ""
    provisional: bool = False
    reuses: tuple[int, ...] = ()  # its storage's, when it was made

    @property
    def is_stale(self) -> bool:
        """Whether its memory has since gone to another buffer."""
        return self.reuses != self.storage.reuses

    @property
    def span(self) -> int:
        pairs = zip(self.sizes, self.strides, strict=True)
        return 0 if 0 in self.sizes else 1 + sum((size - 1) * stride for size, stride in pairs)

    @functools.cached_property
    def elements(self) -> Region:
        """Its addresses in the storage."""
        axes = enumerate(zip(self.sizes, self.strides, strict=True))
        digits = [(Variable(f"dim{axis}", 0, max(size - 1, 0)), stride) for axis, (size, stride) in axes]
        return Region(total(digits, self.offset), as_term(self.span > 0), doubt="its layout interleaves its axes")
