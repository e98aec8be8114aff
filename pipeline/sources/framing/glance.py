"""What a picture shows, at a glance: a face that fills it, a smaller face, or neither.

Each kind of picture has some templates. Those that best fit a sketch of the picture's edges decide.
tests/fitting/glance.py makes them.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from c40face.kernels.pictures.edges import sketch

TEMPLATES = Path(__file__).with_name("glance.npy")  # (kinds, templates, a sketch's length + 1)


class Glance(NamedTuple):
    """How likely each kind of picture is. The first three are crops, which one face fills."""

    frontal: float
    turned: float  # by 30° or more
    inner: float  # cut from inside the face
    photograph: float  # a face with its surroundings, or several
    no_face: float

    @property
    def crop(self) -> float:
        return self.frontal + self.turned + self.inner


def glance(frame: np.ndarray) -> Glance:
    """Look at a whole picture that was scaled to uint8 (128, 128)."""
    weights, offsets = _templates()
    fits = weights @ sketch(frame) + offsets
    odds = np.exp(fits - fits.max()).reshape(len(Glance._fields), -1).sum(axis=1)
    return Glance(*(odds / odds.sum()).tolist())


@cache
def _templates() -> tuple[np.ndarray, np.ndarray]:
    rows = np.concatenate(np.load(TEMPLATES))
    return rows[:, :-1].copy(), rows[:, -1].copy()
