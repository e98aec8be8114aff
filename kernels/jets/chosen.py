"""Equation 1 in 16-bit integers, as in `bound`, for chosen pairs of a probe and a model.

A model has several *views*: runs of its nodes, each of which is matched as a graph of its own.
A vector holds one node's whole window, as 8 columns of 8 rows. The last column is rubbish.
"""

from typing import NamedTuple

import numpy as np

from c40face.errors import UsageError
from c40face.kernels.jets import equation1
from c40face.kernels.jets.bound import SHIFT, as_scores, pair_work
from c40face.kernels.jets.equation1 import WINDOW_COLUMNS, WINDOW_ROWS
from c40face.kernels.jit import inlined, kernel
from c40face.kernels.simd.tiles import QUARTER, store_tile, tile, times_numbers
from c40face.kernels.simd.vectors import (
    aligned,
    element,
    full,
    load,
    load_runs,
    plain,
    store,
)
from c40face.kernels.work import NO_WORK, Work

_WINDOW = 64  # lanes
_PAIRS = 32  # at once
_over_window = equation1.pooling(_WINDOW, step=1, shift=WINDOW_ROWS)


class ViewNodes(NamedTuple):
    """View v has the next `sizes[v]` of a model's nodes, and patches of `patches[v]`.

    Node n's window starts at the column and row `corners[n]`, where row r means the probe's row
    `rows[r]`. So a graph can be padded by naming a row twice.
    """

    corners: np.ndarray
    sizes: np.ndarray
    patches: np.ndarray
    rows: np.ndarray

    def work(self, words: int) -> Work:
        """For one pair, with so many `words` in a jet."""
        each = zip(self.sizes.tolist(), self.patches.tolist(), strict=True)
        return sum((pair_work(size, words, patch, 0) for size, patch in each), NO_WORK)


def scores(
    probes: np.ndarray, models: np.ndarray, pairs: np.ndarray, views: ViewNodes
) -> np.ndarray:
    """The scores, float32 (pairs, views), of `pairs` (n, 2) of a probe and a model.

    `probes` (probes, columns, rows, words) and `models` (models, nodes, words) are quantised. It is
    quickest with the pairs in order of probe.
    """
    _check(probes, models, pairs, views)
    _, columns, _, words = probes.shape
    planes = aligned((words, columns + 1, len(views.rows)), np.int32)
    windows, totals = aligned((2, _PAIRS + 1, _WINDOW), np.int32)
    sums = np.empty((len(pairs), len(views.sizes)), np.int32)
    graphs = plain(probes, np.int32), plain(models, np.int32), plain(pairs, np.int64)
    _scores(*graphs, *views, planes, windows, totals, sums)
    return as_scores(sums, views.sizes)


def _check(probes: np.ndarray, models: np.ndarray, pairs: np.ndarray, views: ViewNodes) -> None:
    _, columns, rows, words = probes.shape
    last = columns - WINDOW_COLUMNS, len(views.rows) - WINDOW_ROWS
    if not (
        models.shape[1:] == (len(views.corners), words) == (views.sizes.sum(), words)
        and ((views.corners >= 0) & (views.corners <= last)).all()
        and ((views.rows >= 0) & (views.rows < rows)).all()
        and ((views.patches >= 1) & (views.patches <= WINDOW_COLUMNS)).all()
        and ((pairs >= 0) & (pairs < (len(probes), len(models)))).all()
    ):
        raise UsageError("a pair or a node's window lies outside the probes or the models")


@kernel
def _scores(
    probes: np.ndarray, models: np.ndarray, pairs: np.ndarray,
    corners: np.ndarray, sizes: np.ndarray, patches: np.ndarray, rows: np.ndarray,
    planes: np.ndarray, windows: np.ndarray, totals: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    first, in_planes = 0, -1
    while first < len(pairs):
        # Some models of one probe go together, so that each window is read once for four of them.
        probe, count = pairs[first, 0], 1
        while count < min(_PAIRS, len(pairs) - first) and pairs[first + count, 0] == probe:
            count += 1
        if probe != in_planes:
            _lay_out(probes, probe, rows, planes)
            in_planes = probe
        start = 0
        for view in range(len(sizes)):
            patch = patches[view]
            for at in range(0, _WINDOW * count, _WINDOW):
                store(totals, at, full(0, _WINDOW))
            for node in range(start, start + sizes[view]):
                corner = corners[node, 0] * len(rows) + corners[node, 1]
                _products(planes, corner, models, node, pairs, first, count, windows)
                for at in range(0, _WINDOW * count, _WINDOW):
                    best = _over_window(windows, at, at, patch, patch, False)[0]
                    store(totals, at, load(totals, at, _WINDOW) + (best >> SHIFT))
            start += sizes[view]
            # The best offset is the best of one patch that covers them all.
            across, down = WINDOW_COLUMNS + 1 - patch, WINDOW_ROWS + 1 - patch
            for i in range(count):
                at = _WINDOW * i
                store(windows, 0, _over_window(totals, at, at, down, across, False)[0])
                out[first + i, view] = windows[0, 0]
        first += count


@inlined
def _lay_out(probes: np.ndarray, probe: int, rows: np.ndarray, planes: np.ndarray) -> None:
    """Give each word of a probe's jets a plane of its own, column by column."""
    _, columns, height, words = probes.shape
    for column in range(columns):
        for row in range(len(rows)):
            jet = ((probe * columns + column) * height + element(rows, row)) * words
            for word in range(words):
                planes[word, column, row] = element(probes, jet + word)


@inlined
def _products(
    planes: np.ndarray, corner: int, models: np.ndarray, node: int,
    pairs: np.ndarray, first: int, count: int, windows: np.ndarray,
) -> None:  # fmt: skip
    """Fill a window for each of `count` pairs, with the scalar products of its model's `node`."""
    words, columns, rows = planes.shape
    size, last = models.shape[1] * words, first + count - 1
    for i in range(first, first + count, 4):
        # The last pair stands in for those beyond it.
        b, c, d = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        four = pairs[i, 1] * size, pairs[b, 1] * size, pairs[c, 1] * size, pairs[d, 1] * size
        for part in range(0, _WINDOW, QUARTER):
            sums, at = tile(four, full(0, QUARTER)), corner + part // WINDOW_ROWS * rows
            for word in range(words):
                window = load_runs(planes, at + word * columns * rows, rows, QUARTER)
                sums = times_numbers(models, node * words + word, four, window, sums)
            store_tile(windows, _WINDOW * (i - first) + part, (0, 64, 128, 192), sums)
