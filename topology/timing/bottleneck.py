"""Naming the bottleneck of a replay, from its critical path.

That path runs back from the last thing to finish, through whatever each step waited for.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from c40face.topology.clock.replay import Replay
from c40face.topology.clock.stream import IDLE

# What time on the critical path can be spent on, and its name in a sentence.
CAUSES = {
    "compute": "computing",
    "memory": "waiting for memory",
    "startup": "starting transfers",
    "links": "the links",
    "interface": "the I/O interface",
}
_MOST, _BUSIER = 0.51, 1.25  # to be named, a node or link has most of the path, and a high load


def folded(stage: str) -> tuple[str, int | None]:
    """A stage's own name and its level: "cluster/7" is level 7 of "cluster"."""
    name, _, level = stage.rpartition("/")
    return (name, int(level)) if name and level.isdecimal() else (stage, None)


def critical_by_cause(replay: Replay) -> np.ndarray:
    """The critical path in nanoseconds: float64 (stages, causes), in the order of `CAUSES`."""
    numbers, critical, starting = replay.numbers, replay.critical, replay.stages["starting"]
    on_cpus = critical[:, numbers.cpus]
    work = np.maximum(on_cpus.sum(axis=1) - starting, 0)
    # A node's waits for memory are taken to be spread evenly over its work in a stage.
    waiting = (on_cpus * replay.waits[..., 1] / np.maximum(replay.waits[..., 0], 1)).sum(axis=1)
    memory = work * waiting / np.maximum(on_cpus.sum(axis=1), 1e-30)
    links = critical[:, numbers.lanes].sum(axis=1)
    return np.column_stack([work - memory, memory, starting, links, critical[:, numbers.interface]])


@dataclass(frozen=True)
class Bottleneck:
    """The `cause` with the largest `share` of the critical path, and its largest `stage`.

    `place` names a node or link, if a single one is to blame for that stage's share.
    `cpu_load` is the fraction of the time for which the average CPU is busy.
    """

    cause: str
    share: float
    stage: str
    stage_share: float
    place: str | None
    cpu_load: float

    @property
    def label(self) -> str:
        return f"{CAUSES[self.cause]} in {self.stage}"

    @property
    def sentence(self) -> str:
        place = f", mostly on {self.place}" if self.place else ""
        share, stage_share = f"{self.share:.0%}", f"{self.stage_share:.0%}"
        if share == stage_share:
            where = f" in stage {self.stage}{place}: {share} of the critical path"
        else:
            where = f": {share} of the critical path ({stage_share} in stage {self.stage}{place})"
        busy = f"The average CPU is {self.cpu_load:.0%} busy."
        return f"The bottleneck is {CAUSES[self.cause]}{where}. {busy}"


def bottleneck(replay: Replay, stage_names: Sequence[str]) -> Bottleneck | None:
    """What holds up the batches that `replay` has run; None if they took no time."""
    if not replay.time:
        return None
    shares = critical_by_cause(replay)[: len(stage_names)]
    stage_names = stage_names[: len(shares)]
    shares[[name == IDLE for name in stage_names], -1] = 0  # the interface's wait for a probe
    shares /= shares.sum() or 1
    column = int(shares.sum(axis=0).argmax())
    names = np.array([folded(name)[0] for name in stage_names])
    stage = max(dict.fromkeys(names.tolist()), key=lambda name: shares[names == name, column].sum())
    cause, rows = list(CAUSES)[column], np.flatnonzero(names == stage)
    busy = replay.resources["busy"][replay.numbers.cpus].mean()
    return Bottleneck(
        cause=cause,
        share=float(shares[:, column].sum()),
        stage=stage,
        stage_share=float(shares[rows, column].sum()),
        place=_place(replay, cause, replay.critical[rows].sum(axis=0)),
        cpu_load=float(busy / replay.time),
    )


def _place(replay: Replay, cause: str, critical: np.ndarray) -> str | None:
    """The node or link with most of `critical`, which is by resource, if its load stands out.

    Among equally loaded nodes the path runs through just one, which is no more to blame.
    """
    board, numbers = replay.board, replay.numbers
    if cause == "links":
        times, busy = critical[numbers.lanes].reshape(-1, 2).sum(axis=1), replay.links["busy"]
    else:
        times, busy = critical[numbers.cpus], replay.resources["busy"][numbers.cpus]
    top = int(times.argmax())
    is_to_blame = times[top] >= _MOST * times.sum() and busy[top] >= _BUSIER * busy.mean()
    if cause == "interface" or not is_to_blame:
        return None
    if cause == "links":
        return "link " + " – ".join(board.ends(top))
    return f"node {board.nodes[top].name}"
