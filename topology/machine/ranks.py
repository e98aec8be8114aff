"""The processes of a run, the messages between them, and failing together.

`links` carries the board's data, as typed buffers, and only between ranks whose nodes share a link.
`housekeeping` carries logs, files and control. A message's tag is a digest of the sender's calls so
far, so a rank never takes one that was meant for another call.
"""

import atexit
import copy
import os
import pickle
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from typing import Any, TypeVar, cast

import numpy as np

from c40face.errors import C40FaceError, UsageError
from c40face.topology.machine.calls import disagreement
from c40face.topology.machine.launcher import started, world
from c40face.topology.machine.watch import ASTRAY, ENDED, FAILED, WAITING, Notice, Watch, patiently

Value = TypeVar("Value")

PIECE_BYTES = 2**30  # MPI counts in 32 bits, so a larger buffer travels in pieces
APART = 2**16  # bytes, from which an array is sent as it lies
FEW = 4  # ranks, which are quicker to tell each other than to go through the first
LONG_WAIT = 1.0  # seconds, after which a rank asks whether it is in the right call
_STARTING = threading.Lock()


class RankError(C40FaceError):
    """Something unforeseen went wrong on another rank."""


class _Alarm(BaseException):
    """Unwinds a rank that has learnt of another's failure."""


@dataclass
class _State:
    """What a process has under way, whichever view of the ranks it goes through."""

    sent: Counter[tuple[str, int]] = field(default_factory=Counter)
    received: Counter[tuple[str, int]] = field(default_factory=Counter)
    requests: list[Any] = field(default_factory=list)
    chores: Iterator[None] | None = None
    waited: float = 0.0
    polled: float = 0.0
    inside: bool = False
    led: bool = False
    settled: BaseException | None = None  # the latest error that all ranks know of
    answering: list[int] | None = None  # after a failure of which some rank took no note


class Ranks:
    """The processes that carry a board. `communicator` is mpi4py's, or None for this one alone.

    Several ranks serve one `thread` only, by default the one that makes them: the calls of two
    threads would come in another order on each rank.
    """

    def __init__(self, communicator: Any = None, thread: threading.Thread | None = None) -> None:
        self._thread = thread or threading.current_thread()
        self.size: int = communicator.size if communicator else 1
        self.rank: int = communicator.rank if communicator else 0
        self._everyone = self.size
        self._state = _State()
        names = ("links", "housekeeping") if self.size > 1 else ()
        self.communicators = {name: communicator.Dup() for name in names}
        if names:
            from mpi4py import MPI

            self._watch, self._status = Watch(communicator.Dup()), MPI.Status()
            largest_tag = cast(int, MPI.COMM_WORLD.Get_attr(MPI.TAG_UB))
            self._digests = largest_tag // 2 - 1  # that fit a tag

    @staticmethod
    def world() -> "Ranks":
        """All the processes that the launcher started. Several serve the main thread only."""
        with _STARTING:
            return _world()

    def first(self, count: int) -> "Ranks":
        """The first `count` ranks, for a board that needs no more. The rest sit it out."""
        view = copy.copy(self)
        view.size = min(count, self.size)
        return view

    @property
    def waited(self) -> float:
        """The seconds that this process has spent waiting for others."""
        return self._state.waited

    @property
    def polled(self) -> float:
        """The CPU seconds that this process has spent on that."""
        return self._state.polled

    @property
    def failures(self) -> int:
        """How many errors have stopped all ranks so far."""
        return self._watch.failures if self.communicators else 0

    @property
    def is_led(self) -> bool:
        """Whether only the first rank is running the program, and the others follow it."""
        return self._state.led

    @property
    def speaks(self) -> bool:
        """Whether this is the one rank that prints: the first of those that still answer."""
        return self.rank == min(self._state.answering or [0])

    @property
    def stuck(self) -> bool:
        """Whether some rank took no note of a failure, so that MPI cannot end in good order."""
        return self._state.answering is not None

    def note(self, call: str) -> None:
        """Note a call that all these ranks must make, in words that must agree too."""
        if self.size > 1:
            self._require_own_thread()
            self._watch.calls[self.size].note(call)

    def meanwhile(self, chores: Iterator[None]) -> Iterator[None]:
        """Take short steps of `chores` in place of waiting. The caller must take the rest."""
        self._state.chores = chores if self.size > 1 else None
        return chores

    def exchange(
        self,
        channel: str,
        outgoing: Mapping[int, np.ndarray],
        sources: Iterable[int],
        *,
        in_step: bool = True,
    ) -> list[np.ndarray]:
        """Send each rank in `outgoing` its array of bytes, and receive one from each source.

        If they are `in_step`, both ends must have noted the same calls.
        """
        self._require_own_thread()
        state, last = self._state, 0  # the tag of a buffer's last piece; the others' is one more
        if in_step and self.size > 1:
            last = 2 + 2 * (self._watch.calls[self.size][-1].digest % self._digests)
        for rank, buffer in outgoing.items():
            for start in range(0, max(len(buffer), 1), PIECE_BYTES):
                tag = last + (start + PIECE_BYTES < len(buffer))
                piece = buffer[start : start + PIECE_BYTES]
                state.requests.append(self.communicators[channel].Isend(piece, rank, tag))
                state.sent[channel, rank] += 1
        received = []
        for rank in sources:
            pieces, tag = [], last + 1
            while tag == last + 1:
                piece, tag = self._receive(channel, rank)
                pieces.append(piece)
            if tag != last:
                raise self._settle(ASTRAY)
            received.append(pieces[0] if len(pieces) == 1 else np.concatenate(pieces))
        self._wait(self._all_sent, outgoing)
        return received

    def deal(self, values: Sequence[Value], root: int = 0) -> Value:
        """Housekeeping: each rank gets its own of the `values` of rank `root`."""
        if self.rank != root:
            return pickle.loads(self.exchange("housekeeping", {}, [root])[0].data)
        self.exchange("housekeeping", {r: _pickled(values[r]) for r in self._others()}, [])
        return values[root]

    def share(self, value: Value, root: int = 0) -> Value:
        """Housekeeping: every rank gets the `value` of rank `root`."""
        return self.deal([value] * self.size, root) if self.size > 1 else value

    def collect(self, value: Value, root: int = 0) -> list[Value]:
        """Housekeeping: rank `root` gets every rank's `value`, and the others an empty list."""
        if self.rank != root:
            for buffer in _in_pieces(value):
                self.exchange("housekeeping", {root: buffer}, [])
            return []
        values = []
        for rank in self._others():
            buffers = (self.exchange("housekeeping", {}, [rank])[0].data for _ in count())
            values.append(pickle.loads(next(buffers), buffers=buffers))
        return [*values[:root], value, *values[root:]]

    def any(self, flag: bool) -> bool:
        """Housekeeping: whether `flag` is set on any rank."""
        if self.size > FEW:
            return self.share(any(self.collect(bool(flag))))
        others, mine = self._others(), np.ones(1 if flag else 0, np.uint8)
        theirs = self.exchange("housekeeping", dict.fromkeys(others, mine), others)
        return bool(flag) or any(map(len, theirs))

    @contextmanager
    def together(self, *, led: bool = False, name: str = "a block") -> Iterator[None]:
        """An exception that leaves this block on one rank leaves it on all; MPI stays usable."""
        self._require_own_thread()
        state = self._state
        if self._everyone == 1 or state.inside:
            before, state.led = state.led, state.led or led
            try:
                yield
            finally:
                state.led = before
            return
        state.inside, state.led = True, led
        self._watch.blocks += 1
        try:
            self.note(name)
            yield
            self.note(f"the end of {name}")
            self.any(False)
        except BaseException as error:
            first = error if error is state.settled else self._settle(FAILED, error)
            if first is error:
                raise
            raise first from None
        finally:
            state.inside, state.led, state.chores = False, False, None

    def _require_own_thread(self) -> None:
        if self._everyone > 1 and threading.current_thread() is not self._thread:
            raise UsageError(
                f"on {self._everyone} ranks, only the thread {self._thread.name} can call c40face, "
                "since every rank must make the same calls in the same order. Call it from that "
                "thread, or run without mpirun"
            )

    def _others(self) -> list[int]:
        return [rank for rank in range(self.size) if rank != self.rank]

    def _receive(self, channel: str, rank: int) -> tuple[np.ndarray, int]:
        communicator, status = self.communicators[channel], self._status
        self._wait(lambda: communicator.Iprobe(rank, status=status), [rank])
        piece = np.empty(status.count, np.uint8)
        communicator.Recv(piece, rank, status.tag)
        self._state.received[channel, rank] += 1
        return piece, status.tag

    def _all_sent(self) -> bool:
        requests = self._state.requests
        if requests and requests[0].Testall(requests):
            requests.clear()
        return not requests

    def _wait(self, done: Callable[[], bool], awaited: Iterable[int]) -> None:
        state = self._state

        def is_free() -> bool:
            """A message that is still going out would hold up its receiver during a chore."""
            return state.chores is not None and self._all_sent()

        while not done():
            if not is_free():
                self._poll(lambda: done() or is_free(), awaited)
            elif state.chores and not done():
                try:
                    next(state.chores)
                except StopIteration:
                    state.chores = None

    def _poll(self, done: Callable[[], bool], awaited: Iterable[int]) -> None:
        """Poll, since a blocked MPI call hears no alarm and holds a core that a rank may need."""
        start, used = time.perf_counter(), time.thread_time()
        now = start
        while not done():
            now = time.perf_counter()
            if now - start < 0.02:
                os.sched_yield()
            elif self._state.inside and self._watch.has_failed():
                raise _Alarm
            elif self._watch.is_astray():
                raise self._settle(ASTRAY)
            elif awaited and now - start > LONG_WAIT:
                self._watch.tell(awaited, self._watch.notice(WAITING))
                awaited = ()
            else:
                time.sleep(2e-4)
        self._state.waited += now - start
        self._state.polled += time.thread_time() - used

    def _settle(self, kind: int, error: BaseException | None = None) -> BaseException:
        """Tell every rank of a failure, and hear from each. Returns the error to raise."""
        state, own = self._state, self._watch.notice(kind, _portable(error, self.rank))
        state.chores = None
        for rank in set(range(self._everyone)) - {self.rank}:
            sent = {channel: state.sent[channel, rank] for channel in self.communicators}
            self._watch.tell([rank], own._replace(sent=sent))
        notices = self._watch.close_failure(own)
        answering = [rank for rank, notice in notices.items() if notice.kind != ENDED]
        if len(answering) < self._everyone or not patiently(lambda: self._cleared(notices)):
            state.answering = answering

        culprit = min((rank for rank in notices if notices[rank].error), default=None)
        first = error if culprit == self.rank else notices.get(culprit, own).error  # type: ignore[arg-type]
        calls = {rank: n.calls[self.size] for rank, n in notices.items() if self.size in n.calls}
        if not first and any(notice.kind == ASTRAY for notice in notices.values()):
            first = disagreement(calls)
        state.settled = first or RankError("another rank failed")
        return state.settled

    def _cleared(self, notices: Mapping[int, Notice]) -> bool:
        """Take what the `notices` say was sent off the wire. Returns whether all has arrived."""
        state, cleared = self._state, True
        for rank, notice in notices.items():
            for channel, sent in notice.sent.items():
                wire = self.communicators[channel]
                while state.received[channel, rank] < sent and wire.Iprobe(rank):
                    self._receive(channel, rank)
                cleared &= state.received[channel, rank] == sent
        return self._all_sent() and cleared

    def _take_leave(self) -> None:
        if (mpi := started()) and not mpi.Is_finalized():
            self._watch.calls[self.size].note("the end of the program")
            self._watch.take_leave(self._others())


@cache
def _world() -> Ranks:
    ranks = Ranks(world(), threading.main_thread())
    if ranks.size > 1:
        atexit.register(ranks._take_leave)
    return ranks


def _portable(error: BaseException | None, rank: int) -> BaseException | None:
    """What the other ranks should raise for this rank's `error`."""
    if error is None or isinstance(error, _Alarm):
        return None
    if isinstance(error, C40FaceError | KeyboardInterrupt):
        return error
    return RankError(f"rank {rank} failed: {type(error).__name__}: {error}")


def _pickled(value: object, is_included: Callable[[Any], bool] | None = None) -> np.ndarray:
    return np.frombuffer(pickle.dumps(value, 5, buffer_callback=is_included), np.uint8)


def _in_pieces(value: object) -> list[np.ndarray]:
    """A pickle, and then the large arrays that it leaves out, so that neither end copies them."""
    apart = []

    def is_included(data: pickle.PickleBuffer) -> bool:
        if is_large := data.raw().nbytes >= APART:
            apart.append(np.frombuffer(data.raw(), np.uint8))
        return not is_large

    return [_pickled(value, is_included), *apart]
