"""Bookkeeping for ragged matrices that are kept as lists of entries. Labels are int64."""

import numpy as np

from c40face.kernels.jit import kernel


def arrange(
    matrix: np.ndarray, row: np.ndarray, column: np.ndarray, without: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The order of the entries by matrix, row and column, and where each row starts in it.

    The entries numbered in `without` are left out.
    """
    kept = np.ones(len(row), bool)
    if without is not None:
        kept[without] = False
    height = int(row.max(initial=0)) + 1
    places = np.zeros((int(matrix.max(initial=0)) + 1) * height + 1, np.int64)
    order, starts = np.empty(len(row), np.int64), np.empty(len(row) + 1, np.int64)
    rows = _arrange(matrix, row, column, kept, height, places, order, starts)
    return order[: starts[rows]], starts[: rows + 1]


@kernel
def _arrange(
    matrix: np.ndarray, row: np.ndarray, column: np.ndarray, kept: np.ndarray, height: int,
    places: np.ndarray, order: np.ndarray, starts: np.ndarray,
) -> int:  # fmt: skip
    # A counting sort into rows, then an insertion sort within each: they are short.
    for i in range(len(row)):
        if kept[i]:
            places[matrix[i] * height + row[i]] += 1
    rows = total = 0
    for bucket in range(len(places)):
        count, places[bucket], starts[rows] = places[bucket], total, total
        rows, total = rows + (count > 0), total + count
    for i in range(len(row)):
        if kept[i]:
            bucket = matrix[i] * height + row[i]
            order[places[bucket]] = i
            places[bucket] += 1
    for r in range(rows):
        for place in range(starts[r] + 1, starts[r + 1]):
            entry = order[place]
            while place > starts[r] and column[order[place - 1]] > column[entry]:
                order[place] = order[place - 1]
                place -= 1
            order[place] = entry
    return rows


def entries(matrix: np.ndarray, row: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The matrix, row and column (3, entries) of each entry of rows that begin at `starts`."""
    labels = np.empty((3, starts[-1]), np.int64)
    _entries(matrix, row, starts, labels)
    return labels


@kernel
def _entries(matrix: np.ndarray, row: np.ndarray, starts: np.ndarray, labels: np.ndarray) -> None:
    for r in range(len(row)):
        for i in range(starts[r], starts[r + 1]):
            labels[0, i], labels[1, i], labels[2, i] = matrix[r], row[r], i - starts[r]


def totals(
    job: np.ndarray, node: np.ndarray, work: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Add up the rows of `work` that share a node within each run of equal `job`."""
    firsts, sums = np.empty(len(job), np.int64), np.empty_like(work)
    count = _totals(job, node, work, np.full(int(node.max(initial=0)) + 1, -1), firsts, sums)
    return job[firsts[:count]], node[firsts[:count]], sums[:count]


@kernel
def _totals(
    job: np.ndarray, node: np.ndarray, work: np.ndarray,
    account: np.ndarray, firsts: np.ndarray, sums: np.ndarray,
) -> int:  # fmt: skip
    count = opened = 0
    for i in range(len(job)):
        if i and job[i] != job[i - 1]:
            opened = count
        if account[node[i]] < opened:
            account[node[i]], firsts[count] = count, i
            for operation in range(work.shape[1]):
                sums[count, operation] = 0
            count += 1
        for operation in range(work.shape[1]):
            sums[account[node[i]], operation] += work[i, operation]
    return count
