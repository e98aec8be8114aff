"""Making copies of a plan's functions that count their blocks as they run."""

import ast
import copy
import inspect
from collections.abc import Callable
from itertools import chain
from typing import Any

import numba

from c40face.topology.clock.counting import tallies
from c40face.topology.clock.counting.flow import Block
from c40face.topology.clock.counting.plan import Plan, Routine

_KEPT_OPTIONS = ("fastmath", "error_model", "boundscheck")
_SHARED = "c40_counters, c40_passed"  # the first parameters of every copy


class Copies:
    """The counting copies of a plan's routines, as code that has yet to be bound or compiled."""

    def __init__(self, plan: Plan, counted: set[Block]) -> None:
        numbers = {block: number for number, block in enumerate(plan.blocks) if block in counted}
        self._names = {routine: f"c40_{n}" for n, routine in enumerate(plan.routines.values())}
        self._codes = [_Rewriter(routine, numbers, self._names).code() for routine in self._names]

    def first(self, compiled: bool) -> Callable[..., Any]:
        """The counted function's copy. It takes the counters, the outer data and its arguments."""
        copies: dict[str, Any] = {}
        spaces: list[dict[str, Any]] = []
        for (routine, name), code in zip(self._names.items(), self._codes, strict=True):
            outer = inspect.getclosurevars(routine.function).nonlocals
            spaces.append({**routine.function.__globals__, **outer, "c40_tallies": tallies})
            exec(code, spaces[-1])
            copies[name] = _compiled(spaces[-1][name], routine) if compiled else spaces[-1][name]
        for space in spaces:
            space.update(copies)
        return copies["c40_0"]


def _compiled(function: Callable[..., Any], routine: Routine) -> Callable[..., Any]:
    """A plain function's indices are checked, as Python would check them."""
    given = {"boundscheck": True} if routine.options is None else routine.options
    return numba.njit(function, **{key: given[key] for key in _KEPT_OPTIONS if key in given})


class _Rewriter(ast.NodeTransformer):
    """Writes one routine's copy. It counts in local variables, for speed, until it returns."""

    def __init__(
        self, routine: Routine, numbers: dict[Block, int], names: dict[Routine, str]
    ) -> None:
        self._routine, self._numbers, self._names = routine, numbers, names
        starting = chain.from_iterable(routine.starts.values())
        self._own = [numbers[block] for block in starting if block in numbers]
        self._tallying = True

    def code(self) -> Any:
        routine = self._routine
        head = f"def {self._names[routine]}({_SHARED}, {', '.join(routine.parameters)}): pass"
        (tree,) = _parsed(head, routine.tree)
        last = routine.tree.body[-1]
        tree.body = _parsed("\n".join(f"c40_runs_{n} = 0" for n in self._own), routine.tree)
        tree.body += [made for statement in routine.tree.body for made in self.visit(statement)]
        tree.body += [] if isinstance(last, ast.Return) else self._added_up(last)
        module = ast.fix_missing_locations(ast.Module([tree], []))
        return compile(module, routine.function.__code__.co_filename, "exec")

    def visit(self, node: ast.AST) -> Any:
        return self._statement(node) if isinstance(node, ast.stmt) else self._expression(node)

    def _statement(self, node: ast.stmt) -> list[ast.stmt]:
        routine = self._routine
        starting = [self._numbers[b] for b in routine.starts.get(node, ()) if b in self._numbers]
        made = _parsed("\n".join(f"c40_runs_{n} += 1" for n in starting), node)
        for sized, block in routine.written.get(node, ()):
            tallied = self._tallied("size", block, self._again(sized))
            made.append(ast.copy_location(ast.Expr(tallied), node))
        if node in routine.swaps:
            kept = [new for statement in routine.swaps[node] for new in self.visit(statement)]
            return made + (kept or _parsed("pass", node))
        self.generic_visit(node)
        if not isinstance(node, ast.Return):
            return [*made, node]
        return [*made, *self._added_up(node), node]

    def _expression(self, node: Any) -> ast.AST:
        routine = self._routine
        if node in routine.calls:
            callee, args = routine.calls[node]
            made: Any = _call(f"{self._names[callee]}({_SHARED})", node, *map(self.visit, args))
        elif node in routine.passed:
            made = _parsed(f"c40_passed[{routine.passed[node]}]", node)[0].value
        else:
            made = self.generic_visit(_shallow(node))
        for tally, block in routine.tallies.get(node, ()) if self._tallying else ():
            made = self._tallied(tally, block, made)
        return made

    def _again(self, node: ast.expr) -> ast.expr:
        """An expression that reads the target of an assignment, and is not counted."""
        self._tallying = False
        made = self.visit(node)
        self._tallying = True
        if hasattr(made, "ctx"):
            made.ctx = ast.Load()
        return made

    def _tallied(self, tally: str, block: Block, node: ast.expr) -> ast.expr:
        if block not in self._numbers:
            return node
        return _call(f"c40_tallies.{tally}(c40_counters, {self._numbers[block]})", node, node)

    def _added_up(self, place: ast.AST) -> list[ast.stmt]:
        lines = (f"c40_counters[{n}, {tallies.RUNS}] += c40_runs_{n}" for n in self._own)
        return _parsed("\n".join(lines), place)


def _shallow(node: ast.AST) -> ast.AST:
    """A copy that can be changed, whose children are still the nodes that the plan knows."""
    made = copy.copy(node)
    for name, field in ast.iter_fields(node):
        if isinstance(field, list):
            setattr(made, name, list(field))
    return made


def _parsed(text: str, place: ast.AST) -> list[Any]:
    """Statements that a traceback will show at `place`."""
    module = ast.parse(text)
    for node in ast.walk(module):
        ast.copy_location(node, place)
    return module.body


def _call(text: str, place: ast.AST, *more: ast.expr) -> ast.expr:
    """The call `text`, with `more` arguments."""
    call = _parsed(text, place)[0].value
    call.args += more
    return call
