"""The graphs of the method `views`: a dense image graph, and six views of each model on it.

Graphs of whitened jets are arrays (images, 21 columns, 32 rows, terms).
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from c40face.kernels.jets import bound, chosen, gabor, posing, whitening
from c40face.kernels.jets.equation1 import WINDOW_COLUMNS, WINDOW_ROWS
from c40face.kernels.jets.posing import MIDDLE, Pose
from c40face.kernels.jets.whitening import MIRROR_SIGNS, TERMS
from c40face.kernels.work import CALL, Work, loop, steps, unit_length
from c40face.pipeline.graphs.grids import centred

SIGMA = 4.2  # against the paper's 2π: a smaller wavelet is changed less by a turn of the head
COLUMNS, ROWS = 21, 32
X, Y = centred(COLUMNS, 6), centred(ROWS, 4)

# A turn to the left is the mirror image of TURNED_MIRROR, so three poses make all the views.
FRONTAL, TURNED, TURNED_MIRROR = Pose(), Pose(yaw=34), Pose(yaw=34, mirrored=True)
POSES = (FRONTAL, TURNED, TURNED_MIRROR)
USUAL = 0.35  # what the views of strangers score, which is taken off
OTHER_SIDE = 0.5  # how much a turned face borrows from its other half

# The work for one node of a view.
_WEIGHTING = CALL + loop(TERMS, steps(2, 3, read=1)) + loop(TERMS // 2, steps(9, 11, compare=2))
_BLENDING = loop(TERMS, steps(2, 3)) + unit_length(TERMS)


class Part(NamedTuple):
    """An oval of the frontal frame, in pixels from its middle, and how it is matched.

    A node's weight falls by e^-`falloff` toward the rim. The best view of this part makes `share`
    of a model's score.
    """

    half_width: float
    half_height: float
    centre_y: float
    falloff: float
    patch: int
    share: float


FACE = Part(35, 50, -3.5, falloff=0.4, patch=2, share=0.625)  # from the hairline to the chin
HEAD = Part(42, 62, -8, falloff=0, patch=3, share=0.375)  # with the hair and the outline
# The cheek that faces the camera is stretched, and so is any error of the head's shape.
NEAR_CHEEK = 0.83

# The graph's first and last rows are repeated, so that a node near them has a whole window.
_LOWEST = ROWS - 3  # the last row that a view uses
_PADDED_ROWS = (np.arange(_LOWEST + WINDOW_ROWS) - WINDOW_ROWS // 2).clip(0, ROWS - 1)


@dataclass(frozen=True, eq=False)
class ModelView:
    """A `part` of the model in a `pose`: the nodes at `columns` and `rows` of that pose's graph.

    `weights` are at most 1. The jets borrow from those of the pose `blend`, if there is one, and a
    `flipped` view is matched as its mirror image. Strangers do better against some views than
    against others, and `handicap` evens that out.
    """

    part: Part
    pose: Pose
    columns: np.ndarray
    rows: np.ndarray
    weights: np.ndarray
    handicap: float = 0.0
    blend: Pose | None = None
    flipped: bool = False

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def mean_weight(self) -> np.float32:
        return self.weights.mean()

    @cached_property
    def corners(self) -> np.ndarray:
        """The (column, row) at which each node's window starts in the padded graph."""
        column = COLUMNS - 1 - self.columns if self.flipped else self.columns
        return np.column_stack([column - WINDOW_COLUMNS // 2, self.rows])

    def jets(self, graphs: Mapping[Pose, np.ndarray]) -> np.ndarray:
        """The weighted jets (images, nodes, terms) of this view."""
        jets = graphs[self.pose][:, self.columns, self.rows]
        if self.blend is not None:
            # In one layout, since numpy's order of summing follows it.
            other = graphs[self.blend][:, self.columns, self.rows]
            jets = np.ascontiguousarray(jets + OTHER_SIDE * other)
            jets /= np.maximum(np.sqrt((jets * jets).sum(axis=-1, keepdims=True)), 1e-6)
        return jets * (MIRROR_SIGNS if self.flipped else 1) * self.weights[:, None]


@cache
def views() -> tuple[ModelView, ...]:
    face = _view(FACE, FRONTAL, period=4)
    turned = replace(_view(FACE, TURNED, 3, NEAR_CHEEK), handicap=0.019)
    head = _view(HEAD, TURNED, period=6)
    return (
        face,
        replace(face, flipped=True, handicap=-0.008),
        replace(turned, blend=TURNED_MIRROR),
        replace(turned, pose=TURNED_MIRROR, blend=TURNED, flipped=True),
        head,
        replace(head, pose=TURNED_MIRROR, flipped=True),
    )


def model(graphs: Mapping[Pose, np.ndarray]) -> tuple[np.ndarray, Work]:
    """The jets of all views, int16 (images, nodes, terms), from the graph of each of `POSES`."""
    jets = np.concatenate([view.jets(graphs) for view in views()], axis=1)
    blended = sum(len(view) for view in views() if view.blend is not None)
    work = jets.shape[1] * _WEIGHTING + blended * _BLENDING
    return bound.quantise(jets, TERMS).view(np.int16), work


def graphs_of(frames: np.ndarray) -> np.ndarray:
    """The graphs of aligned frames, away from the board."""
    return whitening.whiten(gabor.on_grid(frames, X, Y, SIGMA))[0].reshape(-1, COLUMNS, ROWS, TERMS)


def scores(probes: np.ndarray, models: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, Work]:
    """The scores of `pairs` (n, 2) of a probe's quantised graph and a model; one pair's work."""
    layout, work = _layout()
    best: dict[Part, np.ndarray] = {}
    for view, score in zip(views(), chosen.scores(probes, models, pairs, layout).T, strict=True):
        evened = score / view.mean_weight - view.handicap
        best[view.part] = np.maximum(best.get(view.part, evened), evened)
    return FACE.share * best[FACE] + HEAD.share * best[HEAD] - USUAL, work


@cache
def _layout() -> tuple[chosen.ViewNodes, Work]:
    corners = np.concatenate([view.corners for view in views()])
    sizes, patches = np.array([(len(view), view.part.patch) for view in views()]).T.copy()
    layout = chosen.ViewNodes(corners, sizes, patches, _PADDED_ROWS)
    return layout, layout.work(TERMS // 2)


def _view(part: Part, pose: Pose, period: int, left: float = 1.0) -> ModelView:
    """One in `period` of the nodes that lie on a part, whose `left` half may be narrowed."""
    column, row = np.indices((COLUMNS, ROWS))
    x, y = posing.sources(pose, X[column] - MIDDLE, Y[row] - MIDDLE)
    across = x / part.half_width / np.where(x < 0, left, 1)
    outward = abs(across) ** 3 + abs((y - part.centre_y) / part.half_height) ** 3
    has_window = abs(column - COLUMNS // 2) <= (COLUMNS - WINDOW_COLUMNS) // 2
    has_window &= row <= _LOWEST
    kept = (outward < 1) & has_window & ((row + column * (period // 2)) % period == 0)
    weights = np.exp(-part.falloff * outward[kept]).astype(np.float32)
    return ModelView(part, pose, column[kept], row[kept], weights)
