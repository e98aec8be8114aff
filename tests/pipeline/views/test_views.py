"""The default method: its twin, the same scores on every board, memory and accuracy."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from benchmarks import accuracy

import c40face
from c40face.kernels.jets import bound, chosen
from c40face.pipeline import heads
from c40face.pipeline.sources import collect
from c40face.pipeline.sources.framing import landmarks
from c40face.pipeline.views import descriptor, on_board, view_graphs
from c40face.topology.sharing import DoesNotFit
from graphs import warped
from support import python
from twins import views as twin

database = cache(heads.database)


def scores(gallery, probes, **options):
    return c40face.evaluate(gallery, probes, method="views", **options).scores


def with_nodes(shape, field, values):
    board = c40face.load_board(shape)
    nodes = (replace(node, **{field: v}) for node, v in zip(board.nodes, values, strict=True))
    return replace(board, nodes=tuple(nodes))


def test_the_alignment_agrees_with_the_twin():
    frame = heads.render(3, "turned-22").pixels
    (pixels,), (square,), *_ = landmarks.find(frame[None])[0]
    expected = twin.aligned(frame)
    assert square == pytest.approx(expected[0], abs=0.05)
    assert abs(pixels - expected[1]).mean() < 0.5


def test_scores_agree_with_the_twin():
    gallery, probes = database(2)
    models, images = (
        landmarks.find(np.array([entry.source for entry in entries]))[0].pixels
        for entries in (gallery, probes)
    )
    models = [(twin.model(frame), *twin.described(frame)) for frame in models]
    for image, found in zip(images, scores(gallery, probes), strict=True):
        graph, (identity, setting) = twin.whiten(twin.amplitudes(image)), twin.described(image)
        expected = [
            identity @ theirs - descriptor.SETTING_SHARE * setting @ where + twin.score(graph, jets)
            for jets, theirs, where in models
        ]
        assert found + view_graphs.USUAL == pytest.approx(expected, abs=6e-3)


@pytest.mark.parametrize("patch", [1, 2, 3, 7])
def test_chosen_pairs_score_as_in_the_whole_table(patch):
    random = np.random.default_rng(patch)
    probes, models = (
        bound.quantise(random.uniform(-0.2, 0.2, shape), 20)
        for shape in ((3, 9, 12, 20), (20, 30, 20))
    )
    nodes, pairs = random.integers(0, (3, 5), (30, 2)), np.argwhere(random.random((3, 20)) < 0.6)
    bound.put(store := bound.blocks(20, 30, 20), np.arange(20), models)
    table, work = bound.scores(probes, store, nodes, patch)
    view = chosen.ViewNodes(nodes, np.array([30]), np.array([patch]), np.arange(12))
    assert (chosen.scores(probes, models, pairs, view)[:, 0] == table[tuple(pairs.T)]).all()
    assert (view.work(10).counts == work.counts).all()
    with pytest.raises(c40face.UsageError, match="outside"):
        chosen.scores(probes, models, np.array([[0, 20]]), view)


@pytest.mark.parametrize("square", [[50, 70, 1.2, 0.25], [70, 66, 0.7, -0.1], [63, 75, 0.5, 0]])
@pytest.mark.parametrize("pose", ["frontal", -35])
def test_the_eyes_are_found_however_a_head_is_framed(square, pose):
    view, (centre, step) = heads.render(7, pose), np.array(square, float).view(complex)
    faces, _ = landmarks.find(warped(view.pixels, square)[None])
    found = centre + step * (faces.landmarks[0] @ [1, 1j] - (63.5 + 63.5j))
    assert abs(found - view.landmarks @ [1, 1j])[:2].max() < 3.5
    assert faces.likeness[0] > landmarks.PLAIN > landmarks.find(view.pixels[None, ::-1])[0].likeness
    assert (faces.turn[0] < -0.3) == (pose == -35)


def test_the_shortlist_has_the_exhaustive_scores_and_the_rest_fall_below_it():
    gallery, probes = database(50, poses=("turned-22",))
    quick, full = (c40face.evaluate(gallery, probes[:8], exhaustive=e) for e in (False, True))
    for some, every in zip(quick.scores, full.scores, strict=True):
        best = np.argsort(-some)[: on_board.SHORTLIST]
        assert (some[best] == every[best]).all() and (some != every).sum() > 10
        assert best[0] == every.argmax()
    seconds = [
        next(s for s in r.timing.stages if s.name == "match").probe_seconds for r in (quick, full)
    ]
    assert seconds[0] / seconds[1] == pytest.approx(32 / 50, abs=0.02)


def test_the_constants_are_small():
    assert descriptor.MAP.stat().st_size + landmarks.MAPS.stat().st_size < 5e6


@pytest.mark.parametrize("mapping", ["split", "farm"])
@pytest.mark.parametrize("board", ["chain:1", "ring:4", "mesh:2x3", "hypercube:6"])
def test_scores_are_the_same_on_every_board_alone_or_in_a_batch(board, mapping):
    gallery, probes = database(50, poses=("turned-22",))
    expected = scores(gallery, probes[:3], board="chain:1", batch=1)
    assert (scores(gallery, probes[:3], board=board, mapping=mapping) == expected).all()


def test_a_pair_has_one_score_in_any_gallery_and_from_a_file(tmp_path):
    gallery, probes = database(18, poses=("turned-22",))
    expected = scores(gallery, probes[:1])[0]
    assert c40face.verify(probes[0], gallery[17], method="views").score == expected[17]
    c40face.enroll(gallery, tmp_path / "heads.gallery", method="views")
    assert (scores(tmp_path / "heads.gallery", probes[:1])[0] == expected).all()


def test_convolving_and_matching_may_lie_on_different_nodes():
    stages = [frozenset(names) for names in ([], ["convolve"], ["match"], ["match"])]
    board = with_nodes("chain:4", "stages", stages)
    assert (scores(*database(2), board=board) == scores(*database(2))).all()


def test_a_node_with_little_memory_leaves_the_maps_to_the_others():
    board = with_nodes("chain:2", "memory", [4 << 20, 4 << 16])
    assert (scores(*database(2), board=board) == scores(*database(2))).all()


def test_a_small_board_takes_as_many_models_as_it_says():
    board, (gallery, probes) = with_nodes("ring:4", "memory", [4 * 300_000] * 4), database(90)
    with pytest.raises(DoesNotFit, match="too small for 90 models") as refusal:
        scores(gallery, probes[:1], board=board)
    fitting = refusal.value.fitting
    assert fitting >= 8
    assert scores(gallery[:fitting], probes[:1], board=board).argmax() == 0


@pytest.mark.parametrize(
    ("name", "group", "least"),
    [
        ("orl", None, 0.95),
        ("london-photos", "expression", 1.0),
        ("london-photos", "turned-45", 0.7),
        ("london", "turned-45", 0.66),
        ("pointing", "turned-00", 1.0),
        ("pointing", "turned-15", 0.96),
        ("pointing", "turned-30", 0.87),
        ("yaleb", None, 0.9),
    ],
)
def test_accuracy_on_real_faces_with_default_options(data, name, group, least):
    result = accuracy.evaluated(name)
    assert not result.skipped
    assert accuracy.rank1(result, group).value >= least


def test_a_gallery_of_crops_serves_photographs_and_the_reverse(data):
    for models, probes in (("london", "london-photos"), ("london-photos", "london")):
        smiling = collect(data / probes / "probes.csv")[:30]
        assert c40face.evaluate(collect(data / models / "gallery.csv")[:30], smiling).rank1 >= 0.95


def test_found_landmarks_place_the_papers_grids_as_given_ones_do(tmp_path):
    views = [heads.render(person) for person in range(4)]
    c40face.enroll(
        {str(n): v.pixels for n, v in enumerate(views)},
        path := tmp_path / "a.gallery",
        method="jets",
    )
    plain, aligned = (c40face.Recogniser(path, method="jets", align=on) for on in (False, True))
    assert np.isnan(plain.gallery.landmarks).all()
    assert abs(aligned.gallery.landmarks - [view.landmarks for view in views]).max() < 4
    marks = aligned.gallery.landmarks
    given = [c40face.Entry(v.pixels, "", str(n), None, marks[n]) for n, v in enumerate(views)]
    probes = database(4)[1]
    assert (
        aligned.evaluate(probes).scores == c40face.evaluate(given, probes, method="jets").scores
    ).all()


def test_everyday_pairs_of_people_whom_the_fit_left_out(data, tmp_path):
    header, *rows = (data / "lfw/pairs.csv").read_text().splitlines()
    (path := tmp_path / "pairs.csv").write_text("\n".join([header, *rows[-1200::5]]))
    result = c40face.evaluate(data / "lfw", pairs=path)
    assert result.accuracy > 0.83 and result.default_accuracy > 0.67
    assert result.rates["false_accepts"].value <= 0.05


def test_a_shortlist_gives_the_same_scores_and_times_on_three_ranks():
    program = (
        "import c40face; gallery, probes = c40face.heads.database(40, poses=('turned-22',));"
        "r = c40face.evaluate(gallery, probes[:3], board='ring:5');"
        "print(f'{r.scores.tobytes().hex()} {r.timing.emulated_seconds}|', end='')"  # in one write
    )
    alone, several = (python("-c", program, ranks=ranks).stdout for ranks in (0, 3))
    assert len(several) == 3 * len(alone) and several.count(alone) == 3
