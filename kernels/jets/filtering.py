"""The responses of the 40 wavelets at the points of one column of an image.

The image is filtered along x at that column alone, and then along y at each point. Borders are
mirrored. Positions are whole numbers, in eighths of a pixel. Kernels call `take` for an image, and
then `respond` for each of its columns.
"""

from typing import Any

import numpy as np

from c40face.kernels.jets import wavelets
from c40face.kernels.jets.wavelets import (
    COEFFICIENTS,
    COSINES,
    FRACTIONS,
    ORIENTATIONS,
    SCALES,
    X_FILTERS,
    Filters,
)
from c40face.kernels.jit import inlined
from c40face.kernels.pictures import SIZE
from c40face.kernels.simd.tiles import (
    QUARTER,
    store_tile,
    tile,
    times_numbers,
    times_vectors,
    transpose,
)
from c40face.kernels.simd.vectors import aligned, element, fma, full, load, shuffler, store

JET_WORDS = 2 * COEFFICIENTS
OUTSIDE = 64  # how far a point may lie outside the image

_MARGIN = OUTSIDE + 72  # and how far its wavelets then reach
_MIRRORED = np.pad(np.arange(SIZE), _MARGIN, "reflect")
_PITCH = SIZE + 16  # from column to column. At a power of two, they would crowd the cache.
_COLUMN_STARTS, _IMAGE_ROWS = _MIRRORED * _PITCH, np.arange(16) * SIZE
_PRODUCT_ROWS = wavelets.X_FILTER_OF_PRODUCT * SIZE

# Where these start in `room`: the image on its side; a column after each filter along x; the same
# row by row, with a lane for each of the 16 products; and the sums along y of four points.
_TURNED, _FILTERED, _BY_ROW, _SUMS, _END = np.cumsum(
    [0, SIZE * _PITCH, X_FILTERS * SIZE, len(_MIRRORED) * 16, 4 * 64]
).tolist()

_TAP = 2 * X_FILTERS
_COSINES, _SINES = tuple(range(COSINES)), tuple(range(COSINES, X_FILTERS))
_COSINE_ROWS, _SINE_ROWS = (tuple(f * SIZE for f in which) for which in (_COSINES, _SINES))
_cos_cos, _cos_sin, _sin_cos, _sin_sin = (
    shuffler(wavelets.product_lanes(x, y)) for x in (0, 1) for y in (0, 1)
)
_SIGN_OF_KX = np.array([1, 1, 1, 1, 1, -1, -1, -1], np.float32)


def room() -> np.ndarray:
    """The working space of `take` and `respond`."""
    return aligned(_END, zeroed=False)


@inlined
def take(pixels: np.ndarray, image: int, room: np.ndarray) -> None:
    """Lay one of the images `pixels` on its side, so that the lanes run down a column."""
    for left in range(0, SIZE, 16):
        for top in range(0, SIZE, 16):
            start = (image * SIZE + top) * SIZE + left
            transpose(pixels, start, _IMAGE_ROWS, 0, room, _TURNED + left * _PITCH + top, _PITCH)


@inlined
def respond(
    x: int, y: np.ndarray, scales: range, filters: Filters, room: np.ndarray, out: np.ndarray
) -> None:
    """Put the real and imaginary parts of some `scales` into `out` (points, 2, 40)."""
    highest = lowest = 0
    for p in range(len(y)):
        highest, lowest = min(highest, y[p] // FRACTIONS), max(lowest, y[p] // FRACTIONS)
    for scale in scales:
        reach = filters.half_widths[scale]
        _along_x(x, scale, filters, room)
        _lay_out(highest - reach, lowest + reach + 4, room)
        p = 0
        while p < len(y):
            for i in range(_along_y(y, p, scale, filters, room)):
                _combine(room, _SUMS + 64 * i, out, p * JET_WORDS + ORIENTATIONS * scale)
                p += 1


@inlined
def _along_x(x: int, scale: int, filters: Filters, room: np.ndarray) -> None:
    """The nine filters of one scale at `x`, for every row of the image."""
    first, count = _taps_of(filters.x_starts, scale, x % FRACTIONS)
    taps, tap = filters.x_taps, first * _TAP
    # Midway between two pixels the cosines are even, and the sines odd. Anywhere else they are not.
    lopsided = count if 2 * (x % FRACTIONS) != FRACTIONS else 0
    for top in range(0, SIZE, QUARTER):
        cosines = tile(_COSINES, full(0.0, QUARTER))
        cosines = _add_pairs(room, x, top, False, taps, tap, count, _COSINES, cosines)
        cosines = _add_pairs(room, x, top, True, taps, tap, lopsided, _COSINES, cosines)
        store_tile(room, _FILTERED + top, _COSINE_ROWS, cosines)
        sines = tile(_SINES, full(0.0, QUARTER))
        sines = _add_pairs(room, x, top, True, taps, tap, count, _SINES, sines)
        sines = _add_pairs(room, x, top, False, taps, tap, lopsided, _SINES, sines)
        store_tile(room, _FILTERED + top, _SINE_ROWS, sines)


@inlined
def _add_pairs(
    room: np.ndarray, x: int, top: int, odd: bool,
    taps: np.ndarray, tap: int, count: int, which: tuple[int, ...], sums: Any,
) -> Any:  # fmt: skip
    """Add `count` taps to some filters' `sums`, for the rows from `top` down.

    A tap weighs the sum of a pixel on each side of `x` or, if `odd`, their difference.
    """
    pixel = x // FRACTIONS + _MARGIN
    for t in range(count):
        before = load(room, _TURNED + element(_COLUMN_STARTS, pixel - t) + top, QUARTER)
        after = load(room, _TURNED + element(_COLUMN_STARTS, pixel + 1 + t) + top, QUARTER)
        pair = before - after if odd else before + after
        sums = times_numbers(taps, tap + t * _TAP + odd * X_FILTERS, which, pair, sums)
    return sums


@inlined
def _taps_of(starts: np.ndarray, scale: int, fraction: int) -> tuple[int, int]:
    """The number of a filter's first tap, and how many it has."""
    start = element(starts, scale)
    return fraction * element(starts, SCALES) + start, element(starts, scale + 1) - start


@inlined
def _lay_out(first: int, last: int, room: np.ndarray) -> None:
    """Give each row, mirrored from `first` to `last`, a vector of its 16 products' x factors."""
    for top in range(0, SIZE, 16):
        transpose(room, _FILTERED + top, _PRODUCT_ROWS, 0, room, _row(top), 16)
    for outside in (range(first, 0), range(SIZE, last)):
        for row in outside:
            store(room, _row(row), load(room, _row(element(_MIRRORED, _MARGIN + row)), 16))


@inlined
def _row(y: int) -> int:
    return _BY_ROW + (_MARGIN + y) * 16


@inlined
def _along_y(y: np.ndarray, p: int, scale: int, filters: Filters, room: np.ndarray) -> int:
    """Sum the products of point p, in 64 lanes: every fourth tap has the same 16.

    If it shares its taps with the next three points, they are done too. Returns 1 or 4.
    """
    fraction, taps = element(y, p) % FRACTIONS, filters.y_taps
    first, count = _taps_of(filters.y_starts, scale, fraction)
    top, alike = _row(-filters.half_widths[scale]), 1
    for other in range(p + 1, min(p + 4, len(y))):
        alike += element(y, other) % FRACTIONS == fraction
    if alike < 4:
        sums = full(0.0, 64)
        for t in range(0, 16 * count, 64):
            sums = fma(load(room, top + _down(y, p) + t, 64), load(taps, 16 * first + t, 64), sums)
        store(room, _SUMS, sums)
        return 1
    rows = _down(y, p), _down(y, p + 1), _down(y, p + 2), _down(y, p + 3)
    for part in range(0, 64, QUARTER):
        four = tile(rows, full(0.0, QUARTER))
        for t in range(part, 16 * count, 64):
            four = times_vectors(room, top + t, rows, load(taps, 16 * first + t, QUARTER), four)
        store_tile(room, _SUMS + part, (0, 64, 128, 192), four)
    return 4


@inlined
def _down(y: np.ndarray, p: int) -> int:
    return element(y, p) // FRACTIONS * 16


@inlined
def _combine(room: np.ndarray, sums: int, out: np.ndarray, at: int) -> None:
    """One scale's eight responses, from a point's sums."""
    products = load(room, sums, 16) + load(room, sums + 32, 16)
    products = products + (load(room, sums + 16, 16) + load(room, sums + 48, 16))
    sign = load(_SIGN_OF_KX, 0, ORIENTATIONS)
    store(out, at, _cos_cos(products) - sign * _sin_sin(products))
    store(out, at + COEFFICIENTS, _cos_sin(products) + sign * _sin_cos(products))
