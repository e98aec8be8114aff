"""Whether a board keeps up with probes that arrive at a steady rate."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from c40face.spelling import counted
from c40face.tables import duration, per_second
from c40face.topology.clock.replay import NANOSECONDS
from c40face.topology.clock.stream import Stream


@dataclass(frozen=True)
class Pace:
    """A stream of probes at `rate` a second.

    A latency runs from a probe's arrival to its answer. The backlog is the number of earlier probes
    that are not answered when one arrives. `load` is the demand on the busiest CPU or link, or on
    the board's room for probes, and `capacity` the rate at which that would be 100%. If room is
    clearly what runs out first, `room` is the number of probes that the board holds at once.
    """

    rate: float
    keeps_up: bool
    load: float
    capacity: float
    latency_seconds: dict[str, float]
    backlog: dict[str, int]
    room: int | None = None

    @classmethod
    def of(cls, stream: Stream) -> Self:
        rate, window, _ = stream.arrivals
        replay, jobs = stream.replay, np.concatenate(stream.answered)
        latencies = (jobs["answered"] - jobs["arrived"]) / NANOSECONDS
        backlog = np.concatenate([_backlog(part) for part in stream.answered])
        on_board = (jobs["answered"] - jobs["entered"]).sum() / window  # the time of each place
        working = max(replay.resources["busy"].max(), replay.links["busy"].max(initial=0))
        busiest = max(working, on_board)
        load = float(rate * busiest / len(jobs) / NANOSECONDS)
        # In a run too short to give all nodes their turns, the load is overstated. The board then
        # still keeps up if no queue forms: a real excess would delay the later half by half of it.
        early, late = np.array_split(latencies, 2)
        excess = (load - 1) * len(jobs) / rate
        steady = len(late) and excess < latencies.min() and late.mean() - early.mean() < excess / 4
        median, p99, most = np.percentile(latencies, [50, 99, 100]).tolist()
        return cls(
            rate=rate,
            keeps_up=bool(load <= 1 or steady),
            load=load,
            capacity=rate / load if load else rate,
            latency_seconds={"median": median, "p99": p99, "max": most},
            backlog={"max": int(backlog.max()), "last": int(backlog[-1])},
            room=window if on_board > 1.2 * working else None,
        )

    def meets(self, deadline: float | None) -> bool:
        return self.keeps_up and (deadline is None or self.latency_seconds["max"] <= deadline)

    @property
    def sentence(self) -> str:
        """What follows "the board", without the last full stop."""
        median, p99, most = map(duration, self.latency_seconds.values())
        latency = f"Latency: median {median}, 99th percentile {p99}, longest {most}"
        if self.keeps_up:
            return f"keeps up, at {min(self.load, 1):.0%} of its capacity. {latency}"
        cause = f", since it has room for only {self.room} at once" if self.room else ""
        return (
            f"falls behind: it can answer about {per_second(self.capacity)} a second{cause}. "
            f"The backlog reached {counted(self.backlog['max'], 'probe')}. {latency}"
        )

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))


def _backlog(jobs: np.ndarray) -> np.ndarray:
    answered = np.searchsorted(np.sort(jobs["answered"]), jobs["arrived"], "right")
    return np.maximum(np.arange(len(jobs)) - answered, 0)
