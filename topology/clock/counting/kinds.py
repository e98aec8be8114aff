"""What sort of thing an expression is, as far as its cost goes.

numpy knows what each of its functions returns, so a kind is found by calling the function on tiny
examples.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any

import numpy as np

BOOL, INT, FLOAT, COMPLEX = SORTS = "bifc"
_EXAMPLES = {BOOL: True, INT: 1, FLOAT: 0.5, COMPLEX: 0.5 + 0.5j}


@dataclass(frozen=True)
class DataKind:
    """A number of some `sort`, or an array of them that lies in the memory numbered `home`.

    With no sort it is a tuple of `parts`, which may have `names`; or else `fixed` holds what it is,
    such as a function or None.
    """

    sort: str = ""
    ndim: int = 0
    home: int = -1
    parts: tuple["DataKind", ...] | None = None
    names: tuple[str, ...] = ()
    fixed: Any = None

    @property
    def is_whole(self) -> bool:
        return self.sort in (BOOL, INT)

    @property
    def words(self) -> int:
        """The words of one number. The C40 addresses nothing smaller than a word."""
        return 2 if self.sort == COMPLEX else 1

    def example(self) -> Any:
        if self.parts is not None:
            return tuple(part.example() for part in self.parts)
        if self.ndim:
            return np.full((1,) * self.ndim, _EXAMPLES[self.sort])
        return _EXAMPLES[self.sort] if self.sort else getattr(self.fixed, "value", self.fixed)

    def joined(self, other: "DataKind") -> "DataKind":
        """The kind of a variable that can hold either this or the `other`."""
        if self.sort and other.sort and self.ndim == other.ndim:
            return replace(self, sort=max(self.sort, other.sort, key=SORTS.index))
        return other if other.ndim > self.ndim or self == NOTHING else self


NOTHING, WHOLE, TRUTH = DataKind(), DataKind(INT), DataKind(BOOL)


def is_data(value: Any) -> bool:
    """Whether `value` is a number, an array or list of numbers, or a tuple of those."""
    if isinstance(value, tuple):
        return all(map(is_data, value))
    if isinstance(value, list):
        return all(isinstance(number, Number) for number in value)
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "buifc"
    return isinstance(value, Number)


def kind_of(value: Any, home: Callable[[tuple[int, ...]], int] = lambda path: -1) -> DataKind:
    """The kind of data. `home` numbers the array at a path of indices into tuples."""
    if isinstance(value, tuple):
        parts = (kind_of(v, lambda path, i=i: home((i, *path))) for i, v in enumerate(value))  # type: ignore[misc]
        return DataKind(parts=tuple(parts), names=getattr(value, "_fields", ()))
    sort = np.asarray(value).dtype.kind.replace("u", INT)
    if sort not in SORTS:
        raise TypeError(f"a {type(value).__name__} is no number")
    return DataKind(sort, np.ndim(value), home(()) if np.ndim(value) else -1)
