"""Searching for the board with the fewest nodes that keeps up with a rate, within a deadline.

A *design* is a wiring, a mapping and a placement of the stages, for any number of nodes. The search
closes in on the fewest nodes for the usual design, and then tries whether another does with fewer.
Those runs are on a sample of the probes, with strangers among them. All the probes then confirm the
board: with strangers, and without.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from c40face.pipeline.evaluation import layouts
from c40face.pipeline.evaluation.sizing import Candidate, Sizing
from c40face.pipeline.evaluation.workload import Workload
from c40face.pipeline.recogniser.method import Method
from c40face.pipeline.sources.frames import Frames
from c40face.topology.board import Board
from c40face.topology.catalogue import load_board
from c40face.topology.sharing import DoesNotFit

MOST_NODES = 512
SAMPLE = 24  # the fewest probes in a run
OWN_TO_A_STRANGER = 3  # so many of the user's probes come before each stranger
_DEADLINES = 4  # a sample's stream need last no more of them, for its queues to show
_PRECISION = 0.02  # the search ends once a board this much smaller has failed
_NEAR = 1.4  # a board that misses by a smaller factor may have a neighbour that passes
_HOPELESS = 1.6  # no other wiring makes up for missing by a larger one
_SCANNED = 16  # the most counts of nodes that are tried one by one
_WIRINGS = ("hypercube", "torus", "ring")


class Design(NamedTuple):
    wiring: str = "compact"
    mapping: str | None = None
    pipelined: bool = False


class Search:
    """`changes` are those of `load_board`. `tell` hears of each board that is about to be run."""

    def __init__(
        self,
        workload: Workload,
        method: Method,
        goal: tuple[float | None, float | None],
        changes: dict[str, Any],
        tell: Callable[[int], None],
    ) -> None:
        self._workload, self._method, self._changes, self._tell = workload, method, changes, tell
        self._rate, self._deadline = goal
        self._attempts: dict[tuple[int, Design, int], Candidate] = {}  # by nodes and probes
        self._confirmed: set[tuple[int, Design, int]] = set()
        self._shares: dict[str, float] = {}

    def run(self, mappings: tuple[str | None, ...]) -> Sizing:
        """The first of the `mappings` wins a tie."""
        usual = Design(mapping=mappings[0])
        count = self._luckiest(usual, self._fewest(usual, self._first_guess()))
        others = [usual._replace(mapping=mapping) for mapping in mappings[1:]]
        others += [usual._replace(pipelined=True), *(usual._replace(wiring=w) for w in _WIRINGS)]
        design = usual
        for other in others:
            if fewer := self._with_fewer(other, design, count):
                design, count = other, fewer
        count = count and self._confirmed_from(design, count)

        found = self._attempt(count, design, whole=True) if count else None
        attempts = sorted(self._attempts.values(), key=lambda attempt: len(attempt.board))
        settings, skipped = self._workload.settings, self._workload.skipped
        settings = {key: value for key, value in settings.items() if key != "mapping"}
        return Sizing(attempts, found, self._rate, self._deadline, settings, skipped)

    def _first_guess(self) -> int:
        """One node with no limit on its memory shows how much work there is, and in what stages."""
        free = load_board("chain:1", **self._changes | {"memory": None})
        self._workload.recogniser(free)
        work = self._workload.run(free, self._workload.sample(3, 1))
        self._shares = layouts.stage_shares(work, self._method)
        rate = max(self._rate or 0, 1 / (self._deadline or math.inf))
        return min(math.ceil(rate / work.probes_per_second), MOST_NODES)

    def _with_fewer(self, other: Design, best: Design, count: int) -> int:
        """The fewest nodes with which another design passes, if it beats the `best`; or else 0.

        That has passed with `count` nodes, or not at all if that is 0.
        """
        nearest = min(self._attempts.values(), key=lambda attempt: attempt.excess)
        nodes = count - 1 if count else len(nearest.board)
        if nodes > 1 and other.wiring in layouts.wirings(nodes):
            hopeful = self._attempt(nodes, best).excess < _HOPELESS or other.wiring == "compact"
            if hopeful and self._attempt(nodes, other).passes:
                return self._fewest(other, nodes)
        # A pipeline may help a board that failed only because probes got in each other's way.
        crowded = any(a.keeps_up and a.alone < 1 for a in self._attempts.values())
        if other.pipelined and crowded and not count:
            return self._fewest(other, max(nodes, 2))
        return 0

    def _fewest(self, design: Design, nodes: int, whole: bool = False) -> int:
        """The fewest nodes that pass, from a first guess; 0 if more nodes have ceased to help.

        With the `whole` of the probes, it tries no fewer than the guess.
        """
        fails, passes = nodes - 1 if whole else 0, MOST_NODES + 1
        before, stride = None, 1
        while passes - fails > (max(_PRECISION * fails, 1) if passes <= MOST_NODES else 1):
            attempt = self._attempt(nodes, design, whole)
            fails, passes = (fails, nodes) if attempt.passes else (nodes, passes)
            if passes > MOST_NODES and before and _is_stuck(before, attempt):
                return 0
            aim = _estimate(before, attempt)
            if passes <= MOST_NODES and not fails <= aim <= passes:  # it is known to be wrong
                aim = (fails + passes) // 2
            # The least step doubles while the outcome stays the same, so that no search creeps.
            stride = 2 * stride if before and before.passes == attempt.passes else 1
            least = min(max(stride, int(_PRECISION * nodes)), (passes - fails) // 2)
            aim = min(aim, nodes - least) if attempt.passes else max(aim, nodes + least)
            before, nodes = attempt, min(max(aim, fails + 1), passes - 1)
        return passes if passes <= MOST_NODES else 0

    def _luckiest(self, design: Design, count: int) -> int:
        """Where more nodes have hardly helped, a smaller board may pass by sharing work better."""
        most = count or max(len(attempt.board) for attempt in self._attempts.values())
        near = [
            len(attempt.board)
            for attempt in self._attempts.values()
            if attempt.excess < _NEAR and len(attempt.board) * attempt.excess**2 < most
        ]
        for nodes in range(min(near, default=most), most)[:_SCANNED]:
            if self._attempt(nodes, design).passes:
                return nodes
        return count

    def _confirmed_from(self, design: Design, count: int) -> int:
        """The fewest nodes, from this `count` on, that pass with all the probes."""
        step = max(count // _SCANNED, 1)
        for nodes in range(count, MOST_NODES + 1, step)[: _SCANNED // 2]:
            attempt = self._attempt(nodes, design)
            attempt = self._attempt(nodes, design, whole=True) if attempt.passes else attempt
            if attempt.passes:
                return nodes
            if attempt.excess > _NEAR:
                break
        return self._fewest(design, nodes, whole=True)

    def _attempt(self, nodes: int, design: Design, whole: bool = False) -> Candidate:
        """A board's run on a sample with strangers or, to confirm it, on the `whole` of the probes.

        It must then pass without the strangers too.
        """
        probes = self._probes(nodes, whole)
        if (key := (nodes, design, probes)) not in self._attempts:
            self._tell(len(self._attempts))
            frames = self._workload.sample(probes, probes // OWN_TO_A_STRANGER)
            self._attempts[key] = self._tried(self._board(nodes, design), frames)
        if whole and self._attempts[key].passes and key not in self._confirmed:
            self._confirmed.add(key)
            as_given = self._tried(self._attempts[key].board, self._workload.sample(probes))
            if not as_given.passes:
                self._attempts[key] = as_given
        return self._attempts[key]

    def _probes(self, nodes: int, whole: bool) -> int:
        """How many a run has. Its cost grows with the probes times the nodes."""
        turns = nodes * 3 // 2  # enough for every node to have a turn
        if whole:
            return max(SAMPLE, turns, self._workload.frames.count)
        if self._deadline:
            turns = min(turns, math.ceil(_DEADLINES * self._deadline * (self._rate or 0)))
        return max(SAMPLE, turns)

    def _board(self, nodes: int, design: Design) -> Board:
        shapes = layouts.wirings(nodes)
        board = load_board(shapes.get(design.wiring, shapes["compact"]), **self._changes)
        board = layouts.pipelined(board, self._shares) if design.pipelined else board
        return replace(board, mapping=design.mapping)

    def _tried(self, board: Board, frames: Frames) -> Candidate:
        workload, placement = self._workload, layouts.placement_text(board, self._shares)
        # With no rate, probes come so seldom that each has the board to itself.
        rate = self._rate or max(0.01 / (self._deadline or 1), 1e-4)
        try:
            timing = workload.run(board, frames, rate=rate, method=self._method.mapped_as(board))
        except DoesNotFit as error:
            short = workload.models / error.fitting if error.fitting else math.inf
            return Candidate(board, placement, self._deadline, refusal=str(error), lacking=short)
        return Candidate(board, placement, self._deadline, timing)


def _estimate(before: Candidate | None, attempt: Candidate) -> int:
    """The nodes that would just pass. It at most doubles them, unless the load asks for more."""
    growth = attempt.excess ** (1 / _power(before, attempt))
    return math.ceil(len(attempt.board) * min(growth, max(attempt.least_growth, 2)))


def _power(before: Candidate | None, attempt: Candidate) -> float:
    """The p, from 0.1 to 1, for which the excess has fallen as nodes^-p."""
    if before is None or not math.isfinite(before.excess * attempt.excess):
        return 1.0
    fall, growth = before.excess / attempt.excess, len(attempt.board) / len(before.board)
    return min(max(math.log(fall, growth), 0.1), 1.0)


def _is_stuck(before: Candidate, attempt: Candidate) -> bool:
    """Whether half as many nodes again have gained next to nothing, or too little to ever pass."""
    nodes = len(attempt.board)
    # The excess of a board that falls behind is its load, and that of any other is its latency.
    if before.keeps_up != attempt.keeps_up or nodes < max(1.5 * len(before.board), 32):
        return False
    at_best = attempt.excess * (nodes / MOST_NODES) ** _power(before, attempt)
    no_gain = attempt.excess >= 0.97 * before.excess
    return no_gain or (attempt.pace is not None and at_best > _HOPELESS)
