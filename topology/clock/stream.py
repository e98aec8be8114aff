"""Probes that arrive at a steady rate: one replay that goes on from batch to batch.

The event loop stops at the instant at which it needs a probe that is not logged yet, and later goes
on from just that point. So what it finds does not depend on how the log was cut into batches.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from c40face.kernels.jit import inlined, kernel
from c40face.topology.clock.events import release_first, settle, step
from c40face.topology.clock.excerpt import Excerpt
from c40face.topology.clock.playing import FIRST_PIECES, grow
from c40face.topology.clock.queues import NEVER, key_of
from c40face.topology.clock.records import NONE, TASK, State, record
from c40face.topology.clock.replay import NANOSECONDS, Replay, Replayed
from c40face.topology.clock.tasks import FEED, ROOT
from c40face.topology.clock.threads import FULL, STARVED, STILL

IDLE = "idle"  # the stage in which the board waits for the next probe

# period: from one arrival to the next. known, admitted: how many probes are logged, and let in.
_GATE = record("period", "window known admitted", "i8")
_TASK_FIELDS = ("next", "first", "join", "sibling", "right")  # that hold the index of a task
_RESOURCE_FIELDS = ("task", "head", "tail", "heap")


class Arrivals(NamedTuple):
    """A probe comes every 1 / `rate` seconds. It waits outside until the one `window` places before
    it has been answered. `idle` is the number of the stage `IDLE`.
    """

    rate: float
    window: int
    idle: int


class Stream:
    """Probes on a `replay`. `answered` has arrays of `JOB` for those that `drain` has seen out."""

    def __init__(self, replay: Replay, arrivals: Arrivals, keep_all: bool = False) -> None:
        self.replay, self.arrivals, self._keep_all = replay, arrivals, keep_all
        self.answered: list[np.ndarray] = []
        self._state: Any = None

    def add(self, records: np.ndarray, groups: np.ndarray) -> tuple[int, int]:
        """Go on with a batch's log. Returns its number of jobs, and at most of pieces."""
        graph = self.replay.graph(records, groups)
        self.replay.widen(self.arrivals.idle + 1)
        if self._state is None:
            self._begin(graph.pieces + graph.jobs if self._keep_all else FIRST_PIECES)
        old, new, known = self._unanswered(), graph.tasks, int(self._gate["known"][0])
        left = np.bincount(new["job"][1:], minlength=graph.jobs)
        new["job"] += known
        _move(new, _TASK_FIELDS, len(old) - 1)
        state = self._state = self._state._replace(
            tasks=np.concatenate([old, new[1:]]), stages=self.replay.stages
        )
        state.cursor["unreleased"] = new["first"][ROOT]
        grow(state.jobs, known + graph.jobs)
        state.jobs["left"][known : known + graph.jobs] = left
        self._gate["known"] += graph.jobs
        self._advance(is_last=False)
        return graph.jobs, graph.pieces

    def drain(self) -> Replayed | None:
        """Let the board finish, and add to the replay's totals. Later probes start a new stream."""
        if self._state is None:
            return None
        self._advance(is_last=True)
        jobs = self._state.jobs[: self._gate["known"][0]]
        jobs["arrived"] = np.arange(len(jobs)) * self._gate["period"]
        batch, self._state = self.replay.end(self._state._replace(jobs=jobs)), None
        self.answered.append(jobs)
        return batch

    def _begin(self, most: int) -> None:
        root, self._gate, self._most = np.zeros(1, TASK), np.zeros(1, _GATE), most
        root["kind"], root["stage"], root["first"], root["join"] = (
            FEED,
            self.arrivals.idle,
            NONE,
            NONE,
        )
        self._gate["period"] = NANOSECONDS / self.arrivals.rate
        self._gate["window"] = self.arrivals.window
        self._state = self.replay.begin(root, 0, most)

    def _unanswered(self) -> np.ndarray:
        """The root, and the tasks of the probes that may still be on the board, moved up to it."""
        tasks, gate = self._state.tasks, self._gate[0]
        recent = self._state.jobs["left"][max(gate["known"] - gate["window"], 0) : gate["known"]]
        oldest = gate["known"] - len(recent) + np.append(recent, 1).nonzero()[0][0]
        gone = int(np.searchsorted(tasks["job"][1:], oldest))
        tasks[gone], tasks = tasks[ROOT], tasks[gone:]
        _move(tasks, _TASK_FIELDS, -gone)
        _move(self._state.resources, _RESOURCE_FIELDS, -gone)
        return tasks

    def _advance(self, is_last: bool) -> None:
        while _flow(self._state, self._gate, self._most, is_last) == FULL:
            self._most = self.replay.make_room(self._state, self._most)


@dataclass(frozen=True, eq=False)
class FirstArrivals(Excerpt):
    """An excerpt whose timeline shows the probes as they arrive."""

    arrivals: Arrivals

    def batch(self) -> Replayed:
        stream = Stream(Replay(self.board), self.arrivals, keep_all=True)
        stream.add(self.records, self.groups)
        batch = stream.drain()
        assert batch
        return batch


def _move(rows: np.ndarray, fields: tuple[str, ...], places: int) -> None:
    for field in fields if places else ():
        rows[field] += places * (rows[field] > ROOT)


@kernel
def _flow(state: State, gate: Any, most: int, is_last: bool) -> int:
    """Run until the next probe is needed or, if there is none to come, to the end.

    It also stops after `most` pieces. Returns why it stopped.
    """
    return _run(state, gate[0], most, is_last)


@inlined
def _run(state: State, gate: Any, most: int, is_last: bool) -> int:
    cursor, agenda, jobs = state.cursor[0], state.agenda, state.jobs
    mask = (len(agenda) >> 1) - 1
    while cursor.pieces <= most:
        if cursor.unreleased != NONE and state.tasks[cursor.unreleased].job < gate.admitted:
            release_first(state)
            continue
        if agenda[1] <= cursor.instant:
            step(state)
            continue
        has_room = gate.admitted < gate.window or jobs[gate.admitted - gate.window].left == 0
        comes = has_room and (gate.admitted < gate.known or not is_last)
        arrival = gate.admitted * gate.period
        if not comes or arrival > cursor.now:
            settle(state)
        if comes and (arrival <= cursor.now or key_of(agenda, 0, arrival) < agenda[1] & ~mask):
            if gate.admitted == gate.known:
                return STARVED
            if arrival > cursor.now:
                _wait_until(state, arrival)
            jobs[gate.admitted].entered = cursor.now
            gate.admitted += 1
        elif agenda[1] == NEVER:
            return STILL
        else:
            cursor.instant = agenda[1] | mask
    return FULL


@inlined
def _wait_until(state: State, time: float) -> None:
    """The wait is a piece of the root task on the I/O interface, which joins up the path."""
    cursor = state.cursor[0]
    piece = state.pieces[cursor.pieces]
    piece.end, piece.task, piece.resource, piece.cause = time, ROOT, len(state.dma), cursor.cause
    piece.stage, piece.is_start_up = state.tasks[ROOT].stage, 0
    cursor.now, cursor.cause = time, cursor.pieces
    cursor.pieces += 1
