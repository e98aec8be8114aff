"""Bringing the face in a picture to the frame of 128 × 128 pixels.

A tight crop of a face is taken whole. In any other picture the frame is cut around the landmarks
that were given, or else around the face that the detector finds. It must find exactly one.
"""

from dataclasses import dataclass, replace

import numpy as np

from c40face.errors import InputError
from c40face.pipeline.sources.frames import SIZE, checked_framing
from c40face.pipeline.sources.framing.boxes import Box, cut
from c40face.pipeline.sources.framing.detector import FRAME, find_faces, is_plain
from c40face.pipeline.sources.framing.glance import glance
from c40face.pipeline.sources.framing.landmarks import find
from c40face.pipeline.sources.images import Picture, decode, whole_frame

# Where the eyes and the mouth lie in a face's box, in sides of the box.
FEATURES = np.array([[-0.17, -0.11], [0.17, -0.11], [0.0, 0.255]])

# What makes a picture a tight crop, which is taken whole.
CROP_ASPECTS = (0.9, 1.45)  # height over width
# A glance is sure of a crop if that is this likely, and so many times likelier than a photograph.
SURE, SURE_ODDS = 0.5, 10
PLAUSIBLE = 0.25  # the likelihood from which it leans to a crop
# Otherwise the face's box must take a share of the width: usually, if the glance leans to a crop,
# and if it is sure but landmarks were given.
CROP_FILL, PLAUSIBLE_FILL, SURE_FILL = 0.66, 0.58, 0.45
CROP_OFFSET = 0.3  # and the box must lie this near the centre, in sides of the box

# A glance that finds a crop or a photograph this likely needs no detector to see a face in it.
PLAIN_FACE, PLAIN_PHOTOGRAPH = 0.8, 0.995

# In so few pixels a face may well be missed, so a picture of a crop's shape is not refused.
TOO_SMALL_TO_REFUSE = 160


@dataclass(frozen=True)
class Framed:
    """One face in the frame.

    `pixels` is uint8 (128, 128). `landmarks` is float32 (3, 2): those given, moved into the frame,
    or NaN. `digest` identifies the source's pixels. `how` is "face" (found by the detector),
    "landmarks", "crop", "whole", or "unsure" (taken whole since no face was found). `box` is the
    face in the image's own pixels, unless the image was taken whole; then `unsure` means that
    nothing has yet shown that there is a face in it.
    """

    pixels: np.ndarray
    landmarks: np.ndarray
    digest: str
    how: str
    box: Box | None = None
    unsure: bool = False


class FramingError(InputError):
    """A picture shows no face, or several. `faces` are their boxes in the image's own pixels."""

    def __init__(self, message: str, faces: tuple[Box, ...] = ()) -> None:
        super().__init__(message)
        self.faces = faces


def frame_image(
    source: bytes | np.ndarray, name: str, landmarks: np.ndarray | None, framing: str
) -> Framed:
    """Frame an image file's bytes, or an array, which messages call `name`.

    `landmarks` (3, 2) are the left eye, the right eye and the mouth in the image's own pixels.
    """
    return frame_picture(decode(source, name), landmarks, framing)


def frame_picture(picture: Picture, landmarks: np.ndarray | None, framing: str) -> Framed:
    """`frame_image` for a picture that is already decoded."""
    if landmarks is not None and np.isnan(landmarks).all():
        landmarks = None
    pixels, digest = picture.pixels, picture.digest
    if checked_framing(framing) == "whole":
        return Framed(*whole_frame(picture, landmarks), digest, "whole", unsure=True)

    whole, fill = None, CROP_FILL
    if CROP_ASPECTS[0] <= pixels.shape[0] / pixels.shape[1] <= CROP_ASPECTS[1]:
        whole = Framed(*whole_frame(picture, landmarks), digest, "crop")
        seen = glance(whole.pixels)
        if seen.crop >= max(SURE, SURE_ODDS * seen.photograph):
            if landmarks is None:
                return replace(whole, unsure=seen.crop < PLAIN_FACE)
            fill = SURE_FILL
        elif seen.crop >= PLAUSIBLE:
            fill = PLAUSIBLE_FILL

    marks = np.full((3, 2), np.nan) if landmarks is None else picture.locate(landmarks)
    faces = find_faces(pixels) if landmarks is None else [_box_around(marks)]
    if whole and faces and _fills(faces[0], pixels, fill):
        return whole
    if whole and not faces and (fill < CROP_FILL or max(pixels.shape) <= TOO_SMALL_TO_REFUSE):
        return replace(whole, how="unsure", unsure=True)
    face = _only(faces, picture)
    frame = face.part(*FRAME)
    moved = ((frame.offsets(marks) + 0.5) * SIZE - 0.5).astype(np.float32)
    how = "face" if landmarks is None else "landmarks"
    return Framed(cut(pixels, frame, SIZE), moved, digest, how, _in_image(face, picture))


def shows_face(frame: np.ndarray) -> bool:
    """Whether there is a face in a frame, however it was made."""
    seen = glance(frame)
    if seen.crop >= PLAIN_FACE or seen.photograph >= PLAIN_PHOTOGRAPH:
        return True
    return is_plain(find(frame[None])[0]) or bool(find_faces(frame))


def _fills(face: Box, pixels: np.ndarray, share: float) -> bool:
    """Whether a face is upright, lies in the middle, and takes this share of the width."""
    height, width = pixels.shape
    offset = max(abs(face.x - width / 2), abs(face.y - height / 2)) / face.side
    return offset <= CROP_OFFSET and face.side >= share * width and abs(face.tilt) < np.pi / 4


def _only(faces: list[Box], picture: Picture) -> Box:
    if len(faces) == 1:
        return faces[0]
    if faces:
        cause = f"shows {len(faces)} faces of about the same size; crop it to one"
    else:
        cause = "no face was found; if the image is a tight crop of one, use --frame whole"
    raise FramingError(
        f"{picture.name}: {cause}, or give the eyes and mouth in an image list"
        " (see `c40face frames`)",
        tuple(_in_image(face, picture) for face in faces),
    )


def _box_around(landmarks: np.ndarray) -> Box:
    """The box that the detector would give a face with these landmarks.

    Its size follows the distance from the eyes to the mouth. That between the eyes has a say too,
    unless it is the smaller of the two, as it is when the head turns.
    """
    left, right, mouth = landmarks
    tilt = np.arctan2(*(right - left)[::-1])
    by_mouth = np.hypot(*(mouth - (left + right) / 2)) / (FEATURES[2, 1] - FEATURES[0, 1])
    by_eyes = np.hypot(*(right - left)) / (FEATURES[1, 0] - FEATURES[0, 0])
    side = max(by_mouth, (by_mouth + by_eyes) / 2)
    x, y = landmarks.mean(axis=0)
    return Box(x, y, max(side, 1.0), tilt).part(0, -FEATURES[:, 1].mean(), 1)


def _in_image(box: Box, picture: Picture) -> Box:
    x, y = (np.array([box.x, box.y]) + 0.5) / picture.scale - 0.5
    return Box(float(x), float(y), box.side / picture.scale, box.tilt)
