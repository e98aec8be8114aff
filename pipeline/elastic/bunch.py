"""Elastic bunch graph matching, after Wiskott, Fellous, Krüger and von der Malsburg (1997)."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from c40face.kernels.jets import elastic
from c40face.kernels.jets.gabor import JET_WORDS
from c40face.kernels.jets.wavelets import COEFFICIENTS
from c40face.kernels.work import Work, loop, steps, unit_length
from c40face.pipeline.elastic import geometry
from c40face.pipeline.elastic.fields import LINES, STEP, PlacedFields, to_cells, to_points
from c40face.pipeline.recogniser.placement import Piece
from c40face.pipeline.sources.frames import Frames
from c40face.topology.rows import Rows
from c40face.topology.sharing import owners

BUNCH = 128  # the most models in the bunch graph, taken evenly from the gallery
REFITS = 2  # of each start, since a displacement is only trustworthy when it is small
TRUSTED = 1.5  # pixels; a larger displacement means that the cell is not the node's place

# The starting points of steps 2 and 3, and the cells around a node that step 4 tries.
_SIZES = np.repeat([[1 / 1.18] * 2, [1, 1], [1.18] * 2], 16, axis=0)
_SHIFTS = np.tile(list(product((-12, -4, 4, 12), repeat=2)), (3, 1))
_ASPECTS = np.array([[1, 1], [1.1, 1], [1 / 1.1, 1], [1, 1.1], [1, 1 / 1.1]])
_AROUND = STEP * np.array(list(product(range(-3, 4), repeat=2)))


class PlacedBunch(PlacedFields):
    """One bunch graph of 5 × 6 nodes finds the face; every model is compared with what it found.

    A *bunch* is the jets of many models at one node of the graph. The board's nodes share the
    bunches. The I/O node proposes graphs, and they say how well each bunch fits there.
    """

    shape = (5, 6)
    spacing = (18, 22)
    within = ((1.5, 7.5), (0, 8))
    depth = JET_WORDS
    scoring = "compare"

    def load(self, pieces: Iterator[Piece]) -> None:
        machine, members, bunch = self.machine, len(self._members), []
        for start, features in pieces:
            super().load(iter([Piece(start, features[..., :COEFFICIENTS])]))
            bunch.append(features[np.isin(start + np.arange(len(features)), self._members)])

        # The I/O node keeps the mean graph, and sends each bunch to its node.
        by_node = np.concatenate(bunch).swapaxes(0, 1).reshape(-1, members, JET_WORDS + 2)
        means = by_node.mean(axis=1, dtype=np.float64).reshape(-1, self.nodes, JET_WORDS + 2)
        self._mean_jets = means[..., :COEFFICIENTS].astype(np.float32)
        self._mean_graph = means[..., -2:]
        with machine.batch(setup=True):
            machine.feed(by_node[..., COEFFICIENTS:], job=0)  # the amplitudes have come already
            rows = Rows.of(by_node[..., :-2], job=0, node=machine.host, key=np.arange(len(by_node)))
            rows = machine.send(rows, self._holders[rows.key]).sorted()
        self._planes, self._held = elastic.bunches(rows.data), rows.key

    def store(self, piece: Piece) -> None:
        slots, held = self._models.deal(piece)
        self._amplitudes[slots] = held

    def answer(self, frames: Frames, top: int | None) -> np.ndarray:
        machine, fields = self.machine, self._fields(frames)
        with machine.stage("match"):
            graphs = self._find(frames, fields).reshape(-1, self.nodes, 2).astype(np.float32)
        with machine.stage("compare"):
            rows = Rows.of(graphs, job=np.arange(len(graphs)), node=machine.host)
            jets, work = _amplitudes_at(fields, machine.broadcast(rows, self._models.nodes).data)
            self._models.each_does(len(jets), work)
            return self._models.gather(*elastic.mean_products(jets, self._amplitudes))

    def locate(self, frames: Frames, models: np.ndarray) -> np.ndarray:
        fields = self._fields(frames)
        with self.machine.stage("match"):
            return self._find(frames, fields)

    def _reserve(self) -> None:
        board, last = self.machine.board, len(self.people) - 1
        self._members = np.unique(np.linspace(0, last, BUNCH).round().astype(np.int64))
        self._holders = owners(self.nodes, board, board.takers("match"))
        bunches = np.bincount(self._holders, minlength=len(board))
        self.memory.resident += bunches * len(self._members) * JET_WORDS

    def _find(self, frames: Frames, fields: np.ndarray) -> np.ndarray:
        """The graph (probes, 5, 6, 2) of the face in each field, on the I/O node.

        The mean amplitudes scan the image as a rigid graph. From places and sizes around the
        result, the displacements of each bunch's best jets give a new place and size, and the graph
        with the best S_φ is kept. That is repeated with width and height free. Last, single nodes
        move to where the phases put them, against a cost for changing the edges.
        """
        machine = self.machine

        def rate(graphs: np.ndarray) -> np.ndarray:
            return self._rate(fields, graphs)

        def charged(graphs: np.ndarray, work: Work) -> np.ndarray:
            machine.work(np.arange(len(graphs)), machine.host, work)
            return graphs

        def refine(starts: np.ndarray, keep_aspect: bool) -> np.ndarray:
            for _ in range(REFITS):
                starts = charged(*geometry.refitted(starts, rate(starts), keep_aspect))
            return charged(*geometry.best(starts, rate(starts)))

        # 1. Roughly where: the mean amplitudes, as a rigid graph.
        graph = self._scan(fields[: len(frames.pixels)])
        # 2. Position and size, with phase.
        graph = refine(geometry.rescaled(graph, _SIZES, _SHIFTS), keep_aspect=True)
        # 3. The aspect ratio.
        graph = refine(geometry.rescaled(graph, _ASPECTS, 0 * _ASPECTS), keep_aspect=False)
        # 4. Single nodes. Each may go where the phases put it, or stay at an average similarity.
        trials = to_points(to_cells(graph[:, None] + _AROUND[:, None, None]))
        findings = rate(trials)
        stay = np.concatenate([np.median(findings[..., :1], axis=1), graph], axis=-1)
        findings[np.linalg.norm(findings[..., 1:] - trials, axis=-1) > TRUSTED, 0] = -np.inf
        choices = np.concatenate([stay[:, None], findings], axis=1)
        return charged(*geometry.relaxed(graph, choices))

    def _scan(self, fields: np.ndarray) -> np.ndarray:
        """The mean graph, moved as a whole to where its amplitudes fit each field best."""
        job, start = np.arange(len(fields)), to_cells(self._mean_graph)
        amplitudes = np.ascontiguousarray(fields[..., :COEFFICIENTS])
        pairs = np.stack([job, 0 * job], axis=1)
        _, cells, work = elastic.fit(amplitudes, self._mean_jets, start, pairs, self.shape[1], 0, 0)
        self.machine.work(job, self.machine.host, work)
        return (self._mean_graph + STEP * (cells - start)).reshape(-1, *self.shape, 2)

    def _rate(self, fields: np.ndarray, graphs: np.ndarray) -> np.ndarray:
        """The findings (probes, k, 5, 6, 3) at the cells nearest to the proposed `graphs`."""
        machine = self.machine
        count, trials, members = len(graphs), graphs.shape[1], len(self._members)
        cells = to_cells(graphs).clip(0, len(LINES) - 1)
        by_node = cells.reshape(count, trials, self.nodes, 2).swapaxes(1, 2).reshape(-1, trials, 2)
        job, node = np.divmod(np.arange(len(by_node)), self.nodes)
        asked = Rows.of(by_node.astype(np.int32), job=job, node=machine.host, key=node)
        asked = machine.send(asked, self._holders[node])

        pairs = np.stack([asked.job, np.searchsorted(self._held, asked.key)], axis=1)
        found, work = elastic.best_of_bunch(
            fields, self._planes, members, pairs, asked.data.astype(np.int64, order="C")
        )
        found = machine.gather(machine.compute(asked, found, work)).data

        found = np.moveaxis(found.reshape(count, *self.shape, trials, 3), 3, 1)
        places = to_points(cells) - found[..., 1:].clip(-8, 8)  # half the longest wave
        return np.concatenate([found[..., :1], places], axis=-1)


def _amplitudes_at(fields: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, Work]:
    """Unit amplitudes (probes, nodes, 40) at `points`, blended from the four cells around each."""
    position = ((points - np.float32(LINES[0])) / STEP).clip(0, len(LINES) - 1)
    corner = np.minimum(position.astype(np.int64), len(LINES) - 2)
    past, probe = (position - corner).astype(np.float32), np.arange(len(points))[:, None]
    blend = np.zeros((*points.shape[:2], COEFFICIENTS), np.float32)
    for x, y in product((0, 1), repeat=2):
        weight = abs(1 - x - past[..., :1]) * abs(1 - y - past[..., 1:])
        blend += weight * fields[probe, corner[..., 0] + x, corner[..., 1] + y, :COEFFICIENTS]
    blend /= np.maximum(np.sqrt((blend * blend).sum(axis=2, keepdims=True)), 1e-6)
    each = steps(12, 24, compare=6) + loop(COEFFICIENTS, steps(4, 8, read=4))
    return blend, points.shape[1] * (each + unit_length(COEFFICIENTS))
