"""The rules that a board's wiring must obey."""

from collections.abc import Iterator, Sequence

from c40face.errors import InputError
from c40face.spelling import listed
from c40face.topology.board import Board
from c40face.topology.board.circuit import MAX_NODES, Link
from c40face.topology.board.processors import TOKEN_PORTS

_MOST_NAMED = 20  # faults in one message


def refusal(source: object, faults: list[str]) -> InputError:
    """One error that names the `faults` of a file or a board."""
    if len(faults) == 1:
        return InputError(f"{source}: {faults[0]}")
    return InputError(listed(f"{source}: {len(faults):,} faults", faults, _MOST_NAMED))


def checked(board: Board) -> Board:
    """`board`, if its wiring obeys the rules. Raises InputError if not."""
    if len(board) > MAX_NODES:
        faults = [f"it has {len(board):,} nodes, and the limit is {MAX_NODES:,}"]
    elif not all(0 <= node < len(board) for link in board.links for node in link.nodes):
        faults = [f"a link's nodes must be numbers from 0 to {len(board) - 1}"]
    else:
        faults = [*link_faults(board, range(1, len(board.links) + 1)), *islands(board)]
    if faults:
        raise refusal(f"board {board.name}", faults)
    return board


def link_faults(board: Board, numbers: Sequence[int]) -> Iterator[str]:
    """What is wrong with each link. `numbers` gives each link's number in its file."""
    users: dict[tuple[int, int], int] = {}  # the link that has taken each node's port
    for number, link in zip(numbers, board.links, strict=True):
        for fault in _faults(board, link, number, users):
            yield f"link {number} ({' to '.join(board.ends(link))}): {fault}"


def _faults(
    board: Board, link: Link, number: int, users: dict[tuple[int, int], int]
) -> Iterator[str]:
    if link.nodes[0] == link.nodes[1]:
        yield "both ends are on one node. Join two different nodes"
        return
    for index, port in zip(link.nodes, link.ports, strict=True):
        node = board.nodes[index]
        if port not in node.processor.ports:
            ports = ", ".join(map(str, node.processor.ports))
            yield f"{node.name} is a {node.processor.name}, with no port {port}. Use one of {ports}"
        elif (user := users.setdefault((index, port), number)) != number:
            yield f"{node.name}:{port} is taken by link {user}. Use a free port"
    if (link.ports[0] in TOKEN_PORTS) == (link.ports[1] in TOKEN_PORTS):
        holders = "both ends" if link.ports[0] in TOKEN_PORTS else "neither end"
        yield f"{holders} would hold the token after reset. Join one of ports 0-2 to one of 3-5"
    fast, slow = sorted(board.nodes[index].processor.cycle_seconds for index in link.nodes)
    if slow > 2.000001 * fast:  # exactly 2:1 must pass, however it was rounded
        yield f"the clocks differ by {slow / fast:.3g}:1. Linked chips must be within 2:1"


def islands(board: Board) -> Iterator[str]:
    """The fault, if there is one, that some nodes cannot be reached from the I/O node."""
    hops = board.hops_from(board.host).tolist()
    if lost := [node.name for node, away in zip(board.nodes, hops, strict=True) if away < 0]:
        names = ", ".join(lost[:5]) + (f" and {len(lost) - 5:,} more" if len(lost) > 5 else "")
        first = board.nodes[board.host].name
        yield f"no links connect the I/O node, {first}, to {names}. Add links, or remove nodes"
