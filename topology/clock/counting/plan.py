"""What a reading of the functions leaves: their blocks, and where counters must go."""

import ast
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial, reduce
from operator import getitem
from types import FunctionType
from typing import Any

from c40face.topology.clock.counting.flow import Block
from c40face.topology.clock.counting.kinds import NOTHING, DataKind, is_data, kind_of
from c40face.topology.clock.counting.source import Call, Outer, fingerprint

_lists: Any = partial(defaultdict, list)


@dataclass(eq=False)
class Routine:
    """One function, read for one set of kinds of arguments.

    The tables say how `instrument` must change each node of its `tree`.
    """

    key: Any
    function: FunctionType
    tree: ast.FunctionDef
    options: dict[str, Any] | None  # numba's, if it is a numba function
    parameters: list[str] = field(default_factory=list)
    result: DataKind = NOTHING
    # The blocks that begin at a statement.
    starts: dict[ast.AST, list[Block]] = field(default_factory=_lists)
    # The blocks whose counters an expression's value moves, each by a function of `tallies`.
    tallies: dict[ast.AST, list[tuple[str, Block]]] = field(default_factory=_lists)
    # For a statement that writes an array: an expression of that size, and the block for a number.
    written: dict[ast.AST, list[tuple[ast.expr, Block]]] = field(default_factory=_lists)
    passed: dict[ast.AST, int] = field(default_factory=dict)  # outer data's place in `Plan.passed`
    # What replaces a statement: the arm of an `if` that always runs, or nothing for dead code.
    swaps: dict[ast.AST, list[ast.stmt]] = field(default_factory=dict)
    calls: dict[ast.AST, tuple["Routine", list[ast.expr]]] = field(default_factory=dict)


class Plan:
    """All that one counted call may run. `widest` has the widest kind that each variable takes.

    An array's *home* is its index in `homes`, which has either a function that fetches the array
    from the call, or the block that makes it. `guards` are what `fits` compares.
    """

    def __init__(self, widest: dict[Any, DataKind]) -> None:
        self.widest = widest
        self.routines: dict[Any, Routine] = {}
        self.blocks: list[Block] = []
        self.homes: list[Callable[[Call], Any] | Block] = []
        self.passed: list[Outer] = []  # outer data, which the compiled code gets with each call
        self.guards: list[tuple[Outer, Any]] = []
        self.has_loops = False
        self._kinds: dict[Any, DataKind] = {}
        self._places: dict[Any, int] = {}

    def home(self, source: Callable[[Call], Any] | Block) -> int:
        self.homes.append(source)
        return len(self.homes) - 1

    def kind(self, outer: Outer, key: Any) -> DataKind:
        """The kind of something from outside, which is known by `key` wherever it is named."""
        if key not in self._kinds:
            self.guards.append((outer, fingerprint(outer.value, outer.is_constant)))

            def home(path: tuple[int, ...]) -> int:
                return self.home(lambda call: reduce(getitem, path, outer.get(call)))

            if is_data(outer.value):
                self._kinds[key] = kind_of(outer.value, home)
            else:
                self._kinds[key] = NOTHING if outer.value is None else DataKind(fixed=outer)
        return self._kinds[key]

    def pass_in(self, outer: Outer, key: Any) -> int:
        """The place of some outer data among those that are `passed`."""
        if key not in self._places:
            self._places[key] = len(self.passed)
            self.passed.append(outer)
        return self._places[key]

    def fits(self, call: Call) -> bool:
        """Whether this plan holds for another call too."""
        try:
            return all(
                fingerprint(outer.get(call), outer.is_constant) == was for outer, was in self.guards
            )
        except (AttributeError, LookupError, ValueError):
            return False
