"""Framing images on all ranks, in the time in which they would otherwise wait.

The first rank deals the files out a round ahead, and most to the ranks that have had least to do.
Ranks that see the same files read them themselves. For others the first rank sends the contents,
so no shared disk is needed. Who frames an image changes neither a result nor an emulated time.
"""

from collections.abc import Container, Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from c40face.errors import InputError
from c40face.pipeline.sources import reading
from c40face.pipeline.sources.entry import Entry
from c40face.pipeline.sources.framing import Framed
from c40face.pipeline.sources.reading import Batch, File, Framings
from c40face.topology.machine import Machine
from c40face.topology.machine.leader import Dealt, Twinned, everywhere


class _Report(NamedTuple):
    """What a rank made of its files, if it found them all.

    It spent so many CPU seconds on that, and on all its work since the reader was made.
    """

    outcomes: Framings | None
    framing_seconds: float
    all_seconds: float


class Reader(Twinned):
    """Frames one list of images on the ranks of `owner`, which has a `machine`.

    For images that are to be `judged`, it also looks whether each shows a face.
    """

    def __init__(self, owner: Any, framing: str, judged: bool) -> None:
        super().__init__(owner.ranks.size)
        self._settings = owner, framing, judged
        self._spent, self._each = np.zeros(self.ranks.size), 1.0  # CPU seconds: so far, for a file

    def parts(self, entries: Sequence[Entry], most: int, known: Container[str]) -> Iterator[Batch]:
        """The `entries` in order, at `most` so many in a part, without those that are `known`."""
        done, share = 0, self._alone if self.ranks.size == 1 else self._on_all_ranks
        for outcomes in share(entries, most):
            yield Batch.of(entries[done : (done := done + len(outcomes.errors))], outcomes, known)

    def idled(self, seconds: float) -> None:
        if hasattr(self, "_machine"):
            self._machine.stopwatch.idled(seconds)

    def _file(self, entry: Entry) -> File:
        return File.of(entry).signed() if self._share_a_disk else File.of(entry).read()

    def _alone(self, entries: Sequence[Entry], most: int) -> Iterator[Framings]:
        self._start(*self._settings, None)
        for files in reading.rounds(map(File.of, entries), most, 1):
            yield Framings.of([*map(self._framed, files)])

    def _on_all_ranks(self, entries: Sequence[Entry], most: int) -> Iterator[Framings]:
        samples = (File.of(entry).signed() for entry in entries if isinstance(entry.source, Path))
        self._share_a_disk = all(self._start(*self._settings, next(samples, None)))
        rounds = reading.rounds(map(self._file, entries), most, self.ranks.size)
        self._begin(shares := self._shares(next(rounds)))
        for files in chain(rounds, [None]):
            framed = self._collected(shares)
            if files:
                self._begin(shares := self._shares(files))
            while framed:
                yield framed.pop(0)

    def _shares(self, files: list[File]) -> Dealt:
        """A run of files for each rank, such that all will have spent about as much."""
        ends = self._spent[:, None] + self._each * np.arange(1, len(files) + 1)
        takers = np.sort(np.argsort(ends, axis=None)[: len(files)]) // len(files)
        edges = np.searchsorted(takers, np.arange(self.ranks.size + 1))
        return Dealt(files[start:stop] for start, stop in pairwise(edges))

    def _collected(self, shares: Dealt) -> list[Framings]:
        found, framing, spent = zip(*self._finish(), strict=True)
        self._spent, self._each = np.array(spent), max(sum(framing) / sum(map(len, shares)), 1e-6)
        self._share_a_disk &= all(found)
        return [
            outcomes or Framings.of([*map(self._framed, files)])
            for outcomes, files in zip(found, shares, strict=True)
            if files
        ]

    @everywhere
    def _start(self, owner: Any, framing: str, judged: bool, sample: File | None) -> list[bool]:
        """Returns whether each rank finds the `sample`."""
        self._machine: Machine = owner.machine
        self._framing, self._judged = framing, judged
        self._before = self._machine.stopwatch.cpu_seconds
        return self.ranks.collect(not sample or sample.is_here)

    @everywhere
    def _begin(self, files: list[File]) -> None:
        self._done: list[Framed | InputError] = []
        self._wanted, self._seconds = len(files), 0.0
        self._work = self.ranks.meanwhile(self._steps(files))

    @everywhere
    def _finish(self) -> list[_Report]:
        for _ in self._work:
            pass
        with self._machine.stage("frame"):
            outcomes = Framings.of(self._done) if len(self._done) == self._wanted else None
            spent = self._machine.stopwatch.cpu_seconds - self._before
            return self.ranks.collect(_Report(outcomes, self._seconds, spent))

    def _steps(self, files: list[File]) -> Iterator[None]:
        """Frame a file at each step, up to the first that this rank cannot read."""
        watch = self._machine.stopwatch
        for file in files:
            before = watch.cpu_seconds
            own = file.read() if file.is_here else None
            if own is None or (own is not file and isinstance(own.content, InputError)):
                return
            self._done.append(self._framed(own))
            self._seconds += watch.cpu_seconds - before
            yield

    def _framed(self, file: File) -> Framed | InputError:
        with self._machine.stage("frame"):
            return file.framed(self._framing, self._judged, self._machine.stage)
