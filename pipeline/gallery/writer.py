"""Writing a gallery file, a chunk at a time."""

import json
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import compress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from c40face import __version__
from c40face.errors import InputError, UsageError
from c40face.files import replacing, sole_writer
from c40face.outputs import GALLERY, guard
from c40face.pipeline.gallery import contents
from c40face.pipeline.gallery.archive import write_member
from c40face.pipeline.gallery.contents import Gallery, Record
from c40face.pipeline.sources.frames import Frames


class _Chunks:
    """Cuts rows that come in batches of any size into members of `CHUNK` rows."""

    def __init__(self, archive: zipfile.ZipFile, folder: str) -> None:
        self.folder, self.rows = folder, 0
        self._archive = archive
        self._buffer: np.ndarray | None = None

    def add(self, array: np.ndarray) -> None:
        while len(array):
            if self._buffer is None:
                self._buffer = np.empty((contents.CHUNK, *array.shape[1:]), array.dtype)
            if (array.shape[1:], array.dtype) != (self._buffer.shape[1:], self._buffer.dtype):
                raise UsageError("the features of one cache must all have one shape and type")
            held = self.rows % contents.CHUNK
            piece, array = array[: contents.CHUNK - held], array[contents.CHUNK - held :]
            self.rows += len(piece)
            if len(piece) < contents.CHUNK:
                self._buffer[held : held + len(piece)] = piece
            if self.rows % contents.CHUNK == 0:
                self._write(self._buffer if held else piece)

    def finish(self) -> None:
        if self._buffer is not None and self.rows % contents.CHUNK:
            self._write(self._buffer[: self.rows % contents.CHUNK])

    def _write(self, chunk: np.ndarray) -> None:
        write_member(self._archive, f"{self.folder}/{(self.rows - 1) // contents.CHUNK}.npy", chunk)


class Writer:
    """A gallery file under way. `previous` is the gallery that it starts from, if any."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.previous: Gallery | None = None
        self._kept = np.empty(0, bool)
        self.records: list[Record] = []
        self._archive = archive
        self._landmarks: list[np.ndarray] = []
        self._frames = _Chunks(archive, contents.FRAMES)
        self._caches: dict[str, _Chunks] = {}

    def add(self, records: Sequence[Record], frames: Frames) -> None:
        """Add models."""
        contents.check_frames(records, frames)
        self.records += records
        self._landmarks.append(frames.landmarks.astype(np.float32))
        self._frames.add(frames.pixels)

    def add_features(self, key: str, features: np.ndarray) -> None:
        """Add the next models' rows to a cache, which counts only if it ends up with them all."""
        if key not in self._caches:
            self._caches[key] = _Chunks(self._archive, f"features/{len(self._caches)}")
        self._caches[key].add(features)

    def carry_features(self, key: str, kind: np.dtype | None = None) -> bool:
        """Start a cache with that of the models that were carried over, if they have one."""
        chunks = self.previous.features(key, kind) if self.previous else None
        for chunk in contents.rows_kept(chunks or (), self._kept):
            self.add_features(key, chunk)
        return chunks is not None

    def carry_models(self, previous: Gallery, kept: np.ndarray) -> None:
        """Start with those of a gallery's models for which `kept`, bool (models,), is true."""
        self.previous, self._kept = previous, kept
        self.records += compress(previous.records, kept)
        self._landmarks.append(previous.landmarks[kept])
        for pixels in contents.rows_kept((chunk.pixels for chunk in previous.frames()), kept):
            self._frames.add(pixels)

    def finish(self, framing: str, settings: Mapping[str, Any]) -> None:
        caches = {key: c for key, c in self._caches.items() if c.rows == len(self.records)}
        folders = {key: cache.folder for key, cache in caches.items()}
        manifest = contents.manifest_of(framing, settings, folders, self.records)
        for chunks in (self._frames, *caches.values()):
            chunks.finish()
        write_member(self._archive, contents.LANDMARKS, np.concatenate(self._landmarks))
        fields = {"format": contents.FORMAT, "version": contents.VERSION, "written_by": __version__}
        text = json.dumps(fields | msgspec.structs.asdict(manifest), default=str)
        write_member(self._archive, contents.MANIFEST, text.encode())


@contextmanager
def writing(
    path: str | Path,
    framing: str,
    settings: Mapping[str, Any],
    *,
    append: bool = False,
    replace: bool = False,
) -> Iterator[Writer]:
    """Write a gallery, which appears at `path` only if the block ends without an error.

    With `append`, it starts with the models of the gallery at `path`, if there is one. With
    `replace`, it takes the place of a gallery or an empty file, and of nothing else.
    """
    if append and replace:
        raise UsageError("a gallery is either appended to or replaced, not both")
    with sole_writer(path):
        exists = Path(path).exists()
        if not append:
            guard([(path, GALLERY)])
        if exists and not (append or replace):
            raise InputError(f"{path}: exists already; add to it with --append, or use --replace")
        previous = Gallery.open(path) if exists and append else None
        if previous and previous.framing != framing:
            raise UsageError(
                f"{path}: was enrolled with --frame {previous.framing}, and cannot take models"
                f" with --frame {framing}"
            )
        with new_file(path, framing, settings) as writer:
            if previous:
                writer.carry_models(previous, np.ones(len(previous), bool))
            yield writer


@contextmanager
def new_file(path: str | Path, framing: str, settings: Mapping[str, Any]) -> Iterator[Writer]:
    """An empty writer whose file will replace `path`. The caller is its `sole_writer`."""
    with replacing(path, 0o600) as file:
        archive = zipfile.ZipFile(file, "w")
        try:
            writer = Writer(archive)
            yield writer
            writer.finish(framing, settings)
            archive.close()
        finally:
            with suppress(OSError, ValueError):  # the first failure is the one to tell
                archive.close()
