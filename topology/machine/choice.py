"""The board, and the rate of probes, that a run's settings ask for."""

from numbers import Real
from pathlib import Path
from typing import Any

from c40face.errors import UsageError
from c40face.topology.board import Board, units
from c40face.topology.catalogue import default_board, load_board, take_changes
from c40face.topology.machine.ranks import Ranks

MIN_RATE, MAX_RATE = 1e-4, 1e6  # a second


def changed_board(board: Board | str | Path | None, settings: dict[str, Any]) -> Any:
    """`board`, or the default one, with changes such as `memory` taken out of `settings`."""
    if not (changes := take_changes(settings)):
        return board
    return load_board(default_board(Ranks.world().size) if board is None else board, **changes)


def checked_rate(rate: float | str | None) -> float | None:
    """Probes a second, from a number or a text such as "25/s". None stays None."""
    if rate is None:
        return None
    try:
        found = units.frequency(rate) if isinstance(rate, str) else rate
    except ValueError as error:
        raise UsageError(f"the rate {error}") from None
    if not (isinstance(found, Real) and MIN_RATE <= found <= MAX_RATE):
        raise UsageError(f"a rate is from {MIN_RATE:g} to {MAX_RATE:,.0f} a second, not {rate!r}")
    return float(found)
