"""Runs side by side: how accurate each is, how many probes a second it answers, and how soon."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any, NamedTuple

from c40face import __version__
from c40face.pipeline.evaluation.metrics import Rate
from c40face.spelling import counted
from c40face.tables import Table, Tabular, duration, per_second
from c40face.topology.board.processors import CODE_NAMES
from c40face.topology.clock.stream import IDLE
from c40face.topology.timing import Timing


@dataclass(frozen=True)
class Contender:
    """One row of a comparison. A figure that its run does not have is None.

    `seconds` is the emulated time of the probes or, in a run that has none, of all of it. `stages`
    divides that time. `refusal` says why the work does not fit the board.
    """

    name: str
    board: str
    nodes: int
    code: str
    rank1: Rate | None = None
    probes: int | None = None
    probes_per_second: float | None = None
    latency_seconds: float | None = None
    setup_seconds: float | None = None
    seconds: float | None = None
    stages: Mapping[str, float] = field(default_factory=dict)
    refusal: str | None = None

    @classmethod
    def of(cls, name: str, timing: Timing, rank1: Rate | None = None) -> "Contender":
        board = timing.board
        return cls(name, board.name, len(board), board.code).with_times(timing, rank1)

    def with_times(self, timing: Any, rank1: Rate | None) -> "Contender":
        """With the figures of a `Timing`, or of what a timing file keeps of one."""
        span = "probe_seconds" if timing.probe_seconds else "setup_seconds"
        row = replace(
            self,
            rank1=rank1 if rank1 and rank1.trials else None,
            probes=timing.probes or None,
            seconds=getattr(timing, span),
            stages={
                s.name: part for s in timing.stages if s.name != IDLE and (part := getattr(s, span))
            },
        )
        if not (timing.probes and timing.probe_seconds):
            return row
        return replace(
            row,
            probes_per_second=timing.pace.capacity if timing.pace else timing.probes_per_second,
            latency_seconds=timing.latency_seconds,
            setup_seconds=timing.setup_seconds,
        )

    def to_json(self) -> dict[str, Any]:
        rate = self.rank1
        accuracy = {"rank1": rate and rate.value, "rank1_interval": rate and [rate.low, rate.high]}
        return vars(self) | accuracy | {"stages": dict(self.stages)}


class _Merit(NamedTuple):
    """A figure by which one row can be the best, and the words for that."""

    value: Callable[[Contender], float | None]
    best: Callable[..., float]
    text: Callable[[float], str]
    praise: str


_MERITS = (
    _Merit(
        lambda row: row.rank1.value if row.rank1 else None,
        max,
        "{:.1%} rank-1".format,
        "Most accurate",
    ),
    _Merit(lambda row: row.probes_per_second, max, per_second, "Most probes a second"),
    _Merit(lambda row: row.latency_seconds, min, duration, "Shortest latency"),
    _Merit(lambda row: None if row.probes else row.seconds, min, duration, "Shortest time"),
)
_MEANINGS = {
    "rank-1": "Rank-1: how often the best match is the right person.",
    "latency": "Latency: the time for one image on an idle board. Set-up: loading the gallery.",
}
_NAMED = 3  # if more rows tie, they are only counted


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Tabular):
    """`rows` to compare. `results` has each method's own `Evaluation` or `Sweep`, by its name.

    `conclusions` are sentences that come before the usual verdict. `notes` go under the table.
    """

    rows: Sequence[Contender]
    results: Mapping[str, Any] = field(default_factory=dict)
    conclusions: Sequence[str] = ()
    notes: Sequence[str] = ()

    def __repr__(self) -> str:
        return f"<Comparison of {counted(len(self.rows), 'run')}>"

    @property
    def board(self) -> str | None:
        """The board's name, if all rows have the same."""
        boards = {(row.board, row.nodes) for row in self.rows}
        return boards.pop()[0] if len(boards) == 1 else None

    @property
    def stages(self) -> list[str]:
        return list(dict.fromkeys(stage for row in self.rows for stage in row.stages))

    def label(self, row: Contender) -> str:
        """What tells a row from the others."""
        return row.name if self.board else f"{row.name} on {row.board}"

    @property
    def verdict(self) -> str:
        """Which row is the best by each figure."""
        found = []
        for merit in _MERITS:
            values = [(row, v) for row in self.rows if (v := merit.value(row)) is not None]
            if values:
                best = merit.best(value for _, value in values)
                tied = [row for row, value in values if value == best]
                found.append(f"{merit.praise}: {self._named(tied)}, at {merit.text(best)}.")
        return "\n".join([*self.conclusions, " ".join(found)]).strip()

    def tables(self) -> list[Table]:
        return [table for table in (self._main_table(), self._stages_table()) if table.rows]

    def to_json(self) -> dict[str, Any]:
        return {
            "version": __version__,
            "verdict": self.verdict,
            "comparison": [row.to_json() for row in self.rows],
            "methods": {name: result.to_json() for name, result in self.results.items()},
        }

    def _named(self, rows: list[Contender]) -> str:
        """The names of these rows, with their boards unless a method ties on all that it ran on."""
        names = dict.fromkeys(row.name for row in rows)
        if len(rows) < sum(row.name in names and not row.refusal for row in self.rows):
            names = dict.fromkeys(map(self.label, rows))
        if len(names) > _NAMED:
            return f"{len(names)} of them"
        *others, last = names
        return f"{', '.join(others)} and {last}" if others else last

    def _main_table(self) -> Table:
        codes = {row.code for row in self.rows}
        columns: dict[str, Callable[[Contender], Any]] = {
            "method" if self.results else "run": lambda r: r.name,
            "board": lambda r: not self.board and r.board,
            "nodes": lambda r: not self.board and f"{r.nodes:,}",
            "code": lambda r: len(codes) > 1 and r.code,
            "rank-1": lambda r: r.rank1 and r.rank1.cells()[0],
            "probes a second": lambda r: r.probes_per_second and per_second(r.probes_per_second),
            "latency": lambda r: r.latency_seconds and duration(r.latency_seconds),
            "set-up": lambda r: r.setup_seconds and duration(r.setup_seconds),
            "emulated time": lambda r: not r.probes and r.seconds and duration(r.seconds),
            "95% interval of rank-1": lambda r: r.rank1 and r.rank1.cells()[1],
            "": lambda r: r.refusal and "does not fit",
        }
        shown = {name: cell for name, cell in columns.items() if any(map(cell, self.rows))}
        rows = [[cell(r) or "–" * bool(name) for name, cell in shown.items()] for r in self.rows]
        notes = [f"{row.name}: {row.refusal}" for row in self.rows if row.refusal]
        notes += self.conclusions
        code = f", for {CODE_NAMES[min(codes)]}" if len(codes) == 1 else ""
        notes.append(f"Times are emulated{code}.")
        notes += [meaning for name, meaning in _MEANINGS.items() if name in shown]
        title = "Side by side"
        if self.board:
            title += f" on {self.board} ({counted(self.rows[0].nodes, 'node')})"
        return Table(title, list(shown), rows, "\n".join([*notes, *self.notes]))

    def _stages_table(self) -> Table:
        def shares(row: Contender) -> dict[str, float]:
            return {stage: part / sum(row.stages.values()) for stage, part in row.stages.items()}

        ran = [(self.label(row), shares(row)) for row in self.rows if row.stages]
        stages = [s for s in self.stages if any(own.get(s, 0) >= 0.001 for _, own in ran)]
        rows = [
            [label, *(f"{own[s]:.1%}" if s in own else "–" for s in stages)] for label, own in ran
        ]
        whose = "the probes’ time" if all(r.probes or r.refusal for r in self.rows) else "the time"
        return Table(f"Each stage’s share of {whose}", ["", *stages], rows)


def told_apart(settings: Sequence[Mapping[str, Any]], boards: Sequence[str] = ()) -> list[str]:
    """A name for each run with these settings: its method, and the options in which it differs.

    Runs that are still alike are numbered, unless their `boards` differ.
    """
    names = []
    for own in settings:
        kin = [other for other in settings if other.get("method") == own.get("method")]
        keys = [key for key in own if key != "batch"]  # which follows from the board's memory
        differing = [f"{k}={own[k]}" for k in keys if any(other.get(k) != own[k] for other in kin)]
        names.append(" ".join([str(own.get("method", "run")), *differing]))
    runs = list(zip_longest(names, boards))
    return [
        run[0] if runs.count(run) == 1 else f"{run[0]} ({runs[:place].count(run) + 1})"
        for place, run in enumerate(runs)
    ]
