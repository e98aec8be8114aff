"""How ranks tell each other that they have failed, have ended, or have waited long.

A rank that has waited for a second tells the ranks that it waits for which call it is in. If ranks
wait in a circle, one of them has already passed that point with a different call, and so learns
that the calls differ. There is no time-out, so a rank that is only slow causes no error.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from c40face.topology.machine.calls import Call, Calls

PATIENCE = 5.0  # seconds that a failing rank waits for the others to answer
WAITING, FAILED, ASTRAY, ENDED = range(4)  # a rank is astray if it has found that calls differ


class Notice(NamedTuple):
    """What a rank says of itself: one of the four kinds, and where in the run it is.

    `failures` and `blocks` count the run's failures and its `Ranks.together` blocks so far. `calls`
    has its latest calls, by the number of ranks that make them together. `sent` counts its messages
    to the reader on each channel.
    """

    kind: int
    failures: int
    blocks: int
    calls: dict[int, list[Call]]
    error: BaseException | None
    sent: Mapping[str, int]


class Watch:
    """This rank's `calls`, and the latest notice of each other rank, on their own communicator."""

    def __init__(self, communicator: Any) -> None:
        self.calls: dict[int, Calls] = defaultdict(Calls)
        self.failures = self.blocks = 0
        self._communicator, self._rank = communicator, communicator.rank
        self._heard: dict[int, dict[int, Notice]] = defaultdict(dict)  # by failures, then by rank
        self._ended: set[int] = set()
        self._requests: list[Any] = []

    def notice(self, kind: int, error: BaseException | None = None) -> Notice:
        # Routine notices have only the last calls, since MPI sends a short message without waiting.
        first = {WAITING: -1, ENDED: -8}.get(kind, 0)
        calls = {size: list(own)[first:] for size, own in self.calls.items()}
        return Notice(kind, self.failures, self.blocks, calls, error, {})

    def tell(self, ranks: Iterable[int], notice: Notice) -> None:
        self._requests = [request for request in self._requests if not request.Test()]
        self._requests += [self._communicator.isend((self._rank, notice), rank) for rank in ranks]

    def heard(self) -> dict[int, Notice]:
        """The notices since the last failure."""
        while message := self._communicator.improbe():
            rank, notice = message.recv()
            self._heard[notice.failures][rank] = notice
            if notice.kind == ENDED:
                self._ended.add(rank)
        return self._heard[self.failures]

    def is_astray(self) -> bool:
        """Whether this rank's calls are known to differ from another's."""
        return any(
            notice.kind == ASTRAY
            or any(self.calls[size].contradict(own[-1]) for size, own in notice.calls.items())
            for notice in self.heard().values()
        )

    def has_failed(self) -> bool:
        """Whether another rank has failed in the latest block."""
        return any((n.kind, n.blocks) == (FAILED, self.blocks) for n in self.heard().values())

    def close_failure(self, own: Notice) -> dict[int, Notice]:
        """Collect the ranks' final notices on a failure, as many as come in time; start afresh."""

        def last_words() -> dict[int, Notice]:
            return {self._rank: own} | {r: n for r, n in self.heard().items() if n.kind != WAITING}

        patiently(lambda: len(last_words().keys() | self._ended) == self._communicator.size)
        notices = last_words()
        del self._heard[self.failures]
        self.failures, self.blocks = self.failures + 1, max(n.blocks for n in notices.values())
        self.calls.clear()
        return notices

    def take_leave(self, others: list[int]) -> None:
        """Tell the others that this rank ends, and briefly await theirs: MPI reports any unread."""

        def all_ended() -> bool:
            self.heard()
            return len(self._ended) == len(others) and all(r.Test() for r in self._requests)

        self.tell(others, self.notice(ENDED))
        patiently(all_ended, seconds=1.0)


def patiently(done: Callable[[], bool], seconds: float = PATIENCE) -> bool:
    """Wait until `done`, but no longer than so many seconds. Returns whether it is."""
    deadline = time.monotonic() + seconds
    while not done():
        if time.monotonic() > deadline:
            return False
        time.sleep(5e-4)
    return True
