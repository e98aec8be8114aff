"""The excerpt of a run as a Chrome trace, which Perfetto opens."""

from collections.abc import Iterator, Mapping
from typing import Any

from c40face.topology.clock.records import Resources
from c40face.topology.slices import Activity, Slices, slices
from c40face.topology.timing.ledger import Ledger
from c40face.topology.timing.tables import NOT_MODELLED

MOST_SLICES = 500_000  # one probe on a long chain has far more than a viewer can open
_CATEGORIES = {Activity.COMPUTE: "compute", Activity.START_UP: "start-up"}

Event = dict[str, Any]


def chrome_trace(timing: Ledger | Mapping[str, Ledger]) -> dict[str, Any]:
    """A trace ready for `json.dump`, with a track for each CPU and each direction of a link.

    Several timings, by name, lie one above the other. A slice is named after its stage, and says
    its `job`, its `cycles` or `words`, where a message goes `to`, and whether it is `critical`.
    """
    runs = timing if isinstance(timing, Mapping) else {"": timing}
    events: list[Event] = []
    covered, first_track = [], 10
    for number, (name, run) in enumerate(runs.items()):
        found, prefix = slices(run, MOST_SLICES // len(runs)), f"{name}: " if name else ""
        covers = found.covers if found else "no work"
        covered.append(prefix + covers)
        # The trace's processes group its tracks.
        cpus, interface, links = range(3 * number + 1, 3 * number + 4)
        for group, title in {cpus: f"CPUs: {covers}", interface: "Input", links: "Links"}.items():
            events += _labels("process", {"pid": group}, prefix + title, group)
        numbers = Resources(run.board)
        group_of = [cpus] * numbers.lanes.start + [links] * (2 * len(run.board.links))
        group_of[numbers.interface] = interface
        own = [{"pid": group, "tid": tid} for tid, group in enumerate(group_of, first_track)]
        first_track += len(own)
        for index, title in enumerate(numbers.names()):
            events += _labels("thread", own[index], title, index)
        if found:
            events += [*_slices(found, run, own), *_marks(found, own)]
    boards = ", ".join(dict.fromkeys(run.board.name for run in runs.values()))
    about = {"board": boards, "covers": "; ".join(covered), "note": NOT_MODELLED}
    return {"traceEvents": events, "displayTimeUnit": "ns", "otherData": about}


def _labels(kind: str, track: dict[str, int], name: str, place: int) -> list[Event]:
    return [
        {"ph": "M", **track, "name": f"{kind}_name", "args": {"name": name}},
        {"ph": "M", **track, "name": f"{kind}_sort_index", "args": {"sort_index": place}},
    ]


def _slices(found: Slices, timing: Ledger, tracks: list[dict[str, int]]) -> Iterator[Event]:
    columns = found.start, found.end, found.resource, found.activity, found.stage
    details = found.job, found.critical, found.amount, found.goal
    for start, end, resource, activity, stage, job, critical, amount, goal in zip(
        *(column.tolist() for column in (*columns, *details)), strict=True
    ):
        name = timing.stage_names[stage] + (": start-up" if activity == Activity.START_UP else "")
        args = {"job": job, "critical": critical}
        args["cycles" if activity == Activity.COMPUTE else "words"] = round(amount)
        if activity in (Activity.START_UP, Activity.TRANSFER):
            args["to"] = timing.board.nodes[goal].name
        span = {"ts": start / 1e3, "dur": (end - start) / 1e3}
        category = _CATEGORIES.get(activity, "transfer")
        yield {"ph": "X", **tracks[resource], **span, "name": name, "cat": category, "args": args}


def _marks(found: Slices, tracks: list[dict[str, int]]) -> list[Event]:
    return [
        {"ph": "i", **tracks[node], "ts": round(time) / 1e3, "name": f"mark {number}"}
        | {"s": "t", "args": {"job": job}}
        for node, number, time, job in found.marks
    ]
