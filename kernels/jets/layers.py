"""The layers of neurons of dynamic link matching, on which blobs of activity run:

    dh/dt = -h + g * σ(h) - 0.2 Σσ(h) - s + 1.2 I + 0.7 (σ(a) - 1)      a running blob
    ds/dt = λ (h - s), with λ = 0.2 if h > s, and else 0.004            which tires, and moves on
    da/dt = 0.3 (-a + g * σ(a) - 0.02 Σσ(a) + 3 σ(h))                   a wider blob of attention

σ(h) is √(h/2), clipped to 0..1; g is a Gaussian of one neuron's width and height 1; and I is the
input over the links. A *sheet* holds a layer's FIELDS, column by column, within margins of zeros.

A step is 0.5 of time. In g * σ(h), and for the attention that they share, the models take the
maximum of σ(h) over all that are left, so their blobs run together. I is the maximum, over a
neuron's links, of W · σ(h at the other end); the image's is a maximum over the models too.
"""

from typing import Any

import numpy as np

from c40face.kernels.jets.links import COLUMNS, ROWS, SIDE
from c40face.kernels.jit import inlined
from c40face.kernels.simd.vectors import (
    element,
    fma,
    full,
    load,
    maximum,
    square_root,
    store,
    total,
    where,
)

STEP = 0.5  # of time
FRAME = 2  # neurons around the image's, which get no input
REACH = 3  # of the Gaussian
GAUSSIAN = np.exp(-(np.arange(-REACH, REACH + 1) ** 2) / 2).astype(np.float32)
WIDE, HIGH = COLUMNS + 2 * FRAME, ROWS + 2 * FRAME

# A sheet's fields: h, s, a, σ(h) and I; 1 at each neuron and 0 in the margins; what a neuron gets
# from its own layer; σ(a); and room for smoothing by g.
H, S, A, FIRING, INPUT, INSIDE, DRIVE, ATTENDING, SPREAD = range(FIELDS := 9)
_STRIDE, _COLUMN = 32, 24  # the cells from one column to the next, and those that are computed
CELLS = (WIDE + 2 * REACH) * _STRIDE
_CORNER = REACH * _STRIDE + REACH


def _cells(columns: int, rows: int, frame: int = 0) -> np.ndarray:
    return _CORNER + np.add.outer((frame + np.arange(columns)) * _STRIDE, frame + np.arange(rows))


FRAMED_CELLS = _cells(WIDE, HIGH)
IMAGE_CELLS, MODEL_CELLS = _cells(COLUMNS, ROWS, FRAME).ravel(), _cells(SIDE, SIDE).ravel()


@inlined
def squashed(h: Any) -> Any:
    """σ(h)."""
    return square_root(where(h > 2.0, 1.0, maximum(h * 0.5, 0.0)))


@inlined
def moved(h: Any, s: Any, drive: Any, firing: Any, given: Any) -> Any:
    """h and s a step later, in a layer with Σσ(h) = `firing`, for the input I that is `given`."""
    change = drive - h - firing * 0.2 - s + given * 1.2
    gap = h - s
    return h + change * STEP, s + where(gap > 0.0, gap * (0.2 * STEP), gap * (0.004 * STEP))


@inlined
def attend(sheet: np.ndarray, columns: int) -> float:
    """Set DRIVE to g * σ(h) + 0.7 (σ(a) - 1), and move the attention on. Returns Σσ(h)."""
    end = _CORNER + columns * _STRIDE
    firing = attending = full(0.0, _COLUMN)
    for cell in range(_CORNER, end, _STRIDE):
        attention = squashed(_get(sheet, A, cell)) * _get(sheet, INSIDE, cell)
        store(sheet, ATTENDING * CELLS + cell, attention)
        firing, attending = firing + _get(sheet, FIRING, cell), attending + attention
    _along_columns(sheet, FIRING, end)
    for cell in range(_CORNER, end, _STRIDE):
        lure = (_get(sheet, ATTENDING, cell) - 1.0) * 0.7
        store(sheet, DRIVE * CELLS + cell, _smoothed(sheet, SPREAD, cell, _STRIDE) + lure)
    _along_columns(sheet, ATTENDING, end)
    inhibition = np.float32(0.02) * total(attending)
    for cell in range(_CORNER, end, _STRIDE):
        a, spread = _get(sheet, A, cell), _smoothed(sheet, SPREAD, cell, _STRIDE)
        change = spread - a - inhibition + _get(sheet, FIRING, cell) * 3.0
        store(sheet, A * CELLS + cell, a + change * (0.3 * STEP))
    return total(firing)


@inlined
def advance_image(sheet: np.ndarray) -> None:
    """One step of the image's layer, whose INPUT is set."""
    firing = full(attend(sheet, WIDE), _COLUMN)
    for cell in range(_CORNER, _CORNER + WIDE * _STRIDE, _STRIDE):
        drive, given = _get(sheet, DRIVE, cell), _get(sheet, INPUT, cell)
        h, s = moved(_get(sheet, H, cell), _get(sheet, S, cell), drive, firing, given)
        store(sheet, H * CELLS + cell, h)
        store(sheet, S * CELLS + cell, s)
        store(sheet, FIRING * CELLS + cell, squashed(h) * _get(sheet, INSIDE, cell))


@inlined
def _get(sheet: np.ndarray, field: int, cell: int) -> Any:
    return load(sheet, field * CELLS + cell, _COLUMN)


@inlined
def _along_columns(sheet: np.ndarray, field: int, end: int) -> None:
    for cell in range(_CORNER, end, _STRIDE):
        store(sheet, SPREAD * CELLS + cell, _smoothed(sheet, field, cell, 1))


@inlined
def _smoothed(sheet: np.ndarray, field: int, cell: int, stride: int) -> Any:
    sums = full(0.0, _COLUMN)
    for tap in range(2 * REACH + 1):
        sums = fma(_get(sheet, field, cell + (tap - REACH) * stride), element(GAUSSIAN, tap), sums)
    return sums
