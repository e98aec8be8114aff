"""Reading a function, statement by statement."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numba
import numpy as np

from c40face.kernels.work import UNROLLED
from c40face.topology.clock.counting import library, rules
from c40face.topology.clock.counting.expressions import Expressions, contents_name
from c40face.topology.clock.counting.flow import Value, is_linear
from c40face.topology.clock.counting.kinds import BOOL, NOTHING, WHOLE, DataKind
from c40face.topology.clock.counting.operations import packed
from c40face.topology.clock.counting.plan import Plan, Routine
from c40face.topology.clock.counting.source import Outer, definition, python_function

_ASSIGNMENTS = ast.Assign, ast.AugAssign, ast.AnnAssign
_JUMPS = ast.Break, ast.Continue, ast.Return
_Source = Value | tuple[str, list]  # what a `for` goes over; see `Statements._sources`


def read(plan: Plan, callee: Outer, kinds: tuple[DataKind, ...]) -> Routine:
    """Add a function to the plan, for arguments of these kinds, unless it is there already."""
    function = python_function(callee.value)
    hashable = tuple(replace(k, fixed=id(k.example())) if k.fixed else k for k in kinds)
    key = function.__code__, hashable
    if key not in plan.routines:
        options = getattr(callee.value, "targetoptions", None)
        plan.routines[key] = routine = Routine(key, function, definition(function), options)
        Statements(plan, routine, callee, read).function(callee, kinds)
    return plan.routines[key]


class Statements(Expressions):
    """Reads a routine into blocks. The method for each statement is named as its class in `ast`."""

    def function(self, callee: Outer, kinds: tuple[DataKind, ...]) -> None:
        routine, listed = self.routine, self.routine.tree.args
        self.flow.line = routine.function.__code__.co_filename, routine.tree.lineno
        if starred := listed.vararg or listed.kwarg:
            self.refuse(starred, ", a list of arguments of any length")
        parameters = *listed.posonlyargs, *listed.args, *listed.kwonlyargs
        routine.parameters = [parameter.arg for parameter in parameters]
        if hasattr(callee.value, "__self__"):
            owner = callee.part(attrgetter("__self__"))
            self.names[routine.parameters.pop(0)] = Value(DataKind(fixed=owner))
        self.names |= {name: Value(k) for name, k in zip(routine.parameters, kinds, strict=True)}
        routine.starts[routine.tree.body[0]].append(self.flow.begin())
        if len(self.plan.routines) == 1:
            self.flow.charge(rules.FUNCTION)
        self._body(routine.tree.body)
        self.plan.widest[routine.key] = routine.result

    def _body(self, statements: Sequence[ast.stmt]) -> None:
        jumped = ended = False  # whether the last statement may leave the block, and always does
        for statement in statements:
            if ended:
                self.routine.swaps[statement] = []
                continue
            if jumped:
                self.routine.starts[statement].append(self.flow.begin())
            self.flow.line = self.flow.line[0], statement.lineno
            if not (reader := getattr(self, f"_{type(statement).__name__}", None)):
                self.refuse(statement, ". Use assignments, if, for, while, calls and return")
            reader(statement)
            jumped = any(isinstance(node, _JUMPS) for node in ast.walk(statement))
            kept = self.routine.swaps.get(statement, [statement])
            ended = any(isinstance(last, (*_JUMPS, ast.Raise)) for last in kept[-1:])

    def _Pass(self, node: ast.stmt) -> None:
        """These cost nothing, or end the run."""

    _Break = _Continue = _Raise = _Assert = _Pass

    def _Expr(self, node: ast.Expr) -> None:
        call = node.value
        if isinstance(call, ast.Call) and getattr(call.func, "attr", "") == "fill" and call.args:
            assert isinstance(call.func, ast.Attribute)
            array = self.value(call.func.value)
            self._write_all(node, call.func.value, array, self.value(call.args[0]))
        else:
            self.flow.keep(self.value(call))

    def _Return(self, node: ast.Return) -> None:
        if node.value:
            self.flow.use(value := self.value(node.value))
            self.routine.result = self.routine.result.joined(value.kind)

    def _Assign(self, node: ast.Assign) -> None:
        into_array = len(node.targets) == 1 and isinstance(node.targets[0], ast.Subscript)
        value = self.lazy(node.value) if into_array else self.value(node.value)
        for target in node.targets:
            self._assign(node, target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self._assign(node, node.target, self.value(node.value))

    def _AugAssign(self, node: ast.AugAssign) -> None:
        old = self.value(node.target)
        if isinstance(node.op, ast.MatMult):
            self.refuse(node)
        new = self.applied(node, library.OPERATORS[type(node.op)], [old, self.lazy(node.value)])
        if old.kind.ndim:
            self.routine.tallies.pop(node.target, None)  # numbers that are picked are not copied
            self._write_all(node, node.target, old, new)
        elif new.kind.ndim:  # a sum that began as a number, and has become an array
            self._write_all(node, node.value, Value(new.kind), new)
            self._assign(node, node.target, self.flow.variable(new.kind))
        else:
            self._assign(node, node.target, new)

    def _assign(self, statement: ast.stmt, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            if value.constant is not None:  # it costs a load, if a loop or a branch changes it
                block, line = self.flow.block, self.flow.line
                value = Value(value.kind, "move", block=block, line=line, constant=value.constant)
            elif not is_linear(value):  # which may be no more than an index
                self.flow.keep(value)
            self.names[target.id] = value
            key = self.routine.key, target.id
            self.plan.widest[key] = self.plan.widest.get(key, value.kind).joined(value.kind)
        elif isinstance(target, ast.Tuple | ast.List):
            for index, member in enumerate(target.elts):
                self._assign(statement, member, self._member(target, value, index))
        elif isinstance(target, ast.Subscript) and (array := self.value(target.value)).kind.ndim:
            kind, indices = self.indexed(target, array)
            if kind.ndim:
                masked = any(index.kind.ndim and index.kind.sort == BOOL for index in indices)
                self._write_all(statement, target.value if masked else target, array, value)
            else:
                number = self.converted(self.stored(value), kind)
                self.names[contents_name(target)] = self.flow.store(array, indices, number)
        else:
            self.refuse(target, " as the target of an assignment")

    def _member(self, node: ast.expr, whole: Value, index: int | None) -> Value:
        """The member of a tuple or an array at `index`, or else the one that a loop is at."""
        if whole.kind.ndim > 1:
            return self.flow.variable(replace(whole.kind, ndim=whole.kind.ndim - 1))
        if whole.kind.ndim:
            at = self.flow.counter() if index is None else self.flow.constant(index, WHOLE)
            return self.flow.load(whole, self.flow.variable(WHOLE), (at,))
        if len(whole.kind.parts or ()) <= (index or 0):
            self.refuse(node, ", which needs a range, an array or a tuple of the right length")
        if index is None:
            return self.flow.variable((whole.kind.parts or ())[0])
        return self.part(whole, index)

    def _write_all(self, statement: ast.stmt, sized: ast.expr, array: Value, value: Value) -> None:
        """Write as many numbers of an array as the expression `sized` has."""
        with self.each(None) as (block, counter):
            self.routine.written[statement].append((sized, block))
            self.flow.store(array, (counter,), self.element(value, counter))
        self.names[contents_name(sized)] = self.flow.variable(WHOLE)

    def _If(self, node: ast.If) -> None:
        test, flow = self.value(node.test), self.flow
        if test.constant is not None:
            self.routine.swaps[node] = node.body if test.constant else node.orelse
            self._body(self.routine.swaps[node])
            return
        flow.use(test)
        arms = [arm for arm in (node.body, node.orelse) if arm]
        # Arms of one assignment each compile to conditional loads, with no branch.
        is_select = all(len(arm) == 1 and isinstance(arm[0], _ASSIGNMENTS) for arm in arms)
        flow.charge(rules.SELECT if is_select else rules.BRANCH)
        flow.branched |= not is_select
        before, after = self.names, []
        for arm in (node.body, node.orelse):
            self.names = dict(before)
            with flow.arm() as block:
                if arm:
                    self.routine.starts[arm[0]].append(block)
                self._body(arm)
            after.append(self.names)
        self.names = after[0] | after[1]
        for name in after[0].keys() & after[1].keys():
            if (one := after[0][name]) is not (other := after[1][name]):
                # The conditional load itself brings a constant.
                needed = [
                    v
                    for v in (one, other)
                    if not (is_select and v.operation == "move" and v is not before.get(name))
                ]
                self.names[name] = flow.merge(one.kind.joined(other.kind), *needed)

    def _For(self, node: ast.For) -> None:
        sources = self._sources(node.iter)
        rounds = self._rounds(sources)
        self.flow.charge(rules.ENTER_IN_C if rounds <= UNROLLED else rules.ENTER_LOOP)
        with self._loop(node):
            body = self.flow.block
            self._assign(node, node.target, self._next(node.iter, sources))
            self._body(node.body)
            if self.flow.branched:
                self.flow.line = self.flow.line[0], node.lineno
                self.flow.charge(rules.ROUND_WITH_BRANCH, body)

    def _While(self, node: ast.While) -> None:
        self.flow.charge(rules.ENTER_IN_C)
        self.flow.branched = True
        with self._loop(node):
            self.flow.charge(rules.ROUND_OF_WHILE)
            self.flow.use(self.value(node.test))
            self._body(node.body)

    @contextmanager
    def _loop(self, node: ast.For | ast.While) -> Iterator[None]:
        """What the body changes is unknown at its start, and after it."""
        flow, before = self.flow, dict(self.names)
        self.plan.has_loops = True
        changed = sorted(_changed(node))
        with flow.loop() as body:
            self.routine.starts[node.body[0]].append(body)
            starting = {
                name: self._unknown(name) for name in changed if name in before or name[0] == "@"
            }
            self.names |= starting
            yield
            for name, value in starting.items():
                if value in self.looked_at:
                    flow.use(before[name])
                    flow.use(self.names[name])
        for name in changed:
            if name in self.names:
                self.names[name] = flow.merge(self._unknown(name).kind, self.names[name])
        if node.orelse:
            with flow.arm() as block:
                self.routine.starts[node.orelse[0]].append(block)
                self._body(node.orelse)

    def _unknown(self, name: str) -> Value:
        now = self.names[name].kind if name in self.names else NOTHING
        widest = self.plan.widest.get((self.routine.key, name), now)
        return self.flow.variable(now.joined(widest) if now.ndim == widest.ndim else now)

    def _sources(self, node: ast.expr) -> _Source:
        """What a `for` goes over: a value, or the name of range, enumerate or zip and its parts."""
        if isinstance(node, ast.Call) and not node.keywords:
            function = getattr(self._callee(node), "value", None)
            if function in (range, numba.prange):
                bounds = list(map(self.value, node.args))
                for bound in bounds:
                    if not is_linear(bound):
                        self.flow.keep(bound)
                return "range", bounds
            if function is np.ndindex:
                sizes = list(map(self.value, node.args))
                axes = sum(len(size.kind.parts or [size]) for size in sizes)
                return "zip", [("range", [])] * axes
            if function is reversed:
                return self._sources(node.args[0])
            if function in (enumerate, zip):
                return function.__name__, list(map(self._sources, node.args))
        return self.value(node)

    def _callee(self, node: ast.Call) -> object:
        named = node.func.value if isinstance(node.func, ast.Attribute) else node.func
        is_outer = isinstance(named, ast.Name) and named.id not in self.names
        if is_outer and not self.value(named).kind.sort:
            return self.value(node.func).kind.fixed
        return None

    def _next(self, node: ast.expr, source: _Source) -> Value:
        if isinstance(source, Value):
            return self._member(node, source, None)
        name, parts = source
        if name == "range":
            return self.flow.counter(len(parts) < 3 or parts[2].constant in (1, -1))
        members = [self._next(node, part) for part in (parts if name == "zip" else parts[:1])]
        counter = self.flow.counter()
        return packed([counter, *members] if name == "enumerate" else members)

    @staticmethod
    def _rounds(source: _Source) -> float:
        """How often a loop goes round, if that is fixed."""
        if isinstance(source, Value):
            return len(source.kind.parts or ()) or float("inf")
        name, parts = source
        bounds: list[Any] = [part.constant for part in parts] if name == "range" else [None]
        return float("inf") if None in bounds else len(range(*bounds))


def _changed(loop: ast.AST) -> set[str]:
    """The variables that a loop sets, and the contents of the arrays that it may write to."""
    names = set()
    for node in ast.walk(loop):
        if isinstance(node, ast.Name | ast.Subscript) and isinstance(node.ctx, ast.Store):
            names |= {contents_name(node), getattr(node, "id", contents_name(node))}
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            names |= set(map(contents_name, node.value.args))
    return names
