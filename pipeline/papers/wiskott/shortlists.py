"""The paper's proposal: recognise fast with little or no constraint, and then refine with it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from c40face.kernels.jets import matching
from c40face.kernels.jets.equation1 import ALL
from c40face.kernels.jets.wavelets import COEFFICIENTS
from c40face.kernels.work import Work, choosing
from c40face.pipeline.graphs.grids import IMAGE_COLUMNS, IMAGE_ROWS, MODEL_SIDE
from c40face.pipeline.papers.wiskott.variants import INDIVIDUAL, PATCH_SIZES
from c40face.pipeline.recogniser import Recogniser

FIRST_PASSES = {"no constraint": ALL, "little constraint, P = 6": 6}
LENGTHS = (1, 2, 3, 5, 10, 20, 50, 100)
_FAST, _FINE, _PATCH = "amplitude/amplitude", "phase/amplitude", 3


class Costs(NamedTuple):
    """A probe's `cycles` of matching, by first pass and for these `lengths`; and in `full`."""

    lengths: list[int]
    cycles: dict[str, list[int]]
    full: int


def scores(rows: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """For each first pass, the refined scores (probes, models, lengths); -inf off the shortlist."""
    fine, found = rows[_FINE][..., [PATCH_SIZES.index(_PATCH)]], {}
    for name, patch in FIRST_PASSES.items():
        order = np.argsort(-rows[_FAST][..., PATCH_SIZES.index(patch)], axis=1, kind="stable")
        listed = order.argsort(axis=1)[..., None] < _lengths(fine.shape[1])
        found[name] = np.where(listed, fine, -np.inf)
    return found


def costs(recogniser: Recogniser) -> Costs:
    """As the kernels charge them, on the I/O node of the recogniser's board."""
    board, models = recogniser.driver.machine.board, len(recogniser.gallery)

    def cycles(work: Work) -> int:
        return int(board.cycles(np.array(board.host), work)[0].sum())

    fine, lengths = _one_model(_FINE, _PATCH), _lengths(models)
    # A shortlist of one needs no second pass.
    each = {
        name: [
            cycles(models * _one_model(_FAST, patch) + choosing(models, n) + (n > 1) * n * fine)
            for n in lengths
        ]
        for name, patch in FIRST_PASSES.items()
    }
    return Costs(lengths, each, cycles(models * fine + choosing(models, 1)))


def _lengths(models: int) -> list[int]:
    return [length for length in LENGTHS if length < models]


def _one_model(row: str, patch: int) -> Work:
    """The work of a match, which is the same for any jets."""
    jets = np.zeros((1, IMAGE_COLUMNS, IMAGE_ROWS, 2, COEFFICIENTS), np.float32)
    nodes = np.array([(c, r) for r in range(MODEL_SIDE) for c in range(MODEL_SIDE)])
    variants, model = [INDIVIDUAL[row]._replace(patch=patch)], jets.reshape(-1, 2, COEFFICIENTS)
    sums, work = matching.sums(jets, model, nodes, np.array([(0, 0, 0, len(nodes))]), variants)
    return work + matching.scores(sums, variants, nodes)[1]
