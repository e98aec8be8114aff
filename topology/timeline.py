"""A still picture of what each node, and the busiest links, did during the excerpt of a run."""

import html
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from c40face.tables import duration, printable
from c40face.topology.clock.records import Resources
from c40face.topology.clock.replay import NANOSECONDS
from c40face.topology.slices import colours_of, slices
from c40face.topology.timing.bottleneck import folded
from c40face.topology.timing.ledger import Ledger

_WIDTH, _LEFT, _PLOT = 900, 140, 730  # pixels: the picture, its labels, and its time axis
_NODES, _LANES = 64, 8  # the most rows of each kind
_SHADES = 4  # a pixel that is partly idle is drawn paler, in this many steps


def timeline_svg(timing: Ledger) -> str:
    """An SVG with a row per node, coloured by stage; empty if the board did nothing.

    Its size does not grow with the number of slices, since each pixel shows its main stage.
    """
    if (found := slices(timing)) is None:
        return ""
    numbers = Resources(timing.board)
    names = numbers.names()
    resource, starts, ends, stage_of = found.resource, found.start, found.end, found.stage
    scale = _PLOT / found.whole_until
    busy = np.bincount(resource, ends * scale - starts * scale, len(names))
    stages = np.array([folded(name)[0] for name in timing.stage_names])
    present = stages[np.flatnonzero(np.bincount(stage_of))]
    colours = {name: colour for name, colour in colours_of(timing).items() if name in present}

    title = f"Timeline of {found.covers}"
    legend, top = _legend(colours)
    parts, y = [], top
    for heading, rows in _sections(busy, numbers):
        parts.append(_text(_LEFT, y + 14, heading, 'opacity=".7"'))
        y += 20
        pitch = 18 if len(rows) <= 16 else 9
        for row in rows:
            own = resource == row
            size = f'text-anchor="end" font-size="{min(pitch - 1, 11)}"'
            label = names[row] if len(names[row]) <= 22 else names[row][:21] + "…"
            parts.append(_text(_LEFT - 6, y + pitch * 0.7, label, size))
            spans = np.column_stack([starts[own], ends[own]]) * scale
            parts += _row(spans, stages[stage_of[own]], colours, y, pitch - 2)
            y += pitch
    axis = _axis(found.whole_until / NANOSECONDS, y + 2)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {y + 26}" '
        f'width="{_WIDTH}" style="max-width:100%;height:auto" role="img" aria-label="{title}" '
        f'font-family="sans-serif" font-size="11" fill="currentColor">'
        + _text(_LEFT, 14, title, 'font-size="13" font-weight="bold"')
        + "".join([*legend, *parts, *axis, "</svg>"])
    )


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{html.escape(printable(text))}</text>'


def _legend(colours: dict[str, str]) -> tuple[list[str], int]:
    """The key to the colours, and the height at which it ends."""
    parts, x, y = [], _LEFT, 24
    for stage, colour in colours.items():
        width = 30 + 6 * len(stage)
        if x + width > _WIDTH and x > _LEFT:
            x, y = _LEFT, y + 16
        parts.append(f'<rect x="{x}" y="{y}" width="10" height="10" fill="{colour}"/>')
        parts.append(_text(x + 14, y + 9, stage))
        x += width
    return parts, y + 14


def _sections(busy: np.ndarray, numbers: Resources) -> Iterator[tuple[str, list[int]]]:
    """Each heading, with the resources to draw under it."""
    nodes = len(busy[numbers.cpus])
    cpus = np.sort(np.argsort(-busy[numbers.cpus], kind="stable")[:_NODES])
    yield "CPUs" if nodes <= _NODES else f"The busiest {_NODES} of {nodes:,} CPUs", cpus.tolist()
    lanes = numbers.lanes.start + np.argsort(-busy[numbers.lanes], kind="stable")[:_LANES]
    if rows := [row for row in [numbers.interface, *np.sort(lanes).tolist()] if busy[row]]:
        is_cut = np.count_nonzero(busy[numbers.lanes]) > _LANES
        yield f"Transfers on the busiest {_LANES} link directions" if is_cut else "Transfers", rows


def _row(
    spans: np.ndarray, stages: np.ndarray, colours: dict[str, str], y: int, height: int
) -> Iterator[str]:
    """One resource. `spans` is (slices, 2), in pixels and in order; `stages` names their stages."""
    yield f'<rect x="{_LEFT}" y="{y}" width="{_PLOT}" height="{height}" opacity=".06"/>'
    names = list(colours)
    cover = np.array([_cover(spans[stages == name]) for name in names])
    shades = np.ceil(cover.sum(axis=0) * _SHADES - 1e-6).clip(0, _SHADES).astype(int)
    paths: dict[tuple[int, int], str] = {}
    x = _LEFT
    for look, run in groupby(zip(cover.argmax(axis=0).tolist(), shades.tolist(), strict=True)):
        width = len(list(run))
        paths[look] = paths.get(look, "") + f"M{x} {y + height / 2:g}h{width}"
        x += width
    for (stage, shade), path in paths.items():
        if shade:
            yield (
                f'<path d="{path}" stroke="{colours[names[stage]]}" stroke-width="{height}" '
                f'opacity="{0.2 + 0.8 * shade / _SHADES:.1f}"/>'
            )


def _cover(spans: np.ndarray) -> np.ndarray:
    """The fraction of each pixel that lies inside `spans`."""
    if not len(spans):
        return np.zeros(_PLOT)
    lengths = spans[:, 1] - spans[:, 0]
    so_far = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum()])
    return np.diff(np.interp(np.arange(_PLOT + 1), spans.ravel(), so_far.ravel()))


def _axis(seconds: float, y: int) -> Iterator[str]:
    power = 10 ** np.floor(np.log10(seconds / 8))
    step = next(power * size for size in (1, 2, 5, 10) if seconds / (power * size) <= 8)
    yield f'<path d="M{_LEFT} {y}h{_PLOT}" stroke="currentColor" opacity=".5"/>'
    for tick in np.arange(0, seconds * 1.0001, step):
        x = _LEFT + _PLOT * tick / seconds
        yield f'<path d="M{x:.1f} {y}v4" stroke="currentColor" opacity=".5"/>'
        yield _text(x, y + 16, duration(tick), 'text-anchor="middle"')
