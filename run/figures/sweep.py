"""The plot of a sweep."""

from dataclasses import replace
from typing import Any

import numpy as np

from c40face.colours import stage_colours
from c40face.pipeline.evaluation.sizing import Sizing
from c40face.pipeline.evaluation.trials import Sweep
from c40face.run.figures import INK, MUTED, Figure, panels
from c40face.tables import duration

_PASSES = "#169c78"
_TRIED = "The boards tried; green ones pass. Dashed lines are limits, and bars end at 3× those."


def sweep_figure(sweep: Sweep | Sizing, kind: str = "png") -> Figure:
    """A row for each board, as "png" or "svg": its times by stage, or how near it is to passing."""
    draw: Any = _searched if isinstance(sweep, Sizing) else _drawn
    return replace(draw(sweep, kind, False), narrow=draw(sweep, kind, True))


def _searched(sizing: Sizing, kind: str, narrow: bool) -> Figure:
    trials = [trial for trial in sizing.trials if trial.pace] or sizing.trials
    labels = [t.label.replace(t.placement, "pipelined") if t.placement else t.label for t in trials]
    colours = [_PASSES if trial.passes else MUTED for trial in trials]
    longest = [trial.pace.latency_seconds["max"] if trial.pace else 0 for trial in trials]
    loads = [trial.pace.load if trial.pace and sizing.rate else 0 for trial in trials]
    with panels([3, 2], labels, narrow) as (plot, (latency, load)):
        for axes, values, limit in ((latency, longest, sizing.deadline), (load, loads, 1)):
            axes.barh(range(len(trials)), values, color=colours)
            axes.locator_params(axis="x", nbins=4)
            if limit:
                axes.axvline(limit, color=INK, linestyle="--", linewidth=1)
                axes.set_xlim(0, min(axes.get_xlim()[1], 3 * limit))
        latency.set_title("Longest latency")
        latency.xaxis.set_major_formatter(lambda x, _: duration(x) if x else "0")
        load.set_title("Load: 100% just keeps up")
        load.xaxis.set_major_formatter("{x:.0%}")
        return Figure.of(_TRIED, plot, kind)


def _drawn(sweep: Sweep, kind: str, narrow: bool) -> Figure:
    colours = stage_colours(sweep.stages)
    with panels([3, 2, 2], [trial.board.name for trial in sweep.trials], narrow) as (plot, row):
        time, speedup, efficiency = row
        _times(time, sweep, colours)
        _gains(speedup, sweep, colours, "speedup")
        _gains(efficiency, sweep, colours, "efficiency")
        nodes = [len(trial.board) / len(sweep.baseline.board) for trial in sweep.trials]
        speedup.plot(nodes, range(len(nodes)), "x", color=MUTED, label="ideal")
        speedup.set_xscale("log", base=2)
        speedup.xaxis.set_major_formatter("{x:g}×")
        speedup.set_title("Speed-up")
        efficiency.set_xlim(0, max(1.1, efficiency.get_xlim()[1]))
        efficiency.xaxis.set_major_formatter("{x:.0%}")
        efficiency.set_title("Efficiency")
        bars, marks = time.get_legend_handles_labels()[0], speedup.get_legend_handles_labels()[0]
        plot.legend(handles=bars + marks, loc="outside lower center", ncols=3 if narrow else 9)
        baseline = sweep.baseline.board.name
        return Figure.of(f"Each board's time by stage, and its gain over {baseline}.", plot, kind)


def _times(axes: Any, sweep: Sweep, colours: dict[str, str]) -> None:
    rows = np.arange(len(sweep.trials))
    ends = np.zeros(len(rows))
    for stage, colour in colours.items():
        seconds = [trial.seconds(stage) for trial in sweep.trials]
        axes.barh(rows, seconds, 0.68, ends, color=colour, label=stage)
        ends = ends + seconds
    for row, trial in enumerate(sweep.trials):
        text = duration(trial.seconds()) if trial.timing else "does not fit"
        axes.text(ends[row], row, f" {text}", va="center", color=MUTED, size=8.5)
    axes.set_xlim(0, 1.25 * ends.max() or 1)
    axes.locator_params(axis="x", nbins=4)
    axes.xaxis.set_major_formatter(lambda seconds, _: duration(seconds))
    axes.grid(axis="y", visible=False)
    axes.set_title("Emulated time of the probes")


def _gains(axes: Any, sweep: Sweep, colours: dict[str, str], figure: str) -> None:
    def values(stage: str | None) -> np.ndarray:
        return np.array([sweep.figures(trial, stage)[figure] for trial in sweep.trials], float)

    rows = range(len(sweep.trials))
    for stage, colour in colours.items():
        # A stage that hardly counts on the baseline has no speed-up worth a place on the scale.
        if sweep.baseline.seconds(stage) > 0.01 * sweep.baseline.seconds():
            axes.plot(values(stage), rows, "o", color=colour, markersize=6)
    axes.plot(values(None), rows, "|", color=INK, markersize=13, mew=2, label="all stages")
