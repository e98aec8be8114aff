"""Dynamic link matching, after Wiskott and von der Malsburg (1996)."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from c40face.errors import UsageError
from c40face.pipeline.graphs import GraphMethod
from c40face.pipeline.recogniser.method import option
from c40face.pipeline.recogniser.placement import Placed
from c40face.topology.machine import Machine

# For each fitness: the rate at which models fall behind, and that at which links grow. Both pairs
# were tuned on ORL's people 1 to 20. A race must last until the blob has seen the whole face.
TUNED = {"input": (0.005, 0.0125), "activity": (0.02, 0.0125)}
SETTLING = 1 / 5  # the share of the steps that come before the race
MOST_STEPS = 20_000


@dataclass(frozen=True)
class DynamicLinks(GraphMethod):
    """Blobs of activity run over the image and all models, and strengthen the links between them.

    Models drop out by their `fitness`: the "input" that they get over their links or, as first
    published, their "activity". A probe has at most so many `steps`.
    """

    name, cache_key = "dynamic-links", "dynamic-links-1"
    perfect, batch = 1.0, 4

    fitness: str = option(
        "input",
        "whether models compete by the input over their links, or by their own activity",
        *TUNED,
    )
    steps: int = option(5000, "the most steps of the race for one probe", word="N", kind=int)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.steps, Integral) and 10 <= self.steps <= MOST_STEPS):
            raise UsageError(
                f"steps is a whole number from 10 to {MOST_STEPS:,}, not {self.steps!r}"
            )

    def place(self, machine: Machine, people: np.ndarray) -> Placed:
        from c40face.kernels.jets.race import RaceRules
        from c40face.pipeline.dynamic_links.on_board import PlacedLinks

        limit = int(self.steps)
        rules = RaceRules(
            self.fitness == "input", *TUNED[self.fitness], limit, int(SETTLING * limit)
        )
        return PlacedLinks(machine, people, self.mapping, rules)
