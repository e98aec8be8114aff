"""A function made ready to be counted: its counting copy, and what each of its blocks costs."""

import threading
import warnings
from collections import defaultdict
from operator import itemgetter
from typing import Any

import numpy as np
from numba.core.errors import NumbaError, NumbaWarning

from c40face.kernels.work import ON_CHIP_WORDS, OPERATIONS
from c40face.topology.clock.counting import rules
from c40face.topology.clock.counting.flow import Block, Line
from c40face.topology.clock.counting.instrument import Copies
from c40face.topology.clock.counting.kinds import DataKind
from c40face.topology.clock.counting.plan import Plan
from c40face.topology.clock.counting.source import Call, Outer
from c40face.topology.clock.counting.statements import read
from c40face.topology.clock.counting.tallies import LARGEST

_READ, _WRITE = map(OPERATIONS.index, ("read", "write"))
_KEPT = 64  # programs for one function, each for other kinds of arguments
_PROGRAMS: dict[Any, list["Instrumented"]] = defaultdict(list)
_MAKING = threading.Lock()


class Instrumented:
    """A function, ready to be counted for one set of kinds of arguments.

    Row r of `parts` is the work that one run of block `blocks[r]` does for line `lines[r]`.
    """

    def __init__(self, call: Call) -> None:
        # The first reading finds each variable's widest kind, which the second then starts from.
        widest: dict[Any, DataKind] = {}
        for _ in range(2):
            self.plan = plan = Plan(widest)
            given = Outer(call, lambda call: call)
            args = [given.part(lambda call, n=n: call[1][n]) for n in range(len(call[1]))]  # type: ignore[misc]
            read(plan, given.part(itemgetter(0)), tuple(map(plan.kind, args, range(len(args)))))

        numbered = enumerate(plan.blocks)
        rows = [(n, *part) for n, block in numbered for part in rules.block_work(block)]
        self.blocks = np.array([block for block, _, _ in rows], np.int64)
        self.lines: list[Line] = [line for _, line, _ in rows]
        counts = [[work.get(name, 0) for name in OPERATIONS] for *_, work in rows]
        self.parts = np.array(counts, float)
        self._work = np.zeros((len(plan.blocks), len(OPERATIONS)))
        np.add.at(self._work, self.blocks, self.parts)
        self._work = np.rint(2 * self._work) / 2  # undo the rounding of the lines' shares
        self._loads, self._stores = (_table(plan, operation) for operation in ("load", "store"))
        self._makers = {
            n: plan.blocks.index(h) for n, h in enumerate(plan.homes) if isinstance(h, Block)
        }

        # Only blocks that cost something, or make an array, need a counter.
        counted = [*np.flatnonzero(self._work.any(axis=1)), *self._makers.values()]
        self._copies = Copies(plan, {plan.blocks[n] for n in counted})
        self.compiled = plan.has_loops or any(r.options is not None for r in plan.routines.values())
        self._run = self._copies.first(self.compiled)

    @staticmethod
    def of(call: Call, code: Any) -> "Instrumented":
        """The program for a call of a function of this `code`; it is made only once."""
        for program in _PROGRAMS[code]:
            if program.plan.fits(call):
                return program
        with _MAKING:
            _PROGRAMS[code] = [Instrumented(call), *_PROGRAMS[code][:_KEPT]]
            return _PROGRAMS[code][0]

    def run(self, call: Call) -> tuple[Any, np.ndarray]:
        """The function's result, and the counters of its blocks."""
        counters = np.zeros((len(self._work), 3), np.int64)
        args = counters, tuple(outer.get(call) for outer in self.plan.passed), *call[1]
        if self.compiled and not self._run.overloads:  # type: ignore[attr-defined]
            self._compile(args)
        return self._run(*args), counters

    def _compile(self, args: tuple[Any, ...]) -> None:
        """numba knows only a part of numpy. A function that needs more is run by Python."""
        run: Any = self._run
        try:
            with warnings.catch_warnings(action="ignore", category=NumbaWarning):
                run.compile(tuple(map(run.typeof_pyval, args)))
        except (NumbaError, ImportError):
            self._run, self.compiled = self._copies.first(False), False

    def words(self, call: Call, counters: np.ndarray) -> np.ndarray:
        """The size of each array that the call read or made."""
        homes: list[Any] = self.plan.homes
        sizes = [
            counters[self._makers[n], LARGEST] if n in self._makers else _words(home(call))
            for n, home in enumerate(homes)
        ]
        return np.array(sizes, np.int64)

    def external(self, runs: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Which arrays stay off the chip, when it takes first those with most accesses a word."""
        outside, room = np.ones(len(words), bool), ON_CHIP_WORDS
        accesses = runs @ (self._loads + self._stores)
        for home in np.argsort(-accesses / np.maximum(words, 1), kind="stable").tolist():
            if words[home] <= room:
                outside[home], room = False, room - words[home]
        return outside

    def block_work(self, outside: np.ndarray | None) -> np.ndarray:
        """The work (blocks, operations) of one run of each, with some arrays `outside` the chip."""
        if outside is None or not outside.any():
            return self._work
        work, loads = self._work.copy(), self._loads[:, outside]
        # There are two buses, so two arrays can be read at once.
        work[:, _READ] = np.maximum(loads.max(axis=1), np.ceil(loads.sum(axis=1) / 2))
        work[:, _WRITE] = self._stores[:, outside].sum(axis=1)
        return work


def _table(plan: Plan, operation: str) -> np.ndarray:
    """The words (blocks, homes) that one run of each block moves."""
    table = np.zeros((len(plan.blocks), len(plan.homes) + 1))  # the last is for those with no home
    for number, block in enumerate(plan.blocks):
        for home, words in rules.accesses(block, operation).items():
            table[number, home] = words
    return table[:, :-1]


def _words(array: np.ndarray) -> int:
    return np.size(array) * (1 + np.iscomplexobj(array))
