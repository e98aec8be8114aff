"""The results of the Wiskott paper's experiments, beside the paper's own."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from c40face.pipeline.dynamic_links.film import Film
from c40face.pipeline.evaluation.metrics import Rate
from c40face.pipeline.papers.verdicts import Verdict, claims_table
from c40face.pipeline.papers.wiskott.claims import SLIGHT
from c40face.pipeline.papers.wiskott.conditions import CLUTTER, CONDITIONS
from c40face.pipeline.papers.wiskott.shortlists import FIRST_PASSES, Costs
from c40face.pipeline.papers.wiskott.variants import ELASTIC, LINKS, PATCH_NAMES
from c40face.pipeline.recogniser.results import Example, Outcome, skipped_json, skipped_tables
from c40face.pipeline.sources.reading import Skipped
from c40face.tables import Table

# A row of a table, by its name: a rate or an error for each patch size, or a single one.
Rates = Mapping[str, Sequence[Rate]]
Errors = Mapping[str, Sequence[float]]

# Rank-1 % on the Bochum database, of 108 people: at 22° for Tables 1 to 3, and Table 4 whole.
PAPER = {
    "average": (72, 70, 70, 57, 40, 26, 2),
    "amplitude/amplitude": (72, 75, 76, 70, 66, 66, 33),
    "amplitude/phase": (36, 62, 69, 70, 69, 63, 62),
    "phase/amplitude": (60, 74, 79, 78, 81, 77, 66),
    "phase/phase": (56, 69, 82, 79, 78, 74, 63),
    "bunch graph": (59, 68, 69, 64, 55, 54, 34),
    "arbitrary model": (34, 44, 42, 36, 35, 28, 12),
}
PAPER_TABLE_4 = {
    "11°": (97, 94, 85, 94, 92, 94, 94, 93, 91),
    "22°": (85, 88, 60, 74, 79, 78, 81, 77, 66),
    "expression": (92, 91, 86, 91, 92, 92, 89, 88, 88),
}
PAPER_LINKS = {"11°": 92, "22°": 66, "expression": 85}  # by activity, on 111 people
# Each table's title, and its rows' labels and names.
_TABLES = {
    "Table 1, a patch's average or its maximum": {
        "average": "average",
        "maximum": "amplitude/amplitude",
    },
    "Table 2, what matches/what scores": {
        name: name
        for name in ("amplitude/amplitude", "amplitude/phase", "phase/amplitude", "phase/phase")
    },
    "Table 3, the graph that is matched": {
        "individual models": "phase/amplitude",
        "bunch graph": "bunch graph",
        "arbitrary model": "arbitrary model",
    },
}
_TERMS = (
    f"One way is as good as another if it loses at most {100 * SLIGHT:.0f} points. Percentages are "
    "rank-1 rates.",
    "Each jet of a model seeks its match in a patch of P × P places of the probe: at P = 1 the "
    "grid is rigid, and at P = all it is free.",
)
_PATCHES = [f"P = {name}" for name in PATCH_NAMES]


@dataclass(frozen=True, eq=False, repr=False)
class Findings(Outcome):
    """Rank-1 `rates` by group of probes, and the same under other `conditions`.

    `findings` say which claims hold, `shortlists` what each costs, and `errors` how far off the
    matches are. `models` and `nets` are the faces of the paper's Figures 1 and 2, and `film` shows
    dynamic links on the first. `notes` say how the grids were aligned and what the arbitrary model
    was.
    """

    rates: Mapping[str, Rates]
    conditions: Mapping[str, Mapping[str, Rates]]
    shortlists: Costs
    findings: Sequence[Verdict]
    errors: Mapping[str, Errors]
    models: Sequence[Example]
    nets: Sequence[Example]
    film: Film
    notes: Sequence[str]
    left_out: Sequence[str]
    skipped: Sequence[Skipped]

    @property
    def clutter(self) -> Mapping[str, Rates]:
        return self.conditions.get(CLUTTER, {})

    def tables(self) -> list[Table]:
        tables = [claims_table(self.findings, *_TERMS)]
        tables += [
            _table(f"{title}: {group}", rows, rates)
            for group, rates in self.rates.items()
            for title, rows in _TABLES.items()
        ]
        paper = [
            [f"the paper, {pose}", *map(str, (elastic, bunch, "–", PAPER_LINKS[pose], *patches))]
            for pose, (elastic, bunch, *patches) in PAPER_TABLE_4.items()
        ]
        tables.append(_table_4("Table 4, against the elastic systems", self.rates, paper))
        for name, rates in self.conditions.items():
            tables.append(_table_4(f"Table 4 again: {name}", rates, [], CONDITIONS[name]))
        tables.append(_shortlist_table(self.rates, self.shortlists))
        if self.errors:
            tables.append(_error_table(self.errors))
        about = Table("About these figures", ["note"], [[note] for note in self.notes])
        return [*tables, about, *skipped_tables("Not scored, and counted as misses", self.skipped)]

    def to_json(self) -> dict[str, Any]:
        def plain(groups: Mapping[str, Rates]) -> dict[str, Any]:
            return {
                group: {name: [rate.to_json() for rate in row] for name, row in rates.items()}
                for group, rates in groups.items()
            }

        return {
            "patches": PATCH_NAMES,
            "groups": plain(self.rates),
            "clutter": plain(self.clutter),
            "conditions": {name: plain(rates) for name, rates in self.conditions.items()},
            "shortlists": self.shortlists._asdict(),
            "findings": [asdict(finding) for finding in self.findings],
            "correspondence_errors": self.errors,
            "paper": {"turned_22": PAPER, "table_4": PAPER_TABLE_4, "dynamic_links": PAPER_LINKS},
            "notes": self.notes,
            "left_out": self.left_out,
            "skipped": skipped_json(self.skipped),
        } | self.common_json()


def _cells(rates: Sequence[Rate]) -> list[str]:
    return [
        f"{100 * r.value:.0f} ({100 * r.low:.0f}–{100 * r.high:.0f})" if r.trials else "–"
        for r in rates
    ]


def _table(title: str, rows: Mapping[str, str], rates: Rates) -> Table:
    ours = [[label, *_cells(rates[name])] for label, name in rows.items()]
    paper = [[f"the paper, 22°: {label}", *map(str, PAPER[name])] for label, name in rows.items()]
    probes = rates["average"][0].trials
    return Table(
        f"{title}, {probes:,} probes", ["rank-1 % (95% interval)", *_PATCHES], ours + paper
    )


def _table_4(
    title: str, groups: Mapping[str, Rates], paper: list[list[str]], note: str = ""
) -> Table:
    rows, systems = [], [name for name in ELASTIC + LINKS if name in next(iter(groups.values()))]
    for group, rates in groups.items():
        rows.append(
            [group, *(c for name in (*systems, "phase/amplitude") for c in _cells(rates[name]))]
        )
        rows.append([f"{group}, 25 jets", *["–"] * len(systems), *_cells(rates["sparse"])])
    return Table(title, ["rank-1 % (95% interval)", *systems, *_PATCHES], rows + paper, note)


def _shortlist_table(groups: Mapping[str, Rates], costs: Costs) -> Table:
    rows = []
    for name in FIRST_PASSES:
        for i, (length, cycles) in enumerate(zip(costs.lengths, costs.cycles[name], strict=True)):
            found = _cells([rates[name][i] for rates in groups.values()])
            rows.append([name, f"{length:,}", f"{cycles / 1e6:,.1f}", *found])
    found = _cells([rates["phase/amplitude"][2] for rates in groups.values()])
    rows.append(["none", "all", f"{costs.full / 1e6:,.1f}", *found])
    return Table(
        "Recognising first and refining after",
        ["first pass", "shortlist", "million cycles", *groups],
        rows,
        "A first pass by amplitudes makes a shortlist of models, which are matched with phase at "
        "P = 3.\nThe cycles are those of matching one probe, and the rates are rank-1 %.",
    )


def _error_table(errors: Mapping[str, Errors]) -> Table:
    rows = []
    for case, found in errors.items():
        systems = [f"{found[name][0]:.1f}" for name in ELASTIC]
        for name in (name for name in found if name not in ELASTIC):
            rows.append([f"{case}: {name}", *systems, *(f"{error:.1f}" for error in found[name])])
            systems = ["–", "–"]
    title = "How far the matched points are from the true ones"
    note = "A patch's places are 8 pixels apart, so even the best choices are about 3 pixels off."
    return Table(title, ["mean error, in pixels", *ELASTIC, *_PATCHES], rows, note)
