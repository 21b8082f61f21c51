"""Reads Inductor's file into syntax trees. Nothing in it is ever executed."""

from __future__ import annotations

import ast
import itertools
import re
import warnings
from dataclasses import dataclass, field
from typing import Any

from .._errors import Error


class Unreadable(Exception):
    """Code that the audit has no rule for. The message says which."""


# Code of the wrong form (an argument too few, a tuple for a number) raises these in the rules that meet it.
MISREADINGS = (Unreadable, TypeError, ValueError, LookupError, AttributeError, ArithmeticError, RecursionError)


def quoted(node: ast.AST) -> str:
    text = ast.unparse(node).partition("\n")[0]
    return f"`{text if len(text) <= 70 else text[:67] + '...'}`"


def dotted_name(node: ast.expr) -> str:
    """Such as "tl.load". Empty if the node is anything but names and dots."""
    if isinstance(node, ast.Attribute):
        return (owner := dotted_name(node.value)) and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def assigned_names(nodes: list[ast.stmt]) -> list[str]:
    """Once for each place that assigns to the name, or to an item of it."""
    targets = (each for node in nodes for each in ast.walk(node) if isinstance(getattr(each, "ctx", None), ast.Store))
    names = (each.value if isinstance(each, ast.Subscript) else each for each in targets)
    return [each.id for each in names if isinstance(each, ast.Name)]


def _parse(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the file's own escapes
        return ast.parse(text)


def _literal(node: ast.expr) -> Any:
    """The node's value, with None for each part that is not a literal."""
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return {key.value: _literal(value) for key, value in pairs if isinstance(key, ast.Constant)}
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return None


@dataclass
class Kernel:
    """`function` is None if the kernel is not in Triton, or does not parse. `settings` are its decorator's."""

    name: str
    line: int
    function: ast.FunctionDef | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    first_line: int = 0  # of its text, in the file

    def line_of(self, node: ast.expr | ast.stmt) -> int:
        return self.first_line + node.lineno - 1

    def access_lines(self) -> list[int]:
        """The lines that look like loads and stores, for a kernel that cannot be followed. At least one."""
        calls = (each for each in ast.walk(self.function or ast.Pass()) if isinstance(each, ast.Call))
        lines = [self.line_of(call) for call in calls if re.match(r"tl\.(load|store|atomic_)", dotted_name(call.func))]
        return sorted(lines) or [self.line]


def _read_kernel(name: str, call: ast.Call) -> Kernel:
    kernel = Kernel(name, call.lineno)
    match dotted_name(call.func), call.args:
        case "async_compile.triton", [ast.Constant(value=entry), ast.Constant(value=str(text)) as string, *_]:
            try:
                functions = {each.name: each for each in _parse(text).body if isinstance(each, ast.FunctionDef)}
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                return kernel
            kernel.function, kernel.first_line = functions.get(str(entry)), string.lineno
    for decorator in kernel.function.decorator_list if kernel.function else ():
        keywords = decorator.keywords if isinstance(decorator, ast.Call) else []
        kernel.settings |= {each.arg: _literal(each.value) for each in keywords if each.arg}
    return kernel


class Source:
    """The file's kernels and functions by name. Methods count as functions."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        try:
            self.module = _parse(text)
        except SyntaxError as error:
            message = f"this is not Python ({error.msg}). Is the file cut short, or is it a log?"
            raise Error(message, "parse", line=error.lineno or 0, column=error.offset or 0) from None
        except (ValueError, RecursionError, MemoryError) as error:
            raise Error(f"this cannot be read as Python ({error or 'it nests too deeply'})", "parse") from None
        self.kernels: dict[str, Kernel] = {}
        self.functions: dict[str, ast.FunctionDef] = {}
        self.partitions: list[str] = []
        for statement in self.module.body:
            self._note(statement)
        self._check_whole(text)

    def _note(self, statement: ast.stmt) -> None:
        match statement:
            case ast.FunctionDef(name=name):
                self.functions[name] = statement
            case ast.ClassDef(body=body):
                self.functions |= {each.name: each for each in body if isinstance(each, ast.FunctionDef)}
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Call() as call):
                if dotted_name(call.func).startswith("async_compile."):
                    self.kernels[name] = _read_kernel(name, call)
                for keyword in call.keywords:
                    if keyword.arg == "partitions" and isinstance(keyword.value, ast.List):
                        self.partitions = [dotted_name(each) for each in keyword.value.elts]

    def _check_whole(self, text: str) -> None:
        if not re.search(r"torch\._inductor|async_compile|extern_kernels", text):
            raise Error("this is not an output_code.py of Inductor's", "parse")
        call = self.functions.get("call")
        if call is None or not any(isinstance(each, ast.Return) for each in ast.walk(call)):
            message = "there is no whole `call` function. The file is cut short, or is not Inductor's Python wrapper"
            raise Error(message, "parse", line=len(self.lines), column=1)

    def is_reuse(self, statement: ast.stmt) -> bool:
        """Whether an assignment hands a dead buffer's memory to a new one, as `buf5 = buf2; del buf2  # reuse`."""
        return bool(re.search(r";\s*del |# reuse", self.lines[(statement.end_lineno or statement.lineno) - 1]))

    def first_allocation(self, line: int) -> int:
        """Where the run of lines that prepares one launch's buffers begins. `line` is one of them."""
        while line > 1 and re.match(r"\s*\w+ = (empty_strided|reinterpret_tensor|\w+; del )", self.lines[line - 2]):
            line -= 1
        return line

    def comments_above(self, line: int) -> str:
        """The comments that lead up to a kernel or a launch, the nearest first."""
        leading = re.compile(r"\s*(#|\w*stream\d* =|\w+numel =)").match
        return "".join(f"{text}\n" for text in itertools.takewhile(leading, reversed(self.lines[: line - 1])))


def source_ops(comments: str) -> tuple[str, ...]:
    """The first list of ATen ops in the comments."""
    found = re.search(r"# .*Original ATen: \[(.*)\]", comments)
    return tuple(filter(None, found[1].split(", "))) if found else ()
