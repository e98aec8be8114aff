"""The method `views` on the board. A model's views lie together on one node."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from c40face.kernels.jets import bound, posing, products
from c40face.kernels.jets.whitening import TERMS
from c40face.kernels.work import ON_CHIP_WORDS, Work, choosing, loop, steps
from c40face.pipeline.recogniser.placement import Piece, Placed, ranked
from c40face.pipeline.sources.frames import FRAME_WORDS, Frames
from c40face.pipeline.views import descriptor, view_graphs
from c40face.pipeline.views.describing import Describer
from c40face.pipeline.views.descriptor import IDENTITY, LENGTH, SETTING
from c40face.pipeline.views.view_graphs import COLUMNS, FRONTAL, POSES, ROWS, views
from c40face.topology.machine import Machine
from c40face.topology.rows import Rows

Matching = Callable[[np.ndarray], tuple[np.ndarray, Work]]
SHORTLIST, ONE_IN, LONGEST = 32, 24, 192  # models: at least these, or this share, up to these
_PAIRS = 2**14  # that an exhaustive search hands to the kernel at once


class PlacedViews(Placed):
    """A model is int16: its descriptor, two numbers to each, and then the jets of its views."""

    side_by_side = 512

    def __init__(
        self, machine: Machine, people: np.ndarray, mapping: str, exhaustive: bool
    ) -> None:
        super().__init__(machine, people)
        words = LENGTH // 4 + sum(map(len, views())) * TERMS // 2  # which stay packed
        self.model_type = np.dtype((np.int16, (2 * words,)))
        usual = min(max(SHORTLIST, len(people) // ONE_IN), LONGEST)
        self._shortlist = len(people) if exhaustive else usual
        # To enrol, the I/O node holds a posed frame and the nodes of the views.
        self.memory.per_probe[machine.host] += FRAME_WORDS + words
        self._describer = Describer(machine, self.memory, mapping)
        if len(people):
            board = machine.board
            matchers, listers = board.takers("match"), board.takers("shortlist", "match")
            if np.array_equal(matchers, listers):
                self._listed = self._models = self.deal_models(words, matchers, in_turn=True)
            else:
                self._listed = self.deal_models(IDENTITY // 4, listers)
                self.memory.models[:] = 0  # a model counts where its views lie
                self._models = self.deal_models(words - IDENTITY // 4, matchers, in_turn=True)
            held = len(self._models.held)
            self._identities = products.blocks(len(self._listed.held), IDENTITY)
            self._settings = np.empty((held, SETTING), np.int8)
            self._jets = np.empty((held, sum(map(len, views())), TERMS // 2), np.int32)

    def describe(self, frames: Frames) -> np.ndarray:
        machine, describer, graphs = self.machine, self._describer, {}
        aligned = describer.aligned(frames)
        for pose in POSES:
            posed = aligned
            if pose != FRONTAL:
                with machine.stage("convolve"):
                    posed = machine.compute(aligned, *posing.posed(aligned.data, pose))
            columns = describer.whitened(posed, frames)
            if pose == FRONTAL:
                shared = describer.shared(columns, describer.nodes, frames)
                described = describer.descriptors(aligned, shared, frames)
            with machine.stage("gather"):
                graphs[pose] = machine.gather(columns).data.reshape(-1, COLUMNS, ROWS, TERMS)
        with machine.stage("convolve"):
            jets = machine.compute(described, *view_graphs.model(graphs)).data
        jets = jets.reshape(len(jets), jets.shape[1] * TERMS)
        return np.hstack([described.data.view(np.int16), jets])

    def export(self, frames: Frames) -> dict[str, np.ndarray]:
        descriptors, jets = _parts(self.describe(frames), LENGTH)
        return {"descriptors": descriptors, "features": jets}

    def store(self, piece: Piece) -> None:
        identities, rest = np.split(piece.features, [IDENTITY // 2], axis=1)
        slots, identities = self._listed.deal(Piece(piece.start, identities))
        products.put(self._identities, slots, identities.view(np.int8))
        slots, rest = self._models.deal(Piece(piece.start, rest))
        self._settings[slots], jets = _parts(rest, SETTING)
        self._jets[slots] = jets.view(np.int32)

    def answer(self, frames: Frames, top: int | None) -> np.ndarray:
        """A model's score is the product of the identities, plus the score of its match.

        Off the shortlist, the lowest score of any match on it stands in for the model's own.
        """
        machine, describer, models = self.machine, self._describer, self._models
        aligned = describer.aligned(frames)
        graphs = describer.shared(describer.whitened(aligned, frames), models.nodes, frames)
        described = describer.descriptors(aligned, graphs, frames)
        identities, settings = (
            replace(described, data=part.copy()) for part in np.split(described.data, [IDENTITY], 1)
        )
        with machine.stage("shortlist"):
            probes = machine.broadcast(identities, self._listed.nodes, from_host=True).data
            self._listed.each_does(len(probes), products.unpacking(IDENTITY))
            likeness = self._listed.gather(*products.products(probes, self._identities))
        with machine.stage("match"):
            probes = machine.broadcast(settings, models.nodes, from_host=True).data
            widening = loop(COLUMNS * ROWS * TERMS // 2, bound.WIDENING)
            models.each_does(len(probes), widening + products.unpacking(SETTING))
            match = partial(self._match, graphs, probes.astype(np.int32))
            if self._shortlist < len(self.people):
                matched = self._match_some(match, likeness)
            else:
                matched = self._match_all(match, len(probes))
        with machine.stage("gather"):
            machine.work(np.arange(len(likeness)), machine.host, scoring(len(self.people)))
            matched += np.multiply(likeness, descriptor.ONE**-2, dtype=np.float32)
            return matched

    def _match(
        self, graphs: np.ndarray, settings: np.ndarray, pairs: np.ndarray
    ) -> tuple[np.ndarray, Work]:
        """For pairs of a probe and a slot: Equation 1, less the product of the settings."""
        scores, work = view_graphs.scores(graphs, self._jets, pairs)
        alike = (settings[pairs[:, 0]] * self._settings[pairs[:, 1]]).sum(axis=1)
        scores -= np.multiply(alike, descriptor.ONE**-2, dtype=np.float32)
        return scores, work + products.row_work(SETTING)

    def _match_all(self, match: Matching, count: int) -> np.ndarray:
        held = len(self._models.held)
        scores = np.empty(count * held, np.float32)
        for start in range(0, len(scores) or 1, _PAIRS):
            numbers = np.arange(start, min(start + _PAIRS, len(scores)))
            scores[numbers], work = match(np.column_stack(np.divmod(numbers, held)))
        return self._models.gather(scores.reshape(count, held), work)

    def _match_some(self, match: Matching, likeness: np.ndarray) -> np.ndarray:
        """The I/O node broadcasts each probe's shortlist, and each node matches its own of those.

        A message for each node would wait at every node on its way that had begun to match.
        """
        machine, models, count, size = self.machine, self._models, len(likeness), self._shortlist
        with machine.stage("shortlist"):
            chosen = np.sort(ranked(likeness, size), axis=1)
            lists = Rows.of(chosen.astype(np.int32), job=np.arange(count), node=machine.host)
            machine.work(lists.job, lists.node, choosing(len(self.people), size))
            heard = machine.broadcast(lists, models.nodes, from_host=True).data
            models.each_does(len(heard), loop(size, steps(1, 2, compare=1)))
        job, place = np.nonzero(machine.carries[models.owners[heard]])
        model = heard[job, place]
        asked = Rows.of(model, job=job, node=models.owners[model], key=model)
        scored = machine.compute(asked, *match(np.column_stack([job, models.slot[model]])))
        with machine.stage("gather"):
            found = machine.gather(scored).data.reshape(count, size)
        table = found.min(axis=1, keepdims=True).repeat(likeness.shape[1], axis=1)
        np.put_along_axis(table, chosen, found, axis=1)
        return table


def scoring(models: int) -> Work:
    """Adding the two parts of each model's score."""
    outside = int(models > ON_CHIP_WORDS)
    return loop(models, steps(2, 4, read=outside, write=outside))


def _parts(models: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """The first `length` bytes, and then the jets (models, nodes, terms)."""
    descriptors, jets = np.split(models, [length // 2], axis=1)
    return descriptors.view(np.int8), jets.reshape(len(jets), jets.shape[1] // TERMS, TERMS)
