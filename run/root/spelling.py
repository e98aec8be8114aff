"""Matching what a user typed to the names that exist, and putting counts into words."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Sequence

_LISTED = 16


def plain(name: str) -> str:
    """`name` without the differences that people do not mean: case, spaces and kinds of dash."""
    return re.sub(r"[\s_\-‐‑–]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


def find(typed: str, names: Collection[str]) -> str | None:
    """The one name that `typed` stands for, if there is one."""
    if typed in names:
        return typed
    wanted = plain(typed)
    found = [name for name in names if plain(name) == wanted]
    return found[0] if len(found) == 1 else None


def nearest(typed: str, names: Collection[str], cutoff: float = 0.7) -> str | None:
    """The name that `typed` may be a slip for."""
    spellings = {plain(name): name for name in names}
    close = difflib.get_close_matches(plain(typed[:100]), spellings, 1, cutoff)
    return spellings[close[0]] if close else None


def suggest(typed: str, names: Collection[str]) -> str:
    """A sentence that offers the nearest of `names`, or else lists them."""
    if close := nearest(typed, names):
        return f'Did you mean "{close}"?'
    return f"Choose from {', '.join(list(names)[:_LISTED])}{', ...' * (len(names) > _LISTED)}"


def counted(number: int, noun: str) -> str:
    """As in "1 node" and "1,024 nodes"."""
    return f"{number:,} {noun}{'s' * int(number != 1)}"


def yes_or_no(answer: object) -> str:
    return "yes" if answer else "no"


def listed(heading: str, faults: Sequence[str], most: int) -> str:
    """A heading, the first `most` faults on a line each, and the number of the rest."""
    more = [f"and {len(faults) - most:,} more"] if len(faults) > most else []
    return "\n  ".join([heading, *faults[:most], *more])
