"""What work costs on a board's nodes, in cycles."""

from collections.abc import Sequence

import numpy as np

from c40face.kernels.jit import kernel
from c40face.kernels.work import OPERATIONS
from c40face.topology.board.circuit import Node
from c40face.topology.board.processors import ASSUMED, cost_name, other_code

_PARTS = 4  # as `Board.cycles` lists them


class Prices:
    """The cycles of each operation on each of `nodes`, whose programs are written in `code`."""

    def __init__(self, nodes: Sequence[Node], code: str) -> None:
        kinds: dict[Node, int] = {}  # nodes of one processor and wait states share a row
        alike = (Node("", node.processor, wait_states=node.wait_states) for node in nodes)
        self._kind = np.array([kinds.setdefault(node, len(kinds)) for node in alike])
        table = [[_parts(node, code, name) for name in OPERATIONS] for node in kinds]
        self._table = np.array(table, float)

    def of(self, node: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """The parts, int64 (4, ...), rounded up, of `counts` (..., operations) on each `node`."""
        rows = counts.reshape(-1, len(OPERATIONS))
        row = np.arange(len(rows)).reshape(counts.shape[:-1])
        which = np.empty((2, *np.broadcast(node, row).shape), np.int64)
        which[0], which[1] = self._kind[node], row
        cycles = np.empty((_PARTS, *which.shape[1:]), np.int64)
        _price(which.reshape(2, -1), rows, self._table, cycles.reshape(_PARTS, -1))
        return cycles


def price(node: Node, code: str, operation: str) -> float:
    """The cycles of one operation.

    A read of external memory costs the wait states, and a write one cycle more.
    """
    if name := cost_name(operation, code):
        return getattr(node.processor, name)
    return {"cycles": 1, "read": node.wait_states, "write": node.wait_states + 1}.get(operation, 0)


def _parts(node: Node, code: str, operation: str) -> tuple[float, ...]:
    cycles = price(node, code, operation)
    assumed, waiting = cost_name(operation, code) in ASSUMED, operation in ("read", "write")
    return cycles, cycles * assumed, cycles * waiting, price(node, other_code(code), operation)


@kernel
def _price(which: np.ndarray, counts: np.ndarray, table: np.ndarray, cycles: np.ndarray) -> None:
    for i in range(which.shape[1]):
        kind, row = which[0, i], which[1, i]
        whole = assumed = waiting = other = 0.0
        for operation in range(counts.shape[1]):
            count = counts[row, operation]
            whole += count * table[kind, operation, 0]
            assumed += count * table[kind, operation, 1]
            waiting += count * table[kind, operation, 2]
            other += count * table[kind, operation, 3]
        for part, total in enumerate((whole, assumed, waiting, other)):
            # A negative, huge or NaN total becomes -1, which the log refuses.
            cycles[part, i] = np.ceil(total) if 0 <= total < 2.0**62 else -1
