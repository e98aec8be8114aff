"""The multistage hierarchical network of the Grudin paper, as a recogniser."""

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from c40face.errors import UsageError
from c40face.pipeline.recogniser.method import Method, option
from c40face.pipeline.recogniser.placement import Placed
from c40face.topology.machine import Machine

if TYPE_CHECKING:
    from c40face.pipeline.multistage.transform import Transform

_VERSION = 2  # of the features that a gallery file keeps


@dataclass(frozen=True)
class Multistage(Method):
    """Describes a face by its pattern vectors; a score is minus the distance between two faces'.

    `transform` is G: one of `TRANSFORMS` by name, or a `Transform` of your own. With `components`,
    the networks stop once they have emitted that many, for probes and models alike.
    """

    name = "multistage"
    stages = ("label", "cluster", "compare")
    finer = ("embed",)
    perfect = 0.0
    batch = 500  # a level costs the same Python whatever the batch

    transform: "str | Transform" = option(
        "isodata",
        "how each channel is clustered: isodata, scalar, cosine, pca or gabor",
        word="NAME",
    )
    components: int | None = option(
        None, "stop early, with the first K components of each pattern vector", word="K", kind=int
    )

    def __post_init__(self) -> None:
        self._chosen()  # which refuses an unknown transform
        count = self.components
        if count is not None and (not isinstance(count, Integral) or not 1 <= count <= 10**9):
            raise UsageError(f"components must be a whole number from 1 to 10⁹, not {count!r}")

    @property
    def cache_key(self) -> str | None:  # type: ignore[override]
        if not isinstance(self.transform, str) or self._chosen().learns:
            return None
        return f"multistage-{_VERSION}-{self.transform}-{self.components or 'all'}"

    def place(self, machine: Machine, people: np.ndarray) -> Placed:
        from c40face.pipeline.multistage.on_board import PlacedMultistage

        return PlacedMultistage(machine, people, self._chosen(), self.components)

    def _chosen(self) -> "Transform":
        from c40face.pipeline.multistage.transforms import find_transform

        return find_transform(self.transform)
