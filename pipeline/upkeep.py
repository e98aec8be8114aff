"""Looking after a gallery file: who is in it, and taking people out."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from c40face.errors import InputError, UsageError
from c40face.files import sole_writer
from c40face.pipeline.gallery import Gallery, new_file
from c40face.pipeline.sources.entry import person_name
from c40face.spelling import nearest
from c40face.tables import Table, Tabular
from c40face.topology.machine.leader import led


@dataclass(frozen=True)
class People(Tabular):
    """Who is in a gallery: `sources` has each person's images, in order of enrolment."""

    gallery: str
    framing: str
    settings: dict[str, Any]
    sources: dict[str, list[str]]

    @property
    def models(self) -> int:
        return sum(map(len, self.sources.values()))

    def tables(self) -> list[Table]:
        rows = [[person, str(len(names)), names[0]] for person, names in self.sources.items()]
        note = f"People: {len(rows):,}. Models: {self.models:,}. Framing: {self.framing}."
        note += "\nA model is one enrolled image."
        return [Table(self.gallery, ["person", "models", "first image"], rows, note)]

    def to_json(self) -> dict[str, Any]:
        return {
            "gallery": self.gallery,
            "framing": self.framing,
            "settings": self.settings,
            "models": self.models,
            "people": [
                {"person": person, "models": len(names), "sources": names}
                for person, names in self.sources.items()
            ],
        }


@led
def list_people(path: str | Path) -> People:
    """The people in a gallery file."""
    sources: dict[str, list[str]] = {}
    with Gallery.open(path) as gallery:
        for record in gallery.records:
            sources.setdefault(record.person, []).append(record.source)
    return People(str(path), gallery.framing, gallery.settings, sources)


@led
def remove_people(path: str | Path, names: str | Iterable[str]) -> int:
    """Rewrite a gallery file without these people's frames, features and names.

    Returns the number of models removed. It is an error, and nobody is removed, if a name is not
    in the gallery, or is also there in another letter case that is not among `names`.
    """
    unwanted = set(map(person_name, [names] if isinstance(names, str) else names))
    if not unwanted:
        raise UsageError("name at least one person to remove")
    with sole_writer(path), Gallery.open(path) as gallery:
        people = list(map(person_name, gallery.people))
        _check_names(path, unwanted, set(people))
        kept = np.array([person not in unwanted for person in people])
        if not kept.any():
            raise InputError(f"{path}: that would leave nobody; delete the file instead")
        with new_file(path, gallery.framing, gallery.settings) as writer:
            writer.carry_models(gallery, kept)
            for key in gallery.cache_keys:
                writer.carry_features(key)
    return int((~kept).sum())


def _check_names(path: str | Path, unwanted: set[str], people: set[str]) -> None:
    if unknown := sorted(unwanted - people):
        close = nearest(unknown[0], sorted(people), 0.6)
        hint = f"did you mean {close!r}?" if close else "see `c40face gallery list`"
        raise InputError(f"{path}: holds nobody called {', '.join(map(repr, unknown))}; {hint}")
    folded = {name.casefold() for name in unwanted}
    if twins := sorted(person for person in people - unwanted if person.casefold() in folded):
        raise InputError(
            f"{path}: also holds {', '.join(map(repr, twins))}, who may be the same person in"
            " another letter case; name every spelling, and enrol again anyone who should stay"
        )
