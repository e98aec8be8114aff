"""Running one workload on many boards."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from c40face.errors import UsageError
from c40face.pipeline.evaluation.comparison import Comparison, Contender
from c40face.pipeline.evaluation.metrics import Rate
from c40face.pipeline.evaluation.search import Search
from c40face.pipeline.evaluation.several import several_methods
from c40face.pipeline.evaluation.sizing import Candidate, Sizing
from c40face.pipeline.evaluation.trials import Sweep, Trial
from c40face.pipeline.evaluation.workload import Workload
from c40face.pipeline.gallery import Gallery
from c40face.pipeline.recogniser import methods
from c40face.pipeline.recogniser.api import gallery_and_probes
from c40face.pipeline.sources import Images, collect
from c40face.pipeline.sources.reading import Progress, silent
from c40face.topology.board import Board, units
from c40face.topology.catalogue import board_names, load_board, take_changes
from c40face.topology.machine.choice import checked_rate
from c40face.topology.machine.leader import led
from c40face.topology.sharing import DoesNotFit

_TRIES = 16  # about as many boards as a search runs, for its progress bar


@led
def sweep(
    boards: str | Iterable[Board | str | Path] | None,
    gallery: "Images | Gallery",
    probes: "Images | None" = None,
    *,
    split: int | None = None,
    deadline: float | str | None = None,
    rate: float | str | None = None,
    top: int = 1,
    progress: Progress = silent,
    **settings: Any,
) -> Any:
    """Identify `probes` in `gallery` on each of `boards`, and compare the emulated times.

    `boards` is a list, or one string with commas. `split` stands in for `probes`, as in `evaluate`.
    With a `deadline`, in seconds or as in "500ms", or a `rate` of probes, the result's `smallest`
    is the board to choose. Other keywords are the `Recogniser`'s.

    A board that is too small for the workload gets a row that says so. Under `mpirun`, the ranks
    that a board does not need sit it out.

    The result is a `Sweep`. If `boards` is None, c40face searches for the smallest board that meets
    the rate and the deadline, and the result is a `Sizing`. If `method` is a list, or names with
    commas, it is a `Comparison`.
    """
    limit, pace, changes = _seconds(deadline), checked_rate(rate), take_changes(settings)
    if boards is None and not (limit or pace):
        raise UsageError("give --boards to compare, or a --rate or a --deadline to find one for")
    loaded = None if boards is None else _loaded(boards, changes)
    gallery, probes = gallery_and_probes(gallery, probes, split)
    gallery, probes = list(gallery) if isinstance(gallery, Iterator) else gallery, collect(probes)

    def swept(own: dict[str, Any], task: str) -> tuple[Sweep | Sizing, Workload]:
        if loaded is None:
            return _searched(
                gallery, probes, top, own, (pace, limit), changes, partial(progress, task)
            )
        workload, trials = Workload(gallery, probes, top, own), []
        for done, board in enumerate(loaded):
            progress(task, done, len(loaded))
            trials.append(_trial(workload, board, pace, limit))
        progress(task, len(loaded), len(loaded))
        return Sweep(trials, limit, workload.settings, workload.skipped, pace), workload

    chosen, common = several_methods(settings)
    if not chosen:
        return swept(settings, "Boards")[0]
    results, rows = {}, []
    for name, method in chosen.items():
        own = {"method": method} | ({"mapping": settings.get("mapping")} if loaded is None else {})
        found, workload = swept(common | own, f"Boards for {name}")
        trials: Any = [found.chosen] if isinstance(found, Sizing) else found.trials
        ran = [trial.board for trial in trials if trial.timing]
        rank1 = workload.rank1(min(ran, key=len)) if ran else None
        results[name] = found
        rows += [_contender(name, trial, rank1) for trial in trials]
    verdicts = [f"{n}: {r.brief}" for n, r in results.items() if limit or pace or not r.chosen]
    return Comparison(rows, results, verdicts)


def _searched(
    gallery: Any,
    probes: Any,
    top: int,
    settings: dict[str, Any],
    goal: tuple[float | None, float | None],
    changes: dict[str, Any],
    progress: Callable[[int, int], None],
) -> tuple[Sizing, Workload]:
    common = {key: settings.pop(key) for key in ("frame", "batch") if key in settings}
    mapping = settings.pop("mapping", None)
    method = methods.choose(settings.pop("method", None), settings)
    # The search tries each of the method's mappings, unless the user has chosen one.
    mappings = method.options()["mapping"].choices if "mapping" in method.options() else (None,)
    if mapping and mappings[0]:
        mappings = (replace(method, mapping=mapping).mapping,)  # type: ignore[type-var, attr-defined]
    workload = Workload(gallery, probes, top, common | {"method": method}, described=True)
    search = Search(
        workload, method, goal, changes, lambda done: progress(done, max(done + 1, _TRIES))
    )
    found = search.run(mappings)
    progress(_TRIES, _TRIES)
    return found, workload


def _trial(workload: Workload, board: Board, rate: float | None, limit: float | None) -> Trial:
    """A run in batches and, if there is a rate or a deadline, another that shows if it is met."""
    try:
        timing = workload.run(board)
    except DoesNotFit as error:
        return Trial(board, refusal=str(error))
    if rate:
        return Trial(board, timing, pace=workload.run(board, rate=rate).pace)
    if timing.options["batch"] == 1 or timing.probes == 1:
        return Trial(board, timing, timing.queued_latency_seconds)
    alone = workload.run(board, batch=1).queued_latency_seconds if limit else None
    return Trial(board, timing, alone)


def _contender(name: str, trial: Trial | Candidate, rank1: Rate | None) -> Contender:
    board = trial.board
    if not trial.timing:
        return Contender(name, board.name, len(board), board.code, refusal=trial.refusal)
    row = Contender.of(name, trial.timing, rank1)
    return replace(row, latency_seconds=getattr(trial, "alone_seconds", 0) or row.latency_seconds)


def _loaded(boards: str | Iterable[Board | str | Path], changes: dict[str, Any]) -> list[Board]:
    """All the boards, so that a fault in the last shows before the first has run."""
    if isinstance(boards, str):
        boards = board_names(boards)
    elif isinstance(boards, Board | Path):
        boards = [boards]
    loaded = [load_board(board, **changes) for board in boards]
    if not loaded:
        raise UsageError("a sweep needs boards, such as chain:1,ring:4,mesh:4x4")
    for board in loaded:
        board.check_stages(methods.stages())
    return loaded


def _seconds(deadline: float | str | None) -> float | None:
    if isinstance(deadline, str):
        try:
            return units.seconds(deadline)
        except ValueError as error:
            raise UsageError(f"the deadline {error}") from None
    if deadline is not None and not 0 < deadline < math.inf:
        raise UsageError(f"a deadline is a positive number of seconds, not {deadline}")
    return deadline
