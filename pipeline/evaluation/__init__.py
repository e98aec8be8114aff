"""What scores say about a recogniser, in the figures that the field reports."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from c40face.errors import InputError, UsageError
from c40face.pipeline.evaluation.metrics import Rate, TradeOff, ranks_of
from c40face.pipeline.evaluation.scores import score_lines
from c40face.pipeline.sources import Entry, require_people
from c40face.spelling import counted
from c40face.tables import Table, Tabular

MAX_RANK = 100
MAX_CONFUSIONS = 10

_NO_IMAGE = np.empty((0, 0), np.uint8)
_SHOWN_RANKS = (1, 2, 5, 10)
_SHOWN_CONFUSIONS = 5
_RATE_COLUMNS = ("rate", "95% interval", "probes")
_ACCEPTS = (
    "A score that reaches a threshold is a true accept for the probe's own person, and a false one "
    "for anyone else.\nAt the equal error rate, false accepts and false rejects are equally likely."
)
_OUTCOMES = {
    "identified": "enrolled, and named rightly",
    "misidentified": "enrolled, but named wrongly",
    "rejected": "enrolled, but called unknown",
    "strangers_accepted": "not enrolled, but named",
}


class Confusion(NamedTuple):
    """A wrong answer: places in `probes` and in `people`. `truth` is -1 for a stranger."""

    probe: int
    taken_for: int
    truth: int
    score: float


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Tabular):
    """Probes of known people, scored against a gallery. Make one with `Evaluation.of`."""

    scores: np.ndarray  # float32 (probes, people)
    people: Sequence[str]
    probes: Sequence[Entry]
    threshold: float | None
    named: np.ndarray | None  # whether `identify` would name each probe's best match
    left_out: Sequence[str]
    ranks_known: int | None
    truth: np.ndarray  # each probe's place in `people`, or -1 for a stranger
    clusters: np.ndarray  # each probe's person, numbered with the strangers

    @classmethod
    def of(
        cls,
        scores: np.ndarray,
        people: Sequence[str],
        probes: Sequence[Entry | str],
        *,
        threshold: float | None = None,
        named: np.ndarray | None = None,
        left_out: Sequence[str] = (),
        ranks_known: int | None = None,
    ) -> "Evaluation":
        """Evaluate `scores`, (probes, people), with `people` in order of enrolment.

        Each of `probes` is an `Entry`, or just the name of the person that it shows.

        A best match is `named` if it reaches the `threshold`, or else where the caller says so.
        `left_out` names the probes that were not scored because their pixels are in the gallery.
        With `ranks_known`, only that many of a row's best scores are real, and the figures that
        need the others are left out. A row of -inf is a probe that got no answer: a miss.
        """
        people = [str(person) for person in people]
        entries = [
            probe if isinstance(probe, Entry) else Entry(_NO_IMAGE, f"probe {row}", str(probe))
            for row, probe in enumerate(probes)
        ]
        if not entries:
            cause = f"all {len(left_out):,} are also in the gallery" if left_out else "none given"
            raise InputError(f"there are no probes to evaluate: {cause}")
        scores = np.asarray(scores, np.float32)
        if scores.shape != (len(entries), len(people)) or not scores.max() < np.inf:
            raise UsageError("an evaluation needs a finite score for each probe and each person")
        names = require_people(entries)
        places = {person: place for place, person in enumerate(people)}
        numbers = {person: number for number, person in enumerate(dict.fromkeys(names))}
        truth = np.array([places.get(name, -1) for name in names])
        clusters = np.array([numbers[name] for name in names])
        if ranks_known is not None and ranks_known >= len(people):
            ranks_known = None
        if threshold is not None:
            best = scores.max(axis=1)
            named = (best.astype(float) >= threshold) & (best > -np.inf)
        left_out = list(left_out)
        return cls(
            scores, people, entries, threshold, named, left_out, ranks_known, truth, clusters
        )

    @property
    def rank1(self) -> float:
        """The share of enrolled people's probes whose best match is right; NaN with none."""
        return self.rank_curve[0].value

    @cached_property
    def enrolled(self) -> np.ndarray:
        """Whether each probe's person is in the gallery."""
        return self.truth >= 0

    @cached_property
    def genuine(self) -> np.ndarray:
        """Each probe's score for its own person; -inf for a stranger."""
        own = self.scores[np.arange(len(self.probes)), self.truth]
        return np.where(self.enrolled, own, np.float32(-np.inf))

    @cached_property
    def ranks(self) -> np.ndarray:
        """The place of each probe's own person among its matches; past the last if it has none."""
        ranks = ranks_of(self.scores, self.truth)
        return np.where(self.genuine > -np.inf, ranks, len(self.people) + 1)

    @cached_property
    def rank_curve(self) -> list[Rate]:
        """The share of enrolled people's probes with the right person among the best 1, 2..."""
        last = min(self.ranks_known or len(self.people), MAX_RANK)
        return [self.rate(self.ranks <= rank, self.enrolled) for rank in range(1, last + 1)]

    @cached_property
    def groups(self) -> dict[str, Rate]:
        """Rank-1 in each group of probes, in order of appearance."""
        enrolled: dict[str, list[int]] = {}
        for row, probe in enumerate(self.probes):
            if probe.group is not None:
                enrolled.setdefault(probe.group, []).extend([row] if self.enrolled[row] else [])
        right = self.ranks == 1
        return {group: self.rate(right, np.array(rows, int)) for group, rows in enrolled.items()}

    @cached_property
    def verification(self) -> TradeOff | None:
        """Each probe against each person as a claim of identity, if all those scores are known."""
        if self.ranks_known is not None or not 0 < self.enrolled.sum() < self.scores.size:
            return None
        return TradeOff(self.scores, self.enrolled, self.genuine, self.clusters)

    @cached_property
    def open_set(self) -> TradeOff | None:
        """Enrolled people named rightly against strangers named at all, if there are both."""
        if self.enrolled.all() or not self.enrolled.any():
            return None
        best = np.where(self.enrolled & (self.ranks > 1), np.float32(-np.inf), self._best)
        return TradeOff(best[:, None], self.enrolled, best, self.clusters)

    @cached_property
    def at_threshold(self) -> dict[str, Rate]:
        """What `identify` would have said of the probes."""
        if self.named is None:
            return {}
        named, right = self.named, self.ranks == 1
        rates = [self.rate(o, self.enrolled) for o in (named & right, named & ~right, ~named)]
        rates.append(self.rate(named, ~self.enrolled))
        return {key: rate for key, rate in zip(_OUTCOMES, rates, strict=True) if rate.trials}

    @cached_property
    def confusions(self) -> list[Confusion]:
        """The wrong best matches with the highest scores. A stranger called unknown is not one."""
        answered = self.enrolled if self.named is None else self.enrolled | self.named
        wrong = np.flatnonzero((self.ranks > 1) & answered & (self._best > -np.inf))
        worst = wrong[np.argsort(-self._best[wrong], kind="stable")[:MAX_CONFUSIONS]].tolist()
        return [
            Confusion(i, int(self.scores[i].argmax()), int(self.truth[i]), float(self._best[i]))
            for i in worst
        ]

    @property
    def verdict(self) -> str:
        """The main rate in a sentence."""
        rate, people = self.rank_curve[0], f"{len(self.people):,} enrolled"
        if not rate.trials:
            return f"No probe shows any of the {people}, so there is no rank-1 rate."
        return (
            f"The best match among {people} is right for {rate.value:.1%} of "
            f"{counted(rate.trials, 'probe')} (95% interval: {rate.low:.1%} to {rate.high:.1%})."
        )

    def rate(self, outcomes: np.ndarray, among: np.ndarray) -> Rate:
        """The share of true `outcomes`, one for each probe, `among` some of the probes."""
        return Rate.of(outcomes[among], self.clusters[among])

    def tables(self) -> list[Table]:
        tables = [self._identification_table(), self._threshold_table(), self._confusion_table()]
        return [table for table in tables if table.rows]

    def to_json(self) -> dict[str, Any]:
        def rank1(rate: Rate) -> dict[str, Any]:
            value, interval, trials = rate.to_json().values()
            return {"rank1": value, "rank1_interval": interval, "enrolled_probes": trials}

        def points(curve: TradeOff, key: str) -> list[dict[str, Any]]:
            return [{key: limit} | rate.to_json() for limit, rate in curve.true_accepts().items()]

        sizes = Counter(probe.group for probe in self.probes)
        result = {
            "probes": len(self.probes),
            **rank1(self.rank_curve[0]),
            "groups": {g: {"probes": sizes[g], **rank1(rate)} for g, rate in self.groups.items()},
            "people": len(self.people),
            "strangers": int((~self.enrolled).sum()),
            "left_out": len(self.left_out),
            "left_out_probes": list(self.left_out),
            "rank_curve": [{"rank": k} | r.to_json() for k, r in enumerate(self.rank_curve, 1)],
            "threshold": self.threshold if np.isfinite(self.threshold or 0) else None,
            "at_threshold": {key: rate.to_json() for key, rate in self.at_threshold.items()},
            "confusions": [self._describe(confusion) for confusion in self.confusions],
        }
        if self.verification:
            result["equal_error_rate"] = self.verification.equal_error().to_json()
            result["true_accepts"] = points(self.verification, "false_accept_rate")
        if self.open_set:
            result["open_set"] = points(self.open_set, "strangers_accepted")
        return result

    def scores_csv(self) -> str:
        """A row for each probe and a column for each person. A score not computed is empty."""
        return "".join(score_lines({"": self}))

    def __repr__(self) -> str:
        return f"<Evaluation: rank-1 {self.rank1:.1%}, {len(self.probes):,} probes>"

    @cached_property
    def _best(self) -> np.ndarray:
        return self.scores.max(axis=1)

    def _describe(self, confusion: Confusion) -> dict[str, Any]:
        probe, rank = self.probes[confusion.probe], int(self.ranks[confusion.probe])
        return {
            "probe": probe.name,
            "person": probe.person,
            "taken_for": self.people[confusion.taken_for],
            "score": confusion.score,
            "rank": rank if rank <= (self.ranks_known or len(self.people)) else None,
        }

    def _identification_table(self) -> Table:
        curve = self.rank_curve
        shown = [k for k in _SHOWN_RANKS[1:] if k <= len(curve) and k < len(self.people)]
        rates = [("rank-1", curve[0])]
        rates += [(f"  {group}", rate) for group, rate in self.groups.items()]
        rates += [(f"rank-{k}", curve[k - 1]) for k in shown]
        notes = ["Rank-k: how often the right person is among the best k matches."]
        if strangers := [p.person for p, t in zip(self.probes, self.truth, strict=True) if t < 0]:
            notes.append(
                f"Not counted here: {counted(len(strangers), 'probe')} of people who are not"
                f" enrolled, such as {strangers[0]!r}."
            )
        if self.left_out:
            notes.append(
                f"Left out: {counted(len(self.left_out), 'probe')} whose pixels are in the gallery,"
                f" such as {self.left_out[0]}."
            )
        rows = [[label, *rate.cells()] for label, rate in rates]
        title = f"Recognition among {len(self.people):,} enrolled"
        return Table(title, ["", *_RATE_COLUMNS], rows, "\n".join(notes))

    def _threshold_table(self) -> Table:
        at = "" if self.threshold is None else f"at {self.threshold:.4g}: "
        rates = [(at + _OUTCOMES[key], rate) for key, rate in self.at_threshold.items()]
        if self.open_set:
            for limit, rate in self.open_set.true_accepts().items():
                rates.append((f"named rightly when {100 * limit:g}% of strangers are named", rate))
        if self.verification:
            rates.append(("equal error rate", self.verification.equal_error()))
            for limit, rate in self.verification.true_accepts().items():
                rates.append((f"true accepts at {100 * limit:g}% false accepts", rate))
        rows = [[label, *rate.cells()] for label, rate in rates]
        note = _ACCEPTS if self.verification else ""
        return Table("Accepting and rejecting", ["", *_RATE_COLUMNS], rows, note)

    def _confusion_table(self) -> Table:
        rows = [
            [c["probe"], c["person"], c["taken_for"], f"{c['score']:.4f}", str(c["rank"] or "–")]
            for c in map(self._describe, self.confusions[:_SHOWN_CONFUSIONS])
        ]
        columns = ["probe", "shows", "taken for", "score", "rank of the right person"]
        return Table("Wrong answers with the highest scores", columns, rows)
