"""Finding the board that a user names: a topology file, a preset or a shape."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from c40face.errors import InputError, UsageError
from c40face.spelling import find, suggest
from c40face.topology.board import Board, shapes, wiring
from c40face.topology.board.circuit import Link, Node
from c40face.topology.board.processors import DEFAULT, MESSAGES, OTHER_PORTS, TOKEN_PORTS, Processor

CHANGES = ("code", "memory", "wait_states", "messages")


def presets() -> dict[str, Path]:
    """The topology files that come with c40face, by name."""
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("board/presets/*.toml"))}


def load_board(board: Board | str | Path, **changes: Any) -> Board:
    """A shape such as "mesh:4x4", a topology file, or a preset; in that order of precedence.

    `changes` are `code`, `memory`, `wait_states` and `messages`, as a topology file gives them.
    They hold for every node, whatever the board says.
    """
    if given := {key: value for key, value in changes.items() if value is not None}:
        return _changed(load_board(board), given)
    if isinstance(board, Board):
        return wiring.checked(board)
    path = topology_file(board)
    if path is None:
        return shaped(str(board))
    from c40face.topology.board.reader import read_board  # a shape starts sooner without

    return read_board(path)


def _changed(board: Board, changes: dict[str, Any]) -> Board:
    from c40face.topology.board.reader import setting

    for key in changes.keys() - set(CHANGES):
        raise UsageError(f'a board has no setting "{key}". {suggest(key, CHANGES)}')
    try:
        given = {key: setting(key, value) for key, value in changes.items()}
    except ValueError as error:
        raise UsageError(str(error)) from None
    code, costs = given.pop("code", board.code), MESSAGES.get(given.pop("messages", ""), {})
    board = board.with_processors(lambda processor: replace(processor, **costs))
    return replace(board, nodes=tuple(replace(node, **given) for node in board.nodes), code=code)


def take_changes(settings: dict[str, Any]) -> dict[str, Any]:
    """Take those keywords out of `settings` that `load_board` knows. Returns the ones given."""
    return {key: value for key in CHANGES if (value := settings.pop(key, None)) is not None}


def board_names(text: str) -> list[str]:
    """The boards in a text such as "chain:1,mine.toml"."""
    return [name.strip() for name in text.split(",") if name.strip()]


def topology_file(board: str | Path) -> Path | None:
    """The file that `board` stands for, or None if it is meant as a shape."""
    if isinstance(board, Path):
        return board
    if not isinstance(board, str):
        raise UsageError(f'a board is a file, a preset or a shape such as "ring:4", not {board!r}')
    kind = board.partition(":")[0].strip().lower()
    if kind in shapes.SHAPES and shapes.SPELLING.fullmatch(board):
        return None
    if os.access(board, os.F_OK) and not Path(board).is_dir():
        return Path(board)
    if preset := find(board, presets()):
        return presets()[preset]
    # There is no such board. Guess what was meant, so that the error is about that.
    if re.search(r"/|\.\w{3,4}$", board):
        return Path(board)
    if ":" in board or kind in shapes.SHAPES:
        return None
    known = [*presets(), *(shape.example for shape in shapes.SHAPES.values())]
    hint = suggest(board, known)
    raise InputError(f'there is no topology file, preset or shape "{board}". {hint}')


def default_board(ranks: int) -> Board:
    """A node per rank, wired as closely as six ports allow."""
    kind = "full" if ranks <= shapes.SHAPES["full"].most else "compact"
    return shaped("chain:1" if ranks == 1 else f"{kind}:{ranks}")


def shaped(text: str, processor: Processor = DEFAULT) -> Board:
    """The board that `text` names, with nodes n0, n1, ... of which n0 is the I/O node."""
    kind, sides = shapes.parse(text)
    name, count = f"{kind}:{'x'.join(map(str, sides))}", shapes.SHAPES[kind].nodes(*sides)
    leaving, entering = (
        [[port for port in side if port in processor.ports] for _ in range(count)]
        for side in (TOKEN_PORTS, OTHER_PORTS)
    )
    links = []
    for a, b in shapes.SHAPES[kind].arrows(*sides):
        if not leaving[a] or not entering[b]:
            raise UsageError(
                f"{name} needs more than the {len(processor.ports)} ports of a {processor.name}. "
                "Choose a sparser shape, or a C40"
            )
        links.append(Link((a, b), (leaving[a].pop(0), entering[b].pop(0))))
    return Board(name, tuple(Node(f"n{i}", processor) for i in range(count)), tuple(links))
