"""A gallery dealt out grid node by grid node, so that a team of processors shares each match.

Every member of a team holds one run of grid nodes of all the team's models. It adds up Equation 1's
terms for its run, the sums are added on their way to the team's leader, and the leader picks the
offset. No model ever moves, and a single match keeps the whole team busy.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from c40face.kernels.jets import matching
from c40face.kernels.jets.gabor import JET_WORDS
from c40face.kernels.jets.matching import Variant
from c40face.kernels.jets.wavelets import COEFFICIENTS
from c40face.kernels.work import NO_WORK, loop
from c40face.pipeline.recogniser.placement import MODELS_PER_JOB
from c40face.topology.board import Board
from c40face.topology.machine import Machine
from c40face.topology.rows import Rows
from c40face.topology.sharing import share_out


@dataclass(frozen=True)
class Layout:
    """Team t holds the models with `team[m] == t`; `holders[t, g]` has their grid node g."""

    team: np.ndarray
    holders: np.ndarray

    @classmethod
    def whole(cls, owners: np.ndarray, jets: int) -> "Layout":
        """Teams of one."""
        nodes, team = np.unique(owners, return_inverse=True)
        return cls(team, np.repeat(nodes[:, None], jets, axis=1))

    @classmethod
    def sliced(
        cls, models: int, jets: int, board: Board, nodes: np.ndarray, free: np.ndarray
    ) -> "Layout | None":
        """As few teams as give all `nodes` a run; None if it takes more than their `free` words."""
        teams = np.array_split(np.sort(nodes), min(-(-len(nodes) // jets), models))
        teams = [nodes[np.isin(nodes, members)] for members in teams]
        shares = share_out(models, np.array([board.speeds[members].sum() for members in teams]))
        holders = []
        for members, share in zip(teams, shares, strict=True):
            room = np.clip(free[members] // (max(share, 1) * JET_WORDS), 0, jets)
            if room.sum() < jets:
                return None
            holders.append(np.repeat(members, share_out(jets, board.speeds[members], room)))
        return cls(np.repeat(np.arange(len(teams)), shares), np.array(holders))

    def words(self, board: Board) -> np.ndarray:
        """The memory that this takes on each node."""
        models = np.repeat(
            np.bincount(self.team, minlength=len(self.holders)), self.holders.shape[1]
        )
        return np.bincount(self.holders.ravel(), models, len(board)).astype(np.int64) * JET_WORDS


class Teams:
    """The jets of a gallery's models at the nodes of a `grid`, laid out on the board."""

    def __init__(self, machine: Machine, layout: Layout, grid: np.ndarray) -> None:
        self._machine, self._layout, self._grid = machine, layout, grid
        holders = layout.holders
        self._leaders = np.full(len(machine.board), -1)
        self._leaders[holders] = holders[:, :1]
        self.members = np.flatnonzero(self._leaders >= 0)

        # A run is one member's grid nodes. This rank keeps its own runs of a model side by side.
        team, first = np.nonzero(np.diff(holders, prepend=-1))
        length = np.diff(team * len(grid) + first, append=holders.size)
        self.size = int(np.bincount(team).max())
        self._piece = int(np.gcd.reduce(length))
        here = machine.carries[holders]
        self._within = here.cumsum(axis=1) - 1
        held = here.sum(axis=1)[layout.team]
        self._start = held.cumsum() - held
        self._jets = np.empty((held.sum(), 2, COEFFICIENTS), np.float32)
        mine = here[team, first]
        self._first, self._length = first[mine], length[mine]
        self._runs_of = np.searchsorted(team[mine], np.arange(len(holders) + 1))

    def load(self, start: int, jets: np.ndarray) -> Rows:
        """Send `jets` (models, nodes, 2, 40), from model `start` on, to their holders.

        Returns what arrived: with teams of one, a row for each model, keyed by its number.
        """
        machine, teams, pieces = self._machine, self._layout.team, len(self._grid) // self._piece
        data = jets.reshape(-1, self._piece, 2, COEFFICIENTS)
        key = start * pieces + np.arange(len(data))
        rows = Rows.of(
            data, job=(key // pieces - start) // MODELS_PER_JOB, node=machine.host, key=key
        )
        rows = machine.send(
            rows, self._layout.holders[teams[key // pieces], key % pieces * self._piece]
        )
        model, piece = np.divmod(rows.key, pieces)
        at = self._start[model] + self._within[teams[model], piece * self._piece]
        self._jets.reshape(-1, *data.shape[1:])[at // self._piece] = rows.data
        return rows

    def match(
        self,
        probes: np.ndarray,
        job: np.ndarray,
        model: np.ndarray,
        variants: Sequence[Variant],
        given: np.ndarray | None = None,
        peaks: np.ndarray | None = None,
    ) -> Rows:
        """Score each `model` against probe `job`, which all holders know, in order of job.

        The I/O node gets a row of the variants' scores for each pair, keyed by the model. `given`
        and `peaks` are those of `matching.sums`.
        """
        machine = self._machine
        pair, run = self._runs(self._layout.team[model])
        job, model, first, length = job[pair], model[pair], self._first[run], self._length[run]
        team = self._layout.team[model]
        node = self._layout.holders[team, first]
        tasks = np.stack(
            [job, self._start[model] + self._within[team, first], first, length], axis=1
        )
        sums, work = matching.sums(probes, self._jets, self._grid, tasks, variants, given, peaks)
        machine.work(job, node, work)

        totals = machine.reduce(Rows(job, node, model, sums), self._leaders)
        scores = machine.compute(totals, *matching.scores(totals.data, variants, self._grid))
        with machine.stage("gather"):
            return machine.gather(scores)

    def of(self, models: np.ndarray) -> np.ndarray:
        """The team that holds each."""
        return self._layout.team[models]

    def highest(self, peaks: np.ndarray, teams: np.ndarray) -> np.ndarray:
        """Give the I/O node the maximum of the `peaks` (probes, nodes, map) that some teams have.

        `teams` has a row for each probe, or one for all.
        """
        machine, count = self._machine, teams.shape[1]
        holders = self._layout.holders[np.broadcast_to(teams, (len(peaks), count))]
        job, team, place = np.nonzero(machine.carries[holders])
        rows = machine.gather(Rows(job, holders[job, team, place], place, peaks[job, place]))
        raising = loop(peaks.shape[2], matching.RAISING) if count > 1 else NO_WORK
        machine.work(rows.job, rows.node, raising)
        return rows.data.reshape(-1, peaks.shape[1], count, peaks.shape[2]).max(axis=2)

    def _runs(self, team: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each of this rank's runs in each of these teams: an index into `team`, and the run."""
        first, count = self._runs_of[team], self._runs_of[team + 1] - self._runs_of[team]
        index = np.repeat(np.arange(len(team)), count)
        return index, np.arange(len(index)) + (first - count.cumsum() + count)[index]
