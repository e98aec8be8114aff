"""What nodes hand to one another. No two nodes ever share an object that either can change."""

from collections.abc import Callable
from typing import Any

import numpy as np

from c40face.errors import UsageError
from c40face.topology.rows import WORD_BYTES

MOST_COPIED_BYTES = 2**28  # of one argument, over all nodes; past this it is read-only instead
_ONE_WORD = frozenset({type(None), bool, int, float})


def copied(payload: Any) -> tuple[Any, int]:
    """A copy of a payload, and its 32-bit words on the board: at least one.

    An array takes as many as in numpy. A lone number or None takes one, and a complex number two.
    """
    kind = type(payload)
    if kind in _ONE_WORD:
        return payload, 1
    if isinstance(payload, np.ndarray) and not payload.dtype.hasobject:
        return payload.copy(), -(-payload.nbytes // WORD_BYTES) or 1
    if isinstance(payload, tuple | list):
        items, words = [], 0
        for item in payload:
            item, size = copied(item)
            items.append(item)
            words += size
        return _like(payload, items), words or 1
    if isinstance(payload, int | float | complex | np.number | np.bool_):
        return payload, 2 if isinstance(payload, complex | np.complexfloating) else 1
    what = "an array of objects" if isinstance(payload, np.ndarray) else f"of type {kind.__name__}"
    raise UsageError(
        f"a message is an array, a number, None, or a tuple or list of those; this one is {what}"
    )


def copier(argument: Any, nodes: int) -> Callable[[], Any]:
    """A function that copies `argument`'s arrays and containers, for each of so many nodes."""
    if isinstance(argument, np.ndarray):
        if argument.nbytes * nodes <= MOST_COPIED_BYTES or nodes == 1:
            return lambda: argument.copy("K")
        view = argument.view()
        view.flags.writeable = False
        return view.view
    if type(argument) is dict:
        values = copier(list(argument.values()), nodes)
        return lambda: dict(zip(argument, values(), strict=True))
    if isinstance(argument, tuple) or type(argument) is list:
        if _ONE_WORD.union([str]).issuperset(map(type, argument)):
            return lambda: argument[:] if type(argument) is list else argument
        parts = [copier(item, nodes * len(argument)) for item in argument]
        return lambda: _like(argument, [part() for part in parts])
    return argument.copy if isinstance(argument, set | bytearray) else lambda: argument


def _like(sequence: Any, items: list[Any]) -> Any:
    if isinstance(sequence, list):
        return items
    return sequence._make(items) if hasattr(sequence, "_make") else tuple(items)
