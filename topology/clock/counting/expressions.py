"""Reading expressions. The method for each kind of node is named after its class in `ast`."""

import ast
import inspect
from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from types import ModuleType
from typing import Any

import numpy as np

from c40face.topology.clock.counting import library, rules
from c40face.topology.clock.counting.flow import Value
from c40face.topology.clock.counting.kinds import (
    BOOL,
    FLOAT,
    NOTHING,
    TRUTH,
    WHOLE,
    DataKind,
    kind_of,
)
from c40face.topology.clock.counting.operations import Operations, packed
from c40face.topology.clock.counting.plan import Plan, Routine
from c40face.topology.clock.counting.source import Outer, lookup, python_function

Reader = Callable[[Plan, Outer, tuple[DataKind, ...]], Routine]
_LIBRARIES = ("numpy", "scipy", "numba", "random", "statistics")  # whose source is not read
_FREE_ATTRIBUTES = ("shape", "size", "ndim", "T", "real", "imag")


class Expressions(Operations):
    """Reads the expressions of a `routine`, whose function is `own`; `read` reads its callees.

    `names` has the value of each variable and, under "@name", the contents of each array.
    `looked_at` has those values that the code has read.
    """

    def __init__(self, plan: Plan, routine: Routine, own: Outer, read: Reader) -> None:
        super().__init__(plan, routine)
        self.names: dict[str, Value] = {}
        self.looked_at: set[Value] = set()
        self._own, self._read = own, read
        self._outer: dict[str, Value] = {}

    def value(self, node: ast.expr) -> Value:
        return self.stored(self.lazy(node))

    def lazy(self, node: ast.expr) -> Value:
        """An expression's value, which may be a recipe for an array."""
        if not (reader := getattr(self, f"_{type(node).__name__}", None)):
            self.refuse(node, ". Write it with loops, numbers and numpy arrays")
        before, self.flow.line = self.flow.line, (self.flow.line[0], node.lineno)
        value = reader(node)
        self.flow.line = before
        return value

    def part(self, whole: Value, index: int) -> Value:
        """A member of a tuple."""
        if whole.operation == "merge" and whole.block is None:
            return whole.args[index]
        return self.flow.make("free", (whole.kind.parts or ())[index], whole, tag=index)

    def contents(self, node: ast.expr) -> Value:
        """What the array `node` holds, which is the same value until something is written to it."""
        return self.names.setdefault(contents_name(node), Value(WHOLE))

    def indexed(self, node: ast.Subscript, array: Value) -> tuple[DataKind, tuple[Value, ...]]:
        """The kind of what a subscript picks, and the numbers and arrays in its index."""
        examples: list[Any] = []
        indices = []
        for item in node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]:
            if isinstance(item, ast.Slice):
                indices += [self.value(end) for end in (item.lower, item.upper, item.step) if end]
                examples.append(slice(None))
                continue
            index = self.value(item)
            if index.kind.sort or index.kind.parts:
                indices.append(index)
            example = index.kind.example()
            if index.kind.parts:
                examples += [0] * len(index.kind.parts)
            elif index.kind.sort and not (index.kind.ndim and index.kind.sort == BOOL):
                examples.append(np.zeros_like(example, int))
            else:
                examples.append(example)
        try:
            kind = kind_of(array.kind.example()[tuple(examples)])
        except (IndexError, TypeError):
            self.refuse(node, " with these indices")
        return replace(kind, home=array.kind.home), tuple(indices)

    def _Constant(self, node: ast.Constant) -> Value:
        if isinstance(node.value, int | float | complex):
            return self.flow.constant(node.value, kind_of(node.value))
        return Value(DataKind(fixed=node.value))

    def _Name(self, node: ast.Name) -> Value:
        if node.id in self.names:
            self.looked_at.add(self.names[node.id])
            return self.names[node.id]
        code = self.routine.function.__code__
        if node.id in code.co_varnames:  # set further down, for the loop's next round
            kind = self.plan.widest.get((self.routine.key, node.id), DataKind(FLOAT))
            return self.flow.variable(kind)
        take = lookup(node.id, self._own.value)
        return self._from_outside(node, self._own, take, node.id not in code.co_freevars)

    def _Attribute(self, node: ast.Attribute) -> Value:
        return self._attribute(node, self.value(node.value))

    def _attribute(self, node: ast.Attribute, owner: Value) -> Value:
        kind = owner.kind
        if isinstance(kind.fixed, Outer):
            is_constant = isinstance(kind.fixed.value, ModuleType | type)
            return self._from_outside(node, kind.fixed, attrgetter(node.attr), is_constant)
        if node.attr in kind.names:
            return self.part(owner, kind.names.index(node.attr))
        if node.attr == "dtype" and kind.sort:
            return Value(DataKind(fixed=np.asarray(kind.example()).dtype))
        if node.attr == "ndim":
            return self.flow.constant(kind.ndim, WHOLE)
        if node.attr not in _FREE_ATTRIBUTES or not kind.sort:
            self.refuse(node)
        return self.applied(node, library.method(node.attr), [owner])

    def _from_outside(
        self, node: ast.expr, owner: Outer, take: Callable[[Any], Any], is_constant: bool
    ) -> Value:
        try:
            outer = owner.part(take, is_constant)
        except (AttributeError, ValueError):
            self.refuse(node, ", which is not defined")
        name = ast.unparse(node)
        key = self.routine.function.__code__, name
        kind = self.plan.kind(outer, key)
        if is_constant and kind.sort and not kind.ndim:
            return self.flow.constant(outer.value, kind)
        if kind.sort or kind.parts is not None:
            self.routine.passed[node] = self.plan.pass_in(outer, key)
        return self._outer.setdefault(name, Value(kind))

    def _Tuple(self, node: ast.Tuple | ast.List) -> Value:
        return packed(list(map(self.value, node.elts)))

    _List = _Tuple

    def _UnaryOp(self, node: ast.UnaryOp) -> Value:
        return self.applied(node, library.OPERATORS[type(node.op)], [self.lazy(node.operand)])

    def _BinOp(self, node: ast.BinOp) -> Value:
        args = [self.lazy(node.left), self.lazy(node.right)]
        return self.applied(node, library.OPERATORS[type(node.op)], args)

    def _Compare(self, node: ast.Compare) -> Value:
        sides, tests = list(map(self.lazy, [node.left, *node.comparators])), []
        for sign, left, right in zip(node.ops, sides, sides[1:], strict=False):
            is_constant = any(not side.kind.sort and not side.kind.parts for side in (left, right))
            if is_constant and isinstance(sign, ast.Is | ast.IsNot | ast.Eq | ast.NotEq):
                # None, a string or a function, which is known while the code is read.
                one, other = (None if v.kind.sort else [v.kind.example()] for v in (left, right))
                same = one == other
                tests.append(self.flow.constant(same == isinstance(sign, ast.Is | ast.Eq), TRUTH))
            elif type(sign) in library.OPERATORS:
                tests.append(self.applied(node, library.OPERATORS[type(sign)], [left, right]))
            else:
                self.refuse(node)
        return tests[0] if len(tests) == 1 else self.flow.make("select", TRUTH, *tests)

    def _BoolOp(self, node: ast.BoolOp) -> Value:
        """Every operand is charged, with no short cut: conditional loads join them."""
        value = self.value(node.values[0])
        for other in map(self.value, node.values[1:]):
            value = self.flow.make("select", value.kind.joined(other.kind), value, other)
        return value

    def _IfExp(self, node: ast.IfExp) -> Value:
        test, arms = self.value(node.test), []
        for arm in (node.body, node.orelse):
            with self.flow.arm() as block:
                arms.append(self.value(arm))
                self.flow.keep(arms[-1])
            self.routine.tallies[arm].append(("once", block))
        kind = arms[0].kind.joined(arms[1].kind)
        is_number = kind.sort and not kind.ndim
        return self.flow.make("select" if is_number else "merge", kind, test, *arms)

    def _Subscript(self, node: ast.Subscript) -> Value:
        array = self.value(node.value)
        if parts := array.kind.parts:
            if isinstance(node.slice, ast.Slice):
                ends = node.slice.lower, node.slice.upper, node.slice.step
                chosen = slice(*(self.value(end).constant if end else None for end in ends))
                return self.flow.make("free", DataKind(parts=parts[chosen]), array, tag=str(chosen))
            index = self.value(node.slice)
            if index.constant is not None and -len(parts) <= index.constant < len(parts):
                return self.part(array, index.constant)
            return self.flow.make("move", parts[0], array, index)
        if not array.kind.ndim:
            self.refuse(node, ", which is no part of a numpy array")
        kind, indices = self.indexed(node, array)
        if arrays := [index for index in indices if index.kind.ndim]:
            return self.gathered(node, array, kind, arrays[0])
        if kind.ndim:
            return self.flow.make("free", kind, array, *indices, tag=ast.unparse(node.slice))
        return self.flow.load(array, self.contents(node.value), indices)

    def _Call(self, node: ast.Call) -> Value:
        if any(keyword.arg is None for keyword in node.keywords):
            self.refuse(node, " with **")
        if not isinstance(node.func, ast.Attribute):
            callee = self.value(node.func)
        elif (owner := self.lazy(node.func.value)).kind.sort:
            return self._method(node, node.func, owner)
        else:
            callee = self._attribute(node.func, owner)
        if not isinstance(outer := callee.kind.fixed, Outer):
            self.refuse(node)
        function = python_function(outer.value)
        if function and str(function.__module__).partition(".")[0] not in _LIBRARIES:
            return self._routine(node, outer)
        return self.applied(node, outer.value, list(map(self.lazy, node.args)), self._named(node))

    def _method(self, node: ast.Call, method: ast.Attribute, owner: Value) -> Value:
        self.methods[node] = method.value
        args = list(map(self.lazy, node.args))
        if method.attr in ("reshape", "transpose") and len(args) > 1:
            args = [Value(DataKind(parts=tuple(arg.kind for arg in args)))]
        if method.attr == "transpose":
            args = []
        function = library.method(method.attr)
        return self.applied(node, function, [owner, *args], self._named(node))

    def _named(self, node: ast.Call) -> dict[str, Value]:
        return {str(keyword.arg): self.value(keyword.value) for keyword in node.keywords}

    def _routine(self, node: ast.Call, callee: Outer) -> Value:
        """A call of another function, which is read in its turn."""
        signature = inspect.signature(getattr(callee.value, "py_func", callee.value))
        try:
            given = signature.bind(*node.args, **{str(k.arg): k.value for k in node.keywords})
        except TypeError as error:
            self.refuse(node, f": {error}")
        nodes, args = [], []
        for name, parameter in signature.parameters.items():
            if isinstance(arg := given.arguments.get(name), ast.expr):
                args.append(self.value(arg))
            elif parameter.default is None or isinstance(parameter.default, int | float | str):
                arg = ast.copy_location(ast.Constant(parameter.default), node)
                args.append(self.value(arg))
            else:
                self.refuse(node, f" without a plain value for {name}")
            nodes.append(arg)
            self.flow.use(args[-1])
        routine = self._read(self.plan, callee, tuple(arg.kind for arg in args))
        self.routine.calls[node] = routine, nodes
        self.flow.charge(rules.CALL)
        self.flow.branched = True
        for arg, value in zip(nodes, args, strict=True):
            if value.kind.ndim:
                self.names[contents_name(arg)] = self.flow.variable(WHOLE)
        # A function that calls itself has not yet said what it returns.
        guess = self.plan.widest.get(routine.key, DataKind(FLOAT))
        return self.flow.variable(guess if routine.result == NOTHING else routine.result)


def contents_name(node: ast.expr) -> str:
    """The key in `names` for the contents of the array that `node` is, or is a part of."""
    while isinstance(node, ast.Subscript):
        node = node.value
    return f"@{ast.unparse(node)}"
