"""The two similarities of jets, for one jet against many others.

With c = a·a' for each wavelet, and Δ the difference of the phases,

    S_a = Σ c        S_φ = Σ c · cos(Δ - d·k)

The displacement d is estimated for each pair, from the coarsest scale to the finest. Each scale's Δ
is first moved by whole turns to lie nearest d·k; then Γ += c k kᵀ, Φ += c k Δ and d = Γ⁻¹Φ.

The others lie in *planes*: value v of jet i is `planes[start + v·stride + i]`, where v runs over
the 40 amplitudes and then the 40 phases.
"""

from typing import Any

import numpy as np

from c40face.kernels.jets.gabor import JET_WORDS
from c40face.kernels.jets.wavelets import ANGLES, COEFFICIENTS, FREQUENCIES, ORIENTATIONS, SCALES
from c40face.kernels.jit import inlined
from c40face.kernels.simd.tiles import grid, store_tile, tile, transpose
from c40face.kernels.simd.vectors import (
    WIDTH,
    absolute,
    aligned,
    element,
    fma,
    full,
    load,
    polynomial,
    store,
    where,
    wrapped,
)
from c40face.kernels.work import CALL, dot, loop, steps

Others = tuple[np.ndarray, int, int]  # planes, start and stride
LANES = 32 if WIDTH == 16 else WIDTH
# The rows of `room`: S_a, S_φ and d. Then Γ, and Φ - Γd, which gives the change in d.
AMPLITUDE, PHASE, DX, DY, _XX, _XY, _YY, _PX, _PY = range(_ROWS := 9)
_ESTIMATE = tuple(range(DX, _ROWS))

# The wave vectors in turns a pixel, and their products.
_X, _Y = (np.outer(FREQUENCIES / (2 * np.pi), f(ANGLES)).ravel() for f in (np.cos, np.sin))
_KX, _KY, _MINUS_KX, _MINUS_KY = np.array([_X, _Y, -_X, -_Y], np.float32)
_KXX, _KXY, _KYY = np.array([_X * _X, _X * _Y, _Y * _Y], np.float32)
# sin(2πt) / t as a polynomial in t²: the sine to 6e-7, for |t| ≤ ¼
_SINE = (6.28316404, -41.3371419, 81.3407493, -70.9932223)

# What one pair costs. S_φ brings S_a with it: for each scale its eight wavelets, and then the sum.
AMPLITUDE_WORK = dot(COEFFICIENTS)
_SCALE_WORK = loop(8, steps(12, 26, read=2)) + steps(10, 15, compare=1, divide=1)
PHASE_WORK = CALL + SCALES * _SCALE_WORK + loop(COEFFICIENTS, steps(4, 8, sine=1)) + steps(8, 25)


@inlined
def to_planes(jets: np.ndarray, start: int, order: np.ndarray, planes: np.ndarray) -> None:
    """Lay out the jets at `start + order`, a multiple of 16, with `len(order)` as stride."""
    for first in range(0, len(order), 16):
        for v in range(0, JET_WORDS, 16):
            transpose(jets, start + v, order, first, planes, v * len(order) + first, len(order))


def room(count: int) -> np.ndarray:
    """The array that `by_amplitude` and `by_phase` fill, for `count` other jets."""
    return aligned((_ROWS, -(-count // 32) * 32))


@inlined
def by_amplitude(others: Others, count: int, jets: np.ndarray, jet: int, out: np.ndarray) -> None:
    """Fill the row AMPLITUDE of `out`, for the jet at `jets[jet:]` and `count` others."""
    for i in range(0, count, LANES):
        even = odd = full(0.0, LANES)
        for j in range(0, COEFFICIENTS, 2):
            even = fma(_plane(others, i, j), element(jets, jet + j), even)
            odd = fma(_plane(others, i, j + 1), element(jets, jet + j + 1), odd)
        _put(out, AMPLITUDE, i, even + odd)


@inlined
def by_phase(others: Others, count: int, jets: np.ndarray, jet: int, out: np.ndarray) -> None:
    """As `by_amplitude`, and fill the rows PHASE, DX and DY too.

    d is the step from each other jet to where it looks most like this one.
    """
    # Each scale waits for the d of the last. With AVX-512 a vector is two registers, which keep the
    # processor busy. Otherwise it is given the other jets in between.
    zeros, rows = tile(_ESTIMATE, full(0.0, LANES)), grid(_ESTIMATE, (0,), out.shape[1])
    if WIDTH == 16:
        for i in range(0, count, LANES):
            estimate = zeros
            for scale in range(SCALES - 1, -1, -1):
                estimate = _add_scale(others, i, jets, jet, scale, estimate)
            store_tile(out, i, rows[:2], estimate[:2])
            _add_up(others, i, jets, jet, out)
    else:
        for scale in range(SCALES - 1, -1, -1):
            for i in range(0, count, LANES):
                estimate = zeros if scale == SCALES - 1 else _estimate(out, i)
                store_tile(out, i, rows, _add_scale(others, i, jets, jet, scale, estimate))
        for i in range(0, count, LANES):
            _add_up(others, i, jets, jet, out)


@inlined
def _estimate(out: np.ndarray, i: int) -> Any:
    gamma = _get(out, _XX, i), _get(out, _XY, i), _get(out, _YY, i)
    return _get(out, DX, i), _get(out, DY, i), *gamma, _get(out, _PX, i), _get(out, _PY, i)


@inlined
def _add_up(others: Others, i: int, jets: np.ndarray, jet: int, out: np.ndarray) -> None:
    """S_φ at the d that was found, and S_a in the two alternating sums of `by_amplitude`."""
    dx, dy = _get(out, DX, i), _get(out, DY, i)
    similarity = even = odd = full(0.0, LANES)
    # Each angle is worked out a round early, so that the processor does not wait for it.
    ahead = _angle(others, i, jets, jet, 0, dx, dy)
    for j in range(COEFFICIENTS):
        angle, ahead = ahead, _angle(others, i, jets, jet, min(j + 1, COEFFICIENTS - 1), dx, dy)
        theirs, own = _plane(others, i, j), element(jets, jet + j)
        similarity = fma(theirs * own * angle, polynomial(angle * angle, _SINE), similarity)
        even, odd = odd, fma(theirs, own, even)
    _put(out, AMPLITUDE, i, even + odd)
    _put(out, PHASE, i, similarity)


@inlined
def _angle(others: Others, i: int, jets: np.ndarray, jet: int, j: int, dx: Any, dy: Any) -> Any:
    """The angle within ±¼ turn whose sine is cos(Δ - d·k), for wavelet j."""
    _, gap = _terms(others, i, jets, jet, j)
    gap = fma(dy, element(_MINUS_KY, j), fma(dx, element(_MINUS_KX, j), gap))
    return 0.25 - absolute(wrapped(gap))


@inlined
def _add_scale(
    others: Others, i: int, jets: np.ndarray, jet: int, scale: int, estimate: Any
) -> Any:
    """Add a scale's eight wavelets to Γ and Φ, and solve for d. Returns the new `estimate`."""
    (dx, dy, xx, xy, yy, px, py), first = estimate, ORIENTATIONS * scale
    # Orientation 0 has no k_y, and orientation 4 no k_x.
    k, square = element(_KX, first), element(_KXX, first)
    c, gap = _terms(others, i, jets, jet, first)
    px, xx = fma(c * wrapped(fma(dx, -k, gap)), k, px), fma(c, square, xx)
    c, gap = _terms(others, i, jets, jet, first + 4)
    py, yy = fma(c * wrapped(fma(dy, -k, gap)), k, py), fma(c, square, yy)
    # The rest go in pairs that differ only in the sign of k_x, which halves the multiplications.
    for o in range(1, 4):
        j = first + o
        kx, ky = element(_KX, j), element(_KY, j)
        c, gap = _terms(others, i, jets, jet, j)
        c2, gap2 = _terms(others, i, jets, jet, first + ORIENTATIONS - o)
        pull = c * wrapped(fma(dy, -ky, fma(dx, -kx, gap)))
        pull2 = c2 * wrapped(fma(dy, -ky, fma(dx, kx, gap2)))
        px, py = fma(pull - pull2, kx, px), fma(pull + pull2, ky, py)
        xx, yy = fma(c + c2, element(_KXX, j), xx), fma(c + c2, element(_KYY, j), yy)
        xy = fma(c - c2, element(_KXY, j), xy)

    determinant = xx * yy - xy * xy
    solved, inverse = determinant > 1e-30, 1.0 / determinant
    dx = where(solved, fma(yy * px - xy * py, inverse, dx), dx)
    dy = where(solved, fma(xx * py - xy * px, inverse, dy), dy)
    return dx, dy, xx, xy, yy, where(solved, 0.0, px), where(solved, 0.0, py)


@inlined
def _terms(others: Others, i: int, jets: np.ndarray, jet: int, j: int) -> Any:
    """c and Δ for wavelet j."""
    c = _plane(others, i, j) * element(jets, jet + j)
    return c, element(jets, jet + COEFFICIENTS + j) - _plane(others, i, COEFFICIENTS + j)


@inlined
def _plane(others: Others, i: int, value: int) -> Any:
    planes, start, stride = others
    return load(planes, start + value * stride + i, LANES)


@inlined
def _get(out: np.ndarray, row: int, i: int) -> Any:
    return load(out, row * out.shape[1] + i, LANES)


@inlined
def _put(out: np.ndarray, row: int, i: int, values: Any) -> None:
    store(out, row * out.shape[1] + i, values)
