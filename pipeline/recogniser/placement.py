"""A method on a board: its memory, its models on their way to the nodes, and their scores back."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from c40face.kernels.work import Counts, Work, choosing
from c40face.pipeline.sources.frames import Frames
from c40face.topology.board import Board
from c40face.topology.machine import Machine
from c40face.topology.rows import Rows
from c40face.topology.sharing import interleaved, shard

MAX_BATCH = 4096
MODELS_PER_JOB = 16  # a gallery streams in parts of this size, so that its hops overlap


class Piece(NamedTuple):
    """The `features` of the models from number `start` on, a row for each."""

    start: int
    features: np.ndarray


def ranked(scores: np.ndarray, top: int) -> np.ndarray:
    """The columns of each row's `top` scores, best first. The first enrolled wins a tie."""
    if top == 1:
        return scores.argmax(axis=1)[:, None]
    enough = scores >= np.partition(scores, -top, axis=1)[:, [-top]]
    rows, people = np.divmod(np.flatnonzero(enough), scores.shape[1])
    people = people[np.lexsort((-scores[rows, people], rows))]
    return people[np.searchsorted(rows, np.arange(len(scores)))[:, None] + np.arange(top)]


class Unfinished:
    """Which tasks of a batch still go on: `going` is bool (jobs, tasks of each).

    All nodes take part in a loop until the node that decides has told them that a task is over.
    """

    def __init__(self, machine: Machine, jobs: int, each: int = 1) -> None:
        self._machine, self.going = machine, np.ones((jobs, each), bool)

    def __bool__(self) -> bool:
        return bool(self.going.any())

    def end(self, job: np.ndarray, task: np.ndarray, node: ArrayLike) -> None:
        """Each `node` broadcasts a word: the number of the `task` of its `job` that is over."""
        rows = Rows.of(task.astype(np.int32), job=job, node=node)
        from_host = np.ndim(node) == 0 and bool(node == self._machine.host)
        heard = self._machine.broadcast(rows, from_host=from_host)
        self.going[heard.job, heard.data] = False


class Memory:
    """The words that each node holds throughout, and needs for each probe under way."""

    def __init__(self, board: Board) -> None:
        self.resident, self.per_probe = np.zeros((2, len(board)), np.int64)
        self.models = np.zeros(len(board))  # how many it holds; a part of one counts as a fraction

    @property
    def taken(self) -> np.ndarray:
        return self.resident + self.per_probe


class Placed:
    """A method on a `machine`, with room for a model of each of `people`, numbered from 0.

    It is a program for the machine: frames, features and results have rows only where the I/O
    node is. The driver opens a batch for each call that takes `Frames`. A job is a frame, and what
    is logged for it must not depend on the others.
    """

    model_type: np.dtype | None = None  # of one model's features, shape and all, if that is fixed
    largest_batch = MAX_BATCH
    side_by_side = 256  # the most images that it pays the host to run at once, over many ranks

    def __init__(self, machine: Machine, people: np.ndarray) -> None:
        self.machine, self.people, self.memory = machine, people, Memory(machine.board)
        self.memory.per_probe[machine.host] += len(people)  # the scores
        self.counters: dict[str, int] = {}  # for the results to show
        self.departures: dict[str, str] = {}  # what is done in place of options that do not fit

    def describe(self, frames: Frames) -> np.ndarray:
        """The features of these frames as models."""
        raise NotImplementedError

    def store(self, piece: Piece) -> None:
        """Send a piece of the gallery from the I/O node to where it is kept."""
        raise NotImplementedError

    def answer(self, frames: Frames, top: int | None) -> np.ndarray:
        """Score probes against models: float32 (probes, models); higher is better.

        With `top`, a model may get -inf if it cannot be the best model of one of the `top` best
        people.
        """
        raise NotImplementedError

    def survey(self, frames: Frames, top: int | None) -> tuple[np.ndarray, np.ndarray]:
        """`answer`, and a finite rating of every model by which to tell strangers.

        A method that rules models out overrides this, with ratings that do not depend on `top`.
        """
        scores = self.answer(frames, top)
        return scores, scores

    def recognise(
        self, frames: Frames, top: int | None, rated: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `survey` if models are to be `rated`. The I/O node then picks the `top` best."""
        scores, ratings = self.survey(frames, top) if rated else (self.answer(frames, top),) * 2
        with self.machine.stage("gather"):
            work = choosing(len(self.people), min(top or 1, len(self.people)))
            self.machine.work(np.arange(len(scores)), self.machine.host, work)
        return scores, ratings

    def used(self, features: np.ndarray) -> np.ndarray:
        """The part of models' features that enters the board."""
        return features

    def fit(self, gallery: Iterator[Frames], models: int) -> None:
        """Learn on the board what `describe` needs, if anything. Opens its own batches."""

    def load(self, pieces: Iterator[Piece]) -> None:
        """Stream the gallery in, a batch for each piece."""
        for piece in pieces:
            with self.machine.batch(setup=True), self.machine.stage("load-gallery"):
                features = self.used(piece.features)
                self.machine.feed(features, np.arange(len(features)) // MODELS_PER_JOB)
                self.store(Piece(piece.start, features))

    def export(self, frames: Frames) -> dict[str, np.ndarray]:
        """Like `describe`, in named arrays for users, each with a row for each frame."""
        return {"features": self.describe(frames)}

    def grid(self, landmarks: np.ndarray) -> np.ndarray | None:
        """The x and y (n, columns, rows, 2) of the nodes of models with `landmarks` (n, 3, 2).

        It is None unless the method can `locate` them in a probe.
        """
        return None

    def locate(self, frames: Frames, models: np.ndarray) -> np.ndarray:
        """Where the nodes of `models[i]` are found in frame i: like `grid`."""
        raise NotImplementedError

    def from_host(self, models: np.ndarray) -> Rows:
        """The I/O node's choice of a model for each probe, ready to be sent."""
        job = np.arange(len(models) if self.machine.carries[self.machine.host] else 0)
        return Rows.of(models[job].astype(np.int32), job=job, node=self.machine.host)

    def deal_models(
        self, words: int, nodes: np.ndarray, *extra: int, in_turn: bool = False
    ) -> "Placement":
        """Share models of so many `words` among `nodes`, and add one on each `extra` node.

        Each node gets a run of models or, `in_turn`, some from every part of the gallery. That
        spreads the work on a shortlist, since models that were enrolled together are often alike.
        """
        board, memory = self.machine.board, self.memory
        memory.resident[list(extra)] += words
        owners = shard(len(self.people), words, board, nodes, memory.taken, "models")
        if in_turn:
            owners = interleaved(owners)
        memory.resident += np.bincount(owners, minlength=len(board)) * words
        memory.models = np.maximum(memory.models, np.bincount(owners, minlength=len(board)))
        return Placement(self.machine, np.array([*owners, *extra]) if extra else owners)


class Placement:
    """Model m lies on node `owners[m]`; this rank keeps its own `held` as numbers `slot[m]`."""

    def __init__(self, machine: Machine, owners: np.ndarray) -> None:
        self._machine, self.owners = machine, owners
        self.counts = np.bincount(owners, minlength=len(machine.board))
        self.nodes = np.flatnonzero(self.counts)
        self.held = np.flatnonzero(machine.carries[owners])
        self.slot = np.cumsum(machine.carries[owners]) - 1

        # Scores travel as one row for each node, padded to the longest.
        self.mine = self.nodes[machine.carries[self.nodes]]
        by_node = np.argsort(owners, kind="stable")
        within = np.empty_like(by_node)
        within[by_node] = (
            np.arange(len(owners)) - (self.counts.cumsum() - self.counts)[owners[by_node]]
        )
        self._width = int(self.counts.max())
        self._on_arrival = np.searchsorted(self.nodes, owners) * self._width + within
        self._to_send = np.zeros((len(self.mine), self._width), np.int64)
        row = np.searchsorted(self.mine, owners[self.held])
        self._to_send[row, within[self.held]] = self.slot[self.held]

    def deal(self, piece: Piece) -> tuple[np.ndarray, np.ndarray]:
        """Send a piece from the I/O node to its owners. Returns the slots and data that came."""
        index = np.arange(len(piece.features))
        job, key = index // MODELS_PER_JOB, piece.start + index
        rows = Rows.of(piece.features, job=job, node=self._machine.host, key=key)
        rows = self._machine.send(rows, self.owners[key], from_host=True)
        return self.slot[rows.key], rows.data

    def each_does(self, probes: int, work: Counts) -> None:
        """Charge each node that has models with this `work`, once for each probe."""
        self._machine.work(np.arange(probes)[:, None], self.mine, work)

    def gather(self, scores: np.ndarray, work: Counts, summed: bool = False) -> np.ndarray:
        """Bring `scores` (probes, this rank's slots) to the I/O node, as (probes, models).

        Each took this `work`; or, if it is `summed`, all of a node's did: (probes, `mine`).
        """
        self.each_does(len(scores), work if summed else Work.of(work) * self.counts[self.mine])
        job, index = np.indices((len(scores), len(self.mine))).reshape(2, -1)
        node = self.mine[index]
        data = scores.take(self._to_send.ravel(), axis=1).reshape(-1, self._width)
        with self._machine.stage("gather"):
            arrived = self._machine.gather(Rows(job, node, node, data)).data
        return arrived.reshape(-1, len(self.nodes) * self._width).take(self._on_arrival, axis=1)
