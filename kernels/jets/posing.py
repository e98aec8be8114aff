"""What a frontal face would look like in another pose, going by the shape of an average head.

The head is an ellipsoid with a bump for the nose. A turn about the upright axis moves each point
along its own row.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from c40face.kernels.jit import kernel
from c40face.kernels.pictures import MIDDLE, SIZE, warp
from c40face.kernels.simd.vectors import plain
from c40face.kernels.work import Work, fixed_loop, steps, unpacking

# In pixels of the frame: the ellipsoid's half-axes, and the depth of the eyes: the pivot.
HALF_WIDTH, HALF_HEIGHT, DEPTH, PIVOT = 54, 85, 48, 45.6
NOSE_HEIGHT, NOSE_Y = 14, 14

# Each of a word's four pixels looks up its place in a table, and is interpolated there.
_WORD_WORK = fixed_loop(4, steps(25, 33, read=4)) + steps(1, 2, write=1)
_WORK = unpacking(SIZE**2 // 4, outside=True) + SIZE**2 // 4 * _WORD_WORK


class Pose(NamedTuple):
    """The face is `mirrored` or not, and turned `yaw` degrees to the right."""

    yaw: float = 0
    mirrored: bool = False


def sources(pose: Pose, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the points at `x` and `y` of a posed face lie in the frontal one.

    All are measured from the middle of the frame.
    """
    x = x.astype(float)
    if pose.yaw:
        along, turned = _turned_rows(pose.yaw)
        rows = np.rint(y + MIDDLE).clip(0, SIZE - 1).astype(int)
        for row in np.unique(rows):
            x[rows == row] = np.interp(x[rows == row], turned[row], along)
    return -x if pose.mirrored else x, y


def posed(pixels: np.ndarray, pose: Pose) -> tuple[np.ndarray, Work]:
    """Frames, uint8 (n, 128, 128), in a pose. Beyond a frame its edge is repeated."""
    out = np.empty(pixels.shape, np.uint8)
    _resample(plain(pixels, np.uint8), _places(pose), out)
    return out, _WORK


def depth(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How far the head's surface lies before the axis of a turn."""
    skull = np.sqrt((1 - (y / HALF_HEIGHT) ** 2) * np.maximum(1 - (x / HALF_WIDTH) ** 2, 0))
    nose = np.exp(-((x / 7) ** 2 + ((y - NOSE_Y) / np.where(y < NOSE_Y, 13, 9)) ** 2) / 2)
    return DEPTH * skull + NOSE_HEIGHT * nose - PIVOT


@cache
def _turned_rows(yaw: float) -> tuple[np.ndarray, np.ndarray]:
    """Points along a row, and the x to which the turn takes them in each row."""
    angle, x, y = np.radians(yaw), np.linspace(-100, 100, 401), np.arange(SIZE)[:, None] - MIDDLE
    turned = x * np.cos(angle) + depth(x, y) * np.sin(angle)
    # Where a row folds back on itself, one of its layers has to go.
    return x, np.minimum.accumulate(turned[:, ::-1], axis=1)[:, ::-1]


@cache
def _places(pose: Pose) -> np.ndarray:
    y, x = np.indices((SIZE, SIZE)) - MIDDLE
    places = np.rint((np.stack(sources(pose, x, y)) + MIDDLE) * warp.PARTS)
    return places.clip(0, warp.LAST).astype(np.int32, order="C")


@kernel
def _resample(pixels: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    room = np.empty(SIZE, np.int32)
    for i in range(len(pixels)):
        fours = warp.prepared(pixels[i])
        for row in range(SIZE):
            warp.sample(fours, places[0, row], places[1, row], room, out[i, row])
