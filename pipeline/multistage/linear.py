"""The linear transforms: the cosine transform, and principal components of the blocks.

`cosine` keeps 6 coefficients of each segment's orthonormal DCT, then 21 of the 7 × 6 grid, then all
of each row. `pca` is fitted at each load, to at most 1,024 evenly spaced models, so a gallery file
keeps no features for it.
"""

import copy
from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np

from c40face.errors import UsageError
from c40face.kernels.multistage.levels import (
    ACROSS,
    BOXES,
    DEGREES,
    DOWN,
    LEVELS,
    SEGMENTS,
    TALL,
    WIDE,
)
from c40face.kernels.multistage.projections import KEPT, project_blocks, project_rows
from c40face.kernels.work import Work, dot, fixed_loop, loop, steps
from c40face.pipeline.multistage.network import Channels
from c40face.pipeline.multistage.transform import Graded, Numbers, Transform, level_channels
from c40face.pipeline.multistage.wheel import Wheel
from c40face.pipeline.sources.frames import Frames
from c40face.topology.machine import Machine
from c40face.topology.rows import WORD_BYTES, Rows
from c40face.topology.sharing import DoesNotFit

KEPT_OF_GRID = 21
BLOCK = TALL * WIDE
SAMPLE = 1024  # models from which principal components are found, at most

_PIXEL_WORK = fixed_loop(KEPT, steps(2, 3, read=1)) + steps(6.5, 9)
# Householder's reflections make a matrix of n rows tridiagonal: n³/3 products with a vector, and
# n³/6 elements to update. Finding a few eigenvectors from there is left out, as it grows with n².
_SIXTH = BLOCK**3 // 6
EIGENVECTOR_WORK = 2 * _SIXTH * steps(1, 2, read=1) + _SIXTH * steps(3, 5, read=1, write=1)


def dct(n: int) -> np.ndarray:
    """The orthonormal DCT-II, a basis vector in each row."""
    u, i = np.ogrid[:n, :n]
    return np.sqrt(np.where(u, 2, 1) / n) * np.cos(np.pi * u * (i + 0.5) / n)


def dct2(height: int, width: int) -> np.ndarray:
    """The same in two dimensions, (height × width, height, width), in order of u + v, then u."""
    u, v = np.divmod(np.arange(height * width), width)
    order = np.lexsort((u, u + v))
    return dct(height)[u[order], :, None] * dct(width)[v[order], None, :]


@cache
def _row_bases(longest: int, grid: bool) -> np.ndarray:
    bases = np.zeros((longest + 1, longest, longest))
    for n in range(1, longest + 1):
        bases[n, :n, :n] = dct2(DOWN, ACROSS).reshape(n, n) if grid and n == SEGMENTS else dct(n)
    return bases


class Cosine(Numbers):
    """G is the DCT: of each block, then over the grid of blocks, then along each row."""

    name = "cosine"
    longest = cells = KEPT * KEPT_OF_GRID
    power = 2
    table_words = 4 * BLOCK * KEPT + SEGMENTS * KEPT_OF_GRID  # blocks come in four sizes

    @cached_property
    def bases(self) -> tuple[np.ndarray, np.ndarray]:
        """Level 1's bases, as `project_blocks` takes them, and which one each segment uses."""
        sizes, chosen = np.unique(BOXES[:, 2:], axis=0, return_inverse=True)
        bases = np.zeros((len(sizes), LEVELS, TALL, WIDE, KEPT))
        for basis, (height, width) in zip(bases, sizes, strict=True):
            basis[:, :height, :width] = dct2(height, width)[:KEPT].transpose(1, 2, 0)
        return bases, chosen.ravel()

    def first(self, segments: Rows) -> Graded:
        bases, chosen = self.bases
        values = project_blocks(segments.data, bases, chosen[segments.key]).reshape(-1, 1)
        rows = level_channels(segments, np.full(len(segments) * LEVELS, KEPT), values)
        # A pixel counts toward one level only; its cost is shared among the three.
        return rows, BOXES[rows.row, 2] * BOXES[rows.row, 3] // LEVELS * _PIXEL_WORK

    def G(self, rows: Channels, level: int) -> Graded:
        n = kept = rows.lengths
        bases = _row_bases(int(n.max(initial=1)), level == 2)
        values = project_rows(rows.values.ravel(), rows.starts, bases)
        if level == 2:
            kept = np.where(n == SEGMENTS, KEPT_OF_GRID, n)
            values = values[rows.matrix().column < np.repeat(kept, n)]
        return rows.holding(kept, values.reshape(-1, 1)), loop(kept, dot(n))


class Pca(Cosine):
    """As `Cosine`, but level 1 projects on the principal components of the gallery's blocks."""

    name = "pca"
    learns = True
    table_words = LEVELS * BLOCK * KEPT + SEGMENTS * KEPT_OF_GRID

    @cached_property
    def bases(self) -> tuple[np.ndarray, np.ndarray]:
        raise UsageError("the transform pca needs a gallery to be fitted to")

    def fit(self, machine: Machine, gallery: Iterator[Frames], models: int) -> Transform:
        """The I/O node finds each level's components, and broadcasts them."""
        _reserve(machine, LEVELS * BLOCK * (BLOCK + 1) // 2)
        wheel, stride, seen = Wheel(machine.board, "label"), -(-models // SAMPLE), 0
        moments = np.zeros((LEVELS, BLOCK + 1, BLOCK + 1))
        for frames in gallery:
            sample, seen = frames[-seen % stride :: stride], seen + frames.count
            for start in range(0, sample.count, 32):
                with machine.batch(setup=True):
                    segments = self.front.label(machine, wheel, sample[start : start + 32])
                    with machine.stage("fit"):
                        gathered = machine.gather(segments)
                        sums, work = _moments(gathered.data)
                        machine.work(gathered.job, gathered.node, work)
                        moments += sums
        with machine.batch(setup=True), machine.stage("fit"):
            found = _components(moments[moments[:, -1, -1] > 0])
            exact = found.astype(np.float32)  # since they are multiples of 2⁻¹⁴
            rows = Rows.of(exact, job=0, node=machine.host, key=np.arange(len(found)))
            machine.work(rows.job, rows.node, EIGENVECTOR_WORK)
            found = machine.broadcast(rows, machine.board.takers("cluster")).data.astype(np.float64)
        fitted = copy.copy(self)
        fitted.bases = found.reshape(-1, LEVELS, TALL, WIDE, KEPT), np.zeros(SEGMENTS, np.int64)
        return fitted


def _reserve(machine: Machine, words: int) -> None:
    taken = np.zeros(len(machine.board), np.int64)
    taken[machine.host] = words
    if words > machine.board.memory_words[machine.host]:
        raise DoesNotFit(
            f"board {machine.board.name} is too small to fit pca: its I/O node needs "
            f"{words * WORD_BYTES // 1024 + 1} KiB for that. Give it more memory, or use cosine"
        )
    machine.hold(taken)


def _moments(segments: np.ndarray) -> tuple[np.ndarray, Work]:
    """Each level's sums of products of a block's pixels and 1. Whole numbers, and so exact."""
    level, c = np.divmod(segments.reshape(-1, BLOCK), DEGREES)
    maps = np.ones((LEVELS, len(segments), BLOCK + 1), np.float32)
    maps[:, :, :BLOCK] = (level == np.arange(LEVELS)[:, None, None]) * (c + 1)
    filled = np.count_nonzero(maps, axis=2)
    products = (filled * (filled + 1) // 2).sum(axis=0) * steps(3, 6, read=1, write=1)
    listing = LEVELS * loop(BLOCK, steps(7, 10)) + BLOCK * loop(1, steps(1, 2))
    return maps.transpose(0, 2, 1) @ maps, products + listing


def _components(moments: np.ndarray) -> np.ndarray:
    """The leading eigenvectors of each covariance: (n, BLOCK, KEPT)."""
    sums, count = moments[:, :-1, -1:], np.maximum(moments[:, -1:, -1:], 1)
    scatter = moments[:, :-1, :-1] - sums * sums.transpose(0, 2, 1) / count
    # Rounding hides the last bits, which depend on the number of LAPACK's threads.
    vectors = np.rint(np.linalg.eigh(scatter)[1][:, :, : -KEPT - 1 : -1] * 2**14) / 2**14
    peaks = np.take_along_axis(vectors, np.abs(vectors).argmax(axis=1, keepdims=True), axis=1)
    return np.ascontiguousarray(vectors * np.sign(peaks)) + 0.0  # which turns -0.0 into 0.0
