"""The systems that the experiments compare, and the count of what each gets right."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from c40face.pipeline.papers.probes import Probes
from c40face.pipeline.papers.wiskott import shortlists
from c40face.pipeline.papers.wiskott.claims import Outcomes
from c40face.pipeline.papers.wiskott.findings import Errors
from c40face.pipeline.papers.wiskott.variants import ELASTIC, GRAPH_NAMES, LINKS, ROWS
from c40face.pipeline.recogniser import Recogniser
from c40face.pipeline.sources.frames import Frames


class Systems:
    """The paper's system in all its variants, and the two elastic ones, on one board in turn.

    The dynamic `links` run beside it on a single node, which is far quicker to emulate.
    """

    def __init__(self, grid: Recogniser, mapping: str, links: Sequence[str] = ()) -> None:
        self.grid, self.mapping = grid, mapping
        self.elastic = {
            name: Recogniser(grid.gallery, method=name, board=grid.driver, mapping=mapping)
            for name in ELASTIC
        }
        self._links = {
            row: Recogniser(grid.gallery, fitness=row.split()[-1], board="chain:1", ranks=1)
            for row in links
        }

    def scores(self, frames: Frames, brief: bool = False) -> dict[str, np.ndarray]:
        """Each row's scores (probes, people, its cells); if `brief`, only for Table 4's rows."""
        cells = self.grid.driver.run("variants", frames, brief)
        rows = dict(zip(ROWS, np.moveaxis(cells, 2, 0), strict=False))
        if not brief:
            rows |= shortlists.scores(rows)
        for name, system in (self.elastic | self._links).items():
            if not brief or name not in LINKS[1:]:
                rows[name] = system.driver.run("answer", frames, None)[..., None]
        return {name: self.grid.by_people(scores) for name, scores in rows.items()}

    def errors(self, frames: Frames, truth: Callable[[int, np.ndarray], np.ndarray]) -> Errors:
        """How far the nodes found for model i in frame i are from `truth(i, its nodes)`."""

        def mean_gaps(system: Recogniser) -> Any:
            models = np.arange(frames.count)
            found, nodes = system.driver.run("locate", frames, models), system.grids(models)
            gaps = np.stack([net - truth(i, nodes[i]) for i, net in enumerate(found)], axis=-4)
            return np.nanmean(np.linalg.norm(gaps, axis=-1), axis=(-3, -2, -1)).tolist()

        errors = dict(zip(GRAPH_NAMES, mean_gaps(self.grid), strict=True))
        return errors | {name: [mean_gaps(system)] for name, system in self.elastic.items()}


class Scoreboard:
    """Who was named first in each cell. The person `held_out` is the arbitrary model."""

    def __init__(self, people: Sequence[str], held_out: str | None) -> None:
        self.numbers = {person: number for number, person in enumerate(people)}
        self._named: dict[str, list[np.ndarray]] = defaultdict(list)
        self._held_out = [] if held_out is None else [self.numbers[held_out]]

    def add(self, scores: dict[str, np.ndarray]) -> None:
        for row, table in scores.items():
            table[:, self._absent(row)] = -np.inf
            self._named[row].append(table.argmax(axis=1))

    def outcomes(self, probes: Probes) -> Outcomes:
        entries = probes.used + probes.missed
        truth = np.array([self.numbers[entry.person or ""] for entry in entries])
        right = {}
        for row, parts in self._named.items():
            nobody = np.full((len(probes.missed), parts[0].shape[1]), -1)
            right[row] = (np.concatenate([*parts, nobody]) == truth[:, None]).astype(float)
            right[row][np.isin(truth, self._absent(row))] = np.nan
        return Outcomes(truth, np.array([entry.group or "all probes" for entry in entries]), right)

    def _absent(self, row: str) -> list[int]:
        return self._held_out if row == "arbitrary model" else []
