"""What a node program gives back."""

import reprlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from c40face.tables import Table, Tabular
from c40face.topology.board import MOST_ROWS, cut_short
from c40face.topology.timing import Timing

_BRIEF = reprlib.Repr()
_BRIEF.maxlist = _BRIEF.maxtuple = 12
_BRIEF.maxstring = _BRIEF.maxother = 80


@dataclass(frozen=True, eq=False, repr=False)
class Run(Tabular):
    """The `values` that the nodes returned, in order of rank, and the `timing`.

    `unreceived` reports the messages that no node took, and is empty if there are none.
    """

    values: list[Any]
    timing: Timing
    unreceived: str

    def __repr__(self) -> str:
        return f"<Run on {self.timing.board.name}: {self.timing.emulated_seconds:.6g} s emulated>"

    def tables(self) -> list[Table]:
        """The values other than None, in brief."""
        nodes = zip(self.timing.board.nodes, self.values, strict=True)
        found = [(node.name, value) for node, value in nodes if value is not None]
        rows = [[name, " ".join(_BRIEF.repr(value).split())] for name, value in found[:MOST_ROWS]]
        note = cut_short(len(found))
        return [Table("What the nodes returned", ["node", "value"], rows, note)] if rows else []

    def to_json(self) -> dict[str, Any]:
        return {"values": _plain(self.values), "emulated_seconds": self.timing.emulated_seconds}


def _plain(value: Any) -> Any:
    """`value` as JSON has it. What JSON lacks, such as a complex number or NaN, becomes text."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    is_number = isinstance(value, int) or (isinstance(value, float) and np.isfinite(value))
    return value if value is None or is_number else str(value)
