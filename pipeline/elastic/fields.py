"""What the two elastic systems share: fields of jets, and models that carry their geometry."""

from typing import ClassVar

import numpy as np

from c40face.kernels.jets.elastic import SIDE
from c40face.kernels.jets.wavelets import COEFFICIENTS
from c40face.pipeline.graphs import grids
from c40face.pipeline.graphs.convolution import Convolution
from c40face.pipeline.recogniser.placement import Placed
from c40face.pipeline.sources.frames import Frames
from c40face.topology.machine import Machine

STEP = 2  # pixels from one cell of a field to the next
LINES = grids.centred(SIDE, STEP)


def to_cells(points: np.ndarray) -> np.ndarray:
    """The cell nearest to each point."""
    return np.rint((points - LINES[0]) / STEP).astype(np.int64)


def to_points(cells: np.ndarray) -> np.ndarray:
    return LINES[0] + STEP * cells


class PlacedFields(Placed):
    """A model is a grid of `shape` (columns, rows), whose nodes lie on cells of the field.

    With landmarks, it spans the first to the last column, and row, that `within` gives of the
    paper's aligned grid. Without, it is centred, and its nodes are `spacing` pixels apart.
    Its features are, node by node, the jet's first `depth` values and then x and y.
    """

    shape: ClassVar[tuple[int, int]]
    spacing: ClassVar[tuple[float, float]]
    within: ClassVar[tuple[tuple[float, float], tuple[float, float]]]
    depth: ClassVar[int]
    scoring: ClassVar[str] = "match"  # the stage whose nodes hold the models

    def __init__(self, machine: Machine, people: np.ndarray, mapping: str) -> None:
        super().__init__(machine, people)
        self.nodes, memory = self.shape[0] * self.shape[1], self.memory
        self._convolution = Convolution(machine, memory, mapping, phases=self.depth > COEFFICIENTS)
        self.model_type = np.dtype((np.float32, (self.nodes, self.depth + 2)))
        if not len(people):
            memory.per_probe += self._convolution.words(*self.shape, np.array([machine.host]))
            return
        matchers = machine.board.takers(self.scoring, "match")
        self._readers = np.unique([*matchers, *machine.board.takers("match"), machine.host])
        memory.per_probe += self._convolution.words(SIDE, SIDE, self._readers, self.depth)
        self._reserve()
        self._models = self.deal_models(self.nodes * (COEFFICIENTS + 2), matchers)
        self._amplitudes = np.empty((len(self._models.held), self.nodes, COEFFICIENTS), np.float32)

    def describe(self, frames: Frames) -> np.ndarray:
        jets = self._convolution.to_host(frames, *self._lines(frames.landmarks))
        values = jets.reshape(-1, self.nodes, self.depth)
        points = self.grid(frames.landmarks).reshape(-1, self.nodes, 2)
        return np.concatenate([values, points], axis=2, dtype=np.float32)

    def grid(self, landmarks: np.ndarray) -> np.ndarray:
        return grids.crossings(*self._lines(landmarks))

    def _lines(self, landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        aligned, cut = grids.is_aligned(landmarks)[:, None], []
        for axis, lines in enumerate(grids.model_grids(landmarks)):
            within = np.linspace(*self.within[axis], self.shape[axis])
            on_face = lines[:, :1] + within * np.diff(lines).mean(axis=1, keepdims=True)
            centred = grids.centred(self.shape[axis], self.spacing[axis])
            cut.append(to_points(to_cells(np.where(aligned, on_face, centred))))
        return cut[0], cut[1]

    def _reserve(self) -> None:
        """Find room for what the nodes hold besides their models."""

    def _fields(self, frames: Frames) -> np.ndarray:
        """The field (probes, 64, 64, depth) of each frame, on the I/O node and those that match."""
        jets = self._convolution.to_nodes(frames, LINES, LINES, self._readers)
        return jets.reshape(-1, SIDE, SIDE, self.depth)
