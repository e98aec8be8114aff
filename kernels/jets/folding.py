"""Adding the left half of a graph of jets to the mirror image of its right half.

Graphs are int16 (n, columns, rows, terms), and so are the results.
"""

import numpy as np

from c40face.kernels.jets.wavelets import ORIENTATIONS
from c40face.kernels.jets.whitening import MIRROR_SIGNS, TERMS
from c40face.kernels.jit import kernel
from c40face.kernels.simd.vectors import plain

_SHIFT = 7  # which brings the sum of four whitened terms down to 11 bits


def fold_whitened(graphs: np.ndarray, columns: range, rows: range) -> np.ndarray:
    """For some `columns` of the left half. Each of the `rows` is also added to the next."""
    out = np.empty((len(graphs), len(columns), len(rows), TERMS), np.int16)
    signs = np.tile(MIRROR_SIGNS.astype(np.int32), 2 * len(rows))
    flat = plain(graphs, np.int16).reshape(*graphs.shape[:2], graphs.shape[2] * TERMS)
    _fold_whitened(flat, columns.start, rows.start * TERMS, signs, np.empty_like(signs), out)
    return out


def fold_amplitudes(graphs: np.ndarray) -> np.ndarray:
    """For jets of 40 amplitudes. A mirror turns each direction θ into π - θ."""
    count, columns, rows, terms = graphs.shape
    out = np.empty((count, columns // 2, rows * terms), np.int16)
    _fold_amplitudes(plain(graphs, np.int16).reshape(count, columns, rows * terms), out)
    return out.reshape(count, columns // 2, rows, terms)


@kernel
def _fold_whitened(
    graphs: np.ndarray, left: int, start: int, signs: np.ndarray, sums: np.ndarray, out: np.ndarray
) -> None:
    for n in range(len(out)):
        for column in range(out.shape[1]):
            near, far = graphs[n, left + column, start:], graphs[n, -1 - left - column, start:]
            for i in range(len(sums)):
                sums[i] = near[i] + signs[i] * far[i]
            for row in range(out.shape[2]):
                for term in range(TERMS):
                    at = np.uint64(2 * row * TERMS + term)
                    out[n, column, row, term] = sums[at] + sums[at + np.uint64(TERMS)] >> _SHIFT


@kernel
def _fold_amplitudes(graphs: np.ndarray, out: np.ndarray) -> None:
    for n in range(len(out)):
        for column in range(out.shape[1]):
            near, far, sums = graphs[n, column], graphs[n, -1 - column], out[n, column]
            for scale in range(len(sums) // ORIENTATIONS):
                for direction in range(ORIENTATIONS):
                    own = np.uint64(scale * ORIENTATIONS + direction)
                    mirrored = np.uint64(scale * ORIENTATIONS + -direction % ORIENTATIONS)
                    sums[own] = near[own] + far[mirrored]
