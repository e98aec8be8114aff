"""The demo: the methods side by side, on faces that it renders itself."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from c40face.pipeline import heads
from c40face.pipeline.evaluation.comparison import Comparison
from c40face.pipeline.evaluation.several import evaluated
from c40face.pipeline.gallery import Gallery
from c40face.pipeline.recogniser import methods
from c40face.pipeline.recogniser.driver import on_each_rank
from c40face.pipeline.recogniser.results import Evaluated
from c40face.tables import Table
from c40face.topology.catalogue import default_board
from c40face.topology.machine.choice import changed_board
from c40face.topology.machine.leader import led

PEOPLE = 24
FEWEST_NODES = 4
METHODS = {
    methods.DEFAULT: "the default method",
    "jets": "Wiskott's graph matching",
    "multistage": "Grudin's network",
}
NOTES = (
    "These faces are synthetic: rendered heads, frontal for the gallery, and with another "
    "expression or turned 11° and 22° for the probes. Their recognition rates say "
    "nothing about real faces.",
    "For real ones, give a folder with a sub-folder for each person: "
    "c40face evaluate FOLDER --split 1",
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Demonstration(Evaluated):
    """The first method's evaluation, with the `comparison` of all, which is what it prints."""

    comparison: Comparison

    def tables(self) -> list[Table]:
        return self.comparison.tables()

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | self.comparison.to_json()


@led
def demo(people: int = PEOPLE, *, save: str | Path | None = None, **settings: Any) -> Evaluated:
    """Enrol a frontal view of `people` rendered heads, and evaluate on three other views of each.

    Unless a `method` or one's options are given, the default method and both papers' systems run.
    With several, the result is the first one's, and has the `comparison` of all. The default board
    has at least four nodes. `save` names a folder to keep the images and their lists in. Other
    keywords are `evaluate`'s.
    """
    return demonstrated(people, save, settings)[0]


def demonstrated(
    people: int, save: str | Path | None, settings: dict[str, Any]
) -> tuple[Evaluated, Gallery]:
    """What `demo` returns, and the gallery's frames."""
    settings = {key: value for key, value in settings.items() if value is not None}
    choosing = {"method"}.union(*(kind.options() for kind in methods.built_in().values()))
    if not choosing & settings.keys():
        settings["method"] = list(METHODS)
    board = settings.get("board") or default_board(max(FEWEST_NODES, len(on_each_rank(int))))
    settings["board"] = changed_board(board, settings)
    gallery, probes = heads.database(people) if save is None else heads.save(save, people)
    result, frames = evaluated(gallery, probes, None, None, settings)
    if isinstance(result, Comparison):
        first = next(iter(result.results.values()))
        parts = {field.name: getattr(first, field.name) for field in fields(first)}
        return Demonstration(**parts, comparison=result), frames
    return result, frames
