"""Equation 1 on scalar products in 16-bit integers, with 16 models across the lanes.

Amplitudes that are rounded up give an upper bound on a model's exact score, at most 4e-4 above
its score by amplitudes alone. Integer sums are the same in any order and on any processor.
"""

from functools import cache
from typing import Any

import numpy as np

from c40face.errors import UsageError
from c40face.kernels.jets import equation1
from c40face.kernels.jets.equation1 import ALL, WINDOW_COLUMNS, WINDOW_ROWS
from c40face.kernels.jit import inlined, kernel
from c40face.kernels.simd.tiles import grid, store_tile, tile, times_numbers
from c40face.kernels.simd.vectors import (
    WIDTH,
    aligned,
    full,
    load,
    maximum,
    plain,
    store,
)
from c40face.kernels.work import CALL, Work, dot, fixed_loop, loop, steps

LANES = 16
ONE = 32767
SHIFT = 7  # a product fills 30 bits, so this leaves room to add up 255 nodes
_COLUMN = WINDOW_ROWS * LANES

# As much of the window as the registers hold at once.
_ACROSS, _DOWN = {16: (7, 4), 8: (1, 4), 4: (1, 2)}[WIDTH]
_TILE_COLUMNS, _TILE_ROWS = tuple(range(_ACROSS)), tuple(range(_DOWN))
_TILE_SUMS = tuple(c * _COLUMN + r * LANES for c in _TILE_COLUMNS for r in _TILE_ROWS)
# A vector is one column of a window: for each of its rows, the 16 models.
_over_patch = equation1.pooling(_COLUMN, step=_COLUMN, shift=LANES)


# The work for two values in external memory: to round them into one word, and to part them again.
QUANTISING, WIDENING = steps(9, 11, compare=2, read=2, write=1), steps(4, 8, read=1, write=2)


def quantise(values: np.ndarray, count: int) -> np.ndarray:
    """The first `count` values of each vector, rounded up to 16 bits, two to an int32.

    `values` is float32 (..., length), with vectors of at most unit length; `count` is even.
    """
    out = np.empty((*values.shape[:-1], count), np.int16)
    vectors = plain(values, np.float32).reshape(-1, values.shape[-1])
    _quantise(vectors, out.reshape(-1, count))
    return out.view(np.int32)


def blocks(models: int, nodes: int, count: int) -> np.ndarray:
    """Room for models of `nodes` vectors of `count` values, in the order that `scores` reads."""
    return aligned((-(-models // LANES), nodes, count // 2, LANES), np.int32)


def put(store: np.ndarray, index: np.ndarray, models: np.ndarray) -> None:
    """Put quantised `models` (n, nodes, count / 2) into `blocks`, as numbers `index`."""
    store[index // LANES, :, :, index % LANES] = models


def scores(
    probes: np.ndarray, store: np.ndarray, nodes: np.ndarray, patch: int
) -> tuple[np.ndarray, Work]:
    """Equation 1 for every probe and model, float32 (probes, 16 · blocks), and one pair's work.

    `probes` is quantised, (probes, columns, rows, count / 2). `nodes` is the (column, row) of each
    model node: at most 255 of them, in any order, repeats allowed.
    """
    _check(probes, store, nodes, patch)
    count, columns, rows, depth = probes.shape
    planes = np.ascontiguousarray(probes.transpose(0, 3, 1, 2))
    planes = planes.reshape(count, depth, columns * rows)
    corners, (across, down) = nodes @ [rows, 1], equation1.offsets(patch)
    window, totals = (aligned(WINDOW_COLUMNS * _COLUMN, np.int32) for _ in range(2))
    sums = np.empty((count, len(store) * LANES), np.int32)
    _scores(planes, rows, store, corners, patch, across, down, window, totals, sums)
    return as_scores(sums, len(nodes)), pair_work(len(nodes), depth, patch, columns * rows)


def as_scores(sums: np.ndarray, nodes: int | np.ndarray) -> np.ndarray:
    """From integer sums over so many `nodes`."""
    return sums.astype(np.float32) * np.asarray(2**SHIFT / ONE**2 / nodes, np.float32)


@cache
def pair_work(nodes: int, words: int, patch: int, image_nodes: int) -> Work:
    """A model's jet is unpacked into on-chip memory; the image's jets stay in external memory."""
    node = CALL + loop(words, steps(4, 8, read=1))
    if patch == ALL:
        return nodes * (node + image_nodes * (dot(2 * words) + steps(0.5, 0, compare=1)))
    across, _ = equation1.offsets(patch)
    node += WINDOW_COLUMNS * fixed_loop(WINDOW_ROWS, dot(2 * words))
    passes = [WINDOW_COLUMNS - p for p in range(1, patch)] + [across] * (patch - 1)
    for columns in passes:
        node += loop(columns * WINDOW_ROWS, steps(1, 1, compare=1))
    return nodes * (node + loop(across * WINDOW_ROWS, steps(2, 3)) + steps(0, 0, dot_product=3))


def _check(probes: np.ndarray, store: np.ndarray, nodes: np.ndarray, patch: int) -> None:
    """Refuse what would take the kernel outside its arrays, or its sums outside 32 bits."""
    if nodes.shape[1:] != (2,) or nodes.dtype.kind != "i" or not 0 < len(nodes) < 2 << SHIFT:
        raise UsageError(f"a model has 1 to 255 nodes, each a column and a row; not {nodes.shape}")
    if probes.ndim != 4 or probes.dtype != np.int32:
        raise UsageError(f"probes are quantised graphs, not {probes.dtype} {probes.shape}")
    shape = len(nodes), probes.shape[3], LANES
    if store.shape[1:] != shape or store.dtype != np.int32 or not store.flags.c_contiguous:
        raise UsageError(f"models are blocks of int32 {shape}, not {store.dtype} {store.shape[1:]}")
    if patch not in range(ALL, WINDOW_COLUMNS + 1):
        raise UsageError(f"a patch is 1 to {WINDOW_COLUMNS} nodes wide, not {patch}")
    reach = np.add(nodes.max(axis=0) * (patch != ALL), (WINDOW_COLUMNS, WINDOW_ROWS))
    if nodes.min() < 0 or (reach > probes.shape[1:3]).any():
        raise UsageError(f"a node's window lies outside the image graph of {probes.shape[1:3]}")


@kernel
def _quantise(vectors: np.ndarray, out: np.ndarray) -> None:
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = np.int32(min(np.ceil(vectors[i, j] * np.float32(ONE)), np.float32(ONE)))


@kernel
def _scores(
    planes: np.ndarray,
    rows: int,
    models: np.ndarray,
    corners: np.ndarray,
    patch: int,
    across: int,
    down: int,
    window: np.ndarray,
    totals: np.ndarray,
    out: np.ndarray,
) -> None:
    count, nodes, depth, _ = models.shape
    # A block of models stays in the cache while all the probes pass by.
    for block in range(count):
        for probe in range(len(planes)):
            for d in range(across):
                store(totals, d * _COLUMN, full(0, _COLUMN))
            for node in range(nodes):
                image = probe * depth * planes.shape[2]
                model = (block * nodes + node) * depth * LANES
                if patch == ALL:
                    best = _best_anywhere(planes, image, rows, models, model, window)
                    store(totals, 0, load(totals, 0, _COLUMN) + (best >> SHIFT))
                    continue
                _products(planes, image + corners[node], rows, models, model, window)
                for at in range(0, across * _COLUMN, _COLUMN):
                    best = _over_patch(window, at, at, patch, patch, False)[0]
                    store(totals, at, load(totals, at, _COLUMN) + (best >> SHIFT))
            # The best offset is the best of one patch that covers them all.
            store(totals, 0, _over_patch(totals, 0, 0, across, down, False)[0])
            store(out, (probe * count + block) * LANES, load(totals, 0, LANES))


@inlined
def _best_anywhere(
    planes: np.ndarray, image: int, rows: int, models: np.ndarray, model: int, window: np.ndarray
) -> Any:
    """In the first 16 lanes, one node's best product in windows that cover the image graph."""
    best, columns = full(-(2**31), _COLUMN), planes.shape[2] // rows
    for column in range(0, columns, WINDOW_COLUMNS):
        for row in range(0, rows, WINDOW_ROWS):
            corner = min(column, columns - WINDOW_COLUMNS) * rows + min(row, rows - WINDOW_ROWS)
            _products(planes, image + corner, rows, models, model, window)
            best = maximum(best, _over_patch(window, 0, 0, WINDOW_COLUMNS, WINDOW_ROWS, False)[0])
    return best


@inlined
def _products(
    planes: np.ndarray, image: int, rows: int, models: np.ndarray, model: int, window: np.ndarray
) -> None:
    """The scalar products of one node of 16 models with the 56 image nodes of a window."""
    nodes = grid(_TILE_COLUMNS, _TILE_ROWS, rows)
    for column in range(0, WINDOW_COLUMNS, _ACROSS):
        for row in range(0, WINDOW_ROWS, _DOWN):
            corner = image + column * rows + row
            sums = tile(nodes, full(0, LANES))
            for k in range(models.shape[2]):
                values = load(models, model + k * LANES, LANES)
                sums = times_numbers(planes, corner + k * planes.shape[2], nodes, values, sums)
            store_tile(window, column * _COLUMN + row * LANES, _TILE_SUMS, sums)
