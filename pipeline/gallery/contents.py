"""What a gallery holds, in memory or in a file that is read as it is needed."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import msgspec
import numpy as np

from c40face.errors import InputError, UsageError
from c40face.outputs import GALLERY
from c40face.pipeline.gallery.archive import Archive, Damaged
from c40face.pipeline.sources.frames import SIZE, Frames

FORMAT = "c40face-gallery"
VERSION = 1
CHUNK = 256  # models
CHECKED_AT_ONCE = 32 << 20  # bytes; a larger file is checked chunk by chunk, as it is read

MANIFEST, LANDMARKS, FRAMES = "manifest.json", "landmarks.npy", "frames"


class Record(NamedTuple):
    """Whose a model is, the name of its image, and the digest of that image's pixels."""

    person: str
    source: str
    digest: str


class Manifest(msgspec.Struct):
    """What `manifest.json` holds. The three lists have an item for each model."""

    framing: Literal["face", "whole"]
    settings: dict[str, Any]
    chunk: Annotated[int, msgspec.Meta(ge=1)]
    features: dict[str, str]  # each cache's key, and the folder of its chunks
    people: Annotated[list[str], msgspec.Meta(min_length=1)]
    sources: list[str]
    digests: list[str]


def is_gallery(path: object) -> bool:
    """Whether `path` names a file that is meant as a gallery, sound or not."""
    if not isinstance(path, str | Path):
        return False
    named_so = Path(path).suffix.lower() == ".gallery"
    return os.path.isfile(path) if named_so else GALLERY.matches(path)  # noqa: PTH113 (never raises)


class Gallery:
    """Models in order of enrolment. `landmarks` is float32 (models, 3, 2), NaN where unknown."""

    def __init__(
        self, manifest: Manifest, landmarks: np.ndarray, store: Archive | np.ndarray
    ) -> None:
        self.framing: str = manifest.framing
        self.settings = manifest.settings
        self.people = manifest.people  # one name for each model
        self.landmarks = landmarks
        self._manifest = manifest
        self._store = store
        self._remembered: dict[Any, list[np.ndarray]] = {}
        self._last = -1, np.empty(0)  # the start and the frames of the chunk that was read last

    @classmethod
    def open(cls, path: str | Path) -> "Gallery":
        """Open a gallery file. Frames and features stay on disk until they are asked for."""
        try:
            archive = Archive(path)
            manifest = _read_manifest(archive)
        except Damaged as error:
            if not is_gallery(path):
                raise InputError(f"{path}: not a gallery; `c40face enroll` makes one") from error
            raise
        landmarks = archive.array(LANDMARKS, len(manifest.people))
        if landmarks.shape[1:] != (3, 2) or landmarks.dtype != np.float32:
            raise archive.damaged("its landmarks have the wrong shape")
        if archive.size <= CHECKED_AT_ONCE:
            for name in archive.members:
                archive.read(name)
        return cls(manifest, landmarks, archive)

    @classmethod
    def in_memory(
        cls, framing: str, records: Sequence[Record], pixels: Frames | np.ndarray
    ) -> "Gallery":
        """A gallery with no file, of `Frames`, or of uint8 (n, 128, 128) with no landmarks."""
        frames = pixels if isinstance(pixels, Frames) else Frames.of(pixels)
        check_frames(records, frames)
        manifest = manifest_of(framing, {}, {}, records)
        return cls(manifest, frames.landmarks, np.require(frames.pixels, requirements=["C", "W"]))

    def with_landmarks(self, landmarks: np.ndarray) -> "Gallery":
        """The same models with other landmarks, and so without their stored features."""
        return Gallery(msgspec.structs.replace(self._manifest, features={}), landmarks, self._store)

    def only(self, kept: np.ndarray) -> "Gallery":
        """In memory, the models for which `kept` (models,) is true, with what is remembered."""
        models = np.flatnonzero(kept).tolist()
        frames = Frames.of(np.array([*map(self.frame, models)]), self.landmarks[models])
        part = Gallery.in_memory(self.framing, [self.records[m] for m in models], frames)
        for key, chunks in self._remembered.items():
            part.remember(key, [*rows_kept(chunks, kept)])
        return part

    def __len__(self) -> int:
        return len(self.people)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the file now, and not only when the gallery is dropped."""
        if isinstance(self._store, Archive):
            self._store.close()

    @cached_property
    def records(self) -> list[Record]:
        return list(map(Record, self.people, self._manifest.sources, self._manifest.digests))

    @property
    def cache_keys(self) -> list[str]:
        return list(self._manifest.features)

    def frames(self) -> Iterator[Frames]:
        """All the frames, a chunk at a time."""
        return map(self._frames_from, self._starts())

    def frame(self, model: int) -> np.ndarray:
        """One model's pixels, uint8 (128, 128)."""
        model = range(len(self))[model]
        row = model % self._manifest.chunk
        start, frames = self._last
        if start != model - row:
            _, frames = self._last = model - row, self._chunk(FRAMES, model - row)
        return frames[row].copy()

    def features(
        self, key: str | None, kind: np.dtype | None = None
    ) -> Iterator[np.ndarray] | None:
        """The features cached under `key`, a chunk of models at a time; None if there are none.

        `kind` is the type, with its shape, that each model's must have.
        """
        if key not in self._manifest.features:
            return iter(self._remembered[key]) if key in self._remembered else None
        return (self._chunk(self._manifest.features[key], start, kind) for start in self._starts())

    def remember(self, key: str, chunks: list[np.ndarray]) -> None:
        """Keep features for as long as the gallery is open. Its file does not change."""
        self._remembered[key] = chunks

    def _starts(self) -> range:
        return range(0, len(self), self._manifest.chunk)

    def _chunk(self, folder: str, start: int, kind: np.dtype | None = None) -> np.ndarray:
        size = self._manifest.chunk
        if isinstance(self._store, np.ndarray):
            return self._store[start : start + size]
        chunk = self._store.array(f"{folder}/{start // size}.npy", min(size, len(self) - start))
        if folder == FRAMES and (chunk.shape[1:] != (SIZE, SIZE) or chunk.dtype != np.uint8):
            raise self._store.damaged("its frames have the wrong shape")
        if kind is not None and (chunk.dtype, chunk.shape[1:]) != (kind.base, kind.shape):
            raise self._store.damaged(
                f"its stored features are {chunk.dtype} {chunk.shape[1:]}, "
                f"and should be {kind.base} {kind.shape}"
            )
        return chunk

    def _frames_from(self, start: int) -> Frames:
        pixels = self._chunk(FRAMES, start)
        return Frames.of(pixels, self.landmarks[start : start + len(pixels)].copy())


def rows_kept(chunks: Iterable[np.ndarray], kept: np.ndarray) -> Iterator[np.ndarray]:
    """Of `chunks` that together have a row for each model, the rows for which `kept` is true."""
    start = 0
    for chunk in chunks:
        wanted = kept[start : start + len(chunk)]
        start += len(chunk)
        if wanted.any():
            yield chunk if wanted.all() else chunk[wanted]


def _read_manifest(archive: Archive) -> Manifest:
    try:
        fields = json.loads(archive.read(MANIFEST).tobytes())
        if fields["format"] == FORMAT and fields["version"] > VERSION:
            raise InputError(
                f"{archive.name}: the gallery has the newer format {fields['version']}, and this"
                f" c40face reads format {VERSION}; upgrade c40face"
            )
        manifest = msgspec.convert(fields, Manifest)
    except (ValueError, LookupError, TypeError, RecursionError, msgspec.MsgspecError) as error:
        raise archive.damaged(f"its manifest is not valid ({error})") from error
    if not len(manifest.people) == len(manifest.sources) == len(manifest.digests):
        raise archive.damaged("its manifest's lists differ in length")
    return manifest


def manifest_of(
    framing: Any, settings: Mapping[str, Any], features: dict[str, str], records: Sequence[Record]
) -> Manifest:
    if not records:
        raise UsageError("a gallery needs at least one model")
    people, sources, digests = map(list, zip(*records, strict=True))
    return Manifest(framing, dict(settings), CHUNK, features, people, sources, digests)


def check_frames(records: Sequence[Record], frames: Frames) -> None:
    if frames.pixels.shape != (len(records), SIZE, SIZE) or frames.pixels.dtype != np.uint8:
        raise UsageError(f"{len(records)} records need as many uint8 frames of {SIZE} × {SIZE}")
