"""Sharing work out by each node's speed and memory."""

import numpy as np

from c40face.errors import InputError
from c40face.topology.board import Board
from c40face.topology.board.units import rough_size

TURNS = 60  # in a round, for a node of average speed


class DoesNotFit(InputError):
    """A workload needs more memory than a board has. `fitting` is how many items would fit."""

    def __init__(self, message: str, fitting: int = 0) -> None:
        super().__init__(message)
        self.fitting = fitting


def share_out(count: int, speeds: np.ndarray, room: np.ndarray | None = None) -> np.ndarray:
    """How many of `count` equal items each node takes, so that the last one ends soonest.

    Node n takes at most `room[n]`, and the rooms must add up to `count`. Earlier nodes win ties.
    """
    room = np.full(len(speeds), count) if room is None else np.minimum(room, count)
    speeds = speeds / speeds.max()

    def done_by(time: float) -> np.ndarray:
        return np.minimum(np.floor(time * speeds).astype(np.int64), room)

    # Close in on the moment at which the last item ends.
    early, late = 0.0, count / speeds.min() + 1
    while late - early > 1e-6:
        middle = (early + late) / 2
        early, late = (middle, late) if done_by(middle).sum() < count else (early, middle)
    shares = done_by(early)
    shares[np.flatnonzero(done_by(late) > shares)[: count - shares.sum()]] += 1
    return shares


def owners(count: int, board: Board, nodes: np.ndarray) -> np.ndarray:
    """The node for each of `count` equal items: runs of them, shared among `nodes` by speed."""
    return np.repeat(nodes, share_out(count, board.speeds[nodes]))


def turns(board: Board, nodes: np.ndarray) -> np.ndarray:
    """A round of turns for a stream of equal items: item i goes to `turns[i % len(turns)]`.

    Each of `nodes` comes as often as its speed allows, in the order in which the items would end.
    """
    speeds = board.speeds[nodes]
    shares = share_out(TURNS * len(nodes), speeds)
    taker = np.repeat(np.arange(len(nodes)), shares)
    done = np.arange(1, len(taker) + 1) - np.repeat(shares.cumsum() - shares, shares)
    return nodes[taker[np.argsort(done / speeds[taker], kind="stable")]]


def interleaved(owners: np.ndarray) -> np.ndarray:
    """Runs of `owners`, mixed so that each comes at even intervals."""
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    lengths = np.diff(starts, append=len(owners))
    within = np.arange(len(owners)) - starts.repeat(lengths)
    return owners[np.argsort((within + 0.5) / lengths.repeat(lengths), kind="stable")]


def shard(
    count: int, words: int, board: Board, nodes: np.ndarray, taken: np.ndarray, what: str
) -> np.ndarray:
    """Like `owners`, for items of `words` that stay on nodes which already hold `taken` words."""
    free = board.memory_words - taken
    room = np.maximum(free[nodes], 0) // words
    if free.min() >= 0 and np.minimum(room, count).sum() >= count:
        return np.repeat(nodes, share_out(count, board.speeds[nodes], room))
    fitting = int(room.sum()) if free.min() >= 0 else 0
    raise too_large(board, count, what, count * words, taken, fitting)


def require_room(board: Board, words: np.ndarray) -> None:
    """Refuse to hold so many `words` on each node, if one has not the memory."""
    for node in np.flatnonzero(words > board.memory_words)[:1]:
        raise DoesNotFit(
            f"node {board.nodes[node].name} of board {board.name} cannot hold {words[node]:,} "
            f"words: it has {board.memory_words[node]:,}. Hold less, or give it more memory"
        )


def too_large(
    board: Board, count: int, what: str, words: int, taken: np.ndarray, fitting: int
) -> DoesNotFit:
    """The refusal of `count` items of `words` in all, beside `taken` working words per node."""
    tightest = int((board.memory_words - taken).argmin())
    work, memory = rough_size(taken[tightest]), rough_size(board.memory_words[tightest])
    node = f"node {board.nodes[tightest].name} needs {work} to work in, and has {memory}"
    if not fitting and taken[tightest] > board.memory_words[tightest]:
        size = f" for {count:,} {what}, or any" if count else ""
        return DoesNotFit(f"board {board.name} is too small{size}: {node}. Give it more memory")
    return DoesNotFit(
        f"board {board.name} is too small for {count:,} {what}: they need {rough_size(words)}; "
        f"{node}. {fitting:,} {what} would fit. Use fewer, or give the board more nodes or memory",
        int(fitting),
    )


def jobs_at_once(board: Board, resident: np.ndarray, per_job: np.ndarray, wanted: int) -> int:
    """How many of the `wanted` jobs fit side by side, beside each node's `resident` words."""
    fitting = (board.memory_words - resident) // np.maximum(per_job, 1)
    return int(np.clip(fitting[per_job > 0].min(initial=wanted), 1, wanted))
