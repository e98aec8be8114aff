"""Every score of an evaluation, as CSV."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
import numpy as np

from c40face.tables import csv_text

_END = "\r\n"  # of a row


def score_lines(evaluations: Mapping[str, Any]) -> Iterator[str]:
    """A row for each probe, and a column for each person of the gallery that `evaluations` share.

    Evaluations that have names get a column `method`. A score that was not computed is empty.
    """
    name, first = next(iter(evaluations.items()))
    yield csv_text([["probe", "person", "group", *(["method"] if name else []), *first.people]])
    for name, evaluation in evaluations.items():
        for probe, scores in zip(evaluation.probes, evaluation.scores, strict=True):
            labels = csv_text([[probe.name, probe.person, probe.group, *([name] if name else [])]])
            yield f"{labels.removesuffix(_END)},{_cells(scores)}{_END}"


def _cells(scores: np.ndarray) -> str:
    """float32 `scores`, with as few digits as give each back. The csv module is far slower."""
    exact = scores.astype(np.float64)
    size = np.floor(np.log10(np.where(np.isfinite(exact) & (exact != 0), abs(exact), 1)))
    shortest, nine_digits = exact, 10 ** (8 - size)
    for scale in (nine_digits, nine_digits / 10, nine_digits / 100):
        rounded = np.rint(exact * scale) / scale
        shortest = np.where(rounded.astype(np.float32) == scores, rounded, shortest)
    return msgspec.json.encode(shortest.tolist())[1:-1].replace(b"null", b"").decode()
