"""Showing why a probe got its answer: what the method matched between it and its best model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from c40face.pipeline.dynamic_links import DynamicLinks
from c40face.pipeline.dynamic_links.film import film
from c40face.pipeline.graphs import GraphMethod
from c40face.pipeline.multistage import Multistage
from c40face.pipeline.recogniser import Recogniser
from c40face.pipeline.recogniser.results import Example
from c40face.pipeline.sources import Images, collect
from c40face.pipeline.sources.frames import Frames
from c40face.pipeline.views import Views
from c40face.pipeline.views.explanation import best_view
from c40face.run.figures import Figure, plotting
from c40face.run.figures.faces import Matched, draw_match
from c40face.run.multistage_figures import places
from c40face.topology.machine.leader import led

_SIDE_BY_SIDE = 3  # matches


@led
def explain_matches(
    recogniser: Recogniser, images: Images, *, threshold: float | None = None
) -> list[Matched]:
    """For `matches_figure`: each usable image, its best model, its answer and what was matched."""
    entries = collect(images)
    answers = recogniser.identify(entries, threshold=threshold).results
    return [
        _completed(recogniser, Matched(*pair, answer))
        for pair, answer in zip(recogniser.explain(entries), answers, strict=True)
    ]


def matches_figure(pairs: Sequence[Matched | tuple[Example, Example]]) -> Figure:
    """Each probe beside its best model, with what was matched in them."""
    matches = [Matched(*pair) for pair in pairs]
    across = min(len(matches), _SIDE_BY_SIDE)
    down = -(-len(matches) // across)
    height = 2.7 + 0.5 * any(match.numbers is not None for match in matches)
    with plotting(3.7 * across, height * down) as plot:
        cells = plot.subfigures(down, across, squeeze=False, wspace=0.04)
        for cell, match in zip(cells.flat, matches, strict=False):
            draw_match(cell, match)
        return Figure.of("The probe (left) and its best model (right)", plot)


def _completed(recogniser: Recogniser, match: Matched) -> Matched:
    """With whatever this kind of method has to show."""
    driver: Any = recogniser.driver
    both = Frames.of(np.array([match.probe.pixels, match.model.pixels]))
    if isinstance(driver.method, DynamicLinks):
        match = match._replace(film=film(recogniser.gallery, driver.method, match.probe))
    if match.probe.nodes.size:
        return match._replace(note="the model's grid, and where it was found in the probe")
    if isinstance(driver.method, Views):
        own, found, view = best_view(match.model.pixels, match.probe.pixels)
        colours = np.linspace(0, 1, len(own))
        points = [np.column_stack([nodes, colours]) for nodes in (found, own)]
        return _with_points(match, points, f"{view}; matched points share a colour")
    if isinstance(driver.method, GraphMethod):
        return match._replace(note="an average matches no single points")
    if isinstance(driver.method, Multistage) and {"x", "y"} <= set(driver.placed.transform.parts):
        arrays = driver.run("export", both)
        points = []
        for patterns, lengths in zip(arrays["patterns"], arrays["lengths"], strict=True):
            network, component = np.nonzero(np.arange(patterns.shape[1]) < lengths[:, None])
            where = places(driver.placed.transform, patterns[network, component])
            points.append(np.column_stack([where, (network + 0.5) / len(patterns)]))
        return _with_points(match, points, "where the components lie; a colour for each network")
    numbers = driver.run("describe", both).reshape(2, -1)
    return match._replace(note="the numbers that were compared", numbers=numbers)


def _with_points(match: Matched, points: list[np.ndarray], note: str) -> Matched:
    probe, model = match.probe._replace(nodes=points[0]), match.model._replace(nodes=points[1])
    return match._replace(probe=probe, model=model, note=note)
