"""How long jets are before they are scaled to unit length."""

import numpy as np

from c40face.kernels.jets import gabor, wavelets
from c40face.kernels.work import CALL, Work, loop, steps

# A node already has the unit jets, so one response tells it the length: it filters again with the
# strongest wavelet of the finest scale, on a frame whose borders it has mirrored.
_TAPS = 2 * int(wavelets.half_widths()[0])
_WORK = CALL + loop(_TAPS, loop(_TAPS, steps(2, 5, read=1)) + steps(6, 12))
_MIRRORING = loop(192**2, steps(6, 9, compare=1, write=1))


def raw_lengths(pixels: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, Work]:
    """The lengths (n, columns, rows) on a grid in `pixels` (n, 128, 128), and one image's work."""
    parts = gabor.on_grid(pixels, x, y, wavelets.SIGMA, polar=False)
    lengths = np.linalg.norm(parts.reshape(-1, len(x), len(y), gabor.JET_WORDS), axis=-1)
    return lengths, _MIRRORING + len(x) * len(y) * _WORK
