"""The network as a program for the board: from frames to pattern vectors."""

from dataclasses import replace
from itertools import islice

import numpy as np

from c40face.kernels.multistage.levels import SEGMENTS
from c40face.kernels.multistage.ragged import totals
from c40face.kernels.work import NO_WORK, OPERATIONS, Work
from c40face.pipeline.multistage.exchange import Exchange
from c40face.pipeline.multistage.network import Channels, Matrix, levels
from c40face.pipeline.multistage.transform import Graded, Transform
from c40face.pipeline.multistage.wheel import Wheel
from c40face.pipeline.recogniser.placement import Placed
from c40face.pipeline.sources.frames import FRAME_WORDS, Frames
from c40face.topology.machine import Machine
from c40face.topology.rows import Rows

# A CPU passes no message on during a piece of work, so level 2's long rows are cut into pieces.
# The first is short, since other nodes' components are then still on their way.
_PIECES = 1 / 16, 3 / 16, 12 / 16
_NEWS_EVERY = 4  # levels, after which the board is told of the networks that have ended


class Networks(Placed):
    """All the networks of a batch advance together, a level at a time. A job is an image.

    Image i has the networks `i * networks` onward.
    """

    side_by_side = 1500

    def __init__(
        self, machine: Machine, people: np.ndarray, transform: Transform, components: int | None
    ) -> None:
        super().__init__(machine, people)
        self.transform, self.components = transform, components
        self.networks = transform.front.networks
        self.labelling = Wheel(machine.board, "label")
        self.clustering = Wheel(machine.board, "cluster")
        self.embedding = Wheel(machine.board, "embed", "compare")
        self._reserve()

    def patterns(self, frames: Frames) -> Channels:
        """The pattern vectors that are not empty, one a row, each on its network's `collector`."""
        A = self.first_level(frames)
        output, nodes = [A.take(np.arange(0))], [np.arange(0)]
        emissions = levels(A, self.G, lambda _: bool(self._exchange.unfinished))
        for k, emitted in enumerate(islice(emissions, self.components), 2):
            nodes.append(self._exchange.node(emitted.network, emitted.row, k))
            if not frames.start:  # timings give the marks of a run's first probe
                self.machine.mark(0, nodes[-1][emitted.network < self.networks], k - 1)
            output.append(
                replace(emitted, row=np.zeros_like(emitted.row), column=emitted.column + k)
            )
        with self.machine.stage("gather"):
            entries, source = Matrix.join(output), np.concatenate(nodes)
            return self._exchange.moved(entries, source, self.collector(entries.network))

    def first_level(self, frames: Frames) -> Matrix:
        """Begin a batch: A₁ = G(M), on the nodes of the segments."""
        self.labelling.first = self.clustering.first = self.embedding.first = frames.start
        self._exchange = Exchange(self.machine, self.clustering, frames.count, self.networks)
        segments = self.transform.front.label(self.machine, self.labelling, frames)
        with self.machine.stage("exchange/1"):
            home = self._exchange.node(segments.job * self.networks, segments.key, 1)
            # In order, so that an image's work on a node is rounded alike at any number of ranks.
            segments = self.machine.send(segments, home).sorted()
        with self.machine.stage("cluster/1"):
            return self._logged(self.transform.first(segments), 1)

    def G(self, rows: Matrix, k: int) -> Matrix:
        """Bring each entry of level k's rows to its channel's node, and transform them there."""
        with self.machine.stage(f"exchange/{k}"):
            channels = self._exchange.channels(rows, k)
            if (k - 1) % _NEWS_EVERY == 0 or k - 1 == self.components:
                self._exchange.announce()
        with self.machine.stage(f"cluster/{k}"):
            graded = self.transform.G(channels, k) if len(channels.row) else (channels, NO_WORK)
            return self._logged(graded, k)

    def collector(self, network: np.ndarray) -> np.ndarray:
        return self.embedding.node(*np.divmod(network, self.networks), self.networks)

    def features(self, frames: Frames) -> Rows:
        """Each network's features, float32 (cells), on its collector, with its number as key."""
        machine, transform, patterns = self.machine, self.transform, self.patterns(frames)
        with machine.stage("embed"):
            nodes = self.collector(np.arange(frames.count * self.networks))
            mine = np.flatnonzero(machine.carries[nodes])
            features = np.zeros((len(mine), transform.cells), np.float32)
            features[mine.searchsorted(patterns.network)] = transform.embed(patterns)
            work = transform.embed_work(patterns.lengths)
            machine.work(patterns.network // self.networks, nodes[patterns.network], work)
            return Rows.of(features, job=mine // self.networks, node=nodes[mine], key=mine)

    def on_host(self, frames: Frames, first_level: bool = False) -> Channels:
        """The pattern vectors, or else the rows of A₁, gathered to the I/O node."""
        if first_level:
            entries = self.first_level(frames)
            source = self._exchange.node(entries.network, entries.row, 1)
        else:
            entries = self.patterns(frames).matrix()
            source = self.collector(entries.network)
        with self.machine.stage("gather"):
            return self._exchange.moved(entries, source, np.full_like(source, self.machine.host))

    def _reserve(self) -> None:
        transform, front = self.transform, self.transform.front
        components = self.networks * transform.longest * (len(transform.parts) + 1)
        resident, per_image = self.memory.resident, self.memory.per_probe
        front.reserve(self.memory, self.labelling, self.machine.host)
        resident[self.clustering.nodes] += transform.table_words
        resident[self.embedding.nodes] += transform.embed_words
        per_image[self.machine.host] += FRAME_WORDS
        per_image += self.clustering.most(SEGMENTS) * front.segment_words
        per_image[self.clustering.nodes] += components
        readers = np.union1d(self.embedding.nodes, self.machine.board.takers("compare"))
        per_image[readers] += self.networks * transform.cells
        per_image[np.setdiff1d(self.embedding.nodes, self.clustering.nodes)] += components

    def _logged(self, graded: Graded, k: int) -> Matrix:
        rows, work = graded
        node = self._exchange.node(rows.network, rows.row, k)
        counts = np.broadcast_to(Work.of(work).counts, (len(node), len(OPERATIONS)))
        job, node, counts = totals(
            rows.network // self.networks, node, np.ascontiguousarray(counts)
        )
        self.machine.work(job, node, Work(counts), _PIECES if k == 2 else (1,))
        return rows.matrix()
