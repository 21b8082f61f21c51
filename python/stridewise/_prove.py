"""The prover, for index expressions of any origin."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from . import _core
from ._errors import Error


@dataclass(frozen=True)
class Verdict:
    """True if the claim is proved."""

    code: str
    """Either "ok", or how the claim fails, such as "out_of_bounds" or "overflow"."""
    message: str
    witness: dict[str, int] | None
    """The variables' values at a point where it fails."""
    vacuous: bool
    """It is proved, but only because no point meets the conditions."""

    def __bool__(self) -> bool:
        return self.witness is None


def _bounds(name: str, values: int | range) -> tuple[str, int, int]:
    span = values if isinstance(values, range) else range(values)
    if span.step != 1:
        raise Error(f"variable {name}: expected a range with a step of 1, got {span}", "invalid_argument")
    return name, span.start, span.stop - 1


def prove(
    index: str,
    size: int,
    variables: Mapping[str, int | range],
    where: str | Iterable[str] = (),
    *,
    bits: int = 64,
    truncate: bool = False,
) -> Verdict:
    """Decides whether `0 <= index < size`, and every part fits `bits` bits, at all points that meet `where`.

    A variable has a range, or a count that stands for `range(count)`. With `truncate`, division and remainder round
    toward zero, as in C and Triton. A claim that the prover cannot decide raises `Error` with the code "unproved".
    """
    conditions = (where,) if isinstance(where, str) else tuple(where)
    ranges = tuple(_bounds(name, values) for name, values in variables.items())
    code, message, point, vacuous, _ = _core.prove(index, size, conditions, ranges, 0, bits, truncate)
    return Verdict(code, message, None if point is None else dict(zip(variables, point, strict=True)), vacuous)
