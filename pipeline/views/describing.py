"""From a frame to its graph and its descriptor, on the board."""

from dataclasses import replace

import numpy as np

from c40face.kernels.jets import balancing, bound, products, whitening
from c40face.kernels.jets.wavelets import COEFFICIENTS
from c40face.kernels.jets.whitening import TERMS
from c40face.kernels.work import loop
from c40face.pipeline.graphs.convolution import Convolution
from c40face.pipeline.recogniser.placement import Memory
from c40face.pipeline.sources.frames import FRAME_WORDS, Frames
from c40face.pipeline.sources.framing import landmarks
from c40face.pipeline.views import descriptor
from c40face.pipeline.views.descriptor import INPUTS, LENGTH
from c40face.pipeline.views.view_graphs import COLUMNS, ROWS, SIGMA, X, Y
from c40face.topology.machine import Machine
from c40face.topology.rows import Rows
from c40face.topology.sharing import share_out, turns

PART = 16  # rows of the descriptor's map, which lie together
# On a board of so many nodes and so few hops, a graph's columns are pooled before a broadcast.
_MANY, _SHORT_ROUTES = 16, 8
_PIECES = [1 / 16] * 16  # of aligning a face, between which its node passes messages on


class Describer:
    """The nodes that align take turns with the frames. Those that describe share the map."""

    def __init__(self, machine: Machine, memory: Memory, mapping: str) -> None:
        board, self._machine = machine.board, machine
        self._whitened = Convolution(machine, memory, mapping, SIGMA, phases=False)
        self._balanced = Convolution(machine, memory, mapping, descriptor.SIGMA, phases=False)
        aligners, holders = board.takers("align", "convolve"), board.takers("describe", "match")
        readers = np.union1d(holders, board.takers("match"))
        memory.resident[self._whitened.nodes] += whitening.TABLE_WORDS
        memory.per_probe += self._whitened.words(COLUMNS, ROWS, readers, TERMS)

        # A node that has no room for a job leaves it to the others, if they have.
        squares = 2 * FRAME_WORDS  # the one that is tried, and the best so far
        roomy = (board.memory_words - memory.taken)[aligners] >= landmarks.WORDS + squares
        aligners = aligners[roomy] if roomy.any() else aligners
        memory.resident[aligners] += landmarks.WORDS
        memory.per_probe[aligners] += squares
        self._turns = turns(board, aligners)

        self._pools = len(board) >= _MANY and board.hops_from(board.host).max() <= _SHORT_ROUTES
        count, words = LENGTH // PART, PART * INPUTS // 4
        working = len(descriptor.X) * len(descriptor.Y) * COEFFICIENTS // 4 + INPUTS
        room = ((board.memory_words - memory.taken - working)[holders] // words).clip(0, count)
        shares = share_out(count, board.speeds[holders], room if room.sum() >= count else None)
        self._holders, self.nodes = np.repeat(holders, shares), np.sort(holders[shares > 0])
        memory.resident[holders] += shares * words
        memory.per_probe[self.nodes] += working
        self._parts = np.flatnonzero(machine.carries[self._holders])  # those of this rank
        self._rows = tuple(np.arange(LENGTH).reshape(-1, PART)[self._parts].ravel().tolist())

    def aligned(self, frames: Frames) -> Rows:
        """Each aligned frame, on the node that found it."""
        machine, fed = self._machine, self._whitened.feed(frames)
        with machine.stage("align"):
            aligners = self._turns[frames.numbers[fed.job] % len(self._turns)]
            given = machine.send(fed, aligners, from_host=True).sorted()
            faces, work = landmarks.find(given.data)
            machine.work(given.job, given.node, work, _PIECES)
            return replace(given, data=faces.pixels)

    def whitened(self, aligned: Rows, frames: Frames) -> Rows:
        """Each column of whitened jets, on the node that made it."""
        columns = self._whitened.spread(aligned, frames.numbers, X, Y)
        with self._machine.stage("convolve"):
            return self._machine.compute(columns, *whitening.whiten(columns.data))

    def shared(self, columns: Rows, readers: np.ndarray, frames: Frames) -> np.ndarray:
        """Give the `readers`, and the holders of the map, the quantised graphs."""
        with self._machine.stage("share-jets"):
            rounding = loop(ROWS * TERMS // 2, bound.QUANTISING)
            columns = self._machine.compute(columns, bound.quantise(columns.data, TERMS), rounding)
            return self._to_all(columns, COLUMNS, np.union1d(readers, self.nodes), frames)

    def descriptors(self, aligned: Rows, graphs: np.ndarray, frames: Frames) -> Rows:
        """Each frame's descriptor, on the I/O node."""
        machine = self._machine
        columns = self._balanced.spread(aligned, frames.numbers, descriptor.X, descriptor.Y)
        with machine.stage("convolve"):
            columns = machine.compute(columns, *balancing.balance(columns.data))
        with machine.stage("share-jets"):
            jets = self._to_all(columns, len(descriptor.X), self.nodes, frames)
        with machine.stage("describe"):
            inputs, folding = descriptor.inputs(graphs[: len(jets)], jets)
            mine = self.nodes[machine.carries[self.nodes]]
            machine.work(np.arange(len(inputs))[:, None], mine, folding)
            sums, work = products.products(inputs, descriptor.weights(self._rows))
            job, part = np.indices((len(sums), len(self._parts))).reshape(2, -1)
            part, sums = self._parts[part], sums[:, : len(self._rows)].reshape(-1, PART)
            machine.work(job, self._holders[part], PART * work)
            sums = machine.gather(Rows(job, self._holders[part], part, sums)).data
            sums = sums.reshape(-1, LENGTH)
            whole = Rows.of(sums, job=np.arange(len(sums)), node=machine.host)
            return machine.compute(whole, *descriptor.finished(sums))

    def _to_all(self, columns: Rows, width: int, nodes: np.ndarray, frames: Frames) -> np.ndarray:
        """Give `nodes` each graph of `width` columns: (graphs, columns, ...).

        Pooled on one node, a graph crosses each link as one message, and not as twenty. That is far
        less to emulate. But it is stored whole at each hop, which a long route would show.
        """
        rows, shape = columns, (-1, width, *columns.data.shape[1:])
        if self._pools:
            pools = nodes[frames.numbers[columns.job] % len(nodes)]
            pooled = self._machine.send(columns, pools).sorted()
            rows = replace(pooled[::width], data=pooled.data.reshape(shape))
        return self._machine.broadcast(rows, nodes).data.reshape(shape)
