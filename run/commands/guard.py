"""Putting a command's outputs, and all the files that it reads, before the guard of outputs."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from c40face import outputs as kinds
from c40face.errors import C40FaceError

# The parameters, of any command, that name its inputs.
_IMAGES = ("images", "image", "other", "gallery", "probes", "outsider")
_BOARDS = ("board", "boards", "shape")


class Output(click.ParamType[Path]):
    """A file of some `kind` to write. The command calls `guard_outputs` before its work."""

    name = "file"

    def __init__(self, kind: kinds.FileKind, *suffixes: str) -> None:
        self.kind, self._suffixes = kind, suffixes

    def convert(self, value: Any, parameter: Any, context: Any) -> Path:
        path = Path(value)
        if self._suffixes and path.suffix.lower() not in ("", *self._suffixes):
            self.fail(f"the name must end in {' or '.join(self._suffixes)}: {path}")
        return path


def guard_outputs(*others: kinds.Output) -> None:
    """Put the running command's `Output` options, and any `others`, before the guard."""
    context = click.get_current_context()
    named = [
        (path, parameter.type.kind)
        for parameter in context.command.params
        if isinstance(parameter.type, Output) and (path := context.params[parameter.name or ""])
    ]
    kinds.guard([*named, *others], _inputs(context.params))


def _inputs(values: dict[str, Any]) -> Iterator[str | Path]:
    """Every file that a command with these values reads. Faults are left for it to report."""
    from c40face.pipeline.sources import collect
    from c40face.pipeline.sources.pairs import read_pairs
    from c40face.topology.catalogue import board_names, topology_file

    def words(name: str) -> tuple[str, ...]:
        return (value,) if isinstance(value := values.get(name), str) else value or ()

    for name in _IMAGES:
        yield from map(os.path.expanduser, words(name))
        with suppress(C40FaceError):
            yield from (e.source for e in collect(words(name)) if isinstance(e.source, Path))
    methods = (name for word in words("method") for name in (word, *word.split(",")))
    yield from (os.path.expanduser(m.strip().rpartition(":")[0]) for m in methods if ":" in m)  # noqa: PTH111
    yield from map(os.path.expanduser, (*words("timings"), *words("pairs")))
    for path in words("pairs"):
        with suppress(C40FaceError):
            yield from (i for pair in read_pairs(path, *words("images")[:1]) for i in pair[:2])
    for word in (word for name in _BOARDS for word in words(name)):
        for board in (word, *board_names(word)):
            with suppress(C40FaceError):
                yield from filter(None, [topology_file(board)])
