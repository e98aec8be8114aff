"""Searching a picture for faces with the Haar cascades that ship in OpenCV's package."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np

from c40face.pipeline.sources.framing.boxes import Box, cut, opencv_alone

SMALLEST_FACE = 24  # pixels of the copy
RIVAL = 0.7  # a face at least this wide, relative to the largest, may be the one that is meant

# A candidate is looked at again, in a close-up where it is CLOSE_FACE pixels wide.
CLOSE_UP, CLOSE_FACE = 64, 36
MOST_GUESSES = 32  # for one cascade and copy
# Each window of the close-up that passes for a face is a vote. A face needs SURE_VOTES, since
# clutter collects a few now and then. LEAST_VOTES do for a second face, and for an upright one that
# takes a PROMINENT part of the picture's shorter side.
LEAST_VOTES, SURE_VOTES, PROMINENT = 12, 32, 0.3

FRONT, PROFILE = "frontalface_alt2", "profileface"
# The profile cascade knows faces that look left. Its window is larger, and lies nearer the ear.
PROFILE_SIZE, PROFILE_SHIFT = 1.18, 0.135
TURN_GROWTH, TURN_SHIFT = 0.11, 0.12  # how a full turn of the head corrects the box, in its sides


def scan(pixels: np.ndarray, sides: tuple[int, ...], tilts: tuple[float, ...]) -> dict[Box, int]:
    """The faces in a picture, with their votes.

    It searches ever larger copies, with these `sides`, until no face that is still unseen could
    rival the largest.
    """
    height, width = pixels.shape
    # The margin lets the cascades see a face that touches the picture's edge.
    view = Box((width - 1) / 2, (height - 1) / 2, 1.2 * max(height, width))
    faces: dict[Box, int] = {}
    widest = 1.2 * min(height, width)
    for side in sides:
        size = min(side, max(round(view.side), sides[0]))
        for tilt in tilts:
            _search(pixels, replace(view, tilt=tilt), size, widest, faces)
        smallest = SMALLEST_FACE * view.side / size
        if size < side or _least_rival(faces) >= smallest:
            break
        widest = 1.5 * smallest
    return faces


def _least_rival(faces: dict[Box, int]) -> float:
    return RIVAL * max((face.side for face in faces), default=0)


def _search(pixels: np.ndarray, view: Box, size: int, widest: float, faces: dict[Box, int]) -> None:
    """Add to `faces` those up to `widest` that show in a copy of `view`, `size` pixels wide."""
    copy, scale = _stretched(cut(pixels, view, size)), size / view.side
    for cascade, mirrored in ((FRONT, False), (PROFILE, False), (PROFILE, True)):
        sides = max(SMALLEST_FACE, 0.85 * _least_rival(faces) * scale), widest * scale
        for hit in _hits(copy, cascade, mirrored, 1.12, 1, sides)[:MOST_GUESSES]:
            face = view.part(*hit)
            if any(map(face.overlaps, faces)):
                continue
            face, votes = look_closely(pixels, face)
            if LEAST_VOTES / 2 <= votes < SURE_VOTES:  # the guess may have been off centre
                face, votes = look_closely(pixels, face)
            prominent = not face.tilt and face.side >= PROMINENT * min(pixels.shape)
            needed = LEAST_VOTES if prominent or faces else SURE_VOTES
            if votes >= needed and not any(map(face.overlaps, faces)):
                faces[face] = votes


def look_closely(pixels: np.ndarray, guess: Box) -> tuple[Box, int]:
    """The mean of all windows near `guess` that pass for a face, and their number."""
    view = guess.part(0, 0, CLOSE_UP / CLOSE_FACE)
    copy = _stretched(cut(pixels, view, CLOSE_UP))
    sides = (0.7 * CLOSE_FACE, 1.5 * CLOSE_FACE)
    front, left, right = (
        np.concatenate([_hits(copy, cascade, mirrored, 1.06, 0, sides) for mirrored in ways])
        for cascade, ways in ((FRONT, (False, True)), (PROFILE, (False,)), (PROFILE, (True,)))
    )
    votes = len(front) + len(left) + len(right)
    if not votes:
        return guess, 0
    # The more the head is turned, the smaller the frontal cascade draws it, and the further the
    # features lie from the middle of the head.
    turn = (len(left) - len(right)) / votes
    front[:, 2] *= 1 + TURN_GROWTH * abs(turn)
    features = view.part(*np.concatenate([front, left, right]).mean(axis=0))
    return features.part(TURN_SHIFT * turn, 0, 1), votes


def _stretched(copy: np.ndarray) -> np.ndarray:
    """At full contrast, with the shadows lifted: the cascades pass over dim windows unseen."""
    low, high = int(copy.min()), int(copy.max())
    levels = np.clip((np.arange(256) - low) / max(high - low, 1), 0, 1) ** 0.7
    return np.rint(255 * levels).astype(np.uint8).take(copy)


def _hits(
    copy: np.ndarray, cascade: str, mirrored: bool, growth: float, votes: int, sides: Any
) -> np.ndarray:
    """The windows of a square `copy` that a cascade accepts, largest first.

    Returns (n, 3): the centre's offset and the side, in sides of the copy.
    """
    least, most = ((round(side),) * 2 for side in sides)
    with opencv_alone():
        found = _cascade(cascade).detectMultiScale(
            copy[:, ::-1] if mirrored else copy, growth, votes, 0, least, most
        )
    found = np.reshape(found, (-1, 4))
    left, top, side, _ = found[np.lexsort(-found.T)].T / len(copy)
    x, y = left + side / 2 - 0.5, top + side / 2 - 0.5
    if cascade == PROFILE:
        x, side = x - PROFILE_SHIFT * side, side / PROFILE_SIZE
    return np.column_stack([-x if mirrored else x, y, side])


@functools.cache
def _cascade(name: str) -> Any:
    with opencv_alone() as cv2:
        return cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_{name}.xml")
