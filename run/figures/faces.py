"""Faces, with the points that were matched on them."""

import textwrap
from typing import Any, NamedTuple

import numpy as np

from c40face.pipeline.recogniser.results import Answer, Example
from c40face.pipeline.sources.frames import SIZE
from c40face.run.figures import COLOURS, INK, MUTED, shortened

NET = "#ffd23c"


class Matched(NamedTuple):
    """A probe beside its best model, with the `answer` and a `note` on what is drawn.

    Each one's `nodes` are a grid (columns, rows, 2), or points (n, 3): x, y and a colour from 0 to
    1. A method with neither shows the `numbers` (2, n) that describe the two.
    """

    model: Example
    probe: Example
    answer: Answer | None = None
    note: str = ""
    numbers: np.ndarray | None = None
    film: Any = None  # of a race of dynamic links


def draw_match(cell: Any, match: Matched) -> None:
    """Fill one `cell` of a figure."""
    notes = [match.note]
    if answer := match.answer:
        person, score = answer.matches[0]
        name, colour = (shortened(person, 22), INK) if answer.known else ("unknown", COLOURS[3])
        cell.suptitle(f"{name}: {score:.4f}", weight="bold", color=colour)
        threshold = f"threshold {answer.threshold:.4f}" if np.isfinite(answer.threshold) else ""
        notes.insert(0, ": ".join(filter(None, [threshold, answer.reason])))
    lines = (textwrap.fill(note, 56) for note in notes if note)
    cell.supxlabel("\n".join(lines), size=8.5, color=MUTED)

    heights = [1] if match.numbers is None else [5, 1]
    faces, *strips = cell.subplots(len(heights), 2, squeeze=False, height_ratios=heights)
    for axes, example in zip(faces, (match.probe, match.model), strict=True):
        draw_face(axes, example.pixels, shortened(example.name, 24))
        if example.nodes.ndim == 2:
            x, y, colours = example.nodes.T
            style = {"cmap": "turbo", "edgecolors": "white", "linewidths": 0.3}
            axes.scatter(x, y, 16, colours, vmin=0, vmax=1, **style)
        else:
            draw_grid(axes, example.nodes)
    if match.numbers is not None:
        strips[0][1].sharey(strips[0][0])
        for axes, values in zip(strips[0], match.numbers, strict=True):
            axes.plot(values, linewidth=0.7)
            axes.set_axis_off()


def draw_face(axes: Any, pixels: np.ndarray, title: str = "") -> None:
    axes.imshow(pixels, vmin=0, vmax=255)
    axes.set(xticks=[], yticks=[], xlim=(-3, SIZE + 2), ylim=(SIZE + 2, -3), frame_on=False)
    axes.set_title(shortened(title, 31), fontsize=8.5)


def draw_grid(axes: Any, nodes: np.ndarray) -> None:
    for lines in (nodes, nodes.swapaxes(0, 1)) if nodes.size else ():
        axes.plot(*lines.T, color=NET, linewidth=0.7)
    draw_dots(axes, nodes, 3)


def draw_dots(axes: Any, nodes: np.ndarray, size: float) -> None:
    axes.scatter(
        *nodes.reshape(-1, 2).T, s=size, color=NET, edgecolors="black", linewidths=0.2, zorder=3
    )
