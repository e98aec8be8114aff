"""Advice that needs a run of its own: other nodes, another placement of the stages, an option."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from c40face.pipeline.evaluation import layouts
from c40face.pipeline.evaluation.workload import Workload
from c40face.pipeline.recogniser import methods
from c40face.pipeline.recogniser.method import Method
from c40face.pipeline.sources import Images
from c40face.spelling import counted
from c40face.topology.board import Board
from c40face.topology.board.circuit import MAX_NODES
from c40face.topology.catalogue import shaped, take_changes
from c40face.topology.machine.leader import led
from c40face.topology.sharing import DoesNotFit
from c40face.topology.timing import Timing
from c40face.topology.timing.advice import Remedy

SAMPLE = 16  # probes in each run, at least; a larger board gets one for each node,
LARGEST_SAMPLE = 128  # up to this many
_ENOUGH = 0.9  # fewer nodes are worth naming if they keep this much of the speed


@led
def advise(
    timing: Timing, gallery: Any, probes: Images, *, top: int = 1, **settings: Any
) -> Timing:
    """The `timing` of identifying `probes` in `gallery`, with advice from runs on other boards.

    The keywords are those of that call.
    """
    take_changes(settings)  # which the timing's board has already
    common = {key: settings.pop(key, None) for key in ("frame", "lenient", "method")}
    for key in ("board", "rate", "batch", "ranks", "progress"):
        settings.pop(key, None)
    method, board = methods.choose(common.pop("method"), settings), timing.board
    if not settings.get("mapping"):
        method = method.mapped_as(board)
    workload = Workload(gallery, probes, top, common, described=True)
    workload.recogniser(board, method=method)
    frames = workload.sample(max(SAMPLE, min(len(board), LARGEST_SAMPLE)))
    usual, found = workload.run(board, frames, method=method), []
    for action, other, own in _changes(timing, method):
        try:
            run = workload.run(other, frames, method=own)
        except DoesNotFit:
            continue
        gains = usual.probe_seconds / run.probe_seconds, usual.latency_seconds / run.latency_seconds
        saves = len(other) < len(board) and min(gains) >= _ENOUGH
        found.append(Remedy(action, "run", *gains, saves))
    return replace(timing, tried=tuple(found))


def _changes(timing: Timing, method: Method) -> Iterator[tuple[str, Board, Method]]:
    """Each thing to try: the advice in words, and the board and the method that follow it."""
    for changes in (_wirings(timing.board), _placements(timing, method), _memories(timing, method)):
        yield from ((action, board, method) for action, board in changes)
    yield from ((action, timing.board, own) for action, own in _options(timing.board, method))


def _wirings(board: Board) -> Iterator[tuple[str, Board]]:
    """Half, as many and twice the nodes, all like the I/O node and with the shortest routes."""
    usual, count = board.nodes[board.host], len(board)
    for nodes in dict.fromkeys([count // 2, count, 2 * count]):
        shape = layouts.wirings(max(nodes, 1))["compact"]
        if 0 < nodes <= MAX_NODES and shape != board.name and len(usual.processor.ports) == 6:
            wired = shaped(shape, usual.processor)
            alike = tuple(replace(usual, name=node.name, stages=None) for node in wired.nodes)
            other = replace(
                wired, nodes=alike, code=board.code, host_bandwidth=board.host_bandwidth
            )
            yield f"use {counted(nodes, 'node')} like {usual.name}, wired as {shape}", other


def _placements(timing: Timing, method: Method) -> Iterator[tuple[str, Board]]:
    board, shares = timing.board, layouts.stage_shares(timing, method)
    if layouts.placement_text(board, method.stages):
        yield "let every node take every stage", layouts.with_stages(board, [None] * len(board))
    pipeline = layouts.pipelined(board, shares)
    if (text := layouts.placement_text(pipeline, shares)) and pipeline.nodes != board.nodes:
        yield f"put {text}", pipeline


def _memories(timing: Timing, method: Method) -> Iterator[tuple[str, Board]]:
    board = timing.board
    if any(node.wait_states for node in board.nodes):
        quick = tuple(replace(node, wait_states=0) for node in board.nodes)
        yield "use memory with no wait states", replace(board, nodes=quick)
    # A method departs from the mapping that it was given only for want of memory.
    if timing.options.get("mapping") != getattr(method, "mapping", None):
        ample = tuple(replace(node, memory=node.memory and 2 * node.memory) for node in board.nodes)
        yield "give each node twice the memory", replace(board, nodes=ample)


def _options(board: Board, method: Any) -> Iterator[tuple[str, Method]]:
    """Those that change no answer."""
    if "mapping" in method.options() and len(board) > 1:
        mapping = "farm" if method.mapping == "split" else "split"
        yield f"add --mapping {mapping}", replace(method, mapping=mapping)
    if method.name == "jets" and getattr(method, "exhaustive", False):
        yield "drop --exhaustive", replace(method, exhaustive=False)
