"""A picture of a board, as SVG."""

from collections import Counter
from collections.abc import Iterator
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from c40face.tables import printable
from c40face.topology.board import units
from c40face.topology.board.circuit import Circuit
from c40face.topology.board.positions import positions

_INK, _MUTED, _WIRE = "#1c2530", "#5d6b7a", "#9aa7b5"
_HEAT = np.array([(196, 205, 215), (240, 190, 90), (226, 118, 45), (178, 34, 44)])  # idle to busy
_WIDTH, _HEIGHT = 640, 600  # the most that the nodes take up, in pixels
_ROOMY = 150  # pixels between neighbours when there is space
_DETAILED, _NAMED = 90, 24  # the least spacing at which ports, and names, are written
_LEGEND = 340, 44  # its width and height, before it is scaled to the picture


def board_svg(board: Circuit, load: ArrayLike | None = None, busy: ArrayLike | None = None) -> str:
    """Draw `board`. `load` colours its links and `busy` its nodes: a share from 0 to 1 for each.

    A colour means the same share in every drawing. Elements say which `data-node` or `data-link`
    they are.
    """
    points = positions(board)
    spacing = min(_ROOMY, *(np.array([_WIDTH, _HEIGHT]) / (points.max(axis=0) + 1)))
    size = (points.max(axis=0) + 1) * spacing + 20
    width = max(size[0], 360)
    points = (points + 0.5) * spacing + 10 + [(width - size[0]) / 2, 0]
    shares = None if load is None or not board.links else np.asarray(load, float)
    zoom = width / max(_LEGEND[0], 0.6 * width)
    parts = [
        *_links(board, points, spacing, shares),
        *_nodes(board, points, spacing, None if busy is None else np.asarray(busy, float)),
        f'<g class="key" transform="translate({width / 2:.0f} {size[1] + 4:.0f}) '
        f'scale({zoom:.2f})" font-size="11">',
        *_legend(coloured=shares is not None, shaded=busy is not None),
        "</g>",
    ]
    box = f"{width:.0f} {size[1] + zoom * _LEGEND[1]:.0f}"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {box}" width="{width:.0f}" '
        f'role="img" aria-label="Board {_safe(board.name)}" font-family="system-ui,sans-serif" '
        f'text-anchor="middle" style="max-width:100%;background:#fff">{"".join(parts)}</svg>'
    )


def _links(
    board: Circuit, points: np.ndarray, spacing: float, load: np.ndarray | None
) -> Iterator[str]:
    pairs = [frozenset(link.nodes) for link in board.links]
    total, drawn = Counter(pairs), Counter[frozenset[int]]()
    heat = np.zeros(len(pairs)) if load is None else load.clip(0, 1)
    blocked = _through_nodes(np.array([k.nodes for k in board.links], int).reshape(-1, 2), points)
    for number in heat.argsort(kind="stable"):  # the busiest on top
        link, pair = board.links[number], pairs[number]
        start, end = points[list(link.nodes)]
        # A link bends aside for others between the same two nodes, and for a node in its way.
        offset = 0.3 * (drawn[pair] - (total[pair] - 1) / 2)
        drawn[pair] += 1
        if blocked[number]:
            offset += 0.9
        across = (end - start)[::-1] * [1, -1] / np.linalg.norm(end - start)
        across *= 1 if link.nodes[0] < link.nodes[1] else -1
        bend = (start + end) / 2 + across * offset * spacing
        title = f"{' to '.join(board.ends(link))}, {units.rate_text(board.rate(link))}"
        title += "" if load is None else f", busy {load[number]:.1%}"
        thickness = np.clip(spacing / 55, 0.8, 2.2) * (1 + 1.5 * heat[number])
        dashes = ' stroke-dasharray="7 4"' if link.bandwidth else ""
        yield (
            f'<path data-link="{number}" d="M{_xy(start)}Q{_xy(bend)} {_xy(end)}" '
            f'fill="none"{dashes} '
            f'stroke="{_WIRE if load is None else _hot(heat[number])}" '
            f'stroke-width="{thickness:.1f}"><title>{_safe(title)}</title></path>'
        )
        if spacing >= _DETAILED:
            yield _port(link.ports[0], start, bend, end, spacing)
            yield _port(link.ports[1], end, bend, start, spacing)


def _through_nodes(ends: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Whether each link is level or upright with a node in its way, as a torus's long ones are."""
    found = np.zeros(len(ends), bool)
    for along, across in (points.round().T, points.round().T[::-1]):
        place = np.lexsort((along, across)).argsort()  # of each node, line by line
        found |= (np.ptp(across[ends], axis=1) == 0) & (np.ptp(place[ends], axis=1) > 1)
    return found


def _port(port: int, start: np.ndarray, bend: np.ndarray, end: np.ndarray, spacing: float) -> str:
    """A port's number, on its link just outside the chip."""
    t = np.linspace(0, 1, 200)[:, None]
    curve = (1 - t) ** 2 * start + 2 * t * (1 - t) * bend + t**2 * end
    x, y = curve[(np.abs(curve - start) > _half_chip(spacing) + 8).any(axis=1).argmax()]
    return (
        f'<circle cx="{x:.1f}" cy="{y:.1f}" r="6.5" fill="#fff" stroke="{_WIRE}"/>'
        f'<text x="{x:.1f}" y="{y + 3.2:.1f}" font-size="9" fill="{_INK}">{port}</text>'
    )


def _half_chip(spacing: float) -> np.ndarray:
    return spacing * np.array([0.28, 0.19] if spacing >= _DETAILED else [0.36, 0.23])


def _nodes(
    board: Circuit, points: np.ndarray, spacing: float, busy: np.ndarray | None
) -> Iterator[str]:
    half = np.maximum(_half_chip(spacing), 1.5)
    longest = max(len(node.name) for node in board.nodes)
    for number, (node, (x, y)) in enumerate(zip(board.nodes, points, strict=True)):
        share = 0.0 if busy is None else busy[number]
        title = f"{node.name}, {node.processor.name}"
        title += ", the I/O node" if number == board.host else ""
        title += "" if busy is None else f", busy {share:.1%}"
        outline = (_INK, 2.6) if number == board.host else (_MUTED, min(1.2, spacing / 30))
        yield (
            f'<g data-node="{number}" transform="translate({x:.1f} {y:.1f})">'
            f"<title>{_safe(title)}</title>"
            f'<rect x="{-half[0]:.1f}" y="{-half[1]:.1f}" width="{2 * half[0]:.1f}" '
            f'height="{2 * half[1]:.1f}" rx="{half[1] / 4:.1f}" fill="{_shade(share)}" '
            f'stroke="{outline[0]}" stroke-width="{outline[1]:.1f}"/>'
        )
        if spacing >= _DETAILED:
            yield _label(node.name, -1, spacing / 8, half[0], 'font-weight="600"')
            detail = node.processor.name if busy is None else f"{share:.0%} busy"
            yield _label(detail, spacing / 8.5, spacing / 11, half[0], 'class="detail"')
        elif spacing >= _NAMED:
            size = spacing / (3.7 if longest <= 3 else 4.4)
            yield _label(node.name, size / 3, size, half[0])
        yield "</g>"


def _label(text: str, y: float, size: float, half_width: float, style: str = "") -> str:
    room = int(3.5 * half_width / size)
    text = text if len(text) <= room else text[: room - 1] + "…"
    return f'<text y="{y:.1f}" font-size="{size:.1f}" fill="{_INK}" {style}>{_safe(text)}</text>'


def _legend(*, coloured: bool, shaded: bool) -> Iterator[str]:
    note = "Heavy outline: the I/O node." + (" Darker nodes are busier." if shaded else "")
    yield f'<text y="28" fill="{_MUTED}">{note}</text>'
    if coloured:
        for step in range(20):
            yield f'<rect x="{7 * step - 70}" width="7.5" height="8" fill="{_hot(step / 19)}"/>'
        yield f'<text x="-78" y="8" text-anchor="end" fill="{_MUTED}">link idle</text>'
        yield f'<text x="78" y="8" text-anchor="start" fill="{_MUTED}">100% busy</text>'


def _hot(share: float) -> str:
    stops = np.linspace(0, 1, len(_HEAT))
    return _colour(np.array([np.interp(share, stops, channel) for channel in _HEAT.T]))


def _shade(share: float) -> str:
    return _colour(np.array([243, 247, 251]) - min(share, 1) * np.array([78, 68, 56]))


def _colour(channels: np.ndarray) -> str:
    return "#" + channels.astype(np.uint8).tobytes().hex()


def _xy(point: np.ndarray) -> str:
    return f"{point[0]:.1f} {point[1]:.1f}"


def _safe(text: str) -> str:
    return escape(printable(text))
