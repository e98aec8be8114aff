"""What goes wrong in a node program, in words: exceptions, deadlocks and messages left over."""

import linecache
import traceback
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from c40face.errors import C40FaceError, UsageError
from c40face.spelling import counted, listed
from c40face.tables import duration
from c40face.topology.board import Board
from c40face.topology.clock.calls import ANY, SEND, SLACK_WORDS
from c40face.topology.machine.nodes.collectives import TAGS

LISTED = 16
_COLLECTIVES = {tag: name for name, tag in TAGS.items()}

Site = Callable[[Any], tuple[str, int]]  # the file and line of a call


class NodeError(C40FaceError):
    """A node's program raised an exception. The message has its traceback."""


class Deadlock(C40FaceError):
    """Nodes wait for what can never come. The message says who waits for whom, and where."""


def failure(board: Board, node: int, error: BaseException) -> C40FaceError:
    """What to raise for an `error` that left a node's program. It shows no frame of c40face's."""
    trace = traceback.TracebackException.from_exception(error)
    ours = {
        frame.f_code.co_filename
        for frame, _ in traceback.walk_tb(error.__traceback__)
        if str(frame.f_globals.get("__name__")).startswith("c40face.")
    }
    frames = [frame for frame in trace.stack if frame.filename not in ours]
    if isinstance(error, UsageError) and frames:
        last = frames[-1]
        return UsageError(f"{_named(board, node)}: {error}\n  {_place(last.filename, last.lineno)}")
    trace.stack[:] = frames
    return NodeError(f"{_named(board, node)} failed:\n{''.join(trace.format()).rstrip()}")


def deadlock(
    board: Board, seconds: float, waits: dict[int, tuple[Any, Any]], site: Site
) -> Deadlock:
    """`waits` has, for each node that is stuck, the call that it is in and the one it waits for."""
    lines = []
    for node in _causes_first({node: int(awaited["peer"]) for node, (_, awaited) in waits.items()}):
        call, awaited = waits[node]
        peer, tag = int(awaited["peer"]), int(awaited["tag"])
        other = "any node" if peer == ANY else _named(board, peer)
        if peer != ANY and peer not in waits:
            other += ", which has ended"
        if tag in _COLLECTIVES:
            what = f"in {_COLLECTIVES[tag]} for {other}"
        elif awaited["kind"] == SEND:
            what = f"to send {_contents(awaited)} to {other}"
        else:
            what = (
                f"to receive from {other}" if tag == ANY else f"to receive tag {tag} from {other}"
            )
        lines.append(f"{_named(board, node)} waits {what}\n    {_place(*site(call))}")
    message = listed(f"deadlock after {duration(seconds)} of emulated time:", lines, LISTED)
    if any(awaited["kind"] == SEND and awaited["tag"] >= 0 for _, awaited in waits.values()):
        message += (
            f"\nA link buffers only {SLACK_WORDS} words. Beyond that, send waits for the matching "
            "recv. To send and receive at once, use sendrecv or isend."
        )
    return Deadlock(message)


def unreceived(board: Board, messages: np.ndarray, site: Site) -> str:
    """A report of the `messages` that no node took; empty if there are none."""
    lines = [
        f"{_named(board, message['node'])} sent {_contents(message)} to "
        f"{_named(board, message['peer'])}\n    {_place(*site(message))}"
        for message in messages[:LISTED]
    ]
    heading = f"{counted(len(messages), 'message')} that nobody received:"
    unlisted = [""] * (len(messages) - len(lines))  # of which `listed` gives only the number
    return listed(heading, lines + unlisted, LISTED) if lines else ""


def _causes_first(waits_for: dict[int, int]) -> list[int]:
    """The stuck nodes: first those that cause the deadlock, then those that queue behind them."""
    waiters = Counter(waits_for.values())
    behind = [node for node in reversed(waits_for) if not waiters[node]]
    for node in behind:  # the list grows meanwhile
        waiters[other := waits_for[node]] -= 1
        if not waiters[other] and other in waits_for:
            behind.append(other)
    queueing = [node for node in behind if waits_for[node] in waits_for]
    return [*sorted(waits_for.keys() - queueing), *reversed(queueing)]


def _named(board: Board, node: int) -> str:
    return f"node {board.nodes[node].name} (rank {node})"


def _contents(message: Any) -> str:
    tag, words = int(message["tag"]), counted(int(message["amount"]), "word")
    return f"{words} of a {_COLLECTIVES[tag]}" if tag < 0 else f"{words} with tag {tag}"


def _place(file: str, line: Any) -> str:
    source = linecache.getline(file, line).strip()
    return f"at {file}, line {line}" + (f": {source}" if source else "")
