"""The default method: align, describe, shortlist, and score the shortlist by Equation 1."""

from dataclasses import dataclass

import numpy as np

from c40face.pipeline.graphs import GraphMethod
from c40face.pipeline.recogniser.method import Limits, option
from c40face.pipeline.recogniser.placement import Placed
from c40face.topology.machine import Machine


@dataclass(frozen=True)
class Views(GraphMethod):
    """A short descriptor picks some models, which are matched as they are, mirrored and turned.

    Nothing is learned from the gallery, so a pair of images that is matched has one score in any
    company. An `exhaustive` search matches every model.

    A score is the cosine of the two descriptors' identities, less a share of that of their
    settings, plus the score of the views. A model that is off the shortlist has only the first.
    For the rest it gets the lowest of any on the shortlist, and so ranks below them all.
    """

    name = "views"
    parted = ("align", "convolve", "describe", "match")
    finer = ("align", "describe", "shortlist")
    batch = 32
    cache_key = "views-2"

    exhaustive: bool = option(False, "match every model in full, not just the likely ones")

    def stranger_limits(self, model: np.ndarray) -> Limits:
        from c40face.pipeline.views.sittings import Sitting, limits

        theirs = Sitting.of(model[None])
        return lambda probes, cropped: limits(Sitting.of(probes), cropped, theirs)

    def place(self, machine: Machine, people: np.ndarray) -> Placed:
        from c40face.pipeline.views.on_board import PlacedViews

        return PlacedViews(machine, people, self.mapping, self.exhaustive)
