"""Follows the wrapper, the Python that allocates buffers and launches kernels, with layouts in place of tensors."""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from .launches import Auditor, may_write, tensors_in
from .library import OPAQUE, Library, Opaque
from .memory import Tensor
from .source import MISREADINGS, Kernel, Source, Unreadable, assigned_names, dotted_name

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: lambda base, exponent: base**exponent if abs(exponent) <= 64 else math.nan,
    ast.USub: operator.neg,
    ast.Not: operator.not_,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.And: lambda *operands: all(operands),
    ast.Or: lambda *operands: any(operands),
}
LONGEST_LIST = 10_000


class Inputs:
    """The list that `call` is given. Unpacking it gives each name its example."""


class _Returned(Exception):
    """Carries a function's result."""


class _Raised(Exception):
    """The wrapper raises here, so nothing after it runs."""


def _arithmetic(op: ast.AST, *operands: Any) -> Any:
    if not all(isinstance(each, (int, float)) and abs(each) < 2**64 for each in operands):
        return OPAQUE
    return OPERATORS[type(op)](*operands)


class Wrapper:
    def __init__(self, source: Source, auditor: Auditor, dims: Mapping[str, int]) -> None:
        self.source, self.auditor, self.dims = source, auditor, dims
        self.library = Library(auditor)
        self.globals: dict[str, Any] = {**source.functions, **source.kernels}
        self.names: dict[str, Any] = {}
        self.active: list[ast.FunctionDef] = []
        self.launched: set[ast.AST] = set()
        self.skipped: set[ast.AST] = set()  # Some run of these was not followed, though another may have been.

    def follow(self) -> None:
        self._read_examples()
        try:
            self._invoke(self.source.functions["call"], [Inputs()])
        except _Raised:
            pass
        self._give_up_on_the_rest()

    def _read_examples(self) -> None:
        """The file ends with a benchmark, which makes an example of each input and constant."""
        for name in "get_args", "benchmark_compiled_module":
            function = self.source.functions.get(name)
            self._run([each for each in function.body if isinstance(each, ast.Assign)] if function else [])
        self.globals |= self.names
        self.skipped.clear()  # The benchmark's own `call` is the one that is followed.

    def _give_up_on_the_rest(self) -> None:
        """Whatever was not reached is unknown: a launch, or a kernel that no launch names."""
        unused = dict(self.source.kernels)
        for node in ast.walk(self.source.module):
            if isinstance(node, ast.Call):
                name = dotted_name(node.func)
                kernel = self.source.kernels.get(name.removesuffix(".run"))
                if kernel or (name.endswith(".run") and name.count(".") == 1):
                    kernel = kernel or Kernel(name.removesuffix(".run"), node.lineno)
                    unused.pop(kernel.name, None)
                    if node not in self.launched or node in self.skipped:
                        self.auditor.give_up(kernel, f"the launch on line {node.lineno} was not followed")
        for kernel in unused.values():
            self.auditor.give_up(kernel, "no launch of this kernel was found")

    def _invoke(self, function: ast.FunctionDef, arguments: list[Any]) -> Any:
        if function in self.active:
            raise Unreadable
        parameters = [each.arg for each in function.args.args if each.arg != "self"]
        outer, self.names = self.names, dict(zip(parameters, arguments, strict=True))
        self.active.append(function)
        try:
            self._run(function.body)
        except _Returned as returned:
            return returned.args[0]
        finally:
            self.active.pop()
            self.names = outer
        return None

    # ---- Statements ----

    def _run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            try:
                self._statement(statement)
            except MISREADINGS:
                self._forget(statement)
                self._skip(statement)

    def _named_in(self, node: ast.AST) -> list[Any]:
        return [self._look_up(each.id) for each in ast.walk(node) if isinstance(each, ast.Name)]

    def _forget(self, statement: ast.stmt) -> None:
        """The statement may have done anything to what it names."""
        may_write(self._named_in(statement), statement.lineno)
        self.names |= dict.fromkeys(assigned_names([statement]), OPAQUE)

    def _skip(self, statement: ast.stmt) -> None:
        """Notes the statement, and each function that it may call."""
        nodes = set(ast.walk(statement))
        self.skipped |= nodes
        partitions = self._partitions() if any(getattr(each, "attr", "") == "partitions" for each in nodes) else ()
        for each in *self._named_in(statement), *partitions:
            if isinstance(each, ast.FunctionDef) and each not in self.skipped:
                self._skip(each)

    def _statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign(targets=[target], value=node):
                value = self._evaluate(node)
                if isinstance(value, Tensor) and self.source.is_reuse(statement):
                    value.storage.reuse(statement.lineno, self.source.first_allocation(statement.lineno))
                    value = replace(value, reuses=value.storage.reuses)
                self._assign(target, value)
                # `s0 = arg0_1` names a size, which kernels may then be given by either name.
                if isinstance(node, ast.Name) and dotted_name(target) in self.dims:
                    self.names[node.id] = self.dims[dotted_name(target)]
            case ast.Expr(value=node):
                self._evaluate(node)
            case ast.With(body=body):
                self._run(body)
            case ast.Return(value=node):
                raise _Returned(node and self._evaluate(node))
            case ast.Raise():
                raise _Raised
            case ast.If(test=test, body=body, orelse=orelse):
                holds = self._evaluate(test)
                if isinstance(holds, int):
                    self._run(body if holds else orelse)
                else:
                    self._run_one_of(statement, [body, orelse])
            case ast.While(body=body, orelse=[]):
                # One run stands for every trip, so it begins with whatever earlier trips may have left.
                tensors = [each for each in tensors_in(self._named_in(statement)) if not each.is_stale]
                self._forget(statement)
                self._run_one_of(statement, [body, []])
                if any(each.is_stale for each in tensors):  # The next trip would find it gone.
                    raise Unreadable
            case ast.FunctionDef(name=name):
                self.names[name] = statement
            case ast.Delete() | ast.Pass() | ast.Assert() | ast.Global() | ast.Import() | ast.ImportFrom():
                pass
            case _:
                raise Unreadable

    def _assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(id=name):
                if isinstance(value, Tensor) and value.name != name:
                    value = replace(value, name=name, line=target.lineno)
                self.names[name] = self.dims.get(name, value)
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                if isinstance(value, Inputs):
                    examples = [self.globals.get(dotted_name(each), OPAQUE) for each in targets]
                    value = [replace(each, provisional=True) if isinstance(each, Tensor) else each for each in examples]
                for each, item in zip(targets, [OPAQUE] * len(targets) if value is OPAQUE else value, strict=True):
                    self._assign(each, item)
            case ast.Subscript(value=ast.Name(id=name), slice=place) if isinstance(self.names[name], (tuple, Opaque)):
                if self.names[name] is not OPAQUE:
                    items = list(self.names[name])
                    items[self._evaluate(place)] = value
                    self.names[name] = tuple(items)
            case _:
                raise Unreadable

    def _run_one_of(self, statement: ast.stmt, branches: list[list[ast.stmt]]) -> None:
        """Audits every branch. Afterwards, only what they agree on is known."""
        names, ends = self.names, []
        before = {each: (each.written, each.inherited, each.reuses) for each in self.library.storages}
        for branch in branches:
            self.names = dict(names)
            for storage, contents in before.items():
                storage.written, storage.inherited, storage.reuses = contents
            try:
                self._run(branch)
                ends.append((self.names, [replace(storage) for storage in before]))
            except (_Raised, _Returned):
                pass
        if not ends:
            raise _Returned(OPAQUE)
        self.names = {
            name: value if all(other.get(name) is value for other, _ in ends) else OPAQUE
            for name, value in ends[0][0].items()
        }
        doubt = f"what it holds depends on the branch at line {statement.lineno}"
        for storage, *outcomes in zip(before, *(storages for _, storages in ends), strict=True):
            storage.join(outcomes, doubt)

    # ---- Expressions ----

    def _look_up(self, name: str) -> Any:
        return self.names.get(name, self.globals.get(name, OPAQUE))

    def _partitions(self) -> tuple[Any, ...]:
        return tuple(map(self._look_up, self.source.partitions))

    def _evaluate(self, node: ast.expr) -> Any:
        """A number, a tuple, a `Tensor`, a function, a kernel, or OPAQUE. A dtype is its name."""
        match node:
            case ast.Constant(value=value):
                return value
            case ast.Name(id=name):
                return self._look_up(name)
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return tuple(map(self._evaluate, items))
            case ast.BinOp(left=ast.List() as items, op=ast.Mult(), right=count):
                return self._evaluate(items) * min(self._evaluate(count), LONGEST_LIST)
            case ast.BinOp(left=left, op=op, right=right):
                return _arithmetic(op, self._evaluate(left), self._evaluate(right))
            case ast.Compare(left=left, ops=[comparison], comparators=[right]):
                return _arithmetic(comparison, self._evaluate(left), self._evaluate(right))
            case ast.UnaryOp(op=sign, operand=operand):
                return _arithmetic(sign, self._evaluate(operand))
            case ast.BoolOp(op=connective, values=operands):
                return _arithmetic(connective, *map(self._evaluate, operands))
            case ast.IfExp(test=test, body=left, orelse=right) if isinstance(holds := self._evaluate(test), int):
                return self._evaluate(left if holds else right)
            case ast.Slice(lower=lower, upper=upper, step=None):
                return slice(lower and self._evaluate(lower), upper and self._evaluate(upper))
            case ast.Subscript(value=whole, slice=place):
                return self.library.item(self._evaluate(whole), self._evaluate(place))
            case ast.Attribute(value=ast.Name(id="self"), attr="partitions"):
                return self._partitions()
            case ast.Attribute(value=ast.Name(id="torch"), attr=dtype):
                return dtype
            case ast.Attribute(value=owner) if not any(tensors_in(self._evaluate(owner))):
                return OPAQUE
            case ast.Call():
                return self._call(node)
        raise Unreadable

    def _call(self, node: ast.Call) -> Any:
        name = dotted_name(node.func)
        owner = self._evaluate(node.func.value if isinstance(node.func, ast.Attribute) else node.func)
        arguments = list(map(self._evaluate, node.args))
        keywords = {str(each.arg): self._evaluate(each.value) for each in node.keywords}
        if isinstance(owner, Kernel):
            self.auditor.launch(owner, arguments, node.lineno)
            self.launched.add(node)
            return None
        if isinstance(owner, ast.FunctionDef):
            return self._invoke(owner, arguments)
        if name == "assert_size_stride":
            self.names[dotted_name(node.args[0])] = self.library.settle(
                dotted_name(node.args[0]), node.lineno, *arguments[:3]
            )
            return None
        if isinstance(node.func, ast.Attribute) and isinstance(owner, Tensor):
            return self.library.method(node.func.attr, node.lineno, owner, arguments, keywords)
        if isinstance(node.func, ast.Attribute) and node.func.attr == "clear":
            return None
        return self.library.function(name, node.lineno, arguments, keywords)
