"""The results of the experiments, and the rules by which a claim is said to hold."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from c40face.pipeline.evaluation.metrics import Rate
from c40face.pipeline.papers.verdicts import Verdict, claims_table, is_gain
from c40face.pipeline.recogniser.results import Skipped, skipped_json, skipped_tables
from c40face.tables import Table, Tabular, duration
from c40face.topology.timing import Timing

NEARLY_ALL = 0.9
NEAR_PIXELS, NEAR_SHARE = 4, 0.1  # how far a component may move and still count as in place
_TERMS = (
    "Percentages are rank-1 rates, unless it says otherwise.\nA network turns a face into a "
    "pattern vector, one component after another; level 1 is its first clustering."
)


@dataclass(frozen=True, eq=False)
class Attempt:
    """One way to recognise: whether each probe was `right`, and the mean `numbers` of a face."""

    right: np.ndarray
    numbers: float


@dataclass(frozen=True, eq=False, repr=False)
class Claims(Tabular):
    """What `experiments` found. `truth` numbers each probe's person.

    `early` recognises by the first K components, and `changed` after each change to the probes.
    `in_place` says, for each change, usable probe and network, whether the first component stayed.
    `baselines` reduce each segment alone, and `with_late` adds the later half of the components.
    """

    transform: str
    models: int
    truth: np.ndarray
    groups: list[str | None]
    left_out: list[str]
    skipped: list[Skipped]
    pixels: Attempt
    first_level: Attempt
    whole: Attempt
    early: dict[int, Attempt]
    first_quarter: Attempt
    last_quarter: Attempt
    baselines: dict[str, Attempt]
    with_late: dict[str, Attempt]
    changed: dict[str, Attempt]
    in_place: dict[str, np.ndarray]
    timing: Timing | None = None

    def rate(self, outcomes: np.ndarray, group: str | None = None) -> Rate:
        """The share of true `outcomes`, one or a row for each probe, in all or in one group."""
        chosen = np.array([group in (None, own) for own in self.groups[: len(outcomes)]])
        people = np.unique(self.truth[: len(outcomes)][chosen], return_inverse=True)[1]
        return Rate.of(outcomes[chosen].ravel(), people.repeat(outcomes[0].size))

    def beats(self, a: Attempt, b: Attempt) -> bool:
        return is_gain(self.truth, a.right.astype(int) - b.right)

    @property
    def forms(self) -> dict[str, Attempt]:
        return {"pixels": self.pixels, "level 1 alone": self.first_level, "patterns": self.whole}

    @property
    def rivals(self) -> dict[str, Attempt]:
        """Each baseline, alone and with the late components; then the pattern vectors."""
        rivals: dict[str, Attempt] = {}
        for name, alone in self.baselines.items():
            rivals |= {name: alone, f"{name} + late components": self.with_late[name]}
        return rivals | {"patterns": self.whole}

    @property
    def findings(self) -> list[Verdict]:
        whole, pixels, first = self.whole, self.pixels, self.first_level
        worst = min(self.changed, key=lambda name: self.changed[name].right.mean())
        shakiest = min(self.changed, key=lambda name: self.in_place[name].mean())
        return [
            Verdict(
                "compact, and no less accurate than pixels",
                whole.numbers < pixels.numbers and not self.beats(pixels, whole),
                f"{whole.numbers:,.0f} numbers for {pixels.numbers:,}; {_against(whole, pixels)}",
            ),
            Verdict(
                "the hierarchy is more accurate than level 1",
                self.beats(whole, first),
                f"{whole.numbers:,.0f} numbers for {first.numbers:,.0f}; {_against(whole, first)}",
            ),
            Verdict(
                "the first components say the most",
                self.beats(self.first_quarter, self.last_quarter),
                f"first and last quarter: {_against(self.first_quarter, self.last_quarter)}",
            ),
            *(
                Verdict(
                    f"late components find what is missed by {name}",
                    self.beats(self.with_late[name], alone),
                    f"with them and without: {_against(self.with_late[name], alone)}",
                )
                for name, alone in self.baselines.items()
            ),
            Verdict(
                "recognition survives small changes",
                not any(self.beats(whole, attempt) for attempt in self.changed.values()),
                f"{worst}: {_against(self.changed[worst], whole)}",
            ),
            Verdict(
                "small changes spare the first component",
                bool(self.in_place[shakiest].mean() >= NEARLY_ALL),
                f"{shakiest}: {self.in_place[shakiest].mean():.1%} stay in place",
            ),
        ]

    def ready(self, components: int | None = None) -> float | None:
        """Emulated seconds until the first probe, run alone, has this many components, or all."""
        marks = self.timing.marks if self.timing else {}
        return max((s for k, s in marks.items() if k <= (components or k)), default=None)

    def tables(self) -> list[Table]:
        tables = [
            claims_table(self.findings, _TERMS),
            self._compact(),
            self._groups(),
            self._early(),
            self._late(),
            self._tolerant(),
            *skipped_tables("Skipped, and counted as misses", self.skipped),
        ]
        return [table for table in tables if table.rows]

    def to_json(self) -> dict[str, Any]:
        def attempt(one: Attempt) -> dict[str, Any]:
            groups = {name: self.rate(one.right, name).to_json() for name in self._group_names}
            return {"numbers": one.numbers, "rank1": self._json(one.right), "groups": groups}

        return {
            "method": "multistage",
            "transform": self.transform,
            "models": self.models,
            "probes": len(self.truth),
            "left_out": self.left_out,
            "skipped": skipped_json(self.skipped),
            "findings": [asdict(finding) for finding in self.findings],
            "compact": {name: attempt(one) for name, one in self.forms.items()},
            "early": [
                {"components": k, "ready_seconds": self.ready(k), **attempt(one)}
                for k, one in self.early.items()
            ],
            "first_quarter": attempt(self.first_quarter),
            "last_quarter": attempt(self.last_quarter),
            "baselines": {name: attempt(one) for name, one in self.baselines.items()},
            "with_late": {name: attempt(one) for name, one in self.with_late.items()},
            "changed": {name: attempt(one) for name, one in self.changed.items()},
            "in_place": {name: self._json(stayed) for name, stayed in self.in_place.items()},
        }

    @property
    def _group_names(self) -> list[str]:
        return [name for name in dict.fromkeys(self.groups) if name is not None]

    def _json(self, outcomes: np.ndarray) -> dict[str, Any]:
        return self.rate(outcomes).to_json()

    def _cells(self, outcomes: np.ndarray, group: str | None = None) -> list[str]:
        return self.rate(outcomes, group).cells()[:2]

    def _sizes(self, forms: dict[str, Attempt]) -> tuple[list[str], list[list[str]]]:
        rows = [[name, f"{t.numbers:,.0f}", *self._cells(t.right)] for name, t in forms.items()]
        return ["a face is kept as", "numbers", "rank-1", "95% interval"], rows

    def _compact(self) -> Table:
        left_out = f"{len(self.left_out):,} probes were left out: in the gallery, or of strangers."
        return Table(
            f"Are pattern vectors compact? {len(self.truth):,} probes against {self.models:,} "
            f"models, by {self.transform}",
            *self._sizes(self.forms),
            left_out if self.left_out else "",
        )

    def _groups(self) -> Table:
        rows = [
            [
                name,
                str(self.groups.count(name)),
                *(self._cells(attempt.right, name)[0] for attempt in self.forms.values()),
                self._cells(self.whole.right, name)[1],
            ]
            for name in self._group_names
        ]
        return Table("Rank-1 by group", ["group", "probes", *self.forms, "95% interval"], rows)

    def _early(self) -> Table:
        parts = [(f"first {k}", attempt, self.ready(k)) for k, attempt in self.early.items()]
        parts += [("all", self.whole, self.ready())]
        parts += [("first quarter", self.first_quarter, 0), ("last quarter", self.last_quarter, 0)]
        return Table(
            "Do the first components give an early answer?",
            ["components", "rank-1", "95% interval", "ready after"],
            [[name, *self._cells(t.right), duration(s) if s else "–"] for name, t, s in parts],
            "The times are emulated, for the first probe alone on the board.",
        )

    def _late(self) -> Table:
        return Table(
            "Do late components find what simpler ways miss?",
            *self._sizes(self.rivals),
            "Winner takes all keeps each segment's strongest component of level 1, and local "
            "statistics their mean.\nLate components are the second half of each pattern vector. "
            "They are added at the best of three weights.",
        )

    def _tolerant(self) -> Table:
        rows = [["none", *self._cells(self.whole.right), "–", "–"]]
        for name, stayed in self.in_place.items():
            rank1 = self._cells(self.changed[name].right) if name in self.changed else ["–", "–"]
            rows.append([name, *rank1, *self._cells(stayed)])
        return Table(
            "Does recognition survive small changes?",
            [
                "change to the probe",
                "rank-1",
                "95% interval",
                "first component in place",
                "95% interval",
            ],
            rows,
            f"A network's first component is in place if it moves at most {NEAR_PIXELS} pixels or, "
            f"if it has no position, changes at most {NEAR_SHARE:.0%}.\n"
            '"Another picture" is the first model of the same person.',
        )


def _against(a: Attempt, b: Attempt) -> str:
    return f"{a.right.mean():.1%} against {b.right.mean():.1%}"
