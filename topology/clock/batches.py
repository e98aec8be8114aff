"""The emulated clock: replays each batch's log, folds it into totals and drops it."""

from typing import NamedTuple

import numpy as np

from c40face.topology.board import Board
from c40face.topology.clock import log
from c40face.topology.clock.alone import Alone, Chosen
from c40face.topology.clock.excerpt import Excerpt
from c40face.topology.clock.replay import Change, Replay, Totals
from c40face.topology.clock.stream import Arrivals, FirstArrivals, Stream

EXCERPT_PIECES = 100_000  # the excerpt keeps whole jobs up to about this size, and at least one
OTHER_PIECES = 200_000  # about so many are replayed in the other kind of code


class Size(NamedTuple):
    """How many `jobs` and `pieces` a batch has."""

    jobs: int
    pieces: int


class Summary(NamedTuple):
    """All that a clock keeps of a batch, once it no longer `needs_logs`. Set-up has no `probes`."""

    totals: Totals
    probes: Chosen | None

    def renumbered(self, stages: np.ndarray) -> "Summary":
        """For a clock on which stage s has the number `stages[s]`."""
        numbers = stages[self.totals.stage_numbers]
        return self._replace(totals=self.totals._replace(stage_numbers=numbers))


class Clock:
    """The emulated time of a run on `board`. Batches follow one another, unless probes `arrive`.

    `streams` then has those of the board's code and of the other.
    """

    def __init__(self, board: Board) -> None:
        self.setup, self.probes, self._one_batch = Replay(board), Replay(board), Replay(board)
        spares = Replay(board), Replay(board, Change(other_code=True))
        self.other_setup, self.other_probes = Ratio(*spares), Ratio(*spares)
        self.alone = Alone(*spares)
        self.excerpt: Excerpt | None = None
        self.streams: list[Stream] = []

    def arrive(self, arrivals: Arrivals) -> None:
        """From now on, probes come at a steady rate. An earlier stream ends first."""
        self.drain()
        other = Replay(self.probes.board, Change(other_code=True))
        self.streams = [Stream(self.probes, arrivals), Stream(other, arrivals)]

    def advance(self, records: np.ndarray, groups: np.ndarray, *, setup: bool = False) -> None:
        """Replay a batch: `records` int64 (n, COLUMNS), in any order, and `groups` int64 (g, N)."""
        if not len(records):
            return
        records = np.ascontiguousarray(records, np.int64)
        groups = np.ascontiguousarray(groups, np.int64)
        streams = [] if setup else self.streams
        for stream in streams:
            size = Size(*stream.add(records, groups))
        if not streams:
            size, time = _ran(self._one_batch, records, groups)
            (self.setup if setup else self.probes).add(self._one_batch.take())
            (self.other_setup if setup else self.other_probes).add(records, groups, size, time)
        if self.excerpt is None or (self.excerpt.setup and not setup):
            first, jobs = _first_jobs(records, size, EXCERPT_PIECES)
            kept = self.setup.board, first.copy(), groups.copy(), jobs, setup
            self.excerpt = FirstArrivals(*kept, streams[0].arrivals) if streams else Excerpt(*kept)
        if not setup:
            self.alone.add(self.alone.choose(records, groups, first=True))

    def needs_logs(self, setup: bool) -> bool:
        """Whether the next batch of this kind must go through `advance`."""
        if setup:
            return self.other_setup.has_room
        return self.other_probes.has_room or self.alone.wants_first

    def summary(self, records: np.ndarray, groups: np.ndarray, setup: bool) -> Summary:
        """Replay a batch for the clock that will `add` it, which may be another process's."""
        self._one_batch.run(records, groups)
        probes = None if setup else self.alone.choose(records, groups, first=False)
        return Summary(self._one_batch.take(), probes)

    def add(self, summary: Summary) -> None:
        """As `advance`, for a batch that has been replayed."""
        if summary.probes:
            self.probes.add(summary.totals)
            self.alone.add(summary.probes)
            self.other_probes.exact = False
        else:
            self.setup.add(summary.totals)
            self.other_setup.exact = False

    def drain(self) -> None:
        """Let the board answer the probes that it has."""
        if self.streams:
            own, other = (stream.drain() for stream in self.streams)
            if own and other:
                self.other_probes.count(own.time, other.time)


class Ratio:
    """The time of some batches in the `other` kind of code, against that in the board's `own`.

    The first jobs of a long run stand for the rest, and the ratio is then not `exact`.
    """

    def __init__(self, own: Replay, other: Replay) -> None:
        self._replays, self._room = (own, other), OTHER_PIECES
        self._own = self._other = 0.0
        self.exact = True

    @property
    def has_room(self) -> bool:
        return self._room > 0

    def add(self, records: np.ndarray, groups: np.ndarray, size: Size, time: float) -> None:
        if not self.has_room:
            self.exact = False
            return
        first, jobs = _first_jobs(records, size, self._room)
        self._room -= size.pieces
        if jobs < size.jobs:
            self.exact, time = False, self._replays[0].run(first, groups).time
        self.count(time, self._replays[1].run(first, groups).time)

    def count(self, own: float, other: float) -> None:
        self._own += own
        self._other += other

    def applied(self, time: float) -> float:
        """The time in the other code, of all the batches that took this `time`."""
        return self._other if self.exact or not self._own else time * self._other / self._own


def _ran(replay: Replay, records: np.ndarray, groups: np.ndarray) -> tuple[Size, float]:
    """Replay a batch, and keep of its many pieces only their number and their time."""
    batch = replay.run(records, groups)
    return Size(len(batch.jobs), batch.ran), batch.time


def _first_jobs(records: np.ndarray, size: Size, pieces: int) -> tuple[np.ndarray, int]:
    """The records of a batch's first jobs, of about so many `pieces`, and how many they are."""
    kept = max(1, min(size.jobs, size.jobs * pieces // max(size.pieces, 1)))
    if kept < size.jobs:
        numbers = records[:, log.JOB]
        records = records[numbers <= np.unique(numbers)[kept - 1]]
    return records, kept
