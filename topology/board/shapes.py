"""Regular boards, named as in "mesh:4x4". A new shape is a function and a row of `SHAPES`.

A shape lists its links as *arrows*, each from one of ports 0-2 to one of ports 3-5. So at most
three may leave a node, and three enter it. No shape links a pair twice: ring:2 is chain:2.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from c40face.errors import UsageError
from c40face.spelling import suggest
from c40face.topology.board.circuit import MAX_NODES

Arrows = list[tuple[int, int]]
SPELLING = re.compile(r"\s*([a-z]+)\s*:\s*(\d{1,9}(?:\s*[x×]\s*\d{1,9})*)\s*", re.IGNORECASE)


def _mesh(*sides: int, wrap: bool = False) -> Arrows:
    arrows = []
    for node in range(math.prod(sides)):
        stride = 1
        for side in reversed(sides):
            if node // stride % side < side - 1:
                arrows.append((node, node + stride))
            elif wrap and side > 2:  # a side of two is closed already
                arrows.append((node, node - (side - 1) * stride))
            stride *= side
    return arrows


_torus = partial(_mesh, wrap=True)


def _hypercube(dimensions: int) -> Arrows:
    """Arrows alternate in direction from one axis to the next, so at most three leave a node."""
    return [
        (node, node ^ 1 << axis)
        for node in range(2**dimensions)
        for axis in range(dimensions)
        if (node.bit_count() + axis) % 2 == 0
    ]


def _tree(count: int) -> Arrows:
    return [((child - 1) // 2, child) for child in range(1, count)]


def _chords(count: int, steps: list[int]) -> Arrows:
    """A circle on which each node reaches `steps` ahead. A diameter is wired from one end only."""
    return [
        (node, (node + step) % count)
        for node in range(count)
        for step in steps
        if 2 * step < count or (2 * step == count and node < step)
    ]


def _compact(count: int) -> Arrows:
    """Steps of about 1, ∛N and ∛N² reach any node in about 1.5 ∛N hops."""
    if count <= 7:
        return _chords(count, [1, 2, 3])
    middle = round(count ** (1 / 3))
    return _chords(count, [1, middle, min(round(count ** (2 / 3)), (count - 1) // 2)])


@dataclass(frozen=True)
class Shape:
    """A kind of board. Its name has any of `counts` numbers, each from `least` to `most`.

    From those numbers, `arrows` gives its links and `nodes` its size.
    """

    arrows: Callable[..., Arrows]
    example: str
    meaning: str
    counts: tuple[int, ...] = (1,)
    least: int = 1
    most: int = MAX_NODES
    nodes: Callable[..., int] = lambda *sides: math.prod(sides)


SHAPES = {
    "chain": Shape(_mesh, "chain:4", "N nodes in a row, with the I/O node at one end"),
    "ring": Shape(_torus, "ring:8", "N nodes in a circle"),
    "mesh": Shape(_mesh, "mesh:4x4", "a 2-D or 3-D grid, with the I/O node in a corner", (2, 3)),
    "torus": Shape(_torus, "torus:4x4", "a mesh whose opposite edges are joined", (2, 3)),
    "hypercube": Shape(
        _hypercube, "hypercube:6", "2^D nodes, for D from 0 to 6", (1,), 0, 6, lambda d: 2**d
    ),
    "tree": Shape(_tree, "tree:15", "a binary tree of N nodes, with the I/O node at its root"),
    "full": Shape(_compact, "full:4", "up to 7 nodes, with every pair linked", most=7),
    "compact": Shape(_compact, "compact:12", "N nodes, with all six ports used for short routes"),
}


def parse(text: str) -> tuple[str, list[int]]:
    """The kind and the numbers of a shape's name."""
    typed = text.partition(":")[0].strip()
    if (shape := SHAPES.get(kind := typed.lower())) is None:
        raise UsageError(f'there is no shape "{typed}". {suggest(typed, SHAPES)}')
    spelt = SPELLING.fullmatch(text)
    sides = [int(side) for side in re.findall(r"\d+", spelt[2])] if spelt else []
    if len(sides) not in shape.counts:
        raise UsageError(f'"{text}" is not a board. Write it like {shape.example}: {shape.meaning}')
    if min(sides) < shape.least:
        raise UsageError(f"{text} has no nodes. Write it like {shape.example}")
    if max(sides) > shape.most and shape.most < MAX_NODES:
        raise UsageError(
            f"{text} needs more than a node's six ports. The largest is {kind}:{shape.most}, "
            f"with {shape.nodes(shape.most)} nodes; a torus or compact:N can be larger"
        )
    if (count := shape.nodes(*sides)) > MAX_NODES:
        raise UsageError(f"{text} has {count:,} nodes, and the limit is {MAX_NODES:,}")
    return kind, sides
