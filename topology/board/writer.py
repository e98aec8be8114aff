"""Writing a board as a topology file that invites editing."""

import json
import re
from dataclasses import asdict

from c40face.topology.board import Board, units
from c40face.topology.board.circuit import Node
from c40face.topology.board.processors import DEFAULT, PROCESSORS, Processor
from c40face.topology.board.reader import FORMAT

_HEAD = """\
# A board for c40face. Edit it, test it with `c40face board check FILE`, and use it with
# `--board FILE`. Remove the # before a setting to turn it on.
format = {format}
name = {name}
host = {host}  # the I/O node, where input enters and results end up
processor = {processor}  # for every node that names none: {processors}
# memory = "4 MiB"  # for every node that states none; without it there is no limit
# wait_states = 1  # cycles that each access to external memory is held up; by default none
code = {code}  # how the nodes' programs are written: "assembly", or "c" with a good compiler
{mapping}  # "split" each image among the nodes, or "farm" out whole images
# messages = "helios"  # charge each message the overhead of the Helios operating system
{host_bandwidth}  # how fast input enters the I/O node; by default one port's rate
"""
_PROCESSORS = """
# Change any cost of a processor, or define your own. `c40face board show FILE` lists the costs.
# [processors.fast-links]
# base = "C40-50"
# word_cycles = 2.5
"""
_NODES = """
# A node may have its own processor and memory, and may take only some stages:
# extra = { processor = "C44-60", memory = "1 MiB", wait_states = 2, stages = ["match", "compare"] }
[nodes]"""
_LINKS = """
# An end is node:port. A link joins one of ports 0-2 to one of ports 3-5; a C44 has only ports
# 1, 2, 4 and 5. Under a link's ends, bandwidth = "12 MB/s" makes it a slow cable."""


def board_text(board: Board) -> str:
    """A topology file that reads back as `board`."""
    usual = board.nodes[board.host].processor
    rate, own_rate = board.host_bandwidth, board.host_bandwidth != usual.port_bandwidth
    head = _HEAD.format(
        format=FORMAT,
        mapping=_setting("mapping", board.mapping or "split", is_on=bool(board.mapping)),
        code=_quoted(board.code),
        name=_quoted(board.name),
        host=_quoted(board.nodes[board.host].name),
        processor=_quoted(usual.name),
        processors=", ".join(PROCESSORS),
        host_bandwidth=_setting("host_bandwidth", units.rate_text(rate), is_on=own_rate),
    )
    lines = [head + _PROCESSORS.rstrip()]
    lines += [_processor(p) for p in board.processors if p != PROCESSORS.get(p.name)]
    lines += [_NODES, *(_node(node, usual) for node in board.nodes), _LINKS]
    for link in board.links:
        lines += ["[[links]]", _setting("ends", board.ends(link))]
        if link.bandwidth:
            lines.append(_setting("bandwidth", units.rate_text(link.bandwidth)))
        lines.append("")
    return "\n".join(lines).rstrip() + "\n"


def _processor(processor: Processor) -> str:
    base = asdict(PROCESSORS.get(processor.name, DEFAULT))
    lines = [
        _setting(key, value)
        for key, value in asdict(processor).items()
        if key == "cycle_seconds" or (key != "name" and value != base[key])
    ]
    return "\n".join([f"\n[processors.{_key(processor.name)}]", *lines])


def _node(node: Node, usual: Processor) -> str:
    own = {
        "processor": None if node.processor == usual else node.processor.name,
        "memory": None if node.memory is None else units.size_text(node.memory),
        "wait_states": node.wait_states or None,
        "stages": None if node.stages is None else sorted(node.stages),
    }
    inside = ", ".join(_setting(key, v) for key, v in own.items() if v is not None)
    return f"{_key(node.name)} = " + ("{ " + inside + " }" if inside else "{}")


def _setting(key: str, value: object, is_on: bool = True) -> str:
    return f"{'' if is_on else '# '}{key} = {_quoted(value)}"


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _quoted(name)


def _quoted(value: object) -> str:
    """TOML spells strings, numbers and lists of them as JSON does."""
    return json.dumps(value, ensure_ascii=False)
