"""The log of what a program did on the board: one row of integers per record.

A *job* is one piece of the workload, such as a probe. A *step* is one call of the machine; every
rank counts them alike. Each job runs on each node like a thread of its own: whatever a node does
for a job waits for all that it computed or received for that job in earlier steps, and for nothing
else but the node's CPU and links. So jobs overlap, and nodes run ahead of one another.

Records arrive in any order. Those that agree in all columns before AMOUNT count as one, their sum.
"""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

COLUMNS = 10
# Only work has the last three: the part of its AMOUNT that rests on assumed costs, the part that
# is waiting for memory, and what the AMOUNT would be in the other kind of code.
JOB, STEP, KIND, STAGE, NODE, PEER, AMOUNT, ASSUMED, MEMORY, OTHER = range(COLUMNS)


class Kind(IntEnum):
    """What a record says."""

    FEED = 0  # AMOUNT words enter the I/O NODE through its interface: the job arrives
    WORK = 1  # NODE computes for AMOUNT cycles
    SEND = 2  # AMOUNT words go from NODE to PEER, forwarded along the route
    BROADCAST = 3  # AMOUNT words go down NODE's tree, to each n with groups[PEER][n] >= 0
    MARK = 4  # note the time at which NODE gets this far, under the number PEER


def parted(logs: Sequence[np.ndarray], breaks: Sequence[int]) -> list[np.ndarray]:
    """The records of some `logs`, in a part for the jobs before each of `breaks`, and the rest."""
    records = np.concatenate(logs)
    if not len(breaks):
        return [records]
    part = np.searchsorted(breaks, records[:, JOB], side="right").astype(np.uint16)
    order = part.argsort(kind="stable")
    return np.split(
        records.take(order, axis=0), part[order].searchsorted(np.arange(len(breaks)) + 1)
    )
