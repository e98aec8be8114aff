"""The host's side of a run: what each rank spent, and whether more ranks would pay."""

import os
import socket
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from c40face.spelling import counted
from c40face.topology.timing.bottleneck import folded

# The stages that one rank does for all, and so take as long with any number of ranks.
SERIAL = ("read", "decide", "write")
_PAYS = 1.25  # twice the ranks are worth it if they are this much faster


@dataclass(frozen=True)
class HostTimes:
    """A rank's seconds by stage, its seconds of waiting in MPI, and the `cores` it may run on.

    `cpu_seconds` leaves out waiting and compiling, and so holds even if ranks share a core.
    """

    seconds: Mapping[str, float]
    waited: float
    host: str
    cores: tuple[int, ...]
    cpu_seconds: float = 0.0

    @classmethod
    def here(cls, seconds: Mapping[str, float], waited: float, cpu_seconds: float) -> "HostTimes":
        """The times of this process."""
        pinned = hasattr(os, "sched_getaffinity")
        cores = os.sched_getaffinity(0) if pinned else range(os.cpu_count() or 1)
        return cls(dict(seconds), waited, socket.gethostname(), tuple(sorted(cores)), cpu_seconds)

    @property
    def computed(self) -> float:
        return sum(self.seconds.values())


def crowded_hosts(ranks: Sequence[HostTimes]) -> list[tuple[str, int, int]]:
    """The name, ranks and cores of each host whose ranks outnumber the cores that they may use."""
    cores: dict[str, set[int]] = defaultdict(set)
    for rank in ranks:
        cores[rank.host].update(rank.cores)
    counts = Counter(rank.host for rank in ranks)
    return [(host, n, len(cores[host])) for host, n in counts.items() if n > len(cores[host])]


@dataclass(frozen=True)
class HostLimit:
    """The `stage` that takes the busiest `rank` longest, and the most `ranks` that would pay.

    That is an estimate by Amdahl's law. It leaves out that more ranks send more messages.
    `shared` says whether the ranks share that stage.
    """

    rank: int
    stage: str
    ranks: int
    shared: bool

    @classmethod
    def of(cls, ranks: Sequence[HostTimes], nodes: int, one_replay: bool) -> "HostLimit":
        """A stream of probes or a node program has `one_replay`, which ranks cannot share."""
        unshared = (*SERIAL, "emulate") if one_replay else SERIAL
        stages: list[Counter[str]] = [Counter() for _ in ranks]
        for own, times in zip(stages, ranks, strict=True):
            for name, seconds in times.seconds.items():
                if name != "compile":
                    own[folded(name)[0]] += seconds  # type: ignore[assignment]
        busiest = max(range(len(ranks)), key=lambda rank: ranks[rank].cpu_seconds)
        serial = [sum(own[name] for name in unshared) for own in stages]
        shared, useful = sum(own.total() for own in stages) - sum(serial), 1
        while useful < nodes and _gain(max(serial), shared, useful) > _PAYS:
            useful *= 2
        stage = max(stages[busiest], key=stages[busiest].__getitem__, default="other")
        return cls(busiest, stage, min(useful, nodes), stage not in unshared)

    @property
    def sentence(self) -> str:
        alone = "" if self.shared else ", which ranks cannot share"
        return (
            f"On the host, rank {self.rank} is the busiest, mostly with the stage `{self.stage}`"
            f"{alone}. On this board, the run would get faster with up to about "
            f"{counted(self.ranks, 'rank')}, if each had a core."
        )


def _gain(serial: float, shared: float, ranks: int) -> float:
    """From twice as many."""
    return (serial + shared / ranks) / (serial + shared / ranks / 2 or 1)
