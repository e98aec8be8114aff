"""The plot of a comparison."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from c40face.colours import stage_colours
from c40face.pipeline.evaluation.comparison import Comparison
from c40face.run.figures import INK, MUTED, Figure, panels, plain_ticks
from c40face.tables import duration, per_second, printable

_BAR = "#9fb0c3"  # no stage has this colour


def comparison_figure(comparison: Comparison, kind: str = "png") -> Figure:
    """Accuracy, probes a second, latency and the stages' shares of each run; "png" or "svg"."""
    return replace(_drawn(comparison, kind, False), narrow=_drawn(comparison, kind, True))


def _drawn(comparison: Comparison, kind: str, narrow: bool) -> Figure:
    rows = comparison.rows
    figures: dict[str, tuple[list[Any], Callable[[float], str]]] = {
        "Rank-1": ([r.rank1 and r.rank1.value for r in rows], "{:.1%}".format),
        "Probes a second": ([r.probes_per_second for r in rows], per_second),
        "Latency of one image": ([r.latency_seconds for r in rows], duration),
        "Emulated time": ([None if r.probes else r.seconds for r in rows], duration),
    }
    shown = {title: f for title, f in figures.items() if any(v is not None for v in f[0])}
    labels = [comparison.label(row) for row in rows]
    with panels([1] * (len(shown) + 1), labels, narrow) as (plot, (*others, last)):
        for axes, (title, (values, text)) in zip(others, shown.items(), strict=True):
            ends = list(values)
            if title == "Rank-1":
                for place, rate in enumerate(row.rank1 for row in rows):
                    if rate:
                        axes.plot([rate.low, rate.high], [place] * 2, "|-", color=INK, lw=1)
                        ends[place] = rate.high
            _bars(axes, title, values, ends, text)
        _shares(last, comparison)
        if comparison.stages:
            plot.legend(loc="outside lower center", ncols=3 if narrow else 9)
        interval = " A line shows rank-1's 95% interval." * ("Rank-1" in shown)
        return Figure.of(f"The runs side by side.{interval}", plot, kind)


def _bars(
    axes: Any, title: str, values: list[Any], ends: list[Any], text: Callable[[float], str]
) -> None:
    """A bar for each value that is not None, with its `text` beyond its end."""
    axes.barh(range(len(values)), [value or 0 for value in values], 0.62, color=_BAR)
    for place, (value, end) in enumerate(zip(values, ends, strict=True)):
        label = "–" if value is None else text(value)
        axes.text(end or 0, place, f" {label}", va="center", color=MUTED if value is None else INK)
    axes.set(title=title, xticks=[], xlim=(0, 1.5 * max(end or 0 for end in ends) or 1))
    axes.spines["bottom"].set_visible(False)
    axes.grid(False)


def _shares(axes: Any, comparison: Comparison) -> None:
    rows = comparison.rows
    ends = np.zeros(len(rows))
    for stage, colour in stage_colours(comparison.stages).items():
        shares = np.array([r.stages.get(stage, 0) / (sum(r.stages.values()) or 1) for r in rows])
        label = printable(stage) if shares.max() >= 0.001 else None
        axes.barh(range(len(rows)), shares, 0.62, ends, color=colour, label=label)
        ends = ends + shares
    axes.set(title="Time by stage", xlim=(0, 1), xticks=[0, 0.5, 1])
    plain_ticks(axes.xaxis, "{x:.0%}")
    axes.grid(False)
