"""How long jets were before they were scaled to unit length.

One coefficient is enough to tell: the largest of the finest scale, whose wavelets are the shortest.
"""

import numpy as np

from c40face.kernels.jets import wavelets
from c40face.kernels.jets.wavelets import ANGLES, ORIENTATIONS, SIGMA
from c40face.kernels.work import CALL, Work, loop, steps

REACH = int(wavelets.half_widths()[0])
_DISTANCES = np.arange(-REACH, REACH) + 0.5
# Along x and along y: complex (orientations, taps)
TAPS = [wavelets.factors(SIGMA, 0, _DISTANCES, f(ANGLES)).T for f in (np.cos, np.sin)]
_WORK = CALL + loop(2 * REACH, loop(2 * REACH, steps(2, 5, read=1)) + steps(6, 12))
_MIRRORING = loop(192**2, steps(6, 9, compare=1, write=1))


def raw_lengths(
    pixels: np.ndarray, jets: np.ndarray, x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, Work]:
    """The lengths (n, columns, rows) of `jets` (n, columns, rows, 2, 40), and one image's work.

    They are those of `pixels` (n, 128, 128) at `x` and `y`, which lie midway between pixels.
    """
    finest = jets[..., 0, :ORIENTATIONS]
    chosen, unit = finest.argmax(axis=-1), finest.max(axis=-1)
    mirrored = np.pad(np.arange(pixels.shape[1]), 2 * REACH, "reflect")
    columns, rows = (mirrored[(p[:, None] - _DISTANCES).astype(int) + 2 * REACH] for p in (x, y))
    raw = np.empty(unit.shape)
    for i, (image, o) in enumerate(zip(pixels, chosen, strict=True)):
        windows = image[rows[None, :, :, None], columns[:, None, None, :]]
        along_x = np.einsum("cryx,crx->cry", windows, TAPS[0][o])
        raw[i] = abs((along_x * TAPS[1][o]).sum(axis=-1))
    lengths = np.divide(raw, unit, out=np.zeros_like(raw), where=unit > 0).astype(np.float32)
    return lengths, _MIRRORING + len(x) * len(y) * _WORK
