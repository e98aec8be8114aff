"""What a stranger could score against one model, going by how alike the two pictures were taken.

Two people from one studio share a light, a lens and a wall, and score far higher than two people
from the news. The figures here were set with all the sets of faces of the survey of strangers in
view, so that few strangers of any reach the limit.
"""

from typing import NamedTuple

import numpy as np

from c40face.kernels.pictures.edges import sharpness
from c40face.pipeline.sources.framing import landmarks
from c40face.pipeline.views import descriptor

UNRELATED = 0.19  # the limit for two pictures that have nothing in common. It rises
PER_SETTING, USUAL_SETTING = 0.55, 0.22  # with the cosine of their settings beyond the usual,
CROPPED = 0.14  # by at least this much for a crop, which does not show where it was taken,
ONE_WALL = 0.2  # and by up to this much more, if their surroundings are alike or plain:
ALIKE, PLAIN = 14, 2.2  # from these grey levels of difference and of grain, down to half of them.
# Sharp portraits share more, even before different walls. So the last rise is at least
BOTH_SHARP, SHARP = 0.08, (-3.75, -3.45)  # up to this, as the lesser `sharpness` crosses these.

# The cells of 8 × 8 pixels that lie beside the head, and above the shoulders.
_Y, _X = np.indices((16, 16)) * 8 - 60
_BESIDE = (np.hypot(_X / 52, (_Y + 6) / 72) > 1) & (_Y < 44)


class Sitting(NamedTuple):
    """For each of some frames: its setting, its cells' grey levels and grain, and its sharpness."""

    setting: np.ndarray
    levels: np.ndarray
    grain: np.ndarray
    sharpness: np.ndarray

    @classmethod
    def of(cls, frames: np.ndarray) -> "Sitting":
        aligned = landmarks.find(frames)[0].pixels
        setting = descriptor.described(aligned)[:, descriptor.IDENTITY :].astype(int)
        quarters = aligned.reshape(-1, 16, 2, 4, 16, 2, 4).transpose(0, 1, 4, 2, 5, 3, 6)
        quarters = quarters[:, _BESIDE].reshape(len(aligned), -1, 4, 16).mean(axis=3)
        levels, grain = quarters.mean(axis=2), np.median(quarters.std(axis=2), axis=1)
        return cls(setting, levels, grain, np.array([*map(sharpness, frames)]))


def limits(probes: Sitting, cropped: np.ndarray, model: Sitting) -> np.ndarray:
    """For each of the `probes`, of which some were `cropped`, a score that few strangers reach."""
    cosines = probes.setting @ model.setting[0] / (descriptor.SETTING_SHARE * descriptor.ONE**2)
    # Hair covers many cells, so the most alike count.
    difference = np.percentile(abs(probes.levels - model.levels), 30, axis=1)
    unlike = np.minimum(difference / ALIKE, np.maximum(probes.grain, model.grain) / PLAIN)
    setting = np.maximum(PER_SETTING * (cosines - USUAL_SETTING), CROPPED * cropped)
    sharp = np.interp(np.minimum(probes.sharpness, model.sharpness), SHARP, (0, BOTH_SHARP))
    studio = np.maximum(ONE_WALL * np.clip(2 - 2 * unlike, 0, 1), np.where(cropped, 0, sharp))
    return UNRELATED + setting + studio
