"""An evaluation in pictures: its curves, its scores and its worst mistakes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from c40face.pipeline.evaluation import Evaluation
from c40face.pipeline.evaluation.metrics import TradeOff, blocks
from c40face.run.figures import (
    COLOURS,
    MUTED,
    Figure,
    percentages,
    plain_ticks,
    plotting,
    shortened,
)

FaceOf = Callable[[int], np.ndarray]

_SIZE = 4.6, 3.1  # inches: two fit side by side on a monitor, and one on a phone
_CONFUSIONS = 8
_NAME_WIDTH = 14


def figures(evaluation: Evaluation, face_of_probe: FaceOf, face_of_person: FaceOf) -> list[Figure]:
    """The pictures that an evaluation has the data for.

    The two functions give a frame, uint8 (128, 128), for a place in `evaluation.probes` and for a
    place in `evaluation.people`. They are asked for a few faces only.
    """
    made = []
    if len(evaluation.rank_curve) > 1 and evaluation.enrolled.any():
        made.append(_rank_curve(evaluation))
    if evaluation.verification and evaluation.scores.max() > -np.inf:
        curve = evaluation.verification
        made += [_distributions(evaluation), _roc(curve), _det(curve)]
    if evaluation.open_set:
        made.append(_open_set(evaluation.open_set))
    if evaluation.confusions:
        made.append(_confusions(evaluation, face_of_probe, face_of_person))
    return made


def _percent(value: float, _: object) -> str:
    return f"{100 * value:g}%"


def _rank_curve(evaluation: Evaluation) -> Figure:
    value, low, high = percentages(evaluation.rank_curve) / 100
    ranks = np.arange(1, len(value) + 1)
    with plotting(*_SIZE) as plot:
        axes = plot.subplots()
        axes.fill_between(ranks, low, high, alpha=0.18, linewidth=0)
        axes.plot(ranks, value, marker="o", markevery=slice(20), clip_on=False)
        axes.set(xlabel="rank k", ylabel="right person among the best k", ylim=(None, 1))
        axes.xaxis.get_major_locator().set_params(integer=True)
        plain_ticks(axes.yaxis, _percent)
        return Figure.of(
            "How often the right person is among the best k, with a 95% interval.", plot
        )


def _draw_trade_off(axes: Any, curve: TradeOff) -> None:
    """True accepts over false ones, and the points that the tables quote."""
    least = 0.5 / curve.impostor_trials  # where none at all is drawn
    false = np.append(1, np.maximum(curve.false_rates, least))
    axes.step(false, np.append(curve.true_rates[0], curve.true_rates), where="pre", clip_on=False)
    for limit, rate in curve.true_accepts().items():
        reach = [[rate.value - rate.low], [rate.high - rate.value]]
        axes.errorbar(limit, rate.value, reach, fmt="o", color=COLOURS[1], capsize=3, clip_on=False)
    axes.set(xscale="log", xlim=(least, 1), ylim=(0, 1))
    plain_ticks(axes.xaxis, _percent)
    plain_ticks(axes.yaxis, _percent)


def _roc(curve: TradeOff) -> Figure:
    with plotting(*_SIZE) as plot:
        axes = plot.subplots()
        _draw_trade_off(axes, curve)
        axes.set(title="ROC", xlabel="false accepts", ylabel="true accepts")
        return Figure.of("Verifying each probe against each person, as the threshold varies.", plot)


def _det(curve: TradeOff) -> Figure:
    equal = curve.equal_error().value
    with plotting(*_SIZE) as plot:
        det = plot.subplots()
        least = 0.5 / curve.impostor_trials, 0.5 / curve.genuine_trials
        false, missed = np.append(1, curve.false_rates), 1 - curve.true_rates
        missed = np.append(missed[0], missed)
        det.step(np.maximum(false, least[0]), np.maximum(missed, least[1]), clip_on=False)
        det.plot([least[1], 1], [least[1], 1], ":", color=MUTED, linewidth=1)
        det.plot(max(equal, least[0]), max(equal, least[1]), "o", color=COLOURS[1], clip_on=False)
        det.set(xscale="log", yscale="log", xlim=(least[0], 1), ylim=(least[1], 1))
        det.set_title(f"DET: the equal error rate is {equal:.1%}")
        det.set(xlabel="false accepts", ylabel="false rejects")
        plain_ticks(det.xaxis, _percent)
        plain_ticks(det.yaxis, _percent)
        caption = "The two errors of verifying, as the threshold varies. Zero lies on the axis."
        return Figure.of(caption, plot)


def _open_set(curve: TradeOff) -> Figure:
    with plotting(*_SIZE) as plot:
        axes = plot.subplots()
        _draw_trade_off(axes, curve)
        axes.set(xlabel="strangers named", ylabel="enrolled people named rightly")
        return Figure.of("Naming people with strangers among them, as the threshold varies.", plot)


def _distributions(evaluation: Evaluation) -> Figure:
    scores, threshold = evaluation.scores, evaluation.threshold
    pieces = blocks(np.arange(len(scores)), scores.shape[1])
    low = min(scores[rows].min(where=scores[rows] > -np.inf, initial=np.inf) for rows in pieces)
    edges = np.histogram_bin_edges([float(low), float(scores.max())], 60)
    own = np.histogram(evaluation.genuine[evaluation.enrolled], edges)[0]
    others = sum(np.histogram(scores[rows], edges)[0] for rows in pieces) - own
    with plotting(*_SIZE) as plot:
        axes = plot.subplots()
        for label, counts in (("other people", others), ("the right person", own)):
            label = f"{label} ({counts.sum():,})"
            axes.stairs(counts / max(counts.sum(), 1), edges, fill=True, alpha=0.6, label=label)
        if threshold is not None and edges[0] <= threshold <= edges[-1]:
            axes.axvline(threshold, color=MUTED, linestyle="--", linewidth=1, label="threshold")
        axes.set(xlabel="score", ylabel="share of scores")
        plain_ticks(axes.yaxis, _percent)
        axes.legend()
        return Figure.of("The probes' scores for the right person and for the others.", plot)


def _confusions(evaluation: Evaluation, face_of_probe: FaceOf, face_of_person: FaceOf) -> Figure:
    worst, people = evaluation.confusions[:_CONFUSIONS], evaluation.people
    with plotting(0.4 + 1.1 * max(len(worst), 2), 4.4) as plot:
        grid = plot.subplots(3, len(worst), squeeze=False)
        for axes in grid.flat:
            axes.set(xticks=[], yticks=[], frame_on=False)
        for axes, label in zip(grid[:, 0], ("probe", "taken for", "should be"), strict=True):
            axes.set_ylabel(label)
        for (shown, taken, right), (probe, taken_for, truth, score) in zip(
            grid.T, worst, strict=True
        ):
            _face(shown, face_of_probe(probe), evaluation.probes[probe].person or "")
            _face(taken, face_of_person(taken_for), people[taken_for], score)
            if truth >= 0 and (model := face_of_person(truth)) is not None:
                _face(right, model, people[truth], evaluation.genuine[probe])
            else:
                right.text(0.5, 0.5, "not enrolled", ha="center", color=MUTED)
        return Figure.of("The wrong answers with the highest scores.", plot)


def _face(axes: Any, pixels: np.ndarray, name: str, score: float = -np.inf) -> None:
    label = shortened(name, _NAME_WIDTH)
    axes.imshow(pixels, vmin=0, vmax=255)
    axes.set_xlabel(f"{label}\n{score:.4f}" if score > -np.inf else label, fontsize=8.5)
