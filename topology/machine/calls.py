"""The calls that every rank must make alike, and naming the first that they did not."""

import sys
import zlib
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from c40face.errors import UsageError

REMEMBERED = 2000  # calls
_PLUMBING = ("c40face.topology.machine", "contextlib")


class Call(NamedTuple):
    """A rank's call `number`, from 1. The `digest` is of its `text` and those of all before it."""

    number: int = 0
    digest: int = 0
    text: str = "no call yet"
    file: str = ""
    line: int = 0

    def __str__(self) -> str:
        return f"{self.text}, at {self.file}, line {self.line}" if self.file else self.text


class Calls(deque[Call]):
    """A rank's latest calls."""

    def __init__(self) -> None:
        super().__init__([Call()], REMEMBERED)

    def note(self, text: str) -> None:
        number, digest = self[-1][:2]
        self.append(Call(number + 1, zlib.crc32(text.encode(), digest), text, *calling_line()))

    def contradict(self, theirs: Call) -> bool:
        """Whether this rank has come as far as another's call, but by other calls."""
        index = theirs.number - self[0].number
        return 0 <= index < len(self) and self[index].digest != theirs.digest


def calling_line() -> tuple[str, int]:
    """The file and line from which the machine was called, if it was."""
    frame: Any = sys._getframe(1)
    while frame and frame.f_globals.get("__name__", "").startswith(_PLUMBING):
        frame = frame.f_back
    return (frame.f_code.co_filename, frame.f_lineno) if frame else ("", 0)


def disagreement(calls: Mapping[int, Sequence[Call]]) -> UsageError:
    """The error that names the first call in which these ranks differ, or else each one's last."""
    by_number: dict[int, dict[int, Call]] = defaultdict(dict)
    for rank, own in calls.items():
        for call in own:
            by_number[call.number][rank] = call
    differing = (c for _, c in sorted(by_number.items()) if len({x.text for x in c.values()}) > 1)
    shown = next(differing, {rank: own[-1] for rank, own in calls.items()})
    makers = defaultdict(list)
    for rank, call in sorted(shown.items()):
        makers[str(call)].append(rank)
    lines = [
        f"  rank {first}{f' and {len(more)} more' if more else ''}: {call}\n"
        for call, (first, *more) in makers.items()
    ]
    return UsageError(
        f"the ranks' calls differ:\n{''.join(lines)}Every rank must make the same calls in the "
        "same order, with the same type and shape of row, even if it has no rows"
    )
