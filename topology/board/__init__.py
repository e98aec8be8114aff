"""What a board is: its circuit and processors, and the shapes and files that describe one."""

from collections.abc import Callable, Collection
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from c40face.errors import InputError
from c40face.kernels.work import Counts, Work
from c40face.spelling import counted, suggest
from c40face.tables import Table, Tabular, duration
from c40face.topology.board import units
from c40face.topology.board.circuit import Circuit
from c40face.topology.board.drawing import board_svg
from c40face.topology.board.processors import CODE_NAMES, Processor, cost_table
from c40face.topology.rows import WORD_BYTES

if TYPE_CHECKING:
    from c40face.topology.board.prices import Prices

NO_LIMIT = 2**60  # the words of a node whose memory is not stated
MOST_ROWS = 64  # in a table of nodes or links


class Board(Circuit, Tabular):
    """A circuit, with what work costs on it and which nodes take which stage."""

    def __repr__(self) -> str:
        return f"<Board {self.name}: {self.size}>"

    @property
    def size(self) -> str:
        """As in "2 nodes, 1 link"."""
        return f"{counted(len(self), 'node')}, {counted(len(self.links), 'link')}"

    @cached_property
    def speeds(self) -> np.ndarray:
        """Each node's operations a second, float64 (N,), by which work is shared out.

        A node with w wait states counts as 1 + w times slower.
        """
        return 1 / np.array([n.processor.cycle_seconds * (1 + n.wait_states) for n in self.nodes])

    @cached_property
    def memory_words(self) -> np.ndarray:
        """Each node's memory in words, `NO_LIMIT` where it is not stated: int64 (N,)."""
        sizes = [NO_LIMIT if n.memory is None else n.memory // WORD_BYTES for n in self.nodes]
        return np.array(sizes, np.int64)

    @cached_property
    def _prices(self) -> "Prices":
        from c40face.topology.board.prices import Prices  # brings numba in

        return Prices(self.nodes, self.code)

    def cycles(self, node: ArrayLike, counts: Counts) -> np.ndarray:
        """The cycles that `counts` of each operation take on `node`: int64 (4, ...), rounded up.

        The first axis has: the total; its part from assumed costs; its part spent waiting for
        memory; the total in the other kind of code. `node` and the counts broadcast together.
        """
        return self._prices.of(np.asarray(node, np.int64), Work.of(counts).counts)

    def takers(self, stage: str, otherwise: str | None = None) -> np.ndarray:
        """The nodes that take `stage`, nearest to the I/O node first: int64.

        If no node lists it, they are those that take the stage `otherwise`.
        """
        if otherwise and not any(stage in (node.stages or ()) for node in self.nodes):
            stage = otherwise
        takes = np.flatnonzero([n.stages is None or stage in n.stages for n in self.nodes])
        if not len(takes):
            raise InputError(
                f'no node of board {self.name} takes the stage "{stage}". '
                "Add it to the stages of at least one"
            )
        return takes[self.hops_from(self.host)[takes].argsort(kind="stable")]

    def check_stages(self, known: Collection[str]) -> None:
        """Refuse a board on which a node lists a stage that is not one of `known`."""
        for node in self.nodes:
            for stage in sorted((node.stages or set()) - set(known)):
                raise InputError(
                    f'board {self.name}: node {node.name} lists "{stage}", which is not a stage '
                    f"that a node can take. {suggest(stage, sorted(known))}\n"
                    "A timing's other stages run on the I/O node, on the links or on your computer."
                )

    @property
    def processors(self) -> list[Processor]:
        """The kinds of processor on the board."""
        return list(dict.fromkeys(node.processor for node in self.nodes))

    def with_processors(self, change: Callable[[Processor], Processor]) -> Self:
        """This board, with each node's processor replaced by `change(processor)`."""
        changed = {processor: change(processor) for processor in self.processors}
        nodes = tuple(replace(node, processor=changed[node.processor]) for node in self.nodes)
        return replace(self, nodes=nodes)

    def to_json(self) -> dict[str, Any]:
        """The whole board as plain values, in bytes and seconds."""
        return {
            "name": self.name,
            "host": self.nodes[self.host].name,
            "host_bandwidth": self.host_bandwidth,
            "code": self.code,
            "mapping": self.mapping,
            "processors": [asdict(p) | {"ports": list(p.ports)} for p in self.processors],
            "nodes": [
                {
                    "name": node.name,
                    "processor": node.processor.name,
                    "memory": node.memory,
                    "wait_states": node.wait_states,
                    "stages": None if node.stages is None else sorted(node.stages),
                }
                for node in self.nodes
            ],
            "links": [{"ends": self.ends(k), "bandwidth": self.rate(k)} for k in self.links],
        }

    def tables(self) -> list[Table]:
        hops = self.hops_from(self.host)
        nodes = [
            [
                node.name,
                node.processor.name,
                duration(node.processor.cycle_seconds),
                "no limit" if node.memory is None else units.size_text(node.memory),
                str(node.wait_states),
                "all" if node.stages is None else ", ".join(sorted(node.stages)) or "none",
                str(away),
            ]
            for node, away in zip(self.nodes[:MOST_ROWS], hops, strict=False)
        ]
        links = [[*self.ends(k), units.rate_text(self.rate(k))] for k in self.links[:MOST_ROWS]]
        reach = f"The longest route from it has {counted(hops.max(), 'hop')}"
        if len(self) <= MOST_ROWS:  # a search from every node takes quadratic time
            longest = max(self.hops_from(node).max() for node in range(len(self)))
            reach = f"The board's longest route has {counted(longest, 'hop')}"
        summary = (
            f"{cut_short(len(self))}\nInput enters at the I/O node, {self.nodes[self.host].name}, "
            f"at {units.rate_text(self.host_bandwidth)}. {reach}. "
            f"The nodes run {CODE_NAMES[self.code]}."
        )
        columns = ["node", "processor", "cycle time", "memory", "wait states", "stages"]
        title = f"Board {self.name} ({self.size})"
        tables = [
            Table(title, [*columns, "hops to I/O node"], nodes, summary.strip()),
            Table("Links", ["end A", "end B", "rate"], links, cut_short(len(self.links))),
            cost_table(self.processors),
        ]
        return [table for table in tables if table.rows]

    def _repr_html_(self) -> str:
        return board_svg(self) + super()._repr_html_()


def cut_short(count: int, which: str = "first") -> str:
    """The note under a table that shows only `MOST_ROWS` of `count` rows; empty if all fit."""
    return f"These are the {which} {MOST_ROWS} of {count:,}." if count > MOST_ROWS else ""
