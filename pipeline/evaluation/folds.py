"""Cross-validation: each fold in turn is the probes, and all other images are the gallery."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from c40face.errors import InputError, UsageError
from c40face.pipeline.evaluation.metrics import Rate
from c40face.pipeline.evaluation.workload import SharedBoard, remember_features
from c40face.pipeline.gallery import Gallery
from c40face.pipeline.recogniser import models
from c40face.pipeline.recogniser.results import Evaluated
from c40face.pipeline.sources import Entry, Images, labelled, require_people
from c40face.tables import Table


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidated(Evaluated):
    """The probes of all folds together. `folds` has the rank-1 rate of each."""

    folds: Sequence[Rate] = ()

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"folds": [rate.to_json() for rate in self.folds]}

    def tables(self) -> list[Table]:
        rows = [[str(number), *rate.cells()] for number, rate in enumerate(self.folds, 1)]
        first, *rest = super().tables()
        return [first, Table("Folds", ["fold", "rank-1", "95% interval", "probes"], rows), *rest]


def dealt(entries: Sequence[Entry], count: int) -> list[list[Entry]]:
    """Each person's images go to the folds in turn. A person's only image goes to none."""
    if count < 2:
        raise UsageError(f"cross-validation needs at least 2 folds, not {count}")
    people: dict[str | None, list[Entry]] = {}
    for entry in entries:
        people.setdefault(entry.person, []).append(entry)
    probes = [entry for theirs in people.values() if len(theirs) > 1 for entry in theirs]
    if len(probes) < count:
        raise InputError(
            f"{count:,} folds need as many images of people who have more than one, and there are"
            f" {len(probes):,}. A folder needs a sub-folder for each person"
        )
    return [probes[fold::count] for fold in range(count)]


def cross_validated(
    images: Images, count: int, top: int | None, threshold: float | None, **settings: Any
) -> tuple[Evaluated, Gallery]:
    """The result, and a gallery of all the images. The folds take turns on one board."""
    if settings.pop("rate", None) is not None:
        raise UsageError("each fold loads another gallery, so a `rate` of probes does not apply")
    entries = labelled(images)
    folds = dealt(entries, count)
    board = SharedBoard(**settings)
    everyone, enrolled = _enrolled(board, entries)
    results = []
    for fold in folds:
        probes = set(fold)
        gallery = everyone.only(np.array([entry not in probes for entry in enrolled]))
        recogniser = board.load(gallery, board.progress)
        results.append(recogniser.evaluate(fold, top=top, threshold=threshold))
    whole = _joined(results, models.numbered(require_people(entries))[0], top, threshold)
    return replace(whole, timing=recogniser.timing()), everyone


def _enrolled(board: SharedBoard, entries: list[Entry]) -> tuple[Gallery, list[Entry]]:
    """The usable images as a gallery, and their entries. Each is framed and described only once."""
    driver = board.driver
    gallery, refused = models.in_memory(
        driver, entries, board.framing, board.progress, lenient=True
    )
    if driver.method.cache_key and not driver.method.learns:
        driver.place(driver.method, np.empty(0, np.int64))
        remember_features(gallery, driver)
    unusable = {entry for entry, _ in refused}
    return gallery, [entry for entry in entries if entry not in unusable]


def _joined(
    results: list[Evaluated], people: list[str], top: int | None, threshold: float | None
) -> CrossValidated:
    """One evaluation of all the folds' probes. Whoever has no model in a fold is missed in it."""
    probes = [probe for result in results for probe in result.probes]
    fold = np.arange(len(results)).repeat([len(result.probes) for result in results])
    scores = np.full((len(probes), len(people)), -np.inf, np.float32)
    column = {person: number for number, person in enumerate(people)}
    for number, result in enumerate(results):
        scores[np.ix_(fold == number, [column[person] for person in result.people])] = result.scores
    whole: Any = CrossValidated.of(
        scores,
        people,
        probes,
        threshold=threshold,
        named=np.concatenate([np.asarray(result.named) for result in results]),
        left_out=[name for result in results for name in result.left_out],
        ranks_known=top,
    )
    return replace(
        whole,
        folds=[whole.rate(whole.ranks == 1, fold == number) for number in range(len(results))],
        skipped=[image for result in results for image in result.skipped],
        settings=results[-1].settings,
    )
