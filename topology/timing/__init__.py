"""What the user is told: host time as measured, emulated time as replayed, and what would help."""

import re
from dataclasses import asdict
from typing import Any

from c40face import __version__
from c40face.tables import Table, Tabular
from c40face.topology.board.drawing import board_svg
from c40face.topology.timing import tables
from c40face.topology.timing.host import crowded_hosts
from c40face.topology.timing.ledger import Ledger

# The JSON keys that a node program lacks, since it has neither probes nor set-up.
_OF_PROBES = re.compile("probe|setup|latency|first_alone|marks|stream")


class Timing(Ledger, Tabular):
    """A run's `Ledger`, which prints as tables, shows in a notebook, and turns into JSON."""

    def __repr__(self) -> str:
        return f"<Timing on {self.board.name}: {self.emulated_seconds:.6g} s emulated>"

    def summary(self) -> list[Table]:
        """What a command prints: the table of stages and, after `advise`, that of remedies."""
        return [tables.stages(self), tables.remedies(self)] if self.tried else [tables.stages(self)]

    def tables(self) -> list[Table]:
        return [table for make in tables.ALL if (table := make(self)).rows]

    def _repr_html_(self) -> str:
        from c40face.topology.timeline import timeline_svg

        first, *rest = (table.__html__() for table in self.tables())
        drawing = board_svg(self.board, [link.load for link in self.links])
        return "".join([first, timeline_svg(self), drawing, *rest])

    def to_json(self) -> dict[str, Any]:
        """Everything, as plain values. Times are seconds, and loads and shares run from 0 to 1."""
        other_pace = self.other_pace.to_json() if self.other_pace else None
        found = {
            "version": __version__,
            "options": dict(self.options),
            "board": self.board.name,
            "nodes": len(self.board),
            "ranks": len(self.ranks),
            "host_seconds": self.host_seconds,
            "emulated_seconds": self.emulated_seconds,
            "setup_seconds": self.setup_seconds,
            "probe_seconds": self.probe_seconds,
            "probes": self.probes,
            "probes_per_second": self.probes_per_second,
            "latency_seconds": self.latency_seconds,
            "mean_latency_seconds": self.mean_latency_seconds,
            "first_alone_seconds": self.first_alone_seconds,
            "queued_latency_seconds": self.queued_latency_seconds,
            "stream": self.pace.to_json() | {"other_code": other_pace} if self.pace else None,
            "code": self.board.code,
            "other_code": asdict(self.other_code),
            "memory_bound": [stage.name for stage in self.stages if stage.memory_bound],
            "verdict": self.verdict,
            "bottleneck": self.bottleneck and asdict(self.bottleneck),
            "stages": [{k: v for k, v in asdict(s).items() if k != "level"} for s in self.stages],
            "levels": [asdict(level) for level in self.levels],
            "marks": [{"number": n, "seconds": seconds} for n, seconds in self.marks.items()],
            "node_times": [asdict(node) for node in self.nodes],
            "links": [asdict(link) for link in self.links],
            "rank_times": [
                {
                    "host": r.host,
                    "compute_seconds": r.computed,
                    "wait_seconds": r.waited,
                    "cpu_seconds": r.cpu_seconds,
                }
                for r in self.ranks
            ],
            "oversubscribed": bool(crowded_hosts(self.ranks)),
            "host_limit": asdict(self.host_limit),
            "sample": self.excerpt and self.excerpt.description,
            "what_ifs": [asdict(row) for row in self.what_ifs],
            "remedies": [asdict(remedy) for remedy in self.remedies],
            "advice": self.advice,
            "not_modelled": tables.NOT_MODELLED,
            "topology": self.board.to_json(),
        }
        return _without_probes(found) if self.is_program else found


def _without_probes(found: dict[str, Any]) -> dict[str, Any]:
    def kept(figures: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in figures.items() if not _OF_PROBES.search(key)}

    rows = {key: list(map(kept, found[key])) for key in ("stages", "levels")}
    return kept(found) | rows | {"other_code": kept(found["other_code"])}
