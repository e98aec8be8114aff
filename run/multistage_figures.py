"""Pictures of the multistage network: what it makes of a face, step by step."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap

from c40face.errors import UsageError
from c40face.kernels.multistage import levels
from c40face.pipeline.multistage.analysis import LEVEL_NAMES, Analysis, analyse
from c40face.pipeline.multistage.clustering import Gabor
from c40face.pipeline.multistage.fronts import MIDLINE
from c40face.pipeline.multistage.transform import Transform
from c40face.pipeline.recogniser.export import Features
from c40face.pipeline.sources import Entry
from c40face.run.figures import COLOURS, GRID, Figure, plotting, shortened

MOST_FACES = 8


def face_figures(faces: Sequence[Analysis]) -> list[Figure]:
    """The levels, the clusters and the pattern vectors of the first `MOST_FACES` faces."""
    return [draw(faces[:MOST_FACES]) for draw in (levels_figure, clusters_figure, patterns_figure)]


def feature_figures(features: Features) -> list[Figure]:
    """`face_figures` of the first images whose patterns were exported."""
    arrays, settings = features.arrays, features.settings
    faces = map(Entry, arrays["frames"][:MOST_FACES], map(str, arrays["names"]))
    transform, components = settings["transform"], settings["components"]
    return face_figures([analyse(face, transform, components=components) for face in faces])


def levels_figure(faces: Sequence[Analysis]) -> Figure:
    """Each face, its three levels, and the connectivity within each."""
    with plotting(8.5, 0.4 + 1.95 * len(faces)) as plot:
        titles = ["", "three levels", *(f"connectivity of {name}" for name in LEVEL_NAMES)]
        for face, row in zip(faces, _panels(plot, faces, titles), strict=True):
            row[0].imshow(face.pixels, vmin=0, vmax=255)
            row[1].imshow(np.array([0.6, 0, 1])[face.levels], vmin=0, vmax=1)
            for level, axes in enumerate(row[2:]):
                own = np.ma.masked_where(face.levels != level, face.connectivity)
                shown = axes.imshow(own, cmap="viridis", vmin=-0.5, vmax=8.5)
        plot.colorbar(shown, ax=plot.axes, shrink=0.8, aspect=20 * len(faces), label="neighbours")
        caption = (
            "Each pixel's level: 0 (grey) is flat, + (black) a valley and − (white) a ridge. "
            "Its connectivity is the number of its neighbours at the same level"
        )
        return Figure.of(caption, plot)


def clusters_figure(faces: Sequence[Analysis]) -> Figure:
    """The clusters of level 1 by `isodata`, and where each network's components lie."""
    placed = bool(faces) and {"m", "y", "x"} <= set(faces[0].transform.parts)
    titles = [f"clusters of {name}" for name in LEVEL_NAMES]
    if placed:
        titles += [f"output of {name.removeprefix('level ')}" for name in faces[0].networks]
    with plotting(0.6 + 1.5 * len(titles), 0.4 + 1.85 * len(faces)) as plot:
        for face, row in zip(faces, _panels(plot, faces, titles), strict=True):
            for level, axes in enumerate(row[: len(LEVEL_NAMES)]):
                own = np.ma.masked_where(face.levels != level, face.grades)
                axes.imshow(own, cmap=ListedColormap(COLOURS), vmin=-0.5, vmax=len(COLOURS) - 0.5)
                axes.hlines(levels.TOPS[1:-1] - 0.5, -0.5, levels.WIDTH - 0.5, GRID, lw=0.6)
                axes.vlines(levels.LEFTS[1:-1] - 0.5, -0.5, levels.HEIGHT - 0.5, GRID, lw=0.6)
            for pattern, axes in zip(face.patterns, row[len(LEVEL_NAMES) :], strict=False):
                _components(axes, face, pattern)
        caption = "Each segment's clusters by isodata: blue has the best grade, then orange, green"
        output = ". In the output, a disc's area is its mass, and the dark ones come first"
        return Figure.of(caption + output * placed, plot)


def patterns_figure(faces: Sequence[Analysis]) -> Figure:
    """Each network's output against the stage at which it appears, as in the paper's Figure 2."""
    titles = ["", *(faces[0].networks if faces else ())]
    with plotting(9, 0.7 + 1.5 * len(faces)) as plot:
        grid = _panels(plot, faces, titles, pictures=1)
        for face, row in zip(faces, grid, strict=True):
            row[0].imshow(face.pixels, vmin=0, vmax=255)
            for n, (pattern, axes) in enumerate(zip(face.patterns, row[1:], strict=True), 1):
                _pattern(axes, face, pattern, COLOURS[n - 1])
                axes.sharex(grid[0, n])
                axes.sharey(grid[0, n])
        for axes in grid[-1, 1:]:
            axes.autoscale()
            axes.set_xlabel("component")
        return Figure.of(f"Each network's pattern vector ({faces[0].transform.name})", plot)


def _panels(
    plot: Any, faces: Sequence[Analysis], titles: list[str], pictures: int | None = None
) -> np.ndarray:
    """A row of axes for each face. The first `pictures` of a row, or all, are for images."""
    if not faces:
        raise UsageError("a figure needs at least one face")
    plots = len(titles[pictures:]) if pictures else 0
    widths = [1.0] * (len(titles) - plots) + [6 / max(plots, 1)] * plots
    grid = plot.subplots(len(faces), len(titles), squeeze=False, width_ratios=widths)
    for axes in grid[:, :pictures].flat:
        axes.set(xticks=[], yticks=[], frame_on=False)
    for axes, title in zip(grid[0], titles, strict=True):
        axes.set_title(title, fontsize=9.5)
    for axes, face in zip(grid[:, 0], faces, strict=True):
        axes.set_ylabel(shortened(face.name, 20))
    return grid


def _pattern(axes: Any, face: Analysis, pattern: np.ndarray, colour: str) -> None:
    if isinstance(face.transform, Gabor):  # the masses are nearly all alike; the jets are not
        jets = pattern[:, 3:].T
        extent = (0.5, len(pattern) + 0.5, len(jets) - 0.5, -0.5)
        axes.imshow(jets, cmap="viridis", vmin=0, vmax=0.35, aspect="auto", extent=extent)
        axes.set_ylabel("wavelet")
        axes.grid(False)
    else:
        axes.bar(np.arange(len(pattern)) + 1, pattern[:, 0], 0.8, color=colour)
        axes.set_ylabel(face.transform.parts[0])


def places(transform: Transform, components: np.ndarray) -> np.ndarray:
    """The x and y (n, 2) in the frame of `components` (n, parts), which must have those parts."""
    x, y = (components[:, transform.parts.index(part)] for part in "xy")
    return np.column_stack([MIDLINE - x if isinstance(transform, Gabor) else x + levels.LEFT, y])


def _components(axes: Any, face: Analysis, pattern: np.ndarray) -> None:
    """A disc on the face for each component of one network's `pattern`, by its share of mass."""
    mass = face.transform.parts.index("m")
    usual = np.mean([network[:, mass].sum() for network in face.patterns])
    x, y = places(face.transform, pattern).T
    axes.imshow(face.pixels, vmin=0, vmax=255, alpha=0.45)
    style = {"cmap": "plasma", "alpha": 0.85, "edgecolors": "white", "linewidths": 0.3}
    axes.scatter(x - levels.LEFT, y, 1500 * pattern[:, mass] / usual, np.arange(len(x)), **style)
    axes.set(xlim=(-0.5, levels.WIDTH - 0.5), ylim=(levels.HEIGHT - 0.5, -0.5))
