"""The operators and library functions that can be counted, and the operations that they are."""

import ast
import cmath
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul,
    ast.Div: operator.truediv, ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod,
    ast.Pow: operator.pow, ast.MatMult: np.matmul,
    ast.LShift: operator.lshift, ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor,
    ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Invert: operator.invert,
    ast.Not: operator.not_,
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.Eq: operator.eq, ast.NotEq: operator.ne,
}  # fmt: skip

_MODULES = operator, math, cmath, np, np.linalg
_BUILT_IN = {
    f.__name__: f for f in (abs, min, max, round, pow, sum, len, int, float, bool, complex)
}


def _table(**names: str) -> dict[Any, str]:
    """Map functions to operations. Each keyword is an operation, with its functions' names."""
    return {
        function: operation
        for operation, spellings in names.items()
        for name in spellings.split()
        for function in (_BUILT_IN.get(name), *(getattr(m, name, None) for m in _MODULES))
        if callable(function)
    }


# Those that work number by number. `rules.INSTRUCTIONS` has what each operation takes.
ELEMENTWISE = _table(
    add="add",
    subtract="sub subtract",
    multiply="mul multiply radians degrees deg2rad rad2deg",
    divide="truediv divide reciprocal",
    quotient="floordiv floor_divide mod remainder fmod",
    power="pow power",
    square="square",
    negate="neg negative conj conjugate",
    absolute="abs fabs absolute",
    shift_left="lshift left_shift",
    bits="rshift right_shift and_ or_ xor invert bitwise_and bitwise_or bitwise_xor "
    "logical_and logical_or logical_xor logical_not",
    test="lt le gt ge eq ne not_ less less_equal greater greater_equal equal not_equal "
    "isnan isinf isfinite",
    select="where",
    extreme="minimum maximum fmin fmax sign copysign",
    clip="clip",
    rounding="floor ceil trunc rint round around",
    square_root="sqrt",
    hypot="hypot",
    sine="sin cos",
    tangent="tan",
    arctangent="atan arctan",
    angle="atan2 arctan2 angle phase",
    arcsine="asin acos arcsin arccos",
    exponential="exp exp2 expm1 log log2 log10 log1p",
    hyperbolic="sinh cosh tanh",
    convert="pos int float bool complex bool_ int8 int16 int32 int64 uint8 uint16 uint32 uint64 "
    "float32 float64 complex64 complex128 astype",
)

# Those that go along an array and keep one number: what they do with each.
REDUCTIONS = _table(
    add="sum count_nonzero",
    mean="mean",
    multiply="prod",
    extreme="max min amax amin",
    place="argmax argmin",
    bits="any all",
    norm="norm",
    variance="var",
    deviation="std",
)

# Those that make a new array: what they do for each of its numbers.
MAKERS = _table(
    nothing="empty empty_like",
    fill="zeros ones full zeros_like ones_like full_like eye identity",
    count="arange linspace",
    copy="copy array concatenate stack hstack vstack column_stack append roll tile repeat pad",
    add="cumsum diff",
    multiply="outer cumprod",
)

# Sums of products: as long as the first array's last axis, or as the shorter array.
PRODUCTS = _table(along="dot matmul vdot inner", sliding="convolve correlate")

# Those that only look at an array in another way, and cost nothing.
VIEWS = _table(
    view="reshape ravel transpose swapaxes moveaxis squeeze expand_dims flip fliplr flipud real "
    "imag asarray ascontiguousarray len size shape ndim"
)

# Those besides the reductions whose further arguments are axes.
TAKE_AXES = _table(
    axes="swapaxes moveaxis expand_dims squeeze flip concatenate stack cumsum cumprod"
)


def method(name: str) -> Any:
    """The function that does what an array's method or attribute of this name does, if any."""
    return getattr(np, {"T": "transpose", "flatten": "ravel"}.get(name, name), None)
