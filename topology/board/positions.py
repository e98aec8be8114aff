"""Where to put each node in a picture of a board."""

import numpy as np

from c40face.topology.board import shapes
from c40face.topology.board.circuit import Circuit

_LONGEST_CIRCLE, _LONGEST_ROW = 32, 8  # a ring or a chain of more nodes is folded into rows
_MOST_TANGLED = 32  # nodes; a larger board with over two links a node shows no shape
_ON_A_GRID = range(65, 257)  # so many nodes have room for their names only if they are packed
_MOST_RELAXED = 300  # nodes; a larger board keeps its first, rougher layout


def positions(board: Circuit) -> np.ndarray:
    """Each node's x and y, float64 (N, 2), with close neighbours about 1 apart."""
    count = len(board)
    if count > _MOST_TANGLED and len(board.links) > 2 * count:
        row, column = np.divmod(np.arange(count), np.ceil(np.sqrt(count)))
        return np.column_stack([column, row])
    points = _regular(board)
    if points is None:
        points = _by_distance(board)
    points -= points.min(axis=0)
    side = int(np.ceil(np.sqrt(1.5 * count)))
    if count in _ON_A_GRID and points.max() > side and (points % 1).any():
        return _on_a_grid(points, side)
    return points


def _on_a_grid(points: np.ndarray, side: int) -> np.ndarray:
    """From the middle outward, each node takes the nearest free cell of a square grid."""
    points = points * (side - 1) / np.maximum(points.max(axis=0), 1)
    free = np.indices((side, side), float).reshape(2, -1).T
    for node in np.linalg.norm(points - points.mean(axis=0), axis=1).argsort():
        cell = np.linalg.norm(free - points[node], axis=1).argmin()
        points[node], free[cell] = free[cell], np.inf
    return points - points.min(axis=0)


def _regular(board: Circuit) -> np.ndarray | None:
    """The textbook layout, for a board that is wired as a shape, whatever its name."""
    count, index = len(board), np.arange(len(board))
    wires = {frozenset(link.nodes) for link in board.links}

    def wired_as(kind: str, *sides: int) -> bool:
        return wires == set(map(frozenset, shapes.SHAPES[kind].arrows(*sides)))

    ring = count > 2 and wired_as("ring", count)
    if wired_as("chain", count) or (ring and count > _LONGEST_CIRCLE):
        width = max(_LONGEST_ROW, int(np.ceil(np.sqrt(2 * count))))
        row, column = np.divmod(index, width)
        return np.stack([np.where(row % 2, width - 1 - column, column), row], 1).astype(float)
    if count == 8 and wired_as("hypercube", 3):
        return (index[:, None] >> np.arange(3) & 1) @ np.array([[2.2, 0], [0, 2], [1, 0.8]])
    if count in (16, 32) and wired_as("hypercube", count.bit_length() - 1):
        # Squares of squares, each set a little askew so that no link hides another.
        axes = np.array([[1, 0], [0, 1], [2.4, 0.45], [-0.45, 2.4], [5.6, -0.3]])
        return (index[:, None] >> np.arange(5) & 1) @ axes
    for width in {max(wire) for wire in wires if 0 in wire} - {1}:
        sides = (count // width, width)
        if count % width == 0 and (wired_as("mesh", *sides) or wired_as("torus", *sides)):
            return np.stack([index % width, index // width], 1).astype(float)
    if count < 64 and wired_as("tree", count):
        depth = np.log2(index + 1).astype(int)
        across = (index + 1.5 - 2**depth) * 2.0 ** (depth.max() - depth)
        return np.stack([across, depth * max(1.0, depth.max() / 2.5)], 1)
    if ring or wired_as("compact", count):
        angle = np.pi * ((2 * index - 1) / count - 0.5)
        return np.stack([np.cos(angle), np.sin(angle)], 1) / (2 * np.sin(np.pi / count))
    return None


def _by_distance(board: Circuit) -> np.ndarray:
    """Distances on the page follow hops: classical scaling, then stress majorisation."""
    count = len(board)
    pivots = np.linspace(0, count - 1, count if count <= _MOST_RELAXED else 32).astype(int)
    hops = np.column_stack([board.hops_from(node) for node in pivots.tolist()]).astype(float)
    squares = hops**2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    vectors, sizes, _ = np.linalg.svd(squares, full_matrices=False)
    points = vectors[:, :2] * np.sqrt(sizes[:2])
    points *= max(hops.max(), np.sqrt(count)) / np.ptp(points, axis=0).max()
    points += np.random.default_rng(0).normal(0, 0.1, points.shape)  # so that no two coincide
    if count > _MOST_RELAXED:
        return points
    weights = np.divide(1.0, hops**2, out=np.zeros(hops.shape), where=hops > 0)
    solver = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    for _ in range(150):
        apart = np.linalg.norm(points[:, None] - points, axis=2) + np.eye(count)
        pull = weights * hops / apart
        points = solver @ (pull.sum(axis=1)[:, None] * points - pull @ points)
    np.fill_diagonal(apart, np.inf)
    points = points @ np.linalg.svd(points, full_matrices=False)[2].T  # the long side lies level
    return points / max(apart.min(), 0.4)
