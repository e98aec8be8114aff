"""The emulated clock of a node program, which moves on as the nodes' calls come in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from c40face.topology.board import Board
from c40face.topology.clock import log
from c40face.topology.clock.batches import EXCERPT_PIECES, Clock
from c40face.topology.clock.calls import CALL, SEND, WAIT, WORK
from c40face.topology.clock.excerpt import Excerpt
from c40face.topology.clock.playing import (
    Threads,
    charge,
    empty_calls,
    grow,
    play_again,
    work_records,
)
from c40face.topology.clock.replay import Change, Replay, Replayed

_PRICE = np.dtype([("parts", "i8", log.COLUMNS - log.AMOUNT)])  # what `Board.cycles` gives


class ProgramClock:
    """Times a node program on `clock`, from the logs of so many `ranks`."""

    def __init__(self, clock: Clock, ranks: int) -> None:
        self._clock, self._replay, self._board = clock, clock.setup, clock.setup.board
        self.threads = Threads(self._replay, empty_calls(self._board), ranks)
        self._names: dict[str, int] = {}
        self._numbers: list[list[int]] = [[] for _ in range(ranks)]  # of each rank's stages
        self._prices, self._priced = np.zeros(1, _PRICE), 1

    def take(self, rank: int, calls: bytearray, prices: Sequence[Any], stages: list[str]) -> None:
        """A rank's new `calls` and `stages`. Each of `prices` is a ticket and its cycles."""
        if stages:
            self._numbers[rank] += [self._names.setdefault(s, len(self._names)) for s in stages]
            self._replay.widen(len(self._names))
        if not calls:
            return
        if len(self._numbers) > 1:
            numbers = np.frombuffer(calls, CALL)["stage"]
            numbers[:] = np.take(self._numbers[rank], numbers)
        offset = self.threads.take(rank, calls)
        if prices:
            table, first = np.array(prices), self._priced
            self._priced += len(table)
            grow(self._prices, self._priced)
            self._prices["parts"][first : self._priced] = table[:, 1:]
            logged, places = self.threads.calls, table[:, 0] + offset
            logged["amount"][places] = table[:, 1]
            logged["tag"][places] = np.arange(first, self._priced)

    def waits(self) -> dict[int, tuple[Any, Any]]:
        """For each node that has not ended, the call that it is in and the one it waits for."""
        threads, calls = self.threads.program.threads, self.threads.calls
        stuck = np.flatnonzero(threads["ended"] == 0)
        pairs = zip(calls[threads["at"][stuck]], calls[threads["awaits"][stuck]], strict=True)
        return dict(zip(stuck.tolist(), pairs, strict=True))

    def unreceived(self) -> np.ndarray:
        """The messages that no receive has taken, in the order of sending."""
        calls = self.threads.calls
        left = calls[(calls["kind"] == SEND) & (calls["partner"] == 0)]
        return left[left["turn"].argsort()]

    def conclude(self) -> list[str]:
        """Fill in the clock's totals and excerpt. Returns the stages, in order of first use."""
        replay, calls = self._replay, self.threads.calls
        prices = self._prices["parts"][: self._priced]
        order = self._by_first_use(self.threads.end().tasks["stage"])
        del self.threads
        replay.stages, replay.critical = replay.stages[order], replay.critical[order]
        calls["stage"] = np.argsort(order).astype(np.int16)[calls["stage"]]
        charge(replay, calls, prices)
        self._clock.excerpt = _opening(self._board, calls, prices)
        other = replay.time
        if (prices[:, 0] != prices[:, log.OTHER - log.AMOUNT]).any():
            other = play_again(Replay(self._board, Change(other_code=True)), calls, prices).time
        self._clock.other_setup.count(replay.time, other)
        names = list(self._names)
        return [names[stage] for stage in order]

    def _by_first_use(self, used: np.ndarray) -> list[int]:
        """The stages' numbers in an order that does not depend on the ranks."""
        first = np.full(len(self._names), len(used))
        np.minimum.at(first, used, np.arange(len(used)))
        return [self._names[name] for _, name in sorted(zip(first, self._names, strict=True))]


@dataclass(frozen=True, eq=False)
class Opening(Excerpt):
    """The excerpt of a node program: its first `calls`, and the `prices` of their work.

    In a replay each receive keeps the sender that it had, so a farm does not share out work anew.
    """

    calls: np.ndarray
    prices: np.ndarray
    is_whole: bool
    is_program: ClassVar[bool] = True

    @property
    def description(self) -> str:
        count = len(self.calls) - len(self.board) - 1
        return "the whole run" if self.is_whole else f"the first {count:,} calls"

    def batch(self) -> Replayed:
        most = int(_pieces(self.board, self.calls).sum())
        return play_again(Replay(self.board), self.calls.copy(), self.prices, most)

    def changed(self, change: Change) -> Replay:
        replay = Replay(self.board, change)
        play_again(replay, self.calls.copy(), self.prices)
        return replay


def _pieces(board: Board, calls: np.ndarray) -> np.ndarray:
    """The most pieces that each call can make."""
    hops = board.routes.hops[calls["node"], calls["peer"]].astype(np.int64)
    return np.where(calls["kind"] == SEND, 2 * hops + 1, calls["kind"] == WORK)


def _opening(board: Board, calls: np.ndarray, prices: np.ndarray) -> Opening:
    """The calls that the clock came to first, up to about `EXCERPT_PIECES`."""
    turns = calls["turn"]
    chosen = np.flatnonzero((turns > 0) & (turns <= 4 * EXCERPT_PIECES))
    chosen = chosen[turns[chosen].argsort()]
    chosen = chosen[: np.searchsorted(_pieces(board, calls[chosen]).cumsum(), EXCERPT_PIECES) + 1]
    kept, first = empty_calls(board, len(chosen)), len(board) + 1
    kept[first:] = calls[chosen]
    # Renumber what the kept calls refer to: the calls that waits wait for, and the rows of prices.
    waits, work = kept["kind"] == WAIT, kept["kind"] == WORK
    kept["partner"][waits] = first + np.searchsorted(turns[chosen], turns[kept["partner"][waits]])
    rows, kept["tag"][work] = np.unique(kept["tag"][work], return_inverse=True)
    records, is_whole = work_records(kept[work], prices[rows]), len(chosen) == (turns > 0).sum()
    return Opening(board, records, np.zeros(0), 1, False, kept, prices[rows], is_whole)
