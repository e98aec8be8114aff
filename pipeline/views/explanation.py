"""Which view of a model fits a probe best, and where its nodes land. This is for pictures."""

from itertools import product

import numpy as np

from c40face.kernels.jets import equation1, posing
from c40face.kernels.jets.equation1 import WINDOW_COLUMNS, WINDOW_ROWS
from c40face.kernels.jets.posing import MIDDLE
from c40face.pipeline.sources.framing import landmarks
from c40face.pipeline.views.view_graphs import FACE, POSES, ROWS, ModelView, X, Y, graphs_of, views


def best_view(model: np.ndarray, probe: np.ndarray) -> tuple[np.ndarray, np.ndarray, str]:
    """The x and y (nodes, 2) of the best view of the face in each of two frames, and its name."""
    faces, _ = landmarks.find(np.array([model, probe]))
    graphs = {pose: graphs_of(posing.posed(faces.pixels[:1], pose)[0]) for pose in POSES}
    image = graphs_of(faces.pixels[1:])[0]
    fits = [(*_fit(v, v.jets(graphs)[0], image), v) for v in views() if v.part is FACE]
    _, landed, view = max(fits, key=lambda fit: fit[0])
    own = np.column_stack(
        posing.sources(view.pose, X[view.columns] - MIDDLE, Y[view.rows] - MIDDLE)
    )
    own, landed = landmarks.placed(faces.squares[:, None], np.array([own, landed - MIDDLE]))
    name = "turned" if view.pose.yaw else "mirrored" if view.flipped else "frontal"
    return own, landed, f"best view: {name}"


def _fit(view: ModelView, jets: np.ndarray, image: np.ndarray) -> tuple[float, np.ndarray]:
    """A view's score by Equation 1, and the x and y that each of its nodes is matched to."""
    columns = view.corners[:, :1] + np.arange(WINDOW_COLUMNS)
    rows = (view.rows[:, None] + np.arange(WINDOW_ROWS) - WINDOW_ROWS // 2).clip(0, ROWS - 1)
    maps = np.einsum("ncrt,nt->ncr", image[columns[:, :, None], rows[:, None]], jets)
    size = view.part.patch
    patches = {
        (x, y): maps[:, x : x + size, y : y + size].reshape(len(maps), -1)
        for x, y in product(*map(range, equation1.offsets(size)))
    }
    offset, best = max(patches.items(), key=lambda item: item[1].max(axis=1).sum())
    score = best.max(axis=1).mean() / view.mean_weight - view.handicap
    across, down = np.divmod(best.argmax(axis=1), size)
    nodes = np.arange(len(maps))
    x, y = X[columns[nodes, offset[0] + across]], Y[rows[nodes, offset[1] + down]]
    return score, np.column_stack([x, y])
