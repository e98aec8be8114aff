"""Dynamic link matching against its equations, and against plain loops with their cycles."""

import numpy as np
import pytest

from c40face.kernels.jets import links, race, wavelets
from c40face.kernels.jets.lengths import raw_lengths
from c40face.kernels.jets.race import OFFER, Race, RaceRules
from c40face.kernels.work import NO_WORK
from c40face.pipeline import heads
from c40face.pipeline.graphs.grids import IMAGE_X, IMAGE_Y, centred
from graphs import grid_jets
from twins import dynamic_links as twin
from twins.c40 import links as c40
from twins.c40.check import Counted

FACES = np.array(
    [heads.render(1, "turned-11").pixels, *(heads.render(n).pixels for n in range(10))]
)
ONLY = np.zeros(1, int)


@pytest.fixture(scope="module")
def given():
    """The image's jets and attention, and the models' jets."""
    image = grid_jets(FACES[:1], IMAGE_X, IMAGE_Y)
    attention = 0.001 * raw_lengths(FACES[:1], IMAGE_X, IMAGE_Y)[0].ravel()
    return image[0], attention, grid_jets(FACES[1:], centred(10), centred(10))


def steps(running):
    """Yields the maximum of the offers and the work, as a board would step."""
    heard = np.zeros((1, OFFER), np.float32)
    while True:
        going, offers, work = running.run(ONLY, heard)
        if not len(going):
            return
        yield (heard := offers.max(axis=1))[0], work


def started(given, rules, nodes):
    running = Race(rules, 1, np.arange(len(nodes)), np.array(nodes))
    return running, running.start(0, *given[:2], given[2][: len(nodes)])


def test_raw_lengths_are_those_of_all_forty_wavelets(given):
    counted, image = Counted(), given[0]
    (lengths,), work = raw_lengths(FACES[:1], IMAGE_X, IMAGE_Y)
    padded, gaps = np.pad(FACES[0].astype(float), 80, "reflect"), np.arange(-64, 64) + 0.5
    for column, row in ((0, 0), (7, 8), (15, 16)):
        window = padded[
            np.ix_(*((p - gaps + 80).astype(int) for p in (IMAGE_Y[row], IMAGE_X[column])))
        ]
        squares, x, y = 0, gaps, gaps[:, None]
        for k in wavelets.FREQUENCIES:
            envelope = (k / 2 / np.pi) ** 2 * np.exp(-((k / 2 / np.pi) ** 2) * (x**2 + y**2) / 2)
            for angle in wavelets.ANGLES:
                wave = np.exp(1j * k * (x * np.cos(angle) + y * np.sin(angle)))
                squares += abs((window * envelope * wave).sum()) ** 2
        assert lengths[column, row] == pytest.approx(np.sqrt(squares), rel=0.01)

    out, words = np.zeros((16, 17)), FACES[0].view(np.uint32).astype(np.int64).ravel()
    counted(
        c40.raw_lengths, words, image, *(np.floor(p).astype(int) for p in (IMAGE_X, IMAGE_Y)), out
    )
    assert out == pytest.approx(lengths, rel=1e-3) and counted.agrees(work)


@pytest.mark.parametrize(("by_input", "rate"), [(True, 0.04), (False, 0.15)])
def test_a_race_follows_the_equations(given, by_input, rate):
    rules = RaceRules(by_input, rate, 0.1, limit=60, settling=20, period=10, endless=True)
    running, likeness = started(given, rules, [0] * 3 + [1] * 7)
    starts = twin.starting_links(given[0], given[2])
    ours = np.array([links.weights(running.links[0], m) for m in range(10)]).reshape(
        10, 100, 16, 17
    )
    inside = starts.reshape(10, 100, 20, 21)[..., 2:-2, 2:-2]
    assert np.mean(abs(ours - inside) > 1e-4) < 1e-4  # S_φ is not continuous
    assert likeness == pytest.approx(starts.max(axis=2).mean(axis=1), abs=1e-4)

    inside[:] = ours
    for _, (blob, r, weights) in zip(
        steps(running), twin.race(starts, given[1], rules), strict=True
    ):
        assert running.blobs(0)[0].ravel() ** 2 == pytest.approx(blob**2, abs=5e-3)
        assert running.row(race.R)[0] == pytest.approx(r, abs=5e-3)
        changed = weights[r.argmax()].reshape(100, 20, 21)[:, 2:-2, 2:-2].reshape(100, -1)
    assert 0 < np.count_nonzero(r) < 10 and blob.any()
    assert links.weights(running.links[0], r.argmax()) == pytest.approx(changed, abs=5e-3)
    assert abs(changed - ours[r.argmax()].reshape(100, -1)).max() > 0.1


def test_how_the_models_are_dealt_changes_neither_a_bit_nor_their_work(given):
    rules = RaceRules(True, 0.02, 0.05, limit=900, settling=100)
    (whole, _), (dealt, _) = (started(given, rules, n) for n in ([0] * 10, [0, *[1] * 8, 2]))
    (alone, _), work = started(given, rules, [0] * 10), whole.finish(ONLY)
    assert sum((w for _, w in steps(alone)), NO_WORK).counts == pytest.approx(work.counts)
    assert len([*steps(dealt)]) == whole.steps[0] < 900
    assert (dealt.standings() == whole.standings()).all()
    assert whole.standings().argmax() == 1 and len(set(whole.standings()[0])) == 10


def test_starting_and_changing_links_in_plain_loops(given):
    counted, planes = Counted(), np.zeros((4, links.LINKS))
    running, likeness = started(given, RaceRules(True, 0, 0.1, 40, 0, 40, endless=True), [0])
    jets = given[0].reshape(-1, 2, 40), given[2][0].reshape(-1, 2, 40)
    assert counted(c40.start, *jets, *planes) == pytest.approx(likeness[0], abs=1e-4)
    assert counted.agrees(links.STARTING)

    for _ in zip(range(39), steps(running), strict=False):
        planes = running.links[0, 0, :, :, 0].astype(float)
    counted(c40.change, *planes, 0.05)
    next(steps(running))  # which lets them fire together once more
    assert planes == pytest.approx(running.links[0, 0, :, :, 0], abs=0.05)
    assert counted.agrees(links.CHANGING)


@pytest.mark.parametrize(("count", "settling"), [(1, 0), (10, 0), (10, 100)])
def test_steps_in_plain_loops(given, count, settling):
    counted, charged = Counted(), NO_WORK
    running, _ = started(given, RaceRules(True, 0, 0, 45, settling, endless=True), [0] * count)
    planes = np.moveaxis(running.links[0], -1, 1).reshape(-1, 4, links.LINKS).astype(float)
    image, own, fired = np.zeros((6, 420)), np.zeros((count, 3, 100)), np.zeros(count)
    image[2, c40.CELLS], a, drive = given[1], np.full(100, 2.0), np.zeros(100)
    small, large, active = np.zeros((2, 16, 16)), np.zeros((2, 26, 27)), np.zeros(272, int)
    heard, offer = np.zeros((2, OFFER))
    for expected, work in steps(running):
        firing = active[: counted(c40.begin_step, heard, a, small, drive, image[3], active, offer)]
        for m in range(count):
            state = *own[m], fired[m], planes[m, 1], planes[m, 3]
            fired[m], _ = counted(
                c40.model_step, heard, drive, image[3], firing, *state, not settling
            )
            counted(c40.make_offer, own[m, 2], planes[m, 2], offer)
        counted(c40.image_step, heard, *image[:4], large, *image[4:])
        assert offer[:372] ** 2 == pytest.approx(expected[:372] ** 2, abs=5e-3)
        heard[:], charged = offer, charged + work
    assert offer.any() and counted.agrees(charged)
