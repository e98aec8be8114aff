"""Finding a picture's subject: by its landmarks if it is a portrait, and else by a search."""

from dataclasses import replace
from itertools import product

import numpy as np

from c40face.pipeline.sources.frames import SIZE
from c40face.pipeline.sources.framing import landmarks
from c40face.pipeline.sources.framing.boxes import Box, cut
from c40face.pipeline.sources.framing.cascades import RIVAL, SURE_VOTES, look_closely, scan
from c40face.pipeline.sources.framing.glance import glance

FRAME = (0.0, -0.06, 1.3)  # the frame's centre and side, in sides of the face's box

# The search goes from large faces to small ones, on square copies this many pixels wide.
SEARCH_SIDES = (160, 384, 896)
TILTS = (0.35, -0.35)  # radians; tried when no upright face is found
QUARTER_TURNS = (np.pi / 2, -np.pi / 2, np.pi)  # and then these, for a picture that is not upright

# A portrait has its subject in the middle: a face this wide, and this near, in picture widths.
PORTRAIT_FACE, PORTRAIT_OFFSET = 0.36, 0.13
USUAL_FACE = 0.45  # where the landmarks begin to look for it
DOUBT = 0.25  # how much more likeness is needed, if a glance sees no face
TURN_AWAY = 0.17  # in sides of the frame, for each unit of the landmarks' turn
CUT_OFF = 0.15  # a face with this much of its box beyond the picture is a bystander's

SECONDED_VOTES = 2  # enough for a face in the middle, if a glance sees it too


def find_faces(pixels: np.ndarray) -> list[Box]:
    """The faces in grey `pixels` that could be the picture's subject, largest first."""
    height, width = pixels.shape
    face = Box(width / 2, height / 2, USUAL_FACE * max(width, height))
    face, seen = _by_landmarks(pixels, face)
    if seen.likeness[0] >= landmarks.LIKELY:
        face, seen = _by_landmarks(pixels, face)  # now with the whole face in the frame
        if is_plain(seen) and _is_portrayed(face, pixels):
            return [face]
    return [_steadied(pixels, face) for face in _by_cascades(pixels)]


def is_plain(seen: landmarks.Sighting) -> bool:
    """Whether the landmarks found a face. The less sure they are, the surer a glance must be."""
    likeness, glanced = seen.likeness[0], glance(seen.pixels[0])
    return likeness - DOUBT * glanced.no_face >= landmarks.PLAIN


def _by_landmarks(pixels: np.ndarray, guess: Box) -> tuple[Box, landmarks.Sighting]:
    """The box of the face that the landmarks find in the frame around a `guess`."""
    frame = guess.part(*FRAME)
    seen, _ = landmarks.find(cut(pixels, frame, SIZE)[None])
    x, y, right, down = seen.squares[0]
    aligned = frame.part((x + 0.5) / SIZE - 0.5, (y + 0.5) / SIZE - 0.5, np.hypot(right, down))
    aligned = replace(aligned, tilt=frame.tilt + float(np.arctan2(down, right)))
    # A turn moves the features away from the middle of the head, and the box stays with the head.
    return aligned.part(-TURN_AWAY * seen.turn[0], -FRAME[1] / FRAME[2], 1 / FRAME[2]), seen


def _steadied(pixels: np.ndarray, guess: Box) -> Box:
    """A cascade's box, corrected by the landmarks if they find the same face."""
    face, seen = _by_landmarks(pixels, guess)
    return face if seen.likeness[0] >= landmarks.LIKELY and face.overlaps(guess) else guess


def _by_cascades(pixels: np.ndarray) -> list[Box]:
    """Look for upright faces, then tilted, then sideways ones; and keep those that are rivals."""
    votes = scan(pixels, SEARCH_SIDES, (0.0,))
    if all(_is_cut_off(face.part(*FRAME), pixels, 0) for face in votes):
        _try_the_middle(pixels, votes)
    votes = votes or scan(pixels, SEARCH_SIDES[:2], TILTS)
    if all(_at_a_glance(pixels, face) < 0.5 for face in votes):
        turned = scan(pixels, SEARCH_SIDES[:1], QUARTER_TURNS)
        votes = {face: n for face, n in turned.items() if _at_a_glance(pixels, face) > 0.9} or votes
    faces = sorted(votes, key=lambda face: -face.side)
    if portrayed := [face for face in faces if _is_portrayed(face, pixels)]:
        return portrayed[:1]
    surest = max(votes.values(), default=0)
    faces = [face for face in faces if votes[face] >= min(surest / 4, SURE_VOTES)]
    faces = [face for face in faces if face.side >= RIVAL * faces[0].side]
    return [face for face in faces if not _is_cut_off(face, pixels, CUT_OFF)] or faces


def _is_portrayed(face: Box, pixels: np.ndarray) -> bool:
    """Whether a face is so large and so central that any other can only be at the edge."""
    height, width = pixels.shape
    offset = max(abs(face.x / width - 0.5), abs(face.y / height - 0.5))
    return face.side >= PORTRAIT_FACE * max(width, height) and offset <= PORTRAIT_OFFSET


def _is_cut_off(box: Box, pixels: np.ndarray, share: float) -> bool:
    """Whether more than this share of a box's side lies beyond the picture's left or right."""
    return min(box.x, pixels.shape[1] - box.x) < (0.5 - share) * box.side


def _try_the_middle(pixels: np.ndarray, faces: dict[Box, int]) -> None:
    """Add a portrait's subject to `faces`, if a hat, a hand or a shadow hid it from the search."""
    height, width = pixels.shape
    guesses = [
        Box(width / 2, height / 2, share * min(height, width), tilt)
        for share, tilt in product((0.48, 0.62), (0.0, *TILTS))
    ]
    for guess in guesses:
        if _at_a_glance(pixels, guess) > 0.02 and not any(map(guess.overlaps, faces)):
            face, votes = look_closely(pixels, guess)
            if _at_a_glance(pixels, face) > (0.8 if votes >= SECONDED_VOTES else 0.995):
                faces[face] = votes


def _at_a_glance(pixels: np.ndarray, face: Box) -> float:
    """How likely it is that the frame around a box shows a face."""
    return glance(cut(pixels, face.part(*FRAME), SIZE)).crop
