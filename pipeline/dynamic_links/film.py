"""Watching a race: its blobs, its links and its standings, every few steps."""

from typing import Any, NamedTuple

import numpy as np

from c40face.kernels.jets import links, race
from c40face.pipeline.dynamic_links import DynamicLinks
from c40face.pipeline.dynamic_links.on_board import points
from c40face.pipeline.gallery import Gallery
from c40face.pipeline.recogniser import Recogniser
from c40face.pipeline.recogniser.results import Example
from c40face.pipeline.sources.frames import Frames

EVERY = 8  # steps, in which a blob moves by about a neuron
AFTER = 2000  # steps for which the winner's links are watched once the race is over


class Film(NamedTuple):
    """A `probe` and the `winner`, with a picture for every `EVERY` steps.

    `blob` and `attention` are the image's σ(h) and σ(a), (pictures, 20, 21), and `common` is the
    models' σ(h), (pictures, 10, 10). `standings` is r, (pictures, models); 0 for those who are out.
    The race begins at picture `start`, and `model` wins after so many `steps`. `changes` are the
    pictures that follow a change of the links, and 0. For each, `nets` (10, 10, 2) says where the
    links of the winner's neurons lead on average, and `weights` (100, 272) gives their W.
    """

    probe: Example
    winner: Example
    blob: np.ndarray
    attention: np.ndarray
    common: np.ndarray
    standings: np.ndarray
    start: int
    steps: int
    changes: list[int]
    nets: np.ndarray
    weights: np.ndarray
    model: int


def film(gallery: Gallery, method: DynamicLinks, probe: Example) -> Film:
    """The race is the same on every board, so it is run again here, with no emulated time."""
    recogniser = Recogniser(gallery, method=method, board="chain:1", ranks=1)
    placed: Any = recogniser.driver.placed
    given, only = recogniser.driver.run("images", Frames.of(probe.pixels[None])), np.zeros(1, int)
    running, _ = placed.started(*given)
    running.finish(only)
    model, end = int(running.standings().argmax()), int(running.steps[0])

    rules = placed.rules._replace(limit=min(end + AFTER, placed.rules.limit), endless=True)
    running, _ = placed.started(*given, rules)
    heard, pictures = np.zeros((1, race.OFFER), np.float32), []
    weights = {0: links.weights(running.links[0], model)}
    while True:
        going, offers, _ = running.run(only, heard, EVERY)
        if not len(going):
            break
        heard = offers[:, 0]
        pictures.append((*running.blobs(0), running.row(race.R)[0].copy()))
        raced = running.steps[0] - rules.settling
        if raced >= rules.period and raced % rules.period < EVERY:
            weights[len(pictures) - 1] = links.weights(running.links[0], model)
    stacked = np.array([*weights.values()])
    pull = stacked**4  # so that the many weak links count for little
    nets = pull @ points(np.arange(links.IMAGE)) / pull.sum(axis=2, keepdims=True)
    blob, attention, common, standings = map(np.array, zip(*pictures, strict=True))
    return Film(
        probe,
        Example(gallery.people[model], gallery.frame(model), recogniser.grids(only + model)[0]),
        blob,
        attention,
        common,
        standings,
        rules.settling // EVERY,
        end,
        [*weights],
        nets.reshape(-1, links.SIDE, links.SIDE, 2),
        stacked,
        model,
    )
