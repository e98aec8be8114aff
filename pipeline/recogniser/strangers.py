"""One rule, for every method, on whether a best match is good enough to name a person.

No fixed score will do: strangers' scores rise together whenever two pictures share a trait such
as blur, noise, a turn or a studio. So the best score must stand out from what other people get
with the same probe: the rest of the gallery and, where they are too few or pictured too
differently, stand-ins from a built-in crowd, or a limit that the method sets itself.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from c40face.kernels.pictures.edges import sharpness
from c40face.pipeline.gallery import Gallery
from c40face.pipeline.recogniser import crowd
from c40face.pipeline.recogniser.method import Limits
from c40face.pipeline.sources.frames import Frames
from c40face.pipeline.sources.framing import shows_face
from c40face.pipeline.sources.framing.glance import glance
from c40face.pipeline.sources.reading import Batch

# Margins, in standard deviations of strangers' scores. The best score must lie this far above
OVER_THE_REST = 3.05  # the mean of the other people, once that is raised
RUNNER_UP_SHARE = 0.2  # by this share of the way to the runner-up;
OVER_THE_RUNNER_UP = 1.2  # the runner-up, who may be one of a few who are pictured alike;
OVER_STAND_INS = 3.0  # and the better half of the stand-ins, if they are called,
WITH_LITTLE_DETAIL = 4.2  # or this far, if a face is blurred or small, or the model is turned.
WHEN_SOFT = 0.4  # Margins grow by this much for a model with little fine detail.
# More tries give a stranger a better best. Margins grow by this much for e times as many
PER_MODEL = 0.4  # models of one person,
PER_PERSON, MANY = 0.15, 30  # or people, beyond these many.

FEW = 8  # people, who are too few to do without stand-ins
REAL_SPREAD = 0.9  # of real strangers' scores, over that of the built-in crowd's
LEAST_SEPARATION = 1.5  # of the crowd's own scores from its strangers', for a method to name anyone
SOFT, BLURRED = -4.7, -5.7  # the `sharpness` of a frame enlarged from about 60 and 40 pixels
# A model is pictured unlike the rest if its sharpness or its side light is this far from the usual,
UNLIKE = np.array([1.2, 0.4])
RARE = 0.25  # or if a glance finds fewer than this share of them of its kind.
SAMPLE = 32  # models, which show what is usual
CACHED_SCORES = 2**16  # that are judged at once, so as to stay in the processor's cache
KEPT_STAND_INS = 256  # sets of them that stay loaded

WEAK = "a stranger could score as well"
RIVALLED = "another enrolled person scores nearly as well"
LITTLE_DETAIL = "a face is too small, too blurred or turned too far to judge"
NO_FACE = "no face was found in the image"
NO_FACE_ENROLLED = "no face was found in the image that it was compared with"
UNABLE = "with these options the method cannot tell people apart"
BELOW_THRESHOLD = "the score is below the threshold"
CANNOT_TELL = (LITTLE_DETAIL, NO_FACE, NO_FACE_ENROLLED, UNABLE)

# Given some models' frames, a function that scores probes against them: (probes, models).
Comparer = Callable[[Frames], Callable[[Frames], np.ndarray]]


class _Look(NamedTuple):
    """What a model's frame shows."""

    shows_face: bool
    is_soft: bool
    needs_stand_ins: bool
    limits: Limits | None  # the method's own, in place of stand-ins


def evened(scores: np.ndarray, perfect: float | None) -> np.ndarray:
    """Scores bunch up below the `perfect` one, if there is one. A logarithm spreads them evenly."""
    scores = scores.astype(np.float64, order="C")
    if perfect is not None:
        np.maximum(np.subtract(perfect, scores, out=scores), 1e-9, out=scores)
        np.negative(np.log(scores, out=scores), out=scores)
    return scores


class Calibration(NamedTuple):
    """How a method's ratings of strangers vary in the built-in crowd, once they are `evened`.

    `spread` is their standard deviation, and `upward` is that as the better half of them shows it.
    A method is `able` if it gives the right person a clearly better one.
    """

    perfect: float | None
    spread: float
    upward: float
    able: bool

    @classmethod
    def of(cls, compare: Comparer, perfect: float | None) -> "Calibration":
        models, probes = map(Frames.of, crowd.everyday())
        scores = evened(compare(models)(probes), perfect)
        others = scores[~np.eye(models.count, dtype=bool)].reshape(models.count, -1)
        above = np.maximum(others - np.median(others, axis=1, keepdims=True), 0)
        upward = math.sqrt(2 * np.mean(above**2))
        able = scores.diagonal().mean() - others.mean() > LEAST_SEPARATION * upward > 0
        return cls(perfect, math.sqrt(others.var(axis=1, ddof=1).mean()), upward, bool(able))


class Judge:
    """Decides for one gallery, whose model m shows person `owners[m]`.

    `compare` runs the method away from the board, and `own_limits` is its `stranger_limits`.
    """

    def __init__(
        self,
        gallery: Gallery,
        owners: np.ndarray,
        compare: Comparer,
        calibration: Calibration,
        own_limits: Callable[[np.ndarray], Limits | None],
    ) -> None:
        self._gallery, self._owners = gallery, owners
        self._compare, self._calibration = compare, calibration
        self._tries = PER_MODEL * np.log(np.bincount(owners))  # for each person
        self._extra_tries = np.maximum(self._tries - np.median(self._tries), 0)
        self._own_limits = own_limits
        self._looks: dict[int, _Look] = {}
        self._with_stand_ins: dict[int, Callable[[Frames], np.ndarray]] = {}

    def verdicts(
        self, batch: Batch, models: np.ndarray, field: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """By how much each frame's best model clears its threshold, and why it might not.

        `field` (frames, people) rates everyone, by the scores or by the method's rough ones.
        """
        frames = batch.frames
        if not self._calibration.able:
            return np.full(frames.count, -np.inf), np.full(frames.count, UNABLE)
        best, perfect = self._owners[models], self._calibration.perfect
        step = max(CACHED_SCORES // field.shape[1], 1)
        parts = (slice(first, first + step) for first in range(0, len(field), step))
        found = (self._over_the_rest(evened(field[rows], perfect), best[rows]) for rows in parts)
        leads, reasons = map(np.concatenate, zip(*found, strict=True))
        for row in np.flatnonzero(batch.unsure & (leads >= 0)):
            if not shows_face(frames.pixels[row]):
                leads[row], reasons[row] = -np.inf, NO_FACE
        for model in np.unique(models[leads >= 0]).tolist():
            look, rows = self._look(model), (models == model) & (leads >= 0)
            if not look.shows_face:
                leads[rows], reasons[rows] = -np.inf, NO_FACE_ENROLLED
            elif look.limits:
                least = look.limits(frames.pixels[rows], batch.whole[rows])
                least += self._tries[self._owners[model]] * self._calibration.upward
                leads[rows] = np.minimum(leads[rows], field[rows, best[rows]] - least)
                vague = _vague(frames.pixels[rows], self._gallery.frame(model))
                reasons[rows] = np.where(vague, LITTLE_DETAIL, WEAK)
            elif look.needs_stand_ins:
                probes = Frames.of(frames.pixels[rows], frames.landmarks[rows])
                others, reasons[rows] = self._over_stand_ins(probes, model)
                leads[rows] = np.minimum(leads[rows], others)
            elif look.is_soft:
                leads[rows] -= WHEN_SOFT * self._calibration.upward
        if perfect is not None:  # back to the scale of the scores
            short = np.exp(-evened(field[np.arange(len(field)), best], perfect))
            leads = np.where(np.isfinite(leads), short * np.expm1(leads), leads)
        return leads, reasons

    def _over_the_rest(self, field: np.ndarray, best: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, count = np.arange(len(field)), field.shape[1] - 1
        reasons = np.full(len(field), WEAK, object)
        if not count:
            return np.full(len(field), np.inf), reasons
        own, field[rows, best] = field[rows, best], field[:, -1]  # the last fills the gap
        others = field[:, :-1]
        mean, runner_up = others.mean(axis=1), others.max(axis=1)

        spread, expected = self._spread(others, mean)
        crowding = PER_PERSON * math.log(max(count / MANY, 1))
        margin = OVER_THE_REST * math.sqrt(1 + 1 / count) + crowding + self._extra_tries[best]
        over_rest = own - mean - RUNNER_UP_SHARE * (runner_up - mean) - margin * spread
        gap = (OVER_THE_RUNNER_UP + crowding) * np.maximum(spread, expected)
        over_runner_up = own - runner_up - gap
        reasons[(over_rest >= 0) & (over_runner_up < 0)] = RIVALLED
        return np.minimum(over_rest, over_runner_up), reasons

    def _spread(self, others: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The spread of each row's better scores, and what the crowd leads one to expect of it.

        A few scores say little, so the two have an equal say, unless one is far the wider.
        """
        count = others.shape[1]
        seen = expected = np.full(len(others), REAL_SPREAD * self._calibration.upward)
        if count > 1:
            above = others - mean[:, None]
            np.square(np.maximum(above, 0, out=above), out=above)
            seen = np.sqrt(2 * above.sum(axis=1) / (count - 1))
        if count >= FEW:
            expected = np.clip((1.5 + FEW / count) * seen, expected / 3, expected)
        return np.maximum(np.hypot(seen, expected) / math.sqrt(2), 0.9 * seen), expected

    def _over_stand_ins(self, probes: Frames, model: int) -> tuple[np.ndarray, np.ndarray]:
        pixels = self._gallery.frame(model)
        if model not in self._with_stand_ins:
            if len(self._with_stand_ins) == KEPT_STAND_INS:
                self._with_stand_ins.clear()
            everyone = np.concatenate([pixels[None], crowd.stand_ins(pixels)])
            landmarks = self._gallery.landmarks[[model] * len(everyone)]
            self._with_stand_ins[model] = self._compare(Frames.of(everyone, landmarks))
        scores = evened(self._with_stand_ins[model](probes), self._calibration.perfect)

        level = np.sort(scores[:, 1:], axis=1)[:, crowd.STAND_INS // 2 :].mean(axis=1)
        vague = _vague(probes.pixels, pixels)
        margins = np.where(vague, WITH_LITTLE_DETAIL, OVER_STAND_INS)
        margins += self._tries[self._owners[model]]
        spread = (self._calibration.spread + self._calibration.upward) / 2
        return scores[:, 0] - level - margins * spread, np.where(vague, LITTLE_DETAIL, WEAK)

    def _look(self, model: int) -> _Look:
        if model not in self._looks:
            pixels = self._gallery.frame(model)
            lone = len(self._tries) < FEW or self._is_unusual(pixels)
            limits = self._own_limits(pixels) if lone else None
            self._looks[model] = _Look(shows_face(pixels), sharpness(pixels) < SOFT, lone, limits)
        return self._looks[model]

    def _is_unusual(self, frame: np.ndarray) -> bool:
        """Whether a frame is blurred, noisy, lit, turned or cut unlike most of the gallery."""
        traits, kinds = self._usual
        return bool((abs(_traits(frame) - traits) > UNLIKE).any() or kinds @ glance(frame) < RARE)

    @cached_property
    def _usual(self) -> tuple[np.ndarray, np.ndarray]:
        frames = next(self._gallery.frames()).pixels
        frames = frames[:: -(-len(frames) // SAMPLE)]
        return np.median([*map(_traits, frames)], axis=0), np.mean([*map(glance, frames)], axis=0)


def _traits(frame: np.ndarray) -> np.ndarray:
    """A frame's sharpness, and how much of its light is on one side, from 0 to 1."""
    left, right = frame[32:96:4, 32:64].sum(dtype=int), frame[32:96:4, 64:96].sum(dtype=int)
    return np.array([sharpness(frame), abs(left - right) / (left + right + 1)])


def _vague(probes: np.ndarray, model: np.ndarray) -> np.ndarray:
    """For each of the probes' frames, whether it or the model's has too little to go by."""
    theirs = _lacks_detail(model) or glance(model).turned > 0.5
    return np.array([theirs or _lacks_detail(probe) for probe in probes])


def _lacks_detail(frame: np.ndarray) -> bool:
    """Whether a frame is blurred, or is a whole photograph, of which the face is a small part."""
    return sharpness(frame) < BLURRED or glance(frame).photograph > 0.5
