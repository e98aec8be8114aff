"""The family of 40 Gabor wavelets, and its factors along the two axes.

Wavelet j = 8s + o has the wave vector k of length (π/2)·2^(-s/2) radians a pixel, at the angle
πo/8 from the x axis, with y pointing down. With σ = 2π,

    ψ(x) = (k²/σ²) · exp(-k²x² / 2σ²) · [exp(i k·x) - exp(-σ²/2)]

The last term, 3e-9, is below the rounding of float32. Without it ψ is a product of one factor in x
and one in y. The envelope is cut to a square of half-width ⌈4σ/k⌉, whatever the orientation.
The functions here take another σ too, up to 2π; the last term is left out all the same.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from c40face.kernels.simd.vectors import aligned

SCALES, ORIENTATIONS = 5, 8
COEFFICIENTS = SCALES * ORIENTATIONS
SIGMA = 2 * np.pi
FREQUENCIES = np.pi / 2 * 2 ** (-np.arange(SCALES) / 2)
ANGLES = np.pi / ORIENTATIONS * np.arange(ORIENTATIONS)
FRACTIONS = 8  # positions are rounded to an eighth of a pixel

# Orientations o and 8 - o differ only in the sign of k_x, so nine real filters serve along x: the
# cosines for o = 0..4 and the sines for o = 0..3. The 16 products below make all 8 responses.
COSINES, SINES = 5, 4
X_FILTERS = COSINES + SINES
_PRODUCTS = [(o, x, y) for o in (1, 2, 3) for x in (0, 1) for y in (0, 1)]  # 0: cosine, 1: sine
_PRODUCTS += [(0, 0, 0), (0, 1, 0), (4, 0, 0), (4, 0, 1)]
X_FILTER_OF_PRODUCT = np.array([o + COSINES * x for o, x, _ in _PRODUCTS])


class Filters(NamedTuple):
    """The filters for a point that lies a fraction f past the pixel p, for each f and scale.

    `x_taps` is (fractions, taps, 2, 9): tap t weighs the sum and the difference of pixels p - t and
    p + 1 + t. At f = ½ the cosines need only the sum, and the sines only the difference.
    `y_taps` is (fractions, taps, 16): tap t weighs pixel p - half-width + t, for each product.
    The starts say where each scale's taps begin. Along y they come in fours.
    """

    half_widths: np.ndarray
    x_starts: np.ndarray
    y_starts: np.ndarray
    x_taps: np.ndarray
    y_taps: np.ndarray


def half_widths(sigma: float = SIGMA) -> np.ndarray:
    """How many pixels each scale's wavelets reach."""
    return np.ceil(4 * sigma / FREQUENCIES - 1e-9).astype(np.int64)


def tap_pairs(sigma: float = SIGMA) -> int:
    """The number of taps along x, in all scales. Each weighs a pair of pixels."""
    return int((half_widths(sigma) + 1).sum())


def product_lanes(x: int, y: int) -> list[int]:
    """For each orientation, which product has these two factors; 16 if it vanishes."""
    wanted = [(min(o, ORIENTATIONS - o), x, y) for o in range(ORIENTATIONS)]
    return [_PRODUCTS.index(product) if product in _PRODUCTS else 16 for product in wanted]


def factors(sigma: float, scale: int, distance: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """One axis's factor at these distances from the centre, for each component of k / |k|."""
    k, u = FREQUENCIES[scale], distance[..., None]
    envelope = k / sigma * np.exp(-((k * u / sigma) ** 2) / 2)
    return envelope * (abs(u) <= half_widths(sigma)[scale]) * np.exp(1j * k * direction * u)


@cache
def filters(sigma: float = SIGMA) -> Filters:
    reaches = half_widths(sigma)
    x_starts, y_starts = np.cumsum([0, *reaches + 1]), np.cumsum([0, *(reaches + 2) // 2 * 4])
    along_x = aligned((FRACTIONS, int(x_starts[-1]), 2, X_FILTERS))
    along_y = aligned((FRACTIONS, int(y_starts[-1]), len(_PRODUCTS)))
    fraction = np.arange(FRACTIONS)[:, None] / FRACTIONS
    across, down = np.cos(ANGLES[:COSINES]), np.sin(ANGLES[:COSINES])
    orientation, _, is_sine = np.array(_PRODUCTS).T
    for s, reach in enumerate(reaches):
        t = np.arange(reach + 1)
        before, after = (factors(sigma, s, u, across) for u in (fraction + t, fraction - 1 - t))
        weights = np.stack([before + after, before - after], axis=2) / 2
        taps = np.concatenate([weights.real, weights.imag[..., :SINES]], axis=3)
        along_x[:, x_starts[s] : x_starts[s + 1]] = taps

        t = np.arange(y_starts[s + 1] - y_starts[s])
        weights = factors(sigma, s, fraction + reach - t, down)[..., orientation]
        along_y[:, y_starts[s] : y_starts[s + 1]] = np.where(is_sine, weights.imag, weights.real)
    return Filters(reaches, x_starts, y_starts, along_x, along_y)
