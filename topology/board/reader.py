"""Reading a topology file. Every fault is named at once, with its place and its remedy."""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from c40face.errors import InputError
from c40face.spelling import find, plain, suggest
from c40face.topology.board import Board, units, wiring
from c40face.topology.board.circuit import MAX_NODES, Link, Node
from c40face.topology.board.processors import CODES, COSTS, DEFAULT, MESSAGES, PROCESSORS, Processor

FORMAT = 1
MAX_BYTES = 4 * 2**20
_MAX_FAULTS = 100

# What each key may hold: its type, and how a message describes that.
_Keys = dict[str, tuple[Any, str]]
_NAME = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\x7f-\x9f]{1,200}\Z")], "a name in quotes"
_SIZE = str, 'a size with its unit, in quotes, such as "4 MiB"'
_RATE = str, 'a rate with its unit, in quotes, such as "12 MB/s"'
_CYCLES = Annotated[float, Meta(ge=0, le=1e6)], "a number of cycles from 0 to a million"
_WORD_CYCLES = Annotated[float, Meta(ge=1e-3, le=1e6)], "a number of cycles from 0.001 to a million"
_WHOLE_CYCLES = Annotated[int, Meta(ge=0, le=10**6)], "a whole number from 0 to a million"
_WAITS = Annotated[int, Meta(ge=0, le=1000)], "a whole number from 0 to 1000"
_CHOICES: dict[str, Collection[str]] = {
    "code": CODES,
    "messages": MESSAGES,
    "mapping": ("split", "farm"),
}
_BOARD: _Keys = {
    "format": (Annotated[int, Meta(ge=1)], f"the number {FORMAT}"),
    "name": _NAME,
    "host": (str | int, "a node's name in quotes"),
    "host_bandwidth": _RATE,
    "processor": _NAME,
    "memory": _SIZE,
    "wait_states": _WAITS,
    **{key: (str, " or ".join(f'"{name}"' for name in names)) for key, names in _CHOICES.items()},
    "processors": (dict, "tables such as [processors.mine]"),
    "nodes": (dict, "a [nodes] table with lines such as root = {}"),
    "links": (list, "a [[links]] table for each link, in double brackets"),
}
_NODE: _Keys = {
    "processor": _NAME,
    "memory": _SIZE,
    "wait_states": _WAITS,
    "stages": (list[str], 'a list such as ["convolve", "match"]'),
}
_LINK: _Keys = {
    "ends": (tuple[str, str], 'two ends, such as ["root:0", "left:3"]'),
    "bandwidth": _RATE,
}
_PROCESSOR: _Keys = {
    "base": _NAME,
    "cycle": (str, 'a time with its unit, in quotes, such as "40 ns"'),
    "cycle_seconds": (Annotated[float, Meta(ge=1e-12, le=1)], "a number from 1e-12 to 1"),
    "ports": (set[Annotated[int, Meta(ge=0, le=5)]], "a list of numbers from 0 to 5"),
    **dict.fromkeys(COSTS, _CYCLES),
    "word_cycles": _WORD_CYCLES,
    "dma_cycles": _WORD_CYCLES,
    "startup_cycles": _WHOLE_CYCLES,
    "receive_cycles": _WHOLE_CYCLES,
}
# The keys that carry a unit: how each is read, and its range.
_MEASURES: dict[str, tuple[Callable[[str], float], str, str]] = {
    "memory": (units.size, "4 B", "1000000 GB"),
    "bandwidth": (units.rate, "1 B/s", "1000000 GB/s"),
    "host_bandwidth": (units.rate, "1 B/s", "1000000 GB/s"),
    "cycle": (units.seconds, "0.001 ns", "1 s"),
}


def read_board(path: str | Path) -> Board:
    """The board that a topology file describes."""
    try:
        # A plain `open` would hang on a pipe that nothing writes to.
        with open(path, "rb", opener=lambda name, how: os.open(name, how | os.O_NONBLOCK)) as file:
            os.set_blocking(file.fileno(), True)
            content = file.read(MAX_BYTES + 1)
        if not content and Path(path).is_fifo():
            raise InputError(f"{path}: is a pipe that nothing writes to, not a topology file")
        if len(content) > MAX_BYTES:
            raise InputError(f"{path}: a topology file may have at most {MAX_BYTES >> 20} MiB")
        text = content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8") from error
    return parse_board(text, Path(path))


def parse_board(text: str, path: Path = Path("board")) -> Board:
    """The board that `text` describes. `path` is for messages, and the name if it gives none."""
    lines = re.split(r"\r\n?|\n", text)
    try:
        document = tomllib.loads("\n".join(lines))
    except (ValueError, RecursionError) as error:
        at = re.search(r"\(at line (\d+),", str(error))
        line = f": {lines[int(at[1]) - 1].strip()[:100]}" if at else ""
        raise InputError(f"{path}: is not valid TOML: {error}{line}") from error
    return _Reader(path).board(document)


class _Reader:
    """Reads one file. It goes on past a fault, with a harmless value, to find the others."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.faults: list[str] = []
        self.processors: dict[str, Processor] = {}
        self.aliases: dict[str, str] = {}  # nodes' names by their plain spelling, for quick look-up

    def board(self, document: dict[str, Any]) -> Board:
        if isinstance(version := document.get("format"), int) and version > FORMAT:
            raise InputError(
                f"{self.path}: has format {version}, which is newer than this c40face reads "
                f"({FORMAT}). Upgrade c40face"
            )
        top = self.entries("", document, _BOARD)
        messages = MESSAGES.get(top.get("messages", ""), {})
        self.processors = {name: replace(p, **messages) for name, p in PROCESSORS.items()}
        for name, table in top.get("processors", {}).items():
            self.define(name, table, messages)
        nodes = self.nodes(top)
        index = {node.name: number for number, node in enumerate(nodes)}
        spellings = Counter(map(plain, index))
        self.aliases = {plain(name): name for name in index if spellings[plain(name)] == 1}
        host = 0
        with self.at("host"):
            host = _chosen(str(top.get("host", nodes[0].name)), index, "node")
        links = {n: self.link(n, table, index) for n, table in enumerate(top.get("links", []), 1)}
        sound = {number: link for number, link in links.items() if link}
        given = {key: top[key] for key in ("host_bandwidth", "code", "mapping") if key in top}
        board = Board(top.get("name", self.path.stem), nodes, tuple(sound.values()), host, **given)
        # A link that could not be read would make its nodes look cut off.
        islands = wiring.islands(board) if len(sound) == len(links) else ()
        if faults := [*self.faults, *wiring.link_faults(board, list(sound)), *islands]:
            raise wiring.refusal(self.path, faults)
        return board

    def define(self, name: str, table: object, messages: dict[str, Any]) -> None:
        """Add a processor, or change the one of that name."""
        given = self.entries(f"processor {name}", table, _PROCESSOR)
        name = _part_name(name)
        base = self.processors.get(name, replace(DEFAULT, **messages))
        with self.at(f"processor {name}"):
            timed = given.keys() & {"cycle", "cycle_seconds"}
            if "base" in given:
                base = _chosen(_part_name(given.pop("base")), self.processors, "processor")
            elif name not in self.processors and not timed:
                raise ValueError('a new processor needs cycle = "40 ns" or base = "C40-50"')
            if len(timed) > 1:
                raise ValueError("give cycle or cycle_seconds, not both")
        if "cycle" in given:
            given["cycle_seconds"] = given.pop("cycle")
        given["ports"] = tuple(sorted(given.get("ports", base.ports)))
        self.processors[name] = replace(base, name=name, **given)

    def nodes(self, top: dict[str, Any]) -> tuple[Node, ...]:
        tables = top.get("nodes", {})
        if not 0 < len(tables) <= MAX_NODES:
            many = f"it has {len(tables):,} nodes, and the limit is {MAX_NODES:,}"
            none = "it has no nodes. List them under [nodes], as in root = {}"
            raise wiring.refusal(self.path, [*self.faults, many if tables else none])
        usual = self.processor("", top, self.processors[DEFAULT.name])
        nodes = []
        for name, table in tables.items():
            with self.at(f'node "{name[:100]}"'):
                if not re.fullmatch(r"(?! )[^:]{1,100}(?<! )", name) or not name.isprintable():
                    raise ValueError("a name has 1 to 100 characters, no colon, and no outer space")
            given = self.entries(f"node {name}", table, _NODE)
            processor = self.processor(f"node {name}", given, usual)
            stages = given.get("stages")
            stages = None if stages is None else frozenset(s.strip().lower() for s in stages)
            own = top | given
            memory, wait_states = own.get("memory"), own.get("wait_states", 0)
            nodes.append(Node(name, processor, memory, stages, wait_states))
        return tuple(nodes)

    def processor(self, place: str, given: dict[str, Any], usual: Processor) -> Processor:
        with self.at(place):
            name = _part_name(given.get("processor", usual.name))
            return _chosen(name, self.processors, "processor")
        return usual

    def link(self, number: int, table: object, index: dict[str, int]) -> Link | None:
        before = len(self.faults)
        given = self.entries(f"link {number}", table, _LINK)
        ends = []
        if "ends" not in given and len(self.faults) == before:
            self.note(f"link {number}", f"it needs ends: {_LINK['ends'][1]}")
        for end in given.get("ends", ()):
            with self.at(f"link {number}"):
                node, _, port = (part.strip() for part in end.rpartition(":"))
                if not node or not re.fullmatch(r"\d{1,9}", port):
                    raise ValueError(f'"{end}" is not an end. Write node:port, as in "root:0"')
                name = node if node in index else self.aliases.get(plain(node), node)
                ends.append((_chosen(name, index, "node"), int(port)))
        if len(ends) < 2:
            return None
        (a, port_a), (b, port_b) = ends
        return Link((a, b), (port_a, port_b), given.get("bandwidth"))

    def entries(self, place: str, table: object, keys: _Keys) -> dict[str, Any]:
        """The valid entries of a table, under their proper keys and in bytes and seconds."""
        given: dict[str, Any] = {}
        if not isinstance(table, dict):
            self.note(place, "must be a table: write {} or { key = value }")
            return given
        for typed, value in table.items():
            with self.at(place):
                if (key := plain(typed)) not in keys:
                    raise ValueError(f'unknown key "{typed}". {_key_hint(typed, keys)}')
                if key in given:
                    raise ValueError(f"{key} is given twice. Keep one")
                given[key] = _value(key, value, *keys[key])
        return given

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """Note a ValueError in the block as a fault at `place`."""
        try:
            yield
        except ValueError as error:
            self.note(place, str(error))

    def note(self, place: str, fault: str) -> None:
        self.faults.append(f"{place}: {fault}" if place else fault)
        if len(self.faults) > _MAX_FAULTS:
            raise wiring.refusal(self.path, self.faults)


def setting(key: str, value: object) -> Any:
    """`value` as a top-level `key` of a file would read it. Raises ValueError if it is wrong."""
    return _value(key, value, *_BOARD[key])


def _value(key: str, value: object, kind: Any, description: str) -> Any:
    try:
        converted = msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError:
        converted = None
    if converted is not None and key in _CHOICES:
        converted = find(converted, _CHOICES[key])
    if converted is None:
        raise ValueError(f"{key} must be {description}, not {value!r:.60}")
    if key not in _MEASURES:
        return converted
    read, least, most = _MEASURES[key]
    try:
        amount = read(converted)
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None
    if not read(least) <= amount <= read(most):
        raise ValueError(f"{key} must be from {least} to {most}, not {value}")
    return amount


def _part_name(typed: str) -> str:
    """A built-in processor's name for any spelling of it, such as "tms320c40-50"; else `typed`."""
    return find(re.sub("(?i)^TMS320", "", typed), PROCESSORS) or typed


def _chosen(typed: str, things: dict[str, Any], what: str) -> Any:
    if (name := find(typed, things)) is None:
        raise ValueError(f'there is no {what} "{typed}". {suggest(typed, things)}')
    return things[name]


def _key_hint(typed: str, keys: Collection[str]) -> str:
    if plain(typed) in _BOARD:
        return "It belongs at the top of the file, above the first [table]"
    return suggest(typed, keys)
