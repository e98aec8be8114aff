"""Whitened jets: what is left of a jet once that which all faces share is taken out.

A jet's amplitudes vary smoothly with scale and orientation, so a few slow patterns dominate S_a
and any two faces score about 0.9. Whitening gives the finer patterns an equal say:

1. Take the fourth root of the 40 amplitudes.
2. Expand them in cosines over the scales (frequency u) and in a Fourier series over the
   orientations (frequency v). Drop the constant term, which is contrast, and the 19 finest.
3. Take out the average face's two terms, and multiply each term by (0.15 + 2u² + v²)^0.35.
4. Scale to unit length, subtract half the mean of the neighbours above and below, and scale again.
   That removes what runs down a whole column, such as the edge of the head or of a shadow.
"""

from functools import cache

import numpy as np

from c40face.kernels.jets.gabor import JET_WORDS
from c40face.kernels.jets.wavelets import ANGLES, COEFFICIENTS, ORIENTATIONS, SCALES
from c40face.kernels.jit import inlined, kernel
from c40face.kernels.simd.tiles import tile, times_numbers
from c40face.kernels.simd.vectors import (
    WIDTH,
    aligned,
    element,
    fma,
    full,
    load,
    shuffler,
    square_root,
    store,
    total,
)
from c40face.kernels.work import Work, dot, loop, steps, unit_length

TERMS = 20
REACH = 7  # neighbours each way, weighted by a Gaussian that is 3 points wide
_LANES = 32  # the terms, and zeros to fill whole registers
_FOUR_JETS = tuple(range(0, 4 * COEFFICIENTS, COEFFICIENTS))
_unpadded = shuffler([*range(TERMS)])
TABLE_WORDS = COEFFICIENTS * TERMS

# Term 8u + i has the frequencies u and _V[i], and is a sine over the orientations if _IS_SINE[i].
_V = np.array([0, 1, 1, 2, 2, 3, 3, 4])
_IS_SINE = np.array([0, 0, 1, 0, 1, 0, 1, 0])
_GAINS = ((0.15 + 2 * np.arange(SCALES)[:, None] ** 2 + _V**2) ** 0.35).ravel()
_KEPT = np.argsort(_GAINS, kind="stable")[1 : TERMS + 1]
# Relative to the constant: coarse scales answer more strongly, and so do upright and level edges.
_AVERAGE_FACE = {8: -0.17, 3: 0.025}

# What a mirror image does to each term.
MIRROR_SIGNS = np.tile(1 - 2 * _IS_SINE, SCALES)[_KEPT].astype(np.float32)


def whiten(jets: np.ndarray) -> tuple[np.ndarray, Work]:
    """Unit vectors (columns, points, 20) for `jets` (columns, points, 2, 40); a column's work."""
    points = jets.shape[1]
    out, neighbours = np.empty((len(jets), points, TERMS), np.float32), _neighbours(points)
    _whiten(jets, _matrix(), neighbours, aligned((3, (points // 4 + 1) * 4 * COEFFICIENTS)), out)
    return out, _column_work(points)


@cache
def _column_work(points: int) -> Work:
    roots = loop(COEFFICIENTS, steps(1, 1, square_root=2, read=1))
    terms = roots + loop(TERMS, dot(COEFFICIENTS, read=0)) + unit_length(TERMS)
    near = np.count_nonzero(_neighbours(points)) / points
    smoothed = loop(TERMS, dot(near)) + unit_length(TERMS) + loop(TERMS, steps(1, 2, write=1))
    return points * (terms + smoothed)


@cache
def _matrix() -> np.ndarray:
    """Steps 2 and 3 as one matrix, with a row for each amplitude."""
    scales = np.arange(SCALES)
    over_scales = np.cos(np.pi / SCALES * np.outer(scales + 0.5, scales))
    over_orientations = np.cos(2 * np.outer(ANGLES, _V) - np.pi / 2 * _IS_SINE)
    basis = np.kron(over_scales, over_orientations).reshape(-1, SCALES * ORIENTATIONS)
    basis /= np.linalg.norm(basis, axis=0)
    for term, share in _AVERAGE_FACE.items():
        basis[:, term] -= share * basis[:, 0]
    matrix = aligned((COEFFICIENTS, _LANES))
    matrix[:, :TERMS] = (basis * _GAINS)[:, _KEPT]
    return matrix


@cache
def _neighbours(points: int) -> np.ndarray:
    """Step 4's subtraction as a matrix (points, points)."""
    distance = np.subtract.outer(np.arange(points), np.arange(points))
    weights = np.exp(-((distance / 3) ** 2) / 2) * (abs(distance) <= REACH)
    return (np.eye(points) - weights / weights.sum(axis=1, keepdims=True) / 2).astype(np.float32)


@kernel
def _whiten(
    jets: np.ndarray,
    matrix: np.ndarray,
    neighbours: np.ndarray,
    room: np.ndarray,
    out: np.ndarray,
) -> None:
    columns, points = out.shape[:2]
    roots, terms, smoothed = room[0], room[1], room[2]
    # Each step is a loop of its own, so that the processor overlaps the points.
    for c in range(columns):
        for p in range(points):
            amplitudes = load(jets, (c * points + p) * JET_WORDS, COEFFICIENTS)
            store(roots, p * COEFFICIENTS, square_root(square_root(amplitudes)))
        for p in range(0, points, 4):
            for first in range(0, TERMS, WIDTH):
                _expand(roots, p, matrix, first, terms)
        _to_unit_length(terms, points)
        for p in range(points):
            sums = full(0.0, _LANES)
            for q in range(max(p - REACH, 0), min(p + REACH + 1, points)):
                weight = element(neighbours, p * points + q)
                sums = fma(load(terms, q * _LANES, _LANES), weight, sums)
            store(smoothed, p * _LANES, sums)
        _to_unit_length(smoothed, points)
        for p in range(points):
            store(out, (c * points + p) * TERMS, load(smoothed, p * _LANES, TERMS))


@inlined
def _expand(roots: np.ndarray, p: int, matrix: np.ndarray, first: int, terms: np.ndarray) -> None:
    """A register of terms from the `first` on, for the four points from `p` on."""
    even = odd = tile(_FOUR_JETS, full(0.0, WIDTH))  # two sums, so that neither waits long
    for j in range(0, COEFFICIENTS, 2):
        root, row = p * COEFFICIENTS + j, j * _LANES + first
        even = times_numbers(roots, root, _FOUR_JETS, load(matrix, row, WIDTH), even)
        odd = times_numbers(roots, root + 1, _FOUR_JETS, load(matrix, row + _LANES, WIDTH), odd)
    for i in range(4):
        store(terms, (p + i) * _LANES + first, even[i] + odd[i])


@inlined
def _to_unit_length(vectors: np.ndarray, count: int) -> None:
    for at in range(0, count * _LANES, _LANES):
        terms = load(vectors, at, _LANES)
        length = np.sqrt(total(_unpadded(terms * terms)))
        store(vectors, at, terms * (np.float32(1) / max(length, np.float32(1e-6))))
