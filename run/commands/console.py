"""What commands show and save. Results go to standard output, and all else to standard error."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from c40face.files import write_text
from c40face.tables import printable

QUIET_SECONDS = 0.5  # a shorter run shows no progress
NAMED = 5  # skipped images; any more are only counted
LINE_SECONDS = 2.0  # between lines of progress, where a bar cannot be redrawn


def say(text: object) -> None:
    """A line for the user that is no part of the result."""
    with suppress(OSError):  # nobody listens, which is no reason to stop
        print(text, file=sys.stderr, flush=True)


def show(result: Any, as_json: bool = False) -> None:
    """Print a result, as tables or as JSON."""
    print(json.dumps(result.to_json()) if as_json else result, flush=True)


def deliver(
    result: Any,
    title: str,
    *,
    as_json: bool = False,
    timing: Path | None = None,
    trace: Path | None = None,
    report: Path | None = None,
    runs: Mapping[str, Any] | None = None,
    page: Callable[[Any], Mapping[str, Any]] = lambda pages: {},
) -> None:
    """Print a result and its timing table, and write the files that were asked for.

    A report leads with the result's `verdict`, if it has one, and its `tables()`. `page` gives more
    of `write_report`'s keywords; it is passed the module `report.pages`, which is slow to import.
    A comparison has no timing of its own: its `runs` are the results that do, by name.
    """
    own = result.timing if runs is None else None
    runs = {"": result} if runs is None else runs
    try:
        show(result, as_json)
        for table in own.summary() if own else ():
            say(f"\n{table}")
    finally:  # the files are wanted even if a pipe was closed
        if timing:
            from c40face.pipeline.evaluation.saved import timing_text

            write_text(timing, timing_text(list(runs.values())))
        if trace:
            from c40face.topology.trace import chrome_trace

            timings = {name: run.timing for name, run in runs.items()}
            write_text(trace, json.dumps(chrome_trace(timings)))
        if report:
            from c40face.run.report import pages, write_report

            usual = {"answer": getattr(result, "verdict", ""), "tables": result.tables()}
            write_report(report, title, **{"timing": own, **usual, **page(pages)})
            say(f"\nThe report is in {printable(str(report))}")


def save_plot(path: Path | None, result: Any) -> None:
    """Write the plot of a sweep or a comparison, if a `path` is given."""
    if path:
        from c40face.pipeline.evaluation.comparison import Comparison
        from c40face.run.figures.comparison import comparison_figure
        from c40face.run.figures.sweep import sweep_figure

        draw: Any = comparison_figure if isinstance(result, Comparison) else sweep_figure
        draw(result, path.suffix.lower()[1:] or "png").save(path, 0o666)


def complain(skipped: Sequence[Any]) -> int:
    """Say which images could not be used, and return the exit status."""
    for image in skipped[:NAMED]:
        say(f"c40face: skipped {printable(image.reason)}")
    if len(skipped) > NAMED:
        say(f"c40face: skipped {len(skipped) - NAMED:,} more; the result lists them all")
    return 1 if skipped else 0


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """A `progress` argument that draws bars. Meanwhile, a first run says that it is compiling."""
    from c40face.kernels.jit import compiler

    def announce() -> None:
        compiler.announce = lambda: None
        say("Compiling kernels for this processor. Later runs will find them in the cache.")

    compiler.announce = announce
    bars = _Bars()
    try:
        yield bars.update
    finally:
        bars.close()


class _Bars:
    """Live bars on a terminal; under a launcher, which hides the terminal, a line now and then."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._due = time.monotonic() + (QUIET_SECONDS if self._live else LINE_SECONDS)
        self._display: Any = None
        self._tasks: dict[str, Any] = {}

    def update(self, task: str, done: int, total: int) -> None:
        if time.monotonic() < self._due or (done in (0, total) and task not in self._tasks):
            return
        if not self._live:
            filled = 30 * done // total
            say(f"{task} [{'#' * filled:.<30}] {done:,}/{total:,}")
            self._due = time.monotonic() + LINE_SECONDS
            return
        if self._display is None:
            from rich.console import Console
            from rich.progress import Progress

            self._display = Progress(console=Console(stderr=True), transient=True)
            self._display.start()
        if task not in self._tasks:
            self._tasks[task] = self._display.add_task(task)
        self._display.update(self._tasks[task], completed=done, total=total)

    def close(self) -> None:
        if self._display:
            self._display.stop()
