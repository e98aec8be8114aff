"""Gabor jets at chosen points of 128 × 128 images.

A *jet* is float32 (2, 40): the amplitudes, of unit length, then the phases, in turns. One from a
flat region is all zero. Points come in columns that share their x.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from c40face.errors import UsageError
from c40face.kernels.jets import filtering, wavelets
from c40face.kernels.jets.filtering import JET_WORDS, OUTSIDE
from c40face.kernels.jets.wavelets import COEFFICIENTS, FRACTIONS, SCALES, SIGMA, X_FILTERS, Filters
from c40face.kernels.jit import inlined, kernel
from c40face.kernels.pictures import SIZE
from c40face.kernels.simd.vectors import (
    absolute,
    fma,
    full,
    load,
    maximum,
    plain,
    polynomial,
    square_root,
    store,
    total,
    where,
)
from c40face.kernels.work import CALL, Work, dot, loop, steps, unit_length

TAP_WORDS = wavelets.tap_pairs() * 2 * X_FILTERS  # the filters as a node would hold them
SCRATCH_WORDS = X_FILTERS * SCALES * 2 * SIZE  # a column along x, with its mirrored ends
FLAT = 0.1  # the raw length below which a jet is zero, for pixels from 0 to 255

# arctan(t) / 2πt as a polynomial in t², to 7e-8 turns
_ARCTAN = (
    0.15915482,
    -0.0530394639,
    0.0316273344,
    -0.0214029404,
    0.0132299859,
    -0.0057869423,
    0.00121727333,
)


def snapped(positions: ArrayLike) -> np.ndarray:
    """Positions as `jets` takes them: to an eighth of a pixel, and at most 64 outside the image."""
    inside = np.minimum(np.maximum(positions, -OUTSIDE), SIZE + OUTSIDE)
    return np.rint(inside * FRACTIONS) / FRACTIONS


def jets(
    pixels: np.ndarray,
    image: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    sigma: float = SIGMA,
    phases: bool = True,
    polar: bool = True,
) -> tuple[np.ndarray, Work]:
    """The jets (columns, points, 2, 40) of `pixels`, uint8 (n, 128, 128), and each column's work.

    Column c lies in `image[c]` at `x[c]`, and has the points `y[c, :]`. Pixel centres are at whole
    numbers. Keep an image's columns together, since each change of image has a cost. Without
    `phases`, the second half of each jet means nothing. Without `polar`, a jet is the real and
    then the imaginary parts of the responses, unscaled.
    """
    _check(pixels, image, x, y, sigma)
    out = np.empty((*y.shape, 2, COEFFICIENTS), np.float32)
    x, y = (np.ascontiguousarray(snapped(p) * FRACTIONS, np.int64) for p in (x, y))
    pixels, image = plain(pixels, np.uint8), plain(image, np.int64)
    _jets(pixels, image, x, y, phases, polar, wavelets.filters(sigma), filtering.room(), out)

    midway, lopsided = (column_work(y.shape[1], sigma, phases, polar, sides) for sides in (1, 2))
    is_midway = x[:, None] % FRACTIONS == FRACTIONS // 2
    return out, Work(np.where(is_midway, midway.counts, lopsided.counts))


def on_grid(
    pixels: np.ndarray, x: np.ndarray, y: np.ndarray, sigma: float, polar: bool = True
) -> np.ndarray:
    """`jets` without phases, column by column, for the same grid in each image."""
    image, column = np.divmod(np.arange(len(pixels) * len(x)), len(x))
    return jets(pixels, image, x[column], np.tile(y, (len(image), 1)), sigma, False, polar)[0]


@cache
def column_work(points: int, sigma: float, phases: bool, polar: bool, sides: int) -> Work:
    """The work for a column of so many `points`.

    `sides` is 1 if it lies midway between two pixels, where the filters are symmetric, and else 2.
    """
    pairs = wavelets.tap_pairs(sigma)
    mean = pairs / SCALES
    row = CALL + loop(SIZE // 4, steps(11, 17, read=1)) + 2 * loop(pairs // 20, steps(1, 2))
    one_filter = dot(sides * mean) + loop(1, steps(1, 1, write=1))
    along_x = row + SCALES * (loop(mean, steps(2, 6)) + loop(X_FILTERS, one_filter))
    mirroring = loop(X_FILTERS * pairs, steps(2, 4, read=2, write=2))
    turning = steps(15, 23, square_root=1) + phases * steps(1, 2, divide=1, arctangent=1)
    rest = COEFFICIENTS * turning + unit_length(COEFFICIENTS)
    along_y = SCALES * loop(16, dot(2 * mean)) + (rest if polar else COEFFICIENTS * steps(14, 20))
    return SIZE * along_x + mirroring + points * along_y


def _check(
    pixels: np.ndarray, image: np.ndarray, x: np.ndarray, y: np.ndarray, sigma: float
) -> None:
    """Refuse what would take the kernel outside its arrays."""
    if pixels.shape[1:] != (SIZE, SIZE):
        raise UsageError(f"jets need images of shape (n, {SIZE}, {SIZE}), not {pixels.shape}")
    if y.ndim != 2 or not image.shape == x.shape == y.shape[:1]:
        raise UsageError(
            "jets need an image, an x and a row of y for each column; "
            f"not the shapes {image.shape}, {x.shape} and {y.shape}"
        )
    if image.size and not 0 <= image.min() <= image.max() < len(pixels):
        raise UsageError(f"a column of jets lies in none of the {len(pixels)} images")
    if np.isnan(x).any() or np.isnan(y).any():
        raise UsageError("the position of a jet is not a number")
    if not 0 < sigma <= SIGMA:
        raise UsageError(f"a wavelet's σ is above 0 and at most 2π, not {sigma}")


@kernel
def _jets(
    pixels: np.ndarray,
    image: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    phases: bool,
    polar: bool,
    filters: Filters,
    room: np.ndarray,
    out: np.ndarray,
) -> None:
    for c in range(len(x)):
        if c == 0 or image[c] != image[c - 1]:
            filtering.take(pixels, image[c], room)
        filtering.respond(x[c], y[c], range(SCALES), filters, room, out[c])
        if polar and phases:
            for p in range(y.shape[1]):
                _to_polar(out[c], p * JET_WORDS, True)
        elif polar:
            for p in range(y.shape[1]):
                _to_polar(out[c], p * JET_WORDS, False)


@inlined
def _to_polar(jets: np.ndarray, at: int, phases: bool) -> None:
    """Turn one jet's real and imaginary parts into unit amplitudes and phases."""
    real, imaginary = load(jets, at, COEFFICIENTS), load(jets, at + COEFFICIENTS, COEFFICIENTS)
    squares = fma(real, real, imaginary * imaginary)
    length = np.sqrt(total(squares))
    flat = full(length, COEFFICIENTS) < FLAT
    store(jets, at, where(flat, 0.0, square_root(squares) * (np.float32(1) / length)))
    if phases:
        store(jets, at + COEFFICIENTS, where(flat, 0.0, _turns(real, imaginary)))


@inlined
def _turns(real: Any, imaginary: Any) -> Any:
    """The angle: first within an eighth of the circle, and then mirrored to where it belongs."""
    across, up = absolute(real), absolute(imaginary)
    ratio = where(up > across, across, up) / maximum(maximum(across, up), 1e-30)
    turns = ratio * polynomial(ratio * ratio, _ARCTAN)
    turns = where(up > across, 0.25 - turns, turns)
    turns = where(real < 0.0, 0.5 - turns, turns)
    return where(imaginary < 0.0, 0.0 - turns, turns)
