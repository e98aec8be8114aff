"""Who is who, going by the names of files and folders.

A person is named after their sub-folder or, in a folder of files, after the start of the file's
name. Where a layout could be read in two ways, its images get no person but a `doubt`, which
becomes the error if the job needs one. Nobody is guessed.

These count as unclear: one folder of `1.png`, `2.png` or of camera names; `ann_1` and `ann_2` with
no other name; sub-folders that each hold more named folders than there are sub-folders; folders
that share no file name; and a name that a gallery already has in another form. A folder with no
such sign is a file for each person. Lists and mappings are never second-guessed.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from c40face.pipeline.sources import words
from c40face.pipeline.sources.entry import person_name

Item = TypeVar("Item")

_BY_LIST = "a list with the columns path,person"
_BY_FOLDERS = (
    f"Give a folder that holds a sub-folder for each person, even for just one, or {_BY_LIST}"
)


@dataclass(eq=False)
class Folder:
    """The images that were given in a folder. `stems` maps each one's number to its bare name."""

    path: Path
    stems: dict[int, str] = field(default_factory=dict)
    folders: list["Folder"] = field(default_factory=list)

    @cached_property
    def name(self) -> str:
        return person_name(Path(os.path.abspath(self.path)).name)  # noqa: PTH100 (keeps links)

    @cached_property
    def readings(self) -> dict[str, words.Reading]:
        return {stem: words.read_name(stem) for stem in self.stems.values()}

    def images(self) -> Iterator[int]:
        """The numbers of its images, at any depth."""
        yield from self.stems
        for folder in self.folders:
            yield from folder.images()


class Naming(NamedTuple):
    """An image's number, and the `person` and `doubt` of its `Entry`."""

    image: int
    person: str | None
    doubt: str | None = None


def name_people(folders: Sequence[Folder]) -> Iterator[Naming]:
    """Name the images in folders that were given, each of which may hold one person or many."""
    others = []
    for folder in folders:
        if _shows_one_person(folder):
            yield from _as_people([folder])
        else:
            others.append(folder)
    if _are_people(others):
        yield from _as_people(others)
    elif _may_be_people(others):
        cause = f"the people in {others[0].path}, {others[1].path} and their like"
        yield from _in_doubt(others, f"files or folders name {cause}. {_BY_FOLDERS}")
    else:
        yield from _by_files([folder for folder in others if folder.stems])
        sets = [inner for folder in others for inner in _sets_in(folder)]
        above_people = set(sets)
        for folder in others:
            yield from _by_folders([inner for inner in folder.folders if inner not in above_people])
        if sets:
            yield from name_people(sets)


def _shows_one_person(folder: Folder) -> bool:
    """Whether a folder is plainly one person's: s1/2.pgm, or Ann_Lee/Ann_Lee_0001.jpg."""
    name, stems = folder.name, list(folder.stems.values())
    inner = [below.name for below in folder.folders]
    if words.is_serial(name) and _most(_names_nobody, stems or inner):
        return True
    if not words.may_be_person(name) or words.read_name(f"{name}_1").person == f"{name}_1":
        return False  # as in head/head-003.png, where the number is part of the name
    named_alike = [r.person.casefold() == name.casefold() for r in folder.readings.values()]
    return _most(bool, named_alike)


def _are_people(folders: Sequence[Folder]) -> bool:
    """Whether these are people's folders, as when a shell has expanded faces/*."""
    if len(folders) < 2 or _most(_is_common, folders):
        return False
    clues = _tally(map(_clues, folders))
    if _recur(clues) and len(folders) > 2 * len(clues):
        return True
    stems = _tally(folder.stems.values() for folder in folders)
    counted = _recur(stems) and _most(words.is_counter, list(stems))
    return counted or _most(lambda folder: _most(words.is_common, _clues(folder)), folders)


def _may_be_people(folders: Sequence[Folder]) -> bool:
    """Whether folders that are not plainly people's might be so all the same."""
    if len(folders) < 2:
        return False
    if _most(_is_common, folders):
        stems = _tally(folder.stems.values() for folder in folders)
        return _recur(stems) and all(map(words.is_counter, stems))
    clues = _tally(map(_clues, folders))
    if _recur(clues) and (len(folders) > len(clues) or all(map(words.is_counter, clues))):
        return True
    people = _tally([r.person for r in folder.readings.values()] for folder in folders)
    if _recur(people):
        return all(map(_names_nobody, people))
    return len(folders) > 2 and _most(lambda folder: len(folder.stems) > 1, folders)


def _sets_in(parent: Folder) -> list[Folder]:
    """The sub-folders that plainly stand above the people: train and test, or a wrapper."""
    folders = parent.folders
    if _most(_is_common, folders) or (len(folders) == 1 and _is_wrapper(folders[0], parent)):
        return folders
    return [f for f in folders if _is_common(f) and not f.stems and len(_people_in(f)) > 1]


def _by_folders(folders: Sequence[Folder]) -> Iterator[Naming]:
    """Name people after these sub-folders of one folder, unless they seem to lie deeper."""
    crowded = [folder for folder in folders if _outnumbers(folder, len(folders))]
    if 2 * len(crowded) <= len(folders):
        return _as_people(folders)
    remedy = f"If several, give that folder itself; if one, give {_BY_LIST}"
    return _in_doubt(folders, f"{crowded[0].path} holds one person or several. {remedy}")


def _outnumbers(folder: Folder, level: int) -> bool:
    """Whether a folder seems to hold more people than the `level` of folders that it is one of."""
    if words.is_serial(folder.name) or 0 < len(folder.stems) < 2 * level:
        return False
    inside = _people_in(folder)
    return len(inside) > level or (len(inside) == level > 1 and _most(words.is_serial, inside))


def _is_wrapper(folder: Folder, parent: Folder) -> bool:
    """Whether a lone folder plainly holds several people: lfw/lfw_funneled."""
    return _outnumbers(folder, 1) and (
        words.mentions_set(folder.name)
        or folder.name.casefold().startswith(parent.name.casefold())
        or _most(words.is_serial, _people_in(folder))
        or _most(_shows_one_person, folder.folders)
    )


def _people_in(folder: Folder) -> list[str]:
    """The names in a folder that may be people's: of sub-folders, or shared by several files."""
    if folder.stems:
        shared = Counter(reading.person for reading in folder.readings.values())
        return [person for person, files in shared.items() if files > 1]
    if len(folder.folders) == 1 or _most(_is_common, folder.folders):
        return list({person for inner in folder.folders for person in _people_in(inner)})
    return [inner.name for inner in folder.folders if words.may_be_person(inner.name)]


def _by_files(folders: Sequence[Folder]) -> Iterator[Naming]:
    """Name people after the files in these folders."""
    readings = {stem: r for folder in folders for stem, r in folder.readings.items()}
    people, doubt = _people_of_stems(readings)
    for folder in folders:
        if question := doubt or _question_about(folder):
            yield from (Naming(image, None, _unclear(question)) for image in folder.stems)
            continue
        for image, stem in folder.stems.items():
            person = people[stem]
            unsure = _names_nobody(person) and not _is_common(folder)
            unsure |= len(readings) == 1 and person != readings[stem].person
            yield Naming(image, person, _BY_FOLDERS if unsure else None)


def _people_of_stems(readings: dict[str, words.Reading]) -> tuple[dict[str, str], str | None]:
    """The person of each file name, or a question about them."""
    stems: dict[str, list[str]] = {}
    for stem, reading in readings.items():
        stems.setdefault(reading.person, []).append(stem)
    shared = [alike for alike in stems.values() if len(alike) > 1]
    whole = {stem: stem for stem in readings}
    if len(stems) == 1 and not all(reading.certain for reading in readings.values()):
        numbered = all(stem.isalnum() and stem[-1].isdigit() for stem in readings)  # as s1 is
        unclear = [] if numbered else shared
    else:
        unclear = [alike for alike in shared if not all(readings[stem].likely for stem in alike)]
        if not unclear and (shared or all(r.likely and r.person != s for s, r in readings.items())):
            return whole | {stem: r.person for stem, r in readings.items() if r.likely}, None
    if unclear:
        first, second, *_ = unclear[0]
        return {}, f"{first!r} and {second!r} are one person or two. {_BY_FOLDERS}"
    return whole, None


def _question_about(folder: Folder) -> str | None:
    """What is unclear about a folder whose files would name the people, if anything is."""
    stems = list(folder.stems.values())
    if len(stems) < 2 and not folder.folders:
        return None
    counted = all(map(words.is_counter, stems))
    if (
        words.is_serial(folder.name)
        or (len(stems) > 1 and _most(words.is_common, stems))
        or (counted and not _is_common(folder))
    ):
        return f"the files in {folder.path} show one person or several. {_BY_FOLDERS}"
    return None


def _as_people(folders: Iterable[Folder]) -> Iterator[Naming]:
    return (Naming(image, folder.name) for folder in folders for image in folder.images())


def _in_doubt(folders: Iterable[Folder], question: str) -> Iterator[Naming]:
    doubt = _unclear(question)
    return (Naming(image, None, doubt) for folder in folders for image in folder.images())


def _unclear(question: str) -> str:
    return f"it is unclear whether {question}"


def _clues(folder: Folder) -> list[str]:
    """The names of a folder's files, and of those sub-folders that are no person's.

    A folder that mostly holds what may be people's folders has none.
    """
    inner = [f.name for f in folder.folders if not words.may_be_person(f.name)]
    clues = [*folder.stems.values(), *inner]
    return clues if len(clues) >= len(folder.folders) - len(inner) else []


def _is_common(folder: Folder) -> bool:
    return words.is_common(folder.name)


def _names_nobody(name: str) -> bool:
    return words.is_number(name) or words.is_common(name)


def _tally(groups: Iterable[Iterable[str]]) -> Counter[str]:
    """In how many of the groups each name is."""
    return Counter(name for group in groups for name in set(group))


def _recur(tally: Counter[str]) -> bool:
    return tally.total() > len(tally)


def _most(test: Callable[[Item], bool], items: Sequence[Item]) -> bool:
    return 2 * sum(map(test, items)) > len(items)
