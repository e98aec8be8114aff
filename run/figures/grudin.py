"""Pictures of the experiments on Grudin's multistage network."""

from typing import Any

import numpy as np

from c40face.pipeline.evaluation.metrics import Rate
from c40face.pipeline.papers.grudin.claims import Claims
from c40face.run.figures import COLOURS, MUTED, Figure, percentages, plain_ticks, plotting


def experiment_figures(claims: Claims) -> list[Figure]:
    """The early answer, the late components, and the tolerance of small changes."""
    return [_early_figure(claims), _late_figure(claims), _tolerance_figure(claims)]


def _early_figure(claims: Claims) -> Figure:
    with plotting(7.5, 3.6) as plot:
        axes, rates = plot.subplots(), [claims.rate(t.right) for t in claims.early.values()]
        axes.errorbar(
            [*claims.early], *_bars(rates), marker="o", capsize=3, label="first K components"
        )
        for colour, (name, trial) in zip((MUTED, *COLOURS[1:]), claims.forms.items(), strict=False):
            style = "-" if trial is claims.whole else "--"
            axes.axhline(100 * trial.right.mean(), color=colour, ls=style, lw=1.2, label=name)
        axes.set_xscale("log", base=2)
        plain_ticks(axes.xaxis)
        axes.set(xlabel="components of each network, K", ylabel="rank-1 %", ylim=(0, 102))
        plot.legend(loc="outside right upper")
        return Figure.of(
            f"Rank-1 from only the first K components ({claims.transform}), with 95% intervals",
            plot,
        )


def _late_figure(claims: Claims) -> Figure:
    with plotting(7.5, 2.6) as plot:
        outcomes = {name: trial.right for name, trial in claims.rivals.items()}
        _rates(plot.subplots(), claims, "rank-1 %", outcomes)
        return Figure.of(
            f"The network ({claims.transform}) against two simpler ways, with 95% intervals", plot
        )


def _tolerance_figure(claims: Claims) -> Figure:
    recognised = {"none": claims.whole, **claims.changed}
    panels = {
        "rank-1 %": {name: trial.right for name, trial in recognised.items()},
        "first component stays in place, %": claims.in_place,
    }
    with plotting(8.5, 2.8) as plot:
        for axes, (title, outcomes) in zip(plot.subplots(1, 2), panels.items(), strict=True):
            _rates(axes, claims, title, outcomes)
        return Figure.of(
            f"After small changes to the probe ({claims.transform}), with 95% intervals", plot
        )


def _rates(axes: Any, claims: Claims, title: str, outcomes: dict[str, np.ndarray]) -> None:
    values, errors = _bars([*map(claims.rate, outcomes.values())])
    axes.barh([*outcomes], values, 0.6, xerr=errors, capsize=3)
    axes.set(title=title, xlim=(0, 101))
    axes.invert_yaxis()


def _bars(rates: list[Rate]) -> tuple[np.ndarray, np.ndarray]:
    """Percentages, and how far their intervals reach down and up."""
    value, low, high = percentages(rates)
    return value, np.abs([value - low, high - value])
