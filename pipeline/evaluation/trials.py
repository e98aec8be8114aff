"""One workload's times on many boards: speed-up, efficiency, and the board for a deadline."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from c40face import __version__
from c40face.pipeline.recogniser.results import Skipped, skipped_json
from c40face.spelling import counted, yes_or_no
from c40face.tables import Table, Tabular, csv_text, duration
from c40face.topology.board import Board
from c40face.topology.timing import Timing
from c40face.topology.timing.pace import Pace

# Each figure's label, and how it is written.
FIGURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "seconds": ("emulated time", duration),
    "speedup": ("speed-up", "{:.2f}×".format),
    "efficiency": ("efficiency", "{:.0%}".format),
}
# The keys of a trial's record that the main table shows, with their headings and how to write them.
_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "board": ("board", str),
    "nodes": ("nodes", "{:,}".format),
    "setup_seconds": ("set-up", duration),
    **FIGURES | {"seconds": ("all probes", duration)},
    "alone_seconds": ("slowest probe alone", duration),
    "keeps_up": ("keeps up", yes_or_no),
    "longest_seconds": ("longest latency", duration),
    "meets_deadline": ("passes", yes_or_no),
    "bottleneck": ("bottleneck", str),
}
_TIMES: dict[str, Callable[[Any], float]] = {
    "the probes take": lambda trial: trial.timing.probe_seconds,
    "one probe takes": lambda trial: trial.timing.latency_seconds,
}
_SLOWER = 1.02  # a board that takes this much longer than a smaller one gets a note
_WHY = {
    "compute": "its work falls less evenly on the nodes, so that more of them wait for one",
    "memory": "more of its work falls on nodes with slow memory",
    "startup": "it starts more transfers",
    "links": "its messages take longer routes, or queue for a link",
    "interface": "it waits for input",
}


@dataclass(frozen=True)
class Trial:
    """A board's run of the workload, or else its `refusal`.

    `alone_seconds` is the latency of the slowest probe when it has the board to itself, if known.
    `pace` is that of a further run, if probes are to arrive at a rate.
    """

    board: Board
    timing: Timing | None = None
    alone_seconds: float | None = None
    refusal: str | None = None
    pace: Pace | None = None

    @property
    def longest_seconds(self) -> float | None:
        return self.pace.latency_seconds["max"] if self.pace else self.alone_seconds

    def seconds(self, stage: str | None = None) -> float:
        """The emulated time of the probes, or a stage's share of it. Set-up is no part of it."""
        if self.timing is None:
            return 0.0
        if stage is None:
            return self.timing.probe_seconds
        return sum(row.probe_seconds for row in self.timing.stages if row.name == stage)


@dataclass(frozen=True, repr=False)
class Sweep(Tabular):
    """A trial for each board, in the order given. `deadline` is in seconds."""

    trials: list[Trial]
    deadline: float | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)
    rate: float | None = None

    def __repr__(self) -> str:
        return f"<Sweep of {len(self.trials)} boards>"

    @cached_property
    def ran(self) -> list[Trial]:
        """The trials on boards that the workload fits."""
        return [trial for trial in self.trials if trial.timing]

    @cached_property
    def baseline(self) -> Trial:
        """What speed-ups are measured from: the first of the smallest boards that ran."""
        return min(self.ran or self.trials, key=lambda trial: len(trial.board))

    @cached_property
    def stages(self) -> list[str]:
        """The stages that take any of the probes' time on some board."""
        names = (row.name for trial in self.trials if trial.timing for row in trial.timing.stages)
        return [name for name in dict.fromkeys(names) if any(t.seconds(name) for t in self.ran)]

    def meets(self, trial: Trial) -> bool | None:
        """Whether the slowest probe, alone or in the stream, is in time; None with no goal."""
        if self.rate:
            return bool(trial.pace and trial.pace.meets(self.deadline))
        if self.deadline is None:
            return None
        return trial.alone_seconds is not None and trial.alone_seconds <= self.deadline

    @property
    def smallest(self) -> Trial | None:
        """The board with the fewest nodes that meets the deadline; among equals, the fastest."""
        meeting = filter(self.meets, self.trials)
        return min(meeting, key=lambda t: (len(t.board), t.longest_seconds), default=None)

    def figures(self, trial: Trial, stage: str | None = None) -> dict[str, float | None]:
        """`FIGURES` for the probes or one stage. Efficiency is speed-up over the ratio of nodes."""
        seconds, before = trial.seconds(stage), self.baseline.seconds(stage)
        speedup = before / seconds if before and seconds else None
        efficiency = speedup and speedup * len(self.baseline.board) / len(trial.board)
        values = (seconds if trial.timing else None, speedup, efficiency)
        return dict(zip(FIGURES, values, strict=True))

    @property
    def chosen(self) -> Trial | None:
        """The trial that the verdict names: the `smallest`, or else the fastest."""
        if not (self.deadline or self.rate):
            return min(self.ran, key=lambda t: (t.seconds(), len(t.board)), default=None)
        return self.smallest or min(self.ran, key=lambda t: t.longest_seconds or 0, default=None)

    @property
    def verdict(self) -> str:
        """The board to choose."""
        if (best := self.chosen) is None:
            return "The workload fits none of these boards."
        if best.pace:
            goal = f"keeps up with {best.pace.rate:g} a second"
            goal += f" within {duration(self.deadline)}" if self.deadline else ""
            outcome = f"it {best.pace.sentence}"
        elif self.deadline:
            goal = f"meets the deadline of {duration(self.deadline)}"
            outcome = f"its slowest probe, run alone, takes {duration(best.alone_seconds or 0)}"
        else:
            return f"The fastest board is {best.board.name}, at {duration(best.seconds())}."
        if self.smallest:
            return f"The smallest board that {goal} is {best.board.name}: {outcome}."
        return f"No board {goal}. The nearest is {best.board.name}: {outcome}."

    @property
    def brief(self) -> str:
        """The verdict, which is one line already."""
        return self.verdict

    @property
    def setbacks(self) -> list[str]:
        """Why each board is slower than one with fewer nodes, if it is."""
        found = []
        for trial in self.ran:
            smaller = [other for other in self.ran if len(other.board) < len(trial.board)]
            for what, time in _TIMES.items():
                best = min(smaller, key=time, default=trial)
                if time(trial) > _SLOWER * time(best):
                    times = f"{what} {duration(time(trial))} against {duration(time(best))}"
                    names = f"{trial.board.name} is slower than {best.board.name}"
                    found.append(f"{names} ({times}): {_setback(trial.timing, best.timing)}.")
                    break
        return found

    def tables(self) -> list[Table]:
        return [self._boards_table(), *map(self._stages_table, FIGURES if self.ran else ())]

    def to_json(self) -> dict[str, Any]:
        return {
            "version": __version__,
            "settings": self.settings,
            "skipped": skipped_json(self.skipped),
            "baseline": self.baseline.board.name if self.ran else None,
            "deadline_seconds": self.deadline,
            "rate": self.rate,
            "setbacks": self.setbacks,
            "smallest": self.smallest and self.smallest.board.name,
            "verdict": self.verdict,
            "boards": [
                self._record(trial)
                | {"stages": [{"name": s} | self.figures(trial, s) for s in self.stages]}
                for trial in self.trials
            ],
        }

    def records(self) -> list[dict[str, Any]]:
        return [
            self._record(trial)
            | {f"{s}_{k}": v for s in self.stages for k, v in self.figures(trial, s).items()}
            for trial in self.trials
        ]

    def _record(self, trial: Trial) -> dict[str, Any]:
        timing = trial.timing
        copied = ("probes", "probes_per_second", "latency_seconds", "setup_seconds")
        return {
            "board": trial.board.name,
            "nodes": len(trial.board),
            **self.figures(trial),
            **{name: getattr(timing, name, None) for name in (*copied, "emulated_seconds")},
            "alone_seconds": trial.alone_seconds,
            "keeps_up": trial.pace and trial.pace.keeps_up,
            "longest_seconds": trial.pace and trial.longest_seconds,
            "meets_deadline": self.meets(trial),
            "bottleneck": timing.bottleneck.label if timing and timing.bottleneck else None,
            "refusal": trial.refusal,
        }

    def _boards_table(self) -> Table:
        records = [self._record(trial) for trial in self.trials]
        for record in records:
            if record["refusal"]:
                record["bottleneck"] = "does not fit"
        shown = {k: c for k, c in _COLUMNS.items() if any(r[k] is not None for r in records)}
        rows = [
            ["–" if record[key] is None else text(record[key]) for key, (_, text) in shown.items()]
            for record in records
        ]
        notes = [trial.refusal for trial in self.trials if trial.refusal]
        title = "Boards"
        if timing := self.baseline.timing:
            title = f"Emulated time of {counted(timing.probes, 'probe')}"
            baseline = self.baseline.board.name
            notes.append(
                f"Speed-up is over {baseline}, and efficiency is that over the ratio of nodes. "
                "Set-up is loading the gallery."
            )
        headings = [heading for heading, _ in shown.values()]
        return Table(title, headings, rows, "\n".join([*notes, *self.setbacks, self.verdict]))

    def _stages_table(self, figure: str) -> Table:
        label, text = FIGURES[figure]
        rows = []
        for trial in self.ran:
            values = (self.figures(trial, stage)[figure] for stage in self.stages)
            rows.append([trial.board.name, *(text(value) if value else "–" for value in values)])
        note = "A stage's time is its part of the critical path: the chain that sets the total."
        note = note if figure == "seconds" else f"Against {self.baseline.board.name}."
        return Table(f"{label.capitalize()} by stage", ["board", *self.stages], rows, note)


def _setback(slow: Any, fast: Any) -> str:
    """The stage that has lost most of the probes' time, and to what."""

    def parts(timing: Timing) -> Counter[tuple[str, str]]:
        return Counter(
            {
                (row.name, cause): seconds * row.probe_seconds / row.emulated_seconds
                for row in timing.stages
                for cause, seconds in row.critical_seconds.items()
                if seconds
            }
        )

    lost = parts(slow)
    lost.subtract(parts(fast))
    (((stage, cause), _),) = lost.most_common(1)
    return f"{stage} loses most, because {_WHY[cause]}"


def sweeps_csv(sweeps: Mapping[str, Any]) -> str:
    """A row for each board of each sweep. Sweeps that have names get a column `method`."""
    records = [
        record | ({"method": name} if name else {})
        for name, sweep in sweeps.items()
        for record in sweep.records()
    ]
    columns = list(dict.fromkeys(key for record in records for key in record))
    return csv_text([columns, *([record.get(key) for key in columns] for record in records)])
