"""Audits each graph as Inductor loads it. This is the only part of the audit that imports PyTorch."""

from __future__ import annotations

import contextlib
import re
import warnings
from pathlib import Path
from typing import Any, Literal

from .._errors import Error
from .files import audit


class AuditWarning(UserWarning):
    """The guard found a fault, or could not read a graph's code."""


def _inspect(path: str, action: str) -> None:
    # Single kernels are loaded the same way, and have no `call`. A wrapper in C++ assigns one.
    if not re.search(rb"^\s*def call\(|^call = ", Path(path).read_bytes(), re.MULTILINE):
        return
    try:
        report = audit(path)
    except Error as error:
        warnings.warn(f"{path} was not audited: {error}", AuditWarning, stacklevel=2)
        return
    if report.ok:
        return
    message = "\n\n".join(["The audit found a fault in code that Inductor generated.", *map(str, report.findings)])
    if action == "raise":
        raise Error(message, "finding")
    warnings.warn(message, AuditWarning, stacklevel=2)


def guard(action: Literal["raise", "warn"] = "raise") -> contextlib.ExitStack:
    """From now on, a graph with a finding raises or warns before it first runs.

    To end that, close the result, or use it in a `with` statement.
    """
    if action not in ("raise", "warn"):
        raise ValueError(f'action must be "raise" or "warn", not {action!r}')
    from torch._inductor.codecache import PyCodeCache

    # Every wrapper passes through here, whether it was just generated or comes from one of Inductor's caches.
    original, load = vars(PyCodeCache)["load_by_key_path"], PyCodeCache.load_by_key_path

    def load_audited(key: str, path: str, *arguments: Any, **keywords: Any) -> Any:
        _inspect(path, action)
        return load(key, path, *arguments, **keywords)

    PyCodeCache.load_by_key_path = staticmethod(load_audited)
    stack = contextlib.ExitStack()
    stack.callback(setattr, PyCodeCache, "load_by_key_path", original)
    return stack
