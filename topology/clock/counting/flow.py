"""A function's values, as a compiler sees them.

A *block* is a stretch of code that runs as a whole, and a counter says how often. A value is worked
out once, in the outermost loop in which it changes, and only if something needs it.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from c40face.topology.clock.counting.kinds import WHOLE, DataKind

Line = tuple[str, int]  # a file, and the number of a line in it
_LINEAR = ("add", "subtract", "negate", "multiply", "shift_left")


@dataclass(eq=False)
class Block:
    """The `values` that are worked out here, and the `charges` for its branches, loops and calls.

    `strides` has, for each array's home and each access, whether its stride is more than 1.
    """

    values: list["Value"] = field(default_factory=list)
    charges: list[tuple[Line, Mapping[str, float]]] = field(default_factory=list)
    strides: dict[int, list[bool]] = field(default_factory=dict)


@dataclass(eq=False)
class Value:
    """What `operation` makes of `args`, in `block`, which lies within `depth` loops.

    With no operation it is a variable, or the `constant`. `users` are the values that read it; None
    stands for a register in which it must be kept.
    """

    kind: DataKind
    operation: str = ""
    args: tuple["Value", ...] = ()
    depth: int = 0
    block: Block | None = None
    line: Line = ("", 0)
    constant: Any = None
    users: list["Value | None"] = field(default_factory=list)
    needed: bool = False


class Flow:
    """Builds the `blocks` of one function, as a walk through it reaches each `line`."""

    def __init__(self, blocks: list[Block]) -> None:
        self.line: Line = ("", 0)
        self._blocks = blocks
        self._open: list[Block] = []  # those that have run whenever the last one runs
        self._before: list[Block] = []  # the block from which each enclosing loop is entered
        self._known: dict[Any, Value] = {}
        self._strides: dict[Value, int] = {}  # of loop counters: 1, or 2 for any longer step
        self.branched = False  # whether the innermost loop has held a branch so far

    @property
    def block(self) -> Block:
        return self._open[-1]

    @property
    def depth(self) -> int:
        return len(self._before)

    def begin(self) -> Block:
        """Go on in a new block."""
        self._blocks.append(Block())
        self._open.append(self._blocks[-1])
        return self.block

    @contextmanager
    def arm(self) -> Iterator[Block]:
        """A block that may or may not run."""
        height = len(self._open)
        yield self.begin()
        del self._open[height:]

    @contextmanager
    def loop(self) -> Iterator[Block]:
        self._before.append(self.block)
        branched, self.branched = self.branched, False
        with self.arm() as body:
            yield body
        self.branched = branched
        self._before.pop()

    def charge(self, work: Mapping[str, float], block: Block | None = None) -> None:
        (block or self.block).charges.append((self.line, work))

    def variable(self, kind: DataKind) -> Value:
        """A value of which nothing is known, and which may change with each round of this loop."""
        return Value(kind, depth=self.depth)

    def merge(self, kind: DataKind, *values: Value) -> Value:
        """What a variable holds where paths join: one of `values`, at no cost."""
        return Value(kind, "merge", values, self.depth, self.block)

    def counter(self, unit: bool = True) -> Value:
        self._strides[value := self.variable(WHOLE)] = 1 if unit else 2
        return value

    def constant(self, number: Any, kind: DataKind) -> Value:
        return self._known.setdefault((kind, number), Value(kind, constant=number))

    def make(self, operation: str, kind: DataKind, *args: Value, tag: Any = None) -> Value:
        """The value that an operation gives. `tag` tells apart operations of one name."""
        key = operation, tag, kind, args
        if key in self._known and self._known[key].block in self._open:
            return self._known[key]
        depth = max((arg.depth for arg in args), default=0)
        block = self._before[depth] if depth < self.depth else self.block
        self._known[key] = Value(kind, operation, args, min(depth, self.depth), block, self.line)
        return self._known[key]

    def keep(self, value: Value) -> None:
        """Mark a value as needed, with all that it is made from, so that they are charged."""
        pending = [value]
        while pending:
            if not (value := pending.pop()).needed:
                value.needed = True
                if value.block:
                    value.block.values.append(value)
                for arg in value.args:
                    arg.users.append(value)
                pending += value.args

    def use(self, value: Value) -> None:
        """Keep a value, and note that it is needed in a register."""
        self.keep(value)
        value.users.append(None)

    def load(self, array: Value, contents: Value, indices: tuple[Value, ...]) -> Value:
        """A number of an array, which has not been written to while `contents` stays the same."""
        kind = replace(array.kind, ndim=0)
        return self.make("load", kind, self._address(array, indices), contents)

    def store(self, array: Value, indices: tuple[Value, ...], value: Value) -> Value:
        """Write a number. Returns the array's new contents."""
        kind, address = replace(array.kind, ndim=0), self._address(array, indices)
        self.keep(Value(kind, "store", (address, value), self.depth, self.block, self.line))
        contents = self.variable(kind)
        self._known["load", None, kind, (address, contents)] = value
        return contents

    def _address(self, array: Value, indices: tuple[Value, ...]) -> Value:
        """Address registers follow whatever is linear in the loops' counters, at no cost."""
        looked_up: list[Value] = []
        strides = [self._stride(index, looked_up) for index in indices]
        skips = any(strides[:-1]) or strides[-1] > 1
        self.block.strides.setdefault(array.kind.home, []).append(skips)
        # The variable ties the address to the loop in which its indices last changed.
        depth = max(value.depth for value in (array, *indices))
        place = self._known.setdefault((array, indices), Value(WHOLE, depth=depth))
        fresh = any(value.depth == depth for value in looked_up)
        return self.make("index" if fresh else "free", WHOLE, place, *looked_up)

    def _stride(self, index: Value, looked_up: list[Value]) -> int:
        """How an index moves with the innermost loop: 0, 1, or more. Notes what is not linear."""
        if is_linear(index):
            strides = [self._stride(arg, looked_up) for arg in index.args]
            return sum(strides) * (2 if index.operation in ("multiply", "shift_left") else 1)
        if index.operation not in ("", "free", "merge"):
            looked_up.append(index)
        return self._strides.get(index, 0) if index.depth == self.depth else 0


def is_linear(value: Value) -> bool:
    """Whether a value is a sum of whole numbers, or a multiple by one that changes more slowly."""
    if value.operation not in _LINEAR or not value.kind.is_whole:
        return False
    if value.operation in ("multiply", "shift_left"):
        return not value.depth or any(arg.depth < value.depth for arg in value.args)
    return True
