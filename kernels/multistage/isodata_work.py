"""What ISODATA costs on the board: the events that its kernel counts, and the work of each."""

from enum import IntEnum
from functools import cache

import numpy as np

from c40face.kernels.jit import inlined
from c40face.kernels.work import CALL, NO_WORK, ON_CHIP_WORDS, Work, fixed_loop, loop, steps

Event = IntEnum(
    "Event",
    "ROW_OF_ONE ROW_OF_TWO LONGER_ROW POINT CLUSTER CENTRE_SEARCHED SPLIT PASS CENTRE_MOVED "
    "DISTANCE POINT_SCANNED UNSURE_POINT LOOK_UP MEAN MEMBER PAIR_MEASURED PAIR_GRADED",
    start=0,
)


@inlined
def crowded(points: int, clusters: int, size: int) -> int:
    """0 if all fits on the chip, 1 if the table of distances does not, 2 if nor do the points."""
    numbers = (points + clusters) * size
    return int(numbers + points * (clusters + 8) > ON_CHIP_WORDS) + int(numbers > ON_CHIP_WORDS)


@cache
def costs(size: int, width: int) -> np.ndarray:
    """The counts (3, events, OPERATIONS) for components of `width` numbers and `size` coordinates.

    There is a table for each degree to which a row is `crowded`.
    """

    # A triple is a count for each of the three tables.
    def per_axis(assembly: float, c: float, read: float = 0, write: float = 0) -> Work:
        return fixed_loop(size, steps(assembly, c, read=(0, 0, read), write=(0, 0, write)))

    def per_column(assembly: int, c: int) -> Work:
        return fixed_loop(width - 1, steps(assembly, c))

    entering = loop(0, NO_WORK)
    dividing = 40 if size.bit_count() > 1 else 1  # a shift, if `size` is a power of two
    work = {
        Event.ROW_OF_ONE: loop(width, steps(1, 2)) + steps(2, 7, branch=1),
        Event.ROW_OF_TWO: per_axis(7, 9) + per_column(2, 4) + steps(30, 48, branch=5),
        Event.LONGER_ROW: 8 * entering + steps(25, 70, branch=5),
        Event.POINT: per_axis(1.5, 2, 1, 1) + per_column(2, 3) + steps(8, 13),
        Event.CLUSTER: 2 * entering + per_axis(1, 1) + per_column(2, 3) + steps(14, 18, divide=1),
        Event.CENTRE_SEARCHED: size * steps(3, 4, read=(0, 0, 1)),
        Event.SPLIT: 4 * entering
        + size * steps(1, 2)
        + steps(20 + dividing, 29 + dividing, square_root=1, branch=1),
        Event.PASS: 4.5 * entering + steps(4, 9, branch=1.5),
        Event.CENTRE_MOVED: entering + CALL,
        Event.DISTANCE: per_axis(2, 3, 1) + steps(3, 6, write=(0, 1, 1)),
        Event.POINT_SCANNED: steps(2, 3),
        Event.UNSURE_POINT: entering + steps(12, 18),
        Event.LOOK_UP: steps(3.25, 4.25, read=(0, 1, 1)),
        Event.MEAN: 3 * entering + per_axis(2, 2, 0, 1) + per_axis(1, 2) + steps(5, 12, divide=1),
        Event.MEMBER: per_axis(2, 3, 1) + per_axis(3, 5, 1, 1) + steps(8, 12),
        Event.PAIR_MEASURED: per_axis(2, 3, 1) + steps(5, 5, compare=1),
        Event.PAIR_GRADED: steps(9, 13),
    }
    return np.stack(np.broadcast_arrays(*(work[event].counts for event in Event)), axis=1)
