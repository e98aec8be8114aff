"""Latency on an idle board: a few probes' logs, each replayed by itself.

They are the first of the run and those with most cycles, so the batches make no difference.
"""

from typing import NamedTuple

import numpy as np

from c40face.kernels.jit import kernel
from c40face.topology.clock import log
from c40face.topology.clock.replay import NANOSECONDS, Replay
from c40face.topology.clock.tasks import MARK, WORK

FIRST, HEAVIEST = 8, 4
PIECES = 1_000_000  # past so many, no more of the first probes are replayed


class Latency(NamedTuple):
    """A probe's seconds in the board's `own` code and in the `other`, and those of its `marks`."""

    own: float
    other: float
    marks: dict[int, float]
    pieces: int


class _Probe(NamedTuple):
    cycles: int
    number: int
    records: np.ndarray
    groups: np.ndarray


class Chosen(NamedTuple):
    """Those of a batch's `size` probes that may be among the `first` or the `heaviest`."""

    size: int
    first: list[_Probe]
    heaviest: list[_Probe]


class Alone:
    """Keeps some probes' logs, and replays them on `own` and `other` when it is asked."""

    def __init__(self, own: Replay, other: Replay) -> None:
        self._replays, self._seen = (own, other), 0
        self._first: list[_Probe] = []
        self._heaviest: list[_Probe] = []
        self._most_cycles: list[int] = []  # of the probes that this one has chosen
        self._found: dict[int, Latency] = {}

    @property
    def wants_first(self) -> bool:
        return len(self._first) < FIRST

    def choose(self, records: np.ndarray, groups: np.ndarray, first: bool) -> Chosen:
        """What `add` needs of a batch. It gives `first` probes only if all earlier were added."""
        numbers = records[:, log.JOB]
        jobs, places = np.arange(numbers.max() + 1), numbers
        if len(jobs) > len(records):  # a program may number its jobs as it likes
            jobs, places = np.unique(numbers, return_inverse=True)
        cycles = np.full(len(jobs), -1)
        _add_cycles(records, np.ascontiguousarray(places), cycles)
        jobs, cycles = jobs[cycles >= 0], cycles[cycles >= 0]

        least = self._most_cycles[0] if len(self._most_cycles) == HEAVIEST else -1
        heavy = [i for i in np.argsort(-cycles, kind="stable")[:HEAVIEST] if cycles[i] > least]
        self._most_cycles = sorted([*self._most_cycles, *cycles[heavy]])[-HEAVIEST:]
        early = range(min(FIRST - len(self._first), len(jobs)) if first else 0)
        kept = {
            i: _Probe(cycles[i], i, records[numbers == jobs[i]], groups) for i in {*early, *heavy}
        }
        return Chosen(len(jobs), [kept[i] for i in early], [kept[i] for i in heavy])

    def add(self, chosen: Chosen) -> None:
        """Take in the next batch."""
        for own, new in ((self._first, chosen.first), (self._heaviest, chosen.heaviest)):
            own += [probe._replace(number=self._seen + probe.number) for probe in new]
        self._heaviest = sorted(self._heaviest, key=lambda p: -p.cycles)[:HEAVIEST]
        self._seen += chosen.size

    def first(self) -> list[Latency]:
        return self._some(self._first)

    def heaviest(self) -> list[Latency]:
        return self._some(self._heaviest)

    def _some(self, probes: list[_Probe]) -> list[Latency]:
        found: list[Latency] = []
        for probe in probes:
            if sum(latency.pieces for latency in found) < PIECES:
                if probe.number not in self._found:
                    self._found[probe.number] = self._replayed(probe)
                found.append(self._found[probe.number])
        return found

    def _replayed(self, probe: _Probe) -> Latency:
        (other,) = self._replays[1].run(probe.records, probe.groups).latencies
        batch = self._replays[0].run(probe.records, probe.groups)
        # Of equal numbers, the latest mark counts.
        marks = np.sort(batch.tasks[["goal", "amount"]][batch.tasks["kind"] == MARK]).tolist()
        arrived = float(batch.jobs["arrived"][0])
        seconds = {number: max(time - arrived, 0.0) / NANOSECONDS for number, time in marks}
        return Latency(batch.latencies[0], other, seconds, batch.ran)


@kernel
def _add_cycles(records: np.ndarray, places: np.ndarray, cycles: np.ndarray) -> None:
    """A job that has no record keeps its -1."""
    for row in range(len(records)):
        spent = records[row, log.AMOUNT] if records[row, log.KIND] == WORK else 0
        cycles[places[row]] = max(cycles[places[row]], 0) + spent
