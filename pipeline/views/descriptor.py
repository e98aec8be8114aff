"""A face in 384 bytes: a fitted linear map of two kinds of jet of the aligned frame.

The first numbers say who it is. The last few say what its *setting* is: the light, the pose and the
sharpness. Strangers look alike in like settings, so those count against a match.
tests/fitting/views.py fits the map.
"""

from functools import cache
from pathlib import Path

import numpy as np

from c40face.kernels.jets import balancing, bound, gabor, products
from c40face.kernels.jets.folding import fold_amplitudes, fold_whitened
from c40face.kernels.jets.wavelets import COEFFICIENTS
from c40face.kernels.jets.whitening import TERMS
from c40face.kernels.work import Work, loop, steps, unit_length
from c40face.pipeline.graphs.grids import centred
from c40face.pipeline.views import view_graphs

MAP = Path(__file__).with_name("descriptor.npz")
IDENTITY, SETTING = 352, 32
LENGTH = IDENTITY + SETTING
SETTING_SHARE = 0.15
ONE = 320  # the length of the numbers for the identity

# The second kind of jet is smaller than those of the views, and balanced.
SIGMA, X, Y = 3.0, centred(18, 5), centred(24, 4) + 4
_COLUMNS, _ROWS = range(3, 11), range(2, 30, 2)  # the part of the views' graph that is taken
WHITENED = len(_COLUMNS) * len(_ROWS) * TERMS
INPUTS = WHITENED + len(X) // 2 * len(Y) // 2 * COEFFICIENTS

_FOLDING = WHITENED // TERMS * loop(TERMS // 2, steps(22, 34, read=4, write=2))
_FOLDING += (INPUTS - WHITENED) // COEFFICIENTS * 2 * loop(20, steps(5, 9, read=1, write=1))
_FINISHING = unit_length(IDENTITY) + unit_length(SETTING) + loop(LENGTH, steps(9, 16, compare=2))


def inputs(graphs: np.ndarray, balanced: np.ndarray) -> tuple[np.ndarray, Work]:
    """The map's input, int16 (n, INPUTS), and the work for one.

    It is made of the views' quantised `graphs` and of the `balanced` jets (n, columns, 12, 40).
    Each two rows are added, and then the left half of the face and the mirror image of the right.
    """
    first = fold_whitened(graphs.view(np.int16), _COLUMNS, _ROWS)
    second = fold_amplitudes(balanced)
    parts = first.reshape(-1, WHITENED), second.reshape(-1, INPUTS - WHITENED)
    return np.concatenate(parts, axis=1), _FOLDING


def inputs_of(aligned: np.ndarray) -> np.ndarray:
    """`inputs` of aligned frames, away from the board."""
    graphs = bound.quantise(view_graphs.graphs_of(aligned), TERMS)
    jets = gabor.on_grid(aligned, X, Y, SIGMA)
    balanced = balancing.balance(jets)[0]
    return inputs(graphs, balanced.reshape(-1, len(X), *balanced.shape[1:]))[0]


def described(aligned: np.ndarray) -> np.ndarray:
    """The descriptors of aligned frames, away from the board."""
    return finished(products.products(inputs_of(aligned), weights(tuple(range(LENGTH))))[0])[0]


def finished(sums: np.ndarray) -> tuple[np.ndarray, Work]:
    """Descriptors, int8 (n, LENGTH), from the products of inputs and `weights`; one's work."""
    values = sums * _map()["scales"] + _map()["offsets"]
    for part, share in zip(np.split(values, [IDENTITY], axis=1), (1, SETTING_SHARE), strict=True):
        part *= ONE * np.sqrt(share / np.square(part).sum(axis=1, keepdims=True))
    return np.rint(values).clip(-products.LARGEST, products.LARGEST).astype(np.int8), _FINISHING


@cache
def weights(rows: tuple[int, ...]) -> np.ndarray:
    """Some rows of the map, in blocks."""
    return products.blocked(_map()["weights"][list(rows)])


@cache
def _map() -> dict[str, np.ndarray]:
    with np.load(MAP) as file:
        return dict(file)
