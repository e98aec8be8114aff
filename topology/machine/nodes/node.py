"""A node, as its program sees it: mpi4py's lower-case calls, and a few of the board's own."""

import math
import operator
import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

import numpy as np

from c40face.errors import UsageError
from c40face.topology.clock import counting
from c40face.topology.clock.calls import ANY
from c40face.topology.clock.replay import NANOSECONDS
from c40face.topology.machine.nodes.collectives import Collective
from c40face.topology.machine.nodes.mailbox import Mailbox, Request

MAX_TAG = 2**31 - 1
MAX_COUNT = 2**53  # a float counts exactly up to here
_RANGE = "from 0 to 2**53"
_NUMBERS = int, float, np.integer, np.floating


class RunningNode:
    """Node number `rank`, named `name`, on a board of `size` nodes.

    Each call lies between `_begin` and `_end`, by which the scheduler knows where the program is.
    """

    def __init__(self, box: Mailbox) -> None:
        self._box, self._board = box, box.carrier.board
        self._begin, self._end = box.scheduler.begin_call, box.scheduler.end_call
        self.rank, self.size = box.rank, len(self._board)
        self.name = self._board.nodes[box.rank].name

    def __repr__(self) -> str:
        return f"<Node {self.name}: rank {self.rank} of {self.size}>"

    def Get_rank(self) -> int:
        return self.rank

    def Get_size(self) -> int:
        return self.size

    @cached_property
    def ports(self) -> dict[int, int]:
        """The neighbour's rank at each port that has a link."""
        return dict(sorted(self._board.neighbours[self.rank]))

    @property
    def now(self) -> float:
        """The emulated time, in seconds."""
        self._begin(self._box)
        return self._end(self._box.now() / NANOSECONDS)

    def work(self, cycles: float | Mapping[str, float]) -> None:
        """Keep the CPU busy for so many cycles, or for a mapping of operations to their counts."""
        self._begin(self._box)
        if isinstance(cycles, _NUMBERS) and 0 <= cycles < MAX_COUNT:
            self._box.work(math.ceil(cycles))
        elif isinstance(cycles, Mapping):
            for name, count in cycles.items():
                if not (isinstance(count, _NUMBERS) and 0 <= count < MAX_COUNT):
                    raise UsageError(f'the count of "{name}" is {count!r}, not a number {_RANGE}')
            self._box.operate(cycles)
        else:
            raise UsageError(
                f"work takes cycles {_RANGE}, or a mapping of operations to counts; not {cycles!r}"
            )
        self._end(None)

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        """Run a plain or numba function, charge its counted cycles, and return its result."""
        counted = counting.cycles(function, *args)
        self._begin(self._box)
        self._box.operate(counted.work)
        return self._end(counted.value)

    def stage(self, name: str) -> AbstractContextManager[None]:
        """Count the block's host time and emulated time as stage `name`."""
        scheduler = self._box.scheduler
        return scheduler.stage(self._box, scheduler.stage_number(name))

    def send(self, obj: Any, dest: int, tag: int = 0) -> None:
        """Send a copy of `obj`. Beyond the 16 words that a link buffers, wait for the receiver."""
        self._begin(self._box)
        # Plain integers in range, the usual case, skip the slower checks.
        if not (type(dest) is type(tag) is int and 0 <= dest < self.size and 0 <= tag <= MAX_TAG):
            dest, tag = self._node(dest, "dest"), _tag(tag)
        self._box.send(obj, dest, tag)
        self._end(None)

    def recv(self, buf: Any = None, source: Any = None, tag: Any = None, status: Any = None) -> Any:
        """Wait for a message; with no `source`, for the first on the emulated clock.

        `status` gets the message's `source` and `tag`.
        """
        self._begin(self._box)
        if isinstance(buf, int):
            raise UsageError(f"recv's first argument is mpi4py's buffer. Write source={buf}")
        if tag is None and type(source) is int and 0 <= source < self.size:
            return self._end(self._box.receive(source, ANY, status))
        return self._end(self._box.receive(*self._wanted(source, tag), status))

    def isend(self, obj: Any, dest: int, tag: int = 0) -> Request:
        """Start to send a copy of `obj` by DMA, and go on."""
        self._begin(self._box)
        return self._end(self._box.start_send(obj, self._node(dest, "dest"), _tag(tag)))

    def irecv(self, buf: Any = None, source: Any = None, tag: Any = None) -> Request:
        """Start to receive by DMA, and go on. The request's `wait` returns the message."""
        self._begin(self._box)
        if isinstance(buf, int) and buf < self.size and source is None:  # else it is a size
            raise UsageError(f"irecv's first argument is mpi4py's buffer. Write source={buf}")
        return self._end(self._box.start_receive(*self._wanted(source, tag)))

    def sendrecv(
        self,
        sendobj: Any,
        dest: int,
        sendtag: int = 0,
        recvbuf: Any = None,
        source: Any = None,
        recvtag: Any = None,
        status: Any = None,
    ) -> Any:
        """Send and receive at the same time, so that a ring of these cannot deadlock."""
        self._begin(self._box)
        dest, sendtag = self._node(dest, "dest"), _tag(sendtag)
        receiving = self._box.start_receive(*self._wanted(source, recvtag))
        self._box.send(sendobj, dest, sendtag)
        return self._end(self._box.wait(receiving, status))

    def barrier(self) -> None:
        """Wait until all nodes have come here."""
        self._begin(self._box)
        Collective(self._box, "barrier").barrier()
        self._end(None)

    def bcast(self, obj: Any = None, root: int = 0) -> Any:
        """The root's `obj`, on every node."""
        self._begin(self._box)
        return self._end(Collective(self._box, "bcast").broadcast(obj, self._node(root)))

    def scatter(self, sendobj: Any = None, root: int = 0) -> Any:
        """This node's item of the root's list."""
        self._begin(self._box)
        return self._end(Collective(self._box, "scatter").scatter(sendobj, self._node(root)))

    def gather(self, sendobj: Any, root: int = 0) -> list[Any] | None:
        """A list of every node's `sendobj` on the root, and None elsewhere."""
        self._begin(self._box)
        return self._end(Collective(self._box, "gather").gather(sendobj, self._node(root)))

    def allgather(self, sendobj: Any) -> list[Any]:
        """A list of every node's `sendobj`, on every node."""
        self._begin(self._box)
        collective = Collective(self._box, "allgather")
        return self._end(collective.broadcast(collective.gather(sendobj, 0), 0))

    def alltoall(self, sendobj: Any) -> list[Any]:
        """Item k of each node's list goes to node k."""
        self._begin(self._box)
        return self._end(Collective(self._box, "alltoall").all_to_all(sendobj))

    def reduce(self, sendobj: Any, op: Any = operator.add, root: int = 0) -> Any:
        """All `sendobj`, combined by `op` in order of rank, on the root; None elsewhere."""
        self._begin(self._box)
        return self._end(Collective(self._box, "reduce").reduce(sendobj, op, self._node(root)))

    def allreduce(self, sendobj: Any, op: Any = operator.add) -> Any:
        """As `reduce`, but on every node."""
        self._begin(self._box)
        collective = Collective(self._box, "allreduce")
        return self._end(collective.broadcast(collective.reduce(sendobj, op, 0), 0))

    def _wanted(self, source: Any, tag: Any) -> tuple[int, int]:
        """A receive's source and tag. Each MPI library has its own numbers for "any"."""
        mpi = sys.modules.get("mpi4py.MPI")
        any_source = source is None or (mpi and source is mpi.ANY_SOURCE)
        any_tag = tag is None or (mpi and tag is mpi.ANY_TAG)
        return ANY if any_source else self._node(source, "source"), ANY if any_tag else _tag(tag)

    def _node(self, number: Any, role: str = "root") -> int:
        if hasattr(number, "__index__") and 0 <= (rank := operator.index(number)) < self.size:
            return rank
        board = self._board.name
        raise UsageError(f"{role} is {number!r}, but board {board} has ranks 0 to {self.size - 1}")


def _tag(tag: Any) -> int:
    if hasattr(tag, "__index__") and 0 <= (number := operator.index(tag)) <= MAX_TAG:
        return number
    raise UsageError(f"a tag is a whole number from 0 to {MAX_TAG}, not {tag!r}")
