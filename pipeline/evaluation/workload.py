"""Runs that share work: one gallery on many boards, and many galleries on one board."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from c40face.errors import InputError
from c40face.pipeline import heads
from c40face.pipeline.evaluation.metrics import Rate
from c40face.pipeline.gallery import Gallery
from c40face.pipeline.recogniser import Recogniser
from c40face.pipeline.recogniser.driver import Driver
from c40face.pipeline.recogniser.results import Skipped
from c40face.pipeline.sources import collect
from c40face.pipeline.sources.frames import SIZE, Frames, checked_framing
from c40face.pipeline.sources.reading import Progress, silent
from c40face.topology.board import Board
from c40face.topology.timing import Timing

_NOBODY = 2 * 10**6  # the first of some rendered heads that no gallery holds
_STRANGERS = 8  # different ones


def remember_features(gallery: Gallery, driver: Driver) -> None:
    """Describe a gallery's models once for all later runs, if the method's features can be kept."""
    key = driver.method.cache_key
    if key and gallery.features(key) is None:
        gallery.remember(key, [driver.run("describe", f, setup=True) for f in gallery.frames()])


class SharedBoard:
    """Many galleries that take turns on one board. The keywords are the `Recogniser`'s."""

    def __init__(
        self, frame: str | None = None, progress: Progress = silent, **settings: Any
    ) -> None:
        self.framing, self.progress = checked_framing(frame), progress
        method, board = settings.pop("method", None), settings.pop("board", None)
        self._each = each = {key: settings.pop(key, None) for key in ("batch", "ranks")}
        self.driver = Driver.of(method, settings, board, each["batch"], each["ranks"])

    def load(self, gallery: Gallery, progress: Progress = silent) -> Recogniser:
        method, board = self.driver.method, self.driver
        return Recogniser(gallery, method=method, board=board, progress=progress, **self._each)


class Workload:
    """The images are read and framed only once. `options` are keywords of the `Recogniser`.

    With `described`, the gallery's features are found only once too, so that the set-up of a later
    run leaves that work out.
    """

    def __init__(
        self, gallery: Any, probes: Any, top: int, options: dict[str, Any], described: bool = False
    ) -> None:
        self._gallery: Any = list(gallery) if isinstance(gallery, Iterator) else gallery
        self._entries, self._top, self._options = collect(probes), top, options
        self._described = described
        self.frames: Any = None  # the usable probes', once a board has been found that can run
        self.settings: dict[str, Any] = {}
        self.skipped: list[Skipped] = []

    @property
    def models(self) -> int:
        return len(self._gallery) if self.frames else 0

    def recogniser(self, board: Board, **changes: Any) -> Recogniser:
        """The gallery, loaded on a board."""
        options = self._options | changes
        recogniser = Recogniser(self._gallery, board=board, ranks=len(board), **options)
        if self.frames is None:
            self._read(recogniser)
        self.settings = recogniser.driver.settings | {"frame": recogniser.framing}
        return recogniser

    def run(self, board: Board, frames: Frames | None = None, **changes: Any) -> Timing:
        """The timing of `identify`, for the probes or for other `frames`."""
        recogniser = self.recogniser(board, **changes)
        recogniser.driver.run("recognise", frames or self.frames, self._top, True)
        timing = recogniser.timing()
        if self._described:
            remember_features(self._gallery, recogniser.driver)
        return timing

    def rank1(self, board: Board) -> Rate | None:
        """As `evaluate` gives it; None if the probes are not new images of named people."""
        try:
            return self.recogniser(board).evaluate(self._entries, top=1).rank_curve[0]
        except InputError:
            return None

    def sample(self, count: int, strangers: int = 0) -> Frames:
        """`count` probes, with `strangers` spread among them. Too few probes are repeated.

        A stranger is a rendered head. Some methods take longest over a face that matches nobody.
        """
        total = self.frames.count
        chosen = np.arange(count) * total // count if count < total else np.arange(count) % total
        nobody = [heads.render(_NOBODY + n).pixels for n in range(min(strangers, _STRANGERS))]
        places = (np.arange(strangers) + 1) * count // max(strangers, 1)
        pixels = np.insert(
            self.frames.pixels[chosen], places, np.resize(nobody, (strangers, SIZE, SIZE)), axis=0
        )
        return Frames.of(pixels, np.insert(self.frames.landmarks[chosen], places, np.nan, axis=0))

    def _read(self, recogniser: Recogniser) -> None:
        batches = list(recogniser.batches(self._entries))
        self.skipped = [skipped for batch in batches for skipped in batch.skipped]
        if len(self.skipped) == len(self._entries):
            raise InputError(f"no probe could be used: {self.skipped[0].reason}")
        parts = ((batch.frames.pixels, batch.frames.landmarks) for batch in batches)
        self.frames = Frames.of(*map(np.concatenate, zip(*parts, strict=True)))
        self._gallery = recogniser.gallery
