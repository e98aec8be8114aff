"""The real traffic: rows pass from rank to rank, and only where a link joins their nodes.

A message is an envelope, which is the emulator's own, and then the payload that the board would
carry: each row, padded to whole words. The envelope is int64: the count of rows, then their labels.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from c40face.errors import UsageError
from c40face.spelling import counted
from c40face.topology.board import Board
from c40face.topology.machine.ranks import Ranks
from c40face.topology.rows import WORD_BYTES, Rows

Links = tuple[np.ndarray, np.ndarray]  # the node at the start of each, and that at its end


class _Round(NamedTuple):
    """The ranks to which this one sends a message, perhaps empty, and those that send it one."""

    takers: list[int]
    givers: list[int]


class Relay:
    """Deals a board's nodes to the ranks in turn, the I/O node first, and forwards their rows."""

    def __init__(self, board: Board, ranks: Ranks) -> None:
        if ranks.size > len(board):
            raise UsageError(
                f"{ranks.size} ranks were started, but board {board.name} has only "
                f"{counted(len(board), 'node')}. Start at most {len(board)}, or choose a larger one"
            )
        self._ranks = ranks
        self.rank_of = (np.arange(len(board)) - board.host) % len(board) % ranks.size

        # `_toward[q, r]` is the rank after r on the way to q. A row leaves r from the node that is
        # nearest to q's first node, so with a rank per node these are the board's own routes.
        everyone = np.arange(ranks.size)
        goals = (everyone + board.host) % len(board)
        self._toward = np.empty((ranks.size, ranks.size), np.int64)
        for rank in everyone:
            carried = np.flatnonzero(self.rank_of == rank)
            exits = carried[board.routes.hops[np.ix_(goals, carried)].argmin(axis=1)]
            self._toward[:, rank] = self.rank_of[board.routes.toward[goals, exits]]
        self._toward[everyone, everyone] = everyone
        self._plans: dict[tuple[bool, bool], list[_Round]] = {}

        # `_branch[q, r]` is the rank to which this one passes what goes down q's tree to r, or -1.
        self._branch = np.full_like(self._toward, -1)
        for at, above in self._climb(everyone):
            self._branch = np.where((above == ranks.rank) & (at != above), at, self._branch)
        self._forwards = self._branch.max(axis=1) >= 0

    def deliver(self, rows: Rows, from_first: bool = False) -> Rows:
        """Bring each row to the rank that carries its node. All may start `from_first` rank."""
        arrived = []
        for takers, givers in self._plan(from_first, down_trees=False):
            onward = self._toward[self.rank_of[rows.node], self._ranks.rank]
            came = self._exchanged(rows, {rank: onward == rank for rank in takers}, givers)
            arrived.append(rows.where(onward == self._ranks.rank))
            rows = Rows.join([rows[:0], *came])
        return Rows.join([*arrived, rows])

    def gather(self, rows: Rows) -> Rows:
        """As `deliver`, for rows that go to the first rank: a message up each edge of its tree."""
        me, parents = self._ranks.rank, self._toward[0]
        children = [rank for rank in np.flatnonzero(parents == me).tolist() if rank != me]
        rows = Rows.join([rows, *self._exchanged(rows, {}, children)])
        if not me:
            return rows
        self._exchanged(rows, {int(parents[me]): np.ones(len(rows), bool)}, [])
        return rows[:0]

    def hop(self, rows: Rows, to: np.ndarray, links: Iterator[Links]) -> Rows:
        """Bring each row, labelled as it is, over one link to the rank that carries node `to`.

        The next of `links` has all that any rank's rows may cross.
        """
        if self._ranks.size == 1:
            return rows
        takers, givers = self._round(*(self.rank_of[nodes] for nodes in next(links)))
        onward = self.rank_of[to]
        arrived = self._exchanged(rows, {rank: onward == rank for rank in takers}, givers)
        return Rows.join([rows.where(onward == self._ranks.rank), *arrived])

    def spread(self, rows: Rows, receivers: np.ndarray, from_first: bool) -> Rows:
        """Give one copy of each row to the ranks of its receivers, down the tree of its node.

        They come in order of job, key and node. `receivers` is bool (jobs, nodes); a single row of
        it serves all jobs.
        """
        if self._ranks.size == 1:
            return rows.where(receivers.any(axis=1).take(rows.job, mode="clip")).sorted()
        wanted = np.zeros((len(receivers), self._ranks.size), bool)
        job, node = receivers.nonzero()
        wanted[job, self.rank_of[node]] = True
        passed, came = [rows], [rows]
        for takers, givers in self._plan(from_first, down_trees=True):
            chosen = {}
            if takers:
                # Rows are large, so only those that go on are copied together.
                onward = (part.where(self._forwards[self.rank_of[part.node]]) for part in came)
                rows = Rows.join([rows[:0], *onward])
                theirs = wanted.take(rows.job, axis=0, mode="clip")
                branches = np.where(theirs, self._branch[self.rank_of[rows.node]], -1)
                chosen = {rank: (branches == rank).any(axis=1) for rank in takers}
            passed += (came := self._exchanged(rows, chosen, givers))
        here = wanted[:, self._ranks.rank]
        return Rows.merged([part.where(here.take(part.job, mode="clip")) for part in passed])

    def _climb(self, roots: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Step by step, where each rank's way to each of `roots` is, and the next rank on it."""
        at = np.tile(np.arange(self._ranks.size), (len(roots), 1))
        while (at != roots[:, None]).any():
            above = np.take_along_axis(self._toward[roots], at, axis=1)
            yield at, above
            at = above

    def _plan(self, from_first: bool, down_trees: bool) -> list[_Round]:
        """The rounds in which this rank may have rows to pass on or to take in."""
        if (key := (from_first, down_trees)) not in self._plans:
            everyone = np.arange(self._ranks.size)
            origins = everyone[:1] if from_first else everyone
            if down_trees:
                depths = sum((at != above for at, above in self._climb(origins)), np.int64(0))
                parents = self._toward[origins]
                levels = (depths == depth + 1 for depth in range(np.max(depths)))
                rounds = [self._round(parents[level], level.nonzero()[1]) for level in levels]
            else:
                steps = self._climb(everyone)
                rounds = [self._round(at[:, origins], to[:, origins]) for at, to in steps]
            self._plans[key] = [each for each in rounds if any(each)]
        return self._plans[key]

    def _round(self, starts: np.ndarray, ends: np.ndarray) -> _Round:
        """This rank's part in messages from each of the ranks `starts` to that of `ends`."""
        me = self._ranks.rank
        takers, givers = ends[starts == me].tolist(), starts[ends == me].tolist()
        return _Round(sorted({*takers} - {me}), sorted({*givers} - {me}))

    def _exchanged(
        self, rows: Rows, chosen: Mapping[int, np.ndarray], givers: list[int]
    ) -> list[Rows]:
        """Send each rank the rows `chosen` for it, and take those that the `givers` send."""
        if not (chosen or givers):
            return []
        packed: dict[bytes, np.ndarray] = {}  # ranks that get the same rows share a buffer
        for mask in chosen.values():
            if (key := mask.tobytes()) not in packed:
                packed[key] = _packed(rows, mask.nonzero()[0])
        outgoing = {rank: packed[mask.tobytes()] for rank, mask in chosen.items()}
        incoming = self._ranks.exchange("links", outgoing, givers)
        return [_unpacked(buffer, rows) for buffer in incoming if len(buffer)]


def _packed(rows: Rows, chosen: np.ndarray) -> np.ndarray:
    if not len(chosen):
        return np.empty(0, np.uint8)
    size = 8 + len(chosen) * (3 * 8 + rows.row_words * WORD_BYTES)
    buffer = (np.zeros if rows.row_bytes % WORD_BYTES else np.empty)(size, np.uint8)
    buffer[:8].view(np.int64)[0] = len(chosen)
    places = vars(_unpacked(buffer, rows, contiguous=False)).values()
    for field, place in zip(vars(rows).values(), places, strict=True):
        field.take(chosen, axis=0, out=place, mode="clip")
    return buffer


def _unpacked(buffer: np.ndarray, like: Rows, contiguous: bool = True) -> Rows:
    count = int(buffer[:8].view(np.int64)[0])
    job, node, key = np.ndarray((3, count), np.int64, buffer.data, 8)
    payload = buffer[8 + 3 * 8 * count :].reshape(count, like.row_words * WORD_BYTES)
    data = payload[:, : like.row_bytes].view(like.data.dtype).reshape(count, *like.data.shape[1:])
    return Rows(job, node, key, np.ascontiguousarray(data) if contiguous else data)
