"""The links between a model's 10 × 10 neurons and the image's 16 × 17, for dynamic link matching.

Neurons are numbered column by column. Link 64·m + p joins model neuron m to place p of its patch.
A *block* holds the links of LANES models side by side: float32 (PLANES, LINKS, LANES).

Each model neuron is linked both ways to a patch of 8 × 8 image neurons. A link starts at W = S =
max(S_φ, 0.1). Every 200 steps of the race, W grows by the factor 1 + growth · ∫ σ(h) σ(h′) dt, and
the links into a neuron are then divided by their largest W/S, if that is above 1.
"""

import numpy as np

from c40face.kernels.jets.gabor import JET_WORDS
from c40face.kernels.jets.similarity import PHASE, PHASE_WORK, by_phase, room, to_planes
from c40face.kernels.jit import inlined, kernel
from c40face.kernels.simd.vectors import aligned, element, fma, full, load, maximum, store
from c40face.kernels.work import CALL, loop, steps

COLUMNS, ROWS, SIDE, PATCH = 16, 17, 10, 8
IMAGE, MODEL, FAN = COLUMNS * ROWS, SIDE**2, PATCH**2
LINKS, LANES, WEAKEST = MODEL * FAN, 8, 0.1
# A link's planes: the similarity S of its jets; its weight W in either direction; and the sum of
# σ(h) σ(h′) at its ends since the weights last changed.
START, TO_MODEL, TO_IMAGE, TOGETHER = range(PLANES := 4)

# The patches are spread evenly over the image: these are their first columns and rows.
LEFT, TOP = (np.rint(np.linspace(0, n - PATCH, SIDE)).astype(np.int64) for n in (COLUMNS, ROWS))
_PLACES = np.add.outer(np.arange(PATCH) * ROWS, np.arange(PATCH))
ENDS = np.add.outer(np.add.outer(LEFT * ROWS, TOP), _PLACES).ravel()  # each link's image neuron
# Image neuron i has the links BY_IMAGE[FIRST[i] : FIRST[i + 1]].
BY_IMAGE = np.argsort(ENDS, kind="stable")
FIRST = np.searchsorted(ENDS[BY_IMAGE], np.arange(IMAGE + 1))
_STRIP = np.add.outer(np.arange(COLUMNS) * ROWS, np.arange(PATCH)).ravel() * JET_WORDS
_IN_STRIP = len(_STRIP)

# What a model costs: to start its links, and to change them.
STARTING = CALL + MODEL * loop(FAN, PHASE_WORK + steps(5, 9, compare=2, read=1, write=4))
CHANGING = CALL + loop(LINKS, steps(15, 25, compare=2, divide=3, read=5, write=5))


def start(image: np.ndarray, models: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Set W = S = max(S_φ, 0.1), for an `image` (16, 17, 2, 40) and `models` (n, 10, 10, 2, 40).

    Returns how alike each model is, as the mean of its neurons' strongest links.
    """
    planes, similar = aligned(JET_WORDS * (_IN_STRIP + 16), zeroed=False), room(FAN)
    likeness = np.zeros(len(models), np.float32)
    _start(image, models, blocks, planes, similar, likeness)
    return likeness / np.float32(MODEL)


def weights(blocks: np.ndarray, model: int) -> np.ndarray:
    """The W from each of the image's neurons to each of a model's: (100, 272), 0 with no link."""
    found = np.zeros((MODEL, IMAGE), np.float32)
    found[np.arange(LINKS) // FAN, ENDS] = blocks[model // LANES, TO_MODEL, :, model % LANES]
    return found


@kernel
def _start(
    image: np.ndarray,
    models: np.ndarray,
    blocks: np.ndarray,
    planes: np.ndarray,
    similar: np.ndarray,
    likeness: np.ndarray,
) -> None:
    for row in range(SIDE):  # whose patches all lie in one strip of the image
        to_planes(image, TOP[row] * JET_WORDS, _STRIP, planes)
        for model in range(len(models)):
            starts = blocks[model // LANES, START]
            for column in range(SIDE):
                m = column * SIDE + row
                origin, jet = LEFT[column] * PATCH, (model * MODEL + m) * JET_WORDS
                by_phase((planes, origin, _IN_STRIP), FAN, models, jet, similar)
                best = np.float32(WEAKEST)
                for p in range(FAN):
                    starts[m * FAN + p, model % LANES] = similar[PHASE, p]
                    best = max(best, similar[PHASE, p])
                likeness[model] += best
    for b in range(len(blocks)):
        block = blocks[b]
        for link in range(LINKS):
            s = maximum(load(block, at(START, link), LANES), WEAKEST)
            for plane in (START, TO_MODEL, TO_IMAGE):
                store(block, at(plane, link), s)
            store(block, at(TOGETHER, link), full(0.0, LANES))


@inlined
def at(plane: int, link: int) -> int:
    """Where a link's lanes lie in its block."""
    return (plane * LINKS + link) * LANES


@inlined
def change(block: np.ndarray, growth: float, excess: np.ndarray) -> None:
    """Let links grow by how much their ends fired together.

    Then each neuron's incoming links are divided by their largest W/S, if that is above 1.
    `excess` is room for those ratios: (MODEL + IMAGE, LANES).
    """
    for neuron in range(MODEL + IMAGE):
        store(excess, neuron * LANES, full(1.0, LANES))
    for link in range(LINKS):
        factor = fma(load(block, at(TOGETHER, link), LANES), growth, 1.0)
        store(block, at(TOGETHER, link), full(0.0, LANES))
        for plane, neuron in ((TO_MODEL, link // FAN), (TO_IMAGE, MODEL + element(ENDS, link))):
            grown = load(block, at(plane, link), LANES) * factor
            store(block, at(plane, link), grown)
            ratio = grown / load(block, at(START, link), LANES)
            store(excess, neuron * LANES, maximum(ratio, load(excess, neuron * LANES, LANES)))
    for neuron in range(MODEL + IMAGE):
        store(excess, neuron * LANES, 1.0 / load(excess, neuron * LANES, LANES))
    for link in range(LINKS):
        for plane, neuron in ((TO_MODEL, link // FAN), (TO_IMAGE, MODEL + element(ENDS, link))):
            weight = load(block, at(plane, link), LANES)
            store(block, at(plane, link), weight * load(excess, neuron * LANES, LANES))
