"""Faces in the frame that every method works on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from c40face.errors import UsageError

SIZE = 128
FRAME_WORDS = SIZE * SIZE // 4
FRAMINGS = ("face", "whole")


def checked_framing(framing: Any) -> str:
    """The name of a framing; for None, the default."""
    if framing not in (None, *FRAMINGS):
        raise UsageError(f"the framing is 'face' or 'whole', not {framing!r}")
    return framing or FRAMINGS[0]


@dataclass(frozen=True)
class Frames:
    """A batch of framed faces.

    `pixels` is uint8 (n, 128, 128). `landmarks` is float32 (n, 3, 2): x and y of the left eye, the
    right eye and the mouth, with pixel centres at whole numbers, or NaN where none were given.
    In a program for the machine they have rows only where the I/O node is; `count` is always n.
    `start` is how many frames the machine has had before these. Work is placed by a frame's number
    in the whole run, so that it does not depend on the size of the batches.
    """

    pixels: np.ndarray
    landmarks: np.ndarray
    count: int
    start: int = 0

    @classmethod
    def of(cls, pixels: np.ndarray, landmarks: np.ndarray | None = None) -> "Frames":
        if landmarks is None:
            landmarks = np.full((len(pixels), 3, 2), np.nan, np.float32)
        return cls(pixels, landmarks, len(pixels))

    @property
    def numbers(self) -> np.ndarray:
        return self.start + np.arange(self.count)

    def __getitem__(self, chosen: slice) -> "Frames":
        return Frames(self.pixels[chosen], self.landmarks[chosen], len(range(self.count)[chosen]))
