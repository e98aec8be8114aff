"""The kernels of `matching`, which explains their arrays."""

from typing import Any

import numpy as np

from c40face.kernels.jets import equation1
from c40face.kernels.jets.equation1 import ALL, WINDOW, WINDOW_COLUMNS, WINDOW_ROWS
from c40face.kernels.jets.gabor import JET_WORDS
from c40face.kernels.jets.similarity import by_amplitude, by_phase, to_planes
from c40face.kernels.jit import inlined, kernel
from c40face.kernels.simd.vectors import element, full, load, store, total, truncated

MAXIMUM, AVERAGE, GIVEN = range(3)
ONE = 2**24  # the integer for a similarity of 1; those of 127 nodes fit an int32
_PATCH, _SCHEME, _MATCH, _RECOGNISE, _STEP, _ACROSS, _DOWN = range(7)  # the columns of `variants`
# A vector is a whole window. The first column, and then the first row, wins a tie.
_over_patch = equation1.pooling(64, step=1, shift=WINDOW_ROWS)


@kernel
def add_up(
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
                    if phase:
                        by_phase((planes, origin, len(order)), size, jets, jet, maps)
                    else:
                        by_amplitude((planes, origin, len(order)), size, jets, jet, maps)
                    for v in range(len(variants)):
                        if variants[v, _STEP] == 1 or column % 2 == row % 2 == 0:
                            at = given[probe, v, node] if variants[v, _SCHEME] == GIVEN else 0
                            _add(maps, size, corner, rows, variants, v, at, window, totals)
                    if len(peaks):
                        for i in range(size):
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
    store(totals, 128 * v, load(totals, 128 * v, 64) + truncated(best * ONE))
    store(totals, 128 * v + 64, load(totals, 128 * v + 64, 64) + truncated(carried * ONE))


@inlined
def _flush(totals: np.ndarray, variants: np.ndarray, out: np.ndarray, task: int) -> None:
    """Add the `totals` to a task's sums, and clear them. Only they have gaps between offsets."""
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
def best_in_patches(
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
