"""Bringing pattern vectors of components (m, c, y, x) to a fixed length, so as to compare them.

Each component leaves its mass on a grid over y, x and c. The grid follows the components' centroid
and height, and is folded at the middle, so that a face may move or turn a little.

It can hardly tell a face from its mirror image. Only `isodata` is steadied; a user's transform gets
all the other steps.
"""

from functools import cache
from pathlib import Path

import numpy as np

from c40face.kernels.multistage.levels import HEIGHT, LEVELS, WIDTH
from c40face.kernels.multistage.projections import damp, outer_sums
from c40face.kernels.work import Work, dot, fixed_loop, loop, steps
from c40face.pipeline.multistage.network import Channels

# The cells' centres, from the middle of the image, and how far a component reaches.
YS, Y_REACH = (np.arange(12) - 5.5) * HEIGHT / 12, 26
XS, X_REACH = (np.arange(4) + 0.5) * WIDTH / 8, 34
CS, C_REACH = 4.0 * np.arange(3), 5
CELLS = len(YS) * len(XS) * len(CS)

WEIGHTS = np.array([0.25, 1, 1])  # of each level: the flat one says least
_ENOUGH = 24  # components, for the grid to follow their centroid fully
_USUAL_MASS, _USUAL_HEIGHT, _LEAST_HEIGHT = 1000, 33, 15
_FLOOR = 20  # under the root, so that nearly empty cells count for little
_ROWS_REACHED = 4.625  # by a component, on average

# For each level, the directions in which the cells of `isodata` change most when a rendered head
# turns, smiles or is lit anew. tests/fitting/nuisances.py finds them.
NUISANCES = Path(__file__).with_name("nuisances.npy")
_DIRECTIONS = 8
NUISANCE_WORDS = LEVELS * _DIRECTIONS * CELLS
STEADYING = loop(_DIRECTIONS, dot(CELLS) + loop(CELLS, steps(2, 3, read=1)))


def field(patterns: Channels) -> np.ndarray:
    """The cells (rows, CELLS) of pattern vectors, one a row."""
    m, c, y, x = patterns.values.T
    y, x, lengths = y - (HEIGHT - 1) / 2, x - (WIDTH - 1) / 2, patterns.lengths

    def total(values: np.ndarray) -> np.ndarray:
        """For each component, the sum over its pattern vector."""
        return np.add.reduceat(values, patterns.starts[:-1]).repeat(lengths)

    mass = np.maximum(total(m), 1e-9)
    follows = np.square(np.minimum(lengths / _ENOUGH, 1)).repeat(lengths)
    y, x = y - 0.75 * follows * total(m * y) / mass, x - follows * total(m * x) / mass
    # Height and mass are brought halfway to the usual, on a scale of ratios.
    height = np.maximum(np.sqrt(total(m * y * y) / mass), _LEAST_HEIGHT)
    y, m = y * np.sqrt(_USUAL_HEIGHT / height), m * np.sqrt(_USUAL_MASS / mass)

    down = m[:, None] * _bumps(y, YS, Y_REACH)
    across = _bumps(x, XS, X_REACH) + _bumps(-x, XS, X_REACH)
    cells = spread(down, across, _bumps(c, CS, C_REACH), patterns).reshape(-1, CELLS)
    return (np.sqrt(cells + _FLOOR) - np.sqrt(_FLOOR)) * WEIGHTS[patterns.network % LEVELS, None]


def field_work(components: np.ndarray) -> Work:
    """What `field` costs for pattern vectors of these lengths."""
    down, across, depth = len(YS), len(XS), len(CS)
    bump = steps(3, 6.5, compare=1)
    each = (
        loop(down, bump + steps(1, 1))
        + fixed_loop(across, 2 * bump + fixed_loop(depth, steps(1, 2)))
        + fixed_loop(depth, bump)
        + loop(down, steps(1, 7, branch=1))
        + _ROWS_REACHED * loop(across * depth, steps(2, 3))
        + steps(13, 25)
    )
    once = loop(CELLS, steps(3, 5, square_root=1)) + steps(50, 70, divide=4, square_root=3)
    return components * each + once


def steadied(cells: np.ndarray, network: np.ndarray) -> np.ndarray:
    """The `field` of each `network`, with less of what differs between pictures of one person."""
    return damp(cells, _nuisances(), network % LEVELS)


@cache
def _nuisances() -> np.ndarray:
    return np.load(NUISANCES)


def _bumps(values: np.ndarray, centres: np.ndarray, reach: float) -> np.ndarray:
    """About each value, at each centre, a bell that needs no exponential and ends at `reach`."""
    bumps = np.maximum(1 - np.square((values[:, None] - centres) / reach), 0)
    return np.square(np.square(bumps))


def spread(
    down: np.ndarray, across: np.ndarray, depth: np.ndarray, patterns: Channels
) -> np.ndarray:
    """For each pattern, the sum of its components' profiles along three axes, multiplied."""
    cells = across.shape[1], depth.shape[1]
    planes = (across[:, :, None] * depth[:, None, :]).reshape(-1, cells[0] * cells[1])
    return outer_sums(down, planes, patterns.starts).reshape(-1, down.shape[1], *cells)
