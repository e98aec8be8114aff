"""L1 and L2 distances from probes to a gallery, on explicit vectors.

Each distance is summed in the same order whatever else is compared with it.
"""

import numpy as np

from c40face.kernels.jit import inlined, kernel
from c40face.kernels.simd.vectors import absolute, aligned, fma, full, load, total
from c40face.kernels.work import Work, loop, steps

LANES = 16
_TOGETHER = 4  # a probe meets this many models at once, so that it is loaded once
_PIECE = 32  # models that stay in the cache while all the probes pass


def table(count: int, length: int) -> np.ndarray:
    """Zeros for `count` vectors of `length`, padded as `distances` needs them."""
    return aligned((count + _TOGETHER - 1, -(-length // LANES) * LANES))


def distances(probes: np.ndarray, models: np.ndarray, power: int) -> tuple[np.ndarray, Work]:
    """The L1 or L2 distances, float32 (probes, models), to a `table`; and one pair's work."""
    padded = aligned((len(probes), models.shape[1]))
    padded[:, : probes.shape[1]] = probes
    found = np.empty((len(probes), len(models) - _TOGETHER + 1), np.float32)
    _distances(padded, models, power == 2, found)
    if power == 1:
        return found, loop(probes.shape[1], steps(3, 3, read=1)) + steps(2, 7)
    work = loop(probes.shape[1], steps(2, 3, read=1)) + steps(2, 7, square_root=1)
    return np.sqrt(found, out=found), work


@kernel
def _distances(probes: np.ndarray, models: np.ndarray, squared: bool, found: np.ndarray) -> None:
    count, length = found.shape[1], models.shape[1]
    for piece in range(0, count, _PIECE):
        stop = min(piece + _PIECE, count)
        for probe in range(len(probes)):
            for m in range(piece, stop, _TOGETHER):
                sums = _four(probes, probe * length, models, m, squared)
                for i in range(min(_TOGETHER, stop - m)):
                    found[probe, m + i] = sums[i]


@inlined
def _four(
    probes: np.ndarray, at: int, models: np.ndarray, first: int, squared: bool
) -> tuple[float, float, float, float]:
    length = models.shape[1]
    a = b = c = d = full(0.0, LANES)
    for i in range(0, length, LANES):
        probe, j = load(probes, at + i, LANES), first * length + i
        p, q = probe - load(models, j, LANES), probe - load(models, j + length, LANES)
        u = probe - load(models, j + 2 * length, LANES)
        v = probe - load(models, j + 3 * length, LANES)
        if squared:
            a, b, c, d = fma(p, p, a), fma(q, q, b), fma(u, u, c), fma(v, v, d)
        else:
            a, b, c, d = a + absolute(p), b + absolute(q), c + absolute(u), d + absolute(v)
    return total(a), total(b), total(c), total(d)
