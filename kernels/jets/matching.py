"""Equation 1 with exact similarities, in all the paper's variants.

`sums` adds up any run of a model's nodes at each offset. Its sums are integers, so that runs from
different processors add up to the same in any order. `scores` then takes the best offset.

A *map* holds one model node's similarities with the image nodes that it meets, column by column:
its window, or the whole image graph if some variant has P = all.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from c40face.kernels.jets import equation1, similarity, summing
from c40face.kernels.jets.equation1 import ALL, WINDOW, WINDOW_COLUMNS, WINDOW_ROWS
from c40face.kernels.jets.gabor import JET_WORDS
from c40face.kernels.jets.similarity import AMPLITUDE, PHASE
from c40face.kernels.jets.summing import AVERAGE, GIVEN, MAXIMUM, ONE
from c40face.kernels.simd.vectors import aligned
from c40face.kernels.work import CALL, Work, loop, steps

RAISING = steps(1, 1, compare=1, read=1, write=1)  # keeping a maximum in external memory


class Variant(NamedTuple):
    """One reading of Equation 1."""

    patch: int  # 1 to 7, or ALL
    scheme: int = MAXIMUM  # or AVERAGE over the patch, or correspondences GIVEN from elsewhere
    match: int = PHASE  # the similarity that picks the offset and the correspondences
    recognise: int = AMPLITUDE  # the similarity that scores them
    step: int = 1  # 2 takes every second node, across and down

    @property
    def offsets(self) -> tuple[int, int]:
        return (1, 1) if self.scheme == GIVEN else equation1.offsets(self.patch)

    @property
    def width(self) -> int:
        """Its number of sums: one to match by and one to recognise by, for each offset."""
        return 2 * self.offsets[0] * self.offsets[1]


def map_size(variants: Sequence[Variant], probes: np.ndarray) -> int:
    return max(equation1.pairs(v.patch, probes.shape[1] * probes.shape[2]) for v in variants)


def sums(
    probes: np.ndarray,
    jets: np.ndarray,
    nodes: np.ndarray,
    tasks: np.ndarray,
    variants: Sequence[Variant],
    given: np.ndarray | None = None,
    peaks: np.ndarray | None = None,
) -> tuple[np.ndarray, Work]:
    """The sums at each offset, int32 (tasks, all the variants' widths), and each task's work.

    `probes` is (probes, columns, rows, 2, 40). A row of `tasks` is a probe, an index into the model
    `jets` (n, 2, 40), an index into `nodes`, and how many follow on from both; tasks come in order
    of probe. `nodes` is the (column, row) of the model nodes, row by row.

    `given` (probes, variants, nodes) says where in its map each node's correspondence lies.
    `peaks` (probes, nodes, map) keeps the maximum of all maps that the first variant matches by.
    """
    size = map_size(variants, probes)
    order = _jets_met(*probes.shape[1:3], size > WINDOW)
    phase = any(v.recognise == PHASE or (v.match == PHASE and v.scheme != GIVEN) for v in variants)
    out = np.zeros((len(tasks), sum(variant.width for variant in variants)), np.int32)
    summing.add_up(
        probes,
        jets,
        nodes,
        tasks,
        np.array([(*variant, *variant.offsets) for variant in variants]),
        np.empty((0, 0, 0), np.int64) if given is None else given,
        np.empty((0, 0, 0), np.float32) if peaks is None else peaks,
        phase,
        size,
        order,
        aligned(JET_WORDS * (len(order) + 16), zeroed=False),
        similarity.room(max(len(order), 80)),
        aligned(144),
        aligned(128 * len(variants), np.int32),
        out,
    )
    pairs = size if any(v.scheme != GIVEN for v in variants) else len(variants)
    work = (similarity.PHASE_WORK if phase else similarity.AMPLITUDE_WORK) * pairs
    work += (peaks is not None) * loop(size, RAISING)
    return out, sum((_pooling_work(v, size) for v in variants), work) * tasks[:, 3]


def scores(
    totals: np.ndarray, variants: Sequence[Variant], nodes: np.ndarray
) -> tuple[np.ndarray, Work]:
    """Each variant's score, float32 (models, variants), from the `sums` over all of `nodes`."""
    out, start = np.empty((len(totals), len(variants)), np.float32), 0
    for v, variant in enumerate(variants):
        best = start + 2 * totals[:, start : start + variant.width : 2].argmax(axis=1)
        taken = (nodes % variant.step == 0).all(axis=1).sum()
        out[:, v] = totals[np.arange(len(totals)), best + 1] / (ONE * taken)
        start += variant.width
    each_offset, each_variant = steps(2, 4, compare=1), steps(-2, -1, divide=1, dot_product=1)
    return out, start // 2 * each_offset + len(variants) * each_variant


def correspondences(
    maps: np.ndarray, nodes: np.ndarray, patch: int, rows: int
) -> tuple[np.ndarray, Work]:
    """Where in its map each node's partner lies, at the best offset, for `maps` (n, nodes, map).

    The image graph has so many `rows`.
    """
    if patch == ALL:
        return maps.argmax(axis=2), len(nodes) * loop(maps.shape[2], steps(2, 3, compare=1, read=1))
    # To keep no table, a node pools twice: for the best offset, and then for its partner there.
    pooled = _pooled_work(patch, False) + steps(5, 20, read=WINDOW, dot_product=1)
    work = len(nodes) * (2 * pooled + loop(equation1.offsets(patch)[0] * WINDOW_ROWS, steps(2, 4)))
    found = np.empty((*maps.shape[:2], 2, 64), np.float32)
    padded = aligned((2, max(maps.shape[2], 80)))
    padded[1] = np.arange(padded.shape[1])
    summing.best_in_patches(maps, nodes, rows, patch, padded, aligned(144), found)
    across, down = equation1.offsets(patch)
    found = found[..., (np.arange(across)[:, None] * WINDOW_ROWS + np.arange(down)).ravel()]
    best = (found[:, :, 0] * ONE).astype(np.int32).sum(axis=1).argmax(axis=1)
    return found[np.arange(len(maps)), :, 1, best].astype(np.int64), work


def image_nodes(positions: np.ndarray, nodes: np.ndarray, size: int, rows: int) -> np.ndarray:
    """The (column, row) in the image graph of `positions` (..., nodes) in maps of this size."""
    if size > WINDOW:
        return np.stack(np.divmod(positions, rows), axis=-1)
    return np.stack(np.divmod(positions, WINDOW_ROWS), axis=-1) + nodes


@cache
def _pooling_work(variant: Variant, size: int) -> Work:
    """What it costs to turn one model node's map into the variant's sums."""
    once = steps(6, 20, branch=2, dot_product=3)
    if variant.scheme == GIVEN:
        return once + steps(90, 95, dot_product=1)  # mostly to divide, for the partner's place
    if variant.patch == ALL:
        return once + loop(size, steps(1, 1, compare=int(variant.scheme == MAXIMUM)))
    adding = loop(variant.offsets[0] * WINDOW_ROWS, steps(4, 8)) + WINDOW_COLUMNS * loop(0, once)
    return once + _pooled_work(variant.patch, variant.scheme == AVERAGE) + adding


def _pooled_work(patch: int, averaged: bool) -> Work:
    """Copying a window, and pooling it down and across."""
    copying = CALL + loop(WINDOW, steps(2, 4))
    if averaged:
        places = WINDOW + equation1.offsets(patch)[0] * WINDOW_ROWS
        return copying + places * (loop(patch, steps(1, 1)) + steps(2, 3))
    return copying + 2 * loop(patch - 1, loop(WINDOW - 4.5, steps(2.5, 7, compare=1)))


@cache
def _jets_met(columns: int, rows: int, whole: bool) -> np.ndarray:
    """Where the image jets start that a row of model nodes meets: 8 rows, or the `whole` graph.

    The last are repeated, to fill whole vectors.
    """
    if whole:
        return np.minimum(np.arange(-(-columns * rows // 32) * 32), columns * rows - 1) * JET_WORDS
    strip = np.minimum(np.arange(columns // 2 * 2 + 2), columns - 1)
    return (strip[:, None] * rows + np.arange(WINDOW_ROWS)).ravel() * JET_WORDS
