"""What a report shows of a timing: its main figures, its stages' shares and its timeline."""

import base64
import gzip
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from c40face.run.report.stages import stage_meanings
from c40face.spelling import yes_or_no
from c40face.tables import duration, per_second, printable
from c40face.topology.board.drawing import board_svg
from c40face.topology.board.processors import CODE_NAMES, cost_table
from c40face.topology.clock.records import Resources
from c40face.topology.slices import Slices, slices
from c40face.topology.timeline import timeline_svg
from c40face.topology.timing import Timing
from c40face.topology.timing.bottleneck import folded
from c40face.topology.timing.pace import Pace

MOST_SLICES = 300_000  # in a page, which then has a few megabytes


class Bar(NamedTuple):
    """A span of emulated time, and the share of it that each stage has."""

    label: str
    seconds: str
    shares: dict[str, float]


def timing_part(timing: Timing, colours: Mapping[str, str], most: int) -> dict[str, Any]:
    """The values that report.html needs, with at `most` so many slices."""
    found = slices(timing, most)
    present = {folded(timing.stage_names[n])[0] for n in np.unique(found.stage)} if found else ()
    loads = [link.load for link in timing.links], [node.load for node in timing.nodes]
    options = {k: v for k, v in timing.options.items() if v is not None and v is not False}
    options["code"] = CODE_NAMES[timing.board.code]
    return {
        "options": " · ".join(f"{name}: {value}" for name, value in options.items()),
        "numbers": _numbers(timing),
        "bars": _bars(timing),
        "meanings": stage_meanings(timing),
        "slices": found,
        "stages": [name for name in colours if name in present],
        "packed": found and _packed(found, timing, colours),
        "still": timeline_svg(timing),
        "board": board_svg(timing.board, *loads),
        "span": "the probes" if timing.probes else "the run",
        "tables": timing.tables(),
        "costs": cost_table(timing.board.processors),
    }


def _numbers(timing: Timing) -> dict[str, list[str]]:
    """Each figure by its label, and then the same in the other kind of code, if that differs."""
    other = timing.other_code
    own, theirs = _figures(timing, timing, timing.pace), _figures(timing, other, timing.other_pace)
    numbers = {"nodes": [f"{len(timing.board):,}"]}
    for label, text in own.items():
        numbers[label] = [text]
        if theirs[label] != text:
            numbers[label].append(f"{theirs[label]} in {CODE_NAMES[other.code]}")
    return numbers


def _figures(timing: Timing, times: Any, pace: Pace | None) -> dict[str, str]:
    """Those that a run of this `timing` has, with the `times` and `pace` of one kind of code."""
    if not (timing.probes and timing.probe_seconds):
        return {"emulated time": duration(times.emulated_seconds)}
    figures = {"probes a second": per_second(times.probes_per_second)}
    if pace:
        figures = {
            f"keeps up with {pace.rate:g} a second": yes_or_no(pace.keeps_up),
            "longest latency at that rate": duration(pace.latency_seconds["max"]),
        }
    figures["latency of one image on an idle board"] = duration(times.latency_seconds)
    if timing.setup_seconds:
        figures["set-up, once"] = duration(times.setup_seconds)
    return figures


def _bars(timing: Timing) -> list[Bar]:
    """Set-up and probes each have their own, since neither's shares say anything of the other."""
    spans = {
        "Probes": {s.name: s.probe_seconds for s in timing.stages},
        "The program" if timing.is_program else "Set-up": {
            s.name: s.setup_seconds for s in timing.stages
        },
    }
    return [
        Bar(label, duration(total), {name: part / total for name, part in parts.items() if part})
        for label, parts in spans.items()
        if (total := sum(parts.values()))
    ]


def _packed(found: Slices, timing: Timing, colours: Mapping[str, str]) -> str:
    """What report.js reads: JSON, compressed and in base 64, so that no name can end its tag."""
    columns = {
        # Differences are small numbers, which pack better.
        "length": found.end - found.start,
        "back": np.arange(len(found.cause)) - found.cause,
        **{
            name: getattr(found, name)
            for name in ("resource", "critical", "activity", "stage", "job", "amount", "goal")
        },
    }
    run = {
        "nodes": len(timing.board),
        "links": [link.nodes for link in timing.board.links],
        "resources": [*map(printable, Resources(timing.board).names())],
        "stages": [*map(printable, timing.stage_names)],
        "colours": [colours.get(folded(name)[0]) for name in timing.stage_names],
        "jobNoun": found.job_noun,
        "until": found.whole_until,
    } | {name: column.astype(np.int64).tolist() for name, column in columns.items()}
    text = json.dumps(run, separators=(",", ":"), default=int)
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()
