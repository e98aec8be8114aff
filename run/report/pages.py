"""What each kind of result puts at the head of its report, as keywords of `write_report`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from c40face.pipeline.dynamic_links import DynamicLinks
from c40face.pipeline.dynamic_links.film import film
from c40face.pipeline.evaluation.comparison import Comparison
from c40face.pipeline.evaluation.sizing import Sizing
from c40face.pipeline.evaluation.trials import Sweep
from c40face.pipeline.gallery import Gallery
from c40face.pipeline.papers.wiskott.findings import Findings
from c40face.pipeline.papers.wiskott.variants import PATCH_NAMES
from c40face.pipeline.recogniser.enrolment import Enrolment
from c40face.pipeline.recogniser.export import Features
from c40face.pipeline.recogniser.results import (
    Answer,
    Evaluated,
    Example,
    Identification,
    Verification,
)
from c40face.pipeline.sources.framing import frame_image
from c40face.run import multistage_figures
from c40face.run.figures import Figure, evaluation, grudin, jets, wiskott
from c40face.run.figures.comparison import comparison_figure
from c40face.run.figures.faces import Matched
from c40face.run.figures.film import film_figure
from c40face.run.figures.sweep import sweep_figure
from c40face.run.graph_figures import matches_figure
from c40face.run.report import Tab
from c40face.spelling import counted

Page = dict[str, Any]


def evaluated(result: Evaluated | Comparison, gallery: Gallery) -> Page:
    if not isinstance(result, Comparison):
        return {"figures": _evaluation_figures(result, gallery)}
    tabs = [
        Tab(name, own.timing, own.tables(), _evaluation_figures(own, gallery))
        for name, own in result.results.items()
    ]
    return compared(result) | {"tabs": tabs}


def compared(result: Comparison) -> Page:
    return {"answer": result.verdict, "figures": [comparison_figure(result)]}


def swept(result: Sweep | Sizing | Comparison) -> Page:
    """Below the answer is the timing of the board that it names."""
    if not isinstance(result, Comparison):
        return {"figures": [sweep_figure(result)], "timing": result.chosen and result.chosen.timing}
    tabs = [
        Tab(name, own.chosen.timing, own.tables(), [sweep_figure(own)])
        for name, own in result.results.items()
        if own.chosen
    ]
    return compared(result) | {"tabs": tabs}


def identified(result: Identification, matches: Sequence[Matched]) -> Page:
    """The `matches` explain the first answers."""
    lines = [_who(result.results)]
    if result.timing and (pace := result.timing.pace):
        lines.append(f"At {pace.rate:g} a second, the board {pace.sentence}.")
    if result.skipped:
        lines.append(f"Skipped: {counted(len(result.skipped), 'image')}.")
    return {"answer": "\n".join(lines), "figures": _match_figures(matches)}


def _who(answers: Sequence[Answer]) -> str:
    if not answers:
        return "No image could be used."
    if len(answers) > 1:
        named = sum(answer.known for answer in answers)
        return f"Of {len(answers):,} images, {named:,} named and {len(answers) - named:,} unknown."
    (answer,) = answers
    person, score = answer.matches[0]
    if answer.known:
        return f"{answer.probe} shows {person}, with a score of {score:.4f}."
    return f"{answer.probe} is unknown: {answer.reason}. The nearest is {person}."


def verified(result: Verification, match: Matched) -> Page:
    verdict = result.tables()[0].rows[0][-1]
    return {
        "answer": f"{verdict[0].upper()}{verdict[1:]}.\n{result.probe} against {result.claim}",
        "figures": _match_figures([match._replace(answer=None)]),
    }


def _match_figures(matches: Sequence[Matched]) -> list[Figure]:
    films = (film_figure(match.film) for match in matches if match.film)
    return [*(matches_figure([match]) for match in matches), *films]


def enrolled(result: Enrolment) -> Page:
    people = "1 person" if result.people == 1 else f"{result.people:,} people"
    added, models = counted(result.added, "model"), counted(result.models, "model")
    return {"answer": f"Added {added}. {result.gallery} now holds {models} of {people}."}


def exported(result: Features, path: object) -> Page:
    arrays, method = result.arrays, result.settings["method"]
    images = counted(len(arrays["names"]), "image")
    answer = f"{path} holds the features of {images}, by the method {method}."
    if "patterns" in arrays:
        figures = multistage_figures.feature_figures(result)
    else:
        figures = jets.feature_figures(result)
    return {"answer": answer, "figures": figures}


def experimented(result: Any) -> Page:
    findings = result.findings
    lines = [f"{sum(f.holds for f in findings)} of the paper's {len(findings)} claims hold here."]
    if isinstance(result, Findings):
        return {
            "answer": f"{lines[0]}\n{_best_patches(result)}",
            "figures": [*wiskott.experiment_figures(result), film_figure(result.film)],
        }
    lines += [f"Not shown: {finding.claim}." for finding in findings if not finding.holds]
    return {"answer": "\n".join(lines), "figures": grudin.experiment_figures(result)}


def _best_patches(findings: Findings) -> str:
    """The paper's question: how much does the constraint on a graph's shape matter?"""
    lines = ["Rank-1 with a rigid grid, with the best patch size P, and with a free grid:"]
    for group, rates in findings.rates.items():
        values = [rate.value for rate in rates["phase/amplitude"]]
        best = int(np.argmax(values))
        lines.append(
            f"{group}: {values[0]:.1%} rigid, {values[best]:.1%} at "
            f"P = {PATCH_NAMES[best]}, {values[-1]:.1%} free."
        )
    return "\n".join(lines)


def _evaluation_figures(result: Evaluated, gallery: Gallery) -> list[Figure]:
    def probe(index: int) -> np.ndarray:
        entry, framing = result.probes[index], result.settings["frame"]
        return frame_image(entry.read(), entry.name, entry.landmarks, framing).pixels

    def person(index: int) -> Any:
        name = result.people[index]
        return gallery.frame(gallery.people.index(name)) if name in gallery.people else None

    figures = evaluation.figures(result, probe, person)
    if result.settings["method"] == DynamicLinks.name:
        method = DynamicLinks(fitness=result.settings["fitness"], steps=result.settings["steps"])
        for first in np.flatnonzero(np.isfinite(result.scores).any(axis=1))[:1]:
            shown = Example(result.probes[first].name, probe(first), np.empty(0))
            figures.append(film_figure(film(gallery, method, shown)))
    return figures
