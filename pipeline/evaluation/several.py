"""Evaluating one method, or several on the same images."""

import inspect
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from c40face.errors import UsageError
from c40face.pipeline.evaluation.comparison import Comparison, Contender, told_apart
from c40face.pipeline.evaluation.folds import cross_validated
from c40face.pipeline.evaluation.pairs import evaluate_pairs
from c40face.pipeline.gallery import Gallery
from c40face.pipeline.recogniser import Recogniser, methods
from c40face.pipeline.recogniser.api import gallery_and_probes
from c40face.pipeline.recogniser.method import Method
from c40face.pipeline.recogniser.results import Evaluated
from c40face.pipeline.sources import Images
from c40face.topology.catalogue import CHANGES
from c40face.topology.machine.leader import led
from c40face.topology.sharing import DoesNotFit

_COMMON = inspect.signature(Recogniser).parameters.keys() - {"options"} | set(CHANGES)
_SCORED_ALL = "The times are for scoring every person. For those of identify, use evaluate --top 1."


@led
def evaluate(
    gallery: "Images | Gallery | None" = None,
    probes: "Images | None" = None,
    *,
    split: int | None = None,
    folds: int | None = None,
    pairs: str | Path | None = None,
    top: int | None = None,
    threshold: float | None = None,
    **settings: Any,
) -> Any:
    """Measure how well `probes` are recognised in `gallery`. Other keywords are `Recogniser`'s.

    With `split` and no probes, each person's first `split` images are the gallery, and the rest
    are the probes. With `folds` and no probes, the images are cross-validated. Gallery images that
    cannot be used are left out, and listed.

    The result is an `Evaluation`; or a `Comparison`, if `method` is a list or has commas.

    With a list of `pairs`, each is verified, and `gallery` is the folder of their images, unless
    they lie beside the list. The result then has an `accuracy` and a `default_accuracy`.
    """
    if pairs is not None:
        others = {"probes": probes, "split": split, "folds": folds, "top": top}
        others["rate"] = settings.pop("rate", None)
        if given := [name for name, value in others.items() if value is not None]:
            raise UsageError(f"pairs are verified one by one, so `{given[0]}` does not apply")
        if several_methods(settings)[0] or not isinstance(gallery, str | Path | None):
            raise UsageError("pairs take one method, and at most one folder of images")
        return evaluate_pairs(pairs, gallery, threshold, **settings)
    if gallery is None or (folds is not None and (probes is not None or split is not None)):
        raise UsageError("give a gallery and probes, images with a split or with folds, or pairs")
    sets = gallery_and_probes(gallery, probes, split) if folds is None else (gallery, folds)
    return evaluated(sets[0], sets[1], top, threshold, settings)[0]


def evaluated(
    gallery: Any, probes: Any, top: int | None, threshold: float | None, settings: dict[str, Any]
) -> tuple[Evaluated | Comparison, Gallery]:
    """What `evaluate` returns, and the gallery's frames. `probes` may be a number of folds."""
    gallery, probes = (list(x) if isinstance(x, Iterator) else x for x in (gallery, probes))

    def run(**own: Any) -> tuple[Evaluated, Gallery]:
        if isinstance(probes, int):
            return cross_validated(gallery, probes, top, threshold, **own)
        recogniser = Recogniser(gallery, lenient=True, **own)
        result = recogniser.evaluate(probes, top=top, threshold=threshold)
        return replace(result, timing=recogniser.timing()), recogniser.gallery

    chosen, common = several_methods(settings)
    if not chosen:
        return run(**settings)
    results: dict[str, Any] = {}
    refusals = {}
    for name, method in chosen.items():
        try:
            results[name], frames = run(method=method, **common)
        except DoesNotFit as error:
            refusals[name] = error
    if not results:
        raise next(iter(refusals.values()))
    rows = {name: Contender.of(name, r.timing, r.rank_curve[0]) for name, r in results.items()}
    ran = next(iter(rows.values()))
    for name, refusal in refusals.items():
        rows[name] = Contender(name, ran.board, ran.nodes, ran.code, refusal=str(refusal))
    paces = [
        f"{n}: the board {r.timing.pace.sentence}." for n, r in results.items() if r.timing.pace
    ]
    ordered = [rows[name] for name in chosen]
    return Comparison(ordered, results, paces, [] if top else [_SCORED_ALL]), frames


def several_methods(settings: dict[str, Any]) -> tuple[dict[str, Method], dict[str, Any]]:
    """The methods that `settings` lists, by name, and the settings that are no method's options.

    There are none if it names only one. An option goes to each method that has it.
    """
    listed = settings.get("method")
    if isinstance(listed, str) and method_names(listed) != [listed]:
        listed = method_names(listed)
    if not isinstance(listed, list | tuple):
        return {}, settings
    if not listed:
        raise UsageError("a comparison needs methods, such as views,jets")
    common = {key: value for key, value in settings.items() if key in _COMMON - {"method"}}
    options = {k: v for k, v in settings.items() if k not in _COMMON and v is not None}
    chosen, unused = [], dict(options)
    for given in listed:
        method = methods.choose(given, {})
        if not isinstance(given, Method):  # which has its options already
            own = {key: options[key] for key in methods.settings(method).keys() & options}
            method = methods.choose(type(method), own) if own else method
            unused = {key: value for key, value in unused.items() if key not in own}
        chosen.append(method)
    if unused:
        methods.choose(listed[0], unused)  # raises the error that says whose options they are
    return dict(zip(told_apart([*map(methods.settings, chosen)]), chosen, strict=True)), common


def method_names(text: str) -> list[str]:
    """The methods in "A,B,...". A file's name may hold commas, if it is the only method."""
    if "," not in text or os.path.isfile(os.path.expanduser(text.rpartition(":")[0])):  # noqa: PTH111, PTH113
        return [text]
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))
