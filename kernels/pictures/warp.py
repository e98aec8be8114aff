"""Cutting a square out of a frame, as a new frame: moved, scaled and tilted.

A *square* is four numbers: the x and y of its centre, and those of the step from one of its pixels
to the next on the right. Pixels are interpolated, and beyond a frame its edge is repeated.
"""

import numpy as np

from c40face.kernels.jit import inlined, kernel
from c40face.kernels.pictures import MIDDLE, SIZE
from c40face.kernels.simd.vectors import WIDTH, element, fma, load, maximum, minimum, store
from c40face.kernels.work import fixed_loop, steps, unpacking

_WORD_WORK = fixed_loop(4, steps(25, 32, compare=4, read=4)) + steps(1, 2, write=1)
WORK = unpacking(SIZE**2 // 4, outside=True) + SIZE**2 // 4 * _WORD_WORK

PARTS = 256  # of a pixel, in the places that are sampled
LAST = (SIZE - 1) * PARTS - 1
_COLUMNS = np.arange(SIZE, dtype=np.int32)


@kernel
def prepared(frame: np.ndarray) -> np.ndarray:
    """A uint8 frame as `sample` takes it: each 2 × 2 square of pixels in one int32."""
    fours = np.empty(SIZE * SIZE - SIZE - 1, np.int32)
    for p in range(len(fours)):
        above = element(frame, p) | element(frame, p + 1) << 8
        fours[p] = above | element(frame, p + SIZE) << 16 | element(frame, p + SIZE + 1) << 24
    return fours


@kernel
def whole_numbers(square: np.ndarray) -> tuple[int, int, int, int]:
    """The place of a square's first pixel, and its step, in 65,536ths of a pixel."""
    x, y, right, down = square[0], square[1], square[2], square[3]
    x, y = x - MIDDLE * (right - down), y - MIDDLE * (down + right)
    return round(x * 2**16), round(y * 2**16), round(right * 2**16), round(down * 2**16)


@kernel
def cut(fours: np.ndarray, square: np.ndarray, out: np.ndarray) -> None:
    """Fill `out`, uint8 (128, 128), with what lies in a `square` of a `prepared` frame."""
    left, top, right, down = whole_numbers(square)
    xs, ys, room = np.empty(SIZE, np.int32), np.empty(SIZE, np.int32), np.empty(SIZE, np.int32)
    for row in range(SIZE):
        for i in range(0, SIZE, WIDTH):
            columns = load(_COLUMNS, i, WIDTH)
            x, y = columns * right + (left - row * down), columns * down + (top + row * right)
            store(xs, i, minimum(maximum(x >> 8, 0), LAST))
            store(ys, i, minimum(maximum(y >> 8, 0), LAST))
        sample(fours, xs, ys, room, out[row])


@inlined
def sample(
    fours: np.ndarray, xs: np.ndarray, ys: np.ndarray, room: np.ndarray, out: np.ndarray
) -> None:
    """A row of pixels from a `prepared` frame, at int32 places from 0 to `LAST`."""
    for i in range(0, SIZE, WIDTH):
        store(room, i, (load(ys, i, WIDTH) >> 8) * SIZE + (load(xs, i, WIDTH) >> 8))
    for i in range(SIZE):
        room[i] = element(fours, room[i])
    for i in range(0, SIZE, WIDTH):
        four, x, y = load(room, i, WIDTH), load(xs, i, WIDTH) & 255, load(ys, i, WIDTH) & 255
        # Each lane holds two numbers of 16 bits: one for the row above, and one for that below.
        weights = (256 - y) + y * 2**16
        left, right = fma(four & 0xFF00FF, weights, 0), fma((four >> 8) & 0xFF00FF, weights, 0)
        store(out, i, (left * 256 + (right - left) * x + 2**15) >> 16)
