"""Equation 1 of the Wiskott paper, for an image graph and a model graph of any size:

    S(model, image) = max over offsets d of  (1/N) Σ over nodes m of  max over the patch p of
                      S(model jet m, image jet m + d + p)

A model node at (column, row) can only ever meet the *window* of 7 × 8 image nodes that starts at
the same column and row: a patch of size P and the 8 - P by 9 - P offsets together span just that.
`matching` fills one model's windows with exact similarities, and `bound` fills those of 16 models
with rounded ones. Both take the maxima here.
"""

from typing import Any

import numpy as np

from c40face.kernels.jit import inlined
from c40face.kernels.simd.vectors import load, maximum, shuffler, where

WINDOW_COLUMNS, WINDOW_ROWS = 7, 8
WINDOW = WINDOW_COLUMNS * WINDOW_ROWS
ALL = 0  # the patch "size" that lets a model node meet every image node


def offsets(patch: int) -> tuple[int, int]:
    """How many offsets Equation 1 tries across and down."""
    return (1, 1) if patch == ALL else (WINDOW_COLUMNS + 1 - patch, WINDOW_ROWS + 1 - patch)


def pairs(patch: int, image_nodes: int) -> int:
    """How many image nodes a model node meets."""
    return image_nodes if patch == ALL else WINDOW


def pooling(lanes: int, step: int, shift: int) -> Any:
    """Make the maximum over a patch, at as many offsets as a vector of `lanes` holds.

    Along one side of the patch the next similarity lies `step` further on in memory, and along the
    other `shift` lanes further on in the vector. Ignore offsets whose patch leaves the window.
    """
    shifted = shuffler([*range(shift, shift + lanes)])

    @inlined
    def over_patch(
        values: np.ndarray, at: int, carry: int, steps: int, shifts: int, summed: bool
    ) -> Any:
        """The maxima of `values[at:]`, and what `values[carry:]` holds where each was found.

        The patch is `steps` by `shifts`. If `summed`, both are the sums over it.
        """
        # The usual patches are compiled apart, with no loops.
        if steps == shifts == 3 and not summed:
            return over_any(values, at, carry, 3, 3, False)
        if steps == shifts == 2 and not summed:
            return over_any(values, at, carry, 2, 2, False)
        return over_any(values, at, carry, steps, shifts, summed)

    @inlined
    def over_any(
        values: np.ndarray, at: int, carry: int, steps: int, shifts: int, summed: bool
    ) -> Any:
        best, carried = load(values, at, lanes), load(values, carry, lanes)
        for p in range(step, steps * step, step):
            other, its = load(values, at + p, lanes), load(values, carry + p, lanes)
            best, carried = _pooled(best, carried, other, its, summed)
        other, its = best, carried
        for _ in range(1, shifts):
            other, its = shifted(other), shifted(its)
            best, carried = _pooled(best, carried, other, its, summed)
        return best, carried

    return over_patch


@inlined
def _pooled(best: Any, carried: Any, other: Any, its: Any, summed: bool) -> Any:
    """The earlier wins a tie."""
    if summed:
        return best + other, best + other
    return maximum(other, best), where(other > best, its, carried)
