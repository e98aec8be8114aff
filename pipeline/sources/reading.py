"""From entries to batches of frames."""

import os
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from c40face.errors import InputError
from c40face.pipeline.sources.entry import MAX_FILE_BYTES, Entry, read_file
from c40face.pipeline.sources.frames import SIZE, Frames
from c40face.pipeline.sources.framing import PLAIN_FACE, Framed, FramingError, frame_picture
from c40face.pipeline.sources.framing.glance import glance
from c40face.pipeline.sources.images import decode

# Called with what is being done, how many images are done, and how many there are.
Progress = Callable[[str, int, int], None]

ROUND_BYTES = 8 << 20  # of files for one reader at a time, unless a single file is larger


def silent(task: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


class Skipped(NamedTuple):
    """An image that could not be used. If it is `readable`, it showed no face, or several."""

    probe: str
    reason: str
    readable: bool = False

    @classmethod
    def of(cls, entry: Entry, error: InputError) -> "Skipped":
        return cls(entry.name, str(error), isinstance(error, FramingError))


class File(NamedTuple):
    """An entry's `content`, or why it could not be read.

    A file that is yet to be read has its path there, and a `signature` by which another process can
    tell that it finds the same file at that path.
    """

    content: bytes | np.ndarray | InputError | str
    name: str
    landmarks: np.ndarray | None
    signature: tuple[int, ...] = ()

    @classmethod
    def of(cls, entry: Entry) -> "File":
        if isinstance(entry.source, np.ndarray):
            return cls(entry.source, entry.name, entry.landmarks)
        return cls(str(entry.source), entry.name, entry.landmarks)

    @property
    def is_here(self) -> bool:
        """Whether this process has the content, or can get it."""
        return not isinstance(self.content, str) or _signature(self.content) == self.signature

    def signed(self) -> "File":
        """With its signature or, if it has none, read."""
        if isinstance(self.content, str) and (signature := _signature(self.content)):
            return File(self.content, self.name, self.landmarks, signature)
        return self.read()

    def read(self) -> "File":
        if not isinstance(self.content, str):
            return self
        try:
            content = read_file(self.content, self.name, MAX_FILE_BYTES)
        except InputError as error:
            return File(error, self.name, None)
        return File(content, self.name, self.landmarks)

    def framed(
        self, framing: str, judged: bool, stage: Callable[[str], AbstractContextManager[None]]
    ) -> Framed | InputError:
        """If it is to be `judged`, a frame that plainly shows a face is not left `unsure`."""
        try:
            with stage("decode"):
                content: Any = self.read().content
                if isinstance(content, InputError):
                    return content
                picture = decode(content, self.name)
            found = frame_picture(picture, self.landmarks, framing)
        except InputError as error:
            return error.with_traceback(None)  # which would keep the picture alive
        # Any other framing has had its glance.
        if judged and found.how == "whole" and glance(found.pixels).crop >= PLAIN_FACE:
            return replace(found, unsure=False)
        return found


def _signature(path: str) -> tuple[int, ...]:
    """A file's size, inode and time of change. It is empty if there is no such file."""
    try:
        status = os.stat(path)  # noqa: PTH116 (Path's takes twice as long)
    except (OSError, ValueError):
        return ()
    return status.st_size, status.st_ino, status.st_mtime_ns


def rounds(files: Iterable[File], most: int, readers: int) -> Iterator[list[File]]:
    """The `files` in rounds of at `most` so many, for so many `readers` to share."""
    found, size = [], 0
    for file in files:
        found.append(file)
        content = file.content
        size += len(content) if isinstance(content, bytes) else getattr(content, "nbytes", 0)
        if len(found) == most or (size >= ROUND_BYTES * readers and len(found) % readers == 0):
            yield found
            found, size = [], 0
    if found:
        yield found


class Framings(NamedTuple):
    """What became of some files. `errors` has None for each that was framed, and the rest a row."""

    errors: list[InputError | None]
    frames: Frames
    digests: list[str]
    unsure: np.ndarray
    whole: np.ndarray

    @classmethod
    def of(cls, outcomes: list[Framed | InputError]) -> "Framings":
        good = [found for found in outcomes if isinstance(found, Framed)]
        return cls(
            [None if isinstance(found, Framed) else found for found in outcomes],
            Frames.of(
                np.array([found.pixels for found in good], np.uint8).reshape(-1, SIZE, SIZE),
                np.array([found.landmarks for found in good], np.float32).reshape(-1, 3, 2),
            ),
            [found.digest for found in good],
            np.array([found.unsure for found in good], bool),
            np.array([found.box is None for found in good], bool),
        )


@dataclass(frozen=True)
class Batch:
    """The `entries` that became `frames`, those `refused`, and those `left_out` as known already.

    `unsure` marks the frames with no face plainly seen, and `whole` those that were not cut out.
    """

    frames: Frames
    entries: list[Entry]
    digests: list[str]
    unsure: np.ndarray
    whole: np.ndarray
    refused: list[tuple[Entry, InputError]]
    left_out: list[Entry]

    @classmethod
    def of(cls, entries: Sequence[Entry], outcomes: Framings, known: Container[str]) -> "Batch":
        errors, frames, digests, unsure, whole = outcomes
        framed = [entry for entry, error in zip(entries, errors, strict=True) if not error]
        refused = [(entry, error) for entry, error in zip(entries, errors, strict=True) if error]
        batch = cls(frames, framed, digests, unsure, whole, refused, [])
        if not (left_out := [e for e, d in zip(framed, digests, strict=True) if d in known]):
            return batch
        new = batch._rows(np.flatnonzero([digest not in known for digest in digests]))
        return replace(new, left_out=left_out)

    @classmethod
    def join(cls, parts: Sequence["Batch"]) -> "Batch":
        if len(parts) == 1:
            return parts[0]
        pixels = np.concatenate([part.frames.pixels for part in parts])
        return cls(
            Frames.of(pixels, np.concatenate([part.frames.landmarks for part in parts])),
            [*chain.from_iterable(part.entries for part in parts)],
            [*chain.from_iterable(part.digests for part in parts)],
            np.concatenate([part.unsure for part in parts]),
            np.concatenate([part.whole for part in parts]),
            [*chain.from_iterable(part.refused for part in parts)],
            [*chain.from_iterable(part.left_out for part in parts)],
        )

    def split(self, count: int) -> tuple["Batch", "Batch"]:
        """The first `count` frames with all that was refused or left out, and the other frames."""
        first, rest = map(self._rows, np.split(np.arange(self.frames.count), [count]))
        return first, replace(rest, refused=[], left_out=[])

    @property
    def skipped(self) -> list[Skipped]:
        return [Skipped.of(*refusal) for refusal in self.refused]

    def _rows(self, rows: np.ndarray) -> "Batch":
        return replace(
            self,
            frames=Frames.of(self.frames.pixels[rows], self.frames.landmarks[rows]),
            entries=[self.entries[row] for row in rows],
            digests=[self.digests[row] for row in rows],
            unsure=self.unsure[rows],
            whole=self.whole[rows],
        )


def batched(parts: Iterator[Batch], size: int) -> Iterator[Batch]:
    """The same images in batches of `size` frames, of which only the last may have fewer."""
    waiting: list[Batch] = []
    count = 0

    def joined() -> Batch:
        """The parts are let go at once, so that the method can use their memory."""
        batch = Batch.join(waiting)
        waiting.clear()
        return batch

    for part in parts:
        while count + part.frames.count > size:
            first, part = part.split(size - count)
            waiting.append(first)
            count = 0
            yield joined()
        waiting.append(part)
        if (count := count + part.frames.count) == size:
            count = 0
            yield joined()
    if waiting:
        yield joined()
