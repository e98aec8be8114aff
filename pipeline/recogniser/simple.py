"""The usual kind of method: describe a frame, compare descriptions, and perhaps fit first."""

import copy
import math
import threading
import traceback
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, ClassVar

import numpy as np

from c40face.errors import C40FaceError, UsageError
from c40face.kernels.work import Counts
from c40face.pipeline.recogniser.method import Method
from c40face.pipeline.recogniser.placement import Piece, Placed
from c40face.pipeline.sources.frames import FRAME_WORDS, SIZE, Frames
from c40face.topology.machine import Machine
from c40face.topology.rows import WORD_BYTES, Rows
from c40face.topology.sharing import turns

BLOCK = 256  # models that are compared in one call
_TURN = threading.RLock()  # since the number of BLAS threads is a setting of the whole process


class SimpleMethod(Method):
    """Define `describe` and `compare`, and `fit` if the method learns from the gallery.

    c40face places it on the board. Whole frames are dealt to the nodes that take `describe`, and
    the models to those that take `compare`. All of these get the arrays among the method's
    attributes. An array takes as many words as it does in numpy: two for a float64.
    """

    stages: ClassVar[tuple[str, ...]] = ("describe", "compare")

    def __init_subclass__(cls) -> None:
        cls.name, cls.learns = vars(cls).get("name", cls.__name__), cls.fit is not SimpleMethod.fit

    def fit(self, frames: np.ndarray, people: np.ndarray) -> None:
        """Learn from the gallery's frames, uint8 (n, 128, 128). `people` numbers their people."""

    def describe(self, frame: np.ndarray) -> np.ndarray:
        """Numbers that describe a uint8 (128, 128) frame, in the same shape for every frame."""
        raise NotImplementedError("a method must define this")

    def compare(self, probe: np.ndarray, models: np.ndarray) -> np.ndarray:
        """A score for each of a stack of descriptions, which depends on no other. High is good."""
        raise NotImplementedError("a method must define this")

    def describe_work(self, description: np.ndarray) -> Counts:
        """The operations of `describe`: by default one for each pixel and constant."""
        return {"arithmetic": SIZE * SIZE + _constants(self)}

    def compare_work(self, description: np.ndarray) -> Counts:
        """The operations for one model: by default a difference and a product for each number."""
        return {"arithmetic": 2 * description.size, "dot_product": 1}

    def fitted(self, frames: np.ndarray, people: np.ndarray) -> Method:
        fitted = copy.copy(self)
        _called(fitted.fit, frames.copy(), people.copy())
        return fitted

    def place(self, machine: Machine, people: np.ndarray) -> Placed:
        return _PlacedSimple(machine, people, self)


class _PlacedSimple(Placed):
    def __init__(self, machine: Machine, people: np.ndarray, method: SimpleMethod) -> None:
        super().__init__(machine, people)
        self._method, memory = method, self.memory
        trial = np.random.default_rng(0).integers(0, 256, (SIZE, SIZE), np.uint8)
        self._example = np.asarray(_called(method.describe, trial))
        if self._example.dtype.kind not in "buif" or not self._example.size:
            raise UsageError(f"method {method.name}: describe must return an array of real numbers")
        self.model_type = np.dtype((self._example.dtype, self._example.shape))
        self._words = _words(self._example)
        self._describers, comparers = map(self._takers, method.stages[:2])
        self._turns = turns(machine.board, self._describers)
        self._users = np.union1d(self._describers, comparers) if len(people) else self._describers
        memory.resident[self._users] += sum(map(_words, _arrays(method).values()))
        memory.per_probe[np.union1d(self._describers, machine.host)] += FRAME_WORDS + self._words
        if len(people):
            memory.per_probe[comparers] += self._words
            self._models = self.deal_models(self._words, comparers)
            # Model m is always row m % BLOCK of a stack of one size, so that its score is the same
            # to the bit on every board. Rows that this rank has no model for repeat another.
            held, size = self._models.held, min(len(people), BLOCK)
            order = np.argsort(held % size, kind="stable")
            rows = held[order] % size
            self._rows = np.empty_like(held)
            self._rows[order] = (np.arange(len(held)) - rows.searchsorted(rows)) * size + rows
            blocks = int(self._rows.max(initial=-1)) // size + 1
            self._blocks: np.ndarray = np.empty((blocks, size), self.model_type)

    def fit(self, gallery: Iterator[Frames], models: int) -> None:
        """Broadcast the method's arrays. Away from the I/O node, it then works with what came."""
        with self.machine.batch(setup=True):
            for name, array in _arrays(self._method).items():
                fed = self.machine.feed(np.asarray(array)[None])
                arrived = self.machine.broadcast(fed, self._users)
                if len(arrived) and not len(fed):
                    own = vars(self._method)[name] = array.copy("K")  # BLAS heeds the layout
                    np.asarray(own)[...] = arrived.data[0]

    def load(self, pieces: Iterator[Piece]) -> None:
        super().load(pieces)
        stack = self._blocks.reshape(-1, *self._example.shape)
        stack[np.setdiff1d(np.arange(len(stack)), self._rows)] = stack[self._rows[:1]]
        self._blocks.flags.writeable = False

    def store(self, piece: Piece) -> None:
        slots, held = self._models.deal(piece)
        self._blocks.reshape(-1, *self._example.shape)[self._rows[slots]] = held

    def describe(self, frames: Frames) -> np.ndarray:
        described = self._described(frames)
        with self.machine.stage("gather"):
            return self.machine.gather(described).data

    def answer(self, frames: Frames, top: int | None) -> np.ndarray:
        described, method = self._described(frames), self._method
        with self.machine.stage("compare"):
            probes = self.machine.broadcast(described, self._models.nodes).data
            probes.flags.writeable = False
            scores = np.empty((len(probes), *self._blocks.shape[:2]), np.float32)
            for probe, block in np.ndindex(scores.shape[:2]):
                found = _called(method.compare, probes[probe], self._blocks[block])
                scores[probe, block] = self._checked("compare", found, scores.shape[2:])
            own = scores.reshape(len(probes), math.prod(scores.shape[1:]))[:, self._rows]
            return self._models.gather(own, method.compare_work(self._example))

    def _described(self, frames: Frames) -> Rows:
        machine, example = self.machine, self._example
        with machine.stage("read"):
            fed = machine.feed(frames.pixels)
        with machine.stage("describe"):
            dealt = machine.send(
                fed, self._turns[frames.numbers[fed.job] % len(self._turns)], from_host=True
            )
            data = np.empty((len(dealt), *example.shape), example.dtype)
            for row, frame in enumerate(dealt.data):
                found = _called(self._method.describe, frame.copy())
                data[row] = self._checked("describe", found, example.shape)
            return machine.compute(dealt, data, self._method.describe_work(example))

    def _takers(self, stage: str) -> np.ndarray:
        """The nodes that take a stage or, on a board that was laid out for other methods, all."""
        nodes = self.machine.board.nodes
        if any(node.stages is None or stage in node.stages for node in nodes):
            return self.machine.board.takers(stage)
        return np.arange(len(nodes))

    def _checked(self, step: str, found: Any, shape: tuple[int, ...]) -> np.ndarray:
        if np.shape(found) != shape:
            fault = f"has the shape {np.shape(found)}, and must have {shape}"
        elif not np.isfinite(found).all():
            fault = "has a number that is not finite"
        else:
            return found
        raise UsageError(f"method {self._method.name}: what {step} returned {fault}")


def _arrays(method: SimpleMethod) -> dict[str, np.ndarray]:
    found = {name: a for name, a in vars(method).items() if isinstance(a, np.ndarray)}
    return {name: array for name, array in found.items() if not array.dtype.hasobject}


def _constants(method: SimpleMethod) -> int:
    return sum(array.size for array in _arrays(method).values())


def _words(array: np.ndarray) -> int:
    return -(-array.nbytes // WORD_BYTES)


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _called(function: Callable[..., Any], *args: Any) -> Any:
    """Call a user's function. An error in it says where, and keeps its traceback as its cause.

    BLAS gets one thread, because the last bits of its results depend on how many it has.
    """
    try:
        with _TURN, _libraries().limit(limits=1):
            return function(*args)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[:2][-1]
        where = f"{place.filename}, line {place.lineno}, in {function.__name__}"
        raise C40FaceError(f"{where}: {type(error).__name__}: {error}") from error
