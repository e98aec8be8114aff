"""Lists of pairs of images, each of one person or of two: a CSV file, or LFW's `pairs.txt`."""

import csv
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from c40face.errors import InputError
from c40face.pipeline.sources.lists import Files, find_header, heading_of, lines_of

COLUMNS = ("first", "second", "same")
_SAME = dict.fromkeys(["1", "1.0", "true", "yes"], True)
_SAME |= dict.fromkeys(["0", "0.0", "false", "no"], False)
_LFW_HEADER = re.compile(r"\s*(?:([0-9]{1,9})\s+)?([1-9][0-9]{0,8})\s*")


class Pair(NamedTuple):
    """Two images, whether they show the `same` person, and their fold, which may be empty."""

    first: Path
    second: Path
    same: bool
    fold: str


def read_pairs(path: str | Path, folder: str | Path | None = None) -> list[Pair]:
    """The pairs of a list, whose images lie under `folder`, or else beside the list."""
    path = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises for an unknown user)
    lines = lines_of(path)
    if folder is not None and not os.path.isdir(folder := os.path.expanduser(folder)):  # noqa: PTH111, PTH112
        raise InputError(f"{folder}: is not a folder; give the one that holds the pairs' images")
    files, number = Files(Path(folder or path.parent)), 0
    start, delimiter, _ = find_header(lines, COLUMNS) or (0, ",", ())

    def filled() -> Iterator[str]:
        nonlocal number
        for number, line in enumerate(lines[start:], start + 1):  # noqa: B007 (for the error)
            if line.replace(delimiter, "").strip():
                yield line

    first = next(rest := filled(), "")
    read = _of_lfw if _LFW_HEADER.fullmatch(first) else partial(_of_csv, delimiter)
    try:
        pairs = list(read(first, rest, files))
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}, line {max(number, 1)}: {error}") from error
    if len(pairs) < 2:
        raise InputError(f"{path}: an accuracy needs at least 2 pairs, not {len(pairs)}")
    return pairs


def _of_csv(delimiter: str, header: str, lines: Iterator[str], files: Files) -> Iterator[Pair]:
    headings = list(map(heading_of, header.split(delimiter)))
    if not set(COLUMNS) <= set(headings):
        raise ValueError(
            "a list of pairs starts with first,second,same,fold; or, as LFW's does, with the number"
            " of folds and of pairs of each kind in a fold"
        )
    for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
        row = dict(zip(headings, map(str.strip, cells), strict=False))
        if len(cells) != len(headings) or not (row["first"] and row["second"]):
            raise ValueError(f"a pair needs its two images, in a row of {len(headings)} cells")
        if (same := _SAME.get(row["same"].lower())) is None:
            raise ValueError(f"`same` is 1 or 0, not {row['same']!r}")
        yield Pair(files.find(row["first"]), files.find(row["second"]), same, row.get("fold", ""))


def _of_lfw(header: str, lines: Iterator[str], files: Files) -> Iterator[Pair]:
    """Each fold has so many pairs of one person, and then as many of two."""
    numbers = [*map(int, header.split())]
    folds, each = numbers if len(numbers) == 2 else (1, numbers[0])
    count = 0
    for count, words in enumerate(map(str.split, lines), 1):
        if same := len(words) == 3:
            words.insert(2, words[0])
        if len(words) != 4 or not (words[1].isdecimal() and words[3].isdecimal()):
            raise ValueError("a pair is NAME i j, or NAME i OTHER j")
        first, second = (
            files.find(f"{name}/{name}_{int(image):04}.jpg")
            for name, image in (words[:2], words[2:])
        )
        yield Pair(first, second, same, str((count - 1) // (2 * each) + 1))
    if count != 2 * folds * each:
        raise ValueError(f"the first line promises {2 * folds * each:,} pairs, not {count:,}")
