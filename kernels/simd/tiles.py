"""Work on many vectors at once. A *tile* is a tuple of vectors that stays in registers."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from c40face.kernels.simd.lowering import I32, Addresses, joined, memory_of, multiply_add, shuffled
from c40face.kernels.simd.vectors import WIDTH

# The lanes of each member of a tile of four: together they fill half of the registers.
QUARTER = 64 if WIDTH == 16 else 2 * WIDTH


@intrinsic
def tile(_: Any, offsets: Any, vector: Any) -> Any:
    """A copy of `vector` for each of the tuple `offsets`."""
    kind = types.UniTuple(vector, len(offsets))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_tuple(builder, kind, [arguments[1]] * len(offsets))

    return kind(offsets, vector), generate


@intrinsic
def grid(_: Any, columns: Any, rows: Any, stride: Any) -> Any:
    """The offsets `column · stride + row` for two tuples, column by column."""
    kind = types.UniTuple(types.intp, len(columns) * len(rows))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        across, down = (cgutils.unpack_tuple(builder, arguments[i]) for i in (0, 1))
        offsets = [builder.add(builder.mul(c, arguments[2]), r) for c in across for r in down]
        return context.make_tuple(builder, kind, offsets)

    return kind(columns, rows, types.intp), generate


def _adding_products(factor: Callable[..., Any]) -> Any:
    """Make the function whose member i is `fma(vector, a factor at offsets[i], sums[i])`."""

    def add(_: Any, array: Any, index: Any, offsets: Any, vector: Any, sums: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            memory = memory_of(context, builder, signature, arguments)
            steps, members = (cgutils.unpack_tuple(builder, arguments[i]) for i in (2, 4))
            added = [
                multiply_add(builder, arguments[3], factor(memory, vector.lanes, step), member)
                for step, member in zip(steps, members, strict=True)
            ]
            return context.make_tuple(builder, sums, added)

        return sums(array, types.intp, offsets, vector, sums), generate

    return intrinsic(add)


# Both take (array, index, offsets, vector, sums), and add `vector` times a factor to each sum.
# The factor for sum i is the one number at `index + offsets[i]`, or the vector that starts there.
times_numbers = _adding_products(Addresses.repeated)
times_vectors = _adding_products(Addresses.load)


@intrinsic
def store_tile(_: Any, array: Any, index: Any, offsets: Any, members: Any) -> Any:
    """Store member i of a tile at `index + offsets[i]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        memory = memory_of(context, builder, signature, arguments)
        steps, vectors = (cgutils.unpack_tuple(builder, arguments[i]) for i in (2, 3))
        for vector, step in zip(vectors, steps, strict=True):
            memory.store(vector, step)

    return types.void(array, types.intp, offsets, members), generate


@intrinsic
def transpose(
    _: Any, source: Any, index: Any, rows: Any, first: Any, target: Any, at: Any, stride: Any
) -> Any:
    """Turn a 16 × 16 block: `target[at + j·stride + i] = source[index + rows[first + i] + j]`.

    The target is float32, and the source float32 or uint8.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        read, offsets, write = (
            memory_of(context, builder, signature, arguments, i) for i in (0, 2, 4)
        )
        starts = [offsets.scalar(I32(i)) for i in range(16)]
        # Below AVX-512, shuffles are quick only within four lanes, so squares of 4 × 4 are turned.
        side = 16 if WIDTH == 16 else 4
        for left in range(0, 16, side):
            pieces = [read.load(side, builder.add(start, start.type(left))) for start in starts]
            block = [joined(builder, pieces[i::side]) for i in range(side)]
            if source.dtype == types.uint8:
                block = [builder.uitofp(v, ir.VectorType(ir.FloatType(), 16)) for v in block]
            for j, vector in enumerate(_turned(builder, block), left):
                write.store(vector, builder.mul(arguments[6], arguments[6].type(j)))

    intp = types.intp
    return types.void(source, intp, rows, intp, target, intp, intp), generate


def _turned(builder: Any, rows: list[Any]) -> list[Any]:
    """Transpose each of the squares that lie side by side in these vectors of 16 lanes."""
    side, half = len(rows), len(rows) // 2
    # Each round interleaves pairs of rows, and so swaps one bit of row and column numbers.
    picks = [
        [left + first + i // 2 + 16 * (i % 2) for left in range(0, 16, side) for i in range(side)]
        for first in (0, half)
    ]
    for _ in range(half.bit_length()):
        rows = [shuffled(builder, rows[i], rows[i + half], p) for i in range(half) for p in picks]
    return rows
