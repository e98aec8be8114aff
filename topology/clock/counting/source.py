"""A function's source, and the things outside it that it names."""

import ast
import builtins
import copy
import linecache
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from c40face.errors import UsageError
from c40face.topology.clock.counting.kinds import is_data

Call = tuple[Any, tuple[Any, ...]]  # the function that is counted, and its arguments


@dataclass(frozen=True, eq=False)
class Outer:
    """Something that comes from outside: its `value` now, and how to `get` it in another call.

    A number that `is_constant`, as a module's globals are, is compiled in.
    """

    value: Any
    get: Callable[[Call], Any]
    is_constant: bool = False

    def part(self, take: Callable[[Any], Any], is_constant: bool = False) -> "Outer":
        return Outer(take(self.value), lambda call: take(self.get(call)), is_constant)


def python_function(function: Any) -> Any:
    """The Python function behind a numba function or a method, or None if there is none."""
    function = getattr(function, "__func__", function)
    function = getattr(function, "py_func", function)
    return function if isinstance(function, FunctionType) else None


def lookup(name: str, function: Any) -> Callable[[Any], Any]:
    """How to fetch a name that is not local, from any function with the code of `function`."""
    own = python_function(function)
    if name in (free := own.__code__.co_freevars):
        return lambda f: python_function(f).__closure__[free.index(name)].cell_contents
    if name in own.__globals__:
        return lambda f: python_function(f).__globals__[name]
    return lambda f: getattr(builtins, name)


def fingerprint(value: Any, is_constant: bool = False) -> Any:
    """What must stay the same about a value, for a count's compiled code to be used again."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim
    if isinstance(value, list):
        return list, *set(map(type, value))
    if isinstance(value, tuple):
        return type(value), *(fingerprint(part, is_constant) for part in value)
    if is_data(value):
        return (type(value), repr(value)) if is_constant else type(value)
    if function := python_function(value):
        return type(value), function.__code__
    fixed = ModuleType | type | str | np.dtype | np.ufunc | type(len)
    return value if value is None or isinstance(value, fixed) else type(value)


def definition(function: FunctionType) -> ast.FunctionDef:
    """A fresh syntax tree of the function. A lambda becomes a `def` that returns its body."""
    code = function.__code__
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    found = [node for node in _definitions(text) if _is_of(node, code)]
    if not found:
        raise UsageError(
            f"cannot count {function.__qualname__}: its source is not in {code.co_filename}. "
            "Define it in a file or a notebook"
        )
    node = copy.deepcopy(found[-1])
    if isinstance(node, ast.FunctionDef):
        return node
    made: Any = ast.parse("def anonymous(): pass").body[0]
    made.args, made.body = node.args, [ast.copy_location(ast.Return(node.body), node.body)]
    return ast.copy_location(made, node)


@lru_cache(32)
def _definitions(text: str) -> list[ast.FunctionDef | ast.Lambda]:
    """Outer ones come before those inside them."""
    try:
        nodes = ast.walk(ast.parse(text))
    except SyntaxError:  # the file has been edited since
        return []
    return [node for node in nodes if isinstance(node, ast.FunctionDef | ast.Lambda)]


def _is_of(node: ast.FunctionDef | ast.Lambda, code: CodeType) -> bool:
    if isinstance(node, ast.FunctionDef):
        first = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
        return (node.name, first) == (code.co_name, code.co_firstlineno)
    # A line may have several lambdas, so go by the columns too.
    body, spans = node.body, [span for span in code.co_positions() if span[3]]
    start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    inside = all(start <= (top, left) and (low, right) <= end for top, low, left, right in spans)
    return (code.co_name, code.co_firstlineno) == ("<lambda>", node.lineno) and inside
