"""Feeding a node program's calls to the event loop, as they come or all at once."""

from typing import Any

import numba
import numpy as np

from c40face.topology.board import Board
from c40face.topology.clock import log
from c40face.topology.clock.calls import (
    ANSWER,
    BLOCKS,
    CALL,
    NOTES,
    PAIR,
    TALLY,
    THREAD,
    WAIT,
    WORK,
    Playback,
)
from c40face.topology.clock.records import NONE, TASK, pair_table
from c40face.topology.clock.replay import NANOSECONDS, Replay, Replayed
from c40face.topology.clock.threads import FULL, STARVED, advance, take_in

FIRST_PIECES = 1 << 16
_AT_ONCE = 1 << 16  # calls that are priced at a time
_PAIRS, _ANSWERS, _TASKS, _NEEDED = (
    list(TALLY.names or ()).index(name) for name in ("pairs", "answers", "tasks", "needed")
)


class Threads:
    """One replay of the calls that so many `ranks` log, kept in the array `calls`.

    `most` is the number of pieces to keep before any are forgotten.
    """

    def __init__(self, replay: Replay, calls: np.ndarray, ranks: int = 1, most: int = 0) -> None:
        nodes = len(replay.board)
        self.replay, self._most = replay, max(most, FIRST_PIECES)
        tasks = np.zeros(1, TASK)
        tasks["first"] = NONE
        self._state = replay.begin(tasks, 1, self._most)
        # Each thread starts at an empty call of its own, and all are ready, in order of node.
        tally, threads = np.zeros(1, TALLY), np.zeros(nodes, THREAD)
        threads["at"] = threads["last"] = threads["next"] = np.arange(1, nodes + 1)
        threads["next"][-1] = NONE
        tally["calls"], tally["pairs"], tally["last_ready"] = nodes + 1, 1, nodes - 1
        self.program = Playback(
            tally,
            calls,
            threads,
            np.full(nodes, NONE),
            np.zeros(1, PAIR),
            pair_table(nodes, nodes + 1),
            np.zeros(0, ANSWER),
        )
        self._counts = tally.view(np.int64).data  # far quicker to read than a record's fields
        self._places = [np.zeros(0, np.int32) for _ in range(ranks)]
        self._tickets, self._count, self._asking = [0] * ranks, nodes + 1, 0
        self._take_in = _typed(take_in, self.program, calls, self._places[0], 0)
        self._advance = _typed(advance, self._state, self.program, 0, False)

    @property
    def calls(self) -> np.ndarray:
        """The calls so far. Do not keep this view: the array moves as it grows."""
        return self.program.calls[: self._count]

    def take(self, rank: int, logged: Any) -> int:
        """Add a rank's next calls, given as bytes. Returns the offset from ticket to index."""
        program, first, ticket = self.program, self._count, self._tickets[rank]
        count, places = len(logged) // CALL.itemsize, self._places[rank]
        self._count, self._tickets[rank] = first + count, ticket + count
        grow(program.calls, self._count)
        grow(places, ticket + count)
        grow(program.pairs, min(self._counts[_PAIRS] + count, program.pair_of.size + 1))
        self._asking += self._take_in(program, np.frombuffer(logged, CALL), places, ticket)
        grow(self._state.tasks, self._counts[_NEEDED] + 1)
        grow(program.answers, self._asking)
        return first - ticket

    def advance(self, is_whole: bool = False) -> tuple[list[tuple[Any, ...]], bool]:
        """Go as far as the calls allow. Returns the new answers, and whether it needs more."""
        if self._state.stages is not self.replay.stages:
            self._state = self._state._replace(stages=self.replay.stages)
        while (why := self._advance(self._state, self.program, self._most, is_whole)) == FULL:
            self._most = self.replay.make_room(self._state, self._most, self.program.causes)
        count, self._counts[_ANSWERS] = self._counts[_ANSWERS], 0
        self._asking -= count
        return self.program.answers[:count].tolist(), why == STARVED

    @property
    def seconds(self) -> float:
        return self._state.cursor["now"].item() / NANOSECONDS

    def end(self) -> Replayed:
        """Add the run to the replay's totals."""
        batch = self.replay.end(self._state)
        return batch._replace(tasks=batch.tasks[: self._counts[_TASKS]])


def empty_calls(board: Board, count: int = 0) -> np.ndarray:
    """Room for `count` calls, after those at which the threads start."""
    return np.zeros(len(board) + 1 + count, CALL)


def _typed(kernel: Any, *args: Any) -> Any:
    """A kernel for arguments like these, which spares each call the search for their types."""
    return kernel.compile(tuple(map(numba.typeof, args)))


def grow(array: np.ndarray, length: int) -> None:
    """Make `array` at least so long: in place, so that a long log is never held twice."""
    if length > len(array):
        array.resize(length + length // 8 + 64, refcheck=False)


def work_records(calls: np.ndarray, prices: np.ndarray) -> np.ndarray:
    """Calls of work as records of the log. A call's tag is its row of `prices`, or 0 for none."""
    records = np.zeros((len(calls), log.COLUMNS), np.int64)
    records[:, log.KIND], records[:, log.NODE] = log.Kind.WORK, calls["node"]
    records[:, log.STAGE], records[:, log.AMOUNT :] = calls["stage"], prices[calls["tag"]]
    plain = calls["tag"] == 0
    records[plain, log.AMOUNT] = records[plain, log.OTHER] = calls["amount"][plain]
    return records


def charge(replay: Replay, calls: np.ndarray, prices: np.ndarray) -> None:
    """Give the work among `calls` its cycles on this replay, and count its waits for memory."""
    replay.widen(int(calls["stage"].max()) + 1)
    for start in range(0, len(calls), _AT_ONCE):
        some = calls[start : start + _AT_ONCE]
        work = np.flatnonzero(some["kind"] == WORK)
        records = work_records(some[work], prices)
        some["amount"][work] = amounts = replay.amounts(records)
        replay.count_waits(records, amounts)


def play_again(replay: Replay, calls: np.ndarray, prices: np.ndarray, most: int = 0) -> Replayed:
    """Replay, in place, calls that have run before. Each receive keeps the sender that it had."""
    first = len(replay.board) + 1
    charge(replay, calls, prices)
    for name in NOTES:
        calls[name] = 0
    calls["flags"] &= BLOCKS
    calls["partner"][calls["kind"] == WAIT] -= first
    threads = Threads(replay, calls, most=most)
    threads.take(0, calls[first:].view(np.uint8))
    threads.advance(is_whole=True)
    return threads.end()
