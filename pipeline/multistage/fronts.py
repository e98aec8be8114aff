"""The front ends: what the nodes make of an image before the networks see it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from c40face.kernels.jets import gabor
from c40face.kernels.jets.wavelets import COEFFICIENTS
from c40face.kernels.multistage import levels
from c40face.kernels.work import Work, loop, steps, unit_length
from c40face.pipeline.multistage.wheel import Wheel
from c40face.pipeline.recogniser.placement import Memory
from c40face.pipeline.sources.frames import FRAME_WORDS, Frames
from c40face.topology.machine import Machine
from c40face.topology.rows import WORD_BYTES, Rows

# The points at which jets are taken: 2 × 2 in each segment, and symmetric about the midline.
MIDLINE = 63.5
GRID_X = MIDLINE + np.array([-49, -40, -31, -22, -13, -4, 4, 13, 22, 31, 40, 49])
GRID_Y = 5.0 + 9 * np.arange(14)


class Front(ABC):
    """The stage `label`."""

    networks: int  # how many an image feeds
    segment_words: int  # what `label` makes of one segment

    @abstractmethod
    def label(self, machine: Machine, wheel: Wheel, frames: Frames) -> Rows:
        """Scatter the frames and describe them. Each row's key is the number of its segment."""

    @abstractmethod
    def reserve(self, memory: Memory, wheel: Wheel, host: int) -> None:
        """Add what each node needs for this."""


class Connectivity(Front):
    """A row for each segment: its pixels' levels and connectivities, from `levels.label`."""

    networks = levels.LEVELS
    segment_words = -(-levels.TALL * levels.WIDE // WORD_BYTES)

    def label(self, machine: Machine, wheel: Wheel, frames: Frames) -> Rows:
        with machine.stage("scatter"):
            tiles = Rows.join([*self._scattered(machine, wheel, frames.pixels)])
        with machine.stage("label"):
            # The threshold needs all of the image. So no node starts its long work before every
            # tile has arrived, and none has to wait for a node that should pass it on.
            sums = machine.gather(machine.compute(tiles, *levels.brightness(tiles.data, tiles.key)))
            found = levels.thresholds(sums.data)
            limits = Rows.of(found, job=np.arange(len(found)), node=machine.host)
            machine.work(limits.job, limits.node, levels.THRESHOLD_WORK)
            limits = machine.broadcast(limits, wheel.nodes, from_host=True)
            return machine.compute(
                tiles, *levels.label(tiles.data, tiles.key, limits.data[tiles.job])
            )

    def _scattered(self, machine: Machine, wheel: Wheel, pixels: np.ndarray) -> Iterator[Rows]:
        """Each row of segments leaves the I/O node while the rest of the frame still comes in."""
        image, column = np.divmod(np.arange(len(pixels) * levels.ACROSS), levels.ACROSS)
        for band, (start, stop) in enumerate(pairwise([0, *levels.TOPS[1:] + levels.MARGIN])):
            fed = machine.feed(pixels[:, start:stop])
            cut, work = levels.cut(pixels, band)
            machine.work(fed.job, fed.node, work)
            tiles = Rows.of(cut, job=image, node=machine.host, key=band * levels.ACROSS + column)
            yield machine.send(tiles, wheel.node(image, tiles.key, levels.SEGMENTS), from_host=True)

    def reserve(self, memory: Memory, wheel: Wheel, host: int) -> None:
        tiles, tile_words = wheel.most(levels.SEGMENTS), levels.TILE_BYTES // WORD_BYTES
        memory.per_probe += tiles * (tile_words + self.segment_words)
        memory.per_probe[host] += (levels.SEGMENTS - tiles[host]) * tile_words
        memory.resident += (tiles > 0) * levels.SCRATCH_WORDS


class Amplitudes(Front):
    """A row for each point of the grid: its y, its x and the roots of its amplitudes.

    The widest wavelets span the frame, so a node gets all of it, and takes whole columns of points.
    """

    networks = 1
    segment_words = 4 * (2 + COEFFICIENTS)

    def label(self, machine: Machine, wheel: Wheel, frames: Frames) -> Rows:
        size = len(machine.board)
        image, column = np.divmod(np.arange(frames.count * len(GRID_X)), len(GRID_X))
        node = wheel.node(image, column, len(GRID_X))
        with machine.stage("scatter"):
            fed = machine.feed(frames.pixels)
            wanted = np.unique(image * size + node)  # each pair of an image and a node, once
            copy, to = np.divmod(wanted if len(fed) else wanted[:0], size)
            copies = machine.send(fed[copy], to, from_host=True)
        with machine.stage("label"):
            image, column, node = (a[machine.carries[node]] for a in (image, column, node))
            place = np.empty(frames.count, np.int64)
            place[copies.job] = np.arange(len(copies))
            x, y = GRID_X[column], np.tile(GRID_Y, (len(column), 1))
            jets, work = gabor.jets(copies.data, place[image], x, y, phases=False)
            roots, more = unit_roots(jets)
            machine.work(image, node, work + more)

            points = np.empty((*y.shape, 2 + COEFFICIENTS), np.float32)
            points[..., 0], points[..., 1], points[..., 2:] = y, x[:, None], roots
            segment = np.arange(len(GRID_Y)) // 2 * levels.ACROSS + column[:, None] // 2
            return Rows.of(
                points.reshape(-1, 2 + COEFFICIENTS),
                job=image.repeat(len(GRID_Y)),
                node=node.repeat(len(GRID_Y)),
                key=segment.ravel(),
            )

    def reserve(self, memory: Memory, wheel: Wheel, host: int) -> None:
        columns = wheel.most(len(GRID_X))
        memory.per_probe += (columns > 0) * FRAME_WORDS + columns * len(GRID_Y) * gabor.JET_WORDS
        memory.resident += (columns > 0) * (gabor.TAP_WORDS + gabor.SCRATCH_WORDS)


def unit_roots(jets: np.ndarray) -> tuple[np.ndarray, Work]:
    """The roots of the amplitudes of jets (columns, points, 2, 40), and a column's work."""
    each = loop(COEFFICIENTS, steps(1, 1, square_root=1)) + unit_length(COEFFICIENTS)
    return unit(np.sqrt(jets[:, :, 0])), jets.shape[1] * each


def unit(jets: np.ndarray) -> np.ndarray:
    """Scale the last axis to unit length. A jet of zeros stays so."""
    return jets / np.maximum(np.sqrt(np.square(jets).sum(axis=-1, keepdims=True)), 1e-9)
