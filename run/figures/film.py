"""Dynamic link matching as a film: an SVG that its own style sheet plays, with no script."""

import base64
import hashlib
import html
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageColor

from c40face.kernels.jets.layers import FRAME
from c40face.pipeline.dynamic_links.film import EVERY, Film
from c40face.pipeline.graphs.grids import IMAGE_X, IMAGE_Y, SPACING
from c40face.pipeline.sources.frames import SIZE
from c40face.run.figures import COLOURS, GRID, INK, MUTED, Figure
from c40face.run.figures.faces import NET
from c40face.tables import printable

PICTURES_A_SECOND = 15
RIVALS = 24  # models whose standing r is drawn beside the winner's
BLOB, ATTENTION = "#ff3b1d", "#3fa9ff"
_PITCH, _WIDTH, _HEIGHT = 140, 548, 232  # of the panels and of the whole, in a frame's pixels
_TOP, _CHART_TOP, _CHART_LEFT, _CHART_HEIGHT = 12, 162, 18, 54
_CHART_WIDTH = _WIDTH - _CHART_LEFT - 2


class Moving(Figure):
    """An SVG that plays, with a switch to pause it."""

    def __html__(self) -> str:
        return (
            '<figure class="wide film" style="width:1100px;max-width:100%"><style>'
            ".film:has(:checked) * { animation-play-state: paused !important }"
            ".film picture > svg { display: block; min-width: 620px }</style>"
            f"<picture>{self.content.decode()}</picture><figcaption>{html.escape(self.caption)} "
            '<label><input type="checkbox"> pause</label></figcaption></figure>'
        )

    _repr_html_ = __html__


def film_figure(film: Film) -> Figure:
    """The blobs on the probe and the models, the winner's links, and each model's r."""
    name = f"film{hashlib.sha256(film.blob.tobytes()).hexdigest()[:8]}"
    corner, end = film.winner.nodes[0, 0], film.winner.nodes[-1, -1]
    framed = (
        np.array([IMAGE_X[[0, -1]], IMAGE_Y[[0, -1]]]).T + np.array([[-1], [1]]) * FRAME * SPACING
    )
    panels = {
        "The probe: blob and attention": _face(film.probe.pixels)
        + _roll(0.4 * film.attention, ATTENTION, *framed)
        + _roll(film.blob, BLOB, *framed),
        "The winner: the models' blob": _face(film.winner.pixels)
        + _net(film.winner.nodes, 0.3)
        + _roll(film.common, BLOB, corner, end),
        "Where the winner's links lead": _face(film.probe.pixels)
        + _in_turn([_net(net, 0.7) for net in film.nets]),
        "Its links: a patch for each neuron": _in_turn([*map(_patches, film.weights)]),
    }
    parts = [
        f'<text x="{i * _PITCH}" y="7">{title}</text>'
        f'<svg x="{i * _PITCH}" y="{_TOP}" width="{SIZE}" height="{SIZE}">{content}</svg>'
        for i, (title, content) in enumerate(panels.items())
    ]
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" id="{name}" viewBox="0 0 {_WIDTH} {_HEIGHT}" '
        f'role="img" font-family="system-ui, sans-serif" font-size="7" fill="{INK}">'
        f"<style>{_animation(film, name)}</style>{''.join(parts)}{_chart(film)}</svg>"
    )
    caption = f"Dynamic link matching of {film.probe.name}: {film.winner.name} wins the race."
    return Moving(printable(caption), svg, 11)


def _animation(film: Film, name: str) -> str:
    """The style sheet that plays the SVG whose id is `name`."""
    count = len(film.blob)
    # With reduced motion, or in print, the film stands at its last picture.
    plays = f"{count / PICTURES_A_SECOND:.2f}s infinite"
    frames = [
        f"@keyframes {name}-roll {{ from {{ transform: none }} }}",
        f"#{name} .roll {{ transform: translateX(calc({1 - count} * var(--picture))) }}",
        f"#{name} .later {{ visibility: hidden }}",
    ]
    moves = [f"#{name} .roll {{ animation: {name}-roll steps({count}, jump-none) {plays} }}"]
    for i, (first, last) in enumerate(zip(film.changes, [*film.changes[1:], count], strict=True)):
        stops = {0.0: "hidden", first / count: "visible", last / count: "hidden"}
        keys = " ".join(f"{t:.3%} {{ visibility: {seen} }}" for t, seen in stops.items())
        frames.append(f"@keyframes {name}-{i} {{ {keys} }}")
        moves.append(f"#{name} .change{i} {{ animation: {name}-{i} step-end {plays} }}")
    if_wanted = "@media screen and (prefers-reduced-motion: no-preference)"
    return f"{''.join(frames)}{if_wanted} {{{''.join(moves)}}}"


def _image(pixels: np.ndarray, attributes: str) -> str:
    buffer = io.BytesIO()
    Image.fromarray(pixels.astype(np.uint8)).save(buffer, "PNG")
    address = f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return f'<image href="{address}" preserveAspectRatio="none" {attributes}/>'


def _face(pixels: np.ndarray) -> str:
    return _image(0.8 * pixels, f'width="{SIZE}" height="{SIZE}"')


def _roll(values: np.ndarray, colour: str, first: np.ndarray, last: np.ndarray) -> str:
    """A strip of pictures (n, columns, rows) behind a window from neuron `first` to `last`."""
    _, columns, rows = values.shape
    pitch = (last - first) / (columns - 1, rows - 1)
    (x, y), (width, height) = first + 0.5 - pitch / 2, abs(pitch * (columns, rows))
    alpha = np.pad(values, [(0, 0), (0, 1), (0, 0)]).reshape(-1, rows).T  # a gap after each
    strip = np.empty((*alpha.shape, 4))
    strip[..., :3], strip[..., 3] = ImageColor.getrgb(colour), np.rint(alpha * 15) * 15
    place = f'width="{alpha.shape[1]}" height="{rows}" style="--picture:{columns + 1}px"'
    return (
        f'<svg x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" '
        f'viewBox="0 0 {columns} {rows}" preserveAspectRatio="none">'
        + _image(strip, f'class="roll" {place}')
        + "</svg>"
    )


def _in_turn(pictures: Sequence[str]) -> str:
    """One for each change of the links."""
    return "".join(
        f'<g class="change{i}{" later" * (i + 1 < len(pictures))}">{picture}</g>'
        for i, picture in enumerate(pictures)
    )


def _lines(lines: Sequence[np.ndarray], colour: str, width: float) -> str:
    path = "".join("M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in line) for line in lines)
    return f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width}"/>'


def _net(nodes: np.ndarray, width: float) -> str:
    return _lines([*(nodes + 0.5), *(nodes + 0.5).swapaxes(0, 1)], NET, width)


def _patches(weights: np.ndarray) -> str:
    """Each model neuron's 8 × 8 links, in that neuron's place."""
    patches = np.pad(weights[weights > 0].reshape(10, 10, 8, 8), [(0, 0)] * 2 + [(0, 1)] * 2)
    grey = 255 * patches.transpose(1, 3, 0, 2).reshape(90, 90)[:-1, :-1].clip(0, 1)
    return _image(grey, f'width="{SIZE}" height="{SIZE}" style="image-rendering:pixelated"')


def _chart(film: Film) -> str:
    """Each model's r by the step, under a cursor."""
    count, standings = len(film.standings), film.standings
    x = np.linspace(0, _CHART_WIDTH, count)

    def curve(model: int) -> np.ndarray:
        last = min(int(np.count_nonzero(standings[:, model])), count - 1)
        height = 2 * _CHART_HEIGHT * (1 - standings[:, model].clip(0.5, 1))
        return np.column_stack([x, height])[min(film.start, last) : last + 1]

    rivals = np.argsort(-np.count_nonzero(standings, axis=0), kind="stable")[: RIVALS + 1]
    rules = [np.array([(0, y), (_CHART_WIDTH, y)]) for y in (0, _CHART_HEIGHT)]
    marks = {0: "step 0", film.start: f"{film.start * EVERY:,}: the race begins"}
    labels = "".join(
        f'<text x="{x[picture]:.1f}" y="{_CHART_HEIGHT + 10}">{text}</text>'
        for picture, text in marks.items()
    )
    return (
        f"<text y=\"{_CHART_TOP - 7}\">The race: each model's standing r, the winner's in blue. "
        f"A model drops out at 0.5. The race ends at step {film.steps:,}.</text>"
        f'<g transform="translate({_CHART_LEFT} {_CHART_TOP})" fill="{MUTED}">{labels}'
        f'<g text-anchor="end"><text x="-4" y="2">1</text><text x="-4" y="{_CHART_HEIGHT + 2}">0.5'
        f'</text><text x="{_CHART_WIDTH}" y="{_CHART_HEIGHT + 10}">{count * EVERY:,}</text></g>'
        + _lines(rules, GRID, 0.6)
        + _lines([*map(curve, rivals)], "#9aa6b2", 0.5)
        + _lines([curve(film.model)], COLOURS[0], 1.2)
        + f'<path class="roll" style="--picture:{-_CHART_WIDTH / max(count - 1, 1):.4f}px" '
        f'd="M0,-3V{_CHART_HEIGHT + 2}" stroke="{BLOB}" stroke-width="0.7"/></g>'
    )
