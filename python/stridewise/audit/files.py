"""From a file to its report."""

from __future__ import annotations

import gzip
import importlib.util
import os
import zlib
from collections.abc import Mapping
from pathlib import Path

from .._errors import Error
from .launches import Auditor
from .report import Report
from .source import Source, assigned_names
from .wrapper import Wrapper


def read_source(contents: bytes, file: str) -> Source:
    try:
        return Source(importlib.util.decode_source(gzip.decompress(contents) if file.endswith(".gz") else contents))
    except (OSError, EOFError, zlib.error, SyntaxError, UnicodeError, LookupError) as error:
        raise Error(f"this cannot be read as Python source: {error}", "parse") from None


def check_dims(sources: list[Source], dims: Mapping[str, int]) -> None:
    names = {name for source in sources for name in assigned_names(source.module.body)} if dims else set()
    sizes = sorted(name for name in names if name[0] in "su" and name[1:].isdigit())
    for name, size in dims.items():
        if name not in sizes:
            raise Error(f"there is no size `{name}`; the code has {', '.join(sizes) or 'none that changes'}", "usage")
        if not isinstance(size, int) or not 0 <= size < 2**63:
            raise Error(f"the size `{name}` must be a whole number that is not negative, not {size!r}", "usage")


def audit_source(source: Source, file: str, dims: Mapping[str, int]) -> Report:
    auditor = Auditor(source, file, sizes_given=bool(dims))
    Wrapper(source, auditor, dims).follow()
    return auditor.report


def audit(path: str | os.PathLike[str], *, dims: Mapping[str, int] | None = None) -> Report:
    """Audits an output_code.py. `dims` gives sizes that change, such as {"s0": 64}, in place of the file's examples.

    Raises `stridewise.Error` if the file is not Inductor's or is cut short, and `OSError` if it cannot be opened.
    """
    file = os.fspath(path)
    source = read_source(Path(file).read_bytes(), file)
    check_dims([source], dims or {})
    return audit_source(source, file, dims or {})
