"""The kernels that align and describe a face, against plain loops: their results and their work."""

import numpy as np
import pytest

from c40face.kernels.jets import aligning, balancing, bound, gabor, products, wavelets
from c40face.kernels.jets.whitening import MIRROR_SIGNS
from c40face.kernels.pictures import warp
from c40face.pipeline import heads
from c40face.pipeline.sources.framing import landmarks
from c40face.pipeline.views import descriptor, on_board
from graphs import warped
from twins.c40 import views as c40
from twins.c40.check import Counted

RANDOM = np.random.default_rng(0)
FRAME = heads.render(0).pixels[None]


@pytest.fixture
def counted():
    return Counted()


def words(array, kind=np.int32):
    return np.ascontiguousarray(array).view(kind).astype(int)


@pytest.mark.parametrize("square", [landmarks.WHOLE, [50, 70, 1.5, -0.3]])
def test_cutting_a_square(counted, square):
    square, out = np.array(square, float), np.zeros(4096, int)
    counted(c40.warp, words(FRAME).ravel(), *warp.whole_numbers(square), out)
    assert (out == words(warped(FRAME[0], square), np.uint32).ravel()).all()
    assert counted.agrees(warp.WORK)


def test_complex_jets(counted):
    y, out, sigma = 12 * np.arange(8) + 20.5, np.zeros((8, 2, 40)), aligning.SIGMA
    filters = wavelets.filters(sigma)
    counted(c40.column_of_responses, words(FRAME).ravel(), 324, (8 * y).astype(int), *filters, out)
    expected, work = gabor.jets(
        FRAME, np.zeros(1, int), np.array([40.5]), y[None], sigma, False, False
    )
    assert out == pytest.approx(expected[0], abs=1e-2) and counted.agrees(work)


def test_cues(counted):
    jets, out = RANDOM.normal(0, 20, (64, 2, 40)).astype("f4"), np.zeros((64, 72), int)
    counted(c40.cues, jets, 8, out)
    assert out.ravel() == pytest.approx(aligning.cues(jets, 1), abs=1)
    assert counted.agrees(64 * aligning.CUES_WORK)


@pytest.mark.parametrize(
    ("rows", "length"), [(100, descriptor.LENGTH), (16, descriptor.INPUTS), (4, aligning.LENGTH)]
)
def test_products(counted, rows, length):
    matrix = RANDOM.integers(-127, 128, (rows, length), np.int8)
    vectors, out = RANDOM.integers(-2047, 2048, (5, length)), np.zeros(rows, int)
    counted(c40.products, vectors[4], words(matrix), out)
    expected, work = products.products(vectors, products.blocked(matrix))
    assert (expected[:, :rows] == vectors @ matrix.T).all()
    assert (out == expected[4, :rows]).all() and counted.agrees(rows * work)


def test_taking_a_descriptor_apart(counted):
    values = RANDOM.integers(-127, 128, descriptor.LENGTH, np.int8)
    counted(c40.widen, words(values), out := np.zeros(len(values), int))
    assert (out == values).all() and counted.agrees(products.unpacking(len(values)))


def test_moving_a_square(counted):
    square, change = np.array([60, 70, 0.9, 0.1]), np.array([3, -50, 0.1, -0.2])
    aligning.move(expected := square.copy(), change)
    counted(c40.move, square, change, np.ones(4), np.zeros(4), aligning.MOST)
    assert square == pytest.approx(expected) and counted.agrees(aligning.MOVING)


def test_balancing(counted):
    jets, out = gabor.on_grid(FRAME, np.array([40.5]), descriptor.Y, 3), np.zeros((12, 20), int)
    counted(c40.balance, jets[0], out)
    expected, work = balancing.balance(jets)
    assert out.astype("i4").view("i2") == pytest.approx(expected[0], abs=1) and counted.agrees(work)


def test_folding(counted):
    graphs = bound.quantise(RANDOM.uniform(-1, 1, (1, 21, 32, 20)), 20)
    balanced, out = RANDOM.integers(0, 512, (1, 18, 12, 40), "i2"), np.zeros(descriptor.INPUTS, int)
    signs, mirrored = MIRROR_SIGNS.astype(int), np.arange(40) // 8 * 8 + -np.arange(40) % 8
    counted(c40.fold, words(graphs[0]), signs, words(balanced[0]), mirrored, out)
    expected, work = descriptor.inputs(graphs, balanced)
    assert (out == expected[0]).all() and counted.agrees(work)


def test_finishing_a_descriptor(counted):
    sums, out = RANDOM.integers(-(10**6), 10**6, descriptor.LENGTH), np.zeros(96, int)
    scales, offsets = (descriptor._map()[name] for name in ("scales", "offsets"))
    lengths = descriptor.ONE * np.sqrt([1, descriptor.SETTING_SHARE])
    counted(c40.finish, sums, scales, offsets, descriptor.IDENTITY, lengths, out)
    expected, work = descriptor.finished(sums[None])
    assert (out.astype("u4").view("i1") == expected[0]).all() and counted.agrees(work)


@pytest.mark.parametrize("models", [100, 10_000])
def test_adding_the_two_parts_of_a_score(counted, models):
    counted(c40.score, np.arange(models), 0.5, table := np.ones(models))
    assert table[-1] == (models + 1) / 2 and counted.agrees(on_board.scoring(models))
