"""Routes between all nodes. Each has the fewest hops, whatever the rates of its links."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from c40face.kernels.jit import kernel


@dataclass(frozen=True)
class Routes:
    """Two int16 (N, N) tables.

    `toward[goal, node]` is the next node on the way to `goal`, and `goal` itself once there; so
    `toward[s]` also gives each node's parent in the tree of `s`. `hops[a, b]` counts links.
    """

    toward: np.ndarray
    hops: np.ndarray


@lru_cache(1)  # advice replays the same wiring with other processors
def shortest_routes(count: int, pairs: tuple[tuple[int, ...], ...]) -> Routes:
    """The routes among `count` nodes that are linked in `pairs`. Unconnected nodes get -1."""
    ends = np.array(pairs, np.int64).reshape(-1, 2)
    arcs = np.unique(np.concatenate([ends @ [count, 1], ends @ [1, count]]))
    starts = np.searchsorted(arcs, np.arange(count + 1) * count)
    toward, hops = np.full((2, count, count), -1, np.int16)
    scratch = np.zeros((4, count + len(arcs)), np.int64)
    _grow_trees(starts, arcs % count, toward, hops, *scratch)
    return Routes(toward, hops)


@kernel
def _grow_trees(
    starts: np.ndarray,
    neighbours: np.ndarray,
    toward: np.ndarray,
    hops: np.ndarray,
    queue: np.ndarray,
    branch: np.ndarray,
    size: np.ndarray,
    uses: np.ndarray,
) -> None:
    """Search breadth first from each goal. Node n's arcs are `starts[n]` to `starts[n + 1]`.

    A *branch* is all that reaches the goal through one of its neighbours. Where a node has a
    choice it joins the smallest branch, which evens the goal's links in a gather; between equals
    it takes the arc that it has used least, which evens its own links in a scatter.
    """
    for goal in range(len(hops)):
        hops[goal, goal], toward[goal, goal], queue[0] = 0, goal, goal
        head, tail = 0, 1
        while head < tail:
            node, best, least = queue[head], -1, 1 << 62
            head += 1
            for arc in range(starts[node], starts[node + 1]):
                other = neighbours[arc]
                if hops[goal, other] < 0:
                    hops[goal, other], queue[tail] = hops[goal, node] + 1, other
                    tail += 1
                elif hops[goal, other] < hops[goal, node]:
                    load = (size[branch[other]] << 32) + uses[arc]
                    if load < least:
                        best, least = arc, load
            size[node], branch[node] = 0, node
            if best >= 0:
                parent = neighbours[best]
                toward[goal, node] = parent
                uses[best] += 1
                if parent != goal:
                    branch[node] = branch[parent]
                size[branch[node]] += 1
