"""A reduction: rows climb the routes to their leaders, and each node combines those that meet."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from c40face.errors import UsageError
from c40face.kernels.work import steps
from c40face.topology.machine.relay import Links, Relay
from c40face.topology.rows import Rows

if TYPE_CHECKING:
    from c40face.topology.board.routes import Routes


ADDING = steps(1.5, 2)  # a word to another, both on the chip
_FEW = 8  # parts of a sum: a node has at most six links


class Sums(NamedTuple):
    """For `job`, `node` made so many `rows` for its `parent`, by `additions` of a row to a row."""

    job: np.ndarray
    node: np.ndarray
    parent: np.ndarray
    rows: np.ndarray
    additions: np.ndarray


@cache
def require_any_order(operation: np.ufunc, dtype: np.dtype) -> None:
    try:
        operation.reduce(np.ones((1, 1), dtype), axis=(0, 1))  # which numpy allows only for those
    except (AttributeError, TypeError, ValueError):
        raise UsageError(
            f"reduce cannot combine {dtype} by {getattr(operation, '__name__', operation)}. Rows "
            "meet in an order that depends on the board, so use a ufunc whose result does not, "
            "such as np.add or np.maximum; or gather the rows, and combine them on the I/O node"
        ) from None


def up_the_trees(
    rows: Rows,
    leaders: np.ndarray,
    operation: np.ufunc,
    routes: "Routes",
    relay: Relay,
    charge: Callable[[Sums | None], None],
) -> Rows:
    """What `Machine.reduce` returns. All nodes at one distance from their leaders go at once.

    `charge` is called for each distance, with None if this rank has nothing there.
    """
    count = len(leaders)
    depths = np.where(leaders < 0, -1, routes.hops[leaders, np.arange(count)])
    depth, arrived = depths[rows.node], rows[:0]
    # On its way, a row's `node` is a *place*: both its leader and the node that it last lay on.
    rows = Rows(rows.job, leaders[rows.node] * count + rows.node, rows.key, rows.data)
    links = _links_by_level(leaders, depths, routes)
    for level in range(max(depths.max(), 0), -1, -1):
        own, (leader, sender) = rows.where(depth == level), np.divmod(arrived.node, count)
        if len(own) or len(arrived):
            places = np.concatenate([own.node, leader * count + routes.toward[leader, sender]])
            sums, parts = _combined(Rows.join([own, arrived]), places, operation)
            leader, node = np.divmod(sums.node, count)
            parent = routes.toward[leader, node]
            first, made = _runs(sums.job, sums.node)
            additions = np.add.reduceat(parts, first) - made
            charge(Sums(sums.job[first], node[first], parent[first], made, additions))
        else:
            sums, node, parent = own, own.node, own.node
            charge(None)
        arrived = relay.hop(sums, parent, links) if level else arrived
    return Rows(sums.job, node, sums.key, sums.data).sorted()


def _links_by_level(leaders: np.ndarray, depths: np.ndarray, routes: "Routes") -> Iterator[Links]:
    """The links that rows may cross at each distance from their leaders, the farthest first."""
    at = np.arange(len(leaders))
    for level in range(depths.max(), 0, -1):
        starts = at[moving := depths >= level]
        at[moving] = ends = routes.toward[leaders[moving], starts]
        yield starts, ends


def _combined(rows: Rows, places: np.ndarray, operation: np.ufunc) -> tuple[Rows, np.ndarray]:
    """One row for each job, place and key, in that order, and how many went into each.

    They are taken in order of the node that they came from, so that no sum depends on the ranks.
    """
    order = np.lexsort((rows.node, rows.key, places, rows.job))
    job, places, key = rows.job[order], places[order], rows.key[order]
    first, parts = _runs(job, places, key)
    data = _folded(rows.data, order, first, parts, operation)
    return Rows(job[first], places[first], key[first], data), parts


def _folded(
    data: np.ndarray, order: np.ndarray, first: np.ndarray, parts: np.ndarray, operation: np.ufunc
) -> np.ndarray:
    """Combine runs of `data[order]`. `reduceat` is slow on short runs, which most are."""
    sums = data.take(order[first], axis=0)
    long = parts > _FEW
    for part in range(1, min(parts.max(initial=0), _FEW)):
        more = np.flatnonzero((parts > part) & ~long)
        others = data.take(order[first[more] + part], axis=0)
        sums[more] = operation(sums.take(more, axis=0), others, out=others, casting="unsafe")
    if long.any():
        starts = parts[long].cumsum() - parts[long]
        sums[long] = operation.reduceat(data[order[long.repeat(parts)]], starts, dtype=data.dtype)
    return sums


def _runs(*labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal labels starts, and its length."""
    edges = np.zeros(len(labels[0]) + 1, bool)
    edges[0] = edges[-1] = True
    for label in labels:
        edges[1:-1] |= label[1:] != label[:-1]
    at = edges.nonzero()[0]
    return at[:-1], at[1:] - at[:-1]
