"""A made-up person's head, as a mesh and the marks painted on it.

Lengths are in millimetres: x to the image's right, y down from the eyes, z towards the viewer.
Tones run from 0 (black) to 1 (white). The mesh is three grids of rings, one under the other:
the head, the neck with the shoulders, and the hair that hangs behind them.
"""

from types import SimpleNamespace

import numpy as np

from c40face.kernels.pictures.raster import GRAIN

# Each trait is drawn uniformly from its range. A `beard` below 0 means none.
TRAITS = {
    "width": (67, 79), "depth": (88, 100), "crown": (100, 114), "chin": (108, 124),
    "jaw": (2.7, 4.4), "cheek": (1, 6), "ridge": (1, 6), "socket": (7, 12), "ear": (8, 17),
    "eye_x": (28.5, 34.5), "eye_width": (12, 15), "eye_height": (3.8, 5.6),
    "eye_slope": (-0.14, 0.04), "iris": (0.06, 0.3), "lid": (0.15, 0.5),
    "brow_y": (14, 22), "brow_width": (17, 23), "brow_height": (2, 4.6),
    "brow_slope": (-0.12, 0.1), "brow_bend": (0.003, 0.014),
    "nose_y": (34, 44), "nose_width": (14, 20), "nose_depth": (16, 26), "bridge": (3, 10),
    "lip_gap": (24, 31), "mouth_width": (21, 28), "lip": (3, 6), "lip_tone": (0.6, 0.82),
    "mouth_bend": (-0.004, 0.003), "fold": (0.03, 0.22), "smile": (0.6, 1.2), "skew": (-1.5, 1.5),
    "skin": (0.42, 0.86), "hair": (0, 1), "hairline": (48, 80), "parting": (-16, 16),
    "temples": (-14, 16), "volume": (3, 14), "length": (-220, 150), "beard": (-2.5, 0.8),
    "neck": (44, 56),
}  # fmt: skip
_LOW, _RANGE = np.array([(low, high - low) for low, high in TRAITS.values()]).T

HEAD_RINGS, NECK_RINGS, HAIR_RINGS, AROUND = 52, 10, 6, 65
RINGS = HEAD_RINGS + NECK_RINGS + HAIR_RINGS
_EVEN = np.linspace(-1, 1, AROUND)
_ANGLE = np.pi * (0.42 * _EVEN + 0.58 * _EVEN**3)  # 0 at the nose, where detail is densest
_SIN, _COS = np.sin(_ANGLE), np.cos(_ANGLE)
_FLAT = np.sign(_COS) * np.abs(_COS) ** 0.8  # a face is flatter than an ellipse
# The texture's u round a ring, and each ring's height from -1 (crown) to 1 (chin).
_ROUND = np.where(np.abs(_ANGLE) < 1.2, _SIN, np.sign(_ANGLE) * (np.abs(_ANGLE) - 0.268))
_DOWN = np.sin(np.linspace(-np.pi / 2, np.pi / 2, HEAD_RINGS)) * 0.6
_DOWN += np.linspace(-0.4, 0.4, HEAD_RINGS)
_WIDEST = -18  # the height at which the skull is widest
_BARE = -99.0  # far outside the hair


# Each ring's neighbours in its own grid; the first and the last are their own.
_GRIDS = np.split(np.arange(RINGS), [HEAD_RINGS, HEAD_RINGS + NECK_RINGS])
_ABOVE = np.concatenate([np.maximum(grid - 1, grid[0]) for grid in _GRIDS])
_BELOW = np.concatenate([np.minimum(grid + 1, grid[-1]) for grid in _GRIDS])


def _triangles() -> np.ndarray:
    rings = np.concatenate([grid[:-1] for grid in _GRIDS])
    a = (rings[:, None] * AROUND + np.arange(AROUND - 1)).ravel()
    corners = [a, a + 1, a + AROUND, a + 1, a + AROUND + 1, a + AROUND]
    return np.stack(corners, axis=1).reshape(-1, 3).astype(np.int32)


TRIANGLES = _triangles()
HEAD_TRIANGLES = 2 * (HEAD_RINGS - 1) * (AROUND - 1)  # they come first


def normals(points: np.ndarray) -> np.ndarray:
    """The outward unit normals at vertices like `Head.points`, in the same shape."""
    a, b = np.gradient(points, axis=2), points[:, _BELOW] - points[:, _ABOVE]
    normal = a[[1, 2, 0]] * b[[2, 0, 1]] - a[[2, 0, 1]] * b[[1, 2, 0]]
    return normal / (np.sqrt((normal * normal).sum(axis=0)) + 1e-12)


def _bell(values: np.ndarray, centre: float | np.ndarray, width: float | np.ndarray) -> np.ndarray:
    return np.exp(-(((values - centre) / width) ** 2))


class Head:
    """One person. `points` is (3, rings, around): x, y and z of the vertices, at rest.

    `surface` is (5, rings, around), as `raster.paint` takes it for each vertex, but unlit.
    """

    def __init__(self, random: np.random.Generator) -> None:
        self.traits = t = SimpleNamespace(
            **dict(zip(TRAITS, (_LOW + _RANGE * random.random(len(TRAITS))).tolist(), strict=True))
        )
        t.mouth_y = t.nose_y + t.lip_gap
        t.hair = t.skin * (0.1 + 0.6 * t.hair**2.5)
        self.grain = random.random((GRAIN, GRAIN), np.float32) * 2 - 1
        self._moles = random.uniform((-55, -40, 0.8, -0.4), (55, 95, 2.2, 0.6), (4, 4))
        shape = (RINGS, AROUND)
        self.points = np.empty((3, *shape), np.float32)
        self.surface = np.empty((5, *shape), np.float32)
        self.surface[2], self.surface[3] = t.skin, 1
        self._skull()
        self._neck()
        self._hanging_hair()
        self.surface[1] = self.points[1]

    def moved(self, smile: float) -> np.ndarray:
        """The vertices, with the cheeks and mouth drawn up and out and the jaw dropped."""
        points = self.points.copy()
        if smile:
            t, (u, v) = self.traits, self.surface[:2, :HEAD_RINGS]
            corners = smile * _bell(abs(u), t.mouth_width + 4, 22) * _bell(v, t.mouth_y - 6, 26)
            jaw = smile * _bell(u, 0, 45) * np.clip((v - t.mouth_y + 4) / 8, 0, 1)
            points[0, :HEAD_RINGS] += 6 * corners * np.tanh(u / 18)
            points[1, :HEAD_RINGS] += 5 * jaw - 7 * corners
            points[2, :HEAD_RINGS] += 4 * smile * _bell(abs(u), 42, 18) * _bell(v, 32, 18)
        return points

    def landmarks(self, points: np.ndarray) -> np.ndarray:
        """Where the eyes and the mouth are among vertices like `self.points`: x and y, (3, 2)."""
        t, (u, v) = self.traits, self.surface[:2, :HEAD_RINGS]
        found = np.empty((3, 2), np.float32)
        for i, (x, y) in enumerate(((-t.eye_x, -t.skew), (t.eye_x, t.skew), (0, t.mouth_y))):
            row, down = divmod(float(np.interp(y, v[:, 0], np.arange(HEAD_RINGS))), 1)
            column, across = divmod(float(np.interp(x, u[int(row)], np.arange(AROUND))), 1)
            cell = points[:2, int(row) : int(row) + 2, int(column) : int(column) + 2]
            found[i] = cell @ (1 - across, across) @ (1 - down, down)
        return found

    def marks(self, smile: float) -> np.ndarray:
        """What is painted on the skin, as `raster.paint` takes it."""
        t = self.traits
        rows: list[tuple[float, ...]] = []
        skin, dark, y = t.skin, min(t.hair, 0.3 * t.skin), t.mouth_y
        if t.beard > 0:
            rows += [(0, y + 38, 56, 27, 0, -0.012, 8, t.hair, t.beard)]
            rows += [(0, y - 12, t.mouth_width + 3, 5, 0, 0.008, 3, t.hair, t.beard)]
        rows += [
            (u, v, r, r, 0, 0, 1.5, dark, max(0, strength)) for u, v, r, strength in self._moles
        ]
        for side in (-1, 1):
            x, level, slope = side * t.eye_x, side * t.skew, side * t.eye_slope
            wide, high = t.eye_width, t.eye_height * (1 - 0.22 * smile)
            brow = t.brow_width, t.brow_height, side * t.brow_slope, t.brow_bend
            fold = t.fold + 0.2 * smile
            rows += [
                (x - 2 * side, level - 1, wide + 5, 11, 0, 0, 8, 0.4 * skin, t.lid + 0.1),
                (x, level + 11, wide - 1, 1.2, 0, -0.02, 2.5, dark, fold),
                (x, level - high - 4, wide, 0.8, slope, 0.022, 1.6, dark, t.lid),
                (x, level - 1.3, wide + 1.5, high + 0.8, slope, 0.008, 1.5, 0.08, 0.85),
                (x, level + 0.3, wide - 1, high - 0.6, slope, 0.003, 1.2, 0.45 + 0.45 * skin, 1),
                (x, level - 0.3, 6, high + 0.6, 0, 0, 1.2, t.iris, 1),
                (x, level, 2.4, 2.4, 0, 0, 1.2, 0.03, 1),
                (x + 2 * side, level - t.brow_y - 2 * smile, *brow, 2.4, dark, 0.85),
                (side * t.nose_width * 0.52, t.nose_y + 6.5, 4.6, 2.2, 0, 0, 2, 0.08, 0.8),
                (side * t.nose_width, t.nose_y + 2, 1.3, 6, 0, 0, 2.5, dark, 0.35),
                (side * (t.nose_width + 10), t.nose_y + 15, 9, 3, side * 1.5, 0, 5, dark, fold),
            ]
        wide, bend, lips = t.mouth_width, t.mouth_bend, skin * t.lip_tone
        rows += [
            (0, y + 2 * t.lip + 6, 15, 2.5, 0, 0.008, 4, dark, 0.22),
            (0, y + 0.8 * t.lip, wide - 3, t.lip + 0.7, 0, bend - 0.006, 1.8, lips * 1.08, 1),
            (0, y - 0.7 * t.lip, wide - 1, t.lip * 0.8, 0, bend + 0.005, 1.6, lips * 0.85, 1),
            (0, y, wide + 1, 1.1 + 2.2 * smile, 0, bend, 1.5, 0.1, 0.9),
            (0, y - 0.6, wide - 5, 0.1 + 2 * smile, 0, bend, 1.2, 0.9, min(1, 2 * smile)),
        ]
        return np.array(rows, np.float32)

    def _skull(self) -> None:
        t, above = self.traits, _DOWN < 0
        y = (_WIDEST + _DOWN * np.where(above, t.crown + _WIDEST, t.chin - _WIDEST))[:, None]
        girth = np.sqrt(np.maximum(1 - np.abs(_DOWN) ** np.where(above, 2.2, t.jaw), 1e-4))[:, None]
        front = t.depth * np.where(above[:, None], girth, 1 - 0.15 * _DOWN[:, None] ** 3)
        u = t.width * girth * _ROUND
        # The hairline: across the forehead, down the temples, over the ears and to the nape.
        angles = (0, 0.55, 0.9, 1.15, 1.38, 1.5, 1.8, 2.3)
        temple = -t.hairline + t.temples
        line = np.interp(abs(_ANGLE), angles, (-t.hairline, temple, -38, -14, 8, -14, -10, 70))
        hair = line + t.parting * _SIN * _bell(_ANGLE, 0, 0.8) - y
        volume = t.volume * np.clip(hair / 28, 0, 1)
        ears = t.ear * _bell(abs(_ANGLE), 1.68, 0.13) * np.exp(-(((y - 14) / 27) ** 4))
        x, _, z = self.points[:, :HEAD_RINGS]
        x[:] = ((t.width + volume) * girth + ears) * _SIN
        relief = self._relief(u, y) * np.minimum(2 * girth, 1) * np.clip(1 + 2 * _COS, 0, 1)
        z[:] = front + t.depth * girth * (_FLAT - 1) + volume * girth * _COS + relief
        y[-1] = y[-2] + 0.3  # a chin is blunt
        self.points[1, :HEAD_RINGS] = y - volume * np.minimum(_DOWN[:, None], 0) ** 2
        self.surface[0, :HEAD_RINGS], self.surface[4, :HEAD_RINGS] = u, hair

    def _relief(self, u: np.ndarray, y: np.ndarray) -> np.ndarray:
        """How far the features stand out of the plain skull."""
        t, aside = self.traits, np.abs(u).astype(np.float32)
        heights = (-22, -6, t.nose_y - 4, t.nose_y + 2, t.nose_y + 11)
        nose = np.interp(y, heights, (0, t.bridge * 0.5, t.nose_depth, t.nose_depth * 0.9, 0))
        relief = nose * _bell(aside, 0, np.interp(y, (0, t.nose_y), (8, t.nose_width * 0.7)))
        for height, x, across, level, down in (
            (7, t.nose_width * 0.75, 6, t.nose_y + 1, 7),
            (-t.socket, t.eye_x - 4, 17, -1, 13),
            (4, t.eye_x, 11, 0, 7),
            (t.ridge, 26, 28, -t.brow_y, 9),
            (t.cheek, 46, 18, 26, 18),
            (6, 0, t.mouth_width, t.mouth_y - 2, 14),
            (6, 0, 20, t.chin - 18, 12),
        ):
            relief += height * _bell(y, level, down) * _bell(aside, x, across)
        return relief

    def _neck(self) -> None:
        t, rings = self.traits, slice(HEAD_RINGS, HEAD_RINGS + NECK_RINGS)
        y = t.chin + np.array([-70, -25, 0, 12, 24, 34, 38, 52, 75, 220])[:, None]
        flare = np.array([0, 0, 0, 2, 7, 20, 30, 75, 135, 170])[:, None]
        self.points[0, rings] = (t.neck + flare) * _SIN
        self.points[1, rings] = y + np.minimum(flare, 20) * 0.6 * _COS
        self.points[2, rings] = (t.neck + flare / 4) * _COS - 12
        self.surface[0, rings], self.surface[4, rings] = 300 + t.neck * _ANGLE, _BARE
        self.surface[2, rings] *= np.array([0.6, 0.55, 0.6, 0.75, 0.88, 0.92, 1, 1, 1, 1])[:, None]
        self.surface[2, HEAD_RINGS + 6 : rings.stop] = 0.8  # everyone wears the same shirt

    def _hanging_hair(self) -> None:
        t, rings = self.traits, slice(HEAD_RINGS + NECK_RINGS, None)
        size = 1.0 if t.length > 40 else 0.1  # short hair keeps this part inside the skull
        girth = size * np.array([0.8, 0.98, 1.05, 1.06, 1.02, 0.8])[:, None]
        heights = np.array([-62, -30, 10, 0.7 * t.length, 0.95 * t.length, t.length + 8])
        self.points[0, rings] = (t.width + t.volume) * girth * _SIN
        self.points[1, rings] = size * heights[:, None]
        self.points[2, rings] = girth * np.where(_COS > 0, 12, t.depth) * _COS - 10
        self.surface[0, rings], self.surface[4, rings] = self.points[0, rings], -_BARE
