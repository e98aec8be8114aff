"""What each CPU and link did during the excerpt of a run, for timelines and traces."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from c40face.colours import stage_colours
from c40face.topology.clock.log import Kind
from c40face.topology.clock.records import NONE
from c40face.topology.timing.ledger import Ledger


class Activity(IntEnum):
    """What a slice is."""

    COMPUTE = 0
    START_UP = 1  # a CPU starts a transfer, or receives one
    TRANSFER = 2  # over a link
    INPUT = 3  # through the I/O interface


class Slices(NamedTuple):
    """Arrays with a row for each slice, in order of start. Times are whole nanoseconds.

    A slice starts at the instant at which the slice `cause` ends, or with the run if that is NONE.
    `resource` is numbered by `Resources`, and `stage` indexes the timing's `stage_names`. `amount`
    is cycles of computing, or else words; `goal` is a message's last node.
    """

    covers: str  # as in "the first 3 probes"
    job_noun: str  # what a job is; empty if the run is one program
    start: np.ndarray
    end: np.ndarray
    resource: np.ndarray
    cause: np.ndarray
    critical: np.ndarray
    activity: np.ndarray
    stage: np.ndarray
    job: np.ndarray
    amount: np.ndarray
    goal: np.ndarray
    marks: list[tuple[int, int, float, int]]  # node, number, time and job
    whole_until: float  # later slices may be missing


def slices(timing: Ledger, most: int | None = None) -> Slices | None:
    """The first `most` slices of the excerpt, or all; None if the board did nothing."""
    if timing.excerpt is None or not (batch := timing.excerpt.batch()).pieces["end"].any():
        return None
    noun = "probe" if timing.probes else "set-up job" if timing.excerpt.setup else ""
    # Whole nanoseconds, so that rounding cannot make neighbours overlap.
    starts, last = batch.starts.round(), float(batch.pieces["end"].max())
    covers = timing.excerpt.description
    pieces = batch.pieces[:most]
    if len(pieces) < len(batch.pieces):
        covers += f", up to slice {len(pieces):,} of {len(batch.pieces):,}"
        last = float(starts[len(pieces)])
    tasks = batch.tasks[["kind", "stage", "job", "amount", "goal"]][pieces["task"]]
    kind, on_cpu = tasks["kind"], pieces["resource"] < len(timing.board)
    activity = np.select(
        [kind == Kind.WORK, kind == Kind.FEED, on_cpu],
        [Activity.COMPUTE, Activity.INPUT, Activity.START_UP],
        Activity.TRANSFER,
    )
    marks = batch.tasks[["node", "goal", "amount", "job"]][batch.tasks["kind"] == Kind.MARK]
    return Slices(
        covers=covers,
        job_noun=noun,
        start=starts[:most],
        end=pieces["end"].round(),
        resource=pieces["resource"],
        cause=pieces["cause"],
        critical=_critical(batch.pieces)[:most],
        activity=activity,
        stage=tasks["stage"],
        job=tasks["job"],
        amount=tasks["amount"].round(),
        goal=tasks["goal"],
        marks=marks.tolist(),
        whole_until=last,
    )


def colours_of(*timings: Ledger) -> dict[str, str]:
    """The colour of each stage in which these runs' boards do anything."""
    rows = (row for timing in timings for row in timing.stages)
    return stage_colours(
        r.name for r in rows if r.emulated_seconds or r.cycles or r.words or r.fed_words
    )


def _critical(pieces: np.ndarray) -> np.ndarray:
    """Whether each piece is on a critical path."""
    causes, found = pieces["cause"], np.zeros(len(pieces), bool)
    piece = int(np.argmax(pieces["end"]))
    while piece != NONE:
        found[piece] = True
        piece = causes.item(piece)
    return found
