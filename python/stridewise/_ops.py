"""The ops that a graph may have."""

from __future__ import annotations

from dataclasses import dataclass

from . import _core


@dataclass(frozen=True)
class Key:
    kind: str
    """One of "integer", "integers", "real", "reals", "flag", "dtype" and "word"."""
    required: bool
    words: tuple[str, ...]
    """The choices of a word."""


@dataclass(frozen=True)
class Op:
    operand_count: int | None
    """None for one or more."""
    keys: dict[str, Key]


def ops() -> dict[str, Op]:
    """Every op by its name, starting with "input"."""
    found: dict[str, Op] = {}
    while op := _core.op_at(len(found)):
        name, operands, keys, required = op
        described = {key: Key(kind, place < required, words) for place, (key, kind, words) in enumerate(keys)}
        found[name] = Op(None if operands < 0 else operands, described)
    return found
