"""The paper's conclusions and guesses, and the rules by which each is said to hold."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from c40face.kernels.jets.equation1 import ALL
from c40face.pipeline.evaluation.metrics import Rate
from c40face.pipeline.papers.verdicts import Verdict, is_gain
from c40face.pipeline.papers.wiskott.conditions import OFF_CENTRE, OWN_SIZES, SCENE
from c40face.pipeline.papers.wiskott.shortlists import FIRST_PASSES, Costs
from c40face.pipeline.papers.wiskott.variants import ELASTIC, LINKS, PATCH_SIZES

SLIGHT = 0.03  # the paper takes a difference of up to this much for none
EASY = 0.85  # the paper's easy groups of probes have more at P = 3, and its hard one less
_PAPERS = "phase/amplitude"  # the row of the paper's own system
_RIGID, _MODERATE, _LOOSE, _FREE = map(PATCH_SIZES.index, (1, 3, 6, ALL))  # cells of a row


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Each probe's person and group, and for each row whether it was `right`: (probes, cells).

    That is 1 or 0, or NaN for a probe that the row leaves out.
    """

    truth: np.ndarray
    groups: np.ndarray
    right: Mapping[str, np.ndarray]

    def rates(self) -> dict[str, dict[str, list[Rate]]]:
        found: dict[str, dict[str, list[Rate]]] = {}
        for group in dict.fromkeys(self.groups.tolist()):
            for row, right in self.right.items():
                taken = (self.groups == group) & ~np.isnan(right[:, 0])
                cells = [Rate.of(cell > 0, self.truth[taken]) for cell in right[taken].T]
                found.setdefault(group, {})[row] = cells
        return found

    def beats(self, claim: str, a: np.ndarray, b: np.ndarray, what: str) -> Verdict:
        taken = ~np.isnan(a - b)
        holds = is_gain(self.truth[taken], (a - b)[taken])
        return Verdict(claim, holds, _against(what, a[taken], b[taken]))

    def gain(self, over: int) -> np.ndarray:
        """What a moderate constraint gains over another, on each probe."""
        return self.right[_PAPERS][:, _MODERATE] - self.right[_PAPERS][:, over]


def verdicts(plain: Outcomes, conditions: Mapping[str, Outcomes], costs: Costs) -> list[Verdict]:
    """On all probes together, unless a claim is about easy or hard ones."""
    return [*_conclusions(plain), *_guesses(plain, conditions, costs)]


def _conclusions(plain: Outcomes) -> Iterator[Verdict]:
    mean = {row: right[:, :_FREE].mean(axis=1) for row, right in plain.right.items()}
    for claim, a, b in (
        ("the maximum beats the average", "amplitude/amplitude", "average"),
        ("matching is better with phase", _PAPERS, "amplitude/amplitude"),
        ("recognising is better without phase", _PAPERS, "phase/phase"),
        ("individual models beat a bunch graph", _PAPERS, "bunch graph"),
        ("a bunch graph beats an arbitrary model", "bunch graph", "arbitrary model"),
    ):
        yield plain.beats(claim, mean[a], mean[b], "P = 1 to 6")
    yield _as_good("25 jets are as good as 100", mean["sparse"], mean[_PAPERS], "P = 1 to 6")

    rigid, moderate, free = plain.right[_PAPERS][:, [_RIGID, _MODERATE, _FREE]].T
    yield plain.beats("a moderate constraint beats a rigid one", moderate, rigid, "P = 3 and 1")
    yield plain.beats("a moderate constraint beats none", moderate, free, "P = 3 and all")
    elastic = np.mean([mean[name] for name in ELASTIC], axis=0)
    easy_groups = [g for g in set(plain.groups) if moderate[plain.groups == g].mean() > EASY]
    easy = np.isin(plain.groups, easy_groups)
    if easy.any():
        claim, what = "on easy probes P = 3 is as good as elastic", f"{easy.sum():,} probes"
        yield _as_good(claim, moderate[easy], elastic[easy], what)
    if not easy.all():
        claim, what = "on hard probes elastic beats P = 3", f"{(~easy).sum():,} probes"
        yield plain.beats(claim, np.where(easy, np.nan, elastic), moderate, what)


def _guesses(
    plain: Outcomes, conditions: Mapping[str, Outcomes], costs: Costs
) -> Iterator[Verdict]:
    if conditions:
        sized, usual = (outcomes.gain(_RIGID) for outcomes in (conditions[OWN_SIZES], plain))
        what = "lead of P = 3 over P = 1, with many sizes and as given"
        yield plain.beats("sizes make a rigid graph lose more", sized, usual, what)
        # A face that is off centre may leave a constrained graph's reach, so both of these are.
        scene, wall = (conditions[name].gain(_FREE) for name in (SCENE, OFF_CENTRE))
        what = "lead of P = 3 over P = all, off centre in clutter and without"
        yield plain.beats("constraints matter more in a cluttered scene", scene, wall, what)

    by_input, by_activity = (plain.right[row][:, 0] for row in LINKS)
    loose, moderate = plain.right[_PAPERS][:, [_LOOSE, _MODERATE]].T
    yield plain.beats("P = 6 beats dynamic links by activity", loose, by_activity, "rank-1")
    yield plain.beats("dynamic links do better by input", by_input, by_activity, "rank-1")

    first = next(iter(FIRST_PASSES))
    cheap = np.flatnonzero(np.array(costs.cycles[first]) <= costs.full / 2).max(initial=0)
    share = costs.cycles[first][cheap] / costs.full
    what = f"{costs.lengths[cheap]} models, {share:.0%} of the cycles"
    claim = "a shortlist halves the cycles, and is as good"
    found = _as_good(claim, plain.right[first][:, cheap], moderate, what)
    yield Verdict(claim, found.holds and share <= 0.5, found.evidence)


def _as_good(claim: str, a: np.ndarray, b: np.ndarray, what: str) -> Verdict:
    return Verdict(claim, bool((b - a).mean() <= SLIGHT), _against(what, a, b))


def _against(what: str, a: np.ndarray, b: np.ndarray) -> str:
    return f"{what}: {a.mean():.1%} against {b.mean():.1%}" if len(a) else "no probe"
