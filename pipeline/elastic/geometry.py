"""The I/O node's part of bunch graph matching: from findings to the next graphs to try.

A graph is float64 (..., columns, rows, 2). A *finding* is a node's similarity, then the x and y at
which the phases place it. Each `Work` is that for one probe.
"""

import numpy as np

from c40face.kernels.work import Work, loop, steps

STIFFNESS = 2.0  # λ
SWEEPS = 6
SOFT_SWEEPS = 3  # λ grows over these, or no node could follow a smooth warp before its neighbours


def rescaled(graph: np.ndarray, scales: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Each of the graphs (n, columns, rows, 2) at each of `scales` and `shifts`, both (k, 2)."""
    centre = _sum(graph)[:, None, None, None] / (graph.shape[1] * graph.shape[2])
    return centre + (graph[:, None] - centre) * scales[:, None, None] + shifts[:, None, None]


def refitted(
    graphs: np.ndarray, findings: np.ndarray, keep_aspect: bool
) -> tuple[np.ndarray, Work]:
    """The graphs, moved and scaled to lie nearest to their `findings`, the surest counting most."""
    weights = np.maximum(findings[..., :1], 0) ** 4 + 1e-12
    old, new = (_sum(weights * p) / _sum(weights) for p in (graphs, findings[..., 1:]))
    before, after = graphs - old[..., None, None, :], findings[..., 1:] - new[..., None, None, :]
    along, squares = _sum(weights * before * after), _sum(weights * before * before)
    if keep_aspect:
        along, squares = along + along[..., ::-1], squares + squares[..., ::-1]
    scales = np.clip(along / np.maximum(squares, 1e-30), 0.8, 1.25)
    count, columns, rows = graphs.shape[1:4]
    each = loop(columns * rows, steps(19, 41, compare=1, read=7, write=2))
    work = count * (each + steps(13, 18, compare=6, divide=3, dot_product=2))
    return new[..., None, None, :] + before * scales[..., None, None, :], work


def best(graphs: np.ndarray, findings: np.ndarray) -> tuple[np.ndarray, Work]:
    """Of each probe's graphs (n, k, ...), the one with the highest similarity."""
    count, columns, rows = graphs.shape[1:4]
    work = count * (loop(columns * rows, steps(1, 1, read=1)) + steps(2, 3, compare=1))
    return graphs[np.arange(len(graphs)), _sum(findings)[..., 0].argmax(axis=1)], work


def relaxed(graph: np.ndarray, choices: np.ndarray) -> tuple[np.ndarray, Work]:
    """Move single nodes among their `choices`, findings (n, k, columns, rows, 3), to maximise

        the mean similarity - λ · the mean of |edge - edge in `graph`|² / |edge in `graph`|²

    Nodes start at their first choice. Those of one colour of a chessboard share no edge, and so
    move at once.
    """
    count, columns, rows, _ = graph.shape
    edges = (columns - 1) * rows + columns * (rows - 1)
    moves = choices[..., 1:] - graph[:, None]
    current = moves[:, :1].copy()
    black = np.indices((columns, rows)).sum(axis=0) % 2 == 0
    for turn in range(2 * SWEEPS):
        strain = np.zeros(choices.shape[:-1])
        for axis in (2, 3):
            lengths = np.maximum(_squared(np.diff(graph[:, None], axis=axis)), 1.0)
            ahead, behind = ((slice(None),) * axis + (s,) for s in (slice(1, None), slice(-1)))
            strain[ahead] += _squared(moves[ahead] - current[behind]) / lengths
            strain[behind] += _squared(moves[behind] - current[ahead]) / lengths
        stiffness = STIFFNESS * min(2.0 ** (turn // 2 - SOFT_SWEEPS), 1)
        gain = choices[..., 0] / (columns * rows) - stiffness * strain / edges
        chosen = np.take_along_axis(moves, gain.argmax(axis=1)[:, None, ..., None], axis=1)
        current = np.where((black == turn % 2)[..., None], chosen, current)
    neighbours = 4 * steps(12, 22, branch=1, compare=1, divide=1) + steps(7, 27)
    move = neighbours + loop(choices.shape[1], steps(8, 13, compare=1, read=3))
    return graph + current.reshape(count, columns, rows, 2), SWEEPS * columns * rows * move


def _sum(values: np.ndarray) -> np.ndarray:
    """The sum over a graph's nodes, in an order that does not depend on the other axes."""
    nodes = values.reshape(
        *values.shape[:-3], values.shape[-3] * values.shape[-2], values.shape[-1]
    )
    return nodes.cumsum(axis=-2)[..., -1, :]


def _squared(vectors: np.ndarray) -> np.ndarray:
    return vectors[..., 0] ** 2 + vectors[..., 1] ** 2
