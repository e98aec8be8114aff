"""Moving graphs over a *field*: the jets at every second pixel of an image.

A field is (64, 64, ...) by column and row, and a *cell* is a (column, row) in it. Cells outside
the field read its border. A graph's nodes form a grid and are listed column by column.
"""

from typing import Any

import numpy as np

from c40face.kernels.jets import similarity
from c40face.kernels.jets.gabor import JET_WORDS
from c40face.kernels.jets.similarity import DX, DY, PHASE, by_phase
from c40face.kernels.jets.wavelets import COEFFICIENTS
from c40face.kernels.jit import inlined, kernel
from c40face.kernels.simd.vectors import aligned, fma, full, load, total
from c40face.kernels.work import CALL, Work, dot, loop, steps

SIDE = 64
SCAN = 12  # how many cells a rigid graph moves each way, two at a time
REACH = 2  # how many cells a single node moves each way in one step

# The work for one node of the graph: while the graph moves as a whole, and in one sweep.
_SETTLING = 2 * CALL + steps(100, 150, branch=4, compare=4) + dot(COEFFICIENTS)
_RIGID_WORK = ((SCAN + 1) ** 2 + 9) * (dot(COEFFICIENTS) + steps(1, 1, compare=4)) + _SETTLING
_TRIALS = loop(2 * REACH + 1, dot(COEFFICIENTS) + steps(9, 13, compare=2)) + steps(2, 3, compare=2)
_SWEEP_WORK = loop(2 * REACH + 1, _TRIALS) + _SETTLING


def fit(
    fields: np.ndarray,
    models: np.ndarray,
    cells: np.ndarray,
    pairs: np.ndarray,
    rows: int,
    stiffness: float,
    sweeps: int,
) -> tuple[np.ndarray, np.ndarray, Work]:
    """Maximise Σ S_a - stiffness · Σ |edge in the image - edge in the model|², edges in cells.

    `fields` is (probes, 64, 64, 40) and `models` (models, nodes, 40), both of amplitudes; `cells`
    (models, nodes, 2) places the models' grids of `rows` rows. For each (probe, model) in `pairs`,
    the rigid graph moves first, and then single nodes, for at most `sweeps` passes.

    Returns each pair's maximum per node, its nodes' cells, and its work.
    """
    scores, passes = np.empty(len(pairs), np.float32), np.empty(len(pairs), np.int64)
    moves = np.empty((len(pairs), *cells.shape[1:]), np.int64)
    _fit(fields, models, cells, pairs, rows, float(stiffness), sweeps, scores, moves, passes)
    work = models.shape[1] * (_RIGID_WORK + _SWEEP_WORK * passes)
    return scores, cells[pairs[:, 1]] + moves, work


def bunches(jets: np.ndarray) -> np.ndarray:
    """A bunch graph's jets (nodes, models, 80) as planes (nodes, 80, models and padding)."""
    nodes, models = jets.shape[:2]
    planes = aligned((nodes, JET_WORDS, -(-models // 32) * 32))
    planes[..., :models] = jets.reshape(nodes, models, JET_WORDS).swapaxes(1, 2)
    return planes


def best_of_bunch(
    fields: np.ndarray, planes: np.ndarray, models: int, pairs: np.ndarray, cells: np.ndarray
) -> tuple[np.ndarray, Work]:
    """Try each (probe, bunch) in `pairs` at its `cells` (pairs, trials, 2).

    `fields` is (probes, 64, 64, 80). The result, float32 (pairs, trials, 3), is the best S_φ of the
    bunch's `models` jets, and how far in x and y the cell lies past the place where that jet fits.
    """
    out = np.empty((*cells.shape[:2], 3), np.float32)
    _best_of_bunch(fields, planes, models, pairs, cells, similarity.room(models), out)
    return out, cells.shape[1] * loop(models, similarity.PHASE_WORK + steps(2, 2))


def mean_products(graphs: np.ndarray, models: np.ndarray) -> tuple[np.ndarray, Work]:
    """The mean S_a (graphs, models) over the nodes of amplitudes, each (n, nodes, 40)."""
    out = np.empty((len(graphs), len(models)), np.float32)
    _mean_products(graphs, models, out)
    return out, dot(models.shape[1] * COEFFICIENTS)


@inlined
def _cell(probe: int, column: int, row: int) -> int:
    return (probe * SIDE + min(max(column, 0), SIDE - 1)) * SIDE + min(max(row, 0), SIDE - 1)


@inlined
def _products(a: np.ndarray, i: int, b: np.ndarray, j: int) -> Any:
    """Eight lanes whose total is S_a of jet i of `a` and jet j of `b`."""
    i, j = i * COEFFICIENTS, j * COEFFICIENTS
    sums = load(a, i, 8) * load(b, j, 8)
    for k in range(8, COEFFICIENTS, 8):
        sums = fma(load(a, i + k, 8), load(b, j + k, 8), sums)
    return sums


@inlined
def _rigid(
    fields: np.ndarray, probe: int, models: np.ndarray, cells: np.ndarray, model: int
) -> tuple[int, int]:
    """The best shift of the whole graph: at every second cell, and then around the best."""
    nodes, best_x, best_y = cells.shape[1], 0, 0
    for reach, step in ((SCAN, 2), (1, 1)):
        best, centre_x, centre_y = -1.0, best_x, best_y
        for x in range(centre_x - reach, centre_x + reach + 1, step):
            for y in range(centre_y - reach, centre_y + reach + 1, step):
                sums = full(0.0, 8)
                for n in range(nodes):
                    cell = _cell(probe, cells[model, n, 0] + x, cells[model, n, 1] + y)
                    sums = sums + _products(fields, cell, models, model * nodes + n)
                score = total(sums)
                if score > best:
                    best, best_x, best_y = score, x, y
    return best_x, best_y


@inlined
def _neighbours(moves: np.ndarray, pair: int, node: int, rows: int) -> tuple[int, int, int, int]:
    """How many neighbours a node has, and the sums of their moves in x, in y, and squared."""
    count = sum_x = sum_y = squares = 0
    above, below = node - 1 if node % rows else -1, node + 1 if (node + 1) % rows else -1
    for other in (node - rows, node + rows, above, below):
        if 0 <= other < moves.shape[1]:
            x, y = moves[pair, other, 0], moves[pair, other, 1]
            count, sum_x, sum_y, squares = count + 1, sum_x + x, sum_y + y, squares + x * x + y * y
    return count, sum_x, sum_y, squares


@inlined
def _strain(x: int, y: int, around: tuple[int, int, int, int]) -> int:
    """Σ |edge in the image - edge in the model|² over the edges of a node moved by x, y."""
    count, sum_x, sum_y, squares = around
    return count * (x * x + y * y) - 2 * (x * sum_x + y * sum_y) + squares


@kernel
def _fit(
    fields: np.ndarray,
    models: np.ndarray,
    cells: np.ndarray,
    pairs: np.ndarray,
    rows: int,
    stiffness: float,
    sweeps: int,
    scores: np.ndarray,
    moves: np.ndarray,
    passes: np.ndarray,
) -> None:
    nodes = cells.shape[1]
    for pair in range(len(pairs)):
        probe, model = pairs[pair, 0], pairs[pair, 1]
        shift = _rigid(fields, probe, models, cells, model)
        for n in range(nodes):
            moves[pair, n, 0], moves[pair, n, 1] = shift

        passes[pair], moved = 0, True
        while moved and passes[pair] < sweeps:
            passes[pair], moved = passes[pair] + 1, False
            for n in range(nodes):
                jet = model * nodes + n
                around = _neighbours(moves, pair, n, rows)
                column, row = cells[model, n, 0], cells[model, n, 1]
                from_x, from_y = moves[pair, n, 0], moves[pair, n, 1]
                cell = _cell(probe, column + from_x, row + from_y)
                best = total(_products(fields, cell, models, jet))
                best -= stiffness * _strain(from_x, from_y, around)
                for x in range(from_x - REACH, from_x + REACH + 1):
                    for y in range(from_y - REACH, from_y + REACH + 1):
                        cell = _cell(probe, column + x, row + y)
                        gain = total(_products(fields, cell, models, jet))
                        gain -= stiffness * _strain(x, y, around)
                        if gain > best:
                            best, moves[pair, n, 0], moves[pair, n, 1], moved = gain, x, y, True

        score = 0.0
        for n in range(nodes):
            x, y = moves[pair, n, 0], moves[pair, n, 1]
            cell = _cell(probe, cells[model, n, 0] + x, cells[model, n, 1] + y)
            score += total(_products(fields, cell, models, model * nodes + n))
            score -= stiffness * _strain(x, y, _neighbours(moves, pair, n, rows)) / 2
        scores[pair] = score / nodes


@kernel
def _best_of_bunch(
    fields: np.ndarray,
    planes: np.ndarray,
    models: int,
    pairs: np.ndarray,
    cells: np.ndarray,
    found: np.ndarray,
    out: np.ndarray,
) -> None:
    stride = planes.shape[2]
    for pair in range(len(pairs)):
        bunch = pairs[pair, 1] * JET_WORDS * stride
        for trial in range(cells.shape[1]):
            jet = _cell(pairs[pair, 0], cells[pair, trial, 0], cells[pair, trial, 1]) * JET_WORDS
            by_phase((planes, bunch, stride), models, fields, jet, found)
            best = 0
            for model in range(1, models):
                if found[PHASE, model] > found[PHASE, best]:
                    best = model
            for i, row in enumerate((PHASE, DX, DY)):
                out[pair, trial, i] = found[row, best]


@kernel
def _mean_products(graphs: np.ndarray, models: np.ndarray, out: np.ndarray) -> None:
    nodes = graphs.shape[1]
    for model in range(len(models)):
        for graph in range(len(graphs)):
            sums = full(0.0, 8)
            for n in range(nodes):
                sums = sums + _products(graphs, graph * nodes + n, models, model * nodes + n)
            out[graph, model] = total(sums) / nodes
