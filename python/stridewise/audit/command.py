"""`stridewise audit`. Its errors and exit statuses are those of the C program's commands."""

from __future__ import annotations

import argparse
import io
import json
import re
import sys
from pathlib import Path
from typing import NoReturn, cast

from .._errors import Error
from .files import audit_source, check_dims, read_source
from .report import Report, as_json
from .source import Source

REFUSED, WRONG_USAGE = 1, 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Error(message, "usage")


def _dim(text: str) -> tuple[str, int]:
    if not (found := re.fullmatch(r"(\w+)=(\d+(_\d+)*)", text)):
        raise argparse.ArgumentTypeError(f"it takes a name and a size, such as s0=64, not `{text}`")
    return found[1], int(found[2])


def _parse(words: list[str]) -> argparse.Namespace:
    description = "Check the addresses in code that Inductor generated, without running it."
    parser = _Parser("stridewise audit", description=description, allow_abbrev=False)
    parser.add_argument(
        "files", nargs="+", metavar="OUTPUT_CODE", help="an output_code.py or .py.gz; - is standard input"
    )
    help = "a size that changes, in place of the file's own example (repeatable)"
    parser.add_argument("--dim", type=_dim, action="append", default=[], metavar="NAME=SIZE", help=help)
    parser.add_argument("--json", action="store_true", help="print one JSON object, on failure too")
    return parser.parse_intermixed_args(words)


def _read(file: str) -> Source:
    try:
        return read_source(sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes(), file)
    except OSError as error:
        raise Error(f"cannot read {file}: {error.strerror}", "usage") from None


def _describe(error: Error, file: str) -> dict[str, object]:
    place = {"file": file, "line": error.line, "column": error.column} if error.code != "usage" else {}
    return {"code": error.code, "message": error.message} | {key: value for key, value in place.items() if value}


def _run(words: list[str], report: Report, errors: list[dict[str, object]]) -> None:
    """A file that cannot be read does not keep the others from being audited."""
    options = _parse(words)
    sources = []
    for file in options.files:
        name = "<stdin>" if file == "-" else file
        try:
            sources.append((_read(file), name))
        except Error as error:
            errors.append(_describe(error, name))
    if not errors:
        check_dims([source for source, _ in sources], dict(options.dim))
    for source, name in sources:
        own = audit_source(source, name, dict(options.dim))
        report.findings += own.findings
        report.unknowns += own.unknowns
        for verdict, count in own.accesses.items():
            report.accesses[verdict] += count


def main(words: list[str]) -> int:
    report = Report()
    errors: list[dict[str, object]] = []
    try:
        _run(words, report, errors)
    except Error as error:
        errors.append(_describe(error, ""))
    if "--json" in words:
        print(json.dumps(as_json(report) | ({"ok": False, "error": errors[0], "errors": errors} if errors else {})))
    else:
        cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")  # for a file's name
        if not errors or any(report.accesses.values()):
            print(report, flush=True)
        for each in errors:
            place = ":".join(str(each[key]) for key in ("file", "line", "column") if key in each)
            print(f"{place or 'stridewise'}: error[{each['code']}]: {each['message']}", file=sys.stderr)
    if any(each["code"] == "usage" for each in errors):
        return WRONG_USAGE
    return REFUSED if errors or report.findings else 0
