"""The paper's claims, put to the test on any set of faces.

The networks run on the board. What they emit is gathered, and compared in many ways on the host,
off the emulated clock.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np

from c40face.pipeline.multistage import Multistage
from c40face.pipeline.multistage.network import Channels
from c40face.pipeline.multistage.networks import Networks
from c40face.pipeline.multistage.transform import Transform
from c40face.pipeline.papers.grudin.claims import Claims
from c40face.pipeline.papers.grudin.study import Faces, Study
from c40face.pipeline.papers.probes import Probes
from c40face.pipeline.recogniser import Recogniser
from c40face.pipeline.recogniser.driver import Driver
from c40face.pipeline.recogniser.models import numbered
from c40face.pipeline.sources import Images, require_people
from c40face.pipeline.sources.frames import Frames
from c40face.pipeline.sources.reading import Progress, silent
from c40face.topology.board import Board


def _shifted(pixels: np.ndarray, by: int) -> np.ndarray:
    return pixels[:, :, np.maximum(np.arange(pixels.shape[2]) - by, 0)]


def _noisy(pixels: np.ndarray) -> np.ndarray:
    # Seeded by each frame, so that its noise is the same in any batch.
    noise = [np.random.default_rng(frame.sum(axis=1)).normal(0, 5, frame.shape) for frame in pixels]
    return pixels + np.reshape(noise, pixels.shape)


CHANGES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "shift of 1 pixel": partial(_shifted, by=1),
    "shift of 2 pixels": partial(_shifted, by=2),
    "noise of σ = 5": _noisy,
    "gain of 0.7": partial(np.multiply, 0.7),
}


def experiments(
    gallery: Images,
    probes: Images,
    *,
    board: Board | str | Path | None = None,
    frame: str | None = None,
    transform: str | Transform = "isodata",
    progress: Progress = silent,
) -> Claims:
    """Test whether pattern vectors are compact, early and tolerant, and beat two simpler ways.

    `gallery` may be a gallery file, whose framing is then the default for `frame`; otherwise that
    is "face". Probes of people outside the gallery, or whose pixels are in it, are left out;
    those that cannot be read or framed are listed as skipped, and count as misses.
    """
    method = Multistage(transform=transform)
    loaded = Recogniser(gallery, method=method, board=board, frame=frame, progress=progress)
    driver, models, unseen = loaded.driver, loaded.gallery, Probes(loaded, probes)
    pixels = np.concatenate([chunk.pixels for chunk in models.frames()])
    batches = np.split(pixels, range(driver.batch, len(pixels), driver.batch))
    enrolled = [_run(driver, batch, setup=True) for batch in batches]
    probed: list[Faces] = []
    for batch in unseen:
        if not probed:  # the first alone, for the time of each of its components
            driver.run("patterns", batch.frames[:1])
        probed.append(_run(driver, batch.frames.pixels, setup=False))
    with driver.stage("analyse"):
        entries = unseen.used + unseen.missed
        numbers = numbered([*models.people, *require_people(entries)])[1]
        people, truth = np.split(numbers, [len(models)])
        study = Study(cast(Networks, driver.placed).transform, enrolled, people, probed, truth)
        claims = study.claims([entry.group for entry in entries], unseen.left_out, unseen.skipped)
    return replace(claims, timing=loaded.timing())


def _run(driver: Driver, pixels: np.ndarray, *, setup: bool) -> Faces:
    """What the board makes of a batch: of models if `setup`, or else of probes and `CHANGES`."""

    def gathered(pixels: np.ndarray, first_level: bool = False) -> Channels:
        if pixels.dtype != np.uint8:
            pixels = np.rint(pixels).clip(0, 255).astype(np.uint8)
        frames = Frames.of(np.ascontiguousarray(pixels))
        return driver.run("on_host", frames, first_level, setup=setup)

    changed = {} if setup else {name: gathered(change(pixels)) for name, change in CHANGES.items()}
    return Faces(pixels, gathered(pixels, True), gathered(pixels), changed)
