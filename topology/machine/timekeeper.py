"""Bringing the ranks' logs together, and sharing out their replay.

A batch starts on an idle board, so any rank can replay it. The ranks after the first take turns,
since the first has the reading and the answers to see to. They wait until each has a log, and then
all replay at once. One rank adds up the results in the order of the batches, so that the totals are
the same to the bit with any number of ranks.

That rank also replays the first batches, for the excerpt, and all batches of a stream, which run
into each other.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from c40face.topology.board import Board
from c40face.topology.clock import log
from c40face.topology.clock.batches import Clock, Summary
from c40face.topology.machine.ranks import Ranks


class _Log(NamedTuple):
    """A whole batch's log, and its `number` in the run."""

    number: int
    records: np.ndarray
    groups: np.ndarray
    setup: bool


class Timekeeper:
    """Every rank has one, and makes the same calls. The `clock` of rank `main` has the totals.

    `stages` numbers the stages that this rank's clock has met.
    """

    _batches: int  # that were dealt to the keepers,
    _turns: int  # in so many turns,
    _dealt: int  # of which these came since the last replay

    def __init__(self, board: Board, ranks: Ranks) -> None:
        self.clock, self.main = Clock(board), ranks.size - 1
        self.stages: dict[str, int] = {}
        self._ranks, self._keepers = ranks, range(ranks.size)[ranks.size > 1 :]
        self._waiting: list[_Log] = []
        self._replayed: list[tuple[int, Summary]] = []
        self._start_over()

    def numbers(self, stages: Sequence[str]) -> list[int]:
        return [self.stages.setdefault(name, len(self.stages)) for name in stages]

    def add(
        self, logs: Sequence[np.ndarray], stages: list[str], groups: np.ndarray, setup: bool
    ) -> None:
        """Take this rank's records of some batches, whose stages are indices into `stages`."""
        if self._failures != self._ranks.failures:
            self._start_over()
        if len(self._keepers) == 1 or (self.clock.streams and not setup):
            for records in self._collected(logs, stages, self.main):
                self.clock.advance(records, groups, setup=setup)
            return
        while logs and self._needs_logs[setup]:
            for records in self._collected(logs[:1], stages, self.main):
                self.clock.advance(records, groups, setup=setup)
            self._needs_logs[setup] = self._ranks.share(self.clock.needs_logs(setup), self.main)
            logs = logs[1:]
        turns = min(len(logs), len(self._keepers))
        for first, stop in pairwise(np.linspace(0, len(logs), turns + 1).astype(int).tolist()):
            keeper = self._keepers[self._turns % len(self._keepers)]
            found = enumerate(self._collected(logs[first:stop], stages, keeper), self._batches)
            self._waiting += [_Log(number, records, groups, setup) for number, records in found]
            self._turns, self._batches = self._turns + 1, self._batches + stop - first
        self._dealt += turns
        if self._dealt + turns > len(self._keepers):  # as many again would give some rank two
            self._hand_in()
            self._replay()

    def catch_up(self) -> None:
        """Bring the main clock up to date."""
        self._replay()
        self._hand_in()

    def _start_over(self) -> None:
        """A failure may have stopped each rank at another point."""
        self._failures = self._ranks.failures
        self._needs_logs = {False: True, True: True}  # for probes and for set-up
        self._batches = self._turns = self._dealt = 0

    def _collected(
        self, logs: Sequence[np.ndarray], stages: list[str], keeper: int
    ) -> list[np.ndarray]:
        """On the `keeper`, each batch's records from all ranks, in its own numbering of stages."""
        found = self._ranks.collect((logs, stages), keeper)
        renumbered = [[self._renumbered(part, names) for part in parts] for parts, names in found]
        return [np.concatenate(parts) for parts in zip(*renumbered, strict=True)]

    def _renumbered(self, records: np.ndarray, stages: list[str]) -> np.ndarray:
        if (numbers := self.numbers(stages)) != list(range(len(stages))):
            records[:, log.STAGE] = np.take(numbers, records[:, log.STAGE])
        return records

    def _replay(self) -> None:
        self._dealt = 0
        while self._waiting:
            number, records, groups, setup = self._waiting.pop(0)
            if len(records):
                self._replayed.append((number, self.clock.summary(records, groups, setup)))

    def _hand_in(self) -> None:
        """Add all that has been replayed to the main clock."""
        replayed, self._replayed = self._replayed, []
        summaries = []
        for theirs, stages in self._ranks.collect((replayed, list(self.stages)), self.main):
            numbers = np.array(self.numbers(stages), np.int64)
            summaries += [(number, summary.renumbered(numbers)) for number, summary in theirs]
        for _, summary in sorted(summaries, key=lambda numbered: numbered[0]):
            self.clock.add(summary)
