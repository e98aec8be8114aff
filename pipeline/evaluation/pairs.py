"""Verification on a list of pairs, by the protocol of Labeled Faces in the Wild."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from c40face.errors import InputError
from c40face.pipeline.evaluation.metrics import Rate
from c40face.pipeline.evaluation.workload import SharedBoard
from c40face.pipeline.gallery import Gallery, Record
from c40face.pipeline.recogniser.results import Outcome, skipped_json, skipped_tables
from c40face.pipeline.sources.entry import Entry
from c40face.pipeline.sources.pairs import Pair, read_pairs
from c40face.pipeline.sources.reading import Skipped
from c40face.spelling import counted
from c40face.tables import Table, csv_text

FOLDS = 10  # into which a list that has none is dealt


@dataclass(frozen=True, eq=False, repr=False)
class PairsEvaluation(Outcome):
    """Each of the `pairs` has its score, NaN if it was refused, and whether it is `verified`."""

    pairs: Sequence[Pair]
    scores: np.ndarray
    verified: np.ndarray
    skipped: Sequence[Skipped] = ()

    @property
    def accuracy(self) -> float:
        """The share of right answers, with each fold at the best threshold of the other folds."""
        return self.rates["accuracy"].value

    @property
    def default_accuracy(self) -> float:
        """The share of right answers, as `verify` gives them."""
        return self.rates["default_accuracy"].value

    @cached_property
    def rates(self) -> dict[str, Rate]:
        """A pair that is refused is wrong in both accuracies."""
        same, scored = np.array([pair.same for pair in self.pairs]), ~np.isnan(self.scores)
        folds = np.unique([pair.fold for pair in self.pairs], return_inverse=True)[1]
        if not folds.any():  # the list has only one
            folds = np.arange(len(folds)) % FOLDS
        accepted = np.zeros_like(same)
        for fold in range(folds.max() + 1):
            own, others = folds == fold, (folds != fold) & scored
            accepted[own] = self.scores[own] >= best_threshold(self.scores[others], same[others])
        outcomes = {
            "accuracy": (accepted == same) & scored,
            "default_accuracy": (self.verified == same) & scored,
            "true_accepts": self.verified[same],
            "false_accepts": self.verified[~same],
        }
        return {key: Rate.of(found, np.arange(len(found))) for key, found in outcomes.items()}

    @property
    def verdict(self) -> str:
        return (
            f"Of {counted(len(self.pairs), 'pair')}, {self.accuracy:.1%} are right at the best "
            f"threshold, and {self.default_accuracy:.1%} as verify answers."
        )

    def tables(self) -> list[Table]:
        labels = (
            "right, with each fold at the best threshold of the others",
            "right, as verify answers",
            "  pairs of one person that it accepts",
            "  pairs of two people that it accepts",
        )
        rows = [[label, *r.cells()] for label, r in zip(labels, self.rates.values(), strict=True)]
        table = Table("Pairs", ["", "rate", "95% interval", "pairs"], rows)
        return [
            table,
            *skipped_tables("Not usable, so their pairs count as wrong", self.skipped, "image"),
        ]

    def to_json(self) -> dict[str, Any]:
        return {
            "pairs": len(self.pairs),
            "accuracy": self.accuracy,
            "default_accuracy": self.default_accuracy,
            "rates": {key: rate.to_json() for key, rate in self.rates.items()},
            "refused": int(np.isnan(self.scores).sum()),
            "skipped": skipped_json(self.skipped, "image"),
        } | self.common_json()

    def scores_csv(self) -> str:
        """A row for each pair. Its second image is the `person`, and its fold the `group`."""
        rows = [
            [str(p.first), str(p.second), p.fold, int(p.same), None if np.isnan(s) else s, int(v)]
            for p, s, v in zip(self.pairs, self.scores, self.verified, strict=True)
        ]
        return csv_text([["probe", "person", "group", "same", "score", "verified"], *rows])

    def __repr__(self) -> str:
        return f"<PairsEvaluation: accuracy {self.accuracy:.1%}, {len(self.pairs):,} pairs>"


def best_threshold(scores: np.ndarray, same: np.ndarray) -> float:
    """The lowest threshold that gets most pairs right. It lies midway between two scores."""
    levels, level = np.unique(scores.astype(float), return_inverse=True)
    gains = np.bincount(level, np.where(same, -1, 1), len(levels))  # from refusing a level
    edges = np.r_[-np.inf, (levels[1:] + levels[:-1]) / 2, np.inf]
    return float(edges[np.r_[0, gains.cumsum()].argmax()])


def evaluate_pairs(
    path: str | Path, folder: str | Path | None, threshold: float | None, **settings: Any
) -> PairsEvaluation:
    """Verify the first image of each pair against the second, which is a gallery of one."""
    pairs, board = read_pairs(path, folder), SharedBoard(**settings)
    framing, progress = board.framing, board.progress
    scores, verified = np.full(len(pairs), np.nan, np.float32), np.zeros(len(pairs), bool)
    skipped: dict[str, Skipped] = {}
    last = None
    for number, pair in enumerate(pairs):
        progress("Verifying", number, len(pairs))
        (read,) = board.driver.read([Entry(pair.second, str(pair.second))], framing)
        refused = read.skipped
        if not refused:
            claim = Gallery.in_memory(framing, [Record("claim", "", "")], read.frames)
            last = board.load(claim)
            found = last.identify(Entry(pair.first, str(pair.first)), threshold=threshold)
            for answer in found.results:
                scores[number], verified[number] = answer.matches[0].score, answer.known
            refused = list(found.skipped)
        skipped |= {image.probe: image for image in refused}
    progress("Verifying", len(pairs), len(pairs))
    if last is None or np.isnan(scores).all():
        raise InputError(f"no pair of {path} could be used: {next(iter(skipped.values())).reason}")
    settings = last.driver.settings | {"frame": framing}
    images = list(skipped.values())
    return PairsEvaluation(pairs, scores, verified, images, settings=settings, timing=last.timing())
