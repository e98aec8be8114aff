"""What a kernel would cost on the board. Each gives its `Work` together with its result.

The figures are those of the plain loops in tests/twins/c40, as `c40face.cycles` counts them. Data
lies in on-chip memory if it fits there. The tests hold the two within 10% of each other.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from c40face.errors import UsageError
from c40face.spelling import suggest

OPERATIONS = (
    *("arithmetic", "compare", "divide", "square_root", "branch"),
    *("sine", "arctangent", "exponential", "dot_product"),
    *("assembly", "c"),  # instructions of one cycle, which only that kind of code has
    *("read", "write"),  # of external memory
    "cycles",  # the same on every node and in either code
)
ON_CHIP_WORDS = 2048
UNROLLED = 8  # assembly writes out a loop of at most so many rounds, if their number is fixed


@dataclass(frozen=True, eq=False)
class Work:
    """The `counts` (..., OPERATIONS) of each operation. Works add up, and multiply by numbers."""

    counts: np.ndarray
    __array_ufunc__ = None  # so that an array times a work is a work

    @classmethod
    def of(cls, given: "Counts") -> "Work":
        """From counts by the operations' names, or from what `c40face.cycles` returned."""
        given = getattr(given, "work", given)
        if isinstance(given, Work):
            return given
        if not isinstance(given, Mapping):
            raise UsageError(
                "work is counted by operation, as in {'arithmetic': 1000}; not as a bare "
                + type(given).__name__
            )
        counts = np.zeros((*np.broadcast(0, *given.values()).shape, len(OPERATIONS)))
        for name, count in given.items():
            if name not in OPERATIONS:
                raise UsageError(f'there is no operation "{name}". {suggest(name, OPERATIONS)}')
            counts[..., OPERATIONS.index(name)] = count
        return cls(counts)

    def __add__(self, other: "Work") -> "Work":
        return Work(self.counts + other.counts)

    def __mul__(self, times: ArrayLike) -> "Work":
        return Work(self.counts * np.asarray(times)[..., None])

    __rmul__ = __mul__


Counts = Work | Mapping[str, ArrayLike]  # as a user may give them


def steps(assembly: ArrayLike, c: ArrayLike, **others: ArrayLike) -> Work:
    """One-cycle instructions: so many if written in assembly, and so many in C; and `others`."""
    return Work.of({"assembly": assembly, "c": c, **others})


NO_WORK = steps(0, 0)
CALL = steps(0, 10, branch=2)
_ENTER, _ENTER_UNROLLED = steps(0, 0, dot_product=1), steps(0, 13)


def loop(rounds: ArrayLike, body: Work) -> Work:
    return _ENTER + body * rounds


def fixed_loop(rounds: int, body: Work) -> Work:
    """A loop whose number of rounds is a constant, so that a short one can be unrolled."""
    return (_ENTER_UNROLLED if rounds <= UNROLLED else _ENTER) + body * rounds


def dot(length: ArrayLike, read: int = 1) -> Work:
    """A scalar product, with so many reads of external memory for each term."""
    return loop(length, steps(1, 2, read=read)) + steps(1, 2)


def unit_length(length: int) -> Work:
    """Scaling a vector on the chip."""
    once = CALL + steps(1, 1, compare=1, divide=1, square_root=1)
    return once + loop(length, steps(1, 3)) + loop(length, steps(1, 2))


def unpacking(words: int, outside: bool = False) -> Work:
    """Unpacking external words of four pixels: into on-chip memory, or external if `outside`."""
    return CALL + loop(words, steps(7, 13, read=1, write=4 * outside))


def choosing(scores: int, best: int) -> Work:
    """Finding the `best` few of so many scores, in order."""
    if best == 1:
        return loop(scores - 1, steps(2, 3, compare=1, read=int(scores > ON_CHIP_WORDS)))
    return heap(scores) + best * from_heap(scores)


def heap(scores: int) -> Work:
    """Making a heap of scores and their places."""
    outside = _outside(scores)
    return loop(
        scores, steps(2, 4, read=outside, write=2 * outside) + 0.5 * _sinking(1.75, outside)
    )


def from_heap(scores: int) -> Work:
    """Taking the best out of a heap that began with so many."""
    return steps(3, 12) + _sinking(max(scores.bit_length() - 2, 0), _outside(scores))


def _sinking(levels: float, outside: float) -> Work:
    level = steps(14, 21, compare=1, branch=1, read=3.75 * outside, write=2 * outside)
    return CALL + steps(3, 23, read=outside, write=2 * outside) + levels * level


def _outside(scores: int) -> float:
    """The share of a heap in external memory. Scores go on the chip first, then their places."""
    return ((2 * scores > ON_CHIP_WORDS) + (scores > ON_CHIP_WORDS)) / 2
