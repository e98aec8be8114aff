"""Balanced jets: each scale has the same say, however blurred or noisy the frame is."""

import numpy as np

from c40face.kernels.jets.gabor import JET_WORDS
from c40face.kernels.jets.wavelets import COEFFICIENTS, ORIENTATIONS, SCALES
from c40face.kernels.jit import inlined, kernel
from c40face.kernels.simd.vectors import load, plain, square_root, store, total, truncated
from c40face.kernels.work import Work, fixed_loop, loop, steps

ONE = 256

_SCALE_WORK = fixed_loop(ORIENTATIONS, steps(1, 1)) + steps(1, 2, divide=1)
_SCALE_WORK += fixed_loop(ORIENTATIONS, steps(2, 4, square_root=1))
_PAIR_WORK = loop(COEFFICIENTS, steps(1, 1)) + loop(2 * SCALES, _SCALE_WORK)
_PAIR_WORK += loop(COEFFICIENTS // 2, steps(4, 4, write=1))


def balance(jets: np.ndarray) -> tuple[np.ndarray, Work]:
    """int16 (columns, points / 2, 40) for `jets` (columns, points, 2, 40), and a column's work.

    The roots of a scale's eight amplitudes are scaled to a length of `ONE`, and each two points of
    a column are added.
    """
    out = np.empty((len(jets), jets.shape[1] // 2, COEFFICIENTS), np.int32)
    pairs = plain(jets, np.float32).reshape(len(jets) * out.shape[1], 2 * JET_WORDS)
    _balance(pairs, out.reshape(-1))
    return out.astype(np.int16), out.shape[1] * _PAIR_WORK


@kernel
def _balance(pairs: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(pairs)):
        for first in range(0, COEFFICIENTS, ORIENTATIONS):
            at = 2 * i * JET_WORDS + first
            both = _roots(pairs, at) + _roots(pairs, at + JET_WORDS)
            store(out, i * COEFFICIENTS + first, truncated(both))


@inlined
def _roots(jets: np.ndarray, at: int) -> np.ndarray:
    amplitudes = load(jets, at, ORIENTATIONS)
    return square_root(amplitudes * (np.float32(ONE**2) / (total(amplitudes) + np.float32(1e-4))))
