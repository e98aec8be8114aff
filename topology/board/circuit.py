"""What is wired to what: nodes, and the links between their ports."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from c40face.topology.board.processors import CODES, DEFAULT, Processor

if TYPE_CHECKING:
    from c40face.topology.board.routes import Routes

MAX_NODES = 4096


@dataclass(frozen=True)
class Node:
    """One processor. `memory` is in bytes, None for no limit; `stages` is None for all.

    `wait_states` are the cycles that each access to its external memory is held up.
    """

    name: str
    processor: Processor = DEFAULT
    memory: int | None = None
    stages: frozenset[str] | None = None
    wait_states: int = 0


@dataclass(frozen=True)
class Link:
    """Joins port `ports[i]` of node `nodes[i]`. A slow cable has a `bandwidth`, in bytes/s."""

    nodes: tuple[int, int]
    ports: tuple[int, int]
    bandwidth: float | None = None


@dataclass(frozen=True, repr=False)
class Circuit:
    """Nodes and links. `host` is the *I/O node*, where input enters and results end up.

    Input enters at `host_bandwidth`, by default one port's rate, and takes no port. `code` says how
    the nodes' programs are written: in "assembly", or in "c". `mapping` is this board's default for
    the recognisers' option of that name.
    """

    name: str
    nodes: tuple[Node, ...]
    links: tuple[Link, ...]
    host: int = 0
    host_bandwidth: float = 0.0
    code: str = CODES[0]
    mapping: str | None = None

    def __post_init__(self) -> None:
        if not self.host_bandwidth:
            rate = self.nodes[self.host].processor.port_bandwidth
            object.__setattr__(self, "host_bandwidth", rate)

    def __len__(self) -> int:
        return len(self.nodes)

    def __getstate__(self) -> dict[str, Any]:
        """The fields alone: cached tables, such as the routes, are too large to send."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def ends(self, link: Link | int) -> list[str]:
        """A link's ends as a topology file writes them, such as ["root:0", "left:3"]."""
        link = link if isinstance(link, Link) else self.links[link]
        return [f"{self.nodes[n].name}:{p}" for n, p in zip(link.nodes, link.ports, strict=True)]

    def rate(self, link: Link) -> float:
        """The bytes a second that `link` carries one way: the least of its ports and its cable."""
        ports = min(self.nodes[node].processor.port_bandwidth for node in link.nodes)
        return min(ports, link.bandwidth or ports)

    @cached_property
    def neighbours(self) -> list[list[tuple[int, int]]]:
        """For each node, a port and the node that it leads to, for each of its links."""
        neighbours: list[list[tuple[int, int]]] = [[] for _ in self.nodes]
        for link in self.links:
            for node, port, other in zip(link.nodes, link.ports, link.nodes[::-1], strict=True):
                neighbours[node].append((port, other))
        return neighbours

    def hops_from(self, start: int) -> np.ndarray:
        """The fewest links from `start` to each node, or -1: a row of `routes.hops`, made alone."""
        hops, queue = [-1] * len(self), [start]
        hops[start] = 0
        for node in queue:  # which grows meanwhile
            for _, other in self.neighbours[node]:
                if hops[other] < 0:
                    hops[other] = hops[node] + 1
                    queue.append(other)
        return np.array(hops)

    @cached_property
    def routes(self) -> "Routes":
        """The shortest route between every two nodes."""
        from c40face.topology.board.routes import shortest_routes  # brings numba in

        return shortest_routes(len(self), tuple(tuple(link.nodes) for link in self.links))
