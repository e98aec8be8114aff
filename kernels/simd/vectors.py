"""Explicit vectors for numba, which LLVM lowers to whatever the processor has.

A vector holds any number of float32 or int32 lanes; one wider than a register takes several. It
works with + - * / & >> < >, and a scalar operand stands for itself in every lane.

A vector that is kept across a loop or a branch should have a power of two as its lanes. LLVM takes
any other apart into single numbers there, which is several times slower.

Arrays must be C-contiguous. Indices are flat, and nothing checks them.
"""

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from c40face.kernels.simd.lowering import (
    I32,
    call,
    is_integer,
    joined,
    memory_of,
    multiply_add,
    repeated,
    shuffled,
)

_FEATURES = set(
    (codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(
        ","
    )
)
# The float32 lanes of one register. Tiles are sized by this; the results do not depend on it.
WIDTH = 16 if {"+avx512bw", "+avx512dq"} <= _FEATURES else 8 if "+avx2" in _FEATURES else 4


def aligned(
    shape: int | tuple[int, ...], dtype: Any = np.float32, zeroed: bool = True
) -> np.ndarray:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape if isinstance(shape, tuple) else (shape,)) * np.dtype(dtype).itemsize
    raw = (np.zeros if zeroed else np.empty)(size + 64, np.uint8)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(raw.data)) % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def plain(array: np.ndarray, dtype: Any) -> np.ndarray:
    """`array` in the one form that kernels are compiled for: C-contiguous and writable."""
    return np.array(array, dtype, order="C", copy=None if array.flags.writeable else True)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Generate `emit(builder, *vectors)`, with scalar operands spread over the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        like = _vector_among(*signature.args)
        vectors = [
            value
            if isinstance(kind, Vector)
            else repeated(builder, context.cast(builder, value, kind, like.dtype), like.lanes)
            for value, kind in zip(arguments, signature.args, strict=True)
        ]
        return emit(builder, *vectors)

    return generate


def _vector_among(*operands: Any) -> Any:
    """The type of the last operand that is a vector, or None."""
    return next((kind for kind in reversed(operands) if isinstance(kind, Vector)), None)


def _typed(emit: Callable[..., Any], *operands: Any) -> Any:
    return _vector_among(*operands)(*operands), _lanewise(emit)


def _define(symbol: Any, emit: Callable[..., Any], gives: Any = None) -> None:
    def typer(a: Any, b: Any) -> Any:
        like = _vector_among(a, b)
        return like and Vector(gives or like.dtype, like.lanes)

    type_callable(symbol)(lambda _: typer)
    for pair in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(symbol, *pair)(_lanewise(emit))


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return (builder.icmp_signed if is_integer(a) else builder.fcmp_ordered)(">", a, b)


def _either(on_integers: Any, on_floats: Any) -> Callable[..., Any]:
    return lambda builder, a, b: (on_integers if is_integer(a) else on_floats)(builder, a, b)


_define(operator.add, _either(ir.IRBuilder.add, ir.IRBuilder.fadd))
_define(operator.sub, _either(ir.IRBuilder.sub, ir.IRBuilder.fsub))
_define(operator.mul, _either(ir.IRBuilder.mul, ir.IRBuilder.fmul))
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.rshift, ir.IRBuilder.ashr)
_define(operator.gt, _greater, types.boolean)
_define(operator.lt, lambda builder, a, b: _greater(builder, b, a), types.boolean)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The `lanes` values from `index` on; `lanes` is a constant."""

    def generate(*site: Any) -> Any:
        return memory_of(*site).load(lanes.literal_value)

    return Vector(array.dtype, lanes.literal_value)(array, types.intp, lanes), generate


@intrinsic(prefer_literal=True)
def load_runs(_: Any, array: Any, index: Any, stride: Any, lanes: Any) -> Any:
    """As `load`, in runs of eight values that start `stride` apart."""
    count = lanes.literal_value

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        memory, step = memory_of(context, builder, signature, arguments), arguments[2]
        starts = (builder.mul(step, step.type(run)) for run in range(count // 8))
        return joined(builder, [memory.load(8, start) for start in starts])

    return Vector(array.dtype, count)(array, types.intp, types.intp, lanes), generate


@intrinsic(prefer_literal=True)
def load_pairs(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Twice `lanes` int8 from `index` on, as the pairs of int16 that `fma` takes."""
    count = lanes.literal_value

    def generate(context: Any, builder: Any, *site: Any) -> Any:
        narrow = memory_of(context, builder, *site).load(2 * count)
        wide = builder.sext(narrow, ir.VectorType(ir.IntType(16), 2 * count))
        return builder.bitcast(wide, ir.VectorType(I32, count))

    return Vector(types.int32, count)(array, types.intp, lanes), generate


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Store the lanes from `index` on. An array of shorter integers gets their low bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        memory, values = memory_of(context, builder, signature, arguments), arguments[2]
        if array.dtype.bitwidth < vector.dtype.bitwidth:
            values = builder.trunc(values, ir.VectorType(memory.lane, vector.lanes))
        memory.store(values)

    return types.void(array, types.intp, vector), generate


@intrinsic
def element(_: Any, array: Any, index: Any) -> Any:
    """One value, with none of the cost of numba's negative indices."""
    return array.dtype(array, types.intp), lambda *site: memory_of(*site).scalar(I32(0))


@intrinsic(prefer_literal=True)
def full(_: Any, value: Any, lanes: Any) -> Any:
    """`value` in every lane, as float32 or int32."""
    dtype = types.float32 if isinstance(value, types.Float) else types.int32

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        scalar = context.cast(builder, arguments[0], value, dtype)
        return repeated(builder, scalar, lanes.literal_value)

    return Vector(dtype, lanes.literal_value)(value, lanes), generate


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c. An int32 lane of a or b holds two int16, and both of their products are added."""
    return _typed(multiply_add, a, b, c)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    return _typed(lambda builder, a, b: builder.select(_greater(builder, a, b), a, b), a, b)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    return _typed(lambda builder, a, b: builder.select(_greater(builder, a, b), b, a), a, b)


@intrinsic
def where(_: Any, condition: Any, a: Any, b: Any) -> Any:
    return _typed(ir.IRBuilder.select, condition, a, b)


@intrinsic
def absolute(_: Any, a: Any) -> Any:
    return _typed(lambda builder, a: call(builder, "fabs", a), a)


@intrinsic
def square_root(_: Any, a: Any) -> Any:
    return _typed(lambda builder, a: call(builder, "sqrt", a), a)


@intrinsic
def wrapped(_: Any, a: Any) -> Any:
    """`a` less the nearest whole number. With AVX-512, `a` has 32 lanes."""

    def emit(builder: Any, a: Any) -> Any:
        if WIDTH < 16:
            return builder.fsub(a, call(builder, "rint", a))
        # AVX-512 has one instruction for this, which LLVM does not find by itself.
        halves, name = [], "llvm.x86.avx512.mask.reduce.ps.512"
        for start in (0, 16):
            half = shuffled(builder, a, a, [*range(start, start + 16)])
            operands = half, I32(8), half, ir.IntType(16)(-1), I32(4)
            kind = ir.FunctionType(half.type, [operand.type for operand in operands])
            halves.append(
                builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)
            )
        return joined(builder, halves)

    return _typed(emit, a)


@intrinsic
def truncated(_: Any, a: Any) -> Any:
    """Floats as int32, rounded toward zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fptosi(arguments[0], ir.VectorType(I32, a.lanes))

    return Vector(types.int32, a.lanes)(a), generate


@intrinsic
def polynomial(_: Any, x: Any, coefficients: Any) -> Any:
    """The polynomial with this tuple of coefficients, lowest power first."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, *rest = (
            repeated(builder, context.cast(builder, c, coefficients.dtype, x.dtype), x.lanes)
            for c in reversed(cgutils.unpack_tuple(builder, arguments[1]))
        )
        for coefficient in rest:
            value = multiply_add(builder, value, arguments[0], coefficient)
        return value

    return x(x, coefficients), generate


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, in an order that is the same everywhere."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, lanes = arguments[0], vector.lanes
        add = builder.add if is_integer(value) else builder.fadd
        while lanes > 1:
            half = -(-lanes // 2)
            parts = (
                shuffled(builder, value, value.type(None), [*range(i, i + half)]) for i in (0, half)
            )
            value, lanes = add(*parts), half
        return builder.extract_element(value, I32(0))

    return vector.dtype(vector), generate


def shuffler(lanes: list[int]) -> Any:
    """A function that picks these lanes of a vector; those past its end are zero."""

    def shuffle(_: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return shuffled(builder, arguments[0], arguments[0].type(None), lanes)

        return Vector(vector.dtype, len(lanes))(vector), generate

    return intrinsic(shuffle)
