"""The arrays that the replay's kernels share. Times are nanoseconds from the batch's start.

A *task* is one thing that a job does: a feed, some work, or a message with all its hops. A
*resource* does one *piece* of a task at a time. `Resources` says how they are numbered.
"""

import mmap
from typing import Any, NamedTuple

import numpy as np

from c40face.topology.board.circuit import Circuit

# numba compiles a function anew for each plain integer that it is given, but once for these.
NONE: Any = np.int64(-1)  # no task, piece, lane or link
UNLISTED = -2  # in a `next` field: on no list at present


def record(floats: str, integers: str = "", size: str = "i4") -> np.dtype:
    """The type of a row with these fields, each list of names parted by spaces."""
    fields = [(name, "f8") for name in floats.split()] + [(name, size) for name in integers.split()]
    return np.dtype(fields, align=True)


def pair_table(rows: int, columns: int) -> np.ndarray:
    """int32 zeros for pairs of nodes, of which few are ever set.

    numpy would ask for huge pages, and the system would then clear the whole square.
    """
    memory = mmap.mmap(-1, 4 * rows * columns, mmap.MAP_PRIVATE)
    return np.frombuffer(memory, np.int32).reshape(rows, columns)


# amount: cycles or words; for a mark, its time. kind: FEED, WORK, SEND or MARK; WORK of no cycles
# only joins other tasks. node: where it is now. goal: a message's last node, or a mark's number.
# It starts after `waits` signals: one from the task `after`, whose followers are chained by `first`
# and `sibling`, and one from each task whose `join` it is. next, right: its place in a queue.
# landed: whether a message has crossed a link yet.
TASK = record("amount", "kind stage node goal next job first join waits sibling after right landed")

# A piece starts at the instant at which the piece `cause` ends. It may outlast its task.
_NARROW = [("stage", "i2"), ("is_start_up", "i2")]
PIECE = np.dtype([("end", "f8"), ("task", "i4"), ("resource", "i4"), ("cause", "i4"), *_NARROW])

# pace: time for a cycle or, on the interface, a word. startup, receive: cycles.
# busy: time so far. words: carried so far. piece, task: now in hand, due at `end`.
# head, tail: the queue of messages. heap: work or feeds that are ready; `waker` let them start.
# link, far: a lane's link and the node that it leads to. twin: another lane to the same node.
RESOURCE = record(
    "end pace startup receive busy words",
    "piece task head tail heap waker next link far twin",
    "i8",
)

# alone, shared: words per nanosecond each way, with traffic one way and both. cap: whichever holds
# now, for `flows` busy lanes. rate: what the DMA ceilings leave of it. backlog: words queued.
LINK = record("alone shared cap rate backlog busy", "near far lane flows next")

# ceiling: words per nanosecond for all of a node's links. level: the most that any one flow gets.
# safe: how many busy links can never reach the ceiling. start, stop: its rows of `wires`.
DMA = record("ceiling level", "busy safe start stop next")
WIRE = record("", "link far", "i8")

# words: over links, once a hop. fed: through the interface. starting: start-ups' critical time.
STAGE = record("cycles words fed starting")
# entered: when a stream let it onto the board. left: its tasks that have not ended, in a stream.
JOB = record("arrived entered answered", "fed left")

# cause: the piece that has just ended. woken, touched: the heads of the lists of resources that may
# start work and of links whose traffic has changed. instant, unreleased: where the event
# loop goes on after a pause.
CURSOR = record("now", "pieces cause woken touched instant unreleased", "i8")


class Resources:
    """The CPUs, numbered as their nodes; the I/O interface; a *lane* each way of a link."""

    def __init__(self, board: Circuit) -> None:
        self.cpus, self.interface = slice(len(board)), len(board)
        self.lanes = slice(len(board) + 1, len(board) + 1 + 2 * len(board.links))
        self._board = board

    def names(self) -> list[str]:
        ends = map(self._board.ends, self._board.links)
        lanes = [name for near, far in ends for name in (f"{near} → {far}", f"{far} → {near}")]
        return [*(node.name for node in self._board.nodes), "I/O interface", *lanes]


class State(NamedTuple):
    """All that one replay reads and writes."""

    cursor: Any  # (1,) CURSOR
    tasks: Any  # TASK
    pieces: Any  # PIECE, in order of start
    jobs: Any  # JOB
    stages: Any  # STAGE
    resources: Any  # RESOURCE
    links: Any  # LINK
    dma: Any  # DMA, by node
    wires: Any  # WIRE
    agenda: Any  # int64, a tournament tree over the resources
    toward: Any  # [goal, node]: the next node
    lanes: Any  # [node, neighbour]: the first lane between them
