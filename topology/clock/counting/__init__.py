"""Counting the C40 cycles of a Python function, from its code.

`statements`, `expressions` and `operations` read a function into the blocks of a `plan`, and
`rules` prices each block. `instrument` makes a copy of it that counts its blocks as it runs.
"""

import inspect
import linecache
import math
from collections import Counter
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from c40face.errors import UsageError
from c40face.kernels.work import OPERATIONS
from c40face.tables import Table
from c40face.topology.board.circuit import Node
from c40face.topology.board.prices import price
from c40face.topology.board.processors import CODE_NAMES
from c40face.topology.clock.counting.flow import Line
from c40face.topology.clock.counting.program import Instrumented
from c40face.topology.clock.counting.source import python_function
from c40face.topology.clock.counting.tallies import RUNS

_SHOWN = 10  # lines in the table


class Cycles(int):
    """A number of cycles, which also knows the function's `value` and where the cycles went.

    `compiled` says whether numba ran the function.
    """

    value: Any
    compiled: bool
    _program: Instrumented
    _runs: np.ndarray
    _words: np.ndarray
    _outside: np.ndarray | None
    _prices: np.ndarray

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return int, (int(self),)

    @cached_property
    def work(self) -> dict[str, float]:
        """Counts of operations for `Machine.work`, with the arrays that fit on the chip there."""
        program = self._program
        counts = self._runs @ program.block_work(program.external(self._runs, self._words))
        return {name: n for name, n in zip(OPERATIONS, counts.tolist(), strict=True) if n}

    @cached_property
    def lines(self) -> dict[Line, int]:
        """The cycles of each file and line that took any, the costliest first."""
        program, found = self._program, Counter[Line]()
        own = program.parts @ self._prices
        # A block's waits for memory are shared among its lines as its other cycles are.
        whole = program.block_work(self._outside) @ self._prices
        scale = self._runs * whole / np.maximum(np.bincount(program.blocks, own, len(whole)), 1e-9)
        for line, spent in zip(program.lines, own * scale[program.blocks], strict=True):
            found[line] += spent
        return {line: round(spent) for line, spent in found.most_common() if round(spent)}

    def table(self) -> Table:
        """The lines that cost most, ready to print."""
        rows = []
        for (file, number), spent in list(self.lines.items())[:_SHOWN]:
            place, code = f"{Path(file).name}:{number}", linecache.getline(file, number).strip()
            rows.append([place, f"{spent:,}", f"{spent / self:.0%}", code])
        return Table(f"{self:,} cycles", ["line", "cycles", "share", "code"], rows)


def cycles(
    function: Callable[..., Any],
    *args: Any,
    code: str = "c",
    on_chip: bool | Literal["auto"] = True,
    wait_states: int = 0,
) -> Cycles:
    """Run a plain or numba `function` on `args`, and give the C40 cycles of the path that it took.

    `code` is "c" or "assembly". Arrays lie `on_chip`, or else in external memory with so many
    `wait_states`; with "auto", the chip holds those that are used most and fit. What cannot be
    counted is refused before anything runs. numba compiles a function that has loops, if it can.
    """
    prices = _prices(code, wait_states)
    if not (source := python_function(function)):
        raise UsageError(f"cannot count {function!r}: give a Python function, or a numba one")
    if on_chip not in (True, False, "auto"):
        raise UsageError(f'on_chip is True, False or "auto", not {on_chip!r}')
    needed = source.__code__.co_argcount - hasattr(function, "__self__")
    if source.__defaults__ or source.__kwdefaults__ or len(args) != needed:
        args = _with_defaults(function, args)
    call = function, args
    program = Instrumented.of(call, source.__code__)
    value, counters = program.run(call)
    runs, words = counters[:, RUNS], program.words(call, counters)
    outside = None  # for each array, whether it lies in external memory
    if on_chip is not True:
        outside = program.external(runs, words) if on_chip else np.ones(len(words), bool)
    counted = Cycles(math.ceil(runs @ program.block_work(outside) @ prices))
    counted.value, counted.compiled, counted._program = value, program.compiled, program
    counted._runs, counted._words, counted._outside, counted._prices = runs, words, outside, prices
    return counted


@cache
def _prices(code: str, wait_states: int) -> np.ndarray:
    if str(code).lower() not in CODE_NAMES:
        raise UsageError(f'code is "assembly" or "c", not {code!r}')
    if not isinstance(wait_states, int | np.integer) or wait_states < 0:
        raise UsageError(f"wait_states is a whole number from 0 up, not {wait_states!r}")
    node = Node("", wait_states=wait_states)
    return np.array([price(node, code.lower(), name) for name in OPERATIONS], float)


def _with_defaults(function: Any, args: tuple[Any, ...]) -> tuple[Any, ...]:
    try:
        bound = inspect.signature(getattr(function, "py_func", function)).bind(*args)
    except TypeError as error:
        raise UsageError(f"cannot call {function.__name__}: {error}") from None
    bound.apply_defaults()
    return tuple(bound.arguments.values())
