"""Each stage of each method, as plain loops for a C40: the same results, and the cycles charged."""

import numpy as np
import pytest

import c40face
from c40face.kernels.jets import bound, elastic, gabor, matching, posing, wavelets, whitening
from c40face.kernels.jets.matching import AMPLITUDE, AVERAGE, GIVEN, MAXIMUM, PHASE, Variant
from c40face.kernels.work import choosing, loop
from c40face.pipeline import heads
from c40face.pipeline.elastic import bunch, geometry
from c40face.pipeline.elastic.fields import LINES
from c40face.pipeline.graphs.grids import IMAGE_X, IMAGE_Y, centred
from c40face.pipeline.views import view_graphs
from c40face.topology.machine.combining import ADDING
from graphs import PLACES, grid_jets
from twins.c40 import elastic as c40_elastic
from twins.c40 import graphs as c40
from twins.c40.check import BOARDS, Counted, near, words

RANDOM = np.random.default_rng(0)
FACES = np.array([heads.render(0, "turned-11").pixels, *(heads.render(n).pixels for n in range(3))])


@pytest.fixture
def counted():
    return Counted()


@pytest.fixture(scope="module")
def probe():
    return grid_jets(FACES[:1], IMAGE_X, IMAGE_Y)


@pytest.fixture(scope="module")
def models():
    return grid_jets(FACES[1:], centred(10), centred(10))[:, PLACES[:, 0], PLACES[:, 1]].copy()


@pytest.fixture(scope="module")
def fields():
    return grid_jets(FACES, LINES, LINES)


@pytest.mark.parametrize(
    ("sigma", "phases", "x", "points"),
    [
        (gabor.SIGMA, True, 3.5, 16),
        (gabor.SIGMA, True, 70.25, 10),
        (gabor.SIGMA, False, 60.5, 64),
        (4.2, False, 39.5, 32),
    ],
)
def test_a_column_of_jets(counted, sigma, phases, x, points):
    y, out = gabor.snapped(np.linspace(1, 126, points)), np.zeros((points, 2, 40))
    (jets,), work = gabor.jets(FACES, np.array([0]), np.array([x]), y[None], sigma, phases)
    places, filters = (int(8 * x), (8 * y).astype(int)), wavelets.filters(sigma)
    counted(c40.column_of_jets, words(FACES[0]).ravel(), *places, *filters, phases, out)
    as_complex = [
        j[:, 0] * np.exp(2j * np.pi * j[:, 1] * phases) for j in (out, np.nan_to_num(jets))
    ]
    assert as_complex[0] == near(as_complex[1], 1e-3)
    assert counted.agrees(work)


def test_whitening(counted):
    jets, out = grid_jets(FACES[:1], [40.5], view_graphs.Y)[0], np.zeros((32, 20))
    counted(c40.whiten, jets[0], whitening._matrix(), whitening._neighbours(32), out)
    expected, work = whitening.whiten(jets)
    assert out == near(expected[0]) and counted.agrees(work)


def test_rounding_to_16_bits_and_back(counted):
    values = RANDOM.uniform(-1, 1, 6000).astype(np.float32)
    packed, wide = np.zeros(3000, int), np.zeros(6000, int)
    expected = bound.quantise(values, 6000)
    counted(c40.quantise, values, packed)
    assert (packed == expected).all() and counted.agrees(loop(3000, bound.QUANTISING))
    counted(c40.widen, packed, wide)
    assert (wide == expected.view(np.int16)).all() and counted.agrees(loop(3000, bound.WIDENING))


@pytest.mark.parametrize(
    ("patch", "values"), [(0, 40), (1, 40), (3, 40), (7, 40), (2, 20), (3, 20)]
)
def test_bounds(counted, probe, models, patch, values):
    image, packed = (bound.quantise(jets[..., 0, :], values) for jets in (probe, models))
    store, out = bound.blocks(3, 100, values), np.zeros(3)
    bound.put(store, np.arange(3), packed)
    expected, work = bound.scores(image, store, PLACES, patch)
    counted(c40.bounds, image[0].view(np.int16).astype(int), packed.astype(int), PLACES, patch, out)
    assert out == near(expected[0, :3], 1e-6) and counted.agrees(3 * work)


@pytest.mark.parametrize(
    "variant",
    [
        *(Variant(patch, MAXIMUM, PHASE, AMPLITUDE) for patch in (0, 3)),
        *(Variant(patch, MAXIMUM, AMPLITUDE, AMPLITUDE) for patch in (0, 1, 3, 7)),
        *(Variant(patch, AVERAGE, AMPLITUDE, AMPLITUDE) for patch in (0, 2, 6)),
        *(Variant(3, GIVEN, PHASE, similarity) for similarity in (AMPLITUDE, PHASE)),
    ],
)
def test_exact_matches(counted, probe, models, variant):
    given, out = RANDOM.integers(0, 56, (1, 1, 100)), np.zeros((variant.width // 2, 2), int)
    tasks = np.array([(0, 0, 0, 100)])
    expected, work = matching.sums(probe, models[0], PLACES, tasks, [variant], given)
    counted(c40.sums, probe[0], models[0], PLACES, *variant[:4], given[0, 0], out)
    assert out.ravel() == pytest.approx(expected[0], rel=1e-3) and counted.agrees(work)


def test_the_best_offset(counted):
    totals, out = RANDOM.integers(0, 2**30, (20, 30, 2)), np.zeros(20)
    expected, work = matching.scores(totals.reshape(20, -1), [Variant(3)], PLACES)
    counted(c40.best_offset, totals, 100, out)
    assert out == near(expected[:, 0]) and counted.agrees(20 * work)


@pytest.mark.parametrize("patch", [1, 3, 6])
def test_correspondences(counted, patch):
    maps, out = RANDOM.random((1, 100, 56), np.float32), np.zeros(100, int)
    expected, work = matching.correspondences(maps, PLACES, patch, 17)
    counted(c40.correspondences, maps[0], patch, out)
    assert (out == expected[0]).all() and counted.agrees(work)


def test_combining_rows(counted):
    a, b = RANDOM.random((2, 5600))
    expected = np.maximum(a, b)
    counted(c40.highest, a, b)
    assert (b == expected).all() and counted.agrees(loop(5600, matching.RAISING))
    counted(c40.add, a[:60], b[:60])
    assert (b == expected + a)[:60].all() and counted.agrees(loop(60, ADDING))


@pytest.mark.parametrize(
    ("count", "top"), [(102, 1), (5000, 1), (102, 5), (1500, 40), (10_000, 1000)]
)
def test_choosing_the_best(counted, count, top):
    scores, out = RANDOM.random(count), np.zeros(top, int)
    if top == 1:
        out[0] = counted(c40.best_of, scores)
    else:
        counted(c40.best_few, scores, out)
    assert (out == np.argsort(-scores)[:top]).all() and counted.agrees(choosing(count, top))


def test_posing(counted):
    pose, out = view_graphs.TURNED, np.zeros(4096, int)
    places = posing._places(pose).reshape(2, -1).astype(int)
    counted(c40.pose, words(FACES[0]).ravel(), places, out)
    expected, work = posing.posed(FACES[:1], pose)
    assert (out == words(expected).ravel()).all() and counted.agrees(work)


def test_making_the_views(counted):
    graphs = {
        pose: RANDOM.uniform(-0.2, 0.2, (1, 21, 32, 20)).astype("f4") for pose in view_graphs.POSES
    }
    parts = []
    for view in view_graphs.views():
        parts.append(np.zeros((len(view), 10), int))
        sources = graphs[view.pose][0], graphs[view.blend or view.pose][0], 0.5 * bool(view.blend)
        signs = whitening.MIRROR_SIGNS**view.flipped
        counted(c40.view, *sources, view.columns, view.rows, signs, view.weights, parts[-1])
    expected, work = view_graphs.model(graphs)
    found = np.concatenate(parts).astype(np.int32).view(np.int16)
    assert found == near(expected[0], 1) and counted.agrees(work)


@pytest.mark.parametrize("sweeps", [0, 20])
def test_an_elastic_fit(counted, fields, sweeps):
    cells = np.stack(np.meshgrid(14 + 6 * np.arange(7), 9 + 5 * np.arange(10), indexing="ij"), -1)
    field, cells, moves = fields[0, :, :, 0].copy(), cells.reshape(70, 2), np.zeros((70, 2), int)
    model = fields[2, cells[:, 0], cells[:, 1], 0]
    pair = np.zeros((1, 2), int)
    score, found, work = elastic.fit(field[None], model[None], cells[None], pair, 10, 0.004, sweeps)
    assert counted(c40_elastic.fit, field, model, cells, 10, 0.004, sweeps, moves) == near(score[0])
    assert (cells + moves == found[0]).all() and counted.agrees(work)


def test_the_best_of_a_bunch(counted, fields):
    jets, cells = fields[1:, 24:34, 30].reshape(30, 2, 40), RANDOM.integers(26, 34, (1, 9, 2))
    planes, out = elastic.bunches(jets.reshape(1, 30, 80)), np.zeros((9, 3))
    field, pair = fields[:1].reshape(1, 64, 64, 80), np.zeros((1, 2), int)
    expected, work = elastic.best_of_bunch(field, planes, 30, pair, cells)
    counted(c40_elastic.best_of_bunch, fields[0], jets, cells[0], out)
    assert out == near(expected[0], 1e-2) and counted.agrees(work)


def test_comparing_with_the_graph_that_was_found(counted, fields):
    points, jets = RANDOM.uniform(-5, 130, (1, 30, 2)).astype(np.float32), np.zeros((30, 40))
    expected, work = bunch._amplitudes_at(fields[:1].reshape(1, 64, 64, 80), points)
    counted(c40_elastic.amplitudes_at, fields[0, :, :, 0], points[0], LINES[0], jets)
    assert jets == near(expected[0]) and counted.agrees(work)
    gallery, out = RANDOM.random((5, 30, 40), np.float32), np.zeros(5)
    scores, work = elastic.mean_products(expected, gallery)
    counted(c40_elastic.mean_products, jets.ravel(), gallery.reshape(5, -1), out)
    assert out == near(scores[0]) and counted.agrees(5 * work)


def test_moving_the_bunch_graph(counted):
    graph = 20.0 * np.stack(np.indices((5, 6)), axis=-1)
    findings = np.concatenate(
        [RANDOM.random((48, 5, 6, 1)), graph + RANDOM.normal(0, 4, (48, 5, 6, 2))], -1
    )
    graphs = np.tile(graph, (48, 1, 1, 1))
    expected, work = geometry.refitted(graphs[None], findings[None], True)
    counted(c40_elastic.refit, graphs.reshape(48, 30, 2), findings.reshape(48, 30, 3), True)
    assert graphs == near(expected[0]) and counted.agrees(work)
    expected, work = geometry.best(graphs[None], findings[None])
    best = counted(c40_elastic.best_graph, findings.reshape(48, 30, 3))
    assert (graphs[best] == expected[0]).all() and counted.agrees(work)
    moves = np.zeros((5, 6, 2))
    counted(c40_elastic.relax, graph, findings, moves)
    expected, work = geometry.relaxed(graph[None], findings[None])
    assert graph + moves == near(expected[0]) and counted.agrees(work)


def test_a_run_charges_the_work_of_its_kernels(probe, models):
    """From the kernels' own figures, which the tests above check, to a stage of the timing."""
    people = [c40face.Entry(face, f"p{n}", f"p{n}") for n, face in enumerate(FACES[1:])]
    settings = {"method": "jets", "frame": "whole", "board": BOARDS[1], "exhaustive": True}
    recogniser = c40face.Recogniser(people, **settings)
    before = recogniser.timing().stage("convolve").cycles
    recogniser.identify(FACES[0], threshold=0.5)
    _, columns = gabor.jets(FACES, np.zeros(16, int), IMAGE_X, np.tile(IMAGE_Y, (16, 1)))
    _, match = matching.sums(probe, models[0], PLACES, np.array([(0, 0, 0, 100)] * 3), [Variant(3)])
    timing = recogniser.timing()
    assert timing.stage("convolve").cycles - before == BOARDS[1].cycles(0, columns)[0].sum()
    assert timing.stage("match").cycles == pytest.approx(BOARDS[1].cycles(0, match)[0].sum(), 1e-3)
