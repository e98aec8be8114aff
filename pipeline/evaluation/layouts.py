"""Other ways to wire some nodes, and to share a method's stages among them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from c40face.pipeline.recogniser.method import Method
from c40face.topology.board import Board
from c40face.topology.timing import Timing


def wirings(nodes: int) -> dict[str, str]:
    """The shape of each kind that has so many nodes. The first has the shortest routes."""
    found = {"compact": f"compact:{nodes}" if nodes > 1 else "chain:1"}
    rows = max(side for side in range(1, math.isqrt(nodes) + 1) if nodes % side == 0)
    if rows > 2:
        found["torus"] = f"torus:{rows}x{nodes // rows}"
    if nodes.bit_count() == 1 and 8 <= nodes <= 64:
        found["hypercube"] = f"hypercube:{nodes.bit_length() - 1}"
    if nodes > 3:
        found["ring"] = f"ring:{nodes}"
    return found


def stage_shares(timing: Timing, method: Method) -> dict[str, float]:
    """The stages that a pipeline of this method keeps apart, and each one's share of the work.

    Any other stage's work counts toward the last of these before it.
    """
    stages = method.parted or method.stages
    shares, current = dict.fromkeys(stages, 1e-12), stages[0]
    for row in timing.stages:
        current = row.name if row.name in shares else current
        shares[current] += sum(node.work_seconds.get(row.name, 0) for node in timing.nodes)
    return {stage: share / sum(shares.values()) for stage, share in shares.items()}


def pipelined(board: Board, shares: Mapping[str, float]) -> Board:
    """Each stage on nodes of its own, as many as its share asks, from the I/O node outward.

    A stage with less than a node's worth of work shares one with its neighbours.
    """
    order = board.routes.hops[board.host].argsort(kind="stable")
    ends = np.rint(np.cumsum([0, *shares.values()]) * len(board)).astype(int)
    taken: list[set[str]] = [set() for _ in order]
    for stage, start, end in zip(shares, ends, ends[1:], strict=False):
        start = min(start, len(board) - 1)
        for node in order[start : max(end, start + 1)]:
            taken[node].add(stage)
    return with_stages(board, taken)


def with_stages(board: Board, taken: Sequence[set[str] | None]) -> Board:
    """The board with these stages on each node. None stands for all."""
    nodes = (
        replace(node, stages=None if stages is None else frozenset(stages))
        for node, stages in zip(board.nodes, taken, strict=True)
    )
    return replace(board, nodes=tuple(nodes))


def placement_text(board: Board, stages: Iterable[str]) -> str:
    """As in "convolve on n0, n1; match on 12 nodes". It is empty if all nodes take all stages."""
    takers = {stage: [board.nodes[n].name for n in board.takers(stage)] for stage in stages}
    if all(len(names) == len(board) for names in takers.values()):
        return ""
    return "; ".join(
        f"{stage} on " + (", ".join(names) if len(names) <= 6 else f"{len(names)} nodes")
        for stage, names in takers.items()
    )
