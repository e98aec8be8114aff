"""Equation 1 with exact similarities, in all the paper's variants.

`sums` adds up any run of a model's nodes at each offset. Its sums are integers, so that runs from
different processors add up to the same in any order. `scores` then takes the best offset.

A *map* holds one model node's similarities with the image nodes that it meets, column by column:
its window, or the whole image graph if some variant has P = all.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from c40face.kernels.jets import equation1, similarity
from c40face.kernels.jets.equation1 import ALL, WINDOW, WINDOW_COLUMNS, WINDOW_ROWS
from c40face.kernels.jets.gabor import JET_WORDS
from c40face.kernels.jets.similarity import AMPLITUDE, PHASE, by_amplitude, by_phase, to_planes
from c40face.kernels.jit import inlined, kernel
from c40face.kernels.simd.vectors import aligned, element, full, load, store, total, truncated
from c40face.kernels.work import CALL, Work, loop, steps

RAISING = steps(1, 1, compare=1, read=1, write=1)  # an external number, to another if that is more
MAXIMUM, AVERAGE, GIVEN = range(3)
_ONE = 2**24  # the integer for a similarity of 1; those of 127 nodes fit an int32
_PATCH, _SCHEME, _MATCH, _RECOGNISE, _STEP, _ACROSS, _DOWN = range(7)  # a variant, for the kernel
# A vector is a whole window. The first column, and then the first row, wins a tie.
_over_patch = equation1.pooling(64, step=1, shift=WINDOW_ROWS)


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
    `peaks` (probes, nodes, map) is raised to every map of the first variant's matching similarity.
    """
    size = map_size(variants, probes)
    order = _met(*probes.shape[1:3], size > WINDOW)
    phase = any(v.recognise == PHASE or (v.match == PHASE and v.scheme != GIVEN) for v in variants)
    out = np.zeros((len(tasks), sum(variant.width for variant in variants)), np.int32)
    _sums(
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
        out[:, v] = totals[np.arange(len(totals)), best + 1] / (_ONE * taken)
        start += variant.width
    return out, start // 2 * steps(2, 4, compare=1) + len(variants) * steps(
        -2, -1, divide=1, dot_product=1
    )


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
    _best_in_patches(maps, nodes, rows, patch, padded, aligned(144), found)
    across, down = equation1.offsets(patch)
    found = found[..., (np.arange(across)[:, None] * WINDOW_ROWS + np.arange(down)).ravel()]
    best = (found[:, :, 0] * _ONE).astype(np.int32).sum(axis=1).argmax(axis=1)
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
def _met(columns: int, rows: int, whole: bool) -> np.ndarray:
    """Where the jets lie that one row of model nodes meets, or all of them, in whole vectors."""
    if whole:
        return np.minimum(np.arange(-(-columns * rows // 32) * 32), columns * rows - 1) * JET_WORDS
    strip = np.minimum(np.arange(columns // 2 * 2 + 2), columns - 1)
    return (strip[:, None] * rows + np.arange(WINDOW_ROWS)).ravel() * JET_WORDS


@kernel
def _sums(
    probes: np.ndarray,
    jets: np.ndarray,
    nodes: np.ndarray,
    tasks: np.ndarray,
    variants: np.ndarray,
    given: np.ndarray,
    peaks: np.ndarray,
    phase: bool,
    size: int,
    order: np.ndarray,
    planes: np.ndarray,
    maps: np.ndarray,
    window: np.ndarray,
    totals: np.ndarray,
    out: np.ndarray,
) -> None:
    whole, (_, columns, rows, _, _) = size > WINDOW, probes.shape
    first = 0
    while first < len(tasks):
        probe, last = tasks[first, 0], first
        while last < len(tasks) and tasks[last, 0] == probe:
            last += 1
        # Grid row by grid row, so that a probe's tasks share each strip while it is in the cache.
        ready, top = -1, 0
        while top < len(nodes):
            row, end = nodes[top, 1], top
            while end < len(nodes) and nodes[end, 1] == row:
                end += 1
            strip = probe * columns * rows + (0 if whole else row)
            for task in range(first, last):
                start = tasks[task, 2]
                run = range(max(start, top), min(start + tasks[task, 3], end))
                if not len(run):
                    continue
                if ready != strip:
                    ready = strip
                    to_planes(probes, strip * JET_WORDS, order, planes)
                for node in run:
                    column, jet = nodes[node, 0], (tasks[task, 1] + node - start) * JET_WORDS
                    origin = 0 if whole else column * WINDOW_ROWS
                    corner = column * rows + row if whole else -1
                    by_amplitude((planes, origin, len(order)), size, jets, jet, maps)
                    if phase:
                        by_phase((planes, origin, len(order)), size, jets, jet, maps)
                    for v in range(len(variants)):
                        if (column | row) & (variants[v, _STEP] - 1) == 0:
                            at = given[probe, v, node] if variants[v, _SCHEME] == GIVEN else 0
                            _add(maps, size, corner, rows, variants, v, at, window, totals)
                    for i in range(size if len(peaks) else 0):
                        similar = maps[variants[0, _MATCH], i]
                        peaks[probe, node, i] = max(peaks[probe, node, i], similar)
                _flush(totals, variants, out, task)
            top = end
        first = last


@inlined
def _add(
    maps: np.ndarray,
    size: int,
    corner: int,
    rows: int,
    variants: np.ndarray,
    v: int,
    at: int,
    window: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add one node's two similarities at every offset to the `totals` of variant `v`."""
    patch, scheme = variants[v, _PATCH], variants[v, _SCHEME]
    match, recognise = variants[v, _MATCH] * maps.shape[1], variants[v, _RECOGNISE] * maps.shape[1]
    if scheme == GIVEN:
        best = carried = full(element(maps, recognise + at), 64)
    elif patch != ALL:
        best, carried = _pool(maps, corner, rows, match, recognise, patch, scheme, window)
    elif scheme == AVERAGE:
        sums = load(maps, match, 16)
        for i in range(16, size - 15, 16):
            sums = sums + load(maps, match + i, 16)
        everywhere = total(sums)
        for i in range(size // 16 * 16, size):
            everywhere += element(maps, match + i)
        best = carried = full(everywhere / size, 64)
    else:
        highest = element(maps, match)
        for i in range(1, size):
            if element(maps, match + i) > highest:
                at, highest = i, element(maps, match + i)
        best, carried = full(highest, 64), full(element(maps, recognise + at), 64)
    store(totals, 128 * v, load(totals, 128 * v, 64) + truncated(best * _ONE))
    store(totals, 128 * v + 64, load(totals, 128 * v + 64, 64) + truncated(carried * _ONE))


@inlined
def _flush(totals: np.ndarray, variants: np.ndarray, out: np.ndarray, task: int) -> None:
    """Move the `totals`, which lie as windows, to a task's sums, which have no gaps."""
    i = np.uint64(0)
    for v in range(len(variants)):
        for across in range(variants[v, _ACROSS]):
            for down in range(variants[v, _DOWN]):
                for side in (0, 64):
                    out[task, i] += element(totals, 128 * v + side + across * WINDOW_ROWS + down)
                    i += np.uint64(1)
        store(totals, 128 * v, full(0, 128))


@inlined
def _pool(
    maps: np.ndarray,
    corner: int,
    rows: int,
    match: int,
    carry: int,
    patch: int,
    scheme: int,
    window: np.ndarray,
) -> Any:
    """For every offset, the patch's best of `maps[match:]`, and `maps[carry:]` at the same place.

    In a map of the whole image graph, the window starts at `corner`; in any other that is -1.
    """
    if corner >= 0:
        for c in range(WINDOW_COLUMNS):
            store(window, 8 * c, load(maps, match + corner + c * rows, 8))
            store(window, 64 + 8 * c, load(maps, carry + corner + c * rows, 8))
        best, carried = _over_patch(window, 0, 64, patch, patch, scheme == AVERAGE)
    else:
        best, carried = _over_patch(maps, match, carry, patch, patch, scheme == AVERAGE)
    if scheme == AVERAGE:
        best = carried = best / (patch * patch)
    return best, carried


@kernel
def _best_in_patches(
    maps: np.ndarray,
    nodes: np.ndarray,
    rows: int,
    patch: int,
    padded: np.ndarray,
    window: np.ndarray,
    out: np.ndarray,
) -> None:
    count, _, size = maps.shape
    for n in range(count):
        for node in range(len(nodes)):
            for i in range(size):
                padded[0, i] = maps[n, node, i]
            corner = nodes[node, 0] * rows + nodes[node, 1] if size > WINDOW else -1
            best, place = _pool(padded, corner, rows, 0, padded.shape[1], patch, MAXIMUM, window)
            store(out, (n * len(nodes) + node) * 128, best)
            store(out, (n * len(nodes) + node) * 128 + 64, place)
