"""The pieces of LLVM code that `vectors` and `tiles` are made of."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

I32 = ir.IntType(32)


def shuffled(builder: Any, a: Any, b: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(I32, len(lanes)), lanes))


def joined(builder: Any, vectors: list[Any]) -> Any:
    """One, two, four or more vectors of one type, end to end."""
    while len(vectors) > 1:
        lanes = [*range(2 * vectors[0].type.count)]
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [shuffled(builder, a, b, lanes) for a, b in pairs]
    return vectors[0]


def repeated(builder: Any, scalar: Any, lanes: int) -> Any:
    one = builder.insert_element(ir.VectorType(scalar.type, 1)(ir.Undefined), scalar, I32(0))
    return shuffled(builder, one, one, [0] * lanes)


def call(builder: Any, name: str, *operands: Any) -> Any:
    """One of LLVM's own functions, on vectors of one type."""
    kind = operands[0].type
    suffix = f"v{kind.count}{'i32' if kind.element == I32 else 'f32'}"
    signature = ir.FunctionType(kind, [kind] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, operands)


class Addresses:
    """An array argument, read and written from a flat index on."""

    def __init__(self, context: Any, builder: Any, kind: Any, array: Any, index: Any) -> None:
        self.builder, self.lane = builder, context.get_value_type(kind.dtype)
        data = context.make_array(kind)(context, builder, array).data
        # `builder.bitcast` would take the two kinds of pointer for equal, and do nothing.
        self.start = ir.CastInstr(builder.block, "bitcast", data, ir.PointerType())
        builder._insert(self.start)
        self.start = self._at(index)

    def scalar(self, offset: Any) -> Any:
        return self.builder.load(self._at(offset), typ=self.lane)

    def repeated(self, lanes: int, offset: Any) -> Any:
        return repeated(self.builder, self.scalar(offset), lanes)

    def load(self, lanes: int, offset: Any = I32(0)) -> Any:  # noqa: B008
        return self.builder.load(self._at(offset), align=1, typ=ir.VectorType(self.lane, lanes))

    def store(self, vector: Any, offset: Any = I32(0)) -> None:  # noqa: B008
        self.builder.store(vector, self._at(offset), align=1)

    def _at(self, offset: Any) -> Any:
        return self.builder.gep(self.start, [offset], source_etype=self.lane)


def memory_of(context: Any, builder: Any, signature: Any, arguments: Any, at: int = 0) -> Addresses:
    return Addresses(context, builder, signature.args[at], *arguments[at : at + 2])


def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    if not is_integer(c):
        return call(builder, "fmuladd", a, b, c)
    # LLVM knows this pattern for the one instruction that it is on most processors.
    halves = 2 * c.type.count
    narrow, wide = ir.VectorType(ir.IntType(16), halves), ir.VectorType(I32, halves)
    products = builder.mul(*(builder.sext(builder.bitcast(v, narrow), wide) for v in (a, b)))
    low, high = (shuffled(builder, products, products, [*range(i, halves, 2)]) for i in (0, 1))
    return builder.add(c, builder.add(low, high))


def is_integer(vector: Any) -> bool:
    return vector.type.element == I32
