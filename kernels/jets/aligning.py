"""Moving a square onto the face in a frame, step by step.

Each step cuts the square out (see `warp`), and takes a *look* at it: complex jets on a grid of
8 × 8 points. These are turned into whole numbers, the *cues*. A linear map of the cues says how to
move the square, and after the last step, what is in it.
"""

from typing import Any, NamedTuple

import numpy as np

from c40face.kernels.jets import filtering, gabor, products, wavelets
from c40face.kernels.jets.filtering import JET_WORDS
from c40face.kernels.jets.wavelets import COEFFICIENTS, FRACTIONS, ORIENTATIONS, Filters
from c40face.kernels.jit import inlined, kernel
from c40face.kernels.pictures import SIZE, warp
from c40face.kernels.simd.vectors import fma, load, plain, square_root, store, total, truncated
from c40face.kernels.work import Work, loop, steps

SIGMA = 3.0  # a small wavelet, whose phase says where an edge lies
SIDE = 8  # of the grid
ONE = 2047  # the largest cue
TAKEN = 3 * ORIENTATIONS  # responses of each jet: those of three scales
LENGTH = SIDE * SIDE * 3 * TAKEN  # the cues of a look
FAINT = 30.0  # the length of a jet that counts for half, for pixels from 0 to 255
MOST = np.array([32, 32, 0.6, 0.5])  # by which one step changes a square

CUES_WORK = loop(TAKEN, steps(2, 6, read=2)) + steps(2, 2, square_root=1, divide=1)  # for a jet
CUES_WORK += loop(TAKEN, steps(7, 11, square_root=2, divide=1, read=2, write=3))
MOVING = steps(21, 81, compare=8)
_COLUMN_WORK = gabor.column_work(SIDE, SIGMA, phases=False, polar=False, sides=1)
_ROW_WORK = products.row_work(LENGTH)
_STEP_WORK = warp.WORK + SIDE * (_COLUMN_WORK + SIDE * CUES_WORK) + MOVING


class Look(NamedTuple):
    """A grid with this `spacing`, and three scales from the `finest` on."""

    spacing: int
    finest: int


class Maps(NamedTuple):
    """Linear maps of cues, row by row: int8 `weights` (rows, LENGTH), then a scale and an offset.

    Each look but the last has four rows, and the last has the rest.
    """

    weights: np.ndarray
    scales: np.ndarray
    offsets: np.ndarray


def follow(
    frames: np.ndarray, start: np.ndarray, looks: np.ndarray, maps: Maps
) -> tuple[np.ndarray, np.ndarray, np.ndarray, Work]:
    """Take the `looks` (n, 2) in each of `frames`, uint8 (n, 128, 128), from the square `start` on.

    Returns what is in each last square, that square, the last map's values, and one frame's work.
    """
    count = len(frames)
    frames = plain(frames, np.uint8).reshape(count, SIZE, SIZE)
    squares = np.full((count, 4), start, float)
    pixels, values = np.empty_like(frames), np.empty((count, len(maps.weights)))
    _follow(frames, squares, looks, maps, wavelets.filters(SIGMA), filtering.room(), pixels, values)
    work = len(looks) * _STEP_WORK + len(maps.weights) * _ROW_WORK
    return pixels, squares, values[:, 4 * (len(looks) - 1) :], work


@kernel
def _follow(
    frames: np.ndarray,
    squares: np.ndarray,
    looks: np.ndarray,
    maps: Maps,
    filters: Filters,
    room: np.ndarray,
    pixels: np.ndarray,
    values: np.ndarray,
) -> None:
    for i in range(len(frames)):
        source = warp.prepared(frames[i])
        for step in range(len(looks)):
            first, last = 4 * step, step == len(looks) - 1
            warp.cut(source, squares[i], pixels[i])
            seen = look_at(pixels[i], looks[step, 0], looks[step, 1], filters, room)
            for row in range(first, len(maps.weights) if last else first + 4):
                product = _dot(maps.weights[row], seen)
                values[i, row] = product * maps.scales[row] + maps.offsets[row]
            if not last:
                move(squares[i], values[i, first:])


@kernel
def look_at(
    pixels: np.ndarray, spacing: int, finest: int, filters: Filters, room: np.ndarray
) -> np.ndarray:
    """The cues of one frame, int16 (LENGTH,). The grid lies half a spacing below the middle.

    The board is charged for all five scales, though the three that are used are enough here.
    """
    x, y = np.empty(SIDE, np.int64), np.empty(SIDE, np.int64)
    for i in range(SIDE):
        x[i] = FRACTIONS * (SIZE - 1 + spacing * (2 * i + 1 - SIDE)) // 2
        y[i] = x[i] + FRACTIONS * (spacing // 2)
    jets = np.empty((SIDE, SIDE * JET_WORDS), np.float32)
    filtering.take(pixels, 0, room)
    for column in range(SIDE):
        filtering.respond(x[column], y, range(finest, finest + 3), filters, room, jets[column])
    return cues(jets, finest)


@kernel
def cues(jets: np.ndarray, finest: int) -> np.ndarray:
    """The 72 cues of each of the complex `jets`, one after the other.

    Three scales are taken, from the `finest` on, and scaled to unit length. Each response gives the
    root of its amplitude times the cosine of its phase, times the sine, and alone.
    """
    out = np.empty(jets.size // JET_WORDS * 3 * TAKEN, np.int16)
    for i in range(jets.size // JET_WORDS):
        first, at = i * JET_WORDS + ORIENTATIONS * finest, 3 * TAKEN * i
        real, imaginary = load(jets, first, TAKEN), load(jets, first + COEFFICIENTS, TAKEN)
        squares = fma(real, real, imaginary * imaginary)
        amplitudes = square_root(squares) + 1e-6
        roots = square_root(amplitudes * (ONE**2 / (np.sqrt(total(squares)) + FAINT)))
        store(out, at, truncated(real * (roots / amplitudes)))
        store(out, at + TAKEN, truncated(imaginary * (roots / amplitudes)))
        store(out, at + 2 * TAKEN, truncated(roots))
    return out


@kernel
def move(square: np.ndarray, change: np.ndarray) -> None:
    """`change` is the new centre, and the new step less the old, in the square's own pixels."""
    right, down = square[2], square[3]
    for i in (0, 2):
        x, y = _limited(change, i), _limited(change, i + 1)
        square[i] += right * x - down * y
        square[i + 1] += down * x + right * y


@inlined
def _limited(change: np.ndarray, i: int) -> float:
    return min(max(change[i], -MOST[i]), MOST[i])


@inlined
def _dot(weights: np.ndarray, cues: np.ndarray) -> Any:
    product = np.int32(0)
    for i in range(LENGTH):
        product = np.int32(product + weights[i] * cues[i])
    return product
