"""When a paper's claim is said to hold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from c40face.spelling import yes_or_no
from c40face.tables import Table

SIGNIFICANT = 0.05


@dataclass(frozen=True)
class Verdict:
    """A claim, whether it holds on this data, and the figures that say so."""

    claim: str
    holds: bool
    evidence: str


def claims_table(verdicts: Sequence[Verdict], *notes: str) -> Table:
    rule = (
        f"One way beats another if a sign test over people gives p < {SIGNIFICANT}. With few "
        'people, "no" may only mean "not shown".'
    )
    rows = [[v.claim, yes_or_no(v.holds), v.evidence] for v in verdicts]
    columns = ["claim", "holds here", "evidence"]
    return Table("The paper's claims", columns, rows, "\n".join([rule, *notes]))


def is_gain(people: np.ndarray, gains: np.ndarray) -> bool:
    """Whether the probes' `gains` help more `people` than chance would: a two-sided sign test."""
    totals = np.bincount(people, gains).round(6)
    wins, losses = int((totals > 0).sum()), int((totals < 0).sum())
    tail = sum(math.comb(wins + losses, k) for k in range(losses + 1))
    return 2 * tail / 2 ** (wins + losses) < SIGNIFICANT
