"""Floating-point values that become indices, as in interpolation.

Such a value depends on one integer of modest range, so it is evaluated at every point. The integers that result lie
along a few digital lines, which the prover can be told exactly.
"""

from __future__ import annotations

import functools
import math
import operator
import struct
from collections.abc import Callable
from fractions import Fraction

from .terms import FALSE, Data, Term, as_term, where

Span = tuple[float, float]  # A GPU may fuse a product into a sum, and divides inexactly, so a result is a range.

MOST_POINTS = 1 << 16
MOST_LINES = 32
FORMATS = {"float16": "e", "float32": "f", "float64": "d"}
DIVISION_ERROR = 2**-22  # two units in the last place of a float32


class Real:
    """A span for each value of `argument`, from the lowest up. They are computed only if asked for."""

    def __init__(self, argument: Term, compute: Callable[[], list[Span]]) -> None:
        self.argument, self._compute = argument, compute

    @functools.cached_property
    def spans(self) -> list[Span]:
        return self._compute()

    def with_argument(self, argument: Term) -> Real:
        return Real(argument, lambda: self.spans)


def _round(number: float, dtype: str) -> float:
    return float(struct.unpack(FORMATS[dtype], struct.pack(FORMATS[dtype], number))[0])


def constant(number: float) -> Real:
    return Real(FALSE, lambda: [(number, number)])


def from_integer(term: Term) -> Real | None:
    if term.high - term.low >= MOST_POINTS:
        return None
    return Real(term, lambda: [(each, each) for each in range(term.low, term.high + 1)])


def rising(real: Real, function: Callable[[float], float]) -> Real:
    """Applies a function that never falls."""
    return Real(real.argument, lambda: [(function(low), function(high)) for low, high in real.spans])


def converted(real: Real | None, dtype: str) -> Real | None:
    return rising(real, lambda number: _round(number, dtype)) if real and dtype in FORMATS else None


def _apply(function: Callable[[float, float], float], left: Span, right: Span, dtype: str) -> Span:
    corners = [function(a, b) for a in left for b in right]
    low, high = min(corners), max(corners)
    if function is operator.truediv:
        if right[0] <= 0 <= right[1]:
            raise ZeroDivisionError
        if dtype != "float64" and not (right[0] == right[1] and abs(math.frexp(right[0])[0]) == 0.5):
            low, high = low - abs(low) * DIVISION_ERROR, high + abs(high) * DIVISION_ERROR
    if function is operator.mul and dtype == "float64":
        # A double cannot hold the unrounded product.
        exact = [Fraction(a) * Fraction(b) for a in left for b in right]
        return (
            low if low <= min(exact) else math.nextafter(low, -math.inf),
            high if high >= max(exact) else math.nextafter(high, math.inf),
        )
    if function is operator.mul:
        return min(low, _round(low, dtype)), max(high, _round(high, dtype))
    return _round(low, dtype), _round(high, dtype)


def combined(
    function: Callable[[float, float], float], left: Real | None, right: Real | None, dtype: str
) -> Real | None:
    """`function` is a sum, a difference, a product, a quotient, `min` or `max`."""
    if not left or not right or dtype not in FORMATS:
        return None
    arguments = {left.argument, right.argument}
    varying = [each for each in arguments if not each.is_constant]
    if len(varying) > 1:
        return None

    def compute() -> list[Span]:
        count = max(len(left.spans), len(right.spans))
        pairs = zip(*(each.spans * (count // len(each.spans)) for each in (left, right)), strict=True)
        return [_apply(function, a, b, dtype) for a, b in pairs]

    return Real(varying[0] if varying else FALSE, compute)


def _line(values: list[int]) -> tuple[Fraction, int] | int:
    """A slope and an offset such that `values[t] == (numerator * t + offset) // denominator`. Else where to cut."""
    least: Fraction | float = -math.inf
    most: Fraction | float = math.inf
    slope = Fraction(values[-1] - values[0], max(len(values) - 1, 1))
    while True:
        gaps = [slope.denominator * value - slope.numerator * at for at, value in enumerate(values)]
        top, bottom = gaps.index(max(gaps)), gaps.index(min(gaps))
        if gaps[top] - gaps[bottom] < slope.denominator:
            return slope, gaps[top]
        # No line of this slope passes within 1 of both points, and that bounds the slope.
        bound = Fraction(values[top] - values[bottom] - 1, top - bottom)
        least, most = (bound, most) if top > bottom else (least, bound)
        if least >= most:
            return max(top, bottom) if min(top, bottom) == 0 else min(top, bottom)
        if math.isinf(least) or math.isinf(most):
            slope = bound + Fraction(1 if top > bottom else -1, 2 * len(values) ** 2)
        else:
            slope = Fraction(least + most) / 2


def _fit(values: list[int], argument: Term) -> Term | None:
    """A term that is `values[k]` where the argument is k above its lowest value."""
    pending, lines = [(0, values)], []
    while pending:
        start, piece = pending.pop()
        line = _line(piece)
        if isinstance(line, int):
            pending += [(start, piece[:line]), (start + line, piece[line:])]
        else:
            lines.append((argument.low + start, *_simplest(line[0], piece)))
        if len(pending) + len(lines) > MOST_LINES:
            return None
    result = None
    for first, slope, offset in sorted(lines):
        term = ((argument - first) * slope.numerator + offset) // slope.denominator
        result = term if result is None else where(argument >= first, term, result)
    return result


def _simplest(slope: Fraction, values: list[int]) -> tuple[Fraction, int]:
    """A line through the same values, with small numbers: the prover's work grows with them."""
    most = 1
    while True:
        near = slope.limit_denominator(most)
        gaps = [near.denominator * value - near.numerator * at for at, value in enumerate(values)]
        if max(gaps) - min(gaps) < near.denominator:
            return near, max(gaps)
        most *= 2


def truncated(real: Real) -> Term | None:
    """The value as an integer, rounded toward zero. None if it is not finite."""
    try:
        lows, highs = ([math.trunc(span[side]) for span in real.spans] for side in (0, 1))
    except (ArithmeticError, ValueError):
        return None
    low = _fit(lows, real.argument)
    high = low if lows == highs else _fit(highs, real.argument)
    if low is not None and low is high:
        return low
    result = Data("", min(lows), max(highs), real.argument.is_constant)
    result.doubt = "it depends on how the GPU rounds"
    if low is not None and high is not None:
        result.occurs = result.certain = (result >= low) & (result <= high)
        result.plausible = low.equals(high)
    return as_term(result)
