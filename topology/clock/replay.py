"""Replaying batches of the log on a board, and adding up where their time went."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from c40face.kernels.jit import kernel
from c40face.topology.board import Board, processors
from c40face.topology.clock import log
from c40face.topology.clock.events import conclude, forget, simulate, start
from c40face.topology.clock.queues import empty_agenda
from c40face.topology.clock.records import (
    CURSOR,
    DMA,
    JOB,
    LINK,
    NONE,
    PIECE,
    RESOURCE,
    STAGE,
    UNLISTED,
    WIRE,
    Resources,
    State,
    pair_table,
)
from c40face.topology.clock.tasks import WORK, Graph, task_graph
from c40face.topology.rows import WORD_BYTES

NANOSECONDS = 1e9  # in a second; the replay counts in them, since most costs are then whole
PIECES_KEPT = 1 << 22  # past this many, a replay keeps only those that the critical path may need
_NO_PIECES = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Change:
    """Factors on the speed of the links, the CPUs and the I/O interface, on the waits for memory
    and on assumed costs; or else the work as it would be in the `other_code`.
    """

    links: float = 1.0
    clock: float = 1.0
    interface: float = 1.0
    memory: float = 1.0
    assumed: float = 1.0
    other_code: bool = False


class Replayed(NamedTuple):
    """One replayed batch: arrays of `TASK`, `PIECE` and `JOB`, in nanoseconds from its start.

    `ran` is the number of pieces that were run, whether or not they were all kept.
    """

    tasks: np.ndarray
    pieces: np.ndarray
    jobs: np.ndarray
    ran: int
    time: float

    @property
    def latencies(self) -> list[float]:
        """Each job's seconds from its arrival to its answer."""
        return ((self.jobs["answered"] - self.jobs["arrived"]) / NANOSECONDS).tolist()

    @property
    def starts(self) -> np.ndarray:
        """When each piece began."""
        causes = self.pieces["cause"]
        return np.where(causes == NONE, 0.0, self.pieces["end"][causes])


class Totals(NamedTuple):
    """What some batches add to the totals of a `Replay`.

    `cells` has, for `critical` and for `waits`, the indices and values of those that are not zero.
    """

    time: float
    jobs: int
    longest_latency: float
    busy: np.ndarray
    words: np.ndarray
    links_busy: np.ndarray
    stages: np.ndarray  # (stages, fields of STAGE)
    cells: tuple[tuple[tuple[np.ndarray, ...], np.ndarray], ...]
    stage_numbers: np.ndarray  # that the rows of `stages` and `cells` stand for


class Replay:
    """A board's resources, and the totals of all batches run on them, in nanoseconds.

    `critical[stage, resource]` is time on the critical path; it adds up to `time`.
    `waits[stage, node]` is the cycles of work, and then those of them that wait for memory.
    """

    def __init__(self, board: Board, change: Change | None = None) -> None:
        self.board, self._change = board, change or Change()
        self.time = self.longest_latency = 0.0
        self.jobs, self.numbers, self._dropped = 0, Resources(board), 0
        ends = np.array([link.nodes for link in board.links], np.int64).reshape(-1, 2)
        self.resources = self._resources(ends)
        self.links = self._links(ends)
        self._dma, self._wires = self._ceilings(ends)
        self._lanes = self._pair_lanes(ends)
        self._idle = self.links.copy(), self._dma.copy()
        self._agenda = empty_agenda(len(self.resources))
        self._cursor = np.zeros(1, CURSOR)
        self._room = 0
        self.stages = np.zeros(0, STAGE)
        self.critical = np.zeros((0, len(self.resources)))
        self.waits = np.zeros((0, len(board), 2))

    def run(self, records: np.ndarray, groups: np.ndarray, *, keep_all: bool = False) -> Replayed:
        """Replay a batch: `records` (n, COLUMNS), at least one, in any order; `groups` (g, N).

        Pieces grow with the square of a chain's length, so not all are kept unless `keep_all`.
        """
        graph = self.graph(records, groups)
        most = graph.pieces if keep_all else min(graph.pieces, PIECES_KEPT)
        state = self.begin(graph.tasks, graph.jobs, most)
        while not simulate(state, most):
            most = self.make_room(state, most)
        return self.end(state)

    def graph(self, records: np.ndarray, groups: np.ndarray) -> Graph:
        """A batch's tasks. Its waits for memory are added to the totals."""
        amounts, routes = self.amounts(records), self.board.routes
        graph = task_graph(records, groups, (routes.toward, routes.hops), amounts, self._room)
        self._room = len(graph.tasks) * 5 // 4
        self.widen(graph.stages)
        self.count_waits(records, amounts)
        return graph

    def amounts(self, records: np.ndarray) -> np.ndarray:
        """Each record's cycles or words, under this replay's `Change`."""
        change, amounts = self._change, np.empty(len(records))
        _amounts(records, change.assumed, change.memory, change.other_code, amounts)
        return amounts

    def count_waits(self, records: np.ndarray, amounts: np.ndarray) -> None:
        """Add the records of work to `waits`, which has room for their stages."""
        _add_waits(records, amounts, self._change.memory, self.waits)

    def begin(self, tasks: np.ndarray, jobs: int, most: int) -> State:
        """The state at the start of a batch, with room for `most` pieces."""
        parts = self.stages, self.resources, self.links, self._dma, self._wires, self._agenda
        own = tasks, np.empty(self._room_for(most), PIECE), np.zeros(jobs, JOB)
        state = State(self._cursor, *own, *parts, self.board.routes.toward, self._lanes)
        start(state)
        self._dropped = 0
        return state

    def make_room(self, state: State, most: int, held: np.ndarray = _NO_PIECES) -> int:
        """Drop the pieces that neither the critical path nor `held` can need. Gives a new limit."""
        before = self._cursor["pieces"].item()
        forget(state, np.full(before, NONE, np.int32), held)
        kept = self._cursor["pieces"].item()
        self._dropped += before - kept
        if 4 * kept > 3 * most:
            most += most // 2 + 1
            state.pieces.resize(self._room_for(most), refcheck=False)
        return most

    def end(self, state: State) -> Replayed:
        """Add a finished batch to the totals."""
        time, used, longest = conclude(state, self.critical)
        self.time += time
        self.jobs += len(state.jobs)
        self.longest_latency = max(self.longest_latency, longest)
        return Replayed(state.tasks, state.pieces[:used], state.jobs, used + self._dropped, time)

    def take(self) -> Totals:
        """Give up the totals, and be as new: no rounding error passes on to the next batch."""
        busy, words, cells = self.resources["busy"], self.resources["words"], []
        for table in (self.critical, self.waits):
            places = np.unravel_index(np.flatnonzero(table != 0), table.shape)
            cells.append((places, table[places]))
            table[places] = 0
        totals = Totals(
            time=self.time,
            jobs=self.jobs,
            longest_latency=self.longest_latency,
            busy=busy.copy(),
            words=words.copy(),
            links_busy=self.links["busy"].copy(),
            stages=self._stage_table.copy(),
            cells=tuple(cells),
            stage_numbers=np.arange(len(self.stages)),
        )
        self.time, self.jobs, self.longest_latency = 0.0, 0, 0.0
        busy[:] = words[:] = self._stage_table[:] = 0
        self.links[:], self._dma[:] = self._idle
        return totals

    def add(self, totals: Totals) -> None:
        """Add what another replay on the same board has given up."""
        self.time += totals.time
        self.jobs += totals.jobs
        self.longest_latency = max(self.longest_latency, totals.longest_latency)
        self.resources["busy"] += totals.busy
        self.resources["words"] += totals.words
        self.links["busy"] += totals.links_busy
        self.widen(totals.stage_numbers.max() + 1)
        self._stage_table[totals.stage_numbers] += totals.stages
        tables = self.critical, self.waits
        for table, ((stages, *places), values) in zip(tables, totals.cells, strict=True):
            table[totals.stage_numbers[stages], *places] += values

    @property
    def _stage_table(self) -> np.ndarray:
        return self.stages.view(float).reshape(-1, STAGE.itemsize // 8)

    def widen(self, stages: int) -> None:
        """Make room in the totals for this many stages."""
        if (more := stages - len(self.stages)) > 0:
            self.stages = np.concatenate([self.stages, np.zeros(more, STAGE)])
            self.critical = np.concatenate([self.critical, np.zeros((more, len(self.resources)))])
            self.waits = np.concatenate([self.waits, np.zeros((more, *self.waits.shape[1:]))])

    def _room_for(self, pieces: int) -> int:
        """With a margin for the event at which the replay pauses."""
        return pieces + 2 * len(self.resources) + 2

    def _cost(self, name: str) -> np.ndarray:
        """A field of each node's processor."""
        values = np.array([getattr(node.processor, name) for node in self.board.nodes], float)
        return values * (self._change.assumed if name in processors.ASSUMED else 1)

    def _time(self, name: str) -> np.ndarray:
        """The nanoseconds that a cost takes on each node."""
        return self._cost(name) * (self._cost("cycle_seconds") * NANOSECONDS)

    def _resources(self, ends: np.ndarray) -> np.ndarray:
        resources = np.zeros(self.numbers.lanes.stop, RESOURCE)
        for field in ("piece", "head", "heap", "link", "twin"):
            resources[field] = NONE
        resources["next"] = UNLISTED
        cpus, lanes = resources[self.numbers.cpus], resources[self.numbers.lanes]
        cpus["pace"] = self._cost("cycle_seconds") * NANOSECONDS / self._change.clock
        cpus["startup"] = self._cost("startup_cycles")
        cpus["receive"] = self._cost("receive_cycles")
        bandwidth = self.board.host_bandwidth * self._change.interface
        resources["pace"][self.numbers.interface] = WORD_BYTES * NANOSECONDS / bandwidth
        lanes["link"], lanes["far"] = np.arange(ends.size) // 2, ends[:, ::-1].ravel()
        return resources

    def _links(self, ends: np.ndarray) -> np.ndarray:
        cables = np.array([link.bandwidth or np.inf for link in self.board.links])
        ports = self._time("word_cycles")[ends].max(axis=1)
        word = np.maximum(ports, WORD_BYTES * NANOSECONDS / cables)
        token = self._time("token_cycles")[ends].max(axis=1)
        links = np.zeros(len(ends), LINK)
        links["alone"] = links["cap"] = links["rate"] = self._change.links / word
        links["shared"] = self._change.links / (2 * (word + token))
        links["near"], links["far"] = ends.T
        links["lane"], links["next"] = self.numbers.lanes.start + 2 * np.arange(len(ends)), UNLISTED
        return links

    def _ceilings(self, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        order = ends.ravel().argsort(kind="stable")
        wires = np.zeros(ends.size, WIRE)
        wires["link"], wires["far"] = order // 2, ends.ravel()[order ^ 1]
        dma = np.zeros(len(self.board), DMA)
        degree = np.bincount(ends.ravel(), minlength=len(dma))
        dma["stop"] = degree.cumsum()
        dma["start"], dma["level"], dma["next"] = dma["stop"] - degree, np.inf, UNLISTED
        fastest = np.full(len(dma), 1e-100)
        np.maximum.at(fastest, ends.ravel(), self.links["alone"].repeat(2))
        with np.errstate(divide="ignore"):
            dma["ceiling"] = 1 / self._time("dma_cycles")
        dma["safe"] = np.minimum(dma["ceiling"] / fastest, degree)
        return dma, wires

    def _pair_lanes(self, ends: np.ndarray) -> np.ndarray:
        """The first lane from each node to each neighbour; any others are chained as its twins."""
        nodes = len(self.board)
        pairs = ends.ravel() * nodes + ends[:, ::-1].ravel()
        order = pairs.argsort(kind="stable")
        pairs, lanes = pairs[order], order + self.numbers.lanes.start
        first = np.diff(pairs, prepend=-1) > 0
        self.resources["twin"][lanes[:-1][~first[1:]]] = lanes[~first]
        table = pair_table(nodes, nodes)
        table.ravel()[pairs[first]] = lanes[first]
        return table


@kernel
def _amounts(
    records: np.ndarray, assumed: float, memory: float, other_code: bool, amounts: np.ndarray
) -> None:
    """Each record's amount under a `Change`."""
    for row in range(len(records)):
        column = log.OTHER if other_code and records[row, log.KIND] == WORK else log.AMOUNT
        more = (assumed - 1) * records[row, log.ASSUMED] + (memory - 1) * records[row, log.MEMORY]
        amounts[row] = records[row, column] + more


@kernel
def _add_waits(records: np.ndarray, amounts: np.ndarray, memory: float, waits: np.ndarray) -> None:
    for row in range(len(records)):
        if records[row, log.KIND] == WORK:
            stage, node = records[row, log.STAGE], records[row, log.NODE]
            waits[stage, node, 0] += amounts[row]
            waits[stage, node, 1] += memory * records[row, log.MEMORY]
