"""Running all of a rank's nodes in one thread: each has a greenlet, and runs until it must wait.

Ranks exchange messages between *rounds*, so a long computation in a round holds up every rank. A
node therefore *parks* after a call if, last time, a long computation followed that call. Once no
rank has anything quick left to do, all run their parked nodes at the same time. None of this
changes a value or an emulated time.
"""

import contextvars
import math
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import perf_counter
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet

from c40face.errors import UsageError
from c40face.topology.machine.stopwatch import Stopwatch

Value = TypeVar("Value")

ROUND_SECONDS = 0.01  # after this long a rank passes on what it has
LONG_SECONDS = 0.001  # a node parks before a computation that is longer than this
MAX_STAGES = 10_000
DEFAULT_STAGE = "program"


class Turn:
    """Where a node is in its program: its `stage`, and the `site` of its latest call."""

    def __init__(self) -> None:
        self.greenlet: Any = None
        self.stage = self.site = 0
        self.seconds_after: dict[int, float] = {}  # by site: the host time until the next call


class Scheduler:
    """Gives this rank's nodes their turns. It `has_company` if there are other ranks."""

    def __init__(self, stopwatch: Stopwatch, has_company: bool) -> None:
        self._stopwatch, self._has_company = stopwatch, has_company
        self.ready: deque[Any] = deque()
        self.running: Any = None
        self.sites: list[tuple[str, int]] = []  # the file and line of each call in the source
        self._sites: dict[tuple[str, int, int], int] = {}
        self.stages, self._numbers = [DEFAULT_STAGE], {DEFAULT_STAGE: 0}
        self._turns: list[Any] = []
        self._parked: list[Turn] = []
        self._next_round: list[Turn] = []
        self._timed: int | None = None  # the stage that the stopwatch is in
        self._home, self._deadline, self._is_long = getcurrent(), math.inf, False
        self._since = 0.0  # when the running node's last call returned

    def start(self, turns: list[Any], live: Callable[[Any], None]) -> None:
        """Give each node a greenlet that calls `live(turn)`."""

        def begin(turn: Turn) -> None:
            self._home.switch()  # start all from home, or each would nest in the one before
            turn.site, self._since = -1, perf_counter()
            live(turn)

        self._turns = turns
        self.ready.extend(turns)
        for turn in turns:
            turn.greenlet = greenlet(begin)
            turn.greenlet.gr_context = contextvars.copy_context()
            turn.greenlet.switch(turn)

    def stop(self) -> None:
        """Unwind the nodes that have not ended."""
        for turn in self._turns:
            self.running = turn
            self.ready.clear()
            with suppress(Exception):
                turn.greenlet.throw()
        self._time(None)

    def run(self, is_long: bool) -> None:
        """Run one round, with the parked nodes if it `is_long`."""
        # On one rank the turns never depend on the host's speed.
        self._deadline = perf_counter() + ROUND_SECONDS if self._has_company else math.inf
        self._is_long, ready = is_long, self.ready
        if is_long and self._parked:
            ready.extend(self._parked)
            self._parked.clear()
        while ready:
            self._next().switch()
        self._time(None)
        if self._next_round:
            ready.extend(self._next_round)
            self._next_round.clear()

    def hurry(self) -> None:
        """End the round at the next call, so that output shows. On several ranks it ends anyway."""
        if not self._has_company:
            self._deadline = 0.0

    def suspend(self) -> None:
        """Let others run, until the running node is ready again."""
        (self._next() if self.ready else self._home).switch()

    def begin_call(self, turn: Turn) -> None:
        """The start of a node's call. Its site is two frames up, in the user's program."""
        if getcurrent() is not turn.greenlet:
            raise UsageError("only a node's own program can use it, and only while it runs")
        if self._has_company:
            turn.seconds_after[turn.site] = perf_counter() - self._since
        frame = sys._getframe(2)
        key = frame.f_code.co_filename, frame.f_lineno, frame.f_lasti
        if (site := self._sites.get(key)) is None:
            site = self._sites[key] = len(self.sites)
            self.sites.append(key[:2])
        turn.site = site

    def end_call(self, result: Value) -> Value:
        """The end of a node's call, at which it may have to give way."""
        if self._has_company:
            turn, left = self.running, self._deadline - perf_counter()
            expected = turn.seconds_after.get(turn.site, math.inf)
            parks = expected > LONG_SECONDS and not (self._is_long and expected < left)
            if parks or left < 0:
                (self._parked if parks else self._next_round).append(turn)
                self.suspend()
            self._since = perf_counter()
        elif not self._deadline:  # see `hurry`
            self._next_round.append(self.running)
            self.suspend()
        return result

    def stage_number(self, name: str) -> int:
        if not isinstance(name, str):
            raise UsageError(f"a stage's name is text, not {name!r}")
        if name not in self._numbers:
            if len(self.stages) > MAX_STAGES:
                raise UsageError(f"a program can have at most {MAX_STAGES:,} stages")
            self._numbers[name] = len(self.stages)
            self.stages.append(name)
        return self._numbers[name]

    @contextmanager
    def stage(self, turn: Turn, stage: int) -> Iterator[None]:
        outer, turn.stage = turn.stage, stage
        self._time(stage)
        try:
            yield
        finally:
            turn.stage = outer
            if getcurrent() is turn.greenlet:  # else a generator is being garbage-collected
                self._time(outer)

    def _next(self) -> Any:
        turn = self.running = self.ready.popleft()
        if turn.stage != self._timed:
            self._time(turn.stage)
        return turn.greenlet

    def _time(self, stage: int | None) -> None:
        """Have the stopwatch charge what follows to this stage."""
        if self._timed is not None:
            self._stopwatch.__exit__()
        if stage is not None:
            self._stopwatch.stage(self.stages[stage]).__enter__()
        self._timed = stage
