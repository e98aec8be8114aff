"""Adding the left half of a graph of jets to the mirror image of its right half."""

import numpy as np

from c40face.kernels.jit import kernel
from c40face.kernels.simd.vectors import plain


def fold(
    graphs: np.ndarray,
    window: tuple[range, range],
    mirror: tuple[np.ndarray, np.ndarray],
    shift: int,
) -> np.ndarray:
    """The folded jets, int16 (n, columns, rows, terms), of int16 `graphs` of the same axes.

    `window` has the columns of the left half and the rows; with a step of 2, each row is added to
    the next. `mirror` has, for each term of a mirrored jet, the term that it comes from and its
    sign. The sums are shifted right by `shift` bits.
    """
    columns, rows = window
    out = np.empty((len(graphs), len(columns), len(rows), graphs.shape[3]), np.int16)
    sources, signs = plain(mirror[0], np.uint64), plain(mirror[1], np.int32)
    _fold(plain(graphs, np.int16), columns.start, rows.start, rows.step, sources, signs, shift, out)
    return out


@kernel
def _fold(
    graphs: np.ndarray, left: int, top: int, step: int,
    sources: np.ndarray, signs: np.ndarray, shift: int, out: np.ndarray,
) -> None:  # fmt: skip
    count, columns, rows, terms = out.shape
    for n in range(count):
        for column in range(columns):
            near, far = graphs[n, left + column], graphs[n, graphs.shape[1] - 1 - left - column]
            for row in range(rows):
                first = np.uint64(top + step * row)
                for term in range(terms):
                    total = near[first, term] + signs[term] * far[first, sources[term]]
                    if step == 2:
                        second = first + np.uint64(1)
                        total += near[second, term] + signs[term] * far[second, sources[term]]
                    out[n, column, row, term] = total >> shift
