from __future__ import annotations

from typing import Any


class Error(Exception):
    """A failure in the library. `code` is its status, such as "layout_mismatch".

    `node` names the input or node at fault, and `line` and `column` its place in a file, where there is one.
    """

    __module__ = "stridewise"

    def __init__(self, message: str, code: str, node: str | None = None, line: int = 0, column: int = 0) -> None:
        super().__init__(message)
        self.message, self.code, self.node, self.line, self.column = message, code, node, line, column

    def __str__(self) -> str:
        place = f"line {self.line}, column {self.column}: " if self.line else ""
        return f"{place}{self.message} [{self.code}]"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.message, self.code, self.node, self.line, self.column)
