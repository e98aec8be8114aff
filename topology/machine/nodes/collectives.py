"""Calls that all nodes make together, built of messages between them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from c40face.errors import UsageError
from c40face.kernels.work import OPERATIONS, loop
from c40face.topology.clock.calls import ANY
from c40face.topology.machine.combining import ADDING
from c40face.topology.machine.nodes.mailbox import Mailbox
from c40face.topology.machine.nodes.payloads import copied

# Each has a tag of its own, so that its messages meet no other call's.
NAMES = ("barrier", "bcast", "scatter", "gather", "allgather", "alltoall", "reduce", "allreduce")
TAGS = {name: ANY - 1 - index for index, name in enumerate(NAMES)}


class Collective:
    """One node's part in the call `name`."""

    def __init__(self, box: Mailbox, name: str) -> None:
        self._box, self._name, self._tag = box, name, TAGS[name]
        self._rank, self._size = box.rank, len(box.carrier.board)

    def barrier(self) -> None:
        """A word goes up the tree of node 0, and one comes down."""
        parent, children = self._box.carrier.tree(0)[self._rank]
        self._exchange({}, children)
        if self._rank:
            self._box.send(None, parent, self._tag)
        self.broadcast(None, 0)

    def broadcast(self, value: Any, root: int) -> Any:
        """One message down each edge of the root's tree of routes."""
        parent, children = self._box.carrier.tree(root)[self._rank]
        value = copied(value)[0] if self._rank == root else self._box.receive(parent, self._tag)
        self._exchange(dict.fromkeys(children, value), ())
        return value

    def scatter(self, values: Any, root: int) -> Any:
        if self._rank != root:
            return self._box.receive(root, self._tag)
        return self._exchange(self._one_each(values), [root])[0]

    def gather(self, value: Any, root: int) -> list[Any] | None:
        if self._rank == root:
            return self._exchange({root: value}, range(self._size))
        self._box.send(value, root, self._tag)
        return None

    def all_to_all(self, values: Any) -> list[Any]:
        return self._exchange(self._one_each(values), range(self._size))

    def reduce(self, value: Any, op: Any, root: int) -> Any:
        """Combine pairs of nodes, then pairs of pairs, in mpi4py's order, so floats agree with it.

        The result forms on node 0, which passes it on to any other root.
        """
        if not callable(op):
            raise UsageError(f"op is a function of two values, such as max or MPI.SUM; not {op!r}")
        box, rank, step = self._box, self._rank, 1
        value = copied(value)[0]
        while step < self._size and not rank & step:
            if rank + step < self._size:
                part = box.receive(rank + step, self._tag)
                box.operate(_combining(copied(part)[1]))
                value = op(value, part)
            step *= 2
        if rank:
            box.send(value, rank - step, self._tag)
        elif root:
            box.send(value, root, self._tag)
        if rank != root:
            return None
        return box.receive(0, self._tag) if root else value

    def _one_each(self, values: Any) -> dict[int, Any]:
        """The values by node, starting after this node so that senders do not crowd one."""
        items = list(values) if hasattr(values, "__iter__") else None
        if items is None or len(items) != self._size:
            found = repr(values) if items is None else len(items)
            raise UsageError(
                f"{self._name} needs a list with an item for each of the {self._size} nodes, "
                f"not {found}"
            )
        order = [*range(self._rank + 1, self._size), *range(self._rank + 1)]
        return {node: items[node] for node in order}

    def _exchange(self, outgoing: dict[int, Any], sources: Sequence[int]) -> list[Any]:
        """Run all these transfers at once, and return what the sources sent."""
        box, tag = self._box, self._tag
        requests = [box.start_receive(source, tag) for source in sources]
        requests += [box.start_send(value, dest, tag) for dest, value in outgoing.items()]
        return [box.wait(request) for request in requests][: len(sources)]


@lru_cache
def _combining(words: int) -> dict[str, float]:
    """The operations that join two parts of so many words, as in `Machine.reduce`."""
    return dict(zip(OPERATIONS, loop(words, ADDING).counts.tolist(), strict=True))
