"""Computing jets on the board. The unit of work is one column of one image's grid."""

from dataclasses import replace

import numpy as np

from c40face.kernels.jets import gabor
from c40face.kernels.jets.wavelets import SIGMA
from c40face.pipeline.recogniser.placement import Memory
from c40face.pipeline.sources.frames import FRAME_WORDS, Frames
from c40face.topology.machine import Machine
from c40face.topology.rows import Rows
from c40face.topology.sharing import turns


class Convolution:
    """With "split", an image's columns go to different nodes; with "farm", whole images do.

    Either way the nodes take turns, as often as their speed allows, from the I/O node outward.
    `sigma` and `phases` are those of `gabor.jets`. Without phases, the jets that are sent on are
    (1, 40), and not (2, 40).
    """

    def __init__(
        self,
        machine: Machine,
        memory: Memory,
        mapping: str,
        sigma: float = SIGMA,
        phases: bool = True,
    ) -> None:
        self._machine, self._split = machine, mapping == "split"
        self._sigma, self._phases = sigma, phases
        self.nodes = machine.board.takers("convolve")
        memory.resident[self.nodes] += gabor.TAP_WORDS + gabor.SCRATCH_WORDS
        self._turns = turns(machine.board, self.nodes)

    def words(
        self, columns: int, rows: int, readers: np.ndarray, depth: int = gabor.JET_WORDS
    ) -> np.ndarray:
        """The words that each node needs for one image, if `readers` get `depth` of each jet."""
        per_image = np.zeros(len(self._machine.board), np.int64)
        made = np.bincount(np.resize(self._turns, columns)).max() if self._split else columns
        per_image[self.nodes] = made * rows * gabor.JET_WORDS
        per_image[readers] = np.maximum(per_image[readers], columns * rows * depth)
        per_image[np.union1d(self.nodes, self._machine.host)] += FRAME_WORDS
        return per_image

    def to_nodes(
        self, frames: Frames, x: np.ndarray, y: np.ndarray, nodes: np.ndarray
    ) -> np.ndarray:
        """Give `nodes` the jets (images, columns, rows, 2, 40) of a grid that all images share."""
        columns = self.columns(frames, x, y)
        with self._machine.stage("share-jets"):
            jets = self._machine.broadcast(columns, nodes).data
        return jets.reshape(-1, len(x), *jets.shape[1:])

    def to_host(self, frames: Frames, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Give the I/O node the jets (images, columns, rows, 2, 40) of a grid for each image."""
        columns = self.columns(frames, x, y)
        with self._machine.stage("gather"):
            jets = self._machine.gather(columns).data
        return jets.reshape(-1, x.shape[-1], *jets.shape[1:])

    def columns(self, frames: Frames, x: np.ndarray, y: np.ndarray) -> Rows:
        """Each column's jets (rows, 2, 40), on the node that made them, keyed by the column.

        `x` and `y` are either one list of positions each, which every node knows, or have a row for
        each frame, which is fed in and travels with it.
        """
        columns = self.spread(self.feed(frames), frames.numbers, x, y)
        return columns if self._phases else replace(columns, data=columns.data[:, :, :1].copy())

    def feed(self, frames: Frames) -> Rows:
        with self._machine.stage("read"):
            return self._machine.feed(frames.pixels)

    def spread(self, fed: Rows, numbers: np.ndarray, x: np.ndarray, y: np.ndarray) -> Rows:
        """As `columns`, for images that are `fed` already. Each jet is (2, 40), phases or not.

        Their `numbers` in the run decide whose turn it is.
        """
        machine, width = self._machine, x.shape[-1]
        turn = numbers[:, None].repeat(width, axis=1)
        if self._split:
            turn = turn * width + np.arange(width)
        makers = self._turns[turn % len(self._turns)]
        job, column = np.nonzero(machine.carries[makers])
        with machine.stage("convolve"):
            pixels = self._hand_out(fed, makers)
            image = np.asarray(pixels.job.searchsorted(job))
            grids = np.concatenate([x, y], axis=-1, dtype=np.float32)
            if grids.ndim == 1:
                grids = np.broadcast_to(grids, (len(pixels), len(grids)))
            else:
                grids = self._hand_out(machine.feed(grids), makers).data
            jets, work = gabor.jets(
                pixels.data,
                image,
                grids[image, column],
                grids[image, width:],
                self._sigma,
                self._phases,
            )
            machine.work(job, makers[job, column], work)
        return Rows(job, makers[job, column], column, jets)

    def _hand_out(self, rows: Rows, makers: np.ndarray) -> Rows:
        if self._split:
            return self._machine.broadcast(rows, makers)
        return self._machine.send(rows, makers[rows.job, 0]).sorted()
