"""Reading operations: on single numbers, and on whole arrays, which stand for loops."""

import ast
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from c40face.errors import UsageError
from c40face.topology.clock.counting import library, rules
from c40face.topology.clock.counting.flow import Block, Flow, Value
from c40face.topology.clock.counting.kinds import FLOAT, WHOLE, DataKind, kind_of
from c40face.topology.clock.counting.plan import Plan, Routine

_CONTENTS = Value(DataKind(FLOAT))  # of an array that its loop does not write to
_MAX_POWER = 16  # a whole power up to this is multiplied out
# What a reduction does with each number, and then with its sum.
_STEPS = {
    "mean": ("add", "divide"),
    "norm": ("square add", "square_root"),
    "variance": ("add subtract square add", "divide divide"),
    "deviation": ("add subtract square add", "divide divide square_root"),
}


class Operations:
    """Turns the library's functions into values of a `flow`.

    An expression of whole arrays is one loop over its result. It stays a recipe, which is a value
    in `_recipes`, until something needs it in memory.
    """

    def __init__(self, plan: Plan, routine: Routine) -> None:
        self.plan, self.routine, self.flow = plan, routine, Flow(plan.blocks)
        self._recipes: dict[Value, tuple[ast.AST, Callable[..., Any]]] = {}
        self.methods: dict[ast.AST, ast.expr] = {}  # for a call such as `x.sum()`, its `x`

    def refuse(self, node: ast.AST, remedy: str = "") -> NoReturn:
        file, line = self.routine.function.__code__.co_filename, getattr(node, "lineno", 0)
        text = ast.unparse(node.func if isinstance(node, ast.Call) else node).partition("\n")[0]
        raise UsageError(f"{file}, line {line}: cannot count `{text[:60]}`" + remedy)

    def applied(
        self,
        node: ast.AST,
        function: Callable[..., Any],
        args: Sequence[Value],
        keywords: Mapping[str, Value] = {},
    ) -> Value:
        """What a function of the library makes of `args`."""
        if function in (min, max) and len(args) > 1:
            value, function = args[0], np.minimum if function is min else np.maximum
            for arg in args[1:]:
                value = self.applied(node, function, [value, arg])
            return value
        if function is divmod:
            return packed([self.applied(node, f, args) for f in (np.floor_divide, np.mod)])
        tables = library.REDUCTIONS, library.MAKERS, library.PRODUCTS, library.VIEWS
        if "out" in keywords or not any(function in t for t in (library.ELEMENTWISE, *tables)):
            self.refuse(node, ". Write it as loops, or give its cycles to `work` yourself")
        kind = self._kind(node, function, args, keywords)
        if function in library.ELEMENTWISE:
            return self._elementwise(node, function, kind, [*args, *keywords.values()])
        if function in library.MAKERS:
            first, *_ = map(self.stored, [*args, *keywords.values()])
            return self._made(node, library.MAKERS[function], kind, first)
        if len(args) < (2 if function in library.PRODUCTS else 1):
            self.refuse(node, " with an array given by keyword")
        if function in library.REDUCTIONS and args[0].kind.ndim:
            return self._reduced(node, library.REDUCTIONS[function], kind, args[0])
        arrays = [self.stored(arg) for arg in args]
        if function in library.PRODUCTS and all(array.kind.ndim for array in arrays[:2]):
            return self._product(node, library.PRODUCTS[function], kind, *arrays[:2])
        if function not in library.VIEWS:
            self.refuse(node, " of something that is no array")
        return self.flow.make("free", _at(kind, args[0].kind.home), *arrays, tag=function)

    def stored(self, value: Value) -> Value:
        """The value, worked out if it is still a recipe."""
        if value not in self._recipes:
            return value
        with self.each(self._recipes[value][0]) as (block, counter):
            array = self.flow.variable(_at(value.kind, self.plan.home(block)))
            self.flow.store(array, (counter,), self.element(value, counter))
        return self.flow.variable(array.kind)

    def element(self, value: Value, counter: Value) -> Value:
        """One number of an array or a recipe, in a loop over them all."""
        if value in self._recipes:
            args = [self.element(arg, counter) for arg in value.args]
            return self._number(self._recipes[value][1], DataKind(value.kind.sort), args)
        return self.flow.load(value, _CONTENTS, (counter,)) if value.kind.ndim else value

    @contextmanager
    def each(self, node: ast.AST | None, tally: str = "size") -> Iterator[tuple[Block, Value]]:
        """A loop whose rounds are counted at run time, by a `tally` of the expression `node`."""
        self.flow.charge(rules.ENTER_LOOP)
        with self.flow.loop() as block:
            if node:
                self.routine.tallies[node].append((tally, block))
            yield block, self.flow.counter()

    def gathered(self, node: ast.AST, array: Value, kind: DataKind, index: Value) -> Value:
        """The numbers of an array that an array of indices, or of truth values, picks."""
        with self.each(node) as (block, counter):
            result = self.flow.variable(_at(kind, self.plan.home(block)))
            picked = self.flow.load(array, _CONTENTS, (self.element(index, counter),))
            self.flow.store(result, (counter,), picked)
        return self.flow.variable(result.kind)

    def _kind(
        self, node: ast.AST, function: Any, args: Sequence[Value], keywords: Mapping[str, Value]
    ) -> DataKind:
        def example(value: Value, is_axis: bool) -> Any:
            """An axis matters, but a size would not fit the tiny examples."""
            if is_axis and value.kind.parts and value.args:
                return tuple(example(part, True) for part in value.args)
            if is_axis and value.kind == WHOLE:
                return value.constant or 0
            return value.kind.example()

        has_axes = function in library.REDUCTIONS or function in library.TAKE_AXES
        named = {name: example(value, name == "axis") for name, value in keywords.items()}
        try:
            with warnings.catch_warnings(action="ignore"):
                return kind_of(function(*(example(arg, has_axes) for arg in args), **named))
        except Exception:
            self.refuse(node, " with these arguments")

    def _elementwise(
        self, node: ast.AST, function: Any, kind: DataKind, args: list[Value]
    ) -> Value:
        if any(arg.kind.parts is not None for arg in args):
            self.refuse(node, " on a tuple or a list. Use a numpy array")
        args = [arg for arg in args if arg.kind.sort]
        if not kind.ndim:
            return self._number(function, kind, args)
        # What is broadcast is worked out once, before the loop.
        parts = (arg if arg.kind.ndim == kind.ndim else self.stored(arg) for arg in args)
        self._recipes[value := Value(kind, args=tuple(parts))] = node, function
        return value

    def _number(self, function: Any, kind: DataKind, args: list[Value]) -> Value:
        """An operation on single numbers, simplified as a compiler would where one is constant."""
        flow, operation, last = self.flow, library.ELEMENTWISE[function], args[-1].constant
        if all(arg.constant is not None for arg in args):
            try:
                folded = function(*(arg.constant for arg in args))
                return flow.constant(folded, kind_of(folded))
            except (ArithmeticError, TypeError, ValueError):
                pass  # it is for the run to fail, if it gets here
        if operation == "convert":
            return self.converted(args[0], kind)
        if operation == "power" and last == 0.5:
            return flow.make("square_root", kind, args[0])
        if operation == "power" and last in range(1, _MAX_POWER + 1):
            value = args[0]
            for bit in f"{int(last):b}"[1:]:
                value = flow.make("multiply", kind, value, value)
                value = flow.make("multiply", kind, value, args[0]) if bit == "1" else value
            return value
        if operation == "power" and kind.is_whole and args[0].constant == 2:
            operation = "shift_left"
        elif operation == "quotient" and kind.is_whole:
            by_power_of_two = last and last & (last - 1) == 0
            operation = "bits" if by_power_of_two else "whole_quotient"
        elif operation == "divide" and last is not None:
            operation = "multiply"
        if operation != "select" and not all(value.kind.is_whole for value in (*args, Value(kind))):
            args = [self.converted(arg, DataKind(FLOAT)) for arg in args]
        return flow.make(operation, kind, *args, tag=function)

    def converted(self, value: Value, kind: DataKind) -> Value:
        """A number as a whole one, or as a float, if it is not that already."""
        if not value.kind.sort or value.kind.is_whole == kind.is_whole:
            return value
        if value.constant is not None:
            return Value(DataKind(kind.sort), constant=value.constant)
        return self.flow.make("convert", DataKind(kind.sort), value)

    def _reduced(self, node: ast.AST, name: str, kind: DataKind, array: Value) -> Value:
        each, finish = _STEPS.get(name, (name, ""))
        with self.each(self._operands(node)[0]) as (_, counter):
            self.flow.keep(self._chain(each, self.element(array, counter)))
        return self._results(node, kind, finish)

    def _product(
        self, node: ast.AST, name: str, kind: DataKind, left: Value, right: Value
    ) -> Value:
        with self.each(node, "products") as (block, counter):
            operands = self._operands(node)
            self.routine.tallies[operands[0]].append(("length", block))
            if name == "sliding":
                self.routine.tallies[operands[1]].append(("other_length", block))
            factors = [self.element(array, counter) for array in (left, right)]
            product = self._number(np.multiply, DataKind(kind.sort), factors)
            self.flow.keep(self._chain("add", product))
        return self._results(node, kind, "")

    def _results(self, node: ast.AST, kind: DataKind, finish: str) -> Value:
        """The result of a reduction or a product, with the `finish` steps done on each number."""
        if not kind.ndim:
            return self._chain(finish, self.flow.variable(kind))
        with self.flow.loop() as block:
            self.routine.tallies[node].append(("size", block))
            self.flow.charge(rules.ENTER_LOOP)
            array = self.flow.variable(_at(kind, self.plan.home(block)))
            total = self._chain(finish, self.flow.variable(DataKind(kind.sort)))
            self.flow.store(array, (self.flow.counter(),), total)
        return self.flow.variable(array.kind)

    def _made(self, node: ast.AST, name: str, kind: DataKind, first: Value) -> Value:
        with self.flow.loop() as block:
            self.routine.tallies[node].append(("size", block))
            array = self.flow.variable(_at(kind, self.plan.home(block)))
            counter, number = self.flow.counter(), self.flow.variable(DataKind(kind.sort))
            sources = [k for k in (first.kind, *(first.kind.parts or ())) if k.ndim]
            if sources and name not in ("nothing", "fill"):
                number = self.element(Value(sources[0]), counter)
            if name != "nothing":
                steps = {"fill": "", "copy": "", "count": "add"}.get(name, name)
                self.flow.store(array, (counter,), self._chain(steps, number))
        if name != "nothing":
            self.flow.charge(rules.ENTER_LOOP)
        return self.flow.variable(array.kind)

    def _chain(self, operations: str, value: Value) -> Value:
        """Each operation in turn, on the value and on a register."""
        for operation in operations.split():
            kind = DataKind(value.kind.sort)
            other = value if operation == "square" else self.flow.variable(kind)
            value = self.flow.make(operation, kind, value, other)
        return value

    def _operands(self, node: ast.AST) -> list[ast.expr]:
        if isinstance(node, ast.BinOp):
            return [node.left, node.right]
        assert isinstance(node, ast.Call)
        return [self.methods[node], *node.args] if node in self.methods else node.args


def packed(parts: Sequence[Value]) -> Value:
    """A tuple of these values."""
    depth = max((part.depth for part in parts), default=0)
    return Value(DataKind(parts=tuple(part.kind for part in parts)), "merge", tuple(parts), depth)


def _at(kind: DataKind, home: int) -> DataKind:
    return replace(kind, home=home) if kind.ndim else kind
