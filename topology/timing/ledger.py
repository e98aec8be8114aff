"""The figures of a timing report, drawn up from the replay's totals and the ranks' stopwatches."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any, Self

import numpy as np

from c40face.topology.board import Board
from c40face.topology.board.processors import other_code
from c40face.topology.clock.alone import Latency
from c40face.topology.clock.batches import Clock
from c40face.topology.clock.excerpt import Excerpt
from c40face.topology.clock.replay import NANOSECONDS, Replay
from c40face.topology.clock.stream import IDLE
from c40face.topology.timing.advice import WORTH_NAMING, Remedy, WhatIf, advice, remedies, what_ifs
from c40face.topology.timing.bottleneck import (
    CAUSES,
    Bottleneck,
    bottleneck,
    critical_by_cause,
    folded,
)
from c40face.topology.timing.host import HostLimit, HostTimes
from c40face.topology.timing.pace import Pace

OVERHEADS = (IDLE, "other", "emulate", "compile")  # stages that close the table, in this order
MEMORY_BOUND = 1 / 3  # a stage that waits for more of its cycles is bound by memory


@dataclass(frozen=True)
class StageTimes:
    """A stage, or one `level` of it.

    `emulated_seconds` is its share of the critical path, which is split once into set-up and
    probes and once, in `critical_seconds`, by cause. `cycles` is summed over the nodes and `words`
    over the links; `fed_words` came through the I/O interface. `memory_cycles` are those of the
    cycles that wait for external memory.
    """

    name: str
    level: int | None
    host_seconds: float
    emulated_seconds: float
    setup_seconds: float
    probe_seconds: float
    critical_seconds: dict[str, float]
    cycles: int
    words: int
    fed_words: int
    memory_cycles: int

    @property
    def memory_bound(self) -> bool:
        return self.memory_cycles > MEMORY_BOUND * self.cycles


@dataclass(frozen=True)
class OtherCode:
    """The run as it would be in the other kind of `code`.

    Its first jobs stand for the rest of a long run, whose times are then not `exact`.
    """

    code: str
    emulated_seconds: float
    setup_seconds: float
    probe_seconds: float
    probes_per_second: float
    latency_seconds: float
    exact: bool

    @classmethod
    def of(cls, clock: Clock) -> Self:
        setup = clock.other_setup.applied(clock.setup.time) / NANOSECONDS
        probes = clock.other_probes.applied(clock.probes.time) / NANOSECONDS
        return cls(
            code=other_code(clock.setup.board.code),
            emulated_seconds=setup + probes,
            setup_seconds=setup,
            probe_seconds=probes,
            probes_per_second=clock.probes.jobs / probes if probes else 0.0,
            latency_seconds=max((latency.other for latency in _alone(clock)), default=0.0),
            exact=clock.other_setup.exact and clock.other_probes.exact,
        )


@dataclass(frozen=True)
class NodeTimes:
    """A CPU over the whole run. `load` is its busy fraction during the probes, if there are any.

    `work_seconds` is its work in each stage during that time, and `models` the share of the gallery
    that it holds.
    """

    name: str
    busy_seconds: float
    waiting_seconds: float
    load: float
    peak_words: int
    work_seconds: dict[str, float]
    models: float = 0.0


@dataclass(frozen=True)
class LinkTimes:
    """A link over the whole run; `words_from` each of its `ends`. `load` is as for a node."""

    ends: list[str]
    words: int
    words_from: list[int]
    busy_seconds: float
    load: float


@dataclass(frozen=True, repr=False, eq=False)
class Ledger:
    """Where a run's time went, on the host and on the board.

    `stages` are in pipeline order, and `levels` holds the parts of those that have levels; `nodes`
    and `links` are in the board's order. A probe is a job outside the set-up batches, and its
    latency runs from its arrival to its answer. `latencies` are those of the first probes, each on
    an idle board; `latency_seconds` is the longest of those and of the probes with most cycles; and
    `queued_latency_seconds` is the longest in any batch. If probes arrive at a rate there is a
    `pace`, and one for the other kind of code. `marks` gives the first probe's marks in seconds
    after its arrival. `excerpt` is what traces, timelines and what-ifs replay; its records name
    their stage by an index into `stage_names`.
    """

    board: Board
    ranks: tuple[HostTimes, ...]
    stages: tuple[StageTimes, ...]
    levels: tuple[StageTimes, ...]
    nodes: tuple[NodeTimes, ...]
    links: tuple[LinkTimes, ...]
    setup_seconds: float
    probe_seconds: float
    probes: int
    latency_seconds: float
    latencies: tuple[float, ...]
    pace: Pace | None
    other_pace: Pace | None
    queued_latency_seconds: float
    other_code: OtherCode
    bottleneck: Bottleneck | None
    marks: dict[int, float]
    excerpt: Excerpt | None
    stage_names: tuple[str, ...]
    options: Mapping[str, Any] = field(default_factory=dict)
    tried: tuple[Remedy, ...] = ()

    @classmethod
    def of(
        cls, clock: Clock, names: Sequence[str], ranks: Sequence[HostTimes], peak_words: np.ndarray
    ) -> Self:
        """The report on all batches so far. The log's stages are indices into `names`."""
        clock.drain()
        setup, probes = clock.setup, clock.probes
        paces = [*(Pace.of(stream) for stream in clock.streams if stream.answered), None, None]
        rows, main = _stages(setup, probes, names, ranks), probes if probes.time else setup
        levels = sorted((row for row in rows if row.level is not None), key=lambda r: r.level or 0)
        return cls(
            board=main.board,
            ranks=tuple(ranks),
            stages=tuple(row for row in rows if row.level is None),
            levels=tuple(levels),
            nodes=_nodes(setup, probes, main, names, peak_words),
            links=_links(setup, probes, main),
            setup_seconds=setup.time / NANOSECONDS,
            probe_seconds=probes.time / NANOSECONDS,
            probes=probes.jobs,
            latency_seconds=max((latency.own for latency in _alone(clock)), default=0.0),
            latencies=tuple(latency.own for latency in clock.alone.first()),
            pace=paces[0],
            other_pace=paces[1],
            queued_latency_seconds=probes.longest_latency / NANOSECONDS,
            other_code=OtherCode.of(clock),
            bottleneck=bottleneck(main, names),
            marks=next((latency.marks for latency in clock.alone.first()), {}),
            excerpt=clock.excerpt,
            stage_names=tuple(names),
        )

    @property
    def emulated_seconds(self) -> float:
        """The board's time for the whole run, set-up included."""
        return self.setup_seconds + self.probe_seconds

    @property
    def is_program(self) -> bool:
        """Whether this timed a node program, which has neither probes nor set-up."""
        return bool(self.excerpt and self.excerpt.is_program)

    @property
    def host_seconds(self) -> float:
        """The slowest rank's time, waiting included."""
        return max((rank.computed + rank.waited for rank in self.ranks), default=0.0)

    @property
    def host_limit(self) -> HostLimit:
        return HostLimit.of(self.ranks, len(self.board), bool(self.pace) or self.is_program)

    @property
    def probes_per_second(self) -> float:
        """Emulated throughput, set-up aside."""
        return self.probes / self.probe_seconds if self.probe_seconds else 0.0

    @property
    def mean_latency_seconds(self) -> float:
        return fmean(self.latencies or [0.0])

    @property
    def first_alone_seconds(self) -> float:
        return self.latencies[0] if self.latencies else 0.0

    @property
    def verdict(self) -> str:
        """What holds up the probes or, if there are none, the set-up."""
        if not self.bottleneck:
            return "The board did no work."
        apart = self.setup_seconds and self.probe_seconds
        return self.bottleneck.sentence.replace("The", "Set-up aside, the", 1 if apart else 0)

    @property
    def what_ifs(self) -> list[WhatIf]:
        """The excerpt, replayed with one speed or kind of cost changed at a time."""
        return self._what_ifs[0]

    @property
    def advice(self) -> str:
        """What would help, and whether the bottleneck stays where it is."""
        rows, firmness = self._what_ifs
        return f"{advice(self.remedies, rows)} {firmness}" if firmness else ""

    @cached_property
    def remedies(self) -> list[Remedy]:
        """Those that were `tried` by runs, or can be by replays, and are worth it; best first."""
        found = [*self.tried, *(remedies(self.excerpt) if self.excerpt else ())]
        worthwhile = (remedy for remedy in found if remedy.gain >= WORTH_NAMING or remedy.saves)
        return sorted(worthwhile, key=lambda remedy: -remedy.gain)

    @cached_property
    def _what_ifs(self) -> tuple[list[WhatIf], str]:
        return what_ifs(self.excerpt, self.stage_names) if self.excerpt else ([], "")

    def stage(self, name: str) -> StageTimes:
        """The row of the stage with this name."""
        return {row.name: row for row in self.stages}[name]


def _alone(clock: Clock) -> list[Latency]:
    return [*clock.alone.first(), *clock.alone.heaviest()]


def _stages(
    setup: Replay, probes: Replay, logged: Sequence[str], ranks: Sequence[HostTimes]
) -> list[StageTimes]:
    """A row for each stage, in order of first use, and one for each of its levels."""
    names = list(dict.fromkeys([*logged, *(n for rank in ranks for n in rank.seconds), "compile"]))
    members: dict[tuple[str, int | None], list[int]] = defaultdict(list)
    for index, full in enumerate(names):
        name, level = folded(full)
        for key in dict.fromkeys([(name, None), (name, level)]):
            members[key].append(index)
    setup.widen(len(names))
    probes.widen(len(names))
    before, during = (critical_by_cause(replay) / NANOSECONDS for replay in (setup, probes))
    counts = [setup.stages[name] + probes.stages[name] for name in ("cycles", "words", "fed")]
    counts.append((setup.waits + probes.waits)[..., 1].sum(axis=1))
    totals = np.column_stack([before.sum(axis=1), during.sum(axis=1), *counts, before + during])
    host = np.array([[rank.seconds.get(name, 0.0) for rank in ranks] for name in names])
    rows = []
    for (name, level), indices in members.items():
        first, second, *rest = totals[indices].sum(axis=0).tolist()
        amounts, causes = rest[: len(counts)], rest[len(counts) :]
        slowest = float(host[indices].sum(axis=0).max(initial=0))
        times = slowest, first + second, first, second, dict(zip(CAUSES, causes, strict=True))
        rows.append(StageTimes(name, level, *times, *map(round, amounts)))
    return sorted(rows, key=lambda r: OVERHEADS.index(r.name) if r.name in OVERHEADS else -1)


def _nodes(
    setup: Replay, probes: Replay, main: Replay, stages: Sequence[str], peak_words: np.ndarray
) -> tuple[NodeTimes, ...]:
    busy = (setup.resources["busy"] + probes.resources["busy"]) / NANOSECONDS
    waiting = np.maximum((setup.time + probes.time) / NANOSECONDS - busy, 0)
    load = np.minimum(main.resources["busy"] / (main.time or 1), 1)
    seconds = main.waits[..., 0] * [node.processor.cycle_seconds for node in main.board.nodes]
    by_stage: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(main.board)))
    for stage, theirs in zip(stages, seconds, strict=False):
        by_stage[folded(stage)[0]] += theirs
    work = [
        {stage: float(all_nodes[n]) for stage, all_nodes in by_stage.items() if all_nodes[n]}
        for n in range(len(main.board))
    ]
    names = [node.name for node in main.board.nodes]
    columns = busy.tolist(), waiting.tolist(), load.tolist(), peak_words.tolist()
    return tuple(map(NodeTimes, names, *columns, work))


def _links(setup: Replay, probes: Replay, main: Replay) -> tuple[LinkTimes, ...]:
    lanes = (setup.resources["words"] + probes.resources["words"])[main.numbers.lanes]
    words = lanes.astype(np.int64).reshape(-1, 2)
    busy = (setup.links["busy"] + probes.links["busy"]) / NANOSECONDS
    load = np.minimum(main.links["busy"] / (main.time or 1), 1)
    columns = words.sum(axis=1), words, busy, load
    ends = map(main.board.ends, main.board.links)
    return tuple(map(LinkTimes, ends, *(column.tolist() for column in columns)))
