"""Runs a Triton kernel once, on terms, and notes each load and store. A loop's body is run for an arbitrary trip."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from . import functions, values
from .grids import Grid
from .source import MISREADINGS, Kernel, Unreadable, assigned_names, dotted_name, quoted
from .terms import FALSE, TRUE, Term, Variable, has_data
from .threads import Counter, Lane, Threads
from .values import BOOL, GATHERED, UNKNOWN, Fit, Value, lift

# For some parameters, bounds on the integers in the buffer.
Ranges = dict[str, tuple[int, int]]


class Assertion(NamedTuple):
    """A `device_assert`. If it bounds data on both sides, `bounds` says how, without the mask."""

    condition: Term
    bounds: Term


@dataclass(eq=False)
class Access:
    """`kind` is "load", "store", "atomic", or "escape" for a pointer handed to code that is not followed."""

    kind: str
    parameter: str
    line: int
    text: str
    index: Term
    mask: Term = TRUE
    fits: tuple[Fit, ...] = ()
    assertions: tuple[Assertion, ...] = ()
    coordinates: tuple[Variable, ...] = ()
    stored: Value | None = None
    names: dict[str, Term] = field(default_factory=dict)  # those that the index is written in


def _dtype_of(signature: str) -> str:
    """From "*fp32" to "float32"."""
    prefixes = {"i": "int", "u": "uint", "fp": "float", "bf": "bfloat"}
    found = re.fullmatch(r"\*?(i|u|fp|bf)(\d\w*)", re.sub(r"u1$", "i1", signature))
    return prefixes[found[1]] + found[2] if found else UNKNOWN


class Interpreter:
    def __init__(self, kernel: Kernel, function: ast.FunctionDef, grid: Grid, ranges: Ranges) -> None:
        self.kernel, self.grid, self.ranges = kernel, grid, ranges
        self.threads = Threads()
        self.threads.counters += grid.counters
        self.names: dict[str, Any] = {each.arg: self._parameter(each.arg) for each in function.args.args}
        self.path = lift(True)  # where the present statement runs
        self.assertions: tuple[Assertion, ...] = ()
        self.accesses: list[Access] = []

    def _parameter(self, name: str) -> Any:
        signature = self.kernel.settings["triton_meta"]["signature"].get(name, "constexpr")
        dtype, given = _dtype_of(signature), self.grid.arguments.get(name)
        if dtype == UNKNOWN and signature != "constexpr":
            raise Unreadable(f"there is no rule for a parameter of type {signature!r}")
        if signature.startswith("*"):
            return Value(dtype, FALSE, pointer=name)
        if not isinstance(given, (int, float, Term)):
            return values.derived(dtype, None, [])
        return lift(given) if dtype == UNKNOWN else values.cast(lift(given), dtype, ast.Name(name))

    # ---- Statements ----

    def run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            if self.path.term is FALSE:
                return
            try:
                self._statement(statement)
            except MISREADINGS as error:
                if isinstance(error.__cause__, MISREADINGS):
                    raise  # An inner statement has named the place.
                line = self.kernel.line_of(statement)
                raise Unreadable(f"there is no rule for {quoted(statement)} on line {line}") from error

    def _statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign(targets=[target], value=value):
                self._assign(target, self.evaluate(value))
            case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                self.names[name] = self.evaluate(value)
            case ast.AugAssign(target=ast.Name(id=name) as target, op=op, value=value):
                self._assign(target, self.binary(type(op).__name__, self.names[name], self.evaluate(value), statement))
            case ast.Expr(value=ast.Call(args=[condition, *_]) as call) if dotted_name(call.func) == "tl.device_assert":
                self._assert(condition, call)
            case ast.Expr(value=value):
                self.evaluate(value)
            case ast.For(target=ast.Name(id=name), iter=ast.Call() as call, orelse=[]):
                self._loop(name, call, statement.body)
            case ast.If():
                self._branch(statement)
            case ast.Return(value=None) if not any(counter.is_loop for counter in self.threads.counters):
                self.path = lift(False)
            case ast.Pass():
                pass
            case _:
                raise Unreadable

    def _assign(self, target: ast.expr, thing: Any) -> None:
        if isinstance(target, ast.Tuple):
            # Of a function that is not followed, not even the number of results is known.
            count = len(target.elts)
            items = thing if isinstance(thing, tuple) else [values.forgotten(thing, [thing]) for _ in range(count)]
            for each, item in zip(target.elts, items, strict=True):
                self._assign(each, item)
            return
        if not isinstance(target, ast.Name):
            raise Unreadable
        if isinstance(thing, Value) and not thing.pointer:
            thing = values.settled(thing, target)
            for variable in thing.term.variables if thing.term else ():
                variable.name = variable.name or target.id
        self.names[target.id] = thing

    def _assert(self, node: ast.expr, call: ast.Call) -> None:
        # Arithmetic on unbounded data may wrap, but the assertion is about its result, whatever that is.
        for name in dict.fromkeys(each.id for each in ast.walk(node) if isinstance(each, ast.Name)):
            value = self.names.get(name)
            if isinstance(value, Value) and value.fits and value.dtype != BOOL and has_data(value.term or FALSE):
                self._assign(ast.Name(name), values.forgotten(value, [value]))
        condition = values.cast(self.evaluate(node), BOOL, node)
        if condition.fits or len(call.args) > 2 or any(each.arg == "mask" for each in call.keywords):
            return
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
            node = node.left
        two_sided = isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd)
        bounds = self.evaluate(node).integer if two_sided else TRUE
        self.assertions += (Assertion(condition.integer, bounds),)

    def _increments(self, counter_name: str, body: list[ast.stmt]) -> dict[str, Value]:
        """The integers and pointers to which each trip adds the same amount, and does nothing else."""
        assigned, increments = [counter_name, *assigned_names(body)], {}
        for statement in body:
            match statement:
                case ast.AugAssign(target=ast.Name(id=name), op=ast.Add(), value=amount) if assigned.count(name) == 1:
                    nodes = list(ast.walk(amount))
                    if not any(isinstance(each, ast.Call) or getattr(each, "id", None) in assigned for each in nodes):
                        increments[name] = lift(self.evaluate(amount))
        return {name: amount for name, amount in increments.items() if amount.term and self.names[name].term}

    def _loop(self, name: str, call: ast.Call, body: list[ast.stmt]) -> None:
        limits = [values.settled(lift(self.evaluate(each)), each) for each in call.args[:3]]
        start, stop, step = [lift(0), *limits, lift(1)] if len(limits) == 1 else [*limits, lift(1)][:3]
        if (
            dotted_name(call.func) not in ("range", "tl.range", "tl.static_range")
            or step.integer.low <= 0 <= step.integer.high
        ):
            raise Unreadable
        if any(each.arg in ("arg1", "arg2", "step") for each in call.keywords) or any(each.fits for each in limits):
            raise Unreadable
        sign = 1 if step.integer.low > 0 else -1
        span = (stop.integer - start.integer) * sign
        counter = Counter(f"trip of line {self.kernel.line_of(call)}", span, step.integer * sign, is_loop=True)
        trip = values.derived(values.common_dtype(start, stop), counter, [])
        increments, before, assertions = self._increments(name, body), dict(self.names), self.assertions
        self.threads.counters.append(counter)
        carried = [each for each in dict.fromkeys(assigned_names(body)) if each in before]
        for each in carried:
            if each in increments:
                added = self.binary("Mult", trip, increments[each], call)
                self.names[each] = self.binary("Add", before[each], added, call)
            else:
                self.names[each] = self._unfollowed(before[each])
        self.names[name] = self.binary("Add", start, self.binary("Mult", trip, step, call), call)
        self.run(body)
        self.threads.counters.pop()
        self.assertions = assertions
        if any(_pointer_of(self.names[each]) != _pointer_of(before[each]) for each in carried):
            raise Unreadable
        for each in [name, *assigned_names(body)]:
            self.names[each] = self._unfollowed(self.names.get(each))

    @staticmethod
    def _unfollowed(thing: Any) -> Value:
        value = thing if isinstance(thing, Value) else Value(UNKNOWN)
        return values.forgotten(value, [values.gathered(UNKNOWN, [value])])

    def _branch(self, statement: ast.If) -> None:
        condition = values.cast(lift(self.evaluate(statement.test)), BOOL, statement)
        if condition.integer.is_constant and not condition.fits:
            return self.run(statement.body if condition.integer.low else statement.orelse)
        path, names, assertions, ends = self.path, self.names, self.assertions, []
        for taken, body in (condition, statement.body), (values.invert(condition), statement.orelse):
            entered = self.path = self.binary("BitAnd", path, taken, statement)
            self.names = dict(names)
            self.run(body)
            self.assertions = assertions
            ends.append((self.path, self.names, self.path is entered))
        (first_path, first, first_whole), (second_path, second, second_whole) = ends
        self.path = path if first_whole and second_whole else self.binary("BitOr", first_path, second_path, statement)
        self.names = {
            name: self._merge(condition, first[name], second[name], statement) for name in first if name in second
        }

    def _merge(self, condition: Value, first: Any, second: Any, node: ast.AST) -> Any:
        if first is second:
            return first
        if _pointer_of(first) != _pointer_of(second):
            raise Unreadable
        if isinstance(first, Value) and isinstance(second, Value) and not first.pointer:
            return values.select(condition, first, second, node)
        return self._unfollowed(first)

    # ---- Expressions ----

    def binary(self, name: str, left: Any, right: Any, node: ast.AST) -> Value:
        return values.binary(name, lift(left), lift(right), node, self.threads)

    def evaluate(self, node: ast.expr) -> Any:
        """A `Value`, a tuple, None, or a string. A dtype is its name."""
        match node:
            case ast.Constant(value=int() | float() as number):
                return lift(number)
            case ast.Constant(value=constant):
                return constant
            case ast.Name(id=name):
                return self.names[name] if name in self.names else values.derived(UNKNOWN, None, [])
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return tuple(map(self.evaluate, items))
            case ast.BinOp(left=left, op=op, right=right):
                return self.binary(type(op).__name__, self.evaluate(left), self.evaluate(right), node)
            case ast.BoolOp(op=op, values=[first, *others]):
                result = values.cast(self.evaluate(first), BOOL, node)
                for other in others:
                    operand = values.cast(self.evaluate(other), BOOL, node)
                    result = self.binary("BitAnd" if isinstance(op, ast.And) else "BitOr", result, operand, node)
                return result
            case ast.Compare(left=ast.Attribute(attr="dtype") as left, ops=[ast.Is()], comparators=[right]):
                dtypes = {self.evaluate(left), self.evaluate(right)}
                return values.derived(BOOL, None, []) if UNKNOWN in dtypes else lift(len(dtypes) == 1)
            case ast.Compare(left=left, ops=[op], comparators=[right]):
                return values.compare(type(op).__name__, self.evaluate(left), self.evaluate(right), node)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return values.negate(self.evaluate(operand), node, self.threads)
            case ast.UnaryOp(op=ast.Invert(), operand=operand):
                return values.invert(self.evaluate(operand))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return values.invert(values.cast(self.evaluate(operand), BOOL, node))
            case ast.IfExp(test=test, body=left, orelse=right):
                return values.select(self.evaluate(test), self.evaluate(left), self.evaluate(right), node)
            case ast.Subscript(value=value, slice=index):
                return self._subscript(self.evaluate(value), index)
            case ast.Attribute(value=ast.Name(id="tl"), attr=dtype):
                return dtype
            case ast.Attribute(value=value, attr="dtype"):
                return self.evaluate(value).dtype
            case ast.Attribute(value=value, attr="element_ty"):
                return self.evaluate(value)
            case ast.Attribute(value=value, attr="shape"):
                return self.evaluate(value).lanes
            case ast.Call():
                return functions.call(self, node)
        raise Unreadable

    def _subscript(self, thing: Any, index: ast.expr) -> Any:
        if isinstance(thing, tuple):
            return thing[self.evaluate(index).integer.low]
        places = []
        for place, item in enumerate(reversed(index.elts if isinstance(index, ast.Tuple) else [index])):
            match item:
                case ast.Slice(lower=None, upper=None, step=None):
                    places.append(place)
                case ast.Constant(value=None):
                    pass
                case _:
                    raise Unreadable
        return values.move_axes(thing, dict(enumerate(places)), self.threads)

    def lanes_of(self, shape: Any) -> frozenset[Lane]:
        if isinstance(shape, frozenset):
            return shape
        extents = (each.integer for each in reversed(shape))
        return frozenset(self.threads.lane(axis, extent) for axis, extent in enumerate(extents) if extent.high > 1)

    # ---- Accesses ----

    def _integers_in(self, node: ast.expr) -> dict[str, Term]:
        """The names in the expression that differ from thread to thread."""
        named = {each.id: self.names.get(each.id) for each in ast.walk(node) if isinstance(each, ast.Name)}
        terms = {name: each.term for name, each in named.items() if isinstance(each, Value) and each.term}
        return {name: terms[name] for name in sorted(terms) if terms[name].variables}

    def access(self, kind: str, node: ast.Call, pointer: Value, mask: Any = None, stored: Value | None = None) -> Value:
        """Notes an access, and gives the condition under which it happens."""
        if not pointer.pointer or pointer.term is None:
            raise Unreadable
        mask = self.binary("BitAnd", self.path, values.cast(lift(True if mask is None else mask), BOOL, node), node)
        # A reduction's result has fewer lanes than its operands, and which ones is not followed.
        lanes = pointer.lanes | mask.lanes | (stored.lanes if stored and GATHERED not in stored.inputs else set())
        place = node.args[0] if node.args and kind != "escape" else node.func
        access = Access(
            kind=kind,
            parameter=pointer.pointer,
            line=self.kernel.line_of(node),
            text=ast.unparse(place),
            index=pointer.term,
            mask=mask.integer,
            fits=(*mask.fits, *pointer.under(mask.integer).fits),
            assertions=self.assertions,
            coordinates=self.threads.coordinates(lanes),
            stored=stored,
            names=self._integers_in(place),
        )
        self.accesses.append(access)
        return mask


def _pointer_of(thing: Any) -> str:
    return thing.pointer if isinstance(thing, Value) else ""


def find_accesses(kernel: Kernel, function: ast.FunctionDef, grid: Grid, ranges: Ranges) -> list[Access]:
    """In the order of the text. Raises `Unreadable` if any statement cannot be followed."""
    interpreter = Interpreter(kernel, function, grid, ranges)
    interpreter.run(function.body)
    return interpreter.accesses
