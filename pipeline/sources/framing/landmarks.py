"""Finding where a face lies in a frame, and its eyes and mouth.

A *square* is a guess at the face's own frame: its centre, size and tilt, as `warp` has them.
`aligning` moves it onto the face in six steps, and a seventh reads the landmarks off it.
tests/fitting/views.py fits the maps that they use.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from c40face.kernels.jets import aligning
from c40face.kernels.jets.aligning import LENGTH, Look, Maps
from c40face.kernels.pictures import MIDDLE
from c40face.kernels.work import Work

MAPS = Path(__file__).with_name("landmarks.npz")
STEPS = (Look(16, 2), Look(14, 2), Look(14, 2), Look(12, 2), Look(12, 2), Look(12, 1))
READING = Look(12, 2)
WORDS = (4 * len(STEPS) + 8) * (LENGTH // 4 + 2)  # of the maps on a node
_LOOKS = np.array([*STEPS, READING])

WHOLE = np.array([MIDDLE, MIDDLE, 1, 0])  # the square that is the frame itself
# Then a small face to the left and to the right, as in a turned head, and a face that overfills it.
STARTS = np.array([WHOLE, [44, 66, 0.85, 0], [83, 66, 0.85, 0], [MIDDLE, 44, 1.8, 0]])
PLAIN = 0.75  # a likeness that nothing but a face is likely to reach
LIKELY = 0.6  # one at which the landmarks are better than a guess
BETTER = 0.1  # by which a later start must beat an earlier one


class Sighting(NamedTuple):
    """What some frames show, with a row for each.

    `pixels` is the aligned frame, which is what lies in the square. `landmarks` (3, 2) are the eyes
    and the mouth in the given frame. `turn` is about the sine of the head's turn to the right.
    `likeness` is about 1 for a face, and 0 for anything else.
    """

    pixels: np.ndarray
    squares: np.ndarray
    landmarks: np.ndarray
    turn: np.ndarray
    likeness: np.ndarray


def find(frames: np.ndarray) -> tuple[Sighting, Work]:
    """The face in each of `frames`, uint8 (n, 128, 128), or the nearest thing; each one's work.

    The search goes on from the next of the `STARTS` until it has plainly found a face.
    """
    best, work = _follow(frames, STARTS[0])
    tries = np.ones(len(frames))
    for start in STARTS[1:]:
        again = np.flatnonzero(best.likeness < PLAIN)
        if not len(again):
            break
        other, _ = _follow(frames[again], start)
        better = other.likeness > best.likeness[again] + BETTER
        for kept, found in zip(best, other, strict=True):
            kept[again[better]] = found[better]
        tries[again] += 1
    return best, tries * work


def marks(frames: np.ndarray) -> np.ndarray:
    """The landmarks as `Frames` holds them: NaN where no face is likely."""
    faces, _ = find(frames)
    return np.where(faces.likeness[:, None, None] < LIKELY, np.nan, faces.landmarks).astype("f4")


def placed(squares: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Where `points` (..., 2), measured from the middle of their `squares`, lie in the frame."""
    right, down, x, y = squares[..., 2], squares[..., 3], points[..., 0], points[..., 1]
    return squares[..., :2] + np.stack([right * x - down * y, down * x + right * y], axis=-1)


def _follow(frames: np.ndarray, start: np.ndarray) -> tuple[Sighting, Work]:
    """Where the steps lead in each frame from the square `start`, and the work for one."""
    pixels, squares, read, work = aligning.follow(frames, start, _LOOKS, _maps())
    landmarks = placed(squares[:, None], read[:, :6].reshape(-1, 3, 2))
    return Sighting(pixels, squares, landmarks, read[:, 6], read[:, 7]), work


@cache
def _maps() -> Maps:
    with np.load(MAPS) as file:
        return Maps(*(np.ascontiguousarray(file[name]) for name in Maps._fields))
