"""Scalar products of vectors with the rows of a matrix of 8-bit integers.

Integer sums are the same in any order, so a matrix can be shared among nodes row by row.
"""

import numpy as np

from c40face.errors import UsageError
from c40face.kernels.jit import kernel
from c40face.kernels.simd.tiles import grid, store_tile, tile, times_numbers
from c40face.kernels.simd.vectors import WIDTH, aligned, full, load_pairs, plain
from c40face.kernels.work import ON_CHIP_WORDS, Work, loop, steps

LANES = 32
LARGEST = 127  # in a matrix
_AT_ONCE = {16: 4, 8: 2, 4: 1}[WIDTH]  # vectors, whose sums fill eight registers
_VECTORS = tuple(range(_AT_ONCE))


def blocks(rows: int, length: int) -> np.ndarray:
    """Room for a matrix, in the order that `products` reads. `length` is a multiple of 4."""
    return aligned((-(-rows // LANES), length // 2, LANES, 2), np.int8)


def put(matrix: np.ndarray, index: np.ndarray, rows: np.ndarray) -> None:
    """Put int8 `rows` into `blocks`, as numbers `index`."""
    pairs = matrix.view(np.int16)[..., 0]
    pairs[index // LANES, :, index % LANES] = plain(rows, np.int8).view(np.int16)


def blocked(rows: np.ndarray) -> np.ndarray:
    """`blocks` that hold these rows."""
    matrix = blocks(*rows.shape)
    put(matrix, np.arange(len(rows)), rows)
    return matrix


def products(vectors: np.ndarray, matrix: np.ndarray) -> tuple[np.ndarray, Work]:
    """The int32 products (vectors, 32 · blocks) of int16 `vectors`, and the work of one."""
    count, length = vectors.shape
    if (matrix.dtype, matrix.shape[1:]) != (np.int8, (length / 2, LANES, 2)):
        raise UsageError(f"vectors of {length} numbers do not fit the blocks {matrix.shape}")
    padded = np.zeros((-(-count // _AT_ONCE) * _AT_ONCE, length), np.int16)
    padded[:count] = vectors
    out = np.empty((len(padded), len(matrix) * LANES), np.int32)
    _products(padded.view(np.int32), plain(matrix, np.int8), out)
    return out[:count], row_work(length)


def unpacking(length: int) -> Work:
    """Unpacking a vector of bytes into on-chip memory."""
    return loop(length // 4, steps(12, 18))


def row_work(length: int) -> Work:
    """One row's product: its words are unpacked, and a long vector lies in external memory."""
    return loop(length // 4, steps(16, 22, read=1 + 3 * (length > ON_CHIP_WORDS))) + steps(1, 2)


@kernel
def _products(vectors: np.ndarray, matrix: np.ndarray, out: np.ndarray) -> None:
    count, depth = vectors.shape
    sources, targets = grid(_VECTORS, (0,), depth), grid(_VECTORS, (0,), out.shape[1])
    # A block stays in the cache while all the vectors pass by.
    for block in range(len(matrix)):
        for first in range(0, count, _AT_ONCE):
            sums = tile(sources, full(0, LANES))
            for k in range(depth):
                pairs = load_pairs(matrix, (block * depth + k) * 2 * LANES, LANES)
                sums = times_numbers(vectors, first * depth + k, sources, pairs, sums)
            store_tile(out, first * out.shape[1] + block * LANES, targets, sums)
