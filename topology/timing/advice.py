"""What would help: a run's excerpt, replayed on changed boards."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from c40face.topology.board.processors import MESSAGES, PROCESSORS, Processor
from c40face.topology.clock import log
from c40face.topology.clock.excerpt import Excerpt
from c40face.topology.clock.replay import NANOSECONDS, Change
from c40face.topology.timing.bottleneck import Bottleneck, bottleneck

# A field of `Change`: what it changes, and the words for halving and for doubling it.
_SPEEDS = ("half as fast", "twice as fast")
_CHANGES = {
    "links": ("links", _SPEEDS),
    "clock": ("CPU clock", _SPEEDS),
    "interface": ("I/O interface", _SPEEDS),
    "memory": ("waits for memory", ("halved", "doubled")),
    "assumed": ("assumed costs", ("halved", "doubled")),
}
WORTH_NAMING = 1.05  # a smaller gain is no advice


@dataclass(frozen=True)
class Remedy:
    """An `action` that a user can take, `confirmed` by a "replay" of the log or by a new "run".

    `speedup` is the factor gained in throughput, and `sooner` that in latency, if it is known.
    `saves` says that it does about as well with fewer nodes.
    """

    action: str
    confirmed: str
    speedup: float
    sooner: float | None = None
    saves: bool = False

    @property
    def gain(self) -> float:
        return max(self.speedup, self.sooner or 0)


@dataclass(frozen=True)
class WhatIf:
    """The excerpt replayed with `change` multiplied by `factor`. A `speedup` above 1 is a gain.

    Work stays on the nodes that it was given to.
    """

    change: str
    factor: float
    seconds: float
    speedup: float
    bottleneck: Bottleneck

    @property
    def is_gain(self) -> bool:
        """Whether this makes a part of the board faster."""
        if self.change == "memory":  # a time; the others are speeds
            return self.factor < 1
        return self.change != "assumed" and self.factor > 1

    @property
    def label(self) -> str:
        subject, words = _CHANGES[self.change]
        return f"{subject} {words[self.factor > 1]}"


def what_ifs(excerpt: Excerpt, stage_names: Sequence[str]) -> tuple[list[WhatIf], str]:
    """Each change doubled and halved, and a sentence on whether the bottleneck then moves."""

    def outcome(**change: Any) -> tuple[float, Bottleneck | None]:
        replay = excerpt.changed(Change(**change))
        return replay.time / NANOSECONDS, bottleneck(replay, stage_names)

    usual, usual_bottleneck = outcome()
    rows = []
    for name in _CHANGES:
        if name == "memory" and not excerpt.records[:, log.MEMORY].any():
            continue
        if name == "interface" and excerpt.is_program:
            continue
        for factor in (2.0, 0.5):
            seconds, found = outcome(**{name: factor})
            if found:
                rows.append(WhatIf(name, factor, seconds, usual / seconds, found))
    return rows, _moves(rows, usual_bottleneck) if usual_bottleneck else ""


def remedies(excerpt: Excerpt) -> list[Remedy]:
    """What could be bought or rewritten, each tried by a replay of the excerpt."""
    board, usual = excerpt.board, excerpt.changed(Change()).time
    parts = sorted({_fastest(chip).name for chip in board.processors if _fastest(chip) != chip})
    options = {
        f"use {' and '.join(parts)} chips": (board.with_processors(_fastest), Change()),
        "write the code in assembly": (board, Change(other_code=board.code == "c")),
        "send messages without Helios": (board.with_processors(_without_helios), Change()),
    }
    found = []
    for action, (other, change) in options.items():
        if other != board or change.other_code:
            time = replace(excerpt, board=other).changed(change).time
            if usual and time:
                found.append(Remedy(action, "replay", usual / time))
    return found


def _without_helios(chip: Processor) -> Processor:
    has_helios = chip == replace(chip, **MESSAGES["helios"])
    return replace(chip, **MESSAGES["bare"]) if has_helios else chip


def _fastest(chip: Processor) -> Processor:
    """A built-in chip as the fastest part that has its ports. A user's own stays as it is."""
    if chip.name not in PROCESSORS:
        return chip
    parts = [part for part in PROCESSORS.values() if part.ports == chip.ports]
    best = min([chip, *parts], key=lambda part: part.cycle_seconds)
    return replace(chip, name=best.name, cycle_seconds=best.cycle_seconds)


def advice(worthwhile: Sequence[Remedy], rows: Sequence[WhatIf]) -> str:
    """Sentences on the remedies that gain most, and on the what-ifs that gain."""
    gains = [f"{r.action} ({r.gain:.2f}×)" for r in worthwhile if r.gain >= WORTH_NAMING][:3]
    wishes = [
        f"{row.label} ({row.speedup:.2f}×)"
        for row in sorted(rows, key=lambda row: -row.speedup)
        if row.is_gain and row.speedup >= WORTH_NAMING
    ]
    sentences = [f"What would help most: {'; then '.join(gains)}."] if gains else []
    sentences += [f"To save nodes, {r.action}." for r in worthwhile if r.saves]
    if wishes:
        sentences.append(f"Faster hardware would help: {', then '.join(wishes)}.")
    return " ".join(sentences) or f"No single change gains as much as {WORTH_NAMING - 1:.0%}."


def _moves(rows: list[WhatIf], usual: Bottleneck) -> str:
    moved = [row for row in rows if row.bottleneck.label != usual.label]
    shifts = "; ".join(f"with {row.label} it moves to {row.bottleneck.label}" for row in moved)
    if not moved:
        return f"The bottleneck, {usual.label}, stays the same under all these changes."
    if any(row.change == "assumed" for row in moved):
        return f"The bottleneck, {usual.label}, depends on assumed costs: {shifts}."
    return f"The bottleneck, {usual.label}, does not depend on assumed costs, but {shifts}."
