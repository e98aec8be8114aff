"""The one form that data takes on the board."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from c40face.errors import UsageError

WORD_BYTES = 4


@dataclass(frozen=True)
class Rows:
    """The data of all of a rank's nodes, and of a batch of jobs, in flat arrays.

    Row i is `data[i]`. It belongs to job `job[i]` and lies on node `node[i]`; `key[i]` is the
    program's own label for it. All three are int64.
    """

    job: np.ndarray
    node: np.ndarray
    key: np.ndarray
    data: np.ndarray

    @classmethod
    def of(cls, data: np.ndarray, *, job: ArrayLike, node: ArrayLike, key: ArrayLike = 0) -> "Rows":
        """Label `data`. A label may be one number for all rows."""
        labels = np.empty((3, len(data)), np.int64)
        try:
            labels[0], labels[1], labels[2] = job, node, key
        except (TypeError, ValueError) as error:
            raise UsageError(
                f"job, node and key are each a number, or one for each of the {len(data)} rows "
                f"(`machine.numbers` gives those of named nodes): {error}"
            ) from None
        return cls(labels[0], labels[1], labels[2], data)

    @classmethod
    def join(cls, parts: Sequence["Rows"]) -> "Rows":
        filled = [part for part in parts if len(part)] or parts[:1]
        if len(filled) == 1:
            return filled[0]
        columns = zip(*((part.job, part.node, part.key, part.data) for part in filled), strict=True)
        return cls(*map(np.concatenate, columns))

    @classmethod
    def merged(cls, parts: Sequence["Rows"]) -> "Rows":
        """As `join` and then `sorted`, but with one copy of the data."""
        if sum(map(bool, parts)) <= 1:  # which `join` does not copy
            return cls.join(parts).sorted()
        labels = cls.join([cls(part.job, part.node, part.key, part.key) for part in parts])
        order = np.lexsort((labels.node, labels.key, labels.job))
        places, start = np.argsort(order), 0
        data = np.empty((len(order), *parts[0].data.shape[1:]), parts[0].data.dtype)
        for part in parts:
            data[places[start : (start := start + len(part))]] = part.data
        return cls(labels.job[order], labels.node[order], labels.key[order], data)

    def __len__(self) -> int:
        return len(self.job)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Rows":
        if isinstance(chosen, slice):
            return Rows(*(field[chosen] for field in vars(self).values()))
        index = np.flatnonzero(chosen) if chosen.dtype == bool else chosen  # `take` is far quicker
        return Rows(*(field.take(index, axis=0) for field in vars(self).values()))

    def where(self, mask: np.ndarray) -> "Rows":
        """As `rows[mask]`, but with no copy if all are chosen."""
        return self if mask.all() else self[mask]

    @property
    def row_bytes(self) -> int:
        return self.data.itemsize * math.prod(self.data.shape[1:])

    @property
    def row_words(self) -> int:
        return -(-self.row_bytes // WORD_BYTES)

    def sorted(self) -> "Rows":
        """In order of job, then key, then node."""
        if len(self) < 2:
            return self
        job, key, node = (label[1:] - label[:-1] for label in (self.job, self.key, self.node))
        if np.where(job, job, np.where(key, key, node)).min() >= 0:
            return self
        return self[np.lexsort((self.node, self.key, self.job))]
