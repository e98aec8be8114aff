"""What a search for a board has found."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from c40face import __version__
from c40face.errors import UsageError
from c40face.files import write_text
from c40face.pipeline.recogniser.results import Skipped, skipped_json
from c40face.spelling import counted, yes_or_no
from c40face.tables import Table, Tabular, duration, printable
from c40face.topology.board import Board
from c40face.topology.board.processors import CODE_NAMES
from c40face.topology.board.writer import board_text
from c40face.topology.timing import Timing
from c40face.topology.timing.pace import Pace

_HEADING = "# Found by c40face sweep."  # by which the guard of outputs knows the file
_LOAD = "Load: how busy the busiest node or link is. Above 100%, probes pile up."


@dataclass(frozen=True)
class Candidate:
    """The `timing` of a stream of probes on a `board` whose stages have this `placement`.

    If the gallery does not fit, there is a `refusal` instead, and `lacking` is the memory that it
    needs over the memory that there is.
    """

    board: Board
    placement: str
    deadline: float | None
    timing: Timing | None = None
    refusal: str | None = None
    lacking: float = 0.0

    @property
    def pace(self) -> Pace | None:
        return self.timing.pace if self.timing else None

    @property
    def keeps_up(self) -> bool:
        return bool(self.pace and self.pace.keeps_up)

    @property
    def passes(self) -> bool:
        return bool(self.pace and self.pace.meets(self.deadline))

    @property
    def least_growth(self) -> float:
        """The factor by which the nodes must grow, at least, for the rate or the memory."""
        if self.pace:
            return self.pace.load
        return self.lacking if self.lacking < math.inf else 0

    @property
    def alone(self) -> float:
        """The longest latency on the idle board, as a share of the deadline."""
        if not self.timing:
            return math.inf
        return self.timing.latency_seconds / (self.deadline or math.inf)

    @property
    def excess(self) -> float:
        """How far the board is from passing, as a factor; it is at most 1 if it passes."""
        if not self.pace:
            return self.lacking
        if not self.pace.keeps_up:  # a queue that grows says more of the run than of the board
            return max(self.pace.load, self.alone)
        longest = self.pace.latency_seconds["max"]
        return max(min(self.pace.load, 1), longest / (self.deadline or math.inf))

    @property
    def label(self) -> str:
        farm = "mapping farm" if self.board.mapping == "farm" else ""
        notes = "; ".join(filter(None, [farm, self.placement]))
        return f"{self.board.name} ({notes})" if notes else self.board.name

    def to_json(self) -> dict[str, Any]:
        found = self.timing.bottleneck if self.timing else None
        return {
            "board": self.board.name,
            "nodes": len(self.board),
            "mapping": self.board.mapping,
            "placement": self.placement,
            "probes": self.timing.probes if self.timing else None,
            "passes": self.passes,
            "stream": self.pace and self.pace.to_json(),
            "bottleneck": found and found.label,
            "refusal": self.refusal,
        }


@dataclass(frozen=True, repr=False, eq=False)
class Sizing(Tabular):
    """The `trials` of a search, and the `smallest` board that passed a full run, if any did."""

    trials: Sequence[Candidate]
    smallest: Candidate | None
    rate: float | None
    deadline: float | None
    settings: Mapping[str, Any]
    skipped: Sequence[Skipped]

    def __repr__(self) -> str:
        return f"<Sizing: {self.smallest.label if self.smallest else 'no board'}>"

    @property
    def chosen(self) -> Candidate:
        """The smallest board, or else the one that came nearest."""
        keeping_up = [trial for trial in self.trials if trial.keeps_up]
        return self.smallest or min(
            keeping_up or self.trials, key=lambda t: (round(t.excess, 2), len(t.board))
        )

    @property
    def passes_in_other_code(self) -> bool | None:
        timing = self.smallest and self.smallest.timing
        return timing.other_pace.meets(self.deadline) if timing and timing.other_pace else None

    @property
    def verdict(self) -> str:
        """The board to build, or what stands in the way."""
        faces = "face" if self.rate == 1 else "faces"
        goal = f"answers {self.rate:g} {faces} a second" if self.rate else "answers"
        goal += f" within {duration(self.deadline)}" if self.deadline else ""
        best, timing = self.chosen, self.chosen.timing
        size = f"{best.label}, with {counted(len(best.board), 'node')}"
        if not (timing and timing.pace and timing.other_pace):
            return f"No board {goal}. Memory stands in the way: {best.refusal}."
        if not self.smallest:
            most = counted(max(len(trial.board) for trial in self.trials), "node")
            alone = f" Even alone on it, a probe takes up to {duration(timing.latency_seconds)}."
            return (
                f"No board of up to {most} {goal}.\nThe nearest is {size}: it "
                f"{timing.pace.sentence}.{alone * (best.alone > 1)}\n"
                f"{timing.bottleneck and timing.bottleneck.sentence}"
            )
        other = CODE_NAMES[timing.other_code.code]
        return (
            f"The smallest board that {goal} is {size}.\n"
            f"In a run of {timing.probes:,} probes, a quarter of them strangers, it "
            f"{timing.pace.sentence}.\n"
            f"In {other}, this board {'passes too' if self.passes_in_other_code else 'fails'}. It "
            f"{timing.other_pace.sentence}."
        )

    @property
    def brief(self) -> str:
        """The verdict in one line."""
        lines, timing = self.verdict.splitlines(), self.smallest and self.smallest.timing
        if not timing:
            return " ".join(lines[:2])
        outcome = "passes too" if self.passes_in_other_code else "fails"
        return f"{lines[0]} In {CODE_NAMES[timing.other_code.code]} it {outcome}."

    def save(self, path: str | Path) -> None:
        """Write the smallest board as a topology file."""
        if not self.smallest:
            raise UsageError(f"there is no board to write to {path}")
        method = f"For the method {self.settings['method']}:"
        lines = [
            _HEADING,
            *(f"# {printable(line)}" for line in [method, *self.verdict.splitlines()]),
        ]
        board = replace(self.smallest.board, name=printable(Path(path).stem))
        write_text(path, "\n".join([*lines, "", board_text(board)]))

    def tables(self) -> list[Table]:
        rows = []
        for trial in self.trials:
            pace, record = trial.pace, trial.to_json()
            figures = ["–", "–", "–", "no", "does not fit"]
            if pace:
                figures = [
                    f"{record['probes']:,}",
                    f"{pace.load:.0%}" if self.rate else "–",
                    duration(pace.latency_seconds["max"]),
                    yes_or_no(trial.passes),
                    record["bottleneck"],
                ]
            rows.append([trial.label, f"{len(trial.board):,}", *figures])
        columns = ["board", "nodes", "probes", "load", "longest latency", "passes", "bottleneck"]
        note = f"{_LOAD}\n{self.verdict}" if self.rate else self.verdict
        return [Table(f"Boards tried for {self.settings['method']}", columns, rows, note)]

    def to_json(self) -> dict[str, Any]:
        found = self.smallest
        return {
            "version": __version__,
            "settings": dict(self.settings),
            "skipped": skipped_json(self.skipped),
            "rate": self.rate,
            "deadline_seconds": self.deadline,
            "smallest": found and found.board.name,
            "nodes": found and len(found.board),
            "stream": found and found.pace and found.pace.to_json(),
            "passes_in_other_code": self.passes_in_other_code,
            "verdict": self.verdict,
            "boards": [trial.to_json() for trial in self.trials],
        }

    def records(self) -> list[dict[str, Any]]:
        """A row of a spreadsheet for each board."""
        rows = [trial.to_json() for trial in self.trials]
        for row in rows:
            stream = row.pop("stream") or {"latency_seconds": {}}
            row |= {
                "load": stream.get("load"),
                "longest_seconds": stream["latency_seconds"].get("max"),
            }
        return rows
