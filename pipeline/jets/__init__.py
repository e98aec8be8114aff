"""The system of the Wiskott paper: grids of jets, compared by Equation 1."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from c40face.errors import UsageError
from c40face.pipeline.graphs import GridMethod
from c40face.pipeline.recogniser.method import option
from c40face.pipeline.recogniser.placement import Placed
from c40face.pipeline.sources.frames import Frames
from c40face.topology.machine import Machine

SIMILARITIES = ("phase", "amplitude")
OUTSIDER = 10**6  # a rendered head that no demo enrols


@dataclass(frozen=True)
class Jets(GridMethod):
    """Equation 1 with patches of `patch` × `patch` image nodes, or "all" of them.

    `match` picks the correspondences and `recognise` scores them. The "average" `scheme` has no
    correspondences, and uses `recognise` alone. `graph` is what gets matched: each "individual"
    model, the "bunch" graph of them all, or an "arbitrary" model, which is made of the image
    `outsider`, by default a rendered head.
    """

    name = "jets"
    finer = ("refine",)
    perfect = 1.0
    cache_key = "jets-1"

    patch: int | str = option(
        3,
        "the width of the patch of the probe in which each of a model's jets finds its partner; 1 "
        "keeps the graph rigid, and all lets a jet go anywhere",
        *"1234567",
        "all",
    )
    match: str | None = option(
        None,
        "the similarity by which each jet finds its partner; by default phase, unless the scheme "
        "is average",
        *SIMILARITIES,
    )
    recognise: str = option(
        "amplitude", "the similarity by which those partners are scored", *SIMILARITIES
    )
    scheme: str = option(
        "maximum",
        "take the best similarity in each patch, or the average of all",
        "maximum",
        "average",
    )
    graph: str = option(
        "individual",
        "find the partners with each model's own graph, with one bunch graph of all models, or "
        "with the graph of one arbitrary face",
        "individual",
        "bunch",
        "arbitrary",
    )
    outsider: Any = option(
        None, "the face for --graph arbitrary; by default a rendered head", word="IMAGE"
    )
    sparse: bool = option(False, "use only 25 of each model's 100 jets")
    exhaustive: bool = option(False, "match every model in full, not just the likely ones")

    def __post_init__(self) -> None:
        super().__post_init__()
        averaged = self.scheme == "average"
        object.__setattr__(self, "match", self.match or (self.recognise if averaged else "phase"))
        if averaged and (self.match != self.recognise or self.graph != "individual"):
            raise UsageError(
                "the average scheme finds no correspondences, so it takes individual models and "
                "one similarity, which --recognise names"
            )
        if self.outsider is not None and self.graph != "arbitrary":
            raise UsageError("an outsider serves as the arbitrary model: add --graph arbitrary")

    def extra_models(self, describe: Callable[[Any], np.ndarray]) -> np.ndarray | None:
        if self.graph != "arbitrary":
            return None
        if self.outsider is not None:
            return describe(self.outsider)
        from c40face.pipeline.heads import render

        head = render(OUTSIDER)
        return describe(Frames.of(head.pixels[None], head.landmarks[None]))

    def place(self, machine: Machine, people: np.ndarray) -> Placed:
        from c40face.kernels.jets import matching
        from c40face.pipeline.jets.on_board import PlacedJets

        variant = matching.Variant(
            matching.ALL if self.patch == "all" else int(self.patch),
            matching.AVERAGE if self.scheme == "average" else matching.MAXIMUM,
            matching.PHASE if self.match == "phase" else matching.AMPLITUDE,
            matching.PHASE if self.recognise == "phase" else matching.AMPLITUDE,
            step=2 if self.sparse else 1,
        )
        return PlacedJets(machine, people, self.mapping, variant, self.graph, self.exhaustive)
