"""Node programs: one blocking Python function, run on every node of a board.

A `node` logs each call in its `mailbox`, and the `scheduler` gives the nodes of a process their
turns. Between `rounds` of turns, messages cross between processes and the clock reads the logs.
"""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from c40face.topology.board import Board
from c40face.topology.machine.nodes.faults import Deadlock, NodeError
from c40face.topology.machine.nodes.results import Run
from c40face.topology.machine.nodes.rounds import Rounds

__all__ = ["Deadlock", "NodeError", "Run", "emulate"]


def emulate(
    program: Callable[..., Any], board: Board | str | Path | None = None, *args: Any
) -> Run:
    """Call `program(node, *args)` on every node of `board`, which is as for `Machine`.

    Under mpirun every rank calls this, and gets the same `Run`. Raises `Deadlock`, or `NodeError`
    for an exception on a node, and warns of messages that nobody received. Each node gets its own
    copy of the arrays and containers in `args`. Globals are shared, so do not change them.
    """
    machine = Rounds(board)
    run = machine.run(program, args)
    if run.unreceived and machine.is_host:
        warnings.warn(run.unreceived, RuntimeWarning, stacklevel=2)
    return run
