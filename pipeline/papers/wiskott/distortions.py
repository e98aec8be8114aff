"""Changes to a frame whose effect is known exactly: warps, and a cluttered background."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from c40face.pipeline.sources.frames import SIZE
from c40face.pipeline.sources.opencv import opencv

CENTRE = (SIZE - 1) / 2
HEAD = (46, 60)  # the half-width and half-height of the ellipse that clutter leaves alone
FACE = (40, 54)  # the same about the face alone, with no wall left around it
ASIDE = (10, 20)  # the least and the most pixels that a face is moved off the centre
SIZES = 1.5  # the largest face over the smallest, as in the paper's database
WAVELENGTH = 96  # of a warp's ripple, in pixels
_PIXELS = np.stack(np.meshgrid(np.arange(SIZE), np.arange(SIZE)), axis=-1).astype(np.float64)


@dataclass(frozen=True)
class Warp:
    """A `shift` in x and y, a `scale` about the centre, and a sine wave of `ripple` pixels."""

    shift: tuple[float, float] = (0.0, 0.0)
    scale: float = 1.0
    ripple: float = 0.0
    phases: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def random(cls, seed: int) -> "Warp":
        """Up to 6 pixels of shift each way, up to 12% of scale, and a ripple of 2 pixels."""
        x, y, scale, *phases = np.random.default_rng(seed).uniform(-1, 1, 5)
        return cls((6 * x, 6 * y), 1.12**scale, 2.0, (np.pi * phases[0], np.pi * phases[1]))

    def of(self, pixels: np.ndarray) -> np.ndarray:
        """The warped frame."""
        cv2, source = opencv(), self._source(_PIXELS).astype(np.float32)
        return cv2.remap(pixels, source, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT_101)

    def moved(self, points: np.ndarray) -> np.ndarray:
        """Where `points` (..., 2) of the frame lie in the warped one."""
        moved = points
        for _ in range(20):
            moved = moved + (points - self._source(moved)) * self.scale
        return moved

    def _source(self, points: np.ndarray) -> np.ndarray:
        wave = np.sin(2 * np.pi * points[..., ::-1] / WAVELENGTH + self.phases)
        return CENTRE + (points - CENTRE - self.shift) / self.scale + self.ripple * wave


def cluttered(pixels: np.ndarray, seed: int) -> np.ndarray:
    """The frame with clutter in place of all that lies around the head."""
    return _surrounded(pixels, _heap(seed), CENTRE, HEAD)


def off_centre(pixels: np.ndarray, seed: int, clutter: bool) -> np.ndarray:
    """The face alone, moved off the centre, before clutter or a wall of its own mean grey."""
    random = np.random.default_rng(seed)
    angle, distance = random.uniform(0, 2 * np.pi), random.uniform(*ASIDE)
    x, y = np.rint(distance * np.array([np.cos(angle), np.sin(angle)]))
    behind = _heap(seed) if clutter else pixels[32:96, 32:96].mean()
    return _surrounded(Warp((x, y)).of(pixels), behind, CENTRE + np.array([x, y]), FACE)


def resized(seed: int) -> Warp:
    """To a size at random. The largest is SIZES times the smallest."""
    return Warp(scale=SIZES ** np.random.default_rng(seed).uniform(-0.5, 0.5))


def _surrounded(pixels: np.ndarray, behind: Any, centre: Any, oval: tuple[int, int]) -> np.ndarray:
    outside = (np.hypot(*((_PIXELS - centre) / oval).T).T - 1).clip(0, 0.08) / 0.08
    return np.rint(pixels + outside * (behind - pixels)).astype(np.uint8)


def _heap(seed: int) -> np.ndarray:
    """Grey discs and bars."""
    random = np.random.default_rng(seed)
    heap = Image.new("L", (SIZE, SIZE), 128)
    pen = ImageDraw.Draw(heap)
    shapes = random.integers([-10, -10, 3, 3, 0], [SIZE, SIZE, 28, 28, 256], (160, 5))
    for x, y, width, height, grey in shapes.tolist():
        (pen.ellipse if grey % 2 else pen.rectangle)((x, y, x + width, y + height), fill=grey)
    return np.asarray(heap, np.float64)
