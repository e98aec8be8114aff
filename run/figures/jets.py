"""Pictures of exported features: a face's jets, where they lie and what they hold."""

from typing import Any

import numpy as np

from c40face.kernels.jets.wavelets import ANGLES, COEFFICIENTS, ORIENTATIONS, SCALES
from c40face.pipeline.recogniser.export import Features
from c40face.run.figures import Figure, plotting
from c40face.run.figures.faces import NET, draw_face

MOST_FACES = 6
_REACH = 3.6  # pixels each way of the longest stroke
_CAPTION = (
    "Left: the directions of the edges that each jet finds, as a stroke for each of its 8 "
    "orientations. Right: each jet's 40 amplitudes"
)


def feature_figures(features: Features) -> list[Figure]:
    """A figure for each of the first images. Features that are no jets are drawn as they are."""
    arrays, made = features.arrays, []
    for row, pixels in enumerate(arrays["frames"][:MOST_FACES]):
        with plotting(5.2, 3.2) as plot:
            left, right = plot.subplots(1, 2, width_ratios=[2, 1])
            jets = _jets(features, row)
            draw_face(left, pixels * (1 if jets is None else 0.6), str(arrays["names"][row]))
            if jets is None:
                values = arrays["features"][row]
                _values(right, values.reshape(len(values) if values.ndim > 1 else 1, -1))
                made.append(Figure.of("The frame, and the numbers that describe it", plot))
                continue
            _strokes(left, *jets)
            _values(right, jets[1].T)
            right.set(xlabel="jet", ylabel="wavelet, from fine to coarse")
            made.append(Figure.of(_CAPTION, plot))
    return made


def _jets(features: Features, row: int) -> tuple[np.ndarray, np.ndarray] | None:
    """The x and y (n, 2) of an image's jets as a model, and their amplitudes (n, 40)."""
    arrays = features.arrays
    if "model_jets" in arrays:
        points = np.meshgrid(arrays["model_x"][row], arrays["model_y"][row], indexing="ij")
        amplitudes = abs(arrays["model_jets"][row]).reshape(-1, COEFFICIENTS)
        return np.stack(points, axis=-1).reshape(-1, 2), amplitudes
    if features.settings["method"] in ("elastic", "bunch"):
        return arrays["features"][row, :, -2:], arrays["features"][row, :, :COEFFICIENTS]
    return None


def _strokes(axes: Any, points: np.ndarray, amplitudes: np.ndarray) -> None:
    from matplotlib.collections import LineCollection

    energy = (amplitudes.reshape(-1, SCALES, ORIENTATIONS) ** 2).sum(axis=1)
    lengths = _REACH * energy / np.maximum(energy.max(axis=1, keepdims=True), 1e-12)
    # An edge runs at a right angle to the wave that answers to it.
    halves = lengths[..., None] * np.column_stack([-np.sin(ANGLES), np.cos(ANGLES)])
    ends = np.stack([points[:, None] - halves, points[:, None] + halves], axis=2)
    axes.add_collection(LineCollection(list(ends.reshape(-1, 2, 2)), colors=NET, linewidths=0.6))


def _values(axes: Any, values: np.ndarray) -> None:
    axes.imshow(values, cmap="viridis", aspect="auto", interpolation="nearest")
    axes.grid(False)
