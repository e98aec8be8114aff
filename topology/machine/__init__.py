"""The emulated machine, as a program sees it.

Every rank runs the same program and makes the same calls in the same order, each with the rows of
its own nodes, which may be none. The calls move the data and log what the board would have done.
"""

import ctypes
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from c40face.errors import UsageError
from c40face.kernels.work import Counts, Work, loop
from c40face.topology.board import Board
from c40face.topology.catalogue import default_board, load_board
from c40face.topology.clock import log
from c40face.topology.clock.log import Kind
from c40face.topology.machine import arguments
from c40face.topology.machine.choice import checked_rate
from c40face.topology.machine.combining import ADDING, Sums, require_any_order, up_the_trees
from c40face.topology.machine.ranks import Ranks
from c40face.topology.machine.relay import Relay
from c40face.topology.rows import Rows
from c40face.topology.sharing import require_room

if TYPE_CHECKING:
    from c40face.topology.timing import Timing

_TRANSFERS = (Kind.SEND, Kind.BROADCAST)


@cache
def _reuse_memory() -> None:
    """Have glibc keep a batch's buffers for the next. Faulting them in again is slow."""
    set_option = getattr(ctypes.CDLL(None), "mallopt", lambda option, value: None)
    set_option(-3, 32 << 20)  # M_MMAP_THRESHOLD, at its highest
    set_option(-1, 256 << 20)  # M_TRIM_THRESHOLD


class Machine:
    """A board, carried by the ranks of this run.

    `board` is a `Board`, a topology file, a preset's name or a shape such as "mesh:4x4"; by default
    there is a node per rank. In a `with` block, an exception on one rank is raised on all.

    `nodes` lists the nodes that this rank carries, and `is_host` says whether the I/O node, which
    has the number `host`, is one. A call takes a node by its number or its name.
    """

    def __init__(self, board: Board | str | Path | None = None, ranks: Ranks | None = None) -> None:
        # These bring numba in, which a command that only starts MPI has no time for.
        from c40face.topology.machine.stopwatch import Stopwatch
        from c40face.topology.machine.timekeeper import Timekeeper

        self.ranks = ranks or Ranks.world()
        self.is_host = self.ranks.rank == 0
        self.stopwatch = Stopwatch(self.ranks)
        self._stages: dict[str, int] = {}
        self._groups: dict[bytes, int] = {}  # the batch's sets of receivers
        self._records: list[np.ndarray] = []
        self._step = 0
        self._turn = threading.RLock()  # threads that share a machine run their batches in turn
        _reuse_memory()
        with self.ranks.together(name="Machine(...)"), self.stage("other"):
            if self.is_host:
                board = default_board(self.ranks.size) if board is None else load_board(board)
            shared: Any = self.ranks.share(board)
            self.board: Board = shared
            self._relay = Relay(self.board, self.ranks)
        self.host = self.board.host
        self.carries = self._relay.rank_of == self.ranks.rank
        self.nodes = np.flatnonzero(self.carries)
        self._time = Timekeeper(self.board, self.ranks)
        self._peak_words = np.zeros(len(self.board), np.int64)

    def __enter__(self) -> "Machine":
        self._block = self.ranks.together(name="`with machine`")
        self._block.__enter__()
        return self

    def __exit__(self, *failure: Any) -> bool | None:
        return self._block.__exit__(*failure)

    def stage(self, name: str) -> AbstractContextManager[None]:
        """Count what the block does, on the host and on the board, as stage `name`."""
        self._stages.setdefault(name, len(self._stages))
        return self.stopwatch.stage(name)

    @contextmanager
    def batch(self, *, setup: bool = False, breaks: Sequence[int] = ()) -> Iterator[None]:
        """Run some jobs, numbered from 0, side by side; then put them on the emulated clock.

        A batch starts when the last has ended. A `setup` batch, such as loading a gallery, counts
        toward the total time but not toward latency or throughput. `breaks` lists, in order, jobs
        at which the board starts a new batch, though the host runs them all together.
        """
        with self._turn:
            yield from self._batch(setup, breaks)

    def _batch(self, setup: bool, breaks: Sequence[int]) -> Iterator[None]:
        if self._records:
            raise UsageError("a batch cannot start inside another")
        self.ranks.note("batch(setup=True)" if setup else "batch()")
        self._records, self._step, self._groups = [np.empty((0, log.COLUMNS), np.int64)], 0, {}
        try:
            with self.stage(self.stopwatch.current):
                yield
        finally:
            logged, self._records = self._records, []
        self.ranks.note("the end of the batch")
        with self.stage("emulate"):
            groups = np.frombuffer(b"".join(self._groups), bool).reshape(-1, len(self.board))
            logs = log.parted(logged, breaks)
            self._time.add(logs, list(self._stages), np.where(groups, 0, -1), setup)

    def arrive(self, rate: float | str, at_once: int = 64) -> None:
        """From now on the jobs of all batches but set-up arrive one by one, at `rate` a second.

        The board no longer drains between batches. It takes in at most so many jobs `at_once`.
        """
        from c40face.topology.clock.stream import IDLE, Arrivals

        self.ranks.note(f"arrive({rate}, {at_once})")
        each_second = checked_rate(rate) or 0.0
        self._time.catch_up()
        self._time.clock.arrive(Arrivals(each_second, max(at_once, 1), *self._time.numbers([IDLE])))

    def numbers(self, nodes: ArrayLike) -> np.ndarray:
        """The numbers of nodes that are given by number or by name."""
        return arguments.numbers(self.board, nodes)

    def feed(
        self, data: np.ndarray, job: ArrayLike | None = None, *, words: int | None = None
    ) -> Rows:
        """Bring `data` into the I/O node, by default a job per row. Other ranks' is ignored."""
        self._begin("feed")
        data = np.asarray(data)[: None if self.is_host else 0]
        index = np.arange(len(data))
        jobs = index if job is None or not self.is_host else job
        rows = Rows.of(data, job=jobs, node=self.host, key=index)
        self._log(Kind.FEED, rows.job, rows.node, 0, rows.row_words if words is None else words)
        return rows

    def work(
        self, job: ArrayLike, node: ArrayLike, counts: Counts, pieces: Sequence[float] = (1,)
    ) -> None:
        """Log that each `node` did `counts` of the processor's operations for its `job`.

        `counts` may also be what `c40face.cycles` returned. The arguments broadcast. A CPU passes
        no message on during a piece of work, so long work can be cut into `pieces`: shares of it,
        which add up to 1.
        """
        self._begin("work")
        nodes, whole = self.numbers(node), Work.of(counts)
        cycles = {
            share: self.board.cycles(nodes, whole if share == 1 else share * whole)
            for share in set(pieces)
        }
        for share in pieces:
            self._log(Kind.WORK, job, nodes, 0, *cycles[share])

    def compute(self, rows: Rows, data: np.ndarray, counts: Counts) -> Rows:
        """Log the work that turned each of `rows` into its row of `data`, and give the new rows."""
        self.work(arguments.rows("compute", rows).job, rows.node, counts)
        return arguments.rows("compute", Rows(rows.job, rows.node, rows.key, data))

    def mark(self, job: ArrayLike, node: ArrayLike, number: ArrayLike) -> None:
        """Note the emulated time at which `node` gets this far with `job`, under `number`."""
        self._begin("mark")
        self._log(Kind.MARK, job, self.numbers(node), number, 0)

    def send(
        self, rows: Rows, to: ArrayLike, *, words: int | None = None, from_host: bool = False
    ) -> Rows:
        """Move each row to node `to`. Returns the rows that this rank's nodes get, in no order.

        Rows of one job between the same two nodes make one message. `words` is a row's size on the
        board, if it is not its size here. If all rows come `from_host`, saying so spares
        the ranks some messages.
        """
        size = self._begin_transfer("send", rows, words, from_host=from_host)
        return self._relay.deliver(self._sent(rows, to, size), from_host)

    def gather(self, rows: Rows, *, words: int | None = None) -> Rows:
        """Send all rows to the I/O node. They arrive in order of job and key."""
        sent = self._sent(rows, self.host, self._begin_transfer("gather", rows, words))
        return self._relay.gather(sent).sorted()

    def broadcast(
        self,
        rows: Rows,
        to: ArrayLike | None = None,
        *,
        words: int | None = None,
        from_host: bool = False,
    ) -> Rows:
        """Give each row to all the nodes `to`, by default the whole board.

        `to` may instead be a table, with a list of nodes for each job. A rank that carries any of a
        row's receivers gets one copy of it, in order of job and key; `node` is its origin.
        """
        receivers, named = arguments.receivers(self.board, to)
        size = self._begin_transfer("broadcast", rows, words, named, from_host)
        if np.ndim(to) == 2 and rows.job.max(initial=-1) >= len(receivers):  # type: ignore[arg-type]
            raise UsageError(f"broadcast was given no receivers for job {rows.job.max()}")
        groups = [self._groups.setdefault(r.tobytes(), len(self._groups)) for r in receivers]
        self._log(Kind.BROADCAST, rows.job, rows.node, np.take(groups, rows.job, mode="clip"), size)
        return self._relay.spread(rows, receivers, from_host)

    def reduce(
        self, rows: Rows, leaders: ArrayLike | None = None, operation: np.ufunc = np.add
    ) -> Rows:
        """Combine the rows of equal job and key on their way to the I/O node.

        With `leaders`, node n's rows go to node `leaders[n]` instead; -1 takes no part. Returns
        the combined rows of this rank's nodes, in order of job and key.
        """
        leader_of, named = arguments.leaders(self.board, leaders)
        name = getattr(operation, "__name__", operation)
        size = self._begin_transfer("reduce", rows, None, f" by {name}{named}")
        require_any_order(operation, rows.data.dtype)

        def charge(sums: Sums | None) -> None:
            if not sums:
                self._step += 2  # as on the ranks that log the two below
                return
            busy, sent = sums.additions > 0, sums.parent != sums.node
            cycles = self.board.cycles(sums.node[busy], sums.additions[busy] * loop(size, ADDING))
            self._log(Kind.WORK, sums.job[busy], sums.node[busy], 0, *cycles)
            self._log(Kind.SEND, *(a[sent] for a in (*sums[:3], sums.rows * size)))

        return up_the_trees(rows, leader_of, operation, self.board.routes, self._relay, charge)

    def anywhere(self, flag: bool, job: int = 0) -> bool:
        """Whether `flag` holds for the nodes of any rank, so that all go on or stop together.

        In a batch, a word from every node is combined on the I/O node and broadcast, for `job`.
        """
        self.ranks.note("anywhere")
        if not self._records:
            return self.ranks.any(flag)
        flags = Rows.of(np.full(len(self.nodes), bool(flag), np.int32), job=job, node=self.nodes)
        return bool(self.broadcast(self.reduce(flags, operation=np.maximum)).data.any())

    def hold(self, words: ArrayLike) -> None:
        """Declare the words of memory that each node holds at once, for the report."""
        held = arguments.for_each_node(self.board, words, "the words of hold")
        require_room(self.board, held)
        np.maximum(self._peak_words, held, out=self._peak_words, casting="unsafe")

    def timing(self) -> "Timing":
        """The host and emulated time of all batches so far, on every rank."""
        from c40face.topology.timing import Timing
        from c40face.topology.timing.host import HostTimes

        self.ranks.note("timing")
        with self.stage("emulate"):
            self._time.catch_up()
        watch, keeper = self.stopwatch, self._time
        times = HostTimes.here(watch.seconds, watch.waited, watch.cpu_seconds)
        timing: Any = None
        if found := self.ranks.collect((times, list(self._stages), self._peak_words), keeper.main):
            ranks, stages, peaks = zip(*found, strict=True)
            keeper.numbers([name for theirs in stages for name in theirs])
            timing = Timing.of(keeper.clock, list(keeper.stages), ranks, np.max(peaks, axis=0))
        return self.ranks.share(timing, keeper.main)

    def _begin(self, call: str) -> None:
        if not self._records:
            raise UsageError("work and transfers belong inside `with machine.batch():`")
        self.ranks.note(call)

    def _begin_transfer(
        self, call: str, rows: Rows, words: int | None, detail: str = "", from_host: bool = False
    ) -> int:
        """Check and note a call that moves `rows`. Returns the words that each is charged."""
        data = arguments.rows(call, rows).data
        kind = arguments.row_type(data.dtype, data.shape[1:])
        detail += f", words={words}" if isinstance(words, Integral) else ""
        detail += ", from_host=True" if from_host else ""
        self._begin(f"{call} of {kind}{detail}")
        if from_host and (rows.node != self.host).any():
            raise UsageError(f"{call} was told that all rows are on the I/O node, and some are not")
        self._require_own(call, self.numbers(rows.node))
        return rows.row_words if words is None else words

    def _require_own(self, call: str, nodes: np.ndarray) -> None:
        if self.ranks.size > 1 and not (carried := self.carries[nodes]).all():
            raise arguments.not_carried(call, self.board, nodes[~carried][0], self.ranks.rank)

    def _sent(self, rows: Rows, to: ArrayLike, words: int) -> Rows:
        """Log the rows' messages, and label them with the nodes that they go to."""
        moved = Rows.of(rows.data, job=rows.job, node=self.numbers(to), key=rows.key)
        away = np.flatnonzero(moved.node != rows.node)
        self._log(Kind.SEND, rows.job[away], rows.node[away], moved.node[away], words)
        return moved

    def _log(self, kind: Kind, *fields: ArrayLike) -> None:
        self._step += 1
        shape = np.broadcast(*fields).shape
        if 0 in shape or (kind in _TRANSFERS and len(self.board) == 1):
            return
        records = np.zeros((*shape, log.COLUMNS), np.int64)
        records[..., log.STEP], records[..., log.KIND] = self._step, kind
        records[..., log.STAGE] = self._stages[self.stopwatch.current]
        columns = (log.JOB, *range(log.NODE, log.COLUMNS))
        for column, values in zip(columns, fields, strict=False):
            records[..., column] = values
        if records.min() < 0:  # the replay indexes by these, unchecked
            raise UsageError("jobs, nodes, marks, counts and sizes cannot be negative")
        if kind not in _TRANSFERS:
            self._require_own(kind.name.lower(), records[..., log.NODE])
        self._records.append(records.reshape(-1, log.COLUMNS))
