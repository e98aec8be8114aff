"""What the nodes of one rank share: the board, the scheduler, and the log of the current round."""

from collections import defaultdict
from functools import lru_cache
from typing import Any, NamedTuple

from greenlet import getcurrent

from c40face.errors import UsageError
from c40face.topology.board import Board
from c40face.topology.clock.calls import ASKS, PRINT
from c40face.topology.machine.nodes.scheduler import Scheduler

_PRICES_KEPT = 1 << 14


class News(NamedTuple):
    """What a rank tells the clock after a round. A *ticket* numbers a call among its rank's."""

    log: bytearray
    prices: list[tuple[int, ...]]  # a ticket, then what `Board.cycles` gives for that work
    stages: list[str]  # those that are new
    texts: dict[tuple[int, int], str]  # what was printed, by node and ticket
    is_busy: bool  # whether it has nodes that are ready to run


class Carrier:
    """`mailboxes` has each node's `Mailbox`, or a stand-in that puts messages into `outgoing`."""

    def __init__(self, board: Board, scheduler: Scheduler) -> None:
        self.board, self.scheduler = board, scheduler
        self.mailboxes: list[Any] = []
        self.outgoing: dict[int, list[tuple[Any, ...]]] = defaultdict(list)  # by rank
        self.log, self.ticket = bytearray(), 0
        self.texts: dict[tuple[int, int], str] = {}
        self._prices: list[tuple[int, ...]] = []
        self._stages_told = 0
        self._trees: dict[int, list[tuple[int, list[int]]]] = {}
        self._cycles = lru_cache(_PRICES_KEPT)(
            lambda node, counts: board.cycles(node, dict(counts)).tolist()
        )

    def news(self) -> News:
        """All that has been logged since the last time."""
        stages, is_busy = self.scheduler.stages, bool(self.scheduler.ready)
        news = News(self.log, self._prices, stages[self._stages_told :], self.texts, is_busy)
        self.log, self._prices, self.texts, self._stages_told = bytearray(), [], {}, len(stages)
        return news

    def hold(self, text: str) -> bool:
        """Log what the running node prints. Returns False if no node is running."""
        box = self.scheduler.running
        if box is None or getcurrent() is not box.greenlet:
            return False
        self.texts[box.rank, box.log(PRINT, ASKS, 0, 0, 0)] = text
        self.scheduler.hurry()
        return True

    def price(self, node: int, counts: tuple[tuple[str, float], ...]) -> None:
        """Note the cycles of the operations that `node` is about to log as work."""
        cycles = self._cycles(node, counts)
        if min(cycles) < 0:
            raise UsageError("these operations take more cycles than the clock can count, 2**62")
        self._prices.append((self.ticket, *cycles))

    def tree(self, root: int) -> list[tuple[int, list[int]]]:
        """Each node's parent and children in the root's tree of routes."""
        if root not in self._trees:
            parents = self.board.routes.toward[root].tolist()
            tree = self._trees[root] = [(parent, []) for parent in parents]
            for node, parent in enumerate(parents):
                if node != root:
                    tree[parent][1].append(node)
        return self._trees[root]
