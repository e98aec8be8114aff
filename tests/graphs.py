"""Whole graphs of jets and warped frames, from the product's kernels."""

import numpy as np

from c40face.kernels.jets import gabor
from c40face.kernels.pictures import warp

PLACES = np.array([(column, row) for row in range(10) for column in range(10)])


def grid_jets(pixels, x, y):
    """The jets (images, columns, rows, 2, 40) at all pairs of `x` and `y`."""
    count, columns, rows = len(pixels), np.shape(x)[-1], np.shape(y)[-1]
    xs, ys = np.empty((count, columns)), np.empty((count, columns, rows))
    xs[:], ys[:] = x, np.asarray(y)[..., None, :]
    found, _ = gabor.jets(
        pixels, np.arange(count).repeat(columns), xs.ravel(), ys.reshape(-1, rows)
    )
    return found.reshape(*ys.shape, 2, 40)


def warped(frame, square):
    """What lies in a square of a frame."""
    out = np.empty((128, 128), np.uint8)
    warp.cut(warp.prepared(np.array(frame, order="C")), np.array(square, float), out)
    return out
