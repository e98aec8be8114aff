"""A contact sheet of what the framing found, and an image list in which to correct it."""

import dataclasses
import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from c40face.errors import InputError, UsageError
from c40face.outputs import is_occupied
from c40face.pipeline.recogniser.results import Skipped
from c40face.pipeline.sources import Images, collect
from c40face.pipeline.sources.entry import Entry
from c40face.pipeline.sources.frames import SIZE
from c40face.pipeline.sources.framing import FEATURES, FramingError, frame_picture
from c40face.pipeline.sources.framing.boxes import Box
from c40face.pipeline.sources.framing.detector import FRAME
from c40face.pipeline.sources.images import Picture, decode
from c40face.pipeline.sources.lists import write_list
from c40face.pipeline.sources.reading import Progress, silent
from c40face.run.figures import Figure
from c40face.run.figures.sheet import Tile, sheet_figure
from c40face.tables import Table, Tabular, printable
from c40face.topology.machine.leader import led

MOST_TILES = 300  # a larger set shows its failures, and then as many others as fit
OUTCOMES = {
    "face": "face found",
    "landmarks": "cut out by the landmarks given",
    "crop": "already cropped to a face, taken whole",
    "whole": "taken whole",
    "unsure": "no clear face, taken whole",
    "failed": "not usable",
}

_CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2


@dataclass(frozen=True)
class Finding:
    """What became of an image. `entry` has the landmarks that were given or estimated.

    `how` is a key of `OUTCOMES`, and `faces` are boxes in the image's own pixels.
    """

    entry: Entry
    how: str
    faces: tuple[Box, ...] = ()
    reason: str = ""


@dataclass(frozen=True, repr=False)
class ContactSheet(Tabular):
    """A finding for each image, and the picture of them."""

    findings: list[Finding]
    figure: Figure

    @property
    def skipped(self) -> list[Skipped]:
        return [Skipped(f.entry.name, f.reason) for f in self.findings if f.reason]

    def tables(self) -> list[Table]:
        counts = Counter(finding.how for finding in self.findings)
        rows = [[text, f"{counts[how]:,}"] for how, text in OUTCOMES.items() if counts[how]]
        reasons = "\n".join(printable(image.reason) for image in self.skipped)
        return [Table(self.figure.caption, ["outcome", "images"], rows, reasons)]

    def to_json(self) -> dict[str, Any]:
        results = [
            {
                "image": f.entry.name,
                "how": f.how,
                "faces": [vars(face) for face in f.faces],
                "landmarks": None if f.entry.landmarks is None else f.entry.landmarks.tolist(),
                "reason": f.reason or None,
            }
            for f in self.findings
        ]
        return {"results": results}

    def write_list(self, path: str | Path, *, replace: bool = False) -> None:
        """Write an image list that gives the same frames until its landmarks are edited.

        An earlier list may hold corrections, so it is kept unless you `replace` it.
        """
        if is_occupied(path) and not replace:
            raise UsageError(f"{path}: may hold corrections; replace=True writes over a list")
        folder, entries = Path(path).resolve().parent, []
        for entry in (finding.entry for finding in self.findings):
            if isinstance(entry.source, np.ndarray):
                raise InputError(f"{entry.name}: is an array, so a list cannot name it")
            entries.append(
                dataclasses.replace(entry, name=os.path.relpath(entry.source.resolve(), folder))
            )
        write_list(path, entries)

    def _repr_html_(self) -> str:
        return super()._repr_html_() + self.figure.__html__()


@led
def contact_sheet(images: Images, frame: str = "face", progress: Progress = silent) -> ContactSheet:
    """Frame `images` as a recogniser would, and show each beside its frame, failures first."""
    entries, findings = collect(images), []
    failures: list[Tile] = []
    others: list[Tile] = []
    for done, entry in enumerate(entries):
        progress("Framing", done, len(entries))
        finding, picture, pixels = _examined(entry, frame)
        findings.append(finding)
        tiles = failures if finding.reason else others
        if len(tiles) < MOST_TILES:
            tiles.append(_tile(finding, picture, pixels))
    progress("Framing", len(entries), len(entries))
    tiles = (failures + others)[:MOST_TILES]
    caption = "The face in each image"
    if len(tiles) < len(entries):
        caption += f" (the sheet shows {len(tiles)} images)"
    return ContactSheet(findings, sheet_figure(tiles, caption))


def _examined(entry: Entry, framing: str) -> tuple[Finding, Picture | None, np.ndarray | None]:
    """What became of an image, and its picture and its frame if it has them."""
    picture = None
    try:
        picture = decode(entry.read(), entry.name)
        framed = frame_picture(picture, entry.landmarks, framing)
    except InputError as error:
        faces = error.faces if isinstance(error, FramingError) else ()
        return Finding(entry, "failed", faces, str(error)), picture, None
    if framed.box and framed.how == "face":
        estimate = framed.box.points(FEATURES)
        with suppress(InputError):  # a list may not give landmarks that are outside their image
            picture.locate(estimate)
            entry = dataclasses.replace(entry, landmarks=estimate)
    return Finding(entry, framed.how, (framed.box,) if framed.box else ()), picture, framed.pixels


def _tile(finding: Finding, picture: Picture | None, frame: np.ndarray | None) -> Tile:
    entry = finding.entry
    cause = finding.reason.removeprefix(f"{entry.name}: ").split(";")[0]
    outcome = cause or OUTCOMES[finding.how]
    if picture is None:
        return Tile(entry.name, outcome, None, None, (), None)
    reduced = Image.fromarray(picture.pixels)
    reduced.thumbnail((SIZE, SIZE))
    scale = picture.scale * max(reduced.size) / max(picture.pixels.shape)

    def placed(points: np.ndarray) -> np.ndarray:
        return (points + 0.5) * scale - 0.5

    faces = [placed(face.part(*FRAME).points(_CORNERS)) for face in finding.faces]
    landmarks = None if entry.landmarks is None else placed(entry.landmarks)
    return Tile(entry.name, outcome, reduced, frame, faces, landmarks)
