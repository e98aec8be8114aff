"""Dynamic link matching: models race to fit an image, in steps, on the nodes that hold them.

Each node has some models, and its own copy of the image's layer and of the models' attention. After
a step it makes an *offer*, and for the next it needs to have *heard* the maximum of all offers.

Each model has r = 1 and a fitness F, and dr/dt = rate · r (F - the largest r F). It drops out when
r < 0.5, and the race is over when all who are left show one person.

By activity, F = Σσ(h) over the model's layer. By input, F = Σ I · (the models' common σ(h)). If the
steps run out first, the largest r wins.
"""

from typing import Any, NamedTuple

import numpy as np

from c40face.kernels.jets import layers, links, stepping
from c40face.kernels.jets.layers import CELLS, FIRING, IMAGE_CELLS, MODEL_CELLS
from c40face.kernels.jets.links import (
    FAN,
    IMAGE,
    LANES,
    LINKS,
    MODEL,
)
from c40face.kernels.jets.stepping import DROPPED, IMAGE_SHEET, MODEL_SHEET, OFFER, ROWS, R
from c40face.kernels.simd.vectors import (
    aligned,
)
from c40face.kernels.work import Work, loop, steps

MODEL_WORDS = links.PLANES * LINKS + ROWS
NODE_WORDS = 8 * layers.WIDE * layers.HIGH + 5 * MODEL + 2 * OFFER
TABLE_WORDS = 2 * LINKS + IMAGE

_FIRES = steps(2, 3, compare=1, square_root=1)
# The work of each thing that `stepping` counts, in its order.
_WORKS = np.stack(
    [
        work.counts
        for work in (
            # a step of the two layers that each node has
            steps(22_800, 44_700, compare=1460, square_root=520, branch=706, dot_product=196)
            + steps(0, 0, read=3064, write=3212),
            _FIRES,  # an active neuron of the image
            steps(1200, 3400, compare=100, branch=202, dot_product=29),  # a model's layer
            _FIRES + loop(FAN, steps(3, 5, compare=1, read=1)),  # an active neuron of it
            steps(6, 8, compare=1, read=1),  # a link from an active neuron of the image
            steps(6, 9, read=1, write=1),  # the same link, once it learns
            links.CHANGING,  # a change of a model's links
        )
    ]
)


class RaceRules(NamedTuple):
    """The race begins after `settling` steps, and is stopped at the `limit`.

    If it is `endless`, the winner runs on until then. With `by_input`, the fitness F is
    Σ I · (the models' common σ(h)); without, it is Σσ(h). Every `period` steps of the race,
    links grow by the factor 1 + `growth` ∫ σ(h) σ(h′) dt.
    """

    by_input: bool
    rate: float
    growth: float
    limit: int
    settling: int = 1000
    period: int = 200
    endless: bool = False


class Race:
    """Some `probes` against models of these `people`. Model i lies on `nodes[i]`, counted from 0.

    `steps[probe]` is how many it has had, and `over[probe]` whether it has ended.
    """

    def __init__(
        self, rules: RaceRules, probes: int, people: np.ndarray, nodes: np.ndarray
    ) -> None:
        blocks, self._count = -(-len(people) // LANES), len(people)
        self._rules, self._nodes = rules, int(nodes.max(initial=-1)) + 1
        self.links = aligned((probes, blocks, links.PLANES, LINKS, LANES), zeroed=False)
        self._models = aligned((probes, blocks, ROWS, LANES))
        self._sheets = aligned((probes, 2, layers.FIELDS, CELLS))
        self._lanes = np.zeros((2, blocks * LANES), np.int64)
        self._lanes[:, : len(people)] = people, nodes
        self.steps, self.over = np.zeros(probes, np.int64), np.zeros(probes, bool)
        self._room = aligned((MODEL + IMAGE, LANES)), np.empty((LINKS, 2), np.int64)

    def start(
        self, probe: int, image: np.ndarray, attention: np.ndarray, models: np.ndarray
    ) -> np.ndarray:
        """As `links.start`. The image's a starts as `attention` (272,), and the models' is full."""
        own, sheets = self._models[probe], self._sheets[probe]
        own[:], sheets[:], self.steps[probe], self.over[probe] = 0, 0, 0, False
        own[:, R] = np.arange(len(own) * LANES).reshape(-1, LANES) < self._count
        sheets[IMAGE_SHEET, layers.INSIDE, layers.FRAMED_CELLS] = 1
        sheets[MODEL_SHEET, layers.INSIDE, MODEL_CELLS] = 1
        sheets[IMAGE_SHEET, layers.A, IMAGE_CELLS] = attention
        sheets[MODEL_SHEET, layers.A, MODEL_CELLS] = 2
        return links.start(image, models, self.links[probe])

    def run(
        self, probes: np.ndarray, heard: np.ndarray, count: int = 1
    ) -> tuple[np.ndarray, np.ndarray, Work]:
        """Take `count` steps from what was `heard` (probes, OFFER), which is 0 before the first.

        `count` is 1, unless one node has all the models. Returns the probes that go on, their last
        offers (probes, nodes, OFFER), and their work (probes, nodes).
        """
        offers, counts = self._stepped(probes, heard, count)
        going = ~self.over[probes]
        return probes[going], offers[going], Work(counts[going] @ _WORKS)

    def finish(self, probes: np.ndarray) -> Work:
        """Run the races to their end, on a single node. Returns the work (probes, 1)."""
        heard = np.zeros((len(probes), OFFER), np.float32)
        return Work(self._stepped(probes, heard, self._rules.limit + 1)[1] @ _WORKS)

    def row(self, row: int) -> np.ndarray:
        """R or DROPPED of every model: (probes, models)."""
        block, lane = np.divmod(np.arange(self._count), LANES)
        return self._models[:, block, row, lane]

    def standings(self) -> np.ndarray:
        """For how many steps each model lasted. Those still left get more, the higher their r."""
        left = (self.steps[:, None] * (0.5 + self.row(R).astype(np.float64))).astype(np.float32)
        return np.where(self.row(DROPPED) > 0, self.row(DROPPED), left)

    def blobs(self, probe: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """σ(h) and σ(a) of the image with its frame, (20, 21), and the models' σ(h), (10, 10)."""
        image, models = self._sheets[probe]
        common = models[FIRING, MODEL_CELLS].reshape(links.SIDE, -1)
        return (
            image[FIRING, layers.FRAMED_CELLS],
            image[layers.ATTENDING, layers.FRAMED_CELLS],
            common,
        )

    def _stepped(self, probes: np.ndarray, heard: np.ndarray, count: int) -> Any:
        offers = np.empty((len(probes), self._nodes, OFFER), np.float32)
        counts = np.zeros((len(probes), self._nodes, len(_WORKS)))
        state = self.links, self._models, self._sheets, self._lanes, self.steps, self.over
        stepping.run(self._rules, probes, heard, count, *state, *self._room, offers, counts)
        return offers, counts
