"""A gallery loaded on a board, ready for probes."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from c40face.errors import InputError, UsageError
from c40face.pipeline.gallery import Gallery, Record, is_gallery
from c40face.pipeline.recogniser import models
from c40face.pipeline.recogniser.driver import Driver
from c40face.pipeline.recogniser.method import Method
from c40face.pipeline.recogniser.placement import ranked
from c40face.pipeline.recogniser.results import Answer, Evaluated, Example, Identification, Match
from c40face.pipeline.recogniser.strangers import BELOW_THRESHOLD, Calibration, Judge
from c40face.pipeline.sources import Images, collect, labelled
from c40face.pipeline.sources.entry import Entry
from c40face.pipeline.sources.frames import Frames, checked_framing
from c40face.pipeline.sources.reading import Batch, Progress, Skipped, silent
from c40face.topology.board import Board
from c40face.topology.machine.choice import checked_rate
from c40face.topology.machine.leader import led
from c40face.topology.timing import Timing

_CALIBRATIONS: dict[str | None, Calibration] = {}


class Recogniser:
    """Loads a `gallery`, which is a gallery file or images of known people, and keeps it loaded.

    `method` is a name, "FILE.py:NAME" or a method of your own; further keywords are its options,
    such as `patch=5`.
    `board` is a topology file, a preset, a shape or a `Board`; by default there is a node per rank.
    The keywords `code`, `memory`, `wait_states` and `messages` change it, as in `load_board`.
    `frame` is "face" or "whole"; by default what the gallery file remembers, or else "face".
    `batch` images run side by side. `progress` is called with a task, a count and a total.
    With a `rate`, such as 25 or "25/s", probes arrive one by one at so many a second.
    Gallery images that cannot be used are an error, unless it is `lenient`.

    Under `mpirun`, every rank makes the same calls and gets the same results, and at most `ranks`
    of them do the work. Only the first rank's arguments are looked at. Threads take turns.
    """

    @led
    def __init__(
        self,
        gallery: "Images | Gallery",
        *,
        method: str | Method | type[Method] | None = None,
        board: Driver | Board | str | Path | None = None,
        frame: str | None = None,
        batch: int | None = None,
        rate: float | str | None = None,
        ranks: int | None = None,
        progress: Progress = silent,
        lenient: bool = False,
        **options: Any,
    ) -> None:
        self._progress, self._turn, rate = progress, threading.RLock(), checked_rate(rate)
        self.driver = driver = Driver.of(method, options, board, batch, ranks)
        with driver.stage("read"):
            ready, entries = _opened(gallery)
        self.framing = checked_framing(frame or (ready and ready.framing))
        self.people, self._owners = models.numbered(
            ready.people if ready else [entry.person or "" for entry in entries]
        )
        if not driver.method.learns:  # which refuses too large a gallery before its images are read
            driver.place(driver.method, self._owners)
        self.gallery, self._refused = (
            (ready, [])
            if ready
            else models.in_memory(driver, entries, self.framing, progress, lenient)
        )
        self.gallery = models.marked(driver, self.gallery)
        if self._refused:
            self.people, self._owners = models.numbered(self.gallery.people)
        if driver.method.learns:
            models.fit(driver, self.gallery, self._owners)
        elif self._refused:
            driver.place(driver.method, self._owners)
        models.load(driver, self.gallery, progress)
        if rate:
            driver.arrive(rate)
        self._by_person = np.argsort(self._owners, kind="stable")
        self._first_models = np.flatnonzero(np.diff(self._owners[self._by_person], prepend=-1))

    @led
    def identify(
        self, images: Images, *, top: int = 1, threshold: float | None = None
    ) -> Identification:
        """The `top` best people for each image. Images that cannot be used are listed as skipped.

        An answer is `known` if its best score reaches `threshold`. By default each probe has its
        own, which few strangers would reach.
        """
        _check(top, threshold)
        with self._turn:
            with self.driver.stage("read"):
                entries = collect(images)
            answers, skipped = [], []
            for batch in self.batches(entries, judged=True):
                skipped += batch.skipped
                if batch.entries:
                    answers += self._answers(batch, top, threshold)[0]
            return Identification(answers, skipped, **self._notes())

    @led
    def evaluate(
        self, probes: Images, *, top: int | None = None, threshold: float | None = None
    ) -> Evaluated:
        """Recognition rates for images of known people. A probe that cannot be used is a miss.

        Every person is scored, unless `top` asks for only so many: that is faster, but leaves out
        the figures that need all scores. Probes whose pixels are in the gallery are left out.
        """
        _check(top, threshold)
        with self._turn:
            # Those who were left with no model still count as enrolled, and are never found.
            people, _ = models.numbered([*self.people, *(e.person or "" for e, _ in self._refused)])
            with self.driver.stage("read"):
                entries = labelled(probes, people)
            table = np.full((len(entries), len(people)), -np.inf, np.float32)
            named = np.zeros(len(entries), bool)
            kept: list[Entry] = []
            refused, left_out = [], []
            for batch in self.batches(entries, unseen=True, judged=True):
                if batch.entries:
                    rows = slice(len(kept), len(kept) + len(batch.entries))
                    answers, table[rows, : len(self.people)] = self._answers(batch, top, threshold)
                    named[rows] = [answer.known for answer in answers]
                kept += batch.entries
                refused += batch.refused
                left_out += [entry.name for entry in batch.left_out]
            kept += [entry for entry, _ in refused]
            skipped = [Skipped.of(*refusal) for refusal in refused]
            if skipped and len(skipped) == len(kept):
                raise InputError(f"no probe could be used: {skipped[0].reason}")
            found: Any = Evaluated.of(
                table[: len(kept)],
                people,
                kept,
                threshold=threshold,
                named=named[: len(kept)],
                left_out=left_out,
                ranks_known=top,
            )
            lost = [Skipped.of(*refusal) for refusal in self._refused]
            return replace(found, skipped=skipped, not_enrolled=lost, **self._notes())

    @led
    def explain(self, images: Images) -> list[tuple[Example, Example]]:
        """For each usable image, its best model and itself, with the nodes that were matched."""
        with self._turn:
            batches = self.batches(collect(images))
            return [pair for batch in batches if batch.entries for pair in self._explained(batch)]

    @led
    def timing(self) -> Timing:
        """The host and emulated time of loading the gallery, and of all probes since."""
        with self._turn:
            return self.driver.timing(self.framing)

    def batches(
        self, entries: Sequence[Entry], *, unseen: bool = False, judged: bool = False
    ) -> Iterator[Batch]:
        """The `entries`, framed. With `unseen`, the gallery's own images are left out."""
        known = {record.digest for record in self.gallery.records} if unseen else set()
        progress = partial(self._progress, "Recognising")
        return self.driver.read(entries, self.framing, progress, known, judged)

    def by_people(self, scores: np.ndarray) -> np.ndarray:
        """From scores (probes, models, ...), each person's best."""
        if len(self.people) == len(self._owners):
            return scores
        with self.driver.stage("gather"):
            return np.maximum.reduceat(scores[:, self._by_person], self._first_models, axis=1)

    def grids(self, models: np.ndarray) -> Any:
        """The x and y (models, columns, rows, 2) of their nodes, if the method matches any."""
        return self.driver.placed.grid(self.gallery.landmarks[models])

    def _answers(
        self, batch: Batch, top: int | None, threshold: float | None
    ) -> tuple[list[Answer], np.ndarray]:
        """A batch's answers, and its scores (probes, people)."""
        scores, ratings = self.driver.run("recognise", batch.frames, top, threshold is None)
        people = self.by_people(scores)
        with self.driver.stage("decide"):
            order = ranked(people, min(top or 1, len(self.people)))
            best = np.take_along_axis(people, order, axis=1).astype(np.float64)
            if threshold is None:
                field = people if ratings is scores else self.by_people(ratings)
                winners = scores.argmax(axis=1)
                leads, reasons = self._judge.verdicts(batch, winners, field)
                least = best[:, 0] - leads
            else:
                least = np.full(len(best), float(threshold))
                reasons = np.full(len(best), BELOW_THRESHOLD)
            answers = []
            columns = (column.tolist() for column in (order, best, least, reasons))
            for entry, numbers, theirs, needed, reason in zip(batch.entries, *columns, strict=True):
                matches = [Match(self.people[n], s) for n, s in zip(numbers, theirs, strict=True)]
                known = theirs[0] >= needed
                answers.append(
                    Answer(entry.name, matches, known, needed, None if known else reason)
                )
            return answers, people

    @cached_property
    def _judge(self) -> Judge:
        method = self.driver.method
        compare = partial(_off_the_board, method, self.framing)
        # A method whose features have a name is known by its options, and need be tried only once.
        known_as = repr(method) if method.cache_key else None
        calibration = _CALIBRATIONS.get(known_as) or Calibration.of(compare, method.perfect)
        if known_as:
            _CALIBRATIONS[known_as] = calibration
        return Judge(self.gallery, self._owners, compare, calibration, method.stranger_limits)

    def _explained(self, batch: Batch) -> list[tuple[Example, Example]]:
        gallery, frames = self.gallery, batch.frames
        winners = self.driver.run("answer", frames, 1).argmax(axis=1)
        if (grids := self.grids(winners)) is None:
            grids = nets = np.empty((frames.count, 0, 0, 2))
        else:
            nets = self.driver.run("locate", frames, winners)
        known = map(
            Example, [gallery.people[m] for m in winners], map(gallery.frame, winners), grids
        )
        found = map(Example, [entry.name for entry in batch.entries], frames.pixels, nets)
        return list(zip(known, found, strict=True))

    def _notes(self) -> dict[str, Any]:
        settings = self.driver.settings | {"frame": self.framing}
        return {"settings": settings, "counters": dict(self.driver.placed.counters)}


def _off_the_board(method: Method, framing: str, faces: Frames) -> Callable[[Frames], np.ndarray]:
    """Rate probes against other `faces`, in this process and on no clock that is reported."""
    driver = Driver(method, "chain:1", ranks=1)
    driver.place(method, np.arange(faces.count))
    models.load(driver, Gallery.in_memory(framing, [Record("", "", "")] * faces.count, faces))
    return lambda probes: driver.run("survey", probes, 1)[1]


def _opened(gallery: "Images | Gallery") -> tuple[Gallery | None, list[Entry]]:
    """Either a gallery that is ready, or the entries to make one of."""
    if isinstance(gallery, list | tuple) and len(gallery) == 1:
        gallery = gallery[0]
    if isinstance(gallery, str | Path) and is_gallery(gallery):
        gallery = Gallery.open(gallery)
    return (gallery, []) if isinstance(gallery, Gallery) else (None, labelled(gallery))


def _check(top: int | None, threshold: float | None) -> None:
    if top is not None and top < 1:
        raise UsageError(f"top is the number of people to name, at least 1; not {top}")
    if threshold is not None and not math.isfinite(threshold):
        raise UsageError(f"a threshold is a finite number, not {threshold}")
