"""The race on a board: the models are dealt to the nodes, which pool their maxima every step."""

import numpy as np

from c40face.kernels.jets import links, race
from c40face.kernels.jets.gabor import JET_WORDS
from c40face.kernels.jets.lengths import raw_lengths
from c40face.kernels.jets.race import Race, RaceRules
from c40face.kernels.jets.wavelets import COEFFICIENTS
from c40face.kernels.work import OPERATIONS, Work, choosing, loop, steps
from c40face.pipeline.graphs import grids
from c40face.pipeline.graphs.convolution import Convolution
from c40face.pipeline.graphs.grids import IMAGE_COLUMNS, IMAGE_ROWS, IMAGE_X, IMAGE_Y, MODEL_SIDE
from c40face.pipeline.recogniser.placement import Piece, Placed, Unfinished
from c40face.pipeline.sources.frames import Frames
from c40face.topology.machine import Machine
from c40face.topology.rows import Rows

ATTENTION = 0.001  # the attention a at the start, for each unit of a jet's raw length
NEWS_EVERY = 20  # steps, after which nodes that have no models hear whether the race is over
# The emulator keeps a batch's every step on every node until the batch ends: about 1 kB for each.
MOST_NODE_STEPS = 640_000
MOST_MODELS = 1024  # whose links the host holds at once, unless one probe has more


class PlacedLinks(Placed):
    """A model is a grid of jets, column by column.

    The winner's score is its likeness, the mean of its neurons' strongest links at the start. Each
    other model gets a share of that, by how long it lasted.
    """

    model_type = np.dtype((np.float32, (MODEL_SIDE, MODEL_SIDE, 2, COEFFICIENTS)))

    def __init__(
        self, machine: Machine, people: np.ndarray, mapping: str, rules: RaceRules
    ) -> None:
        super().__init__(machine, people)
        board, memory, self.rules = machine.board, self.memory, rules
        self._convolution = Convolution(machine, memory, mapping)
        if not len(people):
            memory.per_probe += self._convolution.words(
                MODEL_SIDE, MODEL_SIDE, np.array([machine.host])
            )
            return
        takers, self.counters["steps"] = board.takers("match"), 0
        readers = np.union1d(takers, machine.host)
        memory.per_probe += self._convolution.words(IMAGE_COLUMNS, IMAGE_ROWS, readers)
        memory.per_probe[takers] += race.NODE_WORDS
        memory.resident[takers] += race.TABLE_WORDS
        # A model has its links anew for each probe under way, and needs room for those of one.
        self._models = self.deal_models(links.MODEL * JET_WORDS + race.MODEL_WORDS, takers)
        memory.resident -= self._models.counts * race.MODEL_WORDS
        memory.per_probe += self._models.counts * race.MODEL_WORDS
        self._jets = np.empty(len(self._models.held), self.model_type)

        nodes = self._models.nodes
        if len(nodes) > 1:
            self.largest_batch = max(MOST_NODE_STEPS // (len(nodes) * rules.limit), 1)
        # The maxima meet on the middle node: the one whose longest route to another is shortest.
        self._middle = nodes[board.routes.hops[np.ix_(nodes, nodes)].max(axis=1).argmin()]
        self._leaders = np.where(self._models.counts > 0, self._middle, -1)
        self._holder = self._models.mine.searchsorted(self._models.owners[self._models.held])

    def describe(self, frames: Frames) -> np.ndarray:
        return self._convolution.to_host(frames, *grids.model_grids(frames.landmarks))

    def store(self, piece: Piece) -> None:
        slots, jets = self._models.deal(piece)
        self._jets[slots] = jets

    def answer(self, frames: Frames, top: int | None) -> np.ndarray:
        return self.survey(frames, top)[0]

    def survey(self, frames: Frames, top: int | None) -> tuple[np.ndarray, np.ndarray]:
        """The order of a race says nothing of strangers, so models are rated by their likeness."""
        machine, models = self.machine, self._models
        images, attention = self.images(frames)
        likeness, lasted = np.empty((2, len(images), len(models.held)), np.float32)
        at_once = max(MOST_MODELS // len(self.people), 1) if len(models.nodes) > 1 else 1
        for first in range(0, frames.count, at_once):
            jobs = np.arange(first, min(first + at_once, frames.count))
            mine = jobs if len(models.mine) else jobs[:0]  # a rank with no models has no race
            with machine.stage("match"):
                running, likeness[mine] = self.started(images[mine], attention[mine])
                machine.work(
                    mine[:, None], models.mine, links.STARTING * models.counts[models.mine]
                )
                if len(models.nodes) == 1:
                    self._alone(running, jobs)
                else:
                    self._together(running, jobs)
            lasted[mine] = running.standings()

        likeness, lasted = (models.gather(v, steps(2, 4)) for v in (likeness, lasted))
        with machine.stage("gather"):
            work = choosing(len(self.people), 1) + loop(len(self.people), steps(1, 2))
            machine.work(np.arange(len(lasted)), machine.host, work)
        winner = np.arange(len(lasted)), lasted.argmax(axis=1)
        return lasted / lasted[winner][:, None] * likeness[winner][:, None], likeness

    def grid(self, landmarks: np.ndarray) -> np.ndarray:
        return grids.crossings(*grids.model_grids(landmarks))

    def locate(self, frames: Frames, models: np.ndarray) -> np.ndarray:
        """Where the strongest links of each model lead, after it has run alone for all steps."""
        machine, (images, attention) = self.machine, self.images(frames)
        with machine.stage("match"):
            asked = self.from_host(models)
            asked = machine.send(asked, self._models.owners[asked.data])
            alone = Race(self.rules._replace(endless=True), 1, *np.zeros((2, 1), np.int64))
            ends = np.empty((len(asked), MODEL_SIDE, MODEL_SIDE), np.int32)
            counts = np.empty((len(asked), len(OPERATIONS)))
            for row, (job, slot) in enumerate(
                zip(asked.job, self._models.slot[asked.data], strict=True)
            ):
                alone.start(0, images[job], attention[job], self._jets[slot : slot + 1])
                work = links.STARTING + alone.finish(np.zeros(1, np.int64))
                ends[row].flat = links.weights(alone.links[0], 0).argmax(axis=1)
                counts[row] = (work + links.MODEL * choosing(links.FAN, 1)).counts.ravel()
            found = machine.compute(asked, ends, Work(counts))
        with machine.stage("gather"):
            return points(machine.gather(found).data)

    def images(self, frames: Frames) -> tuple[np.ndarray, np.ndarray]:
        """Give the nodes that have models each frame's jets, and its attention at the start."""
        machine, readers = self.machine, np.union1d(self._models.nodes, self.machine.host)
        jets = self._convolution.to_nodes(frames, IMAGE_X, IMAGE_Y, readers)
        with machine.stage("convolve"):
            lengths, work = raw_lengths(frames.pixels, IMAGE_X, IMAGE_Y)
            rows = Rows.of(lengths, job=np.arange(len(lengths)), node=machine.host)
            machine.work(rows.job, rows.node, work)
        with machine.stage("share-jets"):
            lengths = machine.broadcast(rows, readers).data
        return jets, ATTENTION * lengths.reshape(-1, links.IMAGE)

    def started(
        self, images: np.ndarray, attention: np.ndarray, rules: RaceRules | None = None
    ) -> tuple[Race, np.ndarray]:
        """A race of this rank's models for each image, and their likeness."""
        people = self.people[self._models.held]
        running = Race(rules or self.rules, len(images), people, self._holder)
        likeness = np.empty((len(images), len(self._jets)), np.float32)
        for i, image in enumerate(images):
            likeness[i] = running.start(i, image, attention[i], self._jets)
        return running, likeness

    def _alone(self, running: Race, jobs: np.ndarray) -> None:
        """One node has all the models, so it hears only itself."""
        probes = np.arange(len(running.steps))
        self.machine.work(jobs[probes, None], self._models.mine, running.finish(probes))
        self._announce(running, jobs, probes, Unfinished(self.machine, jobs[-1] + 1))

    def _together(self, running: Race, jobs: np.ndarray) -> None:
        """After each step the nodes' offers go up the links to the middle, and the maxima down."""
        machine, mine = self.machine, self._models.mine
        probes = np.arange(len(running.steps))
        heard = np.zeros((len(probes), race.OFFER), np.float32)
        races = Unfinished(machine, jobs[-1] + 1)
        races.going[: jobs[0]] = False
        while races:
            before = probes
            for _ in range(NEWS_EVERY):
                probes, offers, work = running.run(probes, heard)
                machine.work(jobs[probes, None], mine, work)
                job, node = jobs[probes].repeat(len(mine)), np.tile(mine, len(probes))
                rows = Rows.of(offers.reshape(-1, race.OFFER), job=job, node=node)
                rows = machine.reduce(rows, self._leaders, np.maximum)
                heard = machine.broadcast(rows, self._models.nodes).data
            self._announce(running, jobs, np.setdiff1d(before, probes), races)

    def _announce(
        self, running: Race, jobs: np.ndarray, over: np.ndarray, races: Unfinished
    ) -> None:
        """The middle node tells the board which races are `over`, and the I/O node their steps."""
        over = over if self.machine.carries[self._middle] else over[:0]
        taken = Rows.of(running.steps[over].astype(np.int32), job=jobs[over], node=self._middle)
        self.counters["steps"] += int(self.machine.gather(taken).data.sum())
        races.end(taken.job, taken.key, self._middle)


def points(neurons: np.ndarray) -> np.ndarray:
    """The x and y (..., 2) of the image's neurons of these numbers."""
    column, row = np.divmod(neurons, IMAGE_ROWS)
    return np.stack([IMAGE_X[column], IMAGE_Y[row]], axis=-1)
