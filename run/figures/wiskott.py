"""Pictures of the experiments of Wiskott's paper."""

from pathlib import PurePath

import numpy as np

from c40face.pipeline.graphs import grids
from c40face.pipeline.papers.wiskott.findings import Findings
from c40face.pipeline.papers.wiskott.variants import GRAPH_NAMES, PATCH_NAMES
from c40face.pipeline.recogniser.results import Example
from c40face.run.figures import COLOURS, Figure, percentages, plotting
from c40face.run.figures.faces import draw_dots, draw_face, draw_grid
from c40face.tables import printable


def experiment_figures(findings: Findings) -> list[Figure]:
    """Figure 1, Figure 2 for each example, and Table 4 as curves."""
    return [_grids(findings), *map(_nets, findings.nets), _curves(findings)]


def _grids(findings: Findings) -> Figure:
    probe = findings.nets[0]
    graph = np.stack(np.meshgrid(grids.IMAGE_X, grids.IMAGE_Y), axis=-1)
    shown = [e._replace(name=f"model: {e.name}") for e in findings.models]
    shown.append(Example(f"probe: {PurePath(probe.name).name}", probe.pixels, graph))
    with plotting(2.3 * len(shown), 2.6) as plot:
        for axes, example in zip(plot.subplots(1, len(shown)), shown, strict=True):
            draw_face(axes, example.pixels, example.name)
            draw_dots(axes, example.nodes, 9)
        return Figure.of(
            "Figure 1. Where the jets lie: 10 × 10 on a model, 16 × 17 on a probe", plot
        )


def _nets(example: Example) -> Figure:
    with plotting(10.5, 4.9) as plot:
        panels = plot.subplots(len(GRAPH_NAMES), len(PATCH_NAMES))
        for (graph, patch), axes in np.ndenumerate(panels):
            draw_face(axes, example.pixels * 0.7, "" if graph else f"P = {PATCH_NAMES[patch]}")
            draw_grid(axes, example.nodes[graph, patch])
        for axes, name in zip(panels[:, 0], ("own model", *GRAPH_NAMES[1:]), strict=True):
            axes.set_ylabel(name)
        caption = f"Figure 2. Where a model's grid was matched, with phase, in {example.name}"
        return Figure.of(caption, plot)


def _curves(findings: Findings) -> Figure:
    with plotting(7.5, 3.6) as plot:
        axes = plot.subplots()
        for (group, rates), colour in zip(findings.rates.items(), COLOURS, strict=False):
            value, low, high = percentages(rates["phase/amplitude"])
            style = {"color": colour, "label": printable(group), "clip_on": False}
            axes.plot(PATCH_NAMES, value, marker="o", **style)
            axes.fill_between(PATCH_NAMES, low, high, color=colour, alpha=0.12, linewidth=0)
            if findings.clutter:
                cluttered = percentages(findings.clutter[group]["phase/amplitude"])[0]
                axes.plot(PATCH_NAMES, cluttered, linestyle="--", color=colour)
        axes.set(xlabel="patch size P, from rigid to free", ylabel="rank-1 %", ylim=(0, 100))
        plot.legend(loc="outside right upper")
        dashes = ". Dashed lines are with a cluttered background" if findings.clutter else ""
        return Figure.of(f"Table 4. Rank-1 as the grid may bend more{dashes}", plot)
