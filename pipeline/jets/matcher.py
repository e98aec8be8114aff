"""Where a gallery's jets lie on the board, and scoring them there by Equation 1."""

import math
from collections.abc import Sequence

import numpy as np

from c40face.kernels.jets import bound, matching
from c40face.kernels.jets.gabor import JET_WORDS
from c40face.kernels.jets.matching import GIVEN, Variant
from c40face.kernels.jets.wavelets import COEFFICIENTS
from c40face.kernels.work import NO_WORK, loop
from c40face.pipeline.jets.teams import Layout, Teams
from c40face.pipeline.recogniser.placement import MODELS_PER_JOB, Piece, Placed, Placement
from c40face.topology.rows import Rows
from c40face.topology.sharing import DoesNotFit, shard

ROUND_WORDS = 2**17  # the most sums that the board makes for one probe in one round


class Matcher:
    """The jets of `count` models at the grid's `nodes`, on the `holders` that take `refine`.

    With `split`, the holders share each exact match if their memory allows; if not, each has whole
    models. With `bounded`, the amplitudes are also dealt out model by model, for the bound, to
    those that take `match`.
    """

    def __init__(
        self, placed: Placed, count: int, nodes: np.ndarray, split: bool, bounded: bool
    ) -> None:
        self._machine, self._nodes, self._counters = placed.machine, nodes, placed.counters
        self._counters["exact_matches"], self._from_host = 0, placed.from_host
        board, memory = placed.machine.board, placed.memory
        takers, free = board.takers("refine", "match"), board.memory_words - memory.taken
        self._amplitudes = len(nodes) * COEFFICIENTS // 2  # words, two to each

        layout = owners = None
        self._whole = False  # whether the bounds read the jets of whole models where those lie
        matchers = board.takers("match")
        if split and len(takers) > 1 and free.min() >= 0:
            layout = Layout.sliced(count, len(nodes), board, takers, free)
        if layout and bounded:
            try:
                taken = memory.taken + layout.words(board)
                owners = shard(count, self._amplitudes, board, matchers, taken, "models")
            except DoesNotFit:
                layout = None
        if layout is None and split and len(takers) > 1:
            placed.departures["mapping"] = "whole models (too little memory to split them)"
        if layout is None:
            owners = shard(count, len(nodes) * JET_WORDS, board, takers, memory.taken, "models")
            layout = Layout.whole(owners, len(nodes))
            self._whole = np.array_equal(takers, matchers)
            if bounded and not self._whole:
                taken = memory.taken + layout.words(board)
                owners = shard(count, self._amplitudes, board, matchers, taken, "models")
        if bounded and owners is not None and not self._whole:
            memory.resident += np.bincount(owners, minlength=len(board)) * self._amplitudes
        memory.resident += layout.words(board)
        memory.models += layout.words(board) / (len(nodes) * JET_WORDS)

        self._teams = Teams(self._machine, layout, nodes)
        self.holders, self._bounded = self._teams.members, bounded
        if bounded and owners is not None:
            self._models = Placement(self._machine, owners)
            self._store = bound.blocks(len(self._models.held), len(nodes), COEFFICIENTS)
            self.holders = np.union1d(self.holders, self._models.nodes)

    def store(self, piece: Piece) -> None:
        """Send jets (models, nodes, 2, 40) from the I/O node to their holders."""
        arrived = self._teams.load(*piece)
        if self._bounded and self._whole:
            self._machine.work(arrived.job, arrived.node, loop(self._amplitudes, bound.QUANTISING))
            bound.put(self._store, self._models.slot[arrived.key], _rounded(arrived.data))
        elif self._bounded:
            rounded = Piece(piece.start, _rounded(piece.features))
            job = np.arange(len(rounded.features)) // MODELS_PER_JOB
            self._machine.work(job, self._machine.host, loop(self._amplitudes, bound.QUANTISING))
            bound.put(self._store, *self._models.deal(rounded))

    def bounds(self, probes: np.ndarray, patch: int) -> np.ndarray:
        """The scores (probes, models) by amplitudes and maxima, which no variant's exceeds."""
        with self._machine.stage("match"):
            words = math.prod(probes.shape[1:3]) * COEFFICIENTS // 2
            self._models.each_does(len(probes), loop(words, bound.QUANTISING + bound.WIDENING))
            found = bound.scores(_rounded(probes), self._store, self._nodes, patch)
            return self._models.gather(*found)

    def some(
        self, probes: np.ndarray, variants: Sequence[Variant], job: np.ndarray, model: np.ndarray
    ) -> Rows:
        """The scores of the pairs that the I/O node asks for, keyed by the model."""
        asked = Rows.of(model.astype(np.int32), job=job, node=self._machine.host)
        asked = self._machine.broadcast(asked, self._teams.members, from_host=True)
        scored = self._teams.match(probes, asked.job, asked.data.astype(np.int64), variants)
        self._counters["exact_matches"] += len(scored)
        return scored

    def every(
        self,
        probes: np.ndarray,
        models: np.ndarray,
        variants: Sequence[Variant],
        given: np.ndarray | None = None,
        peaks: np.ndarray | None = None,
    ) -> np.ndarray:
        """The scores (probes, models, variants) of all of `models`, on the I/O node."""
        parts, size = [], self.round_size(variants)
        with self._machine.stage("match"):
            for some in np.split(models, range(size, len(models), size)):
                job, model = np.arange(len(probes)).repeat(len(some)), np.tile(some, len(probes))
                scored = self._teams.match(probes, job, model, variants, given, peaks)
                parts.append(scored.data.reshape(-1, len(some), len(variants)))
                if given is None:
                    self._counters["exact_matches"] += len(scored)
        return np.concatenate(parts, axis=1)

    def bunch(
        self, probes: np.ndarray, models: np.ndarray, variants: Sequence[Variant]
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `every`, and for each node the best of the models' maps: the bunch graph's."""
        peaks = self._no_peaks(probes, variants)
        scores = self.every(probes, models, variants, peaks=peaks)
        with self._machine.stage("gather"):
            return scores, self._teams.highest(peaks, np.unique(self._teams.of(models))[None])

    def maps(self, probes: np.ndarray, models: np.ndarray, variant: Variant) -> np.ndarray:
        """The maps (probes, nodes, map) of `models[i]` with probe i, on the I/O node."""
        peaks = self._no_peaks(probes, [variant])
        with self._machine.stage("match"):
            asked = self._machine.broadcast(self._from_host(models), self._teams.members)
            models = asked.data.astype(np.int64)
            self._teams.match(probes, asked.job, models, [variant], peaks=peaks)
        with self._machine.stage("gather"):
            return self._teams.highest(peaks[asked.job], self._teams.of(models)[:, None])

    def guided(
        self, probes: np.ndarray, maps: np.ndarray, models: np.ndarray, variants: Sequence[Variant]
    ) -> np.ndarray:
        """Match the I/O node's `maps` by each variant, and score `models` at the nodes found."""
        machine = self._machine
        with machine.stage("match"):
            rows = probes.shape[2]
            each = [matching.correspondences(maps, self._nodes, v.patch, rows) for v in variants]
            found, works = zip(*each, strict=True)
            places = np.stack(found, axis=1).astype(np.int32)
            given = Rows.of(places, job=np.arange(len(maps)), node=machine.host)
            machine.work(given.job, given.node, sum(works, NO_WORK))
            places = machine.broadcast(given, self._teams.members).data.astype(np.int64)
        return self.every(probes, models, [v._replace(scheme=GIVEN) for v in variants], places)

    def round_size(self, variants: Sequence[Variant]) -> int:
        """The most models that one probe meets in a round."""
        return max(ROUND_WORDS // (self._teams.size * sum(v.width for v in variants)), 1)

    def _no_peaks(self, probes: np.ndarray, variants: Sequence[Variant]) -> np.ndarray:
        shape = len(probes), len(self._nodes), matching.map_size(variants, probes)
        return np.full(shape, -1, np.float32)


def _rounded(jets: np.ndarray) -> np.ndarray:
    """The amplitudes of jets (..., 2, 40), as the bound takes them."""
    return bound.quantise(jets.reshape(*jets.shape[:-2], JET_WORDS), COEFFICIENTS)
