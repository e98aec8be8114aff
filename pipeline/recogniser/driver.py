"""The driver: with its `Reader`, the one part of the recognisers that knows of ranks.

All else runs on the first rank alone, as one process would. It calls the driver, whose twins on the
other ranks join in. They learn how many frames or models there are, but get the data itself only
over the board's links.
"""

from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from c40face.errors import UsageError
from c40face.pipeline.recogniser import methods
from c40face.pipeline.recogniser.method import Method
from c40face.pipeline.recogniser.placement import MAX_BATCH, Piece
from c40face.pipeline.recogniser.reader import Reader
from c40face.pipeline.sources import reading
from c40face.pipeline.sources.entry import Entry
from c40face.pipeline.sources.frames import Frames
from c40face.topology.board import Board
from c40face.topology.machine import Machine
from c40face.topology.machine.choice import changed_board
from c40face.topology.machine.leader import Twinned, everywhere
from c40face.topology.sharing import jobs_at_once, too_large
from c40face.topology.timing import Timing

BATCH_SCORES = 2**22  # the most that a batch makes, unless the user has chosen its size


class Driver(Twinned):
    """Runs a `method` on a `board`, `batch` images at a time, with at most so many `ranks`.

    The host may run several of the board's batches side by side, which changes no emulated time.
    With another driver for a board, the two take turns on one machine.
    """

    def __init__(
        self,
        method: Method,
        board: "Driver | Board | str | Path | None",
        batch: int | None = None,
        ranks: int | None = None,
    ) -> None:
        if batch is not None and not 1 <= batch <= MAX_BATCH:
            raise UsageError(f"a batch is 1 to {MAX_BATCH} images, not {batch}")
        super().__init__(ranks)
        self.method, self.batch = method, batch or method.batch
        self._start(board, batch)
        self.machine.board.check_stages({*methods.stages(), *method.stages, *method.finer})
        self.stage = self.machine.stage

    @classmethod
    def of(cls, method: Any, keywords: dict[str, Any], board: Any, *settings: int | None) -> Self:
        """For a user's call, whose `keywords` are the method's options and changes to the board."""
        board = changed_board(board, keywords)
        driver = cls(methods.choose(method, keywords), board, *settings)
        if not (isinstance(method, Method) or keywords.get("mapping")):
            driver.method = driver.method.mapped_as(driver.machine.board)
        return driver

    def read(
        self,
        entries: Sequence[Entry],
        framing: str,
        progress: Callable[[int, int], None] = lambda done, total: None,
        known: Container[str] = (),
        judged: bool = False,
    ) -> Iterator[reading.Batch]:
        """The `entries`, framed, in batches, without the images whose digest is `known`.

        Probes that are to be `judged` come as many at a time as the host runs side by side.
        """
        done, size = 0, self._side_by_side if judged else self.batch
        parts = Reader(self, framing, judged).parts(entries, max(size, self.ranks.size), known)
        batches = reading.batched(parts, size)
        while done < len(entries):
            progress(done, len(entries))
            with self.stage("read"):
                batch = next(batches)
            done += len(batch.entries) + len(batch.refused) + len(batch.left_out)
            yield batch
        progress(len(entries), len(entries))

    @everywhere
    def place(self, method: Method, people: np.ndarray) -> None:
        """Place the models of these people, or refuse them, and fit the batch to the memory."""
        board, self.method = self.machine.board, method
        with self.machine.stage("load-gallery" if len(people) else "other"):
            self.placed = method.place(self.machine, people)
            memory = self.placed.memory
            if (memory.taken > board.memory_words).any():
                raise too_large(board, len(people), "models", 0, memory.taken, 0)
            # A larger board needs more probes to keep it busy.
            usual = max(method.batch, min(method.batch * min(len(board) // 4, 4), 256))
            most = max(BATCH_SCORES // max(len(people), 1), 16)
            wanted = min(self._wanted or min(usual, most), self.placed.largest_batch)
            self.batch = jobs_at_once(board, memory.resident, memory.per_probe, wanted)
            # A message between ranks costs the same Python however many probes it serves.
            together = min(method.batch * self.ranks.size, self.placed.side_by_side, most)
            self._together = max(min(together, self.placed.largest_batch) // self.batch, 1)

    @everywhere
    def fit(self, gallery: Iterator[Frames], models: int) -> None:
        with self.machine.stage("load-gallery"):
            self.placed.fit(gallery, models)

    @everywhere
    def load(self, pieces: Iterator[Piece]) -> None:
        with self.machine.stage("load-gallery"):
            self.placed.load(pieces)

    @everywhere
    def arrive(self, rate: float) -> None:
        """Let probes come at this rate. As many enter as have room, whatever the host's batch."""
        board, memory = self.machine.board, self.placed.memory
        enough = min(max(64, 2 * len(board)), self.placed.largest_batch)  # to keep all nodes busy
        self.machine.arrive(rate, jobs_at_once(board, memory.resident, memory.per_probe, enough))

    def run(self, step: str, frames: Frames, *args: Any, setup: bool = False) -> Any:
        """What the placed method's `step` makes of the frames, joined over their batches.

        An array among `args` has a row for each frame.
        """
        return _joined(self._run(step, frames, setup, *args))

    @property
    def settings(self) -> dict[str, Any]:
        """The method's options, as they are carried out."""
        departures = self.placed.departures if hasattr(self, "placed") else {}
        return methods.settings(self.method) | departures

    def timing(self, framing: str) -> Timing:
        """The host and emulated time of all that has run so far."""
        options = self.settings | {"frame": framing, "batch": self.batch}
        timing = self._timing()
        held = self.placed.memory.models.tolist() if hasattr(self, "placed") else ()
        nodes = tuple(
            replace(n, models=count) for n, count in zip(timing.nodes, held, strict=False)
        )
        return replace(timing, options=options, nodes=nodes or timing.nodes)

    def seen_by_followers(self, value: Any) -> Any:
        if isinstance(value, Frames):
            return Frames(value.pixels[:0], value.landmarks[:0], value.count)
        return Piece(value.start, value.features[:0]) if isinstance(value, Piece) else value

    def idled(self, seconds: float) -> None:
        if hasattr(self, "machine"):
            self.machine.stopwatch.idled(seconds)

    @everywhere
    def _start(self, board: Any, batch: int | None) -> None:
        self._wanted, self._together = batch, 1
        self._done: Counter[bool] = Counter()  # the frames so far, of set-up and of probes
        self.machine: Machine = (
            board.machine if isinstance(board, Driver) else Machine(board, self.ranks)
        )

    @everywhere
    def _run(self, step: str, frames: Frames, setup: bool, *args: Any) -> list[Any]:
        memory, parts = self.placed.memory, []
        self.machine.hold(memory.resident + min(frames.count, self.batch) * memory.per_probe)
        for start in range(0, frames.count, self._side_by_side):
            rows = slice(start, start + self._side_by_side)
            own = (arg[rows] if isinstance(arg, np.ndarray) else arg for arg in args)
            some = replace(frames[rows], start=self._done[setup])
            self._done[setup] += some.count
            breaks = range(self.batch, some.count, self.batch)
            with self.machine.stage("other"), self.machine.batch(setup=setup, breaks=breaks):
                parts.append(getattr(self.placed, step)(some, *own))
        return parts

    @property
    def _side_by_side(self) -> int:
        return self._together * self.batch

    @everywhere
    def _timing(self) -> Timing:
        return self.machine.timing()


class _Poll(Twinned):
    @everywhere
    def ask(self, question: Callable[[], Any]) -> list[Any]:
        return self.ranks.collect(question())


def on_each_rank(question: Callable[[], Any]) -> list[Any]:
    """Each rank's answer to a question, which it works out alone."""
    return _Poll().ask(question)


def _joined(parts: Sequence[Any]) -> Any:
    """Arrays, or tuples or dictionaries of them, end to end."""
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], dict):
        return {name: _joined([part[name] for part in parts]) for name in parts[0]}
    if isinstance(parts[0], tuple):
        return tuple(map(_joined, zip(*parts, strict=True)))
    return np.concatenate(parts)
